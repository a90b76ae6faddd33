#pragma once

#include "app/document/document.h"
#include "app/main_window.h"
#include "app/tab/model_tab.h"
#include "tests/support/pace.h"
#include "tests/support/random_hands.h"
#include "tests/support/window_driver.h"
#include "views/canvas/graph_view.h"
#include "views/qt_text.h"
#include "views/workbench/window_picture.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QMenu>
#include <QSplitter>
#include <QThread>

namespace axiscope::testing {

/// Someone who does whatever the window offers, by chance.
class RandomUser : public QObject {
public:
    struct Files {
        std::vector<Path> models;
        std::vector<Path> tensors;
        /// All that is saved goes here, and may be opened again.
        Path outputs;
    };

    RandomUser(MainWindow& window, Files files, uint64_t seed) : window_(window), files_(std::move(files)), hands_(seed)
    {
        startTimer(1);
    }

    /// Each action is announced before it is taken.
    std::function<void(const QString& kind, const QString& subject)> announce;
    /// Something more to do now and then, from outside the window.
    std::function<void(RandomHands&)> meddle;

    void act()
    {
        isActing_ = true;
        if (hands_.isHolding() && !hands_.oneIn(8))
            goOnDragging();
        else if (!answer())
            work(&window_);
        isActing_ = false;
        // The next action meets jobs that have just started, their successors, or a window at rest.
        const int patience = hands_.below(20);
        if (patience < 2)
            Pace::tick();
        if (patience == 0)
            Pace::settle();
        else if (patience < 7)
            Pace::deliverAll();
        else if (patience < 14)
            Pace::deliver();
    }

    /// Lets go of the mouse, and dismisses all menus and dialogs.
    void rest()
    {
        hands_.release();
        Pace::settle();
        while (QWidget* blocking = blocker()) {
            blocking->close();
            Pace::settle();
        }
    }

protected:
    /// A menu has started an event loop of its own, in the middle of an action.
    void timerEvent(QTimerEvent* /*event*/) override
    {
        if (!isActing_ || QThread::currentThread()->loopLevel() == 0)
            return;
        Pace::deliverAll();
        answer();
    }

private:
    static constexpr int mostTabs = 2;

    int tabCount() const { return partOf<QTabBar>(window_, "models")->count(); }

    static QWidget* blocker()
    {
        return QApplication::activePopupWidget() != nullptr ? QApplication::activePopupWidget()
                                                            : QApplication::activeModalWidget();
    }

    static QString nameOf(const QObject* object)
    {
        return object->metaObject()->className() + QString(" ") + object->objectName() + " " +
               object->property("text").toString().left(40);
    }

    void goOnDragging()
    {
        const bool ends = hands_.oneIn(3);
        announce(ends ? "release" : "drag", {});
        ends ? hands_.release() : hands_.drag();
    }

    /// Whether there was a menu or a dialog to attend to.
    bool answer()
    {
        QWidget* blocking = blocker();
        if (auto* menu = qobject_cast<QMenu*>(blocking)) {
            const QList<QAction*> offered = commandsOf(menu);
            QAction* chosen = offered.isEmpty() ? nullptr : hands_.oneOf(offered);
            announce("menu", chosen == nullptr ? QString() : nameOf(chosen));
            menu->close();
            if (chosen != nullptr)
                chosen->trigger();
        } else if (auto* files = qobject_cast<QFileDialog*>(blocking)) {
            chooseFile(*files);
        } else if (blocking != nullptr) {
            fillOut(*blocking);
        }
        return blocking != nullptr;
    }

    /// Only whole paths are typed, so that nothing outside the test's folder is touched.
    void chooseFile(QFileDialog& dialog)
    {
        const QString proposed = QFileInfo(dialog.selectedFiles().value(0)).fileName();
        std::vector<Path> choices =
            dialog.nameFilters().value(0).startsWith("Tensors") ? files_.tensors : files_.models;
        if (dialog.acceptMode() == QFileDialog::AcceptSave)
            choices = {files_.outputs / toPath(proposed.right(40))};
        const Path path = hands_.oneOf(choices);
        const bool isAcceptable = dialog.fileMode() != QFileDialog::Directory && !is_directory(path) &&
                                  (dialog.acceptMode() == QFileDialog::AcceptSave || exists(path));
        announce("file", fromPath(path.filename()));
        if (!isAcceptable || hands_.oneIn(10))
            return dialog.reject();
        if (dialog.acceptMode() == QFileDialog::AcceptSave && hands_.oneIn(2))
            files_.models.push_back(path);
        acceptFile(dialog, path);
    }

    void fillOut(QWidget& dialog)
    {
        QWidget* control = hands_.reach<QWidget>(&dialog, RandomHands::isControl);
        const auto* buttons = partsOf<QDialogButtonBox>(dialog).value(0);
        if (buttons != nullptr && hands_.oneIn(3)) {
            const auto accepts = [&](QAbstractButton* button) {
                return buttons->buttonRole(button) != QDialogButtonBox::RejectRole;
            };
            QList<QAbstractButton*> offered = buttons->buttons();
            if (!hands_.oneIn(5))
                offered.removeIf(std::not_fn(accepts));
            control = offered.isEmpty() ? control : hands_.oneOf(offered);
        }
        announce("dialog", nameOf(&dialog) + dialog.windowTitle() + (control == nullptr ? "" : ": " + nameOf(control)));
        if (control == nullptr || hands_.oneIn(20))
            dialog.close();
        else
            hands_.operate(control);
    }

    static QList<QAction*> commandsOf(const QWidget* holder)
    {
        QList<QAction*> commands;
        for (QAction* action : holder->actions()) {
            if (action->isEnabled() && action->menu() != nullptr)
                commands += commandsOf(action->menu());
            else if (action->isEnabled() && !action->isSeparator() && action->objectName() != "quit")
                commands += action;
        }
        return commands;
    }

    /// How many times a command is passed over for each time that it is taken. Some take a hundred times as long as
    /// most, and some would crowd out the rest.
    static int rarityOf(const QAction* command)
    {
        const QString name = command->objectName();
        if (name == "darkTheme" || name == "presentation" || command->text().contains(QRegularExpression("^&\\d")))
            return 16;
        if (name.startsWith("export") || name.startsWith("show-") ||
            QStringList{"about", "manual", "keys"}.contains(name))
            return 8;
        return QStringList{"open", "playground", "compare", "close"}.contains(name) ? 5 : 1;
    }

    void trigger(const QList<QAction*>& commands)
    {
        QAction* command = hands_.oneOf(commands);
        while (!hands_.oneIn(rarityOf(command)))
            command = hands_.oneOf(commands);
        announce("command", nameOf(command));
        command->trigger();
    }

    void triggerOneOf(const QStringList& names)
    {
        QList<QAction*> commands = commandsOf(window_.front().menus());
        commands.removeIf([&](const QAction* command) { return !names.contains(command->objectName()); });
        trigger(commands);
    }

    void work(QMainWindow* window)
    {
        if (QApplication::activeWindow() != window) {
            window->activateWindow();
            Pace::settle();
        }
        const int choice = hands_.below(100);
        if (choice < 27)
            operateControl(window);
        else if (choice < 47)
            workOnGraph(window);
        else if (choice < 53)
            workOnAnything(window);
        else if (choice < 55)
            resize(window);
        else if (window_.front().mode() == WorkMode::Compare)
            choice < 60 ? triggerOneOf({"close"}) : trigger(commandsOf(window_.front().menus()));
        else if (!window_.document().isOpen() || choice < 56 || tabCount() > mostTabs)
            openOrClose();
        else if (choice < 60 && meddle)
            meddle(hands_);
        else if (choice < 67)
            workOnPicture();
        else if (choice < 80)
            triggerOneOf({"undo", "redo", "step", "back", "finishPass", "toSource", "run", "bypass", "rename", "padOut",
                          "changeAttribute", "outputSize"});
        else
            trigger(commandsOf(window_.tab().menus()));
    }

    void openOrClose()
    {
        if (tabCount() >= mostTabs && window_.document().isOpen())
            return triggerOneOf({"close"});
        const Path path = hands_.oneOf(files_.models);
        announce("open", fromPath(path.parent_path().filename() / path.filename()));
        window_.open(path);
    }

    void operateControl(QMainWindow* window)
    {
        QWidget* control = hands_.reach<QWidget>(window, RandomHands::isControl);
        announce("control", nameOf(control));
        // Most of these open a dialog or a tab, and their commands come up in the menus too.
        const bool isCostly = control->parent()->objectName() == "tools" || control->objectName() == "closeTab";
        if (!isCostly || hands_.oneIn(window == &window_ ? 8 : 2))
            hands_.operate(control);
        else
            hands_.hover(control);
    }

    void workOnAnything(QMainWindow* window)
    {
        QWidget* widget = hands_.reach<QWidget>(window);
        const int choice = hands_.below(4);
        announce(std::array{"hover", "wheel", "key", "press"}[choice], nameOf(widget));
        if (choice == 0)
            hands_.hover(widget);
        else if (choice == 1)
            hands_.turnWheel(widget);
        else if (choice == 2)
            hands_.pressKey(window->focusWidget() != nullptr ? window->focusWidget() : widget);
        else if (!widget->inherits("QMainWindow"))
            hands_.click(widget, hands_.pointIn(widget->rect()));
    }

    void workOnGraph(QMainWindow* window)
    {
        auto* view = hands_.reach<GraphView>(window, [](const GraphView* each) { return each->scene() != nullptr; });
        if (view == nullptr || view->scene()->frames.empty())
            return operateControl(window);
        const int choice = hands_.below(12);
        const auto card = static_cast<size_t>(hands_.below(std::ssize(view->scene()->frames)));
        announce("graph", QString("%1 %2").arg(choice).arg(card));
        if (choice < 6) {
            view->reveal(card);
            hands_.click(view, view->toWidget(view->scene()->frames[card].center()).toPoint());
        } else if (choice == 6) {
            const QPoint point = hands_.pointIn(view->rect());
            hands_.press(view, point, hands_.oneIn(2) ? Qt::ShiftModifier : Qt::NoModifier);
        } else if (choice == 7) {
            hands_.turnWheel(view);
        } else if (choice == 8) {
            hands_.hover(view);
        } else if (choice == 9) {
            QContextMenuEvent request(QContextMenuEvent::Mouse, hands_.pointIn(view->rect()), {});
            QApplication::sendEvent(view, &request);
        } else {
            view->setFocus();
            hands_.pressKey(view);
        }
    }

    void workOnPicture()
    {
        auto* picture = hands_.reach<WindowPicture>(&window_);
        if (picture == nullptr || picture->figure().grips.empty())
            return workOnGraph(&window_);
        const int choice = hands_.below(5);
        announce("picture", QString::number(choice));
        if (choice < 3)
            hands_.press(picture, picture->toWidget(hands_.oneOf(picture->figure().grips).edge.center()));
        else if (choice == 3)
            hands_.click(picture, hands_.pointIn(picture->rect()));
        else
            hands_.pressKey(picture);
    }

    void resize(QMainWindow* window)
    {
        auto* handle = hands_.reach<QSplitterHandle>(window);
        const QSize size{hands_.between(500, 1400), hands_.between(400, 900)};
        const bool isPanel = handle != nullptr && hands_.oneIn(2);
        announce(isPanel ? "resize panel" : "resize", QString("%1 %2").arg(size.width()).arg(size.height()));
        if (isPanel)
            hands_.press(handle, handle->rect().center());
        else
            window->resize(size);
    }

    MainWindow& window_;
    Files files_;
    RandomHands hands_;
    bool isActing_ = false;
};

} // namespace axiscope::testing
