#pragma once

#include "core/workspace/workspace.h"

#include <QObject>

#include <deque>

namespace axiscope {

class Canvas;
class Document;
class Panels;
class WindowPanel;

/// Describes what a tab shows as a `WorkState`, and brings it back to one.
class WorkStates : public QObject {
    Q_OBJECT

public:
    WorkStates(Document& document, Canvas& canvas, Panels& panels, QObject* parent);

    /// In the mode Learn, the parts under its picture count as panels.
    void includePartsOf(WindowPanel& picture) { picture_ = &picture; }
    WorkState present() const;
    /// Other edits are replaced in one step that can be undone.
    void restore(const WorkState& state);
    /// These two wait until the graph is drawn.
    void goToNode(const std::string& reference);
    void showAsMuchAsFits();
    void raisePanels(const std::vector<std::string>& ids);
    /// None if a later reading of the file has lost it.
    NodeId nodeNamed(const std::string& reference) const;
    bool isRestoring() const { return !remaining_.empty(); }

private:
    const Graph& fileGraph() const;
    void restoreView(const WorkState::View& view);
    void fitGraph();
    void later(const std::function<void()>& step);
    void continueRestoring();

    Document& document_;
    Canvas& canvas_;
    Panels& panels_;
    WindowPanel* picture_ = nullptr;
    /// Each waits for the jobs that the one before has started.
    std::deque<std::function<void()>> remaining_;
};

} // namespace axiscope
