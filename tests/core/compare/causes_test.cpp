// Causes are named in the words that users know them by.
#include "core/ops/kernels/strided.h"
#include "tests/support/compared_models.h"

using namespace axiscope;
using namespace axiscope::compare;
using namespace axiscope::testing;

namespace {

/// `masking` turns the scores `s` into `m`.
QString attentionWith(const QString& masking)
{
    return "q = MatMul(x, w) k = Transpose<perm=[0,1,3,2]>(x) s = MatMul(q, k) low = Constant<value_float=-1e9>() "
           "six = Constant<value_ints=[6,6]>() all = ConstantOfShape<value=bool[1] {1}>(six) "
           "causal = Trilu<upper=0>(all) " +
           masking + " p = Softmax<axis=-1>(m) y = MatMul(p, x)";
}

/// Two shared heads become four, by a new axis at this place.
QString headsRepeatedAlong(int axis, const char* repeats)
{
    return QString("q = Concat<axis=1>(x, x) t = MatMul(q, heads) a = Constant<value_ints=[%1]>() u = Unsqueeze(x, a) "
                   "r = Constant<value_ints=[%2]>() e = Expand(u, r) f = Constant<value_ints=[1,4,6,4]>() "
                   "h = Reshape(e, f) k = Transpose<perm=[0,1,3,2]>(h) s = MatMul(t, k) y = Softmax<axis=-1>(s)")
        .arg(axis)
        .arg(repeats);
}

/// Turns the channels that two slices take, and goes on to an attention's scores.
QString rotationOf(const char* firstEnd, const char* secondStart, const char* step)
{
    return QString("q = MatMul(x, w) z = Constant<value_ints=[0]>() e = Constant<value_ints=[%1]>() "
                   "b = Constant<value_ints=[%2]>() n = Constant<value_ints=[4]>() a = Constant<value_ints=[3]>() "
                   "d = Constant<value_ints=[%3]>() first = Slice(q, z, e, a, d) second = Slice(q, b, n, a, d) "
                   "minus = Neg(second) turned = Concat<axis=3>(minus, first) t = Mul(turned, sines) r = Add(q, t) "
                   "k = Transpose<perm=[0,1,3,2]>(x) y = MatMul(r, k)")
        .arg(firstEnd, secondStart, step);
}

QString normalizationWith(const char* epsilon)
{
    return QString("c = MatMul(x, w) q = Mul(c, c) m = ReduceMean<axes=[3]>(q) k = Constant<value_float=%1>() "
                   "s = Add(m, k) r = Sqrt(s) y = Div(c, r)")
        .arg(epsilon);
}

QString shuffleAs(const char* view)
{
    return QString("t = Transpose<perm=[0,2,1,3]>(x) v = Constant<value_ints=[%1]>() g = Reshape(t, v) "
                   "p = Transpose<perm=[0,2,1,3,4]>(g) b = Constant<value_ints=[1,6,2,4]>() s = Reshape(p, b) "
                   "y = Conv(s, mixing)")
        .arg(view);
}

} // namespace

class CausesTest : public QObject, ComparedModels {
    Q_OBJECT

    void verifyCause(const Comparison& comparison, const std::string& words)
    {
        QVERIFY2(comparison.differences.size() == 1 && comparison.differences[0].isConfirmed,
                 textReport(comparison).c_str());
        VERIFY_CONTAINS(comparison.differences[0].explanation, words);
        verifyRepair(comparison);
    }

private Q_SLOTS:
    void namesTheCause_data()
    {
        QTest::addColumn<QString>("inA");
        QTest::addColumn<QString>("inB");
        const QString causal = attentionWith("m = Where(causal, s, low)");
        QTest::newRow("mask is causal only in A") << causal << attentionWith("m = Identity(s)");
        QTest::newRow("a query sees up to 3 keys in A, and 6 in B")
            << attentionWith("back = Constant<value_int=-2>() band = Trilu(causal, back) m = Where(band, s, low)")
            << causal;
        QTest::newRow("shared heads 0, 0, 1, 1 in A, and 0, 1, 0, 1 in B")
            << headsRepeatedAlong(2, "1,2,2,6,4") << headsRepeatedAlong(1, "1,2,2,6,4");
        QTest::newRow("rotary layout") << rotationOf("2", "2", "1") << rotationOf("4", "1", "2");
        QTest::newRow("epsilon") << normalizationWith("1e-5") << normalizationWith("1e-2");
        QTest::newRow("channels are shuffled") << shuffleAs("1,2,3,2,4") << shuffleAs("1,3,2,2,4");
        QTest::newRow("floor against truncating division")
            << "k = Constant<value_float=0.3>() d = Div(x, k) y = Floor(d)"
            << "k = Constant<value_float=0.3>() d = Div(x, k) i = Cast<to=7>(d) y = Cast<to=1>(i)";
        QTest::newRow("training mode")
            << "one = Constant<value=float[2] {1, 2}>() y = BatchNormalization(x, one, one, one, one)"
            << "one = Constant<value=float[2] {1, 2}>() "
               "y, m, v = BatchNormalization<training_mode=1>(x, one, one, one, one)";
    }

    void namesTheCause()
    {
        QFETCH(QString, inA);
        QFETCH(QString, inB);
        const auto network = [&](const QString& nodes) {
            return modelOf("g (float[1,2,6,4] x) => (float[a,b,c,d] y) { " + nodes.toStdString() + " }",
                           {{"w", {4, 4}}, {"heads", {4, 4, 4}}, {"sines", {6, 4}}, {"mixing", {3, 6, 1, 1}}});
        };
        verifyCause(compared(network(inA), network(inB)), QTest::currentDataTag());
    }

    void aChangeThatFitsOnlyPositiveValuesIsNotConfirmed()
    {
        const auto network = [&](const std::string& nodes) {
            return modelOf("g (float[1,2] x) => (float[1,2] y) { " + nodes + " }");
        };
        const Comparison comparison = compared(network("r = Relu(x) y = Softsign(r)"), network("y = Relu(x)"),
                                               {{{"x", Tensor::of<float>({1, 2}, {0.25, 0.75})}}});
        verifyRepair(comparison, {{"x", Tensor::of<float>({1, 2}, {-0.5, 0.5})}});
    }

    void namesSwappedInputs()
    {
        const auto network = [&](const char* first, const char* second) {
            return modelOf(fmt::format("g (float[1,4] left, float[1,4] right) => (float[1,4] y) {{ "
                                       "l = MatMul({}, v) r = MatMul({}, w) y = Mul(l, r) }}",
                                       first, second),
                           {{"v", {4, 4}}, {"w", {4, 4}}});
        };
        verifyCause(compared(network("left", "right"), network("right", "left")), "are swapped");
    }

    void namesTheSoftmaxOfOpset13()
    {
        const char* text = "g (float[1,3,4] x) => (float[1,3,4] y) { y = Softmax<axis=1>(x) }";
        verifyCause(compared(modelOf(text, {}, 12), modelOf(text, {}, 13)), "opset 13");
    }

    void namesTheOrderOfGates()
    {
        const auto network = [&](const Dims& gates) {
            const auto weights = [&](uint64_t seed) {
                return kernels::take(randomTensor(ElementType::Float32, {4, 3, 3}, seed), 0, gates)
                    .reshaped({1, 12, 3});
            };
            return modelOf("g (float[5,1,3] x) => (float[5,1,1,3] y) { y = LSTM<hidden_size=3>(x, w, r) }", {}, 17,
                           {{"w", weights(1)}, {"r", weights(2)}});
        };
        // PyTorch's order, where ONNX has input, output, forget, cell.
        verifyCause(compared(network({0, 1, 2, 3}), network({0, 2, 3, 1})), "it has input, forget, cell, output");
    }

    void namesTheOrderOfGatesInALoop()
    {
        const auto weights = [](const Dims& gates, const Dims& dims) {
            const auto of = [&](uint64_t seed) {
                return kernels::take(randomTensor(ElementType::Float32, {4, 3, 3}, seed), 0, gates).reshaped(dims);
            };
            return NamedTensors{{"w", of(1)}, {"r", of(2)}};
        };
        const auto layer = modelOf("g (float[t,1,3] x) => (float[1,1,3] y) { all, y = LSTM<hidden_size=3>(x, w, r) }",
                                   {}, 17, weights({0, 1, 2, 3}, {1, 12, 3}));
        const auto loop = modelOf(R"(g (float[t,1,3] x) => (float[1,1,3] y) {
            zero = Constant<value=float[1,1,3] {0, 0, 0}>()
            y, last = Scan(zero, zero, x) <num_scan_inputs=1, body = b (float[1,1,3] h, float[1,1,3] c, float[1,3] item)
                                                                      => (float[1,1,3] k, float[1,1,3] d) {
                fresh = Gemm<transB=1>(item, w) row = Flatten(h) sum = Gemm<transB=1>(row, r, fresh)
                in, out, forget, cell = Split<axis=1>(sum) i = Sigmoid(in) o = Sigmoid(out) f = Sigmoid(forget)
                u = Tanh(cell) kept = Mul(f, c) added = Mul(i, u) d = Add(kept, added) e = Tanh(d) k = Mul(o, e) }> })",
                                  {}, 17, weights({0, 2, 1, 3}, {12, 3}));
        const Comparison comparison = compared(layer, loop);
        verifyCause(comparison, "taken in the order 0, 2, 1, 3");
        QVERIFY(comparison.differences[0].cause == Cause::Weights);
    }

    void namesTheLayoutOfADepthwiseFilter()
    {
        const Tensor filter = randomTensor(ElementType::Float32, {4, 1, 3, 3}, 1);
        const auto network = [&](const Tensor& weights) {
            return modelOf("g (float[1,4,5,5] x) => (float[1,4,3,3] y) { y = Conv<group=4>(x, w) }", {}, 17,
                           {{"w", weights}});
        };
        verifyCause(compared(network(filter), network(kernels::permute(filter, {2, 3, 0, 1}).reshaped(filter.dims()))),
                    "depthwise");
    }

    void exchangesALayerAndALoop()
    {
        const std::map<std::string, Dims> weights{{"r", {1, 3, 3}}, {"w", {1, 3, 3}}};
        const auto layer =
            modelOf("g (float[t,1,3] x) => (float[1,1,3] y) { all, y = RNN<hidden_size=3>(x, w, r) }", weights);
        const auto loop = modelOf(R"(g (float[t,1,3] x) => (float[1,1,3] y) {
            zero = Constant<value=float[1,1,3] {0, 0, 0}>()
            y = Scan(zero, x) <num_scan_inputs=1, body = b (float[1,1,3] h, float[1,3] item) => (float[1,1,3] k) {
                fresh = MatMul(item, w) kept = MatMul(h, r) sum = Add(fresh, kept) k = Softsign(sum) }> })",
                                  weights);
        verifyCause(compared(layer, loop), "A computes RNN(");
        verifyCause(compared(loop, layer), "A computes Scan(");
    }

    void oneCauseInManyLayersIsOneEntry()
    {
        const auto network = [&](const char* slope) {
            std::string nodes;
            for (int i = 0; i < 12; ++i)
                nodes += fmt::format("c{0} = MatMul(v{0}, w) v{1} = LeakyRelu<alpha={2}>(c{0}) ", i, i + 1, slope);
            return modelOf("g (float[4,8] v0) => (float[4,8] v12) { " + nodes + "}", {{"w", {8, 8}}});
        };
        verifyCause(compared(network("0.1"), network("0.3")), R"(in 12 layers: also at "v2", "v3", "v4", and 8 more)");
    }
};

QTEST_GUILESS_MAIN(CausesTest)
#include "causes_test.moc"
