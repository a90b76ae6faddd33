#include "core/backends/plan/code_passes.h"

#include "core/backends/kernels/formulas.h"
#include "core/backends/plan/exact_sums.h"
#include "core/backends/plan/fused.h"
#include "core/backends/plan/node_kernel.h"
#include "core/backends/plan/scans.h"
#include "core/composites/decompose.h"
#include "core/composites/replacement.h"
#include "core/ops/all.h"
#include "core/passes/matching.h"
#include "core/passes/rules/arrangement.h"
#include "core/passes/rules/rules.h"
#include "core/passes/rules/window_operator.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

using namespace passes;

constexpr std::string_view offsetNote = "memory_offset";

Proposal decomposeIfNoKernel(const Graph& graph, const Node& node)
{
    using namespace ops;
    if (isOneOf<Unary, Binary, Reduce, GlobalPool, Tensordot, Triangle, LocalResponseNorm>(graph, node))
        return {};
    return decomposition(graph, node);
}

/// The variance of a normalization.
Proposal sumSquaresDirectly(const Graph& graph, const Node& node)
{
    using enum ops::Reduce::Function;
    const auto* mean = node.op.as<ops::Reduce>();
    if (mean == nullptr || mean->function != Mean)
        return {};
    const Node* square = plainProducer(graph, node.input(0));
    const TensorInfo& result = graph.info(node.output());
    const Extent count = floorDiv(graph.info(node.input(0)).count().shown(), result.count().shown());
    if (!computes(square, ops::Binary::Function::Mul) || square->input(0) != square->input(1) || !count.isNumber() ||
        !isFloat(result.type) || bitsOf(result.type) < 32 || !hasOneReader(graph, node.input(0)))
        return {};
    auto patch = composites::replacement(
        graph, node, "The squares are added up as they are computed, so they need no buffer.", [&](const Terms& in) {
            const ops::Reduce sum{SumSquare, mean->keepAxes, mean->emptyKeepsAll};
            return Terms{Term(in[0].patch(), square->input(0)).then(sum, {in[1]}) /
                         static_cast<double>(count.number())};
        });
    patch->absorb(*square);
    return patch;
}

/// Turns matmul(x · c, w) into matmul(x, w) · c, which is one kernel. Attention scales first so that float16 doesn't
/// overflow, but float32 can hold a product that is 1,000 times larger.
Proposal scaleProductInstead(const Graph& graph, const Node& node)
{
    constexpr double smallestFactor = 1e-3;
    const Node* before = node.op.is<ops::MatMul>() ? plainProducer(graph, node.input(0)) : nullptr;
    const auto scaling = before != nullptr ? scalingOf(graph, *before) : std::nullopt;
    if (!scaling || scaling->second < smallestFactor || scaling->second > 1 || node.input(2) != VariableId::None ||
        graph.info(node.output()).type != ElementType::Float32 || !hasOneReader(graph, node.input(0)) ||
        !areSame(shapeOf(graph, scaling->first), shapeOf(graph, node.input(0))))
        return {};
    Patch patch(graph, node, "The product's kernel applies the factor as it writes, which saves a kernel.");
    patch.absorb(*before);
    (Term(patch, scaling->first).then(node.op, {node.input(1)}) * scaling->second).give();
    return patch;
}

/// Turns a split into slices if a unary function reads a part, as where a rotary embedding negates half of each head.
Proposal splitAsSlices(const Graph& graph, const Node& node)
{
    const auto feedsUnary = [&](VariableId part) {
        return hasOneReader(graph, part) && graph.node(graph.readers(part).front()).op.is<ops::Unary>();
    };
    const auto* split = node.op.as<ops::Split>();
    const auto isSized = [&](VariableId part) {
        const MaybeShape shape = part != VariableId::None ? knownShape(graph, part) : std::nullopt;
        return shape && shapeOf(graph, part)[axisPosition(split->axis, shape->size())].isNumber();
    };
    if (split == nullptr || !std::ranges::all_of(node.outputs, isSized) ||
        std::ranges::none_of(node.outputs, feedsUnary))
        return {};
    Patch patch(graph, node, "A slice's kernel can also apply the function after it, which a split's can't.");
    const Term whole(patch, node.input(0));
    int64_t begin = 0;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        const int64_t end = begin + shapeOf(graph, node.outputs[i])[axisPosition(split->axis, whole.rank())].number();
        whole.sliced(split->axis, begin, end).give(i);
        begin = end;
    }
    return patch;
}

Proposal separateBorder(const Graph& graph, const Node& node)
{
    if (!node.op.is<ops::Convolution>() || node.op.as<ops::Convolution>()->window.border <= Border::Ignore)
        return {};
    const Shape& shape = shapeOf(graph, node.input(0));
    const PlacedWindow placed = node.op.place(graph.operands(node)).value();
    const Dims& positions = placed.positions;
    Window inner{.axes = placed.window.axes};
    Dims pads(2 * shape.size(), 0);
    for (size_t i = 0; i < positions.size(); ++i) {
        if (!placed.resolved[i] || placed.resolved[i]->overhang > 0)
            return {};
        pads[positions[i]] = placed.resolved[i]->before;
        pads[positions[i] + shape.size()] = placed.resolved[i]->after;
        inner.axes[i].before = inner.axes[i].after = 0;
    }
    Patch patch(graph, node, "The fast convolutions pad only with zeros, so a Pad adds this border first.");
    VariableIds inputs = node.inputs;
    inputs[0] = patch.add(ops::Pad{placed.window.border}, {inputs[0], patch.constant(Tensor::list(pads))});
    patch.replace(node.output(), patch.add(withWindow(node.op, inner), inputs));
    return patch;
}

Proposal nestConcat(const Graph& graph, const Node& node, size_t mostOperands)
{
    if (!node.op.is<ops::Concat>() || node.inputs.size() <= mostOperands)
        return {};
    Patch patch(graph, node,
                fmt::format("A kernel reads {} arrays at most, so the parts are joined in stages.", mostOperands));
    VariableIds joined;
    for (std::span rest = node.inputs; !rest.empty();) {
        const std::span some = rest.first(std::min(rest.size(), mostOperands));
        joined.push_back(some.size() == 1 ? some[0] : patch.add(node.op, {some.begin(), some.end()}));
        rest = rest.subspan(some.size());
    }
    patch.replace(node.output(), patch.add(node.op, joined));
    return patch;
}

/// Exported code is given float32 values for an input of 16 bits, so it has to round them as the model's type would.
Proposal roundHalfInputs(const Graph& graph, const Node& node)
{
    const auto isHalfInput = [&](VariableId id) {
        return id != VariableId::None && isHalf(graph.info(id).type) && std::ranges::count(graph.body().inputs, id) > 0;
    };
    if (std::ranges::none_of(node.inputs, isHalfInput))
        return {};
    const auto roundsAgain = [&](NodeId reader) {
        const auto* cast = graph.node(reader).op.as<ops::Cast>();
        return cast != nullptr && cast->to == graph.info(node.input(0)).type;
    };
    if (node.op.is<ops::Cast>() && isFloat(graph.info(node.output()).type) && !graph.isOutput(node.output()) &&
        std::ranges::all_of(graph.readers(node.output()), roundsAgain))
        return {};
    Patch patch(graph, node, "Its input arrives as float32, and is first rounded to the model's 16 bits.");
    std::vector<Operand> inputs;
    for (const VariableId id : node.inputs) {
        const Term input(patch, id);
        inputs.emplace_back(isHalfInput(id) ? input.widened().cast(input.type()) : input);
    }
    for (size_t i = 0; const Term& result : outputsOf(patch, node.op, inputs, node.outputs.size()))
        result.give(i++);
    return patch;
}

template <class Op>
Proposal filterAsRows(const Graph& graph, const Node& node)
{
    if (!node.op.is<Op>() || valueOf(graph, node.input(1)) == nullptr)
        return {};
    Op op = *node.op.as<Op>();
    std::vector<std::string> names = op.filterOrder.spatialNames("O", "I");
    names.insert(names.begin(), "O");
    names.emplace_back("I");
    const Order old = std::exchange(op.filterOrder, Order(names));
    if (old == op.filterOrder)
        return {};
    Patch patch(graph, node, "With the input channels last, the innermost loop reads both arrays in sequence.");
    VariableIds inputs = node.inputs;
    inputs[1] = transposed(patch, graph, inputs[1], old.permutationTo(op.filterOrder));
    patch.replace(node.output(), patch.add(op, inputs));
    return patch;
}

Proposal mergeLoopsOf(const Graph& graph, const Node& node, bool canScatter)
{
    if (noteOf(node, mergedLoopsNote) != nullptr || node.output() == VariableId::None || isView(graph, node))
        return {};
    Kernel kernel = kernelOf(graph, node, 0, canScatter).kernel;
    const size_t before = kernel.loopCount();
    mergeLoops(kernel);
    if (kernel.loopCount() == before)
        return {};
    const auto numbers = toDims(kernel.extents());
    return withNote(graph, node, mergedLoopsNote, numbers ? AttributeValue(*numbers) : toString(kernel.extents()),
                    fmt::format("Every array is walked alike along some adjacent axes, so its {} loops become {}.",
                                before, kernel.loopCount()));
}

/// For each buffer, the one that was last where it starts.
std::vector<const Buffer*> predecessors(const Plan& plan)
{
    std::vector<const Buffer*> result;
    // The last tenant of each stretch of the arena, by where the stretch ends.
    std::map<int64_t, const Buffer*> tenants{{INT64_MAX, nullptr}};
    for (const Buffer& buffer : plan.buffers) {
        result.push_back(tenants.upper_bound(buffer.offset)->second);
        if (buffer.count == 0)
            continue;
        tenants.try_emplace(buffer.offset, result.back());
        tenants.erase(tenants.upper_bound(buffer.offset), tenants.upper_bound(buffer.offset + buffer.bytes()));
        tenants[buffer.offset + buffer.bytes()] = &buffer;
    }
    return result;
}

std::string explainPlace(const Plan& plan, const Buffer& buffer, const Buffer* earlier)
{
    const std::string bytes = withThousands(buffer.bytes());
    if (earlier == nullptr)
        return fmt::format("Its result takes {} bytes that nothing has used yet.", bytes);
    const Node* producer = plan.graph.producer(earlier->variable);
    const std::string whose = producer == nullptr ? "an input" : "the result of " + mention(*producer);
    if (buffer.overwrites)
        return fmt::format("It works in place on {}, which it is the last to read, each element where it writes.",
                           whose);
    return fmt::format("Its result's {} bytes go where {} was, which nothing reads any more.", bytes, whose);
}

Rule surveyMemory(const Graph& surveyed, const Machine& machine)
{
    // With open sizes, the runtime does the placing.
    bool isPlaced = hasOpenSizes(surveyed);
    surveyed.forEachNode([&](const Node& node) { isPlaced = isPlaced || noteOf(node, offsetNote) != nullptr; });
    std::unordered_map<NodeId, std::pair<int64_t, std::string>> places;
    try {
        const Plan plan = isPlaced ? Plan() : makePlan(surveyed, machine, "code");
        const std::vector<const Buffer*> earlier = predecessors(plan);
        for (const Plan::Step& step : plan.steps) {
            const Buffer& buffer = plan.buffers[step.output.index];
            places.try_emplace(step.node, buffer.offset, explainPlace(plan, buffer, earlier[step.output.index]));
        }
    } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
        // The export, or the Code panel, says what has no kernel.
    }
    return [places = std::move(places)](const Graph& graph, const Node& node) -> Proposal {
        const auto found = places.find(node.id);
        if (found == places.end())
            return {};
        return withNote(graph, node, offsetNote, found->second.first, found->second.second);
    };
}

} // namespace

std::vector<Pass> expandingPasses(size_t mostOperands)
{
    const Rule nest = [mostOperands](const Graph& graph, const Node& node) {
        return nestConcat(graph, node, mostOperands);
    };
    return {
        {"sum-stored-numbers", "Sum quantized layers exactly",
         "Lets a quantized layer sum its stored numbers, and scales the result.",
         firstOf({sumStoredNumbers, scaleSumInstead, sumIntegersAsReals})},
        {"expand-operators", "Expand compound operators",
         "Turns calls, loops, and operators such as attention and normalizations, into those with a kernel.",
         anyOf({inlineBody, unrollLoop, resolveSequence,
                firstOf({dequantizeWeights, decomposeIfNoKernel, sumSquaresDirectly, scaleProductInstead, splitAsSlices,
                         separateBorder, nest, roundHalfInputs})})},
        {"fold-expansions", "Fold what is constant", "Computes the constant parts of those expansions once.",
         anyOf({removeUnused, foldConstants, firstOf({dequantizeWeights, takeConstantsIn}), removeIdentity})},
        {"share-expansions",
         "Share equal constants",
         "Keeps one of each set of equal constants and computations.",
         {},
         findDuplicates},
    };
}

std::vector<Pass> orderingPasses(bool filtersAsRows)
{
    std::vector<Pass> list{
        {"choose-orders",
         "Choose orders",
         "Puts the channels last, where a kernel finds them side by side, with transposes only where the orders meet.",
         {},
         [](const Graph& graph) { return planChannels(graph, Channels::Last); }},
        {"tidy-orders", "Remove needless transposes", "Moves transposes into matrix products, and merges reshapes.",
         anyOf({removeIdentity, firstOf({absorbMatrixTranspose, mergeTransposes, mergeReshapes})})},
    };
    if (filtersAsRows)
        list.push_back({"filters-as-rows", "Store filters as rows", "Stores every filter as OHWI.",
                        firstOf({filterAsRows<ops::Convolution>, filterAsRows<ops::Deconvolution>})});
    return list;
}

Pass fusingPass(size_t mostOperands)
{
    return {
        "fuse-kernels", "Fuse kernels", "Moves activations and elementwise chains into the kernel before them.",
        firstOf({[=](const Graph& graph, const Node& node) { return fuseIntoProducer(graph, node, mostOperands); }})};
}

Pass mergingPass(const Machine& machine)
{
    return {
        "merge-loops", "Merge loops", "Makes one loop of adjacent axes that every operand walks alike.",
        firstOf({[=](const Graph& graph, const Node& node) { return mergeLoopsOf(graph, node, machine.canScatter); }})};
}

Pass placingPass(const Machine& machine)
{
    return {std::string(placingPassName),
            "Place buffers",
            "Gives each result a place in one block of memory, which is used again once the result has been read.",
            {},
            [=](const Graph& graph) { return surveyMemory(graph, machine); }};
}

std::vector<Pass> usualPasses(const Machine& machine, size_t mostOperands, bool filtersAsRows)
{
    std::vector<Pass> all = expandingPasses(mostOperands);
    std::ranges::copy(orderingPasses(filtersAsRows), std::back_inserter(all));
    all.insert(all.end(), {fusingPass(mostOperands), mergingPass(machine), placingPass(machine)});
    return all;
}

} // namespace axiscope::code
