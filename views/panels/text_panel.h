#pragma once

#include "core/model/snapshot.h"

#include <QPlainTextEdit>

namespace axiscope {

class Job;

/// The current graph as textual IR. It is printed only while it can be seen.
class TextPanel : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit TextPanel(QWidget* parent = nullptr);

    void showSnapshot(const ModelSnapshot& snapshot);

Q_SIGNALS:
    void failed(const QString& message);

protected:
    void showEvent(QShowEvent* event) override;

private:
    Job* printing_;
    ModelSnapshot waiting_;
};

} // namespace axiscope
