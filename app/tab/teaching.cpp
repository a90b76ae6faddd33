#include "app/tab/teaching.h"

#include "app/commands/command_list.h"
#include "app/commands/note_commands.h"
#include "app/tab/panels.h"
#include "app/tab/shown_model.h"
#include "app/workspace/playground.h"
#include "app/workspace/work_states.h"
#include "app/workspace/workspace_commands.h"
#include "views/teaching/notes_panel.h"
#include "views/teaching/playground_panel.h"

namespace axiscope {

Teaching::Teaching(ShownModel& shown, Panels& panels, WorkspaceCommands& workspace, WorkStates& states, QWidget* window)
    : QObject(window),
      shown_(shown),
      panels_(panels),
      workspace_(workspace),
      states_(states),
      notes_(new NoteCommands(shown.document(), workspace, states, window))
{
    panels.add("notes", tr("Notes"), notes_->panel(), PanelPlace::Left);
    notes_->showNotes();
    connect(&workspace, &WorkspaceCommands::opened, this, &Teaching::showWorkspace);
    connect(notes_, &NoteCommands::turned, this, &Teaching::showNote);
}

void Teaching::addActions(CommandList& commands, QMenu* menu)
{
    notes_->addActions(commands, menu);
    connect(notes_, &NoteCommands::turned, this, [&commands] { commands.update(); });
}

bool Teaching::isUnreadable() const
{
    return isPlayground() && playground_->panel()->isUnreadable();
}

void Teaching::showTheme()
{
    notes_->showNotes();
}

void Teaching::showWorkspace()
{
    const Workspace& workspace = workspace_.workspace();
    if (workspace.text) {
        playground_ = new Playground(shown_.document(), workspace_, states_, this);
        panels_.add("playground", tr("Playground"), playground_->panel(), PanelPlace::Left);
    }
    if (workspace.text || workspace.isLesson())
        panels_.setMode(WorkMode::Learn);
    states_.restore(workspace.firstState());
    if (workspace.isLesson())
        notes_->turnTo(0);
    else
        notes_->showNotes();
}

void Teaching::showNote()
{
    shown_.canvas().setTags(notes_->tags());
    // Only these read their shapes from the concealed snapshot.
    const QStringList discreet{"graph", "notes", "outline", "window", "attributes", "reference", "text"};
    panels_.lockAllBut(notes_->hiddenNode() == NodeId::None ? QStringList() : discreet,
                       tr("It would give the answer away."));
    shown_.hideShapesFrom(notes_->hiddenNode());
}

} // namespace axiscope
