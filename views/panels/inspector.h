#pragma once

#include "core/edits/edit_text.h"
#include "core/model/cost_sizes.h"
#include "views/canvas/canvas.h"

#include <QTreeWidget>

namespace axiscope {

/// Lists everything about the selection, or about the model when nothing is selected.
class Inspector : public QTreeWidget {
    Q_OBJECT

public:
    explicit Inspector(QWidget* parent = nullptr);

    /// Without a `total`, the model's cost is not shown.
    void showSelection(const ModelSnapshot& snapshot, const Selection& selection, const std::optional<Cost>& total,
                       const CostSizes& sizes);

Q_SIGNALS:
    /// Unless the edit names a variable, it is meant for one of `origins`, which are nodes of the file.
    void edited(const std::vector<axiscope::NodeId>& origins, const axiscope::EditText& edit);
    void variableActivated(axiscope::VariableId variable);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void showModel(const ModelSnapshot& snapshot, const std::optional<Cost>& total);
    void showNode(const ModelSnapshot& snapshot, const Node& node);
    void showGroup(const ModelSnapshot& snapshot, const Outline& outline, size_t group);
    void showVariable(const ModelSnapshot& snapshot, const Variable& variable);
    void addAttributes(const ModelSnapshot& snapshot, const Node& node);
    static void makeEditable(QTreeWidgetItem* row, const std::string& attribute);
    void addSection(const QString& title);
    QTreeWidgetItem* addRow(const QString& key, const std::string& value);
    void addVariable(const ModelSnapshot& snapshot, const std::string& role, VariableId variable);
    void addShape(const QString& key, const std::string& name, const ShapeLabel& label);
    void addCost(const Cost& cost);

    /// What an edited row is about: one of these nodes, or else the variable.
    std::vector<NodeId> origins_;
    VariableId variable_ = VariableId::None;
    CostSizes sizes_;
};

} // namespace axiscope
