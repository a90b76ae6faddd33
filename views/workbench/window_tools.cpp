#include "views/workbench/window_tools.h"

#include "views/icons.h"
#include "views/widgets.h"
#include "views/workbench/export_button.h"
#include "views/workbench/window_picture.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>

namespace axiscope {

WindowTools::WindowTools(WindowPicture& picture, std::function<Slide()> presentSlide)
    : title_(plainLabel()), export_(new ExportButton(std::move(presentSlide)))
{
    const auto newAction = [this](const char* name, const QString& text, const QString& tip) {
        auto* action = new QAction(text, this);
        action->setObjectName(name);
        action->setToolTip(tip);
        return action;
    };
    numbers_ = newAction("showNumbers", "123", tr("Larger cells with their numbers, or more cells in colour alone"));
    parts_ = {newAction("formula", tr("Formula"), tr("How the output's size follows from the window")),
              newAction("arithmetic", tr("Arithmetic"), tr("After a run, how one output is computed")),
              newAction("settings", tr("Settings"), tr("Change the kernel, the stride and the rest"))};
    for (QAction* action : parts_ + QList{numbers_}) {
        action->setCheckable(true);
        action->setChecked(action != parts_.back());
        connect(action, &QAction::triggered, this, &WindowTools::changed);
    }

    QAction* play = newAction("playWindow", tr("Play"), tr("Slide the window"));
    play->setCheckable(true);
    play->setIcon(iconNamed("media-playback-start"));
    connect(play, &QAction::toggled, &picture, [&picture, play](bool plays) {
        play->setIcon(iconNamed(plays ? "media-playback-pause" : "media-playback-start"));
        picture.setPlaying(plays);
    });
    connect(&picture, &WindowPicture::stoppedPlaying, play, [play] { play->setChecked(false); });
    for (const bool isForward : {false, true}) {
        const QString text = isForward ? tr("The window's next position") : tr("The window's previous position");
        steps_ << newAction(isForward ? "nextPosition" : "previousPosition", text, text);
        steps_.back()->setIcon(iconNamed(isForward ? "media-skip-forward" : "media-skip-backward"));
        connect(steps_.back(), &QAction::triggered, &picture, [&picture, isForward] {
            picture.setPlaying(false);
            picture.step(isForward);
        });
    }

    player_ = buttonGroup({steps_.front(), play, steps_.back()});
    partButtons_ = buttonGroup(parts_);
    numbersButton_ = buttonOf(numbers_);
    numbersButton_->setAccessibleName(tr("Show numbers"));
    title_->setFont(Theme::font(14, QFont::DemiBold));
    auto* first = new QHBoxLayout;
    first->addWidget(title_, 1);
    first->addWidget(player_);
    auto* second = new QHBoxLayout;
    second->addStretch();
    for (QWidget* widget : std::initializer_list<QWidget*>{partButtons_, numbersButton_, export_})
        second->addWidget(widget);
    auto* both = new QHBoxLayout(this);
    both->setContentsMargins({});
    both->addLayout(first, 1);
    both->addLayout(second);
    setMinimumWidth(1);
    for (QToolButton* button : findChildren<QToolButton*>()) {
        button->setFont(Theme::font(12));
        if (button->defaultAction() != nullptr)
            button->setObjectName(button->defaultAction()->objectName());
    }
    setLarge(false);
}

void WindowTools::showWindow(const QString& title, bool hasPicture, bool hasValues)
{
    title_->setText(title);
    player_->setVisible(hasPicture);
    export_->setVisible(hasPicture);
    numbersButton_->setVisible(hasPicture && hasValues);
    arrange();
}

void WindowTools::arrange()
{
    const bool isNarrow = !partButtons_->isHidden() && width() < Theme::enlarged(560);
    auto* both = static_cast<QBoxLayout*>(layout());
    both->setDirection(isNarrow ? QBoxLayout::TopToBottom : QBoxLayout::LeftToRight);
}

void WindowTools::resizeEvent(QResizeEvent* /*event*/)
{
    arrange();
}

void WindowTools::setLarge(bool isLarge)
{
    partButtons_->setVisible(isLarge);
    for (const QAction* step : steps_)
        findChild<QToolButton*>(step->objectName())->setVisible(isLarge);
}

bool WindowTools::prefersNumbers() const
{
    return numbers_->isChecked();
}

QStringList WindowTools::parts() const
{
    QStringList ids;
    for (const QAction* part : parts_) {
        if (part->isChecked())
            ids << part->objectName();
    }
    return ids;
}

void WindowTools::setParts(const QStringList& ids)
{
    for (QAction* part : parts_)
        part->setChecked(ids.contains(part->objectName()));
    Q_EMIT changed();
}

} // namespace axiscope
