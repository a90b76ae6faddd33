#pragma once

#include "core/compare/comparison.h"
#include "core/compare/precision/rounding_figures.h"

namespace axiscope::compare {

/// How a rounding loses more than its type must. Only an experiment can tell whether that does any harm.
enum class RoundingDefect : uint8_t {
    None,
    /// Of 16 bits.
    Overflow,
    Underflow,
    /// Of a quantization.
    Mask,
    NarrowRange,
    WideRange,
    OutlierChannel,
    Outliers,
    LostActivation,
};

RoundingDefect defectOf(const RoundedTensor& rounding, const RoundingFigures& figures);
/// The values go far beyond the range, or a third of them go beyond it, or they use only a small part of it.
bool misfitsRange(const RoundedTensor& rounding, const RoundingFigures& figures);

/// Signal-to-noise ratios in decibels that go with a type.
struct UsualNoise {
    /// Ordinary calibration leaves one rounding more than this, whole and in the mean over its channels.
    double whole;
    double channels;
    /// Outputs with more than the first are good whatever happens inside, and those with less than the second are not.
    double goodOutput;
    double uselessOutput;
};
UsualNoise usualNoiseOf(ElementType stored);

struct DefectWords {
    Cause cause;
    /// Sentences: what is wrong, and what to do about it in the tool that made the model.
    std::string explanation;
    std::string proposal;
    /// Empty unless a few channels take the range.
    ChannelSizes channels;
};
DefectWords describeDefect(const ComparedModel& model, const RoundingPlace& place, const RoundingFigures& figures);

/// The name of the values that are rounded.
std::string nameOfRounded(const ComparedModel& model, const RoundedTensor& rounding);

} // namespace axiscope::compare
