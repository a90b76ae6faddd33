#pragma once

#include "core/support/progress.h"

#include <QObject>

#include <functional>

namespace axiscope {

/// One kind of background work. Starting it again cancels the run before, whose result is then never delivered.
class Job : public QObject {
    Q_OBJECT

public:
    Job(QString title, QObject* parent) : QObject(parent), title_(std::move(title)) {}
    ~Job() override { progress_.cancel(); }

    /// `work(progress)` runs on another thread, and must own all that it uses. `deliver(result)` runs on this one.
    template <class Work, class Deliver>
    void start(Work work, Deliver deliver)
    {
        launch([work = std::move(work), deliver = std::move(deliver)](const Progress& progress) -> Continuation {
            return [deliver, result = work(progress)] { deliver(result); };
        });
    }

    /// Cancels the run without a signal. `stop` also tells those who wait for it.
    void cancel();
    void stop();

    bool isRunning() const { return running_; }
    double fraction() const { return progress_.fraction(); }
    const QString& title() const { return title_; }

Q_SIGNALS:
    void failed(const QString& message);
    void stopped();
    /// After the result is delivered, and after each of the other two.
    void ended();

private:
    using Continuation = std::function<void()>;
    void launch(std::function<Continuation(const Progress&)> work);

    QString title_;
    Progress progress_;
    bool running_ = false;
};

} // namespace axiscope
