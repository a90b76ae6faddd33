#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/lower/runtime/runtime.h"
#include "core/formats/onnx/onnx.h"
#include "core/lowering/edit_support.h"

namespace axiscope::onnx_format {
namespace {

/// These concern training, speed or the precision of intermediate values, or repeat what the shapes say.
constexpr auto immaterialAttributes =
    std::to_array<std::string_view>({"consumed_inputs", "hidden_size", "is_test", "momentum", "output_sequence",
                                     "precision", "ratio", "seed", "stash_type"});

} // namespace

Dialect dialect()
{
    Dialect onnx{"onnx", "ONNX", {}, {}, std::make_shared<const EditSupport>(editSupport())};
    LoweringTable table(onnx, {"ONNX", immaterialAttributes});
    onnx.lowerCall = table.wrap(lowerCall);
    addArithmeticLowerings(table);
    addDataLowerings(table);
    addLayerLowerings(table);
    addWindowLowerings(table);
    addSelectionLowerings(table);
    addSamplingLowerings(table);
    addSignalLowerings(table);
    addLossLowerings(table);
    addControlLowerings(table);
    addSequenceLowerings(table);
    addRandomLowerings(table);
    addAttentionLowerings(table);
    addRuntimeLowerings(table);
    addQuantizedLowerings(table);
    addQuantizedBlockLowerings(table);
    return onnx;
}

} // namespace axiscope::onnx_format
