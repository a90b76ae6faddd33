#include "views/compare/differences_panel.h"

#include "core/compare/report/report.h"
#include "core/support/text.h"
#include "views/compare/picture_view.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTreeWidget>

namespace axiscope {
namespace {

QLabel* sentence(const std::string& text, const char* role = "")
{
    return plainLabel(qt(printable(text)), role);
}

} // namespace

DifferencesPanel::DifferencesPanel(QWidget* parent) : QWidget(parent), list_(new QTreeWidget)
{
    list_->setObjectName("differences");
    list_->setAccessibleName(tr("Differences"));
    list_->setColumnCount(2);
    list_->setHeaderHidden(true);
    list_->setRootIsDecorated(false);
    list_->setUniformRowHeights(true);
    list_->setTextElideMode(Qt::ElideLeft);
    list_->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
    list_->setStyleSheet("QTreeView { padding: 6px 8px 0 8px; }");
    list_->hide();
    auto* page = new QWidget;
    details_ = new QVBoxLayout(page);
    details_->setContentsMargins(14, 12, 14, 12);
    details_->setSpacing(8);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(list_);
    layout->addWidget(scrolling(page), 1);
    connect(list_, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
        if (item != nullptr)
            showEntry(list_->indexOfTopLevelItem(item));
    });
}

void DifferencesPanel::showComparison(std::shared_ptr<const compare::Comparison> comparison)
{
    constexpr int mostRows = 5;
    comparison_ = std::move(comparison);
    const Theme theme = Theme::of(this);
    list_->clear();
    list_->hide();
    if (comparison_ == nullptr)
        return clearLayout(details_);
    for (const compare::Difference& difference : comparison_->differences) {
        auto* item = new QTreeWidgetItem(
            list_, {qt(headingOf(difference)), qt(printable(comparison_->nameInB(difference.nodeB)))});
        item->setForeground(0, theme.error);
        item->setForeground(1, theme.muted);
        item->setToolTip(1, plainTip(item->text(1)));
    }
    const int count = list_->topLevelItemCount();
    list_->setVisible(count > 1);
    if (count == 0)
        return showEntry(-1);
    list_->setFixedHeight(std::min(count, mostRows) * list_->sizeHintForRow(0) + 12);
    list_->setCurrentItem(list_->topLevelItem(0));
}

void DifferencesPanel::follow(NodeId inB)
{
    if (comparison_ == nullptr)
        return;
    const std::vector<compare::Difference>& all = comparison_->differences;
    const int current = list_->indexOfTopLevelItem(list_->currentItem());
    const auto found = std::ranges::find(all, inB, &compare::Difference::nodeB);
    if (found != all.end() && (current < 0 || all[current].nodeB != inB))
        list_->setCurrentItem(list_->topLevelItem(static_cast<int>(found - all.begin())));
}

void DifferencesPanel::showEntry(int row)
{
    clearLayout(details_);
    const auto index = static_cast<size_t>(row);
    const std::vector<compare::Difference>& differences = comparison_->differences;
    if (row >= 0) {
        addDifference(index);
        Q_EMIT nodesChosen(differences[index].nodeA, differences[index].nodeB);
    }
    addOverview();
    details_->addStretch();
}

void DifferencesPanel::addHeading(const QString& text)
{
    QLabel* label = plainLabel(text, "muted");
    label->setFont(Theme::font(12, QFont::DemiBold));
    label->setContentsMargins(0, details_->count() > 0 ? 8 : 0, 0, 0);
    details_->addWidget(label);
}

void DifferencesPanel::addDifference(size_t index)
{
    const compare::Difference& difference = comparison_->differences[index];
    QLabel* title = sentence(headingOf(difference));
    title->setFont(Theme::font(17, QFont::DemiBold));
    title->setObjectName("cause");
    details_->addWidget(title);
    QLabel* explanation = sentence(difference.explanation);
    explanation->setObjectName("explanation");
    details_->addWidget(explanation);
    for (const std::string& line : describeCode(*comparison_, difference))
        details_->addWidget(sentence(line, "muted"));
    addRepair(index);
    const auto addPicture = [&](const QString& heading, const char* name, PictureView::Source source) {
        addHeading(heading);
        auto* view = new PictureView(true);
        view->setObjectName(name);
        view->setAccessibleName(heading);
        view->setSource(std::move(source));
        details_->addWidget(view);
    };
    if (!windowOverlay(difference, {}, width()).isEmpty())
        addPicture(tr("The two windows"), "overlay",
                   [owner = comparison_, index](const compare::Palette& palette, double width, double) {
                       return windowOverlay(owner->differences[index], palette, width);
                   });
    if (!difference.channels.sizes.empty())
        addPicture(tr("The size of each %1").arg(qt(difference.channels.kind)), "channelPlot",
                   [owner = comparison_, index](const compare::Palette& palette, double width, double) {
                       return channelPlot(owner->differences[index].channels, palette, width);
                   });
    if (!difference.heat.cells.empty())
        addPicture(tr("Where the result differs"), "heatMap",
                   [owner = comparison_, index](const compare::Palette& palette, double width, double height) {
                       return heatMapPicture(owner->differences[index].heat, palette, width, height);
                   });
}

void DifferencesPanel::addRepair(size_t index)
{
    const compare::Difference& difference = comparison_->differences[index];
    if (!difference.proposal.empty()) {
        auto* box = new QFrame;
        box->setProperty("role", "box");
        auto* row = new QHBoxLayout(box);
        std::string text = difference.proposal;
        if (difference.isRepaired && difference.edits.empty())
            text += comparison_->repair.isInPlace
                        ? " Repair All includes this."
                        : " B's format can't take this change in place, but Repair All writes the model anew.";
        row->addWidget(sentence(text), 1);
        if (difference.isRepaired && !difference.edits.empty()) {
            auto* apply = new QPushButton(tr("Apply"));
            apply->setObjectName("apply");
            apply->setProperty("role", "primary");
            apply->setToolTip(tr("This was tried, and the difference vanished. Undo takes it back."));
            connect(apply, &QPushButton::clicked, this, [this, index] { Q_EMIT repairChosen(index); });
            row->addWidget(apply);
        }
        details_->addWidget(box);
    }
    if (!difference.advice.empty()) {
        addHeading(tr("Before the next export"));
        details_->addWidget(sentence(difference.advice));
    }
}

void DifferencesPanel::addOverview()
{
    constexpr size_t mostOutputs = 12;
    if (!comparison_->limits.empty())
        addHeading(tr("Not compared"));
    for (const std::string& limit : comparison_->limits)
        details_->addWidget(sentence(limit, "problem"));
    addHeading(tr("Inputs and outputs"));
    for (const compare::NamePair& input : comparison_->inputs)
        details_->addWidget(sentence(describePair(input)));
    const std::vector<compare::OutputCheck>& outputs = comparison_->outputs;
    for (const compare::OutputCheck& output : std::span(outputs).last(std::min(outputs.size(), mostOutputs)))
        details_->addWidget(sentence(describePair(output.names) + ": " + describeError(output)));
    for (const std::string& remark : comparison_->remarks())
        details_->addWidget(sentence(remark, "muted"));
}

} // namespace axiscope
