// What an exporter writes when it is not told of inference, or of an open extent.
#include "core/edits/shape_bindings.h"
#include "core/ir/source_operator.h"
#include "core/ir/traversal.h"
#include "core/model/findings/nodes.h"
#include "core/ops/all.h"
#include "core/run/inputs.h"
#include "core/run/masks.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

using enum Finding::Rank;

bool isBatchNormalization(const Node& source)
{
    return lowercase(lettersAndDigits(std::string(source.op.name()))).find("batchnorm") != std::string::npos;
}

/// The axes of a mean that takes in the first axis and leaves at least one.
std::optional<std::vector<size_t>> batchMeanAxes(const Graph& graph, const Node& node)
{
    const auto* reduce = node.op.as<ops::Reduce>();
    if (reduce == nullptr || reduce->function != ops::Reduce::Function::Mean || node.problem ||
        !graph.info(node.input(0)).shape)
        return std::nullopt;
    const auto axes = reduce->positions(graph.operands(node));
    return axes && std::ranges::count(*axes, 0) > 0 && axes->size() < graph.info(node.input(0)).rank() ? axes
                                                                                                       : std::nullopt;
}

/// Whether a mean over the same axes is taken of squares that come from the same input.
bool hasVarianceBeside(const Graph& graph, const Node& mean)
{
    bool found = false;
    followValues(graph, mean.input(0), [&](const Node& node, size_t /*input*/) {
        const bool squares = node.op.name() == "pow" || (node.op.name() == "mul" && node.input(0) == node.input(1));
        for (size_t i = 0; squares && node.output() != VariableId::None && i < graph.readers(node.output()).size(); ++i)
            found = found ||
                    batchMeanAxes(graph, graph.node(graph.readers(node.output())[i])) == batchMeanAxes(graph, mean);
        return node.op.name() == "sub" || node.op.is<ops::Cast>() || node.op.is<ops::Identity>();
    });
    return found;
}

bool normalizesOverBatch(const Analysis& analysis, const Node& mean, const Node& source)
{
    const Graph& graph = analysis.canonical;
    const auto axes = batchMeanAxes(graph, mean);
    if (!axes)
        return false;
    // Exporters spell layer, group and instance normalizations as that of a batch of one, which a reshape makes.
    const Shape& shape = *graph.info(mean.input(0)).shape;
    const Node* before = producerBeforeCasts(graph, mean.input(0));
    if (before != nullptr && (before->op.is<ops::Reshape>() || before->op.is<ops::Unsqueeze>()) && shape[0] == 1)
        return false;
    if (isBatchNormalization(source))
        return true;
    const bool isOwnOperator = lowercase(source.op.name()).find("norm") != std::string::npos;
    return !isOwnOperator && axes->size() + 1 == shape.size() && before != nullptr &&
           analysis.axes.of(mean.input(0)).find("N") == 0U && hasVarianceBeside(graph, mean);
}

std::set<std::string> symbolsIn(std::span<const Extent> extents)
{
    std::set<std::string> names;
    for (const Extent& extent : extents)
        extent.collectSymbols(names);
    return names;
}

/// A symbol of the model's inputs with which the extents' product keeps growing, as that of `x[:4]` doesn't.
std::optional<std::string> growingSymbol(std::span<const Extent> extents, const std::set<std::string>& candidates)
{
    for (const Extent& extent : extents) {
        SymbolValues values;
        for (const std::string& name : symbolsIn({&extent, 1}))
            values[name] = 4096;
        const Extent usual = extent.substituted(values);
        for (const auto& entry : values) {
            SymbolValues larger = values;
            larger[entry.first] *= 4;
            if (candidates.contains(entry.first) && extent.substituted(larger) != usual)
                return entry.first;
        }
    }
    return std::nullopt;
}

bool isRestoredLater(const Graph& graph, VariableId variable, const std::string& symbol)
{
    bool found = false;
    followValues(graph, variable, [&](const Node& node, size_t /*input*/) {
        const bool reshapes = node.op.is<ops::Reshape>() && node.output() != VariableId::None;
        const Shape shape = reshapes ? graph.info(node.output()).shape.value_or(Shape()) : Shape();
        found = found || (!shape.empty() && symbolsIn({shape.data(), 1}).contains(symbol));
        return !found && !node.op.is<ops::ShapeOf>();
    });
    return found;
}

/// The open extent for which the reshape's target has a number.
std::optional<std::string> extentFixedBy(const Graph& graph, const Node& reshape, const std::set<std::string>& open)
{
    const Shape input = shownShape(graph.info(reshape.input(0)).shape.value_or(Shape()));
    const Shape output = shownShape(graph.info(reshape.output()).shape.value_or(Shape()));
    if (input.empty() || output.empty() || !product(input).isKnown() || !product(output).isKnown())
        return std::nullopt;
    const std::set<std::string> before = symbolsIn(input);
    const std::set<std::string> after = symbolsIn(output);
    // Two inputs may have different symbols for one extent.
    if (!std::ranges::includes(before, after))
        return std::nullopt;
    std::set<std::string> lost;
    std::ranges::set_difference(open, after, std::inserter(lost, lost.end()));
    if (auto symbol = growingSymbol(input, lost))
        return symbol;
    // Otherwise a -1 may hide it, by taking in what belongs to another axis.
    const Shape target = graph.info(reshape.input(1)).extents().value_or(Shape());
    if (target.size() != output.size() || target.size() < 2 || std::ranges::count(target, -1) == 0)
        return std::nullopt;
    if (target[0] == -1)
        return toDims(target) && input.size() > 2 && product(input) != product(output)
                   ? growingSymbol(std::span(input).subspan(1), open)
                   : std::nullopt;
    const auto batch = input[0].symbolName();
    if (!batch || !open.contains(*batch) || !output[0].isNumber() || input.size() < 2 ||
        std::ranges::count(output, input[0]) > 0 || isRestoredLater(graph, reshape.output(), *batch))
        return std::nullopt;
    return batch;
}

} // namespace

const Node* producerBeforeCasts(const Graph& graph, VariableId variable)
{
    const Node* node = graph.producer(variable);
    while (node != nullptr && !node->problem && (node->op.is<ops::Cast>() || node->op.is<ops::Identity>()))
        node = graph.producer(node->input(0));
    return node;
}

void findTrainingNormalizations(const Analysis& analysis, std::vector<Finding>& findings)
{
    const Graph& graph = analysis.canonical;
    std::set<NodeId> reported;
    std::optional<std::set<NodeId>> needed;
    graph.forEachNode([&](const Node& node) {
        if (!node.op.is<ops::Reduce>())
            return;
        const Node* source = analysis.source.find(node.origin.front());
        if (source == nullptr || ops::isInBranch(graph, node.body) || !normalizesOverBatch(analysis, node, *source))
            return;
        // A graph may keep what only training needs.
        if (!needed) {
            const std::vector<NodeId> all = nodesNeededFor(graph, outputVariables(graph.body()));
            needed.emplace(all.begin(), all.end());
        }
        if ((node.body == BodyId::Main && !needed->contains(node.id)) || !reported.insert(source->id).second)
            return;
        findings.push_back({Warning, "training-mode", source->id,
                            "It normalizes by the mean and the variance of the batch at hand, as in training, and not "
                            "by those that were learned. So each sample's result depends on the others in its batch. "
                            "Export the model for inference: after eval() in PyTorch, or with training=False."});
    });
}

void findFixedExtents(const Analysis& analysis, std::vector<Finding>& findings)
{
    const Graph& graph = analysis.canonical;
    std::set<std::string> open = inputSymbols(graph);
    graph.forEachNode([&](const Node& node) {
        if (open.empty() || !node.op.is<ops::Reshape>() || node.problem || node.output() == VariableId::None ||
            !graph.isUsed(node.output()) || ops::isInBranch(graph, node.body))
            return;
        const auto symbol = extentFixedBy(graph, node, open);
        if (!symbol)
            return;
        // What follows from the first such reshape would only repeat it.
        open.erase(*symbol);
        findings.push_back(
            {Warning, "fixed-extent", node.origin.front(),
             fmt::format("The model's input leaves {} open, but this reshape of {} to {} has a number for it. With "
                         "another size than at the export, the model fails or mixes up its axes. Export it with the "
                         "target computed from the tensor's shape, or declare the input with that size.",
                         quote(*symbol), toString(*graph.info(node.input(0)).shape),
                         toString(graph.info(node.input(1)).extents().value_or(Shape())))});
    });
}

} // namespace axiscope
