#pragma once

#include "core/diagram/cost_report.h"
#include "views/canvas/viewing.h"

#include <QWidget>

class QLabel;

namespace axiscope {

class ReportTable;

/// A `CostReport`'s layers or operators, under a line with their totals and the sizes that they are counted at.
class CostTable : public QWidget {
    Q_OBJECT

public:
    enum class Subject : uint8_t { Layers, Operators };

    explicit CostTable(Subject subject);

    /// Without a report, it is empty and says why.
    void showReport(const std::shared_ptr<const CostReport>& report, bool isCounting);
    /// Makes the row of the first layer with one of these nodes the current one, without a signal.
    void showLayerWith(std::span<const NodeId> nodes);
    ReportTable& table() const { return *table_; }

Q_SIGNALS:
    void layerChosen(const axiscope::NodePlace& main);

private:
    Subject subject_;
    QLabel* totals_;
    ReportTable* table_;
    std::shared_ptr<const CostReport> report_;
};

} // namespace axiscope
