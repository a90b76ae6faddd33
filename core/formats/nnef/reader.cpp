#include "core/formats/nnef/lower/lowering.h"
#include "core/formats/nnef/nnef.h"
#include "core/formats/nnef/save/saving.h"
#include "core/support/archive.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

bool recognises(const InputFile& file)
{
    if (file.path().filename() == graphFileName || Archive::isTar(file))
        return true;
    constexpr uint64_t longestPreamble = 1 << 16;
    constexpr std::string_view keyword = "version";
    const std::string start = file.read(0, longestPreamble);
    const size_t first = skipBlank(start, 0);
    if (start.substr(first, keyword.size()) != keyword)
        return false;
    const size_t number = skipBlank(start, first + keyword.size());
    return parseInteger(start.substr(number, 1)).has_value();
}

Model read(const std::shared_ptr<const InputFile>& file, const ReadOptions& /*options*/, const Progress& progress)
{
    const auto container = std::make_shared<Container>(file, progress);
    const auto document = std::make_shared<const NnefDocument>(parseDocument(container->graphText()));
    Model model;
    Variables variables(*container, document->isFromTract, model.findings);
    GraphBuilder builder(variables, dialect());
    const auto sites = std::make_shared<const InvocationSites>(expand(*document, builder, progress));
    model.graph = builder.graph();
    for (const auto& [name, offset] : sites->unassigned) {
        if (constexpr size_t mostFindings = 100; model.findings.size() < mostFindings)
            model.findings.push_back({Finding::Rank::Error, "unassigned-name", NodeId::None,
                                      fmt::format("At {}, {} is used before anything is assigned to it. Correct the "
                                                  "text there, or export the model again.",
                                                  placeIn(document->text, offset), name)});
    }
    std::ranges::copy(findOpenValues(model.graph), std::back_inserter(model.findings));
    model.properties = {{"NNEF version", document->version}, {"Graph", document->graph.name}};
    if (!document->extensions.empty())
        model.properties.emplace_back("Extensions", join(document->extensions, ", "));
    if (!document->fragments.empty())
        model.properties.emplace_back("Fragments",
                                      join(document->fragments, ", ", [](const auto& entry) { return entry.first; }));
    model.save = [=, original = model.graph](const Graph& edited, const Path& path, const Progress& saving) {
        return saveModel(*container, *document, *sites, original, edited, path, saving);
    };
    return model;
}

} // namespace

Format format()
{
    const auto explainPart = [](const InputFile& file) -> std::optional<Diagnostic> {
        const std::string name = lowercase(utf8(file.path()));
        if (name.ends_with(".nnef"))
            return Diagnostic(
                "This is no NNEF model, which starts with \"version 1.0;\". It may be a library of fragments.",
                "Open a text that has a graph.");
        if (!name.ends_with(".dat"))
            return std::nullopt;
        return Diagnostic("This is probably one tensor of an NNEF model.", "Open the folder that holds graph.nnef.");
    };
    return {
        .name = "nnef",
        .title = "NNEF",
        .extensions = {".nnef"},
        .genericExtensions = {".tgz"},
        .recognises = recognises,
        .read = read,
        .explainPart = explainPart,
        .folder = {.mainFiles = {std::string(graphFileName)}, .isWritable = true},
    };
}

} // namespace axiscope::nnef_format
