#include "views/convert/code_lines.h"

#include "views/qt_text.h"
#include "views/theme.h"

#include <QAbstractListModel>
#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QRegularExpression>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTextLayout>

namespace axiscope {
namespace {

constexpr qsizetype longestShownLine = 400;

/// The four languages are alike enough for one pattern. Its groups are in the sequence of `coloursOf`.
const QRegularExpression& tokens()
{
    static const QRegularExpression pattern(
        R"((//.*|^\s*/?\*(?:\*|/|\s).*)|("(?:[^"\\]|\\.)*")|(^\s*#\w+|@\w+|\b(?:async|auto|await|class|const|constexpr|)"
        R"(else|export|extern|fn|for|from|function|if|import|inline|let|namespace|new|out|precision|return|static|)"
        R"(struct|template|uniform|using|var|while)\b)|(\b(?:bool|float|int|void|[fiu]32|[iu]?vec[234][fiu]?|array|)"
        R"(\w*sampler2D\w*|\w+Array|ArrayBuffer)\b)|(\b(?:\d[\w.]*(?:(?<=e)[-+]\d+f?)?|Infinity|NaN|true|false|null)\b)|)"
        R"((\b\w+(?=\()))");
    return pattern;
}

std::array<QColor, 6> coloursOf(const Theme& theme)
{
    return {theme.muted,           theme.success, theme.categoryColour(Category::Normalization),
            theme.axisColour("W"), theme.warning, theme.accent};
}

} // namespace

class CodeLines::Lines : public QAbstractListModel {
public:
    using QAbstractListModel::QAbstractListModel;

    void setText(const std::string& text)
    {
        beginResetModel();
        text_ = text;
        starts_ = {0};
        longest = 0;
        for (size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1)) {
            longest = std::max(longest, static_cast<qsizetype>(end - starts_.back()));
            starts_.push_back(end + 1);
        }
        endResetModel();
    }
    int rowCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(starts_.size()) - 1;
    }
    QVariant data(const QModelIndex& index, int role) const override
    {
        const size_t start = starts_[index.row()];
        return role == Qt::DisplayRole ? qt(std::string_view(text_).substr(start, starts_[index.row() + 1] - start - 1))
                                       : QVariant();
    }

    qsizetype longest = 0;

private:
    std::string text_;
    std::vector<size_t> starts_{0};
};

class CodeLines::Delegate : public QStyledItemDelegate {
public:
    explicit Delegate(CodeLines* view) : QStyledItemDelegate(view), view_(view) {}

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override
    {
        const QFontMetricsF metrics(Theme::codeFont(12));
        const auto columns = static_cast<double>(std::min(view_->lines_->longest, longestShownLine));
        return {gutter() + qCeil(metrics.horizontalAdvance('0') * (columns + 2)), qCeil(metrics.height()) + 2};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const Theme theme = Theme::of(view_);
        const bool isMarked = view_->isMarked(static_cast<size_t>(index.row()));
        const bool isSelected = option.state.testFlag(QStyle::State_Selected);
        if (isMarked || isSelected)
            painter->fillRect(option.rect, theme.tint(theme.accent, isSelected ? 0.2 : 0.08));
        if (isMarked)
            painter->fillRect(QRect(option.rect.topLeft(), QSize(3, option.rect.height())), theme.accent);
        painter->setFont(Theme::codeFont(12));
        painter->setPen(mix(theme.muted, theme.surface, 0.3));
        painter->drawText(QRect(option.rect.topLeft(), QSize(gutter() - 12, option.rect.height())),
                          Qt::AlignRight | Qt::AlignVCenter, QString::number(index.row() + 1));

        const QString line = index.data().toString().left(longestShownLine);
        const std::array colours = coloursOf(theme);
        QList<QTextLayout::FormatRange> ranges;
        for (const QRegularExpressionMatch& token : tokens().globalMatch(line)) {
            QTextCharFormat format;
            format.setForeground(colours[token.lastCapturedIndex() - 1]);
            ranges.append({static_cast<int>(token.capturedStart()), static_cast<int>(token.capturedLength()), format});
        }
        QTextLayout layout(line, painter->font());
        layout.setFormats(ranges);
        layout.beginLayout();
        layout.createLine();
        layout.endLayout();
        painter->setPen(theme.text);
        layout.draw(painter, option.rect.topLeft() + QPoint(gutter(), 1));
    }

private:
    int gutter() const
    {
        return 22 + QFontMetrics(Theme::codeFont(12)).horizontalAdvance(QString::number(view_->lines_->rowCount({})));
    }

    CodeLines* view_;
};

CodeLines::CodeLines(QWidget* parent) : QListView(parent), lines_(new Lines(this))
{
    setModel(lines_);
    setItemDelegate(new Delegate(this));
    setUniformItemSizes(true);
    setSelectionMode(ContiguousSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setFrameShape(NoFrame);
    setAccessibleName(tr("Source code"));
    setStatusTip(tr("Click a line to select its node."));
}

void CodeLines::setText(const std::string& text)
{
    marked_.clear();
    lines_->setText(text);
}

void CodeLines::mark(std::vector<code::GeneratedFile::Span> spans, bool reveal)
{
    marked_ = std::move(spans);
    viewport()->update();
    const int top = verticalScrollBar()->value();
    if (!reveal || marked_.empty())
        return;
    selectionModel()->clear();
    const auto first = static_cast<int>(marked_.front().first);
    if (first < top || static_cast<int>(marked_.front().end) > top + verticalScrollBar()->pageStep())
        scrollTo(lines_->index(first), PositionAtTop);
}

bool CodeLines::isMarked(size_t line) const
{
    return std::ranges::any_of(marked_, [&](const auto& span) { return span.first <= line && line < span.end; });
}

void CodeLines::keyPressEvent(QKeyEvent* event)
{
    if (!event->matches(QKeySequence::Copy))
        return QListView::keyPressEvent(event);
    QString text;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            text += lines_->index(row).data().toString() + "\n";
    }
    QGuiApplication::clipboard()->setText(text);
}

void CodeLines::currentChanged(const QModelIndex& current, const QModelIndex& previous)
{
    QListView::currentChanged(current, previous);
    // Taking the focus makes the first line current, which is no choice of the user's.
    if (current.isValid() && (previous.isValid() || current.row() > 0))
        Q_EMIT lineChosen(static_cast<size_t>(current.row()));
}

} // namespace axiscope
