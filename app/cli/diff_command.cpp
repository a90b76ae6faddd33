#include "app/cli/commands.h"
#include "app/cli/progress_line.h"
#include "app/cli/qt_start.h"
#include "core/compare/dump.h"
#include "core/compare/repair/repair.h"
#include "core/compare/report/report.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/open.h"
#include "core/support/text.h"
#include "views/compare/report_page.h"
#include "views/work/comparison_request.h"

#include <QGuiApplication>

namespace axiscope::cli {
namespace {

compare::ComparisonOptions comparisonOptions(const Options& options, const std::shared_ptr<const Analysis>& model)
{
    ComparisonRequest request{
        inputChoiceOf(options, model->canonical), options.samples, {}, options.tolerance, options.structure};
    std::ranges::transform(options.pairs, std::back_inserter(request.pairs), compare::NamePair::parse);
    compare::ComparisonOptions chosen = request.load(model);
    chosen.seeksPlainWitness = !options.witness.empty();
    return chosen;
}

std::shared_ptr<const Analysis> optimized(std::shared_ptr<const Analysis> model, const Options& options,
                                          const Toolbox& toolbox)
{
    const std::vector<Pass> passes = toolbox.choosePasses(options.passes.value_or("none"));
    if (passes.empty())
        return model;
    Analysis changed = *model;
    changed.canonical = runPasses(changed.canonical, passes, ProgressLine("Optimizing").progress());
    changed.axes = AxisNames(changed.canonical);
    return std::make_shared<const Analysis>(std::move(changed));
}

/// Whether `bound` is only `open` at one of the sizes that it takes, so that `open` can be run in its place.
bool onlyChoosesASize(const Analysis& open, const Analysis& bound)
{
    bool fits = std::ranges::all_of(open.source.body().inputs, [&](VariableId id) {
        const MaybeShape& declared = open.source.info(id).shape;
        return !declared ||
               std::ranges::equal(*declared, *bound.source.info(id).shape, std::not_fn(&Extent::differsFrom));
    });
    open.source.forEachNode(
        [&](const Node& node) { fits = fits && (!node.problem || bound.source.node(node.id).problem); });
    return fits;
}

/// Shapes are given by A's names and in A's layout, so B gets those that it declares just as A does.
std::shared_ptr<const Analysis> openB(const Options& options, const Model& a, const Toolbox& toolbox)
{
    return inFile(options.other, [&] {
        const std::shared_ptr<const Model> model =
            openModel(options.other, toolbox.formats, options.readingB, ProgressLine("Opening").progress());
        const Graph& graph = model->graph;
        ShapeBindings bindings = bindingsOf(options, a.graph);
        const ShapeBindings values = valuesFor(graph, bindings);
        bindings.values = values.values;
        const std::set<std::string> symbols = inputSymbols(graph);
        std::erase_if(bindings.symbols, [&](const auto& symbol) { return !symbols.contains(symbol.first); });
        std::erase_if(bindings.inputs, [&](const auto& input) {
            return std::ranges::none_of(graph.body().inputs, [&](VariableId id) {
                return graph.variable(id).name == input.first &&
                       graph.info(id).shape == inputNamed(a.graph, input.first).info.shape;
            });
        });
        const auto bound = analyse(model, bindings, toolbox.dialects, ProgressLine("Opening").progress());
        if (options.fix.empty() || bindings == values)
            return optimized(bound, options, toolbox);
        // The saved model must not keep the shapes that it was tried with.
        const auto open = analyse(model, values, toolbox.dialects, ProgressLine("Opening").progress());
        if (!onlyChoosesASize(*open, *bound))
            throw Diagnostic("It runs on these shapes only if they are bound, so a repair might hold for no others.",
                             "Declare them first with \"axiscope edit --set INPUT.shape=...\", or leave out --fix.");
        return optimized(open, options, toolbox);
    });
}

compare::Comparison compareAsAsked(const Options& options, const Toolbox& toolbox)
{
    const auto open = [&](const std::string& path) {
        return inFile(path, [&] {
            const ProgressLine line("Opening");
            const auto model = openModel(path, toolbox.formats, options.reading, line.progress());
            return analyse(model, bindingsOf(options, model->graph), toolbox.dialects, line.progress());
        });
    };
    if (const bool isFirst = compare::isDump(options.model, toolbox.formats);
        isFirst || compare::isDump(options.other, toolbox.formats)) {
        if (!options.samples.empty() || !options.witness.empty())
            throw Diagnostic("Dumped tensors can't be run on other inputs.", "Leave out --samples and --witness.");
        if (!options.fix.empty() && !bindingsOf(options).empty())
            throw Diagnostic("The repaired model would keep these shapes, and the dump's tensors tell them anyway.",
                             "Leave out --bind and --shape.");
        const auto model = optimized(open(isFirst ? options.other : options.model), options, toolbox);
        const ProgressLine line("Comparing");
        const Path dump = isFirst ? options.model : options.other;
        compare::Comparison comparison = compare::compareWithDump(compare::readDump(dump), model, toolbox.dialects,
                                                                  comparisonOptions(options, model), line.progress());
        comparison.fileA.path = dump;
        return comparison;
    }
    const auto a = open(options.model);
    const auto b = openB(options, *a->model, toolbox);
    const ProgressLine line("Comparing");
    return compare::compareModels(a, b, toolbox.dialects, comparisonOptions(options, a), line.progress());
}

} // namespace

int diff(const Options& options, const Toolbox& toolbox)
{
    std::set<Path> written;
    for (const std::string& path : {options.fix, options.report, options.witness}) {
        if (!path.empty() && !written.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path))).second)
            throw Diagnostic("One result would replace another.", "Give --fix, --report and --witness different names.")
                .inFile(path);
    }
    compare::Comparison comparison = compareAsAsked(options, toolbox);
    comparison.fileB.isOptimized = !toolbox.choosePasses(options.passes.value_or("none")).empty();
    // The report is begun first, so that B is left as it is if the report's name is refused.
    std::optional<AtomicFile> report;
    if (!options.report.empty()) {
        const ProgressLine line("Writing the report");
        QtArguments arguments(true);
        const QGuiApplication application(arguments.count, arguments.values.data());
        const std::string page = reportPageOf(comparison, line.progress());
        report.emplace(options.report).write(page);
    }
    const bool isEquivalent = comparison.verdict == compare::Comparison::Verdict::Equivalent;
    if (!options.witness.empty() && !comparison.witness.empty())
        writeNpz(options.witness, comparison.witness);
    std::vector<std::string> notices;
    if (!options.fix.empty() && (comparison.repair.analysis || isEquivalent))
        notices = compare::saveRepair(isEquivalent ? compare::Repair{comparison.b, true, true} : comparison.repair,
                                      toolbox, options.fix, ProgressLine("Writing").progress());
    if (!options.fix.empty())
        notices.push_back(compare::describeSaving(comparison, options.fix));
    if (!options.witness.empty())
        notices.push_back(
            fmt::format(fmt::runtime(comparison.witness.empty()
                                         ? "No inputs were found that show a difference, so {} was not written."
                                         : "Wrote {}, with inputs on which the outputs differ."),
                        printable(options.witness)));
    if (report)
        report->commit();
    fmt::print("{}", options.json ? compare::jsonReport(comparison, notices) : compare::textReport(comparison));
    for (const std::string& notice : notices)
        fmt::print(stderr, "{}\n", notice);
    return isEquivalent ? 0 : 1;
}

} // namespace axiscope::cli
