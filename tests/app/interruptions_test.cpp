// Work that is cut short: by the user during a job, or by a crash.
#include "app/comparison/comparison_tab.h"
#include "app/workspace/recovery.h"
#include "app/workspace/workspace_commands.h"
#include "core/edits/edit_text.h"
#include "core/formats/arrays/tensor_files.h"
#include "tests/support/confinement.h"
#include "tests/support/pace.h"
#include "tests/support/window_driver.h"
#include "views/report_table.h"

#include <QMessageBox>
#include <QPlainTextEdit>

#include <mutex>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

namespace fs = std::filesystem;

enum class Interruption : uint8_t { CloseTab, CloseWindow, OpenBeside, OpenInPlace, Cancel };

} // namespace

class InterruptionsTest : public QObject, WindowDriver {
    Q_OBJECT

    const Path model_ = scratch_ / "windows.onnx";
    const Path other_ = sourcePath("tests/data/edits/2d.chainer");

    Document& document() const { return window_->document(); }
    WorkspaceCommands& workspace() const { return *inTab<WorkspaceCommands>(); }
    NodeId conv() const { return findNode(document().analysis().source, "conv"); }
    std::string outputShape() const { return shapeOf(document().analysis().source, "after_y"); }

    void startProgram()
    {
        window_ = std::make_unique<MainWindow>(toolbox(), toolbox().passes, true);
        window_->show();
    }
    void open(const Path& path) const
    {
        window_->open(path);
        settle();
    }

    static void chooseFile(const Path& path)
    {
        auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
        QVERIFY(dialog != nullptr);
        acceptFile(*dialog, path);
    }

    /// For each kind of job, something that starts it sooner or later, when a model is open and has been run.
    std::map<QString, std::function<void()>> causes()
    {
        const auto edit = [this] { document().edit({conv(), "stride", "2"}); };
        const auto reopen = [this] { document().open(model_); };
        const auto inPanel = [this](const QString& panel) {
            return [this, panel] {
                panels().raise(panel);
                document().move(moves::forward);
            };
        };
        const auto compare = [this] {
            command("compareWith")->trigger();
            chooseFile(sourcePath("tests/data/edits/opset10.onnx"));
        };
        return {
            {"Opening", reopen},
            {"Recovering edits", reopen},
            {"Checking the weights", reopen},
            {"Checking for overflows", reopen},
            {"Inferring shapes", edit},
            {"Laying out", edit},
            {"Counting the work", edit},
            {"Recording the steps", edit},
            {"Checking the steps", edit},
            {"Running", edit},
            {"Reading the inputs",
             [this] {
                 connect(
                     &document(), &Document::opened, this, [this] { document().run({}); }, Qt::SingleShotConnection);
                 document().open(scratch_.write("rankless.axir", "axir 1 input x: f32 output y = relu(x)"));
             }},
            {"Noting the edits", edit},
            {"Measuring the edits' effect", edit},
            {"Reading the window's values", edit},
            {"Tracing the receptive field", edit},
            {"Trying the rules", edit},
            {"Printing", inPanel("text")},
            {"Generating code", inPanel("code")},
            {"Comparing before and after", inPanel("change")},
            {"Reading values", inPanel("values")},
            {"Counting the layers", inPanel("layers")},
            {"Drawing the grid", inPanel("values")},
            {"Reading the cells", inPanel("cells")},
            {"Reverting",
             [this, edit] {
                 const auto revert = [this] { inTab<QPushButton>("revert")->click(); };
                 connect(&document(), &Document::snapshotChanged, this, revert, Qt::SingleShotConnection);
                 edit();
             }},
            {"Searching", [this] { find<QLineEdit>("search")->setText("conv"); }},
            {"Reading the text", [this] { window_->openPlayground(); }},
            {"Writing", [this] { document().save(scratch_ / "saved.onnx"); }},
            {"Writing the window's picture",
             [this] {
                 inTab<QAction>("exportWindowSvg")->trigger();
                 chooseFile(scratch_ / "window.svg");
             }},
            {"Reading the values",
             [this] {
                 writeNpy(scratch_ / "values.npy", Tensor(ElementType::Float32, {3}));
                 command("replaceConstant")->trigger();
                 if (!QApplication::activeModalWidget()->inherits("QFileDialog"))
                     static_cast<QDialog*>(QApplication::activeModalWidget())->accept();
                 chooseFile(scratch_ / "values.npy");
             }},
            {"Comparing", compare},
            {"Copying the table", [this] { inTab<ReportTable>()->copy(); }},
            {"Saving the table", [this] { inTab<ReportTable>()->saveCsv(scratch_ / "layers.csv"); }},
        };
    }

    void closeComparison()
    {
        if (auto* comparison = window_ ? window_->findChild<ComparisonTab*>() : nullptr)
            window_->closeTab(comparison);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    static Job* running(const QString& title)
    {
        const QList<Job*> jobs = Pace::runningJobs();
        const auto found = std::ranges::find(jobs, title, &Job::title);
        return found == jobs.end() ? nullptr : *found;
    }

    /// Runs `action` with the pool's only thread kept busy, so that the jobs that it starts have not begun.
    static void withJobsWaiting(const std::function<void()>& action)
    {
        static std::mutex gate;
        QThreadPool::globalInstance()->waitForDone();
        const std::scoped_lock closed(gate);
        QThreadPool::globalInstance()->start([] { const std::scoped_lock waits(gate); });
        action();
    }

    void interrupt(Interruption how, Job& job)
    {
        if (how == Interruption::Cancel)
            return job.stop();
        if (how == Interruption::OpenBeside)
            return window_->open(other_);
        if (how == Interruption::OpenInPlace)
            return document().open(other_);
        if (how == Interruption::CloseWindow) {
            window_.reset();
        } else {
            command("close")->trigger();
            if (auto* question = qobject_cast<QMessageBox*>(QApplication::activeModalWidget()))
                question->button(QMessageBox::Discard)->click();
        }
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    /// What a crash leaves is the same files, with nobody to hold their locks.
    void crashAndRestart()
    {
        settle();
        const Path folder = Settings(true).recoveryFolder();
        QVERIFY(Recovery::leftBehind(folder).empty());
        std::map<Path, std::string> left;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
            if (isWorkspace(entry))
                left[entry] = InputFile(entry.path()).readAll();
        }
        closeWindow();
        QVERIFY(fs::is_empty(folder));
        for (const auto& [path, text] : left)
            writeFile(path, text);
        startProgram();
        window_->openLeftBehind();
        settle();
    }

    void addNote(const std::string& title) const
    {
        workspace().change([&](Workspace& changed) { changed.notes.push_back({.title = title, .node = "conv"}); });
    }
    void saveWorkspace(const Path& path) const
    {
        command("saveWorkspace")->trigger();
        chooseFile(path);
        settle();
    }

public:
    static void initMain() { confine(); }

private Q_SLOTS:
    void init()
    {
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        writeFile(model_, InputFile(sourcePath("tests/data/edits/opset19.onnx")).readAll());
        fs::remove_all(Settings(true).recoveryFolder());
        startProgram();
    }

    void cleanup() { closeWindow(); }

    void everyKindOfJobIsInterrupted()
    {
        open(model_);
        causes().at("Comparing")();
        causes().at("Reading the text")();
        settle();
        for (const Job* job : inAllWindows<Job>())
            QVERIFY2(causes().contains(job->title()), qPrintable(job->title()));
    }

    void aJobMayBeInterrupted_data()
    {
        QTest::addColumn<QString>("title");
        for (const auto& [title, cause] : causes())
            QTest::newRow(qPrintable(title)) << title;
    }
    /// The job begins only after the interruption, so it can use nothing that this destroys without being found out.
    void aJobMayBeInterrupted()
    {
        QFETCH(const QString, title);
        using enum Interruption;
        const Pace pace(1);
        for (const Interruption how : {Cancel, OpenInPlace, OpenBeside, CloseTab, CloseWindow}) {
            panels().showOnly({"graph", "steps", "window"});
            if (document().isOpen())
                document().open(model_);
            else
                window_->open(model_);
            Pace::settle();
            window_->tab().canvas().goToOrigin(conv());
            document().run({});
            Pace::settle();
            panels().raise("window");
            find<QLineEdit>("search")->clear();
            if (title.endsWith("the table"))
                causes().at("Comparing")();
            Pace::settle();

            bool isInterrupted = false;
            std::function<void()> next = causes().at(title);
            do {
                withJobsWaiting([&] {
                    std::exchange(next, [] { QCoreApplication::sendPostedEvents(nullptr, QEvent::MetaCall); })();
                    if (Job* job = running(title); (isInterrupted = job != nullptr))
                        interrupt(how, *job);
                });
            } while (!isInterrupted && !Pace::runningJobs().isEmpty());
            QVERIFY(isInterrupted);
            Pace::settle();
            closeComparison();
            if (how == OpenInPlace || how == OpenBeside) {
                const QList<ModelTab*> tabs = modelTabs();
                QVERIFY(std::ranges::any_of(tabs, [&](const ModelTab* tab) {
                    const auto scene = tab->canvas().view()->scene();
                    return scene && scene->snapshot.analysis().model->path == other_ && tab->document().edits().empty();
                }));
            }
        }
    }

    void aQuestionEndsWithItsModel()
    {
        open(model_);
        select("conv");
        command("replaceConstant")->trigger();
        QVERIFY(QApplication::activeModalWidget() != nullptr);
        writeFile(model_, InputFile(sourcePath("tests/data/onnx/pad-reflect/model.onnx")).readAll());
        QTRY_VERIFY(QApplication::activeModalWidget() == nullptr);
        VERIFY_CONTAINS(banner(), "read again");
    }

    void editsSurviveACrash()
    {
        open(model_);
        document().edit({conv(), "stride", "2"});
        crashAndRestart();
        COMPARE_TEXT(outputShape(), "1×3×5×4");
        QVERIFY(window_->tab().isModified());

        document().save(model_);
        settle();
        QVERIFY(fs::is_empty(Settings(true).recoveryFolder()));
        document().edit({conv(), "padding", "valid"});
        crashAndRestart();
        QCOMPARE(document().edits().size(), 1U);
        COMPARE_TEXT(outputShape(), "1×3×4×3");

        writeFile(model_, InputFile(sourcePath("tests/data/edits/opset19.onnx")).readAll());
        crashAndRestart();
        QVERIFY(document().edits().empty());
        VERIFY_CONTAINS(banner(), "has changed since");
    }

    void notesSurviveACrash()
    {
        open(model_);
        addNote("First");
        crashAndRestart();
        QVERIFY(workspace().workspace().notes.at(0).title == "First" && window_->tab().isModified());

        saveWorkspace(scratch_ / "notes.axiscope");
        QVERIFY(fs::is_empty(Settings(true).recoveryFolder()));
        addNote("Second");
        document().edit({conv(), "stride", "2"});
        crashAndRestart();
        COMPARE_TEXT(window_->tab().path().filename().string(), "notes.axiscope");
        COMPARE_TEXT(workspace().workspace().notes.at(1).title, "Second");
        COMPARE_TEXT(outputShape(), "1×3×5×4");
    }

    void playgroundsAndTheSampleSurviveACrash()
    {
        openSample();
        document().edit({findNode(document().analysis().source, "stem"), "stride", "1"});
        const QStringList texts{"input x: f32[2]\noutput y = relu(x)\n", "input x: f32[3]\noutput y = tanh(x)\n"};
        for (const QString& text : texts) {
            command("playground")->trigger();
            settle();
            inTab<QPlainTextEdit>("playgroundText")->setPlainText(text);
            QTRY_VERIFY(window_->tab().isModified());
        }
        crashAndRestart();
        QStringList recovered;
        for (const ModelTab* tab : modelTabs()) {
            QVERIFY(tab->isModified());
            if (const auto* editor = partsOf<QPlainTextEdit>(*tab, "playgroundText").value(0)) {
                recovered << editor->toPlainText();
                COMPARE_TEXT(textOf(tab->document().analysis().source),
                             textOf(graphOf(recovered.back().toStdString())));
            } else {
                QCOMPARE(valueTextOf(tab->document().edits().at(0).action).value(), "1");
            }
        }
        recovered.sort();
        QCOMPARE(recovered, texts);
        QCOMPARE(modelTabs().size(), 3);
    }

    void aWorkspaceKnowsItsExternalWeights()
    {
        fs::copy(sourcePath("tests/data/onnx/external_weight_files"), scratch_ / "external");
        const Path path = scratch_ / "external.axiscope";
        open(scratch_ / "external/model.onnx");
        saveWorkspace(path);
        // From "sha256sum w? | cut -c-64 | sort | sha256sum".
        Workspace saved = readWorkspace(path);
        COMPARE_TEXT(saved.weightsHash, "97d0a72b14afa5104374a49b9380763910853fcdfef81427a80a1aa74c26e842");
        const auto opensAfresh = [&] {
            command("close")->trigger();
            open(path);
            return document().isOpen();
        };
        QVERIFY(opensAfresh());

        writeFile(scratch_ / "external/w3", std::string(256, '\0'));
        QVERIFY(!opensAfresh());
        VERIFY_CONTAINS(banner(), "The weights beside its model");
        // As the first release wrote it.
        saved.weightsHash.clear();
        writeWorkspace(saved, path);
        QVERIFY(opensAfresh());
    }
};

QTEST_MAIN(InterruptionsTest)
#include "interruptions_test.moc"
