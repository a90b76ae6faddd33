#include "core/model/findings/findings.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

#include <cmath>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

std::string describe(const Analysis& analysis, const std::vector<Finding>& findings)
{
    return join(findings, "; ", [&](const Finding& finding) {
        const Node* node = analysis.source.find(finding.node);
        return fmt::format("{} {}{}", Finding::rankNames[static_cast<size_t>(finding.rank)], finding.kind,
                           node == nullptr ? "" : " at " + node->name);
    });
}

} // namespace

class FindingsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    onnx::ModelProto modelOf(const QString& input, const QString& nodes)
    {
        onnx::ModelProto model =
            onnxModel(fmt::format("g ({}) => (float[] y) {{ {} }}", input.toStdString(), nodes.toStdString()));
        model.mutable_graph()->mutable_output(0)->mutable_type()->mutable_tensor_type()->clear_shape();
        addWeights(model, "one", {1, 1, 1, 1});
        addWeights(model, "three", {1, 1, 3, 3});
        addWeights(model, "wide", {1, 32, 1, 1});
        return model;
    }

private Q_SLOTS:
    void finds_data()
    {
        QTest::addColumn<QString>("input");
        QTest::addColumn<QString>("nodes");
        QTest::addColumn<QString>("expected");
        QTest::addColumn<QString>("words");
        const QString even = "float[1,1,8,8] x";
        const QString odd = "float[1,1,9,9] x";
        const QString pooled =
            " k = Constant<value_ints=[0,0,1,1,0,0,1,1]>() p = Pad(t, k) y = MaxPool<kernel_shape=[3,3]>(p)";
        const QString same = "y = Conv<auto_pad=\"SAME_UPPER\", strides=[2,2]>(x, three)";
        QTest::newRow("padding as wide as a pooling") << even << "y = MaxPool<kernel_shape=[3,3], pads=[3,0,0,0]>(x)"
                                                      << "warning padding-beyond-window at y" << "onnxruntime refuses";
        QTest::newRow("zeros before a maximum")
            << even << "t = Neg(x)" + pooled << "warning zero-padding-before-max at p" << "onnxruntime's optimizer";
        QTest::newRow("but not after a relu") << even << "t = Relu(x)" + pooled << "" << "";
        QTest::newRow("uneven SAME") << even << same << "note uneven-padding at y" << "(0, 1) on H";
        QTest::newRow("even SAME") << odd << same << "" << "";
        QTest::newRow("SAME on any size") << "float[1,1,h,w] x" << same << "note uneven-padding at y" << "some sizes";
        QTest::newRow("unread rows") << "float[1,1,9,8] x" << "y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)"
                                     << "note unread-input at y" << "last cell of H.";
        QTest::newRow("unread padding") << even << "y = Conv<pads=[1,1,1,1], strides=[2,2]>(x, three)" << "" << "";
        QTest::newRow("a strided shortcut") << even << "y = Conv<strides=[2,2]>(x, one)" << "" << "";
        QTest::newRow("a window in the padding")
            << even << "y = Conv<pads=[0,0,0,1]>(x, one)" << "warning window-in-padding at y" << "last window on W";
        QTest::newRow("a padded average") << even << "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)"
                                          << "note average-divisor at y" << "leave the padding out";
        QTest::newRow("an overhanging average")
            << even
            << "y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1, count_include_pad=1>(x)"
            << "warning average-divisor at y" << "reach past";
        QTest::newRow("a reshape for a transpose")
            << "float[1,2,4,6] x"
            << "p = MaxPool<kernel_shape=[1,1]>(x) k = Constant<value_ints=[1,4,6,2]>() y = Reshape(p, k)"
            << "warning suspicious-order at y" << "takes a transpose";
        QTest::newRow("a transposed flattening")
            << "float[1,2,4,6] x"
            << "p = MaxPool<kernel_shape=[1,1]>(x) t = Transpose<perm=[0,2,3,1]>(p) y = Flatten(t)"
            << "note suspicious-order at y" << "order NHWC";
        QTest::newRow("an image in the other layout")
            << "float[1,32,32,3] x" << "y = Conv(x, wide)" << "warning suspicious-order at y" << "3 cells on W";
        QTest::newRow("an unused input") << "float[2] x, float[2] spare" << "y = Relu(x)" << "warning unused-input"
                                         << "\"spare\"";
    }

    void finds()
    {
        QFETCH(QString, input);
        QFETCH(QString, nodes);
        QFETCH(QString, expected);
        QFETCH(QString, words);
        const auto analysis = openFile(writeModel(scratch_, modelOf(input, nodes)));
        COMPARE_TEXT(describe(*analysis, analysis->findings), expected.toStdString());
        VERIFY_CONTAINS(join(analysis->findings, " ", std::mem_fn(&Finding::message)), words.toStdString());
    }

    void findsWhatToolsLeaveBehind_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char* name, const std::string& text, const char* expected) {
            QTest::newRow(name) << QString::fromStdString(text) << expected;
        };
        const std::string halves = "input x: f16[2, 2] ";
        row("clipped", halves + "const w: f16[2] = [65504, 3] output y = div(x, w) @ y",
            "warning clipped-weights at y");
        row("a mask of -65504", halves + "const m: f16[2] = [0, -65504] s = add(x, m) output y = softmax(s)", "");
        const std::string squares = " a = add(x, c) output y = mul(a, a) @ y";
        row("an overflow", halves + "const c: f16[] = [300]" + squares, "warning float16-overflow at y");
        row("no overflow", halves + "const c: f16[] = [200]" + squares, "");
        const auto scores = [](const char* scale) {
            return fmt::format("input x: f32[2, 2] const m: f32[2] = [0, -1e38] const s: f32[] = [{}] "
                               "const z: u8[] = [255] a = add(x, m) q = quantize(a, s, z, to=u8) @ q "
                               "r = dequantize(q, s, z, to=f32) output y = softmax(r)",
                               scale);
        };
        row("a quantized mask", scores("4e35"), "warning quantized-mask at q");
        row("scores in a fitting range", scores("0.1"), "");
        const auto filters = [](const char* second) {
            return fmt::format("input x: f32[1, 4] const w: i8[2, 4] = [127, -90, 5, 60, {}] const s: f32[] = [0.1] "
                               "r = dequantize(w, s, to=f32) output y = matmul(x, r, transpose_b=true) @ y",
                               second);
        };
        row("a filter with few levels", filters("1, 0, -1, 1"), "warning few-levels at y");
        row("filters with many", filters("40, 0, -31, 12"), "");
        const std::string open = "input x: f32[batch, 2, 3] output y = reshape(x, to) @ y ";
        row("a fixed batch", "const to: i64[2] = [1, -1] " + open, "warning fixed-extent at y");
        row("an open batch", "const to: i64[2] = [-1, 6] " + open, "");
    }

    void findsWhatToolsLeaveBehind()
    {
        QFETCH(QString, text);
        QFETCH(QString, expected);
        const auto analysis = openFile(scratch_.write("model.axir", textOf(graphOf(text.toStdString()))));
        std::vector<Finding> findings = analysis->findings;
        for (const auto& more : {scanWeights(*analysis), scanRandomRun(*analysis, 0, {})})
            findings.insert(findings.end(), more.begin(), more.end());
        COMPARE_TEXT(describe(*analysis, findings), expected.toStdString());
    }

    void aRunThatStopsOrIsTooLargeIsNoted()
    {
        const Graph lookup = graphOf("input i: i64[1] const t: f32[3] = [1, 2, 3] output y = gather(t, i)");
        const auto found = scanRun(lookup, completeInputs(lookup, {{"i", Tensor::list({99})}}), 0, {});
        VERIFY_CONTAINS(found.at(0).message, "The index 99");
        const Graph large = graphOf("input x: f16[batch, 3000, 3000] output y = matmul(x, x)");
        VERIFY_CONTAINS(scanRandomRun(*openFile(scratch_.write("large.axir", textOf(large))), 0, {}).at(0).message,
                        "too large");
    }

    void aNormalizationInTrainingModeIsFound()
    {
        for (const int training : {0, 1}) {
            const auto analysis = openFile(writeModel(
                scratch_, onnxModel(fmt::format("g (float[n, 2, 4] x) => (float[n, 2, 4] y) <float[2] s = {{1, 2}}> "
                                                "{{ y = BatchNormalization <training_mode = {}> (x, s, s, s, s) }}",
                                                training))));
            COMPARE_TEXT(describe(*analysis, analysis->findings), training == 1 ? "warning training-mode at y" : "");
        }
    }

    void nanWeightsTakeAScan()
    {
        onnx::ModelProto model = modelOf("float[1,2] x", "y = MatMul(x, w)");
        onnx::TensorProto& weights = addWeights(model, "w", {2, 1});
        const std::array values{1.0F, NAN};
        weights.clear_float_data();
        weights.set_raw_data(values.data(), sizeof(values));
        const auto analysis = openFile(writeModel(scratch_, model));
        QVERIFY(analysis->findings.empty());
        COMPARE_TEXT(describe(*analysis, scanWeights(*analysis)), "error nan-weights at y");
    }
};

QTEST_GUILESS_MAIN(FindingsTest)
#include "findings_test.moc"
