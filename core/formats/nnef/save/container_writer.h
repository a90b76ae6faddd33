#pragma once

#include "core/formats/nnef/read/container.h"

namespace axiscope::nnef_format {

/// How each text starts that is written from a canonical graph, in every release.
constexpr std::string_view canonicalOpening = "version 1.0;\n\ngraph main( ";

/// A file to be written.
struct NewMember {
    std::string name;
    std::function<std::string()> contents;
    /// The file that it is a copy of. Where that is in its place already, it is left alone.
    std::optional<SideFile> original;
};

/// Writes a gzipped tar file if the path's extension says so, and else a folder. Nothing appears until all is written.
/// In a folder, it takes the place of an earlier model and that model's tensor files, and of nothing else.
void writeContainer(const Path& path, const std::string& graphText, const std::vector<NewMember>& members,
                    const Progress& progress);

} // namespace axiscope::nnef_format
