#pragma once

#include <QWidget>

class QLabel;
class QProgressBar;

namespace axiscope {

class Job;

/// Shows the progress of the jobs below `root`, once they have run long enough to notice, and cancels them.
class ActivityBar : public QWidget {
    Q_OBJECT

public:
    explicit ActivityBar(QObject* root);

    QList<Job*> runningJobs() const;

private:
    void poll();

    QObject* root_;
    QLabel* title_;
    QProgressBar* bar_;
    bool wasBusy_ = false;
};

} // namespace axiscope
