#pragma once

#include "core/backends/plan/plan.h"
#include "core/passes/pass.h"

// A scan whose length is an open size can't be unrolled. The exported code repeats its steps instead.
namespace axiscope::code {

/// Turns each recurrent layer whose length is open into scans. No pass can, since a patch holds no new body.
Graph withRecurrentScans(Graph graph);

/// Gives a node in a scan's body the constants that the scan captures, so that what is made of them can be folded.
Proposal takeConstantsIn(const Graph& graph, const Node& node);

/// Whether the node is a scan of reals along its first axes, which is all that a plan can repeat.
bool isRepeatable(const Graph& graph, const Node& node);

/// The `lines` of code for a step, within its loop if it has one. `opening` has a field for the number of trips, and
/// must call its index "trip".
std::string inRepetition(const Plan::Step& step, const std::string& lines, std::string_view indent,
                         std::string_view opening, std::string_view closing);

} // namespace axiscope::code
