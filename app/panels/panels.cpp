#include "app/panels/panels.h"

#include "app/panels/command_list.h"
#include "app/settings.h"
#include "views/panel_stack.h"
#include "views/theme.h"

#include <QBoxLayout>
#include <QMenu>
#include <QSplitter>
#include <QTabWidget>

namespace axiscope {

Panels::Panels(Settings& settings, WorkMode mode)
    : settings_(settings),
      mode_(mode),
      columns_(new QSplitter(Qt::Horizontal)),
      rows_(new QSplitter(Qt::Vertical)),
      right_(new QWidget)
{
    using enum PanelPlace;
    for (const auto& [place, name] : {std::pair(Left, "left"),
                                      {Centre, "centre"},
                                      {Below, "below"},
                                      {Right, "right"},
                                      {BelowRight, "belowRight"}}) {
        PanelStack* stack = stacks_[place] = new PanelStack;
        stack->setObjectName(name);
        connect(stack, &PanelStack::chosen, this, &Panels::raise);
        connect(stack, &PanelStack::closeRequested, this, [this, closed = place] { close(closed); });
    }
    auto* column = new QVBoxLayout(right_);
    auto* whole = new QVBoxLayout(this);
    for (QVBoxLayout* layout : {column, whole}) {
        layout->setContentsMargins({});
        layout->setSpacing(0);
    }
    column->addWidget(stacks_[Right], 1);
    column->addWidget(stacks_[BelowRight]);
    rows_->addWidget(stacks_[Centre]);
    rows_->addWidget(stacks_[Below]);
    for (QWidget* widget : std::initializer_list<QWidget*>{stacks_[Left], rows_, right_})
        columns_->addWidget(widget);
    for (QSplitter* splitter : {columns_, rows_}) {
        splitter->setObjectName("places");
        splitter->setHandleWidth(1);
        splitter->setChildrenCollapsible(false);
        connect(splitter, &QSplitter::splitterMoved, this, &Panels::rememberSizes);
    }
    whole->addWidget(columns_);
}

void Panels::add(const QString& id, const QString& title, QWidget* widget, PanelPlace usual, QTabWidget* parts)
{
    widget->setParent(stacks_[usual]);
    widget->hide();
    panels_.push_back({id, title, widget, usual, parts});
}

QAction* Panels::addToggle(CommandList& commands, QMenu* menu, const QStringList& ids, const QString& title)
{
    const auto isShown = [this, ids] {
        return std::ranges::any_of(inFront(), [&](const QString& id) { return ids.contains(id); });
    };
    const QString& first = ids.front();
    QAction* action = commands.add(menu, qPrintable("show-" + first), title.isEmpty() ? find(first)->title : title, {},
                                   [this, first, isShown] { isShown() ? close(placeOf(*find(first))) : raise(first); });
    action->setCheckable(true);
    connect(this, &Panels::arranged, action, [action, isShown] { action->setChecked(isShown()); });
    return action;
}

void Panels::addFocusCommands(CommandList& commands, QMenu* menu)
{
    const auto focus = [this](const auto& isWanted) {
        return [this, isWanted] {
            auto panel = std::ranges::find_if(
                panels_, [&](const Panel& each) { return isWanted(each) && inFront().contains(each.id); });
            if (panel == panels_.end())
                panel = std::ranges::find_if(panels_, isWanted);
            if (panel == panels_.end())
                return;
            raise(panel->id);
            stacks_[placeOf(*panel)]->focusFrontPanel();
        };
    };
    const auto isIn = [this](PanelPlace place) {
        return [this, place](const Panel& panel) { return placeOf(panel) == place && panel.isSuitable; };
    };
    commands.add(menu, "focusGraph", tr("To the &Graph"), Qt::CTRL | Qt::Key_1,
                 focus([](const Panel& panel) { return panel.id == "graph"; }));
    commands.add(menu, "focusLeft", tr("To the &Left Panel"), Qt::CTRL | Qt::Key_2, focus(isIn(PanelPlace::Left)));
    commands.add(menu, "focusRight", tr("To the &Right Panel"), Qt::CTRL | Qt::Key_3, focus(isIn(PanelPlace::Right)));
    commands.add(menu, "focusBelow", tr("To the Lo&wer Panel"), Qt::CTRL | Qt::Key_4, focus(isIn(PanelPlace::Below)));
}

Panels::Panel* Panels::find(const QString& id)
{
    const auto found = std::ranges::find(panels_, id, &Panel::id);
    return found == panels_.end() ? nullptr : &*found;
}

Panels::ModeState& Panels::state()
{
    const auto [state, isNew] = states_.try_emplace(mode_);
    if (isNew) {
        state->second.sizes = settings_.panelSizes(mode_);
        for (const QString& id : arrangementOf(mode_).front)
            choose(id);
    }
    return state->second;
}

PanelPlace Panels::placeOf(const Panel& panel) const
{
    const auto state = states_.find(mode_);
    const bool isCentreClosed = state != states_.end() && !state->second.chosen.contains(PanelPlace::Centre);
    return panel.id == "graph" && isCentreClosed ? PanelPlace::Centre
                                                 : arrangementOf(mode_).moved.value(panel.id, panel.usual);
}

void Panels::setMode(WorkMode mode)
{
    if (std::exchange(mode_, mode) == mode)
        return;
    refresh();
    Q_EMIT modeChanged();
}

void Panels::setTitle(const QString& id, const QString& title)
{
    if (std::exchange(find(id)->title, title) != title)
        refresh();
}

void Panels::setSuitable(const QString& id, bool isSuitable)
{
    if (std::exchange(find(id)->isSuitable, isSuitable) != isSuitable)
        refresh();
}

void Panels::lockAllBut(const QStringList& ids, const QString& reason)
{
    unlocked_ = ids;
    lockReason_ = reason;
    refresh();
}

void Panels::choose(const QString& id)
{
    for (const Panel& panel : panels_) {
        for (int i = 0; panel.parts != nullptr && i < panel.parts->count(); ++i) {
            if (panel.parts->widget(i)->objectName() == id)
                panel.parts->setCurrentIndex(i);
        }
    }
    const Panel* panel = find(id);
    if (panel == nullptr || isLocked(id))
        return;
    const PanelArrangement& arrangement = arrangementOf(mode_);
    state().chosen[arrangement.moved.value(id, panel->usual)] = id;
    if (!arrangement.offered.contains(id) && !state().summoned.contains(id))
        state().summoned << id;
}

void Panels::raise(const QString& id)
{
    choose(id);
    refresh();
}

void Panels::toggle(const QString& id)
{
    inFront().contains(id) ? close(placeOf(*find(id))) : raise(id);
}

void Panels::close(PanelPlace place)
{
    state().chosen.erase(place);
    state().summoned.removeIf([&](const QString& id) { return placeOf(*find(id)) == place; });
    refresh();
}

void Panels::showOnly(const QStringList& ids)
{
    state().chosen.clear();
    state().summoned.clear();
    for (const QString& id : ids)
        choose(id);
    refresh();
}

QStringList Panels::inFront() const
{
    QStringList ids;
    for (const Panel& panel : panels_) {
        if (!panel.widget->isVisibleTo(this))
            continue;
        ids << panel.id;
        if (panel.parts != nullptr)
            ids << panel.parts->currentWidget()->objectName();
    }
    return ids;
}

void Panels::fill(PanelPlace place)
{
    const PanelArrangement& arrangement = arrangementOf(mode_);
    const ModeState& present = state();
    const auto chosen = present.chosen.find(place == PanelPlace::BelowRight ? PanelPlace::Right : place);
    const bool isOpen = chosen != present.chosen.end();
    std::vector<PanelStack::Page> pages;
    bool isUsuallyOpen = place == PanelPlace::Centre || place == PanelPlace::BelowRight;
    for (const Panel& panel : panels_) {
        if (placeOf(panel) != place)
            continue;
        isUsuallyOpen = isUsuallyOpen || arrangement.front.contains(panel.id);
        const bool isWanted = arrangement.offered.contains(panel.id) || present.summoned.contains(panel.id);
        if (isOpen ? isWanted && panel.isSuitable : place == PanelPlace::Centre && panel.id == "graph")
            pages.push_back({panel.id, panel.title, panel.widget, isLocked(panel.id) ? lockReason_ : QString()});
    }
    stacks_[place]->showPages(pages, isOpen ? chosen->second : QString(), !isUsuallyOpen);
}

void Panels::refresh()
{
    for (const auto& [place, stack] : stacks_)
        fill(place);
    right_->setVisible(!stacks_[PanelPlace::Right]->isHidden());
    applySizes();
    Q_EMIT arranged();
}

void Panels::applySizes()
{
    const auto extentOf = [&](size_t index, const QWidget* place, int most) {
        return place->isHidden() ? 0 : std::min(Theme::enlarged(state().sizes[index]), most);
    };
    const int left = extentOf(0, stacks_[PanelPlace::Left], width() * 2 / 5);
    const int right = extentOf(1, right_, std::min(width() * 3 / 5, width() * 3 / 4 - left));
    const int below = extentOf(2, stacks_[PanelPlace::Below], height() * 3 / 4);
    columns_->setSizes({left, width() - left - right, right});
    rows_->setSizes({height() - below, below});
}

void Panels::rememberSizes()
{
    const PanelSizes shown{columns_->sizes().front(), columns_->sizes().back(), rows_->sizes().back()};
    for (size_t i = 0; i < shown.size(); ++i) {
        if (shown[i] > 0)
            state().sizes[i] = qRound(shown[i] / Theme::magnification());
    }
    settings_.setPanelSizes(mode_, state().sizes);
}

void Panels::resizeEvent(QResizeEvent* /*event*/)
{
    applySizes();
}

} // namespace axiscope
