#pragma once

#include "core/compare/comparison.h"

#include <QFrame>

class QBoxLayout;
class QLabel;

namespace axiscope {

/// A comparison's verdict in its colour, with what it is about, and the commands that suit it.
class VerdictBar : public QFrame {
    Q_OBJECT

public:
    VerdictBar();

    /// Its button is there only while the action is enabled. `role` picks a look from the theme's style sheet.
    void addCommand(QAction* action, const char* role);
    /// `advice` follows the comparison's own sentences.
    void showVerdict(const compare::Comparison& comparison, const QString& advice);
    /// For while there is no verdict.
    void showStatus(const QString& headline, const QString& text);

private:
    void display(const QString& headline, const QString& text, const char* role);

    QLabel* headline_;
    QLabel* text_;
    QBoxLayout* top_;
};

} // namespace axiscope
