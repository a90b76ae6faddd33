#include "views/panel_stack.h"

#include "views/icons.h"

#include <QBoxLayout>
#include <QTabBar>
#include <QToolButton>

namespace axiscope {

PanelStack::PanelStack() : header_(new QFrame), tabs_(new QTabBar), close_(new QToolButton)
{
    header_->setObjectName("panelHeader");
    tabs_->setDrawBase(false);
    tabs_->setExpanding(false);
    close_->setObjectName("closePanel");
    close_->setIcon(iconNamed("window-close"));
    close_->setToolTip(tr("Close this panel"));
    close_->setAccessibleName(close_->toolTip());
    auto* row = new QHBoxLayout(header_);
    row->setContentsMargins(2, 0, 4, 0);
    row->addWidget(tabs_, 1);
    row->addWidget(close_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(header_);
    connect(tabs_, &QTabBar::currentChanged, this,
            [this](int index) { Q_EMIT chosen(tabs_->tabData(index).toString()); });
    connect(close_, &QToolButton::clicked, this, &PanelStack::closeRequested);
}

void PanelStack::showPages(const std::vector<Page>& pages, const QString& wanted, bool isClosable)
{
    const QSignalBlocker blocker(tabs_);
    while (tabs_->count() > std::ssize(pages))
        tabs_->removeTab(tabs_->count() - 1);
    int current = -1;
    for (int i = 0; i < std::ssize(pages); ++i) {
        const Page& page = pages[static_cast<size_t>(i)];
        if (i == tabs_->count())
            tabs_->addTab({});
        tabs_->setTabText(i, page.title);
        tabs_->setTabData(i, page.id);
        tabs_->setTabEnabled(i, page.lockReason.isEmpty());
        tabs_->setTabToolTip(i, page.lockReason);
        if (page.lockReason.isEmpty() && (current < 0 || page.id == wanted))
            current = i;
    }
    tabs_->setCurrentIndex(current);
    header_->setVisible(pages.size() > 1 || isClosable);
    close_->setVisible(isClosable);

    QWidget* next = current < 0 ? nullptr : pages[static_cast<size_t>(current)].widget;
    // Another stack may have adopted the panel meanwhile.
    if (front_ != nullptr && front_ != next && front_->parent() == this) {
        front_->hide();
        layout()->removeWidget(front_);
    }
    if (next != nullptr && layout()->indexOf(next) < 0) {
        if (next->parent() != this)
            next->setParent(this);
        static_cast<QVBoxLayout*>(layout())->addWidget(next, 1);
        next->show();
    }
    front_ = next;
    setVisible(next != nullptr);
}

void PanelStack::focusFrontPanel()
{
    if (!header_->isHidden())
        return tabs_->setFocus(Qt::TabFocusReason);
    if (front_ != nullptr)
        front_->setFocus(Qt::TabFocusReason);
}

} // namespace axiscope
