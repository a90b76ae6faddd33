#pragma once

#include "core/compare/matching/value_matcher.h"

// A run in which B agreed with A divides both models at the variables that matched. The pieces can then be put to
// harder tests one by one than any input of the whole model would put them to.
namespace axiscope::compare {

/// A variable of B, and the one of A that held the same values.
struct Joint {
    VariableId inB = VariableId::None;
    Partner partner;
};

/// The nodes by which each model computes one joint from the same earlier variables.
struct Part {
    Joint end;
    /// A's earlier variables, and those of B that stand for them.
    VariableIds starts;
    std::vector<Joint> startsInB;
    /// In the sequence of running.
    std::vector<NodeId> nodesA;
    std::vector<NodeId> nodesB;
};

class Partition {
public:
    /// `matcher` has run to its goals, and `inputs` pairs the models' inputs.
    Partition(ValueMatcher& matcher, const std::vector<VariableLink>& inputs, const VariableIds& realInputs);

    /// Those that lead to the matched outputs, in B's sequence.
    std::vector<Part> parts() const;
    /// It doesn't start at the `passed` variables of A, but before them.
    Part partTo(const Joint& end, std::set<VariableId> passed = {}) const;
    /// Whether a variable of A can take any real value, unlike an index or a mask.
    bool isContinuous(VariableId inA) const { return continuous_.contains(inA); }

private:
    ValueMatcher& matcher_;
    const ComparedModel& a_;
    const ComparedModel& b_;
    std::unordered_set<VariableId> continuous_;
    /// By the variable of B, and by A's root.
    std::unordered_map<VariableId, Joint> joints_;
    std::unordered_set<VariableId> jointsInA_;
};

/// It has only zeros, only NaN, or one value many times. Such a result agrees with that of a wrong formula too.
bool isFlat(const Tensor& value);

} // namespace axiscope::compare
