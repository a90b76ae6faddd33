#include "app/comparison_window.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/compare/picture_view.h"
#include "views/theme.h"

#include <QAction>
#include <QMessageBox>
#include <QSignalSpy>
#include <QTreeWidget>

using namespace axiscope;
using namespace axiscope::testing;
using Verdict = compare::Comparison::Verdict;

namespace {

Path pair(const std::string& file)
{
    return sourcePath("tests/data/pairs") / file;
}

bool settles(const ComparisonWindow& window)
{
    return QTest::qWaitFor([&] { return window.isDrawn(); }, 120'000);
}

bool areEquivalent(const Path& a, const Path& b)
{
    ComparisonWindow window(toolbox(), a, b);
    window.show();
    return settles(window) && window.comparison() && window.comparison()->verdict == Verdict::Equivalent;
}

std::string verdictIn(const ComparisonWindow& window)
{
    const auto* provisos = partOf<QLabel>(window, "provisos");
    return (partOf<QLabel>(window, "verdict")->text() + (provisos->isHidden() ? "" : " " + provisos->text()))
        .toStdString();
}

bool isGreen(const ComparisonWindow& window)
{
    return partOf<QLabel>(window, "verdict")->styleSheet().contains(Theme::of(&window).success.name());
}

std::string selectedIn(const ComparisonWindow& window, const char* name)
{
    const auto* canvas = partOf<Canvas>(window, name);
    const NodeId node = canvas->selection().node;
    return node == NodeId::None ? "" : canvas->shownSnapshot().graph().node(node).name;
}

} // namespace

class ComparisonTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void windowRepairsAndUndoes()
    {
        ComparisonWindow window(toolbox(), pair("mobilenet-1/a.onnx"), pair("mobilenet-1/b.onnx"));
        window.show();
        QVERIFY(settles(window));
        VERIFY_CONTAINS(partOf<QLabel>(window, "explanation")->text().toStdString(),
                        "pads (0, 1) in A and (1, 0) in B");
        COMPARE_TEXT(selectedIn(window, "canvasA"), "/b2/dw/conv/Conv");
        COMPARE_TEXT(selectedIn(window, "canvasB"), "op008");
        for (const char* name : {"overlay", "heatMap", "errorPlot"})
            QVERIFY2(!partOf<PictureView>(window, name)->isEmpty(), name);

        partOf<Canvas>(window, "canvasB")->goToOrigin(findNode(window.comparison()->b->source, "op018"));
        QVERIFY(settles(window));
        VERIFY_CONTAINS(selectedIn(window, "canvasA"), "GlobalAveragePool");

        auto* left = partOf<Canvas>(window, "canvasA");
        auto* right = partOf<Canvas>(window, "canvasB");
        const NodeId before = right->middleNode();
        QTest::keyClick(left->view(), Qt::Key_Shift);
        left->centreOnNode(findNode(window.comparison()->a->source, "/b2/dw/conv/Conv"));
        QVERIFY(before != right->middleNode());
        COMPARE_TEXT(window.comparison()->nameInB(right->middleNode()), "op008");

        partOf<QPushButton>(window, "apply")->click();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Equivalent);
        QVERIFY(window.isWindowModified());
        trigger(window, "undo");
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Different);
    }

    void aVerdictNamesItsFilesAndUnsavedRepairs()
    {
        ComparisonWindow window(toolbox(), pair("two-mistakes/a.onnx"), pair("two-mistakes/b.onnx"));
        window.show();
        QVERIFY(settles(window));
        VERIFY_CONTAINS(verdictIn(window), "a.onnx (A) and b.onnx (B) differ in 2 places");
        trigger(window, "repairAll");
        QVERIFY(settles(window) && !isGreen(window));
        VERIFY_CONTAINS(verdictIn(window), "Only with 2 unsaved repairs would a.onnx (A) and b.onnx (B) be equivalent");
        VERIFY_CONTAINS(verdictIn(window), "not saved in b.onnx: padding-amount at \"/stem/Conv\"");
        window.saveReport(scratch_ / "unsaved.html");
        QVERIFY(settles(window));
        VERIFY_CONTAINS(InputFile(scratch_ / "unsaved.html").readAll(), "\"incomplete\">Only with 2 unsaved repairs");

        window.saveModel(scratch_ / "applied.onnx");
        QVERIFY(settles(window) && isGreen(window) && !window.isWindowModified());
        VERIFY_CONTAINS(verdictIn(window), "a.onnx (A) and applied.onnx (B) are equivalent");
        QVERIFY(areEquivalent(pair("two-mistakes/a.onnx"), scratch_ / "applied.onnx"));
    }

    void comparingAgainReadsTheFiles()
    {
        const auto exportFrom = [&](const char* file) {
            writeFile(scratch_ / "a.onnx", InputFile(pair(file)).readAll());
        };
        exportFrom("slope/b.onnx");
        ComparisonWindow window(toolbox(), pair("faithful/a.onnx"), scratch_ / "a.onnx");
        window.show();
        QVERIFY(QTest::qWaitForWindowActive(&window) && settles(window));
        const auto reload = [&] {
            QTest::keyClick(&window, Qt::Key_R, Qt::ControlModifier);
            return settles(window);
        };
        QVERIFY(reload());
        QCOMPARE(window.comparison()->verdict, Verdict::Different);
        VERIFY_CONTAINS(verdictIn(window), "faithful/a.onnx (A)");

        exportFrom("faithful/b.onnx");
        QTRY_VERIFY(verdictIn(window).starts_with("Out of date"));
        QVERIFY(reload() && isGreen(window));
        exportFrom("faithful/case.json");
        QTRY_VERIFY(!isGreen(window));
        QVERIFY(reload());
        COMPARE_TEXT(verdictIn(window), "The models were not compared.");

        exportFrom("slope/b.onnx");
        QVERIFY(reload());
        trigger(window, "repairAll");
        QVERIFY(settles(window) && reload());
        partOf<QMessageBox>(window)->button(QMessageBox::Discard)->click();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Different);
    }

    void aVerdictSaysThatItLeavesATabsEditsOut()
    {
        MainWindow main(toolbox(), {}, false);
        main.open(pair("faithful/b.onnx"));
        QTRY_VERIFY(main.document().isOpen());
        main.document().edit({findNode(main.document().analysis().source, "/stem/Conv"), "stride", "1"});
        ComparisonWindow window(toolbox(), pair("faithful/a.onnx"), pair("faithful/b.onnx"));
        QVERIFY(settles(window));
        VERIFY_CONTAINS(verdictIn(window), "b.onnx was compared as it is on disk, without the unsaved edits");
    }

    void aKeyMeansTheSameInBothWindows()
    {
        const MainWindow main(toolbox(), {}, false);
        const ComparisonWindow window(toolbox(), pair("faithful/a.onnx"), pair("faithful/b.onnx"));
        std::set<std::string> shared;
        for (const QAction* here : partsOf<QAction>(window)) {
            for (const QAction* there : partsOf<QAction>(main)) {
                if (std::ranges::any_of(here->shortcuts(),
                                        [&](auto& keys) { return there->shortcuts().contains(keys); }))
                    shared.insert(QString(here->iconText() + " = " + there->iconText()).remove("…").toStdString());
            }
        }
        COMPARE_TEXT(join(std::vector(shared.begin(), shared.end()), ", "),
                     "Close = Close, Compare Again = Reload, Compare Again = Run, Inputs = Run With, Redo = Redo, "
                     "Save Repaired B = Save, Undo = Undo");
        QVERIFY(settles(window));
    }

    void windowRepairsOneFaultAfterAnother()
    {
        ComparisonWindow window(toolbox(), pair("two-mistakes/a.onnx"), pair("two-mistakes/b.onnx"));
        window.show();
        for (const size_t left : {2, 1}) {
            QVERIFY(settles(window));
            QCOMPARE(window.comparison()->differences.size(), left);
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
            partOf<QPushButton>(window, "apply")->click();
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
        trigger(window, "repairAll");
        const auto closeAndSaveAs = [&](const Path& path) {
            QVERIFY(settles(window) && !window.close());
            partOf<QMessageBox>(window)->button(QMessageBox::Save)->click();
            acceptFile(*partOf<QFileDialog>(window), path);
            QVERIFY(settles(window));
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        };
        closeAndSaveAs(scratch_.write("no folder", "") / "closed.onnx");
        QVERIFY(window.isVisible() && window.isWindowModified());
        closeAndSaveAs(scratch_ / "closed.onnx");
        QVERIFY(!window.isVisible());
        QVERIFY(areEquivalent(pair("two-mistakes/a.onnx"), scratch_ / "closed.onnx"));
    }

    void windowTakesATolerance()
    {
        ComparisonWindow window(toolbox(), pair("half-weights/a.onnx"), pair("half-weights/b.onnx"));
        window.show();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Different);
        trigger(window, "options");
        partOf<QLineEdit>(window, "tolerance")->setText("0.05");
        partOf<QDialog>(window)->accept();
        QVERIFY(settles(window));
        QCOMPARE(window.comparison()->verdict, Verdict::Equivalent);
    }

    void windowShowsTheNoiseOfEachLayer()
    {
        const auto write = [&](const char* name, const char* middle) {
            const char* text = "g (float[8,8] x) => (float[8,8] y) {{ first = Tanh(x) {} y = Sin(middle) }}";
            return writeModel(scratch_, onnxModel(fmt::format(fmt::runtime(text), middle)), name);
        };
        ComparisonWindow window(toolbox(), write("reals.onnx", "middle = Identity(first)"),
                                write("int8.onnx", "step = Constant<value_float=0.01>() "
                                                   "zero = Constant<value=int8 {0}>() "
                                                   "q = QuantizeLinear(first, step, zero) "
                                                   "middle = DequantizeLinear(q, step, zero)"));
        window.show();
        QVERIFY(settles(window) && isGreen(window));
        auto* table = partOf<QTreeWidget>(window, "noiseTable");
        QVERIFY(table->isVisible() && !partOf<PictureView>(window, "noisePlot")->isEmpty());
        QCOMPARE(table->topLevelItemCount(), 1);
        table->setCurrentItem(table->topLevelItem(0));
        QVERIFY(settles(window));
        COMPARE_TEXT(selectedIn(window, "canvasA"), "first");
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
