#pragma once

#include "core/builder/term.h"

namespace axiscope {

/// One item of a subscript such as NumPy's `x[1:-1:2, 0, None, ...]`. By default it takes a whole axis.
struct Subscript {
    enum class Kind : uint8_t { Range, Index, NewAxis, Ellipsis };
    Kind kind = Kind::Range;
    /// Each bound is a list of one int64, which may be computed, or is absent. An index has only a start.
    Operand start = Term();
    Operand end = Term();
    int64_t step = 1;

    static Subscript range(std::optional<int64_t> start, std::optional<int64_t> end, int64_t step = 1);
    /// Drops the axis.
    static Subscript index(int64_t position) { return {Kind::Index, Dims{position}}; }
    static Subscript newAxis() { return {Kind::NewAxis}; }
    static Subscript ellipsis() { return {Kind::Ellipsis}; }
    /// Reads Python's "0:2:", "3", "None" or "...". Empty for any other text.
    static std::optional<Subscript> parse(std::string_view text);
};

/// NumPy's `x[items]`.
Term subscript(const Term& x, const std::vector<Subscript>& items);
/// One item for one axis. The other axes stay whole.
Term subscript(const Term& x, int64_t axis, const Subscript& item);

} // namespace axiscope
