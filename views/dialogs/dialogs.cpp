#include "views/dialogs/dialogs.h"

#include <QDialogButtonBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QPushButton>

namespace axiscope {

void openDialog(QDialog* dialog)
{
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->open();
}

QDialogButtonBox* dialogButtons(QDialog* dialog, const QString& verb)
{
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Ok)->setText(verb);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    return buttons;
}

QLayout* pathRow(QLineEdit* field, QFileDialog::FileMode mode, const QString& filters)
{
    auto* browse = new QPushButton(QObject::tr("Choose…"));
    browse->setAutoDefault(false);
    QObject::connect(browse, &QPushButton::clicked, field, [field, mode, filters] {
        auto* dialog = new QFileDialog(field->window(), field->accessibleName(), field->text(), filters);
        dialog->setFileMode(mode);
        QObject::connect(dialog, &QFileDialog::fileSelected, field, &QLineEdit::setText);
        openDialog(dialog);
    });
    field->setClearButtonEnabled(true);
    auto* row = new QHBoxLayout;
    row->addWidget(field, 1);
    row->addWidget(browse);
    return row;
}

} // namespace axiscope
