#include "views/canvas/canvas_bar.h"

#include "core/support/text.h"
#include "views/canvas/canvas.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QActionGroup>
#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QMenu>
#include <QPainter>
#include <QSpinBox>
#include <QToolButton>

namespace axiscope {
namespace {

constexpr size_t usualRadius = 2;
constexpr int widestCrumb = 180;

QToolButton* buttonFor(QAction* action, const QString& label)
{
    auto* button = new QToolButton;
    action->setIconText(label);
    action->setToolTip(QString(action->text()).remove('&'));
    button->setDefaultAction(action);
    button->setAccessibleName(action->toolTip());
    return button;
}

} // namespace

CanvasBar::CanvasBar(Canvas& canvas)
    : canvas_(canvas),
      trail_(new QWidget),
      neighbourhood_(new QWidget),
      radius_(new QSpinBox),
      legend_(new QLabel(canvas.view())),
      appearance_(new QMenu(tr("S&how"), this))
{
    setObjectName("canvasBar");
    // It must not take room from the panels beside the canvas.
    setMinimumWidth(canvas.view()->minimumWidth());
    trail_->setObjectName("trail");
    trail_->setAccessibleName(tr("Breadcrumbs"));
    trail_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    legend_->setObjectName("legend");
    legend_->hide();
    auto* row = new QHBoxLayout(this);
    auto* near = new QHBoxLayout(neighbourhood_);
    for (QHBoxLayout* layout : {row, near, new QHBoxLayout(trail_)}) {
        layout->setContentsMargins({});
        layout->setSpacing(layout == near ? 6 : 0);
    }
    row->setContentsMargins(4, 3, 4, 3);
    addCommand("back", tr("&Back"), [this] { canvas_.goBack(); })->setIcon(iconNamed("go-previous"));
    addCommand("forward", tr("&Forward"), [this] { canvas_.goForward(); })->setIcon(iconNamed("go-next"));
    row->addWidget(buttonOf(command("back")));
    row->addWidget(buttonOf(command("forward")));
    row->addWidget(trail_, 1);

    QAction* only = addCommand("neighbourhood", tr("Only the &Neighbourhood"),
                               [this] { canvas_.showNeighbourhood(canvas_.viewing().radius == 0 ? usualRadius : 0); });
    only->setCheckable(true);
    radius_->setObjectName("radius");
    radius_->setAccessibleName(tr("Reach of the neighbourhood"));
    radius_->setRange(1, 50);
    radius_->setPrefix(tr("within "));
    radius_->setKeyboardTracking(false);
    connect(radius_, &QSpinBox::valueChanged, this,
            [this](int radius) { canvas_.showNeighbourhood(static_cast<size_t>(radius)); });
    near->addWidget(radius_);
    near->addWidget(buttonFor(only, tr("Neighbourhood  ✕")));
    row->addWidget(neighbourhood_);

    buildAppearanceMenu();
    addCommand("collapseAll", tr("&Collapse All Groups"), [this] { canvas_.closeAll(); });
    addCommand("expandAll", tr("&Expand All Groups"), [this] { canvas_.openAll(); });
    row->setSpacing(4);
    row->addWidget(levels_ = buildLevels());
    row->addWidget(zooms_ = buildZooms());
    auto* show = new QToolButton;
    show->setText(tr("Show ▾"));
    show->setMenu(appearance_);
    show->setPopupMode(QToolButton::InstantPopup);
    row->addWidget(show);

    connect(&canvas, &Canvas::sceneChanged, this, &CanvasBar::refresh);
    connect(&canvas, &Canvas::selectionChanged, this, &CanvasBar::refresh);
    connect(&canvas, &Canvas::viewMoved, this, &CanvasBar::showCrumbs);
    refresh();
}

QAction* CanvasBar::addCommand(const char* name, const QString& text, const std::function<void()>& action)
{
    auto* command = new QAction(text, this);
    command->setObjectName(QString(name) + "InGraph");
    connect(command, &QAction::triggered, this, action);
    return command;
}

void CanvasBar::addWidget(QWidget* widget)
{
    auto* row = static_cast<QHBoxLayout*>(layout());
    row->insertWidget(row->indexOf(zooms_), widget);
}

QWidget* CanvasBar::buildLevels()
{
    auto* levels = new QActionGroup(this);
    for (const auto& [level, text] :
         {std::pair(Level::Blocks, tr("&Blocks")), {Level::Layers, tr("&Layers")}, {Level::Nodes, tr("Every &node")}}) {
        QAction* action = addCommand(std::string(levelNames[static_cast<size_t>(level)]).c_str(), text,
                                     [this, wanted = level] { canvas_.setLevel(wanted); });
        action->setCheckable(true);
        action->setActionGroup(levels);
        choices_.emplace_back(action, [this, own = level](const Viewing&) { return canvas_.level() == own; });
    }
    return buttonGroup(levels->actions());
}

QWidget* CanvasBar::buildZooms()
{
    constexpr double zoomStep = 1.25;
    GraphView* view = canvas_.view();
    const QList<QAction*> actions{addCommand("zoomOut", tr("Zoom &Out"), [view] { view->zoomByHand(1 / zoomStep); }),
                                  addCommand("zoomIn", tr("Zoom &In"), [view] { view->zoomByHand(zoomStep); }),
                                  addCommand("fitAll", tr("&Whole Graph"), [view] { view->fitAll(); })};
    actions[0]->setIcon(iconNamed("zoom-out"));
    actions[1]->setIcon(iconNamed("zoom-in"));
    actions[2]->setIcon(iconNamed("zoom-fit-best"));
    return buttonGroup(actions);
}

void CanvasBar::buildAppearanceMenu()
{
    const auto addChoice = [this](const char* name, const QString& text, QActionGroup* group, auto isOn, auto change) {
        QAction* action = appearance_->addAction(text);
        action->setObjectName(name);
        action->setCheckable(true);
        action->setActionGroup(group);
        choices_.emplace_back(action, isOn);
        connect(action, &QAction::triggered, this,
                [this, change](bool on) { canvas_.changeViewing([&](Viewing& viewing) { change(viewing, on); }); });
    };
    addChoice(
        "foldShapes", tr("Set Shapes, Masks and Positions &Aside"), nullptr,
        [](const Viewing& viewing) {
            return std::ranges::all_of(allAsides, [&](Aside aside) { return viewing.folding.gathers(aside); });
        },
        [](Viewing& viewing, bool on) {
            for (const Aside aside : allAsides)
                viewing.folding.setGathered(aside, on);
        });
    appearance_->addSeparator();
    auto* colourings = new QActionGroup(this);
    for (const auto& [name, text, value] :
         {std::tuple("byKind", tr("Colour by &Kind"), Colouring::Kind),
          {"byParameters", tr("Colour by &Parameters"), Colouring::Parameters},
          {"byMultiplyAdds", tr("Colour by &Multiply-Adds"), Colouring::MultiplyAdds},
          {"byActivations", tr("Colour by Activation &Size"), Colouring::ActivationBytes}})
        addChoice(
            name, text, colourings,
            [colouring = value](const Viewing& viewing) { return viewing.colouring == colouring; },
            [colouring = value](Viewing& viewing, bool) { viewing.colouring = colouring; });
    appearance_->addSeparator();
    auto* flows = new QActionGroup(this);
    for (const auto& [name, text, value] : {std::tuple("vertical", tr("&Top to Bottom"), Flow::Vertical),
                                            {"horizontal", tr("&Left to Right"), Flow::Horizontal}})
        addChoice(
            name, text, flows, [flow = value](const Viewing& viewing) { return viewing.flow == flow; },
            [flow = value](Viewing& viewing, bool) { viewing.flow = flow; });
    appearance_->addSeparator();
    QAction* minimap = appearance_->addAction(tr("Mi&nimap"), canvas_.view(), &GraphView::setMinimapWanted);
    minimap->setCheckable(true);
    minimap->setChecked(true);
}

void CanvasBar::refresh()
{
    const Viewing& viewing = canvas_.viewing();
    const Scene* scene = canvas_.view()->scene().get();
    const bool hasGroups = scene != nullptr && viewing.radius == 0 && scene->diagram.outline->groups().size() > 1;
    command("back")->setEnabled(canvas_.canGoBack());
    command("forward")->setEnabled(canvas_.canGoForward());
    command("collapseAll")->setEnabled(hasGroups);
    command("expandAll")->setEnabled(hasGroups);
    command("neighbourhood")->setEnabled(viewing.radius > 0 || canvas_.selection().node != NodeId::None);
    command("neighbourhood")->setChecked(viewing.radius > 0);
    for (const auto& [action, isOn] : choices_)
        action->setChecked(isOn(viewing));
    neighbourhood_->setVisible(viewing.radius > 0);
    const QSignalBlocker blocker(radius_);
    radius_->setValue(static_cast<int>(viewing.radius));
    shownCrumbs_.clear();
    showCrumbs();
    showLegend();
}

std::vector<CanvasBar::Crumb> CanvasBar::crumbs() const
{
    const Scene& scene = *canvas_.view()->scene();
    const Graph& graph = scene.snapshot.graph();
    const BodyId body = scene.diagram.body();
    std::vector<Crumb> crumbs;
    const auto crumbOf = [&](BodyId id, const std::string& text, bool isSibling) {
        return Crumb{qt(text), [this, id] { canvas_.showBody(id); }, id == body && id != BodyId::Main, isSibling};
    };
    const Node* owner = graph.find(graph.body(body).owner);
    for (const Node* outer = owner; outer != nullptr; outer = graph.find(graph.body(outer->body).owner))
        crumbs.insert(crumbs.begin(), crumbOf(outer->body, titleOf(graph, outer->body), false));
    if (owner == nullptr)
        crumbs.push_back({qt(titleOf(graph, body)), [this] { canvas_.view()->showStart(); }});
    for (size_t i = 0; owner != nullptr && i < owner->bodies.size(); ++i) {
        const BodyId sibling = owner->bodies[i];
        crumbs.push_back(
            crumbOf(sibling, i == 0 ? titleOf(graph, sibling) : printable(graph.body(sibling).name), i > 0));
    }
    const auto card = canvas_.view()->cardInFocus();
    if (!card || !scene.diagram.options.only.empty())
        return crumbs;
    for (const size_t group : scene.diagram.groupsAround(*card)) {
        const Scope& scope = scene.diagram.outline->scopeOf(group);
        crumbs.push_back(
            {qt(scope.name.empty() ? scope.title : scope.name), [this, group] { canvas_.setOpen(group, false); }});
    }
    return crumbs;
}

void CanvasBar::showCrumbs()
{
    std::vector<Crumb> all = canvas_.view()->scene() ? crumbs() : std::vector<Crumb>();
    QStringList texts;
    for (const Crumb& crumb : all)
        texts << crumb.text;
    if (!texts.isEmpty() && std::exchange(shownCrumbs_, texts) == texts)
        return;
    // Where they don't all fit, the innermost matter most.
    layout()->activate();
    int room = trail_->width();
    auto first = all.end();
    const auto widthOf = [&](const Crumb& crumb) {
        return std::min(fontMetrics().horizontalAdvance(crumb.text), widestCrumb) + 30;
    };
    const int widest = std::min(widestCrumb, room - 50);
    while (widest > 30 && first != all.begin() &&
           (first == all.end() || widthOf(*std::prev(first)) <= room - (first - all.begin() > 1 ? 16 : 0)))
        room -= widthOf(*--first);
    auto* row = static_cast<QHBoxLayout*>(trail_->layout());
    clearLayout(row);
    for (auto crumb = first; crumb != all.end(); ++crumb) {
        if (crumb != all.begin() && !crumb->isSibling) {
            auto* separator = new QLabel(crumb == first ? "… ›" : "›");
            separator->setProperty("role", "muted");
            row->addWidget(separator);
        }
        auto* button = new QToolButton;
        button->setText(plainCaption(fontMetrics().elidedText(crumb->text, Qt::ElideLeft, widest)));
        button->setCheckable(crumb->isCurrent);
        button->setChecked(crumb->isCurrent);
        connect(button, &QToolButton::clicked, this, crumb->choose);
        row->addWidget(button);
    }
    row->addStretch();
}

void CanvasBar::showLegend()
{
    const Scene* scene = canvas_.view()->scene().get();
    legend_->setVisible(scene != nullptr && scene->diagram.mostAmount > 0);
    if (legend_->isHidden())
        return;
    const Theme theme = Theme::of(this);
    const Diagram& diagram = scene->diagram;
    const auto spell = diagram.options.colouring == Colouring::ActivationBytes ? spellBytes : approximately;
    const QString title = std::array{QString(), tr("Parameters"), tr("Multiply-adds"),
                                     tr("Activations")}[static_cast<size_t>(diagram.options.colouring)];
    const QFontMetrics metrics(Theme::drawingFont(11));
    const QString sizes = diagram.amountSizes.empty()
                              ? QString()
                              : metrics.elidedText(tr("at %1").arg(qt(diagram.amountSizes)), Qt::ElideRight, 320);
    const int below = sizes.isEmpty() ? 0 : metrics.height() + 2;
    const QRect box(0, 0, std::max(168, metrics.horizontalAdvance(sizes) + 22), 62 + below);
    QPixmap picture(box.size() * devicePixelRatio());
    picture.setDevicePixelRatio(devicePixelRatio());
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    PainterSurface surface(painter);
    surface.box(QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5), 6, theme.surface, {theme.border});
    const QRect inner = box.adjusted(10, 7, -10, -6 - below);
    for (int x = 0; x < inner.width(); ++x)
        surface.box(QRectF(inner.left() + x, 27, 1.5, 8), 0, theme.heatColour(static_cast<double>(x) / inner.width()),
                    {});
    painter.setFont(Theme::drawingFont(11));
    painter.setPen(theme.text);
    painter.drawText(inner, Qt::AlignLeft | Qt::AlignTop, title);
    painter.drawText(inner, Qt::AlignLeft | Qt::AlignBottom, spell(diagram.leastAmount));
    painter.drawText(inner, Qt::AlignRight | Qt::AlignBottom, spell(diagram.mostAmount));
    painter.setPen(theme.muted);
    painter.drawText(inner, Qt::AlignRight | Qt::AlignTop, tr("log scale"));
    painter.drawText(inner.translated(0, below), Qt::AlignLeft | Qt::AlignBottom, sizes);
    painter.end();
    legend_->setPixmap(picture);
    legend_->setAccessibleName(
        tr("%1, from %2 to %3").arg(title, spell(diagram.leastAmount), spell(diagram.mostAmount)));
    legend_->setGeometry(box.translated(12, 12));
}

void CanvasBar::resizeEvent(QResizeEvent* /*event*/)
{
    // A narrow bar leaves out buttons rather than crushing them. The window's menus have the same commands.
    constexpr int roomForOtherButtons = 120;
    const int room = width() - roomForOtherButtons - zooms_->sizeHint().width();
    zooms_->setHidden(room < 0);
    levels_->setHidden(room < levels_->sizeHint().width());
    shownCrumbs_.clear();
    showCrumbs();
}

void CanvasBar::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange)
        showLegend();
    QFrame::changeEvent(event);
}

} // namespace axiscope
