#include "core/backends/folder/folder.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/webgpu/webgpu.h"
#include "core/model/export.h"
#include "core/support/text.h"
#include "tests/support/backend_cases.h"
#include "tests/support/case_files.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

constexpr std::array resizingBackends{"webassembly", "webgpu", "fallback"};

/// A way to export, and what is run in it.
struct Variant {
    std::string name;
    code::Backend backend;
    std::vector<BackendCase> cases;
    ExportOptions options;
};

/// A script for `Browser::add`, and part of what it must return or throw.
struct Mishap {
    std::string target;
    std::string name;
    std::string script;
    std::string expected;
    std::string model = "input x: f32[5, 8]\ns = softmax(x)\noutput y = relu(s)";
};

const code::Backend& backendOf(const std::string& target)
{
    return *toolbox().target(target).backend;
}

/// Otherwise the kernels would only ever see the channels last.
code::Backend keepingOrders(code::Backend backend)
{
    backend.passes = [all = backend.passes](const ExportOptions& options) {
        std::vector<Pass> passes = all(options);
        for (const Pass& ordering : code::orderingPasses(true))
            std::erase_if(passes, [&](const Pass& pass) { return pass.name == ordering.name; });
        return passes;
    };
    return backend;
}

std::vector<BackendCase> tightFits()
{
    std::vector<BackendCase> cases = backendCases({"pools.txt"});
    std::mt19937 random(1);
    for (int round = 1; round <= 3; ++round)
        cases.push_back({fmt::format("random network {}", round), randomNetwork(random, 12)});
    return cases;
}

/// Every target with a backend is among them.
std::vector<Variant> variants()
{
    std::vector<Variant> all{
        {"webgl with textures of 13", backendOf("webgl"), backendCases({"large.txt"}), {.maxTextureSize = 13}},
        {"webgpu with small banks", code::webgpuBackend(5632), backendCases({"large.txt"})},
        {"webgl with a pool", backendOf("webgl"), tightFits()},
    };
    for (const Target& target : toolbox().targets) {
        if (target.backend == nullptr)
            continue;
        all.push_back({target.name, *target.backend, backendCases({"large.txt", "values.txt"})});
        all.push_back(
            {target.name + " in the given order", keepingOrders(*target.backend), backendCases({"windows.txt"})});
    }
    return all;
}

/// Replaces a method while `work` runs. `replacement` may call `original`.
std::string patching(const std::string& method, const std::string& replacement, const std::string& work)
{
    return fmt::format("const original = {0}; {0} = {1}; try {{ {2} }} finally {{ {0} = original; }}", method,
                       replacement, work);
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

std::vector<Mishap> mishapsWithSizes()
{
    const std::string sizes = R"(const sizes = { batch: 1, length: 4, "image[2]": 3, 'a "b" </script>': 5 };)";
    std::vector<Mishap> all;
    const auto add = [&](const std::string& name, const std::string& script, const std::string& expected) {
        all.push_back({"web", name, sizes + script, expected, pickyModel});
    };
    const auto loading = [](const std::string& change) {
        return "await load({ sizes: { ...sizes, " + change + " } });";
    };
    add("no sizes", "await load();", "TypeError: The size \"batch\" is missing.");
    add("a missing size", "delete sizes.length; await load({ sizes });", "TypeError: The size \"length\" is missing.");
    add("an unknown size", loading("lenght: 1"), "RangeError: There is no size \"lenght\".");
    add("a fraction", loading("batch: 1.5"), "The size \"batch\" must be a whole number");
    add("a short table", loading("length: 8"), "length = 8: node \"lookup\" (gather) needs length to be at most 6.");
    add("an odd count", loading("length: 3"), "batch = 1, length = 3: node \"pairing\"");
    add("a small image", loading("'image[2]': 2"), "image[2] = 2: node \"filter\"");
    add("too much memory", loading("batch: 2 ** 28"), "addresses only 2 GB");
    add("a refused resize changes nothing",
        "const model = await load({ sizes }); try { model.resize({ ...sizes, batch: 3, length: 8 }); } catch {}"
        "return JSON.stringify([model.sizes.batch, model.inputs[0].shape, model.outputs[2].shape]);",
        "[1,[1,4],[1,1,1,3]]");
    add("a resize fetches nothing",
        "const model = await load({ sizes });" +
            patching("fetch", "null", "model.resize({ ...sizes, batch: 3 }); await model.run({ x: [1, 2, 3, 4] });"),
        "needs 12 values (3×4), but has 4");
    all.push_back({"fallback", "a stretched normalization", "await load({ sizes: { n: 1 } });",
                   "n = 1: node \"norm\" (layer_norm) needs n to be 3.",
                   "input x: f32[2, n] const s: f32[3] = [1, 2, 3] output y = layer_norm(x, s) @ norm"});
    return all;
}

std::vector<Mishap> mishaps()
{
    const std::string run = "await model.run(feedsFor(model));";
    const std::string gl = "WebGL2RenderingContext.prototype.";
    std::vector<Mishap> all{
        {"webgpu", "one submission for each run",
         "const model = await load(); let count = 0;" +
             patching("GPUQueue.prototype.submit", "function (list) { count++; original.call(this, list); }",
                      run + run) +
             "return `${count} submissions`;",
         "2 submissions"},
        {"webgpu", "a lost device",
         "let device;" + patching("GPUAdapter.prototype.requestDevice",
                                  "async function () { return device = await original.call(this); }",
                                  "const model = await load();" + run + "device.destroy();" + run),
         "The WebGPU device was lost"},
        {"webgpu", "no adapter", patching("GPU.prototype.requestAdapter", "async () => null", "await load();"),
         "WebGPU is not available here"},
        // The softmax needs its input, its exponentials, and a number for each row: 4 * (40 + 40 + 5) bytes.
        {"webgl", "little more memory than the values need",
         "let bytes = 0;" +
             patching(gl + "texStorage2D",
                      "function (...all) { bytes += all[3] * all[4] * (all[2] === this.R32F ? 4 : 16); "
                      "original.apply(this, all); }",
                      "await load();") +
             "return bytes >= 340 && bytes <= 1.2 * 340 ? 'near the peak' : bytes;",
         "near the peak"},
        {"webgl", "a lost context",
         "let gl;" + patching("OffscreenCanvas.prototype.getContext",
                              "function (kind) { return gl = original.call(this, kind); }",
                              "const model = await load();" + run +
                                  "gl.getExtension('WEBGL_lose_context').loseContext();" + run),
         "The WebGL context was lost"},
        {"webgl", "no context", patching("OffscreenCanvas.prototype.getContext", "() => null", "await load();"),
         "WebGL 2 is not available here"},
        {"webgl", "no float textures", patching(gl + "getExtension", "() => null", "await load();"),
         "can't draw to float textures"},
        {"webgl", "small textures", patching(gl + "getParameter", "() => 2", "await load();"),
         "Export it with --max-texture-size 2"},
    };
    for (const char* target : {"webgpu", "webassembly", "webgl", "fallback"})
        all.push_back({target, "an integer beyond 32 bits", "await (await load()).run({ x: [1, 3e9] });",
                       "to be exact, but its element 1 does not",
                       "input x: f32[2]\nn = cast(x, to=i64)\nm = neg(n)\noutput y = cast(m, to=f32)"});
    std::ranges::copy(mishapsWithSizes(), std::back_inserter(all));
    return all;
}

std::vector<std::string> exportAs(const std::string& target, const Graph& graph, const Path& folder)
{
    return writeLowered(graph, toolbox().target(target), {}, folder);
}

} // namespace

class BrowserTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase()
    {
        addFixedCases();
        addOpenCases();
        addScripts();
        COMPARE_TEXT(messageOf([&] { results_ = browser_.run(); }), "no diagnostic");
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
        const Run& run = runs_[index];
        const Browser::Result& result = results_.at(run.job);
        QVERIFY2(run.refusal == "no diagnostic", run.refusal.c_str());
        QVERIFY2(result.error.empty(), result.error.c_str());
        QCOMPARE(result.outputs.size(), run.expected.size());
        for (size_t i = 0; i < run.expected.size(); ++i) {
            const double tolerance = isFloat(run.expected[i].type()) ? 1e-4 : 0;
            const Tensor expected = run.expected[i].cast(exportedType(run.expected[i].type()));
            // Casting must not hide an integer that 32 bits can't hold.
            QVERIFY(tolerance > 0 || expected.reals() == run.expected[i].reals());
            const std::string difference = differences(result.outputs[i], expected, tolerance, tolerance / 10);
            QVERIFY2(difference.empty(), fmt::format("In output {}, {}", i, difference).c_str());
        }
    }

    void copesWithMishaps_data()
    {
        QTest::addColumn<size_t>("index");
        for (size_t i = 0; const Mishap& mishap : mishaps())
            QTest::addRow("%s: %s", mishap.target.c_str(), mishap.name.c_str()) << i++;
    }

    void copesWithMishaps()
    {
        QFETCH(size_t, index);
        const Browser::Result& result = results_.at(mishapJobs_[index]);
        VERIFY_CONTAINS(result.answer + result.error, mishaps()[index].expected);
    }

    void takesMostCasesWithAllExtentsOpen() { QVERIFY2(refused_.size() * 10 < opened_, join(refused_, "; ").c_str()); }

    void generatesTheTokensOfOnnxruntime()
    {
        for (const size_t job : generations_)
            COMPARE_TEXT(results_.at(job).answer + results_.at(job).error, tokens_.at(1));
    }

    void refusesWhatNeedsFixedSizes()
    {
        const Scratch scratch;
        VERIFY_CONTAINS(join(exportAs("web", graphOf("input x: f32[n] output y = relu(x)"), scratch / "web"), "\n"),
                        "WebGL is left out");
        QVERIFY(!exists(scratch / "web/webgl"));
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
        std::vector<Tensor> expected;
        std::string refusal;
        size_t job = 0;
    };

    /// For a look at a few cases: BROWSER_CASES=webgl build/tests/browser_test agreesWithTheInterpreter
    static bool isWanted(const std::string& name)
    {
        return name.find(qgetenv("BROWSER_CASES").toStdString()) != std::string::npos;
    }

    void addFixedCases()
    {
        for (const Variant& variant : variants()) {
            for (const BackendCase& sample : variant.cases) {
                const std::string name = variant.name + ": " + sample.name;
                if (!isWanted(name))
                    continue;
                const Path folder = browser_.newFolder();
                const std::string refusal =
                    messageOf([&] { code::writeFolder({variant.backend}, sample.graph, folder, variant.options, {}); });
                runs_.push_back(
                    {name, runGraph(sample.graph, sample.feeds), refusal, browser_.add(folder, sample.inputs())});
            }
        }
    }

    void addOpenCase(const OpenCase& sample, const std::string& backend, bool mayBeRefused)
    {
        const std::string name =
            backend + (mayBeRefused ? " with all extents open: " : " with open sizes: ") + sample.name;
        if (!isWanted(name))
            return;
        const Path folder = browser_.newFolder();
        const std::string refusal = messageOf([&] { exportAs(backend, sample.graph, folder); });
        if (mayBeRefused && refusal != "no diagnostic")
            refused_.push_back(sample.name);
        else
            runs_.push_back({name, sample.expected, refusal, browser_.addRounds(folder, backend, sample.rounds)});
    }

    void addOpenCases()
    {
        for (const OpenCase& sample : openCases()) {
            for (const char* backend : resizingBackends)
                addOpenCase(sample, backend, false);
        }
        for (const BackendCase& fixed : backendCases({"operators.txt", "values.txt", "windows.txt"})) {
            if (const OpenCase sample = opened(fixed); !sample.rounds[0].sizes.empty()) {
                addOpenCase(sample, "fallback", true);
                ++opened_;
            }
        }
    }

    void addScripts()
    {
        std::map<std::pair<std::string, std::string>, Path> folders;
        for (const Mishap& mishap : mishaps()) {
            const BackendCase small{"small", graphOf(spelledOut(mishap.model.c_str()).toStdString())};
            const auto [entry, isNew] = folders.try_emplace({mishap.target, mishap.model}, browser_.newFolder());
            if (isNew)
                exportAs(mishap.target, small.graph, entry->second);
            const bool isOpen = code::hasOpenSizes(small.graph);
            mishapJobs_.push_back(
                browser_.add(entry->second, isOpen ? std::vector<Tensor>() : small.inputs(), mishap.script));
        }
        const Path llama = browser_.newFolder();
        exportModel(*openFile(sourcePath("tests/data/generation/llama.onnx")), toolbox().target("web"),
                    toolbox().choosePasses("default"), {}, llama, {});
        tokens_ = split(InputFile(sourcePath("tests/data/generation/tokens.txt")).readAll(), '\n');
        for (const char* backend : resizingBackends) {
            const QString script =
                QString(generation).replace("PROMPT", tokens_[0].c_str()).replace("BACKEND", backend);
            generations_.push_back(browser_.add(llama, {}, script.toStdString()));
        }
    }

    Browser browser_;
    std::vector<Run> runs_;
    /// How many fixed cases were opened, and those of them that were refused.
    size_t opened_ = 0;
    std::vector<std::string> refused_;
    std::vector<std::string> tokens_;
    std::vector<size_t> generations_;
    std::vector<size_t> mishapJobs_;
    std::vector<Browser::Result> results_;
};

QTEST_GUILESS_MAIN(BrowserTest)
#include "browser_test.moc"
