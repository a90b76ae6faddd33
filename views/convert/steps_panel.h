#pragma once

#include "core/passes/pipeline.h"

#include <QWidget>

class QHBoxLayout;
class QPushButton;
class QVBoxLayout;

namespace axiscope {

class StepsList;

/// The conversion from top to bottom: the source, the passes and the target. Below them stands what the rules make of
/// the selected node.
class StepsPanel : public QWidget {
    Q_OBJECT

public:
    explicit StepsPanel(QWidget* target);

    StepsList& list() const { return *list_; }
    /// A group of buttons above the list.
    void addControls(const QList<QAction*>& actions);
    /// `showsIdle` is checkable, and gets a button below the list.
    void setIdleSwitch(QAction* showsIdle);
    /// With an empty `subject`, no node is selected.
    void showAdvice(const QString& subject, const std::vector<Advice>& advice);

Q_SIGNALS:
    void adviceTaken(const axiscope::Advice& advice);
    void shown();

protected:
    void showEvent(QShowEvent* event) override;
    bool eventFilter(QObject* list, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QHBoxLayout* controls_;
    StepsList* list_;
    QPushButton* idle_;
    QWidget* target_;
    QWidget* adviceBox_;
    QVBoxLayout* advice_;
};

} // namespace axiscope
