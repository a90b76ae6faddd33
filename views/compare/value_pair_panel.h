#pragma once

#include "core/compare/twins/value_pairs.h"
#include "views/panels/value_plots.h"

class QComboBox;
class QGridLayout;
class QLabel;
class QSpinBox;

namespace axiscope {

class Job;
class ReportTable;

/// The values of a node and of its twin, and their difference, all in B's order of axes.
class ValuePairPanel : public QWidget {
    Q_OBJECT

public:
    ValuePairPanel();

    /// `runs` are of that comparison, or empty while they are being made.
    void showTwins(std::shared_ptr<const compare::Comparison> comparison, const compare::Twins& twins,
                   const compare::PairedRuns& runs);
    void showHint(const QString& text);
    ReportTable& table() const { return *table_; }

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Loaded {
        /// A, B and their difference, any of which may be absent.
        std::array<Tensor, 3> tensors;
        std::array<Statistics, 3> statistics;
        Order order;
        std::vector<std::string> notes;
        /// Where the difference is largest, or all zeros.
        Dims worst;

        /// B's, or without those, A's.
        const Tensor& leading() const { return tensors[tensors[1].isPresent() ? 1 : 0]; }
        QString nameOfAxis(size_t axis) const;
    };

    static Loaded measured(const compare::ValuePair& values);
    void load();
    void present(const Loaded& loaded);
    void showSummary();
    void slice();
    Plane planeOf(const Tensor& tensor) const;

    std::shared_ptr<const compare::Comparison> comparison_;
    compare::PairedRuns runs_;
    std::vector<compare::VariablePair> pairs_;
    Loaded loaded_;
    /// Of the leading tensor: those of the rows and the columns, either of which may be none.
    std::array<std::optional<size_t>, 2> planeAxes_;
    Job* loading_;
    QComboBox* variables_;
    QLabel* hint_;
    QWidget* content_;
    QLabel* summary_;
    std::array<HeatMap*, 3> maps_{};
    std::array<QLabel*, 3> ranges_{};
    QGridLayout* fixed_;
    /// By axis, for those that the plane leaves.
    std::map<size_t, QSpinBox*> indices_;
    ReportTable* table_;
};

} // namespace axiscope
