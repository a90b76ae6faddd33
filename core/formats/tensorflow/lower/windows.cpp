#include "core/formats/tensorflow/lower/lowering.h"
#include "core/lowering/explain_padding.h"
#include "core/lowering/window_choice.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

using enum ops::Binary::Function;

constexpr auto paddingSpellings = std::to_array<std::string_view>({"EXPLICIT", "SAME", "VALID"});
constexpr std::array paddingRules{PaddingRule::Explicit, PaddingRule::SameUpper, PaddingRule::Valid};

size_t firstSpatial(const Order& order)
{
    return order.position("C") == 1 ? 2 : 1;
}

/// TensorFlow gives `each` numbers for every axis of the data, N and C too.
Dims spatialPart(const NodeLowering& node, const Dims& values, const Order& order, std::string_view name,
                 size_t each = 1)
{
    if (values.size() != each * order.size())
        fail("\"{}\" has {}, but data in the order {} needs {}.", name, counted(values.size(), "number"),
             order.toString(), each * order.size());
    Dims spatial;
    for (size_t i = 0; i < values.size(); ++i) {
        if (order[i / each] != "N" && order[i / each] != "C")
            spatial.push_back(values[i]);
        else if (values[i] != (each == 1 ? 1 : 0))
            node.decline(fmt::format("\"{}\" across the batch or the channels", name));
    }
    return spatial;
}

Window readWindow(NodeLowering& node, const Order& order, const Dims& size, const Dims& allStrides,
                  std::string_view dilationName = "dilations")
{
    const Dims strides = spatialPart(node, allStrides, order, "strides");
    const Dims dilations = dilationName.empty() ? Dims(size.size(), 1)
                                                : spatialPart(node, node.attribute(dilationName, Dims(order.size(), 1)),
                                                              order, dilationName);
    Window window;
    window.rule = paddingRules[choiceIndex("padding", node.required<std::string>("padding"), paddingSpellings)];
    if (window.rule == PaddingRule::Explicit && !hasExplicitPadding(node.source().type))
        fail("TensorFlow's {} pads only as SAME or VALID does.", node.source().type);
    Dims pads = node.attribute("explicit_paddings", Dims());
    if (window.rule != PaddingRule::Explicit && !pads.empty())
        fail("It has \"explicit_paddings\", but its padding is not EXPLICIT.");
    pads = window.rule == PaddingRule::Explicit ? spatialPart(node, pads, order, "explicit_paddings", 2)
                                                : Dims(2 * size.size(), 0);
    if (std::ranges::min(pads) < 0)
        throw Diagnostic("TensorFlow allows no negative padding.", "Crop with a Slice node instead.");
    for (size_t i = 0; i < size.size(); ++i)
        window.axes.push_back({size[i], strides[i], dilations[i], pads[2 * i], pads[2 * i + 1]});
    window.validate();
    return window;
}

/// A filter's spatial axes come first, then its two channel axes.
struct FilterShape {
    Dims size;
    int64_t first = 0;
    int64_t second = 0;

    FilterShape(const NodeLowering& node, size_t spatialRank)
    {
        requireRank(node, 1, spatialRank + 2, "filter");
        const auto dims = node.info(node.input(1)).dims();
        if (!dims)
            throw Declined(Problem::Kind::Blocked, "Its meaning depends on the size of its filter, which is unknown.");
        size.assign(dims->begin(), dims->end() - 2);
        first = (*dims)[spatialRank];
        second = dims->back();
        if (first < 1 || second < 1)
            fail("Its filter has no channels.");
    }
    Order order(const std::string& firstName, const std::string& secondName) const
    {
        return Order::tapsFirst(firstName, secondName, size.size());
    }
    /// A depthwise filter, with all the channels that it makes on one axis.
    Term merged(const Term& weights) const { return weights.reshaped({size[0], size[1], first * second, 1}); }
    /// A filter with fewer channels than the data divides them into groups.
    int64_t groupsFor(const Extent& channels) const
    {
        return channels.isNumber() && channels.number() % first == 0 ? std::max<int64_t>(channels.number() / first, 1)
                                                                     : 1;
    }
};

void lowerConvolution(NodeLowering& node, size_t rank, bool depthwise)
{
    const Order order = dataOrder(node, rank);
    requireRank(node, 0, order.size(), "input");
    const FilterShape filter(node, rank);
    const Window window = readWindow(node, order, filter.size, node.required<Dims>("strides"));
    const Extent channels = node.info(node.input(0)).shape.value_or(Shape(order.size()))[order.position("C")];
    if (depthwise)
        node.become(ops::Convolution{window, order, filter.order("O", "I"), filter.first},
                    {node.input(0), filter.merged(node.term(1)).id()});
    else
        node.become(ops::Convolution{window, order, filter.order("I", "O"), filter.groupsFor(channels)});
    explainWindow(node);
}

/// The gradient of a convolution whose input has the shape that the first input gives.
void lowerDeconvolution(NodeLowering& node, size_t rank, bool depthwise)
{
    const Order order = dataOrder(node, rank);
    requireRank(node, 2, order.size(), "input");
    const FilterShape filter(node, rank);
    const Shape sizes = node.info(node.input(0)).extents().value_or(Shape(order.size()));
    const bool onlySpatial = sizes.size() == rank;
    if (!onlySpatial && sizes.size() != order.size())
        fail("The output's shape must have {} extents, but has {}.", order.size(), sizes.size());
    const Extent channels = onlySpatial ? Extent() : sizes[order.position("C")];
    ops::Deconvolution op{readWindow(node, order, filter.size, node.required<Dims>("strides")), order,
                          depthwise ? filter.order("I", "O") : filter.order("O", "I"),
                          depthwise ? filter.first : filter.groupsFor(channels)};
    unify(channels, depthwise ? filter.first : filter.first * op.groups, "The output's channels and the filter's");

    const Term size = fitToOutputShape(node, op, onlySpatial ? 0 : firstSpatial(order));
    node.term(2).then(op, {depthwise ? filter.merged(node.term(1)) : node.term(1), Term(), size}).give();
    explainWindow(node);
}

ops::Pool readPool(NodeLowering& node, ops::PoolFunction function, size_t rank)
{
    const Order order = dataOrder(node, rank);
    requireRank(node, 0, order.size(), "input");
    const bool byInputs = node.inputs().size() == 3;
    const Dims size =
        spatialPart(node, byInputs ? integersOf(node, 1, "size") : node.required<Dims>("ksize"), order, "ksize");
    ops::Pool op{
        function,
        readWindow(node, order, size, byInputs ? integersOf(node, 2, "strides") : node.required<Dims>("strides"), ""),
        order};
    op.window.border = Border::Ignore;
    if (op.window.hasPaddingAsWideAsItself())
        throw Diagnostic("TensorFlow needs a pooling's padding to be narrower than its window.", "Use less padding.");
    return op;
}

void lowerPool(NodeLowering& node, ops::PoolFunction function, size_t rank)
{
    node.become(readPool(node, function, rank), {node.input(0)});
    explainWindow(node);
}

/// Canonical indices count through N, C, H and W; TensorFlow's through H, W and C, and through N only if asked.
void lowerPoolWithIndices(NodeLowering& node, const Term& x)
{
    const Terms results = outputsOf(node, readPool(node, ops::PoolFunction::Max, 2), {x}, 2);
    explainWindow(node);
    const Term channels = x.extent(3);
    const Term area = x.extent(1) * x.extent(2);
    const Term plane = results[1] / area;
    Term pixel = results[1].binary(Mod, area);
    if (node.flag("include_batch_in_index"))
        pixel = pixel + plane / channels * area;
    results[0].give();
    (pixel * channels + plane.binary(Mod, channels)).cast(typeAttribute(node, "Targmax", ElementType::Int64)).give(1);
}

/// How often a window fits along one of its axes, whose extent is `cells`.
Term positionsOf(const Window& window, size_t axis, const Term& cells)
{
    if (const auto known = cells.info().integers())
        return cells.list({window.outputExtent(axis, known->front()).number()});
    if (window.rounding != Rounding::Floor)
        throw Declined(Problem::Kind::Unsupported, "Its window can round up only over fixed extents.");
    const WindowAxis& along = window.axes[axis];
    const int64_t added = isSame(window.rule) ? -1 : along.before + along.after - along.span();
    return (cells + static_cast<double>(added + along.stride)) / static_cast<double>(along.stride);
}

/// An im2col has a row for each tap of each channel. TensorFlow lists the channels of each tap, on the last axis.
Term lowerPatches(NodeLowering& node, const Term& x)
{
    const bool isImage = node.source().type == "ExtractImagePatches";
    const Order order = Order::channelsLast(isImage ? 2 : 3);
    requireRank(node, 0, order.size(), "input");
    const Dims size = spatialPart(node, node.required<Dims>("ksizes"), order, "ksizes");
    const Window stated = readWindow(node, order, size, node.required<Dims>("strides"), isImage ? "rates" : "");
    const Term columns = x.then(ops::ImageToColumns{stated, order});
    explainWindow(node);
    // The reshapes depend on the window, so they must see it as it was edited.
    applyWindowOverride(node, node.source());
    const Window window = windowNodeIn(node)->op.as<ops::ImageToColumns>()->window;
    const Term batch = x.extent(0);
    const Term channels = x.extent(std::ssize(size) + 1);
    const Term taps = x.list({elementCount(window.each(&WindowAxis::size))});
    Terms shape{batch};
    for (size_t i = 0; i < size.size(); ++i)
        shape.push_back(positionsOf(window, i, x.extent(static_cast<int64_t>(i) + 1)));
    shape.push_back(taps * channels);
    return columns.withShape({batch, channels, taps, columns.extent(2)}).transposed({0, 3, 2, 1}).withShape(shape);
}

} // namespace

void explainWindow(NodeLowering& node)
{
    const Node& added = *windowNodeIn(node);
    const PlacedWindow placed = added.op.place(operandsIn(node, added)).value();
    explainPadding(node, fmt::format("padding=\"{}\"", node.required<std::string>("padding")), placed);
}

Term fitToOutputShape(NodeLowering& node, ops::Deconvolution& op, size_t firstSize)
{
    const size_t rank = op.window.rank();
    const Shape data = node.info(node.input(2)).shape.value_or(Shape(rank + 2));
    const Shape sizes = node.info(node.input(0)).extents().value_or(Shape(rank + 2));
    Shape extra;
    for (size_t i = 0; i < rank; ++i) {
        const Extent& wanted = sizes[firstSize + i];
        const Extent& given = data[firstSpatial(op.order) + i];
        if (op.window.outputExtent(i, wanted).differsFrom(given))
            throw Diagnostic(
                fmt::format(
                    "With this stride and padding, an output of {} cells needs an input of {}, but the input has {}.",
                    wanted.toString(), op.window.outputExtent(i, wanted).toString(), given.toString()),
                "The output's shape is the node's first input: the window must fit it.");
        extra.push_back(wanted - op.window.transposedExtent(i, given, 0));
    }
    Term size;
    if (const auto cells = toDims(extra); cells && (!isSame(op.window.rule) || *cells == Dims(rank, 0))) {
        op.outputPadding = *cells;
    } else if (op.window.rule == PaddingRule::Explicit) {
        node.decline("EXPLICIT padding and an output of unknown size (fix the input's shape)");
    } else {
        Terms items;
        for (size_t i = 0; i < rank; ++i)
            items.push_back(itemOf(node.term(0), firstSize + i));
        size = joined(node, items);
    }
    return size;
}

bool hasExplicitPadding(std::string_view type)
{
    return type == "MaxPool" || type.starts_with("Conv2D") || type.starts_with("DepthwiseConv2dNative");
}

void addWindowLowerings(LoweringTable& table)
{
    using enum ops::PoolFunction;
    table.add("Conv2D", 2, [](NodeLowering& node) { lowerConvolution(node, 2, false); });
    table.add("Conv3D", 2, [](NodeLowering& node) { lowerConvolution(node, 3, false); });
    table.add("DepthwiseConv2dNative", 2, [](NodeLowering& node) { lowerConvolution(node, 2, true); });
    table.add("Conv2DBackpropInput", 3, [](NodeLowering& node) { lowerDeconvolution(node, 2, false); });
    table.add("Conv3DBackpropInputV2", 3, [](NodeLowering& node) { lowerDeconvolution(node, 3, false); });
    table.add("DepthwiseConv2dNativeBackpropInput", 3, [](NodeLowering& node) { lowerDeconvolution(node, 2, true); });
    table.add("MaxPool", 1, [](NodeLowering& node) { lowerPool(node, ops::PoolFunction::Max, 2); });
    table.add("MaxPoolV2", 3, [](NodeLowering& node) { lowerPool(node, ops::PoolFunction::Max, 2); });
    table.add("MaxPool3D", 1, [](NodeLowering& node) { lowerPool(node, ops::PoolFunction::Max, 3); });
    table.add("AvgPool", 1, [](NodeLowering& node) { lowerPool(node, Average, 2); });
    table.add("AvgPool3D", 1, [](NodeLowering& node) { lowerPool(node, Average, 3); });
    table.add("MaxPoolWithArgmax", 1, lowerPoolWithIndices);
    table.add("ExtractImagePatches ExtractVolumePatches", 1, lowerPatches);
}

} // namespace axiscope::tensorflow_format
