#pragma once

#include "core/formats/tflite/read/operators.h"
#include "core/formats/tflite/read/tensors.h"
#include "core/support/progress.h"

#include <map>

namespace axiscope::tflite_format {

struct Subgraph {
    std::string name;
    std::vector<TensorEntry> tensors;
    Dims inputs;
    Dims outputs;
    std::vector<OperatorEntry> operators;
};

/// Tensors of a subgraph, each with the name that it has as an input or an output.
using NamedEnds = std::vector<std::pair<std::string, int64_t>>;

/// An entry point of the model.
struct EntryPoint {
    std::string key;
    size_t subgraph = 0;
    NamedEnds inputs;
    NamedEnds outputs;
};

/// All that is read of a file, with every position checked.
struct ModelFile {
    std::string description;
    /// There is at least one.
    std::vector<Subgraph> subgraphs;
    /// In the sequence of their subgraphs, and with their inputs and outputs sorted by name.
    std::vector<EntryPoint> signatures;
    std::map<std::string, Place> metadata;

    ModelFile(const std::shared_ptr<const InputFile>& file, const Progress& progress);

    /// The first subgraph, with its tensors' own names. It is what an interpreter runs unless it is given a signature.
    EntryPoint firstSubgraph() const;
};

} // namespace axiscope::tflite_format
