#include "app/commands/code_commands.h"
#include "app/commands/edit_commands.h"
#include "app/commands/file_commands.h"
#include "app/commands/graph_commands.h"
#include "app/commands/step_commands.h"
#include "app/document/document.h"
#include "app/tab/model_tab.h"
#include "app/workspace/panels.h"
#include "app/workspace/workspace_commands.h"
#include "views/canvas/canvas.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/reading_dialog.h"
#include "views/dialogs/run_dialog.h"
#include "views/dialogs/shapes_dialog.h"
#include "views/panels/search_panel.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QDockWidget>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QTabWidget>
#include <QToolBar>
#include <QToolButton>

namespace axiscope {

void ModelTab::buildActions()
{
    auto* bar = addToolBar(tr("Tools"));
    bar->setObjectName("tools");
    bar->setMovable(false);
    bar->toggleViewAction()->setEnabled(false);
    graphCommands_ = new GraphCommands(*canvas_, *files_, commands_, this);
    QMenu* exports = buildFileActions(bar);
    buildEditActions(bar);
    buildViewActions();
    buildGoActions();
    bar->addSeparator();
    steps_->addActions(commands_, menus_->addMenu(tr("&Passes")), bar);
    buildRunActions(bar);
    buildTeachingActions();

    auto* exportButton = new QToolButton;
    exportButton->setObjectName("exportButton");
    exportButton->setText(tr("Export ▾"));
    exportButton->setMenu(exports);
    exportButton->setPopupMode(QToolButton::InstantPopup);
    commands_.enableWhen(bar->addWidget(exportButton));
    // In a bar of its own, so that in a narrow window the buttons give way rather than the field.
    auto* searchBar = addToolBar(tr("Search"));
    searchBar->setObjectName("searchBar");
    searchBar->setMovable(false);
    searchBar->setMinimumWidth(170);
    auto* space = new QWidget;
    space->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    searchBar->addWidget(space);
    search_ = new QLineEdit;
    search_->setObjectName("search");
    search_->setPlaceholderText(tr("Find  (Ctrl+F)"));
    search_->setToolTip(tr("Find a name, an operator, a shape, an order or a type"));
    search_->setAccessibleName(tr("Find"));
    search_->setMinimumWidth(110);
    search_->setMaximumWidth(300);
    QSizePolicy greedy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    greedy.setHorizontalStretch(10);
    search_->setSizePolicy(greedy);
    commands_.enableWhen(searchBar->addWidget(search_));
    search_->setClearButtonEnabled(true);
    connect(search_, &QLineEdit::textChanged, this, [this](const QString& query) {
        navigation_->setCurrentWidget(results_);
        results_->setQuery(query);
    });
    connect(search_, &QLineEdit::returnPressed, this, [this] { results_->advance(1); });

    const auto about = [this] {
        auto* box = new QMessageBox(
            QMessageBox::NoIcon, tr("About Axiscope"),
            tr("<b>Axiscope %1</b><p>Drag or scroll to pan, and hold Ctrl to zoom. The arrow keys follow the wires. "
               "Enter opens a group, loop, branch or function, and Backspace leaves it.</p>")
                .arg(AXISCOPE_VERSION),
            QMessageBox::Close, this);
        box->setIconPixmap(windowIcon().pixmap(Theme::enlarged(64)));
        openDialog(box);
    };
    commands_.add(menus_->addMenu(tr("&Help")), "about", tr("&About Axiscope"), {}, about, [] { return true; });
}

QMenu* ModelTab::buildFileActions(QToolBar* bar)
{
    const auto always = [] { return true; };
    const auto hasFile = [this] { return document_->isOpen() && playground_ == nullptr; };
    const auto saving = [this] {
        return workspace_->isInUse() ? FileCommands::Saving::Copy : FileCommands::Saving::Model;
    };
    QMenu* file = menus_->addMenu(tr("&File"));
    bar->addAction(
        commands_.add(file, "open", tr("&Open…"), QKeySequence::Open, [this] { files_->askAndOpen(); }, always));
    file->actions().back()->setIconText(tr("Open"));
    QMenu* recent = file->addMenu(tr("Open &Recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString& path : settings_.recentFiles())
            recent->addAction(plainCaption(path), this, [this, path] { Q_EMIT openRequested(toPath(path)); });
        recent->addAction(tr("The Sample"), files_, &FileCommands::openSample);
    });
    bar->addAction(commands_.add(
        file, "compare", tr("Co&mpare With…"), Qt::CTRL | Qt::Key_D, [this] { files_->askAndCompare(); },
        [this] { return playground_ == nullptr; }));
    file->actions().back()->setIconText(tr("Compare…"));
    commands_.add(
        file, "reload", tr("Re&load"), Qt::CTRL | Qt::Key_R,
        [this] { workspace_->isInUse() ? document_->reload() : files_->reload(); }, hasFile);
    commands_.add(
        file, "readingOptions", tr("Rea&ding Options…"), {},
        [this] {
            auto* dialog = new ReadingDialog(*document_->analysis().model, this);
            connect(dialog, &ReadingDialog::chosen, this, [this](const ReadOptions& options) {
                files_->whenSafeToLeave([this, options] { document_->open(document_->path(), {}, options); });
            });
            openDialog(dialog);
        },
        hasFile);
    file->addSeparator();
    bar->addAction(commands_.add(file, "save", tr("&Save"), QKeySequence::Save, [this, saving] {
        playground_ != nullptr ? saveWorkspace() : files_->save(saving());
    }));
    commands_.add(
        file, "saveAs", tr("Save &As…"), Qt::CTRL | Qt::SHIFT | Qt::Key_S, [this, saving] { files_->saveAs(saving()); },
        hasFile);
    commands_.add(file, "saveWorkspace", tr("Save &Workspace…"), Qt::CTRL | Qt::ALT | Qt::Key_S,
                  [this] { saveWorkspace(); });
    QMenu* exports = file->addMenu(tr("&Export"));
    for (const bool isCode : {false, true}) {
        exports->addSection(isCode ? tr("As code, after all passes") : tr("As a model, at this step"));
        for (const Target& target : document_->toolbox().exportTargets()) {
            if (target.isCode == isCode)
                commands_.add(exports, ("export-" + target.name).c_str(), qt(target.title) + "…", {}, [this, target] {
                    target.isCode ? code_->askToExport(target) : files_->exportTo(target);
                });
        }
    }
    exports->addSeparator();
    graphCommands_->addToExports(exports);
    file->addSeparator();
    commands_.add(file, "close", tr("&Close"), Qt::CTRL | Qt::Key_W, [this] { Q_EMIT closeRequested(); });
    commands_.add(file, "quit", tr("&Quit"), Qt::CTRL | Qt::Key_Q, [this] { window()->close(); }, always);
    return exports;
}

void ModelTab::buildEditActions(QToolBar* bar)
{
    QMenu* edit = menus_->addMenu(tr("&Edit"));
    QAction* undo = document_->undoStack().createUndoAction(this);
    QAction* redo = document_->undoStack().createRedoAction(this);
    undo->setObjectName("undo");
    redo->setObjectName("redo");
    undo->setShortcuts(QKeySequence::Undo);
    redo->setShortcuts(QKeySequence::Redo);
    undo->setIconText(tr("Undo"));
    redo->setIconText(tr("Redo"));
    // By default the tooltip is the text, which holds a node's name and would be read as markup.
    undo->setToolTip(tr("Undo the last edit"));
    redo->setToolTip(tr("Make the undone edit again"));
    edit->addActions({undo, redo});
    edit->addSeparator();
    graphCommands_->addToContextMenu(edits_->addActions(commands_, edit));
    edit->addSeparator();
    commands_.add(edit, "find", tr("&Find"), QKeySequence::Find, [this] {
        search_->setFocus();
        search_->selectAll();
        navigation_->setCurrentWidget(results_);
    });
    commands_.add(edit, "findNext", tr("Find &Next"), Qt::Key_F3, [this] { results_->advance(1); });
    commands_.add(edit, "findPrevious", tr("Find &Previous"), Qt::SHIFT | Qt::Key_F3,
                  [this] { results_->advance(-1); });
    bar->addSeparator();
    bar->addActions({undo, redo});
}

void ModelTab::buildViewActions()
{
    QMenu* menu = menus_->addMenu(tr("&View"));
    graphCommands_->addToView(menu);
    menu->addSeparator();
    for (QDockWidget* dock : panels_->docks()) {
        menu->addAction(dock->toggleViewAction());
        commands_.enableWhen(dock->toggleViewAction());
    }
    menu->addSeparator();
    QAction* dark =
        commands_.add(menu, "darkTheme", tr("Dark &Theme"), {}, [this] { Q_EMIT themeToggled(); }, [] { return true; });
    dark->setCheckable(true);
    dark->setChecked(Theme::of(nullptr).dark);
}

void ModelTab::buildGoActions()
{
    QMenu* menu = menus_->addMenu(tr("&Go"));
    graphCommands_->addToGo(menu);
    menu->addSeparator();
    commands_.add(menu, "focusGraph", tr("To the &Graph"), Qt::CTRL | Qt::Key_1,
                  [this] { canvas_->view()->setFocus(); });
    const std::array titles{tr("To the &Left Panel"), tr("To the &Right Panel"), tr("To the Lo&wer Panel")};
    for (int i = 0; i < std::ssize(titles); ++i)
        commands_.add(menu, "focusPanel", titles[static_cast<size_t>(i)], Qt::CTRL | Qt::Key(Qt::Key_2 + i),
                      [dock = panels_->docks()[i]] {
                          dock->show();
                          dock->widget()->setFocus(Qt::TabFocusReason);
                      });
}

void ModelTab::buildRunActions(QToolBar* bar)
{
    const auto run = [this](const InputChoice& choice) {
        awaitsRun_ = true;
        document_->run(choice);
    };
    const auto chooseInputs = [this, run] {
        auto* dialog = new RunDialog(document_->snapshot(), document_->inputChoice(), this);
        connect(dialog, &RunDialog::chosen, this, run);
        openDialog(dialog);
    };
    const auto chooseShapes = [this] {
        auto* dialog = new ShapesDialog(document_->analysis().model->graph, document_->bindings(), this);
        connect(dialog, &ShapesDialog::chosen, document_, &Document::bind);
        openDialog(dialog);
    };
    QMenu* menu = menus_->addMenu(tr("&Run"));
    bar->addSeparator();
    bar->addAction(commands_.add(menu, "run", tr("&Run"), Qt::Key_F5, [this, run] { run(document_->inputChoice()); }));
    bar->addAction(commands_.add(menu, "runWith", tr("Run &With…"), Qt::SHIFT | Qt::Key_F5, chooseInputs));
    QAction* shapes =
        commands_.add(menu, "inputShapes", tr("Input &Shapes and Values…"), Qt::CTRL | Qt::Key_I, chooseShapes);
    shapes->setIconText(tr("Input Shapes"));
    bar->addAction(shapes);
    bar->addSeparator();
}

} // namespace axiscope
