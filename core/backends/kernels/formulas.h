#pragma once

#include "core/backends/kernels/kernel.h"
#include "core/ir/operator.h"

namespace axiscope::code {

/// Every real is a float32, and everything else an int32. Throws for a type that can't be computed with.
Type storageOf(ElementType type);

/// Whether the type has integers that int32 lacks.
constexpr bool isWide(ElementType type)
{
    return type == ElementType::Int64 || type == ElementType::UInt32 || type == ElementType::UInt64;
}

/// One element of an elementwise operator's result, which is of the type `output`. An absent operand is empty.
Expression formulaOf(Writer& code, const Operator& op, const std::vector<std::optional<Expression>>& operands,
                     ElementType output);
/// Whether the last digit of a real operand can change the result by far more than its own last digit.
bool magnifiesRounding(const Operator& op);
/// The value as a tensor of this type would hold it: a narrow integer wraps, and a real of 16 bits is rounded. A real
/// that is beyond 32 bits in a wide type becomes the lowest or the highest int32, which the checks of a run reject.
Expression castTo(Writer& code, const Expression& value, ElementType type);
/// `a / b`, as exactly as a processor divides.
Expression divided(const Expression& a, const Expression& b);

} // namespace axiscope::code
