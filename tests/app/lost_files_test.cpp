// What a write may replace, and what is left when it is refused, fails or is interrupted.
#include "app/comparison/comparison_document.h"
#include "app/comparison/comparison_files.h"
#include "app/comparison/comparison_tab.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/onnx/onnx.h"
#include "core/workspace/workspace.h"
#include "tests/support/window_driver.h"

#include <QProcess>
#include <QRegularExpression>

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

namespace fs = std::filesystem;

/// The bytes of each file by its path below the folder, and a slash for each folder.
std::map<std::string, std::string> everythingIn(const Path& folder)
{
    std::map<std::string, std::string> contents;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
        contents[entry.path().lexically_relative(folder)] = entry.is_directory() ? "/" : InputFile(entry).readAll();
    return contents;
}

} // namespace

class LostFilesTest : public QObject, WindowDriver {
    Q_OBJECT

    const Path here_ = scratch_ / "work";
    std::string errors_;

    /// In `script`, "axiscope" is the program and $DATA the suites' data.
    void start(QProcess& shell, const QString& script) const
    {
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.insert("PATH", fromPath(scratch_ / "bin") + ":" + environment.value("PATH"));
        environment.insert("DATA", fromPath(sourcePath("tests/data")));
        shell.setProcessEnvironment(environment);
        shell.setWorkingDirectory(fromPath(here_));
        shell.start("/bin/sh", {"-ec", script});
    }
    int run(const QString& script)
    {
        QProcess shell;
        start(shell, script);
        shell.waitForFinished(120'000);
        errors_ = shell.readAllStandardError().toStdString();
        return shell.exitStatus() == QProcess::NormalExit ? shell.exitCode() : -1;
    }
    void succeed(const QString& script) { QVERIFY2(run(script) == 0, errors_.c_str()); }

    void provideProgram(const std::string& name, const std::string& script) const
    {
        fs::permissions(scratch_.write("bin/" + name, "#!/bin/sh\n" + script), fs::perms::owner_all);
    }

private Q_SLOTS:
    void init()
    {
        for (const Path& folder : {here_, scratch_ / "bin"}) {
            fs::remove_all(folder);
            createFolder(folder);
        }
        fs::create_symlink(PROGRAM, scratch_ / "bin/axiscope");
        // The real compiler would take most of the suite's time.
        provideProgram("clang", "exit 1");
        provideProgram("wasm-ld", "exit 1");
        fs::copy(sourcePath("resources/samples/sample.onnx"), here_ / "m.onnx");
        fs::copy(sourcePath("resources/samples/original.keras"), here_ / "a.keras");
        fs::copy(sourcePath("resources/samples/port.onnx"), here_ / "b.onnx");
        writeFile(here_ / "t.axir", "input x: f32[2]\noutput y = relu(x)\n");
    }

    void cleanup() { closeWindow(); }

    void aRefusalNamesTheFileAndChangesNothing_data()
    {
        QTest::addColumn<QString>("preparation");
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("message");
        const auto row = [](const QString& preparation, const QString& command, const QString& message) {
            QTest::newRow(qPrintable(preparation + " then " + command)) << preparation << command << message;
        };
        const QString isRead = ": This file is being read";
        row("", "extract m.onnx --to pool -o ./m.onnx", "m.onnx" + isRead);
        row("ln m.onnx hard.svg", "render m.onnx -o hard.svg", "hard.svg" + isRead);
        row("ln -s m.onnx soft.png", "m.onnx --screenshot soft.png", "soft.png" + isRead);
        row("", "a.keras b.onnx --screenshot a.keras", "a.keras" + isRead);
        row(R"(echo '{"axiscope": 1, "model": {"path": "t.axir"}}' >w.axiscope)", "w.axiscope --screenshot w.axiscope",
            "w.axiscope" + isRead);
        row("", "diff a.keras b.onnx --fix fixed.onnx --report b.onnx", "b.onnx" + isRead);
        row("", "diff a.keras b.onnx --fix a.keras", "a.keras" + isRead);
        row("", "diff t.axir ./t.axir --fix t.axir", "t.axir" + isRead);
        row("", "diff t.axir t.axir --fix x --report ./x", "One result would replace another");
        row("", "export m.onnx --target axir -o m.onnx", "m.onnx" + isRead);
        row("axiscope run t.axir -o .", "run t.axir --input output_0.npy -o .", "output_0.npy" + isRead);
        row("cp $DATA/onnx/external_weight_files/* .", "export model.onnx --target onnx --opset 21 -o w3",
            "w3" + isRead);
        row("cp $DATA/keras/apart.* .", "export apart.json --target keras -o apart.json", "apart.json" + isRead);
        row("cp $DATA/keras/apart.* .", "export apart.json --target onnx -o apart.weights.h5", ".h5" + isRead);
        row("cp -r $DATA/edits/module .", "edit module -o module/fingerprint.pb", "fingerprint.pb" + isRead);
        row("cp -r $DATA/edits/module .", "edit module -o module/variables/variables.index", ".index" + isRead);

        const QString breaks = "m.onnx: The model is not replaced";
        row("", "export m.onnx --target onnx --shape image=1,16,16,5 -o m.onnx", breaks);
        row("", "edit m.onnx --set stem.padding=valid --set stem.dilation=20 -o m.onnx", breaks);

        const QString isReadOnly = ": This file is read-only";
        row("chmod a-w m.onnx", "edit m.onnx -o m.onnx", "m.onnx" + isReadOnly);
        row("touch g.dot; chmod a-w g.dot", "render t.axir -o g.dot", "g.dot" + isReadOnly);
        row("axiscope export t.axir --target webgl -o s; chmod a-w s/webgl.mjs", "export t.axir --target fallback -o s",
            "webgl.mjs" + isReadOnly);

        const QString inTheWay = ": This file is in the way";
        const QString released = "tar xf $DATA/first-release-export.tgz; ";
        row("mkdir site; echo mine >site/index.html", "export t.axir --target web -o site", "index.html" + inTheWay);
        row("axiscope export t.axir --target fallback -o s; echo >>s/network.mjs", "export t.axir --target webgl -o s",
            "network.mjs" + inTheWay);
        row(released + "echo >>site/index.html", "export t.axir --target web -o site", "index.html" + inTheWay);
        row(released + "echo >>site/webgl/model.mjs", "export t.axir --target web -o site", "model.mjs" + inTheWay);
        row("cp -r $DATA/edits/flat.nnef .", "export t.axir --target nnef -o flat.nnef", "graph.nnef" + inTheWay);
        row("mkdir n; echo mine >n/w.dat", "edit $DATA/edits/flat.nnef -o n", "w.dat" + inTheWay);
        row("echo mine >c.weights.h5", "edit $DATA/keras/apart.json -o c.json", "c.weights.h5" + inTheWay);
        row("echo mine >output_0.npy", "run t.axir -o .", "output_0.npy" + inTheWay);
    }
    void aRefusalNamesTheFileAndChangesNothing()
    {
        QFETCH(const QString, preparation);
        QFETCH(const QString, command);
        QFETCH(const QString, message);
        succeed(preparation);
        const auto before = everythingIn(here_);
        QCOMPARE(run("axiscope " + command), 2);
        VERIFY_CONTAINS(errors_, message.toStdString());
        QVERIFY(everythingIn(here_) == before);
    }

    void aModelIsRewrittenInPlace()
    {
        QCOMPARE(run("axiscope diff a.keras b.onnx --fix b.onnx"), 1);
        succeed("axiscope diff a.keras b.onnx");
        succeed("cp -r $DATA/edits/flat.nnef .; axiscope edit flat.nnef -o flat.nnef/graph.nnef;"
                "axiscope export flat.nnef --target nnef --passes default -o flat.nnef;"
                "axiscope diff $DATA/edits/flat.nnef flat.nnef");
        // An error that the model has already is no obstacle.
        QCOMPARE(run("axiscope edit m.onnx --set stem.padding=valid --set stem.dilation=20 -o broken.onnx"), 1);
        succeed("axiscope edit broken.onnx --set stem.name=renamed -o broken.onnx; grep -q renamed broken.onnx");
        succeed("axiscope export m.onnx --target onnx --passes default -o m.onnx; grep -q Axiscope m.onnx");
    }

    void weightsWithNaNDontReplaceAModel()
    {
        const auto model = openFile(here_ / "m.onnx");
        const Variable& weights = model->source.variable(model->source.node(findNode(model->source, "stem")).input(1));
        Tensor values(ElementType::Float32, weights.info.value.dims());
        std::ranges::fill(values.writeBytes(), std::byte{0xff});
        writeNpy(here_ / "nan.npy", values);
        QCOMPARE(run(qt("axiscope edit m.onnx --set " + weights.name + ".values=nan.npy -o m.onnx")), 2);
        VERIFY_CONTAINS(errors_, "would hold NaN");
    }

    void onlyTheLastOutputIsLeft_data()
    {
        QTest::addColumn<QString>("earlier");
        QTest::addColumn<QString>("last");
        const QString exportAs = "axiscope export t.axir -o site --target ";
        const QString released = "tar xf $DATA/first-release-export.tgz";
        QTest::newRow("web to one") << exportAs + "web --weights int8" << exportAs + "webgl";
        QTest::newRow("one to web") << exportAs + "webassembly; echo built >site/model.wasm" << exportAs + "web";
        QTest::newRow("first release to one") << released << exportAs + "fallback";
        QTest::newRow("first release to web") << released << exportAs + "web";
        QTest::newRow("nnef") << "axiscope export m.onnx -o site --target nnef" << exportAs + "nnef";
        QTest::newRow("run") << "axiscope run m.onnx --variable stem --variable pool -o site"
                             << "axiscope run t.axir -o site";
        QTest::newRow("keras") << "mkdir site; cp $DATA/keras/apart.json site/c.json; echo old >site/c.weights.h5"
                               << "axiscope edit $DATA/keras/apart.json -o site/c.json";
    }
    void onlyTheLastOutputIsLeft()
    {
        QFETCH(const QString, earlier);
        QFETCH(const QString, last);
        const QString addOwn = "; mkdir -p site/webgl; echo mine | tee site/own.dat site/output_7.npy site/webgl/own; ";
        succeed("true" + addOwn + last + "; mv site fresh; " + earlier + addOwn + last);
        QVERIFY(everythingIn(here_ / "site") == everythingIn(here_ / "fresh"));
    }

    void anExportRemovesNothingOfTheUsers()
    {
        succeed("axiscope export t.axir --target webgl -o site; echo changed >>site/webgl.mjs; ln -s .. site/up;"
                "printf 'unbuilt  %s\\n' ../m.onnx up/b.onnx $PWD/a.keras >>site/axiscope-export.txt;"
                "axiscope export t.axir --target fallback -o site; ls site/webgl.mjs m.onnx b.onnx a.keras");
    }

    void aDataFileGoesWithItsModel()
    {
        const Graph graph = openFile(here_ / "m.onnx")->canonical;
        const auto writeApart = [&] {
            onnx_format::writeCanonical(graph, here_ / "x.onnx", {.largestInlineBytes = 0});
        };
        writeFile(here_ / "x.onnx.data", "mine");
        VERIFY_CONTAINS(messageOf(writeApart), "x.onnx.data: This file is in the way");
        succeed("axiscope export t.axir --target onnx -o x.onnx; rm x.onnx.data");
        writeApart();
        writeApart();
        succeed("cp x.onnx copy.onnx; axiscope export copy.onnx --target onnx --opset 21 -o x.onnx; ls x.onnx.data");
        succeed("mv copy.onnx x.onnx; axiscope export t.axir --target onnx -o x.onnx");
        QVERIFY(!fs::exists(here_ / "x.onnx.data"));
    }

    void theWindowKeepsWhatItReads()
    {
        succeed("axiscope run t.axir -o .; mv output_0.npy in.npy");
        writeWorkspace({.model = here_ / "t.axir", .inputs = {{"x", here_ / "in.npy"}}}, here_ / "w.axiscope");
        const auto before = everythingIn(here_);
        openWindow();
        window_->open(here_ / "w.axiscope");
        settle();
        for (const std::string name : {"t.axir", "in.npy", "w.axiscope"}) {
            exportTo("onnx", here_ / name);
            settle();
            VERIFY_CONTAINS(banner(), name + ": This file is being read");
        }

        ComparisonTab& comparison = window_->openComparison({here_ / "a.keras"}, {here_ / "b.onnx"});
        int refusals = 0;
        connect(&comparison, &ComparisonTab::failed, this, [&] { ++refusals; });
        QTRY_VERIFY_WITH_TIMEOUT(comparison.document().hasVerdict(), 60'000);
        comparison.files().saveReport(comparison.verdict(), here_ / "b.onnx");
        QTRY_COMPARE(refusals, 1);
        comparison.files().saveModel(here_ / "a.keras");
        QTRY_COMPARE(refusals, 2);
        window_->closeTab(&comparison);
        QVERIFY(everythingIn(here_) == before);

        // The file that the model was last saved as may be saved again, and is kept from other writes.
        for (int round = 0; round < 2; ++round) {
            window_->document().save(here_ / "copy.axir");
            settle();
            QVERIFY(banner().find("is being read") == std::string::npos);
        }
        exportTo("onnx", here_ / "copy.axir");
        settle();
        VERIFY_CONTAINS(banner(), "copy.axir: This file is being read");
    }

    void lostStandardOutputIsAFailure()
    {
        for (const QString command : {"--help", "--version", "--describe man", "operators", "check t.axir --json"}) {
            for (const QString redirection : {" >/dev/full", " >&-"}) {
                QCOMPARE(run("axiscope " + command + redirection), 2);
                VERIFY_CONTAINS(errors_, "Standard output can't be written");
            }
        }
        succeed("axiscope export t.axir --target onnx -o t.onnx >&- 2>&-; axiscope check t.onnx");
    }

    void aSignalLeavesNothingBehind()
    {
        provideProgram("clang", fmt::format("sleep 60 & echo $! >{0}.new; mv {0}.new {0}; wait",
                                            (scratch_ / "compiler").string()));
        createFolder(here_ / "temporary");
        const auto before = everythingIn(here_);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
            fs::remove(scratch_ / "compiler");
            QProcess program;
            start(program,
                  "TMPDIR=$PWD/temporary exec env --default-signal axiscope export t.axir --target web -o a/b");
            QTRY_VERIFY_WITH_TIMEOUT(fs::exists(scratch_ / "compiler"), 60'000);
            QVERIFY(!fs::is_empty(here_ / "a/b/webgpu") && !fs::is_empty(here_ / "temporary"));
            ::kill(static_cast<pid_t>(program.processId()), signal);
            QVERIFY(program.waitForFinished(10'000));
            QCOMPARE(program.exitStatus(), QProcess::CrashExit);
            QVERIFY(everythingIn(here_) == before);
            // A process that has ended has no command line, even before it is reaped.
            QTRY_COMPARE(run("grep -q sleep /proc/$(cat ../compiler)/cmdline") == 0, false);
        }
    }

    void progressShowsOnlyOnATerminal()
    {
        provideProgram("clang", "sleep 1.5; exit 1");
        const QString slow = "axiscope export t.axir --target webassembly -o site";
        succeed(slow);
        const std::string notice = errors_.substr(0, errors_.find('\n'));
        QVERIFY(notice.starts_with("The sources are written"));

        const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
        QVERIFY(terminal >= 0 && ::unlockpt(terminal) == 0);
        succeed(slow + " 2>" + ::ptsname(terminal));
        std::string shown;
        for (char letter = 0; ::read(terminal, &letter, 1) == 1;)
            shown += letter;
        ::close(terminal);
        const QRegularExpression erased("\r(Exporting[^\r]*)\r( +)\r" + QRegularExpression::escape(qt(notice)));
        const QRegularExpressionMatch match = erased.match(qt(shown));
        QVERIFY2(match.hasMatch(), shown.c_str());
        QCOMPARE(match.capturedLength(2), match.capturedLength(1));
    }
};

QTEST_MAIN(LostFilesTest)
#include "lost_files_test.moc"
