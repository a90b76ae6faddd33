#pragma once

#include "core/formats/plugin.h"

namespace axiscope::torch_format {

constexpr std::string_view dialectName = "torch";

/// The .pt2 archives that torch.export.save writes.
FormatPlugin plugin();
Dialect dialect();
EditSupport editSupport();

} // namespace axiscope::torch_format
