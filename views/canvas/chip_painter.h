#pragma once

#include "views/canvas/scene_style.h"
#include "views/canvas/surface.h"
#include "views/theme.h"

namespace axiscope {

/// Paints an axis as its name and its extent on a patch of its colour. A note on a shape is a chip that is not
/// `filled`.
void paintChip(Surface& surface, SceneStyle& style, const Theme& theme, const QRectF& chip,
               const ShapeLabel::Axis& axis, bool filled);

} // namespace axiscope
