#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// Without axes, or with an empty list, it reduces all of them; but none if `emptyKeepsAll`.
struct Reduce {
    enum class Function : uint8_t { Sum, Mean, Product, Min, Max, L1, L2, SumSquare, LogSum, LogSumExp };
    static constexpr auto names = std::to_array<std::string_view>(
        {"reduce_sum", "reduce_mean", "reduce_product", "reduce_min", "reduce_max", "reduce_l1", "reduce_l2",
         "reduce_sum_square", "reduce_log_sum", "reduce_log_sum_exp"});
    Function function = Function::Sum;
    bool keepAxes = true;
    bool emptyKeepsAll = false;

    /// Empty where the axes are not known.
    std::optional<std::vector<size_t>> positions(const Operands& in) const;

    Signature signature() const { return {names[static_cast<size_t>(function)], Category::Reduction, "x axes?"}; }
    void attributes(AttributeFields& fields)
    {
        fields("keep_axes", keepAxes);
        fields("empty_keeps_all", emptyKeepsAll);
    }
    MaybeShape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    std::optional<Shape> elements(const Operands& in, const Dims& output) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// The position of the largest or the smallest value along an axis.
struct ArgExtreme {
    bool largest = true;
    int64_t axis = 0;
    bool keepAxis = true;
    bool lastOfEqual = false;

    Signature signature() const { return {largest ? "arg_max" : "arg_min", Category::Reduction, "x"}; }
    void attributes(AttributeFields& fields)
    {
        fields("axis", axis);
        fields("keep_axis", keepAxis);
        fields("last_of_equal", lastOfEqual);
    }
    static ElementType outputType(const Operands& /*in*/, size_t /*index*/) { return ElementType::Int64; }
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

struct CumulativeSum {
    static constexpr Signature signature{"cumulative_sum", Category::Reduction, "x axis"};
    bool exclusive = false;
    bool reverse = false;

    void attributes(AttributeFields& fields)
    {
        fields("exclusive", exclusive);
        fields("reverse", reverse);
    }
    static Shape outputShape(const Operands& in);
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    Tensor evaluate(const Evaluation& call) const;
};

/// The `k` largest or smallest values along an axis, sorted, and their positions. Equal values keep their sequence.
struct TopK {
    static constexpr Signature signature{"top_k", Category::Reduction, "x k", 2};
    int64_t axis = -1;
    bool largest = true;

    void attributes(AttributeFields& fields)
    {
        fields("axis", axis);
        fields("largest", largest);
    }
    static ElementType outputType(const Operands& in, size_t index);
    Shape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& in);
    std::vector<Tensor> evaluate(const Evaluation& call) const;
};

struct Softmax {
    bool logarithm = false;
    int64_t axis = -1;

    Signature signature() const { return {logarithm ? "log_softmax" : "softmax", Category::Activation, "x"}; }
    void attributes(AttributeFields& fields) { fields("axis", axis); }
    Shape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    Tensor evaluate(const Evaluation& call) const;
};

} // namespace axiscope::ops
