#include "core/compare/matching/exact_graph.h"

#include "core/compare/matching/agreement.h"
#include "core/composites/quantized_recurrent.h"
#include "core/ops/all.h"
#include "core/ops/kernels/strided.h"

#include <set>

namespace axiscope::compare {
namespace {

Tensor inFloat32(const Tensor& values)
{
    return Tensor::derived(ElementType::Float32, values.dims(), [values] { return values.transient().as<float>(); });
}

Quantization quantizationAt(const Graph& graph, const Node& node)
{
    const ops::Quantize& op = *node.op.as<ops::Quantize>();
    return {graph.info(op.inverse ? node.input(0) : node.output()).type, node.input(1), node.input(2), op.axis,
            op.block};
}

/// The node does to stored numbers what it would to their reals, but for rounding.
bool carriesNumbers(const Node& node, size_t input)
{
    return passesOnValues(node, input) || (node.op.is<ops::Resize>() && input == 0);
}

/// Keras writes its dynamic quantization as `round(x * scale) / scale`, with a bound in between.
bool roundsToComputedSteps(const Graph& graph, const Node& node)
{
    const Node* product = node.op.name() == "round" ? graph.producer(node.input(0)) : nullptr;
    if (product == nullptr || product->op.name() != "mul" || fixedValueOf(graph, product->input(1)).isPresent())
        return false;
    const Node* next = &node;
    do {
        const std::vector<NodeId>& readers = graph.readers(next->output());
        next = readers.size() == 1 ? &graph.node(readers.front()) : nullptr;
    } while (next != nullptr && next->op.name() == "max");
    return next != nullptr && next->op.name() == "div" && next->input(1) == product->input(1);
}

/// The nodes that handle one tensor's stored numbers, from those that quantize it to those that dequantize it.
struct StoredRegion {
    std::vector<const Node*> quantizers;
    std::vector<const Node*> movers;
    std::vector<std::pair<const Node*, Quantization>> dequantizers;
    /// Those that have it as their data.
    std::vector<ScaledIntegerLayer> layers;
};

class RoundingRemover {
public:
    explicit RoundingRemover(const Graph& given) : given_(given), exact_{given} {}

    ExactGraph run() &&
    {
        given_.forEachNode([&](const Node& node) {
            if (const auto* lstm = node.op.as<composites::DynamicallyQuantizedLstm>()) {
                become(node, lstm->layer, node.inputs);
            } else if (roundsToComputedSteps(given_, node)) {
                become(node, ops::Identity(), node.inputs);
            } else if (dequantizes(&node) && !exact_.regions.contains(node.id)) {
                ExactGraph before{exact_.graph};
                const size_t count = exact_.roundings.size();
                try {
                    removeQuantization(node);
                } catch (const Diagnostic&) {
                    // The node stays, and a run reports what is wrong with it.
                    exact_.graph = std::move(before.graph);
                    exact_.roundings.resize(count);
                }
            }
        });
        Graph(exact_.graph).forEachVariable([&](const Variable& variable) {
            if (isHalf(variable.info.type))
                widen(variable);
        });
        Graph(exact_.graph).forEachNode([&](const Node& node) {
            const auto isReal = [&](VariableId id) { return exact_.graph.info(id).type == ElementType::Float32; };
            if (node.op.is<ops::Cast>() && !node.problem && isReal(node.input(0)) && isReal(node.output()))
                become(node, ops::Identity(), node.inputs);
        });
        return std::move(exact_);
    }

private:
    void removeQuantization(const Node& dequantizer)
    {
        std::vector<NodeId> nodes;
        const Node* source = given_.producer(dequantizer.input(0));
        if (!centres(&dequantizer) && (source == nullptr || !source->op.is<ops::Quantize>()) &&
            fixedValueOf(given_, dequantizer.output()).isPresent()) {
            passOn(dequantizer, weightsOf(dequantizer.input(0), quantizationAt(given_, dequantizer), dequantizer));
            nodes = {dequantizer.id};
        } else if (const auto region = regionAround(dequantizer)) {
            nodes = removeFrom(*region);
        }
        const auto shared = std::make_shared<const std::vector<NodeId>>(nodes);
        for (const NodeId id : nodes)
            exact_.regions[id] = shared;
    }

    bool addDequantizer(const Node& node, StoredRegion& region) const
    {
        if (!centres(&node)) {
            region.dequantizers.emplace_back(&node, quantizationAt(given_, node));
            return true;
        }
        const std::vector<NodeId>& readers = given_.readers(node.output());
        const auto scaled = readers.size() == 1 ? scaledIntegerLayer(given_, given_.node(readers[0])) : std::nullopt;
        if (!scaled || scaled->centring[0] != &node)
            return false;
        region.dequantizers.emplace_back(&node, scaled->operands[0]);
        region.layers.push_back(*scaled);
        return true;
    }

    /// Empty where the numbers come from or go to anything else.
    std::optional<StoredRegion> regionAround(const Node& start) const
    {
        StoredRegion region;
        std::set<NodeId> seen;
        for (std::vector pending{&start}; !pending.empty();) {
            const Node* node = pending.back();
            pending.pop_back();
            if (node == nullptr)
                return std::nullopt;
            if (!seen.insert(node->id).second)
                continue;
            if (dequantizes(node)
                    ? !addDequantizer(*node, region)
                    : padsWithZeros(*node) || (!node->op.is<ops::Quantize>() && !carriesNumbers(*node, 0)))
                return std::nullopt;
            for (size_t i = 0; i < node->inputs.size(); ++i) {
                if (readsStored(*node, i) && given_.constant(node->input(i)) == nullptr)
                    pending.push_back(given_.producer(node->input(i)));
            }
            if (dequantizes(node))
                continue;
            (node->op.is<ops::Quantize>() ? region.quantizers : region.movers).push_back(node);
            for (const VariableId output : node->outputs) {
                if (output != VariableId::None && !addReaders(output, pending))
                    return std::nullopt;
            }
        }
        return region;
    }

    static bool readsStored(const Node& node, size_t input)
    {
        return node.input(input) != VariableId::None && (dequantizes(&node) ? input == 0 : carriesNumbers(node, input));
    }

    bool addReaders(VariableId stored, std::vector<const Node*>& pending) const
    {
        for (const NodeId id : given_.readers(stored)) {
            const Node& reader = given_.node(id);
            if (reader.op.is<ops::ShapeOf>())
                continue;
            if (!readsStored(reader, std::ranges::find(reader.inputs, stored) - reader.inputs.begin()))
                return false;
            pending.push_back(&reader);
        }
        return !given_.isOutput(stored);
    }

    std::vector<NodeId> removeFrom(const StoredRegion& region)
    {
        const Quantization first = region.quantizers.empty() ? region.dequantizers.front().second
                                                             : quantizationAt(given_, *region.quantizers.front());
        if (!region.movers.empty() && given_.info(first.scale).count() != 1)
            fail("The axis of the scales doesn't survive the move.");
        std::vector<NodeId> nodes;
        for (const Node* node : region.quantizers) {
            if (!areSame(first, quantizationAt(given_, *node)))
                fail("Numbers with different scales are joined.");
            passOn(*node, node->input(0));
            exact_.roundings.push_back({node->output(), node->id, first.stored, quantizationAt(given_, *node),
                                        given_.constant(node->input(0)) != nullptr});
            nodes.push_back(node->id);
        }
        for (const Node* node : region.movers) {
            VariableIds inputs = node->inputs;
            for (size_t i = 0; i < inputs.size(); ++i) {
                if (readsStored(*node, i) && given_.constant(inputs[i]) != nullptr)
                    inputs[i] = weightsOf(inputs[i], first, *node);
            }
            become(*node, node->op, inputs);
            giveReals(*node);
            nodes.push_back(node->id);
        }
        for (const auto& [node, quantization] : region.dequantizers) {
            if (areSame(first, quantization))
                passOn(*node, node->input(0));
            else
                rescale(*node, first, quantization);
            nodes.push_back(node->id);
        }
        for (const ScaledIntegerLayer& scaled : region.layers) {
            const Node& centring = *scaled.centring[1];
            const Node& cast = given_.node(given_.readers(scaled.layer->output()).front());
            passOn(centring, weightsOf(centring.input(0), scaled.operands[1], centring));
            giveReals(*scaled.layer);
            passOn(*scaled.scaling, cast.output());
            nodes.insert(nodes.end(), {centring.id, scaled.layer->id, cast.id, scaled.scaling->id});
        }
        return nodes;
    }

    /// A zero point that is left out is 0.
    std::vector<double> parameter(VariableId id) const
    {
        const Tensor value = id == VariableId::None ? Tensor::list({0}) : fixedValueOf(given_, id);
        if (!value.isPresent())
            fail("Each run computes the scale.");
        return value.reals();
    }

    bool areSame(const Quantization& first, const Quantization& second) const
    {
        return (first.scale == second.scale || parameter(first.scale) == parameter(second.scale)) &&
               (first.zero == second.zero || parameter(first.zero) == parameter(second.zero)) &&
               (given_.info(first.scale).count() == 1 || (first.axis == second.axis && first.block == second.block));
    }

    /// Numbers that are read with another scale than they were written with stand for other reals.
    void rescale(const Node& node, const Quantization& written, const Quantization& read)
    {
        if (given_.info(written.scale).count() != 1 || given_.info(read.scale).count() != 1)
            fail("The scales differ.");
        const double step = parameter(written.scale)[0];
        const auto scalar = [&](double value) {
            return exact_.addConstant(Tensor::scalar(ElementType::Float32, value), node.body);
        };
        become(node, ops::Quantize{true, ElementType::Float32},
               {node.input(0), scalar(parameter(read.scale)[0] / step),
                scalar((parameter(read.zero)[0] - parameter(written.zero)[0]) * step)});
        giveReals(node);
    }

    /// A new constant with the reals that the stored one stands for.
    VariableId weightsOf(VariableId stored, const Quantization& quantization, const Node& reader)
    {
        const Tensor numbers = fixedValueOf(given_, stored);
        const Tensor scales = fixedValueOf(given_, quantization.scale);
        const Tensor zeros = fixedValueOf(given_, quantization.zero);
        if (!numbers.isPresent() || !scales.isPresent() ||
            (quantization.zero != VariableId::None && !zeros.isPresent()))
            fail("The weights are computed.");
        const auto lazily = [&](std::function<Tensor()> compute) {
            return Tensor::derived(ElementType::Float32, numbers.dims(), std::move(compute));
        };
        const Tensor reals = lazily([=] { return quantization.reals(numbers.transient(), scales, zeros); });
        const Tensor steps = lazily([=] {
            // Quantizers give weights that are all 0 the scale 1, which would pass any small ones for their originals.
            std::vector<double> sizes = scales.reals();
            if (sizes.size() > 1 || fingerprintOf(reals.transient()).magnitude == 0)
                std::ranges::replace(sizes, 1.0, 0.0);
            return quantization.reals(kernels::broadcastTo(Tensor::scalar(ElementType::Int8, 1), numbers.dims()),
                                      Tensor::of(scales.dims(), sizes).cast(scales.type()), {});
        });
        const VariableId constant = exact_.addConstant(reals, reader.body, given_.variable(stored).name);
        exact_.roundings.push_back({constant, reader.id, numbers.type(), quantization, false, numbers, reals, steps});
        return constant;
    }

    void become(const Node& node, const Operator& op, VariableIds inputs)
    {
        Node changed = exact_.graph.node(node.id);
        changed.op = op;
        changed.inputs = std::move(inputs);
        exact_.graph.put(std::move(changed));
    }

    void passOn(const Node& node, VariableId operand)
    {
        become(node, ops::Identity(), {operand});
        giveReals(node);
    }

    void giveReals(const Node& node)
    {
        for (const VariableId output : node.outputs) {
            if (output != VariableId::None)
                exact_.graph.setInfo(output, {ElementType::Float32, given_.info(output).shape});
        }
    }

    void widen(const Variable& variable)
    {
        RoundedTensor rounding{variable.id, variable.producer, variable.info.type};
        TensorInfo info{ElementType::Float32, variable.info.shape};
        if (variable.isConstant && variable.info.value.isPresent()) {
            rounding.numbers = variable.info.value;
            info.value = rounding.reals = inFloat32(variable.info.value);
        }
        exact_.graph.setInfo(variable.id, std::move(info));
        exact_.roundings.push_back(std::move(rounding));
        const Node* node = exact_.graph.producer(variable.id);
        if (node != nullptr && (node->op.is<ops::Cast>() || node->op.is<ops::Quantize>()))
            become(*node, node->op.with({{"to", std::string(nameOf(ElementType::Float32))}}), node->inputs);
    }

    const Graph& given_;
    ExactGraph exact_;
};

} // namespace

ExactGraph ExactGraph::of(const Graph& given)
{
    return RoundingRemover(given).run();
}

void ExactGraph::setConstant(VariableId constant, const Tensor& value)
{
    graph.setInfo(constant, TensorInfo::of(value));
}

VariableId ExactGraph::addConstant(const Tensor& value, BodyId body, const std::string& name)
{
    const VariableId id = graph.newVariableId();
    graph.put(Variable{.id = id, .body = body, .name = name, .isConstant = true, .info = TensorInfo::of(value)});
    return id;
}

Tensor fixedValueOf(const Graph& graph, VariableId variable, int mostNodes)
{
    if (variable == VariableId::None)
        return {};
    const TensorInfo& info = graph.info(variable);
    const Node* node = graph.producer(variable);
    if (info.value.isPresent() && (node != nullptr || graph.constant(variable) != nullptr))
        return info.value;
    if (node == nullptr || node->problem || mostNodes == 0 || !info.dims() || node->outputs.size() != 1 ||
        !node->bodies.empty() || node->op.is<ops::Random>())
        return {};
    std::vector<Tensor> operands;
    for (const VariableId input : node->inputs) {
        operands.push_back(fixedValueOf(graph, input, mostNodes - 1));
        if (input != VariableId::None && !operands.back().isPresent())
            return {};
    }
    return Tensor::derived(info.type, info.dims().value(),
                           [op = node->op, operands] { return op.evaluate(operands, 1).front(); });
}

} // namespace axiscope::compare
