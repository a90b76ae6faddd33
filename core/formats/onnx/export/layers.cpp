#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/spellings.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ops/all.h"

namespace axiscope::onnx_format {
namespace {

using namespace ops;

void writeReduce(NodeWriter& w, const Reduce& op)
{
    const std::string type = spelled(op.function, reduceSpellings);
    if (w.opset() >= 18 || op.function == Reduce::Function::Sum)
        return w.finish(type, {w.input(0), w.inputAsList(1)},
                        {{"keepdims", flag(op.keepAxes)}, {"noop_with_empty_axes", flag(op.emptyKeepsAll)}});
    // Before opset 18, the axes are an attribute, and none stand for all.
    const Dims axes = w.hasInput(1) ? w.integers(1) : Dims();
    if (axes.empty() && op.emptyKeepsAll)
        return w.finish(type, {w.add("Unsqueeze", {w.input(0), w.list({0})})},
                        {{"axes", Dims{0}}, {"keepdims", flag(false)}});
    Attributes attributes{{"keepdims", flag(op.keepAxes)}};
    if (!axes.empty())
        attributes.push_back({"axes", axes});
    w.finish(type, {w.input(0)}, attributes);
}

void writeMatMul(NodeWriter& w, const MatMul& op)
{
    const bool matrices = w.info(0).rank() == 2 && w.info(1).rank() == 2 && isFloat(w.info(0).type);
    if (matrices && (op.transposeA || op.transposeB || w.hasInput(2)))
        return w.finish("Gemm", w.inputs(), {{"transA", flag(op.transposeA)}, {"transB", flag(op.transposeB)}});
    // onnxruntime's optimizer merges a Transpose into a MatMul, for which it then has no float64 kernel.
    if (const size_t a = w.info(0).rank().value_or(0), b = w.info(1).rank().value_or(0);
        w.info(0).type == ElementType::Float64 && std::min(a, b) >= 2 && (a == b || std::min(a, b) == 2)) {
        const auto batch = [](size_t rank) { return rank > 2 ? "..." : ""; };
        const std::string equation = fmt::format("{}{},{}{}->{}ik", batch(a), op.transposeA ? "ji" : "ij", batch(b),
                                                 op.transposeB ? "kj" : "jk", batch(std::max(a, b)));
        const std::string product = w.add("Einsum", {w.input(0), w.input(1)}, {{"equation", equation}});
        return w.setOutput(0, w.hasInput(2) ? w.add("Add", {product, w.input(2)}) : product);
    }
    Names factors;
    for (const auto& [index, swapped] : {std::pair(size_t{0}, op.transposeA), {1, op.transposeB}}) {
        Dims from = sequence(0, swapped ? w.rank(index) : 0);
        if (from.size() >= 2)
            std::swap(from.back(), from[from.size() - 2]);
        factors.push_back(w.transposed(w.input(index), from));
    }
    if (w.hasInput(2))
        return w.finish("Add", {w.add("MatMul", factors), w.input(2)});
    w.finish("MatMul", factors);
}

void writeBatchNorm(NodeWriter& w, const BatchNorm& op)
{
    if (op.axis == 1 || w.rank(0) == 1)
        return w.finish("BatchNormalization", w.inputs(), {{"epsilon", op.epsilon}});
    Dims swapped = sequence(0, w.rank(0));
    std::swap(swapped[1], swapped[axisPosition(op.axis, swapped.size())]);
    Names operands = w.inputs();
    operands[0] = w.transposed(operands[0], swapped);
    w.setOutput(0, w.transposed(w.add("BatchNormalization", operands, {{"epsilon", op.epsilon}}), swapped));
}

void writeGroupNorm(NodeWriter& w, const GroupNorm& op)
{
    if (op.groups == 0)
        return w.finish("InstanceNormalization", w.inputs(), {{"epsilon", op.epsilon}});
    // ONNX defines the variance as E[x²] - E[x]², which cancels in float32.
    w.finish("GroupNormalization", w.inputs(),
             {{"epsilon", op.epsilon},
              {"num_groups", op.groups},
              {"stash_type", int64_t{codeOfType(ElementType::Float64)}}});
}

void writeGlobalPool(NodeWriter& w, const GlobalPool& op)
{
    const WindowLayout layout(op.order, op.asPool(Dims(op.order.size(), 1)).window);
    finishIn(w, layout, "Global" + spelled(op.function, poolSpellings), {w.transposed(w.input(0), layout.toStandard())},
             {});
}

void writeRecurrent(NodeWriter& w, const Recurrent& op)
{
    const Extent units = w.rank(2) == 3 ? w.info(2).shape.value()[2] : Extent::unknown();
    if (!units.isNumber())
        fail("The number of hidden units is unknown.");
    Attributes attributes{{"hidden_size", units.number()},
                          {"direction", spelled(op.direction, Recurrent::directionNames)}};
    std::vector<std::string> activations;
    std::vector<double> alphas;
    std::vector<double> betas;
    const size_t roles = op.activations.empty() ? 0 : static_cast<size_t>(op.cell) + 1;
    for (int64_t direction = 0; direction < op.directions(); ++direction) {
        for (size_t role = 0; role < roles; ++role) {
            const Unary activation = op.activation(direction, role);
            activations.emplace_back(findSpelling(activation.function)->type);
            if (activation.function >= Unary::Function::LeakyRelu)
                alphas.push_back(activation.alpha);
            if (activation.function >= Unary::Function::Selu)
                betas.push_back(activation.beta);
        }
    }
    for (const auto& [wanted, attribute] : {std::pair(!activations.empty(), Attribute{"activations", activations}),
                                            {!alphas.empty(), {"activation_alpha", alphas}},
                                            {!betas.empty(), {"activation_beta", betas}},
                                            {op.clip > 0, {"clip", op.clip}},
                                            {op.coupled, {"input_forget", int64_t{1}}},
                                            {op.resetAfter, {"linear_before_reset", int64_t{1}}}}) {
        if (wanted)
            attributes.push_back(attribute);
    }
    Names operands = w.inputs();
    if (!op.batchFirst)
        return w.finish(spelled(op.cell, recurrentSpellings), operands, attributes);
    // The attribute "layout" says the same, but onnxruntime refuses it.
    for (const size_t index : {0, 5, 6}) {
        if (w.hasInput(index))
            operands[index] = w.transposed(operands[index], {1, 0, 2});
    }
    const Names results =
        w.addWithOutputs(spelled(op.cell, recurrentSpellings), operands, attributes, w.node().outputs.size());
    for (size_t i = 0; i < results.size(); ++i)
        w.setOutput(i, w.transposed(results[i], i == 0 ? Dims{2, 0, 1, 3} : Dims{1, 0, 2}));
}

} // namespace

bool writeLayer(NodeWriter& writer)
{
    return tryWriting(writer, writeReduce, writeGlobalPool, writeMatMul, writeBatchNorm, writeGroupNorm,
                      writeRecurrent);
}

} // namespace axiscope::onnx_format
