#include "app/commands/run_commands.h"

#include "app/document/document.h"
#include "app/panels/command_list.h"
#include "app/panels/panels.h"
#include "app/panels/shown_model.h"
#include "views/banner.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/run_dialog.h"
#include "views/dialogs/shapes_dialog.h"
#include "views/qt_text.h"

#include <QMenu>

namespace axiscope {

RunCommands::RunCommands(ShownModel& shown, Panels& panels, Banner& banner, QWidget* window)
    : QObject(window), shown_(shown), panels_(panels), banner_(banner), window_(window)
{
    connect(&shown, &ShownModel::traceChanged, this, &RunCommands::showTrace);
}

QAction* RunCommands::addActions(CommandList& commands, QMenu* menu)
{
    QAction* plain =
        commands.add(menu, "run", tr("&Run"), Qt::Key_F5, [this] { run(shown_.document().inputChoice()); });
    commands.add(menu, "runWith", tr("Run &With…"), Qt::SHIFT | Qt::Key_F5,
                 [this] { askForInputs(shown_.document().inputChoice()); });
    commands.add(menu, "inputShapes", tr("Input &Shapes and Values…"), Qt::CTRL | Qt::Key_I,
                 [this] { askForShapes(); });
    return plain;
}

void RunCommands::run(const InputChoice& choice)
{
    awaitsRun_ = true;
    shown_.document().run(choice);
}

void RunCommands::askForInputs(const InputChoice& proposed)
{
    auto* dialog = new RunDialog(shown_.document().snapshot(), proposed, window_);
    connect(dialog, &RunDialog::chosen, this, &RunCommands::run);
    openDialog(dialog);
}

void RunCommands::askForShapes()
{
    Document& document = shown_.document();
    auto* dialog = new ShapesDialog(document.analysis().model->graph, document.bindings(), window_);
    connect(dialog, &ShapesDialog::chosen, &document, &Document::bind);
    openDialog(dialog);
}

void RunCommands::showTrace()
{
    const auto& trace = shown_.document().trace();
    if ((trace || shown_.isConcealing()) && banner_.message() == message_)
        banner_.hide();
    if (!trace || shown_.isConcealing())
        return;
    const bool hasNaN = trace->firstNaN != VariableId::None;
    const Variable* culprit = trace->graph.find(hasNaN ? trace->firstNaN : trace->firstInfinity);
    const Node* producer = culprit == nullptr ? nullptr : trace->graph.find(culprit->producer);
    if (!trace->failure.empty()) {
        banner_.showError(message_ = tr("The run stopped at %1").arg(qt(trace->failure)));
    } else if (culprit != nullptr) {
        const QString place = qt(producer != nullptr ? placeOf(*producer) : "the input " + quote(culprit->name));
        message_ = (hasNaN ? tr("The first NaN comes from %1.") : tr("The first infinity comes from %1.")).arg(place);
        banner_.showNotice(message_);
    }
    if (!std::exchange(awaitsRun_, false))
        return;
    // The window's picture shows the run's numbers too.
    if (producer != nullptr || !panels_.inFront().contains("window"))
        panels_.raise("values");
    if (producer != nullptr)
        shown_.canvas().goToOrigin(producer->origin.front());
    Q_EMIT shown_.selectionChanged();
}

} // namespace axiscope
