#include "core/backends/kernels/generated_file.h"

#include "core/support/text.h"

namespace axiscope::code {

void GeneratedFile::add(std::string_view text)
{
    text_ += text;
    lines_ += static_cast<size_t>(std::ranges::count(text, '\n'));
}

void GeneratedFile::add(std::string_view lines, std::vector<NodeId> nodes, bool isKernel)
{
    const size_t first = lines_;
    add(lines);
    spans_.push_back({first, lines_, std::move(nodes), isKernel});
}

std::string Definitions::add(const std::string& stem, const std::string& text, NodeId user)
{
    const auto [entry, isNew] = byText_.try_emplace(text, definitions_.size());
    if (isNew) {
        Definition& added =
            definitions_.emplace_back(Definition{fmt::format("{}_{}", stem, ++counts_[stem]), text, {}});
        for (size_t at = added.text.find(self); at != std::string::npos; at = added.text.find(self, at))
            added.text.replace(at, self.size(), added.name);
    }
    Definition& definition = definitions_[entry->second];
    definition.users.push_back(user);
    return definition.name;
}

void Definitions::appendTo(GeneratedFile& file) const
{
    for (const Definition& definition : definitions_) {
        file.add("\n");
        file.add(definition.text, definition.users, true);
    }
}

std::string commentText(std::string_view text)
{
    std::string safe = printable(text);
    // These turn the text around, which compilers warn of.
    constexpr auto ranges = std::to_array<std::pair<uint32_t, uint32_t>>({{0xE280AA, 0xE280AE}, {0xE281A6, 0xE281A9}});
    for (size_t start = 0; start < safe.size(); ++start) {
        uint32_t bytes = 0;
        for (size_t length = 1; length <= 3 && start + length <= safe.size(); ++length) {
            bytes = bytes << 8 | static_cast<uint8_t>(safe[start + length - 1]);
            if (std::ranges::any_of(ranges,
                                    [&](const auto& range) { return bytes >= range.first && bytes <= range.second; }))
                safe.replace(start, length, "_");
        }
    }
    std::ranges::replace_if(
        safe, [](char c) { return std::string_view("\\`$*<?@").find(c) != std::string_view::npos; }, '_');
    return safe;
}

std::string commentText(const Shape& shape, std::string_view separator)
{
    return join(shape, separator,
                [](const Extent& extent) { return commentText(join(split(extent.toString(), '*'), "·")); });
}

std::string arrayLiteral(const Dims& values)
{
    return "[" + join(values, ", ") + "]";
}

} // namespace axiscope::code
