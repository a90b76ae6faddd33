#include "app/commands/edit_commands.h"

#include "app/document/document.h"
#include "app/panels/command_list.h"
#include "app/panels/inspector_panels.h"
#include "app/panels/panels.h"
#include "app/panels/shown_model.h"
#include "core/edits/carried_edits.h"
#include "core/model/edit_effect.h"
#include "core/support/text.h"
#include "views/canvas/canvas.h"
#include "views/dialogs/change_dialog.h"
#include "views/panels/edits_panel.h"
#include "views/panels/inspector.h"
#include "views/panels/window_panel.h"
#include "views/qt_text.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QMenu>

namespace axiscope {
namespace {

/// A larger model is run with and without the edits only once the user has run it.
constexpr int64_t mostMultiplyAddsUnasked = 5'000'000'000;
constexpr int64_t mostBytesUnasked = 500'000'000;

std::vector<Edit> editsFor(const std::vector<NodeId>& nodes, const WindowChanges& changes)
{
    std::vector<Edit> edits;
    for (const NodeId node : nodes) {
        for (const WindowChange& change : changes)
            edits.push_back({node, change});
    }
    return edits;
}

QInputDialog* newInputDialog(QWidget* window, const QString& title, const QString& question)
{
    auto* dialog = new QInputDialog(window);
    dialog->setWindowTitle(title);
    // It holds names from the model, and its label would read markup and shortcuts.
    dialog->setLabelText("<p>" + QString(question).replace('&', "&&").toHtmlEscaped() + "</p>");
    return dialog;
}

} // namespace

EditCommands::EditCommands(ShownModel& shown, Panels& panels, const InspectorPanels& inspector, QWidget* window)
    : QObject(window),
      shown_(shown),
      document_(shown.document()),
      canvas_(shown.canvas()),
      windowPanel_(inspector.window()),
      panels_(panels),
      list_(new EditsPanel),
      window_(window),
      reading_(new Job(tr("Reading the values"), this)),
      reverting_(new Job(tr("Reverting"), this)),
      measuring_(new Job(tr("Measuring the edits' effect"), this))
{
    panels.add("edits", tr("Edits"), list_, PanelPlace::BelowRight);
    connect(list_, &EditsPanel::revertRequested, this, &EditCommands::revert);
    connect(list_, &EditsPanel::nodeChosen, &canvas_, &Canvas::goToOrigin);
    connect(list_, &EditsPanel::saveRequested, this, &EditCommands::saveRequested);
    connect(&windowPanel_, &WindowPanel::changeChosen, this, &EditCommands::change);
    connect(&windowPanel_, &WindowPanel::changePreviewed, this,
            [this](const NodeIds& origins, const WindowChanges& changes) {
                if (origins.size() == 1)
                    document_.preview(editsFor(origins, changes));
            });
    connect(&windowPanel_, &WindowPanel::previewCancelled, this, [this] { document_.preview({}); });
    connect(&windowPanel_, &WindowPanel::applyToOthersRequested, this, &EditCommands::changeMany);
    connect(&windowPanel_, &WindowPanel::movePaddingOutRequested, this,
            [this](const NodeIds& origins) { act(origins, MovePadding::Out); });
    connect(&windowPanel_, &WindowPanel::movePaddingInRequested, this,
            [this](const NodeIds& origins) { act(origins, MovePadding::In); });
    connect(&windowPanel_, &WindowPanel::noticed, &document_, &Document::noticed);
    connect(&windowPanel_, &WindowPanel::failed, &document_, &Document::failed);
    connect(&inspector.details(), &Inspector::edited, this, [this](const NodeIds& origins, const EditText& edit) {
        if (edit.variable != VariableId::None)
            return document_.edit(edit);
        withOrigin(origins, [this, edit](NodeId id) { document_.edit({id, edit.attribute, edit.value}); });
    });
    for (const Job* job : {reading_, reverting_})
        connect(job, &Job::failed, &document_, &Document::failed);
    connect(&document_, &Document::snapshotChanged, this, &EditCommands::showEdits);
    connect(&shown, &ShownModel::snapshotChanged, this, [this](bool moved) {
        // An edit may arrive together with a step.
        if (!lister_ && (!moved || measured_.lock() != document_.sharedAnalysis()))
            measure();
    });
    connect(&document_, &Document::traceChanged, this, [this] { document_.trace() ? measure() : void(); });
}

QList<QAction*> EditCommands::addActions(CommandList& commands, QMenu* menu)
{
    const auto hasNode = [this] { return selectedNode() != nullptr; };
    const auto hasWindow = [this] {
        return selectedNode() != nullptr && canvas_.shownSnapshot().windowOf(*selectedNode());
    };
    const auto hasName = [this] {
        return selectedNode() != nullptr || canvas_.selection().variable != VariableId::None;
    };
    const auto movePadding = [this](MovePadding way) { return [this, way] { act(selectedWindows(), way); }; };
    return {
        commands.add(
            menu, "changeAttribute", tr("Change an &Attribute…"), Qt::ALT | Qt::Key_Return,
            [this] { changeMany(selectedOrigins(), {}); }, hasNode),
        commands.add(
            menu, "rename", tr("Rena&me…"), {}, [this] { rename(); }, hasName),
        commands.add(
            menu, "bypass", tr("&Bypass"), {}, [this] { act(selectedOrigins(), Bypass()); }, hasNode),
        commands.add(
            menu, "replaceConstant", tr("Replace a &Constant…"), {}, [this] { replaceConstant(); }, hasName),
        commands.add(menu, "reshapeInput", tr("Change an Input's &Shape…"), {}, [this] { reshapeInput(); }),
        commands.add(
            menu, "outputSize", tr("Pad for an Output Si&ze…"), {}, [this] { askForOutputSize(); }, hasWindow),
        commands.add(menu, "padOut", tr("Move the Padding &Out into a Pad"), {}, movePadding(MovePadding::Out),
                     hasWindow),
        commands.add(menu, "padIn", tr("Move the Pad Before It &In"), {}, movePadding(MovePadding::In), hasWindow),
    };
}

void EditCommands::listAs(const std::string& noun, Lister lister)
{
    noun_ = noun;
    lister_ = std::move(lister);
    showEffect({}, false);
}

const Graph& EditCommands::source() const
{
    return document_.analysis().source;
}

const Node* EditCommands::selectedNode() const
{
    // The canvas holds the same nodes as this copy of its snapshot.
    const ModelSnapshot snapshot = canvas_.shownSnapshot();
    return snapshot.isEmpty() ? nullptr : snapshot.graph().find(canvas_.selection().node);
}

EditCommands::NodeIds EditCommands::selectedOrigins() const
{
    return selectedNode() != nullptr ? selectedNode()->origin : NodeIds();
}

EditCommands::NodeIds EditCommands::selectedWindows() const
{
    return selectedNode() != nullptr ? canvas_.shownSnapshot().windowOrigins(*selectedNode()) : NodeIds();
}

VariableIds EditCommands::selectedConstants() const
{
    VariableIds candidates{canvas_.selection().variable};
    for (const NodeId id : selectedOrigins()) {
        if (const Node* origin = source().find(id))
            std::ranges::copy(origin->inputs.empty() ? origin->outputs : origin->inputs,
                              std::back_inserter(candidates));
    }
    const ModelSnapshot snapshot(document_.sharedAnalysis());
    VariableIds constants;
    for (const VariableId id : candidates) {
        if (source().find(id) != nullptr && snapshot.weight(id) != nullptr && std::ranges::count(constants, id) == 0)
            constants.push_back(id);
    }
    return constants;
}

void EditCommands::ask(QDialog* dialog)
{
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    // The answer would name nodes of a model that is gone.
    for (const auto renewed : {&Document::opened, &Document::reloaded, &Document::replaced})
        connect(&document_, renewed, dialog, &QDialog::reject);
    dialog->open();
}

void EditCommands::withOrigin(const NodeIds& origins, const std::function<void(NodeId)>& proceed)
{
    NodeIds known = origins;
    std::erase_if(known, [this](NodeId id) { return source().find(id) == nullptr; });
    if (known.size() == 1)
        return proceed(known.front());
    document_.preview({});
    if (known.empty()) {
        Q_EMIT document_.failed(tr("A pass has made this, and no node of the file has such a setting. Go back to the "
                                   "source, and change the nodes that it came from."));
        return;
    }
    QStringList places;
    for (const NodeId id : known)
        places << qt(placeOf(source().node(id)));
    askForItem(tr("Choose the Node"), tr("This comes from several nodes of the file. Change:"), places,
               [this, known, proceed](size_t index) {
                   // An undo that was still under way may have taken the node away.
                   if (source().find(known[index]) != nullptr)
                       proceed(known[index]);
               });
}

void EditCommands::askForItem(const QString& title, const QString& question, const QStringList& items,
                              const std::function<void(size_t)>& proceed)
{
    if (items.size() == 1)
        return proceed(0);
    // Numbers tell apart items that read alike.
    QStringList numbered;
    for (const QString& item : items)
        numbered << QString("%1. %2").arg(numbered.size() + 1).arg(item);
    QInputDialog* dialog = newInputDialog(window_, title, question);
    dialog->setOption(QInputDialog::UseListViewForComboBoxItems);
    dialog->setComboBoxItems(numbered);
    dialog->setTextValue(numbered.front());
    connect(dialog, &QInputDialog::textValueSelected, this, [numbered, proceed](const QString& item) {
        if (numbered.contains(item))
            proceed(static_cast<size_t>(numbered.indexOf(item)));
    });
    ask(dialog);
}

void EditCommands::askForText(const QString& title, const QString& question, const std::string& proposed,
                              const EditText& edit)
{
    QInputDialog* dialog = newInputDialog(window_, title, question);
    dialog->setTextValue(qt(proposed));
    connect(dialog, &QInputDialog::textValueSelected, this, [this, edit, proposed](const QString& text) {
        EditText answered = edit;
        answered.value = text.trimmed().toStdString();
        if (answered.value != proposed)
            document_.edit(answered);
    });
    ask(dialog);
}

void EditCommands::act(const NodeIds& origins, const EditAction& action)
{
    withOrigin(origins, [this, action](NodeId id) { document_.editAll({{id, action}}); });
}

void EditCommands::change(const NodeIds& origins, const WindowChanges& changes)
{
    withOrigin(origins, [this, changes](NodeId id) { document_.editAll(editsFor({id}, changes)); });
}

void EditCommands::changeMany(const NodeIds& origins, const WindowChanges& changes)
{
    withOrigin(origins, [this, changes](NodeId id) {
        auto* dialog = new ChangeDialog(ModelSnapshot(document_.sharedAnalysis()), id, changes, window_);
        connect(dialog, &ChangeDialog::chosen, this, [this](const NodeIds& nodes, const WindowChanges& chosen) {
            document_.editAll(editsFor(nodes, chosen));
        });
        connect(dialog, &ChangeDialog::typed, this,
                [this](const NodeIds& nodes, const std::string& attribute, const std::string& value) {
                    std::vector<EditText> edits;
                    for (const NodeId node : nodes)
                        edits.push_back({node, attribute, value});
                    document_.editAsTyped(edits);
                });
        ask(dialog);
    });
}

void EditCommands::rename()
{
    const auto askForName = [this](const std::string& name, const EditText& edit) {
        askForText(tr("Rename"), tr("The new name:"), name, edit);
    };
    if (const Variable* variable = source().find(canvas_.selection().variable);
        variable != nullptr && selectedNode() == nullptr)
        return askForName(variable->name, {.attribute = "name", .variable = variable->id});
    withOrigin(selectedOrigins(), [this, askForName](NodeId id) { askForName(source().node(id).name, {id, "name"}); });
}

void EditCommands::askForOutputSize()
{
    withOrigin(selectedWindows(), [this](NodeId id) {
        const auto placed = ModelSnapshot(document_.sharedAnalysis()).windowOf(source().node(id));
        if (placed)
            askForText(tr("Pad for an Output Size"),
                       tr("The output's extents on %1:").arg(qt(join(placed->names, ", "))),
                       shown_.isConcealing() ? std::string() : spellShape(placed->output), {id, "output_size"});
    });
}

void EditCommands::reshapeInput()
{
    VariableIds inputs = source().body().inputs;
    if (std::ranges::count(inputs, canvas_.selection().variable) > 0)
        inputs = {canvas_.selection().variable};
    QStringList names;
    for (const VariableId input : inputs)
        names << qt(printable(source().variable(input).name));
    if (inputs.empty())
        return Q_EMIT document_.failed(tr("The model has no inputs."));
    askForItem(tr("Change an Input's Shape"), tr("The input:"), names, [this, inputs, names](size_t index) {
        askForText(
            tr("Change an Input's Shape"),
            tr("The shape that is saved for %1. A word is an open extent:").arg(names[static_cast<qsizetype>(index)]),
            spellShape(source().info(inputs[index]).shape.value_or(Shape())),
            {.attribute = "shape", .variable = inputs[index]});
    });
}

void EditCommands::replaceConstant()
{
    const VariableIds constants = selectedConstants();
    if (constants.empty())
        return Q_EMIT document_.failed(tr("In the file, this reads no constant."));
    QStringList names;
    for (const VariableId id : constants)
        names << qt(printable(source().variable(id).name) + "   " +
                    toString(source().info(id).shape.value_or(Shape())));
    askForItem(tr("Replace a Constant"), tr("The constant:"), names,
               [this, constants](size_t index) { askForValues(constants[index]); });
}

void EditCommands::askForValues(VariableId constant)
{
    if (source().find(constant) == nullptr)
        return;
    const std::string name = source().variable(constant).name;
    auto* dialog = new QFileDialog(window_, tr("Values for %1").arg(qt(printable(name))),
                                   fromPath(document_.path().parent_path()), tr("Tensors (*.npy *.npz *.pb)"));
    dialog->setFileMode(QFileDialog::ExistingFile);
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, constant, name, model = document_.analysis().model](const QString& chosen) {
                reading_->start(
                    [path = toPath(chosen), name](const Progress&) { return ReplaceValues::from(path, name); },
                    [this, constant, model](const ReplaceValues& values) {
                        if (model == document_.analysis().model)
                            document_.editAll({{.action = values, .variable = constant}});
                    });
            });
    ask(dialog);
}

void EditCommands::showEdits()
{
    if (document_.isPreviewing())
        return;
    listed_ = document_.shownEdits();
    std::vector<ListedEdit> entries = listEdits(document_.unedited(), document_.sharedAnalysis(), listed_);
    if (lister_)
        entries = lister_(entries);
    list_->showEdits(entries, noun_);
    panels_.setSuitable("edits", !entries.empty());
}

void EditCommands::revert(const std::set<size_t>& indices)
{
    const auto work = [edits = listed_, indices, unedited = document_.unedited(),
                       dialects = document_.toolbox().dialects](const Progress&) {
        return withoutEdits(edits, indices, unedited->source, dialects);
    };
    reverting_->start(work, [this, edits = listed_](const CarriedEdits& rest) {
        if (edits != document_.edits())
            return;
        document_.setEdits(rest.kept, tr("reverting an edit"));
        if (!rest.dropped.empty())
            Q_EMIT document_.noticed(tr("These edits depended on it, and were reverted too:\n") +
                                     qt(join(rest.dropped, "\n")));
    });
}

void EditCommands::measure()
{
    measuring_->cancel();
    const auto unedited = document_.unedited();
    const auto edited = document_.sharedAnalysis();
    measured_ = edited;
    if (shown_.isConcealing() || edited == unedited) {
        canvas_.setEdits({}, {});
        return showEffect({}, false);
    }
    NodeIds origins;
    for (const Edit& edit : document_.edits()) {
        origins.push_back(edit.node);
        std::ranges::copy(edited->source.readers(edit.variable), std::back_inserter(origins));
    }
    canvas_.setEdits(ModelSnapshot(unedited), std::move(origins));
    const EditEffect effect = effectOnShapes(*unedited, *edited);
    std::vector<std::string> lines = describe(effect, *edited);
    const Cost& cost = document_.totalCost();
    const bool isSmall = cost.parameterBytes <= mostBytesUnasked &&
                         (!cost.multiplyAdds.isNumber() || cost.multiplyAdds.number() <= mostMultiplyAddsUnasked);
    const bool canRun = effect.broken.empty() && !document_.isPreviewing();
    if (canRun && !isSmall && !document_.trace())
        lines.push_back(tr("Run the model (F5) to compare its values too.").toStdString());
    showEffect(lines, !effect.broken.empty());
    if (!canRun || (!isSmall && !document_.trace()))
        return;
    const auto work = [unedited, edited, inputs = document_.inputChoice()](const Progress& progress) {
        return describe(effectOnValues(*unedited, *edited, loadInputs(ModelSnapshot(edited), inputs), progress),
                        *edited);
    };
    measuring_->start(work, [this](const std::vector<std::string>& measured) { showEffect(measured, false); });
}

void EditCommands::showEffect(const std::vector<std::string>& lines, bool breaksModel)
{
    list_->showEffect(qt(join(lines, "\n")), breaksModel);
}

} // namespace axiscope
