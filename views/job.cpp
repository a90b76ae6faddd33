#include "views/job.h"

#include <QCoreApplication>
#include <QThreadPool>

namespace axiscope {

void Job::cancel()
{
    progress_.cancel();
    running_ = false;
}

void Job::stop()
{
    if (!running_)
        return;
    cancel();
    Q_EMIT stopped();
}

void Job::launch(std::function<Continuation(const Progress&)> work)
{
    // A short job must not queue behind a long one, however few the cores.
    constexpr int fewestThreads = 12;
    QThreadPool* pool = QThreadPool::globalInstance();
    pool->setMaxThreadCount(std::max(pool->maxThreadCount(), fewestThreads));

    cancel();
    progress_ = Progress();
    running_ = true;
    // Destroying the job cancels it, so `this` is used only on its own thread and after that check.
    pool->start([this, application = QCoreApplication::instance(), progress = progress_, work = std::move(work)] {
        Continuation next;
        const auto failWith = [&](const QString& message) { next = [this, message] { Q_EMIT failed(message); }; };
        try {
            next = work(progress);
        } catch (const std::bad_alloc&) {
            failWith(tr("There is not enough memory for this."));
        } catch (const std::exception& error) {
            failWith(QString::fromUtf8(error.what()));
        }
        if (progress.isCancelled())
            return;
        const auto finish = [this, progress, next] {
            if (progress.isCancelled())
                return;
            running_ = false;
            next();
        };
        QMetaObject::invokeMethod(application, finish, Qt::QueuedConnection);
    });
}

} // namespace axiscope
