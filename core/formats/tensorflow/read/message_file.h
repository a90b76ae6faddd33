#pragma once

#include "core/formats/tensorflow/messages.pb.h"
#include "core/support/files.h"
#include "core/support/progress.h"

#include <array>
#include <optional>

namespace axiscope::tensorflow_format {

/// What a file holds, and how.
struct FileKind {
    enum class Root : uint8_t { GraphDef, MetaGraph, SavedModel };
    static constexpr auto rootNames = std::to_array<std::string_view>({"GraphDef", "MetaGraph", "SavedModel"});

    Root root = Root::GraphDef;
    bool isText = false;
};

/// Judges by the file's first bytes.
std::optional<FileKind> kindOf(const InputFile& file);
/// A GraphDef or a MetaGraph comes as the only graph of the result. Large tensors of a binary file hold notes in place
/// of values.
proto::SavedModel readMessage(const InputFile& file, FileKind kind, const Progress& progress);
/// Reads a GraphDef with the values of all its tensors.
proto::GraphDef readWholeGraph(const InputFile& file, FileKind kind);

} // namespace axiscope::tensorflow_format
