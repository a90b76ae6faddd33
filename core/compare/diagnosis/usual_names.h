#pragma once

#include "core/compare/diagnosis/confirmation.h"

namespace axiscope::compare {

/// Sentences that say what a cure amounts to in the words of those who build networks: an attention window, a channel
/// shuffle, the order of gates. They come from what the changed values are used as, and from how they change. The
/// hypothesis must not be adopted yet; it gives `cured` the values of `partner`.
std::string usualNameOf(ValueMatcher& matcher, Confirmer& confirmer, const Hypothesis& hypothesis, VariableId cured,
                        const Partner& partner);

} // namespace axiscope::compare
