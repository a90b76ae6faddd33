#pragma once

#include "core/compare/comparison.h"
#include "views/work/input_files.h"

namespace axiscope {

/// What a user asks of a comparison, with the inputs still in their files.
struct ComparisonRequest {
    InputChoice inputs;
    /// A folder of tensor files or images, each one input; or for several inputs, of `.npz` files.
    Path samples;
    std::vector<compare::NamePair> pairs;
    std::optional<double> tolerance;
    bool listsStructure = false;

    /// `model` is the one whose names and layout the inputs have.
    compare::ComparisonOptions load(const std::shared_ptr<const Analysis>& model) const;
};

} // namespace axiscope
