#pragma once

#include "core/workspace/work_state.h"
#include "tests/support/fixtures.h"

namespace axiscope::testing {

/// The model with a state's edits, at its step.
inline ModelSnapshot snapshotOf(const std::shared_ptr<const Model>& model, const ShapeBindings& shapes,
                                const WorkState& state)
{
    const auto analysis =
        withEdits(analyse(model, shapes, toolbox().dialects), editsOf(model->graph, state.edits), toolbox().dialects);
    const Pipeline pipeline = pipelineOf(*model, state, toolbox());
    const History history = recordPasses(analysis->source, pipeline.passes());
    return {analysis, history, cursorOf(history, state.step).position};
}

} // namespace axiscope::testing
