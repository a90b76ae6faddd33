#pragma once

#include "core/ir/extent_formula.h"

#include <functional>
#include <span>

namespace axiscope {

/// The length of an axis: a number, an expression over symbols (`2*T+1`), or unknown. A symbol stands for any whole
/// number from 0 on.
///
/// An extent is shown as the formula that holds while no tensor is empty. Where that formula isn't always right, the
/// extent also has a formula for each *case*, that is, for each choice of symbols that are 0. So the length of `x[1:]`
/// is shown as `T-1`, and is 0 in the case T = 0.
class Extent {
public:
    /// Gets each operand's formula in one case. It returns nothing if the operator fails in that case.
    using CaseRule = std::function<std::optional<ExtentFormula>(std::span<const ExtentFormula>)>;
    struct Fraction;

    Extent() = default;
    Extent(int64_t number) : shown_(number) {} // NOLINT(google-explicit-constructor)
    static Extent unknown() { return {}; }
    static Extent symbol(const std::string& name) { return Extent(ExtentFormula::symbol(name)); }
    /// Applies the rule to the shown formulas, and in every case.
    static Extent byCases(const std::vector<Extent>& operands, const CaseRule& rule);
    /// Models compute extents in reals, as `ceil(H / 2)`. Until it is rounded, such a value is unknown, but keeps its
    /// fraction.
    static Extent of(const Fraction& fraction);

    /// Whether there is a formula to show.
    bool isKnown() const { return shown_.isKnown(); }
    /// Whether the shown formula is right in every case.
    bool isAlwaysAsShown() const { return cases_ == nullptr; }
    /// The same number in every case.
    bool isNumber() const { return shown_.isNumber() && isAlwaysAsShown(); }
    int64_t number() const { return shown_.number(); }
    /// The symbol's name, if this is shown as a lone symbol.
    std::optional<std::string> symbolName() const { return shown_.symbolName(); }
    /// The denominator is 1, unless this came from a fraction that may not be whole.
    Fraction fraction() const;

    /// Without its cases. This is for labels and axis names, and proves nothing about results.
    Extent shown() const { return Extent(shown_); }
    /// The same values, but shown as `other` is.
    Extent shownAs(const Extent& other) const;

    /// These hold in every case. False means "not proven".
    bool isAtLeast(const Extent& other) const;
    bool isSameAs(const Extent& other) const;
    /// The shown formulas are never equal, so a model that needs them equal is faulty. `T` differs from `2*T`, although
    /// both may be 0.
    bool differsFrom(const Extent& other) const { return shown_.differsFrom(other.shown_); }

    Extent substituted(const SymbolValues& values) const;
    /// Those of the shown formula.
    void collectSymbols(std::set<std::string>& names) const { shown_.collectSymbols(names); }
    std::string toString() const { return shown_.toString(); }

    /// Compares the spelling in every case, so unknown equals unknown.
    bool operator==(const Extent& other) const;

    friend Extent operator+(const Extent& a, const Extent& b);
    friend Extent operator*(const Extent& a, const Extent& b);
    friend Extent floorDiv(const Extent& a, const Extent& b);

private:
    struct Cases;

    explicit Extent(ExtentFormula shown) : shown_(std::move(shown)) {}

    ExtentFormula shown_;
    std::shared_ptr<const Cases> cases_;
    std::shared_ptr<const Fraction> fraction_;
};

struct Extent::Fraction {
    Extent numerator;
    int64_t denominator = 1;

    Extent roundedDown() const;
    Extent roundedUp() const;
    Extent truncated() const;
};

Extent operator+(const Extent& a, const Extent& b);
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
/// The quotients mean nothing where `b` is 0.
Extent floorDiv(const Extent& a, const Extent& b);
Extent ceilDiv(const Extent& a, const Extent& b);
Extent minimum(const Extent& a, const Extent& b);
Extent maximum(const Extent& a, const Extent& b);

} // namespace axiscope
