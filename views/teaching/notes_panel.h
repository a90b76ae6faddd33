#pragma once

#include "core/workspace/workspace.h"

#include <QWidget>

class QBoxLayout;
class QLabel;
class QMenu;
class QPushButton;
class QScrollArea;
class QToolBar;
class QTreeWidget;

namespace axiscope {

class PredictionField;
class Prose;

/// One note to read and to answer. Without any notes, it offers the lessons and the playground.
class NotesPanel : public QWidget {
    Q_OBJECT

public:
    /// Where the reader is among the notes.
    struct Reading {
        /// Beyond the notes if none is turned to.
        size_t current = SIZE_MAX;
        bool awaitsAnswer = false;
        /// After a lesson's last answer, the index into `lessons` of the next. One beyond them is the playground.
        std::optional<size_t> sequel;
    };

    explicit NotesPanel(QWidget* parent = nullptr);

    /// For writing and arranging notes. They and the list of notes show only on request in a lesson.
    void addTools(const QList<QAction*>& actions);
    /// The menu in the corner.
    QMenu* menu() const { return menu_; }
    PredictionField& prediction() const { return *prediction_; }
    void showNotes(const Workspace& workspace, const Reading& reading);
    /// The tools stay in sight, also once the notes have become a lesson.
    void keepTools();
    /// Gives the focus to the prediction, if one is asked for.
    void focusQuestion();

Q_SIGNALS:
    void forwardRequested();
    void noteChosen(size_t index);
    /// An index like that of `Reading::sequel`.
    void lessonChosen(size_t lesson);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* buildHeader();
    QWidget* buildPage();
    void showList(const std::vector<Note>& notes);
    void showTools();
    void showOffers();

    QLabel* lesson_;
    QBoxLayout* marks_;
    QMenu* menu_;
    QAction* writing_ = nullptr;
    QScrollArea* area_ = nullptr;
    QLabel* title_;
    Prose* text_;
    PredictionField* prediction_;
    Prose* answer_;
    QBoxLayout* offers_;
    QPushButton* back_;
    QPushButton* forward_;
    QTreeWidget* list_;
    QToolBar* tools_;
    Reading reading_;
    bool isLesson_ = false;
};

} // namespace axiscope
