#include "core/composites/catalogue.h"
#include "core/formats/axir/axir.h"
#include "core/formats/axir/base64.h"
#include "core/formats/axir/tokens.h"
#include "core/ir/input_defaults.h"
#include "core/ir/traversal.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope::axir {
namespace {

constexpr int64_t longestListedConstant = 64;
constexpr int64_t longestAnnotatedConstant = 8;

std::string word(const std::string& text)
{
    return isIdentifier(text) && !isKeyword(text) ? text : quote(text);
}

std::string spellType(const TensorInfo& info, const Order& order)
{
    std::string text(shortNameOf(info.type));
    if (!info.shape)
        return text;
    const auto axis = [&](size_t i) {
        const bool named = order.size() == info.shape->size() && !order[i].empty();
        return (named ? word(order[i]) + "=" : "") + (*info.shape)[i].toString();
    };
    return text + "[" + join(sequence(0, info.shape->size()), ", ", axis) + "]";
}

std::string spellValues(const Tensor& tensor)
{
    if (tensor.count() > longestListedConstant || !isComputable(tensor.type()) || tensor.type() == ElementType::UInt64)
        return "base64 \"" + encodeBase64(tensor.transient().bytes()) + "\"";
    if (!isFloat(tensor.type()))
        return "[" + join(tensor.integers(), ", ") + "]";
    return "[" + join(tensor.reals(), ", ", tensor.type() == ElementType::Float64 ? spellReal : displayReal) + "]";
}

std::string spellRole(const SourceInput& input)
{
    return " as " + word(input.role) + (input.parameter ? ": " + spellType(*input.parameter, {}) : "");
}

std::string spellOperator(const SourceOperator& op)
{
    return fmt::format("{}{}::{}/{}{}", op.isCustom ? "custom " : "", word(op.dialect), word(op.type), op.version,
                       op.minorVersion ? fmt::format(".{}", *op.minorVersion) : "");
}

class GraphPrinter {
public:
    GraphPrinter(const Graph& graph, const PrintOptions& options, Progress progress)
        : graph_(graph), options_(options), progress_(std::move(progress))
    {
    }

    std::string print()
    {
        if (options_.header)
            text_ = fmt::format("axir {}\n", formatVersion);
        printBody(graph_.body(), "");
        return std::move(text_);
    }

    std::string operator()(int64_t value) const { return std::to_string(value); }
    std::string operator()(double value) const
    {
        const std::string digits = options_.annotations != nullptr ? displayReal(value) : spellReal(value);
        return parseInteger(digits) ? digits + ".0" : digits;
    }
    std::string operator()(const std::string& value) const { return word(value); }
    std::string operator()(const Tensor& value) const
    {
        return "tensor " + spellType(TensorInfo::of(value), {}) + " " + values(value);
    }
    template <class Item>
    std::string operator()(const std::vector<Item>& items) const
    {
        return "[" + join(items, ", ", std::cref(*this)) + "]";
    }

private:
    using NameCounts = std::unordered_map<std::string, int>;

    std::string values(const Tensor& tensor) const
    {
        if (options_.annotations == nullptr)
            return spellValues(tensor);
        const std::string shown = tensor.count() > longestAnnotatedConstant ? "…" : displayValues(tensor);
        return tensor.rank() == 0 ? "[" + shown + "]" : shown;
    }

    const std::string& reference(VariableId id, NameCounts& counts)
    {
        const auto [entry, isNew] = references_.try_emplace(id, "_");
        if (isNew && id != VariableId::None) {
            const std::string& name = graph_.variable(id).name;
            const int count = ++counts[name];
            entry->second =
                name.empty() ? fmt::format("%{}", count) : word(name) + (count == 1 ? "" : fmt::format("~{}", count));
        }
        return entry->second;
    }

    std::string definition(VariableId id, NameCounts& counts)
    {
        const Variable* variable = graph_.find(id);
        std::string name = reference(id, counts);
        if (variable == nullptr)
            return name;
        if (options_.annotations != nullptr)
            return name + ": " + spellType(variable->info, options_.annotations->of(id));
        if (variable->isConstant)
            return name + ": " + spellType(variable->info, variable->declaredOrder);
        return variable->declared ? name + ": " + spellType(*variable->declared, variable->declaredOrder) : name;
    }

    /// Constants come just before their first use.
    void introduce(VariableId id, NameCounts& counts, const std::string& indent)
    {
        const Variable* variable = graph_.find(id);
        if (variable == nullptr || variable->producer != NodeId::None || references_.contains(id))
            return;
        text_ += indent + (variable->isConstant ? "const " : "missing ") + definition(id, counts);
        text_ += variable->isConstant ? " = " + values(variable->info.value) + "\n" : "\n";
    }

    void printBody(const Body& body, const std::string& indent)
    {
        NameCounts counts;
        for (const VariableId input : body.inputs) {
            text_ += indent + "input " + definition(input, counts);
            if (const Tensor* given = defaultOf(graph_.variable(input)))
                text_ += " = " + (graph_.info(input).dims() ? values(*given) : (*this)(*given));
            text_ += "\n";
        }
        for (const NodeId id : schedule(graph_, body.id).nodes) {
            progress_.check();
            for (const VariableId input : graph_.node(id).inputs)
                introduce(input, counts, indent);
            printNode(graph_.node(id), counts, indent);
        }
        for (const Body::Output& output : body.outputs) {
            introduce(output.variable, counts, indent);
            text_ += indent + "output " + reference(output.variable, counts);
            text_ += output.name == graph_.variable(output.variable).name ? "\n" : " as " + word(output.name) + "\n";
        }
    }

    void printNode(const Node& node, NameCounts& counts, const std::string& indent)
    {
        const auto* source = node.op.as<SourceOperator>();
        if (source != nullptr && source->isAbridged && options_.annotations == nullptr)
            throw Diagnostic("It has an attribute of a kind that the textual IR can't hold.",
                             "Save the model in its own format.")
                .at(placeOf(node));
        const std::string results = join(sequence(0, node.outputs.size()), ", ", [&](size_t i) {
            const bool isMask = i > 0 && source != nullptr && i == source->maskOutput;
            return definition(node.outputs[i], counts) + (isMask ? " as mask" : "");
        });
        std::vector<std::string> arguments;
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            const bool hasRole = source != nullptr && i < source->inputs.size();
            arguments.push_back(reference(node.inputs[i], counts) + (hasRole ? spellRole(source->inputs[i]) : ""));
        }
        const Operator* prototype = source == nullptr ? composites::findOperator(node.op.name()) : nullptr;
        const Attributes defaults = prototype != nullptr ? prototype->attributes() : Attributes();
        for (const Attribute& attribute : attributesOf(node.op)) {
            // Such an attribute means nothing to a framework, but would be read back as an override.
            if (std::ranges::find(defaults, attribute) == defaults.end() && !storedWindowSetting(attribute.name))
                arguments.push_back(word(attribute.name) + "=" + std::visit(std::cref(*this), attribute.value));
        }
        for (const WindowChange& change : source != nullptr ? source->windowOverride : WindowChanges())
            arguments.push_back(fmt::format("override {}={}", change.name(), word(change.toString())));
        const std::string op = source == nullptr ? std::string(node.op.name()) : spellOperator(*source);
        text_ += fmt::format("{}{} = {}({})", indent, results.empty() ? "_" : results, op, join(arguments, ", "));
        if (!node.name.empty())
            text_ += " @ " + word(node.name);
        if (source != nullptr && source->captures > 0)
            text_ += fmt::format(" captures {}", source->captures);
        for (size_t i = 0; i < node.bodies.size(); ++i) {
            const std::string& name = source != nullptr ? source->bodyNames[i] : graph_.body(node.bodies[i]).name;
            text_ += name.empty() ? " body {\n" : " body " + word(name) + " {\n";
            printBody(graph_.body(node.bodies[i]), indent + "    ");
            text_ += indent + "}";
        }
        text_ += "\n";
    }

    const Graph& graph_;
    PrintOptions options_;
    Progress progress_;
    std::string text_;
    std::unordered_map<VariableId, std::string> references_;
};

} // namespace

std::string print(const Graph& graph, const PrintOptions& options, const Progress& progress)
{
    return GraphPrinter(graph, options, progress).print();
}

} // namespace axiscope::axir
