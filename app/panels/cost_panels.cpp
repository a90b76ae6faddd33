#include "app/panels/cost_panels.h"

#include "app/document/document.h"
#include "app/panels/cost_counter.h"
#include "app/panels/panels.h"
#include "app/panels/shown_model.h"
#include "views/panels/cost_table.h"
#include "views/report_table.h"

namespace axiscope {

void addCostPanels(ShownModel& shown, CostCounter& counter, Panels& panels)
{
    auto* layers = new CostTable(CostTable::Subject::Layers);
    auto* operators = new CostTable(CostTable::Subject::Operators);
    panels.add("layers", CostTable::tr("Layers"), layers, PanelPlace::Below);
    panels.add("operators", CostTable::tr("Operators"), operators, PanelPlace::Below);
    for (CostTable* panel : {layers, operators}) {
        counter.countFor(panel);
        QObject::connect(&panel->table(), &ReportTable::noticed, &shown.document(), &Document::noticed);
        QObject::connect(&panel->table(), &ReportTable::failed, &shown.document(), &Document::failed);
    }
    const auto showSelection = [&shown, &counter, layers] {
        if (counter.report())
            layers->showLayerWith(shown.canvas().selection().nodes);
    };
    QObject::connect(&counter, &CostCounter::changed, layers, [&counter, layers, operators, showSelection] {
        for (CostTable* panel : {layers, operators})
            panel->showReport(counter.report(), counter.isCounting());
        showSelection();
    });
    QObject::connect(&shown.canvas(), &Canvas::selectionChanged, layers, [&shown, showSelection] {
        // While the graph opens on a row that was chosen, the selection is only passing.
        if (!shown.canvas().isLayingOut())
            showSelection();
    });
    QObject::connect(layers, &CostTable::layerChosen, &shown,
                     [&shown](const NodePlace& main) { shown.canvas().goTo(main); });
}

} // namespace axiscope
