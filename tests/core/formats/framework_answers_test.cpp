#include "core/compare/cause.h"
#include "core/compare/dump.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/onnx/onnx.h"
#include "tests/support/onnx_fixtures.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <onnx/checker.h>

using namespace axiscope;
using namespace axiscope::testing;

class FrameworkAnswersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// The formats' own suites go through all their answers. This one fails for a new format that comes without any.
    void everyFormatHasAFrameworksAnswer()
    {
        // No framework runs the textual IR.
        std::set<std::string> answered{"axir"};
        for (const auto& [model, answer] : {std::pair("onnx/pad-reflect/model.onnx", "onnx/pad-reflect"),
                                            {"keras/stacked-3.keras", "keras/stacked-3.keras.npz"},
                                            {"chainer/version1.chainer", "chainer/answers.npz"},
                                            {"nnef/khronos", "nnef/khronos.npz"},
                                            {"torch/layers/default.pt2", "torch/layers/answers.npz"},
                                            {"tensorflow/layers.pb", "tensorflow/layers.npz"},
                                            {"tflite/layers.tflite", "tflite/layers.npz"}}) {
            const auto analysis = openFile(sourcePath("tests/data") / model);
            const Graph& graph = analysis->canonical;
            const NamedTensors arrays = compare::readDump(sourcePath("tests/data") / answer);
            const auto stored = [&](const std::string& name, const char* role, size_t index) {
                return arrays.at(arrays.contains(name) ? name : fmt::format("{}_{}", role, index));
            };
            NamedTensors inputs;
            for (const VariableId input : graph.body().inputs)
                inputs.emplace(graph.variable(input).name, stored(graph.variable(input).name, "input", inputs.size()));
            std::vector<Tensor> expected;
            for (const Body::Output& output : graph.body().outputs)
                expected.push_back(stored(output.name, "output", expected.size()));
            COMPARE_TEXT(model + differences(runGraph(graph, inputs), expected), model);
            answered.insert(analysis->model->format.name);
        }
        for (const Format& format : toolbox().formats)
            QVERIFY2(answered.contains(format.name), format.name.c_str());
    }

    /// `compare_test` checks that each pair's cause is found, and that its repair gives the framework's answer.
    void everyCauseHasAPairFromAFramework()
    {
        std::set<std::string> causes;
        for (const auto& entry : std::filesystem::directory_iterator(sourcePath("tests/data/pairs"))) {
            const auto spec = QJsonDocument::fromJson(InputFile(entry.path() / "case.json").readAll().c_str());
            causes.insert(spec["cause"].toString().toStdString());
        }
        for (int cause = 0; cause < static_cast<int>(compare::Cause::Unknown); ++cause) {
            const std::string name(nameOf(static_cast<compare::Cause>(cause)));
            QVERIFY2(causes.contains(name), name.c_str());
        }
    }

    void agrees_data()
    {
        QTest::addColumn<QString>("path");
        for (const auto& entry : std::filesystem::directory_iterator(sourcePath("tests/data/onnx")))
            QTest::newRow(entry.path().filename().c_str()) << entry.path().c_str();
    }

    void agrees()
    {
        QFETCH(QString, path);
        const Path folder = path.toStdString();
        const QJsonDocument spec = QJsonDocument::fromJson(InputFile(folder / "case.json").readAll().c_str());
        const auto tensorOf = [&](const QJsonValue& entry) {
            return readTensor(folder / entry["file"].toString().toStdString());
        };
        NamedTensors inputs;
        std::vector<Tensor> expected;
        for (const QJsonValue input : spec["inputs"].toArray())
            inputs[input["name"].toString().toStdString()] = tensorOf(input);
        for (const QJsonValue output : spec["outputs"].toArray())
            expected.push_back(tensorOf(output));
        const auto fromStored = [&](const std::vector<Tensor>& actual) {
            return differences(actual, expected, spec["rtol"].toDouble(), spec["atol"].toDouble());
        };

        const auto analysis = openFile(folder / "model.onnx");
        for (size_t i = 0; i < expected.size(); ++i)
            QCOMPARE(analysis->source.info(analysis->source.body().outputs[i].variable).dims(), expected[i].dims());
        COMPARE_TEXT(fromStored(runGraph(analysis->canonical, inputs)), "");
        const Graph optimized = runPasses(analysis->canonical, toolbox().passes);
        COMPARE_TEXT(fromStored(runGraph(optimized, inputs)), "");
        // Shrink computes its integers in float64.
        const Graph narrowed = runPasses(optimized, toolbox().choosePasses("narrow-float64"));
        COMPARE_TEXT(fromStored(runInNode(narrowed, inputs)), "");

        const Scratch scratch;
        analysis->model->save(analysis->source, scratch / "saved.onnx", {});
        QVERIFY(InputFile(scratch / "saved.onnx").readAll() == InputFile(folder / "model.onnx").readAll());
        COMPARE_TEXT(fromStored(runGraph(openFile(scratch / "saved.onnx")->canonical, inputs)), "");
        onnx_format::writeCanonical(optimized, scratch / "written.onnx");
        COMPARE_TEXT(fromStored(runGraph(openFile(scratch / "written.onnx")->canonical, inputs)), "");
    }

    void poolingIsWrittenAsOnnxruntimeTakesIt()
    {
        const Scratch scratch;
        const auto written = [&](const std::string& attributes) {
            const Graph graph =
                graphOf("input x: f32[1, 1, 6] output y = average_pool(x, order=NCT, size=[2], " + attributes + ")");
            onnx_format::writeCanonical(graph, scratch / "pool.onnx");
            return textOf(openFile(scratch / "pool.onnx")->source);
        };
        VERIFY_CONTAINS(written("before=[1], border=constant"), "onnx::Pad");
        // Runtimes disagree on a last window that starts in the padding, and rounding down gives the same two windows.
        QVERIFY(written("stride=[3], dilation=[2], after=[1], rounding=ceil").find("ceil_mode") == std::string::npos);
        VERIFY_CONTAINS(written("stride=[3], dilation=[2], before=[1], rounding=ceil"), "ceil_mode=1");
    }

    void onnxsOwnCheckerAcceptsWhatIsWritten()
    {
        const Scratch scratch;
        const Graph graph =
            runPasses(openFile(sourcePath("resources/samples/sample.onnx"))->canonical, toolbox().passes);
        for (const int64_t opset : {13, 17}) {
            onnx_format::writeCanonical(graph, scratch / "written.onnx", {opset});
            const onnx::ModelProto written = readModel(scratch / "written.onnx");
            QVERIFY_THROWS_NO_EXCEPTION(onnx::checker::check_model(written));
            QCOMPARE(written.opset_import(0).version(), opset);
            COMPARE_TEXT(written.graph().input(0).name() + written.graph().output(0).name(), "imageclasses");
        }
    }
};

QTEST_GUILESS_MAIN(FrameworkAnswersTest)
#include "framework_answers_test.moc"
