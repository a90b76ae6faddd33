#include "core/formats/arrays/tensor_files.h"
#include "core/formats/onnx/onnx.h"
#include "core/ops/resize.h"
#include "core/run/image_input.h"
#include "core/run/input_roles.h"
#include "core/run/trace.h"
#include "tests/support/fixtures.h"

#include <QRegularExpression>

#include <cmath>
#include <numeric>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// Each `given NAME: TYPE = VALUES` is a constant in one graph, and an input with those values in the other.
struct Example {
    Graph graph;
    NamedTensors inputs;
    Tensor expected;

    Example(const QString& text, const QString& result)
    {
        const Graph constants = graphOf(QString(text).replace("given ", "const ").toStdString() +
                                        " const expected: " + result.toStdString() + " output y");
        graph = graphOf(
            QString(text).replace(QRegularExpression(R"(given (\w+: [^=]+)= \[[^\]]*\])"), "input \\1").toStdString() +
            " output y");
        for (const VariableId input : graph.body().inputs)
            inputs[graph.variable(input).name] = variableNamed(constants, graph.variable(input).name).info.value;
        expected = variableNamed(constants, "expected").info.value;
    }
};

/// What exported code makes of an example.
enum class InCode : uint8_t { Same, Refused };

} // namespace

class OperatorsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aResizesTablesStayUnderTheMemoryCap()
    {
        const TensorInfo line{ElementType::Float32, Shape{int64_t{1} << 50}};
        const TensorInfo scale = TensorInfo::of(Tensor::of<float>({1}, {2}));
        VERIFY_CONTAINS(messageOf([&] { ops::Resize().tables({{&line, nullptr, &scale}}); }), "more memory");
    }

    /// The expected values follow from the definitions in NumPy and in the ONNX specification.
    void computes_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("result");
        QTest::addColumn<InCode>("inCode");
        const QString m = "given x: f32[2, 3] = [1, 2, 3, 4, 5, 6] ";
        const auto row = [](const char* name, const QString& text, const char* result, InCode inCode = InCode::Same) {
            QTest::newRow(name) << text << result << inCode;
        };
        row("slice backwards",
            m + "const s: i64[1] = [-1] const e: i64[1] = [-99] const a: i64[1] = [1] const k: i64[1] = [-2] y = "
                "slice(x, s, e, a, k)",
            "f32[2, 2] = [3, 1, 6, 4]");
        row("slice by a huge step",
            m + "const s: i64[1] = [0] const e: i64[1] = [9223372036854775807] y = slice(x, s, e, s, e)",
            "f32[1, 3] = [1, 2, 3]");
        row("empty slice", m + "const s: i64[1] = [2] const e: i64[1] = [1] y = slice(x, s, e)", "f32[0, 3] = []");
        row("tile", m + "const r: i64[2] = [1, 2] y = tile(x, r)", "f32[2, 6] = [1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6]");
        row("concat and uneven split", m + "a, b = split(x, axis=1) y = concat(b, a, axis=-1)",
            "f32[2, 3] = [3, 1, 2, 6, 4, 5]");
        row("embedding", m + "given i: i64[2, 1] = [-1, 0] y = gather(x, i)", "f32[2, 1, 3] = [4, 5, 6, 1, 2, 3]");
        row("gather elements", m + "given i: i64[2, 1] = [2, 0] y = gather_elements(x, i, axis=1)",
            "f32[2, 1] = [3, 4]");
        row("scatter",
            m + "given i: i64[2, 2] = [0, 1, 0, 1] given u: f32[2] = [10, 20] y = scatter_blocks(x, i, u, combine=add)",
            "f32[2, 3] = [1, 32, 3, 4, 5, 6]");
        row("mean", m + "const a: i64[1] = [0] y = reduce_mean(x, a, keep_axes=false)", "f32[3] = [2.5, 3.5, 4.5]");
        row("arg min of a NaN", "given x: f32[4] = [2, nan, 1, nan] y = arg_min(x)", "i64[1] = [1]");
        row("arg min", "given x: f32[4] = [2, 1, 3, 1] y = arg_min(x, last_of_equal=true)", "i64[1] = [3]");
        row("arg max", "given x: f32[3] = [7, 7, 1] y = arg_max(x, last_of_equal=true)", "i64[1] = [1]");
        row("cumulative sum", m + "const a: i64[] = [1] y = cumulative_sum(x, a, exclusive=true, reverse=true)",
            "f32[2, 3] = [5, 3, 0, 11, 6, 0]");
        row("top k", "given x: f32[4] = [1, 9, 3, 9] const k: i64[1] = [3] v, y = top_k(x, k)", "i64[3] = [1, 3, 2]");
        row("softmax", "given x: f32[2, 1] = [1000, 1001.0986123] y = softmax(x, axis=0)", "f32[2, 1] = [0.25, 0.75]");
        row("matmul", m + "given v: f32[2] = [1, 10] const b: f32[] = [0.5] y = matmul(x, v, b, transpose_a=true)",
            "f32[3] = [41.5, 52.5, 63.5]");
        row("tensordot", m + "y = tensordot(x, x, axes_a=[1], axes_b=[1])", "f32[2, 2] = [14, 32, 32, 77]");
        row("trace", "given x: f32[2, 2] = [1, 2, 3, 4] y = einsum(x, equation=\"ii\")", "f32[] = [5]");
        row("layer norm", "given x: f32[1, 2] = [1, 5] const s: f32[2] = [3, 2] y = layer_norm(x, s, s, epsilon=0)",
            "f32[1, 2] = [0, 4]");
        row("group norm",
            "given x: f32[1, 4, 1] = [1, 3, 20, 10] const s: f32[4] = [1, 2, 3, 4] y = group_norm(x, s, s, groups=2, "
            "epsilon=0)",
            "f32[1, 4, 1] = [0, 4, 6, 0]");
        row("gelu", "given x: f32[2] = [1, -2] y = gelu(x)", "f32[2] = [0.8413447, -0.0455003]");
        row("round to even", "given x: f32[4] = [0.5, 1.5, -2.5, 2.6] y = round(x)", "f32[4] = [0, 2, -2, 3]");
        row("integer division truncates", "given a: i32[2] = [-7, 7] given b: i32[2] = [2, -2] y = div(a, b)",
            "i32[2] = [-3, -3]");
        row("mod takes the divisor's sign", "given a: i32[2] = [-7, 7] given b: i32[2] = [3, -3] y = mod(a, b)",
            "i32[2] = [2, -2]");
        row("bytes wrap", "given a: u8[1] = [200] y = add(a, a)", "u8[1] = [144]");
        row("float16 rounds", "given a: f16[1] = [2048] given b: f16[1] = [1] y = add(a, b)", "f16[1] = [2048]");
        row("quantize",
            "given x: f32[4] = [3, 5, 1000, -1000] const s: f32[] = [2] const z: i8[] = [1] y = quantize(x, s, z, "
            "to=i8)",
            "i8[4] = [3, 3, 127, -128]");
        row("pixel shuffle", "given x: f32[1, 4, 1, 2] = [0, 1, 2, 3, 4, 5, 6, 7] y = depth_to_space(x, size=2)",
            "f32[1, 1, 2, 4] = [0, 2, 1, 3, 4, 6, 5, 7]");
        row("reflecting convolution",
            "given x: f32[1, 1, 3] = [1, 2, 4] const w: f32[1, 1, 2] = [10, 1] y = conv(x, w, size=[2], before=[1], "
            "border=reflect, order=NCT, filter_order=[O, I, KT])",
            "f32[1, 1, 3] = [21, 12, 24]");
        row("recurrence",
            "given x: f32[3, 1, 1] = [1, 2, 3] const w: f32[1, 1, 1] = [1] const r: f32[1, 1, 1] = [10] y = rnn(x, w, "
            "r, direction=reverse, activations=[relu])",
            "f32[3, 1, 1, 1] = [321, 32, 3]");
        row("an empty sequence ends in zeros",
            "given x: f32[1, 1, 1] = [1] const w: f32[1, 1, 1] = [1] const n: i32[1] = [0] o, y = rnn(x, w, w, _, n, "
            "w)",
            "f32[1, 1, 1] = [0]");
        row("loop",
            "given n: i64[] = [3] given x: f32[] = [2] t, y = loop(n, _, x, x, carried=1) body { input i input c input "
            "v input k p = mul(v, k) output c output p output v }",
            "f32[3] = [2, 4, 8]", InCode::Refused);
        row("scan",
            m + "const z: f32[2] = [0, 0] t, y = scan(z, x, carried=1, input_axes=[1], inputs_reversed=[1]) body { "
                "input s input v a = add(s, v) output a output a }",
            "f32[3, 2] = [3, 6, 5, 11, 6, 15]", InCode::Same);
        row("branch",
            "given c: bool[] = [0] given x: f32[] = [2] y = if(c, x) body { input v output v } body { input v output n "
            "= neg(v) }",
            "f32[] = [-2]", InCode::Refused);
    }

    void computes()
    {
        QFETCH(QString, text);
        QFETCH(QString, result);
        QFETCH(InCode, inCode);
        const Example example(text, result);
        const Tensor actual = runGraph(example.graph, example.inputs).front();
        COMPARE_TEXT(differences(actual, example.expected), "");
        COMPARE_TEXT(nameOf(actual.type()), nameOf(example.expected.type()));
        const Scratch scratch;
        for (const int64_t opset : {16, 23}) {
            onnx_format::writeCanonical(example.graph, scratch / "written.onnx", {opset});
            COMPARE_TEXT(differences(runGraph(openFile(scratch / "written.onnx")->canonical, example.inputs).front(),
                                     example.expected),
                         "");
        }
        if (inCode == InCode::Same)
            COMPARE_TEXT(differences(runInNode(example.graph, example.inputs).front(), example.expected), "");
        if (inCode == InCode::Refused)
            VERIFY_CONTAINS(messageOf([&] { runInNode(example.graph, example.inputs); }), "nothing was written");
    }

    void infers_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("shape");
        const QString x = "input x: f32[batch, T, 12] s = shape(x) const one: i64[] = [1] const zero: i64[] = [0] "
                          "const front: i64[1] = [0] t = gather(s, one) ";
        QTest::newRow("heads") << x + "l = shape(x, end=2) const r: i64[2] = [3, -1] c = concat(l, r) y = reshape(x, c)"
                               << "batch×T×3×4";
        QTest::newRow("rest") << x + "const r: i64[2] = [-1, 4] y = reshape(x, r)" << "3*T*batch×4";
        QTest::newRow("range") << x + "y = range(zero, t, one)" << "T";
        QTest::newRow("mask") << x + "u = unsqueeze(t, front) c = concat(u, u) y = expand(one, c)" << "T×T";
        QTest::newRow("PyTorch's expand")
            << x + "const m: i64[3] = [-1, -1, -1] e = equal(s, m) w = select(e, one, s) y = expand(one, w)"
            << "batch×T×12";
        const auto asShape = [&](const char* logic) {
            return x + "const two: i64[] = [2] b = " + logic + " c = cast(b, to=i64) y = expand(one, c)";
        };
        QTest::newRow("and of any numbers") << asShape("and(s, two)") << "1×1×1";
        QTest::newRow("or of any numbers") << asShape("or(s, zero)") << "1×1×1";
        QTest::newRow("not of any number") << asShape("not(s)") << "0×0×0";
        QTest::newRow("all but the first")
            << x + "const a: i64[1] = [1] const e: i64[1] = [9223372036854775807] y = slice(x, a, e, a)"
            << "batch×T-1×12";
        QTest::newRow("same stays a rule")
            << x + "y = max_pool(x, size=[3], stride=[2], padding=\"same-upper\", order=NTC)"
            << "batch×floor((T+1)/2)×12";
        const auto inReals = [&](const char* formula) {
            return x +
                   "r = cast(t, to=f32) const two: f32[] = [2] const three: f32[] = [3] const half: f32[] = [0.5] " +
                   formula + " n = cast(e, to=i64) y = range(zero, n, one)";
        };
        QTest::newRow("a half, rounded up") << inReals("q = div(r, two) e = ceil(q)") << "floor((T+1)/2)";
        QTest::newRow("a third, cut off") << inReals("q = div(r, three) e = add(q, two)") << "floor(T/3)+2";
        QTest::newRow("a factor of a half") << inReals("q = mul(r, half) e = floor(q)") << "floor(T/2)";
        QTest::newRow("a clipped extent") << inReals("e = clip(r, _, three)") << "min(T,3)";
        QTest::newRow("thirds are rounded") << inReals("q = div(r, three) e = mul(q, three)") << "?";
        QTest::newRow("values decide") << x + "y = non_zero(x)" << "3×?";
        QTest::newRow("squeezing what may be 1") << x + "y = squeeze(x)" << "unknown";
        QTest::newRow("a growing loop") << x + "y = loop(t, _, x, carried=1) body { input i input c input v g = "
                                               "concat(v, v, axis=2) output c output g }"
                                        << "batch×T×?";
        QTest::newRow("branches that differ")
            << x + "input c: bool[] y = if(c, x) body { input v output v } body { input v output g = concat(v, v) }"
            << "?×T×12";
    }

    void infers()
    {
        QFETCH(QString, text);
        QFETCH(QString, shape);
        COMPARE_TEXT(shapeOf(graphOf(text.toStdString() + " output y"), "y"), shape.toStdString());
    }

    void refuses_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        QTest::newRow("index") << "const i: i64[] = [5] y = gather(x, i) @ pick"
                               << "node \"pick\" (gather): The index 5 is outside an axis of extent 2";
        QTest::newRow("zero") << "i = cast(x, to=i32) z = sub(i, i) y = div(i, z)" << "divided by zero";
        QTest::newRow("reshape") << "const s: i64[2] = [4, -1] y = reshape(x, s)" << "don't fill the target shape";
        QTest::newRow("types") << "i = cast(x, to=i32) y = add(x, i)" << "float32 and int32";
        QTest::newRow("memory") << "const s: i64[3] = [1000000000000, 1, 1] y = expand(x, s)"
                                << "more memory than this computer has";
        QTest::newRow("missing") << "y = add(x)" << "\"b\" is missing";
        QTest::newRow("cycle") << "y = add(x, y)" << "depends on its own result";
        QTest::newRow("dangling") << "missing z y = add(x, z)" << "\"z\", which nothing produces";
    }

    void refuses()
    {
        QFETCH(QString, text);
        QFETCH(QString, message);
        VERIFY_CONTAINS(messageOf([&] { runGraph(graphOf("input x: f32[2, 3] " + text.toStdString() + " output y")); }),
                        message.toStdString());
    }

    void aLongRunCanBeCancelled()
    {
        const Graph graph = graphOf("input x: f32[] const t: i64[] = [1000000] y = loop(t, _, x, carried=1) body { "
                                    "input i input c input v output "
                                    "c output n = neg(v) } output y");
        const Progress progress;
        int steps = 0;
        Interpreter interpreter(graph, progress, [&](VariableId, const Tensor&) {
            if (++steps == 100)
                progress.cancel();
        });
        QVERIFY_THROWS_EXCEPTION(Cancelled, interpreter.run(completeInputs(graph, {})));
    }

    void aTraceFindsTheFirstNaNAndRecomputesWhatItDropped()
    {
        const Graph graph = graphOf("input x: f32[1] l = log(x) d = sub(l, l) output y = relu(d)");
        const Trace trace = traceRun(graph, completeInputs(graph, {{"x", Tensor::of<float>({1}, {0})}}), 0);
        QVERIFY(trace.kept.empty());
        QCOMPARE(trace.firstInfinity, variableNamed(graph, "l").id);
        QCOMPARE(trace.firstNaN, variableNamed(graph, "d").id);
        QCOMPARE(trace.valueOf(trace.firstInfinity).reals()[0], -HUGE_VAL);
    }

    void anInfinityThatIsMeantIsNotTheFirst()
    {
        const auto firstIn = [](const std::string& nodes) {
            const Graph graph = graphOf("input x: f32[1, 1, 2] const low: f32[] = [-inf] const zero: f32[] = [0] "
                                        "const keep: bool[2] = [1, 0] const pads: i64[6] = [0, 0, 1, 0, 0, 1] " +
                                        nodes);
            const VariableId first = traceRun(graph, completeInputs(graph, {}), 0).firstInfinity;
            return first == VariableId::None ? "none" : graph.variable(first).name;
        };
        COMPARE_TEXT(firstIn("m = select(keep, zero, low) s = add(x, m) output y = softmax(s)"), "none");
        COMPARE_TEXT(firstIn("p = pad(x, pads, low) output y = max_pool(p, size=[2], order=NCT)"), "none");
        COMPARE_TEXT(firstIn("q = div(x, zero) output y = neg(q)"), "q");
    }

    void onlyAWordOfItsNameGivesAnInputARole()
    {
        const auto roleFor = [](const char* name) {
            const Graph graph = graphOf(fmt::format("input {0}: i64[4] output {0}", name));
            return roleOf(graph, graph.body().inputs[0]).kind;
        };
        for (const char* name : {"composition", "silence"})
            QCOMPARE(roleFor(name), InputRole::Kind::Other);
        for (const char* name : {"position_ids", "cachePosition"})
            QCOMPARE(roleFor(name), InputRole::Kind::Positions);
        for (const char* name : {"x_lens", "seqlen", "inputlengths"})
            QCOMPARE(roleFor(name), InputRole::Kind::Lengths);
    }

    void randomNumbersFollowTheSeed()
    {
        const Graph graph = graphOf("const n: i64[1] = [4000] output a = random_normal(n, stream=1) "
                                    "output b = random_normal(n, stream=2)");
        const auto drawn = [&](std::optional<uint64_t> seed) { return Interpreter(graph).withSeed(seed).run({}); };
        QVERIFY(drawn(1) == drawn(1) && drawn(1)[0] != drawn(2)[0] && drawn(1)[0] != drawn(1)[1]);
        const std::vector<double> values = drawn(1)[0].reals();
        // Five standard errors.
        QVERIFY(std::abs(std::reduce(values.begin(), values.end())) / 4000 < 0.08);
        QVERIFY(std::abs(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 4000 - 1) < 0.12);
        VERIFY_CONTAINS(messageOf([&] { drawn(std::nullopt); }), "draws random numbers");
    }

    void anImageFollowsTheInputsOrder()
    {
        const Tensor pixels = Tensor::of<int64_t>({1, 2, 3}, {255, 0, 51, 0, 102, 255});
        const ImageInput planar("x", {ElementType::Float32, Shape{1, 3, 1, 2}}, Order::parse("NCHW"));
        COMPARE_TEXT(differences(planar.tensorOf(pixels, imageScalings[0]),
                                 Tensor::of<float>({1, 3, 1, 2}, {1, 0, 0, 0.4F, 0.2F, 1})),
                     "");
        const ImageInput packed("x", {ElementType::Float32, Shape{1, 2, 3}}, Order::parse("HWC"));
        COMPARE_TEXT(
            differences(
                packed.tensorOf(pixels, imageScalings[3]),
                Tensor::of<double>({1, 2, 3}, {-52.939, -116.779, 131.32, 151.061, -14.779, -123.68}).as<float>()),
            "");
        VERIFY_CONTAINS(messageOf([] { ImageInput("x", {ElementType::Float32, Shape{1, 3}}, Order::parse("NC")); }),
                        "no known axes H and W");
    }

    void readsWhatNumPyWrites()
    {
        const NamedTensors arrays = readTensors(sourcePath("tests/support/arrays.npz"));
        const Tensor expected = Tensor::of<int64_t>({2, 3}, {0, 1, 2, 3, 4, 5});
        QVERIFY(arrays.at("big_endian") == expected.cast(ElementType::Int32));
        QVERIFY(arrays.at("fortran") == expected.cast(ElementType::Float16));
        QVERIFY(arrays.at("scalar") == Tensor::scalar(ElementType::Bool, 1));

        const Scratch scratch;
        const Path stored = sourcePath("tests/data/onnx/pad-reflect/input_0.npy");
        writeNpy(scratch / "again.npy", readTensor(stored));
        QVERIFY(InputFile(scratch / "again.npy").readAll() == InputFile(stored).readAll());
        VERIFY_CONTAINS(messageOf([&] { readTensor(scratch.write("cut.npy", InputFile(stored).read(0, 140))); }),
                        "truncated");
    }
};

QTEST_GUILESS_MAIN(OperatorsTest)
#include "operators_test.moc"
