#pragma once

#include "core/compare/twins/twins.h"
#include "core/run/trace.h"

namespace axiscope::compare {

/// A result or a weight of twins, in the canonical graphs. Either may be none.
struct VariablePair {
    /// "Result of conv", "Filter of conv"
    std::string title;
    VariableId a = VariableId::None;
    VariableId b = VariableId::None;
    /// In place of `a`.
    std::string nameInDump;
    /// From A's arrangement to B's, if the comparison has found it.
    std::optional<Alignment> alignment;
    /// The values themselves may be searched for an arrangement. They aren't where that could be the fault.
    bool mayBeRearranged = false;
};

/// The last result comes first, and the weights last.
std::vector<VariablePair> variablePairsOf(const Comparison& comparison, const Twins& twins);

/// Both models as they are, with their faults and their roundings, on the inputs that the verdict was found on.
struct PairedRuns {
    /// Either `a` or `dump` is null.
    std::shared_ptr<const Trace> a;
    std::shared_ptr<const NamedTensors> dump;
    std::shared_ptr<const Trace> b;
};
/// `b` is the comparison's B, or another analysis of the same graph.
PairedRuns runBoth(const Comparison& comparison, std::shared_ptr<const NamedTensors> dump, const Analysis& b,
                   const Progress& progress = {});

/// Real numbers, even where a model stores quantized ones.
struct ValuePair {
    /// Either is absent where it can't be had.
    Tensor a;
    Tensor b;
    /// B - A. Absent unless A's could be arranged as B's.
    Tensor difference;
    /// B's.
    Order order;
    /// Sentences on how A's values were arranged, and on why something is absent.
    std::vector<std::string> notes;
};
ValuePair valuesOf(const Comparison& comparison, const PairedRuns& runs, const VariablePair& pair,
                   const Progress& progress = {});

} // namespace axiscope::compare
