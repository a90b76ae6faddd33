#include "views/banner.h"

#include "views/icons.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QToolButton>

namespace axiscope {

Banner::Banner(QWidget* parent) : QFrame(parent), label_(plainLabel()), offers_(new QHBoxLayout)
{
    auto* dismiss = new QToolButton;
    dismiss->setIcon(iconNamed("window-close"));
    dismiss->setAccessibleName(tr("Dismiss"));
    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 8, 6, 8);
    row->addWidget(label_, 1);
    row->addLayout(offers_);
    row->addWidget(dismiss, 0, Qt::AlignTop);
    hide();
}

QString Banner::message() const
{
    return isHidden() ? QString() : label_->text();
}

void Banner::offer(const char* name, const QString& text, const std::function<void()>& action)
{
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setProperty("role", "secondary");
    connect(button, &QPushButton::clicked, this, action);
    offers_->addWidget(button, 0, Qt::AlignTop);
}

void Banner::append(const QString& line)
{
    if (!label_->text().endsWith(line))
        label_->setText(label_->text() + '\n' + line);
}

void Banner::display(const QString& message, const char* role)
{
    constexpr qsizetype mostLines = 8;
    QStringList lines = message.split('\n');
    if (lines.size() > mostLines)
        lines = lines.first(mostLines - 2) + QStringList{"  …", lines.last()};
    label_->setText(lines.join('\n'));
    label_->setToolTip(plainTip(message));
    clearLayout(offers_);
    setRole(this, role);
    show();
}

} // namespace axiscope
