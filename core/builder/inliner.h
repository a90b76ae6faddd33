#pragma once

#include "core/builder/term.h"

#include <map>

namespace axiscope {

/// Unrolling makes at most this many copies of nodes. A trip counts as one.
constexpr size_t mostUnrolledNodes = 20'000;

/// Copies the nodes of bodies into a patch. Its functions throw, saying why, where that is not possible.
class Inliner {
public:
    /// The value of a variable of the patch. It is asked only for conditions and counts that inference doesn't know.
    using Oracle = std::function<Tensor(VariableId)>;

    /// One run of a body: from its nodes and variables to their copies.
    struct Run {
        BodyId body;
        std::map<NodeId, NodeId> nodes;
        std::map<VariableId, VariableId> variables;
    };

    explicit Inliner(Patch& patch, Oracle oracle = {}) : patch_(patch), oracle_(std::move(oracle)) {}

    /// Copies all nodes of a body as they are, and gives its outputs. Those that own bodies take them along.
    VariableIds inlined(BodyId body, const VariableIds& arguments);
    /// Writes out a loop, a branch or a call as it runs, at every depth, and gives its outputs. Each copy's shapes are
    /// inferred anew, since they may change from trip to trip.
    VariableIds unrolled(const Node& owner, const VariableIds& inputs);

    const std::deque<Run>& runs() const { return runs_; }

private:
    VariableIds copyBody(BodyId id, const VariableIds& arguments, bool unrolls);
    VariableIds unrollLoop(const Node& owner, VariableIds state);
    VariableIds unrollScan(const Node& owner, const VariableIds& inputs);
    VariableIds unrollMap(const Node& owner, const VariableIds& inputs);
    VariableIds copyTrip(const Node& owner, const VariableIds& arguments, size_t fewestOutputs);
    VariableId stackedSlices(const Node& owner, size_t bodyOutput, const VariableIds& slices, int64_t axis);
    int64_t numberIn(const Term& scalar, std::string_view role) const;
    void requireRoom(int64_t trips) const;
    Term term(VariableId id) const { return {patch_, id}; }
    Term scalar(int64_t value) const { return Term::value(patch_, Tensor::of<int64_t>({}, {value})); }

    Patch& patch_;
    Oracle oracle_;
    std::deque<Run> runs_;
    /// All trips share one copy of each constant.
    std::map<VariableId, VariableId> constants_;
    size_t copies_ = 0;
};

} // namespace axiscope
