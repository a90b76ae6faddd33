#include "app/commands/note_commands.h"

#include "app/document/document.h"
#include "app/panels/command_list.h"
#include "app/workspace/work_states.h"
#include "app/workspace/workspace_commands.h"
#include "core/workspace/lessons.h"
#include "core/workspace/prediction.h"
#include "views/qt_text.h"
#include "views/teaching/note_dialog.h"
#include "views/teaching/notes_panel.h"
#include "views/teaching/prediction_field.h"
#include "views/theme.h"

#include <QMenu>
#include <QMessageBox>
#include <QShortcut>

namespace axiscope {

NoteCommands::NoteCommands(Document& document, WorkspaceCommands& workspace, WorkStates& states, QWidget* window)
    : QObject(window),
      document_(document),
      workspace_(workspace),
      states_(states),
      window_(window),
      panel_(new NotesPanel),
      pageKeys_{new QShortcut(Qt::Key_PageUp, window, this, [this] { turnTo(current_ - 1); }),
                new QShortcut(Qt::Key_PageDown, window, this, [this] { goForward(); })}
{
    connect(panel_, &NotesPanel::forwardRequested, this, &NoteCommands::goForward);
    connect(panel_, &NotesPanel::noteChosen, this, &NoteCommands::turnTo);
    connect(panel_, &NotesPanel::lessonChosen, this, &NoteCommands::lessonChosen);
    connect(&panel_->prediction(), &PredictionField::entered, this, &NoteCommands::check);
    connect(&workspace, &WorkspaceCommands::recovered, this, [this] {
        // Turning to a note would restore its state, in place of the edits that have come back.
        current_ = noNote;
        showNotes();
        if (!notes().empty())
            states_.raisePanels({"notes"});
    });
}

void NoteCommands::addActions(CommandList& commands, QMenu* menu)
{
    const auto hasNote = [this] { return current_ < notes().size(); };
    const auto hasEarlier = [this, hasNote] { return hasNote() && current_ > 0; };
    const auto hasLater = [this, hasNote] { return hasNote() && current_ + 1 < notes().size(); };
    commands.add(
        menu, "nextNote", tr("&Next Note, or Its Answer"), Qt::Key_F6, [this] { goForward(); },
        [this] { return awaitsAnswer() || current_ + 1 < notes().size(); });
    commands.add(
        menu, "previousNote", tr("Pre&vious Note"), Qt::SHIFT | Qt::Key_F6, [this] { turnTo(current_ - 1); },
        hasEarlier);
    menu->addSeparator();
    const QList<QAction*> tools{
        commands.add(menu, "addNote", tr("&Add a Note…"), Qt::CTRL | Qt::Key_M, [this] { write(true); }),
        commands.add(
            menu, "editNote", tr("&Edit This Note…"), {}, [this] { write(false); }, hasNote),
        commands.add(
            menu, "moveNoteUp", tr("Move It &Up"), {}, [this] { moveNote(current_ - 1); }, hasEarlier),
        commands.add(
            menu, "moveNoteDown", tr("Move It D&own"), {}, [this] { moveNote(current_ + 1); }, hasLater),
        commands.add(menu, "deleteNote", tr("&Delete It…"), {}, [this] { removeNote(); }, hasNote)};
    const QStringList labels{tr("Add"), tr("Edit"), "↑", "↓", tr("Delete")};
    for (qsizetype i = 0; i < tools.size(); ++i)
        tools[i]->setIconText(labels[i]);
    panel_->addTools(tools);
}

const std::vector<Note>& NoteCommands::notes() const
{
    return workspace_.workspace().notes;
}

size_t NoteCommands::indexOf(const Note& note) const
{
    if (current_ < notes().size() && notes()[current_] == note)
        return current_;
    const auto found = std::ranges::find(notes(), note);
    return found == notes().end() ? noNote : static_cast<size_t>(found - notes().begin());
}

bool NoteCommands::awaitsAnswer() const
{
    return current_ < notes().size() && !isAnswered_ && notes()[current_].asks();
}

std::optional<size_t> NoteCommands::sequel() const
{
    const auto* lesson = std::ranges::find(lessons, workspace_.workspace().title, &Lesson::title);
    if (lesson == lessons.end() || notes().empty() || current_ + 1 != notes().size() || awaitsAnswer())
        return std::nullopt;
    return static_cast<size_t>(lesson - lessons.begin()) + 1;
}

NodeId NoteCommands::hiddenNode() const
{
    return awaitsAnswer() && notes()[current_].hidesShape ? states_.nodeNamed(notes()[current_].node) : NodeId::None;
}

std::map<NodeId, QString> NoteCommands::tags() const
{
    if (hiddenNode() != NodeId::None)
        return {{hiddenNode(), notes()[current_].expected.empty() ? tr("which shape?") : tr("predict")}};
    // A lesson leads the reader to its nodes by itself.
    if (workspace_.workspace().isLesson())
        return {};
    std::map<std::string, QStringList> numbers;
    for (size_t i = 0; i < notes().size(); ++i)
        numbers[notes()[i].node] << QString::number(i + 1);
    std::map<NodeId, QString> tags;
    for (const auto& [node, list] : numbers)
        tags[states_.nodeNamed(node)] =
            list.size() == 1 ? tr("note %1").arg(list.front()) : tr("%1 notes").arg(list.size());
    return tags;
}

void NoteCommands::showNotes()
{
    panel_->showNotes(workspace_.workspace(), {current_, awaitsAnswer(), sequel()});
    for (QShortcut* key : pageKeys_)
        key->setEnabled(workspace_.workspace().isLesson() || (Theme::magnification() > 1 && !notes().empty()));
    Q_EMIT turned();
}

void NoteCommands::askAgain()
{
    isAnswered_ = false;
    panel_->prediction().clear();
    showNotes();
}

void NoteCommands::turnTo(size_t index)
{
    if (index >= notes().size())
        return;
    current_ = index;
    askAgain();
    const Note& note = notes()[index];
    if (note.state) {
        WorkState state = *note.state;
        if (!note.node.empty())
            state.view.selected = note.node;
        if (!state.view.panels.empty())
            state.view.panels.emplace_back("notes");
        states_.restore(state);
    } else {
        states_.goToNode(note.node);
    }
    states_.raisePanels({"notes"});
    // A tab that is just opening takes the focus first.
    QMetaObject::invokeMethod(panel_, &NotesPanel::focusQuestion, Qt::QueuedConnection);
}

void NoteCommands::check(const QString& prediction)
{
    if (!awaitsAnswer())
        return;
    // The state of the note that was just turned to may not be there yet.
    if (document_.isUpdating()) {
        const auto retry = [this, prediction, asked = current_] { asked == current_ ? check(prediction) : void(); };
        connect(&document_, &Document::idle, this, retry,
                static_cast<Qt::ConnectionType>(Qt::QueuedConnection | Qt::SingleShotConnection));
        return;
    }
    const Note& note = notes()[current_];
    const auto expected = expectedAnswers(note, document_.snapshot(), states_.nodeNamed(note.node));
    const bool isRight = isRightAnswer(prediction.toStdString(), expected);
    // Where not even the model knows the shape, there is no verdict to give.
    if (!expected.empty())
        panel_->prediction().showVerdict(isRight);
    if (isRight || expected.empty())
        goForward();
}

void NoteCommands::goForward()
{
    if (const auto next = sequel())
        return Q_EMIT lessonChosen(*next);
    if (!awaitsAnswer())
        return turnTo(current_ + 1);
    isAnswered_ = true;
    showNotes();
    // The note's panels may have been locked until now.
    if (const Note& note = notes()[current_]; note.hidesShape && note.state)
        states_.raisePanels(note.state->view.panels);
    states_.raisePanels({"notes"});
}

void NoteCommands::write(bool isNew)
{
    WorkState present;
    try {
        present = states_.present();
    } catch (const Diagnostic& diagnostic) {
        Q_EMIT document_.failed(qt(diagnostic.what()));
        return;
    }
    const Note old = isNew ? Note{.node = present.view.selected, .state = present} : notes()[current_];
    auto* dialog = new NoteDialog(qt(workspace_.workspace().title), old, present, window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &NoteDialog::written, this, [this, isNew, old](const QString& lesson, const Note& note) {
        const size_t replaced = isNew ? noNote : indexOf(old);
        const size_t next = current_ < notes().size() ? current_ + 1 : notes().size();
        current_ = replaced == noNote ? next : replaced;
        workspace_.change([&](Workspace& workspace) {
            workspace.title = lesson.toStdString();
            if (replaced == noNote)
                workspace.notes.emplace(workspace.notes.begin() + static_cast<std::ptrdiff_t>(current_));
            workspace.notes[current_] = note;
        });
        panel_->keepTools();
        askAgain();
        states_.raisePanels({"notes"});
    });
    dialog->open();
}

void NoteCommands::moveNote(size_t to)
{
    workspace_.change([&](Workspace& workspace) { std::swap(workspace.notes[current_], workspace.notes[to]); });
    current_ = to;
    showNotes();
}

void NoteCommands::removeNote()
{
    auto* question =
        new QMessageBox(QMessageBox::Question, tr("Delete the Note"), tr("Delete this note? That can't be undone."),
                        QMessageBox::Yes | QMessageBox::Cancel, window_);
    question->setAttribute(Qt::WA_DeleteOnClose);
    connect(question, &QDialog::finished, this, [this, note = notes()[current_]](int answer) {
        const size_t index = indexOf(note);
        if (answer != QMessageBox::Yes || index == noNote)
            return;
        workspace_.change([&](Workspace& workspace) {
            workspace.notes.erase(workspace.notes.begin() + static_cast<std::ptrdiff_t>(index));
        });
        current_ = notes().empty() ? noNote : std::min(index, notes().size() - 1);
        askAgain();
    });
    question->open();
}

} // namespace axiscope
