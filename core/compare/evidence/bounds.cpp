#include "core/compare/evidence/bounds.h"

#include "core/composites/quantization.h"
#include "core/ops/all.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::compare {
namespace {

constexpr Interval allReals{-HUGE_VAL, HUGE_VAL};

/// Leaves NaN out.
Interval spanOf(const std::vector<double>& values)
{
    Interval span{HUGE_VAL, -HUGE_VAL};
    for (const double value : values)
        span = {std::fmin(span.lowest, value), std::fmax(span.highest, value)};
    return span.lowest <= span.highest ? span : allReals;
}

Interval unaryBounds(const ops::Unary& unary, const Interval& x)
{
    using enum ops::Unary::Function;
    if (unary.function == Sin || unary.function == Cos)
        return {-1, 1};
    if (unary.function == Tan || (unary.function == Reciprocal && x.lowest < 0))
        return allReals;
    // All other functions have their turning points near 0, and are monotonic beyond.
    std::vector<double> points{std::max(x.lowest, -1e30), std::min(x.highest, 1e30)};
    for (int i = -128; i <= 128; ++i)
        points.push_back(std::clamp(i / 16.0, x.lowest, x.highest));
    return spanOf(unary.apply(Tensor::of({std::ssize(points)}, points)).reals());
}

Interval binaryBounds(const Node& node, const Interval& x, const Interval& y)
{
    using enum ops::Binary::Function;
    const ops::Binary& binary = *node.op.as<ops::Binary>();
    if ((binary.function == Mul && node.input(0) == node.input(1)) || (binary.function == Pow && y == Interval{2, 2}))
        return {0, std::max(x.lowest * x.lowest, x.highest * x.highest)};
    if (binary.function > Max || (binary.function == Div && y.lowest < 0 && y.highest >= 0) ||
        (binary.function == Pow && x.lowest < 0))
        return allReals;
    return spanOf(
        binary.apply(Tensor::of<double>({2, 1}, {x.lowest, x.highest}), Tensor::of<double>({2}, {y.lowest, y.highest}))
            .reals());
}

class BoundsFinder {
public:
    explicit BoundsFinder(Side& side) : side_(side) {}

    Interval of(VariableId variable, int depth)
    {
        if (const auto known = found_.find(variable); known != found_.end())
            return known->second;
        const Node* node = side_.graph().producer(variable);
        Interval bounds = allReals;
        if (!side_.compared.isLive(variable)) {
            if (const Tensor value = side_.execution.tryValueOf(variable);
                value.isPresent() && isComputable(value.type()))
                bounds = spanOf(value.reals());
        } else if (const ElementType type = side_.graph().info(variable).type;
                   isComputable(type) && !isFloat(type) && bitsOf(type) <= 16) {
            bounds = storedRange(type);
        } else if (node != nullptr && variable == node->output() && depth > 0) {
            bounds = ofResult(*node, depth - 1);
        }
        return found_[variable] = bounds;
    }

private:
    Interval ofResult(const Node& node, int depth)
    {
        const Operator& op = node.op;
        const auto in = [&](size_t index, double absent = 0) {
            return node.input(index) == VariableId::None ? Interval{absent, absent} : of(node.input(index), depth);
        };
        if (const auto* unary = op.as<ops::Unary>())
            return unaryBounds(*unary, in(0));
        if (op.is<ops::Binary>())
            return binaryBounds(node, in(0), in(1));
        if (op.is<ops::Clip>()) {
            const auto clipped = [&](double Interval::* end) {
                return std::min(std::max(in(0).*end, in(1, -HUGE_VAL).*end), in(2, HUGE_VAL).*end);
            };
            return {clipped(&Interval::lowest), clipped(&Interval::highest)};
        }
        if (const auto* softmax = op.as<ops::Softmax>())
            return softmax->logarithm ? Interval{-HUGE_VAL, 0} : Interval{0, 1};
        if (op.is<ops::Select>())
            return hull(in(1), in(2));
        if (op.is<ops::Concat>()) {
            Interval all = in(0);
            for (size_t i = 1; i < node.inputs.size(); ++i)
                all = hull(all, in(i));
            return all;
        }
        if (op.is<ops::Pad>() || isOneOf(op.name(), {"average_pool", "global_average_pool"}))
            return hull(in(0), in(2));
        if (passesOnValues(node, 0) || op.is<ops::Cast>() ||
            isOneOf(op.name(), {"global_max_pool", "reduce_mean", "reduce_min", "reduce_max", "top_k"}))
            return in(0);
        if (const auto quantization =
                dequantizes(&node) ? quantizationOf(side_.graph(), node.input(0)) : std::nullopt) {
            const auto reals = quantization->realRange(side_.graph());
            return reals ? Interval{reals->first, reals->second} : allReals;
        }
        const bool isPositive =
            isOneOf(op.name(), {"reduce_l1", "reduce_l2", "reduce_sum_square"}) ||
            (isOneOf(op.name(), {"reduce_sum", "resize"}) && in(0).lowest >= 0) ||
            (isOneOf(op.name(), {"matmul", "conv"}) && in(0).lowest >= 0 && in(2).lowest >= 0 && in(1).lowest >= 0);
        return isPositive ? Interval{0, HUGE_VAL} : allReals;
    }

    Side& side_;
    std::map<VariableId, Interval> found_;
};

} // namespace

Interval finiteRangeOf(const Tensor& values)
{
    std::vector<double> finite = values.reals();
    std::erase_if(finite, [](double value) { return !(std::abs(value) < 1e30); });
    return finite.empty() ? Interval() : spanOf(finite);
}

Interval boundsOf(Side& side, VariableId variable)
{
    constexpr int mostNodesBack = 12;
    return BoundsFinder(side).of(variable, mostNodesBack);
}

} // namespace axiscope::compare
