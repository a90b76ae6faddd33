#pragma once

#include "core/compare/diagnosis/diagnosis.h"

namespace axiscope::compare {

/// Tests changes of B on inputs that they were not fitted to. These are variations of the matcher's inputs, which keep
/// what may have brought a fault out: the magnitudes, the zeros, the padding and the set of ids.
class Confirmer {
public:
    explicit Confirmer(ValueMatcher& matcher) : matcher_(matcher) {}

    /// A variable of B with these changes, after A's values where they match. Absent if it can't be computed.
    Tensor valueWith(const TrialChanges& changes, VariableId inB);
    /// Whether the changes give the variable its partner's values, on the matcher's inputs and on variations.
    bool cure(const TrialChanges& changes, VariableId inB, const Partner& partner);
    /// Takes the confirmation and the change from each fault without whose change the outputs are as good. All other
    /// changes are made meanwhile, and the `bridges` get A's values.
    void judgeByOutputs(std::vector<Fault>& faults, const std::map<VariableId, Partner>& bridges);

private:
    struct Variation {
        Execution a;
        Values inputsOfB;
    };

    Variation& variation(size_t index);
    Tensor valueOn(Variation* inputs, const TrialChanges& changes, VariableId inB);
    double errorOfOutputs(Variation& inputs, const TrialChanges& changes, const std::map<VariableId, Partner>& bridges);

    ValueMatcher& matcher_;
    std::map<size_t, Variation> variations_;
};

} // namespace axiscope::compare
