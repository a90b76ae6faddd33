#include "core/formats/onnx/export/native_graph.h"

#include "core/composites/decompose.h"
#include "core/composites/dynamic_quantize.h"
#include "core/composites/recurrent.h"
#include "core/composites/replacement.h"
#include "core/formats/onnx/export/large_means.h"
#include "core/formats/onnx/export/operand_types.h"
#include "core/formats/onnx/spellings.h"
#include "core/ops/all.h"
#include "core/passes/rules/rules.h"

namespace axiscope::onnx_format {
namespace {

/// Whether onnxruntime's own layer has this activation. Its RNN has fewer than its GRU and its LSTM.
bool isBuiltIn(const std::string& activation, ops::Recurrent::Cell cell)
{
    static const std::set<std::string> everywhere{"relu", "sigmoid", "tanh"};
    static const std::set<std::string> inGatedCells{"affine",      "elu",      "hard_sigmoid", "leaky_relu",
                                                    "scaled_tanh", "softplus", "softsign",     "thresholded_relu"};
    return everywhere.contains(activation) ||
           (cell != ops::Recurrent::Cell::Plain && inGatedCells.contains(activation));
}

bool needsScan(const Graph& graph, const Node& node)
{
    const auto* op = node.op.as<ops::Recurrent>();
    if (op == nullptr || node.problem)
        return false;
    const MaybeShape& recurrence = graph.info(node.input(2)).shape;
    const auto isMissing = [&](const std::string& activation) { return !isBuiltIn(activation, op->cell); };
    return recurrence && recurrence->size() == 3 && recurrence->back().isNumber() &&
           (graph.info(node.input(0)).type == ElementType::Float64 || op->memoryClip > 0 ||
            std::ranges::any_of(op->activations, isMissing));
}

/// onnxruntime convolves only in 16 and 32 bits, but multiplies matrices of any type.
bool needsMatrixProduct(const Graph& graph, const Node& node)
{
    const auto* op = node.op.as<ops::Convolution>();
    return op != nullptr && !node.problem && op->groups == 1 &&
           graph.info(node.input(0)).type == ElementType::Float64 && toDims(op->place(graph.operands(node)).output);
}

bool hasOperator(const ops::Unary& op, ElementType type, int64_t opset)
{
    using enum ops::Unary::Function;
    if (op.function >= Ceil && op.function <= Round && isComputable(type) && !isFloat(type))
        return false;
    const UnarySpelling* spelling = findSpelling(op.function == GeluTanh ? Gelu : op.function);
    return spelling != nullptr && spelling->since <= opset && computesExactly(spelling->type, opset, type);
}

std::optional<Patch> nativeReplacement(const Graph& graph, const Node& node, int64_t opset)
{
    // A node whose operands don't fit is still written if it is in a branch, which may never be taken.
    if (node.problem && !ops::isInBranch(graph, node.body))
        return std::nullopt;
    if (isOneOf<ops::Binary, ops::Clip, ops::Reduce, ops::Reshape, ops::GroupNorm, ops::Resize>(graph, node)) {
        if (auto patch = composites::replacement(graph, node, "onnxruntime computes this form right.",
                                                 [&](const Terms& in) { return Terms{workaround(in, opset)}; }))
            return patch;
    }
    return isNative(graph, node, opset) ? std::nullopt : decomposition(graph, node);
}

} // namespace

bool isNative(const Graph& graph, const Node& node, int64_t opset)
{
    using namespace ops;
    const Operands in = graph.operands(node);
    if (!in.has(0))
        return true;
    const ElementType type = in[0].type;
    const auto has = [&](std::string_view op) { return computesExactly(op, opset, type); };
    if (const auto* op = node.op.as<Unary>())
        return hasOperator(*op, type, opset) &&
               !(op->function == Unary::Function::Sign && mayBeMisordered(graph, node));
    // PRelu stretches only the slope.
    if (const auto* op = node.op.as<Binary>())
        return op->function != Binary::Function::PRelu ||
               !(isInteger(type) || !has("PRelu") || graph.info(node.output()).count().differsFrom(in[0].count()));
    if (const auto* op = node.op.as<Quantize>())
        return hasQuantizer(*op, in, opset);
    if (const auto* op = node.op.as<composites::DynamicQuantize>())
        return type == ElementType::Float32 && !op->perRow && !op->symmetric;
    // These operators take their statistics in float32.
    if (const auto* op = node.op.as<LayerNorm>())
        return bitsOf(type) < 64 && (op->centred ? opset >= 17 : opset >= 23 && in.outputCount == 1 && !in.has(2));
    // GroupNormalization is a function that reshapes with -1, which fails for an empty input.
    if (const auto* op = node.op.as<GroupNorm>())
        return has("InstanceNormalization") && (op->groups == 0 ? in[0].rank() != 2
                                                                : opset >= 21 && in[1].count() != op->groups &&
                                                                      (!in[0].shape || in[0].count().isAtLeast(1)));
    // onnxruntime's LRN takes no more than this.
    if (const auto* op = node.op.as<LocalResponseNorm>())
        return op->size % 2 == 1 && op->alpha > 0 && op->beta > 0 && in[0].rank().value_or(4) == 4 && has("LRN");
    // onnxruntime has no GlobalLpPool from opset 22 on.
    if (const auto* op = node.op.as<GlobalPool>())
        return op->function != PoolFunction::Lp && has("GlobalMaxPool");
    // SpaceToDepth has one sequence of channels, and a Gather gives the other.
    if (const auto* op = node.op.as<BlockShuffle>())
        return has("DepthToSpace") &&
               (op->toSpace || !op->channelMajor || (in[0].rank() == 4 && in.shape(0)[1].isNumber()));
    if (node.op.is<Triangle>())
        return opset >= 14;
    if (const auto* op = node.op.as<Recurrent>())
        return op->memoryClip <= 0;
    return isOneOf<BatchNorm, Softmax, Reduce>(graph, node) || isNativeComposite(node.op, in, opset);
}

bool needsLiteralZero(const Graph& graph, const Node& reshape)
{
    const Shape target = graph.info(reshape.input(1)).extents().value_or(Shape(1));
    const Shape input = graph.info(reshape.input(0)).shape.value_or(Shape());
    for (size_t i = 0; reshape.op.as<ops::Reshape>()->literalZero && i < target.size(); ++i) {
        if (!(target[i] == -1 || target[i].isAtLeast(1) || (i < input.size() && target[i].isSameAs(input[i]))))
            return true;
    }
    return false;
}

bool mayBeMisordered(const Graph& graph, const Node& node)
{
    const TensorInfo& result = graph.info(node.output());
    return result.type == ElementType::Int64 && !result.elements;
}

Graph nativeGraph(const Graph& graph, int64_t opset)
{
    // Composites come first, since their parts may be any of what follows.
    Graph parts = decomposed(withWritableAttention(graph, opset), [&](const Graph& current, const Node& node) {
        return hasKernel(current, node) || isNative(current, node, opset);
    });
    parts = withLayerNormsCentred(parts, opset);
    Graph(parts).forEachNode([&](const Node& listed) {
        const Node* node = parts.find(listed.id);
        if (node != nullptr && needsScan(parts, *node))
            composites::replaceRecurrentByScan(parts, node->id);
        else if (node != nullptr && needsMatrixProduct(parts, *node))
            passes::lowerConvolution(parts, *node).patch.value().applyTo(parts);
    });
    return rewritten(rewritten(withAcceptedWindows(parts, opset), asIntegerLayer),
                     [&](const Graph& current, const Node& node) { return nativeReplacement(current, node, opset); });
}

} // namespace axiscope::onnx_format
