#pragma once

#include "core/edits/edit.h"
#include "core/model/analysis.h"

namespace axiscope {

/// The edits that changed one setting of one node or variable, however many times.
struct ListedEdit {
    NodeId node = NodeId::None;
    /// The node or the variable, by its present name. All text is printable.
    std::string subject;
    /// "stride: 1,1 → 2,2".
    std::string change;
    /// Their places among all edits.
    std::set<size_t> indices;
};

/// In the sequence of their first edits. `edited` is `unedited` with these edits.
std::vector<ListedEdit> listEdits(const std::shared_ptr<const Analysis>& unedited,
                                  const std::shared_ptr<const Analysis>& edited, const std::vector<Edit>& edits);

} // namespace axiscope
