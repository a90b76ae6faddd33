#include "core/targets/legal_windows.h"

#include "core/ops/convolution.h"
#include "core/ops/kernels/window_grid.h"
#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/ops/window_layout.h"

namespace axiscope {
namespace {

using Taps = WindowPlan::Taps;

Term withPlannedPadding(Term x, const WindowPlan& plan, const WindowSupport& support)
{
    Padding filled = plan.placed.spread(plan.filled);
    Padding neutral = plan.placed.spread(plan.neutral);
    if (!neutral.isNone() && neutral.value != 0)
        neutral.value = lowestOf(x.type());
    // After `filled`, only an overhang is left. Cells that were cropped must not come back in its place.
    for (size_t i = 0; i < filled.after.size() && !filled.isNone(); ++i) {
        if (filled.border == neutral.border && filled.value == neutral.value && filled.after[i] >= 0)
            filled.after[i] += std::exchange(neutral.after[i], 0);
    }
    return legallyPadded(legallyPadded(std::move(x), filled, support), neutral, support);
}

/// The cells that the taps see along one axis, with a row for each output cell.
Tensor tapPositions(const ResolvedAxis& axis)
{
    Tensor positions(ElementType::Int64, {axis.output, axis.size});
    int64_t index = 0;
    for (int64_t& position : positions.write<int64_t>()) {
        position = axis.position(index / axis.size, index % axis.size) + axis.before;
        ++index;
    }
    return positions;
}

/// Does what the plan says about one axis' taps, other than leaving them to the operator.
Term withTapsRead(const Term& x, const WindowPlan& plan, size_t index)
{
    const ResolvedAxis& axis = plan.axes[index];
    const int64_t position = plan.placed.positions[index];
    const bool isMax = plan.placed.kind == WindowKind::MaxPool;
    if (plan.taps == Taps::SideBySide) {
        const Dims inOneRow{axis.output * axis.size};
        return axis.dilation == 1 ? x
                                  : x.gathered(position, Term::value(x.patch(), tapPositions(axis).reshaped(inOneRow)));
    }
    if (plan.taps == Taps::Gathered)
        return x.gathered(position, Term::value(x.patch(), tapPositions(axis)))
            .reduced(isMax ? ops::Reduce::Function::Max : ops::Reduce::Function::Sum, {position + 1}, false);
    const auto along = [&](int64_t value, int64_t others) {
        Dims values(plan.placed.order.size(), others);
        values[position] = value;
        return values;
    };
    Term joined;
    for (int64_t tap = 0; tap < axis.size; ++tap) {
        const Term seen = cropped(x, along(tap * axis.dilation, 0), along((axis.size - 1 - tap) * axis.dilation, 0),
                                  along(axis.stride, 1));
        joined = tap == 0 ? seen : joined.binary(isMax ? ops::Binary::Function::Max : ops::Binary::Function::Add, seen);
    }
    return joined;
}

Term gatheredColumns(const Term& x, const PlacedWindow& placed)
{
    const kernels::WindowGrid grid(placed);
    // A single tap needs no axis of its own, which saves the last reshape.
    const Dims dims = grid.taps.size() == 1 ? Dims{grid.cells()} : Dims{std::ssize(grid.taps), grid.cells()};
    const Tensor offsets = Tensor::list(grid.columnOffsets()).reshaped(dims);
    return x.transposed(ops::WindowLayout(placed.order, placed.window).toStandard())
        .merged(2, std::ssize(placed.positions) + 2)
        .gathered(2, Term::value(x.patch(), offsets))
        .merged(1, 1 + std::ssize(dims));
}

/// For open extents. The taps of each axis become one more axis after the channels.
Term slicedColumns(const Term& data, const PlacedWindow& placed)
{
    const int64_t rank = std::ssize(placed.positions);
    Term x = data.transposed(ops::WindowLayout(placed.order, placed.window).toStandard());
    for (int64_t i = 0; i < rank; ++i) {
        const WindowAxis& axis = placed.window.axes[i];
        Terms taps;
        for (int64_t tap = 0; tap < axis.size; ++tap) {
            const int64_t unseen = (axis.size - 1 - tap) * axis.dilation;
            taps.push_back(x.sliced(2 + 2 * i, tap * axis.dilation, unseen == 0 ? openEnd : -unseen, axis.stride));
        }
        x = stacked(taps, 2 + i);
    }
    return x.merged(2 + rank, 2 + 2 * rank).merged(1, 2 + rank);
}

/// What turns a mean over whole windows, or without an operator their sum, into a mean of the cells that count. It has
/// an extent of 1 where the factor doesn't vary.
Tensor averageFactors(const WindowPlan& plan)
{
    Tensor factors = Tensor::of<double>(Dims(plan.placed.order.size(), 1), {1});
    for (size_t i = 0; i < plan.axes.size(); ++i) {
        const ResolvedAxis& axis = plan.axes[i];
        std::vector<double> own;
        for (int64_t cell = 0; cell < (std::max(axis.before, axis.after) > 0 ? axis.output : 1); ++cell) {
            double counted = 0;
            for (int64_t tap = 0; tap < axis.size; ++tap)
                counted += sourceOf(axis, axis.position(cell, tap), Border::Ignore) ? 1 : 0;
            own.push_back(static_cast<double>(plan.hasOperator() ? axis.size : 1) / counted);
        }
        if (own == std::vector(own.size(), own.front()))
            own.resize(1);
        Dims dims(factors.rank(), 1);
        dims[plan.placed.positions[i]] = std::ssize(own);
        factors = ops::Binary{ops::Binary::Function::Mul}.apply(factors, Tensor::of(dims, own));
    }
    return factors;
}

Term withSpreadFilter(Term filter, const PlacedWindow& stated)
{
    for (size_t i = 0; i < stated.rank(); ++i) {
        const int64_t position = stated.filterPositions[i + 2];
        Dims zeroTap(filter.rank(), 0);
        zeroTap[position] = 1;
        filter = filter.padded(Dims(filter.rank(), 0), zeroTap)
                     .gathered(position, filter.list(tapsOfSpan(stated.window.axes[i])));
    }
    return filter;
}

bool usesIndices(const Graph& graph, const Node& node)
{
    return node.output(1) != VariableId::None && graph.isUsed(node.output(1));
}

WindowPlan planForExport(const Graph& graph, const Node& node, WindowSupport support)
{
    support.addsNodes = !usesIndices(graph, node);
    if (auto plan = planWindow(node.op.place(graph.operands(node)).value(), support))
        return std::move(*plan);
    fail("The format has no such window, and {}.",
         support.addsNodes ? "no further nodes can stand in for it" : "further nodes would change the indices");
}

/// Empty where the node needs no others.
std::optional<Patch> legalization(const Graph& graph, const Node& node, const WindowSupport& support)
{
    Patch patch(graph, node, "The format needs further nodes for it.");
    const Term x(patch, node.input(0));
    if (const auto* pad = node.op.as<ops::Pad>()) {
        const std::optional<Padding> padding = pad->padding(graph.operands(node));
        if (!padding || acceptsPadding(*padding, x.shape(), support))
            return std::nullopt;
        legallyPadded(x, *padding, support).give();
        return patch;
    }
    const WindowPlan plan = planForExport(graph, node, support);
    if (!plan.addsNodes())
        return std::nullopt;
    Term y = beforeWindow(x, plan, support);
    if (plan.hasOperator()) {
        Operator op = node.op;
        VariableIds inputs = node.inputs;
        WindowChoice::of(plan.placed).applyTo(op, inputs);
        inputs[0] = y.id();
        if (plan.taps == Taps::SpreadFilter)
            inputs[1] = withSpreadFilter({patch, inputs[1]}, node.op.place(graph.operands(node)).value()).id();
        y = {patch, patch.add(op, inputs)};
    }
    afterWindow(y, plan, support).give();
    return patch;
}

} // namespace

Term beforeWindow(Term x, const WindowPlan& plan, const WindowSupport& support)
{
    x = withPlannedPadding(std::move(x), plan, support);
    if (plan.placed.kind == WindowKind::Columns && !plan.hasOperator())
        return (plan.taps == Taps::Sliced ? slicedColumns : gatheredColumns)(x, plan.placed);
    for (size_t i = 0; i < plan.axes.size() && plan.taps >= Taps::SideBySide; ++i)
        x = withTapsRead(x, plan, i);
    return x;
}

Term afterWindow(Term y, const WindowPlan& plan, const WindowSupport& support)
{
    const Dims none = plan.placed.spread(Dims());
    y = legallyPadded(cropped(y, none, none, plan.placed.spread(plan.steps, 1)), plan.placed.spread(plan.crop),
                      support);
    if (!plan.correctsAverage())
        return y;
    const ElementType real = isFloat(y.type()) ? y.type() : ElementType::Float64;
    return (y.cast(real) * Term(y.patch(), y.patch().constant(averageFactors(plan).cast(real), "factors")))
        .cast(y.type());
}

Graph withLegalWindows(Graph graph, const SupportOfNode& supportOf)
{
    return withEachPatched(std::move(graph), [&](const Graph& current, const Node& node) -> std::optional<Patch> {
        const Operator& op = node.op;
        const bool slides = op.is<ops::Convolution>() || op.is<ops::Deconvolution>() || op.is<ops::Pool>() ||
                            op.is<ops::ImageToColumns>() || op.is<ops::Pad>();
        try {
            return slides && !node.problem ? legalization(current, node, supportOf(current, node)) : std::nullopt;
        } catch (const Diagnostic&) {
            return std::nullopt; // The writer reports it, if it needs the node.
        }
    });
}

PlacedWindow acceptedWindow(const Graph& graph, const Node& node, const SupportOfNode& supportOf)
{
    const WindowSupport support = supportOf(graph, node);
    const WindowPlan plan = planForExport(graph, node, support);
    // Making the further nodes fails again, and says why.
    if (plan.addsNodes() && legalization(graph, node, support))
        fail("Its window needs further nodes, but its operands don't fit.");
    return plan.placed;
}

} // namespace axiscope
