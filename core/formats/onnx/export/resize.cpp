#include "core/ops/resize.h"
#include "core/composites/terms.h"
#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/spellings.h"
#include "core/ops/gather.h"
#include "core/passes/export_formulas.h"
#include "core/passes/matching.h"

#include <bit>

// A resize is written as ONNX's Resize where onnxruntime then reads the same cells, and as gathers otherwise.
namespace axiscope::onnx_format {
namespace {

using ops::Resize;
using Coordinates = Resize::Coordinates;

/// The resize that ONNX's attributes would state, as onnxruntime computes it.
Resize statedResize(const Resize& op)
{
    Resize stated = op;
    stated.arithmetic = Resize::Arithmetic::Onnxruntime;
    // onnxruntime refuses this flag where it makes no difference.
    stated.excludeOutside = op.excludeOutside && (op.method == Resize::Method::Cubic || op.antialias);
    if (op.coordinates == Coordinates::HalfPixelShifted && op.method == Resize::Method::Nearest &&
        op.nearest == Resize::Nearest::Floor) {
        // Rounding down after a shift by half a cell is rounding to the nearest.
        stated.coordinates = Coordinates::HalfPixel;
        stated.nearest = Resize::Nearest::TiesUp;
    }
    return stated;
}

int64_t firstOpsetOf(const Resize& stated)
{
    if (stated.coordinates == Coordinates::HalfPixelShifted)
        return inNoOpset;
    if (stated.coordinates == Coordinates::Symmetric)
        return 19;
    const bool cropsAxes = stated.coordinates == Coordinates::Crop && !stated.resized.empty();
    return stated.antialias || stated.fit != Resize::Fit::Stretch || cropsAxes ? 18 : 11;
}

bool isGiven(const Operands& in, size_t index)
{
    return in.has(index) && in[index].count() != 0;
}

/// Replaces a resize that ONNX's Resize can't compute as it stands.
class ResizeWorkaround {
public:
    ResizeWorkaround(const Terms& inputs, int64_t opset)
        : inputs_(inputs),
          patch_(inputs[0].patch()),
          opset_(opset),
          op_(*patch_.anchor().op.as<Resize>()),
          in_(patch_.graph().operands(patch_.anchor())),
          stated_(statedResize(op_))
    {
        if (in_[0].shape) {
            output_ = op_.outputShape(in_);
            changing_ = op_.changingAxes(in_);
            constexpr int64_t longestTable = 1 << 16;
            hasTables_ = op_.hasTables(in_) && std::ranges::all_of(changing_, [&](size_t axis) {
                             return Extent(longestTable).isAtLeast(maximum(output_[axis], in_.shape(0)[axis]));
                         });
        }
    }

    /// Absent if the node can stay.
    Term result() const
    {
        const bool readsAlike =
            op_.arithmetic == stated_.arithmetic ||
            (hasTables_ ? resampleAlike(op_.tables(in_), stated_.tables(in_)) : in_[0].shape && readsAlikeAtAnySize());
        const bool hasLayout = runtimeTakes({}) || runtimeTakes(channelsFirst());
        const bool isOffered = opset_ >= firstOpsetOf(stated_) && computesExactly("Resize", opset_, in_[0].type);
        if (hasTables_ && (!(readsAlike && hasLayout && isOffered) || op_.cropsAtSameExtent(in_))) {
            Terms operands = inputs_;
            operands[0] = data();
            return passes::resizeByGathering(op_, operands).front();
        }
        if (readsAlike)
            return restated(hasLayout && !runtimeTakes({}) ? channelsFirst() : Dims());
        if (op_.arithmetic != Resize::Arithmetic::TensorFlow)
            throw Diagnostic("ONNX's Resize would round its positions otherwise, and its extents are not fixed.",
                             "Fix the input's shape with --shape.");
        Term x = data();
        for (const size_t axis : changing_)
            x = resizedAsInTensorFlow(x, static_cast<int64_t>(axis));
        return x;
    }

private:
    bool bySize() const { return isGiven(in_, 3); }
    /// The axes that the scales or sizes speak of.
    std::vector<size_t> listedAxes() const
    {
        return axisPositions(op_.resized.empty() ? sequence(0, inputs_[0].rank()) : op_.resized, inputs_[0].rank());
    }

    /// Whether an axis of open extent grows by a factor at which rounding can't move a position to another cell.
    bool readsAlikeAtAnySize() const
    {
        const bool picks = op_.method == Resize::Method::Nearest;
        const bool isExact = op_.arithmetic == Resize::Arithmetic::Exact;
        if (!picks && (op_.method == Resize::Method::Linear || op_.antialias || isExact))
            return true;
        const bool takesAnyFactor = picks && (isExact || op_.coordinates == Coordinates::HalfPixel);
        const auto growsSafely = [&](size_t axis) {
            return std::ranges::any_of(sequence(1, 257), [&](int64_t factor) {
                return (takesAnyFactor || std::has_single_bit(static_cast<uint64_t>(factor))) &&
                       output_[axis].isSameAs(in_.shape(0)[axis] * factor);
            });
        };
        return op_.coordinates != Coordinates::AlignCorners && std::ranges::all_of(changing_, growsSafely);
    }

    /// The permutation that moves the last axis to the second place.
    Dims channelsFirst() const
    {
        Dims from = sequence(0, output_.size());
        if (from.size() > 2)
            std::rotate(from.begin() + 1, from.end() - 1, from.end());
        return from;
    }

    /// Whether onnxruntime interpolates along the changing axes, once the input is permuted by `from` if that is given.
    bool runtimeTakes(const Dims& from) const
    {
        const size_t rank = output_.size();
        const auto stays = [&](size_t axis) {
            return std::ranges::count(changing_, from.empty() ? axis : static_cast<size_t>(from[axis])) == 0;
        };
        if (op_.method == Resize::Method::Nearest || rank == 2)
            return true;
        if (op_.method == Resize::Method::Cubic)
            return rank == 4 && stays(0) && stays(1);
        return rank == 3 ? stays(0) : (rank == 4 || rank == 5) && stays(0) && (stays(1) || (rank == 4 && stays(3)));
    }

    /// One output extent, as a list of one number.
    Term outputExtent(size_t axis) const
    {
        if (output_[axis].isNumber())
            return inputs_[0].list({output_[axis].number()});
        const std::vector<size_t> listed = listedAxes();
        const auto place = std::ranges::find(listed, axis);
        const Term extent = inputs_[0].extent(static_cast<int64_t>(axis));
        if (place == listed.end())
            return extent;
        const Term item = inputs_[bySize() ? 3 : 2].gathered(0, extent.list({place - listed.begin()}));
        return (bySize() ? item : extent.cast(item.type()) * item).cast(ElementType::Int64);
    }

    /// The sizes or scales of all axes in the sequence `from`.
    Term listForAllAxes(const Dims& from) const
    {
        if (!bySize())
            return inputs_[2].filled({std::ssize(from)}, 1).then(ops::Scatter{false}, {placesIn(from), inputs_[2]});
        Terms extents;
        for (const int64_t axis : from)
            extents.push_back(outputExtent(static_cast<size_t>(axis)));
        return joined(patch_, extents);
    }

    /// Where the listed axes are after the permutation `from`.
    Dims placesIn(const Dims& from) const
    {
        Dims places;
        for (const size_t axis : listedAxes())
            places.push_back(std::ranges::find(from, static_cast<int64_t>(axis)) - from.begin());
        return places;
    }

    /// The resize between two transposes unless `from` is empty, and with a list for all axes where ONNX needs one.
    Term restated(const Dims& from) const
    {
        // Only opset 18 lets the list speak of some axes, and onnxruntime then refuses sizes that are computed or
        // follow a transpose.
        const bool namesAxes = op_.fit != Resize::Fit::Stretch || op_.coordinates == Coordinates::Crop ||
                               (opset_ >= 18 && (!bySize() || (from.empty() && in_[3].value.isPresent())));
        if (from.empty() && (op_.resized.empty() || namesAxes))
            return {};
        const Dims axes = from.empty() ? sequence(0, inputs_[0].rank()) : from;
        Resize op = op_;
        op.resized = namesAxes ? placesIn(axes) : Dims();
        Terms operands(inputs_.begin() + 1, inputs_.end());
        if (!namesAxes)
            operands[bySize() ? 2 : 1] = listForAllAxes(axes);
        return inputs_[0]
            .transposed(axes)
            .then(op, {operands.begin(), operands.end()})
            .transposed(passes::inverse(axes));
    }

    /// The input, as reals if cells are to be weighted.
    Term data() const
    {
        const Term& x = inputs_[0];
        return op_.method == Resize::Method::Nearest || x.type() == ElementType::Float64 ? x
                                                                                         : x.cast(ElementType::Float32);
    }

    /// A nearest or cubic resize along an axis whose extents are known only while the model runs. Its table is then
    /// computed by the model, as `Resize::tables` would compute it.
    Term resizedAsInTensorFlow(const Term& x, int64_t axis) const
    {
        using enum ops::Binary::Function;
        using Function = ops::Unary::Function;
        const Term input = inputs_[0].extent(axis).cast(ElementType::Float32);
        const Term count = outputExtent(static_cast<size_t>(axis));
        const Term output = count.cast(ElementType::Float32);
        const Term last = input - 1;
        const bool aligns = op_.coordinates == Coordinates::AlignCorners;
        const double shift = op_.coordinates == Coordinates::HalfPixel ? 0.5 : 0;
        const Term scale = aligns ? last / (output - 1).binary(Max, 1) : input / output;
        const Term scaled = (countingUpTo(count.squeezed({0})).cast(ElementType::Float32) + shift) * scale;
        if (op_.method == Resize::Method::Nearest)
            return x.gathered(axis, (scaled + (aligns ? 0.5 : 0)).binary(Min, last).cast(ElementType::Int64));

        const Term positions =
            (((scaled - shift) * Resize::cubicSteps).unary(Function::Round) / Resize::cubicSteps).withRank(2);
        const Term taps =
            positions.unary(Function::Floor) + Term::constant(patch_, Tensor::of<float>({4}, {-1, 0, 1, 2}));
        const Term cells = taps.binary(Max, 0).binary(Min, last);
        const Term d = (taps - positions).unary(Function::Abs);
        const double a = op_.cubicCoefficient;
        Term weights = d.binary(Less, 1).choose((d * (a + 2) - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a);
        if (op_.excludeOutside) {
            weights = cells.binary(Equal, taps).choose(weights, 0);
            weights = weights / weights.reduced(ops::Reduce::Function::Sum, {1});
        }
        // The taps of each output cell lie along a new axis.
        const Term factors = weights.cast(x.type()).withRank(output_.size() + 1 - static_cast<size_t>(axis));
        return (x.gathered(axis, cells.cast(ElementType::Int64)) * factors)
            .reduced(ops::Reduce::Function::Sum, {axis + 1}, false);
    }

    const Terms& inputs_;
    Patch& patch_;
    int64_t opset_;
    Resize op_;
    Operands in_;
    Resize stated_;
    Shape output_;
    std::vector<size_t> changing_;
    bool hasTables_ = false;
};

void writeResize(NodeWriter& w, const Resize& given)
{
    const Resize op = statedResize(given);
    if (op.coordinates == Coordinates::HalfPixelShifted)
        fail("These coordinates exist only in opsets 11 and 12.");
    w.require(firstOpsetOf(op), "This resize");
    Attributes attributes{{"mode", spelled(op.method, Resize::methodNames)},
                          {"coordinate_transformation_mode", spelled(op.coordinates, Resize::coordinateNames)},
                          {"nearest_mode", spelled(op.nearest, Resize::nearestNames)},
                          {"cubic_coeff_a", op.cubicCoefficient},
                          {"exclude_outside", flag(op.excludeOutside)},
                          {"extrapolation_value", op.outsideValue}};
    if (op.antialias)
        attributes.push_back({"antialias", int64_t{1}});
    if (op.fit != Resize::Fit::Stretch)
        attributes.push_back({"keep_aspect_ratio_policy", spelled(op.fit, Resize::fitNames)});
    if (!op.resized.empty())
        attributes.push_back({"axes", op.resized});
    const Operands in = w.graph().operands(w.node());
    const bool bySize = isGiven(in, 3);
    w.finish("Resize",
             {w.input(0), op.coordinates == Coordinates::Crop && isGiven(in, 1) ? w.input(1) : "",
              bySize ? "" : w.input(2), bySize ? w.inputAsList(3) : ""},
             attributes);
}

} // namespace

Term resizeWorkaround(const Terms& in, int64_t opset)
{
    return ResizeWorkaround(in, opset).result();
}

bool writeResizing(NodeWriter& writer)
{
    return tryWriting(writer, writeResize);
}

} // namespace axiscope::onnx_format
