#pragma once

#include "core/compare/comparison.h"

#include <QWidget>

class QBoxLayout;
class QTreeWidget;

namespace axiscope {

/// Lists a comparison's differences, and explains the chosen one with its pictures.
class DifferencesPanel : public QWidget {
    Q_OBJECT

public:
    explicit DifferencesPanel(QWidget* parent = nullptr);

    /// Lists the differences, and chooses the first. Null empties it.
    void showComparison(std::shared_ptr<const compare::Comparison> comparison);
    /// Shows the difference at this node of B, if there is one.
    void follow(NodeId inB);

Q_SIGNALS:
    /// Nodes of the files, either of which may be none.
    void nodesChosen(axiscope::NodeId inA, axiscope::NodeId inB);
    void repairChosen(size_t difference);

private:
    void showEntry(int row);
    void addDifference(size_t index);
    void addRepair(size_t index);
    void addOverview();
    void addHeading(const QString& text);

    std::shared_ptr<const compare::Comparison> comparison_;
    QTreeWidget* list_;
    QBoxLayout* details_;
};

} // namespace axiscope
