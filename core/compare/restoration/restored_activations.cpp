#include "core/compare/restoration/restoration.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/all.h"

#include <cmath>

namespace axiscope::compare {
namespace {

/// What an activation follows, in terms that folding and a change of layout leave as they are: an operator, and the
/// number of its weights. Empty for an input.
std::optional<std::pair<std::string_view, int64_t>> predecessorOf(const Graph& graph, const ComparedModel& given,
                                                                  VariableId variable)
{
    for (const Node* node = graph.producer(variable); node != nullptr; node = graph.producer(variable)) {
        const VariableIds live = given.liveInputs(*node);
        const auto* binary = node->op.as<ops::Binary>();
        const bool isAffine =
            node->op.is<ops::BatchNorm>() || (binary != nullptr && binary->function <= ops::Binary::Function::Div);
        if (live.size() == 1 && (isLayout(node->op) || node->op.is<ops::Cast>() || isAffine)) {
            variable = live.front();
            continue;
        }
        if (!isLayer(node->op) || live.size() != 1 || node->input(1) == VariableId::None)
            return std::pair(node->op.name(), 0);
        const Extent count = graph.info(node->input(1)).count();
        return std::pair("layer", count.isNumber() ? count.number() : 0);
    }
    return std::nullopt;
}

struct BoundedActivation {
    const Node* node;
    std::array<double, 2> bounds;
};

std::optional<BoundedActivation> boundedActivationAt(const Graph& graph, const Node& node)
{
    const auto* unary = node.op.as<ops::Unary>();
    if (unary != nullptr && unary->function == ops::Unary::Function::Relu)
        return BoundedActivation{&node, {0, HUGE_VAL}};
    if (!node.op.is<ops::Clip>() || node.problem)
        return std::nullopt;
    BoundedActivation clip{&node, {-HUGE_VAL, HUGE_VAL}};
    for (size_t i = 0; i < 2; ++i) {
        if (const Tensor bound = fixedValueOf(graph, node.input(i + 1)); bound.count() == 1)
            clip.bounds[i] = bound.reals().front();
        else if (node.input(i + 1) != VariableId::None)
            return std::nullopt;
    }
    return clip;
}

} // namespace

void restoreActivations(ExactGraph& model, const ComparedModel& given, const ExactGraph& other,
                        const ComparedModel& givenOther)
{
    std::map<size_t, RoundedTensor*> quantizers;
    for (RoundedTensor& rounding : model.roundings) {
        if (rounding.quantization && !rounding.isWeights() && given.isStep(rounding.node))
            quantizers[given.positionOf(rounding.node)] = &rounding;
    }
    if (quantizers.empty())
        return;
    // A quantizer gives the activation's name to the result before it.
    const auto nameBefore = [&](const RoundedTensor& rounding) {
        return model.graph.variable(model.graph.node(rounding.node).input(0)).name;
    };
    std::set<std::string> names;
    for (const auto& entry : quantizers)
        names.insert(nameBefore(*entry.second));
    names.erase("");
    std::multimap<std::pair<std::string_view, int64_t>, BoundedActivation> activations;
    for (const NodeId id : givenOther.steps()) {
        const Node& node = other.graph.node(id);
        const auto activation = boundedActivationAt(other.graph, node);
        if (const auto before = activation ? predecessorOf(other.graph, givenOther, node.input(0)) : std::nullopt)
            activations.emplace(*before, *activation);
    }
    for (const auto& [position, rounding] : quantizers) {
        Node node = model.graph.node(rounding->node);
        const auto range = rounding->quantization->realRange(given.graph());
        const auto before = range ? predecessorOf(model.graph, given, node.input(0)) : std::nullopt;
        if (!before)
            continue;
        const auto [lowest, highest] = limitsOf(rounding->stored);
        const double step = (range->second - range->first) / (highest - lowest);
        const BoundedActivation* found = nullptr;
        const auto holdsRange = [&](const BoundedActivation& activation) {
            return range->first >= activation.bounds[0] - 0.51 * step && range->second <= activation.bounds[1] + step;
        };
        const auto [first, last] = activations.equal_range(*before);
        for (const auto& [predecessor, activation] : std::ranges::subrange(first, last)) {
            const std::string& name = other.graph.variable(activation.node->output()).name;
            if (names.contains(name) ? name == nameBefore(*rounding) : found == nullptr && holdsRange(activation))
                found = &activation;
        }
        if (found == nullptr)
            continue;
        node.op = found->node->op;
        for (size_t i = 1; i < found->node->inputs.size(); ++i)
            node.inputs.push_back(
                found->node->input(i) == VariableId::None
                    ? VariableId::None
                    : model.addConstant(Tensor::scalar(ElementType::Float32, found->bounds[i - 1]), node.body));
        model.graph.put(std::move(node));
        rounding->losesActivation = !holdsRange(*found);
        rounding->activation = givenOther.originOf(found->node->id);
    }
}

} // namespace axiscope::compare
