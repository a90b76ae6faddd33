#pragma once

#include "core/builder/term.h"

namespace axiscope {

/// The canonical reshape fails for a -1 beside an extent of 0, as onnxruntime does. TensorFlow and Keras work it out
/// from the extents that are not 0, so that `[batch, -1]` also suits an empty batch. `target` is a list of int64.
Term reshapedAsInTensorFlow(const Term& x, const Term& target);

} // namespace axiscope
