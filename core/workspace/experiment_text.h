#pragma once

#include "core/workspace/playground.h"

namespace axiscope {

/// Finds the numbers of the playground's form in textual IR: the named extents of the inputs, and the first window or
/// else the first Pad. Changing one leaves all else in the text as it is.
class ExperimentText {
public:
    using Field = int64_t Experiment::*;

    /// The text must be readable.
    explicit ExperimentText(std::string text = {});

    /// An index into `Experiment::kinds`, if the text has just one node, and of such a kind.
    std::optional<size_t> kind() const { return kind_; }
    bool isChannelsLast() const { return isChannelsLast_; }
    /// Whether the text has a place for the field.
    bool has(Field field) const;
    /// One for each axis and side. Empty where a rule such as SAME decides them.
    Dims valuesOf(Field field) const;
    std::string with(Field field, int64_t value) const;

private:
    class Finder;
    /// A stretch of the text, which is empty for an attribute that is left out.
    struct Place {
        Field field;
        size_t begin;
        size_t end;
        /// What is written there, with {0} for the value.
        std::string pattern;
        Dims values;
    };

    std::string text_;
    std::vector<Place> places_;
    std::optional<size_t> kind_;
    bool isChannelsLast_ = false;
};

} // namespace axiscope
