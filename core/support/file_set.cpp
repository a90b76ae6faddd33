#include "core/support/file_set.h"

#include "core/support/diagnostic.h"
#include "core/support/partial_files.h"
#include "core/support/platform/renamings.h"
#include "core/support/protected_files.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace axiscope {
namespace {

namespace fs = std::filesystem;

/// Where an old file waits until all new ones are in place. The name tells the user what it is, after a power cut.
Path asideOf(const Path& path)
{
    constexpr size_t mostNameBytes = 100;
    return newPartialBeside(path).replace_extension(utf8(path.filename()).substr(0, mostNameBytes) + ".old");
}

fs::file_status statusOf(const Path& path)
{
    std::error_code ignored;
    return fs::symlink_status(path, ignored);
}

} // namespace

void FileSet::discard() const
{
    for (const Entry& entry : entries_)
        platform::removeFile(entry.partial);
    for (const Path& folder : std::views::reverse(newFolders_))
        platform::removeEmptyFolder(folder);
}

void FileSet::addFolder(const Path& folder)
{
    std::vector<Path> missing;
    for (Path each = folder; each.has_relative_path() && !fs::exists(statusOf(each)); each = each.parent_path())
        missing.push_back(each);
    const auto deferred = deferInterruption();
    newFolders_.insert(newFolders_.end(), missing.rbegin(), missing.rend());
    if (!folder.empty())
        createFolder(folder);
}

void FileSet::add(const Path& path, const std::function<void(AtomicFile&)>& write)
{
    const fs::file_status old = statusOf(path);
    if (fs::exists(old) && !fs::is_regular_file(old) && !fs::is_symlink(old))
        throw Diagnostic("Something that is not a regular file has this name.", "Choose another name.")
            .inFile(utf8(path));
    requireReplaceable(path);
    if (entries_.empty() || entries_.back().path.parent_path() != path.parent_path())
        removeAbandonedPartials(path.parent_path());
    const Path partial = newPartialBeside(path);
    try {
        AtomicFile file(partial);
        write(file);
        file.commit();
    } catch (const Diagnostic& diagnostic) {
        if (diagnostic.file() != utf8(partial))
            throw;
        throw Diagnostic(diagnostic.cause(), diagnostic.remedy()).inFile(utf8(path));
    }
    const auto deferred = deferInterruption();
    entries_.push_back({path, partial});
    if (std::error_code ignored; fs::is_regular_file(old))
        fs::permissions(partial, old.permissions() & fs::perms::all, ignored);
}

void FileSet::add(const Path& path, std::string_view contents)
{
    add(path, [&](AtomicFile& file) { file.write(contents); });
}

void FileSet::remove(const Path& path)
{
    if (const fs::file_status old = statusOf(path); !fs::is_regular_file(old) && !fs::is_symlink(old))
        return;
    requireReplaceable(path);
    const auto deferred = deferInterruption();
    entries_.push_back({path, {}});
}

void FileSet::commit()
{
    // This also makes two windows take turns if they write the same set.
    const auto deferred = deferInterruption();
    if (entries_.size() == 1 && !entries_.front().partial.empty()) {
        if (const std::error_code error = platform::renameFile(entries_.front().partial, entries_.front().path))
            refuseToWrite(entries_.front().path, error);
    } else if (!entries_.empty()) {
        // All old files leave before the first new one comes, so that they are never seen together.
        std::vector<platform::FileRenaming> renamings;
        for (const Entry& entry : std::views::reverse(entries_)) {
            if (fs::exists(statusOf(entry.path)))
                renamings.push_back({entry.path, asideOf(entry.path), true});
        }
        for (const Entry& entry : entries_) {
            if (!entry.partial.empty())
                renamings.push_back({entry.partial, entry.path});
        }
        if (const auto failed = platform::renameTogether(renamings))
            refuseToWrite(failed->renaming.isOldFile ? failed->renaming.from : failed->renaming.to, failed->error);
    }
    // In sorted paths, a subfolder comes after the folder that it is in.
    std::set<Path> emptied;
    for (const Entry& entry : entries_) {
        if (entry.partial.empty())
            emptied.insert(entry.path.parent_path());
    }
    for (const Path& folder : std::views::reverse(emptied))
        platform::removeEmptyFolder(folder);
    entries_.clear();
    newFolders_.clear();
}

} // namespace axiscope
