// Writes a repaired model, and tries the file before anyone is told that it is written.
#include "core/compare/matching/agreement.h"
#include "core/compare/matching/compared_model.h"
#include "core/compare/matching/execution.h"
#include "core/compare/repair/repair.h"
#include "core/formats/open.h"
#include "core/ir/sequence_info.h"
#include "core/ir/traversal.h"
#include "core/model/rewriting.h"
#include "core/model/saving.h"
#include "core/support/temporary_folder.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

std::vector<std::string> writeRepair(const Repair& repair, const Toolbox& toolbox, const Path& path,
                                     const Progress& progress)
{
    const Model& model = *repair.analysis->model;
    auto target = std::ranges::find_if(toolbox.targets, [&](const Target& one) {
        return !one.extension.empty() && one.extension == path.extension() &&
               path.extension() != model.path.extension();
    });
    if (repair.isInPlace && model.save && (target == toolbox.targets.end() || target->name == model.format.name))
        return saveModel(*repair.analysis, path, progress);
    if (target == toolbox.targets.end())
        target = std::ranges::find(toolbox.targets, model.format.name, &Target::name);
    if (target == toolbox.targets.end() || target->onlySaves)
        throw Diagnostic("This repair can't be saved in the model's own format.", "Give a name that ends in .onnx.");
    const auto inPlace = allowInPlace(model, path, *target);
    std::vector<std::string> notices = target->write(repair.analysis->canonical, path, {}, progress);
    if (!repair.isInPlace)
        notices.emplace_back("The repair could not be made in place, so the whole model was written anew.");
    return notices;
}

/// Empty where none can be made up.
Values inputsFor(const ComparedModel& model, const NamedTensors& given)
{
    try {
        return completeInputs(model.graph(), given);
    } catch (const Diagnostic&) {
        return {};
    }
}

VariableId variableNamed(const Graph& graph, const std::string& name)
{
    VariableId named = VariableId::None;
    graph.forEachVariable([&](const Variable& variable) {
        named = variable.body == BodyId::Main && variable.name == name ? variable.id : named;
    });
    return named;
}

/// What stands in `graph` for one of another graph's `count` inputs or outputs. An export may change names, and a
/// GraphDef doesn't say which of its nodes are its ends.
VariableId counterpartIn(const Graph& graph, const VariableIds& ends, const std::string& name, size_t position,
                         size_t count)
{
    const VariableId named = variableNamed(graph, name);
    return std::ranges::count(ends, named) == 0 && ends.size() == count ? ends[position] : named;
}

/// Throws unless the file gives each output that the repaired model gives.
void runSaved(const Repair& repair, const Toolbox& toolbox, const Path& path, const Progress& progress)
{
    const ComparedModel repaired(repair.analysis, toolbox.dialects, repair.inputs);
    const ReadOptions& chosen = repair.analysis->model->options;
    const auto model = openModel(path, toolbox.formats, {chosen.inputs, chosen.outputs}, progress);
    const ComparedModel saved(analyse(model, {}, toolbox.dialects, progress), toolbox.dialects, repair.inputs);
    const Body& wanted = repaired.graph().body();
    const Body& written = saved.graph().body();
    Values inputs = inputsFor(repaired, repair.inputs);
    Values sameInputs;
    for (size_t i = 0; i < wanted.inputs.size(); ++i) {
        const std::string& name = repaired.graph().variable(wanted.inputs[i]).name;
        sameInputs[counterpartIn(saved.graph(), written.inputs, name, i, wanted.inputs.size())] =
            inputs[wanted.inputs[i]];
    }
    // An input that was fixed to a value is saved as an input.
    for (const VariableId id : written.inputs) {
        const VariableId fixed = variableNamed(repaired.graph(), saved.graph().variable(id).name);
        if (fixed != VariableId::None && repaired.graph().constant(fixed) != nullptr)
            sameInputs.try_emplace(id, *repaired.graph().constant(fixed));
    }
    // An export may spell a node otherwise, and so round otherwise.
    constexpr double leastTolerance = 1e-3;
    const double tolerance = std::max(leastTolerance, 5 * repaired.coarseness());
    Execution first(repaired.graph(), Execution::supplying(inputs), progress);
    Execution second(saved.graph(), Execution::supplying(sameInputs), progress);
    for (size_t i = 0; i < wanted.outputs.size(); ++i) {
        const Tensor expected = first.tryValueOf(wanted.outputs[i].variable);
        if (!expected.isPresent() && (!repair.holds || repair.inputs.empty()))
            continue;
        const std::string& name = wanted.outputs[i].name;
        const VariableId output =
            counterpartIn(saved.graph(), outputVariables(written), name, i, wanted.outputs.size());
        if (output == VariableId::None)
            fail("It lacks the output {}.", quote(name));
        const Tensor actual = second.valueOf(output);
        // Where a model rounds, the least noise may tip a label.
        const bool isChoice = !isFloat(actual.type()) && tolerance > leastTolerance;
        if (!isChoice && !holdsItems(actual.type()) && relativeError(expected, actual) > tolerance)
            fail("Its output {} is not that of the repaired model.", quote(name));
    }
}

/// `outcome` says what has become of the file that the user named, if this one fails.
std::vector<std::string> writeAndRun(const Repair& repair, const Toolbox& toolbox, const Path& path,
                                     std::string_view outcome, const Progress& progress)
{
    std::vector<std::string> notices = writeRepair(repair, toolbox, path, progress);
    try {
        runSaved(repair, toolbox, path, progress);
    } catch (const Diagnostic& diagnostic) {
        throw Diagnostic(
            "The repaired model fails when it is read back and run. " + diagnostic.cause(),
            fmt::format("{} Save the repair in another format, or make the change in the model's code.", outcome));
    }
    return notices;
}

} // namespace

std::vector<std::string> saveRepair(const Repair& repair, const Toolbox& toolbox, const Path& path,
                                    const Progress& progress)
{
    refuseNewErrorsInPlace(*repair.analysis, path, toolbox, progress);
    try {
        // A file is replaced only by one that is known to work.
        if (std::error_code error; exists(path, error)) {
            const TemporaryFolder folder;
            writeAndRun(repair, toolbox, folder.path() / (path.has_filename() ? path : path.parent_path()).filename(),
                        "The file is as it was.", progress);
        }
        return writeAndRun(repair, toolbox, path, "Don't use the file that was written.", progress);
    } catch (const Diagnostic& diagnostic) {
        throw Diagnostic(diagnostic.cause(), diagnostic.remedy()).inFile(utf8(path));
    }
}

} // namespace axiscope::compare
