#include "core/formats/torch/torch.h"

#include "core/formats/torch/read/program_reader.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

constexpr int64_t knownSchema = 8;

bool recognises(const InputFile& file)
{
    try {
        return Archive::isZip(file) && Package::rootOf(Archive(file));
    } catch (const Diagnostic&) {
        return false; // A damaged zip is explained alike for all formats.
    }
}

Model readProgram(const Package& package, const Progress& progress)
{
    const ProgramJson program = package.program();
    const ProgramJson& schema = program.at("schema_version");
    const std::string version = fmt::format("{}.{}", integerOf(schema.at("major")), integerOf(schema.at("minor")));
    if (integerOf(schema.at("major")) != knownSchema)
        throw Diagnostic(fmt::format("The program has the schema {}, but Axiscope reads only {}.x, which PyTorch "
                                     "writes from 2.6 on.",
                                     version, knownSchema),
                         "Export the model again with such a PyTorch, or update Axiscope.");
    Model model;
    model.properties = {{"Format", "PyTorch exported program"},
                        {"Producer", "PyTorch " + program.value("torch_version", "")},
                        {"Schema version", version}};
    readGraph(program, package, model, progress);
    return model;
}

Model read(const std::shared_ptr<const InputFile>& file, const ReadOptions& options, const Progress& progress)
try {
    const Package package(file, options.signature);
    Model model = readProgram(package, progress);
    if (package.programs().size() > 1) {
        model.signatures = package.programs();
        model.properties.emplace_back("Signature", package.name());
        model.properties.emplace_back("Signatures", join(model.signatures, ", "));
    }
    model.checksums = {package.checksum()};
    return model;
} catch (const ProgramJson::exception& error) {
    refuse(causeOf(error));
}

} // namespace

FormatPlugin plugin()
{
    const Format format{
        .name = std::string(dialectName),
        .title = "PyTorch",
        .extensions = {".pt2"},
        .recognises = recognises,
        .read = read,
        .optionUses = {.signature = "a .pt2 with several programs"},
        .framework = "PyTorch",
        .isSourceOnly = true,
    };
    return {format, dialect()};
}

} // namespace axiscope::torch_format
