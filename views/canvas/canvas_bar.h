#pragma once

#include <QAction>
#include <QFrame>

class QHBoxLayout;
class QLabel;
class QMenu;
class QSpinBox;

namespace axiscope {

class Canvas;
struct Viewing;

/// Above a canvas: the breadcrumbs, and the controls of how the graph is shown. Its actions may also go into menus.
class CanvasBar : public QFrame {
    Q_OBJECT

public:
    explicit CanvasBar(Canvas& canvas);

    /// "back", "forward", "expandAll", "collapseAll", "neighbourhood", "zoomIn", "zoomOut", "fitAll", or one of
    /// `levelNames`.
    QAction* command(const char* name) const { return findChild<QAction*>(QString(name) + "InGraph"); }
    /// Folding, colours, the flow and the minimap.
    QMenu* appearanceMenu() const { return appearance_; }
    /// Puts a widget between the levels and the buttons that zoom.
    void addWidget(QWidget* widget);
    /// Makes the controls show the canvas' `Viewing`.
    void refresh();

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    struct Crumb {
        QString text;
        std::function<void()> choose;
        bool isCurrent = false;
        /// The crumb is an alternative to the one before it, as the two branches of an `if` are, rather than inside it.
        bool isSibling = false;
    };

    QAction* addCommand(const char* name, const QString& text, const std::function<void()>& action);
    QWidget* buildLevels();
    QWidget* buildZooms();
    void buildAppearanceMenu();
    std::vector<Crumb> crumbs() const;
    void showCrumbs();
    void showLegend();

    Canvas& canvas_;
    QWidget* trail_;
    QStringList shownCrumbs_;
    QWidget* neighbourhood_;
    QSpinBox* radius_;
    QLabel* legend_;
    QMenu* appearance_;
    QWidget* levels_ = nullptr;
    QWidget* zooms_ = nullptr;
    /// Each checkable action, with whether it is on.
    std::vector<std::pair<QAction*, std::function<bool(const Viewing&)>>> choices_;
};

} // namespace axiscope
