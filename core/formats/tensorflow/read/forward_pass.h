#pragma once

#include "core/formats/tensorflow/read/node_table.h"

namespace axiscope::tensorflow_format {

/// A MetaGraph holds all that a training script built, and doesn't say what its results are. This gives the names of
/// the last nodes that are computed from the data, leaving out gradients, summaries and updates of variables.
std::vector<std::string> endsOfForwardPass(const NodeTable& table);

} // namespace axiscope::tensorflow_format
