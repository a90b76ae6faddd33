#include "core/formats/nnef/read/expansion.h"

#include "core/formats/nnef/read/signatures.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

#include <unordered_map>

namespace axiscope::nnef_format {
namespace {

using Kind = SyntaxNode::Kind;
using Argument = GraphBuilder::Argument;
using Invocation = GraphBuilder::Invocation;

constexpr int deepestEvaluation = 500;
constexpr size_t mostSteps = 50'000'000;
/// What an invocation inside a fragment counts for besides its name, so that the steps bound the memory too.
constexpr size_t stepsOfInvocation = 100;

/// One expansion of a fragment, or the graph.
struct FragmentFrame {
    std::string scope;
    std::string generic;
    std::shared_ptr<const InvocationSite> caller;
    std::unordered_map<std::string, Value> values;
    const Assignment* statement = nullptr;
    int loops = 0;
};

std::vector<std::string> namesIn(const SyntaxNode& target)
{
    if (target.kind == Kind::Name)
        return {target.word};
    std::vector<std::string> names;
    for (const SyntaxNode& part : target.parts)
        std::ranges::move(namesIn(part), std::back_inserter(names));
    return names;
}

/// What an operator's symbol means for tensors.
std::string operationFor(std::string_view symbol, size_t operands)
{
    static const std::map<std::string_view, std::string_view> binary{
        {"+", "add"}, {"-", "sub"}, {"*", "mul"}, {"/", "div"}, {"^", "pow"},  {"<", "lt"}, {"<=", "le"},
        {">", "gt"},  {">=", "ge"}, {"==", "eq"}, {"!=", "ne"}, {"&&", "and"}, {"||", "or"}};
    if (operands == 2)
        return std::string(binary.at(symbol));
    return symbol == "-" ? "neg" : (symbol == "!" ? "not" : "copy");
}

/// Puts the given arguments in the sequence of the parameters. These are a standard operation's or a fragment's.
template <class Parameters>
std::vector<Argument> matched(const Invocation& given, const Parameters& parameters)
{
    std::vector<Argument> arguments;
    for (const auto& parameter : parameters)
        arguments.push_back({parameter.name, std::nullopt});
    for (size_t i = 0; i < given.arguments.size(); ++i) {
        const std::string& name = given.arguments[i].name;
        if (name.empty() && i >= arguments.size())
            fail("{} takes only {}.", given.operation, counted(arguments.size(), "argument"));
        if (name.empty() && i > 0 && !given.arguments[i - 1].name.empty())
            fail("An argument without a name can't follow one with a name.");
        const auto slot = name.empty() ? arguments.begin() + static_cast<std::ptrdiff_t>(i)
                                       : std::ranges::find(arguments, name, &Argument::name);
        if (slot == arguments.end())
            fail("{} has no parameter \"{}\".", given.operation, name);
        if (slot->value)
            fail("The argument \"{}\" is given twice.", slot->name);
        slot->value = given.arguments[i].value;
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
        if (!arguments[i].value && !parameters[i].fallback)
            fail("{} needs the argument \"{}\".", given.operation, arguments[i].name);
    }
    return arguments;
}

void setExtrasAside(Invocation& invocation, const Operation& operation)
{
    for (Argument& argument : std::exchange(invocation.arguments, {})) {
        const bool isExtra = !argument.name.empty() && operation.find(argument.name) == nullptr;
        (isExtra ? invocation.extras : invocation.arguments).push_back(std::move(argument));
    }
}

[[noreturn]] void refuseUnassigned(const SyntaxNode& name)
{
    fail("{} is used before anything is assigned to it.", name.word);
}

class Expansion {
public:
    Expansion(const NnefDocument& document, GraphBuilder& builder, Progress progress)
        : document_(document), builder_(builder), progress_(std::move(progress))
    {
    }

    InvocationSites run() &&
    {
        try {
            expandGraph();
        } catch (const Diagnostic&) {
            // A name that was taken for a tensor is the likelier cause.
            if (firstUnassigned_ != nullptr)
                at(firstUnassigned_->span.begin, [&] { refuseUnassigned(*firstUnassigned_); });
            throw;
        }
        return std::move(sites_);
    }

private:
    struct Placed : Diagnostic {
        using Diagnostic::Diagnostic;
    };

    void expandGraph()
    {
        FragmentFrame frame;
        const FragmentDefinition& graph = document_.graph;
        for (const Assignment& statement : graph.body) {
            progress_.report(statement.value.span.begin, document_.text.size());
            execute(statement, frame);
        }
        Body body = builder_.graph().body();
        body.name = graph.name;
        at(graph.nameBegin, [&] {
            for (const FragmentDefinition::Parameter& input : graph.parameters) {
                const auto* id = unrounded_.contains(input.name) ? &unrounded_[input.name]
                                                                 : resultOf(graph, input, frame).as<VariableId>();
                if (id == nullptr || !sites_.inputs.contains(*id) || std::ranges::count(body.inputs, *id) > 0)
                    fail("The input {} must be made by an \"external\" of its own.", input.name);
                body.inputs.push_back(*id);
            }
            for (const FragmentDefinition::Parameter& output : graph.results)
                body.outputs.push_back({output.name, builder_.tensorOf(resultOf(graph, output, frame))});
        });
        for (const auto& [id, site] : sites_.inputs) {
            if (std::ranges::count(body.inputs, id) == 0)
                at(site->invocation->span.begin, [] { fail("An \"external\" must be among the graph's inputs."); });
        }
        builder_.graph().put(std::move(body));
    }

    /// Gives what `work` throws its line and column, unless it has them from deeper in.
    template <class Work>
    void at(size_t offset, const Work& work) const
    {
        try {
            work();
        } catch (const Placed&) {
            throw;
        } catch (const Diagnostic& diagnostic) {
            Placed placed(diagnostic.cause(), "Correct the text there, or export the model again.");
            placed.at(placeIn(document_.text, offset));
            throw placed;
        }
    }

    static const Value& resultOf(const FragmentDefinition& owner, const FragmentDefinition::Parameter& result,
                                 const FragmentFrame& frame)
    {
        const auto found = frame.values.find(result.name);
        if (found == frame.values.end())
            fail("Nothing in {} is assigned to {}.", owner.name, result.name);
        return found->second;
    }

    void execute(const Assignment& statement, FragmentFrame& frame)
    {
        frame.statement = &statement;
        const size_t firstNew = builder_.graph().variableIdLimit();
        assign(statement.target, evaluate(statement.value, frame), frame);
        for (const std::string& name : namesIn(statement.target)) {
            const auto* id = frame.values[name].as<VariableId>();
            if (id == nullptr)
                continue;
            const bool isNew = static_cast<size_t>(*id) >= firstNew;
            if (isNew)
                builder_.rename(*id, frame.scope + name);
            const VariableId rounded = frame.caller == nullptr ? builder_.rounded(*id, name) : *id;
            if (rounded == *id)
                continue;
            // The name means what its readers get, unless it is how an input is fed.
            if (!sites_.inputs.contains(*id)) {
                builder_.rename(rounded, name);
                if (isNew)
                    builder_.rename(*id, name + ".unrounded");
            }
            unrounded_[name] = *id;
            frame.values[name] = Value(rounded);
        }
    }

    void assign(const SyntaxNode& target, const Value& value, FragmentFrame& frame)
    {
        at(target.span.begin, [&] {
            if (target.kind == Kind::Name) {
                if (frame.values.insert_or_assign(target.word, value).second)
                    return;
                if (!document_.isFromTract)
                    fail("{} is assigned twice.", target.word);
                sites_.reassigned.insert(target.word);
                return;
            }
            if (value.items().size() != target.parts.size())
                fail("{} can't be assigned to {}.", counted(value.items().size(), "value"),
                     counted(target.parts.size(), "name"));
            for (size_t i = 0; i < target.parts.size(); ++i)
                assign(target.parts[i], value.items()[i], frame);
        });
    }

    Value evaluate(const SyntaxNode& expression, FragmentFrame& frame)
    {
        Value result;
        at(expression.span.begin, [&] {
            if (++depth_ > deepestEvaluation)
                fail("Fragments and expressions are nested more than {} deep. A recursion may never end.",
                     deepestEvaluation);
            result = compute(expression, frame);
            --depth_;
            progress_.check();
            if ((steps_ += result.weight()) > mostSteps)
                fail("Expanding the fragments takes more than {} steps.", withThousands(mostSteps));
        });
        return result;
    }

    Value::Items evaluateParts(const SyntaxNode& expression, FragmentFrame& frame)
    {
        Value::Items values;
        for (const SyntaxNode& part : expression.parts)
            values.push_back(evaluate(part, frame));
        return values;
    }

    Value compute(const SyntaxNode& expression, FragmentFrame& frame)
    {
        const std::vector<SyntaxNode>& parts = expression.parts;
        switch (expression.kind) {
        case Kind::Literal:
            return expression.literal;
        case Kind::Name:
            return frame.values.contains(expression.word) ? frame.values[expression.word]
                                                          : unassigned(expression, frame);
        case Kind::Choice:
            return evaluate(parts[evaluate(parts[1], frame).get<bool>() ? 0 : 2], frame);
        case Kind::Unary:
        case Kind::Binary:
            return operate(expression, frame);
        case Kind::Comprehension:
            return comprehend(expression, frame);
        case Kind::Invocation:
            return invoke(expression, frame);
        default:
            return combine(expression, evaluateParts(expression, frame), frame);
        }
    }

    /// In tract's dialect, such a name may be a number or a symbol.
    Value unassigned(const SyntaxNode& name, const FragmentFrame& frame)
    {
        if (name.word == "inf")
            return Value(std::numeric_limits<double>::infinity());
        if (readsExternal_)
            return Value(Extent::symbol(name.word));
        if (auto symbol = builder_.symbol(name.word, document_.symbols.contains(name.word))) {
            sites_.symbolsRead.insert(name.word);
            return std::move(*symbol);
        }
        if (frame.caller != nullptr)
            refuseUnassigned(name);
        if (firstUnassigned_ == nullptr)
            firstUnassigned_ = &name;
        const auto [entry, isNew] = sites_.unassigned.try_emplace(name.word, name.span.begin);
        if (isNew)
            unproduced_[name.word] = builder_.addUnproduced(name.word);
        return Value(unproduced_[name.word]);
    }

    Value combine(const SyntaxNode& expression, Value::Items parts, const FragmentFrame& frame)
    {
        if (expression.kind == Kind::Array)
            return Value::array(std::move(parts));
        if (expression.kind == Kind::Tuple)
            return Value::tuple(std::move(parts));
        if (expression.kind == Kind::Item && parts[0].isTensor())
            return addOperator(expression, "gather", parts, frame);
        if (expression.kind == Kind::Item)
            return itemOf(parts[0], parts[1].get<int64_t>());
        if (expression.kind == Kind::Range)
            return rangeOf(parts[0], parts[1].get<int64_t>(),
                           parts.size() > 2 ? std::optional(parts[2].get<int64_t>()) : std::nullopt);
        if (expression.word == "shape_of")
            return Value::integers(builder_.dimsOf(builder_.tensorOf(parts[0])));
        return applyBuiltin(expression.word, parts[0]);
    }

    Value operate(const SyntaxNode& expression, FragmentFrame& frame)
    {
        const std::string& symbol = expression.word;
        Value::Items operands{evaluate(expression.parts[0], frame)};
        if (expression.kind == Kind::Binary) {
            // What follows a deciding operand may be invalid, as in "length_of(a) > 0 && a[0] > 1".
            if ((symbol == "&&" || symbol == "||") && operands[0] == Value(symbol == "||"))
                return operands[0];
            operands.push_back(evaluate(expression.parts[1], frame));
        }
        if (symbol == "in" || std::ranges::none_of(operands, &Value::isTensor))
            return operands.size() == 1 ? applyUnary(symbol, operands[0])
                                        : applyBinary(symbol, operands[0], operands[1]);
        return addOperator(expression, operationFor(symbol, operands.size()), operands, frame);
    }

    /// For what the text writes with a sign or with brackets.
    Value addOperator(const SyntaxNode& expression, const std::string& operation, const Value::Items& operands,
                      const FragmentFrame& frame)
    {
        Invocation invocation{operation};
        for (const Value& operand : operands)
            invocation.arguments.push_back({"", operand});
        invocation.name = nameFor(expression, invocation.operation, frame);
        invocation.arguments = matched(invocation, findOperation(invocation.operation)->parameters);
        return builder_.addKnown(invocation);
    }

    Value comprehend(const SyntaxNode& expression, FragmentFrame& frame)
    {
        const std::vector<SyntaxNode>& parts = expression.parts;
        Value::Items sequences;
        for (size_t i = 1; i + 2 < parts.size(); i += 2) {
            sequences.push_back(evaluate(parts[i], frame));
            if (sequences.back().items().size() != sequences.front().items().size())
                fail("The arrays that one loop runs over must be equally long.");
        }
        Value::Items items;
        ++frame.loops;
        for (size_t trip = 0; trip < sequences.front().items().size(); ++trip) {
            for (size_t i = 0; i < sequences.size(); ++i)
                assign(parts[2 * i], sequences[i].items()[trip], frame);
            if (evaluate(parts[parts.size() - 2], frame).get<bool>())
                items.push_back(evaluate(parts.back(), frame));
            for (size_t i = 0; i < sequences.size(); ++i) {
                for (const std::string& name : namesIn(parts[2 * i]))
                    frame.values.erase(name);
            }
        }
        --frame.loops;
        return Value::array(std::move(items));
    }

    std::string nameFor(const SyntaxNode& expression, const std::string& operation, const FragmentFrame& frame)
    {
        if (frame.statement == nullptr)
            fail("A parameter's default can't invoke an operation.");
        const SyntaxNode* first = &frame.statement->target;
        while (!first->parts.empty())
            first = &first->parts.front();
        const std::string assigned = frame.scope + first->word;
        steps_ += frame.caller != nullptr || frame.loops > 0 ? stepsOfInvocation + assigned.size() : 0;
        if (&expression == &frame.statement->value)
            return names_.claim(assigned);
        // No identifier has a dot, so this takes no later statement's name.
        return names_.claim(assigned + "." + operation);
    }

    Value invoke(const SyntaxNode& expression, FragmentFrame& frame)
    {
        Invocation invocation{expression.word, expression.generic == "?" ? frame.generic : expression.generic};
        const bool readExternal = std::exchange(readsExternal_, isExternal(expression.word));
        for (const SyntaxNode& argument : expression.parts)
            invocation.arguments.push_back({argument.label, evaluate(argument, frame)});
        readsExternal_ = readExternal;
        invocation.name = nameFor(expression, invocation.operation, frame);
        const auto site = std::make_shared<const InvocationSite>(
            InvocationSite{&expression, frame.caller, frame.loops > 0, frame.statement});
        const auto found = document_.fragments.find(invocation.operation);
        const FragmentDefinition* fragment = found == document_.fragments.end() ? nullptr : &found->second;
        if (fragment != nullptr && !fragment->body.empty())
            return call(*fragment, invocation, site);
        const size_t nextNode = builder_.graph().nodeIdLimit();
        const SyntaxNode* target = &expression == &frame.statement->value ? &frame.statement->target : nullptr;
        invocation.assignedCount = target != nullptr ? target->parts.size() : 0;
        Value result;
        if (const Operation* known = findOperation(invocation.operation)) {
            if (invocation.operation.starts_with("tract_"))
                setExtrasAside(invocation, *known);
            invocation.arguments = matched(invocation, known->parameters);
            result = builder_.addKnown(invocation);
        } else {
            result = invokeUnknown(invocation, fragment, target);
        }
        if (isExternal(invocation.operation))
            sites_.inputs[result.get<VariableId>()] = site;
        else if (invocation.operation == "variable" || invocation.operation == "constant")
            noteConstant(result.get<VariableId>(), invocation, site);
        else if (builder_.graph().nodeIdLimit() > nextNode)
            sites_.nodes[static_cast<NodeId>(builder_.graph().nodeIdLimit() - 1)] = site;
        return result;
    }

    void noteConstant(VariableId result, const Invocation& invocation,
                      const std::shared_ptr<const InvocationSite>& site)
    {
        const Node* decoding = builder_.graph().producer(result);
        const VariableId stored = decoding != nullptr ? decoding->input(0) : result;
        sites_.constants[stored] = site;
        if (invocation.operation == "variable")
            sites_.labels[stored] = invocation.arguments[1].value->get<std::string>();
    }

    /// Its results are as many, and so arranged, as what they are assigned to.
    Value invokeUnknown(Invocation invocation, const FragmentDefinition* declaration, const SyntaxNode* target)
    {
        if (declaration != nullptr) {
            invocation.arguments = matched(invocation, declaration->parameters);
            std::erase_if(invocation.arguments, [](const Argument& argument) { return !argument.value; });
        }
        if (target == nullptr)
            return builder_.addUnknown(invocation, 1).front();
        const Value::Items results = builder_.addUnknown(invocation, namesIn(*target).size());
        auto next = results.begin();
        const std::function<Value(const SyntaxNode&)> arranged = [&](const SyntaxNode& part) {
            if (part.kind == Kind::Name)
                return *next++;
            Value::Items items;
            std::ranges::transform(part.parts, std::back_inserter(items), arranged);
            return Value::array(std::move(items));
        };
        return arranged(*target);
    }

    Value call(const FragmentDefinition& fragment, const Invocation& invocation,
               const std::shared_ptr<const InvocationSite>& site)
    {
        ++sites_.expansions[fragment.name];
        FragmentFrame frame{invocation.name + "/", invocation.generic.empty() ? fragment.generic : invocation.generic,
                            site};
        const std::vector<Argument> arguments = matched(invocation, fragment.parameters);
        for (size_t i = 0; i < arguments.size(); ++i) {
            const FragmentDefinition::Parameter& parameter = fragment.parameters[i];
            const Value value = arguments[i].value ? *arguments[i].value : evaluate(*parameter.fallback, frame);
            frame.values[parameter.name] = value;
            if (frame.generic.empty() && parameter.type.find('?') != std::string::npos)
                frame.generic = typeNameOf(value);
        }
        for (const Assignment& statement : fragment.body)
            execute(statement, frame);
        Value::Items results;
        for (const FragmentDefinition::Parameter& result : fragment.results)
            results.push_back(resultOf(fragment, result, frame));
        return results.size() == 1 ? results.front() : Value::tuple(std::move(results));
    }

    std::string typeNameOf(const Value& argument)
    {
        const Value::Items leaves = argument.leaves();
        if (leaves.empty())
            return {};
        const auto* id = leaves.front().as<VariableId>();
        if (id == nullptr)
            return split(leaves.front().kind(), ' ').back();
        const ElementType type = builder_.infer(*id).type;
        return isInteger(type) ? "integer" : (type == ElementType::Bool ? "logical" : "scalar");
    }

    const NnefDocument& document_;
    GraphBuilder& builder_;
    Progress progress_;
    InvocationSites sites_;
    UniqueNames names_;
    const SyntaxNode* firstUnassigned_ = nullptr;
    std::map<std::string, VariableId> unproduced_;
    std::map<std::string, VariableId> unrounded_;
    /// The arguments of an external are being evaluated.
    bool readsExternal_ = false;
    int depth_ = 0;
    size_t steps_ = 0;
};

} // namespace

InvocationSites expand(const NnefDocument& document, GraphBuilder& builder, const Progress& progress)
{
    return Expansion(document, builder, progress).run();
}

} // namespace axiscope::nnef_format
