#pragma once

#include "core/formats/format.h"

namespace axiscope {

/// The manual's page of operators, in Markdown: those that each dialect lowers, and the canonical ones.
std::string operatorReference(const Dialects& dialects);

} // namespace axiscope
