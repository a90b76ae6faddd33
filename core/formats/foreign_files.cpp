#include "core/formats/foreign_files.h"

#include "core/support/archive.h"
#include "core/support/gzip.h"
#include "core/support/text.h"

#include <algorithm>
#include <array>

namespace axiscope {
namespace {

using namespace std::string_view_literals;

struct Kind {
    std::string_view description;
    std::string_view remedy;

    Diagnostic explained() const { return Diagnostic(fmt::format("This is {}.", description), std::string(remedy)); }
};

constexpr std::string_view pointerStart = "version https://git-lfs";
constexpr std::string_view toOnnx = "Convert the model to ONNX, and open that.";
constexpr std::string_view fromPyTorch =
    "Load it into its model in PyTorch, call torch.export.save(torch.export.export(model.eval(), (example_input,)), "
    "\"model.pt2\"), and open that file.";
constexpr std::string_view unpack = "Unpack it, and open the model inside.";
constexpr std::string_view chooseModel = "Choose a model file.";

constexpr Kind webPage{"a web page, not a model", "Download the model again, with the link to the raw file."};
constexpr Kind pickle{"a Python pickle, such as an older PyTorch checkpoint, which Axiscope never loads", fromPyTorch};
constexpr Kind packed{"a compressed file", unpack};
constexpr Kind unfinished{"a download that has not finished", "Wait for it, or download the model again."};

struct Magic {
    size_t offset;
    /// In lower case, as the file's start is when it is compared.
    std::string_view magic;
    Kind kind;
};

constexpr auto signatures = std::to_array<Magic>({
    {0, pointerStart, {"a Git LFS pointer, not the model itself", "Fetch the model with \"git lfs pull\"."}},
    {0, "/annex/objects/", {"a git-annex pointer, not the model itself", "Fetch the model with \"git annex get\"."}},
    {0, "<!doctype html", webPage},
    {0, "<html", webPage},
    {0, "<head", webPage},
    {0, "<!--", webPage},
    {0, "\x80\x02", pickle},
    {0, "\x80\x03", pickle},
    {0, "\x80\x04\x95", pickle},
    {0, "\x80\x05\x95", pickle},
    {4, "ortm", {"a model in onnxruntime's own format", "Open the .onnx file that it was made from."}},
    {4, "et12", {"an ExecuTorch program", "Save the PyTorch model with torch.export.save, and open that."}},
    {5, "\0\0\0{\""sv, {"a safetensors file, which holds weights but no graph", fromPyTorch}},
    {0, "gguf", {"a GGUF file, which holds weights but no graph", toOnnx}},
    {0, "\x93numpy", {"a NumPy array, not a model", "Open a model first, then give the array as its input."}},
    {0, "bzh", packed},
    {0, "\xfd\x37zxz", packed},
    {0, "7z\xbc\xaf", packed},
    {0, "rar!", packed},
    {0, "\x28\xb5\x2f\xfd", packed},
    {0, "\x89png", {"a PNG image, not a model", chooseModel}},
    {0, "\xff\xd8\xff", {"a JPEG image, not a model", chooseModel}},
    {0, "%pdf", {"a PDF document, not a model", chooseModel}},
});

/// Words near the start of a text in JSON or XML.
constexpr auto keywords = std::to_array<std::pair<std::string_view, Kind>>({
    {"<error>", {"a server's error message, not a model", "Check the link and your access, and download it again."}},
    {"<net ", {"an OpenVINO model", "Open the model that it was converted from."}},
    {"\"modeltopology\"", {"a TensorFlow.js model", "Convert it to Keras with tensorflowjs_converter, and open that."}},
    {"\"model_type\"",
     {"the configuration of a Hugging Face model, which holds no graph",
      "Export the model with \"optimum-cli export onnx\", and open the .onnx file."}},
    {"\"cells\"", {"a notebook, not a model", "Run it, and save or export the model that it builds."}},
});

constexpr auto endings = std::to_array<std::pair<std::string_view, Kind>>({
    {".axiscope", {"a workspace, not a model", "Open it alone in the window, or give its model here."}},
    {".crdownload", unfinished},
    {".part", unfinished},
    {".caffemodel", {"a Caffe model", toOnnx}},
    {".prototxt", {"a Caffe model", toOnnx}},
    {".mlmodel", {"a Core ML model", "Open the model that it was converted from."}},
    {".engine", {"a TensorRT engine", "Open the .onnx file that it was built from."}},
    {".py", {"a Python program, which Axiscope never runs", "Run it, and save or export the model that it builds."}},
});

Diagnostic explainGzip(const InputFile& file)
{
    try {
        GzipReader(file).verifyRest();
    } catch (const Diagnostic& diagnostic) {
        return diagnostic;
    }
    return Kind{"a gzip archive, and no model itself", unpack}.explained();
}

Diagnostic explainZip(const InputFile& file, const std::vector<Format>& formats)
{
    std::vector<std::string> names;
    try {
        const Archive archive(file);
        std::ranges::transform(archive.entries(), std::back_inserter(names), &ArchiveEntry::name);
    } catch (const Diagnostic& diagnostic) {
        return diagnostic;
    }
    const auto holds = [&](std::string_view ending) {
        return std::ranges::any_of(names, [&](const std::string& name) { return name.ends_with(ending); });
    };
    if (holds("/constants.pkl"))
        return Kind{"a TorchScript program, which Axiscope doesn't read", fromPyTorch}.explained();
    if (holds("data.pkl"))
        return Kind{"a PyTorch checkpoint, which holds weights but no graph", fromPyTorch}.explained();
    if (const std::vector<std::string> models = likelyModels(names, formats); !models.empty())
        return Diagnostic("This is a zip archive, and no model itself.",
                          fmt::format("Unpack it, and open {}.", join(models, " or ", quote)));
    if (holds(".npy"))
        return Kind{"a set of NumPy arrays, which may be weights but is no graph",
                    "For a Chainer model, save a trace with axiscope_chainer.py. To compare a model with these "
                    "arrays, give them as the second file."}
            .explained();
    return Kind{"a zip archive that holds no model", chooseModel}.explained();
}

} // namespace

std::optional<Diagnostic> explainByContent(const InputFile& file)
{
    const std::string start = lowercase(file.read(0, 4096));
    const std::string_view text = trimmed(std::string_view(start).substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    for (const auto& [offset, magic, kind] : signatures) {
        if (offset == 0 ? text.starts_with(magic) : offset < start.size() && start.substr(offset).starts_with(magic))
            return kind.explained();
    }
    if (start.size() >= 1024 && start.find_first_not_of('\0') == std::string::npos && !Archive::isTar(file))
        return Diagnostic("The file starts with nothing but zeros, as a download that has not finished does.",
                          std::string(unfinished.remedy));
    return std::nullopt;
}

Diagnostic explainUnknown(const InputFile& file, const std::vector<Format>& formats)
{
    const std::string name = lowercase(utf8(file.path().filename()));
    const std::string start = lowercase(file.read(0, 4096));
    for (const auto& [ending, kind] : endings) {
        if (name.ends_with(ending))
            return kind.explained();
    }
    for (const Format& format : formats) {
        if (auto explanation = format.explainPart ? format.explainPart(file) : std::nullopt)
            return *explanation;
    }
    if (GzipReader::isGzip(file))
        return explainGzip(file);
    if (auto explanation = explainByContent(file))
        return *explanation;
    if (Archive::isZip(file))
        return explainZip(file, formats);
    for (const auto& [word, kind] : keywords) {
        if (start.find(word) != std::string::npos)
            return kind.explained();
    }
    if (start.find("<html") != std::string::npos)
        return webPage.explained();
    return Diagnostic(
        "The file is not a model in any format that Axiscope reads.",
        fmt::format("Choose a model in one of these formats: {}.", join(formats, ", ", std::mem_fn(&Format::title))));
}

std::optional<Diagnostic> explainPointer(const InputFile& file, const std::string& location)
{
    if (file.read(0, pointerStart.size()) != pointerStart)
        return std::nullopt;
    return Diagnostic(fmt::format("{} is a Git LFS pointer, not the weights themselves.", quote(location)),
                      "Fetch them with \"git lfs pull\".");
}

std::vector<std::string> likelyModels(std::vector<std::string> names, const std::vector<Format>& formats)
{
    constexpr size_t most = 3;
    std::erase_if(names, [&](const Path& name) {
        return std::ranges::none_of(formats, [&](const Format& format) {
            return std::ranges::count(format.extensions, utf8(name.extension())) > 0 &&
                   std::ranges::count(format.folder.companions, utf8(name.filename())) == 0;
        });
    });
    std::ranges::sort(names);
    names.resize(std::min(names.size(), most));
    return names;
}

} // namespace axiscope
