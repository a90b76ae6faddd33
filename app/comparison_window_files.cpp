// The comparison window's dealings with files: reading the two models, and saving the repaired one and the results.
#include "app/commands/file_commands.h"
#include "app/comparison_window.h"
#include "app/document/document.h"
#include "app/document/file_watch.h"
#include "core/compare/dump.h"
#include "core/compare/repair/repair.h"
#include "core/compare/report/report.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/open.h"
#include "core/support/text.h"
#include "views/banner.h"
#include "views/dialogs/dialogs.h"
#include "views/job.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QApplication>
#include <QCloseEvent>
#include <QStatusBar>

namespace axiscope {
namespace {

bool isEditedInSomeTab(const Path& path)
{
    return std::ranges::any_of(QApplication::topLevelWidgets(), [&](const QWidget* window) {
        return std::ranges::any_of(window->findChildren<Document*>(), [&](Document* document) {
            std::error_code ignored;
            return document->hasEditsNotInFile() && std::filesystem::equivalent(document->path(), path, ignored);
        });
    });
}

} // namespace

void ComparisonWindow::readFiles(const QString& notice)
{
    comparing_->cancel();
    undo_.clear();
    b_ = {};
    haveChanged_ = {};
    for (size_t i = 0; i < watches_.size(); ++i)
        watches_[i]->watch(paths_[i]);
    setWindowTitle(
        modifiableTitle(tr("%1 and %2").arg(fromPath(paths_[0].filename()), fromPath(paths_[1].filename()))));
    showStatus(tr("Opening…"));
    struct Opened {
        std::shared_ptr<const Analysis> a;
        std::shared_ptr<const NamedTensors> dump;
        std::shared_ptr<const Analysis> b;
    };
    opening_->start(
        [a = paths_[0], b = paths_[1], bindings = bindings_, reading = reading_,
         toolbox = toolbox_](const Progress& progress) {
            const auto open = [&](const Path& path, const ShapeBindings& shapes, const ReadOptions& options) {
                return inFile(utf8(path), [&] {
                    return analyse(openModel(path, toolbox.formats, options, progress), shapes, toolbox.dialects,
                                   progress);
                });
            };
            if (const bool isFirst = compare::isDump(a, toolbox.formats);
                isFirst || compare::isDump(b, toolbox.formats))
                return Opened{nullptr, std::make_shared<const NamedTensors>(compare::readDump(isFirst ? a : b)),
                              open(isFirst ? b : a, bindings, reading)};
            const auto openB = [&] {
                const auto model = openModel(b, toolbox.formats, {}, progress);
                return analyse(model, valuesFor(model->graph, bindings), toolbox.dialects, progress);
            };
            return Opened{open(a, bindings, reading), nullptr, inFile(utf8(b), openB)};
        },
        [this, notice](const Opened& opened) {
            a_ = opened.a;
            dump_ = opened.dump;
            placeOfB_ = opened.b->model->path == paths_[1] ? 1 : 0;
            setModelB({{opened.b, true}});
            if (!notice.isEmpty())
                banner_->showNotice(notice);
        });
    updateActions();
}

FilesInUse ComparisonWindow::filesInUse() const
{
    FilesInUse files{{}, {request_.samples, dump_ ? paths_[1 - placeOfB_] : Path()}};
    for (const auto& analysis : {a_, b_.analysis}) {
        if (analysis != nullptr)
            files.models.push_back(analysis->model);
    }
    for (const auto& [input, file] : request_.inputs.files)
        files.others.push_back(file);
    return files;
}

compare::Comparison ComparisonWindow::withFiles() const
{
    compare::Comparison comparison = *comparison_;
    for (const auto& [file, place] : {std::pair(&comparison.fileA, 1 - placeOfB_), {&comparison.fileB, placeOfB_}})
        *file = {.path = paths_[place],
                 .hasUnsavedEdits = isEditedInSomeTab(paths_[place]),
                 .hasChangedOnDisk = haveChanged_[place]};
    comparison.fileB.unsavedRepairs = b_.repairs;
    return comparison;
}

void ComparisonWindow::askForPath(const QString& title, const std::string& ending,
                                  const std::function<void(const Path&)>& chosen)
{
    const Path& model = b_.analysis->model->path;
    const Path folder = FileCommands::isSample(model) ? std::filesystem::current_path() : model.parent_path();
    auto* dialog = new QFileDialog(this, title, fromPath(folder / (utf8(model.stem()) + ending)));
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    connect(dialog, &QFileDialog::fileSelected, this, [chosen](const QString& path) { chosen(toPath(path)); });
    openDialog(dialog);
}

void ComparisonWindow::askAndSaveModel(const std::function<void()>& then)
{
    const Model& model = *b_.analysis->model;
    askForPath(tr("Save the Repaired Model"),
               "-repaired" +
                   (model.format.isSourceOnly ? toolbox_.targets.front().extension : utf8(model.path.extension())),
               [this, then](const Path& path) { saveModel(path, then); });
}

void ComparisonWindow::saveModel(const Path& path, const std::function<void()>& then)
{
    saving_->start([state = b_, toolbox = toolbox_,
                    path](const Progress& progress) { return compare::saveRepair(state, toolbox, path, progress); },
                   [this, path, then, saved = b_.analysis](const std::vector<std::string>& notices) {
                       const QString notice = tr("Saved as %1. %2").arg(fromPath(path), qt(join(notices, " ")));
                       if (saved != b_.analysis)
                           return banner_->showNotice(notice);
                       undo_.setClean();
                       // Notices would vanish with the window.
                       if (then && notices.empty())
                           return then();
                       // The next verdict is about the file as it was written.
                       paths_[placeOfB_] = path;
                       readFiles(notice);
                   });
}

void ComparisonWindow::saveReport(const Path& path)
{
    saveBy(path, [comparison = withFiles(), path] { writeFile(path, htmlReport(comparison)); });
}

void ComparisonWindow::saveWitness(const Path& path)
{
    saveBy(path, [comparison = comparison_, path] { writeNpz(path, comparison->witness); });
}

void ComparisonWindow::saveBy(const Path& path, const std::function<void()>& write)
{
    saving_->start(
        [write, path](const Progress&) {
            write();
            return path;
        },
        [this](const Path& written) { banner_->showNotice(tr("Saved as %1.").arg(fromPath(written))); });
}

void ComparisonWindow::whenSafeToLeave(const std::function<void()>& proceed)
{
    if (!hasUnsavedRepairs())
        return proceed();
    const auto discard = [this, proceed] {
        undo_.setClean();
        proceed();
    };
    askAboutUnsaved(
        this, tr("Unsaved Repairs"), tr("B has repairs that are not saved."),
        [this, proceed] { askAndSaveModel(proceed); }, discard);
}

void ComparisonWindow::closeEvent(QCloseEvent* event)
{
    if (!hasUnsavedRepairs())
        return;
    event->ignore();
    whenSafeToLeave([this] { close(); });
}

} // namespace axiscope
