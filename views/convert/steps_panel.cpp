#include "views/convert/steps_panel.h"

#include "views/convert/steps_list.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QAction>
#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace axiscope {

StepsPanel::StepsPanel(QWidget* target)
    : controls_(new QHBoxLayout),
      list_(new StepsList),
      idle_(new QPushButton),
      target_(target),
      advice_(new QVBoxLayout)
{
    controls_->setContentsMargins(10, 10, 10, 4);
    QLabel* caption = plainLabel(tr("Nodes"), "muted");
    caption->setAlignment(Qt::AlignRight);
    caption->setContentsMargins(0, 2, 32, 0);
    list_->installEventFilter(this);
    idle_->setObjectName("idlePasses");
    idle_->setProperty("role", "link");
    idle_->setToolTip(tr("Passes that find nothing to do in this model, or that run only once you switch them on"));
    auto* end = new QVBoxLayout;
    end->setContentsMargins(10, 2, 10, 10);
    auto* indented = new QHBoxLayout;
    indented->setContentsMargins(list_->lineX() - 5, 0, 0, 12);
    indented->addWidget(idle_, 0, Qt::AlignLeft);
    end->addLayout(indented);
    end->addWidget(target);

    auto* notes = new QWidget;
    auto* stack = new QVBoxLayout(notes);
    stack->setContentsMargins(14, 6, 12, 10);
    stack->addLayout(advice_);
    stack->addStretch();
    adviceBox_ = scrolling(notes);
    adviceBox_->setObjectName("advice");
    adviceBox_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    adviceBox_->setMinimumHeight(150);
    adviceBox_->hide();

    // What is left over goes to the end, so that no row moves from under the pointer.
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(controls_);
    column->addWidget(caption);
    column->addWidget(list_);
    column->addLayout(end);
    auto* rest = new QVBoxLayout;
    rest->addWidget(adviceBox_, 1);
    rest->addStretch();
    column->addLayout(rest);
    setFocusProxy(list_);
}

void StepsPanel::addControls(const QList<QAction*>& actions)
{
    if (!controls_->isEmpty())
        controls_->addStretch();
    controls_->addWidget(buttonGroup(actions));
}

void StepsPanel::setIdleSwitch(QAction* showsIdle)
{
    const auto label = [this, showsIdle] {
        const size_t count = list_->idleCount();
        idle_->setText(showsIdle->isChecked() ? tr("Hide the idle passes")
                       : count == 1           ? tr("Show 1 idle pass")
                                              : tr("Show %1 idle passes").arg(count));
        idle_->setVisible(count > 0);
        update();
    };
    connect(idle_, &QPushButton::clicked, showsIdle, &QAction::trigger);
    connect(showsIdle, &QAction::toggled, list_, &StepsList::setShowsIdle);
    connect(showsIdle, &QAction::toggled, this, label);
    connect(&list_->steps(), &StepsModel::stateChanged, this, label);
}

void StepsPanel::showAdvice(const QString& subject, const std::vector<Advice>& advice)
{
    clearLayout(advice_);
    // Filled while it is hidden, or else its new labels would appear a moment after its frame.
    adviceBox_->hide();
    advice_->addWidget(plainLabel(tr("Rules at %1").arg(subject), "strong"));
    for (const bool fires : {false, true}) {
        if (fires && std::ranges::any_of(advice, [](const Advice& item) { return item.site.has_value(); }))
            advice_->addWidget(plainLabel(tr("Apply one here:"), "muted"));
        for (const Advice& item : advice) {
            if (item.site.has_value() != fires)
                continue;
            if (!fires) {
                advice_->addWidget(plainLabel(tr("%1 doesn't fire").arg(qt(item.pass.title))));
                advice_->addWidget(plainLabel(qt(item.reason), "muted"));
                continue;
            }
            auto* button = new QPushButton(
                fontMetrics().elidedText(qt(item.pass.title), Qt::ElideMiddle, width() - Theme::enlarged(70)));
            button->setObjectName(qt("apply-" + item.pass.name));
            button->setToolTip(plainTip(qt(item.pass.title + "\n" + item.reason)));
            button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
            button->setStyleSheet("text-align: left; padding: 4px 8px");
            connect(button, &QPushButton::clicked, this, [this, item] { Q_EMIT adviceTaken(item); });
            advice_->addWidget(button);
        }
    }
    if (advice.empty())
        advice_->addWidget(plainLabel(tr("No rule comes close here."), "muted"));
    adviceBox_->setVisible(!subject.isEmpty());
}

void StepsPanel::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    Q_EMIT shown();
}

bool StepsPanel::eventFilter(QObject* /*list*/, QEvent* event)
{
    if (event->type() == QEvent::Resize)
        update();
    return false;
}

/// Continues the list's line to the target.
void StepsPanel::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    const QColor colour = Theme::of(nullptr).border;
    const QPointF tip(list_->lineX(), target_->y() - 1);
    painter.fillRect(QRectF(QPointF(tip.x() - 1, list_->geometry().bottom()), tip + QPointF(1, -6)), colour);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawPolygon(QPolygonF({tip, tip + QPointF(-5.5, -9), tip + QPointF(5.5, -9)}));
}

} // namespace axiscope
