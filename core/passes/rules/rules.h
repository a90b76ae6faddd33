#pragma once

#include "core/passes/pass.h"

// The optimizer's rules. All but the first six expect a node that `isPlain`, and so go through `firstOf`.
namespace axiscope::passes {

Proposal inlineBody(const Graph& graph, const Node& node);
Proposal unrollLoop(const Graph& graph, const Node& node);
Proposal resolveSequence(const Graph& graph, const Node& node);
Proposal foldConstants(const Graph& graph, const Node& node);
Proposal removeIdentity(const Graph& graph, const Node& node);
Proposal removeUnused(const Graph& graph, const Node& node);

Proposal foldReshapeTarget(const Graph& graph, const Node& node);
Proposal foldExpandTarget(const Graph& graph, const Node& node);
Proposal foldSliceBounds(const Graph& graph, const Node& node);
Proposal shortenMeasurement(const Graph& graph, const Node& node);

Proposal mergeReshapes(const Graph& graph, const Node& node);
Proposal mergeConcats(const Graph& graph, const Node& node);
Proposal mergeSplits(const Graph& graph, const Node& node);
Proposal mergeSlices(const Graph& graph, const Node& node);
Proposal cancelSplitAndConcat(const Graph& graph, const Node& node);
Proposal takePartsOfConcat(const Graph& graph, const Node& node);

Proposal mergeAffineChain(const Graph& graph, const Node& node);
Proposal absorbInverse(const Graph& graph, const Node& node);
Proposal mergeBounds(const Graph& graph, const Node& node);
Proposal mergeCasts(const Graph& graph, const Node& node);
Proposal dropExpand(const Graph& graph, const Node& node);

Proposal fuseIntoLayer(const Graph& graph, const Node& node);
Proposal fuseIntoNormalization(const Graph& graph, const Node& node);
Proposal foldBatchNorm(const Graph& graph, const Node& node);
Proposal fuseForwards(const Graph& graph, const Node& node);

Proposal resolvePadding(const Graph& graph, const Node& node);
Proposal mergePadIntoWindow(const Graph& graph, const Node& node);
Proposal mergePads(const Graph& graph, const Node& node);
Proposal splitPadding(const Graph& graph, const Node& node, bool asConcat);

Proposal mergeTransposes(const Graph& graph, const Node& node);
Proposal absorbTransposeBeforeFlatten(const Graph& graph, const Node& node);
Proposal absorbMatrixTranspose(const Graph& graph, const Node& node);

Proposal narrowWindow(const Graph& graph, const Node& node);
Proposal recogniseDilation(const Graph& graph, const Node& node);
Proposal recogniseActivation(const Graph& graph, const Node& node);
Proposal recogniseLayerNorm(const Graph& graph, const Node& node);
Proposal recogniseAttention(const Graph& graph, const Node& node);
Proposal recogniseRotaryEmbedding(const Graph& graph, const Node& node);

Proposal lowerConvolution(const Graph& graph, const Node& node);
Proposal lowerDeconvolution(const Graph& graph, const Node& node);
Proposal lowerSoftmax(const Graph& graph, const Node& node);
Proposal narrowFloat64(const Graph& graph, const Node& node);
Proposal dequantizeWeights(const Graph& graph, const Node& node);
Proposal removeRounding(const Graph& graph, const Node& node);

enum class Channels : uint8_t { First, Last };
Proposal reorderFilter(const Graph& graph, const Node& node, Channels channels);

// These survey the graph, and give the rule for one sweep.
Rule findDuplicates(const Graph& graph);
/// `rule`, but not downstream of a node whose inferred rank holds only while no tensor is empty, as that of
/// `squeeze(x[0:1])`. Most rewrites rely on ranks.
Rule sparingUsualRanks(Rule rule);
Rule planTransposes(const Graph& graph);
Rule planChannels(const Graph& graph, Channels channels);

} // namespace axiscope::passes
