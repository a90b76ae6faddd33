#include "core/compare/matching/short_name.h"
#include "core/composites/quantization.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/open.h"
#include "core/lowering/lowering.h"
#include "core/model/saving.h"
#include "core/support/archive.h"
#include "core/support/text.h"
#include "tests/support/answers.h"
#include "tests/support/fuzz_targets.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <fstream>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

Path dataPath(const std::string& name)
{
    return sourcePath("tests/data/tflite") / name;
}

/// A model with one input, as the corpus has it. Only its first output is checked.
struct StoredCase {
    Path folder;
    QJsonObject spec = QJsonDocument::fromJson(InputFile(folder / "case.json").readAll().c_str()).object();

    std::string wrongIn(const Graph& graph, const QJsonObject& ends) const
    {
        const auto tensorOf = [&](const char* side) {
            return readTensor(folder / ends[side][0]["file"].toString().toStdString());
        };
        const Tensor expected = tensorOf("outputs");
        const Tensor actual =
            runGraph(graph, {{ends["inputs"][0]["name"].toString().toStdString(), tensorOf("inputs")}}).at(0);
        return actual.type() != expected.type() ? "another type"
                                                : differences(actual.as<float>(), expected.as<float>(),
                                                              spec["rtol"].toDouble(), spec["atol"].toDouble());
    }
};

std::string findingsOf(const Analysis& analysis, std::string_view kind)
{
    std::string text;
    for (const Finding& finding : analysis.findings)
        text += finding.kind == kind ? analysis.source.node(finding.node).name + ": " + finding.message + "\n" : "";
    return text;
}

std::string firstOfType(const Graph& graph, std::string_view type)
{
    for (const NodeId id : graph.nodesOf()) {
        if (graph.node(id).op.name() == type)
            return graph.node(id).name;
    }
    return {};
}

Graph exportedAsOnnx(const Graph& graph)
{
    const Scratch scratch;
    toolbox().target("onnx").write(graph, scratch / "written.onnx", {}, {});
    return openFile(scratch / "written.onnx")->canonical;
}

} // namespace

class TfliteTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void agreesWithTheInterpreter_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name :
             {"arithmetic", "blockwise", "branches", "control", "dynamic_range", "layers", "lstm_variants", "mediapipe",
              "movement", "rare", "recurrent", "sparse", "stored_numbers", "variables", "windows"})
            QTest::newRow(name) << name;
    }

    void agreesWithTheInterpreter()
    {
        QFETCH(QString, name);
        const Answers answers(dataPath(name.toStdString() + ".tflite"), dataPath(name.toStdString() + ".npz"));
        const Analysis& analysis = answers.analysis();
        COMPARE_TEXT(answers.wrongIn(analysis.canonical), "");
        COMPARE_TEXT(answers.wrongIn(runPasses(analysis.source, {loweringPass(toolbox().dialects)})), "");
        COMPARE_TEXT(answers.wrongIn(runPasses(analysis.canonical, toolbox().passes)), "");
        COMPARE_TEXT(findingsOf(analysis, "declared-shape"), "");
    }

    void roundingAndClippingSurviveAnExport()
    {
        for (const std::string name : {"blockwise", "dynamic_range", "lstm_variants", "recurrent"}) {
            const Answers answers(dataPath(name + ".tflite"), dataPath(name + ".npz"));
            COMPARE_TEXT(answers.wrongAfterExport("onnx", toolbox().passes), "");
        }
    }

    /// The interpreter rounds twice, which now and then changes a value by a step.
    void integerKernelsAgreeToOneStep()
    {
        const auto analysis = openFile(dataPath("integers.tflite"));
        const NamedTensors arrays = readTensors(dataPath("integers.npz"));
        const Graph& graph = analysis->canonical;
        NamedTensors inputs;
        for (const VariableId input : graph.body().inputs)
            inputs[graph.variable(input).name] = arrays.at(graph.variable(input).name);
        const std::vector<Tensor> actual = runGraph(graph, inputs);
        QCOMPARE(actual.size(), 14U);
        for (size_t i = 0; i < actual.size(); ++i) {
            const std::string& name = graph.body().outputs[i].name;
            const bool rounds = name.ends_with("conv") || name.ends_with("int4") || name.ends_with("scale") ||
                                name.ends_with("requantize");
            QCOMPARE(actual[i].type(), arrays.at(name).type());
            COMPARE_TEXT(name + differences(actual[i].as<float>(), arrays.at(name).as<float>(), 0, rounds ? 1 : 0),
                         name);
        }
        const std::string ignored = findingsOf(*analysis, "ignored-scale");
        VERIFY_CONTAINS(ignored, "int8/rescaling-copy: It copies stored numbers from an input with the scale 0.02");
        VERIFY_CONTAINS(ignored,
                        "int8/other-bias-scale: Its bias has the scale 0.001, but is added in steps of 0.0002");
        QCOMPARE(std::ranges::count(ignored, '\n'), 2);
    }

    void aPoolingIgnoresItsInputsScale()
    {
        const std::string ignored = findingsOf(*openFile(dataPath("stored_numbers.tflite")), "ignored-scale");
        for (const std::string name : {"max", "average", "bilinear"})
            VERIFY_CONTAINS(ignored, name + ": It copies stored numbers");
    }

    void convertedModelsAgree_data()
    {
        QTest::addColumn<QString>("name");
        for (const auto& entry : std::filesystem::directory_iterator(dataPath(""))) {
            if (entry.is_directory())
                QTest::newRow(entry.path().filename().c_str()) << entry.path().filename().c_str();
        }
    }

    void convertedModelsAgree()
    {
        QFETCH(QString, name);
        const StoredCase stored{dataPath(name.toStdString())};
        const auto analysis = openFile(stored.folder / "model.tflite");
        COMPARE_TEXT(stored.wrongIn(analysis->canonical, stored.spec), "");
        COMPARE_TEXT(stored.wrongIn(exportedAsOnnx(runPasses(analysis->canonical, toolbox().passes)), stored.spec), "");
        // The converter gives the two directions one output scale, but not their hidden states.
        QCOMPARE(findingsOf(*analysis, "ignored-scale").empty(), name != "both-ways-int8");
    }

    void aSignatureCanBeChosen()
    {
        const StoredCase stored{dataPath("signatures")};
        const auto open = [&](const std::string& key) {
            return openModel(stored.folder / "model.tflite", toolbox().formats, {.signature = key});
        };
        COMPARE_TEXT(join(open("")->signatures, " "), "autoencode decode encode");
        for (const std::string key : {"autoencode", "decode", "encode"})
            COMPARE_TEXT(stored.wrongIn(analyse(open(key), {}, toolbox().dialects)->canonical,
                                        stored.spec["signatures"][key.c_str()].toObject()),
                         "");
        VERIFY_CONTAINS(messageOf([&] { open("train"); }), "Its signatures are: \"autoencode\"");
    }

    void aTensorShowsItsQuantization()
    {
        const auto analysis = openFile(dataPath("integers.tflite"));
        const Graph& graph = analysis->canonical;
        for (const auto& [name, scale] : {std::pair("uint8/conv", 0.05F), {"t0", 0.02F}}) {
            const auto found = quantizationOf(graph, variableNamed(graph, name).id);
            QVERIFY2(found, name);
            QCOMPARE(graph.info(found->scale).value.reals().at(0), scale);
            QCOMPARE(graph.info(found->zero).value.integers(), Dims{120});
        }
    }

    void groupsLeaveOutTheScopeOfTheWholeModel()
    {
        const auto model = openFile(dataPath("efficientnet-lite-uint8/model.tflite"))->model;
        QVERIFY(model->modules.size() > 10);
        for (const auto& [id, modules] : model->modules) {
            const std::string path = join(modules, "/", [](const ModuleName& module) { return module.name; });
            QVERIFY2(!path.starts_with("main") && path.find(';') == std::string::npos, path.c_str());
        }
    }

    void aFusedNameIsShortenedForSentences()
    {
        Graph graph;
        for (const char* name : {"a/Relu;a/Add;a/Conv", "b/Relu;b/Add;b/Conv", "b/Relu;b/Mul;b/Conv", "c;d", "c;d1"})
            graph.put(Node{graph.newNodeId(), BodyId::Main, name});
        COMPARE_TEXT(compare::shortName(graph, "a/Relu;a/Add;a/Conv"), "a/Relu;…");
        COMPARE_TEXT(compare::shortName(graph, "b/Relu;b/Add;b/Conv"), "b/Relu;b/Add;…");
        COMPARE_TEXT(compare::shortName(graph, "c;d"), "c;d");
    }

    void whatIsNotKnownIsNotRun()
    {
        const auto analysis = openFile(dataPath("unknown.tflite"));
        const std::string unknown = findingsOf(*analysis, "unsupported-operator");
        VERIFY_CONTAINS(unknown, "custom: Axiscope doesn't know the custom operator RELU.");
        VERIFY_CONTAINS(unknown, "flex: FlexErf is an operator of TensorFlow");
        VERIFY_CONTAINS(unknown, "tanh: Axiscope doesn't know ADD with the fused activation TANH.");
        VERIFY_CONTAINS(unknown,
                        "shuffled: Axiscope doesn't know FULLY_CONNECTED with the attribute \"weights_format\"");
        VERIFY_CONTAINS(findingsOf(*analysis, "approximate-kernel"), "table: In 16 bits");
        COMPARE_TEXT(shapeOf(analysis->source, "custom"), "1×7");
        COMPARE_TEXT(shapeOf(analysis->source, "known"), "1×4×4×2");
    }

    void aKeptStateIsPointedOut()
    {
        for (const char* file : {"recurrent.tflite", "variables.tflite"})
            VERIFY_CONTAINS(findingsOf(*openFile(dataPath(file)), "kept-state"), "from one run to the next");
    }

    /// Each edit is held against the same edit of the canonical graph.
    void windowsCanBeEdited_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("type");
        QTest::addColumn<QString>("setting");
        QTest::addColumn<QString>("value");
        QTest::addColumn<QString>("shape");
        const auto row = [](const char* model, const char* type, const char* setting, const char* value,
                            const char* shape) {
            QTest::addRow("%s %s=%s", model, setting, value) << model << type << setting << value << shape;
        };
        row("depthwise-dilated-int8", "DEPTHWISE_CONV_2D", "padding", "valid", "1×5×6×8");
        row("depthwise-dilated-int8", "DEPTHWISE_CONV_2D", "padding", "0:1,3:0", "1×6×9×8");
        row("depthwise-dilated-int8", "DEPTHWISE_CONV_2D", "stride", "2,1", "1×5×10×8");
        row("depthwise-dilated-int8", "DEPTHWISE_CONV_2D", "border", "reflect", "1×9×10×8");
        row("pad-conv-per-tensor-int8", "CONV_2D", "padding", "same-lower", "1×5×6×4");
        row("pad-conv-per-tensor-int8", "PAD", "padding", "0:0,2:0", "1×3×4×4");
        row("transpose-conv-odd-size", "TRANSPOSE_CONV", "padding", "valid", "1×9×11×3");
        row("transpose-conv-odd-size", "TRANSPOSE_CONV", "padding", "2:0,0:1", "1×7×10×3");
    }

    void windowsCanBeEdited()
    {
        QFETCH(QString, model);
        QFETCH(QString, type);
        QFETCH(QString, setting);
        QFETCH(QString, value);
        QFETCH(QString, shape);
        const auto analysis = openFile(dataPath(model.toStdString()) / "model.tflite");
        const std::array edit{firstOfType(analysis->source, type.toStdString()), setting.toStdString(),
                              value.toStdString()};
        const auto edited = withTypedEdits(analysis, {edit});
        toolbox().target("axir").write(analysis->canonical, scratch_ / "lowered.axir", {}, {});
        const std::vector<Tensor> actual = runGraph(edited->canonical);
        COMPARE_TEXT(toString(actual.back().dims()), shape.toStdString());
        COMPARE_TEXT(
            differences(actual, runGraph(withTypedEdits(openFile(scratch_ / "lowered.axir"), {edit})->canonical)), "");
    }

    void aQuantizedFilterCanGrow()
    {
        const StoredCase stored{dataPath("depthwise-dilated-int8")};
        const auto analysis = openFile(stored.folder / "model.tflite");
        const std::string layer = firstOfType(analysis->source, "DEPTHWISE_CONV_2D");
        const auto edited = withTypedEdits(analysis, {{layer, "kernel", "5,3"}});
        COMPARE_TEXT(
            toString(*edited->source.info(edited->source.node(findNode(edited->source, layer)).input(1)).shape),
            "1×5×3×8");
        COMPARE_TEXT(stored.wrongIn(edited->canonical, stored.spec), "");
    }

    void savingAsksForAnotherFormat()
    {
        const auto analysis = openFile(dataPath("layers.tflite"));
        VERIFY_CONTAINS(messageOf([&] { saveModel(*analysis, scratch_ / "saved.tflite"); }), "saved in another format");
        QVERIFY(!exists(scratch_ / "saved.tflite"));
    }

    void metadataMayFollowTheModel()
    {
        ArchiveWriter zip(scratch_ / "labels.zip", ArchiveWriter::Kind::StoredZip);
        zip.add("labels.txt", "cat\ndog\n");
        zip.commit();
        const Path packed = scratch_.write("packed.bin", InputFile(dataPath("layers.tflite")).readAll() +
                                                             InputFile(scratch_ / "labels.zip").readAll());
        const Answers answers(packed, dataPath("layers.npz"));
        COMPARE_TEXT(answers.wrongIn(answers.analysis().canonical), "");
    }

    void buffersMayLieBeyond2GB()
    {
        const Path path = scratch_.write("far.tflite", InputFile(dataPath("far.tflite")).readAll());
        VERIFY_CONTAINS(messageOf([&] { openFile(path); }), "truncated or damaged: one of its buffers ends beyond it");
        std::filesystem::resize_file(path, uint64_t{3} << 30U);
        const std::array weights{10.0F, 20.0F, 30.0F};
        std::ofstream(path, std::ios::binary | std::ios::app)
            .write(reinterpret_cast<const char*>(weights.data()), sizeof(weights));
        const auto analysis = openFile(path);
        const NamedTensors inputs{{"x", Tensor::of<float>({3}, {1, 2, 3})}};
        COMPARE_TEXT(differences(runGraph(analysis->canonical, inputs).at(0), Tensor::of<float>({3}, {11, 22, 33})),
                     "");
    }

    void endlessSubgraphsAreRefused()
    {
        VERIFY_CONTAINS(messageOf([&] { openFile(dataPath("recursive.tflite")); }), "runs itself");
        VERIFY_CONTAINS(messageOf([&] { openFile(dataPath("exploding.tflite")); }), "more than 4,000,000 nodes");
    }

    void aStateOfAnySizeOpens()
    {
        COMPARE_TEXT(shapeOf(openFile(dataPath("vast_state.tflite"))->source, "y"), "2147483647×1×64");
    }

    void aFileThatIsCutOffAnywhereIsRefused()
    {
        const std::string whole = InputFile(dataPath("branches.tflite")).readAll();
        // The last bytes only pad a name.
        for (size_t size = 8; size + 4 < whole.size(); size += 7)
            VERIFY_CONTAINS(messageOf([&] { openFile(scratch_.write("cut.tflite", whole.substr(0, size))); }),
                            "truncated");
    }

    void aDamagedByteNeverCrashes()
    {
        for (const char* name : {"sparse.tflite", "variables.tflite"}) {
            const std::string whole = InputFile(dataPath(name)).readAll();
            size_t refusals = 0;
            for (size_t i = 0; i < whole.size(); i += 2) {
                std::string damaged = whole;
                damaged[i] = static_cast<char>(damaged[i] ^ (i % 4 == 0 ? 0x04 : 0xFF));
                refusals += fuzz::tryInput(fuzz::targetNamed("tflite"), damaged, scratch_ / "damaged",
                                           {.optimizesAndSaves = false})
                                    .empty()
                                ? 0
                                : 1;
            }
            QVERIFY(refusals > whole.size() / 10);
        }
    }
};

QTEST_GUILESS_MAIN(TfliteTest)
#include "tflite_test.moc"
