#include "app/comparison/comparison_panels.h"

#include "app/comparison/comparison_document.h"
#include "app/comparison/repaired_model.h"
#include "app/document/document.h"
#include "app/panels/panels.h"
#include "views/canvas/canvas.h"
#include "views/compare/attribute_pair_panel.h"
#include "views/compare/differences_panel.h"
#include "views/compare/graph_pair.h"
#include "views/compare/picture_view.h"
#include "views/compare/slot_view.h"
#include "views/compare/value_pair_panel.h"
#include "views/widgets.h"

#include <QBoxLayout>

namespace axiscope {
namespace {

QWidget* framedPlot(PictureView* plot, const char* name, const QString& purpose)
{
    plot->setObjectName(name);
    plot->setAccessibleName(purpose);
    plot->setMinimumHeight(90);
    auto* frame = new QWidget;
    (new QVBoxLayout(frame))->addWidget(plot);
    return frame;
}

} // namespace

ComparisonPanels::ComparisonPanels(ComparisonDocument& document, GraphPair& graphs, Panels& panels, QObject* parent)
    : QObject(parent),
      document_(document),
      graphs_(graphs),
      panels_(panels),
      differences_(new DifferencesPanel),
      attributes_(new AttributePairPanel),
      values_(new ValuePairPanel),
      table_(new ReportTable(tr("Layers"))),
      structure_(new ReportTable(tr("Structure"))),
      errorPlot_(new PictureView(false)),
      noisePlot_(new PictureView(false)),
      running_(new Job(tr("Running"), this))
{
    using enum PanelPlace;
    table_->setObjectName("layerTable");
    structure_->setObjectName("structureTable");
    panels.add("cause", tr("Cause"), differences_, Right);
    panels.add("attribute-pairs", tr("Attributes"), scrolling(attributes_), Right);
    panels.add("value-pairs", tr("Values"), scrolling(values_), Right);
    panels.add("agreement", tr("Layers"), table_, Below);
    panels.add("error-plot", tr("Error by depth"), framedPlot(errorPlot_, "errorPlot", tr("Error by depth")), Below);
    panels.add("noise-plot", tr("Noise by depth"), framedPlot(noisePlot_, "noisePlot", tr("Noise by depth")), Below);
    panels.add("structure", tr("Structure"), structure_, Below);

    connect(&document, &ComparisonDocument::comparisonChanged, this, &ComparisonPanels::showComparison);
    connect(&document, &ComparisonDocument::changed, this, &ComparisonPanels::showState);
    connect(&panels, &Panels::arranged, this, &ComparisonPanels::runIfWanted);
    connect(running_, &Job::failed, values_, &ValuePairPanel::showHint);
    connect(running_, &Job::stopped, this, [this] {
        hasTriedToRun_ = false;
        values_->showHint(tr("The run was cancelled."));
    });
    for (const ReportTable* table : {table_, structure_, &values_->table()}) {
        connect(table, &ReportTable::noticed, this, &ComparisonPanels::noticed);
        connect(table, &ReportTable::failed, this, &ComparisonPanels::failed);
    }
    connectChoices();
}

void ComparisonPanels::connectChoices()
{
    connect(&graphs_, &GraphPair::selected, this, &ComparisonPanels::select);
    connect(differences_, &DifferencesPanel::nodesChosen, &graphs_, &GraphPair::select);
    connect(differences_, &DifferencesPanel::repairChosen, this, [this](size_t difference) {
        if (document_.hasVerdict())
            document_.b().repair(*comparison_, difference);
    });
    connect(table_, &ReportTable::rowChosen, this,
            [this](size_t row) { graphs_.select(layers_[row].inA, layers_[row].inB); });
    connect(structure_, &ReportTable::rowChosen, this, [this](size_t row) {
        const compare::StructuralChange& change = comparison_->structure->at(row);
        graphs_.select(change.nodeA, change.nodeB);
    });
    connect(errorPlot_, &PictureView::clicked, this, [this](double x) {
        if (const auto index = compare::pointAt(comparison_ ? comparison_->matches.size() : 0, errorPlot_->width(), x))
            graphs_.select(comparison_->matches[*index].nodeA, comparison_->matches[*index].nodeB);
    });
    connect(noisePlot_, &PictureView::clicked, this, [this](double x) {
        const size_t count = comparison_ && comparison_->noise ? comparison_->noise->layers.size() : 0;
        const auto index = compare::pointAt(count, noisePlot_->width(), x);
        if (!index)
            return;
        const compare::LayerNoise& layer = comparison_->noise->layers[*index];
        table_->setCurrentRow(std::ranges::find(layers_, &layer, &LayerAgreement::noise) - layers_.begin());
        graphs_.select(layer.nodeA, layer.nodeB);
    });
}

void ComparisonPanels::showComparison()
{
    comparison_ = document_.comparison();
    layers_ = comparison_ ? layerAgreementsOf(*comparison_) : std::vector<LayerAgreement>();
    twins_ = {};
    running_->cancel();
    runs_ = {};
    hasTriedToRun_ = false;
    Q_EMIT ran(nullptr);
    graphs_.showComparison(comparison_, layers_);
    if (comparison_ == nullptr) {
        inA_ = inB_ = NodeId::None;
        differences_->showComparison(nullptr);
        // The columns stay, so that the next comparison is sorted alike.
        for (ReportTable* table : {table_, structure_})
            table->setContent({table->content().columns});
        return select(inA_, inB_);
    }
    const bool hasNoise = comparison_->noise && !comparison_->noise->layers.empty();
    table_->setContent(agreementTable(comparison_, layers_));
    if (!std::exchange(hadNoise_, hasNoise) && hasNoise)
        table_->sortBy(table_->content().columns.size() - 1);
    structure_->setContent(structureTable(comparison_));
    panels_.setTitle("cause", comparison_->differences.empty() ? tr("Summary") : tr("Cause"));
    panels_.setSuitable("agreement", !layers_.empty());
    panels_.setSuitable("error-plot", !comparison_->matches.empty());
    panels_.setSuitable("noise-plot", hasNoise);
    panels_.setSuitable("structure", structure_->content().rowCount > 0);
    // Someone who is editing a node stays with it. Anyone else is led to the first fault.
    const bool stays = !panels_.inFront().contains("cause") && (inA_ != NodeId::None || inB_ != NodeId::None);
    differences_->blockSignals(stays);
    differences_->showComparison(comparison_);
    differences_->blockSignals(false);
    // A's selection outlasts a new B.
    const NodeId kept = graphs_.slot(ComparisonDocument::A).canvas().selection().node;
    if (inA_ == NodeId::None && inB_ == NodeId::None && comparison_->a != nullptr && kept != NodeId::None)
        graphs_.select(kept, counterpartIn(*comparison_, twinsOf(*comparison_, kept, inB_), kept, inB_));
    else
        select(inA_, inB_);
    runIfWanted();
}

void ComparisonPanels::showState()
{
    // What is from before an edit stays in sight, but can't be taken for the present.
    const bool isCurrent = document_.hasVerdict();
    if (std::exchange(wasCurrent_, isCurrent) != isCurrent)
        Q_EMIT ran(isCurrent ? runs_.b : nullptr);
    if (!isCurrent && !document_.isComparing() && !document_.b().document().isUpdating())
        graphs_.showComparison(nullptr, {});
    for (QWidget* panel : std::initializer_list<QWidget*>{differences_, attributes_, values_, table_, structure_,
                                                          errorPlot_, noisePlot_}) {
        if (!isCurrent && panel->isAncestorOf(panel->window()->focusWidget()))
            graphs_.setFocus();
        panel->setEnabled(isCurrent);
    }
    runIfWanted();
}

void ComparisonPanels::showTheme()
{
    graphs_.showComparison(comparison_, layers_);
    if (comparison_ == nullptr)
        return;
    const QSignalBlocker quiet(differences_);
    differences_->showComparison(comparison_);
    table_->setContent(table_->content());
    select(inA_, inB_);
}

void ComparisonPanels::select(NodeId inA, NodeId inB)
{
    inA_ = inA;
    inB_ = inB;
    const compare::Comparison none;
    twins_ = twinsOf(comparison_ ? *comparison_ : none, inA, inB);
    attributes_->showTwins(comparison_ ? *comparison_ : none, twins_);
    values_->showTwins(comparison_, twins_, runs_);
    if (twins_.difference != nullptr) {
        const QSignalBlocker quiet(differences_);
        differences_->follow(twins_.difference->nodeB);
    }
    // The node's own row, or else its twins'. Of a result and its weights, the one that does more harm.
    const auto fitOf = [&](const LayerAgreement& layer) {
        const int kinship =
            layer.inB == inB ? 2 : (!twins_.matches.empty() && layer.inB == twins_.matches.back()->nodeB ? 1 : 0);
        return std::pair(kinship, layer.noise != nullptr ? layer.noise->errorShare : 0);
    };
    const auto best = std::ranges::max_element(layers_, {}, fitOf);
    if (const auto row = table_->currentRow(); !row || layers_[*row].inB != inB)
        table_->setCurrentRow(best != layers_.end() && fitOf(*best).first > 0
                                  ? std::optional(static_cast<size_t>(best - layers_.begin()))
                                  : std::nullopt);
    showPlots();
}

void ComparisonPanels::showPlots()
{
    errorPlot_->setSource({});
    noisePlot_->setSource({});
    if (comparison_ == nullptr)
        return;
    const LayerAgreement layer = table_->currentRow() ? layers_[*table_->currentRow()] : LayerAgreement();
    errorPlot_->setSource([owner = comparison_, layer](const compare::Palette& palette, double width, double height) {
        return errorPlot(*owner, palette, width, height, layer.inB);
    });
    if (!comparison_->noise || comparison_->noise->layers.empty())
        return;
    noisePlot_->setSource([owner = comparison_, layer](const compare::Palette& palette, double width, double height) {
        return noisePlot(*owner->noise, palette, width, height,
                         layer.noise == nullptr ? std::nullopt
                                                : std::optional<size_t>(layer.noise - owner->noise->layers.data()));
    });
}

void ComparisonPanels::runIfWanted()
{
    const QStringList front = panels_.inFront();
    const bool isWanted = front.contains("value-pairs") || front.contains("values") || front.contains("window");
    if (!isWanted || !document_.hasVerdict() || std::exchange(hasTriedToRun_, true))
        return;
    const auto work = [comparison = comparison_, dump = document_.dump(),
                       b = document_.b().document().sharedAnalysis()](const Progress& progress) {
        return runBoth(*comparison, dump, *b, progress);
    };
    running_->start(work, [this](const compare::PairedRuns& runs) {
        runs_ = runs;
        values_->showTwins(comparison_, twins_, runs_);
        Q_EMIT ran(runs_.b);
    });
}

} // namespace axiscope
