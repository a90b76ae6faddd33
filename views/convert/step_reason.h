#pragma once

#include <QFrame>

class QLabel;
class QPushButton;

namespace axiscope {

class StepsModel;

/// Says why the step or the pass at the cursor is safe, and what its check found.
class StepReason : public QFrame {
    Q_OBJECT

public:
    explicit StepReason(StepsModel& model);

protected:
    void showEvent(QShowEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void explain();
    void showVerdict(const QModelIndex& current);

    StepsModel& model_;
    QLabel* heading_;
    QLabel* reason_;
    QLabel* changes_;
    QLabel* verdict_;
    QPushButton* skip_;
};

} // namespace axiscope
