#include "app/document/step_checks.h"

#include "views/work/job.h"

#include <QDeadlineTimer>

namespace axiscope {

/// Only one job at a time works on it.
struct StepChecks::Run {
    std::shared_ptr<const History> history;
    ModelSnapshot source;
    InputChoice inputs;
    std::optional<StepChecker> checker;
};

StepChecks::StepChecks(QObject* parent) : QObject(parent), job_(new Job(tr("Checking the steps"), this))
{
    connect(job_, &Job::failed, this,
            [this](const QString& message) { giveUp(*run_->history, message.toStdString()); });
    connect(job_, &Job::stopped, this, [this] { giveUp(*run_->history, "The check was cancelled."); });
}

void StepChecks::clear()
{
    job_->cancel();
    run_ = nullptr;
    results_.clear();
    isStarted_ = false;
}

void StepChecks::start(const std::shared_ptr<const History>& history, const ModelSnapshot& source,
                       const InputChoice& inputs)
{
    clear();
    isStarted_ = true;
    run_ = std::make_shared<Run>(Run{history, source, inputs, std::nullopt});
    proceed();
    Q_EMIT changed();
}

void StepChecks::giveUp(const History& history, const std::string& obstacle)
{
    results_.resize(history.steps().size() - history.loweredAt(), {std::nullopt, false, obstacle});
    isStarted_ = true;
    run_ = nullptr;
    Q_EMIT changed();
}

void StepChecks::proceed()
{
    const auto work = [run = run_](const Progress& progress) {
        constexpr int batchMilliseconds = 200;
        if (!run->checker)
            run->checker.emplace(*run->history, loadInputs(run->source, run->inputs), run->history->loweredAt());
        std::vector<StepCheck> batch;
        for (const QDeadlineTimer deadline(batchMilliseconds); !run->checker->isDone() && !deadline.hasExpired();)
            batch.push_back(run->checker->next(progress));
        return batch;
    };
    job_->start(work, [this](const std::vector<StepCheck>& batch) {
        std::ranges::copy(batch, std::back_inserter(results_));
        if (run_->checker->isDone())
            run_ = nullptr;
        else
            proceed();
        Q_EMIT changed();
    });
}

} // namespace axiscope
