#pragma once

#include "core/model/analysis.h"
#include "core/run/inputs.h"
#include "core/run/trace.h"

namespace axiscope {

/// What the reader noted, what inference ran into and what looks suspicious, the gravest first. It reads no weights.
std::vector<Finding> collectFindings(const Analysis& analysis);

/// The findings that take reading every weight. The weights are not kept in memory. Those that can't be read
/// are reported unless the analysis' findings already say so.
std::vector<Finding> scanWeights(const Analysis& analysis, const Progress& progress = {});

/// Runs the model, and notes if the run stops.
std::vector<Finding> scanRun(const Graph& graph, const Values& inputs, uint64_t seed, const Progress& progress);
/// The findings that take a run, on seeded random inputs. Only a model that computes in float16 is run, and only if
/// that is cheap.
std::vector<Finding> scanRandomRun(const Analysis& analysis, uint64_t seed = 0, const Progress& progress = {});
/// The same findings, from a run that has been made.
std::vector<Finding> findingsOfRun(const Trace& trace);

} // namespace axiscope
