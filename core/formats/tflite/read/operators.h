#pragma once

#include "core/formats/tflite/read/flat_table.h"
#include "core/ir/source_operator.h"

namespace axiscope::tflite_format {

/// An operator of a subgraph, with its options as attributes.
struct OperatorEntry {
    SourceOperator op;
    /// Positions among the subgraph's tensors, or -1 for one that is left out.
    Dims inputs;
    Dims outputs;
    Dims intermediates;
    /// Those that it runs, such as a loop's condition and body.
    Dims subgraphs;
};

/// The type is a builtin's name, such as "CONV_2D", or "CUSTOM:" and the name of a custom or Flex operator.
SourceOperator operatorOfCode(const FlatTable& code);
OperatorEntry readOperator(const FlatTable& table, const std::vector<SourceOperator>& codes);

} // namespace axiscope::tflite_format
