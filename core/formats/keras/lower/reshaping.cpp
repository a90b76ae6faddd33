#include "core/builder/formulas.h"
#include "core/builder/open_reshape.h"
#include "core/builder/subscript.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/resize.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

size_t firstSpatialAxis(LayerLowering& layer)
{
    const MaybeShape shape = layer.input().info().shape;
    if (shape && shape->size() != layer.spatialRank() + 2)
        fail("The layer takes {} axes, but its input has the shape {}.", layer.spatialRank() + 2, toString(*shape));
    return layer.channelsFirst() ? 2 : 1;
}

/// The amounts of a padding or a cropping: before and after, for each spatial axis in turn.
Dims sidesOf(LayerLowering& layer, const std::string& name)
{
    const size_t rank = layer.spatialRank();
    const Dims stated = layer.node().required<Dims>(name);
    Dims sides = stated.size() == rank ? Dims() : layer.perAxis(name, 2 * rank);
    for (size_t i = 0; sides.size() < 2 * rank; ++i)
        sides.insert(sides.end(), 2, stated[i]);
    if (std::ranges::min(sides) < 0)
        fail("The setting \"{}\" can't be negative.", name);
    return sides;
}

Term lowerZeroPadding(LayerLowering& layer)
{
    const size_t rank = layer.spatialRank() + 2;
    const size_t first = firstSpatialAxis(layer);
    const Dims sides = sidesOf(layer, "padding");
    Dims pads(2 * rank, 0);
    for (size_t i = 0; i < sides.size(); ++i)
        pads[first + i / 2 + i % 2 * rank] = sides[i];
    return layer.input().then(ops::Pad(), {pads});
}

Term lowerCropping(LayerLowering& layer)
{
    std::vector<Subscript> items(firstSpatialAxis(layer));
    const Dims sides = sidesOf(layer, "cropping");
    for (size_t i = 0; i < sides.size(); i += 2)
        items.push_back(Subscript::range(sides[i], sides[i + 1] == 0 ? std::nullopt : std::optional(-sides[i + 1])));
    return subscript(layer.input(), items);
}

/// TensorFlow's resizing by the method of this name.
ops::Resize resizingBy(const LayerLowering& layer, const std::string& method)
{
    constexpr auto methods = std::to_array<std::string_view>({"nearest", "bilinear", "bicubic"});
    const auto* const found = std::ranges::find(methods, method);
    if (found == methods.end())
        layer.decline("the interpolation " + quote(method));
    return ops::Resize::ofTensorFlow(static_cast<ops::Resize::Method>(found - methods.begin()));
}

/// Integers are interpolated as floats, but stay integers if the nearest cell is taken.
Term inTypeFor(const ops::Resize& op, const LayerLowering& layer, const Term& x)
{
    return op.method == ops::Resize::Method::Nearest || isFloat(layer.typeOf(x)) ? x : x.cast(layer.computeType());
}

Term lowerUpSampling(LayerLowering& layer)
{
    using ops::Resize;
    const size_t first = firstSpatialAxis(layer);
    Resize op = resizingBy(layer, layer.word("interpolation", "nearest"));
    // Keras repeats each cell, which every runtime knows in this form.
    if (op.method == Resize::Method::Nearest)
        op = {.coordinates = Resize::Coordinates::Asymmetric, .nearest = Resize::Nearest::Floor};
    op.resized = sequence(first, first + layer.spatialRank());
    const Tensor factors = Tensor::list(layer.perAxis("size", layer.spatialRank())).as<float>();
    return inTypeFor(op, layer, layer.input()).then(op, {Term(), factors});
}

Term lowerCenterCrop(LayerLowering& layer)
{
    Term x = layer.realInput();
    int64_t axis = layer.channelsFirst() ? -2 : -3;
    for (const char* side : {"height", "width"}) {
        const int64_t size = layer.count(side);
        const int64_t spare = fixedExtent(extentOf(x, axis)) - size;
        if (spare < 0)
            layer.decline("an image that is smaller than the crop");
        x = subscript(x, axis++, Subscript::range(spare / 2, spare / 2 + size));
    }
    return x;
}

Term lowerFlatten(LayerLowering& layer)
{
    Term x = layer.input();
    if (layer.channelsFirst() && x.rank() > 2) {
        Dims from = sequence(0, x.rank());
        std::rotate(from.begin() + 1, from.begin() + 2, from.end());
        x = x.transposed(from);
        layer.node().explain("with channels first, Keras moves them last before it flattens");
    }
    return x.then(ops::Flatten());
}

/// A setting that leaves out the batch axis, with 0 put in for it.
Dims withBatch(LayerLowering& layer, const std::string& name)
{
    Dims values = layer.node().required<Dims>(name);
    values.insert(values.begin(), 0);
    return values;
}

Term lowerReshape(LayerLowering& layer)
{
    const Term x = layer.input();
    Dims target = withBatch(layer, "target_shape");
    // Keras works a -1 out from one sample. So it takes an empty batch too.
    if (const auto open = std::ranges::find(target, -1); open != target.end() && x.info().rank() > 0U) {
        const Extent count = product(std::span(x.shape()).subspan(1));
        const Extent others = product(toShape(Dims(target.begin() + 1, target.end()))) * -1;
        if (count.isNumber() && count.isAtLeast(1) && others.isAtLeast(1) && count.number() % others.number() == 0)
            *open = count.number() / others.number();
        else if (!x.shape()[0].isAtLeast(1))
            return reshapedAsInTensorFlow(
                x, concatenated({x.extent(0), x.list(Dims(target.begin() + 1, target.end()))}, 0));
    }
    return x.then(ops::Reshape(), {target});
}

/// Starts the body of a TimeDistributed: each step of a sequence becomes a sample of its own.
Term lowerJoinSteps(LayerLowering& layer)
{
    layer.ignoreAll();
    if (layer.givesMask() && layer.mask())
        layer.outputMask(layer.mask().merged(0, 2));
    return layer.uncastInput().merged(0, 2);
}

/// Ends that body: the samples become steps again. The second input is the original sequence.
Term lowerSplitSteps(LayerLowering& layer)
{
    layer.ignoreAll();
    const Term joined = layer.uncastInput();
    const Term leading = layer.input(1).extents(0, 2);
    const auto split = [&](const Term& y) { return y.withShape({leading, y.extents(1)}); };
    if (const Term ownMask = layer.mask(0))
        layer.outputMask(split(ownMask));
    else if (const Term original = layer.mask(1))
        layer.outputMask(original.rank() <= 2 ? original : anyAlong(original, sequence(2, original.rank()), false));
    return split(joined);
}

} // namespace

Term resizedImage(LayerLowering& layer, const Term& x, const Dims& sizes)
{
    for (const char* fitting : {"crop_to_aspect_ratio", "pad_to_aspect_ratio", "preserve_aspect_ratio"}) {
        if (layer.flag(fitting))
            layer.decline(fitting);
    }
    layer.ignore({"fill_mode", "fill_value"});
    const size_t fromEnd = layer.channelsFirst() ? 2 : 3;
    if (x.rank() < fromEnd)
        fail("The input has too few axes for an image.");
    ops::Resize op = resizingBy(layer, layer.word("interpolation", layer.word("method", "bilinear")));
    op.antialias = layer.flag("antialias") && op.method != ops::Resize::Method::Nearest;
    op.excludeOutside = op.excludeOutside || op.antialias;
    op.resized = sequence(x.rank() - fromEnd, x.rank() - fromEnd + sizes.size());
    return inTypeFor(op, layer, x).then(op, {Term(), Term(), sizes});
}

void addReshapingLowerings(LoweringTable& table)
{
    table.add(spatialTypes("ZeroPadding{}D"), lowerZeroPadding);
    table.add(spatialTypes("Cropping{}D"), lowerCropping);
    table.add(spatialTypes("UpSampling{}D"), lowerUpSampling);
    table.add("Resizing", [](LayerLowering& layer) {
        return resizedImage(layer, layer.realInput(), {layer.count("height"), layer.count("width")});
    });
    table.add("CenterCrop", lowerCenterCrop);
    table.add("Flatten", lowerFlatten);
    table.add("Reshape", lowerReshape);
    table.add("Permute",
              [](LayerLowering& layer) { return layer.input().then(ops::Transpose{withBatch(layer, "dims")}); });
    table.add("RepeatVector", [](LayerLowering& layer) {
        return layer.input().unsqueezed({1}).then(ops::Tile(), {Dims{1, layer.count("n"), 1}});
    });
    table.add("JoinSteps", lowerJoinSteps);
    table.add("SplitSteps", lowerSplitSteps);
}

} // namespace axiscope::keras_format
