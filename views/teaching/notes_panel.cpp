#include "views/teaching/notes_panel.h"

#include "core/workspace/lessons.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/teaching/prediction_field.h"
#include "views/teaching/prose.h"
#include "views/teaching/tiles.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QMenu>
#include <QPushButton>
#include <QScrollArea>
#include <QScrollBar>
#include <QTimer>
#include <QToolBar>
#include <QToolButton>
#include <QTreeWidget>

namespace axiscope {
namespace {

constexpr int pageMargin = 20;

} // namespace

NotesPanel::NotesPanel(QWidget* parent)
    : QWidget(parent),
      lesson_(plainLabel({}, "muted")),
      marks_(new QHBoxLayout),
      menu_(new QMenu(this)),
      title_(plainLabel()),
      text_(new Prose),
      prediction_(new PredictionField),
      answer_(new Prose),
      offers_(new QVBoxLayout),
      back_(new QPushButton(tr("Back"))),
      forward_(new QPushButton),
      list_(new QTreeWidget),
      tools_(new QToolBar)
{
    back_->setObjectName("noteBack");
    back_->setProperty("role", "secondary");
    back_->setToolTip(tr("Page Up, or Shift+F6"));
    forward_->setObjectName("noteForward");
    forward_->setToolTip(tr("Page Down, or F6"));
    // Enter then goes on, as it checked the prediction.
    forward_->setAutoDefault(true);
    auto* buttons = new QHBoxLayout;
    buttons->setContentsMargins(pageMargin, 8, pageMargin, 12);
    buttons->setSpacing(8);
    buttons->addWidget(back_);
    buttons->addWidget(forward_, 1);

    list_->setObjectName("noteList");
    list_->setAccessibleName(tr("Notes"));
    list_->setColumnCount(2);
    list_->setHeaderHidden(true);
    list_->setRootIsDecorated(false);
    list_->setUniformRowHeights(true);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->header()->setStretchLastSection(false);
    list_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    tools_->setObjectName("noteTools");
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(buildHeader());
    column->addWidget(area_ = static_cast<QScrollArea*>(scrolling(buildPage())), 1);
    column->addLayout(buttons);
    column->addWidget(list_);
    column->addWidget(tools_);

    connect(back_, &QPushButton::clicked, this, [this] { Q_EMIT noteChosen(reading_.current - 1); });
    connect(forward_, &QPushButton::clicked, this, &NotesPanel::forwardRequested);
    // Queued, since the answer fills the list anew.
    const auto choose = [this](const QModelIndex& index) { Q_EMIT noteChosen(static_cast<size_t>(index.row())); };
    connect(list_, &QTreeWidget::clicked, this, choose, Qt::QueuedConnection);
    connect(list_, &QTreeWidget::activated, this, choose, Qt::QueuedConnection);
}

QLayout* NotesPanel::buildHeader()
{
    writing_ = menu_->addAction(tr("Tools for &Writing Notes"), this, &NotesPanel::showTools);
    writing_->setObjectName("writeNotes");
    writing_->setCheckable(true);
    auto* more = new QToolButton;
    more->setObjectName("noteMenu");
    more->setIcon(iconNamed("view-list"));
    more->setToolTip(tr("Show the graph, the edits, or the tools for writing notes"));
    more->setAccessibleName(more->toolTip());
    more->setMenu(menu_);
    more->setPopupMode(QToolButton::InstantPopup);
    lesson_->setObjectName("noteCount");
    auto* row = new QHBoxLayout;
    row->addWidget(lesson_, 1);
    row->addWidget(more);
    marks_->setSpacing(4);
    auto* header = new QVBoxLayout;
    header->setContentsMargins(pageMargin, 8, pageMargin, 0);
    header->addLayout(row);
    header->addLayout(marks_);
    return header;
}

QWidget* NotesPanel::buildPage()
{
    title_->setObjectName("noteTitle");
    title_->setFont(Theme::font(21, QFont::Bold));
    text_->setObjectName("noteText");
    answer_->setObjectName("noteAnswer");
    answer_->setProperty("role", "answer");
    offers_->setSpacing(6);
    auto* page = new QWidget;
    auto* lines = new QVBoxLayout(page);
    lines->setContentsMargins(pageMargin, 8, pageMargin, 8);
    lines->setSpacing(12);
    for (QWidget* widget : std::initializer_list<QWidget*>{title_, text_, prediction_, answer_})
        lines->addWidget(widget);
    lines->addStretch();
    lines->addLayout(offers_);
    return page;
}

void NotesPanel::addTools(const QList<QAction*>& actions)
{
    tools_->addActions(actions);
}

void NotesPanel::showNotes(const Workspace& workspace, const Reading& reading)
{
    const std::vector<Note>& notes = workspace.notes;
    const size_t current = reading.current;
    const bool hasNote = current < notes.size();
    const Note note = hasNote ? notes[current] : Note();
    reading_ = reading;
    isLesson_ = workspace.isLesson();
    const QString count = tr("%1 of %2").arg(current + 1).arg(notes.size());
    lesson_->setText(notes.empty()             ? tr("Take a lesson, or add a note to a node")
                     : !hasNote                ? qt(workspace.title)
                     : workspace.title.empty() ? tr("Note %1").arg(count)
                                               : qt(workspace.title) + "  ·  " + count);
    title_->setText(qt(note.title));
    title_->setVisible(hasNote);
    text_->setProse(qt(note.text));
    text_->setVisible(hasNote);
    answer_->setProse(reading.awaitsAnswer ? QString() : qt(note.answer));
    answer_->setVisible(!answer_->text().isEmpty());

    const bool isAsking = reading.awaitsAnswer && (note.hidesShape || !note.expected.empty());
    const bool hadFocus = prediction_->isAncestorOf(window()->focusWidget());
    back_->setEnabled(hasNote && current > 0);
    forward_->setText(reading.awaitsAnswer               ? tr("Show the Answer")
                      : !hasNote                         ? tr("Begin")
                      : current + 1 < notes.size()       ? tr("Next")
                      : !reading.sequel                  ? tr("The End")
                      : *reading.sequel < lessons.size() ? tr("Next Lesson")
                                                         : tr("Open the Playground"));
    forward_->setEnabled(reading.awaitsAnswer || current + 1 != notes.size() || reading.sequel);
    setRole(forward_, isAsking ? "secondary" : "primary");
    back_->setVisible(!notes.empty());
    forward_->setVisible(!notes.empty());
    if (hadFocus && !isAsking)
        forward_->setFocus();
    prediction_->setOpen(isAsking);
    showList(notes);
    showTools();
    showOffers();
    // The page has its new height only after the next layout.
    QTimer::singleShot(0, this, [this] {
        const QWidget* first = prediction_->isVisible() ? static_cast<QWidget*>(prediction_) : answer_;
        area_->verticalScrollBar()->setValue(answer_->isVisible() ? first->y() - Theme::enlarged(60) : 0);
    });
}

void NotesPanel::keepTools()
{
    writing_->setChecked(true);
}

void NotesPanel::focusQuestion()
{
    if (reading_.awaitsAnswer && !prediction_->isHidden())
        prediction_->setFocus();
}

void NotesPanel::showList(const std::vector<Note>& notes)
{
    constexpr int mostRows = 7;
    constexpr size_t mostMarks = 40;
    list_->clear();
    clearLayout(marks_);
    for (size_t i = 0; i < notes.size(); ++i) {
        auto* row = new QTreeWidgetItem(
            list_, {QString("%1   %2").arg(i + 1).arg(qt(printable(notes[i].title))), qt(printable(notes[i].node))});
        row->setForeground(1, Theme::of(this).muted);
        row->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
        if (notes.size() > mostMarks || notes.size() == 1)
            continue;
        auto* mark = new QPushButton;
        mark->setObjectName(QString("note%1").arg(i + 1));
        mark->setProperty("role", i <= reading_.current && reading_.current < notes.size() ? "read" : "unread");
        mark->setToolTip(plainTip(row->text(0)));
        mark->setAccessibleName(row->text(0));
        mark->setFocusPolicy(Qt::NoFocus);
        mark->setCursor(Qt::PointingHandCursor);
        mark->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        connect(mark, &QPushButton::clicked, this, [this, i] { Q_EMIT noteChosen(i); });
        marks_->addWidget(mark);
    }
    list_->setCurrentItem(reading_.current < notes.size() ? list_->topLevelItem(static_cast<int>(reading_.current))
                                                          : nullptr);
    list_->setColumnWidth(1, Theme::enlarged(84));
    list_->setFixedHeight(std::min(list_->topLevelItemCount(), mostRows) * (fontMetrics().height() + 6) + 14);
}

void NotesPanel::showTools()
{
    // A projector needs the room for the note.
    const bool isPresenting = Theme::magnification() > 1;
    writing_->setVisible(isLesson_ && !isPresenting);
    tools_->setVisible(!isPresenting && (!isLesson_ || writing_->isChecked()));
    list_->setVisible(!tools_->isHidden() && list_->topLevelItemCount() > 0);
}

void NotesPanel::showOffers()
{
    clearLayout(offers_);
    const auto offer = [this](size_t lesson) {
        QPushButton* tile = lesson < lessons.size() ? newLessonTile(lesson) : newPlaygroundTile();
        tile->setFixedHeight(Theme::enlarged(76));
        connect(tile, &QPushButton::clicked, this, [this, lesson] { Q_EMIT lessonChosen(lesson); });
        offers_->addWidget(tile);
    };
    if (reading_.sequel) {
        offers_->addWidget(plainLabel(tr("That was this lesson. Next comes:"), "muted"));
        offer(*reading_.sequel);
    }
    // Most tabs never show this panel.
    for (size_t i = 0; i <= lessons.size() && list_->topLevelItemCount() == 0 && isVisible(); ++i)
        offer((i + lessons.size()) % (lessons.size() + 1));
}

void NotesPanel::showEvent(QShowEvent* /*event*/)
{
    if (offers_->isEmpty())
        showOffers();
}

} // namespace axiscope
