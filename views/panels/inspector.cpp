#include "views/panels/inspector.h"

#include "core/ir/code_line.h"
#include "core/model/named_problems.h"
#include "core/model/quantized_variable.h"
#include "core/support/text.h"
#include "views/panels/details_delegate.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>

#include <numeric>

namespace axiscope {
namespace {

constexpr int variableRole = Qt::UserRole;
constexpr int attributeRole = Qt::UserRole + 1;
constexpr size_t mostListedVariables = 200;

} // namespace

Inspector::Inspector(QWidget* parent) : QTreeWidget(parent)
{
    setColumnCount(2);
    setHeaderHidden(true);
    setRootIsDecorated(false);

    setTextElideMode(Qt::ElideMiddle);

    new DetailsDelegate(this);
    setStyleSheet("QTreeView { padding: 8px 2px 0 8px; }");
    setAccessibleName(tr("Details"));
    header()->resizeSection(0, 108);

    connect(this, &QTreeWidget::itemActivated, this, [this](QTreeWidgetItem* item) {
        if (const QVariant variable = item->data(0, variableRole); variable.isValid())
            Q_EMIT variableActivated(static_cast<VariableId>(variable.toUInt()));
    });
    for (const auto chosen : {&QTreeWidget::itemClicked, &QTreeWidget::itemActivated})
        connect(this, chosen, this, &Inspector::follow);
    // Queued, since the answer to an edit fills this list anew.
    connect(this, &QTreeWidget::itemChanged, this, [this](QTreeWidgetItem* item) {
        const EditText edit{.attribute = item->data(0, attributeRole).toByteArray().toStdString(),
                            .value = item->text(1).trimmed().toStdString(),
                            .variable = variable_};
        const auto announce = [this, edit, origins = origins_] { Q_EMIT edited(origins, edit); };
        QMetaObject::invokeMethod(this, announce, Qt::QueuedConnection);
    });
}

void Inspector::showSelection(const ModelSnapshot& snapshot, const Selection& selection,
                              const std::optional<Cost>& total, const CostSizes& sizes, const CostReport* report)
{
    const QSignalBlocker blocker(this);
    clear();
    origins_.clear();
    links_.clear();
    variable_ = VariableId::None;
    sizes_ = sizes;
    if (snapshot.isEmpty())
        return;
    const Node* node = snapshot.graph().find(selection.node);
    if (node != nullptr && selection.outline) {
        showLayer(snapshot, selection);
    } else if (node != nullptr) {
        showNode(snapshot, *node);
        addCost(snapshot.costOf(*node));
    } else if (const Variable* variable = snapshot.graph().find(selection.variable)) {
        showVariable(snapshot, *variable);
    } else if (selection.outline || !selection.title.empty()) {
        showGroup(snapshot, selection, report);
    } else {
        showModel(snapshot, total, report);
    }
}

void Inspector::makeEditable(QTreeWidgetItem* row, const std::string& attribute)
{
    row->setFlags(row->flags() | Qt::ItemIsEditable);
    row->setData(0, attributeRole, QByteArray::fromStdString(attribute));
    row->setToolTip(1, tr("Double-click to change it."));
}

void Inspector::showVariable(const ModelSnapshot& snapshot, const Variable& variable)
{
    const Graph& source = snapshot.analysis().source;
    variable_ = variable.id;
    addSection(tr("Variable"));
    QTreeWidgetItem* name = addRow(tr("Name"), variable.name);
    if (source.find(variable.id) != nullptr)
        makeEditable(name, "name");
    addShape(tr("Shape"), {}, shapeLabelOf(snapshot, variable.id));
    addRow(tr("Type"), std::string(nameOf(variable.info.type)));
    const MaybeShape declared = variable.declared ? variable.declared->shape : std::nullopt;
    if (std::ranges::count(source.body().inputs, variable.id) > 0)
        makeEditable(addRow(tr("Declared as"), declared ? spellShape(*declared) : ""), "shape");
    else if (declared)
        addRow(tr("Declared as"), toString(*declared));
    const Node* owner = snapshot.graph().find(snapshot.graph().body(variable.body).owner);
    if (owner != nullptr && std::ranges::count(snapshot.graph().body(variable.body).inputs, variable.id) > 0)
        addRow(tr("Given by"), placeOf(*owner));
    if (const auto quantized = QuantizedVariable::find(snapshot, variable.id)) {
        addSection(tr("Quantization"));
        for (const auto& [title, text] : quantized->details())
            addRow(qt(title), text);
    }
}

void Inspector::showModel(const ModelSnapshot& snapshot, const std::optional<Cost>& total, const CostReport* report)
{
    const Model& model = *snapshot.analysis().model;
    const std::string file = printable(utf8(model.path.filename()));
    addHeading(file.empty() ? "Model" : file, counted(snapshot.graph().nodeCount(), "node"));
    if (report != nullptr) {
        std::vector<size_t> all(report->layers.size());
        std::iota(all.begin(), all.end(), 0);
        addKinds(tr("Share of the model"), *report, all);
    }
    if (!model.properties.empty())
        addSection(tr("File"));
    for (const auto& [key, value] : model.properties)
        addRow(qt(printable(key)), value);
    const Body& main = snapshot.graph().body();
    addSection(tr("Inputs"));
    for (size_t i = 0; i < std::min(main.inputs.size(), mostListedVariables); ++i)
        addVariable(snapshot, std::to_string(i), main.inputs[i]);
    addSection(tr("Outputs"));
    for (size_t i = 0; i < std::min(main.outputs.size(), mostListedVariables); ++i)
        addVariable(snapshot, std::to_string(i), main.outputs[i].variable);
    if (total)
        addCost(*total);
}

void Inspector::showNode(const ModelSnapshot& snapshot, const Node& node)
{
    const auto* source = node.op.as<SourceOperator>();
    const bool isInFile = node.origin == std::vector{node.id};
    addSection(qt(printable(node.op.name())));
    origins_ = node.origin;
    makeEditable(addRow(tr("Name"), labelOf(node)), "name");
    addRow(tr("Operator set"),
           source != nullptr ? fmt::format("{} {}", source->dialect, source->version) : "canonical");
    for (size_t i = 0; i < node.origin.size() && !isInFile; ++i)
        addRow(i == 0 ? tr("From") : QString(), placeOf(snapshot.analysis().source.node(node.origin[i])));
    std::set<std::string> places;
    for (const NodeId origin : node.origin) {
        const Node* made = snapshot.analysis().source.find(origin);
        const std::optional<CodeLine> code = made != nullptr ? codeLineOf(*made) : std::nullopt;
        if (code && places.insert(code->place()).second)
            addRow(places.size() == 1 ? tr("Code") : QString(),
                   std::string(trimmed(code->text + "\n" + code->place())));
    }
    if (const auto problem = problemOf(snapshot, node))
        addRow(tr("Problem"), problem->cause + " " + problem->remedy)
            ->setForeground(1,
                            problem->kind == Problem::Kind::Invalid ? Theme::of(this).error : Theme::of(this).warning);

    addAttributes(snapshot, node);
    if (!node.inputs.empty())
        addSection(tr("Inputs"));
    for (size_t i = 0; i < std::min(node.inputs.size(), mostListedVariables); ++i) {
        const std::string role = snapshot.roleOfInput(node, i);
        addVariable(snapshot, role.empty() ? std::to_string(i) : role, node.inputs[i]);
    }
    addSection(tr("Outputs"));
    for (size_t i = 0; i < std::min(node.outputs.size(), mostListedVariables); ++i)
        addVariable(snapshot, std::to_string(i), node.outputs[i]);
}

void Inspector::addAttributes(const ModelSnapshot& snapshot, const Node& node)
{
    const auto* source = node.op.as<SourceOperator>();
    Attributes attributes = attributesOf(node.op);
    eraseAttribute(attributes, codeLineAttribute);
    if (!attributes.empty() || hasWindowOverride(node.op))
        addSection(tr("Attributes"));
    const bool isInFile = source != nullptr || node.origin == std::vector{node.id};
    const bool hasWindow = snapshot.windowOf(node).has_value();
    for (const Attribute& attribute : attributes) {
        QTreeWidgetItem* row = addRow(qt(printable(attribute.name)), displayAttribute(attribute.value));
        if (!isDisplayedWhole(attribute.value))
            continue;
        // After lowering, an attribute can be traced back if every format or the node's origin has its name.
        const std::string name = !isInFile && hasWindow && attribute.name == "size" ? "kernel" : attribute.name;
        const auto hasIt = [&](NodeId id) {
            return findAttribute(attributesOf(snapshot.analysis().source.node(id).op), name) != nullptr;
        };
        if (isInFile || (hasWindow && findWindowSetting(name)) || std::ranges::any_of(node.origin, hasIt))
            makeEditable(row, name);
    }
    for (const WindowChange& change : source != nullptr ? source->windowOverride : WindowChanges())
        makeEditable(addRow(tr("%1 (edited)").arg(qt(change.name())), change.toString()), change.name());
}

void Inspector::addSection(const QString& title)
{
    auto* item = new QTreeWidgetItem(this, {title});
    item->setFlags(Qt::ItemIsEnabled);
    item->setFirstColumnSpanned(true);
    item->setFont(0, Theme::font(13, QFont::DemiBold));
    item->setTextAlignment(0, Qt::AlignLeft | Qt::AlignBottom);
}

QTreeWidgetItem* Inspector::addRow(const QString& key, const std::string& value)
{
    constexpr size_t longestValue = 4000;
    auto* item =
        new QTreeWidgetItem(this, {key, qt(join(split(value.substr(0, longestValue), '\n'), "\n", printable))});
    item->setForeground(0, Theme::of(this).muted);
    for (const int column : {0, 1}) {
        item->setToolTip(column, plainTip(item->text(column)));
        item->setTextAlignment(column, Qt::AlignLeft | Qt::AlignTop);
    }
    return item;
}

void Inspector::addVariable(const ModelSnapshot& snapshot, const std::string& role, VariableId variable)
{
    if (variable == VariableId::None) {
        addRow(qt(printable(role)), "left out");
        return;
    }
    addShape(qt(printable(role)), printable(snapshot.graph().variable(variable).name),
             shapeLabelOf(snapshot, variable));
}

void Inspector::addShape(const QString& key, const std::string& name, const ShapeLabel& label)
{
    QTreeWidgetItem* row = addRow(key, (name.empty() ? "" : name + "\n") + label.toString());
    if (label.variable != VariableId::None)
        row->setData(0, variableRole, static_cast<uint>(label.variable));
    row->setData(1, ShapeDelegate::shapeRole, QVariant::fromValue(label));
}

void Inspector::addCost(const Cost& cost)
{
    addSection(tr("Cost"));
    const std::string bytes = spellBytes(static_cast<double>(cost.parameterBytes)).toStdString();
    addRow(tr("Parameters"), withThousands(cost.parameters) + (cost.parameters == 0 ? "" : " (" + bytes + ")"));
    const auto addAmount = [this](const QString& key, const Extent& amount, const auto& spell) {
        const std::optional<double> number = sizes_.numberOf(amount);
        addRow(key, number ? spell(*number).toStdString() : "unknown")
            ->setToolTip(1, plainTip(qt(spellAmount(amount))));
    };
    addAmount(tr("Multiply-adds"), cost.multiplyAdds,
              [](double count) { return qt(withThousands(static_cast<int64_t>(count))); });
    addAmount(tr("Activations"), cost.outputBytes, spellBytes);
    if (const std::string sizes = sizes_.usedBy({cost.multiplyAdds, cost.outputBytes}); !sizes.empty())
        addRow(tr("Counted at"), sizes);
}

void Inspector::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy) && currentItem() != nullptr)
        QApplication::clipboard()->setText(currentItem()->text(1));
    else
        QTreeWidget::keyPressEvent(event);
}

} // namespace axiscope
