#include "core/composites/decompose.h"
#include "core/builder/term.h"
#include "core/ops/convolution.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"
#include "core/ops/window_layout.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"

namespace axiscope::passes {
namespace {

Term inOrder(const Term& x, const Dims& from)
{
    return {x.patch(), transposed(x.patch(), x.patch().graph(), x.id(), from)};
}

/// The layer's weights as a matrix, with the first axis of their standard layout for its rows.
Term filterAsMatrix(Patch& patch, const ops::WindowLayout& layout)
{
    const Term weights(patch, patch.anchor().input(1));
    const Tensor* value = valueOf(patch.graph(), weights.id());
    if (value == nullptr)
        return inOrder(weights, layout.toStandard()).reshaped({0, -1});
    const Tensor standard = permutedConstant(*value, layout.toStandard());
    const Dims dims{standard.dims().front(), elementCount(std::span(standard.dims()).subspan(1))};
    return {patch, patch.constant(standard.reshaped(dims), patch.variable(weights.id()).name)};
}

Term withBias(const Term& result, const Order& order)
{
    Patch& patch = result.patch();
    const Term bias(patch, patch.anchor().input(2));
    Dims dims(order.size() - order.position("C"), 1);
    if (!bias || dims.size() == 1)
        return bias ? result + bias : result;
    const Tensor* value = valueOf(patch.graph(), bias.id());
    dims.front() = value != nullptr ? value->count() : -1;
    return result + (value != nullptr
                         ? Term(patch, patch.constant(value->reshaped(dims), patch.variable(bias.id()).name))
                         : bias.reshaped(dims));
}

Dims outputExtents(const PlacedWindow& placed, int64_t groups)
{
    if (groups != 1)
        fail("It has {} groups, each of which would need a product of its own.", groups);
    const auto extents = toDims(placed.output);
    if (!extents)
        fail("The output's spatial extents are not numbers; fix the input's shape first.");
    return *extents;
}

} // namespace

Proposal lowerConvolution(const Graph& graph, const Node& node)
{
    const auto* op = node.op.as<ops::Convolution>();
    if (op == nullptr)
        return {};
    Dims target = outputExtents(op->place(graph.operands(node)), op->groups);
    Patch patch(graph, node,
                "Each output cell is the dot product of a filter with what its window sees, and im2col lists that.");
    const Term columns = Term(patch, node.input(0)).then(ops::ImageToColumns{op->window, op->order});
    const Term filters = filterAsMatrix(patch, {op->filterOrder, op->window, "O", "I"});
    const Term cells = columns.then(ops::Tensordot{{1}, {1}}, {filters});

    const Extent channels = shapeOf(graph, node.output())[op->order.position("C")];
    target.insert(target.begin(), 0);
    target.push_back(channels.isNumber() ? channels.number() : -1);
    std::vector<std::string> names = op->order.spatialNames();
    names.insert(names.begin(), "N");
    names.emplace_back("C");
    const Order channelsLast(std::move(names));
    inOrder(withBias(cells.reshaped(target), channelsLast), channelsLast.permutationTo(op->order)).give();
    return patch;
}

Proposal lowerDeconvolution(const Graph& graph, const Node& node)
{
    const auto* op = node.op.as<ops::Deconvolution>();
    if (op == nullptr)
        return {};
    const PlacedWindow placed = op->place(graph.operands(node));
    const Dims size = outputExtents(placed, op->groups);
    Window window;
    for (const auto& axis : placed.resolved) {
        if (!axis)
            return NearMiss{"The input's spatial extents are not numbers; fix its shape first."};
        window.axes.push_back(*axis);
        // Cells that were added at the end need no mention, as long as no further window fits into them.
        if (axis->after < 0 && -axis->after < axis->stride)
            window.axes.back().after = 0;
    }
    Patch patch(graph, node,
                "Each input cell times the filters gives a block of the output, and col2im adds the blocks up.");
    const Term x = inOrder({patch, node.input(0)}, ops::WindowLayout(op->order, window).toStandard());
    const Term filters = filterAsMatrix(patch, {op->filterOrder, window, "I", "O"});
    const Term cells = x.reshaped({0, 0, product(std::span(x.shape()).subspan(2)).number()});
    const Term columns = cells.then(ops::Tensordot{{1}, {0}}, {filters}).transposed({0, 2, 1});
    withBias(columns.then(ops::ColumnsToImage{window, op->order}, {size}), op->order).give();
    return patch;
}

Proposal lowerSoftmax(const Graph& graph, const Node& node)
{
    if (!node.op.is<ops::Softmax>())
        return {};
    if (bitsOf(graph.info(node.output()).type) < 32)
        return NearMiss{"In 16 bits, each of the parts would round."};
    return decomposition(graph, node);
}

} // namespace axiscope::passes
