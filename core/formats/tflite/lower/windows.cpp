#include "core/formats/tensorflow/lower/lowering.h"
#include "core/formats/tflite/lower/lowering.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"

namespace axiscope::tflite_format {
namespace {

using tensorflow_format::explainWindow;
using tensorflow_format::requireRank;

/// How the options name the last `rank` of the axes D, H and W.
std::string_view axisLetters(size_t rank)
{
    return std::string_view("dhw").substr(3 - rank);
}

Window readWindow(NodeLowering& node, const Dims& size)
{
    static constexpr auto rules = std::to_array<std::string_view>({"SAME", "VALID"});
    Window window;
    window.rule = choiceIndex("padding", node.required<std::string>("padding"), rules) == 0 ? PaddingRule::SameUpper
                                                                                            : PaddingRule::Valid;
    for (const char letter : axisLetters(size.size()))
        window.axes.push_back({size[window.rank()], node.required<int64_t>(fmt::format("stride_{}", letter)),
                               node.integer(fmt::format("dilation_{}_factor", letter), 1)});
    window.validate();
    return window;
}

/// A filter's extents, by the names of its axes.
struct Filter {
    Order order;
    Dims dims;

    Filter(NodeLowering& node, std::string_view names) : order(Order::parse(names))
    {
        requireRank(node, 1, order.size(), "filter");
        dims = node.term(1).dims();
        if (std::ranges::min(dims) < 1)
            fail("Its filter is empty.");
    }
    int64_t operator[](std::string_view axis) const { return dims[order.position(axis)]; }
    Dims size() const
    {
        Dims taps;
        for (const std::string& name : order.spatialNames("O", "I"))
            taps.push_back((*this)[name]);
        return taps;
    }
};

/// Groups show only in a filter that has fewer channels than the data.
void lowerConvolution(const OnReals& op, std::string_view filterOrder)
{
    NodeLowering& node = op.node;
    const Filter filter(node, filterOrder);
    requireRank(node, 0, filter.dims.size(), "input");
    const Extent channels = node.info(node.input(0)).shape.value_or(Shape(1)).back();
    const bool isDepthwise = node.source().type.starts_with("DEPTHWISE");
    const int64_t multiplier = std::max<int64_t>(node.integer("depth_multiplier", 1), 1);
    const int64_t groups = std::max<int64_t>(
        channels.isNumber() ? channels.number() / filter["I"] : (isDepthwise ? filter["O"] / multiplier : 1), 1);
    const auto stored = op.quantization(TensorRole::Input, 1);
    const bool hasOneScale = stored && stored->scale.count() == 1 && !isDepthwise && groups == 1;
    const Term x = op.multiplied(op[0], 0, 1, hasOneScale);
    const Term weights = op.weights(1);
    const Order order = Order::channelsLast(filter.dims.size() - 2);
    op.give(x.then(ops::Convolution{readWindow(node, filter.size()), order, filter.order, groups},
                   {weights, op.bias(2, 0)}));
    explainWindow(node);
}

/// Its inputs are the output's shape, the filter, the data and the bias.
void lowerDeconvolution(const OnReals& op, std::string_view filterOrder)
{
    NodeLowering& node = op.node;
    const Filter filter(node, filterOrder);
    requireRank(node, 2, filter.dims.size(), "input");
    unify(node.info(node.input(0)).count(), std::ssize(filter.dims), "The length of the output's shape and its rank");
    ops::Deconvolution layer{readWindow(node, filter.size()), Order::channelsLast(filter.dims.size() - 2),
                             filter.order};
    const Term size = tensorflow_format::fitToOutputShape(node, layer, 1);
    const Term x = op.multiplied(op[2], 2, 1, false);
    const Term weights = op.weights(1);
    op.give(x.then(layer, {weights, op.bias(3, 2), size}));
    explainWindow(node);
}

/// MediaPipe's operator, which has no output shape among its inputs.
void lowerDeconvolutionWithBias(const OnReals& op)
{
    NodeLowering& node = op.node;
    const Filter filter(node, "O,KH,KW,I");
    requireRank(node, 0, 4, "input");
    const Window window = readWindow(node, filter.size());
    const Term x = op[0];
    const Term weights = op.weights(1);
    op.give(x.then(ops::Deconvolution{window, Order::channelsLast(2), filter.order}, {weights, op.bias(2, 0)}));
    explainWindow(node);
}

Term pooled(NodeLowering& node, const Term& x, ops::PoolFunction function)
{
    requireRank(node, 0, 4, "input");
    ops::Pool pool{function,
                   readWindow(node, {node.required<int64_t>("filter_height"), node.required<int64_t>("filter_width")}),
                   Order::channelsLast(2)};
    pool.window.border = Border::Ignore;
    Term result = x.then(pool);
    explainWindow(node);
    return result;
}

} // namespace

Attributes optionsOf(const Window& window, bool isPool)
{
    Attributes options{{"padding", std::string(isSame(window.rule) ? "SAME" : "VALID")}};
    for (size_t i = 0; const char letter : axisLetters(window.rank())) {
        const WindowAxis& axis = window.axes[i++];
        options.push_back({fmt::format("stride_{}", letter), axis.stride});
        options.push_back(isPool ? Attribute{letter == 'h' ? "filter_height" : "filter_width", axis.size}
                                 : Attribute{fmt::format("dilation_{}_factor", letter), axis.dilation});
    }
    return options;
}

void addWindowLowerings(LoweringTable& table)
{
    using enum ops::PoolFunction;
    table.add("CONV_2D", [](const OnReals& op) { lowerConvolution(op, "O,KH,KW,I"); });
    table.add("DEPTHWISE_CONV_2D", [](const OnReals& op) { lowerConvolution(op, "I,KH,KW,O"); });
    table.add("CONV_3D", [](const OnReals& op) { lowerConvolution(op, "KD,KH,KW,I,O"); });
    table.add("TRANSPOSE_CONV", [](const OnReals& op) { lowerDeconvolution(op, "O,KH,KW,I"); });
    table.add("CONV_3D_TRANSPOSE", [](const OnReals& op) { lowerDeconvolution(op, "KD,KH,KW,O,I"); });
    table.add("CUSTOM:Convolution2DTransposeBias", lowerDeconvolutionWithBias);
    table.add("MAX_POOL_2D", 1, [](const OnReals& op) { op.give(pooled(op.node, op[0], Max)); });
    table.add("AVERAGE_POOL_2D", 1, [](const OnReals& op) { op.give(pooled(op.node, op[0], Average)); });
    table.add("L2_POOL_2D", 1, [](const OnReals& op) {
        op.give(pooled(op.node, squared(op[0]), Average).unary(ops::Unary::Function::Sqrt));
    });
}

} // namespace axiscope::tflite_format
