#pragma once

#include "core/diagram/cost_report.h"

#include <QObject>

class QWidget;

namespace axiscope {

class Job;
class ShownModel;

/// Makes the `CostReport` of the model on the canvas, in the background, while a panel that shows it is in sight.
class CostCounter : public QObject {
    Q_OBJECT

public:
    CostCounter(ShownModel& shown, QObject* parent);

    void countFor(QWidget* panel);
    /// Null until it has been counted, and while a lesson hides shapes.
    std::shared_ptr<const CostReport> report() const;
    bool isCounting() const;

Q_SIGNALS:
    void changed();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    /// Whether the last count that was started is of what the canvas shows.
    bool isCurrent() const;
    void update();

    ShownModel& shown_;
    Job* counting_;
    QList<QWidget*> panels_;
    ModelSnapshot snapshot_;
    CostSizes sizes_;
    std::shared_ptr<const CostReport> report_;
};

} // namespace axiscope
