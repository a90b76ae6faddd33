#include "app/cli/commands.h"

#include "app/cli/progress_line.h"
#include "app/cli/qt_start.h"
#include "app/cli/reports.h"
#include "app/cli/results_folder.h"
#include "core/edits/edit_text.h"
#include "core/edits/editor.h"
#include "core/edits/references.h"
#include "core/formats/arrays/input_arrays.h"
#include "core/formats/open.h"
#include "core/ir/input_defaults.h"
#include "core/model/edit_effect.h"
#include "core/model/export.h"
#include "core/model/extract.h"
#include "core/model/findings/findings.h"
#include "core/model/rewriting.h"
#include "core/model/saving.h"
#include "core/reference/operator_reference.h"
#include "core/run/trace.h"
#include "core/support/text.h"
#include "views/canvas/picture_file.h"
#include "views/work/input_files.h"

#include <QGuiApplication>

namespace axiscope::cli {
namespace {

/// Names may hold an equals sign, and the values that follow them don't.
std::pair<std::string, std::string> splitAssignment(const std::string& text, std::string_view form)
{
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos)
        throw Diagnostic(fmt::format("{} has no equals sign.", quote(text)), fmt::format("Write {}.", form));
    return {text.substr(0, equals), text.substr(equals + 1)};
}

std::shared_ptr<const Analysis> open(const Options& options, const Toolbox& toolbox)
{
    const ProgressLine line("Opening");
    const auto model = openModel(options.model, toolbox.formats, options.reading, line.progress());
    return analyse(model, bindingsOf(options, model->graph), toolbox.dialects, line.progress());
}

ModelSnapshot snapshotOf(const std::shared_ptr<const Analysis>& analysis, const Options& options,
                         const Toolbox& toolbox)
{
    const std::vector<Pass> chosen = toolbox.choosePasses(options.passes.value_or("none"));
    return chosen.empty()
               ? ModelSnapshot(analysis)
               : ModelSnapshot(analysis, runPasses(analysis->canonical, chosen, ProgressLine("Optimizing").progress()));
}

bool isError(const Finding& finding)
{
    return finding.rank == Finding::Rank::Error;
}

} // namespace

ShapeBindings bindingsOf(const Options& options)
{
    ShapeBindings bindings;
    for (const std::string& shape : options.shapes) {
        const auto [name, dims] = splitAssignment(shape, "--shape NAME=1,3,224,224");
        bindings.inputs[name] = parseDims(dims);
    }
    for (const std::string& symbol : options.symbols) {
        const auto [name, value] = splitAssignment(symbol, "--bind batch=1");
        bindings.symbols[name] = parseInteger(value).value_or(0);
    }
    for (const std::string& value : options.values) {
        const auto [name, text] = splitAssignment(value, "--value NAME=16000");
        bindings.values[name] = text;
    }
    return bindings;
}

ShapeBindings bindingsOf(const Options& options, const Graph& graph)
{
    ShapeBindings bindings = bindingsOf(options);
    if (options.inputs.empty() ||
        std::ranges::all_of(graph.body().inputs, [&](VariableId id) { return graph.info(id).shape.has_value(); }))
        return bindings;
    const Graph bound = bindShapes(graph, bindings);
    bindings.inputs.merge(shapesForOpenRanks(bound, inputFilesOf(options.inputs, bound)));
    return bindings;
}

InputChoice inputChoiceOf(const Options& options, const Graph& graph)
{
    return {inputFilesOf(options.inputs, graph), findScaling(options.scaling), options.seed};
}

int info(const Options& options, const Toolbox& toolbox)
{
    printInfo(snapshotOf(open(options, toolbox), options, toolbox), options.json);
    return 0;
}

int check(const Options& options, const Toolbox& toolbox)
{
    const ModelSnapshot snapshot = snapshotOf(open(options, toolbox), options, toolbox);
    Analysis analysis = snapshot.analysis();
    const auto add = [&](const std::vector<Finding>& found) {
        analysis.findings.insert(analysis.findings.begin(), found.begin(), found.end());
    };
    const InputChoice choice = inputChoiceOf(options, snapshot.lowered());
    add(scanWeights(analysis, ProgressLine("Checking the weights").progress()));
    if (choice.files.empty())
        add(scanRandomRun(analysis, choice.seed, ProgressLine("Running").progress()));
    else
        add(scanRun(snapshot.lowered(), loadInputs(snapshot, choice), choice.seed, ProgressLine("Running").progress()));
    std::ranges::stable_sort(analysis.findings, {}, &Finding::rank);
    printFindings(analysis, options.json);
    return std::ranges::any_of(analysis.findings, isError) ? 1 : 0;
}

int render(const Options& options, const Toolbox& toolbox)
{
    const ModelSnapshot snapshot = snapshotOf(open(options, toolbox), options, toolbox);
    QtArguments arguments(true);
    const QGuiApplication application(arguments.count, arguments.values.data());
    const Flow flow = options.isHorizontal ? Flow::Horizontal : Flow::Vertical;
    const std::vector<std::string> notices =
        writePicture(snapshot, Theme::make(options.theme == "dark"), options.output, ProgressLine("Drawing").progress(),
                     flow, options.level);
    printWritten(options.output, notices, options.json);
    return 0;
}

int run(const Options& options, const Toolbox& toolbox)
{
    const ModelSnapshot snapshot = snapshotOf(open(options, toolbox), options, toolbox);
    const Graph& graph = snapshot.lowered();
    const InputChoice choice = inputChoiceOf(options, graph);
    std::vector<WrittenTensor> variables;
    std::vector<WrittenTensor> outputs;
    {
        const ProgressLine line("Running");
        const Trace trace{graph, loadInputs(snapshot, choice), choice.seed};
        for (const std::string& name : options.variables)
            variables.push_back({name, {}, trace.valueOf(findVariable(graph, name, Depth::Any), line.progress())});
        for (const Tensor& result : Interpreter(graph, line.progress()).withSeed(trace.seed).run(trace.inputs))
            outputs.push_back({graph.body().outputs[outputs.size()].name, {}, result});
        writeResults(options.output, outputs, variables);
    }
    VariableIds random = requiredInputs(graph);
    for (const auto& [name, file] : choice.files)
        std::erase(random, inputNamed(graph, name).id);
    if (!choice.files.empty() && !random.empty())
        fmt::print(stderr, "No file was given for {}, so the run used seeded random values there.\n",
                   join(random, ", ", [&](VariableId id) { return quote(graph.variable(id).name); }));
    printTensors(outputs, variables, options.json);
    return 0;
}

int passes(const Options& options, const Toolbox& toolbox)
{
    if (options.list) {
        printPasses(toolbox, options.json);
        return 0;
    }
    if (options.model.empty())
        throw Diagnostic("No model is given.", "Give a model's file, or --list.");
    const auto analysis = open(options, toolbox);
    // Lowering always comes first, but its steps are listed only when it is asked for by name.
    const std::vector<Pass> lowering = toolbox.loweringPasses(*analysis->model);
    std::vector<std::string> names = split(options.passes.value_or("default"), ',');
    const bool listsLowering = std::erase_if(names, [&](const std::string& name) {
                                   return std::ranges::count(lowering, name, &Pass::name) > 0;
                               }) > 0;
    std::vector<Pass> chosen = toolbox.choosePasses(join(names, ","));
    if (listsLowering)
        chosen.insert(chosen.begin(), lowering.begin(), lowering.end());
    const History history = recordPasses(listsLowering ? analysis->source : analysis->canonical, chosen,
                                         ProgressLine("Optimizing").progress());
    std::vector<StepCheck> checks;
    if (options.verify)
        checks = checkSteps(history, loadInputs(ModelSnapshot(analysis), inputChoiceOf(options, analysis->source)),
                            ProgressLine("Checking the steps").progress());
    printSteps(history, checks, options.json);
    return std::ranges::any_of(checks, &StepCheck::changesResults) ? 1 : 0;
}

int edit(const Options& options, const Toolbox& toolbox)
{
    const auto unedited = open(options, toolbox);
    std::optional<ProgressLine> line(std::in_place, "Editing");
    // Each edit is read when those before it are made, so that it can name what they have added or renamed.
    Editor editor(unedited->bound, unedited->source, toolbox.dialects);
    std::vector<Edit> edits;
    for (const std::string& text : options.edits) {
        for (const Edit& edit : parseEdits(editor.graph(), text))
            editor.apply(edits.emplace_back(edit));
    }
    const auto edited = withEdits(unedited, edits, toolbox.dialects, line->progress());
    // The shape of a tensor that is given for measuring must not be saved.
    const auto& model = unedited->model;
    const auto saved = bindingsOf(options, model->graph) == bindingsOf(options)
                           ? edited
                           : withEdits(analyse(model, bindingsOf(options), toolbox.dialects), edits, toolbox.dialects);
    refuseNewErrorsInPlace(*saved, options.output, toolbox, line->progress());
    const EditEffect effect =
        options.measures || !options.inputs.empty()
            ? effectOnValues(*unedited, *edited,
                             loadInputs(ModelSnapshot(edited), inputChoiceOf(options, edited->source)),
                             line->progress())
            : effectOnShapes(*unedited, *edited);
    const std::vector<Pass> passes = toolbox.choosePasses(options.passes.value_or("none"));
    std::vector<std::string> notices = editor.notices();
    line.emplace("Writing");
    std::ranges::move(saveOrExport(*saved, toolbox, passes, options.output, line->progress()),
                      std::back_inserter(notices));
    line.reset();
    bool broken = false;
    for (const Finding& finding : edited->findings) {
        const Node* node = edited->source.find(finding.node);
        if (node != nullptr && finding.rank != Finding::Rank::Note &&
            std::ranges::count(unedited->findings, finding.message, &Finding::message) == 0) {
            notices.push_back(
                fmt::format("{} is saved, but mind {}: {}", options.output, placeOf(*node), finding.message));
            broken = broken || isError(finding);
        }
    }
    printEdited(options.output, notices, effect, *edited, options.json);
    return broken ? 1 : 0;
}

int exportTo(const Options& options, const Toolbox& toolbox)
{
    const Target& target = toolbox.target(options.target);
    const std::vector<Pass> chosen = toolbox.choosePasses(options.passes.value_or(target.isCode ? "default" : "none"));
    const auto weights = static_cast<WeightFormat>(choiceIndex("--weights", options.weightFormat, weightFormatNames));
    const ExportOptions how{options.opset, weights, options.maxTextureSize};
    if (!target.isCode && options.weightFormat != Options().weightFormat)
        fmt::print(stderr, "Only exported code stores its weights as {}, so they keep their type.\n",
                   options.weightFormat);
    const auto analysis = open(options, toolbox);
    refuseNewErrorsInPlace(*analysis, options.output, toolbox);
    const std::vector<std::string> notices =
        amountsToSaving(*analysis, target, chosen, how)
            ? saveModel(*analysis, options.output, ProgressLine("Writing").progress())
            : exportModel(*analysis, target, chosen, how, options.output, ProgressLine("Exporting").progress());
    printWritten(options.output, notices, options.json);
    return 0;
}

int extract(const Options& options, const Toolbox& toolbox)
{
    const ModelSnapshot snapshot = snapshotOf(open(options, toolbox), options, toolbox);
    const auto variablesOf = [&](const std::vector<std::string>& names) {
        VariableIds variables;
        variables.reserve(names.size());
        for (const std::string& name : names)
            variables.push_back(findVariable(snapshot.graph(), name));
        return variables;
    };
    const Graph part = extractBetween(snapshot, variablesOf(options.from), variablesOf(options.to));
    const std::vector<std::string> notices = writeLowered(part, targetForFile(toolbox.targets, options.output), {},
                                                          options.output, ProgressLine("Writing").progress());
    printWritten(options.output, notices, options.json);
    return 0;
}

int operators(const Options& /*options*/, const Toolbox& toolbox)
{
    fmt::print("{}", operatorReference(toolbox.dialects));
    return 0;
}

} // namespace axiscope::cli
