#include "app/window_commands.h"

#include "app/commands/file_dialogs.h"
#include "app/comparison/comparison_slot.h"
#include "app/main_window.h"
#include "app/panels/command_list.h"
#include "app/tab/tab.h"
#include "app/workspace/workspace_commands.h"
#include "core/workspace/lessons.h"
#include "views/banner.h"
#include "views/dialogs/dialogs.h"
#include "views/help/manual_window.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QActionGroup>
#include <QMessageBox>

namespace axiscope {

WindowCommands::WindowCommands(MainWindow& window, const Toolbox& toolbox, Settings& settings)
    : QObject(&window), window_(window), toolbox_(toolbox), settings_(settings)
{
    buildOpening();
    buildModes();
    buildTeaching();
    closing_ = {newCommand("close", tr("&Close"), Qt::CTRL | Qt::Key_W, [this] { window_.closeTab(&window_.front()); }),
                newCommand("quit", tr("&Quit"), Qt::CTRL | Qt::Key_Q, [this] { window_.close(); })};
    dark_ = newCommand("darkTheme", tr("Dark &Theme"), {}, [this] {
        settings_.setDark(!Theme::of(nullptr).dark);
        window_.setDark(!Theme::of(nullptr).dark);
    });
    dark_->setCheckable(true);
    help_ = {
        newCommand("manual", tr("&Manual"), Qt::Key_F1, [this] { showManual("README.md"); }),
        newCommand("keys", tr("&Keys and Colours"), Qt::SHIFT | Qt::Key_F1, [this] { showManual("docs/keys.md"); }),
        newCommand("about", tr("&About Axiscope"), {}, [this] { showAbout(); })};
}

QAction* WindowCommands::newCommand(const char* name, const QString& text, const QKeySequence& keys,
                                    const std::function<void()>& action)
{
    auto* command = new QAction(text, this);
    connect(command, &QAction::triggered, this, action);
    return named(command, name, keys);
}

void WindowCommands::buildOpening()
{
    auto* recent = new QMenu(tr("Open &Recent"), &window_);
    connect(recent, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString& path : settings_.recentFiles())
            recent->addAction(plainCaption(path), this, [this, path] { window_.open(toPath(path)); });
        recent->addAction(tr("The Sample"), this, [this] { openSample("sample.onnx"); });
    });
    opening_ = {
        newCommand("open", tr("&Open…"), QKeySequence::Open, [this] { askAndOpen(); }),
        newCommand("openFolder", tr("Open &Folder…"), Qt::CTRL | Qt::SHIFT | Qt::Key_O, [this] { askAndOpenFolder(); }),
        recent->menuAction()};
}

void WindowCommands::buildModes()
{
    auto* group = new QActionGroup(this);
    for (const auto& [text, icon, tip] :
         {std::tuple(tr("Inspect"), "view-reveal", tr("See the model, and change its padding")),
          {tr("Convert"), "media-playlist-repeat", tr("Follow the passes, and export")},
          {tr("Compare"), "view-dual", tr("Find where a conversion goes wrong")},
          {tr("Learn"), "accessories-dictionary", tr("Lessons, notes and the playground")}}) {
        const auto index = static_cast<int>(modes_.size());
        QAction* action =
            newCommand(workModeNames[static_cast<size_t>(index)], text, Qt::ALT | Qt::Key(Qt::Key_1 + index),
                       [this, index] { window_.setMode(static_cast<WorkMode>(index)); });
        action->setIcon(iconNamed(icon));
        action->setIconVisibleInMenu(false);
        action->setToolTip(tip + "  (" + action->shortcut().toString(QKeySequence::NativeText) + ")");
        action->setCheckable(true);
        modes_ << group->addAction(action);
    }
}

void WindowCommands::buildTeaching()
{
    auto* course = new QMenu(tr("&Lessons"), &window_);
    for (size_t i = 0; i < lessons.size(); ++i)
        course->addAction(QString("&%1  %2").arg(i + 1).arg(qt(lessons[i].title)), this,
                          [this, i] { openSample(lessons[i].file); });
    presenting_ = newCommand("presentation", tr("&Presentation Mode"), Qt::Key_F11,
                             [this] { window_.setPresenting(Theme::magnification() == 1); });
    presenting_->setCheckable(true);
    teaching_ = {
        course->menuAction(),
        newCommand("playground", tr("New Play&ground"), Qt::CTRL | Qt::Key_T, [this] { window_.openPlayground(); }),
        presenting_};
}

void WindowCommands::addAll(QMenu* menu, const QList<QAction*>& actions)
{
    menu->addSeparator();
    menu->addActions(actions);
    menu->addSeparator();
}

QAction* WindowCommands::addOpening(QMenu* menu) const
{
    addAll(menu, opening_);
    return opening_.front();
}

void WindowCommands::addToView(QMenu* menu) const
{
    addAll(menu, modes_);
    menu->addAction(dark_);
}

void WindowCommands::showState() const
{
    dark_->setChecked(Theme::of(nullptr).dark);
    presenting_->setChecked(Theme::magnification() > 1);
    modes_[static_cast<int>(window_.front().mode())]->setChecked(true);
    closing_.front()->setEnabled(window_.front().isOpen());
}

void WindowCommands::askAndOpen()
{
    QFileDialog* dialog = newFileDialog(&window_, tr("Open a Model"), window_.front().path());
    dialog->setFileMode(QFileDialog::ExistingFiles);
    dialog->setNameFilters(modelFilters(toolbox_, {std::string(workspaceExtension)}));
    connect(dialog, &QFileDialog::filesSelected, this, [this](const QStringList& paths) {
        for (const QString& path : paths)
            window_.open(toPath(path));
    });
    dialog->open();
}

void WindowCommands::askAndOpenFolder()
{
    QFileDialog* dialog =
        newFileDialog(&window_, tr("Open a Model's Folder, Such as a SavedModel"), window_.front().path());
    dialog->setFileMode(QFileDialog::Directory);
    connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& path) { window_.open(toPath(path)); });
    dialog->open();
}

bool WindowCommands::unpackSamples()
{
    try {
        unpackLessons(samplesFolder());
        return true;
    } catch (const Diagnostic& diagnostic) {
        window_.front().banner().showError(qt(diagnostic.what()));
        return false;
    }
}

void WindowCommands::openSample(std::string_view name)
{
    if (unpackSamples())
        window_.open(samplesFolder() / name);
}

void WindowCommands::compareSamples()
{
    if (unpackSamples())
        window_.openComparison({samplesFolder() / "original.keras"}, {samplesFolder() / "port.onnx"});
}

void WindowCommands::showManual(const QString& page)
{
    if (manual_ == nullptr) {
        manual_ = new ManualWindow(&window_);
        manual_->setAttribute(Qt::WA_DeleteOnClose);
    }
    manual_->showPage(page);
    manual_->raise();
    manual_->activateWindow();
}

void WindowCommands::showAbout()
{
    auto* box = new QMessageBox(QMessageBox::NoIcon, tr("About Axiscope"),
                                tr("<b>Axiscope %1</b><p>The icons are from the GNOME Project's Adwaita theme, under "
                                   "the licence CC BY-SA 3.0.</p>")
                                    .arg(AXISCOPE_VERSION),
                                QMessageBox::Close, &window_);
    box->setIconPixmap(window_.windowIcon().pixmap(Theme::enlarged(64)));
    openDialog(box);
}

} // namespace axiscope
