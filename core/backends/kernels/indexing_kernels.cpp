#include "core/backends/kernels/formulas.h"
#include "core/backends/kernels/kernel_builder.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/pooling.h"
#include "core/ops/window_layout.h"

namespace axiscope::code {
namespace {

using namespace ops;

/// An index that is out of range makes the run throw afterwards. Until then, the nearest valid one is taken.
Expression validIndex(KernelBuilder& builder, const Expression& given, const Extent& extent)
{
    builder.requireAtLeast(extent, 1);
    const Expression index = builder.let("index", given);
    return builder.let("picked", clamp(select(index < 0, index + extent, index), 0, extent - 1));
}

Indices part(const Indices& all, size_t first, size_t end)
{
    return {all.begin() + static_cast<ptrdiff_t>(first), all.begin() + static_cast<ptrdiff_t>(end)};
}

Indices chained(std::initializer_list<Indices> runs)
{
    Indices all;
    for (const Indices& run : runs)
        std::ranges::copy(run, std::back_inserter(all));
    return all;
}

Indices pickedElement(KernelBuilder& builder, const Indices& at, int64_t axis)
{
    const size_t position = axisPosition(axis, at.size());
    for (size_t i = 0; i < at.size(); ++i) {
        if (i != position)
            builder.requireAtLeast(builder.dimsOf(0)[i], builder.dimsOf(1)[i]);
    }
    return replaced(at, position, validIndex(builder, builder.at(1, at), builder.dimsOf(0)[position]));
}

Indices pickedBlock(KernelBuilder& builder, const Indices& at, size_t batchAxes)
{
    const Shape tuples = builder.dimsOf(1);
    if (!tuples.back().isNumber())
        fail("Exported code needs a fixed number of coordinates in each index.");
    for (size_t i = 0; i < batchAxes; ++i)
        builder.requireEqual(tuples[i], builder.dimsOf(0)[i]);
    Indices picked = part(at, 0, batchAxes);
    for (int64_t i = 0; i < tuples.back().number(); ++i)
        picked.push_back(validIndex(builder, builder.at(1, chained({part(at, 0, tuples.size() - 1), {i}})),
                                    builder.dimsOf(0)[picked.size()]));
    return chained({picked, part(at, tuples.size() - 1, at.size())});
}

Expression element(KernelBuilder& builder, const Gather& op)
{
    const Shape data = builder.dimsOf(0);
    const size_t axis = axisPosition(op.axis, data.size());
    const size_t end = axis + builder.in.rank(1);
    builder.operand(0);
    const Expression picked = validIndex(builder, builder.at(1, part(builder.index, axis, end)), data[axis]);
    return builder.at(
        0, chained({part(builder.index, 0, axis), {picked}, part(builder.index, end, builder.index.size())}));
}

Expression element(KernelBuilder& builder, const GatherElements& op)
{
    return builder.at(0, pickedElement(builder, builder.index, op.axis));
}

Expression element(KernelBuilder& builder, const GatherBlocks& op)
{
    return builder.at(0, pickedBlock(builder, builder.index, static_cast<size_t>(op.batchAxes)));
}

Expression element(KernelBuilder& builder, const OneHot& op)
{
    const size_t axis = axisPosition(op.axis, builder.dims.size());
    const Indices others = chained({part(builder.index, 0, axis), part(builder.index, axis + 1, builder.index.size())});
    const Expression index = builder.let("index", castTo(builder, builder.at(0, others), ElementType::Int64));
    const Expression isHot = equal(select(index < 0, index + builder.dims[axis], index), builder.index[axis]);
    return builder.load(2, converted(isHot, Type::Integer));
}

/// Writes into an output, each at a place that is known only once the model runs.
struct Updates {
    /// What the output holds where nothing is written.
    Expression initial;
    /// There is an update for each index of this shape.
    Shape dims;
    std::function<Expression(const Indices&)> offset;
    std::function<Expression(const Indices&, const Expression& old)> value;
    /// For each axis of `dims`, the indices that can reach the element, if not all can.
    std::map<size_t, std::pair<Expression, Expression>> candidates;
};

Expression scattered(KernelBuilder& builder, const Updates& updates)
{
    const std::vector<std::string> names = KernelBuilder::innerNames(updates.dims.size());
    if (builder.canScatter) {
        builder.loops(names, updates.dims, [&](const Indices& at) {
            const Expression offset = builder.let("place", updates.offset(at));
            builder.store(offset, updates.value(at, Expression::load(Kernel::output, builder.type, offset)));
        });
        builder.kernel.afterwards = builder.take();
        return updates.initial;
    }
    const Expression result = builder.variable("result", updates.initial);
    Indices at(updates.dims.size());
    const std::function<void(size_t)> search = [&](size_t axis) {
        if (axis == at.size())
            return builder.when(equal(updates.offset(at), builder.kernel.position()),
                                [&] { builder.assign(result, updates.value(at, result)); });
        const auto known = updates.candidates.find(axis);
        const auto [first, end] = known == updates.candidates.end()
                                      ? std::pair<Expression, Expression>(0, updates.dims[axis])
                                      : known->second;
        builder.loop(names[axis], first, end, [&](const Expression& index) {
            at[axis] = index;
            search(axis + 1);
        });
    };
    search(0);
    return result;
}

Expression element(KernelBuilder& builder, const Scatter& op)
{
    Updates updates{builder.at(0, builder.index), builder.dimsOf(2)};
    builder.requireEqual(updates.dims,
                         op.blocks ? GatherBlocks().outputShape(builder.in).value_or(Shape()) : builder.dimsOf(1));
    updates.offset = [&](const Indices& at) {
        return offsetOf(op.blocks ? pickedBlock(builder, at, 0) : pickedElement(builder, at, op.axis),
                        builder.stridesOf(0));
    };
    updates.value = [&](const Indices& at, const Expression& old) {
        const Expression update = builder.at(2, at);
        const std::array combined{update, old + update, times(old, update), min(old, update), max(old, update)};
        const Expression& result = combined[static_cast<size_t>(op.combination)];
        return op.combination == Scatter::Combination::Replace ? result : castTo(builder, result, builder.in[0].type);
    };
    // The axes that no index replaces are the element's own.
    for (size_t axis = op.blocks ? builder.in.rank(1) - 1 : 0; axis < updates.dims.size(); ++axis) {
        const Expression& own = builder.index[axis + builder.dims.size() - updates.dims.size()];
        if (op.blocks || axis != axisPosition(op.axis, builder.dims.size()))
            updates.candidates[axis] = {own, min(own + 1, updates.dims[axis])};
    }
    return scattered(builder, updates);
}

/// The window of the max pooling that made the indices, if they number this very output.
std::optional<PlacedWindow> poolingBehind(const KernelBuilder& builder, const Order& order)
{
    const Node* producer = builder.graph.producer(builder.node.input(1));
    if (producer == nullptr || producer->op.name() != "max_pool" || producer->output(1) != builder.node.input(1))
        return std::nullopt;
    const Attributes attributes = producer->op.attributes();
    auto placed = producer->op.place(builder.graph.operands(*producer));
    const bool fits = knownShape(builder.graph, producer->input(0)) == builder.dims && placed->isResolved() &&
                      placed->order == order && attributeOr<std::string>(attributes, "column_major", "") == "false";
    return fits && placed->window.border <= Border::Ignore ? placed : std::nullopt;
}

Expression element(KernelBuilder& builder, const Unpool& op)
{
    const WindowLayout layout(op.order, op.window);
    const Dims& from = layout.toStandard();
    const Shape standard = permuted(builder.dims, from);
    Updates updates{Expression::literal(builder.type, 0), permuted(builder.dimsOf(0), from)};
    if (builder.dimsOf(1) != builder.dimsOf(0))
        fail("Exported code needs its indices in the shape of its values.");
    updates.value = [&](const Indices& at, const Expression& /*old*/) {
        return builder.at(0, permuted(at, layout.fromStandard()));
    };
    updates.offset = [&](const Indices& at) {
        const Expression index =
            builder.let("index", clamp(builder.at(1, permuted(at, layout.fromStandard())), 0, product(standard) - 1));
        return std::ranges::is_sorted(from)
                   ? index
                   : offsetOf(unravelled(index, standard), permuted(stridesFor(builder.dims), from));
    };
    if (const auto pooling = poolingBehind(builder, op.order)) {
        const Indices own = permuted(builder.index, from);
        for (size_t i = 0; i < own.size(); ++i)
            updates.candidates[i] = {own[i], own[i] + 1};
        for (size_t i = 2; i < own.size(); ++i) {
            const ResolvedAxis& axis = pooling->resolved[i - 2].value();
            const Expression padded = own[i] + axis.before;
            updates.candidates[i] = {max(padded - axis.span() + axis.stride, 0) / axis.stride,
                                     min(padded / axis.stride + 1, axis.output)};
        }
    }
    return scattered(builder, updates);
}

} // namespace

std::optional<Expression> indexedElement(KernelBuilder& builder, const Operator& op)
{
    return elementOfAny<Gather, GatherElements, GatherBlocks, OneHot, Scatter, Unpool>(
        op, [&](const auto& held) { return element(builder, held); });
}

} // namespace axiscope::code
