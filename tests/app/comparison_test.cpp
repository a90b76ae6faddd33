#include "app/comparison/comparison_document.h"
#include "app/comparison/comparison_files.h"
#include "app/comparison/comparison_tab.h"
#include "core/formats/arrays/tensor_files.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/compare/picture_view.h"
#include "views/compare/slot_view.h"
#include "views/report_table.h"
#include "views/workbench/window_picture.h"

#include <QMessageBox>
#include <QMimeData>
#include <QSignalSpy>

using namespace axiscope;
using namespace axiscope::testing;
using Verdict = compare::Comparison::Verdict;

namespace {

Path pair(const std::string& file)
{
    return sourcePath("tests/data/pairs") / file;
}

} // namespace

class ComparisonTest : public QObject, WindowDriver {
    Q_OBJECT

    ComparisonTab& tab() const { return dynamic_cast<ComparisonTab&>(window_->front()); }
    const compare::Comparison& comparison() const
    {
        if (!tab().document().hasVerdict())
            fail("There is no verdict: {}", verdict());
        return *tab().document().comparison();
    }
    void open(const Path& a, const Path& b) const
    {
        window_->openComparison({a}, {b});
        settle();
    }
    void open(const std::string& folder) const { open(pair(folder) / "a.onnx", pair(folder) / "b.onnx"); }
    void copy(const std::string& file, const std::string& name) const
    {
        writeFile(scratch_ / name, InputFile(pair(file)).readAll());
    }
    std::string verdict() const { return labelText("headline") + ". " + labelText("verdict"); }
    bool isGreen() const { return find<QFrame>("verdictBar")->property("role") == "equivalent"; }
    Canvas& canvas(const char* name) const { return *inTab<Canvas>(name); }
    std::string selectedIn(const char* name) const
    {
        const NodeId node = canvas(name).selection().node;
        return node == NodeId::None ? "" : canvas(name).shownSnapshot().graph().node(node).name;
    }
    void goTo(const char* name, const std::string& node) const
    {
        canvas(name).goToOrigin(findNode(canvas(name).shownSnapshot().graph(), node));
        settle();
    }
    void answer(QMessageBox::StandardButton button) const { click(find<QMessageBox>()->button(button)); }
    std::string changes() const { return visibleTextIn(*find<QWidget>("edits")).toStdString(); }
    void drop(const Path& path, const QWidget& target) const
    {
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(fromPath(path))});
        const QPoint place = target.mapTo(window_.get(), target.rect().center());
        QDragEnterEvent enter(place, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(window_.get(), &enter);
        QDropEvent event(place, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(window_.get(), &event);
        settle();
    }

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void aFaultIsShownRepairedAndUndone()
    {
        open("mobilenet-1");
        COMPARE_TEXT(labelText("cause"), "Padding on the wrong side");
        VERIFY_CONTAINS(labelText("explanation"), "pads (0, 1) in A and (1, 0) in B");
        COMPARE_TEXT(selectedIn("canvasA"), "/b2/dw/conv/Conv");
        COMPARE_TEXT(selectedIn("canvasB"), "op008");
        showPanel("error-plot");
        for (const char* name : {"overlay", "heatMap", "errorPlot"})
            QVERIFY2(!find<PictureView>(name)->isEmpty(), name);

        goTo("canvasB", "op018");
        VERIFY_CONTAINS(selectedIn("canvasA"), "GlobalAveragePool");
        const NodeId before = canvas("canvasB").middleNode();
        QTest::keyClick(canvas("canvasA").view(), Qt::Key_Shift);
        canvas("canvasA").centreOnNode(findNode(comparison().a->source, "/b2/dw/conv/Conv"));
        QVERIFY(before != canvas("canvasB").middleNode());
        COMPARE_TEXT(comparison().nameInB(canvas("canvasB").middleNode()), "op008");

        click(find<QPushButton>("apply"));
        QCOMPARE(comparison().verdict, Verdict::Equivalent);
        QVERIFY(window_->isWindowModified());
        key(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(comparison().verdict, Verdict::Different);
        QVERIFY(!window_->isWindowModified());
    }

    void aVerdictNamesItsFilesAndUnsavedRepairs()
    {
        open("two-mistakes");
        VERIFY_CONTAINS(verdict(), "a.onnx (A) and b.onnx (B) differ in 2 places");
        key(Qt::Key_A, Qt::ControlModifier | Qt::ShiftModifier);
        QVERIFY(!isGreen());
        VERIFY_CONTAINS(verdict(), "Only with 2 unsaved repairs would a.onnx (A) and b.onnx (B) be equivalent");
        VERIFY_CONTAINS(verdict(), "not saved in b.onnx: wrong amount of padding at \"/stem/Conv\"");
        key(Qt::Key_P, Qt::ControlModifier);
        answerFileDialog(scratch_ / "unsaved.html");
        VERIFY_CONTAINS(InputFile(scratch_ / "unsaved.html").readAll(), "\"incomplete\">Only with 2 unsaved repairs");

        key(Qt::Key_S, Qt::ControlModifier);
        answerFileDialog(scratch_ / "applied.onnx");
        QVERIFY(isGreen() && !window_->isWindowModified());
        VERIFY_CONTAINS(verdict(), "a.onnx (A) and applied.onnx (B) are equivalent");
        COMPARE_TEXT(selectedIn("canvasB"), "/stem/Conv");
    }

    void eachRepairIsListedAndCanBeReverted()
    {
        open("two-mistakes");
        for (const size_t left : {2, 1}) {
            QCOMPARE(comparison().differences.size(), left);
            click(find<QPushButton>("apply"));
        }
        QCOMPARE(comparison().verdict, Verdict::Equivalent);
        VERIFY_CONTAINS(changes(), "2 changes");
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        click(partsOf<QPushButton>(tab(), "revert").back());
        QCOMPARE(comparison().differences.size(), 1U);
        COMPARE_TEXT(labelText("cause"), "Wrong amount of padding");
        VERIFY_CONTAINS(verdict(), "With 1 unsaved repair");
    }

    void aRepairThatRewritesTheModelIsUndoneToo()
    {
        open(pair("lenet/b.onnx"), pair("lenet/a.h5"));
        QVERIFY(comparison().repair.analysis != nullptr && !comparison().repair.isInPlace);
        press("repairAll");
        VERIFY_CONTAINS(verdict(), "Only with 1 unsaved repair");
        VERIFY_CONTAINS(changes(), "1 change");
        press("undo");
        QVERIFY(comparison().verdict == Verdict::Different && !tab().isModified());
        press("redo");
        press("save");
        answerFileDialog(scratch_ / "rewritten.onnx");
        QVERIFY(isGreen());
    }

    void anAttributeIsEditedByHand()
    {
        open("two-mistakes");
        showPanel("attribute-pairs");
        COMPARE_TEXT(labelText("attributeSummary"), "They differ in: result, padding.");
        showPanel("attributes");
        inspectorRow("pads")->setText(1, "1,1,1,1");
        settle();
        QCOMPARE(comparison().differences.size(), 1U);
        VERIFY_CONTAINS(verdict(), "These edits are not saved in b.onnx: \"/stem/Conv\"");
        COMPARE_TEXT(selectedIn("canvasB"), "/stem/Conv");
        press("repairAll");
        VERIFY_CONTAINS(verdict(), "Only with 2 unsaved changes");
        press("save");
        answerFileDialog(scratch_ / "by-hand.onnx");
        QVERIFY(isGreen());
    }

    void aBorderIsDraggedByHand()
    {
        const auto write = [&](const char* name, const char* pads) {
            const char* text = "axir 1 input x: f32[1, 1, 6, 6] output y = max_pool(x, size=[3, 3], {}) @ node";
            return scratch_.write(name, fmt::format(fmt::runtime(text), pads));
        };
        open(write("a.axir", "before=[1, 0], after=[0, 0]"), write("b.axir", "before=[0, 0], after=[0, 0]"));
        QCOMPARE(comparison().verdict, Verdict::Different);
        showPanel("window");
        auto* picture = find<WindowPicture>();
        const QPoint start = picture->toWidget(picture->figure().grips.at(0).edge.center());
        const QPoint end = start + picture->toWidget(QPointF(0, -1) * picture->figure().boards.back().ground.cell);
        QTest::mousePress(picture, Qt::LeftButton, {}, start);
        QMouseEvent move(QEvent::MouseMove, end, picture->mapToGlobal(end), Qt::NoButton, Qt::LeftButton, {});
        QApplication::sendEvent(picture, &move);
        settle();
        QVERIFY(!tab().document().hasVerdict());
        QTest::mouseRelease(picture, Qt::LeftButton, {}, end);
        settle();
        VERIFY_CONTAINS(verdict(), "With 1 unsaved edit, B is equivalent to A");
        QVERIFY(!isGreen());
    }

    void valuesStandInOneOrderOfAxes()
    {
        // B has its channels first, and its slope is 0.5 where A's is 0.25.
        const auto write = [&](const char* name, const char* text) {
            return writeModel(scratch_, onnxModel(text), name);
        };
        open(write("last.onnx", "g (float[1,2,3,4] x) => (float[1,2,3,4] y) { y = LeakyRelu<alpha=0.25>(x) }"),
             write("first.onnx", "g (float[1,2,3,4] x) => (float[1,2,3,4] y) { t = Transpose<perm=[0,3,1,2]>(x) "
                                 "r = LeakyRelu<alpha=0.5>(t) y = Transpose<perm=[0,2,3,1]>(r) }"));
        std::vector<float> x(24);
        std::iota(x.begin(), x.end(), -20.0F);
        writeNpy(scratch_ / "x.npy", Tensor::of<float>({1, 2, 3, 4}, x));
        tab().document().setRequest({.inputs = {.files = {{"x", scratch_ / "x.npy"}}}});
        settle();
        COMPARE_TEXT(selectedIn("canvasB"), "r");
        showPanel("value-pairs");
        VERIFY_CONTAINS(labelText("valueSummary"), "The largest difference is 5,");
        const ReportTable& table = *find<ReportTable>("valuePairs");
        COMPARE_TEXT(table.content().exported({0, 1, 3}, ',').section('\n', 1).toStdString(),
                     "\"0, 0\",-5,-10,-5\n\"0, 1\",-4,-8,-4\n\"1, 0\",-2,-4,-2\n");
        showPanel("attribute-pairs");
        COMPARE_TEXT(labelText("attributeSummary"), "They differ in: alpha.");
    }

    void aResultIsShownBeforeAQuantizerThatActivates()
    {
        const auto write = [&](const char* name, const char* activation) {
            const char* text = "g (float[4] x) => (float[4] y) {{ n = Neg(x) {} y = Sin(r) }}";
            return writeModel(scratch_, onnxModel(fmt::format(fmt::runtime(text), activation)), name);
        };
        open(write("relu.onnx", "r = Relu(n)"),
             write("uint8.onnx", "step = Constant<value_float=0.03125>() zero = Constant<value=uint8 {0}>() "
                                 "q = QuantizeLinear(n, step, zero) r = DequantizeLinear(q, step, zero)"));
        writeNpy(scratch_ / "x.npy", Tensor::of<float>({4}, {-2, -1, 1, 2}));
        tab().document().setRequest({.inputs = {.files = {{"x", scratch_ / "x.npy"}}}});
        settle();
        showPanel("value-pairs");
        for (const char* node : {"n", "q"}) {
            goTo("canvasB", node);
            COMPARE_TEXT(labelText("valueSummary"), "All values are the same.");
        }
    }

    void aChangedFileIsComparedAgain()
    {
        copy("slope/b.onnx", "a.onnx");
        open(pair("faithful/a.onnx"), scratch_ / "a.onnx");
        QCOMPARE(comparison().verdict, Verdict::Different);
        VERIFY_CONTAINS(verdict(), "faithful/a.onnx (A)");
        copy("faithful/b.onnx", "a.onnx");
        QTRY_VERIFY_WITH_TIMEOUT(isGreen(), 60'000);

        const QSignalSpy failures(&tab(), &ComparisonTab::failed);
        copy("faithful/case.json", "a.onnx");
        QTRY_COMPARE_WITH_TIMEOUT(failures.size(), 1, 60'000);
        VERIFY_CONTAINS(verdict(), "The models were not compared");
        VERIFY_CONTAINS(visibleTextIn(*find<SlotView>("slotB")).toStdString(), "a.onnx: ");
        copy("faithful/b.onnx", "a.onnx");
        key(Qt::Key_F5);
        QVERIFY(isGreen());
    }

    void aChangedFileLosesNoRepair()
    {
        copy("slope/a.onnx", "a.onnx");
        copy("slope/b.onnx", "b.onnx");
        open(scratch_ / "a.onnx", scratch_ / "b.onnx");
        press("repairAll");
        const auto first = comparison().a;
        copy("slope/a.onnx", "a.onnx");
        QTRY_VERIFY_WITH_TIMEOUT(tab().document().hasVerdict() && comparison().a != first, 60'000);
        VERIFY_CONTAINS(verdict(), "Only with 1 unsaved repair");

        copy("faithful/b.onnx", "b.onnx");
        QTRY_VERIFY(verdict().find("Out of date: b.onnx has changed on disk") != std::string::npos);
        key(Qt::Key_R, Qt::ControlModifier);
        answer(QMessageBox::Cancel);
        QVERIFY(tab().isModified());
        click(find<QPushButton>("catchUp"));
        answer(QMessageBox::Discard);
        QVERIFY(isGreen());
    }

    void aSlotFollowsItsTab()
    {
        openByKeys(pair("faithful/a.onnx"));
        Document& original = window_->document();
        openByKeys(pair("faithful/b.onnx"));
        press("compare");
        click(partsOf<QPushButton>(*find<SlotView>("slotB"), "takeTab").front());
        VERIFY_CONTAINS(verdict(), "b.onnx (A) and a.onnx (B) are equivalent");
        press("swap");
        VERIFY_CONTAINS(verdict(), "a.onnx (A) and b.onnx (B) are equivalent");
        ComparisonTab* const opened = &tab();

        press("inspect");
        Document& conversion = window_->document();
        QVERIFY(&window_->front() == &window_->tab() && &conversion != &original);
        conversion.edit({findNode(conversion.analysis().source, "/stem/Conv"), "stride", "1"});
        settle();
        press("compare");
        QCOMPARE(&tab(), opened);
        VERIFY_CONTAINS(verdict(), "With 1 unsaved edit, a.onnx (A) and b.onnx (B) differ");
        QVERIFY(!tab().isModified());
        press("swap");
        VERIFY_CONTAINS(verdict(), "With 1 unsaved edit, b.onnx (A) and a.onnx (B) differ");

        open("faithful");
        VERIFY_CONTAINS(verdict(), "b.onnx was compared as it is on disk, without the unsaved edits");
        press("close");
        window_->closeTab(window_->modelTabs().back());
        answer(QMessageBox::Discard);
        QTRY_VERIFY_WITH_TIMEOUT(opened->document().hasVerdict() && isGreen(), 60'000);
    }

    void slotsTakeWhatIsDropped()
    {
        press("compare");
        drop(pair("faithful/a.onnx"), *find<SlotView>("slotA"));
        drop(pair("faithful/b_dump.npz"), *find<SlotView>("slotB"));
        VERIFY_CONTAINS(verdict(), "b_dump.npz (A) and a.onnx (B) are equivalent");
        goTo("canvasB", "/stem/Conv");
        showPanel("value-pairs");
        QVERIFY(find<ReportTable>("valuePairs")->content().rowCount > 0);

        press("convert");
        QCOMPARE(window_->front().path(), pair("faithful/a.onnx"));
        QCOMPARE(window_->front().mode(), WorkMode::Convert);
    }

    void closingOffersToSaveTheRepairs()
    {
        open("two-mistakes");
        press("repairAll");
        const auto closeAndSaveAs = [&](const Path& path) {
            press("close");
            answer(QMessageBox::Save);
            acceptFile(*find<QFileDialog>(), path);
            settle();
        };
        closeAndSaveAs(scratch_.write("no folder", "") / "closed.onnx");
        QVERIFY(tab().isModified());
        closeAndSaveAs(scratch_ / "closed.onnx");
        QVERIFY(!window_->front().isOpen());
        open(pair("two-mistakes/a.onnx"), scratch_ / "closed.onnx");
        QVERIFY(isGreen());
    }

    void aToleranceIsTaken()
    {
        open("half-weights");
        QCOMPARE(comparison().verdict, Verdict::Different);
        key(Qt::Key_Comma, Qt::ControlModifier);
        type(find<QLineEdit>("tolerance"), "0.05");
        QCOMPARE(comparison().verdict, Verdict::Equivalent);
    }

    void theTableHasTheNoiseOfEachLayer()
    {
        const auto write = [&](const char* name, const char* middle) {
            const char* text = "g (float[8,8] x) => (float[8,8] y) {{ first = Tanh(x) {} y = Sin(middle) }}";
            return writeModel(scratch_, onnxModel(fmt::format(fmt::runtime(text), middle)), name);
        };
        open(write("reals.onnx", "middle = Identity(first)"),
             write("int8.onnx", "step = Constant<value_float=0.01>() zero = Constant<value=int8 {0}>() "
                                "q = QuantizeLinear(first, step, zero) middle = DequantizeLinear(q, step, zero)"));
        QVERIFY(isGreen());
        const ReportTable& table = *find<ReportTable>("layerTable");
        const QStringList lines = table.content().exported(table.shownRows(), '\t').split('\n');
        VERIFY_CONTAINS(lines[0].toStdString(), "Own SNR (dB)");
        QVERIFY2(lines[1].startsWith("first\tAgrees\tint8\t") && lines[1].endsWith("\t1"), qPrintable(lines[1]));
        QVERIFY2(lines[2].startsWith("y\tAgrees"), qPrintable(lines[2]));
        QTest::keyClick(table.focusProxy(), Qt::Key_Down);
        settle();
        COMPARE_TEXT(selectedIn("canvasA"), "first");
        showPanel("noise-plot");
        QVERIFY(!find<PictureView>("noisePlot")->isEmpty());
    }

    void repairAllCuresARangeInPlace()
    {
        open("calibrated-on-pixels");
        drop(pair("calibrated-on-pixels/input_0.npy"), tab());
        find<QDialog>()->accept();
        settle();
        QVERIFY(comparison().verdict == Verdict::Different && comparison().repair.isInPlace);
        press("repairAll");
        VERIFY_CONTAINS(verdict(), "Only with 1 unsaved repair");
    }

    void aNodeWithAnInputLeftOutIsDescribed()
    {
        const Path path = writeModel(scratch_,
                                     onnxModel("g (float[1,1,2,2] x) => (float[1,1,4,4] y) {"
                                               "s = Constant<value_ints=[1,1,4,4]>() y = Resize(x, , , s) }"),
                                     "resize.onnx");
        open(path, path);
        goTo("canvasB", "y");
        showPanel("attribute-pairs");
        COMPARE_TEXT(labelText("attributeSummary"), "No attribute that both have differs.");
    }

    void thePaletteFindsNodesOfBoth()
    {
        open("mobilenet-1");
        key(Qt::Key_F, Qt::ControlModifier);
        type(find<QLineEdit>("search"), "op018");
        VERIFY_CONTAINS(selectedIn("canvasA"), "GlobalAveragePool");
        key(Qt::Key_F, Qt::ControlModifier);
        type(find<QLineEdit>("search"), "/b2/dw/conv/Conv");
        COMPARE_TEXT(selectedIn("canvasB"), "op008");
    }
};

QTEST_MAIN(ComparisonTest)
#include "comparison_test.moc"
