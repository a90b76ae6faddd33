#include "app/document/write_queue.h"

#include "views/work/job.h"

namespace axiscope {

WriteQueue::WriteQueue(QObject* parent) : QObject(parent), job_(new Job(tr("Writing"), this))
{
    connect(job_, &Job::failed, this, [this](const QString& message) {
        proceed();
        Q_EMIT failed(message);
    });
    connect(job_, &Job::stopped, this, [this] {
        waiting_.clear();
        Q_EMIT stopped();
    });
}

void WriteQueue::add(const Writer& writer, const Done& done)
{
    waiting_.emplace_back(writer, done);
    proceed();
}

bool WriteQueue::isBusy() const
{
    return job_->isRunning();
}

void WriteQueue::proceed()
{
    if (isBusy() || waiting_.empty())
        return;
    const auto work = [writer = waiting_.front().first, turn = turn_](const Progress& progress) {
        const std::scoped_lock lock(*turn);
        progress.check();
        return writer(progress);
    };
    job_->start(work, [this, done = waiting_.front().second](const Notices& notices) {
        proceed();
        done(notices);
    });
    waiting_.pop_front();
}

} // namespace axiscope
