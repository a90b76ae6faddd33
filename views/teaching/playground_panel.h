#pragma once

#include "core/workspace/experiment_text.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QPlainTextEdit;
class QSpinBox;
class QTimer;

namespace axiscope {

class Job;

/// A form that writes textual IR, above an editor that checks it as it is typed.
class PlaygroundPanel : public QWidget {
    Q_OBJECT

public:
    explicit PlaygroundPanel(Dialects dialects, QWidget* parent = nullptr);

    /// Shows a text without announcing it. The editor can undo that.
    void showText(const std::string& text);
    /// Whether the text in the editor can't be read, so that the graph is of an earlier one.
    bool isUnreadable() const { return isUnreadable_; }

Q_SIGNALS:
    void modelChanged(const std::shared_ptr<const axiscope::Model>& model, const std::string& text, bool isTyped);

private:
    void addNumber(const char* name, const QString& label, int64_t Experiment::* field, int least, int most);
    void showForm(ExperimentText text);
    void write(const std::string& text);
    void replaceText(const std::string& text);
    void check(bool announces, bool isTyped);
    void showFaults(const std::vector<TextFault>& faults);

    Dialects dialects_;
    /// What choosing an operator or an order starts afresh from.
    Experiment experiment_;
    /// The last text that could be read.
    ExperimentText readable_;
    QWidget* form_;
    QComboBox* kinds_;
    QComboBox* orders_;
    std::vector<std::pair<QSpinBox*, int64_t Experiment::*>> numbers_;
    QPlainTextEdit* editor_;
    QLabel* faults_;
    QTimer* pause_;
    Job* checking_;
    bool isUnreadable_ = false;
};

} // namespace axiscope
