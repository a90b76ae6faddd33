#pragma once

#include "core/formats/tensorflow/read/values.h"
#include "core/support/text.h"

// What the reader must know of TensorFlow's operators before any of them is lowered.
namespace axiscope::tensorflow_format {

bool isVariable(std::string_view type);
bool isPlaceholder(std::string_view type);
bool changesVariable(std::string_view type);

/// The outputs that a node has even if nobody reads them.
int statedOutputs(const proto::NodeDef& node);
/// What is known of an output without running its node: the file's note, and what a decoder of strings is set to give.
TensorInfo declaredOutput(const proto::NodeDef& node, int output);

} // namespace axiscope::tensorflow_format
