#pragma once

#include "app/panels/arrangement.h"
#include "core/model/toolbox.h"

#include <QObject>
#include <QPointer>

class QAction;
class QMenu;

namespace axiscope {

class MainWindow;
class ManualWindow;
class Settings;

/// The commands that belong to no tab. Each tab puts these same actions into its menus.
class WindowCommands : public QObject {
    Q_OBJECT

public:
    WindowCommands(MainWindow& window, const Toolbox& toolbox, Settings& settings);

    /// Open, Open Folder and Open Recent, of which the first is returned.
    QAction* addOpening(QMenu* menu) const;
    void addClosing(QMenu* menu) const { addAll(menu, closing_); }
    /// The modes and the theme.
    void addToView(QMenu* menu) const;
    void addTeaching(QMenu* menu) const { addAll(menu, teaching_); }
    void addHelp(QMenu* menu) const { addAll(menu, help_); }
    /// In the sequence of `WorkMode`.
    const QList<QAction*>& modes() const { return modes_; }
    /// Brings the ticks up to date.
    void showState() const;

    void askAndOpen();
    void askAndOpenFolder();
    /// Opens one of the files that are built into the program, such as a lesson.
    void openSample(std::string_view name);
    void compareSamples();

private:
    /// False, after a message, if the samples can't be written.
    bool unpackSamples();
    static void addAll(QMenu* menu, const QList<QAction*>& actions);
    QAction* newCommand(const char* name, const QString& text, const QKeySequence& keys,
                        const std::function<void()>& action);
    void buildOpening();
    void buildModes();
    void buildTeaching();
    void showManual(const QString& page);
    void showAbout();

    MainWindow& window_;
    const Toolbox& toolbox_;
    Settings& settings_;
    QList<QAction*> opening_;
    QList<QAction*> closing_;
    QList<QAction*> modes_;
    QList<QAction*> teaching_;
    QList<QAction*> help_;
    QPointer<ManualWindow> manual_;
    QAction* dark_;
    QAction* presenting_ = nullptr;
};

} // namespace axiscope
