#include "core/backends/webassembly/fast_layers.h"

#include "core/backends/plan/fused.h"
#include "core/backends/webassembly/lanes.h"
#include "core/support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace axiscope::code::webassembly {
namespace {

constexpr size_t mostSpatialAxes = 3;

/// Whether the values lie without gaps, with the axes in this sequence.
bool isDense(const Layer::View& view, Dims axes)
{
    std::ranges::reverse(axes);
    Extent expected = 1;
    for (const int64_t axis : axes) {
        if (view.dims[axis] != 1 && view.strides[axis] != expected)
            return false;
        expected = expected * view.dims[axis];
    }
    return true;
}

/// The axes from `first` on.
Dims axesFrom(size_t first, const Layer::View& view)
{
    return sequence(first, view.dims.size());
}

bool hasChannelsLast(const Layer::View& view)
{
    Dims axes = axesFrom(2, view);
    axes.insert(axes.begin(), 0);
    axes.push_back(1);
    return isDense(view, std::move(axes));
}

/// For the extents and strides of weights, which are numbers.
Dims multiples(const Extent& count, const Extent& step)
{
    Dims values;
    for (int64_t i = 0; i < count.number(); ++i)
        values.push_back(i * step.number());
    return values;
}

/// The offsets of nested loops, the first outermost, from those that each adds. -1 stands for no element.
Dims nested(const std::vector<Dims>& loops)
{
    Dims offsets{0};
    for (const Dims& loop : loops) {
        Dims finer;
        for (const int64_t outer : offsets) {
            for (const int64_t inner : loop)
                finer.push_back(outer < 0 || inner < 0 ? -1 : outer + inner);
        }
        offsets = std::move(finer);
    }
    return offsets;
}

/// The offsets of the taps that a deconvolution's output cells of one phase meet, as library/deconvolution.h has them.
Dims tapsOfPhase(const Layer::Axis& axis, int64_t phase, int64_t tapStride)
{
    const int64_t size = axis.size.number();
    Dims offsets;
    for (int64_t round = (size - 1) / axis.stride; round >= 0; --round) {
        const int64_t tap = (phase + axis.before.number()) % axis.stride + round * axis.stride;
        offsets.push_back(tap < size ? tap * tapStride : -1);
    }
    return offsets;
}

bool fitsWindow(const Layer& layer)
{
    // Output padding makes a deconvolution's `after` negative, and the library has no use for that.
    const auto crops = [&](const Layer::Axis& axis) {
        return !axis.before.isAtLeast(0) || (!axis.after.isAtLeast(0) && layer.kind != Layer::Kind::Deconvolution);
    };
    // The library's lists of taps have a fixed length.
    const auto isOpen = [](const Layer::Axis& axis) { return !axis.size.isNumber(); };
    return layer.axes.size() <= mostSpatialAxes && std::ranges::none_of(layer.axes, crops) &&
           std::ranges::none_of(layer.axes, isOpen) && hasChannelsLast(layer.data) && hasChannelsLast(layer.output);
}

int64_t tapCount(const Layer& layer)
{
    int64_t taps = 1;
    for (const Layer::Axis& axis : layer.axes)
        taps *= axis.size.number();
    return taps;
}

std::string windowDefinition(const Layer& layer, Printer& printer)
{
    static constexpr std::array<const char*, mostSpatialAxes> names{"depth", "height", "width"};
    const auto field = [&](std::string_view name, const Extent& value) {
        return fmt::format(".{} = {}", name, printer.expression(value));
    };
    std::string text = fmt::format("    {} Window window{{\n        {}, {},\n",
                                   toDims(layer.data.dims) && toDims(layer.output.dims) ? "static constexpr" : "const",
                                   field("batch", layer.data.dims[0]), field("channels", layer.data.dims[1]));
    for (size_t i = 0; i < layer.axes.size(); ++i) {
        const Layer::Axis& axis = layer.axes[i];
        text += fmt::format("        .{} = {{{}, {}, {}", names.at(names.size() - layer.axes.size() + i),
                            field("input", layer.data.dims[i + 2]), field("output", layer.output.dims[i + 2]),
                            field("size", axis.size));
        if (axis.stride != 1)
            text += ", " + field("stride", axis.stride);
        if (axis.dilation != 1)
            text += ", " + field("dilation", axis.dilation);
        if (axis.before != 0 || axis.after != 0)
            text += fmt::format(", {}, {}", field("before", axis.before), field("after", axis.after));
        text += "},\n";
    }
    return text + "    };\n";
}

const std::string& nameOf(const Plan::Step& step, const Layer::View& view)
{
    return step.kernel.operands[view.operand].name;
}

/// The weights must be constant, and the kernel must have no other use for them as they are.
bool canPack(const Plan::Step& step)
{
    const Layer& layer = *step.layer;
    const size_t operand = layer.weights.operand;
    return step.operands[operand].isWeight && operand != layer.data.operand && operand != layer.bias &&
           !mentions(layer.epilogue, nameOf(step, layer.weights));
}

std::optional<LibraryCall> pooling(const Plan::Step& step, Printer& printer)
{
    const Layer& layer = *step.layer;
    if (!fitsWindow(layer) || !layer.output.dims[1].isNumber())
        return std::nullopt;
    const std::string statements =
        fmt::format("{}    {}(window, Padding::{}, {}, epilogue);\n", windowDefinition(layer, printer),
                    layer.function == ops::PoolFunction::Max ? "poolLargest" : "poolMean",
                    layer.border == Border::Ignore ? "Ignored" : "Zeros", nameOf(step, layer.data));
    const Extent& channels = layer.output.dims[1];
    return LibraryCall{statements, {"channelwise.h"}, step.operands, channels, channels, tapCount(layer)};
}

/// A matrix of a product, as the library takes it.
std::string matrixOf(const Plan::Step& step, const Layer::View& view, Printer& printer)
{
    const std::string rowStride = printer.expression(view.strides[view.strides.size() - 2]);
    return fmt::format("Matrix{{{}, {}, {}}}", nameOf(step, view), rowStride, printer.expression(view.strides.back()));
}

bool hasBytes(const Graph& graph)
{
    bool isFound = false;
    graph.forEachNode([&](const Node& node) {
        const TensorInfos results =
            node.op.is<Fused>() ? node.op.as<Fused>()->partResults(graph.operands(node)) : TensorInfos();
        isFound = isFound || std::ranges::any_of(results, [](const TensorInfo& info) { return isByte(info.type); });
    });
    graph.forEachVariable([&](const Variable& variable) { isFound = isFound || isByte(variable.info.type); });
    return isFound;
}

} // namespace

FastLayers::FastLayers(Plan& plan, Printer& printer) : plan_(plan), printer_(printer), packer_(plan)
{
    if (hasBytes(plan.graph))
        unfused_ = unfused(plan.graph);
}

std::optional<LibraryCall> FastLayers::callFor(const Plan::Step& step)
{
    const auto isEmpty = [&](Binding binding) { return plan_.lengthOf(binding) == 0; };
    if (!step.layer || isEmpty(step.output) || std::ranges::any_of(step.operands, isEmpty))
        return std::nullopt;
    switch (step.layer->kind) {
    case Layer::Kind::Convolution:
        return convolution(step);
    case Layer::Kind::Pooling:
        return pooling(step, printer_);
    case Layer::Kind::Product:
        return product(step);
    case Layer::Kind::Deconvolution:
        return deconvolution(step);
    }
    return std::nullopt;
}

std::optional<LibraryCall> FastLayers::convolution(const Plan::Step& step)
{
    const Layer& layer = *step.layer;
    if (!fitsWindow(layer) || !canPack(step))
        return std::nullopt;
    const int64_t filters = layer.output.dims[1].number();
    const bool isDepthwise = layer.groups > 1 && layer.groups == filters && layer.data.dims[1] == layer.groups;
    const bool isPointwise = layer.groups == 1 && std::ranges::all_of(layer.axes, [](const Layer::Axis& axis) {
                                 return axis.size == 1 && axis.stride == 1 && axis.output == axis.input;
                             });
    // Depthwise filters are one matrix with one wide panel, [tap][channel].
    const int64_t columns = isDepthwise ? filters : filters / layer.groups;
    const Layer::View& filter = layer.weights;
    std::vector<Dims> loops{multiples(filters / columns, columns * filter.strides[0])};
    for (const int64_t axis : axesFrom(2, filter))
        loops.push_back(multiples(filter.dims[axis], filter.strides[axis]));
    loops.push_back(multiples(filter.dims[1], filter.strides[1]));
    const Matrices matrices{filters / columns, nested(loops), multiples(columns, filter.strides[0])};

    LibraryCall call{{}, {"windows.h"}, step.operands, filters, columns, matrices.depth()};
    const std::string& data = nameOf(step, layer.data);
    if (isDepthwise) {
        call.headers = {"channelwise.h"};
        call.operands[filter.operand] = packer_.inPanels(step.operands[filter.operand], matrices, filters);
        call.statements = fmt::format("{}    convolveDepthwise(window, {}, {}, epilogue);\n",
                                      windowDefinition(layer, printer_), data, nameOf(step, filter));
        return call;
    }
    const std::string right = packRight(step, matrices, call);
    if (isPointwise) {
        call.statements = fmt::format(
            "    multiply({{.rows = {0}, .depth = {1}, .columns = {2}}}, Matrix{{{3}, {1}, 1}}, {4}, epilogue);\n",
            printer_.expression(floorDiv(axiscope::product(layer.output.dims), filters)), matrices.depth(), filters,
            data, right);
        return call;
    }
    const bool isWinograd = suitsWinograd(step);
    if (isWinograd)
        call.headers.insert("winograd.h");
    call.statements = fmt::format("{}    {}(window, {{.filters = {}, .groups = {}}}, {}, {}, epilogue);\n",
                                  windowDefinition(layer, printer_), isWinograd ? "convolve3x3" : "convolve", filters,
                                  layer.groups, data, right);
    return call;
}

bool FastLayers::suitsWinograd(const Plan::Step& step) const
{
    // With fewer, the transforms take as long as the products.
    constexpr int64_t fewestChannels = 16;
    const Layer& layer = *step.layer;
    const auto isThreeInRow = [](const Layer::Axis& axis) {
        return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const int64_t channels = layer.weights.dims[1].number();
    if (layer.axes.size() != 2 || !std::ranges::all_of(layer.axes, isThreeInRow) || layer.groups != 1 ||
        channels % lanes != 0 || std::min(channels, layer.weights.dims[0].number()) < fewestChannels)
        return false;
    // Its transforms round, whereas a quantized layer's whole numbers must have an exact sum.
    const Tensor weights = plan_.weights[step.operands[layer.weights.operand].index].source.transient().as<float>();
    return std::ranges::all_of(weights.read<float>(), [](float weight) { return std::isfinite(weight); }) &&
           std::ranges::any_of(weights.read<float>(), [](float weight) { return weight != std::trunc(weight); });
}

std::optional<LibraryCall> FastLayers::deconvolution(const Plan::Step& step)
{
    const Layer& layer = *step.layer;
    // The padding decides which taps each phase meets.
    const auto lacksPhases = [](const Layer::Axis& axis) { return axis.dilation != 1 || !axis.before.isNumber(); };
    if (!fitsWindow(layer) || !canPack(step) || std::ranges::any_of(layer.axes, lacksPhases))
        return std::nullopt;
    const Layer::View& filter = layer.weights;
    const int64_t inputs = filter.dims[0].number() / layer.groups;
    Dims strides;
    for (const Layer::Axis& axis : layer.axes)
        strides.push_back(axis.stride);
    const Dims phaseSteps = rowMajorStrides(strides);
    Matrices matrices{elementCount(strides) * layer.groups, {}, multiples(filter.dims[1], filter.strides[1])};
    for (int64_t phase = 0; phase < elementCount(strides); ++phase) {
        std::vector<Dims> loops{multiples(layer.groups, inputs * filter.strides[0])};
        for (size_t i = 0; i < strides.size(); ++i)
            loops.push_back(
                tapsOfPhase(layer.axes[i], phase / phaseSteps[i] % strides[i], filter.strides[i + 2].number()));
        loops.push_back(multiples(inputs, filter.strides[0]));
        std::ranges::copy(nested(loops), std::back_inserter(matrices.rows));
    }

    const int64_t filters = layer.output.dims[1].number();
    const std::string statements = fmt::format(
        "{}    deconvolve(window, {{.filters = {}, .groups = {}}}, {}, Packed{{{}}}, epilogue);\n",
        windowDefinition(layer, printer_), filters, layer.groups, nameOf(step, layer.data), nameOf(step, filter));
    LibraryCall call{statements, {"deconvolution.h"}, step.operands, filters, filter.dims[1], matrices.depth()};
    call.operands[filter.operand] = packer_.inPanels(step.operands[filter.operand], matrices);
    return call;
}

std::optional<LibraryCall> FastLayers::product(const Plan::Step& step)
{
    const Layer& layer = *step.layer;
    const Layer::View& left = layer.data;
    const Layer::View& right = layer.weights;
    const size_t rank = layer.output.dims.size() - 2;
    Shape batch(layer.output.dims.begin(), layer.output.dims.end() - 2);
    Extent rows = left.dims[rank];
    const Extent depth = right.dims[rank].isNumber() ? right.dims[rank] : left.dims[rank + 1];
    const Extent columns = right.dims[rank + 1];
    // The library copies the rows of a transposed left matrix into scratch memory of a fixed size.
    if (!isDense(layer.output, axesFrom(0, layer.output)) ||
        (!isDense(left, axesFrom(rank, left)) && !depth.isNumber()))
        return std::nullopt;
    const bool hasOneRight = std::ranges::all_of(
        sequence(0, rank), [&](int64_t axis) { return batch[axis] == 1 || right.strides[axis] == 0; });
    const auto spelt = [&](const Expression& value) { return printer_.expression(value); };
    Layer::View leftRows = left;
    if (hasOneRight && isDense(left, axesFrom(0, left)))
        rows = rows * axiscope::product(std::exchange(batch, {}));
    if (isDense(left, axesFrom(rank, left)))
        leftRows.strides = {depth, 1};

    LibraryCall call{{}, {"products.h"}, step.operands, columns, columns, depth.isNumber() ? depth.number() : 0};
    const std::string factor =
        hasOneRight && canPack(step)
            ? packRight(step, {1, multiples(depth, right.strides[rank]), multiples(columns, right.strides[rank + 1])},
                        call)
            : matrixOf(step, right, printer_);
    std::string sizes = ".rows = " + spelt(rows);
    sizes += ", .depth = " + spelt(depth);
    sizes += ", .columns = " + spelt(columns);
    const bool isBatch = axiscope::product(batch) != 1;
    if (isBatch) {
        const Indices indices = unravelled(Expression::named("matrix"), batch);
        const std::string inLeft = spelt(offsetOf(indices, left.strides));
        call.statements = fmt::format("    const auto offsets = [=](int matrix) {{ return Offsets{{{}, {}}}; }};\n",
                                      inLeft, spelt(offsetOf(indices, right.strides)));
        sizes += ", .matrices = " + spelt(axiscope::product(batch));
    }
    call.statements += fmt::format("    multiply({{{}}}, {}, {}, epilogue{});\n", sizes,
                                   matrixOf(step, leftRows, printer_), factor, isBatch ? ", offsets" : "");
    return call;
}

std::string FastLayers::packRight(const Plan::Step& step, const Matrices& matrices, LibraryCall& call)
{
    const Layer& layer = *step.layer;
    Binding& weights = call.operands[layer.weights.operand];
    const bool isQuantized = unfused_ && !step.operands[layer.data.operand].isWeight &&
                             holdsBytes(*unfused_, plan_.graph.node(step.node).input(0));
    const std::optional<Binding> bytes = isQuantized ? packer_.inBytes(weights, matrices) : std::nullopt;
    weights = bytes ? *bytes : packer_.inPanels(weights, matrices);
    if (bytes)
        call.headers.insert("bytes.h");
    return fmt::format("{}{{{}}}", bytes ? "Bytes" : "Packed", nameOf(step, layer.weights));
}

} // namespace axiscope::code::webassembly
