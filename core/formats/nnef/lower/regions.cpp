#include "core/builder/region_terms.h"
#include "core/formats/nnef/lower/lowering.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

using enum ops::Binary::Function;
using Reduction = ops::Reduce::Function;
using Unary = ops::Unary::Function;

/// The operands that all five operations have.
class Regions {
public:
    explicit Regions(const OperationCall& call)
        : call_(call), input_(call[0].dims()), size_(call.integers("output_size"))
    {
        if (size_.empty() || size_.size() + 2 != input_.size() || std::ranges::min(size_) < 1)
            fail("\"output_size\" needs a positive extent for each spatial axis of the input, whose shape is {}.",
                 toString(input_));
        constexpr size_t mostAxes = 4;
        if (size_.size() > mostAxes)
            call.node().decline(fmt::format("more than {} spatial axes", mostAxes));
        const Dims corners = call[1].dims();
        if (corners.size() != 2 || corners[1] != 2 * std::ssize(size_))
            fail("Each region needs a row of {}, but their shape is {}.", counted(2 * size_.size(), "coordinate"),
                 toString(corners));
        count_ = corners[0];
    }

    Term pooled(Reduction function) const
    {
        Terms positions;
        Terms shares;
        Dims taps;
        for (size_t axis = 0; axis < size_.size(); ++axis) {
            const int64_t extent = input_[axis + 2];
            const Term start = clamped(roundedHalfUp(corner(axis, false)), real(0), real(extent - 1));
            const Term share =
                (clamped(roundedHalfUp(corner(axis, true)), start + 1, real(extent)) - start) / real(size_[axis]);
            const Term width = share.unary(Unary::Ceil).unsqueezed({2});
            // Every cell gets as many taps as the widest can have. Those beyond its width repeat the last one.
            taps.push_back((extent + size_[axis] - 1) / size_[axis]);
            const Term tap = upTo(taps.back());
            const Term firsts = (start + upTo(size_[axis]) * share.unary(Unary::Floor)).unsqueezed({2});
            const Dims rows{count_, size_[axis] * taps.back()};
            positions.push_back((firsts + tap.binary(Min, width - 1)).reshaped(rows));
            if (function == Reduction::Sum)
                shares.push_back((tap.binary(Less, width).cast(width.type()) / width)
                                     .expanded({count_, size_[axis], taps.back()})
                                     .reshaped(rows));
        }
        Term values = pickedAt(images(), items(), positions);
        for (size_t axis = 0; axis < shares.size(); ++axis)
            values = values * alongSpatialAxis(shares[axis], axis, size_.size());
        return reducedOver(values, taps, function);
    }

    Term resampled(const std::string& method, const Dims& rates, Reduction function) const
    {
        constexpr auto methods = std::to_array<std::string_view>({"symmetric", "asymmetric", "aligned"});
        choiceIndex("method", method, methods);
        if (rates.size() != size_.size() || std::ranges::min(rates) < 1)
            fail("\"sampling_rate\" needs a positive number for each spatial axis.");
        Terms positions;
        for (size_t axis = 0; axis < size_.size(); ++axis) {
            const int64_t samples = elementCount(Dims{size_[axis], rates[axis]});
            const Term start = corner(axis, false);
            const Term length = corner(axis, true) - start;
            const double half = method == "symmetric" ? 0.5 : 0;
            const Term step =
                method == "aligned" ? (length - 1) / real(std::max<int64_t>(samples - 1, 1)) : length / real(samples);
            positions.push_back(start + (upTo(samples) + half) * step - half);
        }
        return reducedOver(interpolatedAt(images(), items(), positions), rates, function);
    }

    Dims once() const { return Dims(size_.size(), 1); }

private:
    Term real(int64_t value) const { return call_[1].like(static_cast<double>(value)); }
    Term upTo(int64_t end) const { return countingUpTo(call_.node(), end, call_[1].type()); }

    Term corner(size_t axis, bool isEnd) const
    {
        const auto column = static_cast<int64_t>(axis + (isEnd ? size_.size() : 0));
        return call_[1].sliced(1, column, column + 1);
    }

    Term images() const
    {
        Dims from = sequence(0, input_.size());
        std::rotate(from.begin() + 1, from.begin() + 2, from.end());
        return call_[0].transposed(from);
    }

    /// One number stands for all regions.
    Term items() const { return call_[2].reshaped({elementCount(call_[2].dims())}).expanded({count_}); }

    /// Reduces each block of `taps` to one cell, and puts the channels first again.
    Term reducedOver(Term values, const Dims& taps, Reduction function) const
    {
        if (taps != once()) {
            Dims blocks{count_};
            Dims axes;
            for (size_t axis = 0; axis < size_.size(); ++axis) {
                blocks.insert(blocks.end(), {size_[axis], taps[axis]});
                axes.push_back(std::ssize(blocks) - 1);
            }
            blocks.push_back(input_[1]);
            values = values.reshaped(blocks).reduced(function, axes, false);
        }
        Dims from = sequence(0, input_.size());
        std::rotate(from.begin() + 1, from.end() - 1, from.end());
        return values.transposed(from);
    }

    const OperationCall& call_;
    Dims input_;
    Dims size_;
    int64_t count_ = 0;
};

} // namespace

void addRegionLowerings(LoweringTable& table)
{
    table.add("avg_roi_pool", [](const OperationCall& call) { return Regions(call).pooled(Reduction::Sum); });
    table.add("max_roi_pool", [](const OperationCall& call) { return Regions(call).pooled(Reduction::Max); });
    table.add("roi_resample", [](const OperationCall& call) {
        const Regions regions(call);
        return regions.resampled(call.word("method"), regions.once(), Reduction::Mean);
    });
    for (const Reduction function : {Reduction::Mean, Reduction::Max}) {
        table.add(
            function == Reduction::Max ? "max_roi_align" : "avg_roi_align", [function](const OperationCall& call) {
                return Regions(call).resampled(call.word("resize_method"), call.integers("sampling_rate"), function);
            });
    }
}

std::vector<Finding> findOpenValues(const Graph& source)
{
    std::vector<Finding> findings;
    source.forEachNode([&](const Node& node) {
        const std::string& type = node.op.as<SourceOperator>()->type;
        std::string choice;
        if (type == "avg_roi_pool" || type == "max_roi_pool")
            choice = "It counts the cells from the region's corner, cuts a region to the map, and gives an empty "
                     "region one pixel.";
        else if (type == "roi_resample" || type == "avg_roi_align" || type == "max_roi_align")
            choice = "Near a region's edge it interpolates with the pixels beyond it, and beyond the map it repeats "
                     "the map's edge.";
        if (!choice.empty())
            findings.push_back({Finding::Rank::Warning, "open-values", node.id,
                                fmt::format("NNEF leaves part of {} open, so an engine may give other values than "
                                            "Axiscope. {}",
                                            type, choice)});
    });
    return findings;
}

} // namespace axiscope::nnef_format
