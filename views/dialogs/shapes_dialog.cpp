#include "views/dialogs/shapes_dialog.h"

#include "core/support/text.h"
#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>

namespace axiscope {

ShapesDialog::ShapesDialog(Graph graph, const ShapeBindings& current, QWidget* parent)
    : QDialog(parent), graph_(std::move(graph)), problem_(plainLabel({}, "problem"))
{
    setWindowTitle(tr("Input Shapes and Values"));
    auto* content = new QWidget;
    auto* form = new QFormLayout(content);
    form->setContentsMargins({});
    const auto addRow = [&](const std::string& name, QWidget* field) {
        QLabel* label = plainLabel(qt(printable(name)));
        label->setMinimumWidth(110);
        field->setObjectName(qt(name));
        field->setAccessibleName(label->text());
        form->addRow(label, field);
    };
    const std::set<std::string> symbols = inputSymbols(graph_);
    if (!symbols.empty())
        form->addRow(plainLabel(tr("Give a symbol a value everywhere:"), "muted"));
    for (const std::string& symbol : symbols) {
        auto* value = symbols_[symbol] = new QSpinBox;
        value->setRange(0, std::numeric_limits<int>::max());
        value->setSpecialValueText(tr("open"));
        value->setValue(current.symbols.contains(symbol) ? static_cast<int>(current.symbols.at(symbol)) : 0);
        addRow(symbol, value);
    }
    form->addRow(plainLabel(tr("Give an input a whole shape, such as 1,3,224,224:"), "muted"));
    for (const VariableId id : graph_.body().inputs) {
        const Variable& input = graph_.variable(id);
        auto* shape = shapes_[input.name] = new QLineEdit(
            current.inputs.contains(input.name) ? qt(join(current.inputs.at(input.name), ",")) : QString());
        shape->setPlaceholderText(input.info.shape ? qt(printable(toString(*input.info.shape))) : tr("unknown"));
        addRow(input.name, shape);
    }
    form->addRow(plainLabel(tr("Fix an input to a value, such as 16000, so that branches on it fold:"), "muted"));
    for (const VariableId id : graph_.body().inputs) {
        const Variable& input = graph_.variable(id);
        auto* value = values_[input.name] =
            new QLineEdit(current.values.contains(input.name) ? qt(current.values.at(input.name)) : QString());
        value->setPlaceholderText(tr("any %1").arg(qt(std::string(nameOf(input.info.type)))));
        addRow(input.name, value);
        value->setObjectName(qt(input.name + " value"));
        value->setAccessibleName(tr("Value of %1").arg(value->accessibleName()));
    }

    problem_->hide();
    auto* column = new QVBoxLayout(this);
    for (QWidget* widget : std::initializer_list<QWidget*>{
             scrolling(content),
             plainLabel(tr("These apply to viewing, running and exporting. Save keeps the file's inputs."), "muted"),
             problem_, dialogButtons(this, tr("Apply"))})
        column->addWidget(widget);
    resize(520, heightForWidth(520));
}

void ShapesDialog::accept()
{
    ShapeBindings bindings;
    try {
        for (const auto& [symbol, value] : symbols_) {
            if (value->value() > 0)
                bindings.symbols[symbol] = value->value();
        }
        for (const auto& [name, shape] : shapes_) {
            if (!shape->text().trimmed().isEmpty())
                bindings.inputs[name] = parseDims(shape->text().toStdString());
        }
        for (const auto& [name, value] : values_) {
            if (const QString text = value->text().trimmed(); !text.isEmpty())
                bindings.values[name] = text.toStdString();
        }
        checkBindings(graph_, bindings);
    } catch (const Diagnostic& diagnostic) {
        problem_->setText(qt(diagnostic.what()));
        return problem_->show();
    }
    Q_EMIT chosen(bindings);
    QDialog::accept();
}

} // namespace axiscope
