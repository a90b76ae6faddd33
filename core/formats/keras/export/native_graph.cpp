#include "core/formats/keras/export/native_graph.h"

#include "core/composites/decompose.h"
#include "core/formats/keras/export/layer_writer.h"
#include "core/ops/elementwise.h"
#include "core/ops/generate.h"
#include "core/ops/integer_ranges.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/pooling.h"
#include "core/ops/recurrent.h"
#include "core/passes/export_formulas.h"
#include "core/passes/export_passes.h"
#include "core/passes/matching.h"

#include <cmath>

namespace axiscope::keras_format {
namespace {

/// The transpose that moves the last axis to `position`.
Dims lastAxisTo(size_t position, size_t rank)
{
    Dims from = sequence(0, rank);
    std::rotate(from.begin() + static_cast<std::ptrdiff_t>(position), from.end() - 1, from.end());
    return from;
}

std::optional<passes::Reordering> requiredOrder(const Graph& graph, const Node& node)
{
    const auto* norm = node.op.as<ops::GroupNorm>();
    const auto* top = node.op.as<ops::TopK>();
    if (norm == nullptr && top == nullptr)
        return std::nullopt;
    const size_t rank = passes::shapeOf(graph, node.input(0)).size();
    if (norm != nullptr)
        return {{ChannelsLastGroupNorm{*norm}, {0}, {}, lastAxisTo(1, rank)}};
    const size_t axis = axisPosition(top->axis, rank);
    if (axis + 1 == rank)
        return std::nullopt;
    return {{ops::TopK{-1, top->largest}, {0}, {}, lastAxisTo(axis, rank)}};
}

/// Of the operators that have a shared decomposition, those that Keras has as they are.
bool isNative(const Graph& graph, const Node& node)
{
    using enum ops::Reduce::Function;
    if (const auto* unary = node.op.as<ops::Unary>())
        return hasFunction(*unary);
    if (const auto* binary = node.op.as<ops::Binary>())
        return binary->function != ops::Binary::Function::PRelu;
    if (const auto* reduce = node.op.as<ops::Reduce>())
        return reduce->function == LogSumExp;
    if (const auto* pool = node.op.as<ops::GlobalPool>())
        return pool->function != ops::PoolFunction::Lp;
    if (const auto* norm = node.op.as<ops::LayerNorm>())
        return norm->centred && !graph.isUsed(node.output(1)) && !graph.isUsed(node.output(2));
    if (const auto* layer = node.op.as<ops::Recurrent>())
        return layer->memoryClip <= 0;
    return isOneOf<ops::BatchNorm, ops::GroupNorm, ops::Softmax, ops::Triangle>(graph, node);
}

Terms withBatchFirst(const ops::Recurrent& op, const Terms& in)
{
    if (op.batchFirst)
        return {};
    ops::Recurrent moved = op;
    moved.batchFirst = true;
    std::vector<Operand> operands(in.begin(), in.end());
    for (const size_t index : {0, 5, 6}) {
        if (index < in.size() && in[index])
            operands[index] = in[index].transposed({1, 0, 2});
    }
    Terms outputs = outputsOf(in[0].patch(), moved, operands, op.signature().mostOutputs);
    for (size_t i = 0; i < outputs.size(); ++i)
        outputs[i] = outputs[i].transposed(i == 0 ? Dims{1, 2, 0, 3} : Dims{1, 0, 2});
    return outputs;
}

/// One Rescaling layer does both the multiplication and the addition.
Terms rescaledHardSigmoid(const ops::Unary& op, const Terms& in)
{
    if (op.function != ops::Unary::Function::HardSigmoid || hasFunction(op))
        return {};
    return {in[0].unary(ops::Unary::Function::Affine, op.alpha, op.beta).clipped(0, 1)};
}

/// A bound on the magnitude of integers, from their type or from the few nodes before them.
double largestMagnitude(const Graph& graph, VariableId variable, int depth = 4)
{
    const TensorInfo& info = graph.info(variable);
    if (info.value.isPresent()) {
        const Interval range = rangeOf(info.value);
        return std::max(-range.lowest, range.highest);
    }
    const double byType = std::ldexp(1.0, static_cast<int>(bitsOf(info.type)));
    const Node* node = depth > 0 && isInteger(info.type) ? graph.producer(variable) : nullptr;
    if (passes::computes(node, ops::Binary::Function::Sub) && info.type < ElementType::UInt8)
        return largestMagnitude(graph, node->input(0), depth - 1) + largestMagnitude(graph, node->input(1), depth - 1);
    const bool widens = node != nullptr && node->op.is<ops::Cast>() && info.type < ElementType::UInt8 &&
                        !isFloat(graph.info(node->input(0)).type);
    return widens ? std::min(byType, largestMagnitude(graph, node->input(0), depth - 1)) : byType;
}

/// Keras multiplies matrices of integers in float32. Where float64 holds every sum, they are multiplied in that.
/// Otherwise they are multiplied element by element, and then summed.
Terms productOfIntegers(const ops::MatMul& op, const Terms& in)
{
    if (!isInteger(in[0].type()))
        return {};
    const auto oriented = [](const Term& x, bool isTransposed) {
        Dims from = sequence(0, x.rank());
        if (isTransposed && from.size() > 1)
            std::iter_swap(from.rbegin(), from.rbegin() + 1);
        return x.transposed(from);
    };
    const Term a = oriented(in[0], op.transposeA);
    const Term b = oriented(in[1], op.transposeB);
    const Graph& graph = a.patch().graph();
    const Extent& depth = a.shape().back();
    Term product;
    if (depth.isNumber() && largestMagnitude(graph, in[0].id()) * largestMagnitude(graph, in[1].id()) *
                                    static_cast<double>(depth.number()) <=
                                0x1p53) {
        const Term left = a.cast(ElementType::Float64);
        product = left.then(ops::MatMul(), {b.cast(ElementType::Float64)}).cast(ElementType::Int64).cast(a.type());
    } else if (b.rank() == 1) {
        product = (a * b).reduced(ops::Reduce::Function::Sum, {-1}, false);
    } else {
        const Term left = a.unsqueezed({-1});
        product = (left * (a.rank() > 1 && b.rank() > 2 ? b.unsqueezed({-3}) : b))
                      .reduced(ops::Reduce::Function::Sum, {-2}, false);
    }
    return {in[2] ? product + in[2] : product};
}

Terms einsumOfIntegers(const ops::Einsum& op, const Terms& in)
{
    return isInteger(in[0].type()) ? passes::einsumByProducts(op, in) : Terms();
}

/// Keras would round the integers to the exponent's type.
Terms realPowerOfIntegers(const ops::Binary& op, const Terms& in)
{
    if (op.function != ops::Binary::Function::Pow || !isInteger(in[0].type()) || !isFloat(in[1].type()))
        return {};
    const Term base = in[0].cast(ElementType::Float64);
    return {base.then(op, {in[1].cast(ElementType::Float64)})};
}

/// Keras would compute these in float32.
Terms reductionOfIntegers(const ops::Reduce& op, const Terms& in)
{
    using enum ops::Reduce::Function;
    if (!isInteger(in[0].type()) || (op.function != Mean && op.function != LogSumExp))
        return {};
    return {in[0].cast(ElementType::Float64).then(op, {in[1]})};
}

/// Keras leaves a shift undefined unless it is by fewer places than the type has.
Terms shiftWithinWidth(const ops::Binary& op, const Terms& in)
{
    using enum ops::Binary::Function;
    if (op.function != ShiftLeft && op.function != ShiftRight)
        return {};
    const double most = static_cast<double>(bitsOf(in[0].type())) - 1;
    const Graph& graph = in[0].patch().graph();
    const auto isWithin = [&](VariableId id) {
        const Tensor* value = passes::valueOf(graph, id);
        return value != nullptr && rangeOf(*value).lowest >= 0 && rangeOf(*value).highest <= most;
    };
    const Node* clip = graph.producer(in[1].id());
    if (isWithin(in[1].id()) ||
        (clip != nullptr && clip->op.is<ops::Clip>() && isWithin(clip->input(1)) && isWithin(clip->input(2))))
        return {};
    // The kernel shifts in 64 bits, so a sign lasts that long.
    const bool keepsSign = op.function == ShiftRight && in[0].type() < ElementType::UInt8;
    const Term isKept = in[1].binary(Equal, in[1].clipped(0, keepsSign ? 63 : most));
    return {isKept.choose(in[0].then(op, {in[1].clipped(0, most)}), 0)};
}

std::optional<Patch> decomposeOperator(const Graph& graph, const Node& node)
{
    if (auto patch =
            passes::replacementByAny(graph, node, withBatchFirst, rescaledHardSigmoid, productOfIntegers,
                                     einsumOfIntegers, realPowerOfIntegers, reductionOfIntegers, shiftWithinWidth))
        return patch;
    return node.problem || isNative(graph, node) ? std::nullopt : decomposition(graph, node);
}

std::optional<Patch> decomposeResize(const Graph& graph, const Node& node)
{
    return resizingLayerOf(graph, node) ? std::nullopt
                                        : passes::replacementByAny(graph, node, passes::resizeByGathering);
}

} // namespace

Tensor ChannelsLastGroupNorm::evaluate(const Evaluation& call) const
{
    const Dims from = lastAxisTo(1, call[0].rank());
    const Tensor y = Operator(channelsFirst).evaluate({kernels::permute(call[0], from), call[1], call[2]}, 1).front();
    return kernels::permute(y, passes::inverse(from));
}

Graph nativeGraph(const Graph& graph, const Progress& progress)
{
    Graph native = rewritten(passes::inlinedAndFolded(graph, progress), decomposeOperator);
    native = passes::inChannelOrder(std::move(native), passes::Channels::Last, requiredOrder, progress);
    // Whether Keras has a layer for a resize depends on the order that it ends up in.
    return withAcceptedWindows(rewritten(std::move(native), decomposeResize));
}

} // namespace axiscope::keras_format
