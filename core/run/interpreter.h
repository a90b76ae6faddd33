#pragma once

#include "core/ir/graph.h"

#include <unordered_map>

namespace axiscope {

using Values = std::unordered_map<VariableId, Tensor>;

/// Runs a canonical graph by its operators' reference kernels. It trusts no inferred shape or value, so it can judge
/// inference and the passes.
class Interpreter {
public:
    /// Sees every variable as it is computed, inside bodies too.
    using Observer = std::function<void(VariableId, const Tensor&)>;

    /// Sees every node once it has run, with its inputs and its results.
    using Inspector = std::function<void(const Node&, const std::vector<Tensor>&, const std::vector<Tensor>&)>;

    explicit Interpreter(Graph graph, Progress progress = {}, Observer observer = {})
        : graph_(std::move(graph)), progress_(std::move(progress)), observer_(std::move(observer))
    {
    }

    /// The seed of the random operators, which is 0 at first. Without one, they fail.
    Interpreter& withSeed(std::optional<uint64_t> seed)
    {
        seed_ = seed;
        return *this;
    }

    Interpreter& withInspector(Inspector inspector)
    {
        inspector_ = std::move(inspector);
        return *this;
    }

    /// Computes `wanted` from `given`, running only the nodes in between. Other values are freed after their last use.
    std::vector<Tensor> run(Values given, const VariableIds& wanted);
    /// The main graph's outputs.
    std::vector<Tensor> run(Values given);
    /// The node's outputs if it had this operator and these inputs.
    std::vector<Tensor> evaluate(const Node& node, const Operator& op, const std::vector<Tensor>& inputs);

private:
    struct Instruction {
        const Node* node;
        VariableIds lastUses;
    };
    using Plan = std::vector<Instruction>;

    Plan plan(const VariableIds& wanted, const Values& given) const;
    std::vector<Tensor> execute(const Plan& plan, Values values, const VariableIds& wanted, bool reportsProgress);
    std::vector<Tensor> runBody(BodyId id, std::vector<Tensor> inputs);
    void step(const Node& node, Values& values);
    Tensor valueOf(VariableId id, const Values& values) const;

    Graph graph_;
    Progress progress_;
    Observer observer_;
    Inspector inspector_;
    std::optional<uint64_t> seed_ = 0;
    /// The body and the trip of each running loop that is past its first trip, so that each trip draws other numbers.
    std::vector<uint64_t> trips_;
    std::unordered_map<BodyId, Plan> bodyPlans_;
};

} // namespace axiscope
