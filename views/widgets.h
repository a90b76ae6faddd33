#pragma once

#include <QString>

class QLabel;
class QLayout;
class QWidget;

namespace axiscope {

/// A wrapping, copyable label that never reads its text as markup. `role` picks a look from the theme's style sheet.
QLabel* plainLabel(const QString& text = {}, const char* role = "");
/// Shows `content`, scrolling it vertically where it is too tall.
QWidget* scrolling(QWidget* content);
void clearLayout(QLayout* layout);
/// "1.3 M" or "940".
QString approximately(double number);
QString spellBytes(double bytes);

} // namespace axiscope
