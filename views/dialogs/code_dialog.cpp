#include "views/dialogs/code_dialog.h"

#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QSpinBox>

namespace axiscope {

CodeDialog::CodeDialog(const Target& target, const ExportOptions& current, QWidget* parent)
    : QDialog(parent), weights_(new QComboBox), textureSize_(newTextureSizeBox())
{
    setWindowTitle(tr("Export %1").arg(qt(target.title)));
    weights_->setObjectName("weights");
    weights_->addItems({tr("float32: exact"), tr("float16: half the size"), tr("8 bits: about a quarter")});
    weights_->setCurrentIndex(static_cast<int>(current.weights));
    textureSize_->setValue(static_cast<int>(current.maxTextureSize));

    auto* form = new QFormLayout(this);
    form->addRow(tr("Store &weights as"), weights_);
    form->addRow(tr("Largest &texture"), textureSize_);
    form->setRowVisible(textureSize_, target.usesTextures);
    form->addRow(plainLabel(tr("The code always computes in float32. With smaller weights, the export measures how "
                               "far the outputs move."),
                            "muted"));
    form->addRow(dialogButtons(this, tr("Export…")));
    resize(420, heightForWidth(420));
}

ExportOptions CodeDialog::options() const
{
    return {.weights = static_cast<WeightFormat>(weights_->currentIndex()), .maxTextureSize = textureSize_->value()};
}

QSpinBox* newTextureSizeBox()
{
    auto* box = new QSpinBox;
    box->setObjectName("textureSize");
    box->setAccessibleName(CodeDialog::tr("Largest texture"));
    box->setToolTip(CodeDialog::tr("A variable that doesn't fit a square texture of this size is split."));
    box->setSuffix(CodeDialog::tr(" texels"));
    box->setRange(4, 16384);
    box->setValue(static_cast<int>(ExportOptions().maxTextureSize));
    box->setKeyboardTracking(false);
    return box;
}

} // namespace axiscope
