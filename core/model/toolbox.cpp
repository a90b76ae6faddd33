#include "core/model/toolbox.h"

#include "core/backends/backend.h"
#include "core/formats/axir/axir.h"
#include "core/formats/chainer/chainer.h"
#include "core/formats/keras/keras.h"
#include "core/formats/nnef/nnef.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/formats/tflite/tflite.h"
#include "core/formats/torch/torch.h"
#include "core/lowering/kept_operators.h"
#include "core/lowering/lowering.h"
#include "core/passes/standard_passes.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

template <class Item>
[[noreturn]] void failAsUnknown(std::string_view kind, std::string_view name, const std::vector<Item>& offered)
{
    throw Diagnostic(fmt::format("There is no {} {}.", kind, quote(name)),
                     fmt::format("Use one of: {}.", join(offered, ", ", std::mem_fn(&Item::name))));
}

Pass passNamed(const std::vector<Pass>& passes, std::string_view name)
{
    const auto found = std::ranges::find(passes, name, &Pass::name);
    if (found == passes.end())
        failAsUnknown("pass", name, passes);
    return *found;
}

/// Lets a user name the format as a target, which for its own models amounts to saving them.
Target savingTarget(const Format& format)
{
    const std::string cause =
        format.isSourceOnly
            ? format.savingCaveat()
            : fmt::format("Only a model that was read as {} can be saved as that, and only without passes.",
                          format.title);
    const auto refuse = [cause](const Graph&, const Path&, const ExportOptions&,
                                const Progress&) -> std::vector<std::string> {
        throw Diagnostic(cause, "Export it in another format: \"axiscope export --help\" lists them.");
    };
    return {.name = format.name,
            .title = format.title,
            .extension = format.extensions.empty() ? "" : format.extensions.front(),
            .write = refuse,
            .onlySaves = true};
}

} // namespace

Toolbox Toolbox::standard()
{
    Toolbox toolbox{.passes = standardPasses(), .optionalPasses = axiscope::optionalPasses()};
    toolbox.add(onnx_format::plugin()); // The first is offered for a model whose own format can't be written.
    toolbox.add(axir::plugin());
    toolbox.add(keras_format::plugin());
    toolbox.add(chainer_format::plugin());
    toolbox.add(nnef_format::plugin());
    toolbox.add(tensorflow_format::plugin());
    toolbox.add(tflite_format::plugin());
    toolbox.add(torch_format::plugin());
    std::ranges::copy(code::targets(), std::back_inserter(toolbox.targets));
    return toolbox;
}

void Toolbox::add(const FormatPlugin& plugin)
{
    formats.push_back(plugin.format);
    if (plugin.dialect)
        dialects.push_back(*plugin.dialect);
    targets.push_back(plugin.target.value_or(savingTarget(plugin.format)));
    preparations[plugin.format.name] = plugin.preparations;
}

std::vector<Pass> Toolbox::loweringPasses(std::string_view format) const
{
    const auto found = preparations.find(format);
    std::vector<Pass> chosen = found == preparations.end() ? std::vector<Pass>() : found->second;
    chosen.push_back(loweringPass(dialects));
    return chosen;
}

std::vector<Pass> Toolbox::loweringPasses(const Model& model) const
{
    std::vector<Pass> chosen = loweringPasses(model.format.name);
    chosen.back() = loweringPass(keeping(dialects, model.options.keptOperators));
    return chosen;
}

std::vector<Pass> Toolbox::allPasses() const
{
    std::vector<Pass> all = passes;
    std::ranges::copy(optionalPasses, std::back_inserter(all));
    return all;
}

std::vector<Pass> Toolbox::choosePasses(std::string_view choice) const
{
    std::vector<Pass> chosen;
    for (const std::string& name : split(choice, ',')) {
        if (trimmed(name) == "default")
            std::ranges::copy(passes, std::back_inserter(chosen));
        else if (trimmed(name) != "none")
            chosen.push_back(passNamed(allPasses(), trimmed(name)));
    }
    return chosen;
}

std::vector<Pass> Toolbox::backendPasses(std::string_view name, const ExportOptions& options) const
{
    if (name.empty())
        return {};
    if (!target(name).backend)
        throw Diagnostic(fmt::format("The target {} is not one backend.", quote(name)));
    return target(name).backend->passes(options);
}

const Target& Toolbox::target(std::string_view name) const
{
    if (const auto found = std::ranges::find(targets, name, &Target::name); found != targets.end())
        return *found;
    failAsUnknown("target", name, exportTargets());
}

std::vector<Target> Toolbox::exportTargets() const
{
    std::vector<Target> offered = targets;
    std::erase_if(offered, std::mem_fn(&Target::onlySaves));
    return offered;
}

} // namespace axiscope
