#pragma once

#include "app/panels/arrangement.h"
#include "views/work/files_in_use.h"

#include <QMenuBar>
#include <QPointer>

class QStatusBar;

namespace axiscope {

class Banner;
class CommandPalette;

/// A page of the main window: a banner, its content and a status bar. While it is in front, the window shows its menus
/// and its tools.
class Tab : public QWidget, public FileUser {
    Q_OBJECT

public:
    ~Tab() override;

    /// Until then, it has no place in the window's row of tabs.
    virtual bool isOpen() const = 0;
    virtual QString title() const = 0;
    /// The file that it is about, which may not exist.
    virtual Path path() const = 0;
    virtual bool isModified() const = 0;
    virtual bool isWriting() const = 0;
    /// Nothing that changes the picture is under way.
    virtual bool isDrawn() const = 0;
    virtual WorkMode mode() const = 0;
    /// Calls `proceed` unless the user wants to keep unsaved work.
    virtual void whenSafeToLeave(const std::function<void()>& proceed) = 0;
    /// The same, and only if no file is being written.
    void whenSafeToClose(const std::function<void()>& proceed);
    /// Brings what has colours of its own up to date. The theme's magnification has changed by `factor`.
    virtual void showTheme(double factor) = 0;

    QMenuBar* menus() const { return menus_; }
    /// A few buttons, and the palette.
    QWidget* tools() const { return tools_; }
    Banner& banner() const { return *banner_; }

Q_SIGNALS:
    void opened();
    /// Its title, its mode, or whether it is modified.
    void changed();

protected:
    /// It shows the progress of all jobs in `window`.
    explicit Tab(QWidget* window);

    void setContent(QWidget* content);
    /// After `setContent`.
    void addBelowBanner(QWidget* row);
    QStatusBar& statusBar() const { return *statusBar_; }
    CommandPalette& commandPalette() const { return *palette_; }
    /// Puts a command among the tools.
    void addTool(QAction* action, const QString& icon);
    /// Adds Find and its like to a menu.
    void addFindCommands(QMenu* menu);
    /// For a subclass' destructor. Children are destroyed after its members, and must not call back into them.
    void disconnectChildren();

private:
    QPointer<QMenuBar> menus_;
    QPointer<QWidget> tools_;
    Banner* banner_;
    QStatusBar* statusBar_;
    CommandPalette* palette_;
};

} // namespace axiscope
