#pragma once

#include "core/compare/matching/reference.h"

#include <climits>

namespace axiscope::compare {

/// Two variables that must hold the same values, such as two inputs or two outputs.
struct VariableLink {
    VariableId inA = VariableId::None;
    VariableId inB = VariableId::None;
    /// B's axis `i` is A's axis `from[i]`. If empty, the axes' names and extents decide.
    Dims from;
};

/// From A's side of a link to B's. Empty if their extents rule that out.
std::optional<Alignment> alignmentOf(const VariableLink& link, const ComparedModel& a, const ComparedModel& b,
                                     const Dims& dimsInA, const std::optional<Dims>& dimsInB);

/// Runs B node by node and looks each result up in A. A result that is found is replaced by A's, so rounding errors
/// don't add up and each node is judged on A's values.
///
/// A variable that is not found is no fault: it may be a padded tensor or a product before its bias. A fault is a run
/// of such variables that reaches a goal.
class ValueMatcher {
public:
    struct State {
        enum Kind : uint8_t { Pending, Matched, Unmatched, Failed };
        Kind kind = Pending;
        Partner partner;
        /// Its values are the partner's, rather than computed.
        bool isReplaced = false;
        /// It only rearranges a matched variable, whose partner it shares.
        bool isInherited = false;
        /// Since the last replaced variable: the layers passed, and the rounding that their types allow.
        int layers = 0;
        double coarseness = 0;
        /// Why its own node failed.
        std::string failure;
    };

    /// How a change to B fares.
    struct Trial {
        /// The first variable of B that it makes agree with one that A had alone.
        VariableId cured = VariableId::None;
        Partner partner;
        /// The depth in A of the last such.
        size_t reach = 0;
        /// The last result in the region agrees too.
        bool isComplete = false;
    };

    /// A given `tolerance` takes the place of those that suit the types.
    ValueMatcher(Reference& reference, const ComparedModel& b, const Values& inputs, std::vector<VariableLink> goals,
                 std::optional<double> tolerance, const Progress& progress);
    ValueMatcher(const ValueMatcher&) = delete;
    ValueMatcher& operator=(const ValueMatcher&) = delete;

    Reference& reference() { return reference_; }
    Side& a() { return reference_.side(); }
    Side& b() { return b_; }
    const Progress& progress() const { return progress_; }
    std::optional<double> statedTolerance() const { return tolerance_; }
    const std::vector<VariableLink>& goals() const { return goals_; }
    const State& stateOf(VariableId variable) const;
    bool isMatched(VariableId variable) const { return stateOf(variable).kind == State::Matched; }
    bool isInjected(VariableId variable) const { return injected_.contains(variable); }
    const VariableLink* goalAt(VariableId inB) const;
    /// The error that a variable of B may have, given the types and the layers since the last match.
    double toleranceAt(VariableId inB) const { return toleranceOf(stateOf(inB)); }
    /// A's side of a link, arranged as a tensor of B with these extents. Empty if they rule that out.
    std::optional<Partner> partnerFor(const VariableLink& link, const std::optional<Dims>& dimsInB);

    /// Runs what is pending, but not further than `mostLayers` past the last match. True if nothing is left.
    bool advance(int mostLayers = INT_MAX);
    /// The nodes at which runs of unmatched variables start on their way to a goal, in B's sequence.
    std::vector<NodeId> suspects() const;
    /// Whether this variable of A is on the way to a missed goal, with no match in between.
    bool isOpen(VariableId inA) const { return open_.contains(reference_.compared().rootOf(inA)); }

    /// Empty unless the `changes`, or the `injected` values, make a variable of the region agree with an open one
    /// and break no match.
    std::optional<Trial> tryOut(const TrialChanges& changes, const Values& injected, const std::vector<NodeId>& region);
    void adopt(const TrialChanges& changes);
    /// From now on the variable has A's values, whatever its node computes.
    void inject(VariableId variable, const Partner& partner);

private:
    double toleranceOf(const State& state) const;
    void visit(const Node& node, int mostLayers);
    std::optional<Partner> match(VariableId variable, const Tensor& value, const State& state);
    void settle(VariableId variable, const Node& producer, State state);
    bool isChance(const Node& producer, const Tensor& value, const Partner& partner) const;
    bool passesOn(const Node& producer, const Partner& partner) const;
    bool swapsHeightAndWidth(VariableId variable, const Tensor& value, const Partner& partner);
    void reopenAfter(const VariableIds& variables);
    void findOpen();

    Reference& reference_;
    Side b_;
    std::vector<VariableLink> goals_;
    std::optional<double> tolerance_;
    Progress progress_;
    std::unordered_map<VariableId, State> states_;
    std::unordered_set<VariableId> injected_;
    std::unordered_set<VariableId> open_;
};

} // namespace axiscope::compare
