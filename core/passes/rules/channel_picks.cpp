#include "core/passes/rules/channel_picks.h"

#include "core/ops/gather.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"
#include "core/passes/rules/arrangement.h"

namespace axiscope::passes {
namespace {

constexpr size_t longestPicking = 8;
constexpr int64_t mostPickedChannels = 1 << 14;

/// Null unless the variable's producer only moves or negates values.
const Node* pickerOf(const Graph& graph, VariableId variable)
{
    const Node* node = graph.producer(variable);
    if (node == nullptr || !isPlain(graph, *node))
        return nullptr;
    const Operator& op = node->op;
    const auto scaling = scalingOf(graph, *node);
    return onlyRelabels(node) || op.is<ops::Slice>() || op.is<ops::Split>() || op.is<ops::Concat>() ||
                   op.is<ops::Gather>() || computes(node, ops::Unary::Function::Neg) ||
                   (scaling && *scaling == std::pair(node->input(0), -1.0))
               ? node
               : nullptr;
}

/// Runs the nodes themselves on the channels' numbers, in a tensor whose leading extents are all 1.
class ChannelTracer {
public:
    ChannelTracer(const Graph& graph, VariableId source, size_t leading, std::vector<const Node*>& nodes)
        : graph_(graph), source_(source), leading_(shapeOf(graph, source)), nodes_(nodes)
    {
        leading_.resize(leading);
    }

    Tensor picks(VariableId variable)
    {
        const auto dims = dimsFor(variable);
        if (dims && variable == source_)
            return Tensor::list(sequence(1, elementCount(*dims) + 1)).reshaped(*dims);
        const Node* node = pickerOf(graph_, variable);
        if (!dims || node == nullptr || --budget_ < 0 || !sparesLeadingAxes(*node))
            return {};
        nodes_.push_back(node);
        const bool negates = node->op.is<ops::Unary>() || node->op.is<ops::Binary>();
        std::vector<Tensor> inputs;
        for (const VariableId input : node->inputs) {
            if (input == VariableId::None) {
                inputs.emplace_back();
                continue;
            }
            inputs.push_back(inputs.empty() || node->op.is<ops::Concat>() ? picks(input) : graph_.info(input).value);
            if (!inputs.back().isPresent())
                return {};
            if (onlyRelabels(node))
                return inputs[0].reshaped(*dims);
            if (negates)
                return ops::Unary{ops::Unary::Function::Neg}.apply(inputs[0]).reshaped(*dims);
        }
        const auto output = std::ranges::find(node->outputs, variable) - node->outputs.begin();
        const Tensor result = node->op.evaluate(inputs, node->outputs.size())[output];
        return result.dims() == *dims ? result : Tensor();
    }

private:
    std::optional<Dims> dimsFor(VariableId variable) const
    {
        Shape shape = shapeOf(graph_, variable);
        if (shape.size() <= leading_.size() ||
            !std::equal(leading_.begin(), leading_.end(), shape.begin(), agreeWhereKnown))
            return std::nullopt;
        std::fill_n(shape.begin(), leading_.size(), 1);
        const auto dims = toDims(shape);
        return dims && elementCount(*dims) > 0 && elementCount(*dims) <= mostPickedChannels ? dims : std::nullopt;
    }

    /// The same extents don't prove it for a flip or a shuffle.
    bool sparesLeadingAxes(const Node& node) const
    {
        if (const auto* gather = node.op.as<ops::Gather>())
            return axisPosition(gather->axis, shapeOf(graph_, node.input(0)).size()) >= leading_.size();
        if (!node.op.is<ops::Slice>())
            return true;
        const auto ranges = ops::Slice::ranges(graph_.operands(node));
        return std::ranges::all_of(std::span(ranges).first(std::min(ranges.size(), leading_.size())),
                                   [](const ops::Slice::Range& range) { return range.step == 1; });
    }

    const Graph& graph_;
    VariableId source_;
    Shape leading_;
    std::vector<const Node*>& nodes_;
    int budget_ = 4 * longestPicking;
};

} // namespace

std::optional<Dims> channelPicks(const Graph& graph, VariableId variable, VariableId source, size_t leading,
                                 std::vector<const Node*>& nodes)
{
    if (shapeOf(graph, source).size() <= leading)
        return std::nullopt;
    const Tensor picks = ChannelTracer(graph, source, leading, nodes).picks(variable);
    return picks.isPresent() ? std::optional(picks.integers()) : std::nullopt;
}

VariableIds pickSources(const Graph& graph, VariableId variable)
{
    VariableIds sources{variable};
    for (const Node* node = nullptr; sources.size() < longestPicking && (node = pickerOf(graph, sources.back()));)
        sources.push_back(node->input(0));
    return sources;
}

} // namespace axiscope::passes
