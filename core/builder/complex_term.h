#pragma once

#include "core/builder/array_terms.h"

namespace axiscope {

/// Complex numbers by their two parts. A graph holds them as *pairs*: reals, with a last axis for those parts.
struct ComplexTerm {
    Term real;
    Term imaginary;

    /// Part 0 is the real one.
    static Term partOf(const Term& pairs, int64_t part)
    {
        return pairs.gathered(-1, Term::value(pairs.patch(), Tensor::of<int64_t>({}, {part})));
    }
    static ComplexTerm ofPairs(const Term& pairs) { return {partOf(pairs, 0), partOf(pairs, 1)}; }
    static ComplexTerm polar(const Term& length, const Term& angle)
    {
        return {length * angle.unary(ops::Unary::Function::Cos), length * angle.unary(ops::Unary::Function::Sin)};
    }

    Term pairs() const { return stacked(broadcastTogether({real, imaginary}), -1); }

    ComplexTerm operator*(const ComplexTerm& other) const
    {
        return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
    }
};

} // namespace axiscope
