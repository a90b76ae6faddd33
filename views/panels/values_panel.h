#pragma once

#include "views/canvas/canvas.h"
#include "views/panels/contact_sheet.h"

class QComboBox;
class QGridLayout;
class QLabel;
class QSpinBox;
class QTabWidget;

namespace axiscope {

/// The numbers in a weight, or after a run in any variable of the selection.
class ValuesPanel : public QWidget {
    Q_OBJECT

public:
    explicit ValuesPanel(QWidget* parent = nullptr);

    void showSelection(const ModelSnapshot& snapshot, const Selection& selection);
    /// `trace` may be null.
    void setTrace(std::shared_ptr<const Trace> trace);
    void choose(VariableId variable);
    /// The ways to show the values, whose pages have ids as their object names.
    QTabWidget* looks() const { return looks_; }

Q_SIGNALS:
    void saveRequested(const axiscope::Tensor& tensor);

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Loaded {
        Tensor tensor;
        Statistics statistics;
        /// For quantized values, a line on their scale, and the range that they can have.
        QString quantization;
        std::optional<std::pair<double, double>> range;
    };

    void load();
    void present(const Loaded& loaded, const Order& order);
    void rebuildSlicing();
    QString nameOfAxis(size_t axis) const;
    void slice();
    void showGrid(Plane plane);
    void showHint(const QString& text);

    ModelSnapshot snapshot_;
    std::shared_ptr<const Trace> trace_;
    Loaded loaded_;
    Job* loading_;
    QComboBox* variables_;
    QComboBox* numbers_;
    QLabel* hint_;
    QWidget* content_;
    QLabel* summary_;
    Histogram* histogram_;
    QComboBox* rows_;
    QComboBox* columns_;
    QGridLayout* fixed_;
    std::vector<std::pair<QLabel*, QSpinBox*>> indices_;
    Order order_;
    QTabWidget* looks_;
    ContactSheet* grid_;
    /// The axis along which the grid's tiles lie.
    std::optional<size_t> gridAxis_;
    /// The user's last choice, which outlasts tensors that have no grid.
    bool prefersGrid_ = true;
    HeatMap* heatMap_;
    PlaneModel* table_;
};

} // namespace axiscope
