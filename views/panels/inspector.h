#pragma once

#include "core/diagram/cost_report.h"
#include "core/edits/edit_text.h"
#include "views/canvas/canvas.h"

#include <QTreeWidget>

namespace axiscope {

struct WideRow;

/// Lists everything about the selection, or about the model when nothing is selected.
class Inspector : public QTreeWidget {
    Q_OBJECT

public:
    explicit Inspector(QWidget* parent = nullptr);

    /// Without a `total`, the model's cost is not shown, and without the snapshot's `report`, no layers and shares.
    void showSelection(const ModelSnapshot& snapshot, const Selection& selection, const std::optional<Cost>& total,
                       const CostSizes& sizes, const CostReport* report = nullptr);

Q_SIGNALS:
    /// Unless the edit names a variable, it is meant for one of `origins`, which are nodes of the file.
    void edited(const std::vector<axiscope::NodeId>& origins, const axiscope::EditText& edit);
    void variableActivated(axiscope::VariableId variable);
    void nodeChosen(const axiscope::NodePlace& place);
    /// For the selected card.
    void openRequested();

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void showModel(const ModelSnapshot& snapshot, const std::optional<Cost>& total, const CostReport* report);
    void showNode(const ModelSnapshot& snapshot, const Node& node);
    void showVariable(const ModelSnapshot& snapshot, const Variable& variable);
    void addAttributes(const ModelSnapshot& snapshot, const Node& node);
    static void makeEditable(QTreeWidgetItem* row, const std::string& attribute);
    void addSection(const QString& title);
    QTreeWidgetItem* addRow(const QString& key, const std::string& value);
    void addVariable(const ModelSnapshot& snapshot, const std::string& role, VariableId variable);
    void addShape(const QString& key, const std::string& name, const ShapeLabel& label);
    void addCost(const Cost& cost);
    // In inspector_groups.cpp.
    void showLayer(const ModelSnapshot& snapshot, const Selection& selection);
    void showGroup(const ModelSnapshot& snapshot, const Selection& selection, const CostReport* report);
    QTreeWidgetItem* addWideRow(const QString& text, const WideRow& row);
    void addHeading(const std::string& title, const std::string& note);
    void addTableHead(const QString& title, const WideRow& columns);
    void addOpenButton(const QString& text);
    void addEnds(const ModelSnapshot& snapshot, const Outline& outline, size_t group);
    void addAttention(const ModelSnapshot& snapshot, const Outline& outline, size_t group);
    void addLayers(const CostReport& report, const std::vector<size_t>& layers);
    void addKinds(const QString& title, const CostReport& report, const std::vector<size_t>& layers);
    void makeLink(QTreeWidgetItem* row, int column, const Node& node);
    void follow(QTreeWidgetItem* row);

    /// What an edited row is about: one of these nodes, or else the variable.
    std::vector<NodeId> origins_;
    VariableId variable_ = VariableId::None;
    CostSizes sizes_;
    std::map<const QTreeWidgetItem*, NodePlace> links_;
};

} // namespace axiscope
