#pragma once

#include "core/compare/comparison.h"

#include <span>

// The noise of each layer as a table, which the text, the HTML report and the window share.
namespace axiscope::compare {

struct NoiseColumn {
    std::string_view title;
    std::string_view meaning;
    /// Sorts the layers: the smaller, the worse.
    double (*key)(const LayerNoise& layer);
    std::string (*text)(const LayerNoise& layer);
    /// What the key counts in. Empty where it is no figure.
    std::string_view unit = {};
    /// The key is the negative of the figure.
    bool isWorseIfLarge = false;
};

/// The columns after the layer's name. The last is the share of the outputs' error.
std::span<const NoiseColumn> noiseColumns();
/// The indices of the layers, from the worst in that column to the best.
std::vector<size_t> worstFirst(const Noise& noise, const NoiseColumn& column);
/// The layer's label, and then the text of each column.
std::vector<std::string> cellsOf(const LayerNoise& layer);
/// Sentences on the outputs' noise, and on the layers to leave in float32.
std::vector<std::string> describeNoise(const Noise& noise);

} // namespace axiscope::compare
