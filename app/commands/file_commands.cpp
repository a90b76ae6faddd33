#include "app/commands/file_commands.h"

#include "app/commands/file_dialogs.h"
#include "app/document/document.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/model/export.h"
#include "core/model/extract.h"
#include "views/canvas/picture_file.h"
#include "views/canvas/web_page.h"
#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"

#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>

namespace axiscope {
namespace {

/// So far, its only answer is Cancel.
QMessageBox* newQuestion(QWidget* window, const QString& title, const QString& text)
{
    auto* question = new QMessageBox(QMessageBox::Question, title, text, QMessageBox::Cancel, window);
    question->setTextFormat(Qt::PlainText);
    return question;
}

QPushButton* addAnswer(QMessageBox* question, const QString& text, const std::function<void()>& action)
{
    QPushButton* button = question->addButton(text, QMessageBox::AcceptRole);
    QObject::connect(question, &QDialog::finished, button, [question, button, action] {
        if (question->clickedButton() == button)
            action();
    });
    return button;
}

} // namespace

FileCommands::FileCommands(Document& document, QWidget* window) : QObject(window), document_(document), window_(window)
{
    connect(&document, &Document::failed, this, [this] { afterSaving_ = nullptr; });
    connect(&document, &Document::written, this, [this] {
        if (afterSaving_ && document_.undoStack().isClean())
            std::exchange(afterSaving_, nullptr)();
    });
}

void FileCommands::askForNewFile(const QString& title, const QString& suffix, const QStringList& filters,
                                 const std::function<void(const Path&)>& chosen)
{
    QFileDialog* dialog = newFileDialog(window_, title, document_.path());
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(filters);
    dialog->setDefaultSuffix(QFileInfo(suffix).suffix());
    dialog->selectFile(fromPath(document_.path().stem()) + suffix);
    connect(dialog, &QFileDialog::fileSelected, this, [chosen](const QString& path) { chosen(toPath(path)); });
    connect(dialog, &QDialog::rejected, this, [this] { afterSaving_ = nullptr; });
    dialog->open();
}

void FileCommands::whenFitToSave(const std::function<void()>& proceed)
{
    document_.findNewErrors([this, proceed](const std::vector<std::string>& errors) {
        if (errors.empty())
            return proceed();
        const QString others =
            errors.size() > 1 ? tr("\n\nThey cause %1.").arg(qt(counted(errors.size() - 1, "more error"))) : "";
        QMessageBox* question = newQuestion(
            window_, tr("Save a Broken Model?"),
            tr("Your edits give the model an error that its file doesn't have.\n\n%1").arg(qt(errors.front())) +
                others);
        question->setIcon(QMessageBox::Warning);
        question->setDefaultButton(QMessageBox::Cancel);
        connect(question->button(QMessageBox::Cancel), &QAbstractButton::clicked, this,
                [this] { afterSaving_ = nullptr; });
        addAnswer(question, tr("Save Anyway"), proceed);
        openDialog(question);
    });
}

void FileCommands::save(Saving how)
{
    // The first save asks, so that the original is never replaced by a slip.
    if (document_.wasSaved())
        whenFitToSave([this] { document_.save(document_.path()); });
    else
        saveAs(how);
}

void FileCommands::saveAs(Saving how)
{
    whenFitToSave([this, how] { askAndSave(how); });
}

void FileCommands::reload()
{
    if (document_.undoStack().isClean())
        return document_.reload();
    QMessageBox* question =
        newQuestion(window_, tr("Reload"),
                    tr("This model has edits that are not saved. Discard them to see the file as it is on disk, or "
                       "keep those that still apply to it."));
    addAnswer(question, tr("Discard Edits"), [this] { document_.reload(Document::UnsavedEdits::Discard); });
    question->setDefaultButton(addAnswer(question, tr("Keep Edits"), [this] { document_.reload(); }));
    openDialog(question);
}

void FileCommands::askAndSave(Saving how)
{
    const Format& own = document_.analysis().model->format;
    const Format& format = own.isSourceOnly ? document_.toolbox().formats.front() : own;
    // A format may have several kinds of file, and a model is saved as the kind that it came in. The usual kind is what
    // the format's target writes, which may be a folder.
    const Path& opened = document_.path();
    const std::vector<std::string> kinds = format.allExtensions();
    const auto kind = std::ranges::find(kinds, utf8(opened.extension()));
    const std::string extension =
        kind != kinds.end() && kind != kinds.begin() ? *kind : document_.toolbox().target(format.name).extension;
    const QString mark = utf8(opened.stem()).ends_with("-edited") ? "" : "-edited";
    askForNewFile(tr("Save the Model"), mark + qt(extension), {nameFilter(qt(format.title), {extension})},
                  [this, how](const Path& path) {
                      std::error_code ignored;
                      if (how == Saving::Copy && !std::filesystem::equivalent(path, document_.path(), ignored))
                          document_.saveCopy(path);
                      else
                          document_.save(path);
                  });
}

void FileCommands::askWhereToExport(const Target& target, const std::function<void(const Path&)>& write)
{
    if (target.extension.empty())
        askForNewFile(tr("Export %1 into a New Folder").arg(qt(target.title)), "-" + qt(target.name),
                      {tr("Folder (*)")}, write);
    else
        askForNewFile(tr("Export as %1").arg(qt(target.title)), "-exported" + qt(target.extension),
                      {nameFilter(qt(target.title), {target.extension})}, write);
}

void FileCommands::exportPicture(Flow flow, Level level)
{
    const QString filter =
        level == Level::Nodes ? tr("Pictures (*.svg *.png *.pdf *.dot)") : tr("Pictures (*.svg *.png *.pdf)");
    askForNewFile(tr("Export a Picture"), ".svg", {filter}, [this, flow, level](const Path& path) {
        document_.write(path,
                        [=, snapshot = document_.snapshot(), theme = Theme::of(window_)](const Progress& progress) {
                            return writePicture(snapshot, theme, path, progress, flow, level);
                        });
    });
}

void FileCommands::exportWebPage(Flow flow, Level level)
{
    askForNewFile(tr("Export a Web Page"), ".html", {tr("Web pages (*.html)")}, [this, flow, level](const Path& path) {
        document_.write(path,
                        [=, snapshot = document_.snapshot(), theme = Theme::of(window_)](const Progress& progress) {
                            return writeWebPage(snapshot, theme, path, progress, flow, level);
                        });
    });
}

void FileCommands::exportScene(const SceneSource& sceneOf)
{
    askForNewFile(tr("Export a Picture"), ".svg", {tr("Pictures (*.svg *.png *.pdf)")},
                  [this, sceneOf](const Path& path) {
                      document_.write(path, [=, theme = Theme::of(window_)](const Progress& progress) {
                          return writePicture(sceneOf(progress), theme, path, progress);
                      });
                  });
}

void FileCommands::exportPart(const ModelSnapshot& snapshot, const VariableIds& from, const VariableIds& to)
{
    std::vector<std::string> extensions;
    for (const Target& target : document_.toolbox().exportTargets()) {
        if (!target.extension.empty())
            extensions.push_back(target.extension);
    }
    askForNewFile(tr("Save the Part"), "-part" + qt(extensions.front()), {nameFilter(tr("Models"), extensions)},
                  [this, snapshot, from, to](const Path& path) {
                      document_.write(path, [path, snapshot, from, to,
                                             targets = document_.toolbox().targets](const Progress& progress) {
                          return writeLowered(extractBetween(snapshot, from, to), targetForFile(targets, path), {},
                                              path, progress);
                      });
                  });
}

void FileCommands::saveValues(const Tensor& tensor)
{
    askForNewFile(tr("Save the Values"), "-values.npy", {tr("NumPy array (*.npy)")}, [this, tensor](const Path& path) {
        document_.write(path, [path, tensor](const Progress&) {
            writeNpy(path, tensor);
            return std::vector<std::string>();
        });
    });
}

void FileCommands::whenSafeToLeave(const std::function<void()>& proceed)
{
    if (document_.undoStack().isClean())
        return proceed();
    const auto saveFirst = [this, proceed] {
        afterSaving_ = proceed;
        save();
    };
    askAboutUnsaved(window_, tr("Unsaved Edits"), tr("This model has edits that are not saved."), saveFirst, proceed);
}

} // namespace axiscope
