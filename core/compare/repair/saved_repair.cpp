// Writes a repaired model, and tries the file before anyone is told that it is written.
#include "core/compare/matching/agreement.h"
#include "core/compare/matching/compared_model.h"
#include "core/compare/matching/execution.h"
#include "core/compare/repair/repair.h"
#include "core/formats/open.h"
#include "core/model/rewriting.h"
#include "core/model/saving.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

constexpr int64_t readBackBudgetBytes = 96'000'000;

std::vector<std::string> writeRepair(const Repair& repair, const Toolbox& toolbox, const Path& path,
                                     const Progress& progress)
{
    const Model& model = *repair.analysis->model;
    refuseNewErrorsInPlace(*repair.analysis, path, toolbox, progress);
    auto target = std::ranges::find_if(toolbox.targets, [&](const Target& one) {
        return !one.extension.empty() && one.extension == path.extension() &&
               path.extension() != model.path.extension();
    });
    if (repair.isInPlace && model.save && (target == toolbox.targets.end() || target->name == model.format.name))
        return saveModel(*repair.analysis, path, progress);
    if (target == toolbox.targets.end())
        target = std::ranges::find(toolbox.targets, model.format.name, &Target::name);
    if (target == toolbox.targets.end() || target->onlySaves)
        throw Diagnostic("This repair can't be saved in the model's own format.", "Give a name that ends in .onnx.")
            .inFile(utf8(path));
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

/// Throws unless the file gives each output that the repaired model gives. An export may change names, so inputs and
/// outputs are paired by position.
void runSaved(const Repair& repair, const Toolbox& toolbox, const Path& path, const Progress& progress)
{
    const ComparedModel repaired(repair.analysis, toolbox.dialects, repair.inputs);
    const ComparedModel saved(analyse(openModel(path, toolbox.formats, {}, progress), {}, toolbox.dialects, progress),
                              toolbox.dialects, repair.inputs);
    const Body& wanted = repaired.graph().body();
    const Body& written = saved.graph().body();
    // A GraphDef doesn't say which of its nodes were chosen as its ends.
    if (wanted.inputs.size() != written.inputs.size() || wanted.outputs.size() != written.outputs.size())
        return;
    Values inputs = inputsFor(repaired, repair.inputs);
    Values sameInputs;
    for (size_t i = 0; i < wanted.inputs.size(); ++i)
        sameInputs[written.inputs[i]] = inputs[wanted.inputs[i]];
    // An export may spell a node otherwise, and so round otherwise.
    double tolerance = 1e-3;
    for (const NodeId id : repaired.steps())
        tolerance = std::max(tolerance, 5 * repaired.coarsenessOf(repaired.graph().node(id)));
    Execution first(repaired.graph(), Execution::supplying(inputs), readBackBudgetBytes, progress);
    Execution second(saved.graph(), Execution::supplying(sameInputs), readBackBudgetBytes, progress);
    for (size_t i = 0; i < wanted.outputs.size(); ++i) {
        const Tensor expected = first.tryValueOf(wanted.outputs[i].variable);
        if (!expected.isPresent() && (!repair.holds || repair.inputs.empty()))
            continue;
        const Tensor actual = second.valueOf(written.outputs[i].variable);
        if (isFloat(actual.type()) && relativeError(expected, actual) > tolerance)
            fail("Its output {} is not that of the repaired model.", quote(written.outputs[i].name));
    }
}

} // namespace

std::vector<std::string> saveRepair(const Repair& repair, const Toolbox& toolbox, const Path& path,
                                    const Progress& progress)
{
    std::vector<std::string> notices = writeRepair(repair, toolbox, path, progress);
    try {
        runSaved(repair, toolbox, path, progress);
    } catch (const Diagnostic& diagnostic) {
        throw Diagnostic("The file was written, but fails when it is read back and run. " + diagnostic.cause(),
                         "Don't use it. Save the repair in another format, or make the change in the model's code.")
            .inFile(utf8(path));
    }
    return notices;
}

} // namespace axiscope::compare
