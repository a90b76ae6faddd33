#pragma once

#include <QAction>

namespace axiscope {

/// Gives a command its object name and its keys, which its tooltip then shows.
QAction* named(QAction* command, const char* name, const QKeySequence& keys);

/// Actions, each with the condition on which it is enabled.
class CommandList {
public:
    using Condition = std::function<bool()>;

    explicit CommandList(Condition usual) : usual_(std::move(usual)) {}

    /// Without a `condition`, these take the usual one. `menu` may also be a tool bar.
    QAction* add(QWidget* menu, const char* name, const QString& text, const QKeySequence& keys,
                 const std::function<void()>& action, Condition condition = {});
    void enableWhen(QAction* action, Condition condition = {});
    void update() const;

private:
    Condition usual_;
    std::vector<std::pair<QAction*, Condition>> actions_;
};

} // namespace axiscope
