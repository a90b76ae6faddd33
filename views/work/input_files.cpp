#include "views/work/input_files.h"

#include "core/formats/arrays/input_arrays.h"
#include "core/model/size_conditions.h"
#include "core/model/toolbox.h"
#include "core/support/archive.h"
#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/work/image_files.h"

namespace axiscope {
namespace {

/// Qt may have no plug-in for what cameras and browsers write.
bool isNamedAsImage(const Path& path)
{
    const QStringList known =
        imageExtensions() + QStringList{"avif", "dng", "heic", "heif", "jp2", "jxl", "tif", "tiff", "webp"};
    return known.contains(fromPath(path.extension()).mid(1), Qt::CaseInsensitive);
}

NamedTensors readInputFile(const ModelSnapshot& snapshot, const Path& path, const VariableIds& inputs,
                           const ImageScaling& scaling)
{
    const Graph& graph = snapshot.lowered();
    const InputFile file(path);
    const bool isNumPy = isNpy(file) || Archive::isZip(file);
    if (!isNumPy && isImage(path)) {
        NamedTensors given;
        for (const VariableId id : inputs) {
            const Variable& input = graph.variable(id);
            given[input.name] = readImage(path, ImageInput(input.name, input.info, snapshot.axes().of(id)), scaling);
        }
        return given;
    }
    if (!isNumPy && isNamedAsImage(path))
        throw Diagnostic(fmt::format("The file is damaged, or is an image in none of the formats that Qt has a plug-in "
                                     "for: {}.",
                                     imageExtensions().join(", ").toStdString()),
                         "Convert it to PNG.");
    return readInputArrays(path, graph, snapshot.axes(), inputs);
}

} // namespace

QStringList inputExtensions()
{
    return QStringList{"npy", "npz", "pb"} + imageExtensions();
}

bool isMeantAsInput(const Path& path)
{
    const QString extension = fromPath(path.extension()).mid(1);
    return inputExtensions().contains(extension, Qt::CaseInsensitive) || isNamedAsImage(path) || isImage(path);
}

std::map<std::string, Dims> shapesForOpenRanks(const Graph& graph, const std::map<std::string, Path>& files)
{
    std::map<Path, VariableIds> readers;
    for (const auto& [name, path] : files) {
        if (const Variable* input = findInput(graph, name))
            readers[path].push_back(input->id);
    }
    std::map<std::string, Dims> shapes;
    for (const auto& entry : readers) {
        const Path& path = entry.first;
        if (std::ranges::all_of(entry.second, [&](VariableId id) { return graph.info(id).shape.has_value(); }) ||
            isImage(path))
            continue;
        for (const auto& [name, tensor] :
             inFile(utf8(path), [&] { return readInputArrays(path, graph, {}, entry.second); })) {
            if (!inputNamed(graph, name).info.shape)
                shapes[name] = tensor.dims();
        }
    }
    return shapes;
}

Values loadInputs(const ModelSnapshot& snapshot, const InputChoice& choice)
{
    std::map<Path, VariableIds> readers;
    for (const auto& [name, path] : choice.files) {
        // The input may have been fixed to a value since its file was chosen.
        const Variable* own = findInput(snapshot.analysis().model->graph, name);
        if (own == nullptr || !snapshot.analysis().bound.variable(own->id).isConstant)
            readers[path].push_back(inputNamed(snapshot.lowered(), name).id);
    }
    NamedTensors given;
    for (const auto& entry : readers)
        given.merge(inFile(utf8(entry.first), [&] {
            return readInputFile(snapshot, entry.first, entry.second, imageScalings[choice.scaling]);
        }));
    snapshot.analysis().model->verifyChecksums();
    Values inputs = completeInputs(snapshot.lowered(), given, choice.seed);
    static const Dialects dialects = Toolbox::standard().dialects;
    if (auto unmet = unmetCondition(snapshot.analysis(), inputs, dialects))
        throw Diagnostic(unmet->inFile(utf8(snapshot.analysis().model->path)));
    return inputs;
}

} // namespace axiscope
