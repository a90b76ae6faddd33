#include "core/lowering/lowering.h"

#include "core/ir/dangling.h"
#include "core/ir/input_defaults.h"
#include "core/ir/sequence_info.h"
#include "core/ir/traversal.h"
#include "core/lowering/loop_shapes.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

/// Rounds in which a loop's carried shapes may widen before they are given up as unknown.
constexpr int mostWidenings = 6;
/// Nested loops multiply their rounds. Once each node has been lowered this often, no more shapes are sought for
/// bodies.
constexpr size_t mostVisits = 200;
/// Loops are followed trip by trip until so many nodes have been inferred that way.
constexpr int64_t mostFollowedNodes = 100'000;

bool haveSameShapes(const TensorInfos& a, const TensorInfos& b)
{
    return std::ranges::equal(
        a, b, [](const TensorInfo& x, const TensorInfo& y) { return x.type == y.type && haveSameShape(x, y); });
}

TensorInfo declaredOf(const Variable& variable)
{
    return variable.declared ? *variable.declared : TensorInfo();
}

class BulkLowering {
public:
    BulkLowering(Graph graph, const Dialects& dialects, Progress progress)
        : graph_(std::move(graph)), dialects_(dialects), progress_(std::move(progress)), total_(graph_.nodeCount())
    {
    }

    const Graph& graph() const { return graph_; }

    void lowerBody(BodyId body)
    {
        const Schedule order = schedule(graph_, body);
        const std::set<NodeId> cyclic(order.closingCycles.begin(), order.closingCycles.end());
        const Dangling isDangling(graph_.body(body));
        for (const NodeId id : order.nodes) {
            progress_.report(std::min(++done_, total_), total_);
            try {
                if (cyclic.contains(id))
                    throw Diagnostic("It depends on its own result.",
                                     "A graph may have no cycle: export the model again.");
                requireSupplied(graph_.node(id), isDangling);
                lower(id);
            } catch (const Declined& declined) {
                giveUp(id, {declined.kind(), declined.cause(), declined.remedy()});
            } catch (const Diagnostic& diagnostic) {
                giveUp(id, {Problem::Kind::Invalid, diagnostic.cause(), diagnostic.remedy()});
            }
        }
    }

    void bind(BodyId body, const TensorInfos& infos, bool trustFile)
    {
        const VariableIds inputs = graph_.body(body).inputs;
        if (inputs.size() != infos.size())
            fail("Its body has {}, but is given {}.", counted(inputs.size(), "input"), infos.size());
        for (size_t i = 0; i < inputs.size(); ++i)
            graph_.setInfo(inputs[i], infos[i].shape || !trustFile
                                          ? infos[i]
                                          : infos[i].completedBy(declaredOf(graph_.variable(inputs[i]))));
    }

private:
    void requireSupplied(const Node& node, const Dangling& isDangling) const
    {
        for (const VariableId id : node.inputs) {
            const Variable* input = graph_.find(id);
            if (input != nullptr && isDangling(*input))
                throw Diagnostic(fmt::format("It reads {}, which nothing produces.", quote(input->name)),
                                 "Export the model again.");
        }
    }

    void lower(NodeId id)
    {
        if (!graph_.node(id).op.is<SourceOperator>())
            return infer(id);
        bool followsBody = false;
        for (const NodeId added : lowerNode(graph_, graph_.node(id), dialects_).applyTo(graph_).added) {
            followsBody = followsBody || !graph_.node(added).bodies.empty();
            if (followsBody)
                infer(added);
        }
    }

    void giveUp(NodeId id, Problem problem)
    {
        const Node node = graph_.node(id);
        if (problem.kind == Problem::Kind::Invalid)
            setOutputs(node, TensorInfos(node.outputs.size()), false);
        graph_.setProblem(id, std::make_shared<const Problem>(std::move(problem)));
        // Its bodies can still be shown, with what they capture.
        const auto* source = node.op.as<SourceOperator>();
        for (const BodyId body : node.bodies) {
            const VariableIds inputs = graph_.body(body).inputs;
            for (size_t back = 1;
                 source != nullptr && back <= std::min({source->captures, inputs.size(), node.inputs.size()}); ++back) {
                if (const Variable* outer = graph_.find(node.inputs[node.inputs.size() - back]))
                    graph_.setInfo(inputs[inputs.size() - back], outer->info);
            }
            lowerBody(body);
        }
    }

    void infer(NodeId id)
    {
        const Node node = graph_.node(id);
        try {
            for (size_t i = 0; i < node.bodies.size(); ++i)
                settleBody(node, i);
        } catch (const Diagnostic& diagnostic) {
            return giveUp(id, {Problem::Kind::Invalid, diagnostic.cause(), diagnostic.remedy()});
        }
        std::shared_ptr<const Problem> problem;
        TensorInfos outputs = inferOrExplain(node.op, graph_.operands(node), problem);
        if (problem == nullptr)
            completeLoopOutputs(graph_, node, outputs, followingBudget_);
        setOutputs(node, outputs, problem == nullptr);
        graph_.setProblem(id, problem);
    }

    void setOutputs(const Node& node, const TensorInfos& outputs, bool trustFile)
    {
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (const Variable* output = graph_.find(node.outputs[i])) {
                const TensorInfo declared = declaredOf(*output);
                graph_.setInfo(output->id, outputs[i].completedBy(trustFile ? declared : TensorInfo{declared.type}));
            }
        }
    }

    /// Lowers a body, and again with wider shapes for as long as what comes out doesn't fit what went in.
    void settleBody(const Node& node, size_t index)
    {
        const Graph unlowered = graph_;
        Operands entering = unlowered.operands(node);
        entering.bodyOutputs.clear();
        TensorInfos inputs = node.op.bodyInputs(entering, index);
        if (done_ > mostVisits * total_) {
            for (TensorInfo& input : inputs)
                input = {input.type};
            bind(node.bodies[index], inputs, false);
            return lowerBody(node.bodies[index]);
        }
        for (int round = 0;; ++round) {
            bind(node.bodies[index], inputs, round == 0);
            lowerBody(node.bodies[index]);
            TensorInfos wider = node.op.bodyInputs(graph_.operands(node), index);
            for (size_t i = 0; i < inputs.size(); ++i) {
                if (!haveSameShape(wider[i], inputs[i]))
                    wider[i] = round < mostWidenings ? wider[i].commonWith(inputs[i]) : TensorInfo{wider[i].type};
            }
            if (haveSameShapes(inputs, wider))
                return;
            inputs = std::move(wider);
            graph_ = unlowered;
        }
    }

    Graph graph_;
    const Dialects& dialects_;
    Progress progress_;
    size_t total_;
    size_t done_ = 0;
    int64_t followingBudget_ = mostFollowedNodes;
};

/// An input with a default may be given other values, so inference leaves unknown the extents that follow from it. This
/// has them shown as they are with the defaults. They stay unknown in every case, so no rewrite relies on them.
Graph withDefaultShapesShown(Graph graph)
{
    if (requiredInputs(graph).size() == graph.body().inputs.size())
        return graph;
    withDefaultsAsConstants(graph).forEachVariable([&](const Variable& usual) {
        TensorInfo info = graph.info(usual.id);
        if (usual.isConstant || !info.shape || info.rank() != usual.info.rank())
            return;
        std::ranges::transform(
            *info.shape, *usual.info.shape, info.shape->begin(),
            [](const Extent& own, const Extent& shown) { return own.isKnown() ? own : own.shownAs(shown); });
        graph.setInfo(usual.id, std::move(info));
    });
    return graph;
}

} // namespace

Patch lowerNode(const Graph& graph, const Node& node, const Dialects& dialects)
{
    const SourceOperator& op = *node.op.as<SourceOperator>();
    if (const Dialect* dialect = findDialect(dialects, op.dialect)) {
        if (std::ranges::count(op.bodyNames, "") > 0 && dialect->lowerCall)
            return dialect->lowerCall(graph, node);
        if (const auto found = dialect->lowerings.find(op.type); found != dialect->lowerings.end())
            return found->second(graph, node);
        // A type that ends with a colon stands for all other operators of that domain.
        const std::string domain = op.type.substr(0, op.type.find(':')) + ':';
        if (const auto found = dialect->lowerings.find(domain); found != dialect->lowerings.end())
            return found->second(graph, node);
    }
    throw Declined(Problem::Kind::Unsupported,
                   fmt::format("Axiscope doesn't know the operator {}.", printable(op.type)));
}

Lowered lowerGraph(const Graph& graph, const Dialects& dialects, const Progress& progress)
{
    BulkLowering lowering(graph, dialects, progress);
    lowering.lowerBody(BodyId::Main);
    Lowered result{graph, withDefaultShapesShown(lowering.graph())};
    graph.forEachVariable([&](const Variable& variable) {
        const Variable* lowered = result.canonical.find(variable.id);
        if (lowered != nullptr && lowered != &variable)
            result.source.setInfo(variable.id, lowered->info);
    });
    result.canonical.forEachNode([&](const Node& node) {
        if (node.problem && !graph.node(node.origin.front()).problem &&
            !result.source.node(node.origin.front()).problem)
            result.source.setProblem(node.origin.front(), node.problem);
    });
    return result;
}

Graph withDefaultsAsConstants(Graph graph, const std::function<bool(const Variable&)>& staysInput)
{
    if (!makeDefaultsConstant(graph, staysInput))
        return graph;
    const Dialects none;
    BulkLowering inference(graph, none, {});
    inference.lowerBody(BodyId::Main);
    Graph inferred = inference.graph();
    // A node that could not be lowered keeps the reason.
    graph.forEachNode([&](const Node& node) {
        if (node.op.is<SourceOperator>())
            inferred.setProblem(node.id, node.problem);
    });
    return inferred;
}

TensorInfos outputsOfBody(const Graph& graph, BodyId body, const TensorInfos& inputs, const Dialects& dialects)
{
    BulkLowering trial(graph, dialects, {});
    trial.bind(body, inputs, false);
    trial.lowerBody(body);
    TensorInfos outputs;
    for (const VariableId output : outputVariables(trial.graph().body(body)))
        outputs.push_back(trial.graph().info(output));
    return outputs;
}

Pass loweringPass(const Dialects& dialects)
{
    const auto rule = [dialects](const Graph& graph, const Node& node) -> std::optional<Patch> {
        if (!node.op.is<SourceOperator>())
            return std::nullopt;
        try {
            Patch patch = lowerNode(graph, node, dialects);
            // A problem that lowering doesn't reproduce lies in the wiring, and must stay on the node.
            const bool reproduced = !node.problem || (patch.problem() && patch.problem()->cause == node.problem->cause);
            return reproduced ? std::optional(std::move(patch)) : std::nullopt;
        } catch (const Diagnostic&) {
            return std::nullopt; // The node already carries this problem.
        }
    };
    return {"lower", "Lower to canonical", "Turns the framework's operators into Axiscope's own.", rule};
}

} // namespace axiscope
