#include "app/tab/teaching.h"

#include "app/commands/note_commands.h"
#include "app/document/document.h"
#include "app/panels/command_list.h"
#include "app/panels/panels.h"
#include "app/panels/shown_model.h"
#include "app/workspace/playground.h"
#include "app/workspace/work_states.h"
#include "app/workspace/workspace_commands.h"
#include "core/workspace/lessons.h"
#include "views/panels/window_panel.h"
#include "views/teaching/cells_panel.h"
#include "views/teaching/notes_panel.h"
#include "views/teaching/playground_panel.h"

namespace axiscope {

Teaching::Teaching(ShownModel& shown, Panels& panels, WindowPanel& picture, WorkspaceCommands& workspace,
                   WorkStates& states, QWidget* window)
    : QObject(window),
      shown_(shown),
      panels_(panels),
      workspace_(workspace),
      states_(states),
      notes_(new NoteCommands(shown.document(), workspace, states, window)),
      cells_(new CellsPanel)
{
    panels.add("notes", tr("Notes"), notes_->panel(), PanelPlace::Left);
    panels.add("cells", tr("Cells"), cells_, PanelPlace::Right);
    panels.setSuitable("cells", false);
    states.includePartsOf(picture);
    notes_->showNotes();
    connect(&panels, &Panels::modeChanged, this, [this, &picture, wasLearning = false]() mutable {
        const bool isLearning = panels_.mode() == WorkMode::Learn;
        picture.setLarge(isLearning);
        // The graph has moved between the centre and the side.
        if (std::exchange(wasLearning, isLearning) != isLearning && shown_.document().isOpen())
            states_.showAsMuchAsFits();
    });
    for (const auto changed : {&ShownModel::selectionChanged, &ShownModel::traceChanged})
        connect(&shown, changed, this, &Teaching::showCells);
    connect(notes_, &NoteCommands::lessonChosen, this, [this](size_t lesson) {
        if (lesson < lessons.size())
            Q_EMIT lessonChosen(lesson);
        else
            Q_EMIT playgroundRequested();
    });
    connect(&workspace, &WorkspaceCommands::opened, this, &Teaching::showWorkspace);
    connect(notes_, &NoteCommands::turned, this, &Teaching::showNote);
}

void Teaching::addActions(CommandList& commands, QMenu* menu)
{
    notes_->addActions(commands, menu);
    for (const char* id : {"graph", "edits"})
        panels_.addToggle(commands, notes_->panel()->menu(), {id});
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
    const QStringList discreet{"graph", "notes", "outline", "window", "attributes", "reference", "text", "cells"};
    panels_.lockAllBut(notes_->hiddenNode() == NodeId::None ? QStringList() : discreet,
                       tr("It would give the answer away."));
    shown_.hideShapesFrom(notes_->hiddenNode());
}

void Teaching::showCells()
{
    const Document& document = shown_.document();
    panels_.setSuitable("cells", cells_->showNode(document.snapshot(), shown_.canvas().selection().node,
                                                  document.trace(), shown_.concealed()));
}

} // namespace axiscope
