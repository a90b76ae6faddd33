#pragma once

#include "views/canvas/web_page.h"

#include <QJsonArray>
#include <QJsonObject>

namespace axiscope {

/// What a web page can find and describe of one model: its nodes, and the cards that are no node, such as blocks and
/// inputs. The types at the top of resources/page/viewer.mjs give the form of the JSON.
class WebSubjects {
public:
    WebSubjects(const ViewedModel& model, const Progress& progress);

    /// -1 for a node that is not listed.
    int indexOf(NodeId node) const;
    /// The subject that a card stands for. It is added if it is new.
    int subjectOf(const Diagram& diagram, size_t card);
    /// `other` is the model that has the twins, if any.
    QJsonObject toJson(const WebSubjects* other) const;

private:
    void addNode(const Node& node);
    void addRow(QJsonArray& rows, std::string_view key, std::string_view value, std::string_view note = {});
    void addVariable(QJsonArray& rows, std::string_view role, VariableId variable);
    void addCost(QJsonArray& rows, const Cost& cost);
    /// Shapes and attributes repeat, so each text is stored once.
    int textIndex(std::string_view text);

    const ViewedModel& model_;
    QJsonArray subjects_;
    QJsonArray texts_;
    std::unordered_map<std::string, int> textIndices_;
    std::unordered_map<NodeId, int> nodes_;
    /// A card that several levels have is one subject.
    std::map<std::tuple<Diagram::Card::Kind, BodyId, NodeId, std::string, size_t>, int> cards_;
};

} // namespace axiscope
