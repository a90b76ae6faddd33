#pragma once

#include "core/backends/kernels/generated_file.h"
#include "core/backends/plan/plan.h"

namespace axiscope::code {

/// "model.mjs", which describes the inputs and outputs and starts the network.
GeneratedFile modelModule(const Plan& plan, std::string_view backend, bool decodes, size_t storedBytes);
/// "model.d.mts". With `backends` to choose from, it is that of the loader.
GeneratedFile typeDeclarations(const Plan& plan, const std::vector<std::string>& backends = {});
/// "model.mjs" above a folder for each backend.
GeneratedFile loaderModule(const std::vector<std::string>& backends, bool hasOpenSizes);
/// What the user should know about changed names and types.
std::vector<std::string> interfaceNotices(const Plan& plan);

} // namespace axiscope::code
