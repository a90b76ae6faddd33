#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ops/sequence.h"

namespace axiscope::onnx_format {
namespace {

void lowerOptional(NodeLowering& node)
{
    // The reader describes a type in words, which end in its name.
    const std::string described = node.attribute("type", std::string());
    const auto type = parseElementType(described.substr(described.rfind(' ') + 1));
    node.become(ops::MakeSequence{{}, type.value_or(ElementType::Unknown), true});
}

void lowerSplitToSequence(NodeLowering& node)
{
    const ops::SplitToSequence op{{}, node.integer("axis", 0), node.flag("keepdims", true)};
    // PyTorch writes `unbind` so. The specification would ignore "keepdims" beside a size, but onnxruntime doesn't.
    const bool unbinds = !op.keepAxis && node.hasInput(1) && node.info(node.input(1)).rank() == 0U &&
                         node.info(node.input(1)).integers() == Dims{1};
    if (unbinds)
        node.term(0).then(op).give();
    else
        node.become(op);
}

/// From opset 18 on, the operators on optionals also take a plain value.
bool readsOptional(NodeLowering& node)
{
    return node.hasInput(0) && node.type(0) == ElementType::Optional;
}

Term lowerHasElement(NodeLowering& node)
{
    if (readsOptional(node))
        return node.term(0).then(ops::SequenceLength()).cast(ElementType::Bool);
    return Term::value(node, Tensor::scalar(ElementType::Bool, node.hasInput(0) ? 1 : 0));
}

Term lowerGetElement(NodeLowering& node, const Term& x)
{
    return readsOptional(node) ? x.then(ops::SequenceAt(), {Tensor::of<int64_t>({}, {0})}) : x;
}

} // namespace

void addSequenceLowerings(LoweringTable& table)
{
    table.rename("SequenceConstruct", ops::MakeSequence(), anyCount);
    table.add("SequenceEmpty", 0,
              [](NodeLowering& node) { node.become(ops::MakeSequence{{}, typeOfCode(node.integer("dtype", 1))}); });
    table.add("SplitToSequence", lowerSplitToSequence);
    table.rename("SequenceInsert", ops::SequenceInsert());
    table.rename("SequenceErase", ops::SequenceErase());
    table.rename("SequenceAt", ops::SequenceAt());
    table.rename("SequenceLength", ops::SequenceLength());
    table.add("ConcatFromSequence", [](NodeLowering& node) {
        node.become(ops::ConcatSequence{{}, node.required<int64_t>("axis"), node.flag("new_axis")});
    });
    table.add("Optional", lowerOptional);
    table.add("OptionalHasElement", lowerHasElement);
    table.add("OptionalGetElement", 1, lowerGetElement);
}

} // namespace axiscope::onnx_format
