#include "core/composites/replacement.h"

#include "core/composites/composite.h"
#include "core/composites/quantization.h"
#include "core/ir/low_bit_types.h"
#include "core/ir/source_operator.h"
#include "core/ops/elementwise.h"
#include "core/support/text.h"

namespace axiscope::composites {
namespace {

/// Folding may add this much to a model: a larger result, such as an expanded constant, is better computed.
constexpr int64_t largestGrowth = 1 << 20;
/// Above this, inputs are read only once somebody needs the result.
constexpr int64_t largestEagerInput = 1 << 16;

bool hasValue(const Graph& graph, VariableId id)
{
    return id == VariableId::None || graph.info(id).value.isPresent();
}

/// Throws, saying why, where the node is to stay.
std::vector<Tensor> computeOutputs(const Graph& graph, const Node& node)
{
    std::vector<Tensor> inputs;
    int64_t inputBytes = 0;
    for (const VariableId input : node.inputs) {
        inputs.push_back(input == VariableId::None ? Tensor() : graph.info(input).value);
        inputBytes += inputs.back().byteCount();
        if (inputs.back().isPresent())
            requireComputable(widenedType(inputs.back().type()));
    }
    int64_t outputBytes = 0;
    std::vector<Tensor> results;
    for (const TensorInfo& output : node.op.infer(graph.operands(node))) {
        const auto dims = output.dims();
        if (!dims)
            fail("The size of its result is known only once it has run.");
        requireComputable(widenedType(output.type));
        outputBytes += elementCount(*dims) * bitsOf(output.type) / 8;
        if (outputBytes > inputBytes + largestGrowth)
            fail("As a constant, its result would add {} bytes to the model; the limit is {}.",
                 withThousands(outputBytes - inputBytes), withThousands(largestGrowth));
        if (inputBytes > largestEagerInput)
            results.push_back(Tensor::derived(output.type, *dims,
                                              [inputs, op = node.op, count = node.outputs.size(),
                                               index = results.size()] { return op.evaluate(inputs, count)[index]; }));
    }
    return results.empty() ? node.op.evaluate(inputs, node.outputs.size()) : results;
}

} // namespace

std::optional<Patch> replacement(const Graph& graph, const Node& node, std::string_view reason,
                                 const std::function<Terms(const Terms& in)>& formulas)
{
    Patch patch(graph, node, std::string(reason));
    const Terms results = formulas(inputTerms(patch, node.op, node.inputs));
    if (results.empty() || !results.front())
        return std::nullopt;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] == VariableId::None)
            continue;
        const ElementType type = graph.info(node.outputs[i]).type;
        const bool areTypesKnown = type != ElementType::Unknown && results.at(i).info().type != ElementType::Unknown;
        (areTypesKnown ? results.at(i).cast(type) : results.at(i)).give(i);
    }
    if (const auto problem = patch.problem(); problem && !node.problem)
        throw Diagnostic(problem->cause, problem->remedy);
    // A removal takes effect only where nothing reads the node.
    for (const Node& added : patch.addedNodes())
        patch.remove(added);
    return patch;
}

bool widensWeights(const Graph& graph, const Node& node)
{
    if (!node.op.is<ops::Cast>())
        return dequantizes(&node);
    const ElementType from = graph.info(node.input(0)).type;
    return (isInteger(from) || isLowBit(from)) && bitsOf(from) <= 8 &&
           bitsOf(node.op.as<ops::Cast>()->to) > bitsOf(from);
}

std::optional<Patch> constantFolding(const Graph& graph, const Node& node)
{
    const auto known = [&](VariableId id) { return hasValue(graph, id); };
    const auto used = [&](VariableId id) { return graph.isUsed(id); };
    if (node.problem || node.op.is<SourceOperator>() || std::ranges::none_of(node.outputs, used))
        return std::nullopt;
    const bool fromConstants = std::ranges::all_of(node.inputs, known);
    std::optional<std::vector<Tensor>> values;
    if (std::ranges::all_of(node.outputs, known)) {
        values.emplace();
        for (const VariableId output : node.outputs)
            values->push_back(output == VariableId::None ? Tensor() : graph.info(output).value);
    } else if (fromConstants && widensWeights(graph, node)) {
        fail("Its weights would no longer be quantized. The pass remove-quantization does that.");
    } else if (fromConstants && node.bodies.empty() && node.op.signature().isFoldable) {
        values = computeOutputs(graph, node);
    }
    if (!values)
        return std::nullopt;
    Patch patch(graph, node,
                fromConstants ? "All its inputs are constants, so its result is one too."
                              : "Its result follows from shapes that are already known.");
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (used(node.outputs[i]))
            patch.replace(node.outputs[i], patch.constant((*values)[i]));
    }
    return patch;
}

} // namespace axiscope::composites
