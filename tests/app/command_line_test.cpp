#include "core/formats/arrays/tensor_files.h"
#include "tests/support/onnx_fixtures.h"
#include "views/qt_text.h"

#include <QImage>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QXmlStreamReader>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

struct Outcome {
    int status = -1;
    std::string out;
    std::string err;

    QJsonDocument json() const { return QJsonDocument::fromJson(out.c_str()); }
};

/// Without a display.
Outcome axiscopeWith(const std::vector<std::string>& words)
{
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
        environment.remove(name);
    QStringList arguments;
    for (const std::string& word : words)
        arguments << qt(word);
    QProcess process;
    process.setProcessEnvironment(environment);
    process.start(PROGRAM, arguments);
    process.waitForFinished(120'000);
    return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
            process.readAllStandardOutput().toStdString(), process.readAllStandardError().toStdString()};
}

std::string compact(const QJsonValue& value)
{
    return QJsonDocument(QJsonArray{value}).toJson(QJsonDocument::Compact).mid(1).chopped(1).toStdString();
}

} // namespace

class CommandLineTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string sample_ = sourcePath("resources/samples/sample.onnx");

private Q_SLOTS:
    void aMistypedWordIsNoFile()
    {
        const Outcome subcommand = axiscopeWith({"inf", sample_});
        QCOMPARE(subcommand.status, 2);
        VERIFY_CONTAINS(subcommand.err, "neither a subcommand nor a file");
        const Outcome weights =
            axiscopeWith({"export", sample_, "--target", "fallback", "--weights", "fp16", "-o", scratch_ / "half"});
        QCOMPARE(weights.status, 2);
        VERIFY_CONTAINS(weights.err, "float32, float16, int8");
    }

    void anUnknownTargetListsThoseThatExport()
    {
        const Outcome outcome = axiscopeWith({"export", sample_, "--target", "coreml", "-o", scratch_ / "out"});
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.err, "webassembly");
        QVERIFY2(outcome.err.find("chainer") == std::string::npos, outcome.err.c_str());
    }

    void anEditIsSavedSoThatRuntimesAgreeOnIt()
    {
        const Path saved = scratch_ / "respelled.onnx";
        for (const auto& [edit, warning] : {std::pair("stem.dilation=2", "Runtimes disagree"),
                                            {"stem.dilations=2,2", "Runtimes disagree"},
                                            {"pool.padding=3:0,0:0", "onnxruntime refuses"},
                                            {"pool.pads=3,0,0,0", "onnxruntime refuses"}}) {
            std::filesystem::remove(saved);
            QVERIFY(axiscopeWith({"edit", sample_, "--set", edit, "-o", saved}).err.find(warning) == std::string::npos);
            QVERIFY(std::filesystem::exists(saved));
            QVERIFY(axiscopeWith({"check", saved}).out.find(warning) == std::string::npos);
        }
    }

    void labelsReadAsPeopleWriteThem()
    {
        VERIFY_CONTAINS(axiscopeWith({"info", sourcePath("tests/data/pairs/lenet/a.h5")}).out, "427,232 × batch");
        const Path model =
            scratch_.write("graph.nnef", "version 1.0; graph g(x) -> (y) { x = external(shape = [1, 1, 4, 4]); "
                                         "w = constant(shape = [1, 1, 3, 3], value = [1.0]); y = conv(x, w, 0.0); }");
        QCOMPARE(axiscopeWith({"render", model, "-o", scratch_ / "bias.dot"}).status, 0);
        VERIFY_CONTAINS(InputFile(scratch_ / "bias.dot").readAll(), "bias: 0");
    }

    void helpAndVersion()
    {
        COMPARE_TEXT(axiscopeWith({"--version"}).out, "Axiscope " AXISCOPE_VERSION "\n");
        const Outcome help = axiscopeWith({"--help"});
        QCOMPARE(help.status, 0);
        for (const char* command : {"info", "render", "run", "passes", "edit", "export", "--screenshot"})
            VERIFY_CONTAINS(help.out, command);
        QCOMPARE(axiscopeWith({"render", sample_}).status, 2);
        VERIFY_CONTAINS(axiscopeWith({sample_}).err, "no display");
    }

    void infoKeepsItsContract()
    {
        const Path model = writeModel(
            scratch_,
            onnxModel("g (float[batch, 3, ?, 8] x) => (float[] y) { p = GlobalMaxPool (x) y = local.Odd (p) }"));
        const QJsonDocument info = axiscopeWith({"info", model, "--json"}).json();
        COMPARE_TEXT(compact(info["format"]) + compact(info["nodes"]) + compact(info["unsupported"]),
                     R"("onnx"2["local:Odd"])");
        COMPARE_TEXT(compact(info["inputs"]),
                     R"([{"name":"x","order":["N","C","H","W"],"shape":["batch",3,null,8],"type":"float32"}])");
        COMPARE_TEXT(compact(info["outputs"]), R"([{"name":"y","order":null,"shape":null,"type":"float32"}])");
        QCOMPARE(info["variables"].toArray().size(), 3);
        COMPARE_TEXT(
            compact(axiscopeWith({"info", "--shape", "x=2,3,5,8", model, "--json"}).json()["inputs"][0]["shape"]),
            "[2,3,5,8]");
    }

    /// By hand: three convolutions of 8×8×8×27, and twice 8×4×4×72, and a product of 128×10.
    void infoCountsTheWork()
    {
        QCOMPARE(axiscopeWith({"info", sample_, "--json"}).json()["multiply_adds"].toInt(), 13824 + 2 * 9216 + 1280);
    }

    void badFilesAreNamedWithTheirCause_data()
    {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QString>("cause");
        const auto row = [](const Path& path, const char* cause) {
            QTest::newRow(path.filename().c_str()) << fromPath(path) << cause;
        };
        row(scratch_ / "absent.onnx", "does not exist");
        row(scratch_.write("empty.onnx", ""), "is empty");
        row(scratch_.write("cut.onnx", InputFile(sample_).read(0, 5000)), "truncated");
        row(scratch_.write("notes.onnx", "Dear reader,\nthis is a letter.\n"), "not a model in any format");
        row(scratch_.write("pointer.onnx", "version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
        row(scratch_.write("page.onnx", "\n<!DOCTYPE html><html></html>"), "a web page");
        row(scratch_.write("folder/file", "x").parent_path(), "a folder");
    }

    void badFilesAreNamedWithTheirCause()
    {
        QFETCH(QString, path);
        QFETCH(QString, cause);
        for (const Outcome& outcome : {axiscopeWith({"info", path.toStdString(), "--json"}),
                                       axiscopeWith({path.toStdString(), "--screenshot", scratch_ / "none.png"})}) {
            QCOMPARE(outcome.status, 2);
            COMPARE_TEXT(outcome.out, "");
            QVERIFY2(outcome.err.starts_with(path.toStdString() + ": "), outcome.err.c_str());
            VERIFY_CONTAINS(outcome.err, cause.toStdString());
        }
    }

    void runNamesTheInputsThatItMadeUp()
    {
        const Path model =
            writeModel(scratch_, onnxModel("g (float[2] x, float[2] z) => (float[2] y) { y = Add (x, z) }"));
        writeNpy(scratch_ / "x.npy", Tensor::of<double>({2}, {-1, 2}));
        VERIFY_CONTAINS(
            axiscopeWith({"run", model, "--input", "x=" + (scratch_ / "x.npy").string(), "-o", scratch_ / "out"}).err,
            "No file was given for \"z\", so");
    }

    void runWritesOutputsAndVariables()
    {
        const Path model =
            writeModel(scratch_, onnxModel("g (float[n] x) => (float[n] y) { t = Neg (x) y = Relu (t) }"));
        writeNpy(scratch_ / "x.npy", Tensor::of<double>({2}, {-1, 2}));
        QCOMPARE(axiscopeWith({"run", model, "--input", "x=" + (scratch_ / "x.npy").string(), "--variable", "t", "-o",
                               scratch_ / "out"})
                     .status,
                 0);
        QVERIFY(readTensor(scratch_ / "out/output_0.npy") == Tensor::of<float>({2}, {1, 0}));
        QVERIFY(readTensor(scratch_ / "out/variable_0.npy") == Tensor::of<float>({2}, {1, -2}));
        VERIFY_CONTAINS(
            axiscopeWith({"run", sample_, "--input", "image=" + (scratch_ / "x.npy").string(), "-o", scratch_ / "out"})
                .err,
            "has the shape 1×16×16×3");
        VERIFY_CONTAINS(axiscopeWith({"run", sample_, "--input", "picture=x.npy", "-o", scratch_ / "out"}).err,
                        "Its inputs are: \"image\"");
    }

    void passesAreListedAndVerified()
    {
        const Outcome outcome = axiscopeWith({"passes", sample_, "--verify", "--json"});
        QCOMPARE(outcome.status, 0);
        const QJsonArray steps = outcome.json()["steps"].toArray();
        QCOMPARE(steps.size(), 7);
        for (const QJsonValue step : steps)
            QVERIFY(step["largest_difference"].toDouble(1) < 1e-5 && !step["reason"].toString().isEmpty());
        COMPARE_TEXT(compact(steps[4]["pass"]) + compact(steps[4]["nodes"]),
                     R"("fold-batch-norm"["stem","stem_norm"])");
        QCOMPARE(axiscopeWith({"passes", sample_, "--passes", "lower", "--json"}).json()["steps"].toArray().size(), 17);
        VERIFY_CONTAINS(axiscopeWith({"passes", sample_, "--passes", "polish"}).err, "fold-constants, ");
    }

    void editMakesEditsInSequenceAndMeasuresThem()
    {
        const Outcome outcome =
            axiscopeWith({"edit", sourcePath("tests/data/edits/opset19.onnx"), "--pad-out", "conv", "--set",
                          "conv_pad.border=symmetric", "--bypass", "depthwise", "--set", "largest.stride=1",
                          "--measure", "--json", "-o", scratch_ / "edited.onnx"});
        QCOMPARE(outcome.status, 0);
        VERIFY_CONTAINS(outcome.out, "slices of the input are joined");
        const QJsonValue outputs = outcome.json()["outputs"];
        QVERIFY(outputs[0]["largest_difference"].toDouble() > 0 && outputs[2]["largest_difference"] == 0);
        QCOMPARE(outputs[3]["shape_before"].toArray(), QJsonArray({1, 2, 4, 3}));
        QCOMPARE(outputs[3]["shape"].toArray(), QJsonArray({1, 2, 7, 6}));
    }

    void editSavesAndWarnsOfWhatItBreaks()
    {
        const Path saved = scratch_ / "edited.onnx";
        QCOMPARE(axiscopeWith(
                     {"edit", sample_, "--set", "pool.padding=1:0,1:0", "--set", "#1.padding=same-lower", "-o", saved})
                     .status,
                 0);
        VERIFY_CONTAINS(textOf(openFile(saved)->source), "pads=[1, 1, 0, 0]");
        VERIFY_CONTAINS(textOf(openFile(saved)->source), "auto_pad=SAME_LOWER");
        QCOMPARE(axiscopeWith({"check", saved}).status, 0);

        const Outcome breaking = axiscopeWith({"edit", sample_, "--set", "pool.padding=valid", "-o", saved});
        QCOMPARE(breaking.status, 1);
        VERIFY_CONTAINS(breaking.err, "node \"dense\" (Gemm)");
        const Outcome check = axiscopeWith({"check", saved, "--json"});
        QCOMPARE(check.status, 1);
        COMPARE_TEXT(compact(check.json()["findings"][0]["rank"]) + compact(check.json()["findings"][0]["node"]),
                     R"("error""dense")");
        QCOMPARE(axiscopeWith({"edit", sample_, "--set", "nobody.padding=valid", "-o", scratch_ / "never.onnx"}).status,
                 2);
        QVERIFY(!std::filesystem::exists(scratch_ / "never.onnx"));
    }

    void exportNamesAnOpenExtentAndWritesNothing()
    {
        const Path model =
            writeModel(scratch_, onnxModel("g (float[batch, 2] x) => (float[batch, 2] y) { y = Relu (x) }"));
        const Outcome refused = axiscopeWith({"export", model, "--target", "webgl", "-o", scratch_ / "web"});
        QCOMPARE(refused.status, 2);
        VERIFY_CONTAINS(refused.err, "batch×2");
        QVERIFY(!std::filesystem::exists(scratch_ / "web"));
        QCOMPARE(
            axiscopeWith({"export", model, "--target", "fallback", "--bind", "batch=1", "-o", scratch_ / "web"}).status,
            0);
        QCOMPARE(runFolderInNode(scratch_ / "web", {Tensor::list({-1, 2})})[0].reals(), std::vector<double>({0, 2}));
        VERIFY_CONTAINS(messageOf([&] { runFolderInNode(scratch_ / "web", {Tensor::list({1})}); }), "needs 2 values");
    }

    void namesStayText()
    {
        const std::string name = "a\"\\<b>&amp;\n*/`${0}\u2028throw 1";
        onnx::ModelProto proto = onnxModel("g (float[2] x) => (float[2] y) { y = Neg (x) }");
        proto.mutable_graph()->mutable_node(0)->set_name(name);
        proto.mutable_graph()->mutable_node(0)->set_input(0, "<i>\"\x01");
        proto.mutable_graph()->mutable_input(0)->set_name("<i>\"\x01");
        const Path model = writeModel(scratch_, proto);

        QCOMPARE(axiscopeWith({"render", model, "-o", scratch_ / "graph.svg"}).status, 0);
        QXmlStreamReader svg(QByteArray::fromStdString(InputFile(scratch_ / "graph.svg").readAll()));
        QStringList texts;
        while (!svg.atEnd()) {
            if (svg.readNext() == QXmlStreamReader::StartElement && svg.name() == u"text")
                texts << svg.readElementText();
        }
        QVERIFY2(!svg.hasError(), qPrintable(svg.errorString()));
        QVERIFY2(texts.contains("Neg") && texts.join("").contains(u"<i>\"\uFFFD"), qPrintable(texts.join('|')));
        QCOMPARE(axiscopeWith({"render", model, "-o", scratch_ / "graph.dot"}).status, 0);
        VERIFY_CONTAINS(InputFile(scratch_ / "graph.dot").readAll(), R"(a\"\\<b>&amp;amp;)");
        QCOMPARE(axiscopeWith({"export", model, "--target", "fallback", "-o", scratch_ / "odd"}).status, 0);
        QCOMPARE(runFolderInNode(scratch_ / "odd", {Tensor::list({1, 2})})[0].reals(), std::vector<double>({-1, -2}));
    }

    void picturesAreWritten()
    {
        const Path model =
            writeModel(scratch_, onnxModel("g (float[n, 7] x) => (int64[2] a_long_name) { a_long_name = Shape (x) }"));
        QCOMPARE(axiscopeWith({"render", model, "-o", scratch_ / "graph.svg"}).status, 0);
        const QString svg = qt(InputFile(scratch_ / "graph.svg").readAll());
        QCOMPARE(svg.count(">a_long_name<"), 2);
        QVERIFY(svg.contains(">int64 = [n, 7]<"));
        QCOMPARE(axiscopeWith({"render", sample_, "-o", scratch_ / "graph.pdf"}).status, 0);
        QVERIFY(InputFile(scratch_ / "graph.pdf").read(0, 4) == "%PDF");
        QCOMPARE(axiscopeWith({"render", sample_, "-o", scratch_ / "graph.png"}).status, 0);
        QVERIFY(QImage(fromPath(scratch_ / "graph.png")).height() > 1000);
        QCOMPARE(axiscopeWith({"render", sample_, "-o", scratch_ / "graph.bmp"}).status, 2);
        QCOMPARE(
            axiscopeWith({sample_, "--theme", "dark", "--size", "1200x700", "--screenshot", scratch_ / "window.png"})
                .status,
            0);
        const QImage window(fromPath(scratch_ / "window.png"));
        QCOMPARE(window.size(), QSize(1200, 700));
        QVERIFY(window.pixelColor(100, 400).lightness() < 80);
    }

    void theOperatorPageIsCurrent()
    {
        QVERIFY2(axiscopeWith({"operators"}).out == InputFile(sourcePath("docs/operators.md")).readAll(),
                 "Run: build/axiscope operators > docs/operators.md");
    }
};

QTEST_GUILESS_MAIN(CommandLineTest)
#include "command_line_test.moc"
