#include "core/formats/torch/read/schema.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

const ProgramJson::object_t::value_type& onlyMember(const ProgramJson& object)
{
    if (!object.is_object() || object.size() != 1)
        refuse("a value doesn't say what kind it is.");
    return *object.get_ref<const ProgramJson::object_t&>().begin();
}

} // namespace

void refuse(const std::string& cause)
{
    throw Diagnostic("The program is damaged: " + cause, "Download it again, or save it again with torch.export.save.");
}

std::string causeOf(const ProgramJson::exception& error)
{
    constexpr size_t longest = 200;
    const std::string_view message = error.what();
    return printable(message.substr(message.find(']') + 2, longest)) + ".";
}

int64_t integerOf(const ProgramJson& value)
{
    if (!value.is_number_integer() || (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX))
        refuse("a value that must be a whole number of 64 bits is not.");
    return value.get<int64_t>();
}

double realOf(const ProgramJson& value)
{
    if (!value.is_string())
        return value.get<double>();
    if (!isOneOf(textOf(value), {"Infinity", "-Infinity", "NaN"}))
        refuse(fmt::format("{} is not a number.", quote(textOf(value))));
    return value == "NaN" ? NAN : value == "Infinity" ? HUGE_VAL : -HUGE_VAL;
}

const std::string& textOf(const ProgramJson& value)
{
    return value.get_ref<const std::string&>();
}

const ProgramJson::array_t& itemsOf(const ProgramJson& value)
{
    return value.get_ref<const ProgramJson::array_t&>();
}

ElementType typeOf(const ProgramJson& code)
{
    using enum ElementType;
    static const std::map<int64_t, ElementType> types{
        {1, UInt8},   {2, Int8},          {3, Int16},       {4, Int32},           {5, Int64},           {6, Float16},
        {7, Float32}, {8, Float64},       {10, Complex64},  {11, Complex128},     {12, Bool},           {13, BFloat16},
        {28, UInt16}, {29, Float8E4M3FN}, {30, Float8E5M2}, {31, Float8E4M3FNUZ}, {32, Float8E5M2FNUZ},
    };
    const auto found = types.find(integerOf(code));
    return found == types.end() ? Unknown : found->second;
}

ElementType partType(ElementType type)
{
    return type == ElementType::Complex64    ? ElementType::Float32
           : type == ElementType::Complex128 ? ElementType::Float64
                                             : type;
}

Union::Union(const ProgramJson& object) : kind(onlyMember(object).first), value(onlyMember(object).second) {}

bool StorageLayout::isContiguous() const
{
    double expected = 1;
    for (size_t i = dims.size(); i-- > 0; expected *= static_cast<double>(dims[i])) {
        if (dims[i] != 1 && static_cast<double>(strides[i]) != expected)
            return std::ranges::count(dims, 0) > 0;
    }
    return true;
}

} // namespace axiscope::torch_format
