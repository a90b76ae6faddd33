#pragma once

#include "core/run/input_roles.h"
#include "core/run/interpreter.h"

namespace axiscope {

using NamedTensors = std::map<std::string, Tensor>;

/// A name without its punctuation, for finding an input again after an export has replaced the characters that its
/// target doesn't allow.
std::string lettersAndDigits(std::string name);

/// The main graph's input of this name, or else the only one with its letters and digits. Null if there is none.
const Variable* findInput(const Graph& graph, const std::string& name);
/// As `findInput`, but throws a list of the inputs if there is none.
const Variable& inputNamed(const Graph& graph, const std::string& name);

/// The given tensors by their inputs, checked, and converted where nothing is lost.
Values givenInputs(const Graph& graph, const NamedTensors& given);

/// A value for every input: the given ones, then the defaults, and seeded random ones that suit their roles. Where the
/// model allows it, an extent that nothing fixes is 1 on the first axis, 64 in images and 8 elsewhere.
Values completeInputs(const Graph& graph, const NamedTensors& given, uint64_t seed = 0);
/// Roughly the arithmetic operations of a run on the inputs that `completeInputs` makes up.
double workOnInventedInputs(const Graph& graph);

} // namespace axiscope
