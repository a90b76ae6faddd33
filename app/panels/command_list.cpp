#include "app/panels/command_list.h"

#include <QWidget>

namespace axiscope {

QAction* named(QAction* command, const char* name, const QKeySequence& keys)
{
    command->setObjectName(name);
    command->setShortcut(keys);
    if (!keys.isEmpty())
        command->setToolTip(command->iconText() + "  (" + keys.toString(QKeySequence::NativeText) + ")");
    return command;
}

QAction* CommandList::add(QWidget* menu, const char* name, const QString& text, const QKeySequence& keys,
                          const std::function<void()>& action, Condition condition)
{
    QAction* command = named(menu->addAction(text, menu, action), name, keys);
    enableWhen(command, std::move(condition));
    return command;
}

void CommandList::enableWhen(QAction* action, Condition condition)
{
    actions_.emplace_back(action, condition ? std::move(condition) : usual_);
}

void CommandList::update() const
{
    for (const auto& [action, condition] : actions_)
        action->setEnabled(condition());
}

} // namespace axiscope
