#pragma once

#include "core/run/step_check.h"

#include <QWidget>

class QLabel;
class QTreeView;

namespace axiscope {

/// A place in the history. At the end of a pass, `pass` says that the pass as a whole is meant, not its last step.
struct Cursor {
    size_t position = 0;
    std::optional<size_t> pass;
    bool operator==(const Cursor&) const = default;
};

class StepsModel;

/// Lists the passes and their rewrites, and says why the current one is safe.
class StepsPanel : public QWidget {
    Q_OBJECT

public:
    explicit StepsPanel(QWidget* parent = nullptr);

    /// `history` is null while it is not recorded; `passes` then names what will come.
    void setHistory(const QString& sourceTitle, size_t sourceNodes,
                    const std::vector<std::pair<QString, QString>>& passes, std::shared_ptr<const History> history);
    /// For the steps after lowering.
    void setChecks(std::vector<StepCheck> checks);
    void setCursor(const Cursor& cursor);

Q_SIGNALS:
    void positionChosen(size_t position);
    void passChosen(size_t pass);

private:
    void explain();

    StepsModel* model_;
    QTreeView* tree_;
    QLabel* heading_;
    QLabel* reason_;
    QLabel* changes_;
    QLabel* verdict_;
    bool updating_ = false;
};

} // namespace axiscope
