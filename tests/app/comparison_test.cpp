#include "app/comparison_window.h"
#include "core/run/tensor_files.h"
#include "tests/support/fixtures.h"
#include "views/canvas/canvas.h"
#include "views/compare/picture_view.h"
#include "views/qt_text.h"

#include <QAction>
#include <QFileDialog>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QProcess>
#include <QPushButton>
#include <QSignalSpy>

using namespace axiscope;
using namespace axiscope::testing;
using Verdict = compare::Comparison::Verdict;

namespace {

Path pair(const std::string& file)
{
    return sourcePath("tests/data/pairs") / file;
}

struct Outcome {
    int status;
    QJsonObject report;
    std::string errors;
};

Outcome diff(const std::vector<std::string>& words)
{
    QStringList arguments{"diff", "--json"};
    for (const std::string& word : words)
        arguments << qt(word);
    QProcess process;
    process.start(PROGRAM, arguments);
    process.waitForFinished(120'000);
    return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
            QJsonDocument::fromJson(process.readAllStandardOutput()).object(),
            process.readAllStandardError().toStdString()};
}

bool settles(const ComparisonWindow& window)
{
    return QTest::qWaitFor([&] { return window.isDrawn(); }, 120'000);
}

std::string selectedIn(const ComparisonWindow& window, const char* name)
{
    const auto* canvas = window.findChild<Canvas*>(name);
    const NodeId node = canvas->selection().node;
    return node == NodeId::None ? "" : canvas->shownStage().graph().node(node).name;
}

} // namespace

class ComparisonTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void commandReportsAndRepairs()
    {
        const Outcome broken = diff({pair("lenet/a.h5"), pair("lenet/b.onnx"), "--fix", scratch_ / "fixed.onnx",
                                     "--report", scratch_ / "report.html"});
        QCOMPARE(broken.status, 1);
        QCOMPARE(broken.report["equivalent"], false);
        const QJsonObject first = broken.report["first_difference"].toObject();
        QCOMPARE(first["node_a"], "dense_3");
        QCOMPARE(first["node_b"], "/features/features.7/Flatten");
        QCOMPARE(first["cause"], "axis-order");
        VERIFY_CONTAINS(InputFile(scratch_ / "report.html").readAll(), "flattens its input in the order NCHW");

        const Outcome fixed = diff({pair("lenet/a.h5"), scratch_ / "fixed.onnx"});
        QCOMPARE(fixed.status, 0);
        QCOMPARE(fixed.report["equivalent"], true);
        QVERIFY(fixed.report["first_difference"].isNull());
    }

    void commandTakesSamplesAndDumps()
    {
        createFolder(scratch_ / "samples");
        for (const uint64_t seed : {1, 2, 3})
            writeNpy(scratch_ / fmt::format("samples/{}.npy", seed),
                     randomTensor(ElementType::Float32, {1, 3, 16, 16}, seed));
        const Outcome sampled =
            diff({pair("faithful/a.onnx"), pair("faithful/b.onnx"), "--samples", scratch_ / "samples"});
        QCOMPARE(sampled.status, 0);
        QCOMPARE(sampled.report["samples"].toArray().size(), 3);
        QCOMPARE(diff({pair("faithful/a.onnx"), pair("faithful/b_dump.npz")}).status, 0);
        QCOMPARE(diff({pair("faithful/a.onnx"), pair("slope/b_dump.npz")}).status, 1);
    }

    void commandNamesTheFileAtFault()
    {
        const Outcome outcome = diff({pair("faithful/a.onnx"), scratch_.write("junk.onnx", "junk")});
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.errors, "junk.onnx");
    }

    void windowRepairsAndUndoes()
    {
        ComparisonWindow window(toolbox(), pair("mobilenet-1/a.onnx"), pair("mobilenet-1/b.onnx"));
        window.show();
        QVERIFY(settles(window));
        VERIFY_CONTAINS(window.findChild<QLabel*>("explanation")->text().toStdString(),
                        "pads (0, 1) in A and (1, 0) in B");
        COMPARE_TEXT(selectedIn(window, "canvasA"), "/b2/dw/conv/Conv");
        COMPARE_TEXT(selectedIn(window, "canvasB"), "op008");
        for (const char* name : {"overlay", "heatMap", "errorPlot"})
            QVERIFY2(!window.findChild<PictureView*>(name)->isEmpty(), name);

        window.findChild<Canvas*>("canvasB")->goToOrigin(findNode(window.comparison()->b->source, "op018"));
        QVERIFY(settles(window));
        VERIFY_CONTAINS(selectedIn(window, "canvasA"), "GlobalAveragePool");

        auto* left = window.findChild<Canvas*>("canvasA");
        auto* right = window.findChild<Canvas*>("canvasB");
        const NodeId before = right->middleNode();
        QTest::keyClick(left->view(), Qt::Key_Shift);
        left->centreOnNode(findNode(window.comparison()->a->source, "/b2/dw/conv/Conv"));
        QVERIFY(before != right->middleNode());
        COMPARE_TEXT(window.comparison()->nameInB(right->middleNode()), "op008");

        window.findChild<QPushButton*>("apply")->click();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Equivalent);
        QVERIFY(window.isWindowModified());
        window.saveModel(scratch_ / "applied.onnx");
        QVERIFY(settles(window));
        QVERIFY(!window.isWindowModified());
        QCOMPARE(diff({pair("mobilenet-1/a.onnx"), scratch_ / "applied.onnx"}).status, 0);

        window.findChild<QAction*>("undo")->trigger();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Different);
    }

    void windowRepairsOneFaultAfterAnother()
    {
        ComparisonWindow window(toolbox(), pair("two-mistakes/a.onnx"), pair("two-mistakes/b.onnx"));
        window.show();
        for (const size_t left : {2, 1}) {
            QVERIFY(settles(window));
            QCOMPARE(window.comparison()->differences.size(), left);
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
            window.findChild<QPushButton*>("apply")->click();
        }
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Equivalent);
    }

    void closingOffersToSaveTheRepairs()
    {
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        ComparisonWindow window(toolbox(), pair("two-mistakes/a.onnx"), pair("two-mistakes/b.onnx"));
        window.show();
        QVERIFY(settles(window));
        window.findChild<QAction*>("repairAll")->trigger();
        const auto closeAndSaveAs = [&](const Path& path) {
            QVERIFY(settles(window) && !window.close());
            window.findChild<QMessageBox*>()->button(QMessageBox::Save)->click();
            auto* files = window.findChild<QFileDialog*>();
            files->findChild<QLineEdit*>("fileNameEdit")->setText(fromPath(path));
            static_cast<QDialog*>(files)->accept();
            QVERIFY(settles(window));
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        };
        closeAndSaveAs(scratch_.write("no folder", "") / "closed.onnx");
        QVERIFY(window.isVisible() && window.isWindowModified());
        closeAndSaveAs(scratch_ / "closed.onnx");
        QVERIFY(!window.isVisible());
        QCOMPARE(diff({pair("two-mistakes/a.onnx"), scratch_ / "closed.onnx"}).status, 0);
    }

    void windowTakesATolerance()
    {
        ComparisonWindow window(toolbox(), pair("half-weights/a.onnx"), pair("half-weights/b.onnx"));
        window.show();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Different);
        window.findChild<QAction*>("options")->trigger();
        window.findChild<QLineEdit*>("tolerance")->setText("0.05");
        window.findChild<QDialog*>()->accept();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Equivalent);
    }

    void windowSaysWhatItCantOpen()
    {
        ComparisonWindow window(toolbox(), pair("faithful/a.onnx"), scratch_ / "absent.onnx");
        const QSignalSpy failures(&window, &ComparisonWindow::failed);
        QVERIFY(settles(window));
        VERIFY_CONTAINS(failures.at(0).at(0).toString().toStdString(), "absent.onnx");
    }
};

QTEST_MAIN(ComparisonTest)
#include "comparison_test.moc"
