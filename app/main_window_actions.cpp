#include "app/document.h"
#include "app/file_commands.h"
#include "app/main_window.h"
#include "views/canvas/canvas.h"
#include "views/dialogs/run_dialog.h"
#include "views/dialogs/shapes_dialog.h"
#include "views/qt_text.h"

#include <QDockWidget>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QStatusBar>
#include <QToolBar>
#include <QToolButton>

namespace axiscope {
namespace {

void openDialog(QDialog* dialog)
{
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->open();
}

} // namespace

QAction* MainWindow::addCommand(QMenu* menu, const char* name, const QString& text, const QKeySequence& keys,
                                const std::function<void()>& action, std::function<bool()> condition)
{
    QAction* command = menu->addAction(text, this, action);
    command->setObjectName(name);
    command->setShortcut(keys);
    if (!keys.isEmpty())
        command->setToolTip(command->iconText() + "  (" + keys.toString(QKeySequence::NativeText) + ")");
    actions_.emplace_back(command, condition ? std::move(condition) : [this] { return document_->isOpen(); });
    return command;
}

void MainWindow::buildActions()
{
    auto* bar = addToolBar(tr("Tools"));
    bar->setObjectName("tools");
    bar->setMovable(false);
    bar->toggleViewAction()->setEnabled(false);
    QMenu* exports = buildFileActions(bar);
    buildEditActions(bar);
    buildViewActions();
    buildPassActions(bar);
    buildRunActions(bar);

    auto* exportButton = new QToolButton;
    exportButton->setObjectName("exportButton");
    exportButton->setText(tr("Export ▾"));
    exportButton->setMenu(exports);
    exportButton->setPopupMode(QToolButton::InstantPopup);
    actions_.emplace_back(bar->addWidget(exportButton), [this] { return document_->isOpen(); });
    auto* space = new QWidget;
    space->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    bar->addWidget(space);
    search_ = new QLineEdit;
    search_->setObjectName("search");
    search_->setPlaceholderText(tr("Find a name, operator or shape  (Ctrl+F)"));
    search_->setAccessibleName(tr("Find"));
    search_->setFixedWidth(300);
    actions_.emplace_back(bar->addWidget(search_), [this] { return document_->isOpen(); });
    connect(search_, &QLineEdit::returnPressed, this, [this] {
        if (!canvas_->findNext(search_->text()))
            statusBar()->showMessage(tr("Nothing in this graph matches."), 3000);
    });

    const auto about = [this] {
        QMessageBox::about(
            this, tr("About Axiscope"),
            tr("<b>Axiscope %1</b><p>Drag or scroll to pan, and hold Ctrl to zoom. The arrow keys follow the wires. "
               "Enter opens a loop, branch or function, and Backspace leaves it.</p>")
                .arg(AXISCOPE_VERSION));
    };
    addCommand(menuBar()->addMenu(tr("&Help")), "about", tr("&About Axiscope"), {}, about, [] { return true; });
}

QMenu* MainWindow::buildFileActions(QToolBar* bar)
{
    const auto always = [] { return true; };
    QMenu* file = menuBar()->addMenu(tr("&File"));
    bar->addAction(
        addCommand(file, "open", tr("&Open…"), QKeySequence::Open, [this] { files_->askAndOpen(); }, always));
    file->actions().back()->setIconText(tr("Open"));
    QMenu* recent = file->addMenu(tr("Open &Recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString& path : settings_.recentFiles())
            recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { files_->open(path); });
        recent->addAction(tr("The Sample"), files_, &FileCommands::openSample);
    });
    file->addSeparator();
    bar->addAction(addCommand(file, "save", tr("&Save"), QKeySequence::Save, [this] { files_->save(); }));
    addCommand(file, "saveAs", tr("Save &As…"), Qt::CTRL | Qt::SHIFT | Qt::Key_S, [this] { files_->saveAs(); });
    QMenu* exports = file->addMenu(tr("&Export"));
    for (const Target& target : document_->toolbox().targets)
        addCommand(exports, ("export-" + target.name).c_str(),
                   (target.isCode ? tr("%1…") : tr("%1, at This Step…")).arg(qt(target.title)), {},
                   [this, target] { files_->exportTo(target); });
    addCommand(exports, "export-picture", tr("Picture…"), {}, [this] { files_->exportPicture(); });
    file->addSeparator();
    addCommand(file, "quit", tr("&Quit"), Qt::CTRL | Qt::Key_Q, [this] { close(); }, always);
    return exports;
}

void MainWindow::buildEditActions(QToolBar* bar)
{
    QMenu* edit = menuBar()->addMenu(tr("&Edit"));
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
    addCommand(edit, "find", tr("&Find"), QKeySequence::Find, [this] {
        search_->setFocus();
        search_->selectAll();
    });
    bar->addSeparator();
    bar->addActions({undo, redo});
}

void MainWindow::buildViewActions()
{
    constexpr double zoomStep = 1.25;
    GraphView* view = canvas_->view();
    QMenu* menu = menuBar()->addMenu(tr("&View"));
    addCommand(menu, "zoomIn", tr("Zoom &In"), {}, [view] {
        view->zoomBy(zoomStep);
    })->setShortcuts({QKeySequence::ZoomIn, Qt::CTRL | Qt::Key_Equal});
    addCommand(menu, "zoomOut", tr("Zoom &Out"), QKeySequence::ZoomOut, [view] { view->zoomBy(1 / zoomStep); });
    addCommand(menu, "actualSize", tr("&Actual Size"), Qt::CTRL | Qt::Key_0,
               [view] { view->zoomBy(1 / view->zoom()); });
    addCommand(menu, "fitAll", tr("&Whole Graph"), Qt::CTRL | Qt::Key_9, [view] { view->fitAll(); });
    menu->addSeparator();
    for (QDockWidget* dock : docks_) {
        menu->addAction(dock->toggleViewAction());
        actions_.emplace_back(dock->toggleViewAction(), [this] { return document_->isOpen(); });
    }
    menu->addSeparator();
    const auto toggleTheme = [this] {
        settings_.setDark(!Theme::of(this).dark);
        setDark(!Theme::of(this).dark);
    };
    QAction* dark = addCommand(menu, "darkTheme", tr("Dark &Theme"), {}, toggleTheme, [] { return true; });
    dark->setCheckable(true);
    dark->setChecked(Theme::of(nullptr).dark);
}

void MainWindow::buildPassActions(QToolBar* bar)
{
    QMenu* menu = menuBar()->addMenu(tr("&Passes"));
    bar->addSeparator();
    const auto addMove = [&](const char* name, const QString& text, const QString& label, const QKeySequence& keys,
                             Cursor (*move)(const History&, const Cursor&), bool forwards) {
        const auto leadsSomewhere = [this, move, forwards] {
            return document_->isOpen() &&
                   (document_->history() ? move(*document_->history(), document_->cursor()) != document_->cursor()
                                         : forwards);
        };
        QAction* action = addCommand(menu, name, text, keys, [this, move] { document_->move(move); }, leadsSomewhere);
        action->setIconText(label);
        bar->addAction(action);
    };
    addMove("backOnePass", tr("Back One &Pass"), tr("« Pass"), Qt::SHIFT | Qt::Key_F7, moves::backOnePass, false);
    addMove("back", tr("&Back One Rewrite"), tr("‹ Back"), Qt::Key_F7, moves::back, false);
    addMove("step", tr("&Step One Rewrite"), tr("Step ›"), Qt::Key_F8, moves::forward, true);
    addMove("finishPass", tr("&Finish the Pass"), tr("Finish Pass »"), Qt::SHIFT | Qt::Key_F8, moves::finishPass, true);
}

void MainWindow::buildRunActions(QToolBar* bar)
{
    const auto run = [this](const InputChoice& choice) {
        awaitsRun_ = true;
        document_->run(choice);
    };
    const auto chooseInputs = [this, run] {
        auto* dialog = new RunDialog(document_->stage(), document_->inputChoice(), this);
        connect(dialog, &RunDialog::chosen, this, run);
        openDialog(dialog);
    };
    const auto chooseShapes = [this] {
        auto* dialog = new ShapesDialog(document_->analysis().model->graph, document_->bindings(), this);
        connect(dialog, &ShapesDialog::chosen, document_, &Document::bind);
        openDialog(dialog);
    };
    QMenu* menu = menuBar()->addMenu(tr("&Run"));
    bar->addSeparator();
    bar->addAction(addCommand(menu, "run", tr("&Run"), Qt::Key_F5, [this, run] { run(document_->inputChoice()); }));
    bar->addAction(addCommand(menu, "runWith", tr("Run &With…"), Qt::SHIFT | Qt::Key_F5, chooseInputs));
    bar->addAction(addCommand(menu, "inputShapes", tr("Input &Shapes…"), Qt::CTRL | Qt::Key_I, chooseShapes));
    bar->addSeparator();
}

void MainWindow::updateActions()
{
    for (const auto& [action, condition] : actions_)
        action->setEnabled(condition());
}

} // namespace axiscope
