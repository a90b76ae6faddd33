#include "core/formats/tensorflow/lower/lowering.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/lowering/edit_support.h"

namespace axiscope::tensorflow_format {
namespace {

/// These concern training, speed, or what happens to input that is wrong anyway.
constexpr auto immaterialAttributes = std::to_array<std::string_view>(
    {"back_prop", "exponential_avg_factor", "grad_a", "grad_b", "grad_x", "grad_y", "incompatible_shape_error",
     "parallel_iterations", "sorted", "use_cudnn_on_gpu", "validate_indices"});

} // namespace

Dialect dialect()
{
    Dialect tensorflow{"tensorflow", "TensorFlow", {}, {}, std::make_shared<const EditSupport>(editSupport())};
    LoweringTable table(tensorflow, {"TensorFlow", immaterialAttributes});
    addArithmeticLowerings(table);
    addBlockLowerings(table);
    addControlLowerings(table);
    addDetectionLowerings(table);
    addGroupLowerings(table);
    addIndexingLowerings(table);
    addLayerLowerings(table);
    addRandomLowerings(table);
    addResizeLowerings(table);
    addShapeLowerings(table);
    addSignalLowerings(table);
    addWindowLowerings(table);
    return tensorflow;
}

} // namespace axiscope::tensorflow_format
