#pragma once

#include "app/settings.h"
#include "core/edits/shape_bindings.h"
#include "core/model/toolbox.h"

#include <QMainWindow>
#include <QPointer>

class QStackedWidget;
class QTabBar;

namespace axiscope {

class ComparisonTab;
class Document;
class ModelTab;
class Tab;
class WindowCommands;
struct SlotSource;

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
    /// The model's tab that is in front, or was last. It may be the welcome page.
    ModelTab& tab() const;
    Document& document() const;
    /// Those with a model, in the sequence of the bar.
    QList<ModelTab*> modelTabs() const;

    /// In a new tab, which appears once the model or workspace is read. If open already, it comes to the front.
    void open(const Path& path, const ShapeBindings& bindings = {}, const ReadOptions& options = {});
    void openPlayground();
    /// In a new tab. Either source may be empty.
    ComparisonTab& openComparison(const SlotSource& a, const SlotSource& b);
    /// A new comparison with this model as A, which asks for B.
    void compareWith(const ModelTab& original);
    /// Goes to the tab of one side of a comparison, or opens one.
    void showModel(const SlotSource& source, WorkMode mode);
    /// Opens the models, workspaces and playgrounds whose unsaved work a crash has left behind.
    void openLeftBehind();
    void closeTab(Tab* tab);
    /// A model and a comparison have a tab each, so a mode may lead to another.
    void setMode(WorkMode mode);
    void setDark(bool dark);
    void setPresenting(bool isPresenting);

Q_SIGNALS:
    /// A tab has joined the bar or left it.
    void tabsChanged();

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
    /// The tab that has this file open, or else one that starts to open it.
    ModelTab* tabFor(const Path& path, const ShapeBindings& bindings, const ReadOptions& options);
    void enterComparison();
    void leaveComparison(ComparisonTab& comparison, WorkMode mode);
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
    QPointer<ModelTab> model_;
    /// The tabs whose unsaved edits the user has agreed to drop in the closing that is under way.
    QList<const Tab*> released_;
};

} // namespace axiscope
