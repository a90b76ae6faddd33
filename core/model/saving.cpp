#include "core/model/saving.h"

#include "core/model/export.h"
#include "core/model/extract.h"
#include "core/model/rewriting.h"
#include "core/support/text.h"

namespace axiscope {

std::vector<std::string> saveModel(const Analysis& analysis, const Path& path, const Progress& progress)
{
    const auto inPlace = allowInPlace(*analysis.model, path);
    if (analysis.model->format.isSourceOnly)
        throw Diagnostic(analysis.model->format.savingCaveat(), "Give a name that ends in .onnx.").inFile(utf8(path));
    if (!analysis.model->save)
        throw Diagnostic("This model has no file of its own.", "Export it instead.");
    analysis.model->verifyChecksums(progress);
    // An input that is fixed to a value is still an input of the file.
    Graph graph = analysis.source;
    Body body = graph.body();
    body.inputs = analysis.model->graph.body().inputs;
    std::vector<std::string> fixed;
    for (const VariableId id : body.inputs) {
        if (!analysis.bound.variable(id).isConstant)
            continue;
        Variable input = analysis.model->graph.variable(id);
        if (const Variable* edited = graph.find(id))
            input.name = edited->name;
        fixed.push_back(input.name);
        graph.put(std::move(input));
    }
    if (!fixed.empty())
        graph.put(std::move(body));
    std::vector<std::string> notices = analysis.model->save(graph, path, progress);
    for (const std::string& name : fixed)
        notices.push_back(fmt::format("{} is saved as an input. Only an export makes it a constant.", quote(name)));
    return notices;
}

std::vector<std::string> saveOrExport(const Analysis& analysis, const Toolbox& toolbox, const std::vector<Pass>& passes,
                                      const Path& path, const Progress& progress)
{
    const Format& format = analysis.model->format;
    if (format.isSourceOnly ? std::ranges::count(format.extensions, utf8(path.extension())) > 0 : passes.empty())
        return saveModel(analysis, path, progress);
    const Target& target = format.isSourceOnly ? targetForFile(toolbox.targets, path) : toolbox.target(format.name);
    return exportModel(analysis, target, passes, {}, path, progress);
}

bool amountsToSaving(const Analysis& analysis, const Target& target, const std::vector<Pass>& passes,
                     const ExportOptions& options)
{
    const Model& model = *analysis.model;
    return model.save && target.name == model.format.name && !model.format.hasKindsByExtension && passes.empty() &&
           options.opset == 0 && analysis.bound.body().inputs == model.graph.body().inputs;
}

} // namespace axiscope
