#include "app/panels/inspector_panels.h"

#include "app/document/document.h"
#include "app/panels/cost_counter.h"
#include "app/panels/panels.h"
#include "app/panels/shown_model.h"
#include "views/panels/inspector.h"
#include "views/panels/reference_panel.h"
#include "views/panels/values_panel.h"
#include "views/panels/window_panel.h"
#include "views/widgets.h"

#include <QScrollArea>

namespace axiscope {

InspectorPanels::InspectorPanels(ShownModel& shown, Panels& panels, QObject* parent)
    : QObject(parent),
      shown_(shown),
      panels_(panels),
      costs_(new CostCounter(shown, this)),
      window_(new WindowPanel),
      details_(new Inspector),
      values_(new ValuesPanel),
      reference_(new ReferencePanel(shown.document().toolbox().dialects))
{
    auto* windowArea = static_cast<QScrollArea*>(scrolling(window_));
    // The picture's height follows its width, so a scroll bar that came and went could do so without end.
    windowArea->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    panels.add("window", tr("Padding"), windowArea, PanelPlace::Right);
    panels.add("attributes", tr("Details"), details_, PanelPlace::Right);
    panels.add("values", tr("Values"), scrolling(values_), PanelPlace::Right, values_->looks());
    panels.add("reference", tr("Reference"), scrolling(reference_), PanelPlace::Right);

    for (const auto changed : {&ShownModel::selectionChanged, &ShownModel::sizesChanged})
        connect(&shown, changed, this, &InspectorPanels::showSelection);
    connect(&shown, &ShownModel::snapshotChanged, this, [this] { window_->conceal(shown_.concealed()); });
    connect(&shown, &ShownModel::traceChanged, this, [this] {
        values_->setTrace(shown_.document().trace());
        window_->setTrace(shown_.document().trace());
    });
    connect(details_, &Inspector::variableActivated, this, [this](VariableId variable) {
        panels_.setSuitable("values", true);
        panels_.raise("values");
        values_->choose(variable);
    });
    costs_->countFor(details_);
    connect(costs_, &CostCounter::changed, this, [this] {
        // Nodes and variables show nothing of the report, and may have a field open.
        const Selection selection = shown_.canvas().selection();
        if (costs_->report() && selection.node == NodeId::None && selection.variable == VariableId::None)
            showDetails();
    });
    connect(details_, &Inspector::nodeChosen, this, &InspectorPanels::followLink);
    connect(details_, &Inspector::openRequested, this, [this] {
        if (const auto card = shown_.canvas().view()->selected())
            shown_.canvas().enter(*card);
    });
}

void InspectorPanels::followLink(const NodePlace& place)
{
    Canvas& canvas = shown_.canvas();
    const Selection selection = canvas.selection();
    // A layer's card stands for its main node, so going there takes opening it.
    if (selection.outline && selection.node == place.node)
        canvas.setOpen(selection.group, true);
    else
        canvas.goTo(place);
}

void InspectorPanels::showDetails()
{
    details_->showSelection(shown_.canvas().shownSnapshot(), shown_.canvas().selection(),
                            shown_.isConcealing() ? std::nullopt : std::optional(shown_.totalCost()), shown_.sizes(),
                            costs_->report().get());
}

bool InspectorPanels::hasFocus() const
{
    return std::ranges::any_of(std::initializer_list<QWidget*>{window_, details_, values_}, [](const QWidget* panel) {
        return panel->isAncestorOf(panel->window()->focusWidget());
    });
}

void InspectorPanels::showSelection()
{
    const ModelSnapshot snapshot = shown_.canvas().shownSnapshot();
    const Selection selection = shown_.canvas().selection();
    // While a newer state is on its way, refilling the fields would undo what the user is entering.
    if (shown_.document().isUpdating() && !snapshot.isEmpty() && hasFocus())
        return;
    const bool hasWindow = window_->showNode(snapshot, selection.node);
    showDetails();
    reference_->showNode(snapshot, selection.node);
    values_->showSelection(snapshot, selection);
    const bool hasNode = selection.node != NodeId::None;
    panels_.setSuitable("window", hasWindow);
    panels_.setSuitable("values", hasNode || selection.variable != VariableId::None || shown_.document().trace());
    panels_.setSuitable("reference", hasNode);
}

} // namespace axiscope
