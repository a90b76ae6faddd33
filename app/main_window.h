#pragma once

#include "app/settings.h"
#include "core/model/toolbox.h"

#include <QMainWindow>

class QDockWidget;
class QLabel;
class QLineEdit;
class QStackedWidget;
class QTabWidget;

namespace axiscope {

class Banner;
class Canvas;
class Document;
class FileCommands;
class FindingsPanel;
class Inspector;
class StepsPanel;
class TextPanel;
class ValuesPanel;
class WelcomePage;
class WindowPanel;

/// Puts the views around a document, and passes what happens in one to the others.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow(const Toolbox& toolbox, const std::vector<Pass>& passes, bool remembersSettings);
    ~MainWindow() override;

    Document& document() const { return *document_; }
    /// Nothing that changes the graph on the screen is under way.
    bool isDrawn() const;
    void setDark(bool dark);
    /// Selects a node of the file.
    void goToNode(NodeId node);

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void buildPanels();
    QTabWidget* addDock(const char* name, const QString& title, Qt::DockWidgetArea area);
    void connectDocument();
    void connectViews();
    // In main_window_actions.cpp.
    void buildActions();
    /// Returns the menu of exports.
    QMenu* buildFileActions(QToolBar* bar);
    void buildEditActions(QToolBar* bar);
    void buildViewActions();
    void buildPassActions(QToolBar* bar);
    void buildRunActions(QToolBar* bar);
    /// Without a `condition`, the command needs an open model.
    QAction* addCommand(QMenu* menu, const char* name, const QString& text, const QKeySequence& keys,
                        const std::function<void()>& action, std::function<bool()> condition = {});
    void updateActions();

    void showOpened();
    void showHistory();
    void showStage(bool moved);
    void showSelection();
    void showTrace();
    void editPadding(const std::vector<NodeId>& origins, const PaddingChoice& padding);

    Settings settings_;
    Document* document_;
    FileCommands* files_;
    Banner* banner_ = nullptr;
    QStackedWidget* pages_ = nullptr;
    WelcomePage* welcome_ = nullptr;
    Canvas* canvas_ = nullptr;
    StepsPanel* steps_ = nullptr;
    QTabWidget* details_ = nullptr;
    WindowPanel* windowPanel_ = nullptr;
    Inspector* inspector_ = nullptr;
    ValuesPanel* values_ = nullptr;
    QTabWidget* reports_ = nullptr;
    FindingsPanel* findings_ = nullptr;
    TextPanel* text_ = nullptr;
    QLabel* summary_ = nullptr;
    QLineEdit* search_ = nullptr;
    QList<QDockWidget*> docks_;
    /// Each action with the condition on which it is enabled.
    std::vector<std::pair<QAction*, std::function<bool()>>> actions_;
    /// The side panel follows the selection to the Window tab, until the user has chosen another.
    bool prefersWindowTab_ = true;
    /// The next trace is one that the user asked for, not one that follows a step or an edit.
    bool awaitsRun_ = false;
    /// What the banner last said about a run, so that a better run can take it back.
    QString runMessage_;
    bool mayClose_ = false;
};

} // namespace axiscope
