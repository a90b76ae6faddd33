// Hypotheses that take a part of A, and what the two parts tell about the cause.
#include "core/compare/hypotheses/formulas.h"
#include "core/compare/hypotheses/hypothesis.h"
#include "core/compare/hypotheses/loop_gates.h"
#include "core/ir/traversal.h"
#include "core/ops/elementwise.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

bool computesNothing(const Operator& op)
{
    return isLayout(op) || op.is<ops::Cast>();
}

/// The nodes of a part that decide its values, without those that only work out shapes for them.
std::vector<const Node*> tellingNodes(const Side& side, const std::vector<NodeId>& part)
{
    const bool hasSteps = std::ranges::any_of(part, [&](NodeId id) { return side.compared.isStep(id); });
    std::vector<const Node*> nodes;
    for (const NodeId id : part) {
        const Node& node = side.graph().node(id);
        if ((!hasSteps || side.compared.isStep(id)) && !node.op.is<ops::Identity>())
            nodes.push_back(&node);
    }
    return nodes;
}

/// Null unless all come from one node of the file.
const Node* soleOrigin(const Side& side, const std::vector<const Node*>& nodes)
{
    std::set<NodeId> origins;
    for (const Node* node : nodes)
        origins.insert(side.compared.originOf(node->id));
    return origins.size() == 1 ? side.compared.analysis().source.find(*origins.begin()) : nullptr;
}

/// For an operand that only one number or one list stands for in B.
Hypothesis describeConstant(ValueMatcher& matcher, const Departure& at)
{
    const Side& b = matcher.b();
    const Node& reader = b.graph().node(at.reader);
    const Tensor wanted = matcher.reference().valueOf(at.partner);
    const Tensor present = matcher.b().execution.valueOf(at.inB);
    const std::string name = quote(b.compared.nameOf(at.reader));
    const Category category = reader.op.signature().category;
    const bool isSetting =
        at.operand > 0 && !isFloat(present.type()) &&
        (category == Category::Data || category == Category::Shape || category == Category::Reduction);
    const std::string role = isSetting || category > Category::Arithmetic
                                 ? "operand " + quote(reader.op.inputRole(at.operand))
                                 : std::string("constant");
    Hypothesis hypothesis{isLayout(reader.op) ? Cause::AxisOrder
                          : isSetting         ? Cause::Attribute
                                              : Cause::Weights,
                          at.reader};
    hypothesis.explanation = std::max(wanted.count(), present.count()) <= 8
                                 ? fmt::format("The {} of {} is {} in A and {} in B.", role, name,
                                               displayValues(wanted), displayValues(present))
                                 : fmt::format("The {} of {} has other values in B.", role, name);
    hypothesis.proposal = "Take it from A.";
    const std::vector<NodeId>& readers = matcher.a().graph().readers(at.partner.variable);
    const auto alike =
        std::ranges::find(readers, reader.op.name(), [&](NodeId id) { return matcher.a().graph().node(id).op.name(); });
    hypothesis.counterpart = alike == readers.end() ? NodeId::None : *alike;
    return hypothesis;
}

/// Two nodes of one operator, which differ in their attributes or in the version that gives those a meaning.
std::string describeFileNodes(const Node& inA, const Node& inB)
{
    const auto* a = inA.op.as<SourceOperator>();
    const auto* b = inB.op.as<SourceOperator>();
    if (inA.op.name() != inB.op.name() || (a == nullptr) != (b == nullptr) ||
        (a != nullptr && a->dialect != b->dialect))
        return {};
    const std::string name = quote(labelOf(inB));
    const bool straddles = a != nullptr && a->dialect == "onnx" && (a->version < 13) != (b->version < 13);
    if (straddles && a->type.ends_with("max"))
        return fmt::format("{} changed its meaning at opset 13. Before, it spans all axes from \"axis\" on, and since "
                           "then only that one. {} has opset {} in A and {} in B.",
                           a->type, name, a->version, b->version);
    std::vector<std::string> sentences;
    const Attributes wanted = attributesOf(inA.op);
    const Attributes present = attributesOf(inB.op);
    for (const std::string& attribute : differingAttributes(wanted, present))
        sentences.push_back(
            describeSetting(name, attribute, findAttribute(wanted, attribute), findAttribute(present, attribute)));
    return join(sentences, " ");
}

Hypothesis describeParts(ValueMatcher& matcher, const Transplant& transplant)
{
    const Side& a = matcher.a();
    const Side& b = matcher.b();
    const Departure& at = transplant.departure;
    const std::vector<const Node*> inA = tellingNodes(a, transplant.partA);
    const std::vector<const Node*> inB = tellingNodes(b, transplant.partB);
    const auto firstToCompute = [](const Side& side, const std::vector<const Node*>& nodes, const auto& counts) {
        if (nodes.empty() || !side.compared.isStep(nodes.back()->id))
            return nodes.empty() ? NodeId::None : nodes.back()->id;
        const auto found =
            std::ranges::find_if(nodes, [&](const Node* node) { return !computesNothing(node->op) && counts(*node); });
        return (found == nodes.end() ? nodes.front() : *found)->id;
    };
    Hypothesis hypothesis{Cause::Operator,
                          firstToCompute(b, inB, [&](const Node& node) { return !matcher.isMatched(node.output()); })};
    const auto isIdle = [](const Node* node) { return computesNothing(node->op); };
    if (at.reader != NodeId::None && !inB.empty() && std::ranges::all_of(inB, isIdle) &&
        std::ranges::any_of(inA,
                            [](const Node* node) { return node->op.signature().category >= Category::Arithmetic; }))
        hypothesis.blamed = at.reader;
    if (hypothesis.blamed == NodeId::None)
        hypothesis.blamed = transplant.node;
    hypothesis.counterpart = firstToCompute(a, inA, [](const Node&) { return true; });
    const std::string name = quote(b.compared.nameOf(hypothesis.blamed));
    const auto reorders = [](const Node* node) { return isLayout(node->op) || node->op.is<ops::BlockShuffle>(); };
    const Node* fileA = soleOrigin(a, inA);
    const Node* fileB = soleOrigin(b, inB);
    const VariableId twin = transplant.starts.empty() ? VariableId::None : transplant.starts.front().second;
    hypothesis.proposal = inA.empty() ? "Remove it from B." : "Put A's part in place of B's.";

    if (fileA != nullptr && fileB != nullptr && !(hypothesis.explanation = describeFileNodes(*fileA, *fileB)).empty()) {
        hypothesis.cause = isLayout(inB.front()->op) && inB.size() == 1 ? Cause::AxisOrder : Cause::Attribute;
    } else if (b.compared.isInTraining(transplant.partB) && !a.compared.isInTraining(transplant.partA)) {
        hypothesis.cause = Cause::Attribute;
        hypothesis.explanation = fmt::format("B normalizes by the batch at {}. {}", name, inTraining);
    } else if (const Dims order = gateOrderThatCures(matcher, transplant); !order.empty()) {
        hypothesis.cause = Cause::Weights;
        hypothesis.explanation =
            fmt::format("The gates are in another order: {} gives A's values if its {} blocks of weights are taken in "
                        "the order {}.",
                        name, order.size(), join(order, ", "));
    } else if (inA.empty() && inB.empty() && twin != at.inB) {
        hypothesis.explanation = fmt::format("{} takes {} in B, where A takes the values of {}.", name,
                                             describeSource(b, at.inB), describeSource(b, twin));
        hypothesis.proposal = "Give it that instead.";
    } else {
        if (std::ranges::all_of(inA, reorders) && std::ranges::all_of(inB, reorders) && transplant.starts.size() == 1)
            hypothesis.cause = Cause::AxisOrder;
        const char* lead = hypothesis.cause == Cause::AxisOrder ? "B arranges the values otherwise at"
                           : inB.empty()                        ? "B lacks a part of A at"
                           : inA.empty()                        ? "B has a part that A lacks at"
                                                                : "B has another formula at";
        hypothesis.explanation = fmt::format("{} {}. {}", lead, name, formulasOf(matcher, transplant));
        if (inB.empty())
            hypothesis.proposal = "Add A's part to B.";
    }
    return hypothesis;
}

bool isStoredInBoth(ValueMatcher& matcher, const Departure& at)
{
    const Side& b = matcher.b();
    const Node* producer = b.graph().producer(at.inB);
    const bool isStored = b.compared.isFixed(at.inB) && (producer == nullptr || computesNothing(producer->op));
    return at.reader != NodeId::None && isStored && matcher.a().compared.isFixed(at.partner.variable);
}

/// One hypothesis for all of the departures, which blames the earliest.
std::optional<Hypothesis> transplanting(ValueMatcher& matcher, const std::vector<Departure>& departures)
{
    std::optional<Hypothesis> all;
    TrialChanges changes;
    for (const Departure& at : departures) {
        const auto transplant = transplantAt(matcher, at, changes);
        if (!transplant)
            return std::nullopt;
        changes[transplant->node] = transplant->change;
        const bool isBaked = matcher.b().compared.isFixed(at.inB) && at.reader != NodeId::None &&
                             matcher.a().compared.dependsOnSize(at.partner.variable) &&
                             matcher.b().execution.valueOf(at.inB).count() <= 8;
        Hypothesis one = isStoredInBoth(matcher, at) || isBaked ? describeConstant(matcher, at)
                                                                : describeParts(matcher, *transplant);
        if (all)
            all->explanation += " " + one.explanation;
        else
            all = std::move(one);
    }
    if (all)
        all->changes = std::move(changes);
    return all;
}

/// The constants that a variable is computed from, since the last values that depend on the inputs' values.
std::vector<Departure> constantsBehind(Side& side, VariableId variable)
{
    std::vector<Departure> constants;
    const auto isLive = [&](VariableId id) { return side.compared.isLive(id); };
    for (const NodeId id : nodesNeededFor(side.graph(), {variable}, isLive)) {
        const Node& node = side.graph().node(id);
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            if (node.inputs[i] != VariableId::None && side.graph().constant(node.inputs[i]) != nullptr)
                constants.push_back({node.inputs[i], {}, id, i});
        }
    }
    return constants;
}

/// Exporters spell a mask in many ways, but its window is one constant that only A has, and one that only B has.
void proposeExchangedConstants(ValueMatcher& matcher, const Departure& at, Hypotheses& into)
{
    constexpr size_t most = 32;
    const auto hasValues = [](Side& side, const std::vector<Departure>& constants, const Tensor& value) {
        return std::ranges::any_of(constants, [&](const Departure& one) {
            return relativeError(value, side.execution.valueOf(one.inB)) == 0;
        });
    };
    const std::vector<Departure> inA = constantsBehind(matcher.a(), at.partner.variable);
    const std::vector<Departure> inB = constantsBehind(matcher.b(), at.inB);
    for (const Departure& other : inA) {
        const Tensor wanted = matcher.a().execution.valueOf(other.inB);
        for (Departure own : hasValues(matcher.b(), inB, wanted) ? std::vector<Departure>() : inB) {
            const Tensor present = matcher.b().execution.valueOf(own.inB);
            if (present.count() != wanted.count() || isFloat(present.type()) != isFloat(wanted.type()) ||
                hasValues(matcher.a(), inA, present) || into.size() >= most)
                continue;
            own.partner = {other.inB, Alignment::reshaping(present.dims())};
            if (auto hypothesis = transplanting(matcher, {own}))
                into.push_back(std::move(*hypothesis));
        }
    }
}

/// A normalization that is written out has as a constant what A has as an attribute.
void proposeAttributesAsConstants(const Neighbourhood& nearby, const NodeSite& site, const NodeSite& other,
                                  Hypotheses& into)
{
    Side& b = nearby.b();
    for (const Attribute& attribute : other.op().attributes()) {
        const auto* wanted = std::get_if<double>(&attribute.value);
        for (const size_t index : wanted != nullptr ? site.constant : std::vector<size_t>()) {
            std::vector<Departure> constants = constantsBehind(b, site.node->input(index));
            if (constants.empty() && site.op().name() == "add")
                constants.push_back({site.node->input(index), {}, site.node->id, index});
            for (const Departure& own : constants) {
                const Tensor present = b.execution.valueOf(own.inB);
                if (present.count() != 1 || !isFloat(present.type()))
                    continue;
                TrialChange change = b.execution.changeOf(own.reader);
                change.setConstant(own.operand, Tensor::scalar(present.type(), *wanted).reshaped(present.dims()));
                const std::string shown = displayAttribute(attribute.value);
                into.push_back({Cause::Attribute,
                                own.reader,
                                other.node->id,
                                {{own.reader, change}},
                                fmt::format("The {} of {} is {} in A and {} in B.", attribute.name,
                                            quote(b.compared.nameOf(own.reader)), shown, displayValues(present)),
                                fmt::format("Set it to {} in B.", shown)});
            }
        }
    }
}

void proposeTraced(ValueMatcher& matcher, const std::vector<Departure>& departures, Hypotheses& into)
{
    for (const Departure& at : departures) {
        if (!isStoredInBoth(matcher, at))
            proposeExchangedConstants(matcher, at, into);
    }
    if (auto hypothesis = transplanting(matcher, departures))
        into.push_back(std::move(*hypothesis));
}

/// Where the operands of two nodes with one operator stop being alike.
std::vector<Departure> departuresBefore(const Neighbourhood& nearby, const NodeSite& site, const NodeSite& other)
{
    const VariableLink link{other.node->output(), site.node->output(), {}};
    if (other.op().name() != site.op().name() || link.inA == VariableId::None || link.inB == VariableId::None)
        return {};
    const Tensor value = nearby.b().execution.tryValueOf(link.inB);
    const auto partner =
        nearby.matcher.partnerFor(link, value.isPresent() ? std::optional(value.dims()) : std::nullopt);
    return partner ? traced(nearby.matcher, {link.inB, *partner}) : std::vector<Departure>();
}

} // namespace

Hypotheses missingPartHypotheses(const Neighbourhood& nearby)
{
    Hypotheses hypotheses;
    const auto isMissedByB = [&](const Departure& at) {
        return nearby.matcher.isMatched(at.inB) && nearby.matcher.isOpen(at.partner.variable);
    };
    for (const NodeSite& other : nearby.sites.empty() ? std::vector<NodeSite>() : nearby.counterparts) {
        const std::vector<Departure> departures = departuresBefore(nearby, nearby.sites.front(), other);
        // Only the nearest: with enough of A put before it, the suspect would give any later result.
        if (hypotheses.empty() && departures.size() == 1 && isMissedByB(departures.front()))
            proposeTraced(nearby.matcher, departures, hypotheses);
    }
    return hypotheses;
}

Hypotheses transplantHypotheses(ValueMatcher& matcher, VariableId inB, const Partner& partner)
{
    Hypotheses hypotheses;
    proposeTraced(matcher, traced(matcher, {inB, partner}), hypotheses);
    proposeTraced(matcher, {{inB, partner}}, hypotheses);
    return hypotheses;
}

Hypotheses computedOperandHypotheses(const Neighbourhood& nearby)
{
    const auto hasComputedOperand = [](const Side& side, const NodeSite& site) {
        return std::ranges::any_of(site.constant, [&](size_t i) {
            const Node* producer = side.graph().producer(site.node->input(i));
            return producer != nullptr && !(side.compared.isFixed(site.node->input(i)) && isLayer(site.op()));
        });
    };
    const auto isLive = [&](const Departure& at) {
        return nearby.b().compared.isLive(at.inB) || nearby.a().compared.isLive(at.partner.variable);
    };
    Hypotheses hypotheses;
    for (const NodeSite& site : nearby.sites) {
        for (const NodeSite& other : nearby.counterparts) {
            if (other.op().signature().category == Category::Normalization && !isLayer(site.op()))
                proposeAttributesAsConstants(nearby, site, other, hypotheses);
            const bool bothCompute =
                !isLayout(site.op()) && hasComputedOperand(nearby.b(), site) && hasComputedOperand(nearby.a(), other);
            if (!nearby.a().compared.readsSize(*other.node) && !bothCompute)
                continue;
            const std::vector<Departure> departures = departuresBefore(nearby, site, other);
            if (!departures.empty() && std::ranges::none_of(departures, isLive))
                proposeTraced(nearby.matcher, departures, hypotheses);
        }
    }
    return hypotheses;
}

} // namespace axiscope::compare
