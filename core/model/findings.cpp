#include "core/model/findings.h"

#include "core/ops/control.h"
#include "core/ops/pooling.h"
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
                                node.id, std::string(trimmed(problem.cause + " " + problem.remedy))});
        else if (reported.insert(problem.cause).second)
            findings.push_back({Warning, "unsupported-operator", node.id,
                                problem.cause + " It is drawn and saved, but can't be run."});
    });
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
    const Body& main = source.body();
    for (const Body::Output& output : main.outputs) {
        const Variable& variable = source.variable(output.variable);
        if (variable.producer == NodeId::None && !variable.isConstant &&
            std::ranges::count(main.inputs, variable.id) == 0)
            findings.push_back({Error, "missing-output", NodeId::None,
                                fmt::format("Nothing produces the output {}.", quote(output.name))});
    }
}

void findWidePadding(const Graph& canonical, Findings& findings)
{
    canonical.forEachNode([&](const Node& node) {
        const auto* pool = node.op.as<ops::Pool>();
        if (pool != nullptr && pool->window.hasPaddingAsWideAsItself())
            findings.push_back({Warning, "padding-beyond-window", node.origin.front(),
                                "Its padding is as wide as its window, so a window may see no input at all. "
                                "onnxruntime refuses that."});
    });
}

/// What makes runtimes refuse SAME, or resolve it otherwise than ONNX specifies; null if nothing does.
const char* troubleWithSame(const PlacedWindow& placed)
{
    const std::vector<WindowAxis>& axes = placed.window.axes;
    if (!placed.transposed)
        return std::ranges::any_of(axes, [](const WindowAxis& axis) { return axis.dilation > 1; }) ? "a dilation"
                                                                                                   : nullptr;
    if (placed.extra != Dims(axes.size(), 0))
        return "output padding";
    return std::ranges::any_of(axes, [](const WindowAxis& axis) { return axis.span() < axis.stride; })
               ? "a kernel below its stride"
               : nullptr;
}

void findDisputedPadding(const Graph& canonical, Findings& findings)
{
    canonical.forEachNode([&](const Node& node) {
        const auto placed = windowOf(canonical, node);
        if (const char* trouble = placed && isSame(placed->window.rule) ? troubleWithSame(*placed) : nullptr)
            findings.push_back(
                {Warning, "disputed-padding", node.origin.front(),
                 fmt::format(
                     "Runtimes disagree on SAME padding with {}, and some refuse it. Numbers for each side are safe.",
                     trouble)});
    });
}

} // namespace

std::vector<Finding> collectFindings(const Analysis& analysis)
{
    Findings findings = analysis.model->findings;
    findProblems(analysis, findings);
    findContradictions(analysis.source, findings);
    findWidePadding(analysis.canonical, findings);
    findDisputedPadding(analysis.canonical, findings);
    for (const AxisNames::Clash& clash : analysis.axes.clashes())
        findings.push_back(
            {Note, "axis-roles", analysis.canonical.node(clash.node).origin.front(),
             fmt::format(
                 "One axis is used here both as {} and as {}. That may be meant, or a transpose may be missing.",
                 clash.first, clash.second)});
    std::ranges::stable_sort(findings, {}, &Finding::rank);
    return findings;
}

} // namespace axiscope
