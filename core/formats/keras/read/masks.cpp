#include "core/formats/keras/read/masks.h"

#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

/// Whether the layer returns its input at inference. Keras 2's Identity gives a copy, which has no mask.
bool changesNothing(const KerasLayer& layer, int64_t generation)
{
    return layer.type.find("Dropout") != std::string::npos ||
           isOneOf(layer.type, {"ActivityRegularization", "GaussianNoise"}) ||
           (layer.type == "Identity" && generation == 3) ||
           (layer.type == "Activation" && layer.word("activation") == "linear");
}

bool keepsMask(const KerasLayer& layer, int64_t generation)
{
    return changesNothing(layer, generation) ||
           isOneOf(layer.type,
                   {"Activation", "BatchNormalization", "Dense", "ELU", "GroupNormalization", "LayerNormalization",
                    "LeakyReLU", "PReLU", "ReLU", "ThresholdedReLU", "UnitNormalization"}) ||
           (generation == 3 && isOneOf(layer.type, {"Normalization", "Rescaling"}));
}

/// Where a merged mask keeps the steps that any mask keeps, an input without a mask leaves the result without one.
MaskUse mergedMaskUse(const KerasLayer& layer, VariableIds masks, const KerasVersion& version)
{
    const bool keepsAny = version.mergesUnmaskedValues();
    const bool reads = keepsAny && isOneOf(layer.type, {"Multiply", "Maximum", "Minimum"});
    const size_t absent = std::erase(masks, VariableId::None);
    const bool alongSteps =
        layer.type == "Concatenate" && std::ranges::count(layer.settings, Attribute{"axis", int64_t{-1}}) == 0;
    if (masks.empty() || version.dropsMasksOfLists() || (keepsAny && absent > 0 && !alongSteps))
        return {reads};
    if (!alongSteps && std::ranges::count(masks, masks.front()) == std::ssize(masks))
        return {reads, false, masks.front()};
    return {true, true};
}

} // namespace

bool returnsItsInput(const KerasLayer& layer, const LayerCall& call, ElementType type, int64_t generation)
{
    if (!isOneOf(layer.type, {"ops.Cast", "ops.ConvertToTensor", "tf.cast", "tf.convert_to_tensor"}))
        return changesNothing(layer, generation) && layer.computeType() == type;
    const auto* wanted =
        std::get_if<std::string>(findAttribute(generation == 2 ? call.literals : layer.settings, "dtype"));
    return wanted == nullptr || parseElementType(*wanted) == type;
}

MaskUse maskUse(const KerasLayer& layer, const VariableIds& masks, const KerasVersion& version)
{
    const std::string& type = layer.type;
    const int64_t generation = version.generation;
    if (type == "Masking" || (type == "Embedding" && layer.isOn("mask_zero")))
        return {false, true};
    if (isOneOf(type, {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"}))
        return mergedMaskUse(layer, masks, version);
    if (layer.isRecurrent()) {
        const bool givesSteps = layer.isOn("return_sequences") || layer.isOn("layer/return_sequences");
        return {true, false, givesSteps ? masks.front() : VariableId::None};
    }
    if (type.ends_with("Attention") && !layer.hasHeads() && version.dropsMasksOfLists())
        return {true};
    if (type.ends_with("Attention") || type == "Softmax" || (type == "GroupNormalization" && generation == 2))
        return {true, false, masks.front()};
    return {type == "GlobalAveragePooling1D", false, keepsMask(layer, generation) ? masks.front() : VariableId::None};
}

} // namespace axiscope::keras_format
