#pragma once

#include <QObject>

class QMenu;

namespace axiscope {

class CellsPanel;
class CommandList;
class NoteCommands;
class Panels;
class Playground;
class ShownModel;
class WindowPanel;
class WorkspaceCommands;
class WorkStates;

/// Puts a workspace's notes and its playground into a tab, hides what a note asks the class to predict, and makes the
/// pictures large in the mode Learn.
class Teaching : public QObject {
    Q_OBJECT

public:
    Teaching(ShownModel& shown, Panels& panels, WindowPanel& picture, WorkspaceCommands& workspace, WorkStates& states,
             QWidget* window);

    void addActions(CommandList& commands, QMenu* menu);
    bool isPlayground() const { return playground_ != nullptr; }
    /// The playground's text has an error.
    bool isUnreadable() const;
    void showTheme();

Q_SIGNALS:
    /// An index into `lessons`.
    void lessonChosen(size_t lesson);
    void playgroundRequested();

private:
    void showWorkspace();
    void showNote();
    void showCells();

    ShownModel& shown_;
    Panels& panels_;
    WorkspaceCommands& workspace_;
    WorkStates& states_;
    NoteCommands* notes_;
    CellsPanel* cells_;
    Playground* playground_ = nullptr;
};

} // namespace axiscope
