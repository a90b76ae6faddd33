#include "core/formats/onnx/lower/runtime/runtime.h"

#include "core/formats/onnx/lower/runtime/parts.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/reshape.h"

namespace axiscope::onnx_format {
namespace {

/// The weights are in blocks of as many channels as fit a register, and nothing in the file says how many that is.
void declineBlockedLayout(NodeLowering& /*node*/)
{
    throw Declined(Problem::Kind::Unsupported,
                   "onnxruntime laid its data out for one processor, which the file doesn't name. Optimize the "
                   "original model again, at the level ORT_ENABLE_EXTENDED.");
}

/// ONNX has adopted these since.
void addForerunners(LoweringTable& table)
{
    addContributed(table, "Range", {0, 1}, [](NodeLowering& node) {
        const Term step = node.hasInput(2) ? node.term(2) : node.term(0).like(1);
        return node.term(0).then(ops::Range(), {node.term(1), step});
    });
    addContributed(table, "Trilu", {0},
                   [](NodeLowering& node) { node.become(ops::Triangle{node.flag("upper", true)}); });
    addContributed(table, "ExpandDims", {0, 1},
                   [](NodeLowering& node) { return node.term(0).then(ops::Unsqueeze(), {asLength(node.term(1))}); });
    table.rename("com.microsoft:GatherND", ops::GatherBlocks());
}

} // namespace

void addRuntimeLowerings(LoweringTable& table)
{
    addFusedLayerLowerings(table);
    addFusedNormalizationLowerings(table);
    addMultiHeadLowerings(table);
    addPositionLowerings(table);
    addForerunners(table);
    addContributed(table, "GroupQueryAttention", {0, 5, 6}, lowerGroupQueryAttention);
    addContributed(table, "MoE", {0, 1, 2, 4}, lowerMixtureOfExperts);
    // A model that was optimized for a GPU has these where its data moves.
    table.rename("MemcpyFromHost MemcpyToHost", ops::Identity());
    table.add("com.microsoft.nchwc:", declineBlockedLayout);
}

} // namespace axiscope::onnx_format
