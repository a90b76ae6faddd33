#include "app/tab/tab.h"

#include "views/activity_bar.h"
#include "views/banner.h"
#include "views/command_palette.h"
#include "views/icons.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QStatusBar>
#include <QToolButton>

namespace axiscope {

Tab::Tab(QWidget* window)
    : QWidget(window),
      menus_(new QMenuBar),
      tools_(new QWidget),
      banner_(new Banner),
      statusBar_(new QStatusBar),
      palette_(new CommandPalette(*menus_))
{
    tools_->setObjectName("tools");
    auto* row = new QHBoxLayout(tools_);
    row->setContentsMargins(0, 4, 6, 4);
    row->setSpacing(2);
    row->addStretch();
    row->addWidget(palette_);
    statusBar_->setSizeGripEnabled(false);
    statusBar_->addPermanentWidget(new ActivityBar(window));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(banner_);
    column->addWidget(statusBar_);
    connect(palette_, &CommandPalette::failed, banner_, &Banner::showError);
    connect(palette_, &CommandPalette::left, this, qOverload<>(&QWidget::setFocus));
}

Tab::~Tab()
{
    delete tools_;
    delete menus_;
}

void Tab::whenSafeToClose(const std::function<void()>& proceed)
{
    if (isWriting())
        banner_->showNotice(tr("A file is still being written. Wait for it, or cancel it below."));
    else
        whenSafeToLeave(proceed);
}

void Tab::setContent(QWidget* content)
{
    static_cast<QVBoxLayout*>(layout())->insertWidget(1, content, 1);
}

void Tab::addBelowBanner(QWidget* row)
{
    static_cast<QVBoxLayout*>(layout())->insertWidget(1, row);
}

void Tab::addTool(QAction* action, const QString& icon)
{
    action->setIcon(iconNamed(icon));
    action->setIconVisibleInMenu(false);
    auto* row = static_cast<QHBoxLayout*>(tools_->layout());
    QToolButton* button = buttonOf(action);
    button->setFocusPolicy(Qt::NoFocus);
    row->insertWidget(row->count() - 1, button);
}

void Tab::addFindCommands(QMenu* menu)
{
    menu->addAction(tr("&Find a Layer or a Command"), palette_, &CommandPalette::begin)
        ->setShortcuts({QKeySequence::Find, Qt::CTRL | Qt::SHIFT | Qt::Key_P});
    menu->addAction(tr("Find &Next"), Qt::Key_F3, this, [this] { palette_->advance(1); });
    menu->addAction(tr("Find &Previous"), Qt::SHIFT | Qt::Key_F3, this, [this] { palette_->advance(-1); });
}

void Tab::disconnectChildren()
{
    for (QObject* child : findChildren<QObject*>())
        child->disconnect(this);
}

} // namespace axiscope
