#pragma once

#include "core/backends/fallback/script.h"
#include "core/ops/binary.h"
#include "core/ops/reduce.h"
#include "core/ops/unary.h"

// Operators' arithmetic as JavaScript functions. These throw for what has no exact spelling there.
namespace axiscope::fallback {

std::string formulaOf(Script& script, const ops::Unary& op);
std::string formulaOf(const ops::Binary& op, ElementType operands);
/// Takes a line of values.
std::string formulaOf(Script& script, ops::Reduce::Function function);

} // namespace axiscope::fallback
