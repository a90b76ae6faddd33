#include "views/report_table.h"

#include "views/dialogs/dialogs.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"
#include "views/work/job.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QToolButton>

#include <cmath>
#include <numeric>

namespace axiscope {
namespace {

constexpr int cellMargin = 8;
constexpr int longestBar = 64;

QString exportedText(QString text, QChar separator)
{
    const QString start = text.trimmed().left(1);
    if (!start.isEmpty() && QString("=+-@＝＋－＠").contains(start))
        text.prepend('\'');
    const bool isPlain = separator == '\t' && std::ranges::none_of(text, [](QChar c) { return c == '"' || c < ' '; });
    return isPlain || text.isEmpty() ? text : '"' + text.replace('"', "\"\"") + '"';
}

/// A figure stands right after its bar.
Qt::Alignment alignmentOf(const TableContent::Column& column)
{
    return column.isNumeric && !column.hasBars ? Qt::AlignRight : Qt::AlignLeft;
}

/// Paints plain text, after a bar if the cell has one.
class ReportCellPainter : public QStyledItemDelegate {
public:
    explicit ReportCellPainter(ReportTable& table) : QStyledItemDelegate(&table), table_(table) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const Theme theme = Theme::of(option.widget);
        const auto place = static_cast<size_t>(index.column());
        const TableContent::Column& column = table_.content().columns[place];
        const TableContent::Cell cell =
            table_.content().cellAt(table_.shownRows()[static_cast<size_t>(index.row())], place);
        const QColor colour = std::array{cell.bar ? theme.accent : theme.text, theme.muted, theme.success,
                                         theme.warning, theme.error}[static_cast<size_t>(cell.tone)];
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(option.rect, theme.tint(theme.accent));
        painter->setOpacity(option.state.testFlag(QStyle::State_Enabled) ? 1 : 0.45);
        painter->fillRect(option.rect.adjusted(0, option.rect.height() - 1, 0, 0), theme.raised);
        QRect room = option.rect.adjusted(cellMargin, 0, -cellMargin, 0);
        if (cell.bar) {
            constexpr double thickness = 6;
            painter->setRenderHint(QPainter::Antialiasing);
            painter->setPen(Qt::NoPen);
            painter->setBrush(colour);
            const double share = *cell.bar > 0 ? std::min(*cell.bar, 1.0) : 0;
            painter->drawRoundedRect(QRectF(room.left(), QRectF(room).center().y() - thickness / 2,
                                            thickness + share * (longestBar - thickness), thickness),
                                     thickness / 2, thickness / 2);
            room.setLeft(room.left() + longestBar + cellMargin);
        }
        painter->setFont(option.font);
        painter->setPen(cell.bar ? theme.text : colour);
        painter->drawText(room, Qt::AlignVCenter | Qt::TextSingleLine | alignmentOf(column),
                          option.fontMetrics.elidedText(cell.text.left(1000), column.elision, room.width()));
        painter->restore();
    }

private:
    const ReportTable& table_;
};

} // namespace

QString TableContent::exported(const std::vector<size_t>& rows, QChar separator) const
{
    QStringList fields;
    for (const Column& column : columns)
        fields << exportedText(column.unit.isEmpty() ? column.title : column.title + " (" + column.unit + ")",
                               separator);
    QString text = fields.join(separator) + '\n';
    for (const size_t row : rows) {
        fields.clear();
        for (size_t column = 0; column < columns.size(); ++column) {
            const Cell cell = cellAt(row, column);
            const bool isNumber = columns[column].isNumeric && cell.number && std::isfinite(*cell.number);
            fields << (isNumber ? QString::number(*cell.number + 0.0, 'g', 15) : exportedText(cell.text, separator));
        }
        text += fields.join(separator) + '\n';
    }
    return text;
}

class ReportTable::Rows : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    TableContent content;
    std::vector<size_t> shown;
    int sorted = -1;
    Qt::SortOrder order = Qt::AscendingOrder;

    /// While no column is sorted, the rows are in the content's sequence.
    void reset(const TableContent& next)
    {
        beginResetModel();
        content = next;
        shown.resize(content.rowCount);
        std::iota(shown.begin(), shown.end(), 0);
        if (sorted >= 0)
            sortRows(static_cast<size_t>(sorted), order == Qt::AscendingOrder);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(shown.size());
    }
    int columnCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(content.columns.size());
    }
    QVariant data(const QModelIndex& index, int role) const override
    {
        if (role != Qt::DisplayRole && role != Qt::ToolTipRole)
            return {};
        const QString text =
            content.cellAt(shown[static_cast<size_t>(index.row())], static_cast<size_t>(index.column())).text;
        return role == Qt::DisplayRole ? text : plainTip(text);
    }
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override
    {
        if (orientation == Qt::Vertical || section >= std::ssize(content.columns))
            return {};
        const TableContent::Column& column = content.columns[static_cast<size_t>(section)];
        if (role == Qt::TextAlignmentRole)
            return QVariant::fromValue(Qt::AlignVCenter | alignmentOf(column));
        if (role == Qt::InitialSortOrderRole)
            return column.firstOrder;
        if (role == Qt::DisplayRole)
            return column.title + (section != sorted ? "" : (order == Qt::AscendingOrder ? " ↑" : " ↓"));
        return role == Qt::ToolTipRole ? plainTip(column.meaning) : QVariant();
    }

private:
    void sortRows(size_t column, bool ascends)
    {
        std::vector<TableContent::Cell> cells(shown.size());
        for (const size_t row : shown)
            cells[row] = content.cellAt(row, column);
        const auto texts = std::stable_partition(shown.begin(), shown.end(), [&](size_t row) {
            return cells[row].number && !std::isnan(*cells[row].number);
        });
        std::stable_sort(shown.begin(), texts, [&](size_t first, size_t second) {
            return *cells[ascends ? first : second].number < *cells[ascends ? second : first].number;
        });
        std::stable_sort(texts, shown.end(), [&](size_t first, size_t second) {
            return cells[ascends ? first : second].text.compare(cells[ascends ? second : first].text,
                                                                Qt::CaseInsensitive) < 0;
        });
    }
};

ReportTable::ReportTable(const QString& title, QWidget* parent)
    : QWidget(parent),
      rows_(new Rows(this)),
      view_(new QTableView),
      copying_(new Job(tr("Copying the table"), this)),
      saving_(new Job(tr("Saving the table"), this))
{
    view_->setObjectName("reportRows");
    view_->setAccessibleName(title);
    view_->setModel(rows_);
    view_->setItemDelegate(new ReportCellPainter(*this));
    view_->setShowGrid(false);
    view_->setTabKeyNavigation(false);
    view_->setSelectionBehavior(QAbstractItemView::SelectRows);
    view_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    view_->setContextMenuPolicy(Qt::ActionsContextMenu);
    view_->verticalHeader()->hide();
    view_->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    view_->installEventFilter(this);
    view_->viewport()->installEventFilter(this);
    QHeaderView* titles = view_->horizontalHeader();
    titles->setHighlightSections(false);
    titles->setSortIndicator(-1, rows_->order);
    // A click on a title sorts, and doesn't select its column.
    titles->disconnect(SIGNAL(sectionPressed(int)), view_);
    setFocusProxy(view_);

    auto* buttons = new QVBoxLayout;
    buttons->setContentsMargins(2, 2, 2, 2);
    for (const auto& [name, text, icon, act] :
         {std::tuple("copyTable", tr("Copy the Table"), "edit-copy", &ReportTable::copy),
          {"saveTable", tr("Save as CSV…"), "document-save", &ReportTable::askAndSave}}) {
        QAction* action = view_->addAction(iconNamed(icon), text, this, act);
        action->setObjectName(name);
        buttons->addWidget(buttonOf(action));
    }
    buttons->addStretch();
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(4, 0, 0, 0);
    row->setSpacing(0);
    row->addWidget(view_, 1);
    row->addLayout(buttons);

    connect(titles, &QHeaderView::sortIndicatorChanged, this, &ReportTable::sort);
    connect(view_->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this] {
        if (const auto current = currentRow())
            Q_EMIT rowChosen(*current);
    });
    for (const Job* job : {copying_, saving_})
        connect(job, &Job::failed, this, &ReportTable::failed);
}

const TableContent& ReportTable::content() const
{
    return rows_->content;
}

const std::vector<size_t>& ReportTable::shownRows() const
{
    return rows_->shown;
}

void ReportTable::setContent(TableContent content)
{
    constexpr size_t mostMeasured = 200;
    constexpr int widestText = 320;
    const QString title =
        rows_->sorted < 0 ? QString() : rows_->content.columns[static_cast<size_t>(rows_->sorted)].title;
    const auto same = std::ranges::find(content.columns, title, &TableContent::Column::title);
    rows_->sorted =
        rows_->sorted < 0 || same == content.columns.end() ? -1 : static_cast<int>(same - content.columns.begin());
    widths_.clear();
    const QFontMetrics metrics = view_->fontMetrics();
    for (const TableContent::Column& column : content.columns) {
        int width = 0;
        for (size_t row = 0; row < content.rowCount; row += content.rowCount / mostMeasured + 1)
            width = std::max(width, metrics.horizontalAdvance(content.cellAt(row, widths_.size()).text.left(200)));
        width = std::min(width, Theme::enlarged(widestText)) + (column.hasBars ? longestBar + cellMargin : 0) + 2;
        // The title leaves room for the arrow.
        widths_.push_back(std::max(width, metrics.horizontalAdvance(column.title + " ↓")) + 2 * cellMargin);
    }
    rows_->reset(content);
    view_->horizontalHeader()->setSortIndicator(rows_->sorted, rows_->order);
    view_->verticalHeader()->setDefaultSectionSize(metrics.height() + 9);
    fitColumns();
}

void ReportTable::fitColumns()
{
    const int spare = view_->viewport()->width() - std::accumulate(widths_.begin(), widths_.end(), 0);
    std::vector<int> widths = widths_;
    // All columns share what is left over. Where room is short, the longest texts give way.
    for (int& width : widths)
        width += std::max(spare, 0) / static_cast<int>(widths.size());
    const auto textWidthOf = [&](const int& width) {
        return content().columns[static_cast<size_t>(&width - widths.data())].isNumeric ? 0 : width;
    };
    constexpr int narrowestText = 90;
    for (int lacking = -spare; lacking > 0 && !widths.empty(); --lacking) {
        int& widest = *std::ranges::max_element(widths, {}, textWidthOf);
        widest -= textWidthOf(widest) > narrowestText ? 1 : 0;
    }
    for (size_t i = 0; i < widths.size(); ++i)
        view_->setColumnWidth(static_cast<int>(i), widths[i]);
}

void ReportTable::sortBy(size_t column)
{
    view_->horizontalHeader()->setSortIndicator(static_cast<int>(column), content().columns.at(column).firstOrder);
}

void ReportTable::sort(int column, Qt::SortOrder order)
{
    if (column == rows_->sorted && order == rows_->order)
        return;
    const std::optional<size_t> current = currentRow();
    rows_->sorted = column;
    rows_->order = order;
    rows_->reset(content());
    setCurrentRow(current);
    view_->scrollToTop();
}

std::optional<size_t> ReportTable::currentRow() const
{
    const QModelIndex index = view_->currentIndex();
    return index.isValid() ? std::optional(shownRows()[static_cast<size_t>(index.row())]) : std::nullopt;
}

void ReportTable::setCurrentRow(std::optional<size_t> row)
{
    const QSignalBlocker quiet(this);
    if (row != currentRow())
        view_->setCurrentIndex(
            rows_->index(static_cast<int>(std::ranges::find(shownRows(), row) - shownRows().begin()), 0));
}

void ReportTable::copy()
{
    std::vector<size_t> chosen;
    QItemSelection ranges = view_->selectionModel()->selection();
    std::ranges::sort(ranges, {}, &QItemSelectionRange::top);
    for (const QItemSelectionRange& range : ranges)
        chosen.insert(chosen.end(), shownRows().begin() + range.top(), shownRows().begin() + range.bottom() + 1);
    copying_->start([table = content(), rows = chosen.size() > 1 ? chosen : shownRows()](
                        const Progress&) { return table.exported(rows, '\t'); },
                    [](const QString& text) { QApplication::clipboard()->setText(text); });
}

void ReportTable::askAndSave()
{
    auto* dialog = new QFileDialog(this, tr("Save the Table"), QDir::currentPath(), tr("Tables (*.csv)"));
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix("csv");
    dialog->selectFile(view_->accessibleName().toLower().replace(' ', '-') + ".csv");
    connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& path) { saveCsv(toPath(path)); });
    openDialog(dialog);
}

void ReportTable::saveCsv(const Path& path)
{
    const auto write = [table = content(), rows = shownRows(), path](const Progress&) {
        writeFile(path, table.exported(rows, ',').toStdString());
        return path;
    };
    saving_->start(write, [this](const Path& written) { Q_EMIT noticed(tr("Wrote %1.").arg(fromPath(written))); });
}

bool ReportTable::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Resize && watched != view_)
        fitColumns();
    if (event->type() != QEvent::KeyPress || !static_cast<QKeyEvent*>(event)->matches(QKeySequence::Copy))
        return false;
    copy();
    return true;
}

} // namespace axiscope
