#include "app/panels/shown_model.h"

#include "app/document/document.h"
#include "core/workspace/concealment.h"

namespace axiscope {

ShownModel::ShownModel(Document& document, Canvas& canvas, QObject* parent)
    : QObject(parent), document_(document), canvas_(canvas), sizing_(new Job(tr("Counting the work"), this))
{
    connect(&document, &Document::snapshotChanged, this, &ShownModel::showSnapshot);
    connect(&document, &Document::traceChanged, this, &ShownModel::showTrace);
    connect(&canvas, &Canvas::selectionChanged, this, &ShownModel::selectionChanged);
    // A refused edit is still standing in its field.
    connect(&document, &Document::failed, this, &ShownModel::selectionChanged);
}

bool ShownModel::isSizing() const
{
    return sizing_->isRunning();
}

Cost ShownModel::totalCost() const
{
    return isConcealing() ? snapshot_.totalCost() : document_.totalCost();
}

void ShownModel::hideShapesFrom(NodeId node)
{
    if (std::exchange(hidden_, node) == node)
        return;
    showSnapshot(false);
    showTrace();
}

void ShownModel::showSnapshot(bool moved)
{
    Concealment concealment = isConcealing() ? conceal(document_.snapshot(), document_.cursor().position == 0, hidden_)
                                             : Concealment{document_.snapshot()};
    snapshot_ = concealment.snapshot;
    concealed_ = std::move(concealment.variables);
    findSizes();
    Q_EMIT snapshotChanged(moved);
    canvas_.showSnapshot(snapshot_, document_.effect(), moved);
}

void ShownModel::showTrace()
{
    canvas_.setTrace(isConcealing() ? nullptr : document_.trace());
    Q_EMIT traceChanged();
}

void ShownModel::findSizes()
{
    const auto analysis = document_.sharedAnalysis();
    if (document_.isPreviewing() || std::exchange(sized_, analysis).lock() == analysis)
        return;
    sizing_->start([analysis](const Progress&) { return CostSizes(analysis->canonical); },
                   [this](const CostSizes& sizes) {
                       if (std::exchange(sizes_, sizes) != sizes)
                           Q_EMIT sizesChanged();
                   });
}

} // namespace axiscope
