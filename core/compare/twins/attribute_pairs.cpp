#include "core/compare/twins/attribute_pairs.h"

#include "core/compare/diagnosis/structure.h"
#include "core/composites/quantization.h"
#include "core/ir/source_operator.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// Each axis' name and extent. Empty unless all axes have a name.
std::map<std::string, Extent> extentsByName(const Analysis& analysis, VariableId variable)
{
    const Shape shape = analysis.canonical.info(variable).shape.value_or(Shape());
    const Order order = analysis.axes.of(variable);
    std::map<std::string, Extent> extents;
    for (size_t axis = 0; order.size() == shape.size() && axis < shape.size(); ++axis) {
        if (!order[axis].empty())
            extents.emplace(order[axis], shape[axis]);
    }
    return extents.size() == shape.size() ? extents : decltype(extents)();
}

/// "N 1, C 8, H 16, W 16"
std::string spellNamedShape(const Analysis& analysis, VariableId variable)
{
    const MaybeShape& shape = analysis.canonical.info(variable).shape;
    const Order order = analysis.axes.of(variable);
    if (!shape || shape->empty())
        return shape ? "one number" : "unknown";
    // The space in an axis doesn't break.
    return join(sequence(0, shape->size()), ", ", [&](size_t axis) {
        return (axis < order.size() && !order[axis].empty() ? order[axis] + "\u00a0" : "") + (*shape)[axis].toString();
    });
}

std::string storedTypeOf(const Graph& graph, VariableId variable)
{
    const Node* producer = graph.producer(variable);
    const auto quantization = quantizationOf(graph, dequantizes(producer) ? producer->input(0) : variable);
    return std::string(nameOf(quantization ? quantization->stored : graph.info(variable).type));
}

/// The axes that an operator works along, by their names. Empty where one has no name.
std::string namedAxesOf(const Analysis& analysis, const Node& node)
{
    const Attributes attributes = attributesOf(node.op);
    const AttributeValue* value = findAttribute(attributes, findAttribute(attributes, "axis") ? "axis" : "axes");
    const auto* one = std::get_if<int64_t>(value);
    const auto* several = std::get_if<Dims>(value);
    const Order order = node.input(0) == VariableId::None ? Order() : analysis.axes.of(node.input(0));
    const auto rank = static_cast<int64_t>(order.size());
    std::set<std::string> names;
    for (const int64_t axis : one != nullptr ? Dims{*one} : several != nullptr ? *several : Dims())
        names.insert(axis >= -rank && axis < rank ? order[static_cast<size_t>((axis + rank) % rank)] : "");
    return names.contains("") ? "" : join(std::vector(names.begin(), names.end()), ", ");
}

NodeSettings settingsWithOperands(const Analysis& analysis, const Node& node, std::set<NodeId>& absorbed)
{
    const Graph& graph = analysis.canonical;
    NodeSettings settings = settingsOf(graph, node, absorbed);
    if (const std::string axes = namedAxesOf(analysis, node); !axes.empty())
        settings["along"] = axes;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        const Tensor* constant = node.inputs[i] == VariableId::None ? nullptr : graph.constant(node.inputs[i]);
        // Either operand of a sum or a product may be the constant.
        if (constant != nullptr && constant->count() == 1 && isFloat(constant->type()))
            settings[isOneOf(node.op.name(), {"add", "mul"}) ? "constant" : node.op.inputRole(i)] =
                displayReal(constant->reals().front());
    }
    return settings;
}

/// One format may keep as a float64 what another keeps as a float32.
bool isSameSetting(const std::string& first, const std::string& second)
{
    const auto x = parseReal(first);
    const auto y = parseReal(second);
    return first == second || (x && y && !parseInteger(first) && static_cast<float>(*x) == static_cast<float>(*y));
}

class AttributeLister {
public:
    AttributeLister(const Comparison& comparison, const Twins& twins) : comparison_(comparison), twins_(twins) {}

    std::vector<AttributePair> list() &&
    {
        addNodes();
        addResult();
        addParts();
        for (AttributePair& row : rows_)
            row = {printable(row.name), printable(row.a), printable(row.b), row.differs, row.isHeading};
        return std::move(rows_);
    }

private:
    void addNodes()
    {
        const auto add = [&](const char* name, const auto& spell) {
            const auto listOf = [&](const Analysis* analysis, const std::vector<NodeId>& nodes) {
                return join(nodes, ", ", [&](NodeId id) { return spell(analysis->source.node(id)); });
            };
            rows_.push_back({name, listOf(comparison_.a.get(), twins_.a), listOf(comparison_.b.get(), twins_.b)});
        };
        add("Name", [](const Node& node) { return labelOf(node); });
        if (comparison_.a == nullptr && !twins_.matches.empty())
            rows_.back().a = twins_.matches.back()->variableA;
        add("Operator", [](const Node& node) { return std::string(node.op.name()); });
    }

    void addResult()
    {
        // A layer may be matched at a result inside it.
        const VariableMatch match = twins_.matches.empty() ? VariableMatch() : *twins_.matches.back();
        const auto resultOf = [](const Analysis* analysis, const std::vector<NodeId>& nodes, VariableId id) {
            if (nodes.empty())
                return VariableId::None;
            id = analysis->canonical.find(id) != nullptr ? id : analysis->source.node(nodes.back()).output();
            return analysis->canonical.find(id) != nullptr ? finishedFormOf(analysis->canonical, id) : VariableId::None;
        };
        const VariableId inA = resultOf(comparison_.a.get(), twins_.a, match.idA);
        const VariableId inB = resultOf(comparison_.b.get(), twins_.b, match.idB);
        AttributePair shape{"Result"};
        AttributePair type{"Type"};
        if (inA != VariableId::None) {
            shape.a = spellNamedShape(*comparison_.a, inA);
            type.a = storedTypeOf(comparison_.a->canonical, inA);
        }
        if (inB != VariableId::None) {
            shape.b = spellNamedShape(*comparison_.b, inB);
            type.b = storedTypeOf(comparison_.b->canonical, inB);
        }
        if (inA != VariableId::None && inB != VariableId::None) {
            const auto others = extentsByName(*comparison_.b, inB);
            for (const auto& [name, extent] : extentsByName(*comparison_.a, inA)) {
                const auto other = others.find(name);
                shape.differs = shape.differs || (other != others.end() && extent.isNumber() &&
                                                  other->second.isNumber() && extent.differsFrom(other->second));
            }
            type.differs = type.a != type.b;
        }
        rows_.insert(rows_.end(), {shape, type});
    }

    void addParts()
    {
        struct Described {
            const Node* node;
            NodeSettings settings;
        };
        const auto describe = [](const Analysis* analysis, const Node* node, std::set<NodeId>& absorbed) {
            return Described{node, node == nullptr ? NodeSettings() : settingsWithOperands(*analysis, *node, absorbed)};
        };
        std::set<NodeId> padsOfA;
        std::set<NodeId> padsOfB;
        std::vector<std::pair<Described, Described>> parts;
        for (const auto& [inA, inB] : pairedParts(comparison_, twins_))
            parts.emplace_back(describe(comparison_.a.get(), inA, padsOfA),
                               describe(comparison_.b.get(), inB, padsOfB));
        const bool blamesOperator = twins_.difference != nullptr && twins_.difference->cause == Cause::Operator;
        for (const auto& [a, b] : parts) {
            const bool isInA = a.node != nullptr && !padsOfA.contains(a.node->id);
            const bool isInB = b.node != nullptr && !padsOfB.contains(b.node->id);
            if (!isInA && !isInB)
                continue;
            rows_.push_back({"Computes", isInA ? std::string(a.node->op.name()) : "",
                             isInB ? std::string(b.node->op.name()) : "", blamesOperator && isInA != isInB, true});
            addSettings(isInA ? a.settings : NodeSettings(), isInB ? b.settings : NodeSettings());
        }
    }

    void addSettings(const NodeSettings& a, const NodeSettings& b)
    {
        std::map<std::string, AttributePair> rows;
        for (const auto& [name, value] : a)
            rows[name].a = value;
        for (const auto& [name, value] : b)
            rows[name].b = value;
        for (const auto& [name, row] : rows)
            rows_.push_back({name, row.a, row.b, a.contains(name) && b.contains(name) && !isSameSetting(row.a, row.b)});
    }

    const Comparison& comparison_;
    const Twins& twins_;
    std::vector<AttributePair> rows_;
};

} // namespace

std::vector<AttributePair> attributePairsOf(const Comparison& comparison, const Twins& twins)
{
    return AttributeLister(comparison, twins).list();
}

} // namespace axiscope::compare
