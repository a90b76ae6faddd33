#include "core/backends/kernels/formulas.h"
#include "core/backends/kernels/kernel_builder.h"
#include "core/ops/resize.h"

namespace axiscope::code {
namespace {

using ops::Resize;

/// All axes' tables lie one after the other, so that the kernel has two operands for them at most.
Expression resizedByTables(KernelBuilder& builder, const Resize& op)
{
    const std::vector<Resize::AxisTable> tables = op.tables(builder.in);
    builder.operand(0);
    Dims cells;
    std::vector<double> weights;
    Dims starts;
    Dims taps;
    Expression isInside = always();
    for (const Resize::AxisTable& table : tables) {
        starts.push_back(std::ssize(cells));
        taps.push_back(table.taps);
        std::ranges::copy(table.indices, std::back_inserter(cells));
        std::ranges::copy(table.weights, std::back_inserter(weights));
        weights.resize(cells.size(), 1);
        // Positions rise or fall along an axis, so the cells within a cropped region are consecutive.
        Dims inside = sequence(0, static_cast<size_t>(builder.dims[table.axis].number()));
        std::erase_if(inside, [&](int64_t cell) { return std::ranges::binary_search(table.outside, cell); });
        const Expression& index = builder.index[table.axis];
        if (!table.outside.empty())
            isInside = isInside && (inside.empty() ? !always() : index >= inside.front() && index <= inside.back());
    }
    if (cells.empty())
        return builder.at(0, builder.index);
    const auto cellOf = builder.table("cells", Tensor::list(cells));
    Indices source = builder.index;
    if (elementCount(taps) == 1) {
        for (size_t i = 0; i < tables.size(); ++i)
            source[tables[i].axis] = cellOf(builder.index[tables[i].axis] + starts[i]);
        return select(isInside, builder.at(0, source), Expression::literal(builder.type, op.outsideValue));
    }
    const auto shareOf = builder.table("shares", Tensor::of({std::ssize(weights)}, weights));
    const Expression sum = builder.variable("sum", 0.0);
    builder.loops(KernelBuilder::innerNames(taps.size()), toShape(taps), [&](const Indices& tap) {
        Expression share = 1.0;
        for (size_t i = 0; i < tables.size(); ++i) {
            const Expression entry = builder.let("entry", builder.index[tables[i].axis] * taps[i] + tap[i] + starts[i]);
            source[tables[i].axis] = cellOf(entry);
            share = share * shareOf(entry);
        }
        builder.assign(sum, sum + share * builder.at(0, source));
    });
    return select(isInside, sum, op.outsideValue);
}

/// Whether `Resampling` gives what the operator's tables would hold.
bool hasPlainPositions(const Resize& op)
{
    using enum Resize::Coordinates;
    const bool isCubic = op.method == Resize::Method::Cubic;
    return (op.coordinates == HalfPixel || op.coordinates == PyTorch || op.coordinates == AlignCorners ||
            op.coordinates == Asymmetric) &&
           op.fit == Resize::Fit::Stretch && !op.antialias && !op.excludeOutside &&
           !(isCubic && op.arithmetic == Resize::Arithmetic::TensorFlow) &&
           !(op.method == Resize::Method::Nearest && op.arithmetic == Resize::Arithmetic::Chainer);
}

/// One axis whose extents may be open, so that the kernel has to compute the positions. It rounds each step as the
/// interpreter does, since that decides between two cells where a position is a tie.
class Resampling {
public:
    Resampling(KernelBuilder& builder, const Resize& op, size_t axis)
        : builder_(builder), op_(op), axis_(axis), input_(builder.dimsOf(0)[axis]), output_(builder.dims[axis])
    {
        builder.requireAtLeast(input_, 1);
        // Up to here, float32 finds the same nearest cells as exact arithmetic.
        if (op.arithmetic == Resize::Arithmetic::Exact && op.method == Resize::Method::Nearest)
            builder.requireAtLeast(1 << 22, input_ * output_);
        position_ = builder.let("source", sourcePosition());
    }

    /// The input's cell that a tap reads, and its share of the result.
    std::pair<Expression, Expression> tap(const Expression& number) const
    {
        if (op_.method == Resize::Method::Nearest)
            return {cellAt(nearest()), 1.0};
        const bool isLinear = op_.method == Resize::Method::Linear;
        const Expression at = builder_.let("cell", call("floor", {position_}) + (number - (isLinear ? 0 : 1)));
        const Expression distance = builder_.let("distance", call("abs", {at - position_}));
        const double a = op_.cubicCoefficient;
        return {cellAt(at), isLinear
                                ? 1.0 - distance
                                : select(distance <= 1.0, ((a + 2) * distance - (a + 3)) * distance * distance + 1.0,
                                         a * (((distance - 5.0) * distance + 8.0) * distance - 4.0))};
    }

private:
    static Expression rounded(const Expression& x) { return call("single", {converted(x, Type::Real)}); }
    static Expression ratio(const Expression& a, const Expression& b)
    {
        return rounded(divided(converted(a, Type::Real), b));
    }

    Expression cellAt(const Expression& whole) const { return clamp(converted(whole, Type::Integer), 0, input_ - 1); }

    Expression nearest() const
    {
        if (op_.nearest == Resize::Nearest::Floor || op_.nearest == Resize::Nearest::Ceil)
            return call(op_.nearest == Resize::Nearest::Floor ? "floor" : "ceil", {position_});
        // Adding a half would round.
        const Expression below = builder_.let("below", call("floor", {position_}));
        const Expression rest = position_ - below;
        return select(op_.nearest == Resize::Nearest::TiesUp ? rest >= 0.5 : rest > 0.5, below + 1.0, below);
    }

    /// The scale, as a fraction.
    std::pair<Expression, Expression> scale() const
    {
        const Operands& in = builder_.in;
        if (in.has(3) && in[3].count() != 0)
            return {output_, input_};
        const std::vector<size_t> axes =
            axisPositions(op_.resized.empty() ? sequence(0, in.rank(0)) : op_.resized, in.rank(0));
        const double given = in[2].value.reals()[std::ranges::find(axes, axis_) - axes.begin()];
        // onnxruntime may copy an axis that is too short to grow.
        if (given > 1 && given < 2 && op_.arithmetic == Resize::Arithmetic::Onnxruntime)
            builder_.requireAtLeast(output_, input_ + 1);
        return {given, 1.0};
    }

    Expression unscaled(const Expression& position) const
    {
        const auto [grown, original] = scale();
        if (op_.arithmetic == Resize::Arithmetic::Exact)
            return ratio(rounded(position * original), grown);
        return op_.arithmetic == Resize::Arithmetic::Onnxruntime ? ratio(position, ratio(grown, original))
                                                                 : rounded(position * ratio(original, grown));
    }

    Expression sourcePosition() const
    {
        const Expression cell = converted(builder_.index[axis_], Type::Real);
        if (op_.coordinates == Resize::Coordinates::Asymmetric)
            return unscaled(cell);
        if (op_.coordinates == Resize::Coordinates::AlignCorners) {
            const Expression steps = max(output_ - 1, 1);
            return op_.arithmetic >= Resize::Arithmetic::TensorFlow ? rounded(cell * ratio(input_ - 1, steps))
                                                                    : ratio(rounded(cell * (input_ - 1)), steps);
        }
        const Expression centred = rounded(unscaled(cell + 0.5) - 0.5);
        return op_.coordinates == Resize::Coordinates::PyTorch ? select(output_ > 1, centred, 0.0) : centred;
    }

    KernelBuilder& builder_;
    const Resize& op_;
    size_t axis_;
    Extent input_;
    Extent output_;
    Expression position_;
};

Expression resizedByFormulas(KernelBuilder& builder, const Resize& op)
{
    if (!hasPlainPositions(op))
        fail("With these settings, exported code resizes only axes of a fixed extent.");
    const std::vector<size_t> changing = op.changingAxes(builder.in);
    std::vector<Resampling> axes;
    axes.reserve(changing.size());
    for (const size_t axis : changing)
        axes.emplace_back(builder, op, axis);
    const auto term = [&](const Indices& taps) {
        Indices source = builder.index;
        Expression share = 1;
        for (size_t i = 0; i < axes.size(); ++i) {
            const auto [cell, own] = axes[i].tap(taps[i]);
            source[changing[i]] = cell;
            share = own.is(1) ? share : share * own;
        }
        return share * builder.at(0, source);
    };
    if (op.method == Resize::Method::Nearest)
        return term(Indices(axes.size()));
    const Expression sum = builder.variable("sum", 0.0);
    builder.loops(KernelBuilder::innerNames(axes.size()),
                  Shape(axes.size(), op.method == Resize::Method::Linear ? 2 : 4),
                  [&](const Indices& taps) { builder.assign(sum, sum + term(taps)); });
    return sum;
}

} // namespace

std::optional<Expression> resizedElement(KernelBuilder& builder, const Operator& op)
{
    return elementOfAny<Resize>(op, [&](const Resize& resize) {
        builder.requireConstants(1, 3);
        builder.requireSizes(3);
        return resize.hasTables(builder.in) ? resizedByTables(builder, resize) : resizedByFormulas(builder, resize);
    });
}

} // namespace axiscope::code
