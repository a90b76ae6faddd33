#pragma once

#include <QFrame>

class QHBoxLayout;
class QLabel;

namespace axiscope {

/// A message above the graph that stays until it is dismissed, and doesn't stop the user's work.
class Banner : public QFrame {
    Q_OBJECT

public:
    explicit Banner(QWidget* parent = nullptr);

    void showError(const QString& message) { display(message, "error"); }
    void showNotice(const QString& message) { display(message, "notice"); }
    /// These add a button or a line to the message that is shown.
    void offer(const char* name, const QString& text, const std::function<void()>& action);
    void append(const QString& line);
    /// Empty while it is hidden.
    QString message() const;

private:
    void display(const QString& message, const char* role);

    QLabel* label_;
    QHBoxLayout* offers_;
};

} // namespace axiscope
