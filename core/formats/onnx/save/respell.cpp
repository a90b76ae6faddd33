#include "core/formats/onnx/save/respell.h"

#include "core/formats/onnx/spellings.h"
#include "core/formats/onnx/type_codes.h"
#include "core/formats/onnx/windows.h"
#include "core/ops/elementwise.h"
#include "core/ops/gather.h"
#include "core/ops/normalization.h"
#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/targets/added_operators.h"

namespace axiscope::onnx_format {
namespace {

struct OnnxSpelling {
    std::string type;
    Attributes values;
    int64_t since = 1;
};

std::optional<OnnxSpelling> spellArithmetic(const Operator& op)
{
    if (const auto* unary = op.as<ops::Unary>()) {
        if (unary->function == ops::Unary::Function::GeluTanh)
            return OnnxSpelling{"Gelu", {{"approximate", std::string("tanh")}}, 20};
        const UnarySpelling* found = findSpelling(unary->function);
        if (found == nullptr)
            return std::nullopt;
        Attributes values = op.attributes();
        if (values.size() > 1)
            values[1].name = found->betaName;
        return OnnxSpelling{std::string(found->type), values, found->since};
    }
    if (const auto* binary = op.as<ops::Binary>()) {
        const auto* found = std::ranges::find(binarySpellings, binary->function, &BinarySpelling::function);
        if (found != binarySpellings.end())
            return OnnxSpelling{std::string(found->type), {}, std::max<int64_t>(found->since, 7)};
    }
    if (const auto* softmax = op.as<ops::Softmax>())
        return OnnxSpelling{
            softmax->logarithm ? "LogSoftmax" : "Softmax", {{"axis", softmax->axis}}, softmax->axis == -1 ? 11 : 13};
    if (const auto* norm = op.as<ops::BatchNorm>(); norm != nullptr && norm->axis == 1)
        return OnnxSpelling{"BatchNormalization", {{"epsilon", norm->epsilon}}, 7};
    return op.is<ops::Clip>() ? std::optional(OnnxSpelling{"Clip", {}, 11}) : std::nullopt;
}

std::optional<OnnxSpelling> spellMovement(const Operator& op)
{
    if (const auto* transpose = op.as<ops::Transpose>())
        return OnnxSpelling{"Transpose", {{"perm", transpose->from}}};
    if (const auto* gather = op.as<ops::Gather>())
        return OnnxSpelling{"Gather", {{"axis", gather->axis}}};
    if (const auto* cast = op.as<ops::Cast>())
        return OnnxSpelling{"Cast", {{"to", int64_t{codeOfType(cast->to)}}}, 6};
    if (const auto* pad = op.as<ops::Pad>(); pad != nullptr && pad->border != Border::Symmetric)
        return OnnxSpelling{
            "Pad", {{"mode", spelled(pad->border, borderNames)}}, pad->border == Border::Wrap ? 19 : 11};
    if (op.is<ops::Reshape>())
        return OnnxSpelling{"Reshape", {}, 5};
    return op.is<ops::Identity>() ? std::optional(OnnxSpelling{"Identity", {}}) : std::nullopt;
}

/// These only ever take the place of another function over the same cells.
std::optional<OnnxSpelling> spellReduction(const Operator& op, const SourceOperator& replaced)
{
    if (const auto* reduce = op.as<ops::Reduce>())
        return OnnxSpelling{spelled(reduce->function, reduceSpellings), replaced.values};
    if (const auto* pool = op.as<ops::GlobalPool>())
        return OnnxSpelling{"Global" + spelled(pool->function, poolSpellings), {}};
    const auto* pool = op.as<ops::Pool>();
    if (pool == nullptr)
        return std::nullopt;
    OnnxSpelling spelling{spelled(pool->function, poolSpellings), replaced.values};
    for (const char* own : {"count_include_pad", "storage_order", "p"})
        eraseAttribute(spelling.values, own);
    if (!pool->window.isDilated())
        eraseAttribute(spelling.values, "dilations");
    if (pool->function == ops::PoolFunction::Average && pool->window.border == Border::Constant)
        setAttribute(spelling.values, "count_include_pad", int64_t{1});
    return spelling;
}

void requireOpset(int64_t opset, int64_t since, std::string_view what)
{
    if (opset < since)
        throw Diagnostic(
            fmt::format("The edit needs {}, which ONNX has from opset {}, and this model uses {}.", what, since, opset),
            "Export the model at a newer opset first.");
}

/// Gives a Pad of zeros before a pooling the value that keeps runtimes from merging the two.
void fillForPooling(Patch& patch, Node& pad)
{
    const Graph& graph = patch.graph();
    const auto pools = [&](NodeId reader) { return graph.node(reader).op.name().ends_with("Pool"); };
    const ElementType type = graph.info(pad.input(0)).type;
    if (pad.inputs.size() == 2 && isFloat(type) && std::ranges::any_of(graph.readers(pad.output()), pools))
        pad.inputs.push_back(
            patch.constant(Tensor::scalar(type, zeroForPooling), graph.variable(pad.input(1)).name + "/fill"));
}

/// Old opsets have as attributes what later ones have as inputs.
void respellAdded(const Graph& graph, Node& node, int64_t opset)
{
    const AddedOperator added = AddedOperator::of(graph, node);
    const auto listAt = [&](size_t input) { return graph.constant(node.input(input))->integers(); };
    OnnxSpelling spelling{"Slice"};
    if (added.kind == AddedOperator::Kind::Concat)
        spelling = {"Concat", {{"axis", added.axis}}};
    else if (added.kind != AddedOperator::Kind::Slice)
        spelling = (node.op.is<ops::Binary>() ? spellArithmetic(node.op) : spellMovement(node.op)).value();
    if (added.kind == AddedOperator::Kind::Scale)
        requireOpset(opset, 7, "a Mul that broadcasts");
    if (added.each(&AddedOperator::Cut::step) != Dims(added.cuts.size(), 1))
        requireOpset(opset, 10, "a Slice with steps");
    if (added.kind == AddedOperator::Kind::Pad && opset < 11) {
        spelling.values.push_back({opset < 2 ? "paddings" : "pads", listAt(1)});
        spelling.values.push_back({"value", added.padding.value});
        node.inputs.resize(1);
    } else if (added.kind == AddedOperator::Kind::Slice && opset < 10) {
        spelling.values = {{"starts", listAt(1)}, {"ends", listAt(2)}};
        node.inputs.resize(1);
    }
    node.op = SourceOperator{"onnx", spelling.type, opset, spelling.values};
}

} // namespace

std::optional<SourceOperator> respell(const Operator& op, const SourceOperator& neighbour)
{
    for (const auto& spelling : {spellArithmetic(op), spellMovement(op), spellReduction(op, neighbour)}) {
        if (spelling && spelling->since <= neighbour.version && neighbour.bodyNames.empty() &&
            neighbour.type.find(':') == std::string::npos)
            return SourceOperator{neighbour.dialect, spelling->type, neighbour.version, spelling->values};
    }
    return std::nullopt;
}

Graph withAddedNodesInOnnx(Graph graph, int64_t opset)
{
    visitNodes(Graph(graph), [&](const Node& added) {
        if (added.op.is<SourceOperator>())
            return;
        Node node = added;
        Patch patch(graph, node.body);
        respellAdded(graph, node, opset);
        if (const auto* pad = added.op.as<ops::Pad>(); pad != nullptr && pad->border == Border::Constant && opset >= 11)
            fillForPooling(patch, node);
        patch.change(std::move(node));
        std::move(patch).applyTo(graph);
    });
    return graph;
}

} // namespace axiscope::onnx_format
