// For a node of the file that is lowered to several: the same node with other attributes, lowered again.
#include "core/compare/hypotheses/hypothesis.h"
#include "core/lowering/edit_support.h"
#include "core/lowering/lowering.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// An absent value removes the attribute.
using Settings = std::vector<SetAttribute>;

struct SettingWords {
    std::string_view attribute;
    /// It is 0 or 1, and is worth flipping even where A has no such node to learn from.
    bool isSwitch;
    std::string_view meaning;
};

constexpr std::string_view rotaryLayout =
    "That is the rotary layout: whether neighbouring channels are turned as a pair, or one from each half of a head.";
constexpr std::string_view causalMask = "That is the attention's causal mask, which hides later keys from a query.";
constexpr std::string_view headGrouping = "That is the grouping of heads.";

constexpr auto settingWords = std::to_array<SettingWords>({
    {"training_mode", true, inTraining},
    {"interleaved", true, rotaryLayout},
    {"rotary_interleaved", true, rotaryLayout},
    {"is_causal", true, causalMask},
    {"unidirectional", true, causalMask},
    {"num_heads", false, headGrouping},
    {"q_num_heads", false, headGrouping},
    {"kv_num_heads", false, headGrouping},
    {"local_window_size", false, "That is the attention window."},
    {"linear_before_reset", false, "It decides whether a GRU resets before or after the recurrent product."},
    {"fmod", true, "That is floor against truncating division: the remainders differ where the signs do."},
});

bool isNumber(const AttributeValue* value)
{
    return value == nullptr || std::holds_alternative<int64_t>(*value) || std::holds_alternative<double>(*value);
}

class FileNode {
public:
    FileNode(const Neighbourhood& nearby, const NodeSite& site, const Node& source, Hypotheses& into)
        : nearby_(nearby), site_(site), source_(source), op_(*source.op.as<SourceOperator>()), into_(into)
    {
    }

    void proposeLike(const SourceOperator& other)
    {
        Settings all;
        for (const std::string& name : differingAttributes(other.values, op_.values)) {
            const AttributeValue* wanted = findAttribute(other.values, name);
            // A word names another function, and a list a window. Both have hypotheses of their own.
            if (!isNumber(wanted) || !isNumber(findAttribute(op_.values, name)))
                continue;
            all.push_back({name, wanted != nullptr ? std::optional(*wanted) : std::nullopt});
            propose({all.back()});
        }
        if (all.size() > 1)
            propose(all);
    }

    void proposeUsual()
    {
        for (const SettingWords& words : settingWords) {
            const AttributeValue* present = findAttribute(op_.values, words.attribute);
            const bool isSet = present != nullptr && *present != AttributeValue(int64_t{0});
            if (words.isSwitch && op_.dialect == "onnx")
                propose({{std::string(words.attribute), int64_t{isSet ? 0 : 1}}});
        }
        if (isTrainingNorm())
            propose({});
        for (const Attribute& attribute : op_.values) {
            if (!std::holds_alternative<double>(attribute.value))
                continue;
            std::set<double> values = numbersInA();
            if (attribute.name == "epsilon")
                values.insert(usualEpsilons.begin(), usualEpsilons.end());
            for (const double value : values)
                propose({{attribute.name, value}});
        }
    }

private:
    /// ONNX allows its further results only in training mode, and before opset 14 they are what says so.
    bool isTrainingNorm() const
    {
        const auto isUsed = [&](VariableId id) { return id != VariableId::None && graph().isUsed(id); };
        return op_.type == "BatchNormalization" && source_.outputs.size() > 1 &&
               std::none_of(source_.outputs.begin() + 1, source_.outputs.end(), isUsed);
    }

    const Graph& graph() const { return nearby_.b().compared.analysis().source; }

    /// Where A writes the formula out, the setting is one of its constants.
    std::set<double> numbersInA() const
    {
        std::set<double> numbers;
        for (const NodeSite& other : nearby_.counterparts) {
            for (const size_t index : other.constant) {
                if (other.values[index].count() == 1 && isFloat(other.values[index].type()))
                    numbers.insert(other.values[index].reals().front());
            }
            for (const Attribute& attribute : other.op().attributes()) {
                if (const auto* real = std::get_if<double>(&attribute.value))
                    numbers.insert(*real);
            }
        }
        return numbers;
    }

    Excerpt loweredWith(const Settings& settings) const
    {
        const Dialects& dialects = nearby_.b().compared.dialects();
        const Dialect* dialect = findDialect(dialects, op_.dialect);
        if (dialect == nullptr || !dialect->editSupport)
            fail("The format can't be edited.");
        SourceOperator op = op_;
        for (const SetAttribute& setting : settings)
            op = dialect->editSupport->withAttribute(op, setting.name, setting.value);
        Node node = source_;
        node.op = op;
        node.outputs.resize(isTrainingNorm() ? 1 : node.outputs.size());
        Excerpt excerpt{graph(), {}, node.output()};
        excerpt.graph.put(node);
        Patch patch = lowerNode(excerpt.graph, excerpt.graph.node(node.id), dialects);
        patch.keepVariables();
        std::move(patch).applyTo(excerpt.graph);
        for (const VariableId input : node.inputs) {
            if (input != VariableId::None && graph().constant(input) == nullptr)
                excerpt.inputs.push_back(input);
        }
        const auto isMissing = [&](VariableId id) { return nearby_.b().graph().find(id) == nullptr; };
        if (excerpt.inputs.empty() || std::ranges::any_of(excerpt.inputs, isMissing) ||
            excerpt.graph.find(excerpt.result) == nullptr)
            fail("The node's operands are known only to the file.");
        return excerpt;
    }

    void propose(const Settings& settings)
    {
        TrialChange::Step step{ops::Identity()};
        try {
            step.excerpt = std::make_shared<const Excerpt>(loweredWith(settings));
        } catch (const Diagnostic&) {
            return; // The operator has no such attribute.
        }
        for (const VariableId input : std::span(step.excerpt->inputs).subspan(1))
            step.operands.push_back({input});
        const NodeId last = nearby_.b().graph().variable(source_.output()).producer;
        Hypothesis hypothesis{Cause::Attribute,
                              site_.node->id,
                              nearby_.counterpartOf(site_),
                              {{last, {ops::Identity(), {{step.excerpt->inputs.front(), {}, {step}}}}}}};
        std::vector<std::string> sentences;
        std::vector<std::string> actions;
        if (isTrainingNorm()) {
            TrialChange shorter = TrialChange::of(source_);
            shorter.keepsOneResult = true;
            hypothesis.edits.push_back({source_.id, Rewire{std::make_shared<const TrialChange>(std::move(shorter))}});
        }
        if (settings.empty()) {
            sentences.push_back(fmt::format("{} has several results in B. {}", nearby_.nameOf(site_), inTraining));
            actions.emplace_back("Export B in evaluation mode.");
        }
        for (const SetAttribute& setting : settings) {
            sentences.push_back(describeSetting(nearby_.nameOf(site_), setting.name,
                                                setting.value ? &*setting.value : nullptr,
                                                findAttribute(op_.values, setting.name)));
            actions.push_back(setting.value
                                  ? fmt::format("Set B's {} to {}.", setting.name, displayAttribute(*setting.value))
                                  : fmt::format("Remove B's {}.", setting.name));
            hypothesis.edits.push_back({source_.id, setting});
        }
        hypothesis.explanation = join(sentences, " ");
        hypothesis.proposal = join(actions, " ");
        into_.push_back(std::move(hypothesis));
    }

    const Neighbourhood& nearby_;
    const NodeSite& site_;
    const Node& source_;
    const SourceOperator& op_;
    Hypotheses& into_;
};

/// Null for a node that is one canonical node, whose attributes can be changed directly.
const Node* expandedOriginOf(const Side& side, const Node& node)
{
    const Analysis& analysis = side.compared.analysis();
    const Node& source = analysis.source.node(side.compared.originOf(node.id));
    const auto parts = analysis.parts.find(source.id);
    const Node* last = side.graph().find(source.output()) != nullptr ? side.graph().producer(source.output()) : nullptr;
    if (!source.op.is<SourceOperator>() || source.body != BodyId::Main || !source.bodies.empty() || last == nullptr ||
        last->outputs.size() != 1 || parts == analysis.parts.end() || parts->second == std::vector{node.id})
        return nullptr;
    return &source;
}

} // namespace

bool isSameValue(const AttributeValue& first, const AttributeValue& second)
{
    const auto* real = std::get_if<double>(&first);
    const auto* other = std::get_if<double>(&second);
    return real != nullptr && other != nullptr ? static_cast<float>(*real) == static_cast<float>(*other)
                                               : first == second;
}

std::vector<std::string> differingAttributes(const Attributes& first, const Attributes& second)
{
    std::set<std::string> names;
    for (const auto& [own, other] : {std::pair(&first, &second), {&second, &first}}) {
        for (const Attribute& attribute : *own) {
            if (std::ranges::count(*other, attribute) == 0 && attribute.name != "name")
                names.insert(attribute.name);
        }
    }
    return {names.begin(), names.end()};
}

std::string describeSetting(const std::string& node, const std::string& attribute, const AttributeValue* inA,
                            const AttributeValue* inB)
{
    const auto shown = [](const AttributeValue* value) {
        return value != nullptr ? displayAttribute(*value) : "not set";
    };
    const auto* words = std::ranges::find(settingWords, attribute, &SettingWords::attribute);
    return fmt::format("The {} of {} is {} in A and {} in B.{}", attribute, node, shown(inA), shown(inB),
                       words == settingWords.end() ? "" : " " + std::string(words->meaning));
}

Hypotheses fileSettingHypotheses(const Neighbourhood& nearby)
{
    Hypotheses learnt;
    Hypotheses usual;
    std::set<NodeId> seen;
    for (const NodeSite& site : nearby.sites) {
        const Node* source = expandedOriginOf(nearby.b(), *site.node);
        if (source == nullptr || !seen.insert(source->id).second)
            continue;
        std::set<NodeId> origins;
        for (const NodeId id : nearby.regionInA)
            origins.insert(nearby.a().compared.originOf(id));
        for (const NodeId id : origins) {
            const auto* other = nearby.a().compared.analysis().source.node(id).op.as<SourceOperator>();
            if (other != nullptr && other->type == source->op.name())
                FileNode(nearby, site, *source, learnt).proposeLike(*other);
        }
        FileNode(nearby, site, *source, usual).proposeUsual();
    }
    std::ranges::move(usual, std::back_inserter(learnt));
    return learnt;
}

} // namespace axiscope::compare
