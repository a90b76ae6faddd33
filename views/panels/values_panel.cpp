#include "views/panels/values_panel.h"

#include "core/ir/low_bit_types.h"
#include "core/model/quantized_variable.h"
#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/widgets.h"
#include "views/work/job.h"

#include <QComboBox>
#include <QGridLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QTabWidget>
#include <QTableView>

namespace axiscope {
namespace {

QString summarize(const Tensor& tensor, const Statistics& statistics)
{
    const auto number = [](double value) { return QString::number(value, 'g', 5); };
    QStringList lines{qt(fmt::format("{} {}", nameOf(tensor.type()), toString(tensor.dims())))};
    if (statistics.finite > 0) {
        lines << ValuesPanel::tr("From %1 to %2").arg(number(statistics.minimum), number(statistics.maximum));
        lines << ValuesPanel::tr("Mean %1, deviation %2").arg(number(statistics.mean), number(statistics.deviation));
    }
    lines << qt(fmt::format("{} zero, {} NaN, {} infinite", withThousands(statistics.zeros),
                            withThousands(statistics.nans), withThousands(statistics.infinities)));
    return lines.join('\n');
}

QComboBox* namedCombo(const char* name, const QString& purpose)
{
    auto* combo = new QComboBox;
    combo->setObjectName(name);
    combo->setAccessibleName(purpose);
    combo->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    return combo;
}

} // namespace

ValuesPanel::ValuesPanel(QWidget* parent)
    : QWidget(parent),
      loading_(new Job(tr("Reading values"), this)),
      variables_(namedCombo("variables", tr("Variable"))),
      numbers_(namedCombo("numbers", tr("Numbers of a quantized variable"))),
      hint_(plainLabel({}, "muted")),
      content_(new QWidget),
      summary_(plainLabel({}, "box")),
      histogram_(new Histogram),
      rows_(namedCombo("rowAxis", tr("Axis of the rows"))),
      columns_(namedCombo("columnAxis", tr("Axis of the columns"))),
      fixed_(new QGridLayout),
      looks_(new QTabWidget),
      grid_(new ContactSheet),
      heatMap_(new HeatMap),
      table_(new PlaneModel(this))
{
    summary_->setObjectName("summary");
    numbers_->addItems({tr("Real numbers"), tr("Stored numbers")});
    auto* cells = new QTableView;
    cells->setModel(table_);
    cells->setFont(Theme::font(11));
    cells->setAccessibleName(tr("Values"));
    cells->horizontalHeader()->setDefaultSectionSize(84);
    cells->verticalHeader()->setDefaultSectionSize(22);
    grid_->setObjectName("value-grid");
    heatMap_->setObjectName("heat-map");
    cells->setObjectName("value-table");
    looks_->setObjectName("looks");
    looks_->addTab(grid_, tr("Grid"));
    looks_->addTab(heatMap_, tr("Heat map"));
    looks_->addTab(cells, tr("Table"));
    auto* save = new QPushButton(tr("Save as .npy…"));
    save->setObjectName("saveValues");
    looks_->setCornerWidget(save);

    auto* axes = new QGridLayout;
    axes->addWidget(new QLabel(tr("Rows")), 0, 0);
    axes->addWidget(rows_, 0, 1);
    axes->addWidget(new QLabel(tr("Columns")), 0, 2);
    axes->addWidget(columns_, 0, 3);
    for (QGridLayout* grid : {axes, fixed_}) {
        grid->setColumnStretch(1, 1);
        grid->setColumnStretch(3, 1);
        grid->setColumnMinimumWidth(0, 44);
        grid->setColumnMinimumWidth(2, 58);
    }
    auto* column = new QVBoxLayout(content_);
    column->setContentsMargins({});
    column->addWidget(summary_);
    column->addWidget(histogram_);
    column->addLayout(axes);
    column->addLayout(fixed_);
    column->addWidget(looks_, 1);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins(12, 12, 12, 12);
    outer->addWidget(variables_);
    outer->addWidget(numbers_);
    outer->addWidget(hint_, 1, Qt::AlignTop);
    outer->addWidget(content_, 1);

    connect(variables_, &QComboBox::activated, this, &ValuesPanel::load);
    connect(numbers_, &QComboBox::activated, this, &ValuesPanel::load);
    connect(save, &QPushButton::clicked, this, [this] { Q_EMIT saveRequested(loaded_.tensor); });
    connect(loading_, &Job::stopped, this, [this] { showHint(tr("Reading the values was cancelled.")); });
    connect(loading_, &Job::failed, this, &ValuesPanel::showHint);
    connect(rows_, &QComboBox::activated, this, &ValuesPanel::slice);
    connect(columns_, &QComboBox::activated, this, &ValuesPanel::slice);
    connect(looks_, &QTabWidget::currentChanged, this, [this](int tab) { prefersGrid_ = tab == 0; });
    connect(grid_, &ContactSheet::picked, this, [this](int tile) {
        indices_[gridAxis_.value()].second->setValue(tile);
        looks_->setCurrentWidget(heatMap_);
    });
    connect(grid_, &ContactSheet::failed, this, &ValuesPanel::showHint);
}

void ValuesPanel::showSelection(const ModelSnapshot& snapshot, const Selection& selection)
{
    const QVariant chosen = variables_->currentData();
    snapshot_ = snapshot;
    variables_->clear();
    const auto offer = [&](const std::string& role, VariableId id) {
        if (id != VariableId::None)
            variables_->addItem(qt(printable(role + "  " + snapshot.graph().variable(id).name)), static_cast<uint>(id));
    };
    if (const Node* node = snapshot.isEmpty() ? nullptr : snapshot.graph().find(selection.node)) {
        for (const VariableId output : node->outputs)
            offer("output", output);
        for (size_t i = 0; i < node->inputs.size(); ++i)
            offer(snapshot.roleOfInput(*node, i).empty() ? "input" : snapshot.roleOfInput(*node, i), node->inputs[i]);
        // Without a run, a weight is all there is to see. A single number is on the card already.
        const auto weight = std::ranges::find_if(node->inputs, [&](VariableId id) {
            return snapshot.weight(id) != nullptr && snapshot.weight(id)->count() > 1;
        });
        const VariableId first = !trace_ && weight != node->inputs.end() ? *weight : node->output();
        const bool stays =
            snapshot.weight(static_cast<VariableId>(chosen.toUInt())) != nullptr && variables_->findData(chosen) >= 0;
        variables_->setCurrentIndex(
            std::max(variables_->findData(stays ? chosen : QVariant(static_cast<uint>(first))), 0));
    } else if (!snapshot.isEmpty() && selection.variable != VariableId::None) {
        offer("variable", selection.variable);
    } else if (!snapshot.isEmpty()) {
        for (const Body::Output& output : snapshot.graph().body().outputs)
            offer("output", output.variable);
    }
    load();
}

void ValuesPanel::setTrace(std::shared_ptr<const Trace> trace)
{
    trace_ = std::move(trace);
    load();
}

void ValuesPanel::choose(VariableId variable)
{
    variables_->setCurrentIndex(std::max(variables_->findData(static_cast<uint>(variable)), 0));
    load();
}

void ValuesPanel::showEvent(QShowEvent* /*event*/)
{
    load();
}

void ValuesPanel::load()
{
    loading_->cancel();
    const auto variable = static_cast<VariableId>(variables_->currentData().toUInt());
    numbers_->hide();
    if (!isVisible() || variable == VariableId::None)
        return showHint(tr("Select a node to see its weights and results."));
    const auto quantized = QuantizedVariable::find(snapshot_, variable);
    const VariableId shown = quantized ? quantized->stored() : variable;
    const Quantization quantization = quantized ? quantized->quantization() : Quantization();
    const auto knownValue = [snapshot = snapshot_](VariableId id) {
        return (snapshot.graph().find(id) != nullptr ? snapshot.graph() : snapshot.lowered()).info(id).value;
    };
    // A trace of another snapshot's graph would give the values of whatever has this id there.
    const auto isAtHand = [&](VariableId id) {
        return id == VariableId::None || knownValue(id).isPresent() ||
               (trace_ && trace_->graph.find(id) != nullptr && trace_->graph.find(id) == snapshot_.lowered().find(id));
    };
    if (!isAtHand(shown))
        return showHint(tr("These values come from running the model. Press Run."));
    const bool hasScale = quantized && isAtHand(quantization.scale) && isAtHand(quantization.zero);
    numbers_->setVisible(hasScale);
    const auto read = [=, trace = trace_, asReals = numbers_->currentIndex() == 0](const Progress& progress) {
        const auto valueOf = [&](VariableId id) {
            if (id == VariableId::None)
                return Tensor();
            return knownValue(id).isPresent() ? knownValue(id).transient() : trace->valueOf(id, progress);
        };
        Loaded loaded{valueOf(shown)};
        if (hasScale) {
            const Tensor scales = valueOf(quantization.scale);
            const Tensor zeros = valueOf(quantization.zero);
            const auto range = quantization.realRange(scales, zeros);
            loaded.quantization = qt(fmt::format("\nStored as {}, which holds {}", nameOf(quantization.stored),
                                                 spellSpan(range.first, range.second)));
            if (bitsOf(quantization.stored) <= 16)
                loaded.range = asReals ? range : limitsOf(quantization.stored);
            loaded.tensor = asReals ? quantization.reals(loaded.tensor, scales, zeros) : loaded.tensor;
        }
        loaded.tensor = loaded.tensor.cast(widenedType(loaded.tensor.type()));
        loaded.statistics = statisticsOf(loaded.tensor);
        return loaded;
    };
    // Until the new values come, the old ones must not be saved under the new name.
    content_->setEnabled(false);
    loading_->start(read, [this, order = snapshot_.axes().of(shown)](const Loaded& loaded) { present(loaded, order); });
}

void ValuesPanel::showHint(const QString& text)
{
    loaded_ = {};
    grid_->clear();
    hint_->setText(text);
    hint_->show();
    content_->hide();
}

void ValuesPanel::present(const Loaded& loaded, const Order& order)
{
    loaded_ = loaded;
    hint_->hide();
    content_->show();
    content_->setEnabled(true);
    summary_->setText(summarize(loaded.tensor, loaded.statistics) + loaded.quantization);
    histogram_->setStatistics(loaded.statistics, loaded.range);
    order_ = order.size() == loaded.tensor.rank() ? order : Order(std::vector<std::string>(loaded.tensor.rank()));
    grid_->clear();
    rebuildSlicing();
    slice();
}

QString ValuesPanel::nameOfAxis(size_t axis) const
{
    return order_[axis].empty() ? tr("axis %1").arg(axis) : qt(printable(order_[axis]));
}

void ValuesPanel::rebuildSlicing()
{
    const Dims& dims = loaded_.tensor.dims();
    clearLayout(fixed_);
    indices_.clear();
    for (QComboBox* combo : {rows_, columns_}) {
        combo->clear();
        combo->addItem(tr("none"));
    }
    std::vector<int> longer;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const QString name = nameOfAxis(axis);
        for (QComboBox* combo : {rows_, columns_})
            combo->addItem(name + "  " + QString::number(dims[axis]));
        auto* index = new QSpinBox;
        index->setRange(0, static_cast<int>(std::clamp<int64_t>(dims[axis] - 1, 0, std::numeric_limits<int>::max())));
        index->setSuffix(tr(" of %1").arg(dims[axis]));
        index->setObjectName("index" + name);
        index->setAccessibleName(tr("Index on %1").arg(name));
        connect(index, &QSpinBox::valueChanged, this, &ValuesPanel::slice);
        indices_.emplace_back(plainLabel(name), index);
        indices_.back().first->setParent(content_);
        index->setParent(content_);
        if (dims[axis] != 1)
            longer.push_back(static_cast<int>(axis) + 1);
    }
    const auto named = [&](const char* axis) {
        return order_.find(axis) && dims[order_.position(axis)] > 1 ? static_cast<int>(order_.position(axis)) + 1 : 0;
    };
    longer.insert(longer.begin(), {0, 0});
    std::pair plane(longer[longer.size() - 2], longer.back());
    for (const auto& [down, across] : {std::pair("H", "W"), {"KH", "KW"}}) {
        if (named(down) != 0 && named(across) != 0)
            plane = {named(down), named(across)};
    }
    rows_->setCurrentIndex(plane.first);
    columns_->setCurrentIndex(plane.second);
}

void ValuesPanel::slice()
{
    if (rows_->currentIndex() == columns_->currentIndex())
        (sender() == rows_ ? columns_ : rows_)->setCurrentIndex(0);
    const Dims& dims = loaded_.tensor.dims();
    const Dims strides = rowMajorStrides(dims);
    Plane plane{loaded_.tensor, 0, std::min<int64_t>(loaded_.tensor.count(), 1), 1, 0, 0};
    int place = 0;
    for (int axis = 0; axis < std::ssize(indices_); ++axis) {
        const auto& [label, index] = indices_[axis];
        const bool isFixed = axis + 1 != rows_->currentIndex() && axis + 1 != columns_->currentIndex();
        if (isFixed) {
            plane.offset += index->value() * strides[axis];
        } else if (loaded_.tensor.count() > 0) {
            const bool isRows = axis + 1 == rows_->currentIndex();
            (isRows ? plane.rows : plane.columns) = dims[axis];
            (isRows ? plane.rowStride : plane.columnStride) = strides[axis];
        }
        // Hidden ones stay in the layout, which owns them.
        const bool shown = isFixed && dims[axis] > 1;
        for (QWidget* widget : std::initializer_list<QWidget*>{label, index}) {
            fixed_->removeWidget(widget);
            fixed_->addWidget(widget, place / 2, place % 2 * 2 + (widget == index ? 1 : 0));
            widget->setVisible(shown);
        }
        place += shown ? 1 : 0;
    }
    heatMap_->setPlane(plane, loaded_.statistics);
    table_->setPlane(plane);
    showGrid(plane);
}

void ValuesPanel::showGrid(Plane plane)
{
    const Dims& dims = loaded_.tensor.dims();
    // Of the axes that the plane leaves, that of the filters, the channels or the heads; else the last.
    const auto meritOf = [&](size_t axis) {
        return order_[axis] == "O" ? 2 : int{isOneOf(order_[axis], {"C", "heads"})};
    };
    gridAxis_.reset();
    for (size_t axis = 0; axis < dims.size() && loaded_.tensor.count() > 0; ++axis) {
        if (!indices_[axis].second->isHidden() && (!gridAxis_ || meritOf(axis) >= meritOf(*gridAxis_)))
            gridAxis_ = axis;
    }
    const bool prefersGrid = prefersGrid_;
    looks_->setTabVisible(0, gridAxis_.has_value());
    if (prefersGrid)
        looks_->setCurrentIndex(gridAxis_ ? 0 : 1);
    prefersGrid_ = prefersGrid;
    if (!gridAxis_)
        return grid_->clear();
    const int chosen = indices_[*gridAxis_].second->value();
    const int64_t stride = rowMajorStrides(dims)[*gridAxis_];
    plane.offset -= chosen * stride;
    grid_->setTiles({plane, dims[*gridAxis_], stride, nameOfAxis(*gridAxis_)}, loaded_.statistics);
    grid_->setChosen(chosen);
}

} // namespace axiscope
