#include "core/composites/quantization.h"
#include "core/formats/nnef/read/tensor_file.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

// The expected values follow from the formulas in section 4.9.5 of NNEF's specification.
class NnefQuantizationTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    std::shared_ptr<const Analysis> open(const std::string& body, const std::string& entries) const
    {
        createFolder(scratch_ / "model");
        std::string file =
            nnef_format::tensorFileOf(Tensor(ElementType::Float32, {2, 2})).substr(0, 128) + std::string{0, 5, 10, 20};
        // Four bytes of eight bits each, which are unsigned and quantized.
        file[4] = 4;
        file[44] = 8;
        file[48] = 2;
        scratch_.write("model/w.dat", file);
        scratch_.write("model/graph.quant", entries);
        scratch_.write("model/graph.nnef",
                       "version 1.0; graph g(x) -> (y) { x = external(shape = [2, 2]);" + body + "}");
        return openFile(scratch_ / "model");
    }
    static std::string wrongIn(const Graph& graph, const std::vector<float>& y)
    {
        return differences(runGraph(graph, {{"x", Tensor::of<float>({2, 2}, {-9, 0.3F, 1.4F, 200})}}).front(),
                           Tensor::of({2, 2}, y));
    }

    const std::string weights_ = "y = variable(shape = [2, 2], label = 'w');";
    const std::string halves_ =
        "zero_point_linear_quantize(zero_point = 4, scale = 0.5, bits = 8, signed = false, symmetric = false);";

private Q_SLOTS:
    void entriesAreApplied_data()
    {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("entry");
        QTest::addColumn<QList<float>>("y");
        const auto row = [](const char* name, const std::string& body, const std::string& entry,
                            const QList<float>& y) { QTest::newRow(name) << body.c_str() << entry.c_str() << y; };
        const auto zeroPoint = [](const std::string& steps) {
            return "'y': zero_point_linear_quantize(" + steps + ", bits = 8, signed = false, symmetric = false);";
        };
        row("by rows", weights_, zeroPoint("zero_point = [1, 10], scale = [0.5, 2.0]"), {-0.5, 2, 0, 20});
        row("by columns", weights_, zeroPoint("zero_point = 5, scale = [[0.5, 2.0]]"), {-2.5, 0, 2.5, 30});
        row("by both", weights_, zeroPoint("zero_point = [0, 10], scale = [[0.5, 2.0]]"), {0, 10, 0, 20});
        row("from a minimum", weights_, "'y': linear_quantize(min = -1.25, max = 126.25, bits = 8);",
            {-1.25, 1.25, 3.75, 8.75});
        row("a result", "y = copy(x);", "'y': " + halves_, {-2, 0.5, 1.5, 125.5});
        row("an input", "y = x * 2.0;", "'x': " + halves_, {-4, 1, 3, 251});
        row("three bits", "y = copy(x);",
            "'y': min_max_linear_quantize(min = -1.0, max = 2.0, bits = 3, signed = true, symmetric = true);",
            {-1, 0.5, 1.5, 2});
    }

    void entriesAreApplied()
    {
        QFETCH(QString, body);
        QFETCH(QString, entry);
        QFETCH(QList<float>, y);
        const auto analysis = open(body.toStdString(), entry.toStdString());
        COMPARE_TEXT(wrongIn(analysis->canonical, {y.begin(), y.end()}), "");
        const Graph optimized = runPasses(analysis->canonical, toolbox().passes);
        VERIFY_CONTAINS(textOf(optimized), "dequantize(");
        analysis->model->save(analysis->source, scratch_ / "saved", {});
        for (const std::string target : {"nnef", "onnx"})
            toolbox().target(target).write(optimized, scratch_ / target, {}, {});
        for (const char* written : {"saved", "nnef", "onnx"})
            COMPARE_TEXT(wrongIn(openFile(scratch_ / written)->canonical, {y.begin(), y.end()}), "");
    }

    void weightsKeepTheirIntegers()
    {
        const Graph graph = open(weights_, "'y': " + halves_)->canonical;
        const Variable& stored = variableNamed(graph, "y.stored");
        QCOMPARE(stored.info.value.integers(), (Dims{0, 5, 10, 20}));
        QCOMPARE(quantizationOf(graph, stored.id).value().realRange(graph).value(), std::pair(-2.0, 125.5));
    }

    void replacedIntegersAreSavedAsQuantized()
    {
        const auto analysis = open(weights_, "'y': " + halves_);
        Graph edited = analysis->source;
        Variable stored = variableNamed(edited, "y.stored");
        stored.info = TensorInfo::of(Tensor::of<float>({2, 2}, {4, 6, 8, 255}).cast(ElementType::UInt8));
        edited.put(std::move(stored));
        analysis->model->save(edited, scratch_ / "saved", {});
        QCOMPARE(InputFile(scratch_ / "saved/w.dat").read(0, 128), InputFile(scratch_ / "model/w.dat").read(0, 128));
        COMPARE_TEXT(wrongIn(openFile(scratch_ / "saved")->canonical, {0, 1, 2, 125.5}), "");
    }

    void aBypassKeepsTheRounding()
    {
        const auto analysis = open("r = relu(x); y = neg(r);", "'r': " + halves_);
        const auto edited = withEdits(analysis, {{findNode(analysis->source, "r"), Bypass()}}, toolbox().dialects);
        edited->model->save(edited->source, scratch_ / "saved", {});
        COMPARE_TEXT(wrongIn(openFile(scratch_ / "saved")->canonical, {2, -0.5, -1.5, -125.5}), "");
    }

    void anEntryThatCannotBeAppliedIsAFinding()
    {
        const std::string entry = "'y': logarithmic_quantize(max = 4.0, bits = 3);";
        VERIFY_CONTAINS(open("y = copy(x);", entry)->findings.at(0).message, "\"y\" is not rounded");
        COMPARE_TEXT(open(weights_, entry)->findings.at(0).kind, "damaged-weights");
    }

    void anIntegerBiasCountsStepsOfBothScales()
    {
        const auto analysis = open("w = variable(shape = [2, 2, 1], label = 'w'); t = unsqueeze(x, axes = [2]);"
                                   "y = squeeze(conv(t, w, [[4, -8]]), axes = [2]);",
                                   "'w': " + halves_ + "'t': " + halves_);
        // The rows of t are (-2, 0.5) and (1.5, 125.5), those of w (-2, 0.5) and (3, 8), and the bias is (1, -2).
        COMPARE_TEXT(wrongIn(analysis->canonical, {5.25, -4, 60.75, 1006.5}), "");
    }

    void tractsBlocksAreDequantized()
    {
        // The float16 scale is 0.5, and the first byte holds 1 and 15. All other items are 8, which stands for 0.
        std::string file = nnef_format::tensorFileOf(Tensor(ElementType::Float32, {1, 2, 16})).substr(0, 128) +
                           std::string{0, 0x38} + "\xf1" + std::string(15, '\x88');
        for (const auto& [coding, second] : {std::pair("\x40\x30RT", 16), {"\x40\x20RT", 1}}) {
            createFolder(scratch_ / "model");
            scratch_.write("model/blocks.dat", file.replace(44, 8, std::string(4, '\xff') + coding));
            const Graph graph = open("y = variable(shape = [1, 2, 16], label = 'blocks');", "")->canonical;
            std::vector<float> expected(32);
            expected[0] = -3.5;
            expected[second] = 3.5;
            COMPARE_TEXT(differences(runGraph(graph).front(), Tensor::of({1, 2, 16}, expected)), "");
            QCOMPARE(variableNamed(graph, "y.stored").info.type, ElementType::Int4);
        }
    }
};

QTEST_GUILESS_MAIN(NnefQuantizationTest)
#include "nnef_quantization_test.moc"
