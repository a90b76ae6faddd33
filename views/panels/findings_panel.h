#pragma once

#include "core/model/analysis.h"

#include <QTreeWidget>

namespace axiscope {

class FindingsPanel : public QTreeWidget {
    Q_OBJECT

public:
    explicit FindingsPanel(QWidget* parent = nullptr);

    void showFindings(const Analysis& analysis);

Q_SIGNALS:
    /// A node of the file.
    void nodeChosen(axiscope::NodeId node);
};

} // namespace axiscope
