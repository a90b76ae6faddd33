#pragma once

#include "tests/support/pace.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QAbstractSpinBox>
#include <QApplication>
#include <QComboBox>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPointer>
#include <QTabBar>
#include <QTest>

#include <random>

namespace axiscope::testing {

/// A mouse and a keyboard that work any widget by chance. They know nothing of Axiscope.
class RandomHands {
public:
    explicit RandomHands(uint64_t seed) : random_(seed) {}

    int below(qsizetype limit) { return static_cast<int>(random_() % static_cast<uint64_t>(limit)); }
    int between(int least, int most) { return least + below(most - least + 1); }
    bool oneIn(int times) { return below(times) == 0; }
    template <class List>
    typename List::value_type oneOf(const List& list)
    {
        return list[below(std::ssize(list))];
    }
    QPoint pointIn(const QRect& area)
    {
        return area.topLeft() + QPoint{below(std::max(area.width(), 1)), below(std::max(area.height(), 1))};
    }

    /// One that is in sight and enabled, or null.
    template <class Widget>
    Widget* reach(const QWidget* window, const std::function<bool(const Widget*)>& suits = {})
    {
        QList<Widget*> widgets = window->findChildren<Widget*>();
        widgets.removeIf([&](const Widget* widget) {
            return !widget->isVisible() || !widget->isEnabled() || widget->window() != window ||
                   (suits && !suits(widget));
        });
        return widgets.isEmpty() ? nullptr : oneOf(widgets);
    }

    void click(const QPointer<QWidget>& widget, QPoint point)
    {
        press(widget, point, oneIn(10) ? Qt::ControlModifier : Qt::NoModifier);
        release();
        // Return in a list's editor queues a call that points to the editor. An event loop makes it before deleting.
        for (QAbstractItemDelegate* delegate : inAllWindows<QAbstractItemDelegate>())
            QCoreApplication::sendPostedEvents(delegate, QEvent::MetaCall);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        if (oneIn(6) && widget != nullptr && widget->isVisible()) {
            send(widget, QEvent::MouseButtonDblClick, point, Qt::LeftButton, Qt::LeftButton);
            send(widget, QEvent::MouseButtonRelease, point, Qt::LeftButton, Qt::NoButton);
        }
    }

    /// The button stays down until `release`, whatever else happens meanwhile.
    void press(QWidget* widget, QPoint point, Qt::KeyboardModifiers modifiers = {})
    {
        held_ = widget;
        point_ = point;
        modifiers_ = modifiers;
        if ((widget->focusPolicy() & Qt::ClickFocus) != 0)
            widget->setFocus(Qt::MouseFocusReason);
        send(held_, QEvent::MouseButtonPress, point_, Qt::LeftButton, Qt::LeftButton);
    }
    bool isHolding() const { return held_ != nullptr; }
    void drag()
    {
        point_ += QPoint{between(-40, 40), between(-40, 40)};
        send(held_, QEvent::MouseMove, point_, Qt::NoButton, Qt::LeftButton);
    }
    void release()
    {
        send(std::exchange(held_, nullptr), QEvent::MouseButtonRelease, point_, Qt::LeftButton, Qt::NoButton);
    }

    void hover(QWidget* widget)
    {
        const QPoint point = pointIn(widget->rect());
        send(widget, QEvent::MouseMove, point, Qt::NoButton, Qt::NoButton);
        QHelpEvent help(QEvent::ToolTip, point, widget->mapToGlobal(point));
        if (oneIn(4))
            QApplication::sendEvent(widget, &help);
    }

    void turnWheel(QWidget* widget)
    {
        const QPoint point = pointIn(widget->rect());
        const QPoint angle(0, 120 * between(-3, 3));
        QWheelEvent wheel(point, widget->mapToGlobal(point), {}, angle, Qt::NoButton,
                          oneIn(2) ? Qt::ControlModifier : Qt::NoModifier, Qt::NoScrollPhase, false);
        QApplication::sendEvent(widget, &wheel);
    }

    void pressKey(QWidget* widget)
    {
        static constexpr std::array keys{Qt::Key_Up,     Qt::Key_Down,   Qt::Key_Left,  Qt::Key_Right,
                                         Qt::Key_Home,   Qt::Key_End,    Qt::Key_Space, Qt::Key_Return,
                                         Qt::Key_Escape, Qt::Key_Delete, Qt::Key_Tab,   Qt::Key_Backspace};
        const Qt::Key key = oneOf(keys);
        QTest::keyClick(widget, key, oneIn(6) ? Qt::ShiftModifier : Qt::NoModifier);
    }

    /// Words that suit some field or other, and some that suit none.
    QString word()
    {
        static const QStringList words{"0",       "1",       "2",     "3",          "5",    "-1",     "0.5",
                                       "2,2",     "[1, 2]",  "3x3",   "0:1,0:1",    "true", "valid",  "same-upper",
                                       "1,3,9,9", "n,8,8,3", "conv",  "NHWC",       "nan",  "<b>&\"", "",
                                       "reflect", "[0,2,1]", "1e999", "same-lower", "x",    "#1"};
        return oneOf(words);
    }

    static bool isControl(const QWidget* widget)
    {
        return std::ranges::any_of(std::array{"QAbstractButton", "QAbstractItemView", "QAbstractSpinBox", "QComboBox",
                                              "QLineEdit", "QPlainTextEdit", "QTabBar", "QAbstractSlider"},
                                   [&](const char* kind) { return widget->inherits(kind); });
    }

    /// Does with a widget what it is made for.
    void operate(QWidget* widget)
    {
        if (auto* tabs = qobject_cast<QTabBar*>(widget); tabs != nullptr && tabs->count() > 0)
            return click(tabs, tabs->tabRect(below(tabs->count())).center());
        if (qobject_cast<QAbstractButton*>(widget) != nullptr)
            return click(widget, {std::min(8, widget->width() / 2), widget->height() / 2});
        if (auto* view = qobject_cast<QAbstractItemView*>(widget))
            return operateList(view);
        widget->setFocus();
        if (auto* editor = qobject_cast<QPlainTextEdit*>(widget))
            return operateText(editor);
        const bool steps = widget->inherits("QComboBox") || widget->inherits("QAbstractSpinBox");
        if (steps && !oneIn(5))
            return QTest::keyClick(widget, oneIn(2) ? Qt::Key_Up : Qt::Key_Down);
        if (widget->inherits("QLineEdit") || widget->inherits("QAbstractSpinBox"))
            return fillIn(widget);
        click(widget, pointIn(widget->rect()));
    }

private:
    void send(QWidget* widget, QEvent::Type type, QPoint point, Qt::MouseButton button, Qt::MouseButtons buttons) const
    {
        if (widget == nullptr)
            return;
        QMouseEvent event(type, point, widget->mapToGlobal(point), button, buttons, modifiers_);
        QApplication::sendEvent(widget, &event);
    }

    void fillIn(const QPointer<QWidget>& field)
    {
        QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
        QKeyEvent typing(QEvent::KeyPress, 0, {}, word());
        QApplication::sendEvent(field, &typing);
        if (field != nullptr && !oneIn(4))
            QTest::keyClick(field, Qt::Key_Return);
    }

    void operateList(const QPointer<QAbstractItemView>& view)
    {
        click(view->viewport(), pointIn(view->viewport()->rect()));
        if (view != nullptr && oneIn(2))
            QTest::keyClick(view, oneOf(std::array{Qt::Key_F2, Qt::Key_Space, Qt::Key_Down, Qt::Key_Return}));
        if (QLineEdit* editor = view == nullptr ? nullptr : reachEditor(view))
            fillIn(editor);
    }

    static QLineEdit* reachEditor(const QAbstractItemView* view)
    {
        const QList<QLineEdit*> editors = view->findChildren<QLineEdit*>();
        const auto shown = std::ranges::find_if(editors, &QWidget::isVisible);
        return shown == editors.end() ? nullptr : *shown;
    }

    void operateText(QPlainTextEdit* editor)
    {
        click(editor->viewport(), pointIn(editor->viewport()->rect()));
        if (oneIn(2))
            QTest::keyClick(editor, Qt::Key_Z, Qt::ControlModifier);
        else
            QTest::keyClick(editor, oneOf(std::array{Qt::Key_Backspace, Qt::Key_2, Qt::Key_Space, Qt::Key_Return}));
    }

    std::mt19937_64 random_;
    QPointer<QWidget> held_;
    QPoint point_;
    Qt::KeyboardModifiers modifiers_;
};

} // namespace axiscope::testing
