#include "core/formats/arrays/tensor_files.h"
#include "tests/support/window_driver.h"
#include "views/dialogs/change_dialog.h"
#include "views/panels/window_panel.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QInputDialog>
#include <QListView>
#include <QMessageBox>
#include <QSpinBox>

using namespace axiscope;
using namespace axiscope::testing;

class EditingTest : public QObject, WindowDriver {
    Q_OBJECT

    void open(const std::string& name) const
    {
        window_->open(sourcePath("tests/data/edits") / name);
        settle();
    }
    void choose(const char* name) const
    {
        QVERIFY(command(name)->isEnabled());
        command(name)->trigger();
        settle();
    }
    void answer(const QString& text) const { type(partOf<QLineEdit>(*find<QInputDialog>()), text); }
    void answer(int item) const
    {
        auto* dialog = find<QInputDialog>();
        dialog->setTextValue(dialog->comboBoxItems().at(item));
        click(partOf<QDialogButtonBox>(*dialog)->button(QDialogButtonBox::Ok));
    }
    void reply(const QString& text) const
    {
        const QList<QAbstractButton*> buttons = find<QMessageBox>()->buttons();
        click(*std::ranges::find(buttons, text, &QAbstractButton::text));
    }
    void editConvolution(const char* setting, const char* value) const
    {
        window_->document().edit({findNode(source(), "conv"), setting, value});
        settle();
    }
    const Graph& source() const { return window_->document().analysis().source; }
    std::string effect() const { return inTab<QLabel>("effect")->text().toStdString(); }
    void goToEnd() const
    {
        window_->document().move(moves::toEnd);
        settle();
    }

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void oneChangeReachesManyNodesInOneStep()
    {
        open("opset19.onnx");
        select("conv");
        choose("changeAttribute");
        auto* dialog = find<ChangeDialog>();
        partOf<QComboBox>(*dialog, "attribute")->setCurrentText("stride");
        partOf<QLineEdit>(*dialog, "filter")->setText("Conv ");
        click(partOf<QPushButton>(*dialog, "tickAll"));
        type(partOf<QLineEdit>(*dialog, "value"), "3");
        COMPARE_TEXT(shapeOf(source(), "conv_y") + " " + shapeOf(source(), "padded_y"), "1×3×3×3 1×1×4×3");
        COMPARE_TEXT(shapeOf(source(), "largest_y"), "1×2×4×3");
        VERIFY_CONTAINS(effect(), "The output \"after_y\" was 1×3×9×8, and is now 1×3×3×3.");
        press("undo");
        QVERIFY(window_->document().edits().empty() && effect().empty());
    }

    void paddingMovesOutAndBack()
    {
        open("functional3.keras");
        select("conv");
        choose("padOut");
        VERIFY_CONTAINS(edgeBelow("conv_pad"), "11");
        VERIFY_CONTAINS(effect(), "is unchanged");
        select("conv");
        choose("padIn");
        QCOMPARE(source().nodeCount(), window_->document().analysis().model->graph.nodeCount());
        select("conv");
        choose("outputSize");
        answer("10,10");
        COMPARE_TEXT(shapeOf(source(), "conv"), "batch×10×10×3");
        VERIFY_CONTAINS(banner(), "a node before it pads its input");
    }

    void anEditAfterThePassesGoesBackToTheFile()
    {
        open("opset19.onnx");
        window_->document().changePipeline([](Pipeline& pipeline) {
            for (Pipeline::Entry& entry : pipeline.entries)
                entry.isEnabled =
                    entry.isEnabled || std::ranges::count(toolbox().passes, entry.pass.name, &Pass::name) > 0;
        });
        goToEnd();
        select("padded");
        choose("bypass");
        QCOMPARE(find<QInputDialog>()->comboBoxItems().size(), 2);
        answer(0);
        COMPARE_TEXT(shapeOf(source(), "padded_y"), "1×1×7×6");
        QVERIFY(window_->document().cursor().position > 0);

        Q_EMIT inTab<WindowPanel>()->changeChosen({}, {{WindowSetting::Stride, Dims{2}}});
        VERIFY_CONTAINS(banner(), "no node of the file");
    }

    void namesShapesAndConstantsChange()
    {
        open("opset19.onnx");
        select("conv");
        choose("rename");
        answer("first");
        select("first");
        writeNpy(scratch_ / "bias.npy", Tensor::of<float>({3}, {100, 100, 100}));
        choose("replaceConstant");
        answer(1);
        answerFileDialog(scratch_ / "bias.npy");
        VERIFY_CONTAINS(effect(), "changes by up to 10");
        choose("reshapeInput");
        answer("batch,2,9,12");
        COMPARE_TEXT(shapeOf(source(), "conv_y"), "batch×3×9×12");
        choose("reshapeInput");
        answer("1,5,9,12");
        VERIFY_CONTAINS(effect(), "This breaks node \"first\"");
        showPanel("attributes");
    }

    void savingABrokenModelAsksFirst()
    {
        open("opset19.onnx");
        choose("save");
        answerFileDialog(scratch_ / "asked.onnx");
        const std::string sound = InputFile(scratch_ / "asked.onnx").readAll();
        editConvolution("dilation", "50");
        key(Qt::Key_S, Qt::ControlModifier);
        VERIFY_CONTAINS(find<QMessageBox>()->text().toStdString(), "node \"conv\"");
        click(find<QMessageBox>()->defaultButton());
        QVERIFY(window_->isWindowModified() && InputFile(scratch_ / "asked.onnx").readAll() == sound);

        choose("save");
        reply("Save Anyway");
        QVERIFY(!window_->isWindowModified() && InputFile(scratch_ / "asked.onnx").readAll() != sound);
        // The file has that error now.
        editConvolution("dilation", "60");
        choose("save");
        QVERIFY(!window_->isWindowModified());
    }

    void aSourceOnlyFormatSaysSoAndIsSavedAsOnnx()
    {
        window_->open(sourcePath("tests/data/torch/saved-by-2.8/default.pt2"));
        settle();
        select("conv2d");
        VERIFY_CONTAINS(labelText("savingCaveat"), "doesn't write PyTorch files");
        type(find<QSpinBox>("beforeH"), "2");
        choose("save");
        QVERIFY(fileNameField(*find<QFileDialog>())->text().endsWith("-edited.onnx"));
        answerFileDialog(scratch_ / "edited.onnx");
        QVERIFY(!window_->isWindowModified());
        VERIFY_CONTAINS(textOf(openFile(scratch_ / "edited.onnx")->source), "pads=[2, ");
    }

    void afterSaveAsTheTabIsAboutTheNewFile()
    {
        const std::string original = InputFile(sourcePath("tests/data/edits/opset19.onnx")).readAll();
        window_->open(scratch_.write("old.onnx", original));
        settle();
        const auto shapeIn = [](const Graph& graph) { return shapeOf(graph, "after_y"); };
        editConvolution("stride", "2");
        choose("saveAs");
        answerFileDialog(scratch_ / "new.onnx");
        COMPARE_TEXT(find<QTabBar>("models")->tabText(0).toStdString(), "new.onnx");
        QVERIFY(window_->windowTitle().startsWith("new.onnx") && command("undo")->isEnabled());
        editConvolution("stride", "3");
        choose("save");
        COMPARE_TEXT(shapeIn(openFile(scratch_ / "new.onnx")->source), "1×3×3×3");
        QVERIFY(InputFile(scratch_ / "old.onnx").readAll() == original);

        editConvolution("stride", "2");
        choose("reload");
        reply("Keep Edits");
        COMPARE_TEXT(shapeIn(source()), "1×3×5×4");
        VERIFY_CONTAINS(banner(), "1 edit that the file doesn't have");
        choose("reload");
        reply("Discard Edits");
        COMPARE_TEXT(shapeIn(source()), "1×3×3×3");
        QVERIFY(!window_->isWindowModified());

        writeFile(scratch_ / "new.onnx", original);
        QTRY_COMPARE(shapeIn(source()), "1×3×9×8");
    }
};

QTEST_MAIN(EditingTest)
#include "editing_test.moc"
