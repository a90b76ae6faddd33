#pragma once

#include "app/document/document.h"
#include "app/main_window.h"
#include "app/panels/panels.h"
#include "app/tab/model_tab.h"
#include "tests/support/fixtures.h"
#include "views/activity_bar.h"
#include "views/banner.h"
#include "views/canvas/canvas.h"
#include "views/panel_stack.h"
#include "views/panels/inspector.h"
#include "views/qt_text.h"

#include <QApplication>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QStandardPaths>
#include <QTabBar>
#include <QTabWidget>
#include <QThreadPool>
#include <QToolBar>
#include <QToolButton>

namespace axiscope::testing {

/// The tests look into a window only through this header, so a change to how widgets are nested or named stays here.
template <class Part>
QList<Part*> partsOf(const QObject& whole, const char* name = nullptr)
{
    return whole.findChildren<Part*>(name);
}

/// The nearest one, whether it is visible or not. Throws if there is none.
template <class Part>
Part* partOf(const QObject& whole, const char* name = nullptr)
{
    Part* part = whole.findChild<Part*>(name);
    if (part == nullptr)
        fail("A {} has no {} {}.", whole.metaObject()->className(), Part::staticMetaObject.className(),
             name == nullptr ? "" : name);
    return part;
}

inline void trigger(const QObject& owner, const char* action)
{
    partOf<QAction>(owner, action)->trigger();
}

inline QLineEdit* fileNameField(const QFileDialog& dialog)
{
    return partOf<QLineEdit>(dialog, "fileNameEdit");
}

/// Answers the dialog at once, and lets no event pass.
inline void acceptFile(QFileDialog& dialog, const Path& path)
{
    dialog.setOption(QFileDialog::DontConfirmOverwrite);
    fileNameField(dialog)->setText(fromPath(path));
    static_cast<QDialog&>(dialog).accept();
}

/// The texts of its labels that are in sight, a line for each.
inline QString visibleTextIn(const QWidget& widget)
{
    QString text;
    for (const QLabel* label : partsOf<QLabel>(widget))
        text += label->isVisible() ? label->text() + '\n' : QString();
    return text;
}

/// Works the real window by mouse and keyboard.
class WindowDriver {
protected:
    void openWindow(const Toolbox& tools = toolbox())
    {
        QStandardPaths::setTestModeEnabled(true);
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        Canvas::setFirstLevel(level_);
        window_ = std::make_unique<MainWindow>(tools, tools.choosePasses(passes_), false);
        window_->resize(1366, 768);
        window_->show();
        QVERIFY(QTest::qWaitForWindowActive(window_.get()));
    }
    void closeWindow()
    {
        // Set this to a folder to look at where each test ends.
        if (const QString folder = qEnvironmentVariable("AXISCOPE_TEST_PICTURES"); !folder.isEmpty() && window_) {
            QTest::qWait(700);
            window_->grab().save(folder + "/" + QTest::currentTestFunction() + ".png");
        }
        window_.reset();
        QThreadPool::globalInstance()->waitForDone();
    }

    std::string passes_ = "fold-constants,remove-identities,fold-batch-norm,remove-unused";
    std::optional<Level> level_ = Level::Nodes;
    Scratch scratch_;
    std::unique_ptr<MainWindow> window_;

    template <class Widget>
    Widget* find(const char* name = nullptr) const
    {
        for (Widget* widget : partsOf<Widget>(*window_, name)) {
            if (widget->isVisible())
                return widget;
        }
        fail("The window shows no {} {}.", Widget::staticMetaObject.className(), name == nullptr ? "" : name);
    }
    /// A part of the tab in front, even if it is hidden.
    template <class Part>
    Part* inTab(const char* name = nullptr) const
    {
        return partOf<Part>(window_->front(), name);
    }
    QList<ModelTab*> modelTabs() const { return partsOf<ModelTab>(*window_); }
    Panels& panels() const { return *inTab<Panels>(); }
    GraphView* view() const { return inTab<Canvas>()->view(); }
    const Scene& scene() const { return *view()->scene(); }

    void settle() const
    {
        QCoreApplication::processEvents();
        QVERIFY(QTest::qWaitFor([&] { return partOf<ActivityBar>(*window_)->runningJobs().isEmpty(); }, 60'000));
        QCoreApplication::processEvents();
    }
    void click(QWidget* widget, QPoint point = {}) const
    {
        QTest::mouseClick(widget, Qt::LeftButton, {}, point);
        settle();
    }
    /// From the menus of the tab in front, or else from its widgets.
    QAction* command(const char* name) const
    {
        QList<QAction*> actions = window_->front().menus()->actions();
        for (qsizetype i = 0; i < actions.size(); ++i) {
            if (actions[i]->objectName() == name)
                return actions[i];
            if (const QMenu* menu = QMenu::menuInAction(actions[i]))
                actions << menu->actions();
        }
        return window_->front().findChild<QAction*>(name);
    }
    /// Clicks the command's button if one is in sight, and else chooses it as its menu would.
    void press(const char* name) const
    {
        QAction* action = command(name);
        QVERIFY(action != nullptr);
        for (QToolButton* button : partsOf<QToolButton>(*window_)) {
            if (button->defaultAction() == action && button->isVisible())
                return click(button);
        }
        action->trigger();
        settle();
    }
    void key(Qt::Key code, Qt::KeyboardModifiers modifiers = {}) const
    {
        window_->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(window_.get()));
        QTest::keyClick(window_->focusWidget() != nullptr ? window_->focusWidget() : window_.get(), code, modifiers);
        settle();
    }
    void type(QWidget* field, const QString& text) const
    {
        field->setFocus();
        QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(field, text);
        QTest::keyClick(field, Qt::Key_Return);
        settle();
    }
    void answerFileDialog(const Path& path) const { type(fileNameField(*find<QFileDialog>()), fromPath(path)); }
    void openByKeys(const Path& path) const
    {
        key(Qt::Key_O, Qt::ControlModifier);
        answerFileDialog(path);
    }
    void exportTo(const std::string& target, const Path& path) const
    {
        const auto write = [exporter = window_->document().exporter(),
                            request = ExportRequest{toolbox().target(target)},
                            path](const Progress& progress) { return exporter.write(request, path, progress); };
        window_->document().write(path, write);
    }
    void openSample() const { click(find<QPushButton>("openSample")); }

    size_t cardNamed(const std::string& name) const
    {
        const auto& cards = scene().diagram.cards;
        const auto found = std::ranges::find(cards, name, &Diagram::Card::name);
        if (found == cards.end())
            fail("The graph shows no node {}.", name);
        return static_cast<size_t>(found - cards.begin());
    }
    const Diagram::Card& card(const std::string& name) const { return scene().diagram.cards[cardNamed(name)]; }
    std::string edgeBelow(const std::string& name) const { return card(name).outputs.at(0).toString(); }
    QPoint placeOfCard(const std::string& name) const
    {
        return view()->toWidget(scene().frames[cardNamed(name)].center()).toPoint();
    }
    void select(const std::string& name) const
    {
        view()->reveal(cardNamed(name));
        click(view(), placeOfCard(name));
    }
    /// Clicks the panel's tab if one is in sight, and else raises it.
    void showPanel(const QString& id) const
    {
        for (const PanelStack* stack : partsOf<PanelStack>(window_->front())) {
            QTabBar* bar = partOf<QTabBar>(*stack);
            for (int i = 0; i < bar->count() && bar->isVisible(); ++i) {
                if (bar->tabData(i) == id)
                    return click(bar, bar->tabRect(i).center());
            }
        }
        panels().raise(id);
        settle();
    }
    QTreeWidgetItem* inspectorRow(const QString& name) const
    {
        return find<Inspector>()->findItems(name, Qt::MatchExactly).value(0);
    }
    std::string labelText(const char* name) const { return find<QLabel>(name)->text().toStdString(); }
    std::string banner() const { return inTab<Banner>()->message().toStdString(); }
};

} // namespace axiscope::testing
