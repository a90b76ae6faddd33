#include "core/compare/matching/compared_model.h"

#include "core/compare/matching/agreement.h"
#include "core/compare/matching/exact_graph.h"
#include "core/compare/matching/unrolling.h"
#include "core/composites/decompose.h"
#include "core/ir/traversal.h"
#include "core/lowering/lowering.h"
#include "core/ops/control.h"
#include "core/ops/quantize.h"
#include "core/ops/random.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"

namespace axiscope::compare {
namespace {

/// What eight bits leave of a tensor whose largest value is several times its typical one.
constexpr double quantizationError = 0.1;

/// Puts an identity behind each result of a call, so that the call still has a node to be matched once it is inlined.
void addIdentities(Graph& graph, Node call)
{
    Patch patch(graph, graph.node(call.id), {});
    const std::vector<Body::Output>& results = graph.body(call.bodies.front()).outputs;
    for (size_t i = 0; i < std::min(call.outputs.size(), results.size()); ++i) {
        if (const VariableId output = call.outputs[i]; output != VariableId::None) {
            call.outputs[i] = patch.addOutput(call, graph.info(output), graph.variable(results[i].variable).name);
            patch.replace(output, patch.add(ops::Identity(), {call.outputs[i]}));
        }
    }
    patch.change(std::move(call));
    patch.keepVariables();
    std::move(patch).applyTo(graph);
}

/// Lowerings decline a node whose input has no known rank, and that is so for all nodes after a clash of shapes.
void inferRanks(Graph& graph, const Node& node)
{
    std::shared_ptr<const Problem> problem;
    const TensorInfos outputs = inferOrExplain(node.op, graph.operands(node), problem);
    size_t rank = 0;
    for (const VariableId input : node.inputs)
        rank = std::max(rank, input == VariableId::None ? 0 : graph.info(input).rank().value_or(0));
    if (node.op.is<ops::Reshape>() && graph.info(node.input(1)).count().isNumber())
        rank = std::min(static_cast<size_t>(graph.info(node.input(1)).count().number()), largestRank);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] != VariableId::None && !graph.info(node.outputs[i]).shape)
            graph.setInfo(node.outputs[i], problem ? TensorInfo{outputs[i].type, Shape(rank)} : outputs[i]);
    }
}

void lowerPastClashes(Graph& graph, const Analysis& analysis, const Dialects& dialects)
{
    if (std::ranges::count(analysis.findings, "broken-node", &Finding::kind) == 0)
        return;
    for (const NodeId id : schedule(graph).nodes) {
        std::vector<NodeId> parts{id};
        try {
            if (graph.find(id) != nullptr && graph.node(id).op.is<SourceOperator>())
                parts = lowerNode(graph, graph.node(id), dialects).applyTo(graph).added;
        } catch (const Diagnostic&) {
            continue; // The node keeps its problem.
        }
        for (const NodeId part : parts) {
            if (const Node* node = graph.find(part); node != nullptr && node->bodies.empty())
                inferRanks(graph, Node(*node));
        }
    }
}

} // namespace

ComparedModel::ComparedModel(std::shared_ptr<const Analysis> analysis, const Dialects& dialects,
                             const NamedTensors& given)
    : analysis_(std::move(analysis)),
      graph_(withDefaultsAsConstants(analysis_->canonical,
                                     [&](const Variable& input) { return given.contains(input.name); })),
      dialects_(&dialects)
{
    inlineCalls();
    lowerPastClashes(graph_, *analysis_, dialects);
    // TensorFlow writes a dilation as a convolution between two shuffles.
    runPass(graph_, {.rule = passes::firstOf({passes::recogniseDilation})});
    // A fault is then found at the part of a composite where it arises.
    graph_ = decomposed(graph_, hasKernel);
    classify();
}

ComparedModel::ComparedModel(Graph recorded)
    : analysis_(std::make_shared<const Analysis>()), graph_(std::move(recorded))
{
    classify();
}

ComparedModel::ComparedModel(const ComparedModel& whole, std::shared_ptr<const Unrolling> unrolling)
    : analysis_(whole.analysis_),
      unrolling_(std::move(unrolling)),
      graph_(unrolling_->graph()),
      inlined_(whole.inlined_),
      dialects_(whole.dialects_)
{
    graph_.forEachVariable([&](const Variable& variable) {
        const auto room = whole.coarseWeights_.find(unrolling_->originalOf(variable.id));
        if (variable.isConstant && room != whole.coarseWeights_.end())
            coarseWeights_[variable.id] = room->second;
    });
    classify();
}

ComparedModel::ComparedModel(const ComparedModel& given, std::shared_ptr<const ExactGraph> exact)
    : analysis_(given.analysis_),
      exact_(std::move(exact)),
      given_(std::make_shared<const ComparedModel>(given)),
      graph_(exact_->graph),
      inlined_(given.inlined_),
      dialects_(given.dialects_),
      coarseWeights_(exact_->room.begin(), exact_->room.end())
{
    classify();
}

void ComparedModel::inlineCalls()
{
    const std::vector<NodeId> nodes = graph_.nodesOf();
    for (std::deque<NodeId> pending(nodes.begin(), nodes.end()); !pending.empty(); pending.pop_front()) {
        const NodeId id = pending.front();
        if (const Node* call = graph_.find(id); call == nullptr || !call->op.is<ops::Call>() || call->problem)
            continue;
        addIdentities(graph_, graph_.node(id));
        const Graph before = graph_;
        Proposal inlining = passes::inlineBody(before, before.node(id));
        if (!inlining.patch)
            continue;
        inlining.patch->keepVariables();
        // The copies come in the sequence in which the body runs.
        const std::vector<NodeId> members = schedule(before, before.node(id).bodies.front()).nodes;
        const std::vector<NodeId> copies = std::move(*inlining.patch).applyTo(graph_).added;
        for (size_t i = 0; i < copies.size(); ++i) {
            const VariableIds& outputs = before.node(members[i]).outputs;
            for (size_t k = 0; k < outputs.size(); ++k)
                inlined_[graph_.node(copies[i]).output(k)] = outputs[k];
        }
        pending.insert(pending.end(), copies.begin(), copies.end());
    }
}

void ComparedModel::classify()
{
    for (const auto& [weights, room] : coarseWeights_)
        room_ = std::max(room_, graph_.isUsed(weights) ? room : 0);
    live_.insert(graph_.body().inputs.begin(), graph_.body().inputs.end());
    const std::vector<NodeId> neededNodes = nodesNeededFor(graph_, outputVariables(graph_.body()));
    const std::unordered_set<NodeId> needed(neededNodes.begin(), neededNodes.end());
    for (const NodeId id : schedule(graph_).nodes) {
        if (!needed.contains(id))
            continue;
        const Node& node = graph_.node(id);
        const bool isLiveNode = node.op.is<ops::Random>() || (!liveInputs(node).empty() && !node.op.is<ops::ShapeOf>());
        const bool isFixedNode =
            !isLiveNode && std::ranges::all_of(node.inputs, [&](VariableId input) { return isFixed(input); });
        const bool followsSize = node.op.is<ops::ShapeOf>() || readsSize(node);
        if (isLiveNode) {
            positions_[id] = steps_.size();
            steps_.push_back(id);
            layerCount_ += isLayer(node.op) ? 1 : 0;
            room_ = std::max(room_, node.op.is<ops::Quantize>() ? coarsenessOf(node) : 0);
        }
        for (const VariableId output : node.outputs) {
            if (output == VariableId::None)
                continue;
            if (!isLiveNode)
                coarseWeights_[output] = coarsenessOf(node);
            if (!isFixedNode)
                (isLiveNode ? live_ : measured_).insert(output);
            if (followsSize && !isLiveNode && !graph_.info(output).value.isPresent())
                sizeDependent_.insert(output);
            if (isLayout(node.op) && isLive(node.input(0)))
                roots_[output] = rootOf(node.input(0));
        }
    }
}

size_t ComparedModel::depthOf(VariableId live) const
{
    const auto found = positions_.find(graph_.variable(live).producer);
    return found == positions_.end() ? 0 : found->second + 1;
}

VariableIds ComparedModel::liveInputs(const Node& node) const
{
    VariableIds inputs = node.inputs;
    std::erase_if(inputs, [&](VariableId id) { return !isLive(id); });
    return inputs;
}

VariableIds ComparedModel::liveOutputs(const Node& node) const
{
    VariableIds outputs = node.outputs;
    std::erase_if(outputs, [&](VariableId id) { return !isLive(id); });
    return outputs;
}

VariableId ComparedModel::rootOf(VariableId variable) const
{
    const auto found = roots_.find(variable);
    return found == roots_.end() ? variable : found->second;
}

bool ComparedModel::applies(std::string_view op, VariableId variable) const
{
    for (VariableIds forms{rootOf(variable)}; !forms.empty();) {
        const std::vector<NodeId>& readers = graph_.readers(forms.back());
        forms.pop_back();
        for (const NodeId id : readers) {
            const Node& reader = graph_.node(id);
            if (reader.op.name() == op)
                return true;
            if (isLayout(reader.op) && isStep(id))
                forms.push_back(reader.output());
        }
    }
    return false;
}

bool ComparedModel::isInTraining(const std::vector<NodeId>& nodes) const
{
    return std::ranges::any_of(analysis_->findings, [&](const Finding& finding) {
        return finding.kind == "training-mode" &&
               std::ranges::count(nodes, finding.node, [&](NodeId id) { return originOf(id); }) > 0;
    });
}

VariableId ComparedModel::originOf(VariableId variable) const
{
    const VariableId original = unrolling_ ? unrolling_->originalOf(variable) : variable;
    return inlined_.contains(original) ? inlined_.at(original) : original;
}

NamedTensors ComparedModel::asInFile(const Values& inputs) const
{
    NamedTensors named;
    for (const auto& [id, value] : inputs) {
        const Variable& input = asGiven().graph().variable(id);
        named[input.name] = inTypeOf(value, input.info.type);
    }
    return named;
}

NodeId ComparedModel::originalOf(NodeId node) const
{
    return unrolling_ ? unrolling_->originalOf(node) : node;
}

TrialChanges ComparedModel::inEveryRun(const TrialChanges& changes) const
{
    return unrolling_ ? unrolling_->inEveryRun(changes) : changes;
}

double ComparedModel::coarsenessOf(const Node& node) const
{
    double coarseness = node.op.is<ops::Quantize>() && !dequantizes(&node) ? quantizationError : 0;
    for (const VariableIds* variables : {&node.inputs, &node.outputs}) {
        for (const VariableId id : *variables) {
            if (id == VariableId::None)
                continue;
            const auto weights = coarseWeights_.find(id);
            coarseness = std::max(
                {coarseness, roundingOf(graph_.info(id).type), weights == coarseWeights_.end() ? 0 : weights->second});
        }
    }
    return coarseness;
}

double ComparedModel::coarseness() const
{
    double largest = 0;
    for (const NodeId id : steps_)
        largest = std::max(largest, coarsenessOf(graph_.node(id)));
    return largest;
}

bool ComparedModel::readsSize(const Node& node) const
{
    return std::ranges::any_of(node.inputs, [&](VariableId input) { return dependsOnSize(input); });
}

size_t openExtentCount(const TensorInfo& info)
{
    return info.shape ? static_cast<size_t>(std::ranges::count(*info.shape, false, &Extent::isNumber)) : largestRank;
}

bool isLayout(const Operator& op)
{
    return op.is<ops::Transpose>() || op.is<ops::Reshape>() || op.is<ops::Flatten>() || op.is<ops::Identity>() ||
           op.is<ops::Squeeze>() || op.is<ops::Unsqueeze>();
}

bool isLayer(const Operator& op)
{
    return op.signature().category >= Category::Layer;
}

} // namespace axiscope::compare
