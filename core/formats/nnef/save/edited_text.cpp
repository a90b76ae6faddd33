#include "core/formats/nnef/save/edited_text.h"

#include "core/formats/nnef/read/signatures.h"
#include "core/formats/nnef/save/splicer.h"
#include "core/support/text.h"
#include "core/targets/added_operators.h"

#include <cfloat>

namespace axiscope::nnef_format {
namespace {

std::string listOf(const Dims& values)
{
    return Value::integers(values).spelled();
}

/// NNEF has no spelling for an infinity.
std::string scalarOf(double value)
{
    return spellScalar(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
}

std::string valuesOf(const Tensor& tensor)
{
    return "[" +
           join(tensor.reals(), ", ",
                [&](double value) -> std::string {
                    if (tensor.type() == ElementType::Bool)
                        return value != 0 ? "true" : "false";
                    return isFloat(tensor.type()) ? scalarOf(value) : fmt::format("{:.0f}", value);
                }) +
           "]";
}

std::string invocationOf(const AddedOperator& added, const std::vector<std::string>& inputs)
{
    switch (added.kind) {
    case AddedOperator::Kind::Identity:
        return fmt::format("copy({})", inputs[0]);
    case AddedOperator::Kind::Pad:
        return fmt::format("pad({}, padding = {}, border = '{}'{})", inputs[0],
                           Parameter{"padding", Parameter::Type::Pairs}.toValue(added.pairs()).spelled(),
                           borderSpellings[static_cast<size_t>(added.padding.border)],
                           added.padding.value == 0 ? "" : ", value = " + scalarOf(added.padding.value));
    case AddedOperator::Kind::Slice:
        // Every window can take its own strides.
        return fmt::format("slice({}, axes = {}, begin = {}, end = {})", inputs[0],
                           listOf(sequence(0, added.cuts.size())), listOf(added.each(&AddedOperator::Cut::begin)),
                           listOf(added.each(&AddedOperator::Cut::end)));
    case AddedOperator::Kind::Concat:
        return fmt::format("concat([{}], axis = {})", join(inputs, ", "), added.axis);
    default:
        return fmt::format(
            "{}({})",
            added.kind == AddedOperator::Kind::Scale ? "mul" : (added.kind == AddedOperator::Kind::Max ? "max" : "add"),
            join(inputs, ", "));
    }
}

/// Respells the tensors' names in the graph, whose definition ends the document.
std::string renamed(const std::string& text, const Renaming& names)
{
    std::string result;
    size_t copied = 0;
    int depth = 0;
    bool isInGraph = false;
    for (NnefTokenizer tokens(text); !names.empty() && tokens.peek().kind != NnefToken::Kind::End;) {
        const NnefToken token = tokens.take();
        depth += token.text == "(" ? 1 : (token.text == ")" ? -1 : 0);
        const bool isOtherName = tokens.sees("(") || (depth > 0 && tokens.sees("="));
        if (const auto found = names.find(token.text); isInGraph && !isOtherName && found != names.end()) {
            result.append(text, copied, token.span.begin - copied).append(found->second);
            copied = token.span.end;
        }
        isInGraph = isInGraph || token.text == "graph";
    }
    return result.append(text, copied);
}

/// Carries the differences between the graph as read and as edited over to the document's text.
class TextEditor {
public:
    TextEditor(const NnefDocument& document, const InvocationSites& sites, const Graph& original, const Graph& edited)
        : sites_(sites), original_(original), edited_(edited), splicer_(document, sites)
    {
    }

    EditedText edit() &&
    {
        editSources();
        visitNodes(original_, [&](const Node& node) { editNode(node, edited_.node(node.id)); });
        const Renaming names = newNames();
        return {renamed(renamed(splicer_.finish(), aliases_), names), names};
    }

private:
    void editSources()
    {
        for (const auto& [id, site] : sites_.inputs) {
            if (edited_.info(id).shape == original_.info(id).shape)
                continue;
            const auto dims = edited_.info(id).dims();
            if (!dims)
                fail("NNEF needs numbers for the shape of {}.", quote(edited_.variable(id).name));
            std::set<std::string> symbols;
            for (const Extent& extent : original_.info(id).shape.value())
                extent.collectSymbols(symbols);
            for (const std::string& symbol : symbols) {
                if (sites_.symbolsRead.contains(symbol))
                    throw Diagnostic(fmt::format("The text reads the symbol {}, so its input must keep it.", symbol),
                                     "Export the model with some passes, which writes the numbers out.");
            }
            splicer_.setArgument(*site, 0, listOf(*dims));
        }
        for (const VariableId id : replacedConstants(original_, edited_)) {
            const Tensor& values = *edited_.constant(id);
            if (!sites_.constants.contains(id))
                throw Diagnostic("A number that stands in the text can't be replaced from a file.",
                                 "Change the text itself.");
            if (values.dims() != original_.constant(id)->dims())
                splicer_.setArgument(*sites_.constants.at(id), 0, listOf(values.dims()));
            if (!sites_.labels.contains(id))
                splicer_.setArgument(*sites_.constants.at(id), 1, valuesOf(values));
        }
    }

    Renaming newNames() const
    {
        Renaming names;
        original_.forEachVariable([&](const Variable& old) {
            const Variable* now = edited_.find(old.id);
            if (now == nullptr || now->name == old.name)
                return;
            if (!isIdentifier(old.name))
                throw Diagnostic(
                    fmt::format("{} is no name in the graph's own text, so it can't be changed.", quote(old.name)),
                    "Change the text itself.");
            if (sites_.reassigned.contains(old.name) || sites_.symbolsRead.contains(old.name))
                throw Diagnostic(fmt::format("The text has several uses for the name {}.", quote(old.name)),
                                 "Change the text itself.");
            if (!aliases_.contains(old.name))
                names[old.name] = now->name;
        });
        return names;
    }

    void editArguments(const InvocationSite& site, const Attributes& before, const Attributes& after)
    {
        const std::vector<Parameter>& parameters = findOperation(site.invocation->word)->parameters;
        for (size_t i = 0; i < parameters.size(); ++i) {
            const AttributeValue* was = findAttribute(before, parameters[i].name);
            const AttributeValue* is = findAttribute(after, parameters[i].name);
            if (was == nullptr || is == nullptr ? was != is : *was != *is)
                splicer_.setArgument(
                    site, i, is == nullptr ? std::nullopt : std::optional(parameters[i].toValue(*is).spelled()));
        }
    }

    /// The text of one of the node's inputs. The tensors are an operation's first parameters, or in its first.
    static const SyntaxNode& inputAt(const InvocationSite& site, size_t index)
    {
        const SyntaxNode* first = Splicer::argumentAt(site, 0);
        const bool isListed = first != nullptr && first->kind == SyntaxNode::Kind::Array;
        const SyntaxNode* given = isListed ? (index < first->parts.size() ? &first->parts[index] : nullptr)
                                           : Splicer::argumentAt(site, index);
        const Operation* operation = findOperation(site.invocation->word);
        if (given == nullptr ||
            (!isListed && operation != nullptr && operation->parameters.front().type == Parameter::Type::Tensors))
            throw Diagnostic("The text doesn't name its input alone.", "Change the text itself.");
        return *given;
    }

    void editNode(const Node& node, const Node& now)
    {
        if (node.op.isIdenticalTo(now.op) && node.inputs == now.inputs)
            return;
        if (!sites_.nodes.contains(node.id))
            throw Diagnostic("It stands for a sign, a symbol or an entry of graph.quant, not for an invocation.",
                             "Change the text itself.");
        const InvocationSite& site = *sites_.nodes.at(node.id);
        const std::vector<const Node*> parts = nodesInPlaceOf(node, original_, edited_);
        const SyntaxNode& target = site.statement->target;
        if (node.outputs.size() > 1 && !now.op.is<SourceOperator>())
            throw Diagnostic("The text assigns its results to several names.", "Change the text itself.");
        const std::string stem = target.word.empty() ? site.invocation->word : target.word;
        std::map<VariableId, std::string> spellings;
        const auto addConstant = [&](const Tensor& values) {
            return splicer_.assignBefore(
                site, stem + "_constant",
                fmt::format("constant(shape = {}, value = {})", listOf(values.dims()), valuesOf(values)));
        };
        const auto spell = [&](VariableId id) {
            if (spellings.contains(id))
                return spellings[id];
            const auto own = std::ranges::find(node.inputs, id);
            if (own == node.inputs.end())
                return spellings[id] = addConstant(*edited_.constant(id));
            const SyntaxNode& given = inputAt(site, static_cast<size_t>(own - node.inputs.begin()));
            const std::string text = splicer_.take(site, given.span);
            return spellings[id] = isIdentifier(text) ? text : splicer_.assignBefore(site, stem + "_input", text);
        };
        for (const Node* part : parts) {
            const bool isLast = part == parts.back();
            std::string invocation;
            if (part->op.is<SourceOperator>()) {
                for (size_t i = 0; i < part->inputs.size(); ++i) {
                    if (part->inputs[i] != node.inputs[i])
                        splicer_.setArgument(site, i, spell(part->inputs[i]));
                }
                editArguments(site, attributesOf(node.op), attributesOf(part->op));
                if (isLast)
                    return;
                invocation = splicer_.take(site, site.invocation->span);
            } else {
                const AddedOperator added = AddedOperator::of(edited_, *part);
                std::vector<std::string> inputs;
                std::ranges::transform(added.inputs, std::back_inserter(inputs), spell);
                if (added.factors.isPresent())
                    inputs.push_back(addConstant(added.factors));
                if (added.kind == AddedOperator::Kind::Identity && isLast && dissolve(site, node, inputs[0]))
                    return;
                invocation = invocationOf(added, inputs);
            }
            if (isLast) {
                splicer_.take(site, site.invocation->span);
                splicer_.replace(site, site.invocation->span, invocation);
            } else {
                const bool isOwn = part->op.is<SourceOperator>();
                spellings[part->output()] = splicer_.assignBefore(
                    site, fmt::format("{}_{}", stem, isOwn ? "raw" : part->op.name()), invocation);
            }
        }
    }

    /// Removes a statement of the graph that would only copy.
    bool dissolve(const InvocationSite& site, const Node& node, const std::string& input)
    {
        if (site.caller || site.invocation != &site.statement->value || edited_.isOutput(node.output()) ||
            !sites_.reassigned.empty() || original_.variable(node.output()).name != site.statement->target.word ||
            !isIdentifier(site.statement->target.word))
            return false;
        splicer_.removeStatement(site);
        aliases_[site.statement->target.word] = aliases_.contains(input) ? aliases_[input] : input;
        return true;
    }

    const InvocationSites& sites_;
    const Graph& original_;
    const Graph& edited_;
    Splicer splicer_;
    /// From the results of bypassed nodes to their inputs.
    Renaming aliases_;
};

} // namespace

EditedText editedText(const NnefDocument& document, const InvocationSites& sites, const Graph& original,
                      const Graph& edited)
{
    return TextEditor(document, sites, original, edited).edit();
}

} // namespace axiscope::nnef_format
