#pragma once

#include "core/workspace/workspace.h"

#include <QObject>

class QMenu;
class QShortcut;

namespace axiscope {

class CommandList;
class Document;
class NotesPanel;
class WorkspaceCommands;
class WorkStates;

/// Reading a workspace's notes in sequence, and writing them.
class NoteCommands : public QObject {
    Q_OBJECT

public:
    NoteCommands(Document& document, WorkspaceCommands& workspace, WorkStates& states, QWidget* window);

    NotesPanel* panel() const { return panel_; }
    void addActions(CommandList& commands, QMenu* menu);
    /// The node of the file whose shape is to be predicted, or none.
    NodeId hiddenNode() const;
    /// What the graph says at the nodes that have notes.
    std::map<NodeId, QString> tags() const;
    void showNotes();
    void turnTo(size_t index);

Q_SIGNALS:
    /// Also sent when the hidden node or the tags have changed.
    void turned();
    /// An index into `lessons`, or one beyond them for the playground.
    void lessonChosen(size_t lesson);

private:
    static constexpr size_t noNote = SIZE_MAX;

    const std::vector<Note>& notes() const;
    /// Or `noNote`. The notes may change while a dialog about one is open, as when work is recovered.
    size_t indexOf(const Note& note) const;
    bool awaitsAnswer() const;
    /// What `lessonChosen` would offer, at the end of a built-in lesson or of a copy of one.
    std::optional<size_t> sequel() const;
    /// Shows the current note without its answer.
    void askAgain();
    void goForward();
    void check(const QString& prediction);
    /// A new note comes after the current one.
    void write(bool isNew);
    void moveNote(size_t to);
    void removeNote();

    Document& document_;
    WorkspaceCommands& workspace_;
    WorkStates& states_;
    QWidget* window_;
    NotesPanel* panel_;
    /// A clicker sends Page Up and Page Down.
    std::array<QShortcut*, 2> pageKeys_;
    size_t current_ = noNote;
    bool isAnswered_ = false;
};

} // namespace axiscope
