#include "core/composites/fourier.h"

#include "core/builder/signal_terms.h"
#include "core/composites/terms.h"
#include "core/ops/elementwise.h"
#include "core/ops/generate.h"
#include "core/ops/matmul.h"

#include <bit>

namespace axiscope::composites {
namespace {

/// A longer transform is made of shorter ones, since a table grows with the square of the length.
constexpr int64_t longestTabledTransform = 512;
constexpr int64_t longestSignal = 1 << 28;

/// A constant of these `dims`, whose pair i of values is the complex number exp(-2πi · steps(i) / period).
Term rootsOfUnity(const Term& like, const Dims& dims, int64_t period, const std::function<int64_t(int64_t)>& steps)
{
    return Term::constant(like.patch(), Tensor::derived(like.type(), dims, [=] {
                              Tensor table = Tensor::uninitialized(ElementType::Float64, dims);
                              const std::span<double> values = table.write<double>();
                              for (int64_t i = 0; i < table.count() / 2; ++i)
                                  std::tie(values[2 * i], values[2 * i + 1]) = fourierWeight(steps(i), 1, period);
                              return table;
                          }));
}

/// `a` may be real.
Term complexProduct(const Term& a, const Term& b)
{
    if (a.shape().back() == 1)
        return a * b;
    const Term turned = b.flipped(-1) * a.list({-1, 1}).cast(a.type());
    return a.sliced(-1, 0, 1) * b + a.sliced(-1, 1, 2) * turned;
}

Term firstSamples(const Term& x, int64_t count)
{
    return Extent(count).isAtLeast(x.shape()[x.rank() - 2]) ? x : x.sliced(-2, 0, count);
}

Term withAxesSwapped(const Term& x, size_t a, size_t b)
{
    Dims from = sequence(0, x.rank());
    std::swap(from[a], from[b]);
    return x.transposed(from);
}

/// The first `bins` sums of a transform along the last axis but one, where `x` has up to `length` samples. The `sign`
/// is 1 forwards, and -1 backwards.
Term fourierSums(const Term& x, int64_t length, int64_t bins, int64_t sign)
{
    const size_t axis = x.rank() - 2;
    const auto position = static_cast<int64_t>(axis);
    const int64_t samples = x.shape()[axis].number();
    const int64_t parts = x.shape().back().number();
    if (length <= longestTabledTransform) {
        // The row of an imaginary part is that of the real one, turned by a quarter.
        const Term table = rootsOfUnity(x, {samples * parts, 2 * bins}, 4 * length, [=](int64_t i) {
            return 4 * sign * (i / bins / parts) * (i % bins) - i / bins % parts * length;
        });
        const Term sums = x.merged(position, position + 2).then(ops::MatMul(), {table});
        return reshapedTo(sums, {x.extents(0, position), x.list({bins, 2})});
    }
    int64_t rows = longestTabledTransform;
    while (length % rows != 0)
        --rows;
    if (rows == 1) {
        // Bluestein's algorithm: between two products with a chirp, the transform is a convolution of any length.
        const auto wide = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length)));
        const auto chirp = [&](int64_t count, int64_t turn) {
            return rootsOfUnity(x, {count, 2}, 2 * length,
                                [=](int64_t i) { return turn * std::min(i, wide - i) * std::min(i, wide - i); });
        };
        const Term spectrum = complexProduct(fourierSums(complexProduct(x, chirp(samples, sign)), wide, wide, 1),
                                             fourierSums(chirp(wide, -sign), wide, wide, 1));
        return complexProduct(fourierSums(spectrum, wide, bins, -1), chirp(bins, sign)) / static_cast<double>(wide);
    }
    // Cooley and Tukey's: the samples form a matrix, whose columns and then rows are transformed.
    const int64_t columns = length / rows;
    Dims added(x.rank(), 0);
    added[axis] = length - samples;
    const Term matrix =
        reshapedTo(x.padded(Dims(x.rank(), 0), added), {x.extents(0, position), x.list({rows, columns, parts})});
    const auto transposed = [&](const Term& values) { return withAxesSwapped(values, axis, axis + 1); };
    const Term twiddles =
        rootsOfUnity(x, {columns, rows, 2}, length, [=](int64_t i) { return sign * (i / rows) * (i % rows); });
    const Term half = complexProduct(fourierSums(transposed(matrix), rows, rows, sign), twiddles);
    const Term whole = fourierSums(transposed(half), columns, (bins + rows - 1) / rows, sign);
    return firstSamples(transposed(whole).merged(position, position + 2), bins);
}

/// Empty where the axis is computed while the model runs.
std::optional<size_t> transformedAxis(const Operands& in)
{
    const auto given = in.has(2) ? in[2].integers() : Dims{-2};
    return given ? std::optional(axisPosition(given->at(0), in.rank(0))) : std::nullopt;
}

Extent transformLength(const FourierTransform& op, const Operands& in, size_t axis)
{
    if (in.has(1))
        return in[1].extents().value_or(Shape(1)).at(0);
    const Extent& samples = in.shape(0)[axis];
    return op.inverse && op.oneSided ? (samples - 1) * 2 : samples;
}

/// An operand that holds one integer, as a scalar.
Term sampleCount(const Term& given, std::string_view role)
{
    if (given.info().count().differsFrom(1) || given.info().integers().value_or(Dims{1})[0] < 1)
        fail("The {} must be one positive number.", role);
    return given.folded().squeezed(sequence(0, given.rank())).cast(ElementType::Int64);
}

/// The inverse of a one-sided transform. A bin also stands for its mirror image, unless it is its own.
Term realSignal(const Terms& in, size_t position)
{
    const auto axis = static_cast<int64_t>(position);
    const Term x = in[0].widened();
    const Term length = sampleCount(in[1] ? in[1] : (x.extent(axis) - 1) * 2, "length");
    const Term doubled = (positionsAlong(x, axis) * 2).withRank(x.rank() - position);
    const Term isOwn = equal(doubled, length).binary(ops::Binary::Function::Or, equal(doubled, length.like(0)));
    return isOwn.choose(x, less(doubled, length).choose(x * 2, 0))
        .then(FourierTransform{.inverse = true}, {length, in[2]})
        .sliced(-1, 0, 1)
        .cast(in[0].type());
}

} // namespace

void FourierTransform::attributes(AttributeFields& fields)
{
    fields("inverse", inverse);
    fields("one_sided", oneSided);
}

TensorInfos FourierTransform::outputs(const Operands& in) const
{
    if (!in[0].shape)
        return {{in[0].type}};
    Shape shape = in.shape(0);
    if ((in[0].type != ElementType::Unknown && !isFloat(in[0].type)) || shape.size() < 2 ||
        (shape.back().isNumber() && shape.back() != 1 && shape.back() != 2))
        fail("The input must hold reals, with a last axis of extent 1 or 2 behind its samples, but is {} of shape {}.",
             nameOf(in[0].type), toString(shape));
    ops::requireScalar(in, 1, "length");
    ops::requireScalar(in, 2, "axis");
    if (const auto axis = transformedAxis(in)) {
        const Extent length = transformLength(*this, in, *axis);
        if (*axis + 1 == shape.size())
            fail("The last axis holds the parts of complex numbers, and can't be transformed.");
        if (length.isNumber() && (length.number() < 1 || length.number() > longestSignal))
            fail("The length must be from 1 to {}, but is {}.", longestSignal, length.number());
        shape[*axis] = oneSided && !inverse ? floorDiv(length, 2) + 1 : length;
    } else {
        shape = Shape(shape.size());
    }
    shape.back() = oneSided && inverse ? 1 : 2;
    return {{in[0].type, shape}};
}

void FourierTransform::axes(AxisMap& map, const Operands& in)
{
    if (const auto axis = in[0].shape ? transformedAxis(in) : std::nullopt)
        map.linkAll(Port::in(0), Port::out(), {*axis, in.rank(0) - 1});
}

Terms FourierTransform::decompose(const Terms& in) const
{
    Operands operands;
    for (const Term& input : in)
        operands.inputs.push_back(input ? &input.info() : nullptr);
    const Shape shape = in[0].shape();
    const auto axis = transformedAxis(operands);
    if (axis && inverse && oneSided)
        return {realSignal(in, *axis)};
    const Extent known = axis ? transformLength(*this, operands, *axis) : Extent::unknown();
    if (!known.isNumber() || !shape[*axis].isNumber() || !shape.back().isNumber())
        throw Declined(Problem::Kind::Blocked, "The transform's axis and its length must be fixed.");
    const int64_t length = known.number();
    const size_t place = shape.size() - 2;
    const Term x = firstSamples(withAxesSwapped(in[0].widened(), *axis, place), length);
    const Term y = inverse ? fourierSums(x, length, length, -1) / static_cast<double>(length)
                           : fourierSums(x, length, oneSided ? length / 2 + 1 : length, 1);
    return {withAxesSwapped(y, *axis, place).cast(in[0].type())};
}

void ShortTimeFourierTransform::axes(AxisMap& map, const Operands& /*in*/)
{
    map.link(Port::in(0), 0, Port::out(), 0);
    for (const Port port : {Port::in(0), Port::out()}) {
        map.suggest(port, 0, "N");
        map.suggest(port, 1, "T");
    }
}

Terms ShortTimeFourierTransform::decompose(const Terms& in) const
{
    const Term& window = in[2];
    if (in[0].rank() < 2 || in[0].rank() > 3 || (window && window.rank() != 1))
        fail("The signals must have two or three axes, and the window one.");
    const Term x = in[0].widened().withRank(3);
    const Term length = sampleCount(in[3] ? in[3] : (window ? window.extent(0) : x.extent(1)), "frame's length");
    const Extent known = length.info().extents().value_or(Shape(1))[0];
    if (window)
        unify(window.shape()[0], known, "The lengths of the window and of a frame");
    if (known.isAtLeast(x.shape()[1] + 1))
        fail("A frame has {} samples, but the signal only {}.", known.toString(), x.shape()[1].toString());
    const Term starts = length.like(0).then(
        ops::Range(), {x.extent(1).squeezed({0}) - length + 1, sampleCount(in[1], "step between frames")});
    const Term frames = x.gathered(1, starts.withRank(2) + countingUpTo(length));
    return {(window ? frames * window.cast(x.type()).withRank(2) : frames)
                .then(FourierTransform{.oneSided = oneSided})
                .cast(in[0].type())};
}

} // namespace axiscope::composites
