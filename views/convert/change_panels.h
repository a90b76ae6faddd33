#pragma once

#include "core/model/cursor.h"
#include "core/model/step_diff.h"

#include <QWidget>

class QLabel;
class QPlainTextEdit;
class QVBoxLayout;

namespace axiscope {

class GraphView;
class Job;
class StepsModel;

/// Shows what the step or the pass at the cursor changed, beside the reason for it. It works only while it can be seen.
class ChangePanel : public QWidget {
    Q_OBJECT

public:
    void showChange(std::shared_ptr<const Analysis> analysis, std::shared_ptr<const History> history,
                    const Cursor& cursor);

protected:
    /// Runs on another thread, and gives what puts its result into the widgets.
    using Preparation = std::function<std::function<void()>(const StepDiff&, const Progress&)>;

    ChangePanel(StepsModel& steps, size_t mostNodes);
    void setContent(QWidget* content);
    virtual Preparation preparation() = 0;
    void showEvent(QShowEvent* event) override;

private:
    void refresh();

    size_t mostNodes_;
    Job* job_;
    QLabel* note_;
    QVBoxLayout* column_;
    QWidget* content_ = nullptr;
    std::shared_ptr<const Analysis> analysis_;
    std::shared_ptr<const History> history_;
    Cursor cursor_;
    bool isStale_ = true;
};

/// The rewritten nodes before and after, side by side.
class BeforeAfterPanel : public ChangePanel {
    Q_OBJECT

public:
    explicit BeforeAfterPanel(StepsModel& steps);

protected:
    Preparation preparation() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void fit();

    std::array<GraphView*, 2> views_{};
    std::array<QLabel*, 2> absences_{};
};

/// The same as lines of textual IR that went and came.
class TextDiffPanel : public ChangePanel {
    Q_OBJECT

public:
    explicit TextDiffPanel(StepsModel& steps);

protected:
    Preparation preparation() override;
    void changeEvent(QEvent* event) override;

private:
    void fill();

    QPlainTextEdit* text_;
    std::vector<StepDiff::Line> lines_;
};

} // namespace axiscope
