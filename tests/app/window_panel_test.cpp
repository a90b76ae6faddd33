#include "tests/support/window_driver.h"
#include "views/panels/window_panel.h"
#include "views/workbench/window_picture.h"

#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QImageReader>
#include <QSpinBox>
#include <QToolButton>
#include <QXmlStreamReader>

using namespace axiscope;
using namespace axiscope::testing;

class WindowPanelTest : public QObject, WindowDriver {
    Q_OBJECT

    void openAndSelect(const std::string& body)
    {
        openByKeys(scratch_.write("model.axir", "axir 1 " + body));
        select("node");
    }
    void openPool()
    {
        openAndSelect(
            R"(input x: f32[1, 2, 8, 8] output y = max_pool(x, size=[3, 3], stride=[2, 2], padding="same-upper") @ node)");
    }

    WindowPicture* picture() const { return find<WindowPicture>(); }
    const Board& plane() const { return picture()->figure().boards.back(); }
    std::string caption() const { return picture()->accessibleDescription().toStdString(); }
    QPoint placeOf(const Grid& grid, const Dims& cell) const
    {
        return picture()->toWidget(grid.rectOf(cell, cell).center());
    }
    void moveTo(const QPoint& point, Qt::MouseButtons buttons = {}) const
    {
        QMouseEvent move(QEvent::MouseMove, point, picture()->mapToGlobal(point), Qt::NoButton, buttons, {});
        QApplication::sendEvent(picture(), &move);
        settle();
    }
    /// Gives where the button is held.
    QPoint dragBorder(size_t grip, const QPointF& cells) const
    {
        const QPoint start = picture()->toWidget(picture()->figure().grips.at(grip).edge.center());
        const QPoint end = start + picture()->toWidget(cells * plane().ground.cell) - picture()->toWidget({});
        QTest::mousePress(picture(), Qt::LeftButton, {}, start);
        moveTo(end, Qt::LeftButton);
        return end;
    }
    Path exported(const char* action, const std::string& name) const
    {
        trigger(*find<WindowPanel>(), action);
        settle();
        answerFileDialog(scratch_ / name);
        return scratch_ / name;
    }
    std::string exportedTexts() const
    {
        QXmlStreamReader svg(
            qt(InputFile(exported("exportWindowSvg", QTest::currentTestFunction() + std::string(".svg"))).readAll()));
        std::string texts;
        while (svg.readNext() != QXmlStreamReader::Invalid && !svg.atEnd())
            texts += svg.isStartElement() && svg.name() == u"text" ? svg.readElementText().toStdString() + "|" : "";
        return svg.hasError() ? "no XML" : texts;
    }

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void hoveringWorksBothWays()
    {
        openPool();
        moveTo(placeOf(plane().stops, {1, 3}));
        COMPARE_TEXT(caption(), "Output (1, 3) reads H 2 to 4, W 6 to 8: 6 cells, 3 of padding.");
        moveTo(placeOf(plane().ground, {2, 3}));
        COMPARE_TEXT(caption(), "Input (2, 3) is read by 2 outputs: H 0 to 1, W 1.");
        click(find<QToolButton>("playWindow"));
        QTRY_VERIFY(caption().starts_with("Output (2, 0)"));
        VERIFY_CONTAINS(labelText("receptiveField"), "sees 3×3 cells of “x”");
        click(find<QToolButton>("copyPyTorch"));
        QCOMPARE(QApplication::clipboard()->text(), "y = nn.MaxPool2d(3, stride=2, padding=0, ceil_mode=True)(x)\n");
    }

    void theMiddleOfALargeInputCanBeVisited()
    {
        openAndSelect("input x: f32[1, 1, 3, 500, 500] output y = max_pool(x, size=[2, 3, 3], order=NCDHW) @ node");
        QVERIFY(plane().ground.columns.size() < 20);
        click(picture(), placeOf(plane().stops, {0, 250, 250}));
        QVERIFY(picture()->figure().shows(picture()->spot().stop) && picture()->spot().stop[1] > 200);
        const Dims middle = picture()->spot().stop;
        key(Qt::Key_Right);
        key(Qt::Key_PageDown);
        QCOMPARE(picture()->spot().stop, Dims({1, middle[1], middle[2] + 1}));
    }

    void aBorderIsDragged()
    {
        openPool();
        const QPoint end = dragBorder(2, {-2, 0});
        VERIFY_CONTAINS(labelText("formulas"), "W: ⌊(8 + 2 + 1 − 3) / 2⌋ + 1 = 5");
        QTRY_VERIFY(edgeBelow("node").ends_with("W 5"));
        QTest::mouseRelease(picture(), Qt::LeftButton, {}, end);
        settle();
        COMPARE_TEXT(edgeBelow("node"), "N 1, C 2, H 4, W 5");
        QCOMPARE(window_->document().undoStack().count(), 1);

        dragBorder(1, {0, 3});
        QTest::keyClick(picture(), Qt::Key_Escape);
        QTest::mouseRelease(picture(), Qt::LeftButton);
        settle();
        QCOMPARE(find<QSpinBox>("afterH")->value(), 1);
        COMPARE_TEXT(edgeBelow("node"), "N 1, C 2, H 4, W 5");
    }

    void anOutputSizeIsAskedFor()
    {
        openPool();
        type(find<QSpinBox>("outputW"), "5");
        VERIFY_CONTAINS(labelText("solution"), "3–4 on W");
        click(find<QPushButton>("paddingOption"));
        COMPARE_TEXT(edgeBelow("node"), "N 1, C 2, H 4, W 5");
    }

    void eachFieldNamesItsSetting()
    {
        openAndSelect("input x: f32[1, 2, 8, 8] output y = average_pool(x, size=[3, 3]) @ node");
        std::string said;
        connect(find<WindowPanel>(), &WindowPanel::changeChosen, this,
                [&](const std::vector<NodeId>&, const WindowChanges& changes) {
                    said += changes.front().name() + "=" + changes.front().toString() + " ";
                });
        type(find<QSpinBox>("strideH"), "2");
        type(find<QSpinBox>("kernelW"), "2");
        type(find<QSpinBox>("dilationW"), "3");
        find<QComboBox>("rounding")->setFocus();
        key(Qt::Key_Down);
        click(find<QCheckBox>("countIncludePad"), {8, 8});
        COMPARE_TEXT(said, "stride=2,1 kernel=3,2 dilation=1,3 rounding=ceil border=constant ");
        COMPARE_TEXT(edgeBelow("node"), "N 1, C 2, H 4, W 5");
    }

    void aRunsNumbersAreExportedAsText()
    {
        openAndSelect("const x: f32[1, 1, 2, 3] = [1, 2, 3, 4, 5, 6] const w: f32[1, 1, 2, 2] = [7, 0, 0, 9] "
                      "const b: f32[1] = [0.5] output y = conv(x, w, b, size=[2, 2]) @ node");
        press("run");
        showPanel("window");
        QTRY_VERIFY(picture()->figure().content.values != nullptr);
        moveTo(placeOf(plane().stops, {0, 1}));
        VERIFY_CONTAINS(exportedTexts(), "input|2|3|5|6|×|weights|7|0|0|9|68|4 products|+|0.5|bias|=|68.5|output|");

        QImageReader gif(fromPath(exported("exportWindowGif", "window.gif")));
        QCOMPARE(gif.imageCount(), 2);
        QCOMPARE(gif.loopCount(), -1);
        const QImage first = gif.read();
        QVERIFY(!first.isNull() && gif.read() != first);
    }

    void theSampleShowsItsArithmetic()
    {
        openSample();
        select("pool");
        press("run");
        showPanel("window");
        QTRY_VERIFY(picture()->figure().content.values != nullptr);
        moveTo(placeOf(plane().stops, {1, 3}));
        const FigureContent& content = picture()->figure().content;
        COMPARE_TEXT(content.values->calculationAt(picture()->spot(), content.channels).steps.at(0).label,
                     "largest of 6");
    }

    void im2colShowsItsMatrix()
    {
        openAndSelect("const x: f32[1, 2, 2, 3] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] "
                      "output y = im2col(x, size=[2, 2]) @ node");
        press("run");
        showPanel("window");
        QTRY_VERIFY(picture()->figure().content.values != nullptr);
        COMPARE_TEXT(picture()->figure().titleOf(plane().stops), "Matrix 8×2");
        // From torch.nn.functional.unfold, row by row.
        VERIFY_CONTAINS(exportedTexts(), "|1|2|2|3|4|5|5|6|7|8|8|9|10|11|11|12|");
        click(picture(), picture()->toWidget(plane().stops.cellRect(5, 0).center()));
        QVERIFY(caption().starts_with("The column for (0, 0)"));
    }

    void theWindowPanelKeepsItsWidthAtEveryHeight()
    {
        openPool();
        std::set<int> widths;
        for (int height = 560; height < 900; height += 20) {
            window_->resize(1440, height);
            QCoreApplication::processEvents();
            widths.insert(find<WindowPanel>()->width());
        }
        QCOMPARE(widths.size(), size_t{1});
    }

    void aLargePicturesBorderIsDragged()
    {
        openPool();
        press("learn");
        QTest::mouseRelease(picture(), Qt::LeftButton, {}, dragBorder(2, {-2, 0}));
        settle();
        COMPARE_TEXT(edgeBelow("node"), "N 1, C 2, H 4, W 5");
    }

    void aConcealedShapeIsNotGivenAway()
    {
        openPool();
        find<WindowPanel>()->conceal({variableNamed(window_->document().snapshot().graph(), "y").id});
        settle();
        VERIFY_CONTAINS(labelText("formulas"), "+ 1 = ?");
        COMPARE_TEXT(picture()->figure().titleOf(plane().stops), "Output");
        const QString shown = visibleTextIn(*find<WindowPanel>());
        QVERIFY2(!shown.contains('4'), qPrintable(shown));
        QVERIFY(!partOf<QSpinBox>(*window_, "outputH")->isVisible());
    }

    void oddWindowsAreDrawn_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("said");
        QTest::newRow("too large") << "input x: f32[1, 1, 2, 2] output y = max_pool(x, size=[5, 5])"
                                   << "larger than the input";
        QTest::newRow("no cells") << "input x: f32[1, 1, 0, 4] output y = max_pool(x, size=[1, 1])"
                                  << "larger than the input";
        QTest::newRow("no rank") << "input x: f32 output y = max_pool(x, size=[2, 2])" << "this is an example";
        QTest::newRow("huge") << "input x: f32[1, 1, 1000000000, 9] output y = max_pool(x, size=[900000000, 2], "
                                 "before=[800000000, 0], border=wrap)"
                              << "Output (0, 0)";
        QTest::newRow("all cropped")
            << "input x: f32[1, 1, 1, 1] input w: f32[1, 1, 1, 1] output y = deconv(x, w, size=[1, 1], before=[4, 0])"
            << "crops away";
        QTest::newRow("columns of a volume")
            << "input x: f32[1, 40, 9, 300, 300] output y = im2col(x, size=[2, 3, 3], order=NCDHW)" << "The column for";
        QTest::newRow("columns of open channels")
            << "input x: f32[1, c, 9] output y = im2col(x, size=[2], order=NCT)" << "The column for";
        QTest::newRow("a padded list")
            << "input x: f32[5] const p: i64[2] = [2, -1] output y = pad(x, p, border=reflect)" << "repeats input 2";
    }

    void oddWindowsAreDrawn()
    {
        QFETCH(QString, model);
        QFETCH(QString, said);
        openAndSelect(model.toStdString() + " @ node");
        VERIFY_CONTAINS(caption(), said.toStdString());
        for (const char* mode : {"inspect", "learn"}) {
            press(mode);
            for (const Grid& grid : {plane().ground, plane().stops}) {
                click(picture(), picture()->toWidget(grid.rect().center()));
                QVERIFY(!picture()->grab().isNull());
            }
        }
    }
};

QTEST_MAIN(WindowPanelTest)
#include "window_panel_test.moc"
