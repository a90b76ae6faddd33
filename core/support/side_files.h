#pragma once

#include "core/support/files.h"

#include <memory>
#include <set>

namespace axiscope {

/// One of the files that a model has beside its own. It gives the bytes that it had at first, or a diagnostic.
class SideFile {
public:
    /// Descriptors are scarce, so beyond this many of a model's files, each is opened anew for every use.
    static constexpr size_t mostKeptOpen = 256;

    SideFile() = default;
    SideFile(Path path, bool staysOpen);

    uint64_t size() const { return size_; }
    std::shared_ptr<const InputFile> open() const;
    /// Whether this very file is at `path`, unchanged.
    bool isAt(const Path& path) const;

private:
    Path path_;
    uint64_t size_ = 0;
    std::pair<uint64_t, uint64_t> identity_;
    int64_t stamp_ = 0;
    std::shared_ptr<const InputFile> opened_;
};

/// Notes each `InputFile` that this thread opens while it exists, which tells the files of a model of any format.
class OpenedFiles {
public:
    OpenedFiles();
    ~OpenedFiles();
    OpenedFiles(const OpenedFiles&) = delete;
    OpenedFiles& operator=(const OpenedFiles&) = delete;

    static void note(const Path& path);
    const std::set<Path>& paths() const { return paths_; }

private:
    OpenedFiles* outer_;
    std::set<Path> paths_;
};

} // namespace axiscope
