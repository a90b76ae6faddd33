#include "views/convert/step_reason.h"

#include "views/convert/steps_model.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QPushButton>

namespace axiscope {
namespace {

QString listNodes(const QString& verb, const std::vector<std::string>& names)
{
    constexpr size_t mostListed = 4;
    if (names.empty())
        return {};
    return verb + qt(names.size() > mostListed ? counted(names.size(), "node") : printable(join(names, ", "))) + "\n";
}

QString describeChanges(const Step& step)
{
    const StepEffect effect = effectOf(step);
    std::vector<std::string> removed;
    std::vector<std::string> added;
    for (const auto& node : effect.removed)
        removed.emplace_back(node->op.name());
    for (const auto& entry : step.change.nodes) {
        if (!entry.before && std::ranges::binary_search(effect.added, entry.after->id))
            added.emplace_back(entry.after->op.name());
    }
    return (listNodes("− ", removed) + listNodes("+ ", added)).trimmed();
}

QString describePass(const Pipeline::Entry& entry, size_t rewrites)
{
    if (!entry.isEnabled)
        return StepReason::tr("It is switched off. Click its dot to run it.");
    if (rewrites > 0)
        return qt(counted(rewrites, "rewrite"));
    return entry.skipped.empty() ? StepReason::tr("It finds nothing to do in this model.")
                                 : StepReason::tr("All its rewrites are skipped.");
}

} // namespace

StepReason::StepReason(StepsModel& model)
    : model_(model),
      heading_(plainLabel({}, "strong")),
      reason_(plainLabel()),
      changes_(plainLabel({}, "muted")),
      verdict_(plainLabel()),
      skip_(new QPushButton(tr("Skip This Rewrite")))
{
    setObjectName("stepReason");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    setMinimumWidth(220);
    reason_->setObjectName("reason");
    verdict_->setObjectName("verdict");
    skip_->setObjectName("skip");
    auto* content = new QWidget;
    auto* lines = new QVBoxLayout(content);
    lines->setContentsMargins(14, 10, 12, 10);
    lines->setSpacing(7);
    for (QLabel* label : {heading_, reason_, verdict_, changes_})
        lines->addWidget(label);
    lines->addWidget(skip_, 0, Qt::AlignLeft);
    lines->addStretch();
    auto* whole = new QVBoxLayout(this);
    whole->setContentsMargins({});
    whole->addWidget(scrolling(content));
    connect(skip_, &QPushButton::clicked, &model, &StepsModel::skipCurrent);
    connect(&model, &StepsModel::stateChanged, this, &StepReason::explain);
}

void StepReason::explain()
{
    if (!isVisible() || !model_.contents().pipeline)
        return;
    const StepsModel::Contents& contents = model_.contents();
    const QModelIndex current = model_.current();
    const auto [first, end] = model_.rangeOf(current);
    if (const Step* step = model_.stepOf(current)) {
        const auto check = model_.checkOf(current);
        heading_->setText(check && check->changesResults ? tr("What this step claims") : tr("Why this step is safe"));
        reason_->setText(qt(step->reason));
        changes_->setText(describeChanges(*step));
    } else if (const auto pass = StepsModel::passOf(current)) {
        const Pipeline::Entry& entry = contents.pipeline->entries[*pass];
        heading_->setText(qt(entry.pass.title));
        reason_->setText(qt(entry.pass.description));
        changes_->setText(describePass(entry, end - first));
    } else {
        heading_->setText(tr("The source"));
        reason_->setText(
            !contents.history
                ? tr("This is the model before any rewrite.")
                : tr("The model has %1 before any rewrite, and %2 after all passes.")
                      .arg(qt(counted(contents.sourceNodes, "node")),
                           qt(withThousands(static_cast<int64_t>(contents.history->result().nodeCount())))));
        changes_->setText(tr("Click a pass's dot to leave it out, or drag it to move it."));
    }
    showVerdict(current);
    skip_->setVisible(model_.canSkipCurrent());
    for (QLabel* label : {changes_, verdict_})
        label->setVisible(!label->text().isEmpty());
}

void StepReason::showVerdict(const QModelIndex& current)
{
    const auto [first, end] = model_.rangeOf(current);
    const auto check = model_.checkOf(current);
    const Theme theme = Theme::of(nullptr);
    QColor colour = theme.muted;
    if (first == end) {
        verdict_->clear();
    } else if (first < model_.contents().history->loweredAt()) {
        verdict_->setText(tr("Not checked: a framework's operator can't be run until it is lowered."));
    } else if (!check || !check->largestDifference) {
        verdict_->setText(check ? tr("Not checked: %1").arg(qt(check->obstacle)) : tr("Not checked yet…"));
    } else {
        colour = check->changesResults ? theme.error : theme.success;
        verdict_->setText((check->changesResults ? tr("✗ Results change by up to %1") : tr("✓ Largest difference %1"))
                              .arg(*check->largestDifference, 0, 'g', 2));
    }
    verdict_->setStyleSheet("color: " + colour.name());
}

void StepReason::showEvent(QShowEvent* event)
{
    QFrame::showEvent(event);
    explain();
}

void StepReason::changeEvent(QEvent* event)
{
    QFrame::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        explain();
}

} // namespace axiscope
