#include "core/builder/builder.h"
#include "core/ir/verifier.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

constexpr auto add = ops::Binary::Function::Add;

/// 0, 1, 2, ... in row-major sequence.
Tensor counting(const Dims& dims)
{
    return Tensor::of(dims, sequence(0, static_cast<size_t>(elementCount(dims))));
}

Tensor resultOf(Builder builder, const Named& value, const NamedTensors& inputs)
{
    builder.output("y", value);
    if (const auto faults = verify(builder.graph()); !faults.empty())
        fail("{}", faults.front());
    return runGraph(builder.graph(), inputs).front();
}

std::string orderOf(const std::string& text, const std::string& name)
{
    const Graph graph = graphOf(text);
    return AxisNames(graph).of(variableNamed(graph, name).id).toString();
}

} // namespace

class BuilderTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void ordersHaveNamesOfSeveralLetters()
    {
        QCOMPARE(Order::parse("O, I, KH, KW"), Order::filter("O", "I", 2));
        QCOMPARE(Order::parse("NCHW").permutationTo(Order::parse("NHWC")), Dims({0, 2, 3, 1}));
        QCOMPARE(Order::parse(Order({"KH"}).toString()), Order({"KH"}));
        VERIFY_CONTAINS(messageOf([] { Order::parse("NCH").permutationTo(Order::parse("NCW")); }), "no axis W");
    }

    void changingAnOrderAddsAndDropsAxesOfOne()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Int64, Order::parse("NHC"), {1, 2, 3});
        const Tensor expected = Tensor::of<int64_t>({3, 1, 2}, {0, 3, 1, 4, 2, 5});
        const Named changed = builder.changeOrder(x, Order::parse("CWH"));
        QVERIFY(resultOf(builder, changed, {{"x", counting({1, 2, 3})}}) == expected);
        VERIFY_CONTAINS(messageOf([&] { builder.changeOrder(x, Order::parse("NC")); }), "H can't be dropped");

        const size_t nodes = builder.graph().nodeCount();
        const Named constant =
            builder.changeOrder(builder.constant(counting({1, 2, 3}), Order::parse("NHC")), Order::parse("CWH"));
        QVERIFY(*builder.graph().constant(constant.id) == expected);
        QCOMPARE(builder.graph().nodeCount(), nodes);
    }

    void broadcastsByName()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Int64, Order::parse("NC"), {2, 3});
        const Named byChannel =
            builder.combine(add, builder.constant(Tensor::list({10, 20, 30}), Order::parse("C")), x);
        const Named bySample = builder.combine(add, x, builder.constant(Tensor::list({10, 20}), Order::parse("N")));
        const Named outer = builder.combine(add, x, builder.constant(Tensor::list({0, 100}), Order::parse("T")));
        const NamedTensors inputs{{"x", counting({2, 3})}};
        QCOMPARE(byChannel.order, Order::parse("NC"));
        QCOMPARE(resultOf(builder, byChannel, inputs).integers(), Dims({10, 21, 32, 13, 24, 35}));
        QCOMPARE(resultOf(builder, bySample, inputs).integers(), Dims({10, 11, 12, 23, 24, 25}));
        QCOMPARE(outer.order, Order::parse("NCT"));
        QCOMPARE(resultOf(builder, outer, inputs).integers(), Dims({0, 100, 1, 101, 2, 102, 3, 103, 4, 104, 5, 105}));
        VERIFY_CONTAINS(
            messageOf([&] { builder.combine(add, x, builder.constant(Tensor::list({1, 2}), Order::parse("C"))); }),
            "differs: 3 and 2");
    }

    void combinesAndAddsAxes()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Int64, Order::parse("HNW"), {2, Extent::symbol("n"), 2});
        const Named joined = builder.combineAxes(x, {"H", "W"}, "HW");
        QCOMPARE(joined.order, Order({"HW", "N"}));
        COMPARE_TEXT(toString(builder.graph().info(joined.id).shape.value()), "4×n");
        const Named longer = builder.addAxis(joined, "C", 1);
        QVERIFY(resultOf(builder, longer, {{"x", counting({2, 2, 2})}}) ==
                Tensor::of<int64_t>({4, 1, 2}, {0, 2, 1, 3, 4, 6, 5, 7}));
        QCOMPARE(AxisNames(builder.graph()).of(longer.id), Order({"HW", "C", "N"}));
    }

    void slicesByName()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Int64, Order::parse("NT"), {2, 5});
        const Named sliced = builder.slice(
            x, {{"T", Subscript::range({}, {}, -2)}, {"N", Subscript::index(-1)}, {"C", Subscript::newAxis()}});
        QCOMPARE(sliced.order, Order::parse("TC"));
        QVERIFY(resultOf(builder, sliced, {{"x", counting({2, 5})}}) == Tensor::of<int64_t>({3, 1}, {9, 7, 5}));
        VERIFY_CONTAINS(messageOf([&] { builder.slice(x, {{"N", Subscript::index(2)}}); }),
                        "outside an axis of extent 2");
    }

    /// numpy.arange(24).reshape(2, 3, 4)[None, 1, ..., None, 3:0:-2]
    void subscriptsAsNumPyDoes()
    {
        Graph graph;
        Patch patch(graph, BodyId::Main);
        const VariableId result = subscript(Term::constant(patch, counting({2, 3, 4})),
                                            {Subscript::newAxis(), Subscript::index(1), Subscript::ellipsis(),
                                             Subscript::newAxis(), Subscript::range(3, 0, -2)})
                                      .id();
        std::move(patch).applyTo(graph);
        QVERIFY(Interpreter(graph).run({}, {result}).front() ==
                Tensor::of<int64_t>({1, 3, 1, 2}, {15, 13, 19, 17, 23, 21}));
    }

    /// numpy.arange(2)[-3::-1] is empty.
    void aBackwardRangeFromBeforeTheStartIsEmpty()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Int64, Order::parse("T"), {Extent::symbol("t")});
        const Named sliced = builder.slice(x, {{"T", Subscript::range(-3, {}, -1)}});
        QCOMPARE(resultOf(builder, sliced, {{"x", counting({2})}}).integers(), Dims());
        QCOMPARE(resultOf(builder, sliced, {{"x", counting({4})}}).integers(), Dims({1, 0}));
    }

    void arithmeticOnKnownExtentsAddsNoNode()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Int64, Order::parse("NHW"), {Extent::symbol("n"), 2, 3});
        const Named area =
            builder.compute([](const Terms& in) { return in[0].extent(1) * in[0].extent(2); }, {x}, Order::parse("K"));
        QCOMPARE(builder.graph().nodeCount(), size_t{0});
        QCOMPARE(builder.graph().constant(area.id)->integers(), Dims{6});
    }

    void axesAreMergedAndRepeatedBesideEmptyOnes()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Int64, Order::parse("NHWC"),
                                      {Extent::symbol("n"), Extent::symbol("h"), 2, Extent::symbol("c")});
        const Named merged = builder.combineAxes(x, {"H", "W"}, "HW");
        const Named repeated = builder.compute([](const Terms& in) { return in[0].repeated(1, 3); }, {x}, x.order);
        for (const Dims& dims : {Dims{0, 3, 2, 1}, {2, 0, 2, 1}, {2, 3, 2, 0}, {2, 3, 2, 1}}) {
            const NamedTensors inputs{{"x", counting(dims)}};
            QCOMPARE(resultOf(builder, merged, inputs).dims(), Dims({dims[0], dims[1] * 2, dims[3]}));
            QCOMPARE(resultOf(builder, repeated, inputs).dims(), Dims({dims[0], dims[1] * 3, 2, dims[3]}));
        }
    }

    void namesSpreadBothWays()
    {
        const std::string text =
            "input x: f32[1, 8, 8, 3]  t = transpose(x, from=[0, 3, 1, 2])  p = max_pool(t, size=[2, 2])"
            "output y = transpose(p, from=[3, 2, 1, 0])";
        COMPARE_TEXT(orderOf(text, "x"), "NHWC");
        COMPARE_TEXT(orderOf(text, "y"), "WHCN");
    }

    void aRankAloneNamesNothing()
    {
        COMPARE_TEXT(orderOf("input x: f32[1, 3, 224, 224] output y = relu(x)", "y"), "____");
    }

    void regroupedAxesSayWhatTheyHold()
    {
        const std::string text = "input x: f32[N=2, C=6, H=4, W=5]  const s: i64[4] = [2, 2, 3, 20]  r = reshape(x, s) "
                                 " output f = flatten(x)";
        COMPARE_TEXT(orderOf(text, "r"), "N,C.outer,C.inner,HW");
        COMPARE_TEXT(orderOf(text, "f"), "N,CHW");
    }

    void aMeasuredShapeBringsItsNames()
    {
        const std::string text =
            "input x: f32[N=2, T=3]  s = shape(x)  const one: f32[] = [1]  output y = expand(one, s)";
        COMPARE_TEXT(orderOf(text, "y"), "NT");
    }

    void computedWeightsStillMakeADenseLayer()
    {
        const std::string text =
            "input x: f32[N=2, 100]  const s: i64[2] = [100, 7]  const one: f32[] = [1]  w = expand(one, s)"
            "output y = matmul(x, w)";
        COMPARE_TEXT(orderOf(text, "w") + " " + orderOf(text, "y"), "IO NC");
    }

    void aSharedConstantJoinsNothing()
    {
        const std::string text =
            "input a: f32[C=2]  input b: f32[2]  const k: f32[2] = [1, 2]  output p = add(a, k)  output q = add(b, k)";
        COMPARE_TEXT(orderOf(text, "k"), "C");
        COMPARE_TEXT(orderOf(text, "q"), "_");
    }

    void aClashIsNotedAndEachSideKeepsItsName()
    {
        const Graph graph = graphOf("input a: f32[H=4, W=4]  t = transpose(a, from=[1, 0])  output y = add(a, t)");
        const AxisNames names(graph);
        QVERIFY(!names.clashes().empty());
        QCOMPARE(names.of(variableNamed(graph, "t").id), Order::parse("WH"));
    }
};

QTEST_GUILESS_MAIN(BuilderTest)
#include "builder_test.moc"
