#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace axiscope {

using SymbolValues = std::map<std::string, int64_t>;

/// The length of an axis: a number, an expression over symbols (`2*T+1`), or unknown.
/// A symbol stands for a whole number of at least 1. Arithmetic that overflows or grows unwieldy gives unknown.
class Extent {
public:
    Extent() = default;
    Extent(int64_t number) : number_(number), known_(true) {} // NOLINT(google-explicit-constructor)
    static Extent unknown() { return {}; }
    static Extent symbol(const std::string& name);

    bool isKnown() const { return known_; }
    bool isNumber() const { return known_ && terms_ == nullptr; }
    int64_t number() const { return number_; }
    /// The symbol's name, if this is a lone symbol.
    std::optional<std::string> symbolName() const;

    /// Holds for every value of the symbols. False means "not proven".
    bool isAtLeast(const Extent& other) const;
    bool isSameAs(const Extent& other) const { return known_ && *this == other; }
    bool differsFrom(const Extent& other) const;

    Extent substituted(const SymbolValues& values) const;
    void collectSymbols(std::set<std::string>& names) const;
    std::string toString() const;

    /// Compares the spelling, so unknown equals unknown.
    bool operator==(const Extent& other) const;

    friend Extent operator+(const Extent& a, const Extent& b);
    friend Extent operator*(const Extent& a, const Extent& b);
    friend Extent floorDiv(const Extent& a, const Extent& b);
    friend Extent minimum(const Extent& a, const Extent& b);
    friend Extent maximum(const Extent& a, const Extent& b);

private:
    struct Atom;
    struct Term;
    struct Algebra;

    int64_t number_ = 0;
    bool known_ = false;
    std::shared_ptr<const std::vector<Term>> terms_;
};

Extent operator+(const Extent& a, const Extent& b);
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
Extent floorDiv(const Extent& a, const Extent& b);
Extent ceilDiv(const Extent& a, const Extent& b);
Extent minimum(const Extent& a, const Extent& b);
Extent maximum(const Extent& a, const Extent& b);

} // namespace axiscope
