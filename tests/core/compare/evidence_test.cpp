// "Equivalent" must be earned: these pairs agree on one run with inputs from -1 to 1.
#include "tests/support/compared_models.h"

using namespace axiscope;
using namespace axiscope::compare;
using namespace axiscope::testing;

class EvidenceTest : public QObject, ComparedModels {
    Q_OBJECT

    static void verifyWitness(const Comparison& comparison)
    {
        QVERIFY2(comparison.verdict == Verdict::Different, textReport(comparison).c_str());
        QVERIFY(!differences(runGraph(comparison.b->canonical, comparison.witness),
                             runGraph(comparison.a->canonical, comparison.witness), 1e-3, 1e-4)
                     .empty());
    }

    /// The nodes in `rest` make y from the product c, and from the constants zero and six.
    auto afterProduct(const char* batch, const QString& rest)
    {
        return modelOf(fmt::format("g (float[{0},4] x) => (float[{0},4] y) {{ zero = Constant<value_float=0.0>() "
                                   "six = Constant<value_float=6.0>() c = MatMul(x, w) {1} }}",
                                   batch, rest.toStdString()),
                       {{"w", {4, 4}}});
    }

private Q_SLOTS:
    void findsWhatOneRunHides_data()
    {
        QTest::addColumn<QString>("inA");
        QTest::addColumn<QString>("inB");
        QTest::newRow("a bound that is not reached") << "y = Clip(c, zero, six)" << "y = Relu(c)";
        QTest::newRow("a branch that is not taken")
            << "m = ReduceMax<keepdims=0>(c) big = Greater(m, six) y = If<then_branch=t () => (float[1,4] p) "
               "{ p = Neg(c) }, else_branch=e () => (float[1,4] q) { q = Abs(c) }>(big)"
            << "m = ReduceMax<keepdims=0>(c) big = Greater(m, six) y = If<then_branch=t () => (float[1,4] p) "
               "{ p = Sign(c) }, else_branch=e () => (float[1,4] q) { q = Abs(c) }>(big)";
        QTest::newRow("behind a result of zeros") << "s = Sub(c, six) r = Relu(s) y = Tanh(r)"
                                                  << "s = Sub(c, six) r = Relu(s) y = Sin(r)";
        QTest::newRow("small values beside large ones")
            << "k = Constant<value=float[4] {1e6, 0, 0, 0}>() t = Tanh(c) y = Add(t, k)"
            << "k = Constant<value=float[4] {1e6, 0, 0, 0}>() t = Softsign(c) y = Add(t, k)";
    }

    void findsWhatOneRunHides()
    {
        QFETCH(QString, inA);
        QFETCH(QString, inB);
        verifyWitness(compared(afterProduct("1", inA), afterProduct("1", inB)));
    }

    void findsWhatAnotherFaultHides()
    {
        const auto network = [&](const std::string& nodes) {
            return modelOf("g (float[1,32] x) => (float[1,32] y) { zero = Constant<value_float=0.0>() "
                           "six = Constant<value_float=6.0>() " +
                           nodes + " }");
        };
        const Comparison comparison =
            compared(network("r = Clip(x, zero, six) y = Softsign(r)"), network("r = Relu(x) y = Tanh(r)"));
        COMPARE_TEXT(causesOf(comparison), "operator at r, operator at y");
        verifyRepair(comparison, {{"x", randomReals({1, 32}, {-20, 20}, 1)}});
    }

    /// The id 0 is padding, and B takes it that all padding comes last.
    void aRepairHoldsForMasksWithHoles()
    {
        const auto network = [&](const char* mask, const char* activation) {
            return modelOf(fmt::format(R"(g (int64[1,6] ids) => (float[1,6,4] y) {{
                zero = Constant<value_int=0>() last = Constant<value_ints=[2]>() real = Greater(ids, zero)
                count = Cast<to=7>(real) length = ReduceSum(count) steps = Constant<value_ints=[0,1,2,3,4,5]>()
                early = Less(steps, length) column = Unsqueeze({}, last) m = Cast<to=1>(column)
                e = Gather(table, ids) h = {}(e) y = Mul(h, m) }})",
                                       mask, activation),
                           {{"table", {50, 4}}});
        };
        verifyRepair(compared(network("real", "Tanh"), network("early", "Sigmoid")),
                     {{"ids", Tensor::of<int64_t>({1, 6}, {3, 0, 7, 0, 9, 4})}});
    }

    void findsOneChangedRowOfATable()
    {
        const Tensor table = randomTensor(ElementType::Float32, {1000, 4}, 1);
        std::vector<double> changed = table.reals();
        changed[4 * 617] += 1;
        const auto network = [&](const Tensor& rows) {
            return modelOf("g (int64[1,6] ids) => (float[1,6,4] y) { e = Gather(table, ids) y = Tanh(e) }", {}, 17,
                           {{"table", rows}});
        };
        const Comparison comparison = compared(network(table), network(Tensor::of({1000, 4}, changed).as<float>()));
        verifyWitness(comparison);
        COMPARE_TEXT(causesOf(comparison), "weights at e");
        VERIFY_CONTAINS(comparison.differences[0].explanation, "only row 617 differs");
    }

    void aLabelIsWeakEvidence()
    {
        const auto network = [&](const char* bias) {
            return modelOf(fmt::format("g (float[1,8] x) => (int64[1] y) {{ k = Constant<value=float[3] {{{}}}>() "
                                       "c = MatMul(x, w) s = Add(c, k) y = ArgMax<axis=1, keepdims=0>(s) }}",
                                       bias),
                           {{"w", {8, 3}}});
        };
        const Comparison comparison = compared(network("0.5, 0.5, 0.5"), network("0.5, 0.55, 0.5"));
        verifyWitness(comparison);
        COMPARE_TEXT(causesOf(comparison), "weights at s");
    }

    void acceptsOtherStructureThatComputesTheSame_data()
    {
        QTest::addColumn<QString>("inA");
        QTest::addColumn<QString>("inB");
        QTest::newRow("a ReLU as a maximum") << "y = Relu(c)" << "y = Max(c, zero)";
        QTest::newRow("a clip that can't act") << "y = Sigmoid(c)" << "s = Sigmoid(c) y = Clip(s, zero, six)";
        QTest::newRow("a factor moved") << "m = Mul(c, six) y = Relu(m)" << "r = Relu(c) y = Mul(r, six)";
    }

    void acceptsOtherStructureThatComputesTheSame()
    {
        QFETCH(QString, inA);
        QFETCH(QString, inB);
        const Comparison comparison = compared(afterProduct("n", inA), afterProduct("n", inB));
        QVERIFY2(comparison.verdict == Verdict::Equivalent, textReport(comparison).c_str());
        VERIFY_CONTAINS(comparison.tested, "at 2 sizes (x 1×4; x 2×4)");
        QVERIFY(comparison.witness.empty());
    }

    void givenInputsFixTheMagnitudes()
    {
        const auto network = [&](const char* node) {
            return modelOf(fmt::format("g (float[1,8] x) => (float[1,8] y) {{ zero = Constant<value_float=0.0>() "
                                       "six = Constant<value_float=6.0>() y = {} }}",
                                       node));
        };
        const ComparisonOptions small{{{"x", randomTensor(ElementType::Float32, {1, 8}, 1)}}};
        QVERIFY(compared(network("Relu(x)"), network("Clip(x, zero, six)"), small).differences.empty());
        verifyWitness(compared(network("Relu(x)"), network("Clip(x, zero, six)")));
    }

    void findsABakedSize_data()
    {
        QTest::addColumn<QString>("inA");
        QTest::addColumn<QString>("inB");
        QTest::newRow("the batch in a reshape") << "k = Constant<value_ints=[0,-1]>() y = Reshape(r, k)"
                                                << "k = Constant<value_ints=[1,-1]>() y = Reshape(r, k)";
        QTest::newRow("a length as a divisor")
            << "a = Constant<value_ints=[1]>() s = ReduceSum<keepdims=0>(r, a) l = Shape<start=1, end=2>(r) "
               "k = Cast<to=1>(l) y = Div(s, k)"
            << "a = Constant<value_ints=[1]>() s = ReduceSum<keepdims=0>(r, a) k = Constant<value_float=7.0>() "
               "y = Div(s, k)";
    }

    void findsABakedSize()
    {
        QFETCH(QString, inA);
        QFETCH(QString, inB);
        const auto network = [&](const QString& rest) {
            return modelOf("g (float[n,t,4] x) => (float[p,q] y) { r = Tanh(x) " + rest.toStdString() + " }");
        };
        const Comparison comparison =
            compared(network(inA), network(inB), {{{"x", randomTensor(ElementType::Float32, {1, 7, 4}, 1)}}});
        verifyWitness(comparison);
        COMPARE_TEXT(causesOf(comparison), "baked-shape at y");
        verifyRepair(comparison, {{"x", randomTensor(ElementType::Float32, {3, 11, 4}, 2)}});
    }

    void findsNaNAtAnotherSize()
    {
        const Comparison comparison =
            compared(afterProduct("n", "y = Tanh(c)"),
                     afterProduct("n", "s = Shape<end=1>(x) n = Cast<to=1>(s) two = Constant<value_float=2.0>() "
                                       "d = Sub(two, n) q = Div(d, d) t = Tanh(c) y = Mul(t, q)"));
        verifyWitness(comparison);
    }

    /// Beyond the window, a query in the padding sees no key at all.
    void reachesAnAttentionWindow()
    {
        const auto network = [&](int window) {
            return modelOf(fmt::format(R"(g (int64[n,t] ids, int64[n,t] attention_mask) => (float[n,t,4] y) {{
                x = Gather(table, ids) k = Transpose<perm=[0,2,1]>(x) s = MatMul(x, k)
                zero = Constant<value_int=0>() one = Constant<value_int=1>() second = Constant<value_ints=[1]>()
                shape = Shape(ids) t = Gather(shape, one) keys = Range(zero, t, one) queries = Unsqueeze(keys, second)
                window = Constant<value_int={}>() oldest = Sub(queries, window) old = LessOrEqual(keys, oldest)
                later = Greater(keys, queries) outside = Or(old, later) low = Constant<value_float=-1e30>()
                near = Where(outside, low, s) row = Unsqueeze(attention_mask, second) padded = Equal(row, zero)
                hidden = Cast<to=1>(padded) penalty = Mul(hidden, low) m = Add(near, penalty)
                p = Softmax<axis=-1>(m) y = MatMul(p, x) }})",
                                       window),
                           {{"table", {50, 4}}});
        };
        const Comparison comparison = compared(network(10), network(4096));
        verifyWitness(comparison);
        VERIFY_CONTAINS(comparison.differences.at(0).explanation, "a query sees up to 10 keys in A");
        QVERIFY(comparison.witness.at("ids").count() < 1000);
    }

    /// A zeroes each hidden weight. PyTorch decomposes that to a test of the scores, and exports it as a test for NaN.
    void attentionEqualsItsDecomposition()
    {
        for (const char* mask : {"input m: bool[4, 4]", "const m: bool[4, 4] = [1,0,0,0, 1,1,0,0, 1,1,1,0, 1,1,1,1]"}) {
            const auto network = [&](const char* name, const std::string& nodes) {
                return openFile(scratch_.write(
                    name, fmt::format("input x: f32[4, 8]\n{}\nq = sin(x) k = cos(x) v = tanh(x) {}", mask, nodes)));
            };
            for (const std::string guard : {"top = reduce_max(t, last) none = equal(top, low)", "none = is_nan(w)"}) {
                const Comparison comparison = compared(
                    network("a.axir", "output y = attention(q, k, v, m, scale=1)"),
                    network("b.axir", "const zero: f32[] = [0] const low: f32[] = [-inf] const last: i64[1] = [1] "
                                      "s = matmul(q, k, transpose_b=true) bias = select(m, zero, low) t = add(s, bias) "
                                      "w = softmax(t) " +
                                          guard + " safe = select(none, zero, w) output y = matmul(safe, v)"));
                QVERIFY2(comparison.verdict == Verdict::Equivalent, textReport(comparison).c_str());
            }
        }
    }

    void inventsValidInputs()
    {
        const Graph graph = modelOf(R"(g (int64[2,12] ids, int64[2,12] attention_mask, int64[2,12] position_ids)
            => (int64[2,12] i, int64[2,12] m, int64[2,12] p, float[2,12,4] y) {
            i = Identity(ids) m = Identity(attention_mask) p = Identity(position_ids) y = Gather(table, ids) })",
                                    {{"table", {500, 4}}})
                                ->canonical;
        const std::vector<Tensor> inputs = runGraph(graph);
        const Dims ids = inputs[0].integers();
        QCOMPARE(std::ranges::min(ids), 0);
        QCOMPARE(std::ranges::max(ids), 499);
        const Dims mask = inputs[1].integers();
        const Dims positions = inputs[2].integers();
        for (const size_t start : {0, 12}) {
            const auto row = std::span(mask).subspan(start, 12);
            QVERIFY(row.front() == 1 && row.back() == 0 && std::ranges::is_sorted(row, std::greater()));
            QVERIFY(std::ranges::equal(std::span(positions).subspan(start, 12), sequence(0, 12)));
        }
    }

    void callsUnrelatedModelsUnrelated()
    {
        const auto network = [&](uint64_t seed) {
            NamedTensors weights;
            for (const char* name : {"u", "v", "w", "z"})
                weights[name] = randomTensor(ElementType::Float32, {16, 16}, ++seed);
            return modelOf(R"(g (float[1,16] x) => (float[1,16] y) { a = MatMul(x, u) b = Tanh(a) c = MatMul(b, v)
                d = Tanh(c) e = MatMul(d, w) f = Tanh(e) y = MatMul(f, z) })",
                           {}, 17, weights);
        };
        const Comparison comparison = compared(network(0), network(10));
        QVERIFY(comparison.areUnrelated && comparison.repair.analysis == nullptr);
        QCOMPARE(comparison.differences.size(), 1U);
        verifyWitness(comparison);
    }
};

QTEST_GUILESS_MAIN(EvidenceTest)
#include "evidence_test.moc"
