#pragma once

#include "core/formats/format.h"

namespace axiscope::tflite_format {

/// Finds where TensorFlow Lite's quantized kernels don't compute what the file says.
void inspectKernels(const Graph& source, std::vector<Finding>& findings);

} // namespace axiscope::tflite_format
