// Rounding is measured, and is a fault only where its undoing cures the outputs.
#include "core/ops/kernels/strided.h"
#include "tests/support/compared_models.h"

#include <cmath>

using namespace axiscope;
using namespace axiscope::compare;
using namespace axiscope::testing;

namespace {

/// `from` in int8 with this step, as `to`.
std::string quantized(const char* from, const char* to, double step)
{
    return fmt::format("{0}_step = Constant<value_float={2:e}>() {0}_zero = Constant<value=int8 {{0}}>() "
                       "{0}_stored = QuantizeLinear({0}, {0}_step, {0}_zero) "
                       "{1} = DequantizeLinear({0}_stored, {0}_step, {0}_zero) ",
                       from, to, step);
}

std::string unrounded(const char* from, const char* to)
{
    return fmt::format("{1} = Identity({0}) ", from, to);
}

Tensor scaledAlong(const Tensor& tensor, int64_t stride, int64_t period, double factor)
{
    std::vector<double> values = tensor.reals();
    for (int64_t i = 0; i < tensor.count(); ++i)
        values[i] *= i / stride % period == 0 ? factor : 1;
    return Tensor::of(tensor.dims(), values).as<float>();
}

} // namespace

class PrecisionTest : public QObject, ComparedModels {
    Q_OBJECT

    const ComparisonOptions image_{{{"x", randomTensor(ElementType::Float32, {1, 4, 16, 16}, 7)}}};

    Analysed twoLayers(const std::string& input, const std::string& middle, const char* padding = "0,0,1,1")
    {
        return modelOf(fmt::format("g (float[1,4,16,16] x) => (float[1,4,8,8] y) {{ {} "
                                   "c = Conv<pads=[{}], strides=[2,2]>(in, w) r = Relu(c) {} y = Conv(mid, v) }}",
                                   input, padding, middle),
                       {{"v", {4, 4, 1, 1}}, {"w", {4, 4, 3, 3}}});
    }

    Analysed inFloat() { return twoLayers(unrounded("x", "in"), unrounded("r", "mid")); }

    void verifyCulprit(const Comparison& comparison, Cause cause, const std::string& words)
    {
        QVERIFY2(comparison.differences.size() == 1 && comparison.repair.holds, textReport(comparison).c_str());
        COMPARE_TEXT(nameOf(comparison.differences[0].cause), nameOf(cause));
        VERIFY_CONTAINS(comparison.differences[0].explanation, words);
        const Tensor expected = runGraph(comparison.a->canonical, comparison.witness).front();
        const auto errorOf = [&](const Analysed& model) {
            const std::vector<double> actual = runGraph(model->canonical, comparison.witness).front().reals();
            return std::transform_reduce(actual.begin(), actual.end(), expected.reals().begin(), 0.0, std::plus(),
                                         [](double x, double y) { return std::isnan(x) ? HUGE_VAL : std::abs(x - y); });
        };
        QVERIFY(errorOf(savedRepairOf(comparison)) < errorOf(comparison.b) / 5);
    }

private Q_SLOTS:
    void measuresAHealthyQuantization()
    {
        const Comparison comparison =
            compared(inFloat(), twoLayers(quantized("x", "in", 1.0 / 127), quantized("r", "mid", 8.0 / 127)), image_);
        QVERIFY2(comparison.verdict == Verdict::Equivalent, textReport(comparison).c_str());
        const std::vector<LayerNoise>& layers = comparison.noise.value().layers;
        QCOMPARE(layers.size(), 2U);
        // Values that are spread evenly over 254 steps have the ratio 20·log₁₀(254).
        QVERIFY(std::abs(layers[0].ownSnr - 20 * std::log10(254)) < 0.5);
        QCOMPARE(layers[0].clipped, 0.0);
        QCOMPARE(layers[0].levels, 256);
        QVERIFY(layers[0].levelsUsed > 240 && layers[1].levelsUsed <= 128);
        QVERIFY(layers[1].totalSnr < layers[1].ownSnr);
        QVERIFY(layers[1].errorShare > layers[0].errorShare);
        QCOMPARE(layers[0].errorShare + layers[1].errorShare, 1.0);
    }

    void tellsTheRoundingsOfOneLayerApart()
    {
        const auto network = [&](const auto& rounded) {
            return modelOf("g (float[1,4,16,16] x) => (float[1,4,256] y) { " + rounded("w", "filter") +
                               rounded("b", "bias") + "c = Conv(x, filter, bias) " + rounded("c", "result") +
                               "to = Constant<value_ints=[1,4,256]>() flat = Reshape(result, to) " +
                               rounded("flat", "y") + "}",
                           {{"b", {4}}, {"w", {4, 4, 1, 1}}});
        };
        const auto inInt8 = [](const char* from, const char* to) { return quantized(from, to, 4.0 / 127); };
        const Comparison comparison = compared(network(unrounded), network(inInt8), image_);
        std::set<std::string> labels;
        for (const LayerNoise& layer : comparison.noise.value().layers)
            labels.insert(layer.label);
        QVERIFY2(labels.size() == 4 && labels.contains("c (weights)") && labels.contains("c (bias)"),
                 textReport(comparison).c_str());
    }

    void findsAPaddingBeneathTheNoise()
    {
        const Comparison comparison = compared(
            inFloat(), twoLayers(quantized("x", "in", 1.0 / 127), quantized("r", "mid", 8.0 / 127), "1,1,0,0"));
        COMPARE_TEXT(causesOf(comparison), "padding-side at c");
        QVERIFY(comparison.repair.holds);
    }

    /// The smooth input makes the wrong filter's result look like noise.
    void findsWrongWeightsBeneathTheNoise_data()
    {
        QTest::addColumn<Dims>("taps");
        QTest::newRow("flipped") << Dims{8, 7, 6, 5, 4, 3, 2, 1, 0};
        QTest::newRow("other weights") << Dims{3, 7, 0, 5, 8, 1, 2, 6, 4};
    }

    void findsWrongWeightsBeneathTheNoise()
    {
        QFETCH(Dims, taps);
        const Tensor filter = randomTensor(ElementType::Float32, {8, 1, 3, 3}, 1);
        const char* text =
            R"(g (float[1,8,8,8] x) => (float[1,8,6,6] y) {{ {} s = Sigmoid(x) t = Sigmoid(s) y = Conv<group=8>(t, w) }})";
        std::vector<double> steps = kernels::take(filter.reshaped({8, 9}), 1, taps).reals();
        for (double& step : steps)
            step = std::round(step * 15);
        const std::string stored =
            fmt::format("q = Constant<value=int8[8,1,3,3] {{{}}}>() step = Constant<value_float={:e}>() "
                        "w = DequantizeLinear(q, step)",
                        join(steps, ", ", [](double step) { return fmt::format("{}", step); }), 1.0 / 15);
        const Comparison comparison = compared(modelOf(fmt::format(fmt::runtime(text), ""), {}, 17, {{"w", filter}}),
                                               modelOf(fmt::format(fmt::runtime(text), stored)));
        COMPARE_TEXT(causesOf(comparison), "weights at y");
        VERIFY_CONTAINS(comparison.differences[0].explanation, QTest::currentDataTag());
    }

    /// onnxruntime's quantizer stores a bias of zeros so.
    void findsALostBias()
    {
        const auto network = [&](const char* bias) {
            return modelOf(
                fmt::format("g (float[4,3] x) => (float[4,3] y) {{ {} c = MatMul(x, w) y = Add(c, b) }}", bias),
                {{"w", {3, 3}}});
        };
        COMPARE_TEXT(causesOf(compared(network("b = Constant<value=float[3] {0.02, -0.05, 0.03}>()"),
                                       network("q = Constant<value=int8[3] {0, 0, 0}>() "
                                               "one = Constant<value_float=1.0>() b = DequantizeLinear(q, one)"))),
                     "weights at y");
    }

    void blamesACalibrationOnAnotherScale()
    {
        const auto forPixels = twoLayers(quantized("x", "in", 255.0 / 127), quantized("r", "mid", 8.0 / 127));
        verifyCulprit(compared(inFloat(), forPixels, image_), Cause::Quantization, "calibrated on another input scale");
        // The range of int8 in steps of 255/127.
        VERIFY_CONTAINS(compared(inFloat(), forPixels).tested, R"(calibrated for "x" from -257 to 255)");
    }

    void excusesClippingOfInventedInputs()
    {
        const auto forSmallInputs = twoLayers(quantized("x", "in", 0.1 / 127), quantized("r", "mid", 0.8 / 127));
        QCOMPARE(compared(inFloat(), forSmallInputs).verdict, Verdict::Equivalent);
        verifyCulprit(compared(inFloat(), forSmallInputs, image_), Cause::Quantization, "are clipped");
    }

    void blamesAnOutlierChannel()
    {
        const auto network = [&](const std::string& middle) {
            return modelOf("g (float[1,4,16,16] x) => (float[1,4,16,16] y) { c = Conv(x, w) " + middle +
                               "y = Conv(mid, v) }",
                           {}, 17,
                           {{"w", scaledAlong(randomTensor(ElementType::Float32, {4, 4, 1, 1}, 1), 4, 4, 200)},
                            {"v", scaledAlong(randomTensor(ElementType::Float32, {4, 4, 1, 1}, 2), 1, 4, 0.005)}});
        };
        const Comparison comparison =
            compared(network(unrounded("c", "mid")), network(quantized("c", "mid", 600.0 / 127)), image_);
        verifyCulprit(comparison, Cause::Quantization, "outlier channel: channel 0");
        QVERIFY(!comparison.noise.value().keepInFloat.empty());
    }

    void blamesOneScaleForADepthwiseFilter()
    {
        const auto network = [&](const std::string& filter) {
            return modelOf("g (float[1,4,16,16] x) => (float[1,4,14,14] y) { " + filter +
                               "c = Conv<group=4>(x, filter) y = Conv(c, v) }",
                           {}, 17,
                           {{"w", scaledAlong(randomTensor(ElementType::Float32, {4, 1, 3, 3}, 1), 9, 4, 200)},
                            {"v", scaledAlong(randomTensor(ElementType::Float32, {4, 4, 1, 1}, 2), 1, 4, 0.005)}});
        };
        const Comparison comparison =
            compared(network(unrounded("w", "filter")), network(quantized("w", "filter", 200.0 / 127)));
        verifyCulprit(comparison, Cause::Quantization, R"(The depthwise filters of "c" share one scale)");
        const ChannelSizes& filters = comparison.differences[0].channels;
        QCOMPARE(filters.sizes.size(), 4U);
        for (size_t i = 0; i < 4; ++i)
            QCOMPARE(filters.sizes[i] > filters.outlying, i == 0);
    }

    void blamesAQuantizedMask()
    {
        const auto network = [&](const std::string& scores) {
            return modelOf(R"(g (float[1,8,4] x, int64[1,8] attention_mask) => (float[1,8,4] y) {
                k = Transpose<perm=[0,2,1]>(x) s = MatMul(x, k) seen = Cast<to=1>(attention_mask)
                one = Constant<value_float=1.0>() low = Constant<value_float=-10000.0>()
                hidden = Sub(one, seen) mask = Mul(hidden, low) m = Add(s, mask) )" +
                           scores + "p = Softmax<axis=-1>(scores) y = MatMul(p, x) }");
        };
        verifyCulprit(compared(network(unrounded("m", "scores")), network(quantized("m", "scores", 10000.0 / 127))),
                      Cause::Quantization, "attention mask");
    }

    void blamesASquareBeyondFloat16()
    {
        const auto network = [&](int type) {
            return modelOf(fmt::format(R"(g (float[2,64] x) => (float[2,64] y) {{ h = Cast<to={}>(x) square = Mul(h, h)
                m = ReduceMean<axes=[1]>(square) r = Sqrt(m) n = Div(h, r) y = Cast<to=1>(n) }})",
                                       type));
        };
        const auto single = network(onnx::TensorProto::FLOAT);
        const auto half = network(onnx::TensorProto::FLOAT16);
        const Comparison healthy = compared(single, half);
        QVERIFY2(healthy.verdict == Verdict::Equivalent, textReport(healthy).c_str());
        // Eleven bits, at 6 dB each.
        QVERIFY(healthy.noise.value().outputSnr > 60 && healthy.noise->outputSnr < 80);
        verifyCulprit(compared(single, half, {{{"x", randomReals({2, 64}, {-400, 400}, 1)}}}), Cause::Overflow,
                      R"(The square at "square")");
    }
};

QTEST_GUILESS_MAIN(PrecisionTest)
#include "precision_test.moc"
