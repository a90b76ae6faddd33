#include "views/work/job.h"

#include "views/work/files_in_use.h"

#include <QCoreApplication>
#include <QPointer>
#include <QThreadPool>

#include <deque>
#include <mutex>

namespace axiscope {
namespace {

/// Carries tasks to the pool's threads and back. Qt only wakes the other side, and all that they share passes through
/// one mutex, since the thread sanitizer can't see Qt's own locks.
class Courier {
public:
    using Task = std::function<void()>;

    static void toPool(Task task)
    {
        Courier& courier = instance();
        const std::scoped_lock lock(courier.mutex_);
        courier.outward_.push_back(std::move(task));
        QThreadPool::globalInstance()->start([] {
            instance().take (&Courier::outward_)();
            // Orders the task's last steps before whatever follows the pool's end.
            const std::scoped_lock done(instance().mutex_);
        });
    }

    static void toWindow(Task task)
    {
        Courier& courier = instance();
        const std::scoped_lock lock(courier.mutex_);
        courier.homeward_.push_back(std::move(task));
        QMetaObject::invokeMethod(
            QCoreApplication::instance(), [] { instance().take (&Courier::homeward_)(); }, Qt::QueuedConnection);
    }

private:
    Courier()
    {
        // A short job must not queue behind a long one, however few the cores.
        constexpr int fewestThreads = 12;
        QThreadPool* pool = QThreadPool::globalInstance();
        pool->setMaxThreadCount(std::max(pool->maxThreadCount(), fewestThreads));
        // Jobs that were cancelled may still be using fonts, so the application waits for them.
        qAddPostRoutine([] {
            QThreadPool::globalInstance()->waitForDone();
            const std::scoped_lock lock(instance().mutex_);
            instance().homeward_.clear();
        });
    }

    static Courier& instance()
    {
        static Courier courier;
        return courier;
    }

    Task take(std::deque<Task> Courier::* queue)
    {
        const std::scoped_lock lock(mutex_);
        Task task = std::move((this->*queue).front());
        (this->*queue).pop_front();
        return task;
    }

    std::mutex mutex_;
    std::deque<Task> outward_;
    std::deque<Task> homeward_;
};

FilesInUse filesInUseBy(const QObject* object)
{
    for (; object != nullptr; object = object->parent()) {
        if (const auto* user = dynamic_cast<const FileUser*>(object))
            return user->filesInUse();
    }
    return {};
}

} // namespace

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
    Q_EMIT ended();
}

void Job::launch(std::function<Continuation(const Progress&)> work)
{
    cancel();
    progress_ = Progress();
    running_ = true;
    // Destroying the job cancels it, so `this` is used only on its own thread and after that check.
    Courier::toPool([this, progress = progress_, work = std::move(work), files = filesInUseBy(this)] {
        Continuation next;
        const auto failWith = [&](const std::string& message) {
            next = [this, message] { Q_EMIT failed(QString::fromStdString(message)); };
        };
        try {
            const ProtectedFiles protectedFiles;
            files.protect();
            next = work(progress);
        } catch (const std::bad_alloc&) {
            failWith("There is not enough memory for this.");
        } catch (const std::exception& error) {
            failWith(error.what());
        }
        if (progress.isCancelled())
            return;
        Courier::toWindow([this, progress, next = std::move(next)] {
            if (progress.isCancelled())
                return;
            running_ = false;
            const QPointer<Job> self = this;
            next();
            if (self != nullptr)
                Q_EMIT ended();
        });
    });
}

} // namespace axiscope
