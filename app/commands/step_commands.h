#pragma once

#include "app/document/document.h"

#include <QTimer>

class QAction;
class QMenu;
class QToolBar;

namespace axiscope {

class Canvas;
class ChangePanel;
class CommandList;
class Panels;
class StepsPanel;

/// Everything by which the user goes through the history and changes the passes: the panels, the menu and the play.
class StepCommands : public QObject {
    Q_OBJECT

public:
    StepCommands(Document& document, Canvas& canvas, Panels& panels, QObject* parent);

    void addBelowSteps(QWidget* row);
    void addActions(CommandList& commands, QMenu* menu);

private:
    void connectPanel();
    void addMoves(CommandList& commands, QMenu* menu, QToolBar* bar);
    void addPipelineActions(CommandList& commands, QMenu* menu);
    void showHistory();
    void showSnapshot();
    void advise();
    void apply(const Advice& advice);
    /// Moves the cursor for the user, which stops the automatic play.
    void move(const Document::Move& move);
    void changeEntry(size_t id, const std::function<void(Pipeline&, size_t index)>& change);
    /// The pass at the cursor, if the user may change it.
    std::optional<size_t> currentPass() const;
    /// The pass after which a rule that is applied by hand comes.
    size_t passBeforeAdvice() const;

    void setPlaying(bool isPlaying);
    void playOn();

    Document& document_;
    Canvas& canvas_;
    Panels& panels_;
    StepsPanel* steps_;
    std::array<ChangePanel*, 2> changes_;
    Job* advising_;
    QAction* play_ = nullptr;
    QTimer* timer_;
    /// The automatic play took the step at the cursor, and so has to stop if that step's check fails.
    bool hasPlayed_ = false;
};

} // namespace axiscope
