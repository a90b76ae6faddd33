#include "core/formats/torch/read/metadata.h"

#include "core/support/text.h"

namespace axiscope::torch_format {

std::optional<std::vector<ModuleName>> modulesIn(std::string_view stack)
{
    if (stack.empty() || stack.starts_with("_empty_nn_module_stack"))
        return std::nullopt;
    std::vector<ModuleName> modules;
    for (const std::string& level : split(stack, ';')) {
        const std::vector<std::string> parts = split(level, ','); // The key, the path and the class.
        if (parts.size() < 3 || parts[1].empty())
            continue;
        // A module's second call ends in "@1".
        modules.push_back({parts[1].substr(0, parts[1].find('@')), parts.back().substr(parts.back().rfind('.') + 1)});
    }
    return modules;
}

std::optional<CodeLine> codeLineIn(std::string_view trace)
{
    constexpr std::string_view opening = "File \"";
    constexpr std::string_view closing = "\", line ";
    constexpr size_t longest = 300;
    std::optional<CodeLine> chosen;
    bool isUsers = false;
    const std::vector<std::string> lines = split(trace, '\n');
    for (size_t i = 0; i < lines.size(); ++i) {
        const std::string_view line = trimmed(lines[i]);
        const size_t end = line.find(closing, opening.size());
        if (!line.starts_with(opening) || end == std::string_view::npos || line.ends_with("_runtime_asserts"))
            continue;
        const std::string_view file = line.substr(opening.size(), end - opening.size());
        std::string slashed = "-packages/" + std::string(file);
        std::ranges::replace(slashed, '\\', '/');
        const bool isLibrary =
            slashed.find("-packages/torch/") != std::string::npos || slashed.find("/torch/nn/") != std::string::npos;
        if (file.starts_with("<eval_with_key>") || (isLibrary && isUsers))
            continue;
        const std::string_view number = line.substr(end + closing.size());
        const std::string_view text = i + 1 < lines.size() ? trimmed(lines[i + 1]) : "";
        chosen = {std::string(file.substr(0, longest)),
                  std::string(number.substr(0, number.find(',')).substr(0, longest)),
                  std::string(text.starts_with(opening) ? "" : text.substr(0, longest))};
        isUsers = !isLibrary;
    }
    return chosen;
}

} // namespace axiscope::torch_format
