#include "views/teaching/prediction_field.h"

#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

namespace axiscope {
namespace {

/// It has the focus unasked, so while it is empty it leaves Undo to the document.
class AnswerLine : public QLineEdit {
protected:
    bool event(QEvent* event) override
    {
        const auto* key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event) : nullptr;
        if (key != nullptr && text().isEmpty() && key->modifiers().testFlag(Qt::ControlModifier) &&
            !key->matches(QKeySequence::Paste))
            return false;
        return QLineEdit::event(event);
    }
};

} // namespace

PredictionField::PredictionField(QWidget* parent)
    : QWidget(parent), entry_(new QWidget), field_(new AnswerLine), verdict_(plainLabel())
{
    constexpr int longestPrediction = 80;
    field_->setObjectName("prediction");
    field_->setAccessibleName(tr("Your answer"));
    field_->setPlaceholderText(field_->accessibleName());
    field_->setMaxLength(longestPrediction);
    field_->setFont(Theme::font(15));
    verdict_->setObjectName("verdict");
    verdict_->setFont(Theme::font(15, QFont::DemiBold));
    auto* check = new QPushButton(tr("Check"));
    check->setObjectName("checkPrediction");
    check->setProperty("role", "primary");
    check->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    auto* row = new QHBoxLayout(entry_);
    row->setContentsMargins({});
    row->addWidget(field_, 1);
    row->addWidget(check);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->addWidget(entry_);
    column->addWidget(verdict_);
    setFocusProxy(field_);

    const auto enter = [this] {
        field_->setFocus();
        if (!field_->text().trimmed().isEmpty())
            Q_EMIT entered(field_->text());
    };
    connect(field_, &QLineEdit::returnPressed, this, enter);
    connect(check, &QPushButton::clicked, this, enter);
    clear();
}

void PredictionField::clear()
{
    field_->setText({});
    verdict_->hide();
    isRight_ = false;
}

void PredictionField::setOpen(bool isOpen)
{
    entry_->setVisible(isOpen);
    setVisible(isOpen || isRight_);
}

void PredictionField::showVerdict(bool isRight)
{
    isRight_ = isRight;
    verdict_->setText((isRight ? tr("✓ %1 is right.") : tr("Not %1. Try again.")).arg(field_->text().simplified()));
    setRole(verdict_, isRight ? "right" : "wrong");
    verdict_->show();
    field_->selectAll();
}

} // namespace axiscope
