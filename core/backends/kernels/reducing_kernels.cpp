#include "core/backends/kernels/formulas.h"
#include "core/backends/kernels/kernel_builder.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/ops/reduce.h"

#include <cmath>

namespace axiscope::code {
namespace {

using namespace ops;

/// An operand of a product as the batch axes, then its rows and columns. A vector is a row, or for `b` a column.
Layer::View matricesOf(KernelBuilder& builder, size_t input, bool isTransposed, const Shape& batch)
{
    Shape dims = builder.dimsOf(input);
    const bool swaps = isTransposed && dims.size() > 1;
    if (dims.size() == 1)
        dims.insert(input == 0 ? dims.begin() : dims.end(), 1);
    Layer::View view{builder.operand(input), batch};
    const size_t last = batch.size() + 1;
    view.dims.insert(view.dims.end(), dims.end() - 2, dims.end());
    view.strides = builder.stretchedStrides(dims, view.dims);
    view.strides[last - 1] = dims.back();
    view.strides[last] = 1;
    if (swaps) {
        std::swap(view.dims[last - 1], view.dims[last]);
        std::swap(view.strides[last - 1], view.strides[last]);
    }
    return view;
}

Expression element(KernelBuilder& builder, const MatMul& op)
{
    Indices index = builder.index;
    Shape dims = builder.dims;
    for (const size_t input : {1, 0}) {
        if (builder.in.rank(input) == 1) {
            index.insert(index.end() - (input == 0 ? 1 : 0), 0);
            dims.insert(dims.end() - (input == 0 ? 1 : 0), 1);
        }
    }
    const size_t last = dims.size() - 1;
    const Shape batch(dims.begin(), dims.end() - 2);
    Layer layer{.kind = Layer::Kind::Product,
                .data = matricesOf(builder, 0, op.transposeA, batch),
                .output = {0, dims, stridesFor(dims)},
                .weights = matricesOf(builder, 1, op.transposeB, batch)};
    builder.requireEqual(layer.data.dims[last], layer.weights.dims[last - 1]);
    const Expression sum = builder.variable("sum", builder.in.has(2) ? builder.stretched(2, builder.index)
                                                                     : Expression::literal(builder.type, 0));
    builder.loop("r", 0, layer.data.dims[last], [&](const Expression& r) {
        builder.assign(sum,
                       sum + times(builder.load(0, offsetOf(replaced(index, last, r), layer.data.strides)),
                                   builder.load(1, offsetOf(replaced(index, last - 1, r), layer.weights.strides))));
    });
    if (builder.in.has(2) && builder.in.rank(2) > 0 && builder.in.rank(1) > 1 && builder.in[2].count() == dims[last] &&
        builder.dimsOf(2).back() == dims[last])
        layer.bias = builder.operand(2);
    builder.layer = std::move(layer);
    return sum;
}

Expression element(KernelBuilder& builder, const Einsum& op)
{
    const std::vector<std::string> terms = op.terms(builder.in);
    std::map<char, Expression> indexOf;
    std::map<char, Extent> extentOf;
    for (size_t i = 0; i < terms.back().size(); ++i) {
        indexOf[terms.back()[i]] = builder.index[i];
        extentOf[terms.back()[i]] = builder.dims[i];
    }
    std::map<char, Extent> summed;
    for (size_t input = 0; input < builder.in.size(); ++input) {
        for (size_t i = 0; i < terms[input].size(); ++i) {
            if (const Extent own = builder.dimsOf(input)[i]; !indexOf.contains(terms[input][i]) && own != 1)
                summed[terms[input][i]] = extentOf[terms[input][i]] = own;
        }
    }
    Shape extents;
    for (const auto& [letter, extent] : summed)
        extents.push_back(extent);
    const Expression sum = builder.variable("sum", Expression::literal(builder.type, 0));
    builder.loops(KernelBuilder::innerNames(extents.size()), extents, [&](const Indices& inner) {
        for (auto index = inner.begin(); const auto& entry : summed)
            indexOf[entry.first] = *index++;
        Expression product = 1;
        for (size_t input = 0; input < builder.in.size(); ++input) {
            Indices at;
            Shape target;
            for (const char letter : terms[input]) {
                at.push_back(indexOf[letter]);
                target.push_back(extentOf[letter]);
            }
            product = times(product, builder.stretched(input, at, target));
        }
        builder.assign(sum, sum + product);
    });
    return sum;
}

Expression element(KernelBuilder& builder, const Tensordot& op)
{
    return element(builder, op.asEinsum(builder.in));
}

/// Folds the values that become the element.
Expression folded(KernelBuilder& builder, const Reduce& op, const std::string& name, const Expression& initial,
                  const std::function<Expression(const Expression& sofar, const Expression& x)>& step)
{
    const std::vector<size_t> axes = op.positions(builder.in).value();
    const Shape dims = builder.dimsOf(0);
    Indices at;
    Shape extents;
    for (size_t i = 0; i < dims.size(); ++i) {
        const bool isReduced = std::ranges::count(axes, i) > 0;
        at.push_back(isReduced ? 0 : builder.index[op.keepAxes ? i : i - std::ranges::count_if(axes, [&](size_t axis) {
                                                                         return axis < i;
                                                                     })]);
        extents.push_back(isReduced ? dims[i] : 1);
    }
    std::vector<std::string> names = KernelBuilder::innerNames(axes.size());
    for (size_t i = 0; i < dims.size(); ++i) {
        if (std::ranges::count(axes, i) == 0)
            names.emplace(names.begin() + static_cast<ptrdiff_t>(i));
    }
    const Expression total = builder.variable(name, initial);
    builder.loops(names, extents, [&](const Indices& inner) {
        const Shape strides = builder.stridesOf(0);
        builder.assign(total, step(total, converted(builder.load(0, offsetOf(at, strides) + offsetOf(inner, strides)),
                                                    initial.type())));
    });
    return total;
}

Expression element(KernelBuilder& builder, const Reduce& op)
{
    using enum Reduce::Function;
    builder.requireConstants(1);
    const auto sumOf = [&](Type type, const std::function<Expression(const Expression&)>& term) {
        return folded(builder, op, "sum", Expression::literal(type, 0),
                      [&](const Expression& sum, const Expression& x) { return sum + term(x); });
    };
    const auto square = [&](const Expression& x) {
        const Expression named = builder.let("term", x);
        return times(named, named);
    };
    Extent count = 1;
    for (const std::vector<size_t> axes = op.positions(builder.in).value(); const size_t axis : axes)
        count = count * builder.dimsOf(0)[axis];
    const bool isFlag = builder.in[0].type == ElementType::Bool;
    // Of no integers, these would give what 32 bits may not hold.
    if (builder.type == Type::Integer && !isFlag && (op.function == Min || op.function == Max || op.function == Mean))
        builder.requireAtLeast(count, 1);
    // clang-format off
    switch (op.function) {
    case Sum: return sumOf(builder.type, std::identity());
    case Product: return folded(builder, op, "product", Expression::literal(builder.type, 1), times);
    case Min: return folded(builder, op, "smallest", isFlag ? 1 : highestOf(builder.type), min);
    case Max: return folded(builder, op, "largest", isFlag ? 0 : lowestOf(builder.type), max);
    case L1: return sumOf(builder.type, [](const Expression& x) { return call("abs", {x}); });
    case L2: return call("sqrt", {sumOf(Type::Real, square)});
    case SumSquare: return sumOf(builder.type, square);
    case LogSum: return call("log", {sumOf(Type::Real, std::identity())});
    default: break;
    }
    // clang-format on
    if (op.function == Mean)
        return count == 0 ? std::nan("") : divided(sumOf(builder.type, std::identity()), count);
    constexpr double finite = std::numeric_limits<float>::max();
    const Expression shift = builder.let("shift", min(folded(builder, op, "largest", -finite, max), finite));
    return shift + call("log", {sumOf(Type::Real, [&](const Expression& x) { return call("exp", {x - shift}); })});
}

/// NaN sorts above everything, as in the interpreter.
Expression sortsBelow(const Expression& a, const Expression& b)
{
    return a.type() == Type::Real ? (a < b || call("is_nan", {b})) && !call("is_nan", {a}) : a < b;
}

Expression element(KernelBuilder& builder, const ArgExtreme& op)
{
    const size_t axis = axisPosition(op.axis, builder.in.rank(0));
    Indices at = builder.index;
    if (!op.keepAxis)
        at.insert(at.begin() + static_cast<ptrdiff_t>(axis), 0);
    builder.requireAtLeast(builder.dimsOf(0)[axis], 1);
    const Expression best = builder.variable("best", builder.at(0, at));
    const Expression found = builder.variable("found", 0);
    builder.loop("r", 1, builder.dimsOf(0)[axis], [&](const Expression& r) {
        const Expression x = builder.let("candidate", builder.at(0, replaced(at, axis, r)));
        // A NaN is both the largest and the smallest value.
        const Expression wins = op.largest               ? sortsBelow(best, x)
                                : x.type() == Type::Real ? sortsBelow(-best, -x)
                                                         : x < best;
        builder.when(op.lastOfEqual ? wins || equal(x, best) : wins, [&] {
            builder.assign(best, x);
            builder.assign(found, r);
        });
    });
    return found;
}

Expression element(KernelBuilder& builder, const CumulativeSum& op)
{
    builder.requireConstants(1);
    const size_t axis = axisPosition(builder.in[1].value.integers()[0], builder.dims.size());
    const Expression cut = builder.index[axis] + (op.exclusive == op.reverse ? 1 : 0);
    const Expression sum = builder.variable("sum", Expression::literal(builder.type, 0));
    builder.loop("r", op.reverse ? cut : 0, op.reverse ? builder.dims[axis] : cut, [&](const Expression& r) {
        builder.assign(sum, sum + builder.at(0, replaced(builder.index, axis, r)));
    });
    return sum;
}

/// Picks the best of those that rank behind the last pick, once for each place up to the element's.
Expression element(KernelBuilder& builder, const TopK& op)
{
    const size_t axis = axisPosition(op.axis, builder.dims.size());
    builder.requireAtLeast(builder.dimsOf(0)[axis], builder.dims[axis]);
    const auto valueAt = [&](const Expression& i) { return builder.at(0, replaced(builder.index, axis, i)); };
    const auto outranks = [&](const Expression& a, const Expression& b) {
        return op.largest ? sortsBelow(b, a) : sortsBelow(a, b);
    };
    const Expression picked = builder.variable("picked", -1);
    builder.loop("r", 0, builder.index[axis] + 1, [&](const Expression& /*round*/) {
        const Expression last = builder.let("last", valueAt(max(picked, 0)));
        const Expression found = builder.variable("found", -1);
        builder.loop("s", 0, builder.dimsOf(0)[axis], [&](const Expression& s) {
            const Expression x = builder.let("candidate", valueAt(s));
            const Expression isBehind =
                builder.let("isBehind", picked < 0 || outranks(last, x) || (s > picked && !outranks(x, last)));
            const Expression rival = builder.let("rival", valueAt(max(found, 0)));
            builder.when(isBehind && (found < 0 || outranks(x, rival)), [&] { builder.assign(found, s); });
        });
        builder.assign(picked, max(found, 0));
    });
    return builder.output == 0 ? valueAt(picked) : picked;
}

Expression element(KernelBuilder& builder, const LocalResponseNorm& op)
{
    const Expression& channel = builder.index[1];
    const Expression sum = builder.variable("sum", 0.0);
    builder.loop("r", max(channel - (op.size - 1) / 2, 0), min(channel + op.size / 2 + 1, builder.dims[1]),
                 [&](const Expression& r) {
                     const Expression x = builder.let("term", builder.at(0, replaced(builder.index, 1, r)));
                     builder.assign(sum, sum + x * x);
                 });
    return builder.at(0, builder.index) /
           call("pow", {op.bias + op.alpha / static_cast<double>(op.size) * sum, op.beta});
}

} // namespace

std::optional<Expression> reducedElement(KernelBuilder& builder, const Operator& op)
{
    return elementOfAny<MatMul, Einsum, Tensordot, Reduce, ArgExtreme, CumulativeSum, TopK, LocalResponseNorm>(
        op, [&](const auto& held) { return element(builder, held); });
}

} // namespace axiscope::code
