#pragma once

#include "core/formats/format.h"
#include "core/support/protected_files.h"

namespace axiscope {

/// The files that a tab or a comparison has read.
struct FilesInUse {
    std::vector<std::shared_ptr<const Model>> models;
    /// Inputs, a workspace, or a folder of samples.
    std::vector<Path> others;

    /// Adds them to this thread's `ProtectedFiles`.
    void protect() const
    {
        for (const auto& model : models)
            ProtectedFiles::addModel(model->files);
        std::ranges::for_each(others, ProtectedFiles::add);
    }
};

/// A `Job` that is a descendant of such an object can't write over that object's files.
class FileUser {
public:
    virtual ~FileUser() = default;
    virtual FilesInUse filesInUse() const = 0;
};

} // namespace axiscope
