#include "views/widgets.h"

#include <QAction>
#include <QBoxLayout>
#include <QCoreApplication>
#include <QLabel>
#include <QScrollArea>
#include <QStyle>
#include <QToolButton>

namespace axiscope {
namespace {

QString withPrefix(double number, const std::array<const char*, 5>& units)
{
    size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < units.size(); ++unit)
        number /= 1000;
    return QString::number(number, 'f', unit == 0 || number >= 99.95 ? 0 : 1) + units[unit];
}

} // namespace

QLabel* plainLabel(const QString& text, const char* role)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setProperty("role", role);
    // A long name without spaces must not push its panel wider.
    label->setMinimumWidth(1);
    return label;
}

void setRole(QWidget* widget, const char* role)
{
    widget->setProperty("role", role);
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
    // A label takes its padding from the style only on this event.
    QEvent change(QEvent::StyleChange);
    QCoreApplication::sendEvent(widget, &change);
}

QWidget* scrolling(QWidget* content)
{
    auto* area = new QScrollArea;
    area->setWidgetResizable(true);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    area->setWidget(content);
    return area;
}

QToolButton* buttonOf(QAction* action)
{
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    button->setAccessibleName(action->iconText());
    return button;
}

QWidget* buttonGroup(const QList<QAction*>& actions)
{
    auto* frame = new QFrame;
    frame->setProperty("role", "group");
    frame->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    auto* row = new QHBoxLayout(frame);
    row->setContentsMargins({});
    row->setSpacing(0);
    for (QAction* action : actions) {
        row->addWidget(buttonOf(action));
        row->itemAt(row->count() - 1)->widget()->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    }
    return frame;
}

void clearLayout(QLayout* layout)
{
    while (const std::unique_ptr<QLayoutItem> item{layout->takeAt(0)}) {
        if (QWidget* widget = item->widget()) {
            widget->hide();
            widget->deleteLater();
        }
    }
}

QString approximately(double number)
{
    return withPrefix(number, {"", " k", " M", " G", " T"});
}

QString spellBytes(double bytes)
{
    return withPrefix(bytes, {" B", " kB", " MB", " GB", " TB"});
}

} // namespace axiscope
