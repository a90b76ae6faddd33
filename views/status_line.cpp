#include "views/status_line.h"

#include "views/icons.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace axiscope {

StatusLine::StatusLine() : findings_(new QToolButton), totals_(plainLabel({}, "muted")), sizes_(new QToolButton)
{
    findings_->setObjectName("findingCount");
    findings_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    findings_->setIconSize({13, 13});
    findings_->setToolTip(tr("Show or hide the findings"));
    totals_->setObjectName("totals");
    totals_->setWordWrap(false);
    sizes_->setObjectName("sizes");
    sizes_->setToolTip(tr("The model leaves these extents open. Click to choose others."));
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(4, 0, 0, 0);
    row->setSpacing(0);
    row->addWidget(findings_);
    row->addSpacing(14);
    row->addWidget(totals_);
    row->addWidget(sizes_);
    row->addStretch();
    findings_->hide();
    sizes_->hide();
    connect(findings_, &QToolButton::clicked, this, &StatusLine::findingsWanted);
    connect(sizes_, &QToolButton::clicked, this, &StatusLine::sizesWanted);
}

void StatusLine::showFindings(const std::array<size_t, 3>& counts)
{
    constexpr std::array nouns{"error", "warning", "note"};
    constexpr std::array icons{"dialog-error", "dialog-warning", "dialog-information", "object-select"};
    QStringList parts;
    for (size_t i = 0; i < counts.size(); ++i) {
        if (counts[i] > 0)
            parts << qt(counted(counts[i], nouns[i]));
    }
    const auto worst = static_cast<size_t>(std::ranges::find_if(counts, std::identity()) - counts.begin());
    findings_->setText(parts.isEmpty() ? tr("No findings") : parts.join(", "));
    findings_->setIcon(iconNamed(icons[worst]));
    setRole(findings_, std::array{"hasErrors", "hasWarnings", "", ""}[worst]);
    findings_->show();
}

void StatusLine::showTotals(size_t nodes, const Cost& cost, const CostSizes& sizes)
{
    QStringList parts{qt(counted(nodes, "node")), tr("%1 parameters (%2)")
                                                      .arg(qt(withThousands(cost.parameters)),
                                                           spellBytes(static_cast<double>(cost.parameterBytes)))};
    const std::optional<double> work = sizes.numberOf(cost.multiplyAdds);
    if (work)
        parts << tr("%1 multiply-adds").arg(approximately(*work));
    totals_->setText(parts.join("       "));
    const QString stated = fontMetrics().elidedText(qt(sizes.usedBy({cost.multiplyAdds})), Qt::ElideRight, 480);
    sizes_->setText(tr("at %1 ▾").arg(plainCaption(stated)));
    sizes_->setVisible(work && !stated.isEmpty());
}

} // namespace axiscope
