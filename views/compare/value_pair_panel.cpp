#include "views/compare/value_pair_panel.h"

#include "views/qt_text.h"
#include "views/report_table.h"
#include "views/theme.h"
#include "views/widgets.h"
#include "views/work/job.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QSpinBox>

#include <cmath>

namespace axiscope {
namespace {

QString shortNumber(double value, int digits = 4)
{
    return QString::number(value + 0.0, 'g', digits);
}

QStringList sideTitles()
{
    return {"A", "B", "B − A"};
}

/// An image's height and width, or else the last two axes that have several positions.
std::array<std::optional<size_t>, 2> planeAxesOf(const Dims& dims, const Order& order)
{
    if (const auto rows = order.find("H"), columns = order.find("W");
        order.size() == dims.size() && rows && columns && dims[*rows] > 1 && dims[*columns] > 1)
        return {rows, columns};
    std::array<std::optional<size_t>, 2> axes;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] != 1)
            axes = {axes[1], axis};
    }
    return axes;
}

} // namespace

QString ValuePairPanel::Loaded::nameOfAxis(size_t axis) const
{
    return order.size() == leading().rank() && !order[axis].empty() ? qt(printable(order[axis]))
                                                                    : tr("axis %1").arg(axis);
}

ValuePairPanel::ValuePairPanel()
    : loading_(new Job(tr("Reading values"), this)),
      variables_(new QComboBox),
      hint_(plainLabel({}, "muted")),
      content_(new QWidget),
      summary_(plainLabel({}, "box")),
      fixed_(new QGridLayout),
      table_(new ReportTable(tr("Values")))
{
    variables_->setObjectName("variablePairs");
    variables_->setAccessibleName(tr("Result or weights"));
    variables_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    summary_->setObjectName("valueSummary");
    summary_->setFont(Theme::font(12));
    table_->setObjectName("valuePairs");
    table_->setMinimumHeight(130);
    auto* pictures = new QGridLayout;
    pictures->setVerticalSpacing(3);
    for (size_t side = 0; side < maps_.size(); ++side) {
        const auto place = static_cast<int>(side);
        auto* title = new QLabel(sideTitles()[place]);
        title->setProperty("role", side < 2 ? "slot" + title->text() : "muted");
        title->setFont(Theme::font(12, QFont::Bold));
        maps_[side] = new HeatMap;
        maps_[side]->setFixedHeight(112);
        ranges_[side] = plainLabel({}, "muted");
        ranges_[side]->setFont(Theme::font(11));
        ranges_[side]->setAlignment(Qt::AlignHCenter | Qt::AlignTop);
        pictures->addWidget(title, 0, place, Qt::AlignHCenter);
        pictures->addWidget(ranges_[side], 1, place);
        pictures->addWidget(maps_[side], 2, place);
        pictures->setColumnStretch(place, 1);
    }
    auto* column = new QVBoxLayout(content_);
    column->setContentsMargins({});
    column->addWidget(summary_);
    column->addLayout(pictures);
    column->addLayout(fixed_);
    column->addWidget(table_, 1);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins(12, 12, 12, 6);
    outer->addWidget(variables_);
    outer->addWidget(hint_, 1, Qt::AlignTop);
    outer->addWidget(content_, 1);
    connect(variables_, &QComboBox::activated, this, &ValuePairPanel::load);
    connect(loading_, &Job::failed, this, &ValuePairPanel::showHint);
    connect(loading_, &Job::stopped, this, [this] { showHint(tr("Reading the values was cancelled.")); });
}

void ValuePairPanel::showTwins(std::shared_ptr<const compare::Comparison> comparison, const compare::Twins& twins,
                               const compare::PairedRuns& runs)
{
    const QString chosen = variables_->currentText();
    comparison_ = std::move(comparison);
    runs_ = runs;
    pairs_ = comparison_ ? variablePairsOf(*comparison_, twins) : std::vector<compare::VariablePair>();
    variables_->clear();
    for (const compare::VariablePair& pair : pairs_)
        variables_->addItem(qt(printable(pair.title)));
    variables_->setCurrentIndex(std::max(variables_->findText(chosen), 0));
    variables_->setVisible(!pairs_.empty());
    load();
}

void ValuePairPanel::showEvent(QShowEvent* /*event*/)
{
    load();
}

void ValuePairPanel::showHint(const QString& text)
{
    loaded_ = {};
    hint_->setText(text);
    hint_->show();
    content_->hide();
}

void ValuePairPanel::load()
{
    loading_->cancel();
    if (pairs_.empty())
        return showHint(tr("Select a node in either graph."));
    if (!isVisible() || runs_.b == nullptr)
        return showHint(tr("Running both models…"));
    content_->setEnabled(false);
    const auto read = [comparison = comparison_, runs = runs_,
                       pair = pairs_[static_cast<size_t>(variables_->currentIndex())]](const Progress& progress) {
        return measured(valuesOf(*comparison, runs, pair, progress));
    };
    loading_->start(read, [this](const Loaded& loaded) { present(loaded); });
}

ValuePairPanel::Loaded ValuePairPanel::measured(const compare::ValuePair& values)
{
    Loaded loaded{{values.a, values.b, values.difference}, {}, values.order, values.notes};
    for (size_t side = 0; side < loaded.tensors.size(); ++side) {
        if (loaded.tensors[side].isPresent())
            loaded.statistics[side] = statisticsOf(loaded.tensors[side]);
    }
    const Dims& dims = loaded.leading().dims();
    loaded.worst.resize(dims.size());
    if (values.difference.count() == 0)
        return loaded;
    const auto cells = values.difference.read<double>();
    int64_t place =
        std::ranges::max_element(cells, {}, [](double cell) { return std::isnan(cell) ? HUGE_VAL : std::abs(cell); }) -
        cells.begin();
    for (size_t axis = dims.size(); axis-- > 0; place /= dims[axis])
        loaded.worst[axis] = place % dims[axis];
    return loaded;
}

void ValuePairPanel::present(const Loaded& loaded)
{
    if (!loaded.leading().isPresent())
        return showHint(qt(printable(join(loaded.notes, " "))));
    loaded_ = loaded;
    const Dims& dims = loaded_.leading().dims();
    planeAxes_ = planeAxesOf(dims, loaded_.order);
    clearLayout(fixed_);
    indices_.clear();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] <= 1 || std::ranges::count(planeAxes_, axis) > 0)
            continue;
        const auto place = static_cast<int>(indices_.size());
        auto* index = indices_[axis] = new QSpinBox;
        index->setRange(0, static_cast<int>(std::min<int64_t>(dims[axis] - 1, std::numeric_limits<int>::max())));
        index->setValue(static_cast<int>(loaded_.worst[axis]));
        index->setSuffix(tr(" of %1").arg(dims[axis]));
        index->setAccessibleName(tr("Index on %1").arg(loaded_.nameOfAxis(axis)));
        connect(index, &QSpinBox::valueChanged, this, &ValuePairPanel::slice);
        QLabel* name = plainLabel(loaded_.nameOfAxis(axis));
        name->setWordWrap(false);
        fixed_->addWidget(name, place / 2, place % 2 * 2);
        fixed_->addWidget(index, place / 2, place % 2 * 2 + 1);
        fixed_->setColumnStretch(place % 2 * 2 + 1, 1);
    }
    showSummary();
    slice();
    hint_->hide();
    content_->setEnabled(true);
    content_->show();
}

void ValuePairPanel::showSummary()
{
    QStringList lines;
    if (const Tensor& difference = loaded_.tensors[2]; difference.count() > 0) {
        const Dims strides = rowMajorStrides(difference.dims());
        const auto worst =
            static_cast<size_t>(std::inner_product(strides.begin(), strides.end(), loaded_.worst.begin(), int64_t{0}));
        const auto at = [&](size_t side) { return loaded_.tensors[side].read<double>()[worst]; };
        QStringList place;
        for (size_t axis = 0; axis < strides.size(); ++axis) {
            if (difference.dims()[axis] > 1)
                place << loaded_.nameOfAxis(axis) + "\u00a0=\u00a0" + QString::number(loaded_.worst[axis]);
        }
        lines << (at(2) == 0 ? tr("All values are the same.")
                             : tr("The largest difference is %1%2, where A has %3 and B has %4.")
                                   .arg(shortNumber(std::abs(at(2)), 3),
                                        place.isEmpty() ? QString() : tr(", at %1").arg(place.join(", ")),
                                        shortNumber(at(0)), shortNumber(at(1))));
    }
    for (const std::string& note : loaded_.notes)
        lines << qt(printable(note));
    summary_->setText(lines.join(' '));
    summary_->setVisible(!lines.isEmpty());
    for (size_t side = 0; side < ranges_.size(); ++side) {
        const Statistics& statistics = loaded_.statistics[side];
        QString range =
            statistics.finite == 0
                ? tr("no values")
                : tr("%1 to %2").arg(shortNumber(statistics.minimum, 3), shortNumber(statistics.maximum, 3));
        if (const int64_t others = statistics.nans + statistics.infinities; others > 0)
            range += "\n" + tr("%1 not finite").arg(others);
        ranges_[side]->setText(range);
    }
}

Plane ValuePairPanel::planeOf(const Tensor& tensor) const
{
    if (tensor.count() == 0)
        return {};
    const Dims& dims = tensor.dims();
    const Dims strides = rowMajorStrides(dims);
    const bool isAlike = dims.size() == loaded_.leading().rank();
    const auto [rows, columns] = isAlike ? planeAxes_ : planeAxesOf(dims, {});
    Plane plane{tensor,
                0,
                rows ? dims[*rows] : 1,
                columns ? dims[*columns] : 1,
                rows ? strides[*rows] : 0,
                columns ? strides[*columns] : 0};
    for (const auto& [axis, index] : indices_) {
        if (isAlike && index->value() >= dims[axis])
            return {};
        plane.offset += isAlike ? index->value() * strides[axis] : 0;
    }
    return plane;
}

void ValuePairPanel::slice()
{
    constexpr int64_t mostRows = 100'000;
    const auto largestOf = [&](size_t side) {
        return std::max(-loaded_.statistics[side].minimum, loaded_.statistics[side].maximum);
    };
    // A and B share a scale. A difference from rounding must stay pale.
    const double shared = std::max(largestOf(0), largestOf(1));
    std::array<Plane, 3> planes;
    for (size_t side = 0; side < planes.size(); ++side) {
        planes[side] = planeOf(loaded_.tensors[side]);
        maps_[side]->setPlane(planes[side], {.maximum = side < 2 ? shared : std::max(largestOf(2), shared / 100)});
    }
    const int64_t columns = std::max(planes[0].columns, planes[1].columns);
    const int64_t cells = std::max(planes[0].rows, planes[1].rows) * columns;
    QStringList axes;
    for (const auto& axis : planeAxes_) {
        if (axis)
            axes << loaded_.nameOfAxis(*axis);
    }
    const QString cut = cells > mostRows ? tr(" (the first %1 of %2)").arg(mostRows).arg(cells) : QString();
    TableContent content{{{axes.join(", ") + cut}}, static_cast<size_t>(std::min(cells, mostRows))};
    for (const QString& title : sideTitles())
        content.columns.push_back({.title = title, .isNumeric = true, .firstOrder = Qt::DescendingOrder});
    content.cellAt = [planes, columns, hasRows = axes.size() == 2](size_t cell, size_t place) -> TableContent::Cell {
        const int64_t row = static_cast<int64_t>(cell) / columns;
        const int64_t column = static_cast<int64_t>(cell) % columns;
        if (place == 0)
            return {hasRows ? QString("%1, %2").arg(row).arg(column) : QString::number(column),
                    static_cast<double>(cell), TableContent::Tone::Muted};
        const Plane& plane = planes[place - 1];
        if (row >= plane.rows || column >= plane.columns)
            return {};
        const double value = plane.tensor.read<double>()[static_cast<size_t>(plane.offset + row * plane.rowStride +
                                                                             column * plane.columnStride)];
        return {shortNumber(value), value};
    };
    table_->setContent(std::move(content));
}

} // namespace axiscope
