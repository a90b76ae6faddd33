#include "views/convert/change_panels.h"

#include "views/canvas/graph_view.h"
#include "views/canvas/marks.h"
#include "views/convert/step_reason.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"
#include "views/work/job.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTextBlock>

namespace axiscope {
namespace {

constexpr size_t mostNodesDrawn = 8;
constexpr size_t mostNodesPrinted = 200;

std::shared_ptr<const Scene> sceneOf(const StepDiff::Side& side, const Progress& progress)
{
    if (side.nodes.empty())
        return nullptr;
    return buildScene(side.snapshot, side.snapshot.graph().node(*side.nodes.begin()).body, progress, side.nodes);
}

} // namespace

ChangePanel::ChangePanel(StepsModel& steps, size_t mostNodes)
    : mostNodes_(mostNodes),
      job_(new Job(tr("Comparing before and after"), this)),
      note_(plainLabel({}, "muted")),
      column_(new QVBoxLayout)
{
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(0);
    row->addWidget(new StepReason(steps), 5);
    row->addLayout(column_, 14);
    column_->setContentsMargins({});
    column_->setSpacing(0);
    note_->setContentsMargins(10, 3, 10, 3);
    note_->setAlignment(Qt::AlignCenter);
    column_->addWidget(note_);
    const auto giveUp = [this](const QString& message) {
        content_->hide();
        note_->setText(message);
        note_->show();
    };
    connect(job_, &Job::failed, this, giveUp);
    connect(job_, &Job::stopped, this, [giveUp] { giveUp(tr("Cancelled.")); });
}

void ChangePanel::setContent(QWidget* content)
{
    column_->insertWidget(0, content_ = content, 1);
}

void ChangePanel::showChange(std::shared_ptr<const Analysis> analysis, std::shared_ptr<const History> history,
                             const Cursor& cursor)
{
    analysis_ = std::move(analysis);
    history_ = std::move(history);
    cursor_ = cursor;
    isStale_ = true;
    refresh();
}

void ChangePanel::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    refresh();
}

void ChangePanel::refresh()
{
    if (!isVisible() || !std::exchange(isStale_, false))
        return;
    const size_t from = history_ ? cursor_.start(*history_) : 0;
    const size_t to = cursor_.position;
    if (from == to) {
        job_->cancel();
        content_->hide();
        note_->setText(cursor_.pass ? tr("This pass changes nothing.")
                                    : tr("Press F8, or choose a step, to see what it changes."));
        note_->show();
        return;
    }
    const auto work = [analysis = analysis_, history = history_, from, to, mostNodes = mostNodes_,
                       prepare = preparation()](const Progress& progress) {
        const StepDiff diff = diffOfSteps(analysis, *history, from, to, mostNodes);
        QString note = diff.isAbridged ? tr("Only some of the rewritten nodes are shown.") : QString();
        if (diff.steps < to - from)
            note = tr("Showing %1 of this pass's %2 rewrites.").arg(diff.steps).arg(to - from);
        return std::pair(prepare(diff, progress), note);
    };
    job_->start(work, [this](const auto& result) {
        note_->setText(result.second);
        note_->setVisible(!result.second.isEmpty());
        content_->show();
        result.first();
    });
}

BeforeAfterPanel::BeforeAfterPanel(StepsModel& steps) : ChangePanel(steps, mostNodesDrawn)
{
    auto* content = new QWidget;
    auto* row = new QHBoxLayout(content);
    row->setContentsMargins({});
    row->setSpacing(4);
    for (size_t i = 0; i < views_.size(); ++i) {
        const QString title = i == 0 ? tr("Before") : tr("After");
        auto* column = new QVBoxLayout;
        column->setSpacing(0);
        QLabel* caption = plainLabel(title, "muted");
        caption->setContentsMargins(10, 3, 10, 3);
        column->addWidget(caption);
        column->addWidget(views_[i] = new GraphView, 1);
        column->addWidget(absences_[i] = plainLabel(tr("No node"), "muted"), 1);
        absences_[i]->setAlignment(Qt::AlignCenter);
        views_[i]->setObjectName(i == 0 ? "before" : "after");
        views_[i]->setAccessibleName(title);
        views_[i]->setMinimapWanted(false);
        views_[i]->setMinimumSize(1, 1);
        row->addLayout(column, 1);
    }
    setContent(content);
}

ChangePanel::Preparation BeforeAfterPanel::preparation()
{
    return [this](const StepDiff& diff, const Progress& progress) {
        const std::array scenes{sceneOf(diff.before, progress), sceneOf(diff.after, progress)};
        return [this, scenes, effect = diff.effect] {
            for (size_t i = 0; i < scenes.size(); ++i) {
                views_[i]->setVisible(scenes[i] != nullptr);
                absences_[i]->setVisible(scenes[i] == nullptr);
                if (!scenes[i])
                    continue;
                views_[i]->setScene(scenes[i], false);
                views_[i]->changeHighlights([&](Highlights& highlights) {
                    highlights.marks = (i == 0 ? marksBeforeStep : marksAfterStep)(effect, *scenes[i]);
                });
            }
            fit();
        };
    };
}

void BeforeAfterPanel::resizeEvent(QResizeEvent* event)
{
    ChangePanel::resizeEvent(event);
    fit();
}

/// Both at one zoom, so that they can be compared. What is too large to fit legibly shows its start, and can be panned.
void BeforeAfterPanel::fit()
{
    layout()->activate();
    views_[0]->parentWidget()->layout()->activate();
    constexpr double leastLegible = 0.65;
    double zoom = 1;
    for (const GraphView* view : views_) {
        if (view->scene() && !view->isHidden())
            zoom = std::min(
                {zoom, view->width() / view->scene()->size.width(), view->height() / view->scene()->size.height()});
    }
    for (GraphView* view : views_) {
        if (!view->scene())
            continue;
        view->zoomBy(std::max(zoom, leastLegible) / view->zoom());
        const QSizeF seen = view->scene()->size.boundedTo(QSizeF(view->size()) / view->zoom());
        view->centreOn(QRectF({}, seen).center());
    }
}

TextDiffPanel::TextDiffPanel(StepsModel& steps) : ChangePanel(steps, mostNodesPrinted), text_(new QPlainTextEdit)
{
    text_->setObjectName("textDiff");
    text_->setAccessibleName(tr("Text diff"));
    text_->setReadOnly(true);
    text_->setLineWrapMode(QPlainTextEdit::NoWrap);
    text_->setFont(Theme::codeFont(12));
    setContent(text_);
}

ChangePanel::Preparation TextDiffPanel::preparation()
{
    return [this](const StepDiff& diff, const Progress&) {
        return [this, lines = diff.lines()] {
            lines_ = lines;
            fill();
        };
    };
}

void TextDiffPanel::changeEvent(QEvent* event)
{
    ChangePanel::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        fill();
}

void TextDiffPanel::fill()
{
    using Kind = StepDiff::Line::Kind;
    const Theme theme = Theme::of(nullptr);
    text_->clear();
    QTextCursor cursor(text_->document());
    cursor.beginEditBlock();
    for (const StepDiff::Line& line : lines_) {
        const QColor colour =
            line.kind == Kind::Same ? theme.muted : (line.kind == Kind::Added ? theme.success : theme.error);
        QTextBlockFormat block;
        if (line.kind != Kind::Same)
            block.setBackground(theme.tint(colour, 0.08));
        QTextCharFormat letters;
        letters.setForeground(colour);
        if (!cursor.atStart())
            cursor.insertBlock();
        cursor.setBlockFormat(block);
        cursor.insertText((line.kind == Kind::Same ? "  " : (line.kind == Kind::Added ? "+ " : "- ")) + qt(line.text),
                          letters);
    }
    cursor.endEditBlock();
    text_->moveCursor(QTextCursor::Start);
}

} // namespace axiscope
