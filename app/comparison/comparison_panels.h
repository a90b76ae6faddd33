#pragma once

#include "core/compare/twins/value_pairs.h"
#include "views/compare/layer_agreement.h"

#include <QObject>

namespace axiscope {

class AttributePairPanel;
class ComparisonDocument;
class DifferencesPanel;
class GraphPair;
class Job;
class Panels;
class PictureView;
class ValuePairPanel;

/// The panels that show a comparison's results, all about the same pair of nodes.
class ComparisonPanels : public QObject {
    Q_OBJECT

public:
    ComparisonPanels(ComparisonDocument& document, GraphPair& graphs, Panels& panels, QObject* parent);

    /// Brings what has colours of its own up to date.
    void showTheme();

Q_SIGNALS:
    /// B on the comparison's inputs, or null.
    void ran(const std::shared_ptr<const axiscope::Trace>& trace);
    void noticed(const QString& message);
    void failed(const QString& message);

private:
    void connectChoices();
    void showComparison();
    void showState();
    void select(NodeId inA, NodeId inB);
    void showPlots();
    void runIfWanted();

    ComparisonDocument& document_;
    GraphPair& graphs_;
    Panels& panels_;
    DifferencesPanel* differences_;
    AttributePairPanel* attributes_;
    ValuePairPanel* values_;
    ReportTable* table_;
    ReportTable* structure_;
    PictureView* errorPlot_;
    PictureView* noisePlot_;
    Job* running_;

    std::shared_ptr<const compare::Comparison> comparison_;
    std::vector<LayerAgreement> layers_;
    /// Either may be none.
    NodeId inA_ = NodeId::None;
    NodeId inB_ = NodeId::None;
    compare::Twins twins_;
    compare::PairedRuns runs_;
    bool hasTriedToRun_ = false;
    bool hadNoise_ = false;
    bool wasCurrent_ = false;
};

} // namespace axiscope
