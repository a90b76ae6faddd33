#include "views/compare/noise_panel.h"

#include "core/compare/precision/defects.h"
#include "core/compare/report/noise_table.h"
#include "core/support/text.h"
#include "views/compare/picture_view.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTreeWidget>

namespace axiscope {
namespace {

constexpr int ownSnrColumn = 2;

/// Draws a bar before the figure. It is red below what ordinary calibration leaves, and amber near that.
class SnrBar : public QStyledItemDelegate {
public:
    enum Role : uint16_t { Snr = Qt::UserRole, Usual };
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(longest + 2 * margin, 0);
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        constexpr double thickness = 6;
        constexpr double bit = 6;
        QStyledItemDelegate::paint(painter, option, index);
        const Theme theme = Theme::of(option.widget);
        const double snr = index.data(Snr).toDouble();
        const double usual = index.data(Usual).toDouble();
        const double length = snr > 0 ? std::clamp(longest * snr / (3 * usual), thickness, 1.0 * longest) : thickness;
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(Qt::NoPen);
        painter->setBrush(snr >= usual + bit ? theme.success : (snr >= usual ? theme.warning : theme.error));
        painter->drawRoundedRect(
            QRectF(option.rect.left() + margin, QRectF(option.rect).center().y() - thickness / 2, length, thickness),
            thickness / 2, thickness / 2);
        painter->restore();
    }

private:
    static constexpr int longest = 70;
    static constexpr int margin = 8;
};

} // namespace

class NoisePanel::Row : public QTreeWidgetItem {
public:
    Row(const compare::Comparison& comparison, size_t index) : index_(index), layer_(comparison.noise->layers[index])
    {
        for (int place = 0; const std::string& cell : cellsOf(layer_)) {
            setText(place, qt(cell));
            setTextAlignment(place, (place == 0 ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
            ++place;
        }
        setToolTip(0, plainTip(text(0) + "\n" + qt(printable(layer_.variable))));
        setData(ownSnrColumn, SnrBar::Snr, layer_.ownSnr);
        setData(ownSnrColumn, SnrBar::Usual, compare::usualNoiseOf(layer_.stored).whole);
    }

    size_t index() const { return index_; }

    /// The names sort in B's sequence, and the figures from the worst.
    bool operator<(const QTreeWidgetItem& item) const override
    {
        const auto& other = dynamic_cast<const Row&>(item);
        const auto keyOf = [place = treeWidget()->sortColumn()](const Row& row) {
            return std::pair(place < 1 ? 0 : compare::noiseColumns()[static_cast<size_t>(place - 1)].key(row.layer_),
                             row.index_);
        };
        return keyOf(*this) < keyOf(other);
    }

private:
    size_t index_;
    const compare::LayerNoise& layer_;
};

NoisePanel::NoisePanel(QWidget* parent) : QWidget(parent), table_(new QTreeWidget), chart_(new PictureView(false))
{
    table_->setObjectName("noiseTable");
    table_->setAccessibleName(tr("Noise by layer"));
    table_->setRootIsDecorated(false);
    table_->setUniformRowHeights(true);
    table_->setItemDelegateForColumn(ownSnrColumn, new SnrBar(table_));
    table_->setTextElideMode(Qt::ElideLeft);
    QTreeWidgetItem* titles = table_->headerItem();
    titles->setText(0, tr("Layer"));
    titles->setToolTip(0, tr("Sorts in B's sequence"));
    for (int place = 1; const compare::NoiseColumn& column : compare::noiseColumns()) {
        titles->setText(place, qt(column.title));
        titles->setToolTip(place, qt(column.meaning));
        titles->setTextAlignment(place++, Qt::AlignRight | Qt::AlignVCenter);
    }
    table_->header()->setStretchLastSection(false);
    table_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    table_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    table_->setSortingEnabled(true);
    table_->sortByColumn(table_->columnCount() - 1, Qt::AscendingOrder);
    chart_->setObjectName("noisePlot");
    chart_->setAccessibleName(tr("Noise against depth"));
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(table_);

    connect(table_, &QTreeWidget::currentItemChanged, this, [this] {
        showChart();
        if (const std::optional<size_t> index = currentLayer())
            Q_EMIT nodesChosen(comparison_->noise->layers[*index].nodeA, comparison_->noise->layers[*index].nodeB);
    });
    connect(chart_, &PictureView::clicked, this, [this](double x) {
        if (const std::optional<size_t> index = compare::pointAt(rows_.size(), chart_->width(), x))
            table_->setCurrentItem(rows_[*index]);
    });
}

QWidget* NoisePanel::chart() const
{
    return chart_;
}

void NoisePanel::showComparison(std::shared_ptr<const compare::Comparison> comparison)
{
    const QSignalBlocker quiet(this);
    table_->clear();
    rows_.clear();
    comparison_ = std::move(comparison);
    for (size_t index = 0; index < comparison_->noise->layers.size(); ++index)
        rows_.push_back(new Row(*comparison_, index));
    table_->addTopLevelItems({rows_.begin(), rows_.end()});
    showChart();
}

void NoisePanel::follow(NodeId inB)
{
    const auto isThere = [&](size_t index) { return comparison_->noise->layers[index].nodeB == inB; };
    if (const std::optional<size_t> current = currentLayer(); current && isThere(*current))
        return;
    // Of a node's result and its weights, the one that does more harm.
    const auto found = std::ranges::max_element(rows_, {}, [&](const Row* row) {
        return isThere(row->index()) ? comparison_->noise->layers[row->index()].errorShare : -1;
    });
    const QSignalBlocker quiet(this);
    table_->setCurrentItem(found == rows_.end() || !isThere((*found)->index()) ? nullptr : *found);
}

std::optional<size_t> NoisePanel::currentLayer() const
{
    const auto* row = dynamic_cast<const Row*>(table_->currentItem());
    return row == nullptr ? std::nullopt : std::optional(row->index());
}

void NoisePanel::showChart()
{
    chart_->setSource(
        [owner = comparison_, selected = currentLayer()](const compare::Palette& palette, double width, double height) {
            return noisePlot(*owner->noise, palette, width, height, selected);
        });
}

} // namespace axiscope
