#include "core/formats/torch/read/sizes.h"

#include "core/ops/binary.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

class FormulaParser {
public:
    FormulaParser(std::string_view text, const std::function<Extent(std::string_view)>& lookUp)
        : rest_(text), lookUp_(lookUp)
    {
    }

    Extent whole()
    {
        const Extent value = operation(0);
        return isBroken_ || !trimmed(rest_).empty() ? Extent::unknown() : value;
    }

private:
    using Function = ops::Binary::Function;
    static constexpr int deepest = 64;
    static constexpr int64_t highestPower = 8;
    static inline const std::vector<std::vector<std::string_view>> levels{
        {"or"}, {"and"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "//", "%"}};

    bool accept(std::string_view token)
    {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
        const bool isThere = !isBroken_ && rest_.starts_with(token);
        rest_.remove_prefix(isThere ? token.size() : 0);
        return isThere;
    }

    std::string_view takeUntil(size_t end)
    {
        const std::string_view taken = rest_.substr(0, end);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    static Extent applied(std::string_view name, const Extent& a, const Extent& b)
    {
        static const std::map<std::string_view, Function> comparisons{
            {"==", Function::Equal}, {"!=", Function::Equal},  {"<=", Function::LessEqual},
            {"<", Function::Less},   {">", Function::Greater}, {">=", Function::GreaterEqual}};
        if (comparisons.contains(name)) {
            const Extent holds = ops::Binary{comparisons.at(name)}.combine(a, b);
            return name == "!=" ? 1 - holds : holds;
        }
        if (isOneOf(name, {"Add", "+", "-"}))
            return name == "-" ? a - b : a + b;
        if (isOneOf(name, {"Mul", "*"}))
            return a * b;
        if (isOneOf(name, {"Min", "min", "and"}))
            return minimum(a, b);
        if (isOneOf(name, {"Max", "max", "or"}))
            return maximum(a, b);
        if (isOneOf(name, {"FloorDiv", "CleanDiv", "//"}) && b != 0)
            return floorDiv(a, b);
        if (isOneOf(name, {"Mod", "PythonMod", "%"}) && b != 0)
            return a - b * floorDiv(a, b);
        if (isOneOf(name, {"Pow", "PowByNatural"}) && b.isNumber() && b.number() >= 0 && b.number() <= highestPower)
            return product(Shape(static_cast<size_t>(b.number()), a));
        return Extent::unknown();
    }

    /// Operators of this `level` of precedence and above.
    Extent operation(size_t level)
    {
        if (level == levels.size()) {
            isBroken_ = isBroken_ || ++depth_ > deepest;
            const Extent value = isBroken_ ? Extent::unknown() : operand();
            --depth_;
            return value;
        }
        Extent value = operation(level + 1);
        for (auto token = levels[level].begin(); token != levels[level].end();) {
            if (accept(*token)) {
                value = applied(*token, value, operation(level + 1));
                token = levels[level].begin();
            } else {
                ++token;
            }
        }
        return value;
    }

    Extent operand()
    {
        if (accept("-"))
            return 0 - operation(levels.size());
        if (accept("Symbol('")) {
            const std::string name(takeUntil(rest_.find('\'')));
            takeUntil(rest_.find(')'));
            return accept(")") && isIdentifier(name) ? Extent::symbol(name) : Extent::unknown();
        }
        const std::string_view word = takeUntil(rest_.find_first_of(" (),+-*/%<>=!"));
        if (!accept("(")) {
            if (const auto number = parseInteger(word))
                return *number;
            return lookUp_ ? lookUp_(word) : Extent::unknown();
        }
        Extent value = operation(0);
        const bool isPlain = isOneOf(word, {"", "Integer"});
        if (!isPlain && !rest_.starts_with(","))
            value = Extent::unknown();
        while (accept(","))
            value = applied(word, value, operation(0));
        isBroken_ = !accept(")");
        return value;
    }

    std::string_view rest_;
    const std::function<Extent(std::string_view)>& lookUp_;
    int depth_ = 0;
    bool isBroken_ = false;
};

int64_t exampleOf(const ProgramJson& size)
{
    const Union given(size);
    if (given.kind == "as_int")
        return integerOf(given.value);
    if (const auto hint = given.value.find("hint"); hint != given.value.end() && hint->contains("as_int"))
        return integerOf(hint->at("as_int"));
    // A size that depends on the data has no example.
    const Extent extent = extentOf(size);
    std::set<std::string> names;
    extent.collectSymbols(names);
    SymbolValues values;
    for (const std::string& name : names)
        values[name] = 16;
    return extent.substituted(values).number();
}

} // namespace

Extent evaluated(std::string_view text, const std::function<Extent(std::string_view)>& lookUp)
{
    constexpr size_t longest = 10'000;
    return text.size() > longest ? Extent::unknown() : FormulaParser(text, lookUp).whole();
}

Extent extentOf(const ProgramJson& size)
{
    const Union given(size);
    return given.kind == "as_int" ? Extent(integerOf(given.value)) : evaluated(textOf(given.value.at("expr_str")));
}

StorageLayout placementOf(const ProgramJson& meta)
{
    StorageLayout placement{.offset = exampleOf(meta.at("storage_offset"))};
    std::ranges::transform(itemsOf(meta.at("sizes")), std::back_inserter(placement.dims), exampleOf);
    std::ranges::transform(itemsOf(meta.at("strides")), std::back_inserter(placement.strides), exampleOf);
    if (placement.dims.size() > largestRank || placement.strides.size() != placement.dims.size())
        refuse(fmt::format("a tensor has {} and {}.", counted(placement.dims.size(), "size"),
                           counted(placement.strides.size(), "stride")));
    return placement;
}

} // namespace axiscope::torch_format
