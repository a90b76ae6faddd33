#pragma once

#include "core/run/trace.h"
#include "views/canvas/highlights.h"

// The marks that a step or a run puts on a scene's cards.
namespace axiscope {

using Marks = std::map<size_t, Highlights::Mark>;

/// The first node by which a step shows in the graph after it, or none.
NodeId firstTraceOf(const StepEffect& effect, const Graph& graph);
Marks marksAfterStep(const StepEffect& effect, const Scene& scene);
/// For the scene before the step.
Marks marksBeforeStep(const StepEffect& effect, const Scene& scene);
void markFirstNaN(const Trace& trace, const Scene& scene, Marks& marks);
/// `tints` are by the nodes of the file.
void tintCards(const std::unordered_map<NodeId, QColor>& tints, const Scene& scene, Highlights& highlights);

} // namespace axiscope
