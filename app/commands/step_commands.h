#pragma once

#include "app/document/document.h"

#include <QTimer>

class QAction;
class QLabel;
class QMenu;

namespace axiscope {

class Canvas;
class ChangePanel;
class CommandList;
class Panels;
class StepsList;
class StepsPanel;

/// Everything by which the user goes through the history and changes the passes: the panels, the menu and the play.
class StepCommands : public QObject {
    Q_OBJECT

public:
    /// `target` ends the pipeline.
    StepCommands(Document& document, Canvas& canvas, Panels& panels, QWidget* target, QObject* parent);

    /// A row that appears in Inspect while the graph is not the source's.
    QWidget* notice() const { return notice_; }
    void addActions(CommandList& commands, QMenu* menu);

private:
    void connectPanel();
    void addMoves(CommandList& commands, QMenu* menu);
    void addPipelineActions(CommandList& commands, QMenu* menu);
    void showHistory();
    void showSnapshot();
    void buildNotice();
    void showNotice();
    void advise();
    void apply(const Advice& advice);
    /// Moves the cursor for the user, which stops the automatic play.
    void move(const Document::Move& move);
    /// Unlike other moves, it stays in Inspect.
    void goToSource();
    /// By one rewrite. A pass of lowering counts as one until the user opens it.
    Document::Move oneStep(bool forwards) const;
    /// Inspect has no place for steps, so it gives way to Convert.
    void leaveInspect();
    void changeEntry(size_t id, const std::function<void(Pipeline&, size_t index)>& change);
    /// The pass at the cursor, if the user may change it.
    std::optional<size_t> currentPass() const;
    /// Where the current pass goes when it is moved: past the next listed one, or else as far as it can.
    std::optional<size_t> neighbourPass(int direction) const;
    /// The pass after which a rule that is applied by hand comes.
    size_t passBeforeAdvice() const;

    void setPlaying(bool isPlaying);
    void playOn();

    Document& document_;
    Canvas& canvas_;
    Panels& panels_;
    StepsPanel* steps_;
    StepsList* list_;
    std::array<ChangePanel*, 2> changes_;
    QWidget* notice_;
    QLabel* noticeText_;
    Job* advising_;
    QAction* play_ = nullptr;
    QTimer* timer_;
    /// The automatic play took the step at the cursor, and so has to stop if that step's check fails.
    bool hasPlayed_ = false;
};

} // namespace axiscope
