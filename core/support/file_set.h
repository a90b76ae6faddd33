#pragma once

#include "core/support/files.h"

#include <functional>
#include <vector>

namespace axiscope {

/// Files that belong together, such as a graph and its weights. They all take their places on `commit`, or none does.
/// Add last the one that programs open first: after a power cut it is missing, rather than with the wrong companions.
class FileSet {
public:
    FileSet() = default;
    ~FileSet();
    FileSet(const FileSet&) = delete;
    FileSet& operator=(const FileSet&) = delete;

    /// Creates it at once if it is missing, and takes that back unless the set is committed.
    void addFolder(const Path& folder);
    /// A link of this name is replaced, and not followed.
    void add(const Path& path, const std::function<void(AtomicFile&)>& write);
    void add(const Path& path, std::string_view contents);
    void remove(const Path& path);
    void commit();

private:
    struct Entry {
        Path path;
        /// Empty for a file that is to go.
        Path partial;
    };

    std::vector<Entry> entries_;
    std::vector<Path> newFolders_;
};

} // namespace axiscope
