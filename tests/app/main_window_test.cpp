#include "core/formats/arrays/tensor_files.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/panels/contact_sheet.h"
#include "views/panels/findings_panel.h"

#include <QComboBox>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QPainter>
#include <QSpinBox>
#include <QTimer>
#include <QToolButton>

using namespace axiscope;
using namespace axiscope::testing;

class MainWindowTest : public QObject, WindowDriver {
    Q_OBJECT

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void theWelcomePageOpensTheSample()
    {
        QVERIFY(!command("step")->isEnabled());
        openSample();
        COMPARE_TEXT(scene().diagram.cards.front().outputs.at(0).toString(), "N 1, H 16, W 16, C 3");
        COMPARE_TEXT(edgeBelow("stem"), "N 1, C 8, H 8, W 8");
        QCOMPARE(card("stem").lines,
                 std::vector<std::string>({"3×3  stride 2", "pad  H (0, 1)  W (0, 1)  same-upper"}));
        COMPARE_TEXT(card("stem").weights.at(0).label.toString(), "O 8, I 3, KH 3, KW 3");
        VERIFY_CONTAINS(labelText("totals"), "17 nodes");
    }

    void aDenseLayersKernelIsCalledItsWeights()
    {
        window_->open(sourcePath("tests/data/pairs/lenet/a.h5"));
        settle();
        COMPARE_TEXT(card("dense_3").weights.at(0).role, "weights");
        COMPARE_TEXT(card("dense_3").weights.at(1).role, "bias");
    }

    void aConvolutionShowsItsOwnActivation()
    {
        window_->open(sourcePath("resources/samples/original.keras"));
        settle();
        COMPARE_TEXT(card("down").lines.back(), "activation relu");
    }

    void panZoomSelectAndInspect()
    {
        openSample();
        const QPoint before = placeOfCard("stem");
        QTest::mousePress(view(), Qt::LeftButton, {}, {30, 300});
        QMouseEvent drag(QEvent::MouseMove, QPointF(70, 250), QPointF(), Qt::NoButton, Qt::LeftButton, {});
        QApplication::sendEvent(view(), &drag);
        QTest::mouseRelease(view(), Qt::LeftButton, {}, {70, 250});
        QCOMPARE(placeOfCard("stem"), before + QPoint(40, -50));
        QVERIFY(!view()->selected());

        const QPoint anchor = placeOfCard("stem");
        QWheelEvent wheel(anchor, {}, {}, {0, 120}, Qt::NoButton, Qt::ControlModifier, Qt::NoScrollPhase, false);
        QApplication::sendEvent(view(), &wheel);
        QVERIFY(view()->zoom() > 1.1 && (placeOfCard("stem") - anchor).manhattanLength() <= 2);
        key(Qt::Key_0, Qt::ControlModifier);
        QCOMPARE(view()->zoom(), 1.0);

        select("to_nchw");
        QCOMPARE(inspectorRow("perm")->text(1), "[0, 3, 1, 2]");
        view()->setFocus();
        key(Qt::Key_Down);
        QCOMPARE(view()->selected(), cardNamed("stem"));
        showPanel("attributes");
        QCOMPARE(inspectorRow("auto_pad")->text(1), "SAME_UPPER");
        QCOMPARE(inspectorRow("Multiply-adds")->text(1), "13,824");
        key(Qt::Key_F, Qt::ControlModifier);
        type(window_->focusWidget(), "softmax");
        QVERIFY(view()->selected() == cardNamed("classes") && view()->rect().contains(placeOfCard("classes")));
    }

    void stepsGoForwardsAndBack()
    {
        openSample();
        press("convert");
        auto* tree = find<QTreeView>("steps");
        tree->expand(tree->model()->index(1, 0));
        press("step");
        COMPARE_TEXT(card("to_nchw").title + " " + card("stem").title, "transpose Conv");
        key(Qt::Key_F8);
        VERIFY_CONTAINS(labelText("reason"), "SAME_UPPER is (0, 1) on H");
        QVERIFY(view()->marks().size() == 1 && view()->marks().contains(cardNamed("stem")));
        COMPARE_TEXT(edgeBelow("stem"), "N 1, C 8, H 8, W 8");
        press("back");
        COMPARE_TEXT(card("stem").title, "Conv");

        for (const char* nodes : {"17 nodes", "16 nodes", "15 nodes", "12 nodes", "11 nodes"}) {
            press("finishPass");
            VERIFY_CONTAINS(labelText("totals"), nodes);
        }
        QVERIFY(!command("step")->isEnabled());
        click(tree->viewport(), tree->visualRect(tree->model()->index(0, 0)).center());
        COMPARE_TEXT(card("stem_norm").title, "BatchNormalization");
        click(tree->viewport(), tree->visualRect(tree->model()->index(4, 0)).center());
        QCOMPARE(view()->marks().size(), 3U);
        press("backOnePass");
        press("step");
        VERIFY_CONTAINS(labelText("reason"), "applied to its weights and bias");
        VERIFY_CONTAINS(labelText("verdict"), "✓ Largest difference");
        QCOMPARE(card("stem").weights.size(), 2U);
        QVERIFY(view()->rect().contains(placeOfCard("stem")));
    }

    void aPaddingIsChangedAndUndone()
    {
        openSample();
        select("pool");
        QCOMPARE(find<QSpinBox>("afterH")->value(), 1);
        const QPoint place = placeOfCard("pool");
        type(find<QSpinBox>("beforeW"), "2");
        COMPARE_TEXT(edgeBelow("shortcut"), "N 1, C 8, H 4, W 5");
        VERIFY_CONTAINS(labelText("formulas"), "W: ⌊(8 + 2 + 1 − 3) / 2⌋ + 1 = 5");
        QCOMPARE(placeOfCard("pool"), place);
        QVERIFY(card("dense").problem && window_->isWindowModified());
        VERIFY_CONTAINS(card("dense").problem->cause, "expects 128 features");

        key(Qt::Key_Z, Qt::ControlModifier);
        COMPARE_TEXT(edgeBelow("shortcut"), "N 1, C 8, H 4, W 4");
        QCOMPARE(find<QSpinBox>("beforeW")->value(), 0);
        QVERIFY(!card("dense").problem && !window_->isWindowModified());

        press("redo");
        VERIFY_CONTAINS(find<QToolButton>("findingCount")->text().toStdString(), "1 error");
        QVERIFY(!panels().inFront().contains("findings"));
        click(find<QToolButton>("findingCount"));
        auto* findings = find<FindingsPanel>();
        click(findings->viewport(), findings->visualItemRect(findings->topLevelItem(0)).center());
        QCOMPARE(view()->selected(), cardNamed("dense"));
    }

    void anEditAtALaterStepGoesBackToTheFile()
    {
        openSample();
        for (int pass = 0; pass < 4; ++pass)
            key(Qt::Key_F8, Qt::ShiftModifier);
        press("inspect");
        select("stem");
        find<QComboBox>("paddingRule")->setFocus();
        key(Qt::Key_Down);
        VERIFY_CONTAINS(textOf(window_->document().analysis().source), "SAME_LOWER");
        VERIFY_CONTAINS(card("stem").lines.at(1), "H (1, 0)");
        VERIFY_CONTAINS(labelText("totals"), "12 nodes");
        QCOMPARE(view()->selected(), cardNamed("stem"));
    }

    void anAttributeIsEditedInTheInspector()
    {
        openSample();
        select("pool");
        showPanel("attributes");
        for (const char* strides : {"0, 0", "1, 1"}) {
            click(find<Inspector>()->viewport(),
                  find<Inspector>()->visualItemRect(inspectorRow("strides")).center() + QPoint(40, 0));
            QCOMPARE(inspectorRow("strides")->text(1), "[2, 2]");
            key(Qt::Key_F2);
            type(partOf<QLineEdit>(*find<Inspector>()), strides);
            QTest::qWait(20);
            settle();
        }
        VERIFY_CONTAINS(banner(), "stride must be between 1");
        COMPARE_TEXT(edgeBelow("pool"), "N 1, C 8, H 7, W 7");
        QCOMPARE(window_->document().undoStack().count(), 1);
    }

    void theEditedModelIsSavedAndExported()
    {
        openSample();
        select("pool");
        type(find<QSpinBox>("beforeH"), "1");
        type(find<QSpinBox>("afterH"), "0");
        press("save");
        answerFileDialog(scratch_ / "mended.onnx");
        QVERIFY(!window_->isWindowModified());
        const auto saved = openFile(scratch_ / "mended.onnx");
        VERIFY_CONTAINS(textOf(saved->source), "pads=[1, 0, 0, 1]");

        press("export-fallback");
        qobject_cast<QDialog*>(find<QWidget>("weights")->window())->accept();
        settle();
        answerFileDialog(scratch_ / "web");
        VERIFY_CONTAINS(banner(), "Wrote ");
        const Tensor image = randomTensor(ElementType::Float32, {1, 16, 16, 3}, 5);
        const std::vector<Tensor> exported = runFolderInNode(scratch_ / "web", {image});
        COMPARE_TEXT(differences(exported, runGraph(saved->canonical, {{"image", image}})), "");
        QVERIFY(!differences(exported, runGraph(openFile(sourcePath("resources/samples/sample.onnx"))->canonical,
                                                {{"image", image}}))
                     .empty());
    }

    void aBadFileLeavesTheModelOpen()
    {
        openSample();
        openByKeys(scratch_.write("cut.onnx", InputFile(sourcePath("resources/samples/sample.onnx")).read(0, 900)));
        VERIFY_CONTAINS(banner(), "cut.onnx: The file is truncated");
        COMPARE_TEXT(edgeBelow("stem"), "N 1, C 8, H 8, W 8");
    }

    void closingWithEditsAsks()
    {
        openSample();
        select("pool");
        type(find<QSpinBox>("beforeH"), "1");
        QVERIFY(!window_->close());
        click(find<QMessageBox>()->button(QMessageBox::Cancel));
        QVERIFY(!window_->close());
        click(find<QMessageBox>()->button(QMessageBox::Save));
        answerFileDialog(scratch_ / "rescued.onnx");
        QTRY_VERIFY(!window_->isVisible());
        VERIFY_CONTAINS(textOf(openFile(scratch_ / "rescued.onnx")->source), "pads=[1, 0, 1, 1]");
    }

    void aSymbolIsBoundAndABodyEntered()
    {
        openByKeys(writeModel(scratch_, onnxModel(R"(g (bool c, float[batch, 4] x) => (float[] y) {
            y = If (c) <then_branch = t () => (float[] a) { a = Neg (x) }, else_branch = e () => (float[] a) { a = Abs (x) }> })")));
        COMPARE_TEXT(edgeBelow("y"), "N batch, 4");
        press("inputShapes");
        type(find<QSpinBox>("batch"), "6");
        COMPARE_TEXT(edgeBelow("y"), "N 6, 4");
        select("y");
        QCOMPARE(find<Inspector>()->findItems("captured", Qt::MatchExactly).size(), 1);
        QTest::mouseDClick(view(), Qt::LeftButton, {}, placeOfCard("y"));
        settle();
        COMPARE_TEXT(scene().diagram.cards.at(0).title + " " + scene().diagram.cards.at(1).title, "x (captured) Neg");
        view()->setFocus();
        key(Qt::Key_Backspace);
        QCOMPARE(view()->selected(), cardNamed("y"));
        view()->setFocus();
        key(Qt::Key_Return);
        click(partsOf<QToolButton>(*find<QWidget>("trail")).back());
        COMPARE_TEXT(scene().diagram.cards.at(1).title, "Abs");
    }

    void aRunMarksTheFirstNaN()
    {
        openByKeys(writeModel(
            scratch_, onnxModel("g (float[2, 2] x) => (float[2, 2] y) { n = Neg (x) r = Sqrt (n) y = Relu (r) }")));
        writeNpy(scratch_ / "x.npy", Tensor::of<float>({2, 2}, {-4, -9, 1, -16}));
        press("runWith");
        type(find<QLineEdit>("x"), fromPath(scratch_ / "x.npy"));
        QVERIFY(view()->marks().size() == 1 && view()->marks().at(cardNamed("r")).text == "first NaN");
        VERIFY_CONTAINS(labelText("summary"), "From 2 to 4\nMean 3, deviation 0.8165\n0 zero, 1 NaN");
        VERIFY_CONTAINS(banner(), "The first NaN comes from node \"r\"");

        writeNpy(scratch_ / "x.npy", Tensor::of<float>({2, 2}, {-4, -9, -1, -16}));
        press("run");
        QVERIFY(view()->marks().empty() && banner().empty());
    }

    void quantizedValuesAreShownAsRealOrStoredNumbers()
    {
        openByKeys(
            writeModel(scratch_, onnxModel("g (float[2] x) => (float[2] y) <uint8[2] w = {2, 10}, float s = {0.5}, "
                                           "uint8 z = {4}> { r = DequantizeLinear (w, s, z) y = Add (x, r) }")));
        select("r");
        showPanel("values");
        VERIFY_CONTAINS(labelText("summary"), "From -1 to 3\n");
        VERIFY_CONTAINS(labelText("summary"), "Stored as uint8, which holds -2 to 125.5");
        QTest::keyClick(find<QComboBox>("numbers"), Qt::Key_Down);
        settle();
        VERIFY_CONTAINS(labelText("summary"), "From 2 to 10\n");
    }

    void aDroppedImageIsOfferedAsTheInput()
    {
        openSample();
        const QString image = fromPath(sourcePath("tests/data/inputs/lossy.webp"));
        QMimeData dropped;
        dropped.setUrls({QUrl::fromLocalFile(image)});
        QDragEnterEvent enter(QPoint(400, 400), Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QDropEvent drop({400, 400}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QApplication::sendEvent(window_.get(), &enter);
        QApplication::sendEvent(window_.get(), &drop);
        QCOMPARE(find<QLineEdit>("image")->text(), image);
        QTest::keyClick(find<QLineEdit>("image"), Qt::Key_Return);
        settle();
        QVERIFY(window_->document().trace() != nullptr);
    }

    void anImageIsRunAndItsValuesSaved()
    {
        openSample();
        select("stem");
        showPanel("values");
        VERIFY_CONTAINS(labelText("summary"), "float32 8×3×3×3");
        QImage image(40, 30, QImage::Format_RGB32);
        image.fill(QColor(255, 0, 51));
        QPainter(&image).fillRect(18, 14, 16, 12, Qt::cyan);
        image.save(fromPath(scratch_ / "picture.png"));
        select("to_nchw");
        press("runWith");
        type(find<QLineEdit>("image"), fromPath(scratch_ / "picture.png"));
        COMPARE_TEXT(find<QComboBox>("rowAxis")->currentText().toStdString(), "H  16");
        type(find<QSpinBox>("indexC"), "2");
        QCOMPARE(partOf<QAbstractTableModel>(*window_)->index(3, 3).data().toString(), "0.2");
        click(find<QPushButton>("saveValues"));
        answerFileDialog(scratch_ / "values.npy");
        const Tensor saved = readTensor(scratch_ / "values.npy");
        QVERIFY(saved.dims() == Dims({1, 3, 16, 16}) && saved.reals().front() == 1);
        click(partOf<QToolButton>(*find<Banner>()));
        COMPARE_TEXT(banner(), "");
        select("stem_norm");
        VERIFY_CONTAINS(labelText("summary"), "float32 1×8×8×8");
    }

    void aClickInTheGridPicksAFilter()
    {
        openSample();
        select("stem");
        showPanel("values");
        auto* grid = find<ContactSheet>("value-grid");
        QVERIFY(grid->isVisible());
        COMPARE_TEXT(find<QComboBox>("rowAxis")->currentText().toStdString(), "KH  3");
        QTest::mouseClick(grid->viewport(), Qt::LeftButton, {}, grid->placeOf(5).center());
        QCOMPARE(find<QSpinBox>("indexO")->value(), 5);
        QVERIFY(!grid->isVisible());
    }

    void closingDuringAJobIsSafe()
    {
        const Path sample = sourcePath("resources/samples/sample.onnx");
        for (int delay = 0; delay < 12; ++delay) {
            window_->document().open(sample);
            QTest::qWait(delay);
            window_->document().move(moves::finishPass);
            window_.reset();
            QTest::qWait(1);
            init();
        }
        QVERIFY(!window_->document().isOpen());
    }
};

QTEST_MAIN(MainWindowTest)
#include "main_window_test.moc"
