#pragma once

#include "core/model/cost_sizes.h"
#include "core/model/snapshot.h"

#include <QWidget>

class QLabel;
class QToolButton;

namespace axiscope {

/// A model in one line: how many findings it has, its size and its work, and the sizes at which that is counted.
class StatusLine : public QWidget {
    Q_OBJECT

public:
    StatusLine();

    /// The numbers of errors, warnings and notes.
    void showFindings(const std::array<size_t, 3>& counts);
    void showTotals(size_t nodes, const Cost& cost, const CostSizes& sizes);

Q_SIGNALS:
    void findingsWanted();
    void sizesWanted();

private:
    QToolButton* findings_;
    QLabel* totals_;
    QToolButton* sizes_;
};

} // namespace axiscope
