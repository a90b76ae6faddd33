#include "core/model/export.h"
#include "core/support/text.h"
#include "tests/support/browser.h"
#include "tests/support/case_files.h"

#include <QProcess>
#include <QScopeGuard>
#include <QStandardPaths>

#include <bit>
#include <cmath>
#include <random>
#include <thread>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

const char* const smallModel = "input x: f32[2, 4]\noutput y = relu(x)\n";

/// Sizes on both sides of the library's tiles, panels, blocks and scratch memory.
const char* const productsModel = R"(
input tall: f32[70, 9]
weights wide: [9, 132]
weights bias: [132]
tiled = matmul(tall, wide, bias)
output blocks = tanh(tiled)
weights odd: [9, 13]
weights perRow: [70, 1]
ragged = matmul(tall, odd)
output scaled = mul(ragged, perRow)
input queries: f32[2, 3, 5, 6]
input keys: f32[2, 1, 12, 6]
output attention = matmul(queries, keys, transpose_b=true)
weights shared: [6, 4]
output folded = matmul(queries, shared)
input deep: f32[2, 600]
input late: f32[600, 60]
output parts = matmul(deep, late)
input square: f32[4, 4]
weights twice: [4, 4]
once = matmul(square, twice)
output reused = add(once, twice)
input planes: f32[1, 2, 2, 4100]
output many = max_pool(planes, size=[2, 1], order=[N, H, W, C])
input left: f32[3, 8]
input right: f32[3, 4]
input narrow: f32[3, 2]
output aligned = concat(left, right, axis=1)
output straddling = concat(narrow, left, narrow, axis=1)
input standing: f32[2, 9, 13]
output leaning = matmul(standing, odd, transpose_a=true)
input rows: f32[3, 5, 37]
output folds = softmax(rows)
)";

/// Layers that are large enough for Winograd's transforms and for several threads, with borders that cut squares.
const char* const largeModel = R"(
input image: f32[2, 13, 18, 68]
weights w: [3, 3, 68, 20]
weights b: [20]
number eighth = 0.125
small = mul(w, eighth)
output same = conv(image, small, b, size=[3, 3], before=[1, 1], after=[1, 1], order=[N, H, W, C], filter_order=[KH, KW, I, O])
output uneven = conv(image, small, size=[3, 3], before=[0, 2], order=[N, H, W, C], filter_order=[KH, KW, I, O])
output strided = conv(image, small, size=[3, 3], stride=[2, 1], order=[N, H, W, C], filter_order=[KH, KW, I, O])
weights own: [3, 3, 1, 68]
output depthwise = conv(image, own, size=[3, 3], groups=68, order=[N, H, W, C], filter_order=[KH, KW, I, O])
input tokens: f32[3, 110, 30]
scores = matmul(tokens, tokens, transpose_b=true)
shares = softmax(scores)
output attended = matmul(shares, tokens)
)";

/// Integer layers, whose weights have no offset, one, and one for each column.
std::string quantizedModel()
{
    std::mt19937 random(4);
    const auto constant = [&](const char* name, const char* type, const Dims& dims) {
        const int lowest = type[0] == 'i' ? -128 : 0;
        return fmt::format("const {}: {}[{}] = [{}]\n", name, type, join(dims, ", "),
                           join(sequence(0, elementCount(dims)), ", ",
                                [&](int64_t) { return std::to_string(lowest + static_cast<int>(random() % 256)); }));
    };
    return constant("deep", "i8", {2100, 9}) + constant("wide", "u8", {21, 75}) + constant("zeros", "u8", {75}) +
           constant("filters", "u8", {12, 3, 3, 3}) + R"(
        number one = 1
        const zero: u8[] = [131]
        input a: u8[7, 2100]
        da = dequantize(a, one, zero, to=i32)
        ddeep = dequantize(deep, one, to=i32)
        sums = matmul(da, ddeep)
        output long = cast(sums, to=f32)
        input b: i8[100, 21]
        input given: i8[]
        db = dequantize(b, one, given, to=i32)
        dwide = dequantize(wide, one, zeros, axis=1, to=i32)
        more = matmul(db, dwide)
        output broad = cast(more, to=f32)
        input c: u8[1, 6, 9, 9]
        dc = dequantize(c, one, zero, to=f32)
        number quarter = 0.25
        dfilters = dequantize(filters, quarter, zero, to=f32)
        output grouped = conv(dc, dfilters, size=[3, 3], before=[1, 1], after=[1, 1], groups=2)
        again = conv(dc, dfilters, size=[3, 3], groups=2)
        number coarse = 64
        output requantized = quantize(again, coarse, zero, to=u8)
    )";
}

/// Runs a model with several numbers of threads, and says how many it got and whether any bit of a result differs.
const char* const threadsScript = R"(
    const seen = new Set(), counts = [];
    for (const threads of [1, 2, 5]) {
      const model = await load({ threads });
      counts.push(model.threads);
      for (let run = 0; run < 20; run++) seen.add(Object.values(await model.run(feedsFor(model))).map((values) => new Int32Array(values.buffer)).join());
      await model.dispose();
    }
    return `${counts} threads, ${seen.size} result`;)";

/// Each has one to three spatial axes, and the cases come from one seed.
std::string randomWindows(int count)
{
    std::mt19937 random(9);
    const auto pick = [&](const Dims& choices) { return choices[random() % choices.size()]; };
    std::string text;
    for (int i = 0; i < count; ++i) {
        const size_t rank = 1 + i / 5 % 3;
        const auto each = [&](const Dims& choices) {
            Dims values(rank);
            std::ranges::generate(values, [&] { return pick(choices); });
            return join(values, ", ");
        };
        const bool isPooling = i % 5 >= 3;
        const bool isTransposed = i % 5 < 2 && i / 15 % 2 == 1;
        const int64_t groups = i % 5 == 0 ? 1 : (i % 5 == 1 ? pick({2, 3}) : pick({3, 8, 55}));
        const int64_t inputs = i % 5 < 2 ? pick({1, 3, 4, 6}) : 1;
        const int64_t outputs = i % 5 < 2 ? pick({1, 4, 11, 20}) : 1;
        const std::string size = each(isPooling ? Dims{2, 3} : (isTransposed ? Dims{1, 2, 3, 4, 5} : Dims{1, 2, 3}));
        const Dims padding = isPooling || isTransposed ? Dims{0, 1} : Dims{0, 1, 4};
        const std::string order = std::array{"W", "H, W", "D, H, W"}[rank - 1];
        const std::string filterOrder = std::array{"KW", "KH, KW", "KD, KH, KW"}[rank - 1];
        std::string window = fmt::format("size=[{}], order=[N, C, {}]", size, order);
        window += ", stride=[" + each({1, 2, 3}) + "]";
        window += ", dilation=[" + each(isTransposed ? Dims{1} : Dims{1, 1, 2}) + "]";
        window += ", before=[" + each(padding) + "]";
        window += ", after=[" + each(padding) + "]";
        text += fmt::format("input x{}: f32[{}, {}, {}]\n", i, pick({1, 2}), groups * inputs, each({5, 6, 9}));
        if (isPooling) {
            text += fmt::format("output y{0} = {1}_pool(x{0}, {2}, rounding={3}, border={4})\n", i,
                                i % 5 == 3 ? "max" : "average", window, pick({0, 1}) == 0 ? "ceil" : "floor",
                                i % 2 == 0 ? "ignore" : "constant");
        } else {
            const Dims channels = isTransposed ? Dims{groups * inputs, outputs} : Dims{groups * outputs, inputs};
            text += fmt::format("weights w{0}: [{1}, {2}]\nweights b{0}: [{3}]\n", i, join(channels, ", "), size,
                                groups * outputs);
            text += fmt::format("output y{0} = {1}(x{0}, w{0}, b{0}, {2}, groups={3}, filter_order=[{4}, {5}])\n", i,
                                isTransposed ? "deconv" : "conv", window, groups, isTransposed ? "I, O" : "O, I",
                                filterOrder);
        }
    }
    return text;
}

Graph modelOf(const std::string& text)
{
    return graphOf(spelledOut(QString::fromStdString(text)).toStdString());
}

std::vector<Tensor> inputsOf(const Graph& graph)
{
    const Values values = completeInputs(graph, {});
    std::vector<Tensor> inputs;
    for (const VariableId input : graph.body().inputs)
        inputs.push_back(values.at(input));
    return inputs;
}

std::string exported(const Graph& graph, const Path& folder, const Progress& progress = {})
{
    return join(toolbox().target("webassembly").write(graph, folder, {}, progress), "\n");
}

std::string bytesOf(const Tensor& tensor)
{
    const std::span bytes = std::as_bytes(tensor.read<float>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

QByteArray run(const QString& program, const QStringList& arguments, const Path& folder, const std::string& input = {})
{
    QProcess process;
    process.setWorkingDirectory(folder.c_str());
    process.start(program, arguments);
    process.write(QByteArray::fromStdString(input));
    process.closeWriteChannel();
    if (!process.waitForFinished(120'000) || process.exitStatus() != QProcess::NormalExit || process.exitCode() != 0)
        fail("{} failed: {}", program.toStdString(), process.readAllStandardError().toStdString());
    return process.readAllStandardOutput();
}

[[nodiscard]] auto withPath(const Path& folder)
{
    const QByteArray before = qgetenv("PATH");
    qputenv("PATH", folder.c_str());
    return qScopeGuard([before] { qputenv("PATH", before); });
}

/// Makes a folder with a clang and a wasm-ld that are both this script.
Path fakeTools(const Scratch& scratch, const std::string& script)
{
    createFolder(scratch / "bin");
    for (const std::string name : {"bin/clang", "bin/wasm-ld"})
        permissions(scratch.write(name, "#!/bin/sh\n" + script + "\n"), std::filesystem::perms::owner_all);
    return scratch / "bin";
}

/// Floats of every sign and exponent, with the infinities and NaN, and more of them where activations are used.
std::vector<double> sweep()
{
    std::vector<double> values;
    for (uint32_t i = 0; i < 1024; ++i) {
        values.push_back(std::bit_cast<float>(i << 22));
        values.push_back(std::bit_cast<float>((i << 22) + i * 2'654'435'761U % (1U << 22)));
        values.push_back(static_cast<float>((i - 512.0) / 97));
    }
    return values;
}

/// In units of the last place of the float that is nearest to `expected`.
double errorOf(double actual, double expected)
{
    const auto nearest = static_cast<float>(expected);
    if (!std::isfinite(nearest) || !std::isfinite(actual))
        return actual == nearest || (std::isnan(actual) && std::isnan(nearest)) ? 0 : HUGE_VAL;
    return std::abs(actual - expected) / std::ldexp(1.0, std::max(std::ilogb(nearest), -126) - 23);
}

} // namespace

class WebAssemblyTest : public QObject {
    Q_OBJECT

    Browser browser_;
    const Graph layers_ = modelOf(productsModel + randomWindows(45));
    const Path layersFolder_ = browser_.newFolder();

private Q_SLOTS:
    void initTestCase() { COMPARE_TEXT(exported(layers_, layersFolder_), ""); }

    void usesTheLibrary()
    {
        const std::string source = InputFile(layersFolder_ / "model.cpp").readAll();
        for (const char* part : {"convolve(", "convolveDepthwise(", "deconvolve(", "+= lanes", "poolLargest(",
                                 "poolMean(", "multiply(", "Matrix{", "finishing(finishFour, without)",
                                 "finishing(finishFour, finishOne)", "fold<Fold::Sum>", ".depth = {"})
            QVERIFY2(source.find(part) != std::string::npos, part);
        // A kernel of the general kind would add up by itself.
        QVERIFY(source.find("sum +=") == std::string::npos);
    }

    void runsInChromium()
    {
        using Function = double (*)(double);
        const std::vector<std::pair<std::string, Function>> functions{
            {"exp", std::exp},     {"log", std::log},     {"tanh", std::tanh},  {"erf", std::erf},
            {"sin", std::sin},     {"cos", std::cos},     {"tan", std::tan},    {"asin", std::asin},
            {"acos", std::acos},   {"atan", std::atan},   {"round", std::rint}, {"sqrt", std::sqrt},
            {"expm1", std::expm1}, {"log1p", std::log1p}, {"erfc", std::erfc}};
        const std::vector<double> x = sweep();
        std::vector<double> other = x;
        std::shuffle(other.begin(), other.end(), std::mt19937(3));
        std::string text = fmt::format("input x: f32[{0}]\ninput other: f32[{0}]\n", x.size());
        for (const auto& entry : functions)
            text += fmt::format("output y_{0} = {0}(x)\n", entry.first);
        text += "output y_elu = elu(x, alpha=1.0)\noutput y_pow = pow(x, other)\noutput y_fmod = remainder(x, other)\n";
        const Path folder = browser_.newFolder();
        exported(modelOf(text), folder);
        const auto floats = [](const std::vector<double>& values) {
            return Tensor::of({std::ssize(values)}, values).cast(ElementType::Float32);
        };
        browser_.add(layersFolder_, inputsOf(layers_));
        browser_.add(folder, {floats(x), floats(other)});
        const std::vector<Browser::Result> results = browser_.run();

        COMPARE_TEXT(results[0].error + results[1].error, "");
        COMPARE_TEXT(differences(results[0].outputs, runGraph(layers_)), "");
        std::vector<std::vector<double>> answers;
        for (const Tensor& output : results[1].outputs)
            answers.push_back(output.reals());
        for (size_t i = 0; i < x.size(); ++i) {
            std::vector<double> expected;
            for (const auto& entry : functions)
                expected.push_back(entry.second(x[i]));
            expected.insert(expected.end(),
                            {x[i] < 0 ? std::expm1(x[i]) : x[i], std::pow(x[i], other[i]), std::fmod(x[i], other[i])});
            for (size_t f = 0; f < expected.size(); ++f) {
                if (errorOf(answers.at(f)[i], expected[f]) >
                    (f < functions.size() && functions[f].first == "erfc" ? 6 : 3))
                    QFAIL(fmt::format("Output {} of {} and {} is {}, not {}.", f, x[i], other[i], answers[f][i],
                                      expected[f])
                              .c_str());
            }
        }
    }

    void activationsAreAsExactAsTheirArguments()
    {
        const std::vector<double> x = sweep();
        const Scratch scratch;
        exported(modelOf(fmt::format("input x: f32[{}]\noutput s = sigmoid(x)\noutput g = gelu(x)", x.size())),
                 scratch / "m");
        const std::vector<Tensor> outputs =
            runFolderInNode(scratch / "m", {Tensor::of({std::ssize(x)}, x).cast(ElementType::Float32)});
        const std::array answers{outputs[0].reals(), outputs[1].reals()};
        for (size_t i = 0; i < x.size(); ++i) {
            const std::array expected{1 / (1 + std::exp(-x[i])), x[i] * std::erfc(-x[i] / std::sqrt(2)) / 2};
            // In the lower tails, the functions magnify a relative change of x by about |x| and x².
            const double lower = std::clamp(-x[i], 0.0, 100.0);
            for (size_t f = 0; f < expected.size(); ++f) {
                const bool isTiny = std::abs(expected[f]) < 1e-36 && std::abs(answers[f][i]) < 1e-36;
                QVERIFY2(isTiny || errorOf(answers[f][i], expected[f]) <=
                                       6 + 2 * std::pow(std::isnan(lower) ? 0 : lower, f + 1),
                         fmt::format("Output {} of {} is {}, not {}.", f, x[i], answers[f][i], expected[f]).c_str());
            }
        }
    }

    void runsWithAndWithoutThreadsAndRelaxedSimd_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("call");
        QTest::addColumn<int>("calls");
        QTest::addColumn<double>("tolerance");
        QTest::newRow("reals") << largeModel << "convolve3x3(" << 2 << 1e-4;
        QTest::newRow("bytes") << quantizedModel().c_str() << "Bytes{" << 4 << 0.0;
    }

    void runsWithAndWithoutThreadsAndRelaxedSimd()
    {
        QFETCH(QString, text);
        QFETCH(QString, call);
        QFETCH(int, calls);
        QFETCH(double, tolerance);
        const Graph graph = modelOf(text.toStdString());
        Browser browser(true);
        const Path folder = browser.newFolder();
        writeLowered(graph, toolbox().target("webassembly"), {}, folder);
        QCOMPARE(QString::fromStdString(InputFile(folder / "model.cpp").readAll()).count(call), calls);
        const std::vector<Tensor> inputs = inputsOf(graph);
        const size_t shared = browser.add(folder, inputs, threadsScript);
        const size_t relaxed = browser.add(folder, inputs);
        // From here on, the page has neither workers nor relaxed SIMD.
        const std::string poorer = "Worker = function () { throw new Error(); }; WebAssembly.validate = () => false;";
        const size_t alone = browser.add(folder, inputs, poorer + threadsScript);
        const size_t plain = browser.add(folder, inputs);
        const std::vector<Browser::Result> results = browser.run();

        COMPARE_TEXT(results[shared].answer + results[shared].error, "1,2,5 threads, 1 result");
        COMPARE_TEXT(results[alone].answer + results[alone].error, "1,1,1 threads, 1 result");
        const std::vector<Tensor> expected = runGraph(graph);
        for (const size_t job : {relaxed, plain}) {
            COMPARE_TEXT(results[job].error, "");
            QCOMPARE(results[job].outputs.size(), expected.size());
            for (size_t i = 0; i < expected.size(); ++i)
                COMPARE_TEXT(differences(results[job].outputs[i], expected[i].cast(exportedType(expected[i].type())),
                                         tolerance, tolerance / 10),
                             "");
        }
        const std::string inNode =
            fmt::format("const {{ load }} = await import('./model.mjs'); await load({{ threads: 2 }});"
                        "const feedsFor = ({{ inputs }}) => Object.fromEntries(inputs.map(({{ name, shape }}) => "
                        "[name, Array.from({{ length: shape.reduce((a, b) => a * b, 1) }}, (_, i) => i * i % 101)]));"
                        "console.log(await (async () => {{ {} }})());",
                        threadsScript);
        QCOMPARE(run("node", {"--input-type=module", "-e", inNode.c_str()}, folder), "1,2,5 threads, 1 result\n");
    }

    void anOutlierStaysWithinItsWindows_data()
    {
        QTest::addColumn<double>("outlier");
        QTest::newRow("infinity") << HUGE_VAL;
        QTest::newRow("mask") << -1e9;
    }

    void anOutlierStaysWithinItsWindows()
    {
        QFETCH(double, outlier);
        const Graph graph = modelOf(largeModel);
        std::vector<Tensor> inputs = inputsOf(graph);
        std::vector<double> image = inputs[0].reals();
        image[image.size() / 3] = outlier;
        inputs[0] = Tensor::of(inputs[0].dims(), image).cast(ElementType::Float32);
        const Scratch scratch;
        writeLowered(graph, toolbox().target("webassembly"), {}, scratch / "m");
        COMPARE_TEXT(differences(runFolderInNode(scratch / "m", inputs)[0], runGraph(graph, {{"image", inputs[0]}})[0]),
                     "");
    }

    void buildsNativelyBehindTheHeader()
    {
        writeFile(layersFolder_ / "main.c", R"(#include "model.h"
            #include <stdio.h>
            static int fill(const ModelArray* array, FILE* from)
            {
                return fread(array->values, 4, array->length, from) == (size_t)array->length;
            }
            int main(void)
            {
                int isRead = fill(model_weights(), fopen("weights.bin", "rb"));
                for (int i = 0; model_input(i); ++i)
                    isRead &= fill(model_input(i), stdin);
                model_run();
                for (int i = 0; model_output(i); ++i)
                    fwrite(model_output(i)->values, 4, model_output(i)->length, stdout);
                return !isRead;
            })");
        run("c++",
            {"-std=c++20", "-O1", "-fwrapv", "-fno-strict-aliasing", "-Wall", "-Wextra", "-Werror", "-c", "model.cpp"},
            layersFolder_);
        run("cc", {"-std=c99", "-pedantic-errors", "main.c", "model.o", "-lm", "-o", "main"}, layersFolder_);
        const QByteArray bytes =
            run((layersFolder_ / "main").c_str(), {}, layersFolder_, join(inputsOf(layers_), "", bytesOf));

        const auto* next = reinterpret_cast<const float*>(bytes.data());
        const std::vector<Tensor> expected = runGraph(layers_);
        QCOMPARE(bytes.size(), std::ssize(join(expected, "", bytesOf)));
        for (const Tensor& output : expected) {
            COMPARE_TEXT(
                differences(Tensor::of(output.dims(), std::vector<float>(next, next + output.count())), output), "");
            next += output.count();
        }
    }

    void quantizedWeightsKeepTheirBits_data()
    {
        QTest::addColumn<QString>("operands");
        QTest::addColumn<int>("codes");
        QTest::addColumn<double>("share");
        // Of float32's bytes: a code for each weight, and six bytes for each run of 64 or 32 with a scale.
        QTest::newRow("one scale") << "one, middle" << 256 << 0.26;
        QTest::newRow("a scale for each column") << "each, zeros, axis=1" << 256 << 0.28;
        QTest::newRow("four bits in blocks") << "blocks, axis=0, block=32" << 16 << 0.18;
    }

    void quantizedWeightsKeepTheirBits()
    {
        QFETCH(QString, operands);
        QFETCH(int, codes);
        QFETCH(double, share);
        std::mt19937 random(1);
        const auto numbers = [&](size_t count) {
            return join(sequence(0, count), ", ", [&](int64_t) { return std::to_string(random() % codes); });
        };
        const std::string stored = numbers(size_t{64} * 24);
        const Graph graph = modelOf(fmt::format(
            "input x: f32[64, 64]\nconst q: u8[64, 24] = [{}]\nconst zeros: u8[24] = [{}]\nconst middle: u8[] = [131]\n"
            "number one = 0.0123\nweights each: [24]\nweights blocks: [2, 24]\n"
            "w = dequantize(q, {}, to=f32)\noutput y = matmul(x, w)",
            stored, numbers(24), operands.toStdString()));
        const Scratch scratch;
        exported(graph, scratch / "m");
        QVERIFY(static_cast<double>(file_size(scratch / "m/weights.bin")) <= share * 4 * 64 * 24);

        // The identity picks out each weight, so that nothing may differ.
        std::vector<float> identity(size_t{64} * 64);
        for (size_t i = 0; i < identity.size(); i += 65)
            identity[i] = 1;
        const Tensor x = Tensor::of({64, 64}, identity);
        const Tensor expected = runGraph(graph, {{"x", x}})[0];
        COMPARE_TEXT(differences(runFolderInNode(scratch / "m", {x})[0], expected, 0, 0), "");
        writeFile(scratch / "m/main.c", R"(#include "model.h"
            #include <stdio.h>
            int main(void)
            {
                static int file[4096];
                const long bytes = fread(file, 1, sizeof file, fopen("weights.bin", "rb"));
                if (model_dequantize(file, bytes - 4) || !model_dequantize(file, bytes) ||
                    !fread(model_input(0)->values, 4, 4096, stdin) || !model_run())
                    return 1;
                return !fwrite(model_output(0)->values, 4, model_output(0)->length, stdout);
            })");
        run("c++", {"-std=c++20", "-fwrapv", "-fno-strict-aliasing", "-c", "model.cpp"}, scratch / "m");
        run("cc", {"-std=c99", "-pedantic-errors", "main.c", "model.o", "-lm", "-o", "main"}, scratch / "m");
        const QByteArray bytes = run((scratch / "m/main").c_str(), {}, scratch / "m", bytesOf(x));
        QCOMPARE(bytes.size(), 4 * expected.count());
        const auto* values = reinterpret_cast<const float*>(bytes.data());
        COMPARE_TEXT(differences(Tensor::of({64, 24}, std::vector(values, values + expected.count())), expected, 0, 0),
                     "");
    }

    void aNativeRunSaysWhetherItsIntegersAreExact()
    {
        const Scratch scratch;
        exported(modelOf("input n: i64[2]\ninput m: i64[2]\nconst table: i64[3] = [1, 2, 3]\noutput y = mul(n, m)\n"
                         "q = div(n, m)\ns = sign(q)\nt = add(s, s)\nu = add(t, s)\noutput z = gather(table, u)"),
                 scratch / "m");
        writeFile(scratch / "m/main.c", R"(#include "model.h"
            #include <stdio.h>
            int main(void)
            {
                int *n = model_input(0)->values, *m = model_input(1)->values;
                while (scanf("%d %d %d %d", n, n + 1, m, m + 1) == 4)
                    printf("%d", model_run());
            })");
        run("c++", {"-std=c++20", "-fwrapv", "-Wall", "-Wextra", "-Werror", "-c", "model.cpp"}, scratch / "m");
        run("cc", {"main.c", "model.o", "-lm", "-o", "main"}, scratch / "m");
        // Exact twice, then a product beyond 32 bits, a divisor of 0, and the index 3.
        const std::string runs = "-9 1 3 2  -2000000000 0 1 1  -50000 1 50000 2  -9 1 0 2  9 1 3 2";
        QCOMPARE(run((scratch / "m/main").c_str(), {}, scratch / "m", runs), "11000");
    }

    void writesTheSourcesWithoutACompiler()
    {
        const Scratch scratch;
        const Graph graph = modelOf(smallModel);
        exported(graph, scratch / "web");
        {
            const auto guard = withPath(scratch / "nothing");
            VERIFY_CONTAINS(exported(graph, scratch / "web"), "clang and lld were not found. Install clang and lld 14 "
                                                              "or later (on Debian: sudo apt install clang lld)");
        }
        QVERIFY(!exists(scratch / "web/model.wasm"));
        run("sh", {"web/build.sh"}, scratch / "");
        COMPARE_TEXT(differences(runFolderInNode(scratch / "web", inputsOf(graph)), runGraph(graph)), "");
    }

    void findsVersionedNames()
    {
        const Scratch scratch;
        const auto link = [&](const char* program, const char* name) {
            create_symlink(Path(QStandardPaths::findExecutable(program).toStdString()), scratch / name);
        };
        link("clang", "clang-17");
        link("wasm-ld", "wasm-ld-16");
        const auto guard = withPath(scratch / "");
        COMPARE_TEXT(exported(modelOf(smallModel), scratch / "web"), "");
        QVERIFY(exists(scratch / "web/model.wasm"));
    }

    void passesOnTheCompilersError()
    {
        const Scratch scratch;
        const auto guard = withPath(fakeTools(scratch, "echo 'a remark'; echo 'error: unknown target' >&2; exit 1"));
        VERIFY_CONTAINS(exported(modelOf(smallModel), scratch / "web"), "clang failed: error: unknown target.");
        QVERIFY(exists(scratch / "web/model.cpp"));
    }

    void stopsTheCompilerWhenCancelled()
    {
        const Scratch scratch;
        const auto guard = withPath(fakeTools(scratch, R"(: >"$0.started"; exec /bin/sleep 3600)"));
        const Progress progress;
        const std::jthread canceller([&](const std::stop_token& stop) {
            while (!stop.stop_requested() && !exists(scratch / "bin/clang.started"))
                std::this_thread::sleep_for(std::chrono::milliseconds(5));
            progress.cancel();
        });
        QVERIFY_THROWS_EXCEPTION(Cancelled, exported(modelOf(smallModel), scratch / "web", progress));
        QVERIFY(!exists(scratch / "web/model.cpp"));
    }
};

QTEST_GUILESS_MAIN(WebAssemblyTest)
#include "webassembly_test.moc"
