#pragma once

#include "core/lowering/edit_support.h"

namespace axiscope::tensorflow_format {

/// `type` is that of an operator, such as "Conv2D".
bool acceptsWindow(const PlacedWindow& placed, std::string_view type);
bool padsWith(Border border);
/// Translates a canonical pad's border into the attribute of a mirroring one. Any other attribute stays as it is.
Attribute asMirrorMode(Attribute canonical);

/// These two serve `EditSupport`.
bool acceptsEditedWindow(const SourceOperator& op, const PlacedWindow& placed, bool addsNodes);
void writeWindow(WindowRequest& node);

} // namespace axiscope::tensorflow_format
