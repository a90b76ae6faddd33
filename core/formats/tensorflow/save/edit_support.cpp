#include "core/formats/tensorflow/tensorflow.h"
#include "core/formats/tensorflow/windows.h"

namespace axiscope::tensorflow_format {
namespace {

SourceOperator withAttribute(SourceOperator op, const std::string& name, const std::optional<AttributeValue>& given)
{
    static const std::set<std::string, std::less<>> lists{"dilations", "explicit_paddings", "ksize",  "ksizes",
                                                          "rates",     "squeeze_dims",      "strides"};
    static const std::set<std::string, std::less<>> reals{"alpha",           "beta", "bias", "epsilon", "max", "min",
                                                          "variance_epsilon"};
    if (!op.bodyNames.empty())
        throw Diagnostic("A loop's or a condition's attributes can't be changed.", "Change a node inside it.");
    if (!given) {
        eraseAttribute(op.values, name);
        return op;
    }
    const AttributeValue* existing = findAttribute(op.values, name);
    AttributeValue value = std::get_if<std::string>(existing) != nullptr ? *given : withTruthAsNumber(*given);
    if (existing != nullptr)
        value = convertedLike(*existing, name, value);
    else if (lists.contains(name) || reals.contains(name))
        value = convertedLike(lists.contains(name) ? AttributeValue(Dims()) : 0.0, name, value);
    // The file holds reals in 32 bits.
    if (auto* real = std::get_if<double>(&value))
        *real = static_cast<float>(*real);
    setAttribute(op.values, name, std::move(value));
    if (name == "explicit_paddings")
        setAttribute(op.values, "padding", std::string("EXPLICIT"));
    return op;
}

Attribute ownAttribute(const SourceOperator& op, Attribute canonical)
{
    return op.type == "MirrorPad" ? asMirrorMode(std::move(canonical)) : std::move(canonical);
}

bool acceptsName(const std::string& name)
{
    const auto isAllowed = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '/' || c == '-';
    };
    return std::ranges::all_of(name, isAllowed) && std::isalnum(static_cast<unsigned char>(name.front())) != 0;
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
            .acceptsName = acceptsName,
            .nameRule = "Begin with a letter or a digit, and use no other signs than _ . / and -."};
}

} // namespace axiscope::tensorflow_format
