#include "app/cli/commands.h"
#include "app/cli/progress_line.h"
#include "app/cli/qt_start.h"
#include "app/comparison/comparison_slot.h"
#include "app/comparison/comparison_tab.h"
#include "app/document/document.h"
#include "app/main_window.h"
#include "app/tab/model_tab.h"
#include "core/compare/dump.h"
#include "core/edits/references.h"
#include "core/support/platform/process.h"
#include "core/support/text.h"
#include "views/canvas/canvas.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QApplication>
#include <QBuffer>
#include <QIcon>
#include <QThreadPool>

namespace axiscope::cli {
namespace {

bool hasDisplay()
{
    return platform::hasDisplay() || !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

void waitUntil(const std::function<bool()>& isDrawn)
{
    const ProgressLine line("Drawing");
    // One job's result starts the next, so the events are drained before asking again.
    do {
        QCoreApplication::processEvents(isDrawn() ? QEventLoop::AllEvents : QEventLoop::WaitForMoreEvents);
        QCoreApplication::processEvents();
    } while (!isDrawn());
}

void waitUntilDrawn(const MainWindow& window)
{
    waitUntil([&] { return window.tab().isDrawn(); });
}

void resize(QWidget& window, const Options& options)
{
    if (const Dims size = parseDims(options.size); size.size() == 2)
        window.resize(static_cast<int>(std::min<int64_t>(size[0], 16'000)),
                      static_cast<int>(std::min<int64_t>(size[1], 16'000)));
    else if (!size.empty())
        throw Diagnostic(fmt::format("{} is not a size.", quote(options.size)), "Write --size 1440x900.");
}

void saveScreenshot(QWidget& window, const Path& path)
{
    // A layout shows new widgets by a posted call. And a picture whose height follows its width settles only after it
    // has been laid out once.
    for (int round = 0; round < 4; ++round)
        QCoreApplication::sendPostedEvents();
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    window.grab().save(&buffer, "PNG");
    writeFile(path, {buffer.data().constData(), static_cast<size_t>(buffer.size())});
}

int show(const Options& options, const Toolbox& toolbox)
{
    const bool interactive = options.screenshot.empty();
    MainWindow window(toolbox, toolbox.choosePasses(options.passes.value_or("default")), interactive);
    if (!options.theme.empty())
        window.setDark(options.theme == "dark");
    resize(window, options);
    window.show();
    QString failure;
    QObject::connect(&window.document(), &Document::failed, &window,
                     [&](const QString& message) { failure = message; });
    Canvas& canvas = window.tab().canvas();
    if (options.isHorizontal)
        canvas.changeViewing([](Viewing& viewing) { viewing.flow = Flow::Horizontal; });
    if (!options.model.empty())
        window.open(options.model, bindingsOf(options), options.reading);
    else
        window.openLeftBehind();
    if (!interactive || !options.select.empty() || options.zoom)
        waitUntilDrawn(window);
    if (!interactive && !failure.isEmpty()) {
        fmt::print(stderr, "{}\n", failure.toStdString());
        return 2;
    }
    if (!options.select.empty() && window.document().isOpen())
        canvas.goToOrigin(findNode(window.document().analysis().source, options.select));
    if (options.zoom) {
        waitUntilDrawn(window);
        if (*options.zoom == 0)
            canvas.view()->fitAll();
        else
            canvas.view()->zoomTo(*options.zoom / 100);
    }
    if (interactive)
        return window.isVisible() ? QApplication::exec() : 0;
    waitUntilDrawn(window);
    window.tab().filesInUse().protect();
    saveScreenshot(window, options.screenshot);
    return 0;
}

int showComparison(const Options& options, const Toolbox& toolbox)
{
    const bool interactive = options.screenshot.empty();
    MainWindow window(toolbox, toolbox.choosePasses(options.passes.value_or("default")), interactive);
    if (!options.theme.empty())
        window.setDark(options.theme == "dark");
    resize(window, options);
    window.show();
    // The options are about the first model.
    std::array<SlotSource, 2> sources{SlotSource{options.model}, SlotSource{options.other}};
    SlotSource& first = sources[compare::isDump(options.model, toolbox.formats) ? 1 : 0];
    first = {first.path, bindingsOf(options), options.reading};
    const ComparisonTab& tab = window.openComparison(sources[0], sources[1]);
    if (interactive)
        return QApplication::exec();
    QString failure;
    QObject::connect(&tab, &ComparisonTab::failed, &window, [&](const QString& message) { failure = message; });
    waitUntil([&] { return tab.isDrawn(); });
    if (!failure.isEmpty()) {
        fmt::print(stderr, "{}\n", failure.toStdString());
        return 2;
    }
    tab.filesInUse().protect();
    saveScreenshot(window, options.screenshot);
    return 0;
}

} // namespace

int window(const Options& options, const Toolbox& toolbox)
{
    if (!hasDisplay() && options.screenshot.empty())
        throw Diagnostic("There is no display to open a window on.", "Use a subcommand or --screenshot: see --help.");
    QtArguments arguments(!hasDisplay());
    const QApplication application(arguments.count, arguments.values.data());
    QApplication::setApplicationName("Axiscope");
    QApplication::setApplicationVersion(AXISCOPE_VERSION);
    QApplication::setDesktopFileName("axiscope");
    QApplication::setWindowIcon(QIcon::fromTheme("axiscope"));
    Canvas::setFirstLevel(options.expands ? Level::Nodes : options.level);
    const int status = options.other.empty() ? show(options, toolbox) : showComparison(options, toolbox);
    // The window has cancelled its jobs, but they may still be using fonts.
    QThreadPool::globalInstance()->waitForDone();
    return status;
}

} // namespace axiscope::cli
