// The menus, the tools and the buttons of a comparison's tab.
#include "app/commands/edit_commands.h"
#include "app/comparison/comparison_document.h"
#include "app/comparison/comparison_files.h"
#include "app/comparison/comparison_tab.h"
#include "app/comparison/repaired_model.h"
#include "app/document/document.h"
#include "app/main_window.h"
#include "app/panels/panels.h"
#include "app/window_commands.h"
#include "views/canvas/canvas.h"
#include "views/compare/graph_pair.h"
#include "views/compare/slot_view.h"
#include "views/compare/verdict_bar.h"
#include "views/icons.h"

namespace axiscope {

void ComparisonTab::buildMenus()
{
    buildFileMenu();
    buildEditMenu();
    buildViewMenu();
    buildGoMenu();
    buildCompareMenu();
    window_.commands().addTeaching(menus()->addMenu(tr("&Teach")));
    window_.commands().addHelp(menus()->addMenu(tr("&Help")));
    for (const auto& [name, role] : {std::pair("inputs", "link"),
                                     {"options", "link"},
                                     {"report", "link"},
                                     {"catchUp", "secondary"},
                                     {"save", "secondary"},
                                     {"repairAll", "primary"}}) {
        QAction* action = menus()->findChild<QAction*>(name);
        verdict_->addCommand(action != nullptr ? action : findChild<QAction*>(name), role);
    }
}

void ComparisonTab::buildFileMenu()
{
    const auto always = [] { return true; };
    QMenu* file = menus()->addMenu(tr("&File"));
    addTool(window_.commands().addOpening(file), "folder-open");
    commands_.add(
        file, "chooseA", tr("Choose &A…"), {}, [this] { files_->askAndFill(ComparisonDocument::A, false); }, always);
    commands_.add(
        file, "compareWith", tr("Choose &B…"), Qt::CTRL | Qt::Key_D,
        [this] { files_->askAndFill(ComparisonDocument::B, false); }, always);
    QAction* reload = commands_.add(
        file, "reload", tr("Re&load"), Qt::CTRL | Qt::Key_R, [this] { files_->readAgain(); },
        [this] { return !path().empty(); });
    reload->setShortcuts({reload->shortcut(), Qt::Key_F5});
    // The verdict offers it only where the tab can't catch up by itself.
    commands_.add(
        this, "catchUp", tr("Reload"), {}, [this] { files_->readAgain(); },
        [this] {
            const auto isWaiting = [this](size_t side) {
                return document_->slot(side).isEmpty() || document_->isOpening(side);
            };
            return document_->hasVerdict() ? document_->slot(ComparisonDocument::B).isOutOfDate()
                                           : !isWaiting(0) && !isWaiting(1) && !document_->isComparing();
        });
    file->addSeparator();
    QAction* save = commands_.add(
        file, "save", tr("&Save B…"), QKeySequence::Save, [this] { files_->askAndSaveModel(); },
        [this] { return isModified() || (document_->b().isOpen() && !document_->b().document().edits().empty()); });
    addTool(save, "document-save");
    commands_.add(
        file, "report", tr("Save Re&port…"), Qt::CTRL | Qt::Key_P, [this] { files_->askAndSaveReport(verdict()); },
        [this] { return document_->hasVerdict(); });
    commands_.add(
        file, "witness", tr("Save &Witness…"), {}, [this] { files_->askAndSaveWitness(); },
        [this] { return document_->hasVerdict() && !document_->comparison()->witness.empty(); });
    window_.commands().addClosing(file);
}

void ComparisonTab::buildEditMenu()
{
    RepairedModel* b = &document_->b();
    QMenu* edit = menus()->addMenu(tr("&Edit"));
    QAction* undo =
        commands_.add(edit, "undo", tr("&Undo"), QKeySequence::Undo, [b] { b->undo(); }, [b] { return b->canUndo(); });
    QAction* redo =
        commands_.add(edit, "redo", tr("&Redo"), QKeySequence::Redo, [b] { b->redo(); }, [b] { return b->canRedo(); });
    redo->setShortcuts(QKeySequence::Redo);
    addTool(undo, "edit-undo");
    addTool(redo, "edit-redo");
    edit->addSection(tr("In B"));
    editActions_ = edits_->addActions(commands_, edit);
    GraphView* view = graphs_->slot(ComparisonDocument::B).canvas().view();
    view->addActions(editActions_);
    view->setContextMenuPolicy(Qt::ActionsContextMenu);
    edit->addSeparator();
    addFindCommands(edit);
}

void ComparisonTab::buildViewMenu()
{
    constexpr double zoomStep = 1.25;
    QMenu* view = menus()->addMenu(tr("&View"));
    const auto addForBoth = [&](const char* name, const QString& text, const QKeySequence& keys,
                                const std::function<void(Canvas&)>& act) {
        const auto inBoth = [this, act] {
            for (const size_t side : {0, 1}) {
                if (Canvas& canvas = graphs_->slot(side).canvas(); canvas.isVisible() && canvas.view()->scene())
                    act(canvas);
            }
        };
        return commands_.add(view, name, text, keys, inBoth, [this] { return !path().empty(); });
    };
    addForBoth("zoomIn", tr("Zoom &In"), {}, [](Canvas& canvas) {
        canvas.view()->zoomBy(zoomStep);
    })->setShortcuts({QKeySequence::ZoomIn, Qt::CTRL | Qt::Key_Equal});
    addForBoth("zoomOut", tr("Zoom &Out"), QKeySequence::ZoomOut,
               [](Canvas& canvas) { canvas.view()->zoomBy(1 / zoomStep); });
    addForBoth("actualSize", tr("&Actual Size"), Qt::CTRL | Qt::Key_0,
               [](Canvas& canvas) { canvas.view()->zoomTo(Theme::magnification()); });
    addForBoth("fitAll", tr("&Whole Graphs"), Qt::CTRL | Qt::Key_9, [](Canvas& canvas) { canvas.view()->fitAll(); });
    view->addSeparator();
    const std::array levels{tr("&Blocks"), tr("La&yers"), tr("Every &Node")};
    for (size_t i = 0; i < levels.size(); ++i)
        addForBoth(std::string(levelNames[i]).c_str(), levels[i], Qt::CTRL | Qt::Key(Qt::Key_5 + i),
                   [i](Canvas& canvas) { canvas.setLevel(static_cast<Level>(i)); });
    addForBoth("expandAll", tr("&Expand All"), Qt::CTRL | Qt::Key_E, &Canvas::openAll);
    addForBoth("collapseAll", tr("&Collapse All"), Qt::CTRL | Qt::SHIFT | Qt::Key_E, &Canvas::closeAll);
    QAction* linked = named(view->addAction(tr("&Linked Graphs")), "linked", {});
    linked->setCheckable(true);
    linked->setChecked(true);
    connect(linked, &QAction::toggled, graphs_, &GraphPair::setLinked);
    view->addSeparator();
    for (const char* id : {"cause", "attribute-pairs", "value-pairs", "agreement"})
        panels_->addToggle(commands_, view, {id});
    window_.commands().addToView(view);
}

void ComparisonTab::buildGoMenu()
{
    QMenu* go = menus()->addMenu(tr("&Go"));
    commands_.add(go, "back", tr("&Back"), Qt::ALT | Qt::Key_Left, [this] { graphs_->leadingCanvas().goBack(); });
    commands_.add(go, "forward", tr("&Forward"), Qt::ALT | Qt::Key_Right,
                  [this] { graphs_->leadingCanvas().goForward(); });
    go->addSeparator();
    panels_->addFocusCommands(commands_, go);
}

void ComparisonTab::buildCompareMenu()
{
    QMenu* menu = menus()->addMenu(tr("&Compare"));
    commands_.add(menu, "inputs", tr("&Inputs…"), Qt::SHIFT | Qt::Key_F5,
                  [this] { files_->askForInputs(document_->request().inputs); });
    commands_.add(menu, "options", tr("&Pairing and Tolerance…"), Qt::CTRL | Qt::Key_Comma,
                  [this] { files_->askForOptions(); });
    QAction* swap = commands_.add(
        menu, "swap", tr("&Swap A and B"), {}, [this] { files_->swap(); },
        [this] { return !path().empty() && document_->dump() == nullptr; });
    swap->setIcon(iconNamed("object-flip-horizontal"));
    swap->setIconVisibleInMenu(false);
    graphs_->slot(ComparisonDocument::A).addAtEnd(swap);
    menu->addSeparator();
    commands_.add(
        menu, "repairAll", tr("&Repair All"), Qt::CTRL | Qt::SHIFT | Qt::Key_A,
        [this] { document_->b().repairAll(*document_->comparison()); },
        [this] { return document_->hasVerdict() && document_->comparison()->repair.analysis != nullptr; });
}

void ComparisonTab::updateCommands()
{
    commands_.update();
    // The canvas may still have a selection in a model that is gone.
    for (QAction* action : document_->isReady(ComparisonDocument::B) ? QList<QAction*>() : editActions_)
        action->setEnabled(false);
}

} // namespace axiscope
