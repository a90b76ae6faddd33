#include "views/teaching/notes_panel.h"

#include "views/qt_text.h"
#include "views/teaching/prose.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QScrollArea>
#include <QScrollBar>
#include <QTimer>
#include <QToolBar>
#include <QTreeWidget>

namespace axiscope {

NotesPanel::NotesPanel(QWidget* parent)
    : QWidget(parent),
      lesson_(plainLabel({}, "muted")),
      title_(plainLabel()),
      text_(new Prose),
      answer_(new Prose),
      back_(new QPushButton(tr("Back"))),
      forward_(new QPushButton),
      list_(new QTreeWidget),
      tools_(new QToolBar)
{
    title_->setObjectName("noteTitle");
    title_->setFont(Theme::font(19, QFont::DemiBold));
    text_->setObjectName("noteText");
    answer_->setObjectName("noteAnswer");
    answer_->setProperty("role", "answer");
    auto* page = new QWidget;
    auto* lines = new QVBoxLayout(page);
    lines->setContentsMargins(16, 14, 16, 8);
    lines->setSpacing(0);
    for (const auto& [widget, gap] : {std::pair<QWidget*, int>(lesson_, 4), {title_, 12}, {text_, 12}, {answer_, 0}}) {
        lines->addWidget(widget);
        lines->addSpacing(gap);
    }
    lines->addStretch();

    back_->setObjectName("noteBack");
    back_->setProperty("role", "secondary");
    forward_->setObjectName("noteForward");
    forward_->setProperty("role", "primary");
    auto* buttons = new QHBoxLayout;
    buttons->setContentsMargins(16, 8, 16, 12);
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
    column->addWidget(scrolling(page), 1);
    column->addLayout(buttons);
    column->addWidget(list_);
    column->addWidget(tools_);

    connect(back_, &QPushButton::clicked, this, [this] { Q_EMIT noteChosen(current_ - 1); });
    connect(forward_, &QPushButton::clicked, this, &NotesPanel::forwardRequested);
    // Queued, since the answer fills the list anew.
    const auto choose = [this](const QModelIndex& index) { Q_EMIT noteChosen(static_cast<size_t>(index.row())); };
    connect(list_, &QTreeWidget::clicked, this, choose, Qt::QueuedConnection);
    connect(list_, &QTreeWidget::activated, this, choose, Qt::QueuedConnection);
}

void NotesPanel::addTools(const QList<QAction*>& actions)
{
    tools_->addActions(actions);
}

void NotesPanel::showNotes(const QString& title, const std::vector<Note>& notes, size_t current, bool awaitsAnswer)
{
    constexpr int mostRows = 7;
    current_ = current;
    const bool hasNote = current < notes.size();
    const Note note = hasNote ? notes[current] : Note();
    lesson_->setText(
        hasNote
            ? (title.isEmpty() ? tr("Note %1 of %2") : tr("%1 of %2  ·  ")).arg(current + 1).arg(notes.size()) + title
        : notes.empty() ? tr("Select a node and add a note to it. Notes in sequence make a lesson, and "
                             "Save Workspace keeps them.")
                        : title);
    title_->setText(qt(note.title));
    text_->setProse(qt(note.text));
    answer_->setProse(awaitsAnswer ? QString() : qt(note.answer));
    answer_->setVisible(!answer_->text().isEmpty());
    back_->setEnabled(hasNote && current > 0);
    forward_->setText(awaitsAnswer                 ? tr("Show the Answer")
                      : !hasNote                   ? tr("Begin")
                      : current + 1 < notes.size() ? tr("Next")
                                                   : tr("The End"));
    forward_->setEnabled(awaitsAnswer || current + 1 != notes.size());

    list_->clear();
    for (size_t i = 0; i < notes.size(); ++i) {
        auto* row = new QTreeWidgetItem(
            list_, {QString("%1   %2").arg(i + 1).arg(qt(printable(notes[i].title))), qt(printable(notes[i].node))});
        row->setForeground(1, Theme::of(this).muted);
        row->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    }
    list_->setCurrentItem(hasNote ? list_->topLevelItem(static_cast<int>(current)) : nullptr);
    list_->setColumnWidth(1, Theme::enlarged(84));
    list_->setFixedHeight(std::min(list_->topLevelItemCount(), mostRows) * (fontMetrics().height() + 6) + 14);
    // A projector needs the room for the note.
    const bool isPresenting = Theme::magnification() > 1;
    back_->setVisible(!notes.empty());
    forward_->setVisible(!notes.empty());
    list_->setVisible(!notes.empty() && !isPresenting);
    tools_->setVisible(!isPresenting);
    // The page has its new height only after the next layout.
    QTimer::singleShot(0, this, [this] {
        QScrollBar* bar = findChild<QScrollArea*>()->verticalScrollBar();
        bar->setValue(answer_->isVisible() ? answer_->y() - Theme::enlarged(40) : 0);
    });
}

} // namespace axiscope
