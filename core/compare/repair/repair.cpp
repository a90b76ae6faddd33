#include "core/compare/repair/repair.h"

#include "core/compare/diagnosis/diagnosis.h"
#include "core/compare/matching/exact_graph.h"
#include "core/compare/restoration/exact_models.h"
#include "core/edits/editor.h"
#include "core/lowering/lowering.h"
#include "core/ops/rearrange.h"

namespace axiscope::compare {
namespace {

bool isSameOperand(const TrialChange::Operand& first, const TrialChange::Operand& second)
{
    return first.variable == second.variable && first.steps.size() == second.steps.size() &&
           (first.constant.isPresent() ? first.constant == second.constant : !second.constant.isPresent());
}

/// The attributes of a canonical operator, in two parts.
struct SplitAttributes {
    WindowChoice window;
    Attributes others;

    explicit SplitAttributes(const Operator& op) : others(op.attributes())
    {
        if (findAttribute(others, "stride") == nullptr)
            return;
        AttributeFields fields(others);
        fields(window.window);
        if (window.window.rule != PaddingRule::Explicit)
            window.setRule(window.window.rule);
        window.extra = attributeOr(others, "output_padding", Dims());
        window.extra.resize(window.window.rank());
        std::erase_if(others, [&](const Attribute& attribute) {
            return attribute.name == "output_padding" || findAttribute(fields.collected(), attribute.name) != nullptr;
        });
    }
};

/// Turns the change of one canonical node into edits of the node of the file that it came from, and applies them. It
/// throws where that can't be done.
class Translator {
public:
    Translator(const ComparedModel& b, NodeId node, const Dialects& dialects, Editor& editor, std::vector<Edit>& edits)
        : b_(b),
          node_(b.graph().node(node)),
          source_(b.analysis().source.node(b.originOf(node))),
          op_(source_.op.as<SourceOperator>()),
          dialects_(dialects),
          editor_(editor),
          edits_(edits)
    {
    }

    void translate(const TrialChange& before, TrialChange after)
    {
        if (after.addsLoopOrBranch())
            fail("A file can't be given a loop or a branch in place.");
        if (op_ == nullptr)
            return rewire(std::move(after), true);
        const bool isReplaced = before.op.name() != after.op.name() || after.op.name() == "cast";
        if (isReplaced && b_.originOf(node_.output()) != source_.output())
            fail("It is only a part of the file's node.");
        const auto leavesNode = [](const TrialChange::Step& step) {
            return step.result > 0 || (step.excerpt && step.excerpt->inputs.front() == VariableId::None);
        };
        if (std::ranges::any_of(after.steps, leavesNode))
            fail("Only a node's first result can be followed by others.");
        if (!isReplaced)
            editAttributes(SplitAttributes(before.op), SplitAttributes(after.op));
        if (!isReplaced && before.steps.size() == after.steps.size() &&
            std::ranges::equal(before.operands, after.operands, isSameOperand))
            return;
        if (!support().ownOperator)
            return editPadAmounts(before, after);
        const size_t inputLimit = isReplaced ? anyCount : support().inputLimit(*op_);
        if (inputLimit == 1)
            return editOperandsAsAttributes(after);
        // An operator that takes no bias is followed by an addition.
        if (after.operands.size() > inputLimit) {
            after.steps.insert(after.steps.begin(),
                               {ops::Binary{ops::Binary::Function::Add}, {after.operands[inputLimit].constant}});
            after.operands.resize(inputLimit);
        }
        translateSteps(after.steps);
        for (TrialChange::Operand& operand : after.operands)
            translateSteps(operand.steps);
        after.op = isReplaced ? ownOperator(after.op, after.operands.size()) : source_.op;
        rewire(std::move(after), isReplaced);
    }

private:
    const EditSupport& support() const
    {
        const Dialect* dialect = findDialect(dialects_, op_->dialect);
        if (dialect == nullptr || !dialect->editSupport)
            fail("The format can't be edited.");
        return *dialect->editSupport;
    }

    void apply(const EditAction& action)
    {
        edits_.push_back({source_.id, action});
        editor_.apply(edits_.back());
    }

    Operator ownOperator(const Operator& op, size_t operands) const
    {
        const auto own = support().ownOperator(op, *op_);
        if (!own || operands > support().inputLimit(*own))
            fail("The file's version has no such operator.");
        return *own;
    }

    /// A's own nodes if B's file can hold them, and else B's spelling of each canonical one.
    Excerpt inOwnOperators(const Excerpt& canonical) const
    {
        const auto fits = [&](const Excerpt& excerpt) {
            return std::ranges::all_of(excerpt.nodes(), [&](NodeId id) {
                const Node& node = excerpt.graph.node(id);
                const auto* op = node.op.as<SourceOperator>();
                const auto isGiven = [&](VariableId input) {
                    return input == VariableId::None || std::ranges::count(excerpt.inputs, input) > 0 ||
                           excerpt.graph.producer(input) != nullptr || excerpt.graph.constant(input) != nullptr;
                };
                return op != nullptr && op->dialect == op_->dialect && op->version == op_->version && !op->isAbridged &&
                       node.bodies.empty() && op->type.find(':') == std::string::npos &&
                       std::ranges::all_of(node.inputs, isGiven);
            });
        };
        if (canonical.source && fits({*canonical.source, canonical.inputs, canonical.result}))
            return {*canonical.source, canonical.inputs, canonical.result};
        Excerpt own{canonical.graph, canonical.inputs, canonical.result};
        for (const NodeId id : canonical.nodes()) {
            Node node = canonical.graph.node(id);
            node.op = ownOperator(node.op, node.inputs.size());
            own.graph.put(std::move(node));
        }
        return own;
    }

    void translateSteps(std::vector<TrialChange::Step>& steps) const
    {
        for (TrialChange::Step& step : steps) {
            if (step.excerpt)
                step.excerpt = std::make_shared<const Excerpt>(inOwnOperators(*step.excerpt));
            else
                step.op = ownOperator(step.op, 1 + step.operands.size() + step.constants.size());
            for (TrialChange::Operand& operand : step.operands) {
                operand.variable = variableInFile(operand.variable);
                translateSteps(operand.steps);
            }
        }
    }

    VariableId variableInFile(VariableId id) const
    {
        const Variable* variable = b_.analysis().source.find(b_.originOf(id));
        if (variable == nullptr || variable->body != source_.body)
            fail("The file has no such variable here.");
        return variable->id;
    }

    void rewire(TrialChange change, bool replacesOperator)
    {
        for (TrialChange::Operand& operand : change.operands) {
            if (operand.variable == VariableId::None)
                continue;
            const auto own = std::ranges::find(node_.inputs, operand.variable);
            const bool isInFile = b_.analysis().source.find(operand.variable) != nullptr;
            operand.variable = own != node_.inputs.end() && !(replacesOperator && isInFile)
                                   ? source_.input(static_cast<size_t>(own - node_.inputs.begin()))
                                   : variableInFile(operand.variable);
        }
        const auto isAbsent = [](const TrialChange::Operand& operand) {
            return operand.variable == VariableId::None && !operand.constant.isPresent();
        };
        while (!change.operands.empty() && isAbsent(change.operands.back()))
            change.operands.pop_back();
        apply(Rewire{std::make_shared<const TrialChange>(std::move(change)), replacesOperator});
    }

    void editAttributes(const SplitAttributes& present, const SplitAttributes& wanted)
    {
        WindowChanges changes = present.window.changesTo(wanted.window);
        // The padding comes last, since an output padding would turn a rule into numbers.
        std::ranges::stable_partition(
            changes, [](const WindowChange& change) { return change.setting != WindowSetting::Padding; });
        for (const WindowChange& change : changes)
            apply(change);
        for (const Attribute& attribute : wanted.others) {
            if (std::ranges::count(present.others, attribute) > 0)
                continue;
            const Attribute own = support().ownAttribute(*op_, attribute);
            apply(SetAttribute{own.name, own.value});
            requireLowersTo(attribute);
        }
    }

    /// The file's attribute may mean something else than the canonical one, as TensorFlow's alpha of an LRN does.
    void requireLowersTo(const Attribute& wanted) const
    {
        const auto hasIt = [&](const Node& added) {
            const Attributes attributes = added.op.attributes();
            const AttributeValue* value = findAttribute(attributes, wanted.name);
            return added.op.name() == node_.op.name() && value != nullptr && isSameValue(*value, wanted.value);
        };
        const Patch lowering = lowerNode(editor_.graph(), editor_.graph().node(source_.id), dialects_);
        if (std::ranges::none_of(lowering.addedNodes(), hasIt))
            fail("The format has no such attribute.");
    }

    /// The attributes are named like the roles of the operands that they stand for.
    void editOperandsAsAttributes(const TrialChange& after)
    {
        if (!after.steps.empty() || !after.operands[0].steps.empty())
            fail("Nodes can't be added beside this one.");
        for (size_t i = 1; i < after.operands.size(); ++i) {
            const Tensor& value = after.operands[i].constant;
            if (!value.isPresent())
                continue;
            AttributeValue numbers = isFloat(value.type()) ? AttributeValue(value.reals()) : value.integers();
            if (value.count() == 1)
                numbers = isFloat(value.type()) ? AttributeValue(value.reals().front()) : value.integers().front();
            apply(SetAttribute{after.op.inputRole(i), numbers});
        }
    }

    /// In a format that can't be rewired, only a node that does nothing but pad can be given other operands.
    void editPadAmounts(const TrialChange& before, const TrialChange& after)
    {
        if (!after.op.is<ops::Pad>() || !before.op.is<ops::Pad>() || !after.operands[1].constant.isPresent() ||
            (after.operands.size() > 2 && after.operands[2].constant.isPresent()))
            fail("The format can't take new operands.");
        const Dims pads = after.operands[1].constant.integers();
        const auto middle = pads.begin() + std::ssize(pads) / 2;
        apply(WindowChange{WindowSetting::Padding,
                           PaddingChoice{PaddingRule::Explicit, {pads.begin(), middle}, {middle, pads.end()}}});
    }

    const ComparedModel& b_;
    const Node& node_;
    const Node& source_;
    /// Null if the file is textual IR with canonical operators.
    const SourceOperator* op_;
    const Dialects& dialects_;
    Editor& editor_;
    std::vector<Edit>& edits_;
};

Fault withOwnTypes(Fault fault, const ComparedModel& model)
{
    fault.before = inOwnTypes(fault.before, model);
    fault.after = inOwnTypes(fault.after, model);
    for (const auto& [id, change] : fault.after) {
        if (model.exact()->regions.contains(id) || !fault.before.contains(id))
            fault.before.insert_or_assign(id, TrialChange::of(model.asGiven().graph().node(id)));
    }
    return fault;
}

std::shared_ptr<const Analysis> analyseAs(const Analysis& original, Graph graph, const Dialects& dialects,
                                          const Progress& progress)
{
    Model model = *original.model;
    model.graph = std::move(graph);
    return analyse(std::make_shared<const Model>(std::move(model)), {}, dialects, progress);
}

} // namespace

std::vector<Edit> editsFor(const Fault& fault, const ComparedModel& b, const Dialects& dialects)
{
    if (fault.hasOwnEdits && !fault.after.empty())
        return fault.difference.edits;
    if (b.exact() != nullptr)
        return editsFor(withOwnTypes(fault, b), b.asGiven(), dialects);
    std::vector<Edit> edits;
    Editor editor(b.analysis().bound, b.analysis().source, dialects);
    try {
        for (const auto& [node, change] : fault.after)
            Translator(b, node, dialects, editor, edits).translate(fault.before.at(node), change);
    } catch (const Diagnostic&) {
        return {};
    }
    return edits;
}

std::shared_ptr<const Analysis> edited(const Analysis& analysis, const std::vector<Edit>& edits,
                                       const Dialects& dialects, const Progress& progress)
{
    return analyseAs(analysis, applyEdits(analysis.bound, analysis.source, edits, dialects, progress), dialects,
                     progress);
}

std::shared_ptr<const Analysis> withCanonicalChanges(const ComparedModel& b, const TrialChanges& changes,
                                                     const Dialects& dialects, const Progress& progress)
{
    const Graph& own = b.asGiven().graph();
    Graph graph = withoutReplacedNodes(withTrialChanges(own, inOwnTypes(changes, b)), own);
    // The graph stands for a file now, so each node is its own origin, and nothing is inferred yet.
    Patch patch(graph, BodyId::Main);
    graph.forEachNode([&](Node node) {
        node.origin = {node.id};
        node.problem = nullptr;
        for (const VariableId id : node.outputs) {
            if (id == VariableId::None)
                continue;
            Variable variable = graph.variable(id);
            variable.info = {variable.info.type};
            variable.declared = nullptr;
            patch.change(std::move(variable));
        }
        patch.change(std::move(node));
    });
    std::move(patch).applyTo(graph);
    return analyseAs(b.analysis(), std::move(graph), dialects, progress);
}

} // namespace axiscope::compare
