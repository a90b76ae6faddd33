#pragma once

#include "core/sliding/sliding_node.h"

namespace axiscope {

/// A spelling that gives the same shape, but other values.
struct LookAlike {
    std::string code;
    /// "padding=1 also gives 4×4, but shifted by 1."
    std::string warning;

    bool operator==(const LookAlike&) const = default;
};

/// One framework's way to say a window.
struct Spelling {
    std::string framework;
    /// Computes `y` from `x`, with the weights `w` or the `indices` in the framework's own layout, and without a bias.
    /// Empty where the framework has no way.
    std::string code;
    /// The part of the code that states the padding.
    std::string paddingWords;
    /// That it takes a separate pad, for instance.
    std::vector<std::string> notes;
    std::vector<LookAlike> lookAlikes;
    /// The input has open extents, but the numbers in the code suit only the example that a note names.
    bool isForOneSize = false;

    bool operator==(const Spelling&) const = default;
};

/// For ONNX (in its textual syntax), TensorFlow, Keras, PyTorch, Chainer, NNEF and TensorFlow Lite. Both TensorFlows
/// and Keras have the channels last, but a Pad's axes stay as they are. Empty for a window that doesn't fit or isn't
/// fully known.
std::vector<Spelling> spellingsOf(const SlidingNode& sliding);

} // namespace axiscope
