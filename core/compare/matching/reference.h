#pragma once

#include "core/compare/matching/agreement.h"
#include "core/compare/matching/side.h"

namespace axiscope::compare {

/// A variable of the reference that holds the same values as some tensor.
struct Partner {
    VariableId variable = VariableId::None;
    /// From the reference's variable to the tensor.
    Alignment alignment;
    double error = 0;
    double tolerance = 0;
};

/// A node that can't run although its operands are there.
struct Obstacle {
    NodeId node;
    std::string cause;
};

/// Model A after a run, with its variables indexed by value.
class Reference {
public:
    Reference(const ComparedModel& compared, Values inputs, const Progress& progress);

    Side& side() { return side_; }
    const ComparedModel& compared() const { return side_.compared; }
    const std::vector<Obstacle>& obstacles() const { return obstacles_; }
    bool isComputed(VariableId variable) const { return entries_.contains(compared().rootOf(variable)); }
    /// The largest rounding error that any of its nodes allows.
    double coarseness() const { return coarseness_; }

    /// The closest variable, and of equally close ones the earliest. The tolerance widens where this model's own types
    /// are coarse, unless it `isFixed`.
    std::optional<Partner> find(const Tensor& value, double tolerance, bool isFixed);
    /// The variable's values as `partner` arranges them.
    Tensor valueOf(const Partner& partner)
    {
        return partner.alignment.apply(side_.execution.valueOf(partner.variable));
    }
    double errorOf(const Partner& partner, const Tensor& value);

private:
    struct Entry {
        Fingerprint fingerprint;
        double coarseness = 0;
        /// The variable itself, and a few that are rearrangements of it.
        VariableIds forms;
    };

    void record(VariableId variable, double coarseness);
    /// Absent where one scale does for all elements.
    const Tensor& scalesOf(VariableId variable);

    Side side_;
    std::unordered_map<VariableId, Tensor> scales_;
    std::unordered_map<VariableId, Entry> entries_;
    /// By count and magnitude.
    std::multimap<std::pair<int64_t, double>, VariableId> index_;
    std::vector<Obstacle> obstacles_;
    double coarseness_ = 0;
};

} // namespace axiscope::compare
