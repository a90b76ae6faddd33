#pragma once

#include "core/backends/plan/size_table.h"

namespace axiscope::code {

/// Infers every shape anew as a formula of the inputs' symbols, where the file's own names for extents stood in. An
/// input's extent without a name gets one, such as "image[1]". A graph without open sizes stays as it is.
///
/// With a `table`, that gets the symbols and the conditions under which the shapes hold, and no extent keeps its cases.
Graph withInferredSizes(Graph graph, SizeTable* table = nullptr);

/// A normalization's parts would stretch an input of one channel to fit its scales, where the node itself fails. This
/// rules out such sizes, for a graph that has not been through a backend's passes.
void requireUnstretchedNormalizations(const Graph& graph, SizeTable& table);

/// Small sizes that suit the model, for a graph whose open extents all have symbols.
SymbolValues exampleSizes(const Graph& graph);

} // namespace axiscope::code
