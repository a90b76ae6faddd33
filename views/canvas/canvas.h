#pragma once

#include "core/run/trace.h"
#include "views/canvas/graph_view.h"

namespace axiscope {

class Job;

/// A node, or an input or output of a graph, or nothing.
struct Selection {
    NodeId node = NodeId::None;
    VariableId variable = VariableId::None;
};

/// The graph of a stage: lays it out in the background, enters bodies, and marks what happened to its nodes.
class Canvas : public QWidget {
    Q_OBJECT

public:
    explicit Canvas(QWidget* parent = nullptr);

    /// `effect` is what the steps that led here did. With `follow`, the view moves to it.
    void showStage(const Stage& stage, const StepEffect& effect, bool follow);
    void setTrace(std::shared_ptr<const Trace> trace);
    /// Selects what stands for a node of the file, entering its body if need be.
    void goToOrigin(NodeId origin);
    /// Selects the next card whose operator, name or shape has this text. False if there is none.
    bool findNext(const QString& text);

    GraphView* view() const { return view_; }
    /// The stage that is on the screen, which may lag behind the last one asked for. The selection refers to it.
    Stage shownStage() const { return view_->scene() ? view_->scene()->stage : Stage(); }
    Selection selection() const;

Q_SIGNALS:
    void selectionChanged();

private:
    void showBody(BodyId body);
    void arrive(const std::shared_ptr<const Scene>& scene);
    void enter(size_t card);
    void leave();
    void updateMarks();
    void updateTrail();

    GraphView* view_;
    QWidget* trail_;
    Job* layout_;
    Stage stage_;
    StepEffect effect_;
    std::shared_ptr<const Trace> trace_;
    BodyId body_ = BodyId::Main;
    bool follow_ = false;
    NodeId wantedOrigin_ = NodeId::None;
};

} // namespace axiscope
