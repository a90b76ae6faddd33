#include "core/formats/arrays/tensor_files.h"
#include "core/model/saving.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/tensorflow_fixtures.h"
#include "tests/support/window_driver.h"

#include <QProcess>

using namespace axiscope;
using namespace axiscope::testing;
using tensorflow::endsOf;
using tensorflow::operatorsOf;

class InputValuesTest : public QObject, WindowDriver {
    Q_OBJECT

    Path detector() const
    {
        return writeModel(scratch_, onnxModel(R"(g (float[2] x, int64 sr) => (float[2] y) {
            wide = Constant <value = int64 {16000}> ()
            c = Equal (sr, wide)
            y = If (c) <then_branch = t () => (float[2] a) { a = Neg (x) },
                        else_branch = e () => (float[2] a) { a = Abs (x) }> })"));
    }
    Path openRank() const
    {
        using namespace tensorflow;
        return scratch_.write("open.pbtxt",
                              node("x", "Placeholder", {}, attribute("dtype", "type: DT_FLOAT")) +
                                  node("y", "MaxPool", {"x"}, window("VALID") + list("ksize", {1, 2, 2, 1})));
    }
    static int axiscopeWith(const QStringList& words) { return QProcess::execute(PROGRAM, words); }
    Document& document() const { return window_->document(); }

private Q_SLOTS:
    void init()
    {
        passes_ = "default";
        openWindow();
    }
    void cleanup() { closeWindow(); }

    void aBranchOnAFixedInputFolds()
    {
        for (const auto& [rate, kept] : {std::pair("sr=16000", "Neg"), {"sr=8000", "Abs"}}) {
            QCOMPARE(axiscopeWith({"export", fromPath(detector()), "--value", rate, "--passes", "default", "--target",
                                   "onnx", "-o", fromPath(scratch_ / "folded.onnx")}),
                     0);
            const Graph folded = openFile(scratch_ / "folded.onnx")->source;
            COMPARE_TEXT(endsOf(folded) + ": " + operatorsOf(folded), std::string("x > y: ") + kept);
        }
    }

    void savingKeepsTheInput()
    {
        const auto notices = saveModel(*openFile(detector(), {.values = {{"sr", "8000"}}}), scratch_ / "saved.onnx");
        VERIFY_CONTAINS(notices.at(0), "\"sr\" is saved as an input");
        COMPARE_TEXT(readModel(scratch_ / "saved.onnx").SerializeAsString(), readModel(detector()).SerializeAsString());
    }

    void aValueMustFitItsInput()
    {
        const Graph graph = graphOf(
            "input n: u8[] input flag: bool[] input v: f16[2] input l: i64[k] input m: f32[k, 2] output y = neg(v)");
        const auto valuesOf = [&](const std::string& name, const std::string& text) {
            return variableNamed(bindShapes(graph, {.values = {{name, text}}}), name).info.value.reals();
        };
        QCOMPARE(valuesOf("flag", " True"), std::vector{1.0});
        QCOMPARE(valuesOf("v", "0.5"), (std::vector{0.5, 0.5}));
        QCOMPARE(valuesOf("l", "1, 2, 3"), (std::vector{1.0, 2.0, 3.0}));
        for (const auto& bad : {std::pair("n", "256"), {"n", "1.5"}, {"n", ""}, {"flag", "2"}, {"v", "1e6"}})
            VERIFY_CONTAINS(messageOf([&] { valuesOf(bad.first, bad.second); }), "can't hold");
        VERIFY_CONTAINS(messageOf([&] { valuesOf("v", "1,2,3"); }), "3 values don't fill");
        VERIFY_CONTAINS(messageOf([&] { valuesOf("m", "1"); }), "--shape");
    }

    void theWindowUndoesAValueAndAWorkspaceKeepsIt()
    {
        window_->open(detector());
        settle();
        press("inputShapes");
        type(find<QLineEdit>("sr value"), "16000");
        COMPARE_TEXT(endsOf(document().analysis().source), "x > y");
        QVERIFY(document().undoStack().isClean());
        document().undoStack().undo();
        settle();
        COMPARE_TEXT(endsOf(document().analysis().source), "x,sr > y");
        document().undoStack().redo();
        settle();
        key(Qt::Key_S, Qt::ControlModifier | Qt::AltModifier);
        answerFileDialog(scratch_ / "kept.axiscope");
        settle();
        QVERIFY2(exists(scratch_ / "kept.axiscope"), banner().c_str());
        closeWindow();
        openWindow();
        window_->open(scratch_ / "kept.axiscope");
        settle();
        QVERIFY(document().bindings() == ShapeBindings({.values = {{"sr", "16000"}}}));
        COMPARE_TEXT(endsOf(document().analysis().source), "x > y");
    }

    void anInputWithoutARankTakesItsTensorsShape()
    {
        const Path file = scratch_ / "x.npy";
        writeNpy(file, Tensor::of<float>({1, 2, 2, 1}, {1, 4, 2, 3}));
        QCOMPARE(
            axiscopeWith({"run", fromPath(openRank()), "--input", fromPath(file), "-o", fromPath(scratch_ / "out")}),
            0);
        COMPARE_TEXT(differences(readTensor(scratch_ / "out/output_0.npy"), Tensor::of<float>({1, 1, 1, 1}, {4})), "");

        window_->open(openRank());
        settle();
        for (const int64_t batch : {1, 3}) {
            writeNpy(file, Tensor(ElementType::Float32, {batch, 2, 2, 1}));
            document().run({.files = {{"x", file}}});
            settle();
            COMPARE_TEXT(shapeOf(document().analysis().source, "y"), std::to_string(batch) + "×1×1×1");
            QVERIFY(document().trace() != nullptr);
        }
    }
};

QTEST_MAIN(InputValuesTest)
#include "input_values_test.moc"
