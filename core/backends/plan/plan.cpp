#include "core/backends/plan/plan.h"

#include "core/backends/kernels/formulas.h"
#include "core/backends/kernels/generated_file.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/plan/fused.h"
#include "core/backends/plan/guards.h"
#include "core/backends/plan/memory.h"
#include "core/backends/plan/node_kernel.h"
#include "core/backends/plan/scans.h"
#include "core/backends/plan/size_inference.h"
#include "core/ops/control.h"
#include "core/ops/elementwise.h"
#include "core/ops/integer_ranges.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/passes/matching.h"
#include "core/support/refusals.h"
#include "core/support/text.h"

#include <set>
#include <unordered_map>

namespace axiscope::code {
namespace {

constexpr auto fixShapes =
    "Fix the inputs' shapes first: with --shape or --bind, or in the window under Run, Input Shapes.";

/// A float64 may be cast or reshaped, since that loses no more than the exported interface does.
void refuseFloat64(const Graph& graph, const Node& node)
{
    const Fused fused = Fused::of(node);
    const Operands in = graph.operands(node);
    const TensorInfos results = fused.partResults(in);
    for (size_t i = 0; i < fused.parts().size(); ++i) {
        const Operator& op = fused.parts()[i].op;
        const auto isDouble = [](const TensorInfo* info) { return info && info->type == ElementType::Float64; };
        if (op.signature().category != Category::Shape && !op.is<Copy>() &&
            std::ranges::any_of(fused.partOperands(i, in, results).inputs, isDouble))
            fail("It computes in float64, but exported code has only float32. If that is enough, add the pass "
                 "narrow-float64 (--passes default,narrow-float64).");
    }
}

/// Walks back from the outputs, and adds each step once its operands have theirs. The sequence doesn't depend on the
/// nodes' ids, so that a pass which only adds notes leaves the plan as it was.
class Planner {
public:
    Planner(Plan& plan, std::string_view title, Progress progress)
        : plan_(plan), graph_(plan.graph), title_(title), progress_(std::move(progress))
    {
    }

    void run()
    {
        UniqueNames inputNames;
        for (const VariableId input : graph_.body().inputs) {
            Plan::Port& port =
                plan_.inputs.emplace_back(portOf("input", graph_.variable(input).name, input, inputNames));
            port.binding = bindings_[input] = addBuffer(input, port.type);
        }
        for (const Body::Output& output : graph_.body().outputs)
            require(output.variable);
        throwIfRefused();
        UniqueNames outputNames;
        for (const Body::Output& output : graph_.body().outputs) {
            plan_.outputs.push_back(portOf("output", output.name, output.variable, outputNames));
            plan_.outputs.back().binding = bindings_[output.variable];
        }
        throwIfRefused();
    }

private:
    struct Task {
        VariableId variable;
        std::optional<NodeKernel> made;
        VariableIds needs;
        size_t next = 0;
        const Node* scan = nullptr;
    };

    void throwIfRefused() const
    {
        refusals_.throwIfAny(title_, plan_.sizes.isOpen() ? fixShapes + std::string(" Or export it as ONNX instead.")
                                                          : "Export it as ONNX instead, or change the model.");
    }

    Plan::Port portOf(std::string_view role, const std::string& name, VariableId variable, UniqueNames& taken)
    {
        const TensorInfo& info = graph_.info(variable);
        const MaybeShape dims = plan_.sizes.isOpen() || info.dims() ? knownShape(graph_, variable) : std::nullopt;
        if (!dims)
            throw Diagnostic(fmt::format("Exported {} needs {} shapes, but the {} {} has {}.",
                                         plan_.machine.takesOpenSizes ? "code" : title_,
                                         plan_.machine.takesOpenSizes ? "known" : "fixed", role, quote(name),
                                         info.shape ? "the shape " + toString(*info.shape) : "an unknown rank"),
                             fixShapes);
        if (!isComputable(info.type))
            refusals_.add(fmt::format("the {} {}", role, quote(name)),
                          fmt::format("Its type is {}.", nameOf(info.type)));
        return {taken.claim(printable(name)), variable, *dims, isFloat(info.type) ? Type::Real : Type::Integer};
    }

    Binding addBuffer(VariableId variable, Type type)
    {
        const Extent length = graph_.info(variable).count();
        plan_.buffers.push_back(
            {variable, type, length, std::max<int64_t>(length.substituted(plan_.example).number(), 0)});
        return {false, plan_.buffers.size() - 1};
    }

    Binding addWeight(VariableId variable, const Tensor& values)
    {
        const Type type = storageOf(values.type());
        if (type == Type::Integer && !storedRange(values.type()).contains(rangeOf(values)))
            fail("A constant has an integer that needs more than 32 bits.");
        plan_.weights.push_back({variable, type, values, values.dims()});
        return {true, plan_.weights.size() - 1};
    }

    void require(VariableId wanted)
    {
        std::vector<Task> tasks;
        const auto visit = [&](VariableId variable) {
            if (bindings_.try_emplace(variable).second)
                tasks.push_back(begin(variable));
        };
        for (visit(wanted); !tasks.empty();) {
            progress_.report(bindings_.size(), graph_.variableIdLimit());
            Task& task = tasks.back();
            if (task.next < task.needs.size()) {
                visit(task.needs[task.next++]);
            } else {
                finish(task);
                tasks.pop_back();
            }
        }
    }

    Task begin(VariableId variable)
    {
        Task task{variable};
        const Node* node = graph_.producer(variable);
        try {
            if (const Tensor& known = graph_.info(variable).value; known.isPresent()) {
                bindings_[variable] = addWeight(variable, known);
            } else if (node == nullptr) {
                fail("Nothing produces it.");
            } else if (plan_.sizes.isOpen() && isRepeatable(graph_, *node)) {
                task.needs = node->inputs;
                task.scan = node;
            } else if (isView(graph_, *node)) {
                task.needs = {node->input(0)};
                requireSameCount(*node);
            } else {
                const auto output =
                    static_cast<size_t>(std::ranges::find(node->outputs, variable) - node->outputs.begin());
                task.made = kernelOf(graph_, *node, output, plan_.machine.canScatter);
                if (!sizesIn(graph_, variable))
                    refuseFloat64(graph_, *node);
                for (const Requirement& requirement : task.made->kernel.requirements)
                    plan_.sizes.require(requirement, placeOf(*node));
                for (const Kernel::Operand& operand : task.made->kernel.operands) {
                    if (operand.input && task.made->kernel.count() != 0)
                        task.needs.push_back(node->input(*operand.input));
                }
            }
        } catch (const Diagnostic& diagnostic) {
            refuse(task, node, diagnostic.cause());
        }
        return task;
    }

    void requireSameCount(const Node& view)
    {
        // An input of an unknown shape is refused in its turn.
        if (plan_.sizes.isOpen() && knownShape(graph_, view.input(0)))
            plan_.sizes.require(
                {graph_.info(view.input(0)).count(), Requirement::Relation::Equals, graph_.info(view.output()).count()},
                placeOf(view));
    }

    /// The walk goes on past a refused node, so that the user learns of all of them.
    void refuse(Task& task, const Node* node, const std::string& cause)
    {
        if (node == nullptr)
            return refusals_.add("the variable " + quote(graph_.variable(task.variable).name), cause);
        if (refused_.insert(node->id).second)
            refusals_.add(placeOf(*node), cause);
        std::ranges::copy_if(node->inputs, std::back_inserter(task.needs),
                             [&](VariableId input) { return graph_.producer(input) != nullptr; });
    }

    void finish(Task& task)
    {
        if (task.scan != nullptr)
            return addScan(*task.scan);
        if (!task.made) {
            if (!task.needs.empty())
                bindings_[task.variable] = bindings_[task.needs[0]];
            return;
        }
        const Node& node = *graph_.producer(task.variable);
        Plan::Step step{node.id, task.variable, std::move(task.made->kernel), std::move(task.made->layer)};
        step.output = bindings_[task.variable] = addBuffer(task.variable, step.kernel.type);
        if (step.kernel.count() == 0)
            return;
        for (const Kernel::Operand& operand : step.kernel.operands)
            step.operands.push_back(operand.input ? bindings_[node.input(*operand.input)]
                                                  : addWeight(VariableId::None, operand.table));
        plan_.steps.push_back(std::move(step));
    }

    Binding addBufferFor(VariableId variable)
    {
        return bindings_[variable] = addBuffer(variable, storageOf(graph_.info(variable).type));
    }

    /// Copies as many values as `variable` has.
    void addCopy(const Node& scan, VariableId variable, Binding from, Binding to,
                 std::optional<Plan::Repetition> slicing = {})
    {
        const Type type = plan_.typeOf(to);
        const Kernel kernel{.name = "copy",
                            .type = type,
                            .operands = {{"x", type}},
                            .loops = {{"i", graph_.info(variable).count()}},
                            .element = {{}, Expression::load("x", type, Expression::named("i"))}};
        plan_.steps.push_back({scan.id, variable, kernel, {}, {from}, to, std::move(slicing)});
    }

    /// A trip copies its slices in, runs the body, and copies the results out and over the carried values.
    void addScan(const Node& node)
    {
        const ops::Scan& scan = *node.op.as<ops::Scan>();
        const Body& body = graph_.body(node.bodies[0]);
        const auto carried = static_cast<size_t>(scan.carried);
        const size_t sequences = scan.inputAxes.size();
        const auto lengthOf = [&](size_t input) { return passes::shapeOf(graph_, node.input(input)).front(); };
        const auto requireEqual = [&](const Extent& a, const Extent& b) {
            plan_.sizes.require({a, Requirement::Relation::Equals, b}, placeOf(node));
        };
        const std::string trips = plan_.sizes.spell(lengthOf(carried));
        const auto startOf = [&](VariableId slice, const Dims& reversed, size_t i) {
            return fmt::format("{} * {}", ops::itemOr0(reversed, i) != 0 ? "(" + trips + " - 1 - trip)" : "trip",
                               plan_.sizes.spell(graph_.info(slice).count()));
        };

        for (size_t i = 0; i < carried; ++i)
            addCopy(node, body.inputs[i], bindings_[node.input(i)],
                    bindings_[node.output(i)] = addBufferFor(body.inputs[i]));
        for (size_t i = carried; i < node.outputs.size(); ++i)
            addBufferFor(node.outputs[i]);
        const size_t first = plan_.steps.size();
        for (size_t i = carried; i < carried + sequences; ++i) {
            requireEqual(lengthOf(i), lengthOf(carried));
            addCopy(node, body.inputs[i], bindings_[node.input(i)], addBufferFor(body.inputs[i]),
                    {{.operandStart = startOf(body.inputs[i], scan.inputsReversed, i - carried)}});
        }
        for (size_t i = carried + sequences; i < body.inputs.size(); ++i)
            bindings_[body.inputs[i]] = bindings_[node.input(i)];
        for (const Body::Output& output : body.outputs)
            require(output.variable);
        for (size_t i = body.outputs.size(); i-- > 0;) {
            const VariableId result = body.outputs[i].variable;
            const auto isOverwritten = [&](VariableId state) { return bindings_[state] == bindings_[result]; };
            if (i < carried && std::any_of(body.inputs.begin() + static_cast<ptrdiff_t>(i),
                                           body.inputs.begin() + scan.carried, isOverwritten))
                refusals_.add(placeOf(node), "It hands on a carried value as it is.");
            addCopy(node, result, bindings_[result], bindings_[node.outputs[i]],
                    {{.outputStart = i < carried ? "" : startOf(result, scan.outputsReversed, i - carried)}});
        }
        for (size_t i = first; i < plan_.steps.size(); ++i) {
            const Plan::Repetition own = plan_.steps[i].repetition.value_or(Plan::Repetition());
            plan_.steps[i].repetition = {trips, i == first, i + 1 == plan_.steps.size(), own.operandStart,
                                         own.outputStart};
        }
    }

    Plan& plan_;
    const Graph& graph_;
    std::string_view title_;
    Progress progress_;
    std::unordered_map<VariableId, Binding> bindings_;
    std::set<NodeId> refused_;
    Refusals refusals_;
};

bool keepsValues(ElementType from, ElementType to)
{
    if (isFloat(from) || isFloat(to))
        return isFloat(from) && isFloat(to) && (from == to || !isHalf(to));
    return isComputable(from) && (from == to || to == ElementType::Int32 || to == ElementType::Int64);
}

} // namespace

Type Plan::typeOf(Binding binding) const
{
    return binding.isWeight ? weights[binding.index].type : buffers[binding.index].type;
}

int64_t Plan::countOf(Binding binding) const
{
    return binding.isWeight ? weights[binding.index].count() : buffers[binding.index].count;
}

Extent Plan::lengthOf(Binding binding) const
{
    return binding.isWeight ? weights[binding.index].count() : buffers[binding.index].length;
}

std::optional<std::string> Plan::laterOffsetOf(Binding binding) const
{
    if (!sizes.isOpen() || binding.isWeight)
        return std::nullopt;
    return fmt::format("offsets[{}]", buffers[binding.index].place);
}

int64_t Plan::offsetOf(Binding binding)
{
    if (!binding.isWeight)
        return buffers[binding.index].offset;
    Weight& weight = weights[binding.index];
    if (!weight.offset) {
        weight.offset = machine.fit(weightBytes, weight.count() * elementBytes);
        weightBytes = *weight.offset + weight.count() * elementBytes;
    }
    return *weight.offset;
}

Binding Plan::rearranged(Binding weight, Dims dims, std::function<int64_t(int64_t)> arrangement)
{
    const Weight& old = weights[weight.index];
    weights.push_back({old.variable, old.type, old.source, std::move(dims), std::move(arrangement)});
    return {true, weights.size() - 1};
}

std::string Plan::describe(const Step& step) const
{
    const Node& node = graph.node(step.node);
    const Shape& shape = graph.info(step.variable).shape.value();
    return commentText(fmt::format("{}{} gives ", node.name.empty() ? "" : node.name + ": ", node.op.name())) +
           commentText(shape, toDims(shape) ? "x" : " x ");
}

Plan makePlan(const Graph& graph, const Machine& machine, std::string_view title, const Progress& progress)
{
    Plan plan{graph, machine};
    if (machine.takesOpenSizes && hasOpenSizes(graph)) {
        plan.graph = withInferredSizes(graph, &plan.sizes);
        plan.example = exampleSizes(plan.graph);
    }
    Planner(plan, title, progress).run();
    addGuards(plan, title);
    planMemory(plan, progress);
    return plan;
}

bool isView(const Graph& graph, const Node& node)
{
    if (!passes::isPlain(graph, node) || node.output() == VariableId::None || !knownShape(graph, node.output()) ||
        sizesIn(graph, node.output()))
        return false;
    if (const auto* transpose = node.op.as<ops::Transpose>()) {
        const Shape& shape = passes::shapeOf(graph, node.input(0));
        Dims moved = transpose->from;
        std::erase_if(moved, [&](int64_t axis) { return shape[axis] == 1; });
        return std::ranges::is_sorted(moved);
    }
    if (const auto* cast = node.op.as<ops::Cast>())
        return keepsValues(graph.info(node.input(0)).type, cast->to);
    return node.op.is<ops::Identity>() || passes::onlyRelabels(&node);
}

} // namespace axiscope::code
