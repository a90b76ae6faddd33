#include "app/commands/export_commands.h"

#include "app/commands/demo_server.h"
#include "app/commands/file_commands.h"
#include "app/panels/command_list.h"
#include "views/banner.h"
#include "views/convert/target_picker.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/export_dialog.h"
#include "views/qt_text.h"

#include <QDesktopServices>
#include <QMenu>

namespace axiscope {

ExportCommands::ExportCommands(Document& document, FileCommands& files, Banner& banner, QWidget* tab)
    : QObject(tab),
      document_(document),
      files_(files),
      banner_(banner),
      tab_(tab),
      picker_(new TargetPicker(document.toolbox().exportTargets())),
      demos_(new DemoServer(this)),
      other_(picker_->target().name)
{
    connect(picker_, &TargetPicker::chosen, this, [this] { choose(picker_->target()); });
    connect(picker_, &TargetPicker::exportRequested, this, [this] { askToExport(picker_->target(), true); });
    for (const auto changed : {&Document::opened, &Document::historyChanged})
        connect(&document, changed, this, &ExportCommands::showChoice);
    // The backend's passes may have failed, or been cancelled.
    connect(&document, &Document::idle, this, &ExportCommands::showChoice);
}

QWidget* ExportCommands::picker() const
{
    return picker_;
}

void ExportCommands::addActions(CommandList& commands, QMenu* menu)
{
    for (const bool isCode : {false, true}) {
        menu->addSection(isCode ? tr("As code, after all passes") : tr("As a model, at this step"));
        for (const Target& target : document_.toolbox().exportTargets()) {
            if (target.isCode == isCode)
                commands.add(menu, ("export-" + target.name).c_str(), qt(target.title) + "…", {},
                             [this, target] { askToExport(target, false); });
        }
    }
}

void ExportCommands::choose(const Target& target)
{
    if (!target.backend)
        other_ = target.name;
    if (target.backend || !document_.pipeline()->backend.empty() || document_.isUpdating())
        prepareFor(target.backend ? target.name : "");
}

void ExportCommands::prepareFor(const std::string& backend)
{
    document_.changePipeline([&](Pipeline& pipeline) {
        pipeline.prepareFor(backend, document_.toolbox().backendPasses(backend, options_));
    });
}

void ExportCommands::showChoice()
{
    if (document_.isOpen())
        picker_->setTarget(document_.pipeline()->backend.empty() ? other_ : document_.pipeline()->backend);
}

void ExportCommands::setOptions(const ExportOptions& options)
{
    if (std::exchange(options_, options).maxTextureSize == options.maxTextureSize)
        return;
    if (!document_.pipeline()->backend.empty())
        prepareFor(document_.pipeline()->backend);
    Q_EMIT optionsChanged();
}

void ExportCommands::askToExport(const Target& target, bool isAfterPasses)
{
    const bool hasOpenSizes = hasOpenInputs(document_.analysis());
    if (!target.isCode && !isAfterPasses && !hasOpenSizes)
        return askWhere({target});
    auto* dialog = new ExportDialog(target, options_, isAfterPasses, document_.cursor().position == 0, tab_);
    const auto request = [dialog, target] {
        return ExportRequest{target, dialog->options(), dialog->isAfterPasses(), dialog->sizes()};
    };
    connect(dialog, &QDialog::accepted, this, [this, request] {
        setOptions(request().options);
        askWhere(request());
    });
    if (hasOpenSizes) {
        auto* trying = new Job(tr("Trying the sizes"), dialog);
        const auto propose = [dialog, trying, request, exporter = document_.exporter()] {
            dialog->awaitSizes();
            trying->start([exporter, asked = request()](
                              const Progress& progress) { return exporter.proposeSizes(asked, progress); },
                          [dialog](const SizeProposal& proposal) { dialog->showSizes(proposal); });
        };
        connect(dialog, &ExportDialog::graphChosen, trying, propose);
        connect(dialog, &ExportDialog::trialWanted, trying, [dialog, trying, request, exporter = document_.exporter()] {
            trying->start([exporter, asked = request()](
                              const Progress& progress) { return exporter.obstacleTo(asked, progress); },
                          [dialog](const std::string& obstacle) { dialog->endTrial(qt(obstacle)); });
        });
        connect(trying, &Job::failed, dialog, &ExportDialog::endTrial);
        connect(trying, &Job::stopped, dialog, &QDialog::reject);
        connect(dialog, &QDialog::rejected, trying, &Job::cancel);
        propose();
    }
    openDialog(dialog);
}

void ExportCommands::askWhere(const ExportRequest& request)
{
    files_.askWhereToExport(request.target, [this, request](const Path& path) {
        const auto write = [exporter = document_.exporter(), request, path](const Progress& progress) {
            std::vector<std::string> notices = exporter.write(request, path, progress);
            if (const std::string fixed = describeFixed(request.sizes); !fixed.empty())
                notices.insert(notices.begin(), tr("It is fixed to %1.").arg(qt(fixed)).toStdString());
            return notices;
        };
        document_.write(path, write, [this, target = request.target, path] {
            // The buttons join the notice, which comes next.
            connect(
                &document_, &Document::written, this, [this, target, path] { offer(target, path); },
                Qt::SingleShotConnection);
        });
    });
}

void ExportCommands::offer(const Target& target, const Path& written)
{
    const QString folder =
        fromPath(std::filesystem::absolute(target.extension.empty() ? written : written.parent_path() / "."));
    const auto open = [this](const QUrl& url) {
        if (!QDesktopServices::openUrl(url))
            banner_.showError(tr("No program was found to open %1").arg(url.toString()));
    };
    banner_.offer("openFolder", tr("Open the Folder"),
                  [open, folder] { open(QUrl::fromLocalFile(QDir::cleanPath(folder))); });
    if (!target.isCode)
        return;
    banner_.offer("openDemo", tr("Run the Demo"), [this, open, folder] {
        const QUrl page = demos_->serve(folder);
        if (page.isEmpty())
            return banner_.showError(tr("The demo's server could not start. Run \"python3 -m http.server\" in %1, and "
                                        "open the address that it prints.")
                                         .arg(folder));
        banner_.append(tr("Until this tab closes, this computer's browsers find the demo at %1").arg(page.toString()));
        open(page);
    });
}

} // namespace axiscope
