#include "core/composites/dynamic_quantize.h"
#include "core/composites/quantized_recurrent.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/lower/runtime/runtime.h"
#include "core/formats/onnx/lower/windows.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"

// ONNX's and onnxruntime's operators on quantized values. Each becomes its namesake on reals, between nodes that
// dequantize and quantize.
namespace axiscope::onnx_format {
namespace {

void lowerQuantize(NodeLowering& node, bool inverse)
{
    ElementType to = typeOfCode(node.integer("output_dtype", 0));
    if (to == ElementType::Unknown && inverse)
        to = isLowBit(node.type(1)) ? ElementType::Float32 : node.type(1);
    else if (to == ElementType::Unknown)
        to = node.hasInput(2) ? node.type(2) : ElementType::UInt8;
    requireUsualRounding(node, to);
    node.become(ops::Quantize{inverse, to, node.integer("axis", 1), node.integer("block_size", 0)});
}

/// Input `first`, whose scale and zero point are the next two inputs.
Term dequantizedInput(NodeLowering& node, size_t first, int64_t axis = 1)
{
    return dequantized(node.term(first), node.term(first + 1), node.term(first + 2), axis);
}

/// `real` in the stored type of input `like`, with the scale at input `scale` and the zero point after it.
Term quantizedResult(NodeLowering& node, const Term& real, size_t scale, size_t like = 0)
{
    const ElementType stored = node.type(node.hasInput(scale + 1) ? scale + 1 : like);
    return real.then(ops::Quantize{false, stored}, {node.term(scale), node.term(scale + 1)});
}

/// A bias is stored in steps of the product of its layer's two scales.
Term dequantizedBias(const Term& bias, const Term& scale, const Term& otherScale)
{
    return bias ? dequantized(bias, scale.folded().widened() * otherScale.widened(), {}, -1) : bias;
}

Term centredOperand(const Term& x, const Term& zero, int64_t axis)
{
    if (zero && zero.rank() > 1)
        return x.cast(ElementType::Int32) - zero.cast(ElementType::Int32);
    return x.then(ops::Quantize{true, ElementType::Int32, axis}, {Tensor::scalar(ElementType::Float32, 1), zero});
}

Term lowerQLinearConv(NodeLowering& node)
{
    const Term x = dequantizedInput(node, 0);
    const Term filter = dequantizedInput(node, 3, 0);
    const Term bias = dequantizedBias(node.term(8), node.term(1), node.term(4));
    return quantizedResult(node, x.then(convolutionOf(node, x, filter, node.flag("channels_last")), {filter, bias}), 6);
}

Term lowerQGemm(NodeLowering& node)
{
    const ops::MatMul op{node.flag("transA"), node.flag("transB")};
    const Term a = dequantizedInput(node, 0);
    const Term b = dequantizedInput(node, 3, op.transposeB ? 0 : 1);
    // A bias that is broadcast along the columns has no axis for their scales.
    const bool hasColumns = node.hasInput(6) && node.rank(6) > 0 && node.term(6).shape().back() != 1;
    const Term bias = node.hasInput(6) && !hasColumns
                          ? node.term(6).cast(ElementType::Float32) * (node.term(1) * node.term(4))
                          : dequantizedBias(node.term(6), node.term(1), node.term(4));
    const Term result = a.then(op, {b, bias}) * node.real("alpha", 1);
    return node.hasInput(7) ? quantizedResult(node, result, 7) : result;
}

Term lowerQLinearConcat(NodeLowering& node)
{
    Terms parts;
    for (size_t i = 2; i < node.inputs().size(); i += 3)
        parts.push_back(dequantizedInput(node, i));
    return quantizedResult(node, concatenated(parts, node.required<int64_t>("axis")), 0);
}

void lowerDynamicQuantizeLstm(NodeLowering& node)
{
    VariableIds operands = node.inputs();
    operands.resize(8, VariableId::None);
    for (const size_t index : {1, 2}) {
        // The weights are stored transposed, with a scale for each direction, or for each of its columns.
        const auto parameter = [&](size_t at) {
            return node.rank(at) == 2 ? node.term(at).unsqueezed({1}) : node.term(at);
        };
        const Term scale = parameter(6 + 2 * index);
        const Term zero = parameter(7 + 2 * index);
        const ops::Quantize op{true, ElementType::Float32, scale.rank() == 3 ? 1 : 0,
                               scale.rank() == 3 ? std::numeric_limits<int32_t>::max() : 0};
        operands[index] = node.term(index).then(op, {scale, zero}).transposed({0, 2, 1}).id();
    }
    node.become(composites::DynamicallyQuantizedLstm{{}, recurrentOf(node, ops::Recurrent::Cell::Lstm)}, operands);
}

void addQLinearLowerings(LoweringTable& table)
{
    table.add("QLinearConv com.microsoft:QLinearConv", lowerQLinearConv);
    table.add("QLinearMatMul", [](NodeLowering& node) {
        const Term a = dequantizedInput(node, 0, -2);
        return quantizedResult(node, a.then(ops::MatMul(), {dequantizedInput(node, 3, -1)}), 6);
    });
    table.add("com.microsoft:QGemm", lowerQGemm);
    table.add("com.microsoft:QLinearConcat", lowerQLinearConcat);
    table.add("com.microsoft:QLinearWhere", [](NodeLowering& node, const Term& condition) {
        const Term whenTrue = dequantizedInput(node, 1);
        return quantizedResult(node, condition.choose(whenTrue, dequantizedInput(node, 4)), 7, 1);
    });
    for (const auto& [type, function] : {std::pair("com.microsoft:QLinearAdd", ops::Binary::Function::Add),
                                         std::pair("com.microsoft:QLinearMul", ops::Binary::Function::Mul)}) {
        table.add(type, [function](NodeLowering& node) {
            const Term a = dequantizedInput(node, 0);
            return quantizedResult(node, a.binary(function, dequantizedInput(node, 3)), 6);
        });
    }
    const auto ofOneInput = [&](const std::string& type, Term (*formula)(NodeLowering&, const Term&)) {
        table.add("com.microsoft:QLinear" + type, [formula](NodeLowering& node) {
            return quantizedResult(node, formula(node, dequantizedInput(node, 0)), 3);
        });
    };
    ofOneInput("Sigmoid", [](NodeLowering&, const Term& x) { return x.unary(ops::Unary::Function::Sigmoid); });
    ofOneInput("LeakyRelu", [](NodeLowering& node, const Term& x) {
        return x.unary(ops::Unary::Function::LeakyRelu, node.real("alpha", 0.01F));
    });
    ofOneInput("Softmax", [](NodeLowering& node, const Term& x) {
        return softmaxIn(node.required<int64_t>("opset"), node, x, false);
    });
    ofOneInput("ReduceMean", [](NodeLowering& node, const Term& x) {
        return x.then(ops::Reduce{ops::Reduce::Function::Mean, node.flag("keepdims", true)},
                      {node.attribute("axes", Dims())});
    });
    ofOneInput("AveragePool", [](NodeLowering& node, const Term& x) {
        return x.then(poolOf(node, ops::PoolFunction::Average, x, node.flag("channels_last")));
    });
    ofOneInput("GlobalAveragePool", [](NodeLowering& node, const Term& x) {
        return x.then(globalPoolOf(node, ops::PoolFunction::Average, node.flag("channels_last")));
    });
}

void addIntegerLowerings(LoweringTable& table)
{
    table.add("ConvInteger", [](NodeLowering& node, const Term& x, const Term& filter) {
        const Term data = centredOperand(x, node.term(2), 1);
        const Term weights = centredOperand(filter, node.term(3), 0);
        return data.then(convolutionOf(node, data, weights), {weights});
    });
    table.add("MatMulInteger com.microsoft:MatMulInteger16", [](NodeLowering& node, const Term& a, const Term& b) {
        if (node.type(0) == ElementType::UInt16 && node.type(1) == ElementType::UInt16)
            node.decline("two unsigned operands");
        const Term rows = centredOperand(a, node.term(2), -2);
        return rows.then(ops::MatMul(), {centredOperand(b, node.term(3), -1)});
    });
    table.add("com.microsoft:MatMulIntegerToFloat", [](NodeLowering& node, const Term& a, const Term& b) {
        const Term rows = dequantized(a, node.term(2), node.term(4), -2);
        const Term columns = dequantized(b, node.term(3), node.term(5), -1);
        return rows.then(ops::MatMul(), {columns, node.hasInput(6) ? node.term(6).widened() : Term()})
            .cast(node.type(2));
    });
    table.add("com.microsoft:DynamicQuantizeMatMul", [](NodeLowering& node, const Term& a) {
        const Term rows = composites::DynamicQuantize::rounded(a);
        return rows.then(ops::MatMul(), {dequantizedInput(node, 1, -1), node.term(4)});
    });
    table.add("com.microsoft:DynamicQuantizeLSTM", 12, lowerDynamicQuantizeLstm);
    table.add("com.microsoft:QAttention", [](NodeLowering& node) {
        const Term x = dequantized(node.term(0), node.term(3), node.term(6), -1);
        const Term weights = dequantized(node.term(1), node.term(4), node.term(7), -1);
        lowerRuntimeAttention(node, {x, weights, node.term(2), node.term(5), node.term(8)});
    });
    table.add("com.microsoft:QEmbedLayerNormalization", [](NodeLowering& node) {
        Terms in{node.term(0), node.term(1)};
        // The three tables, gamma and beta. Their scales follow the mask, and their zero points the scales.
        for (size_t i = 2; i < 7; ++i)
            in.push_back(node.hasInput(i) ? dequantized(node.term(i), node.term(i + 6), node.term(i + 11), -1)
                                          : Term());
        in.push_back(node.term(7));
        lowerEmbedLayerNorm(node, in);
    });
    table.add("com.microsoft:NhwcMaxPool",
              [](NodeLowering& node, const Term& x) { return x.then(poolOf(node, ops::PoolFunction::Max, x, true)); });
}

} // namespace

void requireUsualRounding(NodeLowering& node, ElementType to)
{
    const bool saturates = node.flag("saturate", true);
    const bool roundsUp = node.attribute("round_mode", std::string("up")) == "up";
    if (isLowBit(to) && bitsOf(to) == 8 && (!saturates || (to == ElementType::Float8E8M0 && !roundsUp)))
        node.decline(saturates ? "this rounding mode" : "a conversion that doesn't saturate");
}

Term dequantized(const Term& x, const Term& scale, const Term& zero, int64_t axis)
{
    if (!scale)
        fail("A scale is missing.");
    // The scales of a batch of matrices are broadcast.
    if (scale.rank() > 1 && scale.info().count() != 1)
        return centredOperand(x, zero, axis).cast(ElementType::Float32) * scale.cast(ElementType::Float32);
    return x.then(ops::Quantize{true, ElementType::Float32, axis}, {scale, zero});
}

void addQuantizedLowerings(LoweringTable& table)
{
    table.add("QuantizeLinear com.microsoft:QuantizeLinear", [](NodeLowering& node) { lowerQuantize(node, false); });
    table.add("DequantizeLinear com.microsoft:DequantizeLinear", [](NodeLowering& node) { lowerQuantize(node, true); });
    table.rename("DynamicQuantizeLinear", composites::DynamicQuantize());
    addQLinearLowerings(table);
    addIntegerLowerings(table);
}

} // namespace axiscope::onnx_format
