#pragma once

#include <QWidget>

class QLabel;
class QLineEdit;

namespace axiscope {

/// Where a student types a prediction, and reads whether it is right.
class PredictionField : public QWidget {
    Q_OBJECT

public:
    explicit PredictionField(QWidget* parent = nullptr);

    /// Empties it for a new question.
    void clear();
    /// Once it is closed, only a verdict of "right" stays.
    void setOpen(bool isOpen);
    void showVerdict(bool isRight);

Q_SIGNALS:
    void entered(const QString& prediction);

private:
    QWidget* entry_;
    QLineEdit* field_;
    QLabel* verdict_;
    bool isRight_ = false;
};

} // namespace axiscope
