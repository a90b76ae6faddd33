#pragma once

#include "core/builder/formulas.h"

// NumPy's functions on arrays, which several frameworks have as operators.
namespace axiscope {

/// `x` broadcast with the shape of `like`.
Term expandedLike(const Term& x, const Term& like);
/// The number, in the type and the shape of `like`.
Term filledLike(const Term& like, double value);
Terms broadcastTogether(Terms parts);

Term withAxisMoved(const Term& x, int64_t from, int64_t to);
/// Moves each cell along the axis by `shift`, a list of one item. What leaves at one end enters at the other.
Term rolled(const Term& x, int64_t axis, const Term& shift);
/// A square matrix for each row, with that row on its diagonal and `others` elsewhere.
Term diagonalMatrices(const Term& rows, const Term& others);

Term unequal(const Term& a, const Term& b);
/// The mean and the variance over some axes, which are dropped.
Terms momentsOf(const Term& x, const Dims& axes);
/// All axes of `x` but one.
Dims axesBut(const Term& x, int64_t axis);

} // namespace axiscope
