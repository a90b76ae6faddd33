#include "core/formats/onnx/read/listed_weights.h"

#include "core/ir/input_defaults.h"
#include "core/support/text.h"

namespace axiscope::onnx_format {
namespace {

bool isStored(const Graph& graph, VariableId id)
{
    return id != VariableId::None && storedValues(graph.variable(id)) != nullptr;
}

/// Whether `test` holds for a node that reads the variable, and for the input at which it does. The search goes on
/// through casts and rearrangements, and into bodies.
bool isReadAs(const Graph& graph, VariableId start, const std::function<bool(const Node&, size_t)>& test)
{
    std::set<VariableId> seen;
    for (VariableIds pending{start}; !pending.empty();) {
        const VariableId id = pending.back();
        pending.pop_back();
        if (id == VariableId::None || !seen.insert(id).second)
            continue;
        for (const NodeId reader : graph.readers(id)) {
            const Node& node = graph.node(reader);
            const auto index = static_cast<size_t>(std::ranges::find(node.inputs, id) - node.inputs.begin());
            if (test(node, index))
                return true;
            if (isOneOf(node.op.name(), {"Concat", "DequantizeLinear", "QuantizeLinear"}) ||
                (index == 0 && isOneOf(node.op.name(), {"Cast", "Identity", "Reshape", "Slice", "Split", "Squeeze",
                                                        "Transpose", "Unsqueeze"})))
                std::ranges::copy(node.outputs, std::back_inserter(pending));
            // The last inputs of a node are the last of its bodies.
            for (const BodyId body : node.bodies) {
                if (const VariableIds& inner = graph.body(body).inputs; node.inputs.size() - index <= inner.size())
                    pending.push_back(inner[inner.size() - (node.inputs.size() - index)]);
            }
        }
    }
    return false;
}

bool takesWeights(const Graph& graph, const Node& node, size_t index)
{
    if (isOneOf(node.op.name(), {"Einsum", "Gemm", "MatMul", "MatMulInteger"}))
        return index > 0 || !isStored(graph, node.input(1));
    if (isOneOf(node.op.name(), {"GRU", "LSTM", "RNN"}))
        return (index >= 1 && index <= 3) || index == 7;
    // Of onnxruntime's layers, the two inputs after the data are weights and their bias.
    if (const std::string_view type = node.op.name();
        type.starts_with("com.microsoft:") && (index == 1 || index == 2) &&
        (type.ends_with("Conv") || type.ends_with("Gemm") || type.ends_with("MatMul") || type.ends_with("Gelu") ||
         type.ends_with(":Attention") || type.ends_with(":GroupNorm")))
        return true;
    // An embedding.
    if (isOneOf(node.op.name(), {"Gather"}))
        return index == 0 && graph.info(node.input(0)).rank() == 2;
    return index > 0 && (node.op.name().ends_with("Normalization") ||
                         isOneOf(node.op.name(), {"Conv", "ConvInteger", "ConvTranspose", "DeformConv", "PRelu",
                                                  "QLinearConv", "QLinearMatMul"}));
}

} // namespace

void makeListedWeightsConstant(Graph& graph)
{
    std::set<VariableId> weights;
    std::set<VariableId> resultsWithoutBias;
    const auto isLayer = [&](const Node& node, size_t index) {
        const bool takes = takesWeights(graph, node, index);
        if (takes && node.inputs.size() == 2 && isOneOf(node.op.name(), {"Conv", "ConvTranspose", "Gemm", "MatMul"}))
            resultsWithoutBias.insert(node.output());
        return takes;
    };
    for (const VariableId input : graph.body().inputs) {
        if (isStored(graph, input) && isReadAs(graph, input, isLayer))
            weights.insert(input);
    }
    const auto takesBias = [&](const Node& node, size_t index) {
        return isOneOf(node.op.name(), {"Add"}) && resultsWithoutBias.contains(node.input(1 - index));
    };
    if (weights.empty())
        return;
    makeDefaultsConstant(graph, [&](const Variable& input) {
        return !weights.contains(input.id) && !(input.info.rank() != 0 && isReadAs(graph, input.id, takesBias));
    });
}

} // namespace axiscope::onnx_format
