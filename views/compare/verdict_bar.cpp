#include "views/compare/verdict_bar.h"

#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace axiscope {

VerdictBar::VerdictBar() : headline_(plainLabel()), text_(plainLabel()), top_(new QHBoxLayout)
{
    setObjectName("verdictBar");
    headline_->setObjectName("headline");
    headline_->setFont(Theme::font(16, QFont::DemiBold));
    headline_->setMinimumHeight(28);
    text_->setObjectName("verdict");
    text_->setAlignment(Qt::AlignLeft | Qt::AlignTop);
    top_->setSpacing(4);
    top_->addWidget(headline_, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 6, 10, 8);
    column->setSpacing(0);
    column->addLayout(top_);
    column->addWidget(text_);
}

void VerdictBar::addCommand(QAction* action, const char* role)
{
    auto* button = new QPushButton(QString(action->text()).remove('&'), this);
    button->setObjectName(action->objectName());
    button->setProperty("role", role);
    button->setFocusPolicy(Qt::TabFocus);
    button->setToolTip(action->toolTip());
    button->setVisible(action->isEnabled());
    top_->addWidget(button);
    connect(button, &QPushButton::clicked, action, &QAction::trigger);
    connect(action, &QAction::enabledChanged, button, &QWidget::setVisible);
}

void VerdictBar::showVerdict(const compare::Comparison& comparison, const QString& advice)
{
    text_->setMinimumHeight(0);
    std::vector<std::string> sentences = comparison.provisos();
    sentences.insert(sentences.begin(), comparison.summary());
    display(qt(comparison.headline()), (qt(join(sentences, " ")) + " " + advice).trimmed(),
            compare::Comparison::verdictNames[static_cast<size_t>(comparison.verdictOnDisk())].data());
}

void VerdictBar::showStatus(const QString& headline, const QString& text)
{
    // What is below must not move while a border is being dragged there.
    if (!property("role").toString().isEmpty() && isVisible())
        text_->setMinimumHeight(text_->height());
    display(headline, text, "");
}

void VerdictBar::display(const QString& headline, const QString& text, const char* role)
{
    headline_->setText(headline);
    text_->setText(text);
    setRole(this, role);
    setRole(headline_, role);
}

} // namespace axiscope
