#pragma once

#include "views/work/job.h"

#include <QApplication>
#include <QPointer>
#include <QThreadPool>
#include <QTimer>

namespace axiscope::testing {

template <class Object>
QList<Object*> inAllWindows()
{
    QList<Object*> found;
    for (const QWidget* window : QApplication::topLevelWidgets()) {
        if (window->parent() == nullptr)
            found += window->findChildren<Object*>();
    }
    return found;
}

/// Takes the clock out of the application: its timers fire, and the results of jobs arrive, only when it is told. Qt's
/// widgets keep their own time, so two runs of the same seed may still part after some hundreds of actions.
class Pace : public QObject {
public:
    /// With one thread, results also arrive in a fixed sequence.
    explicit Pace(int threads)
    {
        qApp->installEventFilter(this);
        // The first job sets the pool up.
        Job({}, nullptr).start([](const Progress&) { return 0; }, [](int) {});
        QThreadPool::globalInstance()->setMaxThreadCount(threads);
    }

    static QList<Job*> runningJobs()
    {
        QList<Job*> jobs = inAllWindows<Job>();
        jobs.removeIf([](const Job* job) { return !job->isRunning(); });
        return jobs;
    }

    /// Lets the jobs that are running end. Those that follow from them only start.
    static void deliver()
    {
        QThreadPool::globalInstance()->waitForDone();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::MetaCall);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    static void deliverAll()
    {
        while (!runningJobs().isEmpty())
            deliver();
    }

    /// Until no job runs, and the windows are laid out and painted.
    static void settle()
    {
        do {
            deliverAll();
            QCoreApplication::processEvents();
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        } while (!runningJobs().isEmpty());
    }

    /// As if time had passed for each timer that is running.
    static void tick()
    {
        const QList<QTimer*> timers = inAllWindows<QTimer>();
        for (const QPointer<QTimer>& timer : QList<QPointer<QTimer>>(timers.begin(), timers.end())) {
            if (timer == nullptr || !timer->isActive())
                continue;
            if (timer->isSingleShot())
                timer->stop();
            QMetaObject::invokeMethod(timer, "timeout");
        }
    }

protected:
    bool eventFilter(QObject* object, QEvent* event) override
    {
        return event->type() == QEvent::Timer && qobject_cast<QTimer*>(object) != nullptr &&
               object->parent() != nullptr;
    }
};

} // namespace axiscope::testing
