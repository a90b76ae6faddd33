#include "views/compare/attribute_pair_panel.h"

#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QGridLayout>
#include <QLabel>

namespace axiscope {

AttributePairPanel::AttributePairPanel() : summary_(plainLabel()), grid_(new QGridLayout)
{
    summary_->setObjectName("attributeSummary");
    summary_->setFont(Theme::font(13, QFont::DemiBold));
    summary_->setContentsMargins(6, 0, 6, 4);
    grid_->setSpacing(0);
    grid_->setColumnMinimumWidth(0, 86);
    grid_->setColumnStretch(1, 1);
    grid_->setColumnStretch(2, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 12, 8, 12);
    column->addWidget(summary_);
    column->addLayout(grid_);
    column->addStretch();
}

void AttributePairPanel::showTwins(const compare::Comparison& comparison, const compare::Twins& twins)
{
    constexpr size_t mostRows = 80;
    clearLayout(grid_);
    if (twins.a.empty() && twins.b.empty())
        return summary_->setText(tr("Select a node in either graph."));
    const std::vector<compare::AttributePair> pairs = attributePairsOf(comparison, twins);
    QStringList differing;
    int row = 0;
    for (const char* letter : {"A", "B"}) {
        auto* badge = new QLabel(letter);
        badge->setProperty("role", QString("slot") + letter);
        badge->setFont(Theme::font(12, QFont::Bold));
        grid_->addWidget(badge, row, *letter - 'A' + 1, Qt::AlignLeft);
    }
    for (const compare::AttributePair& pair : pairs) {
        if (pair.differs)
            differing << (pair.isHeading ? tr("the operation") : qt(pair.name).toLower());
        if (pair.differs || std::cmp_less(row, mostRows))
            addRow(++row, pair, !pair.differs ? "cell" : twins.difference != nullptr ? "faultyCell" : "differingCell");
    }
    differing.removeDuplicates();
    summary_->setText(comparison.a == nullptr              ? tr("A dump has no attributes.")
                      : twins.a.empty() || twins.b.empty() ? tr("No twin of this node was found in the other model.")
                      : differing.isEmpty()                ? tr("No attribute that both have differs.")
                                                           : tr("They differ in: %1.").arg(differing.join(", ")));
}

void AttributePairPanel::addRow(int row, const compare::AttributePair& pair, const char* role)
{
    for (int column = 0; const std::string* text : {&pair.name, &pair.a, &pair.b}) {
        constexpr qsizetype longest = 56;
        QString words = qt(*text);
        if (words.size() > longest && !pair.differs)
            words = words.left(longest / 2) + "… …" + words.right(longest / 2);
        QLabel* label = plainLabel(text->empty() ? "–" : words, role);
        label->setProperty("isKey", column == 0 || text->empty());
        label->setProperty("isHeading", pair.isHeading);
        label->setAlignment(Qt::AlignLeft | Qt::AlignTop);
        label->setToolTip(plainTip(qt(*text)));
        label->setFont(Theme::font(12, pair.differs || pair.isHeading ? QFont::DemiBold : QFont::Normal));
        grid_->addWidget(label, row, column++);
    }
}

} // namespace axiscope
