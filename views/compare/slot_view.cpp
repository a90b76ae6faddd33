#include "views/compare/slot_view.h"

#include "views/canvas/canvas.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QPushButton>
#include <QStackedWidget>
#include <QToolButton>

namespace axiscope {

SlotView::SlotView(const QString& letter, const QString& role)
    : chooser_(new QToolButton),
      details_(plainLabel({}, "muted")),
      pages_(new QStackedWidget),
      canvas_(new Canvas),
      problem_(plainLabel({}, "problem")),
      message_(plainLabel({}, "muted"))
{
    setObjectName("slot" + letter);
    canvas_->setObjectName("canvas" + letter);
    canvas_->setFocusProxy(canvas_->view());
    auto* badge = new QLabel(letter);
    badge->setProperty("role", "slot" + letter);
    badge->setFont(Theme::font(12, QFont::Bold));
    auto* menu = new QMenu(this);
    chooser_->setObjectName("chooser");
    chooser_->setAccessibleName(tr("Model %1").arg(letter));
    chooser_->setFont(Theme::font(13, QFont::DemiBold));
    chooser_->setIcon(iconNamed("go-down"));
    chooser_->setIconSize({10, 10});
    chooser_->setLayoutDirection(Qt::RightToLeft);
    chooser_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    chooser_->setPopupMode(QToolButton::InstantPopup);
    chooser_->setMenu(menu);
    menu->setLayoutDirection(Qt::LeftToRight);
    details_->setWordWrap(false);
    message_->setAlignment(Qt::AlignCenter);
    message_->setMargin(20);
    auto* top = new QFrame;
    top->setObjectName("panelHeader");
    top->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    header_ = new QHBoxLayout(top);
    header_->setContentsMargins(10, 3, 4, 3);
    header_->setSpacing(4);
    header_->addWidget(badge, 0, Qt::AlignVCenter);
    header_->addWidget(chooser_);
    header_->addWidget(details_, 1);
    pages_->addWidget(invitation_ = buildInvitation(role));
    pages_->addWidget(canvas_);
    pages_->addWidget(message_);
    // Two canvases with their bars must fit side by side in a small window.
    pages_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    setMinimumSize(180, 140);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(top);
    column->addWidget(pages_, 1);
    connect(menu, &QMenu::aboutToShow, this, [this, menu] { fillMenu(menu); });
}

QWidget* SlotView::buildInvitation(const QString& role)
{
    QLabel* title = plainLabel(role);
    title->setFont(Theme::font(17, QFont::DemiBold));
    QLabel* hint = plainLabel(tr("Drop a model here, or tensors that its runtime dumped."), "muted");
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (const auto& [name, text, look, signal] :
         {std::tuple("chooseFile", tr("Choose a File…"), "primary", &SlotView::fileWanted),
          {"chooseFolder", tr("Choose a Folder…"), "secondary", &SlotView::folderWanted}}) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        button->setProperty("role", look);
        connect(button, &QPushButton::clicked, this, signal);
        buttons->addWidget(button);
    }
    buttons->addStretch();
    auto* target = new QFrame;
    target->setProperty("role", "dropTarget");
    auto* column = new QVBoxLayout(target);
    column->setContentsMargins(20, 12, 20, 12);
    column->setSpacing(10);
    column->addStretch();
    for (QLabel* label : {title, hint, problem_}) {
        label->setAlignment(Qt::AlignHCenter);
        column->addWidget(label);
    }
    column->addSpacing(4);
    column->addLayout(buttons);
    column->addLayout(tabButtons_ = new QVBoxLayout);
    tabButtons_->setSpacing(0);
    column->addStretch();
    auto* page = new QWidget;
    (new QVBoxLayout(page))->addWidget(target);
    page->layout()->setContentsMargins(18, 18, 18, 18);
    return page;
}

void SlotView::addAtEnd(QAction* action)
{
    header_->addWidget(buttonOf(action));
}

void SlotView::offerTabs(const QStringList& titles)
{
    constexpr qsizetype mostButtons = 6;
    if (std::exchange(tabs_, titles) == titles)
        return;
    clearLayout(tabButtons_);
    if (!titles.isEmpty()) {
        auto* label = new QLabel(tr("Or take an open tab, with its edits:"));
        label->setProperty("role", "muted");
        label->setMargin(8);
        tabButtons_->addWidget(label, 0, Qt::AlignHCenter);
    }
    for (qsizetype i = 0; i < std::min(titles.size(), mostButtons); ++i) {
        auto* button = new QPushButton(plainCaption(fontMetrics().elidedText(titles[i], Qt::ElideMiddle, 280)));
        button->setObjectName("takeTab");
        button->setProperty("role", "link");
        connect(button, &QPushButton::clicked, this, [this, i] { Q_EMIT tabChosen(i); });
        tabButtons_->addWidget(button, 0, Qt::AlignHCenter);
    }
}

void SlotView::fillMenu(QMenu* menu)
{
    menu->clear();
    menu->addAction(tr("Choose a File…"), this, &SlotView::fileWanted);
    menu->addAction(tr("Choose a Folder…"), this, &SlotView::folderWanted);
    menu->addSeparator();
    for (qsizetype i = 0; i < tabs_.size(); ++i)
        menu->addAction(tr("Take the Tab %1").arg(plainCaption(tabs_[i])), this, [this, i] { Q_EMIT tabChosen(i); });
    menu->addSeparator();
    if (pages_->currentWidget() == canvas_)
        menu->addAction(tr("Inspect in Its Own Tab"), this, &SlotView::openingWanted);
}

void SlotView::showName(const QString& name, const QString& details, const QString& path)
{
    name_ = name.isEmpty() ? tr("No model yet") : name;
    details_->setText(details);
    details_->setToolTip(plainTip(details));
    chooser_->setToolTip(plainTip(path));
    fitName();
}

void SlotView::fitName()
{
    // The mark keeps a name that starts with a digit or a dot in its sequence, although the icon is on the right.
    const QChar leftToRight(0x200e);
    chooser_->setText(leftToRight +
                      plainCaption(chooser_->fontMetrics().elidedText(name_, Qt::ElideMiddle, width() / 2)) +
                      leftToRight);
}

void SlotView::showGraph()
{
    const QWidget* focused = window()->focusWidget();
    const bool takesFocus = pages_->currentWidget() != canvas_ && isVisible() &&
                            qobject_cast<const QAbstractButton*>(focused) != nullptr &&
                            parentWidget()->isAncestorOf(focused);
    pages_->setCurrentWidget(canvas_);
    if (takesFocus)
        canvas_->setFocus();
}

void SlotView::showInvitation(const QString& problem)
{
    problem_->setText(problem);
    problem_->setVisible(!problem.isEmpty());
    pages_->setCurrentWidget(invitation_);
}

void SlotView::showMessage(const QString& text)
{
    message_->setText(text);
    pages_->setCurrentWidget(message_);
}

void SlotView::resizeEvent(QResizeEvent* /*event*/)
{
    fitName();
}

} // namespace axiscope
