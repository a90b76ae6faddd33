// The modes, the panels that each offers, the palette, the list of edits and the manual.
#include "core/edits/references.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"

#include <QSpinBox>
#include <QTextBlock>
#include <QTextBrowser>

using namespace axiscope;
using namespace axiscope::testing;

class ArrangementTest : public QObject, WindowDriver {
    Q_OBJECT

    std::string inFront() const { return panels().inFront().join(' ').toStdString(); }
    std::string tabsIn(const char* place) const
    {
        QStringList titles;
        const QTabBar* bar = partOf<QTabBar>(*find<PanelStack>(place));
        for (int i = 0; i < bar->count() && bar->isVisible(); ++i)
            titles << bar->tabText(i);
        return titles.join(' ').toStdString();
    }
    void goTo(const char* node) const
    {
        window_->tab().canvas().goToOrigin(findNode(window_->document().analysis().source, node));
        settle();
    }
    void edit(const char* node, const char* attribute, const char* value) const
    {
        window_->document().edit({findNode(window_->document().analysis().source, node), attribute, value});
        settle();
    }
    /// The newest first.
    QList<QPushButton*> revertButtons() const
    {
        QList<QPushButton*> buttons = partsOf<QPushButton>(*window_, "revert");
        buttons.removeIf([](const QWidget* button) { return !button->isVisible(); });
        return buttons;
    }

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void theInspectorOffersWhatSuitsTheSelection()
    {
        openSample();
        COMPARE_TEXT(inFront(), "graph attributes");
        COMPARE_TEXT(tabsIn("right"), "");
        goTo("stem");
        COMPARE_TEXT(inFront(), "graph window");
        COMPARE_TEXT(tabsIn("right"), "Padding Details Values Reference");
        goTo("classes");
        COMPARE_TEXT(inFront(), "graph attributes");
        COMPARE_TEXT(tabsIn("right"), "Details Values Reference");
        goTo("pool");
        COMPARE_TEXT(inFront(), "graph window");
        showPanel("reference");
        goTo("stem");
        COMPARE_TEXT(inFront(), "graph reference");
    }

    void eachModeKeepsItsOwnPanels()
    {
        openSample();
        press("show-outline");
        COMPARE_TEXT(inFront(), "graph outline attributes");
        key(Qt::Key_F8);
        QVERIFY(command("convert")->isChecked());
        QVERIFY(panels().inFront().contains("steps") && !panels().inFront().contains("outline"));
        press("show-window");
        QVERIFY(panels().inFront().contains("attributes"));
        press("inspect");
        COMPARE_TEXT(inFront(), "graph outline attributes");
        click(find<QToolButton>("closePanel"));
        COMPARE_TEXT(inFront(), "graph attributes");
    }

    void everyModeFitsASmallScreen()
    {
        openSample();
        goTo("pool");
        edit("pool", "padding", "1:0,1:0");
        for (const char* mode : {"inspect", "convert", "learn"}) {
            press(mode);
            for (const char* panel : {"findings", "values", "code", "memory", "window"}) {
                showPanel(panel);
                QVERIFY2(window_->minimumSizeHint().boundedTo({1366, 700}) == window_->minimumSizeHint(), panel);
            }
        }
    }

    void thePaletteFindsCommandsAndNodes()
    {
        openSample();
        key(Qt::Key_F, Qt::ControlModifier);
        type(window_->focusWidget(), "view findings");
        QVERIFY(panels().inFront().contains("findings"));
        QVERIFY(find<QLineEdit>("search")->text().isEmpty() && view()->hasFocus());

        // A node comes before the command Convert.
        key(Qt::Key_P, Qt::ControlModifier | Qt::ShiftModifier);
        QTest::keyClicks(window_->focusWidget(), "conv");
        settle();
        QCOMPARE(find<QTreeWidget>("results")->topLevelItem(0)->text(0), "Convert");
        key(Qt::Key_Return);
        QCOMPARE(window_->tab().canvas().selection().node, findNode(window_->document().analysis().source, "stem"));
        QVERIFY(command("inspect")->isChecked());
        key(Qt::Key_Escape);
        QVERIFY(view()->highlights().matches.empty());
    }

    void editsAreListedAndRevertedOneByOne()
    {
        openSample();
        QVERIFY(!panels().inFront().contains("edits"));
        edit("pool", "padding", "1:1,1:1");
        edit("stem", "stride", "1");
        edit("pool", "padding", "1:0,1:0");
        const std::string listed = visibleTextIn(*find<QFrame>("edits")).toStdString();
        VERIFY_CONTAINS(listed, "padding: H (0, 1) W (0, 1) → H (1, 0) W (1, 0)");
        VERIFY_CONTAINS(listed, "stride: 2,2 → 1,1");
        QCOMPARE(revertButtons().size(), 2);
        click(revertButtons().back());
        QCOMPARE(window_->document().edits().size(), 1U);
        VERIFY_CONTAINS(textOf(window_->document().analysis().source), "pads=[0, 0, 1, 1]");
        press("undo");
        QCOMPARE(window_->document().edits().size(), 3U);
    }

    void anEditOfAnAddedNodeStaysWithThatNode()
    {
        openByKeys(
            writeModel(scratch_, onnxModel(R"(g (float[1, 1, 8, 8] x) => (float[] z) <float[1, 1, 1, 1] w = {1}> {
            y = Conv <pads = [1, 1, 1, 1]> (x, w)
            z = Conv <pads = [2, 2, 2, 2]> (y, w) })")));
        Document& document = window_->document();
        const auto producerOf = [&](const char* name) {
            return variableNamed(document.analysis().source, name).producer;
        };
        const auto padBefore = [&](const char* name) {
            const Graph& source = document.analysis().source;
            return source.variable(source.node(producerOf(name)).input(0)).producer;
        };
        for (const char* output : {"y", "z"}) {
            document.editAll({{producerOf(output), MovePadding::Out}});
            settle();
        }
        document.edit({padBefore("y"), "padding", "0:0,0:0,5:5,5:5"});
        settle();
        COMPARE_TEXT(shapeOf(document.analysis().source, "z"), "1×1×22×22");
        // The second Pad takes the first one's id, and must not get its edit.
        click(revertButtons().back());
        COMPARE_TEXT(shapeOf(document.analysis().source, "z"), "1×1×14×14");
        VERIFY_CONTAINS(banner(), "were reverted too");
    }

    void costsAreNumbersAtStatedSizes()
    {
        openByKeys(writeModel(scratch_, onnxModel(R"(g (float[batch, 1, height, width] x) => (float[] y)
            <float[2, 1, 1, 1] w = {1, 2}> { y = Conv (x, w) })")));
        QCOMPARE(inspectorRow("Multiply-adds")->text(1), "100,352"); // 2 × 224 × 224
        QCOMPARE(find<QToolButton>("sizes")->text(), "at batch = 1, height = 224, width = 224 ▾");
        click(find<QToolButton>("sizes"));
        type(find<QSpinBox>("height"), "10");
        QCOMPARE(inspectorRow("Multiply-adds")->text(1), "4,480");
        QCOMPARE(inspectorRow("Counted at")->text(1), "batch = 1, width = 224");
    }

    void aFolderIsOpenedByItsOwnDialog()
    {
        const Path folder = scratch_ / "net.nnef";
        createFolder(folder);
        writeFile(folder / "graph.nnef",
                  "version 1.0; graph g(x) -> (y) { x = external<scalar>(shape = [2, 3]); y = relu(x); }");
        key(Qt::Key_O, Qt::ControlModifier | Qt::ShiftModifier);
        answerFileDialog(folder);
        COMPARE_TEXT(shapeOf(window_->document().analysis().source, "y"), "2×3");
    }

    void theManualIsBuiltIn()
    {
        key(Qt::Key_F1, Qt::ShiftModifier);
        auto* page = find<QTextBrowser>();
        VERIFY_CONTAINS(page->toPlainText().toStdString(), "Find a layer or a command");
        VERIFY_CONTAINS(page->toPlainText().toStdString(), "negative");
        QVERIFY(!page->toPlainText().contains('|'));
        QCOMPARE(find<QTreeWidget>("manualPages")->topLevelItemCount(),
                 QDir(fromPath(sourcePath("docs")), "*.md").count() + 3);
        Q_EMIT page->anchorClicked(QUrl("passes.md#precision"));
        QCOMPARE(page->cursorForPosition({40, 10}).block().text(), "Precision");
        Q_EMIT page->anchorClicked(QUrl("file:///etc/hostname"));
        QCOMPARE(page->source().fileName(), "passes.md");
    }

    void settingsOfVersion1KeepTheirState()
    {
        QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, fromPath(scratch_ / "settings"));
        createFolder(scratch_ / "settings/axiscope");
        std::filesystem::copy(sourcePath("tests/data/workspace/settings1.ini"),
                              scratch_ / "settings/axiscope/settings.ini");
        for (int start = 0; start < 2; ++start) {
            const Settings settings(true);
            QCOMPARE(settings.dark(), std::optional(true));
            QCOMPARE(settings.recentFiles(), QStringList{"port.onnx"});
            QCOMPARE(settings.panelSizes(WorkMode::Inspect), PanelSizes({333, 444, 307}));
            QVERIFY(!settings.geometry().isEmpty());
        }
    }
};

QTEST_MAIN(ArrangementTest)
#include "arrangement_test.moc"
