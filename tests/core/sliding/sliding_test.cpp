#include "core/formats/format.h"
#include "core/lowering/window_choice.h"
#include "core/model/window_subject.h"
#include "core/ops/kernels/strided.h"
#include "core/sliding/explanations.h"
#include "core/sliding/padding_solver.h"
#include "core/sliding/receptive_field.h"
#include "core/sliding/spellings/spellings.h"
#include "core/sliding/window_values.h"
#include "core/support/text.h"
#include "tests/support/fixtures.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <cmath>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

std::vector<std::string> linesOf(const std::string& name)
{
    return split(trimmed(InputFile(sourcePath("tests/data/spellings/" + name)).readAll()), '\n');
}

/// The node that gives y.
SlidingNode slidingOf(const Graph& graph)
{
    const Node& node = *graph.producer(variableNamed(graph, "y").id);
    return SlidingNode::of(node, graph.operands(node), AxisNames(graph).of(node.input(0))).value();
}

SlidingNode slidingOf(const std::string& shape, const std::string& call)
{
    return slidingOf(graphOf(fmt::format("input x: f32[{}] input w: f32[1, 1, 3, 3] output y = {}", shape, call)));
}

void forEachIndex(const Dims& dims, const std::function<void(const Dims&)>& visit)
{
    Dims index(dims.size(), 0);
    do
        visit(index);
    while (kernels::advance(index, dims));
}

Dims eachOf(const DrawnWindow& window, int64_t ResolvedAxis::* field)
{
    Dims values;
    for (size_t axis = 0; axis < window.rank(); ++axis)
        values.push_back(window.axis(axis).*field);
    return values;
}

/// A line of windows.txt, run. Most inputs are negative, so that a zero in the padding shows in a maximum.
struct Example {
    Graph graph;
    SlidingNode sliding;
    Values inputs;
    /// For an unpooling, the tap that each index stands for.
    Dims taps;
    Tensor result;

    explicit Example(const std::string& text) : graph(graphOf(text)), sliding(slidingOf(graph))
    {
        const DrawnWindow window(sliding);
        const Dims extents = eachOf(window, window.isTransposed() ? &ResolvedAxis::output : &ResolvedAxis::input);
        for (const VariableId input : graph.body().inputs) {
            const Dims dims = graph.info(input).dims().value_or(Dims{1, 2, extents.front(), extents.back()});
            std::vector<double> values;
            for (int64_t i = 0; i < elementCount(dims); ++i)
                values.push_back(static_cast<double>((i * 37 + 11) % 101 - (inputs.empty() ? 85 : 50)) / 32);
            inputs[input] = graph.variable(input).name == "indices" ? indicesFor(window, dims)
                                                                    : Tensor::of(dims, values).as<float>();
        }
        result = Interpreter(graph).run(inputs).front();
    }

    Tensor indicesFor(const DrawnWindow& window, const Dims& dims)
    {
        Dims indices;
        forEachIndex(dims, [&](const Dims& index) {
            int64_t offset = index[1];
            int64_t tap = 0;
            for (size_t i = 0; i < window.rank(); ++i) {
                const ResolvedAxis& axis = window.axis(i);
                const int64_t start = axis.position(index[i + 2], 0);
                const int64_t position = std::clamp<int64_t>(
                    start + std::ssize(indices) / static_cast<int64_t>(i + 1) % axis.size, 0, axis.input - 1);
                offset = offset * axis.input + position;
                tap = tap * axis.size + position - start;
            }
            indices.push_back(offset);
            taps.push_back(tap);
        });
        return Tensor::of(dims, indices);
    }

    double fingerprint() const
    {
        double sum = 0;
        for (double place = 0; const double value : result.reals())
            sum += value * std::sin(++place);
        return sum;
    }
};

template <class Number>
QJsonArray arrayOf(const std::vector<Number>& numbers)
{
    QJsonArray array;
    for (const Number number : numbers)
        array.append(static_cast<double>(number));
    return array;
}

/// For tests/peers/window_spellings.py.
void writeRequests(const Path& path)
{
    QJsonArray cases;
    for (const std::string& line : linesOf("windows.txt")) {
        const Example example(line);
        QJsonObject inputs;
        for (const auto& [id, tensor] : example.inputs)
            inputs[example.graph.variable(id).name.c_str()] =
                QJsonObject{{"shape", arrayOf(tensor.dims())}, {"values", arrayOf(tensor.reals())}};
        QJsonObject code;
        for (const Spelling& spelling : spellingsOf(example.sliding)) {
            QJsonArray pieces;
            if (!spelling.code.empty())
                pieces.append(spelling.code.c_str());
            for (const LookAlike& lookAlike : spelling.lookAlikes)
                pieces.append(lookAlike.code.c_str());
            code[spelling.framework.c_str()] = pieces;
        }
        cases.append(QJsonObject{{"inputs", inputs},
                                 {"code", code},
                                 {"output", arrayOf(example.result.dims())},
                                 {"taps", arrayOf(example.taps)},
                                 {"isPad", example.sliding.placed.kind == WindowKind::Pad}});
    }
    writeFile(path, QJsonDocument(cases).toJson().toStdString());
}

std::string spellSlots(const Slots& slots)
{
    return join(slots, " ", [](const Slot& slot) { return slot.isGap() ? "…" : std::to_string(slot.first); });
}

} // namespace

class SlidingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void spellingsRunInTheFrameworks()
    {
        if (const QString path = qEnvironmentVariable("AXISCOPE_SPELLINGS"); !path.isEmpty())
            return writeRequests(path.toStdString());
        std::map<std::string, std::vector<std::string>> recorded;
        for (const std::string framework :
             {"onnx", "tensorflow", "keras", "pytorch", "chainer", "nnef", "tensorflow lite"}) {
            for (const std::string& line : linesOf(join(split(framework, ' '), "-") + ".txt")) {
                const std::vector<std::string> fields = split(line, '\t');
                recorded[framework + " " + fields[0] + ": " + fields[1]] = {fields.begin() + 2, fields.end()};
            }
        }
        std::vector<std::string> faults;
        size_t checked = 0;
        for (size_t number = 0; const std::string& line : linesOf("windows.txt")) {
            const Example example(line);
            ++number;
            const auto check = [&](const std::string& framework, const std::string& code, bool isSame) {
                const std::string key =
                    fmt::format("{} {}: {}", lowercase(framework), number, join(split(code, '\n'), " ⏎ "));
                const std::vector<std::string>& result = recorded[key];
                ++checked;
                // Khronos' interpreter parses every border and `desample`, but computes only some.
                if (framework == "NNEF" && result == std::vector<std::string>{"not implemented"})
                    return;
                if (result.size() != 2 || result[0] != toString(example.result.dims()))
                    faults.push_back(key + " gave " + (result.empty() ? "no record" : result[0]));
                else if ((std::abs(parseReal(result[1]).value() - example.fingerprint()) < 1e-3) != isSame)
                    faults.push_back(key + (isSame ? " has other values" : " is no mistake"));
            };
            const std::vector<Spelling> spellings = spellingsOf(example.sliding);
            QCOMPARE(spellings.size(), 7U);
            for (const Spelling& spelling : spellings) {
                if (!spelling.code.empty())
                    check(spelling.framework, spelling.code, true);
                for (const LookAlike& lookAlike : spelling.lookAlikes)
                    check(spelling.framework, lookAlike.code, false);
            }
        }
        for (const std::string& fault : faults)
            qWarning("%s", fault.c_str());
        QCOMPARE(faults.size(), 0U);
        QCOMPARE(checked, recorded.size());
    }

    void spellingsSayWhatTheyNeed()
    {
        const auto pool =
            spellingsOf(slidingOf("1, 1, 8, 8", R"(max_pool(x, size=[3, 3], stride=[2, 2], padding="same-upper"))"));
        COMPARE_TEXT(pool[3].code, "y = nn.MaxPool2d(3, stride=2, padding=0, ceil_mode=True)(x)");
        COMPARE_TEXT(pool[3].lookAlikes.at(0).warning, "padding=1 also gives 4×4, but shifted by 1.");
        QVERIFY(pool[3].notes.empty());
        const std::string same = R"(conv(x, w, size=[3, 3], stride=[2, 2], padding="same-upper"))";
        COMPARE_TEXT(join(spellingsOf(slidingOf("1, 1, 8, 8", same))[3].notes, " "), "Needs a separate pad.");
        const auto open = spellingsOf(slidingOf("1, 1, H, W", same));
        QVERIFY(open[2].notes.empty());
        VERIFY_CONTAINS(open[3].notes.back(), "These are for 8×8");
    }

    void theArithmeticGivesTheOutput()
    {
        for (const std::string& line : linesOf("windows.txt")) {
            const Example example(line);
            const WindowValues values(traceRun(example.graph, example.inputs, 0), example.sliding);
            const DrawnWindow& window = values.window();
            const ChannelChoice channels = values.settled({Dims(values.inputDims().size(), 1), 9});
            const Spot start = window.atStop({});
            forEachIndex(eachOf(window, window.isTransposed() ? &ResolvedAxis::input : &ResolvedAxis::output),
                         [&](const Dims& cell) {
                             const Calculation working = values.calculationAt(
                                 window.isTransposed() ? window.onGround(cell, start) : window.atStop(cell), channels);
                             double total = 0;
                             for (const Calculation::Term& term : working.terms) {
                                 if (working.steps.size() == 1 &&
                                     (term.isChosen || example.sliding.placed.kind == WindowKind::Pad))
                                     total = term.value.value();
                             }
                             for (const Calculation::Step& step :
                                  std::span(working.steps).first(working.steps.size() - 1))
                                 total = step.sign == "÷"   ? total / step.number
                                         : step.sign == "^" ? std::pow(total, step.number)
                                                            : total + step.number;
                             QVERIFY2(std::abs(total - working.steps.back().number) < 1e-4,
                                      (line + " at " + spellCell(cell)).c_str());
                         });
        }
    }

    /// A NaN in one cell of the input spreads to just the outputs that read it.
    void readersAreThoseThatACellChanges()
    {
        for (const std::string& line : linesOf("windows.txt")) {
            const Example example(line);
            const DrawnWindow window(example.sliding);
            if (!example.sliding.placed.isPool() || window.rank() != 2)
                continue;
            const Dims dims = example.inputs.begin()->second.dims();
            forEachIndex({dims[2], dims[3]}, [&](const Dims& cell) {
                Tensor x(ElementType::Float32, dims);
                x.write<float>()[cell[0] * dims[3] + cell[1]] = NAN;
                const Tensor y = example.sliding.node.op.evaluate({x}, 1).front();
                const std::vector<PlacedTaps> readers = window.tapsOf(window.onGround(cell, window.atStop({})));
                forEachIndex({y.dims()[2], y.dims()[3]}, [&](const Dims& stop) {
                    const bool reads = std::ranges::count(readers[0], stop[0], &PlacedTap::stop) > 0 &&
                                       std::ranges::count(readers[1], stop[1], &PlacedTap::stop) > 0;
                    QVERIFY2(std::isnan(y.read<float>()[stop[0] * y.dims()[3] + stop[1]]) == reads, line.c_str());
                });
            });
        }
    }

    void longAxesKeepBothBorders()
    {
        const ResolvedAxis stem = Window{{{7, 2, 1, 3, 3}}}.resolve(0, 224);
        COMPARE_TEXT(spellSlots(DrawnAxis::of(stem, 12).ground),
                     "-3 -2 -1 0 1 2 3 4 5 … 218 219 220 221 222 223 224 225 226");
        COMPARE_TEXT(spellSlots(DrawnAxis::of(stem, 12).stops), "0 1 … 110 111");
        COMPARE_TEXT(spellSlots(DrawnAxis::of(stem, 12, 50).ground),
                     "-3 -2 -1 0 … 97 98 99 100 101 102 103 … 223 224 225 226");
        COMPARE_TEXT(spellSlots(DrawnAxis::of(stem, 12, 50).stops), "0 … 50 … 111");
        const ResolvedAxis wide = Window{{{1, 1, 1, 1'000'000, 0}}}.resolve(0, 3);
        COMPARE_TEXT(spellSlots(DrawnAxis::of(wide, 12).ground), "-1000000 -999999 … -2 -1 0 1 2");
        QVERIFY(DrawnAxis::of(wide, 12).stops.size() < 40);
        COMPARE_TEXT(spellSlots(shortened(5, 5)) + " | " + spellSlots(shortened(6, 5)), "0 1 2 3 4 | 0 1 … 4 5");
    }

    void formulasHaveTheNodesNumbers()
    {
        const auto formula = [](const std::string& shape, const std::string& call, bool concealed = false) {
            return sizeFormulaOf(slidingOf(shape, call), concealed).axes.front();
        };
        const std::string ceil = "max_pool(x, size=[2, 2], stride=[2, 2], before=[1, 1], after=[1, 1], rounding=ceil)";
        COMPARE_TEXT(formula("1, 1, 5, 5", ceil), "H: ⌈(5 + 1 + 1 − 2) / 2⌉ + 1 − 1 = 3");
        COMPARE_TEXT(formula("1, 1, 6, 6", ceil, true), "H: ⌈(6 + 1 + 1 − 2) / 2⌉ + 1 = ?");
        COMPARE_TEXT(formula("1, 1, 2, 2", "conv(x, w, size=[3, 3])"), "H: ⌊(2 + 0 + 0 − 3) / 1⌋ + 1 < 1");
        COMPARE_TEXT(
            formula("1, 1, 4, 4",
                    "deconv(x, w, size=[3, 3], stride=[2, 2], before=[1, 1], after=[1, 1], output_padding=[1, 1])"),
            "H: (4 − 1) × 2 + 3 − 1 − 1 + 1 = 8");
        COMPARE_TEXT(spellNumber(-0.004, 2) + " " + spellNumber(0.996, 2) + " " + spellNumber(250, 2) + " " +
                         spellNumber(12345, 2),
                     "−4e−3 1 250 1e4");
    }

    /// There is always an option, and each gives the size when the operator is run with it.
    void theSolverFindsPaddings()
    {
        for (const std::string rounding : {"floor", "ceil", "cover-all", ""}) {
            forEachIndex({3, 3, 2, 9}, [&](const Dims& choice) {
                const std::string window = fmt::format("size=[{0}, {0}], stride=[{1}, {1}], dilation=[{2}, {2}]",
                                                       choice[0] + 1, choice[1] + 1, choice[2] + 1);
                const SlidingNode node = slidingOf(graphOf(
                    rounding.empty()
                        ? fmt::format(
                              "input x: f32[1, 1, 3, 3] input w: f32[1, 1, {0}, {0}] output y = deconv(x, w, {1})",
                              choice[0] + 1, window)
                        : fmt::format("input x: f32[1, 1, 6, 6] output y = max_pool(x, {}, rounding=\"{}\")", window,
                                      rounding)));
                const Dims wanted(2, choice[3] + 1);
                const PaddingSolution solution = solvePadding(node.placed, wanted);
                QVERIFY2(!solution.options.empty(), (window + rounding + toString(wanted)).c_str());
                const WindowChoice least = solution.least.value();
                QCOMPARE(toDims(node.with(least.window, least.extra).placed.output).value(), wanted);
                for (const PaddingOption& option : solution.options) {
                    const auto& padding = std::get<PaddingChoice>(option.changes.front().value);
                    Operator op = node.node.op.with(
                        {{"padding", std::string(paddingRuleNames[static_cast<size_t>(padding.rule)])},
                         {"before", padding.before},
                         {"after", padding.after}});
                    if (option.changes.size() > 1)
                        op = op.with({{"output_padding", std::get<Dims>(option.changes.back().value)}});
                    const int64_t extent = rounding.empty() ? 3 : 6;
                    std::vector<Tensor> inputs{Tensor(ElementType::Float32, {1, 1, extent, extent})};
                    if (rounding.empty())
                        inputs.emplace_back(ElementType::Float32, Dims{1, 1, choice[0] + 1, choice[0] + 1});
                    QCOMPARE(op.evaluate(inputs, 1).front().dims(), Dims({1, 1, wanted[0], wanted[1]}));
                }
            });
        }
        const PaddingSolution halved =
            solvePadding(slidingOf("1, 1, 8, 8", "conv(x, w, size=[3, 3], stride=[2, 2])").placed, {4, 4});
        COMPARE_TEXT(halved.summary, "4×4 needs a total padding of 1–2 on H and 1–2 on W.");
        COMPARE_TEXT(
            join(halved.options, " | ", [](const PaddingOption& option) { return option.changes.front().toString(); }),
            "same-upper | same-lower | 1:1,1:1");
    }

    void receptiveFieldsAreWhatANaNReaches_data()
    {
        QTest::addColumn<QString>("body");
        const QString halved = R"(a = max_pool(x, size=[3, 3], stride=[2, 2], padding="same-upper") )";
        QTest::newRow("a chain") << halved +
                                        "b = conv(a, w, size=[3, 3], dilation=[2, 2], before=[2, 2], after=[2, 2])";
        QTest::newRow("a shortcut")
            << halved +
                   "c = conv(a, w, size=[3, 3], before=[2, 2]) d = conv(a, w, size=[3, 3], after=[2, 2]) b = add(c, d)";
        QTest::newRow("through NHWC") << "t = transpose(x, from=[0, 2, 3, 1]) u = max_pool(t, size=[4, 1], order=NHWC) "
                                         "b = transpose(u, from=[0, 3, 1, 2])";
        QTest::newRow("a pad and a slice")
            << "const p: i64[8] = [0, 0, 3, 0, 0, 0, 0, 0] a = pad(x, p) const s: i64[1] = [1] const e: i64[1] = [60] "
               "const n: i64[1] = [2] b = slice(a, s, e, n, n)";
        QTest::newRow("a deconvolution") << halved + "b = deconv(a, w, size=[3, 3], stride=[2, 2], before=[1, 1])";
        QTest::newRow("nearest") << halved + "const s: f32[4] = [1, 1, 2, 2] r = resize(a, _, s) b = add(r, x)";
        QTest::newRow("linear") << halved + "const s: f32[4] = [1, 1, 4, 1] b = resize(a, _, s, method=linear)";
    }

    void receptiveFieldsAreWhatANaNReaches()
    {
        QFETCH(QString, body);
        const Graph graph =
            graphOf("input x: f32[1, 1, 64, 12] const w: f32[1, 1, 3, 3] = [1, 1, 1, 1, 1, 1, 1, 1, 1] " +
                    body.toStdString() + " output y = average_pool(b, size=[2, 2], before=[1, 1])");
        const auto fields = receptiveFields(graph, slidingOf(graph));
        QCOMPARE(fields.size(), 1U);
        const ReceptiveField::Axis& rows = fields[0].axes.at(0);
        std::map<int64_t, Dims> seen;
        for (int64_t row = 0; row < 64; ++row) {
            Tensor x(ElementType::Float32, {1, 1, 64, 12});
            std::ranges::fill(x.write<float>().subspan(row * 12, 12), NAN);
            const Tensor y = runGraph(graph, {{"x", x}}).front();
            for (int64_t cell = 0; cell < y.dims()[2]; ++cell) {
                if (std::isnan(y.read<float>()[cell * y.dims()[3] + 1]))
                    seen[cell].push_back(row);
            }
        }
        // Cell 16 is far from the borders, and in the same phase as cell 0.
        const int64_t shift = std::llround(16 * rows.step);
        QCOMPARE(seen[16].front(), rows.first->first + shift);
        QCOMPARE(seen[16].back(), rows.first->second + shift);
        Dims sizes;
        for (int64_t cell = 16; cell < 24; ++cell)
            sizes.push_back(seen[cell].back() - seen[cell].front() + 1);
        QCOMPARE(rows.smallest, std::ranges::min(sizes));
        QCOMPARE(rows.largest, std::ranges::max(sizes));
    }

    void receptiveFieldsSayWhatIsUnknown()
    {
        const auto described = [](const std::string& shape, const std::string& body) {
            const Graph graph = graphOf("input x: f32[" + shape + "] " + body + " output y = max_pool(b, size=[3, 3])");
            return describeFields(graph, slidingOf(graph), receptiveFields(graph, slidingOf(graph)));
        };
        const std::string gated = "g = global_average_pool(x) b = mul(x, g) @ gate";
        VERIFY_CONTAINS(described("1, 1, 8, 8", gated),
                        "sees 3×3 cells of “x”.\nH: cell 0 sees 0 to 2, centre 1, step 1");
        VERIFY_CONTAINS(described("1, 1, 8, 8", gated), "Through “gate”, the rest can matter too.");
        VERIFY_CONTAINS(
            described(
                "1, 1, 8",
                "const a: i64[1] = [2] const p: i64[8] = [0, 0, 1, 0, 0, 0, 1, 0] u = unsqueeze(x, a) b = pad(u, p)"),
            "W: cell 0 sees 0 to 2");
        VERIFY_CONTAINS(described("1, 1, 8, 8", "b = concat(x, x, axis=2) @ twice"), "cells of the result of “twice”");
        VERIFY_CONTAINS(described("1, 1, H, W", R"(b = max_pool(x, size=[3, 3], stride=[2, 2], padding="same-upper"))"),
                        "7×7 cells of “x”.\nH: step 2, at an offset that depends on the input's size");
    }

    void aFusedKernelShowsItsWindow()
    {
        const auto analysis = openFile(sourcePath("resources/samples/sample.onnx"));
        const ModelSnapshot snapshot(analysis, runPasses(analysis->canonical, toolbox().choosePasses("default")));
        const ModelSnapshot fused(analysis, runPasses(snapshot.graph(), toolbox().backendPasses("fallback")));
        const auto subject = WindowSubject::of(fused, fused.graph().node(findNode(fused.graph(), "block_a"))).value();
        QCOMPARE(subject.sliding.placed.kind, WindowKind::Convolution);
        COMPARE_TEXT(join(subject.following, " "), "relu");
        QCOMPARE(subject.origins, std::vector{findNode(analysis->source, "block_a")});
    }

    void aPadIsChangedOnAllOfItsAxes()
    {
        const Scratch scratch;
        const ModelSnapshot snapshot(openFile(scratch.write(
            "pad.axir", "axir 1 input x: f32[N=1, H=4, W=5, C=2] const p: i64[8] = [0, 1, 0, 0, 0, 0, 0, 0] "
                        "a = pad(x, p) @ border output y = max_pool(a, size=[2, 2], order=NHWC) @ pool")));
        const NodeId pool = findNode(snapshot.graph(), "pool");
        const auto pad =
            WindowSubject::of(snapshot, snapshot.graph().node(findNode(snapshot.graph(), "border"))).value();
        COMPARE_TEXT(join(pad.sliding.placed.names, ""), "HW");
        COMPARE_TEXT(pad.forOrigin(WindowChange::parse(WindowSetting::Padding, "1:2,3:4")).toString(),
                     "0:0,1:2,3:4,0:0");
        QCOMPARE(pad.takers, std::vector{pool});
        QCOMPARE(WindowSubject::of(snapshot, snapshot.graph().node(pool))->padBefore->before, Dims({1, 0}));
    }
};

QTEST_APPLESS_MAIN(SlidingTest)
#include "sliding_test.moc"
