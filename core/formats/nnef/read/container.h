#pragma once

#include "core/support/progress.h"
#include "core/support/side_files.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace axiscope::nnef_format {

constexpr std::string_view graphFileName = "graph.nnef";
constexpr const char* quantizationFileName = "graph.quant";

/// One of a model's files, on disk or in memory.
struct Member {
    uint64_t size = 0;
    std::function<void(uint64_t offset, std::span<std::byte> into)> read;
    /// Empty for one in memory.
    std::optional<SideFile> file;

    /// At most `length` bytes.
    std::string start(uint64_t length) const;
    std::string readAll() const { return start(size); }
};

/// The files of a model: those beside its text, or those in its archive.
class Container {
public:
    Container(const std::shared_ptr<const InputFile>& file, const Progress& progress);

    const std::string& graphText() const { return graphText_; }
    /// Empty for a file that is not there. Throws for a name that leads out of the model's folder.
    std::optional<Member> open(const std::string& name);
    /// The model's files but for its text. Of a folder that is not named as a model's, those that were opened.
    std::map<std::string, Member> members() const;

private:
    std::string graphText_;
    /// Both are empty for an archive.
    Path graphPath_;
    Path folder_;
    std::map<std::string, Member> members_;
};

/// The name among `Container::members` of a file that the text refers to, perhaps with backslashes.
Path memberPath(std::string name);

} // namespace axiscope::nnef_format
