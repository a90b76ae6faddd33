#include "core/compare/hypotheses/formulas.h"

#include "core/support/text.h"

namespace axiscope::compare {
namespace {

constexpr size_t longestFormula = 200;

/// Writes a part of one model. It walks the file's own graph, so nothing from inside a lowering appears.
class FormulaWriter {
public:
    /// `letterOf` names a variable of the file that the part starts from.
    FormulaWriter(Side& side, const std::vector<NodeId>& part, std::function<std::string(VariableId)> letterOf)
        : side_(side), source_(side.compared.analysis().source), letterOf_(std::move(letterOf))
    {
        for (const NodeId id : part)
            origins_.insert(side.compared.originOf(id));
    }

    /// As deep as fits.
    std::string write(VariableId result)
    {
        const Node* producer = side_.graph().producer(result);
        const NodeId origin = side_.compared.originOf(producer != nullptr ? producer->id : NodeId::None);
        if (!origins_.contains(origin))
            return termOf(side_.compared.originOf(result), 0);
        isLive_ = side_.compared.isLive(result);
        std::string text = callOf(source_.node(origin), 0);
        for (int depth = 1; depth < 16; ++depth) {
            std::string deeper = callOf(source_.node(origin), depth);
            if (deeper.size() > longestFormula)
                break;
            text = std::move(deeper);
        }
        return text;
    }

private:
    std::string callOf(const Node& node, int depth)
    {
        VariableIds inputs = node.inputs;
        std::erase(inputs, VariableId::None);
        const std::string type(node.op.name().substr(node.op.name().rfind(':') + 1));
        if ((type == "Cast" || type == "Identity") && inputs.size() == 1 && depth > 1 && !keepsCast(node))
            return termOf(inputs.front(), depth);
        std::string text = join(inputs, ", ", [&](VariableId id) { return termOf(id, depth); });
        for (const Attribute& attribute : attributesOf(node.op)) {
            if (attribute.name == "axis" || attribute.name == "axes" || attribute.name == "perm")
                text += fmt::format(", {}={}", attribute.name, displayAttribute(attribute.value));
        }
        return fmt::format("{}({})", type, text);
    }

    bool keepsCast(const Node& node) const
    {
        return source_.info(node.input(0)).type != source_.info(node.output()).type;
    }

    std::string termOf(VariableId id, int depth)
    {
        const Variable* variable = source_.find(id);
        const bool isComputed = side_.graph().find(id) != nullptr;
        const bool isLive = isComputed && side_.compared.isLive(id);
        if (isComputed && !isLive) {
            const Tensor value = side_.execution.tryValueOf(id);
            const bool isLeaf = isLive_ || side_.graph().constant(id) != nullptr;
            if (value.isPresent() && value.count() <= 6 && (isLeaf || value.count() == 1))
                return abridged(value);
            if (value.isPresent() && isLeaf)
                return fmt::format("<{}>", toString(value.dims()));
        }
        if (variable != nullptr && origins_.contains(variable->producer))
            return depth == 0 ? "…" : callOf(source_.node(variable->producer), depth - 1);
        if (variable != nullptr && variable->isConstant)
            return fmt::format("<{}>", toString(variable->info.value.dims()));
        if (variable != nullptr && variable->body != BodyId::Main && !variable->name.empty())
            return printable(variable->name);
        return isLive || variable == nullptr ? letterOf_(id) : "…";
    }

    /// Exporters write "to the end" as the largest integer.
    static std::string abridged(const Tensor& value)
    {
        const bool isEnd = value.type() == ElementType::Int64 && value.count() == 1 && value.integers()[0] >= INT32_MAX;
        return isEnd ? "end" : displayValues(value);
    }

    Side& side_;
    const Graph& source_;
    std::function<std::string(VariableId)> letterOf_;
    std::set<NodeId> origins_;
    bool isLive_ = true;
};

} // namespace

std::string describeSource(const Side& side, VariableId variable)
{
    const Variable& known = side.graph().variable(variable);
    return known.producer == NodeId::None ? "the input " + quote(known.name)
                                          : "the result of " + quote(side.compared.nameOf(known.producer));
}

std::string formulasOf(ValueMatcher& matcher, const Transplant& transplant)
{
    constexpr std::string_view letters = "xyzuvwpqrs";
    std::vector<std::string> meanings;
    const auto letterFor = [&](const std::string& meaning) {
        const auto index = static_cast<size_t>(std::ranges::find(meanings, meaning) - meanings.begin());
        if (index == meanings.size() && index < letters.size())
            meanings.push_back(meaning);
        return index < letters.size() ? std::string(1, letters[index]) : "…";
    };
    const auto inB = [&](VariableId id) {
        return matcher.b().graph().find(id) == nullptr ? "…" : letterFor(describeSource(matcher.b(), id));
    };
    const auto inA = [&](VariableId id) {
        for (const auto& [own, twin] : transplant.starts) {
            if (matcher.a().compared.originOf(own) == id)
                return inB(twin);
        }
        return matcher.a().graph().find(id) == nullptr ? "…" : letterFor(describeSource(matcher.a(), id) + " in A");
    };
    const std::string first =
        FormulaWriter(matcher.a(), transplant.partA, inA).write(transplant.departure.partner.variable);
    const std::string second = FormulaWriter(matcher.b(), transplant.partB, inB).write(transplant.departure.inB);
    std::vector<std::string> legend;
    for (size_t i = 0; i < meanings.size(); ++i)
        legend.push_back(fmt::format("{} is {}", letters[i], meanings[i]));
    return fmt::format("A computes {}, and B {}{}{}.", first, second, legend.empty() ? "" : ", where ",
                       join(legend, ", "));
}

} // namespace axiscope::compare
