#include "core/formats/nnef/read/value.h"

#include "core/support/text.h"

#include <cmath>

namespace axiscope::nnef_format {
namespace {

constexpr size_t heaviestValue = size_t{1} << 22U;
constexpr size_t deepestValue = 32;

void requireBearable(double weight)
{
    if (weight > heaviestValue)
        fail("An array or a string may have at most {} items.", withThousands(heaviestValue));
}

int64_t lengthOf(const Value& sequence)
{
    const auto* text = sequence.as<std::string>();
    return text != nullptr ? std::ssize(*text) : std::ssize(sequence.items());
}

int64_t wholeNumber(double value)
{
    if (!(std::abs(value) < 0x1p62))
        fail("{} is too large for an integer.", spellReal(value));
    return static_cast<int64_t>(value);
}

template <class T>
std::optional<Value> compare(std::string_view symbol, const T& a, const T& b)
{
    if (symbol == "<" || symbol == ">=")
        return Value(symbol == "<" ? a < b : a >= b);
    if (symbol == ">" || symbol == "<=")
        return Value(symbol == ">" ? a > b : a <= b);
    return std::nullopt;
}

template <class T>
std::optional<Value> calculate(std::string_view symbol, const T& a, const T& b)
{
    if (symbol == "+" || symbol == "-")
        return Value(symbol == "+" ? a + b : a - b);
    if (symbol == "*")
        return Value(a * b);
    if constexpr (std::is_same_v<T, Extent>) {
        return symbol == "/" && b != 0 ? std::optional(Value(floorDiv(a, b))) : std::nullopt;
    } else if constexpr (std::is_integral_v<T>) {
        if (symbol == "/" && b == 0)
            fail("An integer is divided by zero.");
        if (symbol == "/")
            return Value(b == -1 ? -a : a / b);
        if (symbol == "^")
            return Value(wholeNumber(std::pow(static_cast<double>(a), static_cast<double>(b))));
        return compare(symbol, a, b);
    } else {
        return symbol == "/" || symbol == "^" ? Value(symbol == "/" ? a / b : std::pow(a, b)) : compare(symbol, a, b);
    }
}

template <class Sequence>
std::optional<Sequence> combine(std::string_view symbol, const Sequence& left, const Sequence* right,
                                const int64_t* times)
{
    Sequence result;
    if (symbol == "+" && right != nullptr) {
        requireBearable(static_cast<double>(left.size() + right->size()));
        result = left;
        result.insert(result.end(), right->begin(), right->end());
        return result;
    }
    if (symbol != "*" || times == nullptr || *times < 0)
        return std::nullopt;
    requireBearable(static_cast<double>(left.size()) * static_cast<double>(*times));
    for (int64_t i = 0; i < *times && !left.empty(); ++i)
        result.insert(result.end(), left.begin(), left.end());
    return result;
}

std::optional<Value> tryBinary(std::string_view symbol, const Value& left, const Value& right)
{
    if (left.as<Extent>() != nullptr || right.as<Extent>() != nullptr)
        return calculate(symbol, extentOf(left), extentOf(right));
    if (symbol == "in")
        return Value(std::ranges::count(right.items(), left) > 0);
    if ((symbol == "==" || symbol == "!=") && left.kind() == right.kind())
        return Value((left == right) == (symbol == "=="));
    if (symbol == "&&" || symbol == "||")
        return Value(symbol == "&&" ? left.get<bool>() && right.get<bool>() : left.get<bool>() || right.get<bool>());
    if (left.as<int64_t>() != nullptr && right.as<int64_t>() != nullptr)
        return calculate(symbol, left.get<int64_t>(), right.get<int64_t>());
    if (left.as<double>() != nullptr && right.as<double>() != nullptr)
        return calculate(symbol, left.get<double>(), right.get<double>());
    if (left.as<bool>() != nullptr && right.as<bool>() != nullptr)
        return compare(symbol, left.get<bool>(), right.get<bool>());
    if (const auto* text = left.as<std::string>()) {
        if (const auto joined = combine(symbol, *text, right.as<std::string>(), right.as<int64_t>()))
            return Value(*joined);
        return right.as<std::string>() != nullptr ? compare(symbol, *text, right.get<std::string>()) : std::nullopt;
    }
    if (left.isArray()) {
        if (auto items = combine(symbol, left.items(), right.isArray() ? &right.items() : nullptr, right.as<int64_t>()))
            return Value::array(std::move(*items));
    }
    return std::nullopt;
}

double numberOf(const Value& value)
{
    if (const auto* text = value.as<std::string>()) {
        if (const auto number = parseReal(*text))
            return *number;
        fail("{} is not a number.", quote(*text));
    }
    if (const auto* truth = value.as<bool>())
        return *truth ? 1 : 0;
    return value.as<int64_t>() != nullptr ? static_cast<double>(value.get<int64_t>()) : value.get<double>();
}

} // namespace

Value Value::integers(const Dims& values)
{
    return array(Items(values.begin(), values.end()));
}

Value Value::sequenceOf(Items items, bool isTuple)
{
    Sequence sequence{nullptr, isTuple};
    for (const Value& item : items) {
        sequence.weight += item.weight();
        if (const auto* inner = item.as<Sequence>())
            sequence.depth = std::max(sequence.depth, inner->depth + 1);
    }
    requireBearable(static_cast<double>(sequence.weight - 1));
    if (sequence.depth > deepestValue)
        fail("Arrays and tuples may be nested at most {} deep.", deepestValue);
    sequence.items = std::make_shared<const Items>(std::move(items));
    return Value(std::move(sequence));
}

const Value::Items& Value::items() const
{
    if (as<Sequence>() == nullptr)
        refuse("an array");
    return *as<Sequence>()->items;
}

Value::Items Value::leaves() const
{
    if (as<Sequence>() == nullptr)
        return {*this};
    Items all;
    for (const Value& item : items())
        std::ranges::move(item.leaves(), std::back_inserter(all));
    return all;
}

size_t Value::weight() const
{
    if (const auto* text = as<std::string>())
        return 1 + text->size() / 16;
    return as<Sequence>() != nullptr ? as<Sequence>()->weight : 1;
}

std::string_view Value::kind() const
{
    constexpr auto kinds = std::to_array<std::string_view>(
        {"an integer", "a scalar", "a logical", "a string", "a tensor", "an array", "a symbol"});
    return isTuple() ? "a tuple" : kinds[content_.index()];
}

std::string Value::spelled() const
{
    if (as<Sequence>() != nullptr)
        return (isTuple() ? "(" : "[") + join(items(), ", ", std::mem_fn(&Value::spelled)) + (isTuple() ? ")" : "]");
    if (const auto* text = as<std::string>())
        return "'" + join(*text, "", [](char c) { return std::string(c == '\'' || c == '\\' ? "\\" : "") + c; }) + "'";
    if (const auto* truth = as<bool>())
        return *truth ? "true" : "false";
    if (isTensor())
        return "…";
    return as<double>() != nullptr ? spellScalar(get<double>()) : extentOf(*this).toString();
}

bool Value::operator==(const Value& other) const
{
    return content_ == other.content_;
}

void Value::refuse(std::string_view wanted) const
{
    fail("Expected {}, but found {}.", wanted, kind());
}

Value applyUnary(std::string_view symbol, const Value& operand)
{
    if (symbol == "!")
        return Value(!operand.get<bool>());
    if (const auto* whole = operand.as<int64_t>())
        return Value(symbol == "-" ? -*whole : *whole);
    return Value(symbol == "-" ? -operand.get<double>() : operand.get<double>());
}

Value applyBinary(std::string_view symbol, const Value& left, const Value& right)
{
    if (auto result = tryBinary(symbol, left, right))
        return std::move(*result);
    fail("The operator {} doesn't take {} and {}.", symbol, left.kind(), right.kind());
}

Value applyBuiltin(std::string_view name, const Value& argument)
{
    const auto* text = argument.as<std::string>();
    if (name == "length_of")
        return Value(lengthOf(argument));
    if (name == "range_of")
        return Value::integers(sequence(0, static_cast<size_t>(lengthOf(argument))));
    if (name == "string")
        return text != nullptr ? argument : Value(argument.spelled());
    if (name == "logical")
        return Value(text != nullptr ? !text->empty() : numberOf(argument) != 0);
    return name == "integer" ? Value(wholeNumber(numberOf(argument))) : Value(numberOf(argument));
}

Value itemOf(const Value& sequence, int64_t index)
{
    const int64_t length = lengthOf(sequence);
    if (index < -length || index >= length)
        fail("There is no item {} among {}.", index, length);
    index += index < 0 ? length : 0;
    return sequence.as<std::string>() != nullptr ? rangeOf(sequence, index, index + 1) : sequence.items()[index];
}

Value rangeOf(const Value& sequence, int64_t begin, std::optional<int64_t> end)
{
    const int64_t length = lengthOf(sequence);
    const int64_t first = begin < 0 ? begin + length : begin;
    const int64_t last = end.value_or(length) + (end.value_or(0) < 0 ? length : 0);
    if (first < 0 || last < 0 || first > length || last > length)
        fail("The range {}:{} is outside of {}.", begin, end.value_or(length),
             counted(static_cast<size_t>(length), "item"));
    const int64_t count = std::max<int64_t>(last - first, 0);
    if (const auto* text = sequence.as<std::string>())
        return Value(text->substr(first, count));
    return Value::array({sequence.items().begin() + first, sequence.items().begin() + first + count});
}

Extent extentOf(const Value& value)
{
    if (const auto* extent = value.as<Extent>())
        return *extent;
    return value.isTensor() ? Extent::unknown() : value.get<int64_t>();
}

std::string spellScalar(double value)
{
    if (!std::isfinite(value))
        fail("NNEF has no way to write the number {}.", spellReal(value));
    const std::string text = displayReal(value);
    const bool exact = static_cast<float>(parseReal(text).value_or(0)) == static_cast<float>(value);
    const std::string digits = exact ? text : spellReal(value);
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

} // namespace axiscope::nnef_format
