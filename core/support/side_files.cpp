#include "core/support/side_files.h"

#include "core/support/diagnostic.h"
#include "core/support/file_stamp.h"

#include <utility>

namespace axiscope {
namespace {

thread_local OpenedFiles* innermostNotes = nullptr;

} // namespace

SideFile::SideFile(Path path, bool staysOpen) : path_(std::move(path))
{
    // If the file changes between these two, the stamp is the older, and so nothing is taken for unchanged.
    struct stat status{};
    ::stat(path_.c_str(), &status);
    const auto file = std::make_shared<const InputFile>(path_);
    size_ = file->size();
    identity_ = {status.st_dev, status.st_ino};
    stamp_ = stampOf(status);
    opened_ = staysOpen ? file : nullptr;
}

std::shared_ptr<const InputFile> SideFile::open() const
{
    if (opened_)
        return opened_;
    auto file = std::make_shared<const InputFile>(path_);
    if (!isAt(path_))
        throw Diagnostic("The file has changed since the model was opened.", "Open the model again.")
            .inFile(path_.string());
    return file;
}

bool SideFile::isAt(const Path& path) const
{
    struct stat now{};
    return ::stat(path.c_str(), &now) == 0 && identity_ == decltype(identity_)(now.st_dev, now.st_ino) &&
           std::cmp_equal(now.st_size, size_) && !isRewritten(now, stamp_, path);
}

OpenedFiles::OpenedFiles() : outer_(std::exchange(innermostNotes, this)) {}

OpenedFiles::~OpenedFiles()
{
    innermostNotes = outer_;
}

void OpenedFiles::note(const Path& path)
{
    for (OpenedFiles* notes = innermostNotes; notes != nullptr; notes = notes->outer_)
        notes->paths_.insert(std::filesystem::absolute(path).lexically_normal());
}

} // namespace axiscope
