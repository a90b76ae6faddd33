#include "core/formats/nnef/save/container_writer.h"
#include "core/formats/model_folder.h"
#include "core/formats/nnef/nnef.h"
#include "core/support/archive.h"
#include "core/support/diagnostic.h"
#include "core/support/file_set.h"
#include "core/support/partial_files.h"
#include "core/support/protected_files.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

namespace fs = std::filesystem;

bool fileHolds(const Path& path, std::string_view start, bool andNoMore)
{
    const ProtectedFiles inspected;
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && InputFile(path).read(0, start.size() + (andNoMore ? 1 : 0)) == start;
}

/// The files of the model in the folder, if the new text may replace it. Saving a model there names it for replacement,
/// but a text that was written from the canonical graph replaces only another such text, or the model being rewritten.
std::set<Path> replaceableFiles(const Path& folder, std::string_view newText)
{
    const Path text = folder / graphFileName;
    const bool isForeign = newText.starts_with(canonicalOpening) && !fileHolds(text, canonicalOpening, false) &&
                           !RewrittenFiles::includes(text);
    const auto earlier = isForeign ? nullptr : openEarlierOutput(text, format());
    return earlier ? std::set(earlier->files.begin(), earlier->files.end()) : std::set<Path>();
}

/// `folder` is canonical, as the paths of a model's files are. The text is the last of the members.
void writeFolder(const Path& folder, const std::vector<NewMember>& members, const Progress& progress)
{
    std::error_code ignored;
    if (fs::exists(folder, ignored) && !fs::is_directory(folder, ignored))
        throw Diagnostic("An NNEF model is a folder, but a file has this name.", "Choose another name.")
            .inFile(utf8(folder));
    std::set<Path> earlier = replaceableFiles(folder, members.back().contents());
    // It would be applied to the new model.
    if (const Path stray = folder / quantizationFileName;
        fs::exists(stray, ignored) && !earlier.contains(stray) &&
        std::ranges::count(members, quantizationFileName, &NewMember::name) == 0)
        refuseFileInTheWay(stray);
    FileSet files;
    for (size_t i = 0; i < members.size(); ++i) {
        progress.report(i, members.size());
        const Path path = folder / members[i].name;
        const bool isEarlier = earlier.erase(path) > 0;
        if (members[i].original && members[i].original->isAt(path))
            continue;
        const std::string contents = members[i].contents();
        if (!isEarlier && fs::exists(fs::symlink_status(path, ignored))) {
            if (fileHolds(path, contents, true))
                continue;
            refuseFileInTheWay(path);
        }
        files.addFolder(path.parent_path());
        files.add(path, contents);
    }
    for (const Path& stale : earlier)
        files.remove(stale);
    files.commit();
}

} // namespace

void writeContainer(const Path& path, const std::string& graphText, const std::vector<NewMember>& members,
                    const Progress& progress)
{
    std::vector<NewMember> all = members;
    const NewMember graph{std::string(graphFileName), [&] { return graphText; }};
    if (path.extension() != ".tgz" && path.extension() != ".gz") {
        all.push_back(graph);
        std::error_code ignored;
        const Path whole = fs::absolute(path, ignored);
        const Path folder = whole.has_filename() && whole.filename() != graphFileName ? whole : whole.parent_path();
        return writeFolder(behindLinks(folder), all, progress);
    }
    all.insert(all.begin(), graph);
    ArchiveWriter archive(path, ArchiveWriter::Kind::GzippedTar);
    for (size_t i = 0; i < all.size(); ++i) {
        progress.report(i, all.size());
        archive.add(all[i].name, all[i].contents());
    }
    archive.commit();
}

} // namespace axiscope::nnef_format
