#pragma once

#include "core/ir/attention_sites.h"

namespace axiscope {

/// Gives the names that follow from attention to axes that have none: T to its tokens, `heads`, `group` and `size`
/// inside it, and N or `windows` to its batch. Drops the sites whose tokens are channels.
void nameAttentionAxes(AxisWeb& web, std::vector<AttentionSite>& sites);

/// Inside attention, renames T as Tq where it counts only queries, and as Tk where it counts only keys. The two are
/// linked through the tokens that both come from, so these names don't spread, and are given last.
void tellQueriesFromKeys(AxisWeb& web, const std::vector<AttentionSite>& sites);

} // namespace axiscope
