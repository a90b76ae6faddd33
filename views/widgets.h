#pragma once

#include <QList>
#include <QString>

class QAction;
class QLabel;
class QLayout;
class QToolButton;
class QWidget;

namespace axiscope {

/// A wrapping, copyable label that never reads its text as markup. `role` picks a look from the theme's style sheet.
QLabel* plainLabel(const QString& text = {}, const char* role = "");
void setRole(QWidget* widget, const char* role);
/// Shows `content`, scrolling it vertically where it is too tall.
QWidget* scrolling(QWidget* content);
/// It shows the action's icon if that has one, and else its text.
QToolButton* buttonOf(QAction* action);
/// The buttons of actions that belong together, in one frame.
QWidget* buttonGroup(const QList<QAction*>& actions);
void clearLayout(QLayout* layout);
/// "1.3 M" or "940".
QString approximately(double number);
QString spellBytes(double bytes);

} // namespace axiscope
