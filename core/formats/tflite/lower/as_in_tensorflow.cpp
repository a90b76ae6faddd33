// Most builtin operators are TensorFlow's under another name, and are lowered by its dialect.
#include "core/formats/tensorflow/tensorflow.h"
#include "core/formats/tflite/lower/lowering.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

/// Each entry is a builtin's name, TensorFlow's, and the options that TensorFlow has too. Where its attribute has
/// another name, that follows an equals sign.
constexpr auto arithmeticNamesakes = std::to_array<std::string_view>({
    "ABS Abs",
    "ADD AddV2",
    "ADD_N AddN",
    "ATAN2 Atan2",
    "BITWISE_XOR BitwiseXor",
    "BROADCAST_ARGS BroadcastArgs",
    "BUCKETIZE Bucketize boundaries",
    "CEIL Ceil",
    "COS Cos",
    "CUMSUM Cumsum exclusive reverse",
    "DIV Div",
    "ELU Elu",
    "EQUAL Equal",
    "EXP Exp",
    "FAKE_QUANT FakeQuantWithMinMaxArgs min max num_bits narrow_range",
    "FLOOR Floor",
    "FLOOR_DIV FloorDiv",
    "FLOOR_MOD FloorMod",
    "GREATER Greater",
    "GREATER_EQUAL GreaterEqual",
    "LEAKY_RELU LeakyRelu alpha",
    "LESS Less",
    "LESS_EQUAL LessEqual",
    "LOCAL_RESPONSE_NORMALIZATION LRN radius=depth_radius bias alpha beta",
    "LOG Log",
    "LOG_SOFTMAX LogSoftmax",
    "LOGICAL_AND LogicalAnd",
    "LOGICAL_NOT LogicalNot",
    "LOGICAL_OR LogicalOr",
    "LOGISTIC Sigmoid",
    "MEAN Mean keep_dims",
    "MUL Mul",
    "NEG Neg",
    "NOT_EQUAL NotEqual",
    "POW Pow",
    "RANGE Range",
    "REDUCE_ALL All keep_dims",
    "REDUCE_ANY Any keep_dims",
    "REDUCE_MAX Max keep_dims",
    "REDUCE_MIN Min keep_dims",
    "REDUCE_PROD Prod keep_dims",
    "RELU Relu",
    "RELU6 Relu6",
    "RESIZE_BILINEAR ResizeBilinear align_corners half_pixel_centers",
    "RIGHT_SHIFT RightShift",
    "ROUND Round",
    "RSQRT Rsqrt",
    "SIGN Sign",
    "SIN Sin",
    "SPACE_TO_BATCH_ND SpaceToBatchND",
    "SQRT Sqrt",
    "SQUARE Square",
    "SQUARED_DIFFERENCE SquaredDifference",
    "SUB Sub",
    "SUM Sum keep_dims",
    "TANH Tanh",
    "UNSORTED_SEGMENT_SUM UnsortedSegmentSum",
    "COMPLEX_ABS ComplexAbs complex_input=T",
    "REAL Real complex_input=T",
    "IMAG Imag complex_input=T",
});

/// Their kernels work on the stored numbers of a quantized tensor, and never look at its scale.
constexpr auto movingNamesakes = std::to_array<std::string_view>({
    "ARG_MAX ArgMax output_type",
    "ARG_MIN ArgMin output_type",
    "BATCH_TO_SPACE_ND BatchToSpaceND",
    "BROADCAST_TO BroadcastTo",
    "DEPTH_TO_SPACE DepthToSpace block_size",
    "EXPAND_DIMS ExpandDims",
    "FILL Fill",
    "GATHER_ND GatherNd",
    "MIRROR_PAD MirrorPad mode",
    "ONE_HOT OneHot axis",
    "PACK Pack axis",
    "RANK Rank",
    "RESIZE_NEAREST_NEIGHBOR ResizeNearestNeighbor align_corners half_pixel_centers",
    "REVERSE_SEQUENCE ReverseSequence seq_dim batch_dim",
    "REVERSE_V2 ReverseV2",
    "SCATTER_ND ScatterNd",
    "SHAPE Shape out_type",
    "SLICE Slice",
    "SPACE_TO_DEPTH SpaceToDepth block_size",
    "SPLIT Split num_splits=num_split",
    "SPLIT_V SplitV num_splits=num_split",
    "SQUEEZE Squeeze squeeze_dims",
    "STRIDED_SLICE StridedSlice begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask complex_input=T",
    "TILE Tile",
    "TRANSPOSE Transpose",
    "UNPACK Unpack num axis",
    "WHERE Where",
    "ZEROS_LIKE ZerosLike",
});

/// So do these. But where all scales are the same they may as well choose among reals, which passes can see through.
constexpr auto choosingNamesakes =
    std::to_array<std::string_view>({"MAXIMUM Maximum", "MINIMUM Minimum", "SELECT Select", "SELECT_V2 SelectV2"});

/// A node that gives reals dequantizes its inputs like any other.
bool keepsStoredNumbers(const OnReals& op)
{
    return !isFloat(op.typeOfOutput());
}

bool mixesScales(const OnReals& op)
{
    const auto ofResult = op.quantization(TensorRole::Output, 0);
    return std::ranges::any_of(sequence(0, op.node.inputs().size()), [&](size_t input) {
        const auto stated = op.quantization(TensorRole::Input, input);
        return stated && stated != ofResult;
    });
}

Terms operandsOf(const OnReals& op, bool areStored)
{
    Terms operands;
    for (size_t i = 0; i < op.node.inputs().size(); ++i)
        operands.push_back(areStored && op.node.hasInput(i) ? op.node.term(i) : op[i]);
    return operands;
}

void giveAll(const OnReals& op, const Terms& results, bool areStored)
{
    for (size_t i = 0; i < results.size(); ++i)
        areStored ? results[i].give(i) : op.give(results[i], i);
}

void addNamesake(LoweringTable& table, std::string_view entry, bool (*takesStored)(const OnReals&))
{
    const std::vector<std::string> words = split(entry, ' ');
    table.add(words[0], anyCount, [words, takesStored](const OnReals& op) {
        Attributes attributes;
        for (const std::string& option : std::span(words).subspan(2)) {
            const size_t sign = option.find('=');
            if (const AttributeValue* value = op.node.attribute(option.substr(0, sign)))
                attributes.push_back({sign == std::string::npos ? option : option.substr(sign + 1), *value});
        }
        const bool areStored = takesStored != nullptr && takesStored(op);
        giveAll(op,
                asInTensorFlow(op.node, words[1], operandsOf(op, areStored), attributes, op.node.node().outputs.size()),
                areStored);
    });
}

void lowerReshape(const OnReals& op)
{
    NodeLowering& node = op.node;
    const Dims stated = node.attribute("new_shape", Dims());
    const bool hasList = node.hasInput(1) && node.info(node.input(1)).rank().value_or(1) == 1;
    // Old files can't hold an empty list, and write [0] for a scalar's shape.
    Term shape = hasList ? node.term(1) : Term::value(node, Tensor::list(stated == Dims{0} ? Dims() : stated));
    if (node.attribute("complex_input") != nullptr && isFloat(node.type(0)))
        shape = joined(node, {shape.folded().cast(ElementType::Int64), shape.list({2})});
    asInTensorFlow(node, "Reshape", {node.term(0), shape}).front().give();
}

/// Among stored numbers, the zero point stands for 0.
Term lowerPad(const OnReals& op, const Term& x, const Term& amounts)
{
    Term fill = op.node.term(2);
    if (const auto stated = op.quantization(TensorRole::Output, 0); !fill && stated && !stated->isCentred())
        fill = Term::value(op.node, stated->zero);
    return (fill ? asInTensorFlow(op.node, "PadV2", {x, amounts, fill.folded().reshaped({})})
                 : asInTensorFlow(op.node, "Pad", {x, amounts}))
        .front();
}

void lowerConcatenation(const OnReals& op)
{
    const bool areStored = !mixesScales(op) && op.node.attribute("fused_activation_function") == nullptr;
    giveAll(op, {concatenated(operandsOf(op, areStored), op.node.integer("axis", 0))}, areStored);
}

void lowerGather(const OnReals& op)
{
    const bool areStored = keepsStoredNumbers(op);
    Terms operands = operandsOf(op, areStored);
    operands.push_back(operands[0].list({op.node.integer("axis", 0)}));
    giveAll(op, asInTensorFlow(op.node, "GatherV2", operands, {{"batch_dims", op.node.integer("batch_dims", 0)}}),
            areStored);
}

void lowerTopK(const OnReals& op, const Term& x, const Term& count)
{
    const Attributes type{{"index_type", std::string(nameOf(op.typeOfOutput(1)))}};
    giveAll(op, asInTensorFlow(op.node, "TopKV2", {x, count}, type, 2), true);
}

void lowerSuppression(const OnReals& op)
{
    const bool hasSigma = op.node.source().type.ends_with('5');
    // Unlike TensorFlow's, its soft suppression drops the boxes beyond the threshold too.
    if (const Tensor sigma = hasSigma ? op[5].info().value : Tensor::list({0});
        !sigma.isPresent() || sigma.count() != 1 || sigma.reals() != std::vector{0.0})
        op.node.decline("soft suppression");
    giveAll(op,
            asInTensorFlow(op.node, hasSigma ? "NonMaxSuppressionV5" : "NonMaxSuppressionV4", operandsOf(op, false),
                           {{"pad_to_max_output_size", int64_t{1}}}, hasSigma ? 3 : 2),
            false);
}

/// The converter writes a transform along one axis as one along two, the first of length 1.
Term lowerFourierTransform(NodeLowering& node, const Term& x, const Term& lengths)
{
    const Dims known = lengths.info().integers().value_or(Dims());
    if (known.size() != 2 || known[0] != 1 || x.shape()[axisPosition(-2, x.rank())] != 1)
        node.decline("a transform along two axes, or of a length that is computed");
    if (const Extent& samples = x.shape().back(); samples.isNumber() && samples.number() < known[1])
        node.decline("fewer samples than the transform's length");
    return asInTensorFlow(node, "RFFT", {x, x.list({known[1]})}).front();
}

} // namespace

Terms asInTensorFlow(NodeLowering& node, const std::string& type, const Terms& inputs, Attributes attributes,
                     size_t outputs)
{
    static const Dialect tensorflow = tensorflow_format::dialect();
    // TensorFlow's node is lowered in a graph of its own, and what it becomes is then added to the patch.
    Graph graph;
    Node twin{.id = graph.newNodeId(), .op = SourceOperator{tensorflow.name, type, 0, std::move(attributes)}};
    std::map<VariableId, Term> terms{{VariableId::None, Term()}};
    for (const Term& input : inputs) {
        terms[twin.inputs.emplace_back(graph.newVariableId())] = input;
        graph.put(Variable{.id = twin.inputs.back(), .info = input.info()});
    }
    for (size_t i = 0; i < outputs; ++i)
        graph.put(Variable{.id = twin.outputs.emplace_back(graph.newVariableId()), .producer = twin.id});
    const Patch lowered = tensorflow.lowerings.at(type)(graph, twin);

    const auto termOf = [&](VariableId id) {
        if (!terms.contains(id))
            terms[id] = Term::constant(node, lowered.info(id).value);
        return terms[id];
    };
    for (const Node& added : lowered.addedNodes()) {
        std::vector<Operand> operands;
        std::ranges::transform(added.inputs, std::back_inserter(operands), termOf);
        const Terms results = outputsOf(node, added.op, operands, added.outputs.size());
        for (size_t i = 0; i < results.size(); ++i)
            terms[added.outputs[i]] = results[i];
    }
    Terms results(outputs);
    for (const Patch::Replacement& replacement : lowered.replacements())
        results[std::ranges::find(twin.outputs, replacement.old) - twin.outputs.begin()] = termOf(replacement.with);
    return results;
}

void addTensorFlowLowerings(LoweringTable& table)
{
    for (const std::string_view entry : arithmeticNamesakes)
        addNamesake(table, entry, nullptr);
    for (const std::string_view entry : movingNamesakes)
        addNamesake(table, entry, keepsStoredNumbers);
    for (const std::string_view entry : choosingNamesakes)
        addNamesake(table, entry, mixesScales);
    table.add("RESHAPE", anyCount, lowerReshape);
    table.add("PAD PADV2", anyCount, lowerPad);
    table.add("CONCATENATION", anyCount, lowerConcatenation);
    table.add("GATHER", 2, lowerGather);
    table.add("TOPK_V2", 2, lowerTopK);
    table.add("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", lowerSuppression);
    table.add("MATRIX_DIAG", 1, [](NodeLowering& node, const Term& x) {
        return asInTensorFlow(node, "MatrixDiagV3", {x, x.list({0}), x.list({-1}), x.list({-1}), x.like(0)}).front();
    });
    table.add("RFFT2D", 2, lowerFourierTransform);
}

} // namespace axiscope::tflite_format
