#include "views/dialogs/change_dialog.h"

#include "core/ir/code_line.h"
#include "core/lowering/window_choice.h"
#include "core/support/text.h"
#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

namespace axiscope {

ChangeDialog::ChangeDialog(ModelSnapshot source, NodeId example, WindowChanges changes, QWidget* parent)
    : QDialog(parent), source_(std::move(source)), changes_(std::move(changes)), nodes_(new QListWidget)
{
    const Node& node = source_.graph().node(example);
    setWindowTitle(changes_.empty() ? tr("Change an Attribute") : tr("Apply to Other Nodes"));
    auto* form = new QFormLayout(this);
    QDialogButtonBox* buttons = dialogButtons(this, {});
    apply_ = buttons->button(QDialogButtonBox::Ok);
    if (changes_.empty()) {
        addAttributes(node);
        form->addRow(tr("&Attribute"), attribute_);
        form->addRow(tr("&Value"), value_);
    } else {
        const auto spell = [](const WindowChange& change) { return change.name() + " = " + change.toString(); };
        form->addRow(tr("Change"), plainLabel(qt(join(changes_, "\n", spell))));
    }

    auto* filter = new QLineEdit;
    filter->setObjectName("filter");
    filter->setPlaceholderText(tr("Filter by name, operator or window"));
    filter->setAccessibleName(tr("Filter"));
    filter->setClearButtonEnabled(true);
    auto* row = new QHBoxLayout;
    row->addWidget(filter, 1);
    for (const bool isTicked : {true, false}) {
        auto* button = new QPushButton(isTicked ? tr("A&ll") : tr("&None"));
        button->setObjectName(isTicked ? "tickAll" : "tickNone");
        button->setAutoDefault(false);
        connect(button, &QPushButton::clicked, this, [this, isTicked] { tickShown(isTicked); });
        row->addWidget(button);
    }
    form->addRow(tr("Nodes"), row);
    nodes_->setUniformItemSizes(true);
    nodes_->setSpacing(2);

    nodes_->setAccessibleName(tr("Nodes"));
    form->addRow(nodes_);
    form->addRow(buttons);
    addNodes(node);
    showCount();

    connect(filter, &QLineEdit::textChanged, this, [this](const QString& query) {
        for (int i = 0; i < nodes_->count(); ++i)
            nodes_->item(i)->setHidden(!nodes_->item(i)->text().contains(query, Qt::CaseInsensitive));
        showCount();
    });
    connect(nodes_, &QListWidget::itemChanged, this, &ChangeDialog::showCount);

    resize(560, 440);
}

void ChangeDialog::addAttributes(const Node& example)
{
    attribute_ = new QComboBox;
    attribute_->setObjectName("attribute");
    attribute_->setEditable(true);
    attribute_->setInsertPolicy(QComboBox::NoInsert);
    value_ = new QLineEdit;
    value_->setObjectName("value");
    value_->setPlaceholderText(tr("Leave it empty to remove the attribute"));
    if (const auto placed = source_.windowOf(example)) {
        const WindowChoice choice{placed->window, placed->extra};
        for (const WindowSetting setting : WindowChoice::settings) {
            if (const WindowChange present = choice.get(setting);
                setting != WindowSetting::OutputPadding || placed->transposed)
                attribute_->addItem(qt(present.name()), qt(present.toString()));
        }
    }
    for (const auto& [name, value] : attributesOf(example.op)) {
        if (!std::holds_alternative<Tensor>(value) && name != codeLineAttribute && attribute_->findText(qt(name)) < 0)
            attribute_->addItem(qt(printable(name)), isDisplayedWhole(value) ? qt(displayAttribute(value)) : QString());
    }
    const auto showValue = [this] { value_->setText(attribute_->currentData().toString()); };
    connect(attribute_, &QComboBox::activated, this, showValue);
    showValue();
}

void ChangeDialog::addNodes(const Node& example)
{
    const auto window = source_.windowOf(example);
    source_.graph().forEachNode([&](const Node& node) {
        const bool isAlike = node.op.name() == example.op.name();
        const auto own = window ? source_.windowOf(node) : std::nullopt;
        if (window ? !own || own->window.rank() != window->window.rank() : !isAlike)
            return;
        QString text = QString("%1   %2").arg(qt(labelOf(node)), qt(printable(node.op.name())));
        if (own) {
            const WindowChoice choice{own->window};
            text += tr(" %1, stride %2, padding %3")
                        .arg(qt(toString(own->window.each(&WindowAxis::size))),
                             qt(choice.get(WindowSetting::Stride).toString()),
                             qt(choice.get(WindowSetting::Padding).toString()));
        }
        auto* item = new QListWidgetItem(text, nodes_);
        item->setData(Qt::UserRole, static_cast<uint>(node.id));
        item->setCheckState((changes_.empty() ? node.id == example.id : isAlike && node.id != example.id)
                                ? Qt::Checked
                                : Qt::Unchecked);
        if (node.id == example.id)
            nodes_->setCurrentItem(item);
    });
}

void ChangeDialog::tickShown(bool isTicked)
{
    {
        const QSignalBlocker blocker(nodes_);
        for (int i = 0; i < nodes_->count(); ++i) {
            if (!nodes_->item(i)->isHidden())
                nodes_->item(i)->setCheckState(isTicked ? Qt::Checked : Qt::Unchecked);
        }
    }
    showCount();
}

/// Only what the filter shows counts, so that nothing changes unseen.
std::vector<NodeId> ChangeDialog::ticked() const
{
    std::vector<NodeId> ids;
    for (int i = 0; i < nodes_->count(); ++i) {
        if (const QListWidgetItem* item = nodes_->item(i); item->checkState() == Qt::Checked && !item->isHidden())
            ids.push_back(static_cast<NodeId>(item->data(Qt::UserRole).toUInt()));
    }
    return ids;
}

void ChangeDialog::showCount()
{
    const size_t count = ticked().size();
    apply_->setText(tr("Change %1").arg(qt(counted(count, "Node"))));
    apply_->setEnabled(count > 0);
}

void ChangeDialog::accept()
{
    if (attribute_ != nullptr)
        Q_EMIT typed(ticked(), attribute_->currentText().trimmed().toStdString(),
                     value_->text().trimmed().toStdString());
    else
        Q_EMIT chosen(ticked(), changes_);
    QDialog::accept();
}

} // namespace axiscope
