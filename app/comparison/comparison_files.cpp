#include "app/comparison/comparison_files.h"

#include "app/commands/file_dialogs.h"
#include "app/comparison/comparison_document.h"
#include "app/comparison/repaired_model.h"
#include "app/document/document.h"
#include "core/formats/arrays/tensor_files.h"
#include "views/compare/options_dialog.h"
#include "views/compare/report_page.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/run_dialog.h"
#include "views/qt_text.h"

namespace axiscope {

ComparisonFiles::ComparisonFiles(ComparisonDocument& document, QWidget* tab)
    : QObject(tab), document_(document), tab_(tab), writes_(new WriteQueue(this))
{
    connect(writes_, &WriteQueue::failed, this, &ComparisonFiles::failed);
}

bool ComparisonFiles::isWriting() const
{
    return writes_->isBusy();
}

void ComparisonFiles::fill(size_t side, const SlotSource& source)
{
    if (side == ComparisonDocument::A)
        return document_.fill(side, source);
    whenSafeToLeave([this, side, source] { document_.fill(side, source); });
}

void ComparisonFiles::swap()
{
    whenSafeToLeave([this] { document_.swap(); });
}

void ComparisonFiles::readAgain()
{
    whenSafeToLeave([this] { document_.readAgain(); });
}

void ComparisonFiles::askAndFill(size_t side, bool isFolder)
{
    const Path& neighbour = document_.slot(document_.slot(side).isEmpty() ? 1 - side : side).source().path;
    QFileDialog* dialog = newFileDialog(
        tab_, side == ComparisonDocument::A ? tr("Compare: the Original (A)") : tr("Compare: the Conversion (B)"),
        neighbour);
    dialog->setFileMode(isFolder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    if (!isFolder)
        dialog->setNameFilters(modelFilters(document_.b().document().toolbox(), {".npz"}));
    // Queued, so that this dialog has closed before a question opens.
    connect(
        dialog, &QFileDialog::fileSelected, this, [this, side](const QString& path) { fill(side, {toPath(path)}); },
        Qt::QueuedConnection);
    dialog->open();
}

void ComparisonFiles::askForInputs(const InputChoice& proposed)
{
    const auto model = document_.a() ? document_.a() : document_.b().document().sharedAnalysis();
    auto* dialog = new RunDialog(ModelSnapshot(model), proposed, tab_);
    connect(dialog, &RunDialog::chosen, this, [this](const InputChoice& choice) {
        ComparisonRequest request = document_.request();
        request.inputs = choice;
        document_.setRequest(request);
    });
    openDialog(dialog);
}

void ComparisonFiles::askForOptions()
{
    const compare::Comparison blank{document_.a(), document_.b().document().sharedAnalysis()};
    auto* dialog = new ComparisonOptionsDialog(document_.comparison() ? *document_.comparison() : blank,
                                               document_.request(), tab_);
    connect(dialog, &ComparisonOptionsDialog::chosen, &document_, &ComparisonDocument::setRequest);
    openDialog(dialog);
}

void ComparisonFiles::whenSafeToLeave(const std::function<void()>& proceed)
{
    if (!document_.b().isModified())
        return proceed();
    askAboutUnsaved(
        tab_, tr("Unsaved Changes"), tr("B has repairs or edits that are not saved."),
        [this, proceed] { askAndSaveModel(proceed); }, proceed);
}

void ComparisonFiles::askForNewFile(const QString& title, const std::string& ending,
                                    const std::function<void(const Path&)>& chosen)
{
    const Path model = (document_.slot(ComparisonDocument::B).source().path / "").parent_path();
    const std::string stem = utf8(model.stem());
    QFileDialog* dialog = newFileDialog(tab_, title, model);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(QFileInfo(qt(ending)).suffix());
    dialog->selectFile(qt((stem.ends_with("-repaired") ? stem.substr(0, stem.rfind('-')) : stem) + ending));
    connect(dialog, &QFileDialog::fileSelected, this, [chosen](const QString& path) { chosen(toPath(path)); });
    dialog->open();
}

void ComparisonFiles::askAndSaveModel(const std::function<void()>& then)
{
    if (!document_.b().isOpen())
        return;
    const Document& b = document_.b().document();
    const Model& model = *b.analysis().model;
    const std::string extension =
        model.format.isSourceOnly ? b.toolbox().targets.front().extension : utf8(model.path.extension());
    askForNewFile(tr("Save B with Its Changes"), "-repaired" + extension,
                  [this, then](const Path& path) { saveModel(path, then); });
}

void ComparisonFiles::saveModel(const Path& path, const std::function<void()>& then)
{
    const RepairedModel& b = document_.b();
    if (!b.isOpen())
        return Q_EMIT failed(tr("B is being read again, so %1 was not written.").arg(fromPath(path)));
    const auto stateOfB = [&b] { return std::pair(b.document().analysis().model, b.document().edits()); };
    const NamedTensors inputs = document_.hasVerdict() ? document_.comparison()->inputsOfB : NamedTensors();
    writes_->add(b.writerTo(path, inputs), [=, this, saved = stateOfB()](const std::vector<std::string>& notices) {
        // B may have changed meanwhile.
        const bool isCurrent = document_.b().isOpen() && saved == stateOfB();
        if (isCurrent)
            document_.adoptSaved(path);
        Q_EMIT noticed(tr("Saved as %1. %2").arg(fromPath(path), qt(join(notices, " "))).trimmed());
        if (isCurrent && then && notices.empty())
            QMetaObject::invokeMethod(this, then, Qt::QueuedConnection);
    });
}

void ComparisonFiles::askAndSaveReport(const compare::Comparison& verdict)
{
    askForNewFile(tr("Save the Report"), "-comparison.html",
                  [this, verdict](const Path& path) { saveReport(verdict, path); });
}

void ComparisonFiles::saveReport(const compare::Comparison& verdict, const Path& path)
{
    write(path, [verdict, path](const Progress& progress) { writeFile(path, reportPageOf(verdict, progress)); });
}

void ComparisonFiles::askAndSaveWitness()
{
    askForNewFile(tr("Save Inputs on Which the Outputs Differ"), "-witness.npz",
                  [this, witness = document_.comparison()->witness](const Path& path) {
                      write(path, [path, witness](const Progress&) { writeNpz(path, witness); });
                  });
}

void ComparisonFiles::askAndSaveValues(const Tensor& values)
{
    askForNewFile(tr("Save the Values"), "-values.npy", [this, values](const Path& path) {
        write(path, [path, values](const Progress&) { writeNpy(path, values); });
    });
}

void ComparisonFiles::write(const Path& path, const std::function<void(const Progress&)>& writer)
{
    const auto work = [writer](const Progress& progress) {
        writer(progress);
        return std::vector<std::string>();
    };
    writes_->add(work, [this, path](const std::vector<std::string>&) {
        Q_EMIT noticed(tr("Saved as %1.").arg(fromPath(path)));
    });
}

} // namespace axiscope
