#include "core/formats/nnef/read/container.h"

#include "core/formats/model_folder.h"
#include "core/support/archive.h"
#include "core/support/diagnostic.h"
#include "core/support/partial_files.h"
#include "core/support/text.h"

#include <algorithm>
#include <cstring>

namespace axiscope::nnef_format {
namespace {

namespace fs = std::filesystem;

/// An archive is unpacked into memory.
constexpr uint64_t largestArchive = uint64_t{4} << 30U;

Member inMemory(std::string contents)
{
    const auto bytes = std::make_shared<const std::string>(std::move(contents));
    return {bytes->size(), [bytes](uint64_t offset, std::span<std::byte> into) {
                std::ranges::copy(std::as_bytes(std::span(*bytes)).subspan(offset, into.size()), into.begin());
            }};
}

Member onDisk(const Path& path, bool staysOpen)
{
    const SideFile file(path, staysOpen);
    return {file.size(), [file](uint64_t offset, std::span<std::byte> into) { file.open()->read(offset, into); }, file};
}

bool leadsInwards(const Path& relative)
{
    return !relative.empty() && relative.is_relative() && std::ranges::count(relative, "..") == 0;
}

/// The text that is least deep in the archive. Its folder is the model's.
const ArchiveEntry& graphEntryOf(const Archive& archive)
{
    const ArchiveEntry* best = nullptr;
    for (const ArchiveEntry& entry : archive.entries()) {
        if (Path(entry.name).filename() == graphFileName && (best == nullptr || entry.name.size() < best->name.size()))
            best = &entry;
    }
    if (best == nullptr)
        throw Diagnostic("This is a tar archive without a graph.nnef.", "Unpack it, and open the model inside.");
    return *best;
}

} // namespace

std::string Member::start(uint64_t length) const
{
    std::string bytes(std::min(length, size), '\0');
    read(0, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

Container::Container(const std::shared_ptr<const InputFile>& file, const Progress& progress)
{
    if (!Archive::isTar(*file)) {
        std::error_code ignored;
        graphText_ = file->readAll();
        graphPath_ = fs::absolute(file->path(), ignored);
        folder_ = fs::weakly_canonical(graphPath_.parent_path(), ignored);
        return;
    }
    const Archive archive(file, largestArchive);
    const ArchiveEntry& graph = graphEntryOf(archive);
    const std::string prefix = graph.name.substr(0, graph.name.size() - graphFileName.size());
    archive.readEach([&](const ArchiveEntry& entry) { return entry.name.starts_with(prefix); },
                     [&](const ArchiveEntry& entry, std::string contents) {
                         progress.check();
                         const Path name = Path(entry.name.substr(prefix.size())).lexically_normal();
                         if (name == graphFileName)
                             graphText_ = std::move(contents);
                         else if (leadsInwards(name))
                             members_[utf8(name)] = inMemory(std::move(contents));
                     });
}

std::optional<Member> Container::open(const std::string& name)
{
    const Path relative = memberPath(name);
    if (const auto known = members_.find(utf8(relative)); known != members_.end())
        return known->second;
    if (!leadsInwards(relative) || (!folder_.empty() && !staysWithModel(utf8(relative), graphPath_)))
        throw Diagnostic(fmt::format("The path {} leaves the model's folder, so it is not read.", quote(name)),
                         "Put the file itself into the model's folder.");
    const Path path = folder_ / relative;
    if (std::error_code ignored; folder_.empty() || !fs::is_regular_file(path, ignored))
        return std::nullopt;
    const Member member = onDisk(path, members_.size() < SideFile::mostKeptOpen);
    return members_[utf8(relative)] = member;
}

std::map<std::string, Member> Container::members() const
{
    std::map<std::string, Member> all = members_;
    // A text may lie in any folder, such as that of all downloads.
    if (folder_.extension() != ".nnef")
        return all;
    std::error_code error;
    for (fs::recursive_directory_iterator at(folder_, error); !error && at != end(at); at.increment(error)) {
        const std::string name = utf8(at->path().lexically_relative(folder_));
        if (std::error_code ignored; fs::is_regular_file(at->symlink_status(ignored)) && !isPartial(name) &&
                                     name != graphFileName && !all.contains(name))
            all[name] = onDisk(at->path(), false);
    }
    return all;
}

Path memberPath(std::string name)
{
    std::ranges::replace(name, '\\', '/');
    return Path(name).relative_path().lexically_normal();
}

} // namespace axiscope::nnef_format
