#pragma once

#include "core/builder/term.h"

// The heads and masks of attention. B is the batch, H the heads, D the channels of one head, T the queries and S the
// keys. Every extent may be a symbol, which may be 0.
namespace axiscope {

/// Turns …×T×(H·D) into …×H×T×D, or with `stepsFirst` into …×T×H×D. Throws unless the heads divide the channels.
Term splitHeads(const Term& x, int64_t heads, bool stepsFirst = false);
/// The reverse of `splitHeads`.
Term joinHeads(const Term& x, bool stepsFirst = false);
/// Turns …×T×H×D into …×H×T×D, and back.
Term swappedHeadsAndSteps(const Term& x);

/// T×S booleans that are true where query t sees key s, which is where s ≤ t + offset. With a `window` above 0, it sees
/// only the last so many of those keys. `queries` and `keys` are T and S, as `Term::extent` gives them.
///
/// `offset` is the number of keys in the cache, and is absent for none. It is an integer of any shape that broadcasts
/// to T×1, so that B×1×1×1 gives a mask of B×1×T×S.
Term causalMask(const Term& queries, const Term& keys, const Term& offset = {}, int64_t window = 0);
/// B×1×1×S booleans that are true for the first `lengths[b]` keys.
Term paddingMask(const Term& keys, const Term& lengths);
/// A mask that hides what either of these hides. Each is absent, boolean, or holds numbers to add to the scores. Where
/// only one is boolean, the keys that it hides get `hidden`.
Term combinedMasks(const Term& a, const Term& b, double hidden);

} // namespace axiscope
