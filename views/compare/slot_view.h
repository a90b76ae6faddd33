#pragma once

#include <QWidget>

class QBoxLayout;
class QLabel;
class QMenu;
class QStackedWidget;
class QToolButton;

namespace axiscope {

class Canvas;

/// One side of a comparison: a button that names the model and offers others, above its graph. While there is no
/// model, it invites the user to choose one.
class SlotView : public QWidget {
    Q_OBJECT

public:
    /// `role` says what belongs here.
    SlotView(const QString& letter, const QString& role);

    Canvas& canvas() const { return *canvas_; }
    /// Puts a button at the end of its header.
    void addAtEnd(QAction* action);
    /// The titles of the open models that it may take.
    void offerTabs(const QStringList& titles);

    /// `name` is empty for an empty slot. `path` is for the tooltip.
    void showName(const QString& name, const QString& details, const QString& path);
    void showGraph();
    /// `problem` says why the file that was chosen is not there.
    void showInvitation(const QString& problem = {});
    void showMessage(const QString& text);

Q_SIGNALS:
    void fileWanted();
    void folderWanted();
    void tabChosen(qsizetype index);
    /// The user wants to see this model in a tab of its own.
    void openingWanted();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget* buildInvitation(const QString& role);
    void fillMenu(QMenu* menu);
    void fitName();

    QBoxLayout* header_ = nullptr;
    QToolButton* chooser_;
    QLabel* details_;
    QStackedWidget* pages_;
    Canvas* canvas_;
    QWidget* invitation_ = nullptr;
    QLabel* problem_;
    QBoxLayout* tabButtons_ = nullptr;
    QLabel* message_;
    QString name_;
    QStringList tabs_;
};

} // namespace axiscope
