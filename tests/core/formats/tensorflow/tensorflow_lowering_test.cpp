#include "core/formats/arrays/tensor_files.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/lowering/kept_operators.h"
#include "core/lowering/lowering.h"
#include "tests/support/tensorflow_fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;
using namespace axiscope::testing::tensorflow;

class TensorFlowLoweringTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void agreesWithTensorFlow_data()
    {
        QTest::addColumn<QString>("name");
        for (const auto& entry : std::filesystem::directory_iterator(dataPath(""))) {
            if (Path answers = entry.path(); answers.extension() != ".npz" && exists(answers.replace_extension(".npz")))
                QTest::newRow(entry.path().filename().c_str()) << entry.path().filename().c_str();
        }
    }

    void agreesWithTensorFlow()
    {
        QFETCH(QString, name);
        const std::string file = name.toStdString();
        const Opened analysis = openGraph(dataPath(file));
        COMPARE_TEXT(analysis->model->format.name, "tensorflow");
        COMPARE_TEXT(disagreements(analysis->canonical, file), "");
        COMPARE_TEXT(disagreements(runPasses(analysis->source, {loweringPass(toolbox().dialects)}), file), "");
        COMPARE_TEXT(disagreements(runPasses(analysis->canonical, toolbox().passes), file), "");
        if (file == "session-text") {
            VERIFY_CONTAINS(messageOf([&] { savedAgain(analysis, scratch_ / "saved.pb"); }),
                            "in the form of TensorFlow 1");
            return;
        }
        COMPARE_TEXT(disagreements(savedAgain(analysis, scratch_ / "saved.pbtxt")->canonical, file), "");
        COMPARE_TEXT(disagreements(savedAgain(analysis, scratch_ / "saved.pb")->canonical, file), "");
        if (file.ends_with(".pb"))
            QVERIFY(InputFile(scratch_ / "saved.pb").readAll() == InputFile(dataPath(file)).readAll());
    }

    void resizesAndEdgeCasesSurviveAnOnnxExport()
    {
        for (const auto& [file, opset] :
             {std::pair("images.pb", 13), {"images.pb", 21}, {"edges.pb", 18}, {"patches.pb", 18}, {"empty.pb", 18}}) {
            const Graph optimized = runPasses(openGraph(dataPath(file))->canonical, toolbox().passes);
            toolbox().target("onnx").write(optimized, scratch_ / "written.onnx", {.opset = opset}, {});
            COMPARE_TEXT(disagreements(openGraph(scratch_ / "written.onnx")->canonical, file), "");
        }
    }

    void anEmptyReshapeIsWrittenInOpset13()
    {
        const Graph graph =
            graphOf("input x: f32[?, 3, 4] input to: i64[3] output y = reshape(x, to, literal_zero=true)");
        toolbox().target("onnx").write(graph, scratch_ / "written.onnx", {.opset = 13}, {});
        for (const Dims& target : {Dims{4, 0, 3}, {4, 2, 3}}) {
            const Tensor x = randomTensor(ElementType::Float32, {target[1], 3, 4}, 1);
            const auto y =
                runGraph(openGraph(scratch_ / "written.onnx")->canonical, {{"x", x}, {"to", Tensor::list(target)}});
            COMPARE_TEXT(differences(y.front(), x.reshaped(target)), "");
        }
    }

    void whatFollowsADecoderHasShapes()
    {
        const Opened analysis =
            openText(node("file", "Placeholder", {}, attribute("dtype", "type: DT_STRING")) +
                     node("wave", "DecodeWav", {"file"},
                          attribute("desired_samples", "i: 16000") + attribute("desired_channels", "i: 1")) +
                     node("power", "AudioSpectrogram", {"wave"},
                          attribute("window_size", "i: 480") + attribute("stride", "i: 160")) +
                     node("features", "Mfcc", {"power", "wave:1"}));
        COMPARE_TEXT(shapeOf(analysis->source, "power") + " " + shapeOf(analysis->source, "features"),
                     "1×98×257 1×98×13");
    }

    void aRecurrentLayerHasKnownShapes()
    {
        const Opened analysis = openGraph(dataPath("keras2-lstm-frames.pb"));
        COMPARE_TEXT(endsOf(analysis->source), "x > Identity");
        COMPARE_TEXT(shapeOf(analysis->source, "Identity"), "batch×5×2");
    }

    void nearestCellsAreTensorFlowsAtOpenSizes()
    {
        const Opened analysis =
            openText(placeholder("x", {1, -1, -1, 1}) + constant("size", "DT_INT32", {2}, "int_val: [22, 1]") +
                     node("y", "ResizeNearestNeighbor", {"x", "size"}));
        const NamedTensors stored = readTensors(dataPath("images.npz"));
        for (const Graph& graph : {analysis->canonical, runPasses(analysis->canonical, toolbox().passes)})
            COMPARE_TEXT(differences(runGraph(graph, {{"x", stored.at("nearest-legacy-rounded-down/x")}}).front(),
                                     stored.at("nearest-legacy-rounded-down/y")),
                         "");
    }

    void loweringSaysWhatSameComesTo()
    {
        const Opened analysis = openText(smallNetwork());
        const Patch patch =
            lowerNode(analysis->source, analysis->source.node(findNode(analysis->source, "conv")), toolbox().dialects);
        COMPARE_TEXT(patch.reason(),
                     "TensorFlow's Conv2D becomes conv: padding=\"SAME\" is (0, 1) on H and (0, 1) on W.");
    }

    void aLoweringCanBeReplaced()
    {
        Dialect dialect = tensorflow_format::dialect();
        dialect.lowerings["Relu"] = dialect.lowerings.at("Abs");
        const Graph source = openText(placeholder("x", {2}) + node("y", "Relu", {"x"}))->bound;
        COMPARE_TEXT(operatorsOf(lowerGraph(source, {dialect}).canonical), "abs");
    }

    void aKeptOperatorHasShapesAndRuns()
    {
        const Opened plain = openText(smallNetwork());
        const Opened kept = openText(smallNetwork(), {.keptOperators = {"MaxPool"}});
        COMPARE_TEXT(operatorsOf(kept->canonical), "conv MaxPool average_pool");
        COMPARE_TEXT(shapeOf(kept->canonical, "mean"), "1×2×2×2");
        COMPARE_TEXT(kept->axes.of(variableNamed(kept->canonical, "max").id).toString(), "NHWC");
        QCOMPARE(windowOf(kept->canonical, kept->canonical.node(kept->canonical.nodesOf()[1]))->resolved[0]->after, 1);
        COMPARE_TEXT(differences(runGraph(kept->canonical), runGraph(plain->canonical)), "");
        const std::string padded = smallNetwork() +
                                   constant("p", "DT_INT32", {4, 2}, "int_val: [0, 0, 1, 1, 1, 1, 0]") +
                                   node("pad", "Pad", {"mean", "p"}) +
                                   node("y", "MaxPool", {"pad"}, window("VALID") + list("ksize", {1, 2, 2, 1}));
        COMPARE_TEXT(
            operatorsOf(runPasses(openText(padded, {.keptOperators = {"MaxPool"}})->canonical, toolbox().passes)),
            "conv MaxPool average_pool pad MaxPool");
        VERIFY_CONTAINS(textOf(withKeptAsSource(kept->canonical)), "tensorflow::MaxPool");
        COMPARE_TEXT(textOf(withKeptLowered(kept->canonical)), textOf(plain->canonical));
        VERIFY_CONTAINS(messageOf([&] { openText(smallNetwork(), {.keptOperators = {"Maxpool"}}); }),
                        "\"Maxpool\" to keep");
    }

    void everyOperatorCanBeKept()
    {
        ReadOptions options;
        for (const auto& entry : tensorflow_format::dialect().lowerings)
            options.keptOperators.push_back(entry.first);
        for (const std::string name : {"windows.pb", "movement.pb", "module"}) {
            const Opened analysis = openGraph(dataPath(name), options);
            const Graph& kept = analysis->canonical;
            COMPARE_TEXT(findingsOf(analysis), findingsOf(openGraph(dataPath(name))));
            COMPARE_TEXT(disagreements(kept, name), "");
            COMPARE_TEXT(disagreements(withKeptLowered(runPasses(kept, toolbox().passes)), name), "");
        }
    }

    void nodesAreValidated_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("finding");
        const auto row = [](const std::string& nodes, const char* finding) {
            QTest::newRow(finding) << QString::fromStdString(smallNetwork() + nodes) << finding;
        };
        row(node("y", "Conv2D", {"x"}, window("SAME")), "Conv2D takes 2 inputs, but has 1");
        row(node("y", "Conv2D", {"x", "w"}, window("FULL")), "\"FULL\"");
        row(node("y", "Conv2D", {"x", "w"}, window("SAME", {2, 2})), "\"strides\" has 2 numbers");
        row(node("y", "Conv2D", {"x", "w"}, window("SAME", {1, 1, 1, 2})), "across the batch or the channels");
        row(node("y", "MaxPool", {"x"}, window("SAME")), "\"ksize\" is missing");
        row(constant("p", "DT_INT32", {4, 2}, "int_val: -1") + node("y", "Pad", {"x", "p"}), "no negative padding");
        row(constant("p", "DT_INT32", {4, 2}, "int_val: 1") +
                node("y", "MirrorPad", {"x", "p"}, attribute("mode", "s: 'REFLECT'")),
            "too short to mirror");
        row(constant("s", "DT_INT32", {4}, "int_val: [1, 9, 9, 1]") +
                node("y", "Conv2DBackpropInput", {"s", "w", "conv"}, window("SAME")),
            "needs an input of 5");
        row(node("y", "Sub", {"x", "x"}, attribute("T", "type: DT_COMPLEX64")), "unsupported-operator");
        row(node("y", "DecodeJpeg", {"x"}), "doesn't know the operator DecodeJpeg");
        row(node("y", "Relu", {"absent"}), "\"absent\", which nothing produces");
        row(node("y", "Relu", {"z"}) + node("z", "Relu", {"y"}), "its own result");
        row(constant("c", "DT_FLOAT", {2}, "tensor_content: 'abc'") + node("y", "Relu", {"c"}),
            "has 3 bytes, but its shape needs 8");
        row(node("v", "VariableV2", {}, attribute("dtype", "type: DT_FLOAT") + attribute("shape", "shape { }")) +
                node("y", "Relu", {"v"}),
            "Freeze the graph");
        row(node("y", "f", {"x"}) +
                "library { function { signature { name: 'f' input_arg { name: 'a' } output_arg { name: 'b' } } "
                "node_def { name: 'again' op: 'f' input: 'a' } ret { key: 'b' value: 'again:b:0' } } }",
            "doesn't know the operator f");
    }

    void nodesAreValidated()
    {
        QFETCH(QString, text);
        QFETCH(QString, finding);
        VERIFY_CONTAINS(findingsOf(openText(text.toStdString())), finding.toStdString());
    }

    void aConditionWithoutARankIsAScalar()
    {
        const Opened analysis =
            openText(placeholder("x", {-1, 2}) + node("c", "Placeholder", {}, attribute("dtype", "type: DT_BOOL")) +
                     node("s", "Switch", {"x", "c"}) + node("a", "Abs", {"s"}) + node("b", "Neg", {"s:1"}) +
                     node("y", "Merge", {"a", "b"}));
        COMPARE_TEXT(shapeOf(analysis->source, "y"), "batch×2");
    }
};

QTEST_GUILESS_MAIN(TensorFlowLoweringTest)
#include "tensorflow_lowering_test.moc"
