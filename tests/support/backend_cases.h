#pragma once

#include "core/backends/plan/plan.h"
#include "tests/support/browser.h"

#include <random>

namespace axiscope::testing {

struct BackendCase {
    std::string name;
    Graph graph;
    NamedTensors feeds;

    /// In the model's sequence.
    std::vector<Tensor> inputs() const;
};

/// The cases of these files in tests/data/backends, whose README describes their form.
std::vector<BackendCase> backendCases(const std::vector<std::string>& files);

/// A model with open sizes, and what it is run on.
struct OpenCase {
    std::string name;
    Graph graph;
    std::vector<Browser::Round> rounds;
    /// The interpreter's outputs, for one round after the other.
    std::vector<Tensor> expected;
};

/// Those of open.txt.
std::vector<OpenCase> openCases();
/// A case of fixed shapes, with a symbol for each of its inputs' extents.
OpenCase opened(const BackendCase& sample);

/// Layers of random widths, with skips, joins, activations and masks of integers.
Graph randomNetwork(std::mt19937& random, size_t layers = 30);

/// Empty unless a buffer lies outside the arena, or overlaps one that is alive with it.
std::string clashesIn(const code::Plan& plan);

} // namespace axiscope::testing
