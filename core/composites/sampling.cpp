#include "core/composites/sampling.h"

#include "core/composites/terms.h"
#include "core/ops/convolution.h"
#include "core/ops/gather.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::composites {
namespace {

/// The axes up to `rank`, with the one at `from` moved to `to`.
Dims withAxisMoved(size_t rank, int64_t from, int64_t to)
{
    Dims axes = sequence(0, rank);
    axes.erase(axes.begin() + from);
    axes.insert(axes.begin() + to, from);
    return axes;
}

/// A row for each tap of the window, with its position in the first placement.
Term tapPositions(const Term& like, const Window& window)
{
    const Dims size = window.each(&WindowAxis::size);
    const Dims dims{elementCount(size), std::ssize(size)};
    return Term::constant(like.patch(), Tensor::derived(like.type(), dims, [=] {
                              Tensor table = Tensor::uninitialized(ElementType::Int64, dims);
                              Dims tap(size.size(), 0);
                              for (int64_t *next = table.write<int64_t>().data(), row = 0; row < dims[0]; ++row) {
                                  for (size_t i = 0; i < size.size(); ++i)
                                      *next++ = tap[i] * window.axes[i].dilation - window.axes[i].before;
                                  kernels::advance(tap, size);
                              }
                              return table;
                          }));
}

/// The cells of the image that stand in for whole positions.
Term cellsInside(const GridSample& op, Term cells, const Term& extents)
{
    using enum ops::Binary::Function;
    if (op.outside == GridSample::Outside::Reflection) {
        const Term period = op.alignCorners ? ((extents - 1) * 2).binary(Max, 1) : extents * 2;
        const Term phase = cells.binary(Mod, period);
        cells = phase.binary(Min, period - (op.alignCorners ? 0 : 1) - phase);
    }
    // A comparison, unlike a maximum, also turns NaN into a valid index.
    return cells.binary(Greater, 0).choose(cells.binary(Min, extents - 1), 0);
}

Term tapWeights(GridSample::Method method, const Term& distance)
{
    if (method == GridSample::Method::Linear)
        return 1 - distance;
    constexpr double a = -0.75;
    const Term& d = distance;
    return less(d, d.like(1)).choose((d * (a + 2) - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a);
}

/// `images` has batch axes, spatial axes of these `extents`, and channels. `points` has the same batch axes, any
/// others, and a position in cells. The result has the channels in place of the position.
Term sampledAtPoints(const GridSample& op, const Term& images, const Term& extents, const Term& points,
                     int64_t batchAxes)
{
    using Function = ops::Unary::Function;
    const bool picks = op.method == GridSample::Method::Nearest;
    const int64_t size = op.method == GridSample::Method::Cubic ? 4 : 2;
    const Window taps{std::vector(images.rank() - static_cast<size_t>(batchAxes) - 1,
                                  WindowAxis{.size = size, .before = size / 2 - 1})};
    const Term centres = picks ? points : points.unsqueezed({-2});
    const Term cells =
        picks ? centres.unary(Function::Round) : centres.unary(Function::Floor) + tapPositions(points, taps);
    const Term inside = cellsInside(op, cells, extents);
    Term values = images.then(ops::GatherBlocks{batchAxes}, {inside.cast(ElementType::Int64)});
    if (!picks)
        values =
            values.cast(points.type()) *
            tapWeights(op.method, (cells - centres).unary(Function::Abs)).reduced(ops::Reduce::Function::Product, {-1});
    if (op.outside == GridSample::Outside::Zeros)
        values = allAlong(equal(inside, cells), {-1}, true).choose(values, 0);
    return picks ? values : values.reduced(ops::Reduce::Function::Sum, {-2}, false);
}

void requireImages(const Term& x)
{
    // The taps around a point double or quadruple with each axis.
    constexpr size_t mostAxes = 8;
    if (x.rank() < 3 || x.rank() > mostAxes + 2)
        fail("The input needs a batch, channels and 1 to {} spatial axes, but its shape is {}.", mostAxes,
             toString(x.shape()));
}

void requireOperandShape(const Term& x, std::string_view role, const Shape& wanted)
{
    const auto fits = [](const Extent& a, const Extent& b) { return !a.differsFrom(b); };
    if (x && !std::ranges::equal(x.shape(), wanted, fits))
        fail("The {} must have the shape {}, not {}.", role, toString(wanted), toString(x.shape()));
}

void seedImages(AxisMap& map, std::initializer_list<Port> ports)
{
    for (const Port port : ports) {
        if (map.rank(port) > 2)
            map.seedOrder(port, Order::channelsFirst(map.rank(port) - 2));
    }
}

} // namespace

void GridSample::attributes(AttributeFields& fields)
{
    fields("method", method, methodNames);
    fields("outside", outside, outsideNames);
    fields("align_corners", alignCorners);
}

void GridSample::axes(AxisMap& map, const Operands& /*in*/)
{
    seedImages(map, {Port::in(0), Port::out()});
    map.link(Port::in(1), 0, Port::out(), 0);
    for (size_t axis = 2; axis < map.rank(Port::out()); ++axis)
        map.link(Port::in(1), axis - 1, Port::out(), axis);
}

Terms GridSample::decompose(const Terms& in) const
{
    const Term& x = in[0];
    requireImages(x);
    const auto last = static_cast<int64_t>(x.rank()) - 1;
    if (!isFloat(in[1].type()) || in[1].rank() != x.rank() || in[1].shape().back().differsFrom(last - 1))
        fail("The grid must hold reals in {} axes, the last of extent {}, but is {} of shape {}.", x.rank(), last - 1,
             nameOf(in[1].type()), toString(in[1].shape()));
    const Term grid = in[1].cast(x.type() == ElementType::Float64 ? x.type() : in[1].type()).widened().flipped(-1);
    const Term extents = x.extents(2).cast(grid.type());
    const Term points = alignCorners ? (grid + 1) / 2 * (extents - 1) : ((grid + 1) * extents - 1) / 2;
    const Term values = sampledAtPoints(*this, x.transposed(withAxisMoved(x.rank(), 1, last)), extents, points, 1);
    return {values.transposed(withAxisMoved(x.rank(), last, 1)).cast(x.type())};
}

Terms AffineGrid::decompose(const Terms& in) const
{
    const Term matrices = in[0].widened();
    const Extent listed = in[1].info().count();
    const Extent axes = listed.isNumber() || matrices.rank() != 3 ? listed - 2 : matrices.shape()[1];
    if (!axes.isNumber())
        throw Declined(Problem::Kind::Blocked, "The number of spatial axes is not known.");
    const int64_t rank = axes.number();
    if (rank < 1 || rank > 3 || !isFloat(matrices.type()))
        fail("It needs matrices of reals, and the size of an image with 1 to 3 spatial axes.");
    requireOperandShape(matrices, "matrices", {Extent::unknown(), rank, rank + 1});
    const auto column = [&](int64_t index) {
        return matrices.gathered(2, in[1].like(static_cast<double>(index)))
            .unsqueezed(sequence(1, static_cast<size_t>(rank) + 1));
    };
    Term grid = column(rank);
    for (int64_t axis = 0; axis < rank; ++axis) {
        const Term count = in[1].folded().gathered(0, in[1].like(static_cast<double>(axis + 2)));
        const Term extent = count.cast(matrices.type());
        const Term span = alignCorners ? (extent - 1).binary(ops::Binary::Function::Max, 1) : extent;
        const Term positions = (countingUpTo(count).cast(matrices.type()) * 2 - (extent - 1)) / span;
        grid = grid + positions.withRank(static_cast<size_t>(rank - axis) + 1) * column(rank - 1 - axis);
    }
    return {grid.cast(in[0].type())};
}

void DeformableConvolution::attributes(AttributeFields& fields)
{
    fields(window);
    fields("groups", groups);
    fields("offset_groups", offsetGroups);
}

void DeformableConvolution::axes(AxisMap& map, const Operands& /*in*/)
{
    seedImages(map, {Port::in(0), Port::in(2), Port::in(4), Port::out()});
    if (map.rank(Port::in(1)) > 2)
        map.seedOrder(Port::in(1), Order::filter("O", "I", map.rank(Port::in(1)) - 2));
}

Terms DeformableConvolution::decompose(const Terms& in) const
{
    const Term x = in[0].widened();
    requireImages(x);
    const size_t rank = x.rank() - 2;
    const auto last = static_cast<int64_t>(rank) + 3;
    if (!isFloat(x.type()) || window != Window{window.axes})
        fail("It needs reals, and a window that is padded with zeros by given amounts.");
    ops::Convolution convolution{window, Order::channelsFirst(rank), Order::filter("O", "I", rank), groups};
    Shape cells = Operator(convolution).infer({{&in[0].info(), &in[1].info()}}).front().shape.value_or(Shape(rank + 2));
    const Extent& channels = x.shape()[1];
    if (offsetGroups < 1 || (channels.isNumber() && channels.number() % offsetGroups != 0))
        fail("The {} channels don't form {} offset groups.", channels.toString(), offsetGroups);
    const int64_t taps = elementCount(window.each(&WindowAxis::size));
    cells[1] = elementCount(Dims{offsetGroups, taps});
    requireOperandShape(in[4], "mask", cells);
    cells[1] = elementCount(Dims{offsetGroups, taps, std::ssize(window.axes)});
    requireOperandShape(in[2], "offsets", cells);

    // From here on, the axes are N, the offset groups, the taps, the output's spatial axes, and a last one.
    const Term batch = x.extent(0);
    const auto byTap = [&](const Term& values, int64_t depth) {
        return reshapedTo(values.cast(x.type()), {batch, x.list({offsetGroups, taps, depth}), values.extents(2)})
            .transposed(withAxisMoved(rank + 4, 3, last));
    };
    Term points = tapPositions(x, window).unsqueezed(sequence(1, rank + 1));
    for (size_t axis = 0; axis < rank; ++axis) {
        Dims step(rank, 0);
        step[axis] = window.axes[axis].stride;
        const Term counted = positionsAlong(in[2], static_cast<int64_t>(axis) + 2).withRank(rank - axis + 1);
        points = points + counted.cast(x.type()) * x.list(step).cast(x.type());
    }
    const Term images =
        reshapedTo(x, {batch, x.list({offsetGroups}), x.extent(1) / x.list({offsetGroups}), x.extents(2)})
            .transposed(withAxisMoved(rank + 3, 2, last - 1));
    Term values = sampledAtPoints({}, images, x.extents(2).cast(x.type()), points + byTap(in[2], last - 3), 2);
    if (in[4])
        values = values * byTap(in[4], 1);

    // With a channel for each tap, what remains is a convolution of size 1.
    const Term columns = reshapedTo(values.transposed(withAxisMoved(rank + 4, last, 2)),
                                    {batch, x.extent(1) * x.list({taps}), in[2].extents(2)});
    convolution.window.axes.assign(rank, {});
    const Term weights = in[1].cast(x.type()).merged(1, last - 1).withRank(rank + 2);
    return {columns.then(convolution, {weights, in[3] ? in[3].cast(x.type()) : Term()}).cast(in[0].type())};
}

} // namespace axiscope::composites
