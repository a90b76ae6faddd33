#include "core/composites/quantization.h"

#include "core/composites/dynamic_quantize.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/all.h"

namespace axiscope {
namespace {

/// So many nodes that only move values may lie between a variable and the node that states its scale.
constexpr int longestSearch = 8;

Quantization statedBy(const Node& node, ElementType stored)
{
    const ops::Quantize& op = *node.op.as<ops::Quantize>();
    return {stored, node.input(1), node.input(2), op.axis, op.block};
}

/// An axis doesn't survive a node that moves values.
std::optional<Quantization> ifPerTensor(const Graph& graph, std::optional<Quantization> found)
{
    return found && graph.info(found->scale).count() == 1 ? found : std::nullopt;
}

std::optional<Quantization> fromProducer(const Graph& graph, VariableId variable, int steps)
{
    const Node* node = graph.producer(variable);
    if (node == nullptr || node->problem || steps == 0)
        return std::nullopt;
    if (node->op.is<ops::Quantize>() && !dequantizes(node))
        return statedBy(*node, graph.info(variable).type);
    if (const auto* op = node->op.as<composites::DynamicQuantize>();
        op != nullptr && node->output() == variable && node->output(1) != VariableId::None)
        return Quantization{ElementType::UInt8, node->output(1), node->output(2), op->axis()};
    return passesOnValues(*node, 0) ? ifPerTensor(graph, fromProducer(graph, node->input(0), steps - 1)) : std::nullopt;
}

std::optional<Quantization> fromReaders(const Graph& graph, VariableId variable, int steps)
{
    // A small constant may have thousands of readers.
    constexpr size_t mostSearched = 8;
    const std::span<const NodeId> readers = graph.readers(variable);
    for (const NodeId id : readers.first(std::min(readers.size(), mostSearched))) {
        const Node& node = graph.node(id);
        if (node.problem || node.input(0) != variable || node.output() == VariableId::None || steps == 0)
            continue;
        if (centres(&node)) {
            for (const NodeId layer : graph.readers(node.output())) {
                if (const auto scaled = scaledIntegerLayer(graph, graph.node(layer)))
                    return scaled->operands[scaled->centring[0] == &node ? 0 : 1];
            }
        } else if (dequantizes(&node)) {
            return statedBy(node, graph.info(variable).type);
        } else if (passesOnValues(node, 0)) {
            if (auto found = ifPerTensor(graph, fromReaders(graph, node.output(), steps - 1)))
                return found;
        }
    }
    return std::nullopt;
}

const Node* soleReaderOf(const Graph& graph, const Node& node)
{
    const std::vector<NodeId>& readers = graph.readers(node.output());
    return readers.size() == 1 && !graph.isOutput(node.output()) ? &graph.node(readers[0]) : nullptr;
}

bool multiplies(const Node* node)
{
    const auto* op = node != nullptr && !node->problem ? node->op.as<ops::Binary>() : nullptr;
    return op != nullptr && op->function == ops::Binary::Function::Mul;
}

} // namespace

std::optional<std::pair<double, double>> Quantization::realRange(const Graph& graph) const
{
    const Tensor& scales = graph.info(scale).value;
    const Tensor zeros = zero == VariableId::None ? Tensor::list({0}) : graph.info(zero).value;
    return scales.isPresent() && zeros.isPresent() ? std::optional(realRange(scales, zeros)) : std::nullopt;
}

std::pair<double, double> Quantization::realRange(const Tensor& scales, const Tensor& zeros) const
{
    if (scales.count() == 0)
        return {0, 0};
    const std::vector<double> factors = scales.reals();
    const std::vector<double> offsets = zeros.count() > 0 ? zeros.reals() : std::vector{0.0};
    const auto [lowest, highest] = limitsOf(stored);
    std::pair range(HUGE_VAL, -HUGE_VAL);
    for (size_t i = 0; i < std::max(factors.size(), offsets.size()); ++i) {
        for (const double limit : {lowest, highest}) {
            const double real = (limit - offsets[i % offsets.size()]) * factors[i % factors.size()];
            range = {std::min(range.first, real), std::max(range.second, real)};
        }
    }
    return range;
}

Tensor Quantization::reals(const Tensor& values, const Tensor& scales, const Tensor& zeros) const
{
    return Operator(ops::Quantize{true, ElementType::Float32, axis, block}).evaluate({values, scales, zeros}, 1)[0];
}

bool passesOnValues(const Node& node, size_t input)
{
    const Operator& op = node.op;
    if (op.is<ops::Concat>())
        return true;
    if (const auto* pool = op.as<ops::Pool>())
        return pool->function == ops::PoolFunction::Max && node.outputs.size() == 1;
    if (const auto* resize = op.as<ops::Resize>())
        return input == 0 && resize->method == ops::Resize::Method::Nearest;
    if (op.is<ops::Pad>())
        return input == 0 || input == 2;
    return input == 0 &&
           (op.is<ops::Identity>() || op.is<ops::Reshape>() || op.is<ops::Flatten>() || op.is<ops::Squeeze>() ||
            op.is<ops::Unsqueeze>() || op.is<ops::Transpose>() || op.is<ops::Slice>() || op.is<ops::Split>() ||
            op.is<ops::Gather>() || op.is<ops::Tile>() || op.is<ops::Expand>() || op.is<ops::BlockShuffle>());
}

bool padsWithZeros(const Node& node)
{
    if (const auto* pool = node.op.as<ops::Pool>())
        return pool->window.border == Border::Constant && !pool->window.isUnpadded();
    const auto* pad = node.op.as<ops::Pad>();
    return pad != nullptr && pad->border <= Border::Ignore && node.input(2) == VariableId::None;
}

std::optional<Quantization> quantizationOf(const Graph& graph, VariableId variable)
{
    const Variable* found = graph.find(variable);
    if (found == nullptr ||
        !(isLowBit(found->info.type) || (isInteger(found->info.type) && bitsOf(found->info.type) <= 32)))
        return std::nullopt;
    const auto given = fromProducer(graph, variable, longestSearch);
    return given ? given : fromReaders(graph, variable, longestSearch);
}

std::optional<ScaledIntegerLayer> scaledIntegerLayer(const Graph& graph, const Node& layer)
{
    const auto* convolution = layer.op.as<ops::Convolution>();
    const auto* product = layer.op.as<ops::MatMul>();
    if ((convolution == nullptr && product == nullptr) || layer.problem || layer.input(2) != VariableId::None ||
        layer.output() == VariableId::None)
        return std::nullopt;
    const std::array centring{graph.producer(layer.input(0)), graph.producer(layer.input(1))};
    const Node* cast = std::ranges::all_of(centring, centres) ? soleReaderOf(graph, layer) : nullptr;
    const Node* scaling = cast != nullptr && cast->op.is<ops::Cast>() ? soleReaderOf(graph, *cast) : nullptr;
    if (!multiplies(scaling))
        return std::nullopt;
    const Node* scales = graph.producer(scaling->input(scaling->input(0) == cast->output() ? 1 : 0));
    const auto data = fromProducer(graph, centring[0]->input(0), longestSearch);
    if (!multiplies(scales) || !data || std::ranges::count(scales->inputs, data->scale) == 0)
        return std::nullopt;
    Quantization weights = statedBy(*centring[1], graph.info(centring[1]->input(0)).type);
    weights.scale = scales->input(scales->input(0) == data->scale ? 1 : 0);
    // A list of scales is broadcast along the result's last axis, which only a product has from its weights.
    const TensorInfo& weightScales = graph.info(weights.scale);
    if (data->zero != centring[0]->input(2) ||
        (weightScales.count() != 1 && (product == nullptr || product->transposeB || weightScales.rank() != 1)))
        return std::nullopt;
    return ScaledIntegerLayer{&layer, centring, {*data, weights}, scaling};
}

} // namespace axiscope
