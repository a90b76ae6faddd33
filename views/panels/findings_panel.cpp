#include "views/panels/findings_panel.h"

#include "core/support/text.h"
#include "views/panels/wrapping_delegate.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/work/job.h"

#include <QEvent>
#include <QHeaderView>

namespace axiscope {

FindingsPanel::FindingsPanel(QWidget* parent)
    : QTreeWidget(parent),
      scan_(new Job(tr("Checking the weights"), this)),
      run_(new Job(tr("Checking for overflows"), this))
{
    setColumnCount(3);
    setHeaderHidden(true);
    setRootIsDecorated(false);
    new WrappingDelegate(this);
    setStyleSheet("QTreeView { padding: 4px 0 0 8px; }");
    setAccessibleName(tr("Findings"));
    const auto choose = [this](QTreeWidgetItem* item) {
        Q_EMIT nodeChosen(static_cast<NodeId>(item->data(0, Qt::UserRole).toUInt()));
    };
    connect(this, &QTreeWidget::itemClicked, this, choose);
    connect(this, &QTreeWidget::itemActivated, this, choose);
}

void FindingsPanel::showFindings(const Analysis& analysis)
{
    ofGraph_ = analysis.findings;
    source_ = analysis.source;
    const Analysis scanned{.model = analysis.model, .canonical = analysis.canonical, .findings = ofGraph_};
    if (std::exchange(shown_, &analysis) != &analysis || scanned_.lock() != analysis.model) {
        ofRun_.clear();
        run_->start([scanned](const Progress& progress) { return scanRandomRun(scanned, 0, progress); },
                    [this](const std::vector<Finding>& found) {
                        ofRun_ = found;
                        if (!found.empty())
                            list();
                    });
    }
    if (scanned_.lock() != analysis.model) {
        scanned_ = analysis.model;
        ofWeights_.clear();
        scan_->start([scanned](const Progress& progress) { return scanWeights(scanned, progress); },
                     [this](const std::vector<Finding>& found) {
                         ofWeights_ = found;
                         if (!found.empty())
                             list();
                     });
    }
    list();
}

void FindingsPanel::showRun(const Trace& trace)
{
    run_->stop();
    const bool hadSome = !ofRun_.empty();
    ofRun_ = findingsOfRun(trace);
    if (hadSome || !ofRun_.empty())
        list();
}

void FindingsPanel::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange && shown_ != nullptr)
        list();
    QTreeWidget::changeEvent(event);
}

void FindingsPanel::list()
{
    std::vector<Finding> findings = ofWeights_;
    findings.insert(findings.end(), ofRun_.begin(), ofRun_.end());
    findings.insert(findings.end(), ofGraph_.begin(), ofGraph_.end());
    std::ranges::stable_sort(findings, {}, &Finding::rank);
    std::array<size_t, 3> counts{};
    for (const Finding& finding : findings)
        ++counts[static_cast<size_t>(finding.rank)];
    Q_EMIT countsChanged(counts);
    constexpr size_t mostListed = 1000;
    constexpr int widestName = 240;
    const Theme theme = Theme::of(this);
    const std::array marks{std::pair(tr("● Error"), theme.error), std::pair(tr("▲ Warning"), theme.warning),
                           std::pair(tr("○ Note"), theme.muted)};
    clear();
    for (const Finding& finding : std::span(findings).first(std::min(findings.size(), mostListed))) {
        const Node* node = source_.find(finding.node);
        const auto& [mark, colour] = marks[static_cast<size_t>(finding.rank)];
        auto* item = new QTreeWidgetItem(
            this, {mark, node == nullptr ? QString() : qt(labelOf(*node)), qt(printable(finding.message))});
        for (const int column : {0, 1, 2})
            item->setTextAlignment(column, Qt::AlignLeft | Qt::AlignTop);
        item->setForeground(0, colour);
        item->setFont(1, Theme::font(13, QFont::DemiBold));
        item->setToolTip(2, plainTip(item->text(2)));
        item->setData(0, Qt::UserRole, static_cast<uint>(finding.node));
    }
    if (findings.empty() || findings.size() > mostListed) {
        auto* remark = new QTreeWidgetItem(
            this, {findings.empty() ? tr("Nothing to report.") : tr("\"axiscope check\" lists the rest.")});
        remark->setFlags(Qt::NoItemFlags);
        remark->setFirstColumnSpanned(true);
    }
    for (const int column : {0, 1})
        header()->resizeSection(column, std::min(sizeHintForColumn(column) + 12, widestName));
}

} // namespace axiscope
