#pragma once

#include <QFileDialog>

class QDialogButtonBox;
class QLayout;
class QLineEdit;

// What the dialogs have in common.
namespace axiscope {

/// Without waiting for it. It deletes itself on closing.
void openDialog(QDialog* dialog);
/// Cancel, and a default button that says `verb` and accepts the dialog.
QDialogButtonBox* dialogButtons(QDialog* dialog, const QString& verb);
/// `field`, with a button that fills it from a file dialog.
QLayout* pathRow(QLineEdit* field, QFileDialog::FileMode mode, const QString& filters = {});

} // namespace axiscope
