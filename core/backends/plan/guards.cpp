#include "core/backends/plan/guards.h"

#include "core/backends/kernels/formulas.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/plan/fused.h"
#include "core/backends/plan/range_system.h"
#include "core/ops/all.h"
#include "core/ops/integer_ranges.h"
#include "core/support/refusals.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope::code {
namespace {

/// The lowest and the highest of a variable's values, where they count up to a size, as a text's positions do.
std::optional<std::pair<Extent, Extent>> countedSpan(const Graph& graph, VariableId variable)
{
    const Node* node = graph.producer(variable);
    if (node == nullptr || Fused::of(*node).parts().size() > 1)
        return std::nullopt;
    if (isView(graph, *node) || headOf(*node).is<ops::Expand>())
        return countedSpan(graph, node->input(0));
    const auto valueOf = [&](size_t input) { return graph.info(node->input(input)).extents().value_or(Shape(1))[0]; };
    if (!headOf(*node).is<ops::Range>() || valueOf(2) != 1 || !valueOf(0).isKnown() || !valueOf(1).isKnown())
        return std::nullopt;
    return std::pair(valueOf(0), valueOf(1) - 1);
}

/// Whether the range of the operator's integers depends on its operands' shapes, as that of a sum does.
bool rangeDependsOnShapes(const Operator& op)
{
    return op.is<ops::Reduce>() || op.is<ops::CumulativeSum>() || op.is<ops::ColumnsToImage>() ||
           op.is<ops::MatMul>() || op.is<ops::Einsum>() || op.is<ops::Tensordot>() || op.is<ops::Convolution>() ||
           op.is<ops::Deconvolution>() || op.is<ops::Scatter>() || op.is<ops::ArgExtreme>() || op.is<ops::TopK>() ||
           op.is<ops::Pool>();
}

/// As `tableSizesOf`, which knows only numbers, and so is given each axis' position for its extent.
Shape tableExtentsOf(const Operator& op, Operands in, const TensorInfo& result)
{
    if (op.is<ops::Unpool>())
        return {result.count()};
    const Shape data = in.shape(0);
    const TensorInfo numbered{in[0].type, toShape(sequence(0, data.size()))};
    in.inputs[0] = &numbered;
    return permuted(data, tableSizesOf(op, in, result));
}

class GuardWriter {
public:
    /// An open size that bears on an integer's range may be `sizeLimit` at most.
    GuardWriter(Plan& plan, int64_t sizeLimit) : plan_(plan), graph_(plan.graph), sizeLimit_(sizeLimit)
    {
        for (const Plan::Port& input : plan_.inputs) {
            if (input.type == Type::Integer)
                terms_[input.variable] = addSource(input.variable, storedRange(graph_.info(input.variable).type));
        }
        inputCount_ = sources_.size();
        for (const Plan::Step& step : plan_.steps) {
            if (!sizesIn(graph_, step.variable) && graph_.node(step.node).bodies.empty())
                addStep(step);
        }
    }

    /// Empty if the model's integers can't be kept exact.
    std::vector<RangeSystem::Choice> choices() const
    {
        return system_.hopelessTerm() != nullptr ? std::vector<RangeSystem::Choice>() : system_.choices(inputCount_);
    }

    void write(std::string_view title)
    {
        if (const RangeSystem::Term* term = system_.hopelessTerm())
            refusals_.add(placeOf(graph_.node(term->node)),
                          fmt::format("Exported code computes its integers exactly only from {} to {}, and they may "
                                      "leave that range even where the inputs are 0 or 1.",
                                      term->limits.lowest, term->limits.highest));
        refusals_.throwIfAny(title, "Export it as ONNX instead, or change the model.");

        for (const auto& [requirement, node] : requirements_)
            plan_.sizes.require(requirement, placeOf(graph_.node(node)));
        const std::vector<RangeSystem::Choice> choices = system_.choices(inputCount_);
        addOperandGuards(choices);
        for (size_t i = 0; i < sources_.size(); ++i) {
            Plan::Guard guard;
            for (const RangeSystem::Choice& choice : choices)
                guard.ranges.push_back(choice[i]);
            // An input may be given in any array. A kernel's result at least has its type's range.
            const Interval stored = storedRange(graph_.info(sources_[i]).type);
            const bool isLimited = std::ranges::count(guard.ranges, stored) < std::ssize(guard.ranges);
            if (i < inputCount_ || isLimited)
                addGuard(sources_[i], std::move(guard));
        }
    }

private:
    /// An index or a divisor.
    struct Operand {
        VariableId variable;
        size_t term;
        Plan::Guard guard;
    };

    size_t addSource(VariableId variable, const Interval& limits)
    {
        sources_.push_back(variable);
        return system_.addSource(limits);
    }

    /// The variable whose memory this one shares.
    VariableId storedAs(VariableId variable) const
    {
        for (const Node* node = nullptr; !graph_.info(variable).value.isPresent() &&
                                         (node = graph_.producer(variable)) != nullptr && isView(graph_, *node);)
            variable = node->input(0);
        return variable;
    }

    void requireAtLeast(const Extent& a, const Extent& b, NodeId node)
    {
        requirements_.push_back({{a, Requirement::Relation::IsAtLeast, b}, node});
    }

    Interval rangeOfSize(const Extent& size, NodeId reader)
    {
        if (size.isNumber())
            return {static_cast<double>(size.number()), static_cast<double>(size.number())};
        const int64_t lowest = size.isAtLeast(0) ? 0 : -sizeLimit_;
        requireAtLeast(sizeLimit_, size, reader);
        requireAtLeast(size, lowest, reader);
        return {static_cast<double>(lowest), static_cast<double>(sizeLimit_)};
    }

    /// With each open extent at its limit.
    TensorInfo atLimit(TensorInfo info, NodeId reader)
    {
        for (Extent& extent : info.shape.value())
            extent = static_cast<int64_t>(rangeOfSize(extent, reader).highest);
        return info;
    }

    RangeRule ruleOf(const Operator& op, Operands in, size_t output, const TensorInfo& result, NodeId node)
    {
        if (!plan_.sizes.isOpen() || !rangeDependsOnShapes(op))
            return rangeRuleOf(op, in, output, result);
        TensorInfos largest(in.size());
        for (size_t i = 0; i < in.size(); ++i)
            in.inputs[i] = in.has(i) ? &(largest[i] = atLimit(in[i], node)) : nullptr;
        const TensorInfo largestResult = atLimit(result, node);
        const auto isCountable = [](const TensorInfo& info) { return !info.shape || info.count().isNumber(); };
        if (std::ranges::all_of(largest, isCountable) && isCountable(largestResult) &&
            op.multiplyAdds(in, *largestResult.shape).isNumber())
            return rangeRuleOf(op, in, output, largestResult);
        return [](std::span<const Interval>) { return Interval{-HUGE_VAL, HUGE_VAL}; };
    }

    /// `result` is the type that the reader makes of it.
    size_t termOf(VariableId variable, NodeId reader, ElementType result)
    {
        if (variable == VariableId::None || isFloat(graph_.info(variable).type))
            return zero_;
        if (const MaybeShape sizes = sizesIn(graph_, variable)) {
            Interval range;
            for (size_t i = 0; i < sizes->size() && (isInteger(result) || result == ElementType::Float64); ++i)
                range = i == 0 ? rangeOfSize((*sizes)[i], reader) : hull(range, rangeOfSize((*sizes)[i], reader));
            return system_.addFixed(range);
        }
        const auto [entry, isNew] = terms_.try_emplace(storedAs(variable), zero_);
        if (const Tensor& known = graph_.info(entry->first).value; isNew && known.isPresent())
            entry->second = system_.addFixed(rangeOf(known));
        return entry->second;
    }

    void addStep(const Plan::Step& step)
    {
        const Node& node = graph_.node(step.node);
        const Fused fused = Fused::of(node);
        const Operands in = graph_.operands(node);
        TensorInfos results = fused.partResults(in);
        results.back() = graph_.info(step.variable);
        std::vector<size_t> terms;
        for (const Fused::Part& part : fused.parts()) {
            const TensorInfo& result = results[terms.size()];
            std::vector<size_t> operands;
            for (const Fused::Source& source : part.sources)
                operands.push_back(source.kind == Fused::Source::Kind::Part ? terms[source.index]
                                   : source.kind == Fused::Source::Kind::Input
                                       ? termOf(node.input(source.index), node.id, result.type)
                                       : zero_);
            const Operands own = fused.partOperands(terms.size(), in, results);
            // Fusing leaves an index and a divisor in memory, so they are inputs of the node.
            const Plan::Guard guard{.tableSizes = tableExtentsOf(part.op, own, result),
                                    .isDivisor = dividesIntegers(part.op, own)};
            if (!guard.tableSizes.empty() || guard.isDivisor)
                addOperand(node, {storedAs(node.input(part.sources[1].index)), operands[1], guard});
            terms.push_back(addPart(step, part.op, own, result, operands));
        }
        terms_[step.variable] = terms.back();
    }

    size_t addPart(const Plan::Step& step, const Operator& op, const Operands& in, const TensorInfo& result,
                   const std::vector<size_t>& operands)
    {
        const auto require = [&](const Operator& rule, const Interval& limits) {
            system_.add({ruleOf(rule, in, 0, result, step.node), operands, limits, true, step.node});
        };
        const bool isOfReals = makesIntegersOfReals(op, in, result.type);
        const bool isCast = op.is<ops::Cast>();
        // The interpreter does these in float64, which holds the integers that float32 doesn't.
        const bool standsForDoubles = isCast ? in[0].type == ElementType::Float64 || result.type == ElementType::Float64
                                             : isOfReals && op.name() != "pow";
        if (standsForDoubles && isInteger(in[0].type))
            require(ops::Cast(), wholeReals);
        if (!isInteger(result.type))
            return result.type == ElementType::Bool ? flag_ : zero_;
        const Interval stored = storedRange(result.type);
        if (isOfReals && bitsOf(result.type) < 32)
            return system_.addFixed(stored);
        // Fusing leaves such a result in memory. In a wide type, the ends of int32 stand for all that is beyond.
        if (isOfReals) {
            const Interval inner = isWide(result.type) ? Interval{INT32_MIN + 1, INT32_MAX - 1} : stored;
            return addSource(step.variable, overlapOf(stored, standsForDoubles ? wholeReals : inner));
        }
        if (op.name() == "reduce_mean")
            require(ops::Reduce{ops::Reduce::Function::Sum}, storedRange(ElementType::Int32));
        const std::vector<VariableId>& outputs = graph_.node(step.node).outputs;
        const auto output = static_cast<size_t>(std::ranges::find(outputs, step.variable) - outputs.begin());
        const RangeRule rule = ruleOf(op.is<Copy>() ? ops::Identity() : op, in, output, result, step.node);
        return system_.add({rule, operands, stored, isWide(result.type), step.node});
    }

    void requireIndex(const Extent& index, const Extent& tableSize, NodeId reader)
    {
        requireAtLeast(tableSize, index + 1, reader);
        requireAtLeast(tableSize, 0 - index, reader);
    }

    /// What follows from the open sizes is checked with those, and not in each run.
    bool isSettledBySizes(NodeId reader, const Operand& operand)
    {
        const Shape& tables = operand.guard.tableSizes;
        const MaybeShape sizes = sizesIn(graph_, operand.variable);
        for (size_t i = 0; sizes && i < sizes->size(); ++i) {
            if (const Extent& size = (*sizes)[i]; tables.empty())
                requireAtLeast(maximum(size, 0 - size), 1, reader);
            else
                requireIndex(size, tables[i % tables.size()], reader);
        }
        const auto span =
            !sizes && plan_.sizes.isOpen() && tables.size() == 1 ? countedSpan(graph_, operand.variable) : std::nullopt;
        if (span) {
            requireAtLeast(tables[0], 0 - span->first, reader);
            requireAtLeast(tables[0], span->second + 1, reader);
        }
        return sizes || span;
    }

    void addOperand(const Node& reader, Operand operand)
    {
        const Tensor& known = graph_.info(operand.variable).value;
        if (!known.isPresent()) {
            if (!isSettledBySizes(reader.id, operand))
                operands_.push_back(std::move(operand));
            return;
        }
        const Shape& sizes = operand.guard.tableSizes;
        Dims needed(sizes.size());
        for (size_t i = 0; const int64_t value : known.integers()) {
            if (sizes.empty() && value == 0)
                return refusals_.add(placeOf(reader), "An integer is divided by zero.");
            if (sizes.empty())
                continue;
            const size_t table = i++ % sizes.size();
            needed[table] = std::max({needed[table], value + 1, -value});
            if (const int64_t size = sizes[table].number(); sizes[table].isNumber() && (value < -size || value >= size))
                return refusals_.add(placeOf(reader),
                                     fmt::format("It has the index {}, but its table has {} entries.", value, size));
        }
        for (size_t i = 0; i < sizes.size(); ++i)
            requireAtLeast(sizes[i], needed[i], reader.id);
    }

    /// For those whose ranges don't settle it.
    void addOperandGuards(const std::vector<RangeSystem::Choice>& choices)
    {
        for (const RangeSystem::Choice& choice : choices) {
            const std::vector<Interval> ranges = system_.rangesFor(choice);
            for (const Operand& operand : operands_) {
                const Interval& range = ranges[operand.term];
                const auto exceeds = [&](const Extent& table) {
                    const int64_t size = table.isNumber() ? table.number() : 1;
                    return !Interval{static_cast<double>(-size), static_cast<double>(size - 1)}.contains(range);
                };
                if (operand.guard.isDivisor ? range.contains({0, 0})
                                            : std::ranges::any_of(operand.guard.tableSizes, exceeds))
                    addGuard(operand.variable, operand.guard);
            }
        }
    }

    void addGuard(VariableId variable, Plan::Guard guard)
    {
        guard.port = portOf(variable);
        if (std::ranges::count(plan_.guards, guard) == 0)
            plan_.guards.push_back(std::move(guard));
    }

    size_t portOf(VariableId variable)
    {
        const auto input = std::ranges::find(plan_.inputs, variable, &Plan::Port::variable);
        if (input != plan_.inputs.end())
            return static_cast<size_t>(input - plan_.inputs.begin());
        const auto output = std::ranges::find(plan_.outputs, variable, &Plan::Port::variable);
        const size_t port = plan_.inputs.size() + static_cast<size_t>(output - plan_.outputs.begin());
        if (output == plan_.outputs.end()) {
            const auto buffer = std::ranges::find(plan_.buffers, variable, &Buffer::variable);
            plan_.outputs.push_back({printable(labelOf(*graph_.producer(variable))),
                                     variable,
                                     graph_.info(variable).shape.value(),
                                     Type::Integer,
                                     {false, static_cast<size_t>(buffer - plan_.buffers.begin())}});
        }
        return port;
    }

    Plan& plan_;
    const Graph& graph_;
    int64_t sizeLimit_;
    size_t inputCount_ = 0;
    std::vector<std::pair<Requirement, NodeId>> requirements_;
    RangeSystem system_;
    const size_t zero_ = system_.addFixed({0, 0});
    const size_t flag_ = system_.addFixed({0, 1});
    std::unordered_map<VariableId, size_t> terms_;
    VariableIds sources_;
    std::vector<Operand> operands_;
    Refusals refusals_;
};

/// Sizes and inputs compete for the room in 32 bits, as in the sum of a row. Sizes get more than the usual limit only
/// where that takes nothing from the inputs.
int64_t sizeLimitFor(Plan& plan)
{
    constexpr int64_t usual = 1 << 15;
    const auto choicesAt = [&](int64_t limit) { return GuardWriter(plan, limit).choices(); };
    const std::vector<RangeSystem::Choice> wanted = choicesAt(usual);
    for (const int64_t limit : wanted.empty() ? Dims{1 << 10, 1 << 7} : Dims{1 << 30, 1 << 24, 1 << 20}) {
        if (wanted.empty() ? !choicesAt(limit).empty() : choicesAt(limit) == wanted)
            return limit;
    }
    return usual;
}

} // namespace

void addGuards(Plan& plan, std::string_view title)
{
    GuardWriter(plan, plan.sizes.isOpen() ? sizeLimitFor(plan) : 0).write(title);
}

} // namespace axiscope::code
