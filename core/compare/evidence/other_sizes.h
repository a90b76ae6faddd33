#pragma once

#include "core/compare/diagnosis/model_pair.h"

namespace axiscope::compare {

/// Feeds like `first` that suit A: with every open length or image size changed, and with another batch.
std::vector<Feed> otherSizesThan(const ModelPair& pair, const Feed& first);

struct LongFeed {
    std::optional<Feed> feed;
    /// If the length that is called for would take too long to run.
    std::string limit;
};
/// A sequence long enough to reach the tables of positions and the thresholds, such as an attention's window, in which
/// the models differ. Where they differ in none, it is only as long as is cheap. Without `reachesAll`, it reaches those
/// of one model, which is quicker and mostly shows the fault.
LongFeed longFeedLike(const ModelPair& pair, const Feed& first, bool reachesAll);

} // namespace axiscope::compare
