#include "core/ir/source_operator.h"
#include "core/passes/standard_passes.h"

namespace axiscope {
namespace {

/// Folding may add this much to a model: an expanded constant is better left as a recipe.
constexpr int64_t largestGrowth = 1 << 20;
/// Above this, inputs are read only once somebody needs the result.
constexpr int64_t largestEagerInput = 1 << 16;

bool hasValue(const Graph& graph, VariableId id)
{
    return id == VariableId::None || graph.info(id).value.isPresent();
}

std::optional<std::vector<Tensor>> compute(const Graph& graph, const Node& node)
{
    std::vector<Tensor> inputs;
    int64_t inputBytes = 0;
    for (const VariableId input : node.inputs) {
        inputs.push_back(input == VariableId::None ? Tensor() : graph.info(input).value);
        inputBytes += inputs.back().byteCount();
        if (inputs.back().isPresent() && !isComputable(inputs.back().type()))
            return std::nullopt;
    }
    try {
        int64_t outputBytes = 0;
        std::vector<Tensor> results;
        for (const TensorInfo& output : node.op.infer(graph.operands(node))) {
            const auto dims = output.dims();
            if (!dims || !isComputable(output.type))
                return std::nullopt;
            outputBytes += elementCount(*dims) * bitsOf(output.type) / 8;
            if (outputBytes > inputBytes + largestGrowth)
                return std::nullopt;
            if (inputBytes > largestEagerInput)
                results.push_back(Tensor::derived(
                    output.type, *dims, [inputs, op = node.op, count = node.outputs.size(), index = results.size()] {
                        return op.evaluate(inputs, count)[index];
                    }));
        }
        return results.empty() ? node.op.evaluate(inputs, node.outputs.size()) : results;
    } catch (const Diagnostic&) {
        return std::nullopt; // It stays, and running it gives the message.
    }
}

} // namespace

std::optional<Patch> foldConstants(const Graph& graph, const Node& node)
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
    } else if (fromConstants && node.bodies.empty()) {
        values = compute(graph, node);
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

} // namespace axiscope
