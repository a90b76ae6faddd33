#pragma once

#include "core/formats/format.h"
#include "core/ir/code_line.h"

// What a node records about the Python code that made it.
namespace axiscope::torch_format {

/// The modules of an `nn_module_stack`, without the model itself. Empty for a node that the exporter added.
std::optional<std::vector<ModuleName>> modulesIn(std::string_view stack);
/// The innermost line of a `stack_trace` that is not PyTorch's own, or else the innermost.
std::optional<CodeLine> codeLineIn(std::string_view trace);

} // namespace axiscope::torch_format
