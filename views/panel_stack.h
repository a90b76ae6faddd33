#pragma once

#include <QFrame>

class QTabBar;
class QToolButton;

namespace axiscope {

/// Shows one of several panels, under a row of tabs if there is a choice. It only signals what the user wants.
class PanelStack : public QFrame {
    Q_OBJECT

public:
    struct Page {
        QString id;
        QString title;
        QWidget* widget;
        /// If there is one, the panel can't be chosen.
        QString lockReason;
    };

    PanelStack();

    /// Adopts the widgets. If `wanted` is absent or locked, the first other is in front. With none, the stack hides.
    void showPages(const std::vector<Page>& pages, const QString& wanted, bool isClosable);
    void focusFrontPanel();

Q_SIGNALS:
    void chosen(const QString& id);
    void closeRequested();

private:
    QWidget* header_;
    QTabBar* tabs_;
    QToolButton* close_;
    QWidget* front_ = nullptr;
};

} // namespace axiscope
