#pragma once

#include "core/model/snapshot.h"
#include "core/run/step_check.h"
#include "views/work/input_files.h"

#include <QObject>

namespace axiscope {

class Job;

/// Checks the steps of one history in the background, and tells of them as it goes.
class StepChecks : public QObject {
    Q_OBJECT

public:
    explicit StepChecks(QObject* parent);

    /// For the steps after lowering, as far as they are known.
    const std::vector<StepCheck>& results() const { return results_; }
    bool isStarted() const { return isStarted_; }

    void clear();
    void start(const std::shared_ptr<const History>& history, const ModelSnapshot& source, const InputChoice& inputs);
    /// Marks every step that is not checked yet as not checked, for this reason.
    void giveUp(const History& history, const std::string& obstacle);

Q_SIGNALS:
    void changed();

private:
    struct Run;
    void proceed();

    Job* job_;
    std::shared_ptr<Run> run_;
    std::vector<StepCheck> results_;
    bool isStarted_ = false;
};

} // namespace axiscope
