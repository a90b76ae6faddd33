// The menus and the tools of a model's tab.
#include "app/commands/edit_commands.h"
#include "app/commands/export_commands.h"
#include "app/commands/file_commands.h"
#include "app/commands/graph_commands.h"
#include "app/commands/run_commands.h"
#include "app/commands/step_commands.h"
#include "app/document/document.h"
#include "app/main_window.h"
#include "app/panels/panels.h"
#include "app/tab/model_tab.h"
#include "app/tab/teaching.h"
#include "app/window_commands.h"
#include "app/workspace/workspace_commands.h"
#include "views/canvas/canvas.h"
#include "views/canvas/canvas_bar.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/reading_dialog.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/widgets.h"

namespace axiscope {

void ModelTab::buildMenus()
{
    buildFileMenu();
    buildEditMenu();
    buildViewMenu();
    QMenu* go = menus()->addMenu(tr("&Go"));
    graph_->addToGo(go);
    go->addSeparator();
    panels_->addFocusCommands(commands_, go);
    steps_->addActions(commands_, menus()->addMenu(tr("&Passes")));
    addTool(runs_->addActions(commands_, menus()->addMenu(tr("&Run"))), "media-playback-start");
    QMenu* teach = menus()->addMenu(tr("&Teach"));
    window_.commands().addTeaching(teach);
    teaching_->addActions(commands_, teach);
    window_.commands().addHelp(menus()->addMenu(tr("&Help")));
}

void ModelTab::save()
{
    if (teaching_->isPlayground())
        saveWorkspace();
    else
        files_->save(workspace_->isInUse() ? FileCommands::Saving::Copy : FileCommands::Saving::Model);
}

void ModelTab::saveWorkspace()
{
    if (teaching_->isUnreadable())
        Q_EMIT document_->failed(tr("The text has an error, so it can't be saved yet."));
    else
        workspace_->save();
}

void ModelTab::buildFileMenu()
{
    const auto hasFile = [this] { return isOpen() && !teaching_->isPlayground(); };
    const auto chooseReading = [this] {
        auto* dialog = new ReadingDialog(*document_->analysis().model, this);
        connect(dialog, &ReadingDialog::chosen, this, [this](const ReadOptions& options) {
            files_->whenSafeToLeave([this, options] { document_->open(document_->path(), {}, options); });
        });
        openDialog(dialog);
    };
    QMenu* file = menus()->addMenu(tr("&File"));
    addTool(window_.commands().addOpening(file), "folder-open");
    commands_.add(
        file, "compareWith", tr("Co&mpare With…"), Qt::CTRL | Qt::Key_D, [this] { askAndCompare(); },
        [this] { return !teaching_->isPlayground(); });
    commands_.add(
        file, "reload", tr("Re&load"), Qt::CTRL | Qt::Key_R,
        [this] { workspace_->isInUse() ? document_->reload() : files_->reload(); }, hasFile);
    commands_.add(file, "readingOptions", tr("Rea&ding Options…"), {}, chooseReading, hasFile);
    file->addSeparator();
    addTool(commands_.add(file, "save", tr("&Save"), QKeySequence::Save, [this] { save(); }), "document-save");
    commands_.add(
        file, "saveAs", tr("Save &As…"), Qt::CTRL | Qt::SHIFT | Qt::Key_S,
        [this] { files_->saveAs(workspace_->isInUse() ? FileCommands::Saving::Copy : FileCommands::Saving::Model); },
        hasFile);
    commands_.add(file, "saveWorkspace", tr("Save &Workspace…"), Qt::CTRL | Qt::ALT | Qt::Key_S,
                  [this] { saveWorkspace(); });
    buildExportMenu(file->addMenu(tr("&Export")));
    window_.commands().addClosing(file);
}

void ModelTab::buildExportMenu(QMenu* exports)
{
    exports->setObjectName("exports");
    exports_->addActions(commands_, exports);
    exports->addSeparator();
    graph_->addToExports(exports);
}

void ModelTab::buildEditMenu()
{
    QMenu* edit = menus()->addMenu(tr("&Edit"));
    QAction* undo = document_->undoStack().createUndoAction(this);
    QAction* redo = document_->undoStack().createRedoAction(this);
    undo->setObjectName("undo");
    redo->setObjectName("redo");
    undo->setShortcuts(QKeySequence::Undo);
    redo->setShortcuts(QKeySequence::Redo);
    // By default the tooltip is the text, which holds a node's name and would be read as markup.
    undo->setToolTip(tr("Undo the last edit"));
    redo->setToolTip(tr("Make the undone edit again"));
    edit->addActions({undo, redo});
    addTool(undo, "edit-undo");
    addTool(redo, "edit-redo");
    edit->addSeparator();
    graph_->addToContextMenu(edits_->addActions(commands_, edit));
    edit->addSeparator();
    addFindCommands(edit);
}

void ModelTab::buildViewMenu()
{
    QMenu* view = menus()->addMenu(tr("&View"));
    graph_->addToView(view);
    view->addSeparator();
    addTool(panels_->addToggle(commands_, view, {"outline"}), "sidebar-show");
    addTool(panels_->addToggle(commands_, view, inspectorIds(), tr("Inspector")), "sidebar-show-right");
    QAction* tables = panels_->addToggle(commands_, view, {"layers", "operators"}, tr("Table of Layers"));
    tables->setIcon(iconNamed("view-list"));
    canvas_->bar()->addWidget(buttonGroup({tables}));
    panels_->addToggle(commands_, view, {"operators"}, tr("Count of Operators"));
    for (const char* id : {"findings", "text", "code", "memory"})
        panels_->addToggle(commands_, view, {id});
    window_.commands().addToView(view);
}

} // namespace axiscope
