#include "core/formats/arrays/tensor_files.h"
#include "core/formats/onnx/onnx.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

#include <complex>
#include <numbers>

using namespace axiscope;
using namespace axiscope::testing;

class OnnxOperatorsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void agreeWithTheFrameworks_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("way");
        for (const char* name : {"fixed", "value-dependent"}) {
            for (const char* way : {"interpreter", "optimized", "16", "21", "23"})
                QTest::addRow("%s %s", name, way) << name << way;
        }
        QTest::newRow("exported code") << "fixed" << "code";
    }

    /// tests/peers/onnx_operators.py writes the models and the answers. A number stands for an export at that opset.
    void agreeWithTheFrameworks()
    {
        QFETCH(QString, name);
        QFETCH(QString, way);
        const Path folder = sourcePath("tests/data/onnx_operators") / name.toStdString();
        Graph graph = openFile(folder / "model.onnx")->canonical;
        NamedTensors arrays = readTensors(folder / "arrays.npz");
        std::vector<Tensor> expected;
        for (const Body::Output& output : graph.body().outputs) {
            expected.push_back(arrays.extract(output.name).mapped());
            if (name == "fixed")
                QCOMPARE(graph.info(output.variable).dims(), expected.back().dims());
        }
        if (way != "interpreter")
            graph = runPasses(graph, toolbox().passes);
        const Scratch scratch;
        if (way.toInt() > 0) {
            onnx_format::writeCanonical(graph, scratch / "written.onnx", {way.toInt()});
            graph = openFile(scratch / "written.onnx")->canonical;
        }
        COMPARE_TEXT(differences(way == "code" ? runInNode(graph, arrays) : runGraph(graph, arrays), expected), "");
    }

    void areExportedAsOneNodeWhereOnnxruntimeHasThem()
    {
        const Graph graph = openFile(sourcePath("tests/data/onnx_operators/fixed/model.onnx"))->canonical;
        const Scratch scratch;
        onnx_format::writeCanonical(graph, scratch / "written.onnx");
        const std::string text = textOf(openFile(scratch / "written.onnx")->source);
        for (const std::string type : {"GridSample", "AffineGrid", "RoiAlign", "DFT", "STFT", "Det"})
            VERIFY_CONTAINS(text, "onnx::" + type);
    }

    /// The lengths are a power of two, a product of odd primes, a prime, and twice a prime.
    void aLongTransformIsTheSumThatDefinesIt()
    {
        for (const int64_t length : {2048, 1001, 523, 1042}) {
            std::vector<double> signal;
            for (int64_t t = 0; t < 600; ++t)
                signal.push_back(std::sin(static_cast<double>(t * t)));
            std::vector<double> spectrum;
            for (int64_t k = 0; k <= length / 2; ++k) {
                std::complex<double> sum;
                for (int64_t t = 0; t < std::min(length, std::ssize(signal)); ++t)
                    sum += signal[t] * std::polar(1.0, -2 * std::numbers::pi * double(k * t) / double(length));
                spectrum.insert(spectrum.end(), {sum.real(), sum.imag()});
            }
            const Graph graph = graphOf(
                fmt::format("input x: f64[T, 1] const n: i64[] = [{}] output y = dft(x, n, one_sided=true)", length));
            COMPARE_TEXT(differences(runGraph(graph, {{"x", Tensor::of({600, 1}, signal)}}),
                                     {Tensor::of({length / 2 + 1, 2}, spectrum)}, 0, 1e-9),
                         "");
        }
    }

    void bitsKeepTheirPlaces()
    {
        const Graph graph = graphOf("input x: f32[2] output y = bit_cast(x, to=i32)");
        const NamedTensors inputs{{"x", Tensor::of<float>({2}, {1, -2})}};
        const std::vector expected{Tensor::of<int32_t>({2}, {0x3F800000, -0x40000000})};
        QVERIFY(runGraph(graph, inputs) == expected);
        const Scratch scratch;
        onnx_format::writeCanonical(graph, scratch / "written.onnx");
        QVERIFY(runGraph(openFile(scratch / "written.onnx")->canonical, inputs) == expected);
    }

    void theScalesOfAPackedTableNeedItsRank()
    {
        const auto faultWithScales = [](const std::string& shape) {
            onnx::ModelProto model =
                onnxModel("g (int64[2] i) => (float[a, b] y) <uint8[1, 8] table = {0, 1, 2, 3, 4, 5, 6, 7}, float" +
                          shape + " scales = {2}> { y = GatherBlockQuantized <block_size = 16> (table, i, scales) }");
            model.mutable_graph()->mutable_node(0)->set_domain("com.microsoft");
            model.mutable_opset_import(1)->set_domain("com.microsoft");
            const Scratch scratch;
            const auto analysis = openFile(writeModel(scratch, model));
            return join(analysis->findings, "",
                        [](const Finding& one) { return one.kind == "broken-node" ? one.message : ""; });
        };
        COMPARE_TEXT(faultWithScales("[1, 1]"), "");
        for (const char* shape : {"", "[1]", "[1, 1, 1]"})
            VERIFY_CONTAINS(faultWithScales(shape), "The ranks of the scales and of the table");
    }

    void haveShapesOrSayWhatDoesNotFit_data()
    {
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("answer");
        for (const auto& [call, answer] : std::initializer_list<std::pair<const char*, const char*>>{
                 {"grid_sample(x, grid, method=cubic)", "n×4×a×b"},
                 {"grid_sample(x, x)", "the last of extent 2"},
                 {"size = shape(x) y = affine_grid(matrices, size)", "n×h×7×2"},
                 {"size = shape(signal) y = affine_grid(matrices, size)", "The matrices must have the shape"},
                 {"roi_align(x, boxes, items, height=2, width=3)", "r×4×2×3"},
                 {"roi_pool(x, boxes, items, height=2, width=3)", "r×4×2×3"},
                 {"roi_align(x, boxes, items, height=0)", "at least 1"},
                 {"roi_align(x, boxes, items, samples=-1)", "can't be negative"},
                 {"roi_pool(x, x, items)", "four coordinates"},
                 {"deform_conv(x, w, offsets, size=[1, 2])", "n×5×h×6"},
                 {"deform_conv(x, w, offsets, size=[1, 2], offset_groups=0)", "don't form 0 offset groups"},
                 {"deform_conv(x, w, offsets, size=[1, 2], offset_groups=2)", "The offsets must have the shape"},
                 {"dft(signal)", "n×t×2"},
                 {"dft(signal, eight, one_sided=true)", "n×5×2"},
                 {"dft(signal, zero)", "The length must be from 1"},
                 {"dft(x)", "a last axis of extent 1 or 2"},
                 {"stft(signal, zero, _, eight)", "step between frames must be one positive"},
                 {"determinant(w)", "square matrices"},
                 {"cumulative_product(x, eight)", "8"},
                 {"bit_cast(x, to=i8)", "one width"}})
            QTest::newRow(call) << call << answer;
    }

    void haveShapesOrSayWhatDoesNotFit()
    {
        QFETCH(QString, call);
        QFETCH(QString, answer);
        const Graph graph = graphOf(
            "input x: f32[n, 4, h, 7] input grid: f32[n, a, b, 2] input matrices: f32[n, 2, 3] input boxes: f32[r, 4] "
            "input items: i64[r] input w: f32[5, 4, 1, 2] input offsets: f32[n, 4, h, 6] input signal: f32[n, t, 1] "
            "const zero: i64[] = [0] const eight: i64[] = [8] " +
            (call.contains(" y = ") ? call : "y = " + call).toStdString() + " output y");
        if (const auto& problem = graph.producer(variableNamed(graph, "y").id)->problem)
            VERIFY_CONTAINS(problem->cause, answer.toStdString());
        else
            COMPARE_TEXT(shapeOf(graph, "y"), answer.toStdString());
    }
};

QTEST_GUILESS_MAIN(OnnxOperatorsTest)
#include "onnx_operators_test.moc"
