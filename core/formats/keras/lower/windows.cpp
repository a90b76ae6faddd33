#include "core/formats/keras/windows.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/formats/keras/lower/promotion.h"
#include "core/formats/keras/lower/quantized.h"
#include "core/lowering/explain_padding.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"
#include "core/ops/window_layout.h"

namespace axiscope::keras_format {
namespace {

Shape kernelShape(const Window& window, const Extent& first, const Extent& second)
{
    Shape shape = toShape(window.each(&WindowAxis::size));
    shape.insert(shape.end(), {first, second});
    return shape;
}

/// The input of a convolution or a pooling.
struct Image {
    Term x;
    Order order;
    Extent channels;

    Image(LayerLowering& layer, Term values)
        : x(std::move(values)), order(Order::image(layer.spatialRank(), !layer.channelsFirst()))
    {
        if (x.info().shape && x.rank() != order.size())
            fail("The layer takes the axes {}, but its input has the shape {}.", order.toString(), toString(x.shape()));
        channels = extentOf(x, channelAxis());
    }

    int64_t channelAxis() const { return static_cast<int64_t>(order.position("C")); }
    Dims spatialAxes() const { return channelAxis() == 1 ? sequence(2, order.size()) : sequence(1, order.size() - 1); }
};

/// The layer's window on this image. A padding that depends on the image is explained.
Window explainedWindow(LayerLowering& layer, const Image& image, const std::string& sizeSetting)
{
    Window window = windowOf(layer, sizeSetting);
    if (window.rule != PaddingRule::Valid)
        explainPadding(layer.node(), fmt::format("padding=\"{}\"", layer.word("padding", "")),
                       ops::placeWindow(window, image.order, image.x.info().shape));
    return window;
}

Term lowerConvolution(LayerLowering& layer)
{
    const size_t rank = layer.spatialRank();
    const Image image(layer, layer.realInput());
    const Window window = explainedWindow(layer, image, "kernel_size");
    const int64_t filters = layer.count("filters");
    const int64_t groups = layer.count("groups", 1);
    const Term kernel = kernelOf(layer, "kernel", kernelShape(window, floorDiv(image.channels, groups), filters),
                                 sequence(0, rank + 1));
    const ops::Convolution op{window, image.order, Order::tapsFirst("I", "O", rank), groups};
    return activated(layer, image.x.then(op, {kernel, layer.bias({filters})}));
}

/// A depthwise convolution, and for a separable one the pointwise convolution after it.
Term lowerDepthwise(LayerLowering& layer)
{
    const size_t rank = layer.spatialRank();
    const Image image(layer, layer.realInput());
    const Window window = explainedWindow(layer, image, "kernel_size");
    const int64_t multiplier = layer.count("depth_multiplier", 1);
    layer.ignore({"groups"});
    const Tensor stored =
        layer.weight("depthwise_kernel", kernelShape(window, image.channels, multiplier)).info().value;
    const int64_t groups = stored.dims()[rank];
    const int64_t channels = groups * multiplier;
    const Term kernel =
        layer.derivedWeight("depthwise_kernel", stored.reshaped(fixedDims(kernelShape(window, 1, channels))));
    const ops::Convolution depthwise{window, image.order, Order::tapsFirst("I", "O", rank), groups};
    if (!layer.type().starts_with("Separable"))
        return activated(layer, image.x.then(depthwise, {kernel, layer.bias({channels})}));
    const ops::Convolution pointwise{{std::vector<WindowAxis>(rank)}, image.order, depthwise.filterOrder};
    const int64_t filters = layer.count("filters");
    const Term mixing = layer.weight("pointwise_kernel", kernelShape(pointwise.window, channels, filters));
    return activated(layer, image.x.then(depthwise, {kernel}).then(pointwise, {mixing, layer.bias({filters})}));
}

Term lowerTransposed(LayerLowering& layer)
{
    const size_t rank = layer.spatialRank();
    const Image image(layer, layer.realInput());
    ops::Deconvolution op{windowOf(layer, "kernel_size"), image.order, Order::tapsFirst("O", "I", rank)};
    op.outputPadding = layer.perAxis("output_padding", rank,
                                     op.window.rule == PaddingRule::Valid ? usualOutputPadding(op.window) : Dims{0});
    if (isSame(op.window.rule) && layer.has("output_padding")) {
        // Keras fixes the output's extent, and TensorFlow shares out the padding that leads to it.
        op.window.rule = PaddingRule::Explicit;
        for (size_t i = 0; i < rank; ++i) {
            WindowAxis& axis = op.window.axes[i];
            int64_t& extra = op.outputPadding[i];
            const int64_t total = axis.span() / 2 * 2 - extra;
            axis.before = std::max<int64_t>(total, 0) / 2;
            axis.after = std::max<int64_t>(total, 0) - axis.before;
            extra = std::max<int64_t>(-total, 0);
        }
    }
    if (op.outputPadding == Dims(rank, 0))
        op.outputPadding.clear();
    if (layer.count("groups", 1) != 1)
        layer.decline("groups");
    const int64_t filters = layer.count("filters");
    const Term kernel = layer.weight("kernel", kernelShape(op.window, filters, image.channels));
    return activated(layer, image.x.then(op, {kernel, layer.bias({filters})}));
}

ops::PoolFunction poolFunction(const LayerLowering& layer)
{
    return layer.type().find("Max") != std::string::npos ? ops::PoolFunction::Max : ops::PoolFunction::Average;
}

Term lowerPooling(LayerLowering& layer)
{
    // Integers stay integers, and are pooled as floats that hold them exactly.
    const ElementType type = layer.typeOf(layer.input());
    const Image image(layer, layer.input().cast(quotientType(type)));
    Window window = explainedWindow(layer, image, "pool_size");
    window.border = Border::Ignore;
    return image.x.then(ops::Pool{poolFunction(layer), window, image.order}).cast(type);
}

Term lowerGlobalPooling(LayerLowering& layer)
{
    const bool isMax = poolFunction(layer) == ops::PoolFunction::Max;
    const Term stated = layer.tensor("mask");
    // Keras 2's mean of integers is an integer, unless it is masked.
    const bool keepsType = isMax || (layer.isKeras2() && isInteger(layer.input().info().type) && !stated);
    const Image image(layer, keepsType ? layer.input() : layer.realInput());
    if (!isFloat(layer.typeOf(image.x)))
        return image.x.reduced(isMax ? Reduction::Max : Reduction::Mean, image.spatialAxes(), layer.flag("keepdims"));
    const ops::GlobalPool op{poolFunction(layer), image.order};
    const Dims dropped = layer.flag("keepdims") ? Dims() : image.spatialAxes();
    if (!stated)
        return image.x.then(op).squeezed(dropped);
    // Where the mask is multiplied in, its numbers are weights.
    const bool selects = layer.version().selectsByMask();
    const Term mask = (selects ? layer.mask() : stated).unsqueezed({image.channelAxis()});
    const Term weights = mask.cast(layer.computeType());
    const Term mean = (selects ? masked(image.x, mask) : image.x * weights).then(op);
    return (mean / weights.then(op)).squeezed(dropped);
}

Term lowerAdaptivePooling(LayerLowering& layer)
{
    const Image image(layer, layer.realInput());
    const Dims sizes = layer.perAxis("output_size", layer.spatialRank());
    const Dims extents = fixedDims(permuted(image.x.shape(), image.spatialAxes()));
    Window window{.axes = {}, .border = Border::Ignore};
    for (size_t i = 0; i < sizes.size(); ++i) {
        if (sizes[i] < 1 || extents[i] % sizes[i] != 0)
            layer.decline("windows of unequal sizes");
        window.axes.push_back({extents[i] / sizes[i], extents[i] / sizes[i]});
    }
    return image.x.then(ops::Pool{poolFunction(layer), window, image.order});
}

} // namespace

Window windowOf(LayerLowering& layer, const std::string& sizeSetting)
{
    const size_t rank = layer.spatialRank();
    const Dims sizes = layer.perAxis(sizeSetting, rank);
    const bool pools = sizeSetting == "pool_size";
    const Dims strides = layer.perAxis("strides", rank, pools ? sizes : Dims{1});
    const Dims dilations = pools ? Dims(rank, 1) : layer.perAxis("dilation_rate", rank, {1});
    constexpr auto paddings = std::to_array<std::string_view>({"valid", "same", "causal"});
    using enum PaddingRule;
    constexpr std::array rules{Valid, SameUpper, Explicit};
    const size_t padding = choiceIndex("padding", lowercase(layer.word("padding", "valid")), paddings);
    Window window{{}, rules[padding]};
    for (size_t i = 0; i < rank; ++i)
        window.axes.push_back({sizes[i], strides[i], dilations[i]});
    window.validate();
    if (paddings[padding] == "causal") {
        if (rank != 1 || pools)
            fail("Only a convolution in one dimension can be causal.");
        window.axes[0].before = window.axes[0].span() - 1;
    }
    return window;
}

std::string spatialTypes(std::string_view pattern)
{
    return join(std::array{1, 2, 3}, " ", [&](int rank) { return fmt::format(fmt::runtime(pattern), rank); });
}

void addWindowLowerings(LoweringTable& table)
{
    table.add(spatialTypes("Conv{}D"), lowerConvolution);
    table.add(spatialTypes("Conv{}DTranspose"), lowerTransposed);
    table.add(spatialTypes("DepthwiseConv{0}D SeparableConv{0}D"), lowerDepthwise);
    table.add(spatialTypes("MaxPooling{0}D AveragePooling{0}D"), lowerPooling);
    table.add(spatialTypes("GlobalMaxPooling{0}D GlobalAveragePooling{0}D"), lowerGlobalPooling);
    table.add(spatialTypes("AdaptiveMaxPooling{0}D AdaptiveAveragePooling{0}D"), lowerAdaptivePooling);
}

} // namespace axiscope::keras_format
