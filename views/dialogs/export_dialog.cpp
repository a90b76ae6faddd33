#include "views/dialogs/export_dialog.h"

#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QSpinBox>

namespace axiscope {

ExportDialog::ExportDialog(const Target& target, const ExportOptions& current, bool isAfterPasses, bool isAtSource,
                           QWidget* parent)
    : QDialog(parent),
      target_(target),
      graph_(new QComboBox),
      weights_(new QComboBox),
      textureSize_(newTextureSizeBox()),
      sizesBox_(new QWidget),
      sizesNote_(plainLabel({}, "muted")),
      grid_(new QGridLayout),
      activity_(plainLabel({}, "muted")),
      problem_(plainLabel({}, "problem"))
{
    setWindowTitle(tr("Export as %1").arg(qt(target.title)));
    graph_->setObjectName("exportedGraph");
    graph_->addItems({tr("After all passes"), isAtSource ? tr("Without any pass") : tr("At the step that is shown")});
    graph_->setCurrentIndex(isAfterPasses ? 0 : 1);
    connect(graph_, &QComboBox::currentIndexChanged, this, &ExportDialog::graphChosen);
    weights_->setObjectName("weights");
    weights_->addItems({tr("float32: exact"), tr("float16: half the size"), tr("8 bits: about a quarter")});
    weights_->setCurrentIndex(static_cast<int>(current.weights));
    weights_->setToolTip(
        tr("The code always computes in float32. With smaller weights, the export measures how far the outputs move."));
    textureSize_->setValue(static_cast<int>(current.maxTextureSize));
    auto* form = new QFormLayout;
    form->addRow(tr("Write the &graph"), graph_);
    form->addRow(tr("Store &weights as"), weights_);
    form->addRow(tr("Largest &texture"), textureSize_);
    form->setRowVisible(graph_, !target.isCode);
    form->setRowVisible(weights_, target.isCode);
    form->setRowVisible(textureSize_, target.usesTextures);

    auto* rows = new QWidget;
    rows->setLayout(grid_);
    grid_->setContentsMargins({});
    grid_->setColumnStretch(1, 1);
    grid_->setHorizontalSpacing(12);
    sizesNote_->setObjectName("sizesNote");
    auto* sizes = new QVBoxLayout(sizesBox_);
    sizes->setContentsMargins(0, 8, 0, 0);
    for (QWidget* widget :
         std::initializer_list<QWidget*>{plainLabel(tr("Open sizes"), "strong"), sizesNote_, scrolling(rows)})
        sizes->addWidget(widget);
    sizesBox_->hide();

    problem_->setObjectName("exportProblem");
    QDialogButtonBox* buttons = dialogButtons(this, tr("Export…"));
    proceed_ = buttons->button(QDialogButtonBox::Ok);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(18, 16, 18, 14);
    column->setSpacing(10);
    column->addLayout(form);
    for (QWidget* widget : std::initializer_list<QWidget*>{sizesBox_, activity_, problem_, buttons})
        column->addWidget(widget);
    showState({}, {});
}

ExportOptions ExportDialog::options() const
{
    return {.weights = static_cast<WeightFormat>(weights_->currentIndex()), .maxTextureSize = textureSize_->value()};
}

bool ExportDialog::isAfterPasses() const
{
    return graph_->currentIndex() == 0;
}

void ExportDialog::showState(const QString& activity, const QString& problem)
{
    constexpr int width = 480;
    constexpr qsizetype longestProblem = 500;
    activity_->setText(activity);
    activity_->setVisible(!activity.isEmpty());
    problem_->setText(problem.size() > longestProblem ? problem.left(longestProblem) + "…" : problem);
    problem_->setToolTip(plainTip(problem));
    problem_->setVisible(!problem.isEmpty());
    sizesBox_->setEnabled(activity.isEmpty());
    proceed_->setEnabled(activity.isEmpty());
    layout()->activate();
    resize(width, layout()->hasHeightForWidth() ? heightForWidth(width) : sizeHint().height());
}

void ExportDialog::awaitSizes()
{
    showState(tr("Finding out which sizes can stay open…"), {});
}

ExportDialog::SizeRow ExportDialog::addRow(const ExportSize& size)
{
    const QString name = qt(printable(size.name));
    const SizeRow row{new QLineEdit(qt(join(size.value.value_or(Dims()), ","))), new QCheckBox(tr("Keep open"))};
    row.value->setObjectName(qt("size " + size.name));
    row.value->setAccessibleName(name);
    row.value->setPlaceholderText(size.isInput ? tr("such as 1,3,224,224") : QString());
    row.value->setEnabled(size.isFixed);
    row.isOpen->setObjectName(qt("open " + size.name));
    row.isOpen->setAccessibleName(tr("Keep %1 open").arg(name));
    row.isOpen->setChecked(!size.isFixed);
    row.isOpen->setEnabled(size.canStayOpen);
    connect(row.isOpen, &QCheckBox::toggled, row.value, &QWidget::setDisabled);
    const QString title = size.isInput ? name + ", " + qt(printable(size.declared)) : name;
    QLabel* label = plainLabel(fontMetrics().elidedText(title, Qt::ElideMiddle, 190));
    label->setToolTip(plainTip(title));
    label->setWordWrap(false);
    label->setMinimumWidth(label->sizeHint().width());
    const auto line = static_cast<int>(rows_.size());
    grid_->addWidget(label, line, 0);
    grid_->addWidget(row.value, line, 1);
    grid_->addWidget(row.isOpen, line, 2);
    for (QWidget* widget : std::initializer_list<QWidget*>{label, row.value, row.isOpen})
        widget->show();
    return row;
}

void ExportDialog::showSizes(const SizeProposal& proposal)
{
    constexpr int tallestRows = 230;
    sizes_ = proposal.sizes;
    tried_ = proposal.obstacle.empty() ? sizes_ : ExportSizes();
    clearLayout(grid_);
    const std::vector<SizeRow> old = std::exchange(rows_, {});
    for (const ExportSize& size : sizes_)
        rows_.push_back(addRow(size));
    // What the user has typed outlasts the choice of another graph.
    for (size_t i = 0; i < std::min(old.size(), rows_.size()); ++i) {
        if (old[i].value->isModified() && !old[i].isOpen->isChecked()) {
            rows_[i].isOpen->setChecked(false);
            rows_[i].value->setText(old[i].value->text());
            rows_[i].value->setModified(true);
        }
    }
    sizesBox_->findChild<QScrollArea*>()->setFixedHeight(std::min(grid_->sizeHint().height(), tallestRows));

    QStringList note;
    if (std::ranges::none_of(sizes_, &ExportSize::canStayOpen))
        note << tr("This target needs them fixed.");
    else if (!std::ranges::all_of(sizes_, &ExportSize::canStayOpen))
        note << tr("With this model, the target needs some of them fixed.");
    else if (target_.isCode)
        note << tr("One that stays open is given when the code loads the model.");
    if (target_.usesTextures && !target_.backend)
        note << tr("WebGL is included only if all are fixed.");
    sizesNote_->setText((note << tr("Values apply to this export only.")).join(' '));
    sizesBox_->setVisible(!sizes_.empty());
    showState({}, qt(proposal.obstacle));
    if (const auto first = std::ranges::find_if(sizes_, &ExportSize::isFixed); first != sizes_.end())
        rows_[static_cast<size_t>(first - sizes_.begin())].value->setFocus(Qt::TabFocusReason);
}

void ExportDialog::readSizes()
{
    for (size_t i = 0; i < rows_.size(); ++i) {
        ExportSize& size = sizes_[i];
        size.isFixed = !rows_[i].isOpen->isChecked();
        if (!size.isFixed)
            continue;
        const std::string text = rows_[i].value->text().trimmed().toStdString();
        if (size.isInput && text.empty())
            fail("Give {} a shape, such as 1,3,224,224.", quote(size.name));
        if (!size.isInput && parseInteger(text).value_or(-1) < 0)
            fail("Give {} a whole number, such as 1.", quote(size.name));
        size.value = parseDims(text);
    }
}

void ExportDialog::accept()
{
    try {
        readSizes();
    } catch (const Diagnostic& diagnostic) {
        return showState({}, qt(diagnostic.what()));
    }
    if (sizes_ == tried_)
        return QDialog::accept();
    showState(tr("Trying these sizes…"), {});
    Q_EMIT trialWanted();
}

void ExportDialog::endTrial(const QString& obstacle)
{
    obstacle.isEmpty() ? QDialog::accept() : showState({}, obstacle);
}

QSpinBox* newTextureSizeBox()
{
    auto* box = new QSpinBox;
    box->setObjectName("textureSize");
    box->setAccessibleName(ExportDialog::tr("Largest texture"));
    box->setToolTip(ExportDialog::tr("A variable that doesn't fit a square texture of this size is split."));
    box->setSuffix(ExportDialog::tr(" texels"));
    box->setRange(4, 16384);
    box->setValue(static_cast<int>(ExportOptions().maxTextureSize));
    box->setKeyboardTracking(false);
    return box;
}

} // namespace axiscope
