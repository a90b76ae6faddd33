#include "views/canvas/web_subjects.h"

#include "core/ir/code_line.h"
#include "core/ir/traversal.h"
#include "core/model/named_problems.h"
#include "views/qt_text.h"

namespace axiscope {
namespace {

constexpr size_t mostListedOnWebPage = 60;

} // namespace

WebSubjects::WebSubjects(const ViewedModel& model, const Progress& progress) : model_(model)
{
    const std::vector<NodeId> nodes = scheduleAtEveryDepth(model.snapshot.graph());
    for (size_t i = 0; i < nodes.size(); ++i) {
        progress.report(i, nodes.size());
        if (const Node& node = model.snapshot.graph().node(nodes[i]); !isSpelledConstant(model.snapshot, node))
            addNode(node);
    }
}

int WebSubjects::indexOf(NodeId node) const
{
    const auto found = nodes_.find(node);
    return found == nodes_.end() ? -1 : found->second;
}

int WebSubjects::textIndex(std::string_view text)
{
    constexpr size_t longestText = 1000;
    const auto [entry, isNew] = textIndices_.try_emplace(std::string(text), static_cast<int>(texts_.size()));
    if (isNew)
        texts_.append(qt(printable(text.substr(0, longestText))) + (text.size() > longestText ? "…" : ""));
    return entry->second;
}

void WebSubjects::addRow(QJsonArray& rows, std::string_view key, std::string_view value, std::string_view note)
{
    for (const std::string_view text : {key, value, note})
        rows.append(textIndex(text));
}

void WebSubjects::addVariable(QJsonArray& rows, std::string_view role, VariableId variable)
{
    if (variable != VariableId::None)
        addRow(rows, role, shapeLabelOf(model_.snapshot, variable).toString(),
               model_.snapshot.graph().variable(variable).name);
}

void WebSubjects::addCost(QJsonArray& rows, const Cost& cost)
{
    if (cost.parameters > 0)
        addRow(rows, "Parameters", withThousands(cost.parameters));
    if (cost.multiplyAdds.isNumber() && !cost.multiplyAdds.isSameAs(0))
        addRow(rows, "Multiply-adds", spellAmount(cost.multiplyAdds));
}

void WebSubjects::addNode(const Node& node)
{
    const ModelSnapshot& snapshot = model_.snapshot;
    QJsonArray rows;
    if (const auto remark = model_.remarks.find(node.id); remark != model_.remarks.end())
        addRow(rows, "Agreement", remark->second.agreement.toStdString());
    if (const auto problem = problemOf(snapshot, node))
        addRow(rows, "Problem", problem->cause + " " + problem->remedy);
    if (const auto window = snapshot.windowOf(node)) {
        for (std::string_view key = "Window"; const std::string& line : describeWindow(*window))
            addRow(rows, std::exchange(key, {}), line);
    }
    Attributes attributes = attributesOf(node.op);
    // Lines of the author's source code are not for passing on.
    eraseAttribute(attributes, codeLineAttribute);
    for (const Attribute& attribute : attributes)
        addRow(rows, attribute.name, displayAttribute(attribute.value));
    for (size_t i = 0; i < std::min(node.inputs.size(), mostListedOnWebPage); ++i) {
        const std::string role = snapshot.roleOfInput(node, i);
        addVariable(rows, role.empty() ? fmt::format("Input {}", i) : "Input " + role, node.inputs[i]);
    }
    for (size_t i = 0; i < std::min(node.outputs.size(), mostListedOnWebPage); ++i)
        addVariable(rows, node.outputs.size() == 1 ? "Output" : fmt::format("Output {}", i), node.outputs[i]);
    if (std::max(node.inputs.size(), node.outputs.size()) > mostListedOnWebPage)
        addRow(rows, "In all", counted(node.inputs.size(), "input") + ", " + counted(node.outputs.size(), "output"));
    addCost(rows, snapshot.costOf(node));
    nodes_[node.id] = static_cast<int>(subjects_.size());
    subjects_.append(QJsonArray{textIndex(node.op.name()), textIndex(labelOf(node)), rows});
}

int WebSubjects::subjectOf(const Diagram& diagram, size_t card)
{
    const Diagram::Card& own = diagram.cards[card];
    if (const int node = indexOf(own.node); node >= 0)
        return node;
    const std::span<const NodeId> nodes = diagram.nodesOf(card);
    const auto [entry, isNew] =
        cards_.try_emplace({own.kind, diagram.body(), diagram.anchorOf(card), own.title, nodes.size()},
                           static_cast<int>(subjects_.size()));
    if (!isNew)
        return entry->second;
    QJsonArray rows;
    for (const std::string& line : own.lines)
        addRow(rows, {}, line);
    if (own.isEnd()) {
        addVariable(rows, "Shape", own.variable);
        const std::string_view kind = own.kind == Diagram::Card::Kind::Input ? "Input" : "Output";
        subjects_.append(QJsonArray{textIndex(kind), textIndex(own.title), rows});
        return entry->second;
    }
    if (own.repeats > 1)
        addRow(rows, "Repeats", counted(own.repeats, "block"));
    addRow(rows, "Nodes", withThousands(std::ssize(nodes)));
    for (const ShapeLabel& output : own.outputs)
        addVariable(rows, "Output", output.variable);
    addCost(rows, model_.snapshot.costOf(nodes));
    subjects_.append(QJsonArray{textIndex(own.title), textIndex(own.name), rows, indexOf(diagram.anchorOf(card))});
    return entry->second;
}

QJsonObject WebSubjects::toJson(const WebSubjects* other) const
{
    QJsonArray twins;
    for (const auto& [node, remark] : model_.remarks) {
        if (other != nullptr && other->indexOf(remark.twin) >= 0)
            twins.append(QJsonArray{indexOf(node), other->indexOf(remark.twin)});
    }
    QJsonArray faults;
    for (const NodeId node : model_.faults)
        faults.append(indexOf(node));
    return {{"title", qt(printable(model_.title))},
            {"texts", texts_},
            {"subjects", subjects_},
            {"twins", twins},
            {"faults", faults}};
}

} // namespace axiscope
