#pragma once

#include <QFrame>

class QLabel;

namespace axiscope {

/// A message above the graph that stays until it is dismissed, and doesn't stop the user's work.
class Banner : public QFrame {
    Q_OBJECT

public:
    explicit Banner(QWidget* parent = nullptr);

    void showError(const QString& message) { display(message, "error"); }
    void showNotice(const QString& message) { display(message, "notice"); }
    /// Empty while it is hidden.
    QString message() const;

private:
    void display(const QString& message, const char* role);

    QLabel* label_;
};

} // namespace axiscope
