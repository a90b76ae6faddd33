#include "views/compare/options_dialog.h"

#include "core/support/text.h"
#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>

namespace axiscope {
namespace {

constexpr size_t mostRowsInSight = 10;

std::vector<std::string> namesOfEnds(const Graph& graph, bool inputs)
{
    std::vector<std::string> names;
    if (inputs)
        std::ranges::transform(graph.body().inputs, std::back_inserter(names),
                               [&](VariableId id) { return graph.variable(id).name; });
    else
        std::ranges::transform(graph.body().outputs, std::back_inserter(names), &Body::Output::name);
    return names;
}

QLabel* oneLine(const QString& text)
{
    constexpr int widest = 240;
    QLabel* label = plainLabel({});
    label->setWordWrap(false);
    label->setText(label->fontMetrics().elidedText(text, Qt::ElideMiddle, widest));
    return label;
}

} // namespace

ComparisonOptionsDialog::ComparisonOptionsDialog(const compare::Comparison& comparison, ComparisonRequest current,
                                                 QWidget* parent)
    : QDialog(parent),
      request_(std::move(current)),
      tolerance_(new QLineEdit),
      samples_(new QLineEdit(fromPath(request_.samples))),
      structure_(new QCheckBox(tr("List added, removed and changed nodes"))),
      problem_(plainLabel({}, "problem"))
{
    setWindowTitle(tr("Pairing and Tolerance"));

    setMinimumWidth(560);
    auto* form = new QFormLayout(this);
    if (comparison.a != nullptr) {
        std::vector<compare::NamePair> outputs;
        std::ranges::transform(comparison.outputs, std::back_inserter(outputs), &compare::OutputCheck::names);
        auto* table = new QWidget;
        auto* grid = new QGridLayout(table);
        grid->setContentsMargins(0, 0, 0, 10);
        grid->setColumnStretch(1, 1);
        grid->setColumnMinimumWidth(0, fontMetrics().horizontalAdvance(tr("Relative tolerance")));
        addRows(grid, tr("Input of A"), namesOfEnds(comparison.a->source, true),
                namesOfEnds(comparison.b->source, true), comparison.inputs);
        addRows(grid, tr("Output of A"), namesOfEnds(comparison.a->source, false),
                namesOfEnds(comparison.b->source, false), outputs);
        if (rows_.size() > mostRowsInSight) {
            const int width = table->sizeHint().width();
            table = scrolling(table);
            table->setMinimumSize(width + 24, 360);
        }
        form->addRow(table);

        samples_->setAccessibleName(tr("Samples"));
        samples_->setPlaceholderText(tr("a folder of images or tensor files"));
        form->addRow(tr("Samples"), pathRow(samples_, QFileDialog::Directory));
        form->addRow(QString(), structure_);
    } else {
        for (QWidget* unused : std::array<QWidget*, 2>{samples_, structure_}) {
            unused->setParent(this);
            unused->hide();
        }
    }
    structure_->setChecked(request_.listsStructure);
    tolerance_->setObjectName("tolerance");
    tolerance_->setPlaceholderText(tr("by element type and depth"));
    tolerance_->setText(request_.tolerance ? qt(spellReal(*request_.tolerance)) : QString());
    form->addRow(tr("Relative tolerance"), tolerance_);
    problem_->hide();
    form->addRow(problem_);
    form->addRow(dialogButtons(this, tr("Compare")));
}

void ComparisonOptionsDialog::addRows(QGridLayout* grid, const QString& kind, const std::vector<std::string>& inA,
                                      const std::vector<std::string>& inB, const std::vector<compare::NamePair>& found)
{
    constexpr size_t mostRows = 256;
    const auto addRow = [&](const std::array<QWidget*, 3>& cells) {
        const int line = grid->rowCount();
        for (int column = 0; column < std::ssize(cells); ++column)
            grid->addWidget(cells[column], line, column);
    };
    const std::array<QWidget*, 3> headings{oneLine(kind), oneLine(tr("Its partner in B")),
                                           oneLine(tr("Order of axes"))};
    for (QWidget* heading : headings) {
        QFont font = heading->font();
        font.setBold(true);
        heading->setFont(font);
        heading->setContentsMargins(0, rows_.empty() ? 0 : 10, 0, 0);
    }
    addRow(headings);
    for (const std::string& name : std::span(inA).first(std::min(inA.size(), mostRows))) {
        const Row row{name, inB, new QComboBox, new QLineEdit};
        const auto automatic = std::ranges::find(found, name, &compare::NamePair::a);
        const auto stated = std::ranges::find(request_.pairs, name, &compare::NamePair::a);
        const bool isStated = stated != request_.pairs.end();
        row.partner->addItem(isStated || automatic == found.end()
                                 ? tr("Automatic")
                                 : tr("Automatic: %1").arg(qt(printable(automatic->b))));
        for (const std::string& other : inB)
            row.partner->addItem(qt(printable(other)));
        if (isStated) {
            row.partner->setCurrentIndex(static_cast<int>(std::ranges::find(inB, stated->b) - inB.begin()) + 1);
            row.axes->setText(qt(join(stated->from, ",")));
        }
        row.axes->setPlaceholderText(automatic == found.end() ? QString() : qt(join(automatic->from, ",")));
        row.axes->setToolTip(tr("A's axes in the order in which B has them, such as 0,3,1,2"));
        row.axes->setEnabled(isStated);
        row.axes->setMaximumWidth(130);
        row.partner->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        row.partner->setMinimumContentsLength(22);
        connect(row.partner, &QComboBox::currentIndexChanged, row.axes,
                [axes = row.axes](int index) { axes->setEnabled(index > 0); });
        addRow({oneLine(qt(printable(name))), row.partner, row.axes});
        rows_.push_back(row);
    }
}

void ComparisonOptionsDialog::accept()
{
    try {
        const std::string tolerance = tolerance_->text().trimmed().toStdString();
        request_.tolerance = parseReal(tolerance);
        if (!tolerance.empty() && !(request_.tolerance >= 0.0 && request_.tolerance <= 1.0))
            fail("The tolerance must be a number from 0 to 1, such as 1e-3.");
        request_.pairs.clear();
        for (const Row& row : rows_) {
            if (const int index = row.partner->currentIndex(); index > 0)
                request_.pairs.push_back(
                    {row.nameInA, row.namesInB[index - 1], parseDims(row.axes->text().toStdString())});
        }
    } catch (const Diagnostic& diagnostic) {
        problem_->setText(qt(diagnostic.cause()));
        problem_->show();
        return;
    }
    request_.samples = toPath(samples_->text());
    request_.listsStructure = structure_->isChecked();
    Q_EMIT chosen(request_);
    QDialog::accept();
}

} // namespace axiscope
