#pragma once

#include "core/compare/diagnosis/diagnosis.h"
#include "core/compare/diagnosis/feed.h"

namespace axiscope::compare {

/// How B's outputs fare beside A's on one feed.
struct Outcome {
    bool agrees = true;
    bool runsInA = true;
    /// Has the largest error of the outputs.
    SampleCheck sample;
    struct Output {
        double error = 0;
        SignalAndNoise sums;
    };
    std::vector<Output> outputs;
};

/// The two models of a comparison, and the experiments that can be made on them. Where a function takes a `model`,
/// that is `b` or comes from `inPlaceOfB`, and has the same ids. All run without their roundings, unless a function
/// says otherwise.
class ModelPair {
public:
    ModelPair(const std::shared_ptr<const Analysis>& first, const std::shared_ptr<const Analysis>& second,
              const Dialects& known, const ComparisonOptions& chosen, const Progress& reporter);
    ModelPair(const ModelPair&) = delete;
    ModelPair& operator=(const ModelPair&) = delete;

    /// A comparison of the two that has found nothing yet.
    const Comparison& blank() const { return blank_; }
    Feed feed(const NamedTensors& given) const { return feeder.feed(given, options.seed); }
    /// A repaired B without its roundings.
    ComparedModel inPlaceOfB(const std::shared_ptr<const Analysis>& repaired) const;
    /// Runs both without looking inside.
    Outcome check(const ComparedModel& model, const Feed& inputs) const { return outcomeOf(a, model, inputs); }
    /// The same with the roundings of both, which `agrees` makes no allowance for.
    Outcome checkAsGiven(const ComparedModel& model, const Feed& inputs) const
    {
        return outcomeOf(a.asGiven(), model.asGiven(), inputs);
    }
    /// Looks inside for B's faults, and fills in the comparison's matches, outputs, limits and verdict. If all agrees,
    /// `goOn` gets the matcher.
    std::vector<Fault> examineOn(const ComparedModel& model, const Feed& inputs, Comparison& comparison,
                                 const std::function<void(ValueMatcher&)>& goOn = {}) const;

    const ComparedModel a;
    const ComparedModel b;
    const Pairing pairing;
    const Feeder feeder{a, b, pairing};
    const Dialects& dialects;
    const ComparisonOptions& options;
    const Progress progress;

private:
    ModelPair(std::pair<ComparedModel, ComparedModel> exact, Comparison blank, const Dialects& known,
              const ComparisonOptions& chosen, const Progress& reporter);
    Outcome outcomeOf(const ComparedModel& first, const ComparedModel& second, const Feed& inputs) const;

    Comparison blank_;
};

} // namespace axiscope::compare
