#pragma once

#include "views/work/search.h"

#include <QLineEdit>
#include <QPointer>

class QLabel;
class QMenuBar;
class QTreeWidget;

namespace axiscope {

class Canvas;
class Job;

/// One field that finds the commands of some menus and the nodes on some canvases. It lists both below itself, and
/// marks the nodes on their canvases for as long as it has a text.
class CommandPalette : public QLineEdit {
    Q_OBJECT

public:
    explicit CommandPalette(const QMenuBar& menus);
    ~CommandPalette() override;

    /// `label` tells its nodes from those of another canvas.
    void addCanvas(Canvas& canvas, const QString& label = {});
    QSize sizeHint() const override { return {250, QLineEdit::sizeHint().height()}; }
    /// Takes the focus, and opens the list.
    void begin();
    /// Goes to the next node that matches, or with -1 to the one before, as soon as there are any.
    void advance(int step);

Q_SIGNALS:
    void failed(const QString& message);
    /// The user is done with it, and the focus should go back.
    void left();

protected:
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Source {
        Canvas* canvas;
        QString label;
        ModelSnapshot snapshot;
    };
    struct Match {
        size_t source;
        SearchHit hit;
    };

    void start();
    void list();
    void showList();
    void showCount();
    void choose(int row);
    void goTo(size_t match);

    const QMenuBar& menus_;
    std::vector<Source> sources_;
    Job* job_;
    /// It lies over the window rather than being a window, so that the field keeps the focus.
    QPointer<QFrame> popup_;
    QTreeWidget* list_;
    QLabel* summary_;
    QLabel* count_;
    QList<QPointer<QAction>> commands_;
    std::vector<Match> matches_;
    std::optional<size_t> current_;
    /// What the user asked for while the search was still running.
    std::function<void()> pending_;
};

} // namespace axiscope
