#include "core/composites/regions.h"

#include "core/composites/terms.h"
#include "core/ops/reshape.h"

namespace axiscope::composites {
namespace {

/// The operands of a node, as terms that broadcast to the axes of all that is read: the regions, the rows and the
/// columns of bins, the rows and the columns of a bin's taps, and the channels. An `axis` is 0 for rows and 1 for
/// columns.
class BinnedRegions {
public:
    BinnedRegions(const Terms& in, const RegionBins& bins) : x_(in[0]), size_{bins.height, bins.width}
    {
        if (x_.rank() != 4 || !isFloat(x_.type()))
            fail("The input must be images of reals, as N×C×H×W, but is {} of shape {}.", nameOf(x_.type()),
                 toString(x_.shape()));
        if (in[1].rank() != 2 || in[1].shape()[1].differsFrom(4) || in[2].rank() != 1)
            fail("Each region needs four coordinates and the number of its image, but their shapes are {} and {}.",
                 toString(in[1].shape()), toString(in[2].shape()));
        unify(in[1].shape()[0], in[2].shape()[0], "The numbers of boxes and of their images");
        if (bins.height < 1 || bins.width < 1)
            fail("The output's height and width must be at least 1, but are {} and {}.", bins.height, bins.width);
        pixels_ = x_.widened().transposed({0, 2, 3, 1}).then(ops::Flatten{.axis = 3});
        boxes_ = (in[1].cast(pixels_.type()) * bins.scale).withRank(5);
        items_ = in[2].cast(ElementType::Int64).withRank(5);
    }

    Term start(int64_t axis) const { return boxes_.sliced(1, 1 - axis, 2 - axis); }
    Term end(int64_t axis) const { return boxes_.sliced(1, 3 - axis, 4 - axis); }
    Term extent(int64_t axis) const { return x_.extent(axis + 2).cast(boxes_.type()); }
    Term binCount(int64_t axis) const { return boxes_.like(static_cast<double>(size_[axis])); }
    Term bins(int64_t axis) const { return numbered(x_.list({size_[axis]}), 4 - axis); }
    /// All bins get as many taps as the one that needs most, by `counts`.
    Term taps(int64_t axis, const Term& counts) const
    {
        const Term most = counts.then(ops::Reduce{ops::Reduce::Function::Max, false});
        return numbered(most.binary(ops::Binary::Function::Max, 1).cast(ElementType::Int64).unsqueezed({0}), 2 - axis);
    }

    /// The rows and columns must be whole, and inside the image.
    Term at(const Term& rows, const Term& columns) const
    {
        const Term lines = items_ * x_.extent(2) + rows.cast(ElementType::Int64);
        return pixels_.gathered(0, lines * x_.extent(3) + columns.cast(ElementType::Int64));
    }
    /// Takes a value for each bin and channel.
    Term result(const Term& values) const { return values.transposed({0, 3, 1, 2}).cast(x_.type()); }

private:
    Term numbered(const Term& count, int64_t rank) const
    {
        return countingUpTo(count.squeezed({0})).cast(boxes_.type()).withRank(static_cast<size_t>(rank));
    }

    Term x_;
    Dims size_;
    Term pixels_;
    Term boxes_;
    Term items_;
};

struct WeightedCells {
    Term cells;
    Term weights;
};

/// The cells below and above each tap along one axis.
std::array<WeightedCells, 2> cellsAroundTaps(const RoiAlign& op, const BinnedRegions& regions, int64_t axis)
{
    using enum ops::Binary::Function;
    const double shift = op.halfPixel ? 0.5 : 0;
    const Term start = regions.start(axis) - shift;
    const Term length = regions.end(axis) - shift - start;
    const Term bin = (op.halfPixel ? length : length.binary(Max, 1)) / regions.binCount(axis);
    const Term count =
        op.samples > 0 ? bin.like(static_cast<double>(op.samples)) : bin.unary(ops::Unary::Function::Ceil);
    const Term taps = regions.taps(axis, count);
    // A spare tap repeats the last one, so that it changes no maximum. In a mean, it has no weight.
    const Term tap = op.largest ? taps.binary(Min, count - 1) : taps;
    const Term positions = start + regions.bins(axis) * bin + (tap + 0.5) * bin / count;
    const Term extent = regions.extent(axis);
    const Term counts = less(tap.binary(Max, 0), count)
                            .binary(And, positions.binary(GreaterEqual, -1))
                            .binary(And, positions.binary(LessEqual, extent));
    const Term inside = counts.choose(clamped(positions, bin.like(0), extent - 1), 0);
    const Term below = inside.unary(ops::Unary::Function::Floor);
    const Term share = op.largest ? counts.cast(bin.type()) : counts.choose(1 / count, 0);
    const Term upper = (inside - below) * share;
    return {{{below, share - upper}, {(below + 1).binary(Min, extent - 1), upper}}};
}

} // namespace

void RegionBins::attributes(AttributeFields& fields)
{
    fields("height", height);
    fields("width", width);
    fields("scale", scale);
}

void RoiAlign::attributes(AttributeFields& fields)
{
    bins.attributes(fields);
    fields("samples", samples);
    fields("half_pixel", halfPixel);
    fields("largest", largest);
}

void RoiAlign::axes(AxisMap& map, const Operands& /*in*/)
{
    map.seedOrder(Port::in(0), Order::channelsFirst(2));
    map.seedOrder(Port::out(), Order::channelsFirst(2));
}

Terms RoiAlign::decompose(const Terms& in) const
{
    using enum ops::Binary::Function;
    if (samples < 0)
        fail("The number of samples can't be negative, but is {}.", samples);
    const BinnedRegions regions(in, bins);
    const auto columns = cellsAroundTaps(*this, regions, 1);
    Term result;
    // Reducing one corner at a time keeps the largest tensor at a quarter.
    for (const WeightedCells& row : cellsAroundTaps(*this, regions, 0)) {
        for (const WeightedCells& column : columns) {
            const Term corner =
                (regions.at(row.cells, column.cells) * (row.weights * column.weights).withRank(6))
                    .reduced(largest ? ops::Reduce::Function::Max : ops::Reduce::Function::Sum, {3, 4}, false);
            result = result ? result.binary(largest ? Max : Add, corner) : corner;
        }
    }
    return {regions.result(result)};
}

Terms RoiPool::decompose(const Terms& in) const
{
    using enum ops::Binary::Function;
    using Function = ops::Unary::Function;
    const auto rounded = [](const Term& x) { return roundedHalfUp(x.unary(Function::Abs)) * x.unary(Function::Sign); };
    const BinnedRegions regions(in, bins);
    Terms cells;
    Terms filled;
    for (const int64_t axis : {0, 1}) {
        const Term start = rounded(regions.start(axis));
        const Term bin = (rounded(regions.end(axis)) - start + 1).binary(Max, 1) / regions.binCount(axis);
        const Term extent = regions.extent(axis);
        const Term first = (start + (regions.bins(axis) * bin).unary(Function::Floor)).binary(Max, 0);
        const Term end = (start + ((regions.bins(axis) + 1) * bin).unary(Function::Ceil)).binary(Min, extent);
        filled.push_back(less(first, end));
        // A spare tap repeats the last one.
        const Term taps = regions.taps(axis, filled.back().choose(end - first, 0));
        cells.push_back(filled.back().choose((first + taps).binary(Min, end - 1), 0));
    }
    const Term largest = regions.at(cells[0], cells[1]).reduced(ops::Reduce::Function::Max, {3, 4}, false);
    return {regions.result(filled[0].binary(And, filled[1]).squeezed({4}).choose(largest, 0))};
}

} // namespace axiscope::composites
