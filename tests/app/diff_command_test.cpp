#include "core/formats/arrays/tensor_files.h"
#include "tests/support/onnx_fixtures.h"
#include "views/qt_text.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

Path pair(const std::string& file)
{
    return sourcePath("tests/data/pairs") / file;
}

struct Outcome {
    int status;
    QJsonObject report;
    std::string errors;
};

Outcome diff(const std::vector<std::string>& words)
{
    QStringList arguments{"diff", "--json"};
    for (const std::string& word : words)
        arguments << qt(word);
    QProcess process;
    process.start(PROGRAM, arguments);
    process.waitForFinished(120'000);
    return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
            QJsonDocument::fromJson(process.readAllStandardOutput()).object(),
            process.readAllStandardError().toStdString()};
}

} // namespace

class DiffCommandTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void reportsAndRepairs()
    {
        const Outcome broken = diff({pair("lenet/a.h5"), pair("lenet/b.onnx"), "--fix", scratch_ / "fixed.onnx",
                                     "--report", scratch_ / "report.html"});
        QCOMPARE(broken.status, 1);
        QCOMPARE(broken.report["equivalent"], false);
        const QJsonObject first = broken.report["first_difference"].toObject();
        QCOMPARE(first["node_a"], "dense_3");
        QCOMPARE(first["node_b"], "/features/features.7/Flatten");
        QCOMPARE(first["cause"], "axis-order");
        VERIFY_CONTAINS(broken.report["summary"].toString().toStdString(), "a.h5 (A) and b.onnx (B) differ");
        VERIFY_CONTAINS(broken.errors, "fixed.onnx, which has 1 repair and gives the outputs of");
        VERIFY_CONTAINS(InputFile(scratch_ / "report.html").readAll(), "flattens its input in the order NCHW");

        const Outcome fixed = diff({pair("lenet/a.h5"), scratch_ / "fixed.onnx"});
        QCOMPARE(fixed.status, 0);
        QCOMPARE(fixed.report["equivalent"], true);
        QVERIFY(fixed.report["first_difference"].isNull());
    }

    void namesTheLineOfPythonAndTheConvertersAdvice()
    {
        const auto against = [&](const char* file, const std::string& edit) {
            const Path model = sourcePath("tests/data") / file;
            const Path edited = scratch_ / "edited.onnx";
            QProcess::execute(PROGRAM, {"edit", fromPath(model), "--set", qt(edit), "-o", fromPath(edited)});
            return diff({edited, model}).report["first_difference"].toObject();
        };
        const QJsonObject code = against("torch/saved-by-2.6/default.pt2", "conv2d.border=wrap")["code_b"].toObject();
        QCOMPARE(code["module"], "conv");
        QCOMPARE(code["place"], "model.py, line 22");
        const QJsonObject lite = against("tflite/transpose-conv-odd-size/model.tflite", "*.padding=0:1,1:0");
        VERIFY_CONTAINS(lite["advice"].toString().toStdString(), "convert it again");
    }

    void keepsToTheSizesThatAProgramHoldsFor()
    {
        const Path folder = sourcePath("tests/data/torch/sizes");
        const Outcome outcome = diff({folder / "default.pt2", folder / "decomposed.pt2"});
        QVERIFY2(outcome.report["differences"].toArray().empty() && outcome.status < 2, outcome.errors.c_str());
        VERIFY_CONTAINS(outcome.report["tested"].toString().toStdString(), "x 1×3×32");

        writeNpy(scratch_ / "long.npy", randomTensor(ElementType::Float32, {2, 3, 52}, 1));
        const Outcome refused =
            diff({folder / "default.pt2", folder / "decomposed.pt2", "--input", "x=" + utf8(scratch_ / "long.npy")});
        QCOMPARE(refused.status, 2);
        VERIFY_CONTAINS(refused.errors, "holds only where x.shape[2] <= 50");
    }

    void takesSamplesAndDumps()
    {
        createFolder(scratch_ / "samples");
        for (const uint64_t seed : {1, 2, 3})
            writeNpy(scratch_ / fmt::format("samples/{}.npy", seed),
                     randomTensor(ElementType::Float32, {1, 3, 16, 16}, seed));
        const Outcome sampled =
            diff({pair("faithful/a.onnx"), pair("faithful/b.onnx"), "--samples", scratch_ / "samples"});
        QCOMPARE(sampled.status, 0);
        QCOMPARE(sampled.report["samples"].toArray().size(), 3);
        QCOMPARE(diff({pair("faithful/a.onnx"), pair("faithful/b_dump.npz")}).status, 0);
        QCOMPARE(diff({pair("faithful/a.onnx"), pair("slope/b_dump.npz")}).status, 1);
    }

    void repairsAgainstADump()
    {
        const Path fixed = scratch_ / "by-dump.onnx";
        QCOMPARE(diff({pair("slope/b_dump.npz"), pair("faithful/a.onnx"), "--fix", fixed}).status, 1);
        QCOMPARE(diff({pair("slope/b.onnx"), fixed}).status, 0);
    }

    void aWitnessIsAnInput()
    {
        const auto write = [&](const char* name, const char* nodes) {
            return writeModel(scratch_, onnxModel(fmt::format("g (float[1,8] x) => (float[1,8] y) {{ {} }}", nodes)),
                              name);
        };
        const Path a = write("relu.onnx", "y = Relu(x)");
        const Path b = write("relu6.onnx", "six = Constant<value_float=6.0>() r = Relu(x) y = Min(r, six)");
        const Path witness = scratch_ / "witness.npz";
        const Outcome same = diff({a, a, "--witness", witness});
        QVERIFY(same.status == 0 && !std::filesystem::exists(witness));
        VERIFY_CONTAINS(same.report["tested"].toString().toStdString(), "the outputs at 1 size (x 1×8)");
        QCOMPARE(diff({a, b, "--witness", witness}).status, 1);
        QVERIFY(std::ranges::max(readTensor(witness, "x").reals()) > 6);
        QCOMPARE(diff({a, b, "--input", witness}).status, 1);
    }

    void aRepairKeepsNoBoundShape()
    {
        const auto write = [&](const char* name, const char* padding) {
            const std::string text = fmt::format(
                "g (float[1,1,t] x) => (float[1,1,u] y) {{ y = MaxPool<kernel_shape=[3], strides=[2], {}>(x) }}",
                padding);
            return writeModel(scratch_, onnxModel(text), name);
        };
        const Path a = write("same.onnx", "auto_pad=\"SAME_UPPER\"");
        QCOMPARE(diff({a, write("even.onnx", "pads=[1,1]"), "--bind", "t=8", "--fix", scratch_ / "any.onnx"}).status,
                 1);
        const Outcome open = diff({a, scratch_ / "any.onnx"});
        QCOMPARE(open.status, 0);
        QCOMPARE(open.report["sizes"].toArray().size(), 2);
    }

    void aWindowThatCantStartIsAnError()
    {
        for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
            QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
            for (const char* other : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE"})
                environment.remove(other);
            environment.insert("XDG_RUNTIME_DIR", fromPath(scratch_ / ""));
            environment.insert(name, "absent");
            QProcess process;
            process.setProcessEnvironment(environment);
            process.start(PROGRAM, {fromPath(pair("faithful/a.onnx")), fromPath(pair("faithful/b.onnx"))});
            QVERIFY(process.waitForFinished() && process.exitStatus() == QProcess::NormalExit);
            QCOMPARE(process.exitCode(), 2);
            VERIFY_CONTAINS(process.readAllStandardError().toStdString(), fmt::format("for {}=\"absent\"", name));
        }
    }

    void namesTheFileAtFault()
    {
        const Outcome outcome = diff({pair("faithful/a.onnx"), scratch_.write("junk.onnx", "junk")});
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.errors, "junk.onnx");
    }
};

QTEST_GUILESS_MAIN(DiffCommandTest)
#include "diff_command_test.moc"
