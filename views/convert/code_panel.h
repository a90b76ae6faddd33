#pragma once

#include "core/backends/folder/folder.h"

#include <QWidget>

class QComboBox;
class QHBoxLayout;
class QLabel;
class QStackedLayout;

namespace axiscope {

class CodeLines;

/// What the Code and Memory panels share: a bar above a view of the generated code, or the reason why there is none.
/// Nodes are those of the plan's graph.
class GeneratedPanel : public QWidget {
    Q_OBJECT

public:
    /// For the widgets that choose the backend.
    QHBoxLayout* bar() const { return bar_; }
    /// `fixedSizes` are those that the backend needed and the model leaves open, in words.
    void showCode(const std::shared_ptr<const code::Generated>& generated, const QString& fixedSizes = {});
    void showObstacle(const QString& message);
    /// The first is the one to bring into sight.
    virtual void select(const std::vector<NodeId>& nodes) = 0;

Q_SIGNALS:
    void nodeChosen(axiscope::NodeId node);
    void shown();

protected:
    explicit GeneratedPanel(QWidget* view);
    void showEvent(QShowEvent* event) override;
    virtual void refresh() = 0;

    /// Null while there is an obstacle.
    const code::Generated* generated() const { return generated_.get(); }
    void setSummary(const QString& text);

private:
    std::shared_ptr<const code::Generated> generated_;
    QString fixedSizes_;
    QHBoxLayout* bar_;
    QLabel* summary_;
    QLabel* obstacle_;
    QStackedLayout* pages_;
};

/// A backend's source, tied to the graph in both directions.
class CodePanel : public GeneratedPanel {
    Q_OBJECT

public:
    CodePanel();
    void select(const std::vector<NodeId>& nodes) override;

private:
    explicit CodePanel(CodeLines* lines);
    void refresh() override;
    const code::GeneratedFile* file() const;
    void showFile();
    void mark(bool reveal);
    void chooseLine(size_t line);

    CodeLines* lines_;
    QComboBox* files_;
    std::vector<NodeId> selected_;
    /// The nodes of the line that was clicked. When one of them is then selected, the view doesn't scroll.
    std::vector<NodeId> clicked_;
};

} // namespace axiscope
