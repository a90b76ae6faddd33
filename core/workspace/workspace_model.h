#pragma once

#include "core/model/toolbox.h"
#include "core/workspace/workspace.h"

namespace axiscope {

/// The SHA-256 of a file in hexadecimal. That of a folder is of the list that sha256sum prints for its files, sorted by
/// path, without links and workspaces.
std::string hashOfModel(const Path& path, const Progress& progress = {});

/// For the files that reading the model opens and `hashOfModel` leaves out, such as ONNX's external data: the SHA-256
/// of their hashes, sorted and one on a line. Empty if there are none.
std::string hashOfWeights(const Path& model, const std::vector<Format>& formats, const ReadOptions& options,
                          const Progress& progress = {});

/// Changes when the model is written to, and takes no time to find.
std::string stampOfModel(const Path& path);

/// A model of textual IR that has no file.
std::shared_ptr<const Model> modelOfText(std::string_view text, const Progress& progress = {});

/// Reads the model of the workspace that was read from `path`. Throws if the model is gone or is no longer the same,
/// or if the workspace names a node or a pass that doesn't exist. A model that now lies beside the workspace is
/// recognised by its name and hash.
std::shared_ptr<const Model> openModelOf(const Workspace& workspace, const Path& path, const Toolbox& toolbox,
                                         const Progress& progress = {});

} // namespace axiscope
