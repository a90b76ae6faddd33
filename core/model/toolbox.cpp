#include "core/model/toolbox.h"

#include "core/backends/fallback/fallback.h"
#include "core/formats/axir/axir.h"
#include "core/formats/onnx/onnx.h"
#include "core/passes/standard_passes.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

template <class Item>
const Item& named(const std::vector<Item>& items, std::string_view name, std::string_view kind)
{
    const auto found = std::ranges::find(items, name, &Item::name);
    if (found == items.end())
        throw Diagnostic(fmt::format("There is no {} {}.", kind, quote(name)),
                         fmt::format("Use one of: {}.", join(items, ", ", std::mem_fn(&Item::name))));
    return *found;
}

} // namespace

Toolbox Toolbox::standard()
{
    const auto writeOnnx = [](const Graph& graph, const Path& path, const ExportOptions& options,
                              const Progress& progress) {
        return onnx_format::writeCanonical(graph, path, {options.opset}, progress);
    };
    const auto writeText = [](const Graph& graph, const Path& path, const ExportOptions&, const Progress& progress) {
        writeFile(path, axir::print(graph, {}, progress));
        return std::vector<std::string>();
    };
    const auto writeFallback = [](const Graph& graph, const Path& path, const ExportOptions&,
                                  const Progress& progress) { return fallback::write(graph, path, progress); };
    return {
        {axir::format(), onnx_format::format()},
        {onnx_format::dialect()},
        standardPasses(),
        {
            {"onnx", "ONNX", ".onnx", false, writeOnnx},
            {"axir", "Textual IR", ".axir", false, writeText},
            {"fallback", "Plain JavaScript", "", true, writeFallback},
        },
    };
}

std::vector<Pass> Toolbox::choosePasses(std::string_view choice) const
{
    std::vector<Pass> chosen;
    for (const std::string& name : split(choice, ',')) {
        if (trimmed(name) == "default")
            std::ranges::copy(passes, std::back_inserter(chosen));
        else if (trimmed(name) != "none")
            chosen.push_back(named(passes, trimmed(name), "pass"));
    }
    return chosen;
}

const Target& Toolbox::target(std::string_view name) const
{
    return named(targets, name, "target");
}

} // namespace axiscope
