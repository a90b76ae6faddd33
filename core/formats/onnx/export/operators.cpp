#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/spellings.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ops/all.h"

namespace axiscope::onnx_format {
namespace {

using namespace ops;

void writeReshape(NodeWriter& w, const Reshape& /*op*/)
{
    w.finish("Reshape", {w.input(0), w.inputAsList(1)},
             needsLiteralZero(w.graph(), w.node()) ? Attributes{{"allowzero", int64_t{1}}} : Attributes());
}

void writeShapeOf(NodeWriter& w, const ShapeOf& op)
{
    if (op.start == 0 && op.end >= ShapeOf().end)
        return w.finish("Shape", w.inputs());
    if (w.opset() >= 15)
        return w.finish("Shape", w.inputs(), {{"start", op.start}, {"end", op.end}});
    w.finish("Slice", {w.add("Shape", w.inputs()), w.list({op.start}), w.list({op.end})});
}

void writeSplit(NodeWriter& w, const Split& op)
{
    Attributes attributes{{"axis", op.axis}};
    if (w.hasInput(1))
        return w.finish("Split", {w.input(0), w.inputAsList(1)}, attributes);
    if (w.opset() >= 18)
        return w.finish("Split", w.inputs(), {attributes[0], {"num_outputs", std::ssize(w.node().outputs)}});
    Shape sizes;
    for (const TensorInfo& part : w.node().op.infer(w.graph().operands(w.node())))
        sizes.push_back(part.shape ? (*part.shape)[axisPosition(op.axis, part.shape->size())] : Extent::unknown());
    w.finish("Split", {w.input(0), toDims(sizes) ? w.list(toDims(sizes).value()) : ""}, attributes);
}

void writeBlockShuffle(NodeWriter& w, const BlockShuffle& op)
{
    if (op.toSpace)
        return w.finish("DepthToSpace", w.inputs(),
                        {{"blocksize", op.size}, {"mode", op.channelMajor ? "CRD" : "DCR"}});
    if (!op.channelMajor)
        return w.finish("SpaceToDepth", w.inputs(), {{"blocksize", op.size}});
    // SpaceToDepth has only one sequence of channels.
    const int64_t channels = w.info(0).shape.value()[1].number();
    Dims from;
    for (int64_t i = 0, cells = op.size * op.size; i < channels * cells; ++i)
        from.push_back(i % cells * channels + i / cells);
    w.finish("Gather", {w.add("SpaceToDepth", w.inputs(), {{"blocksize", op.size}}), w.list(from)},
             {{"axis", int64_t{1}}});
}

void writeScatter(NodeWriter& w, const Scatter& op)
{
    Attributes attributes;
    if (!op.blocks)
        attributes.push_back({"axis", op.axis});
    if (op.combination != Scatter::Combination::Replace) {
        w.require(op.combination >= Scatter::Combination::Min ? 18 : 16, "Combining while scattering");
        attributes.push_back({"reduction", spelled(op.combination, Scatter::combinationNames)});
    }
    w.finish(op.blocks ? "ScatterND" : "ScatterElements", w.inputs(), attributes);
}

/// An operator that ONNX has as it is, under other names.
struct Twin {
    std::string_view type;
    /// ONNX's names for the canonical attributes, in their sequence.
    std::vector<std::string_view> attributes;
    /// Whether the second input must be a list of int64.
    bool takesList = false;
};

bool writeTwin(NodeWriter& w)
{
    static const std::map<std::string_view, Twin> twins{
        {"affine_grid", {"AffineGrid", {"align_corners"}}},
        {"arg_max", {"ArgMax", {"axis", "keepdims", "select_last_index"}}},
        {"arg_min", {"ArgMin", {"axis", "keepdims", "select_last_index"}}},
        {"clip", {"Clip"}},
        {"concat", {"Concat", {"axis"}}},
        {"concat_sequence", {"ConcatFromSequence", {"axis", "new_axis"}}},
        {"cumulative_sum", {"CumSum", {"exclusive", "reverse"}}},
        {"determinant", {"Det"}},
        {"einsum", {"Einsum", {"equation"}}},
        {"expand", {"Expand", {}, true}},
        {"flatten", {"Flatten", {"axis"}}},
        {"gather", {"Gather", {"axis"}}},
        {"gather_blocks", {"GatherND", {"batch_dims"}}},
        {"gather_elements", {"GatherElements", {"axis"}}},
        {"identity", {"Identity"}},
        {"layer_norm", {"LayerNormalization", {"axis", "epsilon"}}},
        {"local_response_norm", {"LRN", {"size", "alpha", "beta", "bias"}}},
        {"log_softmax", {"LogSoftmax", {"axis"}}},
        {"non_zero", {"NonZero"}},
        {"range", {"Range"}},
        {"rms_norm", {"RMSNormalization", {"axis", "epsilon"}}},
        {"select", {"Where"}},
        {"sequence_length", {"SequenceLength"}},
        {"slice", {"Slice"}},
        {"softmax", {"Softmax", {"axis"}}},
        {"squeeze", {"Squeeze", {}, true}},
        {"tile", {"Tile", {}, true}},
        {"top_k", {"TopK", {"axis", "largest"}, true}},
        {"transpose", {"Transpose", {"perm"}}},
        {"triangle", {"Trilu", {"upper"}}},
        {"unsqueeze", {"Unsqueeze", {}, true}},
    };
    const auto found = twins.find(w.node().op.name());
    if (found == twins.end())
        return false;
    const Twin& twin = found->second;
    Attributes attributes = w.node().op.attributes();
    for (size_t i = 0; i < attributes.size(); ++i) {
        attributes[i].name = twin.attributes.at(i);
        const auto* word = std::get_if<std::string>(&attributes[i].value);
        if (word != nullptr && twin.type != "Einsum")
            attributes[i].value = flag(*word == "true");
    }
    w.finish(twin.type, twin.takesList ? Names{w.input(0), w.inputAsList(1)} : w.inputs(), attributes);
    return true;
}

void writeCast(NodeWriter& w, const Cast& op)
{
    w.finish("Cast", w.inputs(), {{"to", int64_t{codeOfType(op.to)}}});
}

void writeBitCast(NodeWriter& w, const BitCast& op)
{
    w.require(firstOpsetWithBitCast, "BitCast");
    w.finish("BitCast", w.inputs(), {{"to", int64_t{codeOfType(op.to)}}});
}

void writeOneHot(NodeWriter& w, const OneHot& op)
{
    if (computesExactly("OneHot", w.opset(), w.info(2).type))
        return w.finish("OneHot", w.inputs(), {{"axis", op.axis}});
    w.finish("Gather", {w.input(2), w.add("OneHot", {w.input(0), w.input(1), w.list({0, 1})}, {{"axis", op.axis}})});
}

void writeSuppression(NodeWriter& w, const Suppression& op)
{
    if (op.softness > 0 || w.node().output(1) != VariableId::None)
        fail("ONNX has no soft suppression, and gives no scores.");
    w.finish("NonMaxSuppression", w.inputs(), {{"center_point_box", flag(op.centered)}});
}

void writeRandom(NodeWriter& w, const Random& op)
{
    // onnxruntime draws only these two types.
    const ElementType drawn = op.type == ElementType::Float64 ? op.type : ElementType::Float32;
    Attributes attributes{{"dtype", int64_t{codeOfType(drawn)}},
                          {op.isNormal ? "mean" : "low", op.parameters[0]},
                          {op.isNormal ? "scale" : "high", op.parameters[1]}};
    if (!op.seed.empty())
        attributes.push_back({"seed", op.seed.front()});
    std::string type = op.isNormal ? "RandomNormal" : "RandomUniform";
    Names inputs;
    if (const auto shape = w.info(0).integers(); shape && !shape->empty()) {
        attributes.push_back({"shape", *shape});
    } else {
        type += "Like";
        inputs = {w.add("ConstantOfShape", {w.inputAsList(0)})};
    }
    if (drawn == op.type)
        return w.finish(type, inputs, attributes);
    w.finish("Cast", {w.add(type, inputs, attributes)}, {{"to", int64_t{codeOfType(op.type)}}});
}

} // namespace

bool writePlainOperator(NodeWriter& writer)
{
    return writeTwin(writer) || tryWriting(writer, writeCast, writeBitCast, writeOneHot, writeReshape, writeShapeOf,
                                           writeSplit, writeBlockShuffle, writeScatter, writeSuppression, writeRandom);
}

} // namespace axiscope::onnx_format
