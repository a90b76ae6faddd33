#pragma once

#include "core/model/findings/findings.h"

#include <QTreeWidget>

namespace axiscope {

class Job;

/// Lists the model's errors, warnings and notes.
class FindingsPanel : public QTreeWidget {
    Q_OBJECT

public:
    explicit FindingsPanel(QWidget* parent = nullptr);

    /// Lists the analysis' findings. Background jobs add those that take reading the weights, or a run.
    void showFindings(const Analysis& analysis);
    /// The user's run takes the place of the one on random inputs.
    void showRun(const Trace& trace);

Q_SIGNALS:
    /// A node of the file.
    void nodeChosen(axiscope::NodeId node);
    /// Of errors, warnings and notes.
    void countsChanged(const std::array<size_t, 3>& counts);

protected:
    void changeEvent(QEvent* event) override;

private:
    void list();

    Job* scan_;
    Job* run_;
    const Analysis* shown_ = nullptr;
    /// Edits leave the weights alone, so each file is scanned once.
    std::weak_ptr<const Model> scanned_;
    std::vector<Finding> ofWeights_;
    std::vector<Finding> ofRun_;
    std::vector<Finding> ofGraph_;
    Graph source_;
};

} // namespace axiscope
