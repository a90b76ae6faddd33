#pragma once

#include "core/lowering/edit_support.h"

namespace axiscope::tensorflow_format {

/// `type` is that of an operator, such as "Conv2D".
bool acceptsWindow(const PlacedWindow& placed, std::string_view type);
bool padsWith(Border border);

/// These two serve `EditSupport`.
bool acceptsEditedWindow(const SourceOperator& op, const PlacedWindow& placed, bool addsNodes);
void writeWindow(WindowRequest& node);

} // namespace axiscope::tensorflow_format
