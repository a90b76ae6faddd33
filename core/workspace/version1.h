#pragma once

#include "core/workspace/workspace.h"

namespace axiscope {

/// Version 1 names panels by their titles, has no modes or levels, and always shows the graph.
void upgradeFromVersion1(Workspace& workspace);

} // namespace axiscope
