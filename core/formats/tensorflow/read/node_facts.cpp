#include "core/formats/tensorflow/read/node_facts.h"

#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

constexpr int64_t mostParts = 1 << 16;

/// Lists and complex numbers have other shapes here than in TensorFlow, and these nodes may give them.
bool mayGiveStandIns(const proto::NodeDef& node)
{
    const std::string& type = node.op();
    const ElementType elements = typeOf(attributeOf(node, "T").type());
    return type.starts_with("TensorList") || type.starts_with("TensorArray") ||
           isOneOf(type, {"Complex", "Identity", "IdentityN", "Merge", "RFFT", "Switch"}) ||
           elements == ElementType::Complex64 || elements == ElementType::Complex128;
}

} // namespace

bool isVariable(std::string_view type)
{
    return isOneOf(type, {"VarHandleOp", "Variable", "VariableV2"});
}

bool isPlaceholder(std::string_view type)
{
    return isOneOf(type, {"Placeholder", "PlaceholderV2"});
}

bool changesVariable(std::string_view type)
{
    return type.starts_with("Assign") || type.starts_with("ResourceScatter") || type.starts_with("ResourceApply") ||
           type.starts_with("Apply") || type == "ResourceStridedSliceAssign";
}

int statedOutputs(const proto::NodeDef& node)
{
    const std::string& type = node.op();
    if (isOneOf(type, {"Split", "SplitV", "Unpack"}))
        return static_cast<int>(
            std::clamp<int64_t>(attributeOf(node, type == "Unpack" ? "num" : "num_split").i(), 1, mostParts));
    if (isOneOf(type, {"IdentityN", "ShapeN"}))
        return static_cast<int>(
            std::ranges::count_if(node.input(), [](const std::string& input) { return !input.starts_with('^'); }));
    if (isOneOf(type, {"MaxPoolWithArgmax", "TopKV2", "TensorArrayV3"}))
        return 2;
    const bool givesNothing =
        isOneOf(type, {"Assert", "DisableCopyOnRead", "MergeV2Checkpoints", "NoOp", "PrintV2", "SaveV2"}) ||
        (changesVariable(type) && (type.starts_with("Resource") || type.ends_with("VariableOp")));
    return givesNothing ? 0 : 1;
}

TensorInfo declaredOutput(const proto::NodeDef& node, int output)
{
    const auto& notes = attributeOf(node, "_output_shapes").list().shape();
    const TensorInfo noted{ElementType::Unknown,
                           output < notes.size() && !mayGiveStandIns(node) ? shapeFrom(notes[output]) : std::nullopt};
    const auto count = [&](std::string_view name) {
        const int64_t value = attributeOf(node, name).i();
        return value > 0 ? Extent(value) : Extent::unknown();
    };
    if (node.op() == "DecodeWav" && output == 0)
        return {ElementType::Float32, Shape{count("desired_samples"), count("desired_channels")}};
    if (node.op() == "DecodeWav")
        return {ElementType::Int32, Shape()};
    if (isOneOf(node.op(), {"DecodeBmp", "DecodeJpeg", "DecodePng"}))
        return {attributeOf(node, "dtype").type() == proto::DT_UINT16 ? ElementType::UInt16 : ElementType::UInt8,
                Shape{Extent::unknown(), Extent::unknown(), count("channels")}};
    return noted;
}

} // namespace axiscope::tensorflow_format
