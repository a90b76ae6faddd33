#include "app/commands/graph_commands.h"

#include "app/commands/file_commands.h"
#include "app/panels/command_list.h"
#include "views/canvas/canvas.h"
#include "views/canvas/canvas_bar.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/extract_dialog.h"
#include "views/qt_text.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>

namespace axiscope {
namespace {

QAction* addFromBar(QMenu* menu, const Canvas& canvas, const char* name, const QKeySequence& keys)
{
    QAction* action = canvas.bar()->command(name);
    action->setShortcut(keys);
    action->setToolTip(action->toolTip() + "  (" + keys.toString(QKeySequence::NativeText) + ")");
    menu->addAction(action);
    return action;
}

void addNeighbours(QMenu* menu, const QString& title, Canvas& canvas, const std::set<size_t>& cards)
{
    constexpr qsizetype mostListed = 100;
    QMenu* list = menu->addMenu(title);
    list->setEnabled(!cards.empty());
    const auto scene = canvas.view()->scene();
    for (auto card = cards.begin(); card != cards.end() && list->actions().size() < mostListed; ++card) {
        const Diagram::Card& shown = scene->diagram.cards[*card];
        const QString text = list->fontMetrics().elidedText(qt(shown.title + "  " + shown.name), Qt::ElideMiddle, 420);
        list->addAction(plainCaption(text), &canvas, [&canvas, scene, index = *card] {
            if (const auto now = counterpart(*scene, index, *canvas.view()->scene()))
                canvas.goToCard(scene == canvas.view()->scene() ? index : *now);
        });
    }
}

} // namespace

GraphCommands::GraphCommands(Canvas& canvas, FileCommands& files, CommandList& commands, QObject* parent)
    : QObject(parent), canvas_(canvas), files_(files), commands_(commands)
{
    GraphView* view = canvas.view();
    view->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(view, &QWidget::customContextMenuRequested, this,
            [this, view](const QPoint& point) { showContextMenu(view->mapToGlobal(point)); });
}

void GraphCommands::addToView(QMenu* menu)
{
    GraphView* view = canvas_.view();
    addFromBar(menu, canvas_, "blocks", Qt::CTRL | Qt::Key_5);
    addFromBar(menu, canvas_, "layers", Qt::CTRL | Qt::Key_6);
    addFromBar(menu, canvas_, "nodes", Qt::CTRL | Qt::Key_7);
    menu->addSeparator();
    addFromBar(menu, canvas_, "zoomIn", QKeySequence::ZoomIn)
        ->setShortcuts({QKeySequence::ZoomIn, Qt::CTRL | Qt::Key_Equal});
    addFromBar(menu, canvas_, "zoomOut", QKeySequence::ZoomOut);
    commands_.add(menu, "actualSize", tr("&Actual Size"), Qt::CTRL | Qt::Key_0,
                  [view] { view->zoomTo(Theme::magnification()); });
    addFromBar(menu, canvas_, "fitAll", Qt::CTRL | Qt::Key_9);
    menu->addSeparator();
    addFromBar(menu, canvas_, "expandAll", Qt::CTRL | Qt::Key_E);
    addFromBar(menu, canvas_, "collapseAll", Qt::CTRL | Qt::SHIFT | Qt::Key_E);
    onSelection_ << addFromBar(menu, canvas_, "neighbourhood", Qt::CTRL | Qt::Key_N);
    commands_.enableWhen(menu->addMenu(canvas_.bar()->appearanceMenu()));
}

void GraphCommands::addToGo(QMenu* menu)
{
    addFromBar(menu, canvas_, "back", Qt::ALT | Qt::Key_Left);
    addFromBar(menu, canvas_, "forward", Qt::ALT | Qt::Key_Right);
    const auto hasSelection = [this] { return canvas_.view()->selected().has_value(); };
    const auto showAtSelection = [this] {
        const GraphView* view = canvas_.view();
        showContextMenu(view->mapToGlobal(view->toWidget(view->scene()->frames[*view->selected()].center()).toPoint()));
    };
    commands_.add(menu, "neighbours", tr("To a Producer or &Consumer…"), Qt::CTRL | Qt::Key_J, showAtSelection,
                  hasSelection);
}

void GraphCommands::addToExports(QMenu* menu)
{
    commands_.add(menu, "export-page", tr("Web Page to Pan, Zoom and Search…"), {},
                  [this] { files_.exportWebPage(canvas_.viewing().flow, canvas_.level()); });
    for (const auto& [name, text, value] : {std::tuple("export-blocks", tr("Picture of the Blocks…"), Level::Blocks),
                                            {"export-layers", tr("Picture of the Layers…"), Level::Layers},
                                            {"export-picture", tr("Picture of Every Node…"), Level::Nodes}})
        commands_.add(menu, name, text, {},
                      [this, level = value] { files_.exportPicture(canvas_.viewing().flow, level); });
    commands_.add(menu, "export-view", tr("Picture of the Graph as Shown…"), {}, [this] {
        if (const auto scene = canvas_.view()->scene())
            files_.exportScene([scene](const Progress&) { return scene; });
    });
    const auto exportSelection = [this] {
        const std::vector<NodeId> nodes = canvas_.chosenNodes();
        files_.exportScene([scene = canvas_.view()->scene(), nodes](const Progress& progress) {
            DiagramOptions options = scene->diagram.options;
            options.only = {nodes.begin(), nodes.end()};
            return buildScene(scene->snapshot, diagramOf(scene->snapshot, scene->diagram.outline, options, progress),
                              {scene->flow}, progress);
        });
    };
    const auto hasNodes = [this] {
        return std::ranges::any_of(canvas_.view()->highlights().chosen,
                                   [&](size_t card) { return !canvas_.view()->scene()->diagram.cards[card].isEnd(); });
    };
    onSelection_ << commands_.add(menu, "export-selection", tr("Picture of the Selection…"), {}, exportSelection,
                                  hasNodes);
    const auto extract = [this] {
        const ModelSnapshot snapshot = canvas_.shownSnapshot();
        auto* dialog = new ExtractDialog(snapshot, canvas_.chosenNodes(), &canvas_);

        connect(dialog, &ExtractDialog::chosen, this, [this, snapshot](const VariableIds& from, const VariableIds& to) {
            files_.exportPart(snapshot, from, to);
        });
        openDialog(dialog);
    };
    menu->addSeparator();
    onSelection_ << commands_.add(menu, "extract", tr("Extract Subgraph…"), {}, extract,
                                  [this] { return canvas_.view()->scene() != nullptr; });
}

void GraphCommands::showContextMenu(const QPoint& globalPoint)
{
    const GraphView* view = canvas_.view();
    auto* menu = new QMenu(&canvas_);
    menu->setObjectName("graphMenu");
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (const auto selected = view->selected()) {
        const Diagram::Card& card = view->scene()->diagram.cards[*selected];
        addNeighbours(menu, tr("Go to &Producer"), canvas_, view->highlights().producers);
        addNeighbours(menu, tr("Go to &Consumer"), canvas_, view->highlights().consumers);
        menu->addSeparator();
        if (card.hasBodies || card.kind > Diagram::Card::Kind::Node)
            menu->addAction(tr("Look &Inside"), this, [this, view] {
                if (view->selected())
                    canvas_.enter(*view->selected());
            });
        if (canvas_.viewing().radius == 0 && !view->scene()->diagram.groupsAround(*selected).empty())
            menu->addAction(tr("Collapse Its &Group"), &canvas_, &Canvas::leave);
        const Diagram& diagram = view->scene()->diagram;
        for (const Diagram::Band& band : diagram.bands) {
            if (band.isOnce && band.begin <= *selected && *selected < band.end)
                menu->addAction(tr("List All &Repeated Blocks"), this,
                                [this, view, scene = view->scene(), group = band.group] {
                                    if (scene == view->scene())
                                        canvas_.setOpen(group, true);
                                });
        }
        menu->addAction(tr("Copy &Name"), this, [name = card.name.empty() ? card.title : card.name] {
            QApplication::clipboard()->setText(qt(name));
        });
        menu->addSeparator();
        menu->addActions(onSelection_);
    } else {
        menu->addActions({canvas_.bar()->command("expandAll"), canvas_.bar()->command("collapseAll")});
        menu->addSeparator();
        menu->addActions(canvas_.bar()->appearanceMenu()->actions());
    }
    menu->popup(globalPoint);
}

} // namespace axiscope
