#include "core/formats/keras/keras.h"
#include "core/formats/keras/windows.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

SourceOperator withAttribute(SourceOperator op, const std::string& name, const std::optional<AttributeValue>& given)
{
    if (!op.bodyNames.empty())
        throw Diagnostic("A nested model has no settings to change.", "Change a layer inside it.");
    // These decide which inputs and outputs the nodes have.
    if (name == "mask_zero" || name == "use_bias")
        throw Diagnostic(fmt::format("{} can't be changed.", quote(name)), "Change it in Keras, and save the model.");
    if (!given) {
        eraseAttribute(op.values, name);
        return op;
    }
    AttributeValue value = withTruthAsNumber(*given);
    const AttributeValue* existing = findAttribute(op.values, name);
    if (const auto* list = std::get_if<Dims>(existing)) {
        const Dims values = std::get<Dims>(convertedLike(*existing, name, value));
        // As in Keras, one number stands for all axes of a window.
        const bool isPerAxis = name.ends_with("size") || name == "strides" || name == "dilation_rate";
        value = values.size() == 1 && isPerAxis ? Dims(list->size(), values.front()) : values;
    } else if (std::get_if<double>(existing) != nullptr) {
        value = convertedLike(*existing, name, value);
    }
    // The settings of an activation that was a layer go with it.
    std::erase_if(op.values, [&](const Attribute& setting) { return setting.name.starts_with(name + "/"); });
    setAttribute(op.values, name, std::move(value));
    return op;
}

Attribute ownAttribute(const SourceOperator& op, Attribute canonical)
{
    // ELU, and Keras 2's LeakyReLU, call it alpha too.
    const bool hasAlpha = op.type == "ELU" || findAttribute(op.values, "alpha") != nullptr;
    if (canonical.name == "alpha" && (!hasAlpha || findAttribute(op.values, "negative_slope") != nullptr))
        canonical.name = "negative_slope";
    if (canonical.name == "from")
        canonical.name = "axes";
    if (canonical.name == "border")
        canonical.name = "mode";
    if (canonical.name != "method")
        return canonical;
    const auto& method = std::get<std::string>(canonical.value);
    return {"interpolation", method == "nearest" ? method : "bi" + method};
}

} // namespace

EditSupport editSupport()
{
    return {.withAttribute = withAttribute,
            .ownAttribute = ownAttribute,
            .acceptsWindow = acceptsEditedWindow,
            .writeWindow = writeWindow,
            .padsWith = padsWith,
            .prefersChannelsLast = true,
            .namesResults = true,
            .acceptsName = [](const std::string& name) { return name.find('/') == std::string::npos; },
            .nameRule = "Use no slash.",
            .namesConstants = false};
}

} // namespace axiscope::keras_format
