#include "core/formats/keras/read/config_values.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

struct Numbers {
    std::vector<double> reals;
    Dims integers;
    bool areWhole = true;

    /// False if there is anything but numbers.
    bool collect(const Json& wrapped, bool allowNone)
    {
        const Json& value = unwrapped(wrapped);
        if (value.is_array())
            return std::all_of(value.begin(), value.end(), [&](const Json& item) { return collect(item, allowNone); });
        if (!value.is_number() && !value.is_boolean() && !(allowNone && value.is_null()))
            return false;
        const bool isReal = value.is_number_float();
        integers.push_back(value.is_boolean() ? int64_t{value.get<bool>()}
                                              : (value.is_number_integer() ? value.get<int64_t>() : -1));
        reals.push_back(isReal ? value.get<double>() : static_cast<double>(integers.back()));
        areWhole = areWhole && !isReal;
        return true;
    }
};

std::optional<AttributeValue> plainValue(const Json& value)
{
    if (value.is_string())
        return value.get<std::string>();
    if (Numbers numbers; !value.is_null() && numbers.collect(value, true)) {
        if (value.is_array())
            return numbers.areWhole ? AttributeValue(numbers.integers) : numbers.reals;
        return numbers.areWhole ? AttributeValue(numbers.integers[0]) : numbers.reals[0];
    }
    return std::nullopt;
}

/// For what has no meaning to Axiscope, such as a Lambda's code.
std::string excerpt(const Json& value)
{
    constexpr size_t longest = 200;
    const std::string text = spellJson(value);
    return fmt::format("{:.{}}{}", text, longest, text.size() > longest ? "…" : "");
}

bool isArrayObject(const Json& value)
{
    const std::string kind = textOf(value, "class_name");
    return kind == "__numpy__" || kind == "__tensor__";
}

void addSetting(const std::string& name, const Json& wrapped, Attributes& settings)
{
    const Json& value = unwrapped(wrapped);
    const std::string className = textOf(value, "class_name");
    const Json& config = member(value, "config");
    if (value.is_null())
        return;
    const bool isTable = value.is_array() && !value.empty() && value.front().is_array() &&
                         (name == "scale" || name == "offset" || name == "mean" || name == "variance");
    if (const Tensor tensor = isTable || isArrayObject(value) ? tensorOf(value) : Tensor(); tensor.isPresent()) {
        settings.push_back({name, tensor});
    } else if (auto plain = plainValue(value)) {
        settings.push_back({name, std::move(*plain)});
    } else if (className.ends_with("Policy")) {
        const std::string mode = textOf(config, "mode");
        settings.push_back({name, textOf(config, mode.empty() ? "name" : "source_name")});
        if (!mode.empty())
            settings.push_back({name.substr(0, name.rfind('/') + 1) + "quantization_mode", mode});
    } else if (concernsTraining(name) && !className.empty()) {
        settings.push_back({name, className});
    } else if (className == "function" && config.is_string()) {
        settings.push_back({name, "custom " + config.get<std::string>()});
    } else if (!className.empty() && !className.starts_with("__") && config.is_object()) {
        settings.push_back({name, (isBuiltIn(value) ? "" : "custom ") + className});
        addSettings(config, name + "/", settings);
    } else if (value.is_array() && value.front().contains("class_name")) {
        for (size_t i = 0; i < value.size(); ++i)
            addSetting(fmt::format("{}/{}", name, i), value[i], settings);
    } else {
        settings.push_back({name, excerpt(value)});
    }
}

/// Empty for an item that is not part of a plain subscript.
std::optional<std::string> subscriptItem(const Json& item)
{
    if (item.is_null() || item.is_number_integer())
        return item.is_null() ? "None" : item.dump();
    if (textOf(item, "class_name") == "__ellipsis__")
        return "...";
    const Json& range = textOf(item, "class_name") == "__slice__" ? member(item, "config") : item;
    if (!range.contains("start"))
        return std::nullopt;
    std::vector<std::string> parts;
    for (const char* key : {"start", "stop", "step"}) {
        const Json& part = member(range, key);
        if (!part.is_null() && !part.is_number_integer())
            return std::nullopt;
        parts.push_back(part.is_null() ? "" : part.dump());
    }
    if (parts.back().empty())
        parts.pop_back();
    return join(parts, ":");
}

} // namespace

const Json& unwrapped(const Json& value)
{
    const std::string kind = value.is_object() ? textOf(value, "class_name") : "";
    if (kind != "__tuple__" && kind != "TensorShape")
        return value; // NOLINT(bugprone-return-const-ref-from-parameter): it is part of a document that lives on.
    const Json& config = member(value, "config");
    return value.contains("items") ? member(value, "items") : (config.is_array() ? config : member(config, "value"));
}

bool isBuiltIn(const Json& entry)
{
    const std::string module = textOf(entry, "module");
    const std::string package = module.substr(0, module.find('.'));
    // A subclass of one of Keras' classes has no module, but a registered name.
    if (package.empty())
        return textOf(entry, "registered_name").empty();
    return package == "keras" || package == "tf_keras" || package == "tensorflow";
}

bool concernsTraining(std::string_view key)
{
    return key.ends_with("_initializer") || key.ends_with("_regularizer") || key.ends_with("_constraint");
}

void addSettings(const Json& config, const std::string& prefix, Attributes& settings)
{
    if (!config.is_object())
        return;
    // What shapes the result comes first, where a reader looks.
    for (const bool late : {false, true}) {
        for (const auto& [key, value] : config.items()) {
            if (key != "name" && late == (concernsTraining(key) || key == "trainable" || key == "dtype"))
                addSetting(prefix + key, value, settings);
        }
    }
}

std::optional<AttributeValue> literalOf(const Json& wrapped)
{
    const Json& value = unwrapped(wrapped);
    if (value.is_null())
        return std::nullopt;
    if (const Tensor tensor = tensorOf(value); tensor.isPresent())
        return tensor.rank() > 1 || isArrayObject(value) ? tensor : plainValue(value);
    if (value.is_string())
        return value.get<std::string>();
    std::vector<std::string> items;
    for (const Json& item : value.is_array() ? value : Json::array({value})) {
        const auto spelled = subscriptItem(item);
        if (!spelled)
            return excerpt(value);
        items.push_back(*spelled);
    }
    return join(items, ", ");
}

Tensor tensorOf(const Json& wrapped)
{
    const Json& holder = unwrapped(wrapped);
    const Json& value = isArrayObject(holder) ? member(member(holder, "config"), "value") : holder;
    Numbers numbers;
    if (!numbers.collect(value, false))
        return {};
    Dims dims;
    const Json* level = &value;
    for (; level != nullptr && level->is_array(); level = level->empty() ? nullptr : &unwrapped(level->front()))
        dims.push_back(std::ssize(*level));
    if (dims.size() > largestRank || elementCount(dims) != std::ssize(numbers.reals))
        return {};
    const Tensor tensor = numbers.areWhole ? Tensor::of(dims, numbers.integers) : Tensor::of(dims, numbers.reals);
    const auto stated = parseElementType(textOf(member(holder, "config"), "dtype"));
    return stated && isComputable(*stated) ? tensor.cast(*stated) : tensor;
}

Json nestedLists(const Tensor& tensor)
{
    std::vector<Json> items;
    if (isFloat(tensor.type())) {
        std::ranges::copy(tensor.reals(), std::back_inserter(items));
    } else {
        for (const int64_t value : tensor.integers())
            items.push_back(tensor.type() == ElementType::Bool ? Json(value != 0) : Json(value));
    }
    for (size_t axis = tensor.rank(); axis-- > 0;) {
        const int64_t length = tensor.dims()[axis];
        std::vector<Json> rows(static_cast<size_t>(elementCount(std::span(tensor.dims()).first(axis))), Json::array());
        for (size_t i = 0; i < items.size(); ++i)
            rows[i / static_cast<size_t>(length)].push_back(std::move(items[i]));
        items = std::move(rows);
    }
    return items.front();
}

MaybeShape shapeOf(const Json& wrapped)
{
    const Json& value = unwrapped(wrapped);
    if (!value.is_array() || value.size() > largestRank)
        return std::nullopt;
    Shape shape;
    for (const Json& extent : value) {
        if (!extent.is_null() && !extent.is_number_integer())
            return std::nullopt;
        shape.push_back(extent.is_null() || extent.get<int64_t>() < 0 ? Extent() : Extent(extent.get<int64_t>()));
    }
    return shape;
}

Json jsonOf(const Shape& shape)
{
    Json extents = Json::array();
    for (const Extent& extent : shape)
        extents.push_back(extent.isNumber() ? Json(extent.number()) : Json());
    return extents;
}

} // namespace axiscope::keras_format
