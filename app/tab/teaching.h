#pragma once

#include <QObject>

class QMenu;

namespace axiscope {

class CommandList;
class NoteCommands;
class Panels;
class Playground;
class ShownModel;
class WorkspaceCommands;
class WorkStates;

/// Puts a workspace's notes and its playground into a tab, and hides what a note asks the class to predict.
class Teaching : public QObject {
    Q_OBJECT

public:
    Teaching(ShownModel& shown, Panels& panels, WorkspaceCommands& workspace, WorkStates& states, QWidget* window);

    void addActions(CommandList& commands, QMenu* menu);
    bool isPlayground() const { return playground_ != nullptr; }
    /// The playground's text has an error.
    bool isUnreadable() const;
    void showTheme();

private:
    void showWorkspace();
    void showNote();

    ShownModel& shown_;
    Panels& panels_;
    WorkspaceCommands& workspace_;
    WorkStates& states_;
    NoteCommands* notes_;
    Playground* playground_ = nullptr;
};

} // namespace axiscope
