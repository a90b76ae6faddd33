#include "core/backends/folder/folder.h"
#include "core/backends/plan/size_inference.h"
#include "core/model/export.h"
#include "core/run/input_space.h"
#include "core/support/text.h"
#include "tests/support/backend_cases.h"
#include "tests/support/browser.h"
#include "tests/support/case_files.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRegularExpression>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

constexpr std::array resizingBackends{"webassembly", "webgpu", "fallback"};

/// One choice of sizes, with inputs and the interpreter's outputs.
struct Round {
    SymbolValues sizes;
    std::vector<Tensor> inputs;
    std::vector<Tensor> expected;
};

struct OpenCase {
    std::string name;
    Graph graph;
    std::vector<Round> rounds;
};

std::vector<OpenCase> writtenCases()
{
    const QRegularExpression sizesLine("\nsizes (.*)");
    std::vector<OpenCase> cases;
    for (const QString& text : casesIn(sourcePath("tests/data/backends/open.txt"))) {
        const QString body = QString(text).remove(sizesLine).section('\n', 1);
        OpenCase& added = cases.emplace_back(
            OpenCase{text.section('\n', 0, 0).toStdString(), graphOf(spelledOut(body).toStdString())});
        for (const QString& choice : sizesLine.match(text).captured(1).split(", ")) {
            Round& round = added.rounds.emplace_back();
            for (const QString& size : choice.split(' '))
                round.sizes[size.section('=', 0, 0).toStdString()] = size.section('=', 1).toInt();
            NamedTensors feeds;
            for (const VariableId id : added.graph.body().inputs) {
                const Variable& input = added.graph.variable(id);
                const Dims dims = InputSpace::dimsOf({.shape = input.info.shape.value()}, round.sizes);
                round.inputs.push_back(feeds[input.name] = randomTensor(input.info.type, dims, feeds.size()));
            }
            round.expected = runGraph(added.graph, feeds);
        }
    }
    return cases;
}

/// A case of fixed shapes, with a symbol for each of its inputs' extents.
OpenCase opened(const BackendCase& sample)
{
    OpenCase result{sample.name, sample.graph, {{{}, sample.inputs(), runGraph(sample.graph, sample.feeds)}}};
    for (const VariableId id : sample.graph.body().inputs) {
        Variable input = sample.graph.variable(id);
        for (Extent& extent : input.info.shape.value()) {
            const std::string name = fmt::format("s{}", extent.number());
            result.rounds[0].sizes[name] = extent.number();
            extent = Extent::symbol(name);
        }
        input.declared = nullptr;
        result.graph.put(input);
    }
    result.graph = code::withInferredSizes(result.graph);
    return result;
}

std::string scriptFor(const std::vector<Round>& rounds, const std::string& backend)
{
    const auto spelt = [](const Tensor& input) {
        return "[" +
               join(input.reals(), ",",
                    [](double x) {
                        return std::isnan(x) ? "NaN"
                                             : QString::number(x, 'g', 17).replace("inf", "Infinity").toStdString();
                    }) +
               "]";
    };
    const std::string all = join(rounds, ",", [&](const Round& round) {
        return fmt::format(
            "[{{ {} }}, [{}]]",
            join(round.sizes, ",", [](const auto& size) { return fmt::format("{}: {}", size.first, size.second); }),
            join(round.inputs, ",", spelt));
    });
    // All runs are queued before the first has ended, so each must keep the sizes at which it was called.
    return fmt::format(R"(const rounds = [{}];
        const model = await load({{ backends: ["{}"], sizes: rounds[0][0] }});
        const all = await Promise.all(rounds.map(async ([sizes, values]) => {{
          model.resize(sizes);
          const {{ inputs, outputs }} = model;
          const results = await model.run(Object.fromEntries(inputs.map(({{ name }}, i) => [name, values[i]])));
          return outputs.map(({{ name, shape }}) => ({{ shape, values: Array.from(results[name], String) }}));
        }}));
        await model.dispose();
        return JSON.stringify(all.flat());)",
                       all, backend);
}

/// Empty if the answer to that script has the expected outputs.
std::string mistakesIn(const std::string& answer, const std::vector<Round>& rounds)
{
    const QJsonArray outputs = QJsonDocument::fromJson(answer.c_str()).array();
    qsizetype next = 0;
    for (const Round& round : rounds) {
        for (const Tensor& expected : round.expected) {
            const QJsonObject output = outputs.at(next++).toObject();
            Dims dims;
            for (const QJsonValue extent : output["shape"].toArray())
                dims.push_back(extent.toInteger());
            std::vector<double> values;
            for (const QJsonValue value : output["values"].toArray())
                values.push_back(std::strtod(qPrintable(value.toString()), nullptr));
            const double tolerance = isFloat(expected.type()) ? 1e-4 : 0;
            const ElementType type = exportedType(expected.type());
            const std::string difference =
                differences(Tensor::of(dims, values).cast(type), expected.cast(type), tolerance, tolerance / 10);
            if (!difference.empty())
                return fmt::format("In result {}, {}", next - 1, difference);
        }
    }
    return {};
}

constexpr auto generation = R"(
    let tokens = [PROMPT], seen = 0, results;
    const sizes = () => ({ batch: 1, sequence: tokens.length, past_sequence: seen, total_sequence: seen + tokens.length });
    const model = await load({ backends: ["BACKEND"], sizes: sizes() });
    const generated = [];
    while (generated.length < 20) {
      model.resize(sizes());
      const feeds = { input_ids: tokens, position_ids: tokens.map((_, i) => seen + i),
                      attention_mask: new Int32Array(seen + tokens.length).fill(1) };
      for (const { name } of model.inputs.slice(3)) feeds[name] = results?.[name.replace("past_key_values", "present")] ?? [];
      results = await model.run(feeds);
      const last = results.logits.subarray(-model.outputs[0].shape[2]);
      seen += tokens.length;
      tokens = [last.indexOf(Math.max(...last))];
      generated.push(...tokens);
    }
    await model.dispose();
    return generated;)";

constexpr auto pickyModel = R"(input x: f32[batch, length] input image: f32[1, 1, ?, "a \"b\" </script>"]
    weights table: [6, 2] weights w: [1, 1, 3, 3] const zero: i64[] = [0] const one: i64[] = [1] list pairs = [-1, 2]
    extents = shape(x) n = gather(extents, one) positions = range(zero, n, one)
    output embedded = gather(table, positions) @ lookup
    output paired = reshape(x, pairs) @ pairing
    output filtered = conv(image, w, size=[3, 3]) @ filter)";

/// What is done with that model, and part of what it must return or throw.
const std::vector<std::pair<std::string, std::string>> demands{
    {"await load();", "TypeError: The size \"batch\" is missing."},
    {"delete sizes.length; await load({ sizes });", "TypeError: The size \"length\" is missing."},
    {"await load({ sizes: { ...sizes, lenght: 1 } });", "RangeError: There is no size \"lenght\"."},
    {"await load({ sizes: { ...sizes, batch: 1.5 } });", "The size \"batch\" must be a whole number"},
    {"await load({ sizes: { ...sizes, length: 8 } });",
     "length = 8: node \"lookup\" (gather) needs length to be at most 6."},
    {"await load({ sizes: { ...sizes, length: 3 } });", "batch = 1, length = 3: node \"pairing\""},
    {"await load({ sizes: { ...sizes, 'image[2]': 2 } });", "image[2] = 2: node \"filter\""},
    {"await load({ sizes: { ...sizes, batch: 2 ** 28 } });", "addresses only 2 GB"},
    {"const model = await load({ sizes }); try { model.resize({ ...sizes, batch: 3, length: 8 }); } catch {}"
     "return JSON.stringify([model.sizes.batch, model.inputs[0].shape, model.outputs[2].shape]);",
     "[1,[1,4],[1,1,1,3]]"},
    {"const model = await load({ sizes }), original = fetch; fetch = null;"
     "try { model.resize({ ...sizes, batch: 3 }); await model.run({ x: [1, 2, 3, 4] }); } finally { fetch = original; "
     "}",
     "needs 12 values (3×4), but has 4"},
};

std::vector<std::string> exportAs(const std::string& target, const Graph& graph, const Path& folder)
{
    return writeLowered(graph, toolbox().target(target), {}, folder);
}

} // namespace

class OpenSizesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase()
    {
        Browser browser;
        for (const OpenCase& sample : writtenCases()) {
            const Path folder = browser.newFolder();
            COMPARE_TEXT(messageOf([&] { exportAs("web", sample.graph, folder); }), "no diagnostic");
            for (const std::string backend : resizingBackends)
                runs_.push_back({backend + ": " + sample.name, sample.rounds,
                                 browser.add(folder, {}, scriptFor(sample.rounds, backend))});
        }
        for (const BackendCase& fixed : backendCases({"operators.txt", "values.txt", "windows.txt"})) {
            const OpenCase sample = opened(fixed);
            const Path folder = browser.newFolder();
            if (sample.rounds[0].sizes.empty())
                continue;
            if (messageOf([&] { exportAs("fallback", sample.graph, folder); }) != "no diagnostic")
                refused_.push_back(sample.name);
            else
                runs_.push_back({"with all extents open: " + sample.name, sample.rounds,
                                 browser.add(folder, {}, scriptFor(sample.rounds, "fallback"))});
        }

        const Path llama = browser.newFolder();
        exportModel(*openFile(sourcePath("tests/data/generation/llama.onnx")), toolbox().target("web"),
                    toolbox().choosePasses("default"), {}, llama, {});
        tokens_ = split(InputFile(sourcePath("tests/data/generation/tokens.txt")).readAll(), '\n');
        for (const char* backend : resizingBackends) {
            const QString script =
                QString(generation).replace("PROMPT", tokens_[0].c_str()).replace("BACKEND", backend);
            generations_.push_back(browser.add(llama, {}, script.toStdString()));
        }

        const Path picky = browser.newFolder();
        notices_ = exportAs("web", graphOf(spelledOut(pickyModel).toStdString()), picky);
        QVERIFY(!exists(picky / "webgl"));
        const std::string sizes = R"(const sizes = { batch: 1, length: 4, "image[2]": 3, 'a "b" </script>': 5 };)";
        for (const auto& [script, answer] : demands)
            demandJobs_.push_back(browser.add(picky, {}, sizes + script));
        const Path normalized = browser.newFolder();
        exportAs("fallback",
                 graphOf("input x: f32[2, n] const s: f32[3] = [1, 2, 3] output y = layer_norm(x, s) @ norm"),
                 normalized);
        normalizationJob_ = browser.add(normalized, {}, "await load({ sizes: { n: 1 } });");
        COMPARE_TEXT(messageOf([&] { results_ = browser.run(); }), "no diagnostic");
    }

    void agreesWithTheInterpreter_data()
    {
        QTest::addColumn<size_t>("index");
        for (size_t i = 0; i < runs_.size(); ++i)
            QTest::newRow(runs_[i].name.c_str()) << i;
    }

    void agreesWithTheInterpreter()
    {
        QFETCH(size_t, index);
        const Browser::Result& result = results_.at(runs_[index].job);
        COMPARE_TEXT(result.error, "");
        COMPARE_TEXT(mistakesIn(result.answer, runs_[index].rounds), "");
    }

    void takesMostCasesWithAllExtentsOpen()
    {
        QVERIFY2(refused_.size() * 10 < runs_.size(), join(refused_, "; ").c_str());
    }

    void generatesTheTokensOfOnnxruntime()
    {
        for (const size_t job : generations_)
            COMPARE_TEXT(results_.at(job).answer + results_.at(job).error, tokens_.at(1));
    }

    void namesASizeThatItCannotTake()
    {
        for (size_t i = 0; i < demands.size(); ++i)
            VERIFY_CONTAINS(results_.at(demandJobs_[i]).answer + results_.at(demandJobs_[i]).error, demands[i].second);
        VERIFY_CONTAINS(results_.at(normalizationJob_).error, "n = 1: node \"norm\" (layer_norm) needs n to be 3.");
    }

    void refusesWhatNeedsFixedSizes()
    {
        VERIFY_CONTAINS(join(notices_, "\n"), "WebGL is left out");
        const Scratch scratch;
        const auto refusal = [&](const std::string& target, const std::string& text) {
            return messageOf([&] { exportAs(target, graphOf(text), scratch / "m"); });
        };
        VERIFY_CONTAINS(refusal("webgl", "input x: f32[batch, 2] output y = relu(x)"),
                        "the input \"x\" has the shape batch×2");
        VERIFY_CONTAINS(refusal("web", "input x: f32[n] output y: i64[1, n] = non_zero(x)"), "depends on the values");
        VERIFY_CONTAINS(refusal("web", "input x: f32[1, n] const s: f32[2] = [1, 0.5] "
                                       "output y = resize(x, _, s, method=linear, antialias=true)"),
                        "--bind");
        QVERIFY(!exists(scratch / "m"));
    }

private:
    struct Run {
        std::string name;
        std::vector<Round> rounds;
        size_t job = 0;
    };

    std::vector<Run> runs_;
    std::vector<std::string> refused_;
    std::vector<std::string> tokens_;
    std::vector<std::string> notices_;
    std::vector<size_t> generations_;
    std::vector<size_t> demandJobs_;
    size_t normalizationJob_ = 0;
    std::vector<Browser::Result> results_;
};

QTEST_GUILESS_MAIN(OpenSizesTest)
#include "open_sizes_test.moc"
