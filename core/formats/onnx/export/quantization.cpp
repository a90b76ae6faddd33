#include "core/composites/quantization.h"
#include "core/composites/dynamic_quantize.h"
#include "core/composites/replacement.h"
#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/convolution.h"
#include "core/ops/matmul.h"

namespace axiscope::onnx_format {
namespace {

void writeQuantize(NodeWriter& writer, const ops::Quantize& op)
{
    using enum ElementType;
    const ElementType real = op.inverse ? op.to : writer.info(0).type;
    Attributes attributes{{"axis", op.axis}};
    if (op.block != 0) {
        writer.require(21, "Quantizing in blocks");
        attributes.push_back({"block_size", op.block});
    }
    const bool keepsHalves = real == Float16 && writer.info(1).type == Float16 && writer.opset() >= 19;
    const ElementType working = keepsHalves ? Float16 : Float32;
    Names operands = writer.inputs();
    operands[1] = writer.cast(operands[1], working);
    if (op.inverse && (op.to == working || op.to == Unknown))
        return writer.finish("DequantizeLinear", operands, attributes);
    if (op.inverse)
        return writer.setOutput(0, writer.cast(writer.add("DequantizeLinear", operands, attributes), op.to));
    if (real != Unknown)
        operands[0] = writer.cast(operands[0], working);
    if (op.to != Unknown && op.to != (writer.hasInput(2) ? writer.info(2).type : UInt8)) {
        writer.require(21, "A stated output type");
        attributes.push_back({"output_dtype", int64_t{codeOfType(op.to)}});
    }
    writer.finish("QuantizeLinear", operands, attributes);
}

void writeDynamicQuantize(NodeWriter& writer, const composites::DynamicQuantize& /*op*/)
{
    const Names results = writer.addWithOutputs("DynamicQuantizeLinear", writer.inputs(), {}, 3);
    for (size_t i = 0; i < results.size(); ++i)
        writer.setOutput(i, results[i]);
}

void writeIntegerLayer(NodeWriter& writer, const IntegerLayer& op)
{
    if (const auto* convolution = op.layer.as<ops::Convolution>())
        return writeIntegerConvolution(writer, *convolution);
    writer.finish("MatMulInteger", writer.inputs());
}

} // namespace

bool hasQuantizer(const ops::Quantize& op, const Operands& in, int64_t opset)
{
    using enum ElementType;
    const ElementType stored = op.inverse ? in[0].type : op.to;
    const ElementType real = in[0].type;
    const bool isNarrow = stored == Int8 || stored == UInt8 || (op.inverse && stored == Int32);
    const bool isOffered = stored == Unknown || isLowBit(stored) ||
                           (opset >= 21 ? isNarrow || stored == Int16 || stored == UInt16 : isNarrow && op.block == 0);
    const bool zeroFits = !in.has(2) || in[2].type == stored || stored == Unknown;
    if (op.inverse)
        return isOffered && zeroFits && !isInteger(op.to);
    // QuantizeLinear gives the type of its zero. Without one, it can be told another than uint8 from opset 21 on.
    const bool givesType = in.has(2) ? zeroFits : stored == UInt8 || opset >= 21;
    return isOffered && givesType && (real == Unknown || (isFloat(real) && real != Float64));
}

std::optional<Patch> asIntegerLayer(const Graph& graph, const Node& node)
{
    const auto* product = node.op.as<ops::MatMul>();
    if (node.problem ||
        !(node.op.is<ops::Convolution>() || (product != nullptr && !product->transposeA && !product->transposeB)))
        return std::nullopt;
    std::vector<Operand> operands(4, VariableId::None);
    for (size_t i = 0; i < 2; ++i) {
        const Node* centring = graph.producer(node.input(i));
        if (!centres(centring))
            return std::nullopt;
        const Operands in = graph.operands(*centring);
        // onnxruntime takes a list of zero points only for the columns of a product.
        const bool takesList = i == 1 && product != nullptr && centring->op.as<ops::Quantize>()->axis == -1;
        if (bitsOf(in[0].type) != 8 || !isInteger(in[0].type) || graph.info(node.input(i)).type != ElementType::Int32 ||
            (in.has(2) && (in[2].type != in[0].type || (in[2].count() != 1 && !takesList))))
            return std::nullopt;
        operands[i] = centring->input(0);
        operands[i + 2] = centring->input(2);
    }
    if (node.input(2) != VariableId::None)
        return std::nullopt;
    return composites::replacement(graph, node, "It subtracts the zero points itself.", [&](const Terms& in) {
        return outputsOf(in[0].patch(), IntegerLayer{node.op}, operands, 1);
    });
}

bool writeQuantization(NodeWriter& writer)
{
    return tryWriting(writer, writeQuantize, writeDynamicQuantize, writeIntegerLayer);
}

} // namespace axiscope::onnx_format
