#include "tests/support/window_driver.h"
#include "views/convert/code_lines.h"
#include "views/convert/memory_panel.h"
#include "views/dialogs/export_dialog.h"

#include <QComboBox>
#include <QSpinBox>

using namespace axiscope;
using namespace axiscope::testing;

class CodePanelsTest : public QObject, WindowDriver {
    Q_OBJECT

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void linesAndNodesSelectEachOther_data()
    {
        QTest::addColumn<QString>("backend");
        for (const char* title : {"Plain JavaScript", "WebAssembly", "WebGL", "WebGPU"})
            QTest::newRow(title) << title;
    }

    void linesAndNodesSelectEachOther()
    {
        QFETCH(QString, backend);
        openSample();
        panels().setMode(WorkMode::Convert);
        showPanel("code");
        choose("backend", backend);
        for (const bool atResult : {false, true}) {
            if (atResult)
                key(Qt::Key_F8, Qt::ControlModifier);
            select("pool");
            VERIFY_CONTAINS(markedCode(), "max_pool_1");
            QVERIFY(markedCode().find("conv_relu_1") == std::string::npos);
            clickLineWith("block_a: conv+relu");
            COMPARE_TEXT(selectedName(), "block_a");
        }
    }

    void aBackendAddsItsStepsAndTakesThemAway()
    {
        openSample();
        const size_t usual = document().pipeline()->entries.size();
        panels().setMode(WorkMode::Convert);
        showPanel("code");
        choose("target", "WebAssembly");
        QCOMPARE(find<QComboBox>("backend")->currentText(), "WebAssembly");
        key(Qt::Key_F8, Qt::ControlModifier);
        COMPARE_TEXT(document().history()->passes().back().name, "place-buffers");
        COMPARE_TEXT(card("block_a").title, "conv+relu");
        QVERIFY(!command("skipRewrite")->isEnabled() && !command("movePassUp")->isEnabled());
        QVERIFY(!document().checks().empty() && std::ranges::none_of(document().checks(), &StepCheck::changesResults));
        // Exports neither run those passes twice nor write kernels where operators are wanted.
        for (const char* target : {"fallback", "onnx"}) {
            exportTo(target, scratch_ / target);
            settle();
        }
        const Tensor image = randomTensor(ElementType::Float32, {1, 16, 16, 3}, 1);
        const std::vector<Tensor> expected = runGraph(document().analysis().canonical, {{"image", image}});
        COMPARE_TEXT(differences(runFolderInNode(scratch_ / "fallback", {image}), expected), "");
        COMPARE_TEXT(differences(runGraph(openFile(scratch_ / "onnx")->canonical, {{"image", image}}), expected), "");
        choose("target", "NNEF");
        QCOMPARE(find<QComboBox>("target")->currentText(), "NNEF");
        QCOMPARE(document().pipeline()->entries.size(), usual);
    }

    void aSmallerTextureSplitsNodes()
    {
        openSample();
        panels().setMode(WorkMode::Convert);
        showPanel("code");
        choose("backend", "WebGL");
        QCOMPARE(find<QComboBox>("target")->currentText(), "WebGL");
        key(Qt::Key_F8, Qt::ControlModifier);
        const size_t whole = document().snapshot().graph().nodeCount();
        type(find<QSpinBox>("textureSize"), "12");
        key(Qt::Key_F8, Qt::ControlModifier);
        QVERIFY(document().snapshot().graph().nodeCount() > whole);
    }

    void theMemoryPlotSelectsWhatWritesABuffer()
    {
        openByKeys(scratch_.write("m.axir", "input x: f32[100, 1] output y = matmul(x, x, transpose_b=true) @ outer"));
        showPanel("memory");
        VERIFY_CONTAINS(labelText("summary"), "40.4 kB instead of 40.4 kB");
        click(find<MemoryPlot>(), find<MemoryPlot>()->rect().center() + QPoint(60, 0));
        COMPARE_TEXT(selectedName(), "outer");
    }

    void theMemoryPlotShowsAnExampleOfOpenSizes()
    {
        openByKeys(scratch_.write("m.axir", "input x: f32[batch, 100] output y = relu(x)"));
        showPanel("memory");
        VERIFY_CONTAINS(labelText("summary"), "For example at batch = 1: 400");
        QTest::mouseMove(find<MemoryPlot>());
    }

    void sizesThatTheCodeNeedsGetAnExample()
    {
        openByKeys(scratch_.write("m.axir", "input x: f32[length] const half: f32[1] = [0.5] "
                                            "output y = resize(x, _, half, method=linear, antialias=true)"));
        showPanel("code");
        VERIFY_CONTAINS(labelText("summary"), "It needs fixed sizes. For example at length = ");
        document().bind({.symbols = {{"length", 6}}});
        settle();
        COMPARE_TEXT(labelText("summary"), "1 step in 1 kernel");
    }

    void aBackendForFixedSizesShowsAnExample()
    {
        openByKeys(scratch_.write("m.axir", "input x: f32[batch, 100] output y = relu(x) @ rectifier"));
        showPanel("code");
        choose("backend", "WebGL");
        VERIFY_CONTAINS(labelText("summary"), "For example at batch = 1: ");
        select("rectifier");
        VERIFY_CONTAINS(markedCode(), "relu");
        QVERIFY(document().bindings().empty());
    }

    void saysWhyThereIsNoCode()
    {
        openByKeys(scratch_.write("m.axir", "input x: f32[batch] output y = onnx::Wobble/1(x)"));
        showPanel("code");
        VERIFY_CONTAINS(labelText("obstacle"), "Wobble");
    }

    void exportsWithTheChosenWeights()
    {
        openSample();
        command("export-fallback")->trigger();
        choose("weights", "float16: half the size");
        find<ExportDialog>()->accept();
        settle();
        answerFileDialog(scratch_ / "halves");
        VERIFY_CONTAINS(banner(), "In float16, the weights");
    }

private:
    Document& document() const { return window_->tab().document(); }

    void choose(const char* name, const QString& text) const
    {
        auto* box = find<QComboBox>(name);
        const int wanted = box->findText(text);
        QVERIFY(wanted >= 0);
        box->setCurrentIndex(wanted);
        Q_EMIT box->activated(wanted);
        settle();
    }
    std::string selectedName() const
    {
        const Canvas& canvas = window_->tab().canvas();
        const ModelSnapshot snapshot = canvas.shownSnapshot();
        const Node* node = snapshot.graph().find(canvas.selection().node);
        return node != nullptr ? node->name : "nothing";
    }
    std::string markedCode() const
    {
        const auto* lines = find<CodeLines>();
        QString text;
        for (int row = 0; row < lines->model()->rowCount(); ++row)
            text += lines->isMarked(row) ? lines->model()->index(row, 0).data().toString() : QString();
        return text.toStdString();
    }
    void clickLineWith(const QString& text) const
    {
        auto* lines = find<CodeLines>();
        const QModelIndex line =
            lines->model()->match(lines->model()->index(0, 0), Qt::DisplayRole, text, 1, Qt::MatchContains).value(0);
        QVERIFY(line.isValid());
        lines->scrollTo(line);
        click(lines->viewport(), {40, lines->visualRect(line).center().y()});
    }
};

QTEST_MAIN(CodePanelsTest)
#include "code_panels_test.moc"
