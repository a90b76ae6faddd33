#pragma once

#include "core/model/snapshot.h"
#include "core/run/image_input.h"
#include "core/run/inputs.h"

#include <QStringList>

namespace axiscope {

/// What to run a model on. Inputs without a file get seeded random values.
struct InputChoice {
    /// By input name: a tensor file or an image.
    std::map<std::string, Path> files;
    /// An index into `imageScalings`.
    size_t scaling = 0;
    uint64_t seed = 0;
};

/// Of the tensor files and images that can be read, in lower case and without the dot.
QStringList inputExtensions();
/// Whether a file is a tensor file or an image, even one that can't be read, rather than a list of labels or the like.
bool isMeantAsInput(const Path& path);

/// For each input of `graph` that has no rank, the shape of the tensor that is chosen for it. Most operators can't be
/// lowered without a rank, so these shapes are bound before a run.
std::map<std::string, Dims> shapesForOpenRanks(const Graph& graph, const std::map<std::string, Path>& files);

/// It is here rather than in the core because Qt decodes the images.
Values loadInputs(const ModelSnapshot& snapshot, const InputChoice& choice);

} // namespace axiscope
