#pragma once

#include "app/panels/arrangement.h"

#include <QWidget>

#include <map>

class QMenu;
class QSplitter;
class QTabWidget;

namespace axiscope {

class CommandList;
class PanelStack;
class Settings;

/// The body of a tab: panels, each known by an id that workspaces store, in the places that the mode gives them. Each
/// mode remembers which are open and in front. The panel "graph" takes the centre whenever that is closed.
class Panels : public QWidget {
    Q_OBJECT

public:
    Panels(Settings& settings, WorkMode mode);

    /// Until one is raised, a place shows the first that was added. The tabs of `parts` count as panels too, by the
    /// object names of their pages.
    void add(const QString& id, const QString& title, QWidget* widget, PanelPlace usual, QTabWidget* parts = nullptr);
    /// A command that shows or hides these panels, which share a place. Without a title, it has the first one's.
    QAction* addToggle(CommandList& commands, QMenu* menu, const QStringList& ids, const QString& title = {});
    /// Commands that give the focus to each place.
    void addFocusCommands(CommandList& commands, QMenu* menu);

    WorkMode mode() const { return mode_; }
    void setMode(WorkMode mode);
    /// The sizes follow the theme's magnification.
    void refresh();

    void setTitle(const QString& id, const QString& title);
    /// A panel that doesn't suit the selection has no tab. If it was in front, it comes back once it suits again.
    void setSuitable(const QString& id, bool isSuitable);
    /// Keeps all panels but these out of sight, saying why. An empty list unlocks them.
    void lockAllBut(const QStringList& ids, const QString& reason = {});

    /// Also opens its place. An unknown or locked one is passed over.
    void raise(const QString& id);
    /// Raises it, or if it is in front, closes its place.
    void toggle(const QString& id);
    /// Raises these, and closes the places that have none of them.
    void showOnly(const QStringList& ids);
    QStringList inFront() const;

Q_SIGNALS:
    void modeChanged();
    void arranged();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Panel {
        QString id;
        QString title;
        QWidget* widget;
        PanelPlace usual;
        QTabWidget* parts;
        bool isSuitable = true;
    };
    struct ModeState {
        /// The open places, each with the panel that was last raised there.
        std::map<PanelPlace, QString> chosen;
        /// Those that the mode doesn't offer, but the user has asked for.
        QStringList summoned;
        PanelSizes sizes{};
    };

    Panel* find(const QString& id);
    ModeState& state();
    PanelPlace placeOf(const Panel& panel) const;
    bool isLocked(const QString& id) const { return !unlocked_.isEmpty() && !unlocked_.contains(id); }
    void choose(const QString& id);
    void close(PanelPlace place);
    void fill(PanelPlace place);
    void applySizes();
    void rememberSizes();

    Settings& settings_;
    WorkMode mode_;
    std::vector<Panel> panels_;
    std::map<WorkMode, ModeState> states_;
    QStringList unlocked_;
    QString lockReason_;
    std::map<PanelPlace, PanelStack*> stacks_;
    QSplitter* columns_;
    QSplitter* rows_;
    QWidget* right_;
};

} // namespace axiscope
