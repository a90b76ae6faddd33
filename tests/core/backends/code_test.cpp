#include "core/backends/fallback/fallback.h"
#include "core/backends/folder/folder.h"
#include "core/backends/kernels/languages.h"
#include "core/backends/plan/fused.h"
#include "core/backends/plan/memory.h"
#include "core/model/export.h"
#include "core/model/window_subject.h"
#include "core/support/text.h"
#include "tests/support/backend_cases.h"

#include <QProcess>
#include <QRegularExpression>

#include <cmath>
#include <random>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

const code::Backend backend = code::fallbackBackend();

Graph prepared(const Graph& graph)
{
    return runPasses(graph, backend.passes({}));
}

code::Generated generated(const std::string& text)
{
    return code::generate(backend, prepared(graphOf(text)), {}, {});
}

std::string kernelsOf(const code::Plan& plan)
{
    return join(plan.steps, " ", [](const code::Plan::Step& step) { return step.kernel.name; });
}

std::vector<std::string> exported(const Graph& graph, const Path& folder, const std::string& target = "fallback",
                                  const ExportOptions& options = {})
{
    return writeLowered(graph, toolbox().target(target), options, folder);
}

/// What the body of an async function returns or throws in node, in an exported folder.
std::string inNode(const Path& folder, const std::string& script)
{
    QProcess node;
    node.setWorkingDirectory(folder.c_str());
    const std::string program = fmt::format(
        "import fs from \"node:fs\"; import {{ load }} from \"./model.mjs\"; "
        "import {{ check }} from \"./demo.mjs\"; const expected = JSON.parse(fs.readFileSync(\"expected.json\")); "
        "console.log(await (async () => {{ {} }})().then(String, String));",
        script);
    node.start("node", {"--input-type=module", "-e", program.c_str()});
    node.waitForFinished(120'000);
    return std::string(trimmed((node.readAllStandardOutput() + node.readAllStandardError()).toStdString()));
}

/// Two convolutions whose filters differ a thousandfold in size, as they do once a normalization is folded in.
Graph unevenNetwork()
{
    const auto weights = [](const char* name, const Dims& dims, uint64_t seed, double growth) {
        std::vector<double> values = randomTensor(ElementType::Float32, dims, seed).reals();
        for (size_t i = 0; i < values.size(); ++i) {
            const size_t filter = i * dims[0] / values.size();
            values[i] *= std::pow(growth, static_cast<double>(filter) / 15);
        }
        return fmt::format("const {}: f32[{}] = [{}]\n", name, join(dims, ", "), join(values, ", ", spellReal));
    };
    return graphOf("input x: f32[1, 16, 6, 6]\n" + weights("a", {16, 16, 3, 3}, 1, 1) +
                   weights("b", {16, 16, 3, 3}, 2, 1000) +
                   "c = conv(x, a, size=[3, 3]) r = relu(c) output y = conv(r, b, size=[3, 3])");
}

} // namespace

class CodeTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void printsFormulasInEachLanguage()
    {
        using code::Expression;
        const Expression i = Expression::named("i");
        const Expression x = Expression::load("x", code::Type::Real, (i + 1) * 4 - i - 4 + i / 2);
        const Expression formula = select(i > 0 && (x < 0 || x > 6), -(x - 1) * 2.5, max(x, 0));
        const auto printed = [&](const code::Language& language) {
            return QString::fromStdString(code::Printer(language).expression(formula))
                .remove(QRegularExpression("\\[.*?\\]"));
        };
        QCOMPARE(printed(code::javaScript()), "i > 0 && (x < 0 || x > 6) ? -(x - 1) * 2.5 : Math.max(x, 0)");
        QCOMPARE(printed(code::cpp()), "i > 0 && (x < 0.0f || x > 6.0f) ? -(x - 1.0f) * 2.5f : max(x, 0.0f)");
        QCOMPARE(printed(code::wgsl()), "select(larger_of(x, 0.0), -(x - 1.0) * 2.5, i > 0 && (x < 0.0 || x > 6.0))");
        COMPARE_TEXT(code::Printer(code::glsl()).expression(x), "x[i * 3 + i / 2]");
        COMPARE_TEXT(code::Printer(code::javaScript()).expression(x), "x[i * 3 + (i / 2 | 0)]");
    }

    void fuses_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("kernels");
        const QString product = "input x: f32[4, 4] p = matmul(x, x) ";
        QTest::newRow("a chain") << product + "s = add(p, x) output y = relu(s)" << "matmul_add_relu";
        QTest::newRow("a result that is read twice")
            << product + "s = sigmoid(p) output y = mul(p, s)" << "matmul_sigmoid_mul";
        QTest::newRow("not an output") << product + "output p output y = relu(p)" << "matmul relu";
        QTest::newRow("not what is stretched")
            << "input x: f32[4, 4] m = reduce_max(x) output y = sub(x, m)" << "reduce_max sub";
        QTest::newRow("one of two products")
            << product + "q = matmul(x, x, transpose_a=true) output y = add(p, q)" << "matmul matmul_add";
        QTest::newRow("a reshape needs no kernel") << product + "output y = flatten(p, axis=0)" << "matmul";
        QTest::newRow("transposes only at the ends")
            << "input x: f32[1, 2, 5, 5] a = max_pool(x, size=[2, 2]) b = relu(a) c = concat(a, b, axis=1) "
               "output y = average_pool(c, size=[2, 2])"
            << "transpose max_pool relu concat average_pool transpose";
    }

    void fuses()
    {
        QFETCH(QString, text);
        QFETCH(QString, kernels);
        COMPARE_TEXT(kernelsOf(generated(text.toStdString()).plan), kernels.toStdString());
    }

    void aKernelsWindowIsFoundWithoutOpeningTheOthers()
    {
        const Scratch scratch;
        const auto analysis = openFile(scratch.write(
            "pad.axir", "axir 1 input x: f32[N=1, H=4, W=5, C=2] const p: i64[8] = [0, 1, 0, 0, 0, 0, 0, 0] "
                        "s = sin(x) @ far c = cos(s) m = max_pool(c, size=[1, 2], order=NHWC) a = pad(m, p) @ border "
                        "b = max_pool(a, size=[2, 2], order=NHWC) @ pool output y = relu(b)"));
        const ModelSnapshot snapshot(analysis, prepared(analysis->canonical));
        const auto subjectAt = [&](const std::string& variable) {
            return WindowSubject::of(snapshot, *snapshot.graph().producer(variableNamed(snapshot.graph(), variable).id))
                .value();
        };
        const WindowSubject pool = subjectAt("y");
        COMPARE_TEXT(join(pool.following, " "), "relu");
        QCOMPARE(pool.padBefore.value().before, Dims({1, 0}));
        QCOMPARE(subjectAt("a").takers, pool.origins);
        COMPARE_TEXT(pool.graph.producer(variableNamed(pool.graph, "c").id)->op.name(), "sin+cos");
    }

    void mergesAxesThatAreWalkedAlike()
    {
        const auto loopsOf = [](const std::string& text) {
            const code::Kernel kernel = generated("input x: f32[2, 3, 4, 5] " + text).plan.steps.at(0).kernel;
            return join(kernel.loops, " ", [](const auto& loop) { return loop.extent.toString(); }) +
                   fmt::format(" and {}", kernel.loopCount() - kernel.loops.size());
        };
        COMPARE_TEXT(loopsOf("output y = relu(x)"), "120 and 0");
        COMPARE_TEXT(loopsOf("input b: f32[3, 1, 1] output y = add(x, b)"), "2 3 20 and 0");
        COMPARE_TEXT(loopsOf("output y = transpose(x, from=[2, 3, 0, 1])"), "20 6 and 0");
        COMPARE_TEXT(loopsOf("const a: i64[2] = [2, 3] output y = reduce_sum(x, a)"), "6 and 1");
    }

    void emitsEqualKernelsOnce()
    {
        const auto made = generated(
            "input x: f32[4, 4] input w: f32[4, 4] a = matmul(x, w) b = matmul(a, w) output y = matmul(b, w)");
        const auto& spans = made.code.files[0].spans();
        QCOMPARE(std::ranges::count_if(spans, &code::GeneratedFile::Span::isKernel), 1);
        QCOMPARE(spans.back().nodes.size(), 3);
    }

    void worksInPlaceOnlyWhereSafe()
    {
        const auto overwrites = [](const std::string& text) {
            return generated("input x: f32[4, 4] " + text).plan.buffers.back().overwrites.has_value();
        };
        QVERIFY(overwrites("output y = relu(x)"));
        QVERIFY(!overwrites("output x output y = relu(x)"));
        QVERIFY(!overwrites("output y = transpose(x, from=[1, 0])"));
        QVERIFY(!overwrites("t = transpose(x, from=[1, 0]) output y = add(t, x)"));
        QVERIFY(!overwrites("p = matmul(x, x) output y = add(p, x)"));
    }

    void placesBuffersApartAndTightly()
    {
        std::mt19937 random(1);
        for (int round = 0; round < 40; ++round) {
            const Graph graph = randomNetwork(random);
            const code::Plan plan = code::makePlan(prepared(graph), backend.machine, "code");
            COMPARE_TEXT(clashesIn(plan), "");
            QVERIFY2(plan.arenaBytes * 10 <= plan.peakBytes * 12, textOf(graph).c_str());
            // What the steps show is what the export does.
            for (const code::Plan::Step& step : plan.steps)
                QCOMPARE(std::get<int64_t>(*code::noteOf(plan.graph.node(step.node), "memory_offset")),
                         plan.buffers[step.output.index].offset);
            if (round < 4)
                COMPARE_TEXT(differences(runInNode(graph), runGraph(graph)), "");
        }
    }

    void findsTheLowestGap()
    {
        std::mt19937 random(1);
        const code::Machine machine{.alignment = 16, .bankBytes = 512};
        code::Arena arena(machine);
        std::vector<code::Tenancy> placed;
        for (size_t i = 0; i < 300; ++i) {
            code::Tenancy next{static_cast<int64_t>(4 + random() % 50 * 4), random() % (i + 1)};
            next.until = next.from + random() % (i % 10 == 0 ? 200 : 5);
            const auto isInTheWay = [&](const code::Tenancy& other) {
                return other.from <= next.until && next.from <= other.until &&
                       other.offset < next.offset + next.bytes && next.offset < other.offset + other.bytes;
            };
            while (std::ranges::any_of(placed, isInTheWay))
                next.offset = machine.fit(next.offset + 1, next.bytes);
            QCOMPARE(arena.gapFor(next), next.offset);
            arena.add(placed.emplace_back(next));
        }
    }

    void everyStepKeepsTheResults()
    {
        for (const BackendCase& sample : backendCases({"operators.txt"})) {
            const std::vector<Tensor> expected = runGraph(sample.graph, sample.feeds);
            Graph graph = sample.graph;
            for (const Pass& pass : backend.passes({})) {
                runPass(graph, pass);
                const std::string difference = differences(runGraph(graph, sample.feeds), expected);
                QVERIFY2(difference.empty(), (sample.name + ", " + pass.name + ": " + difference).c_str());
            }
            const Scratch scratch;
            writeLowered(graph, toolbox().target("axir"), {}, scratch / "plain.axir");
            COMPARE_TEXT(differences(runGraph(openFile(scratch / "plain.axir")->canonical, sample.feeds), expected),
                         "");
        }
    }

    void storesWeightsInFewerBits_data()
    {
        QTest::addColumn<WeightFormat>("format");
        QTest::addColumn<double>("size");
        QTest::addColumn<double>("error");
        // Half a step of the format for each weight, which averages out over a sum.
        QTest::newRow("float16") << WeightFormat::Float16 << 0.51 << 1.0 / 1024;
        QTest::newRow("int8") << WeightFormat::Int8 << 0.29 << 1.0 / 64;
    }

    void storesWeightsInFewerBits()
    {
        QFETCH(WeightFormat, format);
        QFETCH(double, size);
        QFETCH(double, error);
        const Scratch scratch;
        const Graph graph = unevenNetwork();
        const std::string notice = exported(graph, scratch / "m", "fallback", {.weights = format}).at(0);
        QVERIFY(static_cast<double>(std::filesystem::file_size(scratch / "m" / "weights.bin")) <= size * 2 * 2304 * 4);
        const double reported = QRegularExpression("up to (.*)%").match(notice.c_str()).captured(1).toDouble() / 100;
        COMPARE_TEXT(inNode(scratch / "m", "return (await check(await load(), expected)).isRight;"), "true");
        // What the demo of an exact export would make of these weights.
        exported(graph, scratch / "exact");
        const std::string script = "const exact = JSON.parse(fs.readFileSync('../exact/expected.json'));"
                                   "return (await check(await load(), exact)).errors[0];";
        const double actual = parseReal(inNode(scratch / "m", script)).value();
        QVERIFY2(actual > 0 && actual < error && std::abs(reported / actual - 1) < 0.01, notice.c_str());

        // The smallest filter keeps its digits too.
        const Tensor x = randomTensor(ElementType::Float32, {1, 16, 6, 6}, 3);
        const std::vector<double> rounded = runFolderInNode(scratch / "m", {x})[0].reals();
        const std::vector<double> exact = runGraph(graph, {{"x", x}})[0].reals();
        const double largest =
            std::abs(std::ranges::max(std::span(exact).first(4), {}, [](double y) { return std::abs(y); }));
        for (size_t i = 0; i < 4; ++i)
            QVERIFY(std::abs(rounded[i] - exact[i]) < 2 * error * largest);
    }

    void theDemoNoticesWrongWeights()
    {
        const Scratch scratch;
        exported(unevenNetwork(), scratch / "m");
        const std::string verdict = "return (await check(await load(), expected)).isRight;";
        COMPARE_TEXT(inNode(scratch / "m", verdict), "true");
        writeFile(scratch / "m" / "weights.bin", std::string(2 * 2304 * 4, '\1'));
        COMPARE_TEXT(inNode(scratch / "m", verdict), "false");
        writeFile(scratch / "m" / "weights.bin", "short");
        VERIFY_CONTAINS(inNode(scratch / "m", verdict), "has 5 bytes, but this model's weights have 18432");
        std::filesystem::remove(scratch / "m" / "weights.bin");
        VERIFY_CONTAINS(inNode(scratch / "m", verdict), "weights.bin can't be loaded");
    }

    void theInterfaceGuardsItsRuns()
    {
        const Scratch scratch;
        exported(graphOf("input ids: i64[2] const table: f32[3] = [10, 20, 30] output y = gather(table, ids)"),
                 scratch / "m");
        const auto with = [&](const std::string& script) {
            return inNode(scratch / "m", "const model = await load(); " + script);
        };
        COMPARE_TEXT(with("const ids = [0, -1]; const first = model.run({ ids }); ids[0] = 1;"
                          "return (await Promise.all([first, model.run({ ids })])).map(({ y }) => y).join(' ');"),
                     "10,30 20,30");
        COMPARE_TEXT(with("await model.run({});"), "TypeError: The input \"ids\" is missing.");
        VERIFY_CONTAINS(with("await model.run({ ids: [1] });"), "needs 2 values (2), but has 1");
        VERIFY_CONTAINS(with("await model.run({ ids: [1, 3] });"), "has the index 3, but its table has 3 entries");
        VERIFY_CONTAINS(with("await model.dispose(); await model.run({ ids: [1, 1] });"), "disposed");
        VERIFY_CONTAINS(InputFile(scratch / "m" / "model.d.mts").readAll(), "\"ids\": Int32Array | number[];");
    }

    void theLoaderTakesTheFirstBackendThatWorks()
    {
        const Scratch scratch;
        exported(unevenNetwork(), scratch / "m", "web");
        // node has no GPU.
        const std::string run =
            "const model = await load(); return [model.backend, (await check(model, expected)).isRight];";
        COMPARE_TEXT(inNode(scratch / "m", run), "webassembly,true");
        std::filesystem::remove_all(scratch / "m" / "webassembly");
        COMPARE_TEXT(inNode(scratch / "m", run), "fallback,true");
        const std::string none = inNode(scratch / "m", "await load({ backends: ['webgpu', 'webgl'] });");
        VERIFY_CONTAINS(none.c_str(), "No backend can run the model here.\n  webgpu: ");
        VERIFY_CONTAINS(none.c_str(), "\n  webgl: ");
        VERIFY_CONTAINS(inNode(scratch / "m", "await load({ backends: ['cuda'] });"), "There is no backend \"cuda\"");
    }

    void roundsHalves()
    {
        const Scratch scratch;
        const Graph graph = graphOf("input x: f16[2] s = softmax(x) output y = add(x, s)");
        COMPARE_TEXT(join(exported(graph, scratch / "m"), "\n"), "");
        // From 2048 on, float16 has only the even numbers.
        QCOMPARE(runFolderInNode(scratch / "m", {Tensor::of<float>({2}, {2048, 2048})})[0].reals(),
                 std::vector<double>(2, 2048));
        for (const char* reader : {"output y = floor(x)", "w = cast(x, to=f32) output y = abs(w)"}) {
            exported(graphOf(std::string("input x: f16[2] ") + reader), scratch / "m");
            QCOMPARE(runFolderInNode(scratch / "m", {Tensor::of<float>({2}, {2049, 2051})})[0].reals(),
                     (std::vector<double>{2048, 2052}));
        }
    }

    void computesNoFloat64UnlessItIsNarrowed()
    {
        const Scratch scratch;
        const Graph graph = graphOf("input x: f32[2] d = cast(x, to=f64) e = mul(d, d) output y = cast(e, to=f32)");
        VERIFY_CONTAINS(messageOf([&] { exported(graph, scratch / "m"); }), "add the pass narrow-float64");
        exported(runPasses(graph, Toolbox::standard().choosePasses("narrow-float64")), scratch / "m");
        QCOMPARE(runFolderInNode(scratch / "m", {Tensor::of<float>({2}, {3, -4})})[0].reals(),
                 (std::vector<double>{9, 16}));
        exported(graphOf("input x: f64[2] f = cast(x, to=f32) output y = neg(f)"), scratch / "m");
    }

    void refusesBeforeWriting()
    {
        const Scratch scratch;
        const auto refusal = [&](const std::string& text) {
            return messageOf([&] { exported(graphOf(text), scratch / "m", "web"); });
        };
        const std::string both = refusal("input x: f32[4] a = non_zero(x) @ first output y = non_zero(a) @ second");
        VERIFY_CONTAINS(both.c_str(), "node \"first\" (non_zero): A shape depends on the values");
        VERIFY_CONTAINS(both.c_str(), "node \"second\" (non_zero): A shape depends on the values");
        VERIFY_CONTAINS(refusal("input x: i64[1] const k: i64[] = [5000000000] output y = add(x, k)"),
                        "more than 32 bits");
        QVERIFY(!std::filesystem::exists(scratch / "m"));
    }
};

QTEST_GUILESS_MAIN(CodeTest)
#include "code_test.moc"
