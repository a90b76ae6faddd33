#include "core/formats/nnef/lower/lowering.h"
#include "core/formats/nnef/nnef.h"
#include "core/formats/nnef/read/tensor_file.h"
#include "core/formats/nnef/save/saving.h"
#include "core/support/archive.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

/// Gives the variables their values. A variable whose file is unusable is still drawn, and fails when it is computed
/// with.
class Variables {
public:
    /// tract declares every variable as a scalar, and takes its type from its file.
    Variables(Container& container, bool isFromTract, std::vector<Finding>& findings)
        : container_(container), isFromTract_(isFromTract), findings_(findings)
    {
        const std::string name = quantizationFileName;
        if (const auto file = container.open(name)) {
            quantization_ = inFile(name, [&] { return parseQuantization(file->readAll()); });
            findings_.push_back({Finding::Rank::Note, "quantized", NodeId::None,
                                 "The model has a graph.quant. Stored values are decoded by it, but nothing is rounded "
                                 "when the model is run."});
        }
    }

    Tensor load(const std::string& name, const std::string& label, ElementType type, const Dims& dims)
    {
        const std::string path = label + ".dat";
        std::string kind = "external-path";
        try {
            const std::optional<Member> file = container_.open(path);
            kind = file ? "damaged-weights" : "missing-weights";
            if (!file)
                throw Diagnostic("It is missing.", "Put it into the model's folder, and open the model again.");
            const auto entry = quantization_.find(name);
            if (isFromTract_ && entry == quantization_.end())
                type = plainTypeOf(*file, dims).value_or(type);
            return readTensorFile(*file, type, dims, entry == quantization_.end() ? nullptr : &entry->second);
        } catch (const Diagnostic& diagnostic) {
            const Diagnostic refusal(
                fmt::format("The weights in {} can't be read. {}", quote(path), diagnostic.cause()),
                diagnostic.remedy().empty() ? "Export the model again." : diagnostic.remedy());
            report(kind, refusal);
            return Tensor::deferred(type, dims, [refusal](std::span<std::byte>) { throw Diagnostic(refusal); });
        }
    }

    std::set<std::string> quantizedNames() const
    {
        std::set<std::string> names;
        for (const auto& entry : quantization_)
            names.insert(entry.first);
        return names;
    }

private:
    /// A text that is shared without its weights would otherwise get a finding for each.
    void report(const std::string& kind, const Diagnostic& refusal)
    {
        const auto [entry, isFirst] = reported_.try_emplace(kind, Reported{findings_.size(), refusal.cause()});
        if (isFirst)
            findings_.push_back({Finding::Rank::Error, kind});
        Reported& reported = entry->second;
        const std::string more =
            isFirst ? "" : fmt::format(" Nor can those of {}.", counted(++reported.others, "more variable"));
        findings_[reported.finding].message = reported.firstCause + more + " " + refusal.remedy();
    }

    struct Reported {
        size_t finding = 0;
        std::string firstCause;
        size_t others = 0;
    };

    Container& container_;
    bool isFromTract_;
    std::vector<Finding>& findings_;
    std::map<std::string, SyntaxNode> quantization_;
    std::map<std::string, Reported> reported_;
};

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
    GraphBuilder builder(std::bind_front(&Variables::load, &variables), variables.quantizedNames(), dialect());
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
        if (!lowercase(utf8(file.path())).ends_with(".dat"))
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
