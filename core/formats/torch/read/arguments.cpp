#include "core/formats/torch/read/arguments.h"

#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

std::string wordAt(const ProgramJson& code, const std::vector<std::string_view>& words)
{
    const int64_t index = integerOf(code);
    return index >= 0 && index < std::ssize(words) ? std::string(words[index]) : std::to_string(index);
}

int64_t wholeOf(const ProgramJson& value)
{
    return value.is_boolean() ? static_cast<int64_t>(value.get<bool>()) : integerOf(value);
}

template <class Convert>
auto listOf(const ProgramJson& items, Convert convert)
{
    std::vector<std::remove_cvref_t<decltype(convert(items))>> list;
    std::ranges::transform(itemsOf(items), std::back_inserter(list), convert);
    return list;
}

AttributeValue constantOf(const Union& given)
{
    const auto& [kind, value] = given;
    if (kind == "as_int" || kind == "as_bool")
        return wholeOf(value);
    if (kind == "as_float")
        return realOf(value);
    if (kind == "as_string" || kind == "as_operator")
        return textOf(value);
    if (kind == "as_ints" || kind == "as_bools")
        return listOf(value, wholeOf);
    if (kind == "as_floats")
        return listOf(value, realOf);
    if (kind == "as_strings")
        return listOf(value, textOf);
    if (kind == "as_scalar_type")
        return std::string(nameOf(partType(typeOf(value))));
    if (kind == "as_device")
        return textOf(value.at("type"));
    if (kind == "as_layout")
        return wordAt(value, {"unknown", "sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc", "mkldnn",
                              "strided"});
    if (kind == "as_memory_format")
        return wordAt(value, {"unknown", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format"});
    // No lowering takes this for a number, so the node is unsupported.
    return "<" + kind + ">";
}

} // namespace

AtenArgument::AtenArgument(const ProgramJson& argument)
{
    const Union given(argument);
    const std::string& kind = given.kind;
    const auto nameIn = [](const ProgramJson& tensor) {
        return tensor.contains("as_none") ? ""
                                          : textOf((tensor.contains("name") ? tensor : Union(tensor).value).at("name"));
    };
    if (kind == "as_graph") {
        graph = &given.value.at("graph");
        value = textOf(given.value.at("name"));
    } else if (isOneOf(kind, {"as_tensor", "as_optional_tensor", "as_custom_obj"})) {
        names = {nameIn(given.value)};
    } else if (isOneOf(kind, {"as_tensors", "as_optional_tensors"})) {
        names = listOf(given.value, nameIn);
    } else if (isOneOf(kind, {"as_sym_int", "as_sym_float", "as_sym_bool"})) {
        if (const Union number(given.value); number.kind == "as_name")
            names = {textOf(number.value)};
        else
            value = constantOf(number);
    } else if (isOneOf(kind, {"as_sym_ints", "as_sym_bools"})) {
        value = listOf(given.value, [&](const ProgramJson& item) {
            const Union number(item);
            return number.kind == "as_name" ? names.emplace_back(textOf(number.value))
                                            : std::to_string(wholeOf(number.value));
        });
        if (names.empty())
            value = listOf(given.value, [](const ProgramJson& item) { return wholeOf(Union(item).value); });
    } else if (kind != "as_none") {
        value = constantOf(given);
    }
}

} // namespace axiscope::torch_format
