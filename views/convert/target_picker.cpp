#include "views/convert/target_picker.h"

#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QStandardItemModel>

namespace axiscope {

TargetPicker::TargetPicker(std::vector<Target> targets)
    : targets_(std::move(targets)), choice_(new QComboBox), description_(plainLabel({}, "muted"))
{
    setProperty("role", "box");
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    choice_->setObjectName("target");
    choice_->setAccessibleName(tr("Target"));
    choice_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    for (const bool isCode : {false, true}) {
        choice_->addItem(isCode ? tr("Code for browsers") : tr("Model formats"));
        static_cast<QStandardItemModel*>(choice_->model())->item(choice_->count() - 1)->setFlags(Qt::NoItemFlags);
        for (const Target& target : targets_) {
            if (target.isCode == isCode)
                choice_->addItem(qt(target.title), qt(target.name));
        }
    }
    choice_->setMaxVisibleItems(choice_->count());
    connect(choice_, &QComboBox::currentIndexChanged, this, &TargetPicker::describe);
    connect(choice_, &QComboBox::activated, this, &TargetPicker::chosen);
    setTarget(targets_.front().name);

    auto* button = new QPushButton(tr("Export…"));
    button->setObjectName("export");
    button->setProperty("role", "primary");
    connect(button, &QPushButton::clicked, this, &TargetPicker::exportRequested);
    QLabel* title = plainLabel(tr("Target"), "strong");
    title->setMinimumWidth(0);
    title->setWordWrap(false);
    description_->setWordWrap(false);
    auto* top = new QHBoxLayout;
    top->addWidget(title);
    top->addWidget(choice_, 1);
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(description_, 1);
    bottom->addWidget(button);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 12, 12, 12);
    column->setSpacing(10);
    column->addLayout(top);
    column->addLayout(bottom);
}

const Target& TargetPicker::target() const
{
    return *std::ranges::find(targets_, choice_->currentData().toString().toStdString(), &Target::name);
}

void TargetPicker::setTarget(const std::string& name)
{
    if (const int row = choice_->findData(qt(name)); row >= 0)
        choice_->setCurrentIndex(row);
}

void TargetPicker::describe()
{
    description_->setText(target().isCode              ? tr("Code, with a demo page")
                          : target().extension.empty() ? tr("A model folder")
                                                       : tr("A model file (%1)").arg(qt(target().extension)));
}

} // namespace axiscope
