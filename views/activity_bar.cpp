#include "views/activity_bar.h"

#include "views/work/job.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QTimer>
#include <QToolButton>

namespace axiscope {

ActivityBar::ActivityBar(QObject* root) : root_(root), title_(new QLabel), bar_(new QProgressBar)
{
    bar_->setTextVisible(false);
    bar_->setFixedSize(140, 8);
    auto* cancel = new QToolButton;
    cancel->setObjectName("cancel");
    cancel->setText(tr("Cancel"));
    cancel->setStyleSheet("padding: 0 8px");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    for (QWidget* widget : std::initializer_list<QWidget*>{title_, bar_, cancel})
        row->addWidget(widget);
    hide();

    connect(cancel, &QToolButton::clicked, this, [this] {
        for (Job* job : runningJobs())
            job->stop();
    });
    auto* timer = new QTimer(this);
    connect(timer, &QTimer::timeout, this, &ActivityBar::poll);
    timer->start(150);
}

QList<Job*> ActivityBar::runningJobs() const
{
    QList<Job*> jobs = root_->findChildren<Job*>();
    jobs.removeIf([](const Job* job) { return !job->isRunning(); });
    return jobs;
}

void ActivityBar::poll()
{
    const QList<Job*> jobs = runningJobs();
    setVisible(std::exchange(wasBusy_, !jobs.isEmpty()) && !jobs.isEmpty());
    if (jobs.isEmpty())
        return;
    title_->setText(jobs.front()->title() + "…");
    bar_->setValue(qRound(jobs.front()->fraction() * 100));
}

} // namespace axiscope
