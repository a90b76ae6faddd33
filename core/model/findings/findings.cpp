#include "core/model/findings/findings.h"

#include "core/ir/dangling.h"
#include "core/ir/input_defaults.h"
#include "core/lowering/lowering.h"
#include "core/model/findings/nodes.h"
#include "core/model/named_problems.h"
#include "core/ops/control.h"
#include "core/ops/resize.h"
#include "core/run/statistics.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

using Findings = std::vector<Finding>;
using enum Finding::Rank;

void findProblems(const Analysis& analysis, Findings& findings)
{
    std::set<std::string> reported;
    analysis.source.forEachNode([&](const Node& node) {
        if (!node.problem || node.problem->kind == Problem::Kind::Blocked)
            return;
        const Problem& problem = *node.problem;
        if (problem.kind == Problem::Kind::Invalid)
            findings.push_back({ops::isInBranch(analysis.canonical, node.body) ? Warning : Error, "broken-node",
                                node.id, std::string(trimmed(causeOf(analysis, node) + " " + problem.remedy))});
        else if (reported.insert(problem.cause).second)
            findings.push_back(
                {Warning, "unsupported-operator", node.id, problem.cause + " It is drawn, but can't be run."});
    });
}

/// Inference doesn't rely on the inputs' defaults, so it can't see a node that they don't fit.
void findUnfitDefaults(const Graph& canonical, Findings& findings)
{
    if (requiredInputs(canonical).size() == canonical.body().inputs.size())
        return;
    withDefaultsAsConstants(canonical).forEachNode([&](const Node& node) {
        if (node.problem && node.problem->kind == Problem::Kind::Invalid && !canonical.node(node.id).problem)
            findings.push_back({ops::isInBranch(canonical, node.body) ? Warning : Error, "broken-node",
                                node.origin.front(),
                                "It fails with the defaults of the model's inputs. " + node.problem->cause});
    });
}

void findDisputedCrop(const Graph& graph, const Node& node, Findings& findings)
{
    const auto* resize = node.op.as<ops::Resize>();
    if (resize != nullptr && !node.problem && resize->cropsAtSameExtent(graph.operands(node)))
        findings.push_back({Warning, "crop-at-same-extent", node.origin.front(),
                            "It crops an axis and resizes it to the extent that it had. ONNX's specification and its "
                            "reference implementation crop it, but onnxruntime leaves such an axis as it is."});
}

void findContradictions(const Graph& source, Findings& findings)
{
    source.forEachVariable([&](const Variable& variable) {
        if (variable.producer == NodeId::None || !variable.declared || !variable.declared->shape ||
            !variable.info.shape)
            return;
        const Shape& declared = *variable.declared->shape;
        if (!std::ranges::equal(declared, *variable.info.shape, std::not_fn(&Extent::differsFrom)))
            findings.push_back({Warning, "declared-shape", variable.producer,
                                fmt::format("The file declares {} as {}, but its shape is {}.", quote(variable.name),
                                            toString(declared), toString(*variable.info.shape))});
    });
    const Dangling isDangling(source.body());
    for (const Body::Output& output : source.body().outputs) {
        if (isDangling(source.variable(output.variable)))
            findings.push_back({Error, "missing-output", NodeId::None,
                                fmt::format("Nothing produces the output {}.", quote(output.name))});
    }
}

/// With its open extents at 1.
void findImpossibleInputs(const Graph& source, Findings& findings)
{
    for (const VariableId input : source.body().inputs) {
        Dims least;
        for (const Extent& extent : source.info(input).shape.value_or(Shape()))
            least.push_back(extent.isNumber() ? extent.number() : 1);
        try {
            elementCount(least);
        } catch (const Diagnostic&) {
            findings.push_back({Error, "impossible-shape", NodeId::None,
                                fmt::format("The input {} has the shape {}, which no tensor can have. Give it another "
                                            "shape, or export the model again.",
                                            quote(source.variable(input).name), toString(*source.info(input).shape))});
        }
    }
}

void findUnusedInputs(const Graph& source, Findings& findings)
{
    for (const VariableId input : source.body().inputs) {
        if (!source.isUsed(input) && defaultOf(source.variable(input)) == nullptr)
            findings.push_back({Warning, "unused-input", NodeId::None,
                                fmt::format("Nothing reads the input {}. Converters often drop such an input.",
                                            quote(source.variable(input).name))});
    }
}

void inspectNodes(const Analysis& analysis, Findings& findings)
{
    // A large model may have the same habit in thousands of nodes.
    constexpr size_t mostOfAKind = 200;
    Findings found;
    analysis.canonical.forEachNode([&](const Node& node) {
        const Category category = node.op.signature().category;
        const bool maySlide =
            category == Category::Layer || category == Category::Pooling || category == Category::Data;
        if (const auto placed = maySlide ? windowOf(analysis.canonical, node) : std::nullopt;
            placed && placed->window.rank() > 0)
            inspectWindow(analysis, node, *placed, found);
        inspectOrder(analysis, node, found);
        findDisputedCrop(analysis.canonical, node, found);
    });

    std::map<std::string, size_t> counts;
    for (Finding& finding : found) {
        if (++counts[finding.kind] <= mostOfAKind || finding.rank != Note)
            findings.push_back(std::move(finding));
    }
    for (const auto& [kind, count] : counts) {
        if (const auto listed = static_cast<size_t>(std::ranges::count(findings, kind, &Finding::kind)); listed < count)
            findings.push_back({Note, kind, NodeId::None,
                                fmt::format("The same holds for {}.", counted(count - listed, "more node"))});
    }
}

} // namespace

std::vector<Finding> collectFindings(const Analysis& analysis)
{
    Findings findings = analysis.model->findings;
    findProblems(analysis, findings);
    findUnfitDefaults(analysis.canonical, findings);
    findContradictions(analysis.source, findings);
    findImpossibleInputs(analysis.source, findings);
    findUnusedInputs(analysis.source, findings);
    findTrainingNormalizations(analysis, findings);
    findFixedExtents(analysis, findings);
    inspectNodes(analysis, findings);
    for (const AxisNames::Clash& clash : analysis.axes.clashes())
        findings.push_back(
            {Note, "axis-roles", analysis.canonical.node(clash.node).origin.front(),
             fmt::format(
                 "One axis is used here both as {} and as {}. That may be meant, or a transpose may be missing.",
                 clash.first, clash.second)});
    std::ranges::stable_sort(findings, {}, &Finding::rank);
    return findings;
}

std::vector<Finding> scanWeights(const Analysis& analysis, const Progress& progress)
{
    try {
        analysis.model->verifyChecksums(progress);
    } catch (const Diagnostic& diagnostic) {
        return {{Error, "damaged-weights", NodeId::None, diagnostic.cause() + " " + diagnostic.remedy()}};
    }
    const Graph& graph = analysis.canonical;
    Findings findings;
    graph.forEachVariable([&](const Variable& variable) {
        progress.report(static_cast<size_t>(variable.id), graph.variableIdLimit());
        if (!variable.isConstant || !isFloat(variable.info.type) || graph.readers(variable.id).empty())
            return;
        try {
            const Tensor weights = variable.info.value.transient();
            inspectFloat16Weights(graph, variable, weights, findings);
            // A single NaN is a way to mark cells as missing.
            if (const int64_t nans = weights.count() < 2 || isAllFinite(weights) ? 0 : statisticsOf(weights).nans;
                nans > 0)
                findings.push_back(
                    {Error, "nan-weights", graph.node(graph.readers(variable.id).front()).origin.front(),
                     fmt::format("{} of the {} values of {} {} NaN, and so is every result that they reach. The "
                                 "training diverged, or the file is damaged.",
                                 withThousands(nans), withThousands(weights.count()),
                                 variable.name.empty() ? "its weights" : quote(variable.name),
                                 nans == 1 ? "is" : "are")});
        } catch (const Diagnostic& diagnostic) {
            const auto isAboutWeights = [](const Finding& finding) {
                return finding.kind.ends_with("-weights") || finding.kind == "external-path";
            };
            if (std::ranges::none_of(analysis.findings, isAboutWeights) &&
                std::ranges::count(findings, "damaged-weights", &Finding::kind) == 0)
                findings.push_back({Error, "damaged-weights",
                                    graph.node(graph.readers(variable.id).front()).origin.front(), diagnostic.cause()});
        }
    });
    graph.forEachNode([&](const Node& node) {
        progress.check();
        try {
            inspectQuantization(graph, node, findings);
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // Weights that are missing, or a scale that doesn't fit, have findings of their own.
        }
    });
    return findings;
}

} // namespace axiscope
