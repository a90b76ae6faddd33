#include "core/lowering/kept_operators.h"

#include "core/composites/composite.h"
#include "core/ir/sequence_info.h"
#include "core/ops/random.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope {
namespace {

/// The nodes that a source node would have become, by the ids of the patch that planned them.
struct Meaning {
    SourceOperator source;
    VariableIds inputs;
    std::unordered_map<VariableId, Tensor> constants;
    std::vector<Node> steps;
    VariableIds outputs;
    std::vector<ElementType> types;
    /// These two are those of the main step.
    Category category = Category::Other;
    std::string roles;

    /// Adds the steps to the patch of `given`, which stand for the node's inputs.
    Terms replay(const Terms& given) const
    {
        Patch& patch = given.front().patch();
        std::unordered_map<VariableId, Term> terms;
        for (size_t i = 0; i < std::min(given.size(), inputs.size()); ++i)
            terms[inputs[i]] = given[i];
        for (const auto& [id, values] : constants)
            terms[id] = Term::constant(patch, values);
        const auto termsOf = [&](const VariableIds& ids) {
            Terms found;
            std::ranges::transform(ids, std::back_inserter(found), [&](VariableId id) { return terms[id]; });
            return found;
        };
        for (const Node& step : steps) {
            const Terms operands = termsOf(step.inputs);
            const Terms results = outputsOf(patch, step.op, {operands.begin(), operands.end()}, step.outputs.size());
            for (size_t i = 0; i < step.outputs.size(); ++i)
                terms[step.outputs[i]] = results[i];
        }
        return termsOf(outputs);
    }
};

/// A source operator, as the composite of what it would have become.
struct Kept : composites::Composite<Kept> {
    std::shared_ptr<const Meaning> meaning;

    Signature signature() const { return {meaning->source.type, meaning->category, meaning->roles, anyCount}; }
    ElementType outputType(const Operands& /*in*/, size_t index) const
    {
        return index < meaning->types.size() ? meaning->types[index] : ElementType::Unknown;
    }

    void attributes(AttributeFields& fields) const
    {
        for (Attribute attribute : meaning->source.values) { // NOLINT(performance-for-range-copy)
            std::visit(
                [&]<class T>(T& value) {
                    if constexpr (!std::is_same_v<T, Tensor>)
                        fields(attribute.name, value);
                },
                attribute.value);
        }
        for (const WindowChange& change : meaning->source.windowOverride) {
            std::string text = change.toString();
            fields(change.name() + " (edited)", text);
        }
    }

    std::optional<PlacedWindow> place(const Operands& in) const { return parts(in).place(); }
    Terms decompose(const Terms& in) const { return meaning->replay(in); }
};

/// Empty where the lowering is more than a function from tensors to tensors.
std::optional<Meaning> meaningOf(const Node& node, const Patch& lowering)
{
    Meaning meaning{*node.op.as<SourceOperator>(), node.inputs, {}, lowering.addedNodes()};
    if (meaning.steps.empty() || node.inputs.empty() || node.outputs.empty() || !node.bodies.empty())
        return std::nullopt;
    const auto isSequence = [&](VariableId id) { return id != VariableId::None && holdsItems(lowering.info(id).type); };
    if (std::ranges::any_of(meaning.steps, [&](const Node& step) {
            return step.op.is<ops::Random>() || isSequence(step.input(0)) || isSequence(step.output());
        }))
        return std::nullopt;
    for (const VariableId output : node.outputs) {
        const auto replaced = std::ranges::find(lowering.replacements(), output, &Patch::Replacement::old);
        meaning.outputs.push_back(replaced == lowering.replacements().end() ? VariableId::None : replaced->with);
        meaning.types.push_back(meaning.outputs.back() == VariableId::None ? ElementType::Unknown
                                                                           : lowering.info(replaced->with).type);
    }
    if (std::ranges::count(meaning.outputs, VariableId::None) > 0)
        return std::nullopt;
    std::set<VariableId> known(node.inputs.begin(), node.inputs.end());
    known.insert(VariableId::None);
    VariableIds read = meaning.outputs;
    for (const Node& step : meaning.steps) {
        known.insert(step.outputs.begin(), step.outputs.end());
        read.insert(read.end(), step.inputs.begin(), step.inputs.end());
    }
    for (const VariableId id : read) {
        if (known.contains(id))
            continue;
        if (!lowering.variable(id).isConstant)
            return std::nullopt;
        meaning.constants[id] = lowering.info(id).value;
    }
    const auto principal =
        std::ranges::max_element(meaning.steps, {}, [](const Node& step) { return step.op.signature().category; });
    meaning.category = principal->op.signature().category;
    const std::vector<SourceInput>& stated = meaning.source.inputs;
    meaning.roles = join(sequence(0, node.inputs.size()), " ", [&](size_t i) {
        const auto read = std::ranges::find(principal->inputs, node.inputs[i]);
        if (read != principal->inputs.end())
            return principal->op.inputRole(static_cast<size_t>(read - principal->inputs.begin())) + "?";
        return (i < stated.size() ? stated[i].role : "") + "?";
    });
    return meaning;
}

Patch replacing(Patch patch, const Node& node, const VariableIds& results)
{
    for (size_t i = 0; i < node.outputs.size(); ++i)
        patch.replace(node.outputs[i], results[i]);
    patch.keepVariables();
    return patch;
}

Graph withEachKept(Graph graph, const std::function<VariableIds(Patch&, const Node&, const Meaning&)>& plan)
{
    return withEachPatched(std::move(graph), [&](const Graph& current, const Node& node) -> std::optional<Patch> {
        const Kept* kept = node.op.as<Kept>();
        if (kept == nullptr)
            return std::nullopt;
        Patch patch(current, node, {});
        const VariableIds results = plan(patch, node, *kept->meaning);
        return replacing(std::move(patch), node, results);
    });
}

} // namespace

Dialects keeping(Dialects dialects, const std::vector<std::string>& types)
{
    for (const std::string& type : std::set(types.begin(), types.end())) {
        if (std::ranges::none_of(dialects, [&](const Dialect& dialect) { return dialect.lowerings.contains(type); }))
            throw Diagnostic(fmt::format("No format has an operator {} to keep.", quote(type)),
                             "Spell it as the model's file does, such as MaxPool.");
        for (Dialect& dialect : dialects) {
            const auto entry = dialect.lowerings.find(type);
            if (entry == dialect.lowerings.end())
                continue;
            entry->second = [lower = entry->second, title = dialect.title](const Graph& graph, const Node& node) {
                Patch lowering = lower(graph, node);
                std::optional<Meaning> meaning = meaningOf(node, lowering);
                if (!meaning)
                    return lowering;
                Patch patch(graph, node,
                            fmt::format("{}'s {} is kept in its own form.", title, printable(node.op.name())));
                const VariableIds results = patch.add(Kept{{}, std::make_shared<const Meaning>(std::move(*meaning))},
                                                      node.inputs, node.outputs.size());
                return replacing(std::move(patch), node, results);
            };
        }
    }
    return dialects;
}

Graph withKeptLowered(Graph graph)
{
    return withEachKept(std::move(graph), [](Patch& patch, const Node& node, const Meaning& meaning) {
        VariableIds results;
        for (const Term& result : meaning.replay(composites::inputTerms(patch, node.op, node.inputs)))
            results.push_back(result.id());
        return results;
    });
}

Graph withKeptAsSource(Graph graph)
{
    return withEachKept(std::move(graph), [](Patch& patch, const Node& node, const Meaning& meaning) {
        return patch.add(meaning.source, node.inputs, node.outputs.size());
    });
}

} // namespace axiscope
