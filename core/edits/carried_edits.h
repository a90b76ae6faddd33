#pragma once

#include "core/edits/edit.h"
#include "core/lowering/dialect.h"

namespace axiscope {

struct CarriedEdits {
    std::vector<Edit> kept;
    /// Each names the attribute and the node, and says why.
    std::vector<std::string> dropped;
};

/// The edits made to `from`, for `to`, which is a newer version of its file. Both are source graphs with shapes. A node
/// is recognised by its operator and its name (without a name, by those of its outputs), if no other node has the same.
CarriedEdits carryEdits(const std::vector<Edit>& edits, const Graph& from, const Graph& to, const Dialects& dialects);
/// The edits made to `graph` but those at the `reverted` places. An edit that can't be made without them is dropped.
CarriedEdits withoutEdits(const std::vector<Edit>& edits, const std::set<size_t>& reverted, const Graph& graph,
                          const Dialects& dialects);

} // namespace axiscope
