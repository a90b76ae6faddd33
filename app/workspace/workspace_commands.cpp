#include "app/workspace/workspace_commands.h"

#include "app/document/document.h"
#include "app/workspace/work_states.h"
#include "core/support/protected_files.h"
#include "core/support/text.h"
#include "core/workspace/lessons.h"
#include "core/workspace/work_state.h"
#include "core/workspace/workspace_model.h"
#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"

#include <QFileDialog>
#include <QStandardPaths>

namespace axiscope {

Path samplesFolder()
{
    return toPath(QStandardPaths::writableLocation(QStandardPaths::CacheLocation));
}

/// Filled by the job that opens a workspace, and read once the document has its model.
struct WorkspaceCommands::Arrival {
    Path path;
    Workspace workspace;
    InputChoice inputs;
    std::atomic<std::weak_ptr<const Model>> model;
};

WorkspaceCommands::WorkspaceCommands(Document& document, WorkStates& states, QWidget* window)
    : QObject(window), document_(document), states_(states), window_(window)
{
    for (const auto signal : {&Document::opened, &Document::reloaded})
        connect(&document, signal, this, [this] { stamp_ = stampOfModel(document_.analysis().model->path); });
    connect(&document, &Document::opened, this, &WorkspaceCommands::adopt);
}

void WorkspaceCommands::open(const Path& path)
{
    load(std::filesystem::absolute(path), [path, samples = samplesFolder()] {
        if (path.parent_path() == samples)
            unpackLessons(samples);
        Workspace workspace = readWorkspace(path, samples);
        const auto readsSample = [&](const auto& input) { return input.second.parent_path() == samples; };
        if (workspace.model.parent_path() == samples || std::ranges::any_of(workspace.inputs, readsSample))
            unpackLessons(samples);
        return workspace;
    });
}

void WorkspaceCommands::open(const Workspace& workspace)
{
    load({}, [workspace] { return workspace; });
}

void WorkspaceCommands::load(const Path& path, const std::function<Workspace()>& read)
{
    arrival_ = std::make_shared<Arrival>(path);
    document_.open([read, arrival = arrival_, toolbox = document_.toolbox()](const Progress& progress) {
        const Workspace& workspace = arrival->workspace = read();
        const auto model = openModelOf(workspace, arrival->path, toolbox, progress);
        inFile(utf8(arrival->path), [&] {
            checkBindings(model->graph, workspace.shapes);
            arrival->inputs = {workspace.inputs, workspace.scaling.empty() ? 0 : findScaling(workspace.scaling),
                               workspace.seed};
        });
        arrival->model = model;
        return Opening{model, workspace.shapes, editsOf(model->graph, workspace.firstState().edits)};
    });
}

bool WorkspaceCommands::isArriving() const
{
    return arrival_ && arrival_->model.load().lock() == document_.analysis().model;
}

void WorkspaceCommands::adopt()
{
    if (!isArriving())
        return;
    const Model& model = *document_.analysis().model;
    const auto arrival = std::exchange(arrival_, nullptr);
    workspace_ = arrival->workspace;
    path_ = arrival->path;
    if (!workspace_.text && model.path != workspace_.model)
        Q_EMIT document_.noticed(tr("The model has moved from %1. The one beside the workspace is the same.")
                                     .arg(fromPath(workspace_.model)));
    if (!workspace_.inputs.empty() || workspace_.seed != 0)
        document_.run(arrival->inputs);
    Q_EMIT opened();
    Q_EMIT changed();
}

void WorkspaceCommands::change(const std::function<void(Workspace&)>& change, bool matters)
{
    change(workspace_);
    changes_ += matters ? 1 : 0;
    Q_EMIT changed();
}

void WorkspaceCommands::recover(const Workspace& left)
{
    // Edits alone are the document's to save.
    if (!isInUse() && left.notes.empty())
        return;
    change([&](Workspace& own) {
        own.title = left.title;
        own.notes = left.notes;
        own.text = left.text;
    });
    Q_EMIT recovered();
}

bool WorkspaceCommands::isModified() const
{
    return changes_ != savedChanges_ || !document_.undoStack().isClean();
}

void WorkspaceCommands::save(const std::function<void()>& done)
{
    Path proposed = !path_.empty() ? path_ : (document_.path() / "").parent_path();
    if (proposed.parent_path() == samplesFolder())
        proposed = proposed.filename();
    proposed = std::filesystem::absolute(proposed).replace_extension(workspaceExtension);
    auto* dialog = new QFileDialog(window_, tr("Save the Workspace"), fromPath(proposed.parent_path()),
                                   tr("Workspace (*.axiscope)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(qt(workspaceExtension));
    dialog->selectFile(fromPath(proposed.filename()));
    connect(dialog, &QFileDialog::fileSelected, this, [this, done](const QString& chosen) {
        try {
            // Under another ending it would not open as a workspace, and might replace the model.
            if (!isWorkspace(toPath(chosen)))
                throw Diagnostic("A workspace's name must end in .axiscope.", "Choose another name.");
            saveTo(toPath(chosen), done);
        } catch (const Diagnostic& diagnostic) {
            Q_EMIT document_.failed(qt(diagnostic.what()));
        }
    });
    dialog->open();
}

void WorkspaceCommands::saveTo(const Path& path, const std::function<void()>& done)
{
    const Model& model = *document_.analysis().model;
    const InputChoice& inputs = document_.inputChoice();
    const Workspace saved{.title = workspace_.title,
                          .model = workspace_.text ? Path() : model.path,
                          .text = workspace_.text,
                          .reading = model.options,
                          .shapes = document_.bindings(),
                          .inputs = inputs.files,
                          .scaling = std::string(inputs.scaling == 0 ? "" : imageScalings[inputs.scaling].name),
                          .seed = inputs.seed,
                          .state = states_.present(),
                          .notes = workspace_.notes};
    const auto writer = [saved, path, own = path_, stamp = stamp_, samples = samplesFolder(),
                         formats = document_.toolbox().formats](const Progress& progress) {
        Workspace hashed = saved;
        if (!saved.text) {
            hashed.hash = hashOfModel(saved.model, progress);
            if (stampOfModel(saved.model) != stamp)
                throw Diagnostic("The model's file has changed since it was read, so the edits may not fit it.",
                                 "Reload it (Ctrl+R), and save the workspace again.")
                    .inFile(utf8(saved.model));
            hashed.weightsHash = hashOfWeights(saved.model, formats, saved.reading, progress);
        }
        const RewrittenFiles inPlace({own});
        writeWorkspace(hashed, path, samples);
        return std::vector<std::string>();
    };
    document_.write(path, writer, [this, path, done, changes = changes_, edits = document_.edits()] {
        path_ = path;
        savedChanges_ = changes;
        if (edits == document_.edits())
            document_.undoStack().setClean();
        Q_EMIT changed();
        done();
    });
}

void WorkspaceCommands::whenSafeToLeave(const std::function<void()>& proceed)
{
    if (!isModified())
        return proceed();
    askAboutUnsaved(
        window_, tr("Unsaved Workspace"), tr("This workspace has changes that are not saved."),
        [this, proceed] { save(proceed); }, proceed);
}

} // namespace axiscope
