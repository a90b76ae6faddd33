#include "app/panels/cost_counter.h"

#include "app/document/document.h"
#include "app/panels/shown_model.h"
#include "views/work/job.h"

#include <QEvent>

namespace axiscope {

CostCounter::CostCounter(ShownModel& shown, QObject* parent)
    : QObject(parent), shown_(shown), counting_(new Job(tr("Counting the layers"), this))
{
    connect(&shown.canvas(), &Canvas::sceneChanged, this, &CostCounter::update);
    connect(&shown, &ShownModel::sizesChanged, this, &CostCounter::update);
    connect(counting_, &Job::ended, this, &CostCounter::changed);
    connect(counting_, &Job::failed, &shown.document(), &Document::failed);
}

void CostCounter::countFor(QWidget* panel)
{
    panels_ << panel;
    panel->installEventFilter(this);
}

bool CostCounter::isCurrent() const
{
    const ModelSnapshot shown = shown_.canvas().shownSnapshot();
    // Only the copies of one snapshot share their axes' names.
    return !shown.isEmpty() && !snapshot_.isEmpty() && &shown.axes() == &snapshot_.axes() && sizes_ == shown_.sizes() &&
           !shown_.isConcealing();
}

std::shared_ptr<const CostReport> CostCounter::report() const
{
    return isCurrent() ? report_ : nullptr;
}

bool CostCounter::isCounting() const
{
    return counting_->isRunning();
}

void CostCounter::update()
{
    if (isCurrent() && (report_ || isCounting()))
        return;
    counting_->cancel();
    report_ = nullptr;
    snapshot_ = {};
    const std::shared_ptr<const Scene> scene = shown_.canvas().view()->scene();
    if (scene && !shown_.isConcealing() && std::ranges::any_of(panels_, &QWidget::isVisible)) {
        snapshot_ = scene->snapshot;
        sizes_ = shown_.sizes();
        const auto count = [snapshot = snapshot_, scopes = scene->diagram.outline->scopes(),
                            sizes = sizes_](const Progress& progress) {
            return std::make_shared<const CostReport>(snapshot, scopes, sizes, progress);
        };
        counting_->start(count, [this](const std::shared_ptr<const CostReport>& report) { report_ = report; });
    }
    Q_EMIT changed();
}

bool CostCounter::eventFilter(QObject* /*watched*/, QEvent* event)
{
    // Queued, since the answer may arrange the panels, which are being arranged now.
    if (event->type() == QEvent::Show)
        QMetaObject::invokeMethod(this, &CostCounter::update, Qt::QueuedConnection);
    return false;
}

} // namespace axiscope
