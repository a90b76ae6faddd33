#pragma once

#include "core/ir/graph.h"

namespace axiscope::ops {

// These own bodies. Whatever a body needs from outside is an input of the node, and so of the body.

/// Runs its body once.
struct Call {
    static constexpr Signature signature{"call", Category::Control, "argument...", anyCount, 1};
    static constexpr bool acceptsUnknownRank = true;
    std::string function;

    void attributes(AttributeFields& fields) { fields("function", function); }
    static TensorInfos bodyInputs(const Operands& in, size_t body);
    static TensorInfos outputs(const Operands& in);
    static void axes(AxisMap& map, const Operands& in);
    static std::vector<Tensor> evaluate(const Evaluation& call);
};

/// Runs its first body or its second, each of which takes all inputs but the condition.
struct If {
    static constexpr Signature signature{"if", Category::Control, "condition captured...", anyCount, 2};
    static constexpr bool acceptsUnknownRank = true;

    static TensorInfos bodyInputs(const Operands& in, size_t body);
    static TensorInfos outputs(const Operands& in);
    static void axes(AxisMap& map, const Operands& in);
    static std::vector<Tensor> evaluate(const Evaluation& call);
};

/// Whether an `If` owns the body, at any depth. A node there may not fit its inputs and yet do no harm: exporters leave
/// branches for other shapes than the ones at hand.
bool isInBranch(const Graph& graph, BodyId body);

/// Runs its body up to `trips` times, while the condition holds. The body takes the trip's number, the condition, the
/// `carried` values and the captured ones. It gives the condition, the carried values and values to be stacked.
struct Loop {
    static constexpr Signature signature{"loop", Category::Control, "trips? condition? value...", anyCount, 1};
    static constexpr bool acceptsUnknownRank = true;
    int64_t carried = 0;

    void attributes(AttributeFields& fields) { fields("carried", carried); }
    /// Unknown if the condition may end the loop sooner.
    static Extent tripCount(const Operands& in);
    TensorInfos bodyInputs(const Operands& in, size_t body) const;
    TensorInfos outputs(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    std::vector<Tensor> evaluate(const Evaluation& call) const;
};

/// Runs its body on each slice of the sequences. The inputs are the `carried` values, one sequence for each of
/// `inputAxes`, and the captured values. The body gives the carried values and values to be stacked.
struct Scan {
    static constexpr Signature signature{"scan", Category::Control, "value...", anyCount, 1};
    static constexpr bool acceptsUnknownRank = true;
    int64_t carried = 0;
    Dims inputAxes;
    /// These may be shorter than the sequences or the stacked values: the rest are 0.
    Dims inputsReversed;
    Dims outputAxes;
    Dims outputsReversed;

    void attributes(AttributeFields& fields);
    TensorInfos bodyInputs(const Operands& in, size_t body) const;
    TensorInfos outputs(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    std::vector<Tensor> evaluate(const Evaluation& call) const;
};

/// The number of values that a loop carries. Throws if it has fewer.
size_t checkedCount(int64_t count, size_t available);
int64_t itemOr0(const Dims& list, size_t index);

} // namespace axiscope::ops
