#pragma once

#include "app/settings.h"
#include "core/edits/shape_bindings.h"
#include "core/model/toolbox.h"

#include <QMainWindow>

class QStackedWidget;
class QTabBar;

namespace axiscope {

class Document;
class ModelTab;
class Tab;
class WindowCommands;

/// The tabs, and what they share: the settings, the theme, the title and the choice of a mode.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow(Toolbox toolbox, std::vector<Pass> passes, bool remembersSettings);
    ~MainWindow() override;

    const Toolbox& toolbox() const { return toolbox_; }
    Settings& settings() { return settings_; }
    WindowCommands& commands() const { return *commands_; }
    Tab& front() const;
    /// The tab in front, which must be a model's.
    ModelTab& tab() const;
    Document& document() const;

    /// In a new tab, which appears once the model or workspace is read. If open already, it comes to the front.
    void open(const Path& path, const ShapeBindings& bindings = {}, const ReadOptions& options = {});
    void openPlayground();
    /// Opens the models, workspaces and playgrounds whose unsaved work a crash has left behind.
    void openLeftBehind();
    void closeTab(Tab* tab);
    void setMode(WorkMode mode);
    void setDark(bool dark);
    void setPresenting(bool isPresenting);

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QWidget* buildTop();
    QWidget* buildRail();
    void addTab(Tab* tab);
    ModelTab* addModelTab();
    /// A tab without a model, ready to be shown.
    ModelTab* idleTab();
    QList<Tab*> allTabs() const;
    void bringToFront(Tab* tab);
    void showState();

    Toolbox toolbox_;
    std::vector<Pass> passes_;
    Settings settings_;
    WindowCommands* commands_;
    QStackedWidget* menus_;
    QTabBar* tabBar_;
    QStackedWidget* tools_;
    QStackedWidget* pages_;
    /// The tabs in the bar, in its sequence. Other tabs are still reading their file, or failed to.
    QList<Tab*> shown_;
    /// The tabs whose unsaved edits the user has agreed to drop in the closing that is under way.
    QList<const Tab*> released_;
};

} // namespace axiscope
