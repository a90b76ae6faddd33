#include "core/compare/precision/remedies.h"

#include "core/compare/precision/defects.h"
#include "core/compare/restoration/exact_models.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/all.h"
#include "core/ops/kernels/strided.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// The nodes that compute with a variable, past those that only stood for its quantization.
std::vector<NodeId> usersOf(const ComparedModel& model, VariableId variable)
{
    std::vector<NodeId> users;
    for (const NodeId id : model.graph().readers(variable)) {
        const Node& reader = model.graph().node(id);
        if (model.asGiven().graph().node(id).op.is<ops::Quantize>())
            std::ranges::copy(usersOf(model, reader.output()), std::back_inserter(users));
        else if (!reader.op.is<ops::ShapeOf>() && (model.isStep(id) || !model.isLive(variable)))
            users.push_back(id);
    }
    return users;
}

class RemedyMaker {
public:
    explicit RemedyMaker(const ComparedModel& model) : model_(model), given_(model.asGiven().graph()) {}

    void leaveInFloat(const RoundedTensor& rounding)
    {
        if (rounding.quantization)
            floats_.try_emplace(rounding.node, TrialChange::of(model_.graph().node(rounding.node)));
        else
            wide_.insert(rounding.variable);
    }

    bool scaleEachFilter(const Culprit& culprit)
    {
        const RoundedTensor& rounding = *culprit.place.rounding;
        const auto axis = culprit.figures.channelAxis;
        if (!rounding.isWeights() || !rounding.quantization || !axis || !isInteger(rounding.stored) ||
            !isOnlyQuantized(rounding) || centres(&given_.node(rounding.node)) ||
            given_.info(rounding.quantization->scale).count() != 1)
            return false;
        const Tensor weights = fixedValueOf(model_.graph(), rounding.variable).as<float>();
        const kernels::AxisSplit split(weights.dims(), *axis);
        const auto [lowest, highest] = limitsOf(rounding.stored);
        const double zero = lowest < 0 ? 0 : (highest + 1) / 2;
        std::vector<double> scales(static_cast<size_t>(split.length), 1e-12);
        int64_t index = 0;
        for (const float weight : weights.read<float>()) {
            double& scale = scales[static_cast<size_t>(index++ / split.inner % split.length)];
            scale = std::max(scale, std::abs(weight) / (highest - zero));
        }
        const Tensor scale = Tensor::of({split.length}, scales).cast(given_.info(rounding.quantization->scale).type);
        const Tensor zeros = kernels::broadcastTo(Tensor::scalar(rounding.stored, zero), {split.length});
        const Operator quantize = ops::Quantize{false, rounding.stored, static_cast<int64_t>(*axis)};
        for (const NodeId id : regionOf(rounding)) {
            TrialChange& change = setParameters(id, scale, zeros);
            change.op = change.op.with({{"axis", static_cast<int64_t>(*axis)}});
            if (rounding.isStored())
                change.setConstant(0, quantize.evaluate({weights, scale, zeros}, 1).front());
        }
        leaveBiasesInFloat(rounding);
        return true;
    }

    bool fitRange(const Culprit& culprit)
    {
        // Other inputs will go a little beyond those that were seen.
        constexpr double headroom = 1.25;
        const RoundedTensor& rounding = *culprit.place.rounding;
        const RoundingDefect defect = defectOf(rounding, culprit.figures);
        if ((defect != RoundingDefect::NarrowRange && defect != RoundingDefect::WideRange) || rounding.isWeights() ||
            !isInteger(rounding.stored) || !(culprit.seen.first < culprit.seen.second) ||
            fixedValueOf(given_, rounding.quantization.value().scale).count() != 1 || !isOnlyQuantized(rounding))
            return false;
        const auto [lowest, highest] = limitsOf(rounding.stored);
        const double from = headroom * std::min(culprit.seen.first, 0.0);
        double to = headroom * std::max(culprit.seen.second, 0.0);
        // The range must go on doing the work of the clip that the quantizer dropped.
        if (const Node& node = model_.graph().node(rounding.node); node.op.is<ops::Clip>()) {
            const Tensor bound = fixedValueOf(model_.graph(), node.input(2));
            if (from < 0)
                return false;
            to = bound.isPresent() ? std::min(to, bound.reals().front()) : to;
        }
        const double step = (to - from) / (highest - lowest);
        for (const NodeId id : regionOf(rounding))
            setParameters(id, Tensor::scalar(given_.info(given_.node(id).input(1)).type, step),
                          Tensor::scalar(rounding.stored, lowest - std::round(from / step)));
        leaveBiasesInFloat(rounding);
        return true;
    }

    TrialChanges changes() &&
    {
        for (auto& [id, change] : inOwnTypes(floats_, model_))
            changes_.insert_or_assign(id, std::move(change));
        for (const VariableId variable : wide_) {
            if (const Node* producer = given_.producer(variable))
                computeWide(*producer);
            for (const NodeId reader : given_.readers(variable))
                computeWide(given_.node(reader));
        }
        return std::move(changes_);
    }

private:
    const std::vector<NodeId>& regionOf(const RoundedTensor& rounding) const
    {
        return *model_.exact()->regions.at(rounding.node);
    }

    /// No node moves the stored numbers or computes with them.
    bool isOnlyQuantized(const RoundedTensor& rounding) const
    {
        return std::ranges::all_of(regionOf(rounding),
                                   [&](NodeId id) { return given_.node(id).op.is<ops::Quantize>(); });
    }

    TrialChange& setParameters(NodeId node, const Tensor& scale, const Tensor& zero)
    {
        TrialChange& change = changes_[node] = TrialChange::of(given_.node(node));
        change.setConstant(1, scale);
        change.setConstant(2, zero);
        return change;
    }

    /// Runtimes take a quantized bias to be in steps of the product of its layer's scales, one of which has changed.
    void leaveBiasesInFloat(const RoundedTensor& rounding)
    {
        for (const NodeId id : usersOf(model_, rounding.variable)) {
            const Node& layer = given_.node(id);
            const Node* bias =
                isLayer(layer.op) && layer.input(2) != VariableId::None ? given_.producer(layer.input(2)) : nullptr;
            if (dequantizes(bias) && model_.exact()->regions.contains(bias->id))
                floats_.try_emplace(bias->id, TrialChange::of(model_.graph().node(bias->id)));
        }
    }

    /// The node computes in float32, and gives 16 bits again unless its result is to stay wide.
    void computeWide(const Node& node)
    {
        if (!widened_.insert(node.id).second)
            return;
        TrialChange& change = changes_.try_emplace(node.id, TrialChange::of(node)).first->second;
        // A step can narrow only a first result.
        const bool staysNarrow = !node.bodies.empty() || (node.outputs.size() > 1 && !wide_.contains(node.output()));
        for (size_t i = 0; i < std::min(node.inputs.size(), change.operands.size()); ++i) {
            const VariableId input = node.inputs[i];
            if (input == VariableId::None || !isHalf(given_.info(input).type))
                continue;
            const bool isWide = wide_.contains(input) && given_.producer(input) != nullptr;
            if (const Tensor* constant = model_.graph().constant(input); constant != nullptr && !staysNarrow)
                change.setConstant(i, *constant);
            else if (isWide == staysNarrow && !node.op.is<ops::Cast>())
                change.operands[i].steps.push_back(
                    {ops::Cast{staysNarrow ? given_.info(input).type : ElementType::Float32}});
        }
        const ElementType type =
            node.output() == VariableId::None ? ElementType::Unknown : given_.info(node.output()).type;
        if (!isHalf(type) || staysNarrow)
            return;
        if (node.op.is<ops::Cast>())
            change.op = ops::Cast{wide_.contains(node.output()) ? ElementType::Float32 : type};
        else if (!wide_.contains(node.output()))
            change.steps.push_back({ops::Cast{type}});
    }

    const ComparedModel& model_;
    const Graph& given_;
    TrialChanges changes_;
    /// Nodes of the exact graph.
    TrialChanges floats_;
    std::set<VariableId> wide_;
    std::set<NodeId> widened_;
};

} // namespace

Remedy remedyFor(const ComparedModel& model, const std::vector<Culprit>& culprits, bool requantizes, bool fitsRanges)
{
    RemedyMaker maker(model);
    std::array<size_t, 3> counts{};
    for (const Culprit& culprit : culprits) {
        const size_t way = requantizes && maker.scaleEachFilter(culprit)          ? 0
                           : requantizes && fitsRanges && maker.fitRange(culprit) ? 1
                                                                                  : 2;
        if (way == 2)
            maker.leaveInFloat(*culprit.place.rounding);
        ++counts[way];
    }
    std::vector<std::string> parts;
    if (counts[0] > 0)
        parts.push_back(fmt::format("gives {} a scale for each output channel", counted(counts[0], "layer")));
    if (counts[1] > 0)
        parts.push_back(fmt::format("fits {} to the samples", counted(counts[1], "range")));
    if (counts[2] > 0)
        parts.push_back(fmt::format("leaves {} in float32", counted(counts[2], "tensor")));
    return {std::move(maker).changes(), fmt::format("The repair {}.", join(parts, ", and "))};
}

std::vector<std::string> nodesToKeepInFloat(const ComparedModel& model, const std::vector<Culprit>& culprits,
                                            const Comparison& comparison)
{
    std::set<std::string> namesInA;
    comparison.a->source.forEachNode([&](const Node& node) { namesInA.insert(node.name); });
    std::vector<std::string> names;
    const auto add = [&](const std::string& name) {
        if (!name.empty() && std::ranges::count(names, name) == 0)
            names.push_back(name);
    };
    const auto addNodeOfB = [&](NodeId id) {
        const NodeId origin = model.originOf(id);
        // A quantizer appends to the names of the nodes that it replaces, as in "conv_quant".
        std::string name = model.analysis().source.node(origin).name;
        const bool wasAdded = model.asGiven().graph().node(id).op.is<ops::Cast>() && !namesInA.contains(name);
        while (!name.empty() && !namesInA.contains(name))
            name.resize(name.rfind('_') == std::string::npos ? 0 : name.rfind('_'));
        const auto match = std::ranges::find(comparison.matches, origin, &VariableMatch::nodeB);
        if (!wasAdded)
            add(name.empty() && match != comparison.matches.end() ? comparison.nameInA(match->nodeA) : name);
    };
    const Graph& graph = model.graph();
    for (const Culprit& culprit : culprits) {
        const RoundedTensor& rounding = *culprit.place.rounding;
        // A tensor stays in float only if neither the node that gives it nor any that reads it is converted.
        const Node* producer = rounding.isWeights() ? nullptr : graph.producer(rounding.variable);
        while (producer != nullptr && model.asGiven().graph().node(producer->id).op.is<ops::Quantize>())
            producer = graph.producer(producer->input(0));
        const bool isDynamic = rounding.quantization && model.asGiven().isLive(rounding.quantization->scale);
        if (producer != nullptr && !isDynamic)
            addNodeOfB(producer->id);
        add(comparison.nameInA(rounding.activation));
        if (rounding.isWeights() && rounding.quantization)
            addNodeOfB(culprit.place.step);
        else
            std::ranges::for_each(usersOf(model, rounding.variable), addNodeOfB);
    }
    return names;
}

} // namespace axiscope::compare
