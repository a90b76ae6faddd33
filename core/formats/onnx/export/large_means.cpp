#include "core/formats/onnx/export/large_means.h"

#include "core/composites/replacement.h"
#include "core/formats/onnx/export/native_graph.h"
#include "core/ir/traversal.h"
#include "core/ops/all.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::onnx_format {
namespace {

using VariableAxis = std::pair<VariableId, size_t>;

bool isMostlyMean(std::span<const double> values)
{
    // A mean of this many deviations costs the variance four bits. In trained weights, it is far below one deviation.
    constexpr double deviations = 4;
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    const double ofMean = sum * sum / static_cast<double>(values.size());
    return ofMean > deviations * deviations * (squares - ofMean);
}

/// Whether a line of the weights along the axis is mostly its mean, or the sum of all lines is. That sum is what a
/// layer makes of an offset in its input, and it is mostly its mean where the weights have one sign.
bool hasLargeMean(const Tensor& weights, size_t axis, double zero = 0)
{
    constexpr int64_t enoughSamples = 32;
    if (weights.count() == 0 || !isComputable(weights.type()))
        return false;
    const Tensor reals = weights.transient().as<float>();
    const std::span<const float> values = reals.read<float>();
    const kernels::AxisSplit split(reals.dims(), axis);
    // An odd step meets both the sines and the cosines of a table of positions.
    const int64_t step = split.length / enoughSamples | 1;
    std::vector<double> samples(static_cast<size_t>((split.length + step - 1) / step));
    std::vector<double> sums = samples;
    for (int64_t line = 0; line < split.lines(); ++line) {
        const int64_t start = split.start(line, split.length);
        for (int64_t i = 0; i < std::ssize(samples); ++i) {
            samples[i] = values[start + i * step * split.inner] - zero;
            sums[i] += samples[i];
        }
        if (isMostlyMean(samples))
            return true;
    }
    return isMostlyMean(sums);
}

/// Asks a node's operator where one axis of a result, or of a body's input, comes from.
class AxisSources final : public AxisMap {
public:
    static std::vector<VariableAxis> of(const Graph& graph, const Node& node, VariableAxis axis)
    {
        AxisSources map(graph, node, axis);
        const Operands in = graph.operands(node);
        const auto hasRank = [](const TensorInfo* input) { return input == nullptr || input->shape; };
        if (!node.bodies.empty() || std::ranges::all_of(in.inputs, hasRank))
            node.op.mapAxes(map, in);
        return map.found_;
    }

    const Shape* shape(Port port) const override
    {
        const Variable* variable = graph_.find(variableAt(graph_, node_, port));
        return variable != nullptr && variable->info.shape ? &*variable->info.shape : nullptr;
    }
    bool isFixed(Port /*port*/) const override { return false; }
    void link(Port a, size_t positionA, Port b, size_t positionB) override
    {
        if (b.side == Port::Side::Input || b.side == Port::Side::BodyOutput) {
            std::swap(a, b);
            std::swap(positionA, positionB);
        }
        if (VariableAxis(variableAt(graph_, node_, b), positionB) == axis_ && positionA < rank(a))
            found_.emplace_back(variableAt(graph_, node_, a), positionA);
    }
    /// A normalization lends the name of its channels to its weights.
    void lend(Port from, size_t positionFrom, Port to, size_t positionTo) override
    {
        if (node_.op.signature().category == Category::Normalization && from.side == Port::Side::Input)
            link(to, positionTo, Port::out(), positionFrom);
    }
    void seed(Port /*port*/, size_t /*position*/, const std::string& /*name*/) override {}
    void suggest(Port /*port*/, size_t /*position*/, const std::string& /*name*/) override {}
    void regroup(const std::vector<size_t>& /*from*/, const std::vector<size_t>& /*to*/) override {}
    void measure() override {}
    void shapeLike(size_t /*input*/) override {}

private:
    AxisSources(const Graph& graph, const Node& node, VariableAxis axis) : graph_(graph), node_(node), axis_(axis) {}

    const Graph& graph_;
    const Node& node_;
    VariableAxis axis_;
    std::vector<VariableAxis> found_;
};

/// Follows an axis back to the inputs and weights that decide how values vary along it. An input may have any mean, and
/// so may whatever can't be followed.
class LargeMeans {
public:
    explicit LargeMeans(const Graph& graph) : graph_(graph) {}

    bool mayBeAlong(VariableAxis axis)
    {
        constexpr int deepest = 500;
        const auto [entry, isNew] = known_.emplace(axis, true);
        if (isNew && depth_ < deepest) {
            ++depth_;
            entry->second = ofVariable(graph_.variable(axis.first), axis.second);
            --depth_;
        }
        return entry->second;
    }

private:
    bool ofVariable(const Variable& variable, size_t axis)
    {
        if (variable.isConstant)
            return hasLargeMean(variable.info.value, axis);
        const Node* node = graph_.producer(variable.id);
        node = node != nullptr ? node : graph_.find(graph_.body(variable.body).owner);
        if (node == nullptr || node->problem)
            return true;
        if (const auto* op = node->op.as<ops::Convolution>())
            return ofConvolution(*node, op->order, op->filterOrder, axis);
        if (const auto* op = node->op.as<ops::Deconvolution>())
            return ofConvolution(*node, op->order, op->filterOrder, axis);
        if (const Tensor* weights = graph_.constant(node->input(0)); weights != nullptr && node->op.is<ops::Quantize>())
            return hasLargeMean(*weights, axis, zeroPointOf(*node));
        // An embedding may be dequantized after its rows are picked.
        if (const Node* lookup = node->op.is<ops::Quantize>() ? graph_.producer(node->input(0)) : nullptr;
            lookup != nullptr && lookup->op.is<ops::Gather>() && axis + 1 == variable.info.rank()) {
            if (const Tensor* table = graph_.constant(lookup->input(0)); table != nullptr && table->rank() == 2)
                return hasLargeMean(*table, 1, zeroPointOf(*node));
        }
        // A recurrent layer's gates bound its results, and a quantized layer's sums lack their scales yet.
        const Category category = node->op.signature().category;
        if (node->op.is<ops::Recurrent>() || (category == Category::Layer && !isFloat(variable.info.type)))
            return false;
        std::vector<VariableAxis> sources = AxisSources::of(graph_, *node, {variable.id, axis});
        // A pooling keeps its axes, and a reshape keeps neighbours along the last axis together.
        const bool isLast = axis + 1 == variable.info.rank();
        if (sources.empty() && (category == Category::Pooling || (category == Category::Shape && isLast))) {
            if (const size_t rank = graph_.info(node->input(0)).rank().value_or(0); rank > 0)
                sources = {{node->input(0), isLast ? rank - 1 : std::min(axis, rank - 1)}};
        }
        return sources.empty() || addsOffset(*node, sources) || ofSources(*node, sources, axis);
    }

    bool ofConvolution(const Node& node, const Order& order, const Order& filterOrder, size_t axis)
    {
        return axis != order.position("C") || !graph_.info(node.input(1)).shape ||
               mayBeAlong({node.input(1), filterOrder.position("O")}) ||
               (node.input(2) != VariableId::None && mayBeAlong({node.input(2), 0}));
    }

    /// Whether the node adds something that is the same all along the axis.
    bool addsOffset(const Node& node, const std::vector<VariableAxis>& sources) const
    {
        if (const auto* op = node.op.as<ops::Unary>())
            return op->function > ops::Unary::Function::IsInf &&
                   op->apply(Tensor::scalar(ElementType::Float32, 0)).reals().front() != 0;
        const auto* op = node.op.as<ops::Binary>();
        using enum ops::Binary::Function;
        const bool isSum = op != nullptr && (op->function == Add || op->function == Sub);
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            const bool isAdded = isSum || node.op.inputRole(i) == "bias" || node.op.inputRole(i) == "shift";
            if (isAdded && std::ranges::count(sources, node.inputs[i], &VariableAxis::first) == 0 &&
                !isZero(node.inputs[i]))
                return true;
        }
        return node.op.is<ops::Softmax>();
    }

    bool ofSources(const Node& node, std::vector<VariableAxis> sources, size_t axis)
    {
        const auto mayBe = [&](VariableAxis source) { return mayBeAlong(source); };
        // One factor that varies makes the product vary.
        using enum ops::Binary::Function;
        if (const auto* op = node.op.as<ops::Binary>(); op != nullptr && (op->function == Mul || op->function == Div))
            return std::ranges::all_of(sources, mayBe);
        const auto* norm = node.op.as<ops::LayerNorm>();
        const bool centres =
            norm != nullptr && norm->centred && axis >= axisPosition(norm->axis, graph_.operands(node).rank(0));
        std::erase_if(sources, [&](VariableAxis source) {
            const auto input = std::ranges::find(node.inputs, source.first);
            const std::string role = input == node.inputs.end() ? "" : node.op.inputRole(input - node.inputs.begin());
            return role == "scale" || role == "variance" || (centres && role == "x");
        });
        return std::ranges::any_of(sources, mayBe);
    }

    bool isZero(VariableId id) const
    {
        const Tensor* constant = id == VariableId::None ? nullptr : graph_.constant(id);
        return id == VariableId::None ||
               (constant != nullptr && std::ranges::count(constant->reals(), 0.0) == constant->count());
    }

    /// Zero points differ little from channel to channel, so their mean stands for all.
    double zeroPointOf(const Node& node) const
    {
        const Tensor* zeros = node.input(2) == VariableId::None ? nullptr : graph_.constant(node.input(2));
        const std::vector<double> values = zeros != nullptr ? zeros->reals() : std::vector{0.0};
        return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    }

    const Graph& graph_;
    std::map<VariableAxis, bool> known_;
    int depth_ = 0;
};

} // namespace

Graph withLayerNormsCentred(const Graph& graph, int64_t opset)
{
    LargeMeans largeMeans(graph);
    return withEachPatched(graph, [&](const Graph& current, const Node& node) -> std::optional<Patch> {
        const auto* op = node.op.as<ops::LayerNorm>();
        const size_t rank = op == nullptr || node.problem ? 0 : current.info(node.input(0)).rank().value_or(0);
        if (rank == 0 || !op->centred || !isNative(current, node, opset) ||
            !largeMeans.mayBeAlong({graph.node(node.id).input(0), rank - 1}))
            return std::nullopt;
        return composites::replacement(current, node, "A shift changes nothing.", [&](const Terms& in) {
            const Term mean = in[0].reduced(ops::Reduce::Function::Mean, sequence(axisPosition(op->axis, rank), rank));
            Terms results = outputsOf(mean.patch(), *op, {in[0] - mean, in[1], in[2]}, node.outputs.size());
            if (results.size() > 1)
                results[1] = results[1] + mean.cast(results[1].type());
            return results;
        });
    });
}

} // namespace axiscope::onnx_format
