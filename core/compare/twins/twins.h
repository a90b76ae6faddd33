#pragma once

#include "core/compare/comparison.h"

namespace axiscope::compare {

/// The nodes of the two files that do the same job. One file may have a convolution with its activation where the
/// other has three nodes, so each side is a run of nodes, in the sequence of computing.
struct Twins {
    /// Empty for a dump, and where a node has no twin.
    std::vector<NodeId> a;
    std::vector<NodeId> b;
    /// The comparison owns these.
    std::vector<const VariableMatch*> matches;
    const Difference* difference = nullptr;
};

/// Of a node of B's file, or if that is none, of a node of A's.
Twins twinsOf(const Comparison& comparison, NodeId inA, NodeId inB);

/// Of the twins of one node, which is `inB` or else `inA`, the node of the other file that is most like it. It may be
/// none.
NodeId counterpartIn(const Comparison& comparison, const Twins& twins, NodeId inA, NodeId inB);

/// The canonical nodes that these nodes of the file became, but for those that only measure, change the layout or
/// round.
std::vector<const Node*> workingPartsOf(const Analysis& analysis, const std::vector<NodeId>& nodes);
/// The parts of both twins, with those of the same operator side by side. Either of a pair may be null.
std::vector<std::pair<const Node*, const Node*>> pairedParts(const Comparison& comparison, const Twins& twins);
/// What the model makes of a result before it goes on: its quantized numbers, or for the sums of an integer layer,
/// their reals. Mostly that is the variable itself.
VariableId finishedFormOf(const Graph& canonical, VariableId variable);
/// Whether the variable is a constant, or only a rearranged or converted one.
bool isWeight(const Graph& canonical, VariableId variable);

} // namespace axiscope::compare
