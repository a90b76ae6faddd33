#include "core/ir/extent.h"

#include <algorithm>
#include <array>

namespace axiscope {

/// A formula for each choice of `symbols` that are 0. Bit `i` of its index says whether symbol `i` is.
struct Extent::Cases {
    using Symbols = std::set<std::string>;
    /// Each symbol doubles the work.
    static constexpr size_t mostSymbols = 6;

    Symbols symbols;
    std::vector<ExtentFormula> formulas;

    static Symbols symbolsOf(std::span<const Extent> extents)
    {
        Symbols symbols;
        for (const Extent& extent : extents) {
            extent.collectSymbols(symbols);
            if (extent.cases_ != nullptr)
                symbols.insert(extent.cases_->symbols.begin(), extent.cases_->symbols.end());
        }
        return symbols;
    }

    /// In the sequence of `formulas`.
    static std::vector<SymbolValues> choicesOf(const Symbols& symbols)
    {
        std::vector<SymbolValues> choices(1);
        for (const std::string& symbol : symbols) {
            for (size_t i = 0, count = choices.size(); i < count; ++i) {
                choices.push_back(choices[i]);
                choices.back()[symbol] = 0;
            }
        }
        return choices;
    }

    /// The formula for these values, if all other symbols are at least 1.
    static ExtentFormula formulaAt(const Extent& extent, const SymbolValues& values)
    {
        const ExtentFormula* formula = &extent.shown_;
        if (extent.cases_ != nullptr) {
            size_t index = 0;
            size_t bit = 1;
            for (const std::string& symbol : extent.cases_->symbols) {
                index += values.contains(symbol) && values.at(symbol) == 0 ? bit : 0;
                bit *= 2;
            }
            formula = &extent.cases_->formulas[index];
        }
        return formula->substituted(values);
    }

    /// `formulaFor` gives the formula where some symbols are 0, or nothing if any will do.
    template <class FormulaFor>
    static Extent tabulated(const ExtentFormula& shown, const Symbols& symbols, const FormulaFor& formulaFor)
    {
        Extent result(shown);
        if (!shown.isKnown())
            return result;
        if (symbols.size() > mostSymbols) {
            result.cases_ = std::make_shared<const Cases>(Cases{{}, {ExtentFormula::unknown()}});
            return result;
        }
        Cases cases{symbols, {}};
        bool differs = false;
        for (const SymbolValues& zeros : choicesOf(symbols)) {
            const ExtentFormula expected = formulaAt(result, zeros);
            cases.formulas.push_back(std::optional<ExtentFormula>(formulaFor(zeros)).value_or(expected));
            differs = differs || cases.formulas.back() != expected;
        }
        if (differs)
            result.cases_ = std::make_shared<const Cases>(std::move(cases));
        return result;
    }

    template <class Relation>
    static bool alwaysHolds(const Extent& a, const Extent& b, const Relation& relation)
    {
        const Symbols symbols = symbolsOf(std::array{a, b});
        return symbols.size() <= mostSymbols && std::ranges::all_of(choicesOf(symbols), [&](const SymbolValues& zeros) {
                   return std::invoke(relation, formulaAt(a, zeros), formulaAt(b, zeros));
               });
    }
};

Extent Extent::byCases(const std::vector<Extent>& operands, const CaseRule& rule)
{
    std::vector<ExtentFormula> formulas(operands.size());
    std::ranges::transform(operands, formulas.begin(), &Extent::shown_);
    const ExtentFormula shown = rule(formulas).value_or(ExtentFormula::unknown());
    if (std::ranges::all_of(operands, &Extent::isNumber))
        return Extent(shown);
    return Cases::tabulated(shown, Cases::symbolsOf(operands), [&](const SymbolValues& zeros) {
        std::ranges::transform(operands, formulas.begin(),
                               [&](const Extent& operand) { return Cases::formulaAt(operand, zeros); });
        return rule(formulas);
    });
}

Extent Extent::of(const Fraction& fraction)
{
    // With a larger one, a real might be rounded to a whole number that the fraction only comes near.
    constexpr int64_t largestDenominator = 1024;
    if (Extent whole = fraction.roundedDown(); (whole * fraction.denominator).isSameAs(fraction.numerator))
        return whole;
    Extent result;
    if (fraction.numerator.isKnown() && fraction.denominator <= largestDenominator)
        result.fraction_ = std::make_shared<const Fraction>(fraction);
    return result;
}

Extent::Fraction Extent::fraction() const
{
    return fraction_ != nullptr ? *fraction_ : Fraction{*this};
}

Extent Extent::Fraction::roundedDown() const
{
    return floorDiv(numerator, denominator);
}

Extent Extent::Fraction::roundedUp() const
{
    return ceilDiv(numerator, denominator);
}

Extent Extent::Fraction::truncated() const
{
    if (denominator == 1)
        return numerator;
    return floorDiv(maximum(numerator, 0), denominator) - floorDiv(maximum(0 - numerator, 0), denominator);
}

Extent Extent::shownAs(const Extent& other) const
{
    if (shown_ == other.shown_)
        return *this;
    return Cases::tabulated(other.shown_, Cases::symbolsOf(std::array{*this, other.shown()}),
                            [&](const SymbolValues& zeros) { return Cases::formulaAt(*this, zeros); });
}

bool Extent::isAtLeast(const Extent& other) const
{
    if (!shown_.isAtLeast(other.shown_))
        return false;
    if (isNumber() && other.isNumber())
        return true;
    return (isAlwaysAsShown() && other.isAlwaysAsShown() && (shown_ - other.shown_).hasOnlyPositiveTerms()) ||
           Cases::alwaysHolds(*this, other, &ExtentFormula::isAtLeast);
}

bool Extent::isSameAs(const Extent& other) const
{
    return isKnown() && *this == other &&
           (isAlwaysAsShown() || std::ranges::all_of(cases_->formulas, &ExtentFormula::isKnown));
}

Extent Extent::substituted(const SymbolValues& values) const
{
    if (isAlwaysAsShown())
        return Extent(shown_.substituted(values));
    Cases::Symbols open = Cases::symbolsOf({this, 1});
    std::erase_if(open, [&](const std::string& symbol) { return values.contains(symbol); });
    const ExtentFormula exact = Cases::formulaAt(*this, values);
    return Cases::tabulated(exact.isKnown() ? exact : shown_.substituted(values), open, [&](SymbolValues zeros) {
        zeros.insert(values.begin(), values.end());
        return Cases::formulaAt(*this, zeros);
    });
}

bool Extent::operator==(const Extent& other) const
{
    if (shown_ != other.shown_ || isAlwaysAsShown() != other.isAlwaysAsShown())
        return false;
    return cases_ == other.cases_ ||
           (cases_->symbols == other.cases_->symbols ? cases_->formulas == other.cases_->formulas
                                                     : Cases::alwaysHolds(*this, other, std::equal_to()));
}

// Sums, products and quotients are simplified by identities that hold at 0 as well, so they bring no cases of their
// own.

Extent operator+(const Extent& a, const Extent& b)
{
    if (a.isAlwaysAsShown() && b.isAlwaysAsShown())
        return Extent(a.shown_ + b.shown_);
    return Extent::byCases({a, b}, [](auto terms) { return terms[0] + terms[1]; });
}

Extent operator-(const Extent& a, const Extent& b)
{
    return a + b * -1;
}

Extent operator*(const Extent& a, const Extent& b)
{
    if (a.isAlwaysAsShown() && b.isAlwaysAsShown())
        return Extent(a.shown_ * b.shown_);
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    return Extent::byCases({a, b}, [](auto factors) { return factors[0] * factors[1]; });
}

Extent floorDiv(const Extent& a, const Extent& b)
{
    if (a.isAlwaysAsShown() && b.isAlwaysAsShown())
        return Extent(floorDiv(a.shown_, b.shown_));
    return Extent::byCases(
        {a, b}, [](auto both) { return both[1] == 0 ? std::nullopt : std::optional(floorDiv(both[0], both[1])); });
}

Extent ceilDiv(const Extent& a, const Extent& b)
{
    if (b.isAtLeast(1))
        return floorDiv(a + b - 1, b);
    return Extent::byCases(
        {a, b}, [](auto both) { return both[1] == 0 ? std::nullopt : std::optional(ceilDiv(both[0], both[1])); });
}

Extent minimum(const Extent& a, const Extent& b)
{
    return Extent::byCases({a, b}, [](auto both) { return minimum(both[0], both[1]); });
}

Extent maximum(const Extent& a, const Extent& b)
{
    return Extent::byCases({a, b}, [](auto both) { return maximum(both[0], both[1]); });
}

} // namespace axiscope
