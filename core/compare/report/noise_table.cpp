#include "core/compare/report/noise_table.h"

#include "core/support/text.h"

#include <cmath>
#include <numeric>

namespace axiscope::compare {
namespace {

std::string describeShare(double share)
{
    return share <= 0 ? "0%" : share < 0.001 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share);
}

std::string describeSnr(double decibels)
{
    return std::isfinite(decibels) ? fmt::format("{:.1f} dB", decibels) : decibels > 0 ? "exact" : "no signal";
}

/// A ratio that is not a number comes from values that aren't, and would break a sort.
double snrKey(double decibels)
{
    return std::isnan(decibels) ? -HUGE_VAL : decibels;
}

} // namespace

std::span<const NoiseColumn> noiseColumns()
{
    static constexpr auto columns = std::to_array<NoiseColumn>({
        {"Type", "The type that the values are rounded to",
         [](const LayerNoise& layer) { return static_cast<double>(layer.stored); },
         [](const LayerNoise& layer) { return std::string(nameOf(layer.stored)); }},
        {"Own SNR", "The signal-to-noise ratio of the layer's result, given exact inputs",
         [](const LayerNoise& layer) { return snrKey(layer.ownSnr); },
         [](const LayerNoise& layer) { return describeSnr(layer.ownSnr); }, "dB"},
        {"Total SNR", "The signal-to-noise ratio of the layer's result, with the noise of all before it",
         [](const LayerNoise& layer) { return snrKey(layer.totalSnr); },
         [](const LayerNoise& layer) { return describeSnr(layer.totalSnr); }, "dB"},
        {"Clipped", "The share of the values that lie beyond the range",
         [](const LayerNoise& layer) { return -layer.clipped; },
         [](const LayerNoise& layer) { return describeShare(layer.clipped); }, "fraction", true},
        {"Levels used", "How many of the integer type's values occur",
         [](const LayerNoise& layer) {
             return layer.levels == 0 ? HUGE_VAL
                                      : static_cast<double>(layer.levelsUsed) / static_cast<double>(layer.levels);
         },
         [](const LayerNoise& layer) {
             return layer.levels == 0 ? std::string() : fmt::format("{} of {}", layer.levelsUsed, layer.levels);
         },
         "fraction"},
        {"Error share", "The layer's share of the power of the outputs' error",
         [](const LayerNoise& layer) { return -layer.errorShare; },
         [](const LayerNoise& layer) { return describeShare(layer.errorShare); }, "fraction", true},
    });
    return columns;
}

std::vector<size_t> worstFirst(const Noise& noise, const NoiseColumn& column)
{
    std::vector<size_t> indices(noise.layers.size());
    std::iota(indices.begin(), indices.end(), 0);
    std::ranges::stable_sort(indices, {}, [&](size_t index) { return column.key(noise.layers[index]); });
    return indices;
}

std::vector<std::string> cellsOf(const LayerNoise& layer)
{
    std::vector cells{printable(layer.label)};
    for (const NoiseColumn& column : noiseColumns())
        cells.push_back(column.text(layer));
    return cells;
}

std::vector<std::string> describeNoise(const Noise& noise)
{
    std::vector<std::string> sentences{
        std::isfinite(noise.outputSnr)
            ? fmt::format("The outputs' signal-to-noise ratio (SNR) is {}: the error is {} of their size.",
                          describeSnr(noise.outputSnr), describeShare(std::pow(10, -noise.outputSnr / 20)))
        : noise.outputSnr > 0 ? "Rounding adds no noise to the outputs."
                              : "Nothing of A's signal is left in B's outputs."};
    if (noise.areSharesEstimated)
        sentences.emplace_back("The layers' shares of that error are estimates: neighbours were measured together.");
    if (!noise.keepInFloat.empty())
        sentences.push_back(fmt::format("To cure the outputs, have the quantizer or converter leave in float32: {}.",
                                        join(noise.keepInFloat, ", ", quote)));
    return sentences;
}

} // namespace axiscope::compare
