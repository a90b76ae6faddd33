#pragma once

#include "core/compare/diagnosis/model_pair.h"

namespace axiscope::compare {

/// Whether a repaired B gives A's outputs.
using RepairTest = std::function<bool(const std::shared_ptr<const Analysis>&)>;

TrialChanges changesOf(const std::vector<Fault>& faults);
/// Lists the faults as the comparison's differences, and joins their changes into its repair. Edits keep the rest of
/// the file as it is, so they are tried first. `inputs` are B's.
void repairFaults(Comparison& comparison, std::vector<Fault> faults, const ComparedModel& b, const Values& inputs,
                  const RepairTest& holds, const Progress& progress);

/// The same for faults that were found on the first of the feeds. A repair that holds for no other size is withdrawn.
void repairForAllSizes(const ModelPair& pair, Comparison& comparison, std::vector<Fault>& faults,
                       const std::vector<Feed>& feeds);

} // namespace axiscope::compare
