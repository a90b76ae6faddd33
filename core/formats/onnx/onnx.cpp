#include "core/formats/onnx/onnx.h"

#include "core/formats/onnx/encodings.h"
#include "core/formats/onnx/wire.h"
#include "core/formats/text_messages.h"
#include "core/support/text.h"

namespace axiscope::onnx_format {
namespace {

std::optional<Diagnostic> explainRelatedFile(const InputFile& file)
{
    if (const std::string start = startOfText(file);
        start.starts_with('<') && trimmed(std::string_view(start).substr(1)).starts_with("ir_version"))
        return Diagnostic("This is a model in ONNX's own textual syntax, which Axiscope doesn't read.",
                          "Convert it in Python: onnx.save(onnx.load(FILE, \"onnxtxt\"), \"model.onnx\").");
    if (const std::string name = lowercase(utf8(file.path()));
        !name.ends_with(".onnx.data") && !name.ends_with(".onnx_data"))
        return std::nullopt;
    return Diagnostic("This is a file of external weights, which holds no graph.", "Open the .onnx file beside it.");
}

} // namespace

Format format()
{
    return {
        .name = "onnx",
        .title = "ONNX",
        .extensions = {".onnx"},
        .genericExtensions = {".txtpb", ".textproto", ".onnxjson"},
        .recognises =
            [](const InputFile& file) { return looksLikeModel(file) || encodingOf(file) != Encoding::Binary; },
        .read = readFile,
        .explainPart = explainRelatedFile,
        .isUnmarked = true,
        .hasSeveralRuntimes = true,
        .respellsEditedWindows = true,
    };
}

FormatPlugin plugin()
{
    const auto write = [](const Graph& graph, const Path& path, const ExportOptions& options,
                          const Progress& progress) { return writeCanonical(graph, path, {options.opset}, progress); };
    return {format(), dialect(),
            Target{.name = "onnx", .title = "ONNX", .extension = ".onnx", .write = write, .hasOptionalInputs = true}};
}

} // namespace axiscope::onnx_format
