#include "core/support/archive.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

#include <QProcess>
#include <sys/resource.h>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// The texts for 0, 1, ... up to but without `count`.
std::string numbered(int count, const std::function<std::string(int64_t)>& spell)
{
    return join(sequence(0, count), " ", spell);
}

std::string nested(int levels, const std::string& opening, const std::string& innermost, const std::string& closing)
{
    return levels == 0 ? innermost : opening + nested(levels - 1, opening, innermost, closing) + closing;
}

std::string onnxCalling(int functions, const std::function<std::string(int64_t)>& bodyOf)
{
    return onnxModel("g (float[1] x) => (float[1] y) { y = local.F0 (x) }" +
                     numbered(functions,
                              [&](int64_t i) {
                                  return fmt::format(
                                      "<domain: \"local\", opset_import: [\"local\" : 1]> F{} (a) => (b) {{ {} }}", i,
                                      bodyOf(i));
                              }))
        .SerializeAsString();
}

std::string tensorFlowCalling(int functions, bool isTwice)
{
    return "node { name: 'x' op: 'Placeholder' } node { name: 'y' op: 'F0' input: 'x' } library {" +
           numbered(functions,
                    [&](int64_t i) {
                        return fmt::format(
                            "function {{ signature {{ name: 'F{0}' input_arg {{ name: 'a' }} output_arg {{ name: 'b' "
                            "}} }} node_def {{ name: 'c' op: '{2}' input: 'a' }} node_def {{ name: 'd' op: 'F{1}' "
                            "input: 'c:b:0' }} ret {{ key: 'b' value: 'd:b:0' }} }}",
                            i, i + 1, isTwice ? fmt::format("F{}", i + 1) : "Relu");
                    }) +
           "}";
}

std::string nnefWith(const std::string& body, const std::string& fragment = {})
{
    return fmt::format("version 1.0; fragment f(a: tensor<scalar>, n: integer) -> (b: tensor<scalar>) {{ b = {}; }} "
                       "graph g(x) -> (y) {{ x = external(shape = [1]); {} }}",
                       fragment.empty() ? "a" : fragment, body);
}

std::string kerasCallingTwice(int levels)
{
    const std::string calls = "'name': 'm', 'inbound_nodes': [[['x', 0, 0]], [['m', 0, 0]]]";
    std::string text = nested(levels,
                              "{'class_name': 'Model', " + calls +
                                  ", 'config': {'input_layers': [['x', 0, 0]], 'output_layers': [['m', 1, 0]], "
                                  "'layers': [{'class_name': 'InputLayer', 'name': 'x'}, ",
                              "{'class_name': 'ReLU', " + calls + "}", "]}}");
    std::ranges::replace(text, '\'', '"');
    return text;
}

/// Its three entries claim to unpack to nearly 4 GiB each.
std::string boastingArchive(const Scratch& scratch, const char* firstName)
{
    const std::string size("\x03\x02\x01\x00", 4);
    ArchiveWriter archive(scratch / "packed", ArchiveWriter::Kind::DeflatedZip);
    for (const char* name : {firstName, "b.npy", "c.npy"})
        archive.add(name, std::string(0x010203, ' '));
    archive.commit();
    std::string bytes = InputFile(scratch / "packed").readAll();
    for (size_t at = 0; (at = bytes.find(size, at)) != std::string::npos;)
        bytes[at + 3] = '\xf0';
    return bytes;
}

void capResources()
{
#ifndef SANITIZED // The sanitizers reserve terabytes, and are slow.
    constexpr rlimit memory{1'000'000'000, 1'000'000'000};
    constexpr rlimit seconds{30, 30};
    ::setrlimit(RLIMIT_DATA, &memory);
    ::setrlimit(RLIMIT_CPU, &seconds);
#endif
}

} // namespace

/// Small files that ask for more than any computer has. The program must answer within caps on its memory and time.
class LimitsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void theAnswerComesUnderTheCaps_data()
    {
        QTest::addColumn<QByteArray>("contents");
        QTest::addColumn<QString>("answer");
        const auto row = [](const char* name, const std::string& contents, const char* answer) {
            QTest::newRow(name) << QByteArray::fromStdString(contents) << answer;
        };
        const auto twice = [](int64_t i) { return fmt::format("c = local.F{0} (a) b = local.F{0} (c)", i + 1); };
        const auto everyOther = [](int64_t /*i*/) {
            return numbered(20, [](int64_t j) { return fmt::format("c{0} = local.F{0} (a)", j); }) + " b = Relu (a)";
        };
        row("doubling.onnx", onnxCalling(40, twice), "more than 4,000,000 nodes");
        row("mutual.onnx", onnxCalling(20, everyOther), "more than 4,000,000 nodes");
        row("doubling.pbtxt", tensorFlowCalling(40, true), "more than 4,000,000 nodes");
        row("doubling.json", kerasCallingTwice(40), "more than 1,000,000 nodes");
        row("doubling.nnef", nnefWith("y = f(x, 40);", "f(f(a, n - 1), n - 1) if n > 0 else relu(a)"),
            "more than 50,000,000 steps");
        row("copies.nnef", nnefWith("z = copy_n(x, times = 1000000000); y = z[0];"), "more than 2,000,000 tensors");
        row("items.nnef", nnefWith("z = [1] * 1000000000; y = x;"), "at most 4,194,304 items");

        row("recursion.nnef", nnefWith("y = f(x, 0);", "f(a, n + 1)"), "more than 500 deep");
        row("calls.pbtxt", tensorFlowCalling(100, false), "64 levels of calls");
        row("brackets.nnef", nnefWith("y = " + std::string(100'000, '(') + "x;"), "nested too deeply");
        row("brackets.json", "{\"class_name\": \"Model\", \"config\": " + std::string(100'000, '['), "levels deep");
        row("bodies.axir", "axir 1 " + nested(100, "input x output y = call(x) body f { ", "input x output x", " }"),
            "nested");
        const std::string branch = "y = If (c) <then_branch = t () => (float[1] y) { ";
        row("branches.onnx",
            onnxModel("g (bool c) => (float[1] y) { " + nested(200, branch, "y = Not (c)", " }>") + " }")
                .SerializeAsString(),
            "nested");

        row("axes.axir", "axir 1 input x: f32[" + join(Dims(33, 1), ", ") + "] output x", "at most 32 axes");
        row("input.axir", "axir 1 input x: f32[1000000, 1000000, 1000] output y = relu(x)", "more memory");
        row("result.nnef", nnefWith("y = tile(x, repeats = [1000000000000000]);"), "more memory");
        row("together.axir", "axir 1 input x: f32[50000000] a = neg(x) b = abs(x) output y = add(a, b)",
            "needs 200 MB beside the 400 MB in use");
        row("padded.axir",
            "axir 1 input x: f64[1, 3, 64, 64] output y = max_pool(x, size=[1048575, 3], padding=\"same-upper\")",
            "more memory");
        row("window.axir",
            "axir 1 input x: f32[1, 2, 6, 6] output y = max_pool(x, size=[1073741824, 1], padding=\"same-upper\")",
            "more memory");
        row("archive.chainer", boastingArchive(scratch_, "axiscope_chainer.json"), "unpacks to more than");
        row("archive.keras", boastingArchive(scratch_, "config.json"), "unpacks to more than");

        const std::string loop = "body b { input i input c input x output c output x }";
        row("trips.axir",
            "axir 1 input x: f32[1] const n: i64[] = [10000001] output y = loop(n, _, x, carried=1) " + loop,
            "more than 10,000,000 trips");
        row("endless.axir", "axir 1 input x: f32[1] output y = loop(_, _, x, carried=1) " + loop,
            "more than 10,000,000 trips");
        // Each loop needs a second round to find that its value grows.
        const std::string growing = "const n: i64[] = [1] const s: f32[1] = [0] y = loop(n, _, s, carried=1) body b { "
                                    "input i input c input x output c output z = concat(x, x, axis=0) ";
        row("loops.axir", "axir 1 " + nested(40, growing, "", " }") + " output y", "output_0.npy");
    }

    void theAnswerComesUnderTheCaps()
    {
        QFETCH(QByteArray, contents);
        QFETCH(QString, answer);
        const Path file = scratch_.write(QTest::currentDataTag(), contents.toStdString());
        // OpenBLAS reserves memory for each processor.
        qputenv("OPENBLAS_NUM_THREADS", "1");
        qputenv("AXISCOPE_MEMORY_MB", "500");
        QProcess program;
        program.setChildProcessModifier(capResources);
        program.setProcessChannelMode(QProcess::MergedChannels);
        program.start(PROGRAM, {"run", file.c_str(), "-o", (scratch_ / "results").c_str()});
        program.waitForFinished(-1);
        QCOMPARE(program.exitStatus(), QProcess::NormalExit);
        VERIFY_CONTAINS(program.readAll().toStdString(), answer.toStdString());
        QCOMPARE(program.exitCode(), answer.endsWith(".npy") ? 0 : 2);
    }
};

QTEST_GUILESS_MAIN(LimitsTest)
#include "limits_test.moc"
