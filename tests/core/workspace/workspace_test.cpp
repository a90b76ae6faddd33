#include "core/composites/catalogue.h"
#include "core/diagram/labels.h"
#include "core/edits/edit_text.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/reference/operator_help.h"
#include "core/run/trace.h"
#include "core/support/text.h"
#include "core/workspace/concealment.h"
#include "core/workspace/lessons.h"
#include "core/workspace/playground.h"
#include "core/workspace/work_state.h"
#include "core/workspace/workspace_model.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

using Reals = std::vector<double>;

std::string contentsOf(const Path& path)
{
    return InputFile(path).readAll();
}

std::string replaced(std::string text, const std::string& part, const std::string& by)
{
    return text.replace(text.find(part), part.size(), by);
}

ModelSnapshot snapshotOf(const std::shared_ptr<const Model>& model, const ShapeBindings& shapes, const WorkState& state)
{
    const auto analysis =
        withEdits(analyse(model, shapes, toolbox().dialects), editsOf(model->graph, state.edits), toolbox().dialects);
    const Pipeline pipeline = pipelineOf(*model, state, toolbox());
    const History history = recordPasses(analysis->source, pipeline.passes());
    return {analysis, history, cursorOf(history, state.step).position};
}

/// A lesson's sample as it is at one of its notes. tests/peers/check_lessons.py has the frameworks' answers.
struct Page {
    Note note;
    ModelSnapshot snapshot;
    Trace trace;

    Page(const Path& folder, size_t lesson, size_t number, const std::function<void(WorkState&)>& change = [](auto&) {})
    {
        const Path path = folder / lessons.at(lesson - 1).file;
        const Workspace workspace = readWorkspace(path, folder);
        note = workspace.notes.at(number - 1);
        change(note.state.value());
        snapshot = snapshotOf(openModelOf(workspace, path, toolbox()), {}, *note.state);
        const Tensor image = readTensor(workspace.inputs.at("image"), "image");
        trace = traceRun(snapshot.lowered(), completeInputs(snapshot.lowered(), {{"image", image}}), 1'000'000);
    }

    Tensor tensor(const std::string& name) const { return trace.valueOf(variableNamed(snapshot.lowered(), name).id); }
    Reals values(const std::string& name) const { return tensor(name).reals(); }
    std::string start(const std::string& name, size_t count) const
    {
        const Reals all = values(name);
        return join(std::span(all).first(count), ", ", displayReal);
    }
    const Node& node(const std::string& name) const { return snapshot.graph().node(findNode(snapshot.graph(), name)); }
    ResolvedAxis rows(const std::string& name) const
    {
        return snapshot.windowOf(node(name)).value().resolved[0].value();
    }
    /// The output's height and width, as an answer writes them.
    std::string size() const
    {
        const Dims dims = snapshot.graph().info(node(note.node).output()).dims().value();
        return fmt::format("**{}×{}", dims[2], dims[3]);
    }
};

} // namespace

class WorkspaceTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Path samples_ = scratch_ / "samples";
    Path fixture_ = sourcePath("tests/data/workspace/version1.axiscope");
    std::string model_ = contentsOf(sourcePath("tests/data/workspace/model.axir"));

    static std::string messageOfOpening(const Path& path)
    {
        return messageOf([&] { openModelOf(readWorkspace(path), path, toolbox()); });
    }

private Q_SLOTS:
    void initTestCase() { unpackLessons(samples_); }

    void version1StillOpens()
    {
        const Workspace workspace = readWorkspace(fixture_);
        const auto model = openModelOf(workspace, fixture_, toolbox());
        const ModelSnapshot snapshot = snapshotOf(model, workspace.shapes, workspace.state);
        COMPARE_TEXT(shapeOf(snapshot.graph(), "c"), "2×1×4×4");
        findNode(snapshot.graph(), "first");
        VERIFY_CONTAINS(messageOf([&] { findNode(snapshot.graph(), "second"); }), "no node");
        QCOMPARE(workspace.seed, uint64_t{7});
        QVERIFY((workspace.state.view == WorkState::View{"pool", "pool", 1.25, false, {"Notes", "Reference"}}));
        COMPARE_TEXT(workspace.notes.at(0).text, "Two lines,\n\nand <b>no</b> markup.");
        COMPARE_TEXT(model->graph.node(nodeOf(model->graph, workspace.notes[0].node)).op.name(), "relu");
        QVERIFY(workspace.notes.at(1).hidesShape && workspace.notes[1].state == WorkState());
    }

    /// The file has an edit of each kind, and some name a node or a constant that an earlier edit has added.
    void editsOfVersion1KeepTheirMeaning()
    {
        const Path stored = sourcePath("tests/data/workspace/edits1.axiscope");
        writeWorkspace(readWorkspace(stored), scratch_ / "again.axiscope");
        for (const Path& path : {stored, scratch_ / "again.axiscope"}) {
            const Workspace workspace = readWorkspace(path);
            const ModelSnapshot snapshot = snapshotOf(openModelOf(workspace, path, toolbox()), {}, workspace.state);
            // Padded, this is -1, -1, -2, -5, -4, -3, -6, 9. Negative maxima are halved, and all are multiplied by 4.
            const Tensor signal = Tensor::of<float>({1, 1, 6}, {-1, -2, -5, -4, -3, -6});
            QCOMPARE(runGraph(snapshot.analysis().canonical, {{"signal", signal}}).front().reals(),
                     Reals({-2, -2, -4, -6, -6, 36}));
            findNode(snapshot.analysis().source, "slope");
        }
    }

    void whatIsWrittenIsReadBack()
    {
        Workspace workspace = readWorkspace(fixture_);
        workspace.model = scratch_ / "models/a.pb";
        workspace.reading = {{"in"}, {"out"}, "serve", scratch_ / "models/w.h5", {"Gelu"}};
        workspace.inputs["image"] = samples_ / "six.npy";
        workspace.state.passes->push_back({"remove-unused", true, {{"pool", "#3", "relu", "Once"}}});
        workspace.state.backend = "fallback";
        createFolder(scratch_ / "class");
        writeWorkspace(workspace, scratch_ / "class/a.axiscope", samples_);
        VERIFY_CONTAINS(contentsOf(scratch_ / "class/a.axiscope"), "\"path\": \"../models/a.pb\"");
        const Workspace again = readWorkspace(scratch_ / "class/a.axiscope", "/elsewhere");
        QVERIFY(again.state == workspace.state && again.notes == workspace.notes && again.shapes == workspace.shapes);
        QVERIFY(again.model == workspace.model && again.reading.weights == workspace.reading.weights);
        QVERIFY(again.reading.signature == "serve" && again.reading.keptOperators == workspace.reading.keptOperators);
        COMPARE_TEXT(again.inputs.at("image").string(), "/elsewhere/six.npy");

        const auto model = modelOfText(model_);
        const Pipeline pipeline = pipelineOf(*model, again.state, toolbox());
        QVERIFY(namedPasses(model->graph, pipeline, toolbox()) == workspace.state.passes && pipeline.preparing > 0);
        const std::vector<Edit> edits{
            {static_cast<NodeId>(model->graph.nodeIdLimit()), WindowChange{WindowSetting::Value, 1.0}},
            {.action = Rename{"x"}, .variable = variableNamed(model->graph, "a").id}};
        COMPARE_TEXT(namedEdits(model->graph, edits).at(0).node, "+0");
        QVERIFY(editsOf(model->graph, namedEdits(model->graph, edits)) == edits);
    }

    void aMovedOrChangedModelIsReported()
    {
        const Scratch folder;
        const Path path = folder.write("a.axiscope", replaced(contentsOf(fixture_), "model.axir", "old/model.axir"));
        VERIFY_CONTAINS(messageOfOpening(path), "no longer at " + (folder / "old/model.axir").string());
        folder.write("model.axir", model_);
        COMPARE_TEXT(messageOfOpening(path), "no diagnostic");
        folder.write("model.axir", replaced(model_, "relu", "tanh"));
        VERIFY_CONTAINS(messageOfOpening(path), "has changed since the workspace was saved");
    }

    void aFolderIsHashedByItsFiles()
    {
        const Scratch folder;
        folder.write("b", "abc");
        folder.write("a", "");
        folder.write("notes.axiscope", "{}");
        // From "sha256sum a b | sha256sum".
        COMPARE_TEXT(hashOfModel(folder / ""), "bf6e2103d6cbead28abb7d3fec372bc25d03a35b1647e83e090248eb08d0adae");
    }

    void damageIsExplained_data()
    {
        QTest::addColumn<QString>("part");
        QTest::addColumn<QString>("by");
        QTest::addColumn<QString>("message");
        QTest::newRow("newer") << "\"axiscope\": 1" << "\"axiscope\": 2, \"x\": 0" << "version 2";
        QTest::newRow("foreign") << "\"axiscope\"" << "\"other\"" << "no workspace";
        QTest::newRow("syntax") << "7}" << "7" << "not valid JSON";
        QTest::newRow("misspelt") << "\"hide\"" << "\"hidden\"" << "no key \"notes[1].hidden\"";
        QTest::newRow("type") << "1.25" << "\"big\"" << "state.view.zoom must be a number";
        QTest::newRow("negative") << "[1]" << "[-1]" << "model.shapes.gain[0] must be";
        QTest::newRow("node") << "#3" << "#9" << "no node \"#9\"";
        QTest::newRow("namesakes") << "#3" << "twin" << "more than one node";
        QTest::newRow("pass") << "remove-unused" << "nothing" << "no pass \"nothing\"";
        QTest::newRow("deep") << "7}" << QString(100'000, '[') << "nested at most";
    }
    void damageIsExplained()
    {
        QFETCH(QString, part);
        QFETCH(QString, by);
        QFETCH(QString, message);
        scratch_.write("model.axir", model_);
        const Path path =
            scratch_.write("damaged.axiscope", replaced(contentsOf(fixture_), part.toStdString(), by.toStdString()));
        VERIFY_CONTAINS(messageOfOpening(path), message.toStdString());
        VERIFY_CONTAINS(messageOfOpening(path), "damaged.axiscope");
    }

    void aHiddenShapeHidesThoseAfterIt()
    {
        const auto analysis = openFile(samples_ / "shapes.onnx");
        const NodeId pool = findNode(analysis->source, "pool");
        for (const bool isAtSource : {true, false}) {
            const ModelSnapshot shown =
                conceal(isAtSource ? ModelSnapshot(analysis) : ModelSnapshot(analysis, analysis->canonical), isAtSource,
                        pool)
                    .snapshot;
            const auto label = [&](const char* name) {
                return shapeLabelOf(shown, variableNamed(shown.graph(), name).id).toString();
            };
            COMPARE_TEXT(label("edges_relu"), "N 1, C 4, H 14, W 14");
            COMPARE_TEXT(label("pool"), "N ?, C ?, H ?, W ?");
            COMPARE_TEXT(label("parts_relu"), "N ?, C ?, H ?, W ?");
            QVERIFY(!shown.totalCost().multiplyAdds.isKnown());
        }
    }

    void aLaterReshapeKeepsTheSecret()
    {
        const auto analysis = openFile(samples_ / "orders.axir");
        for (const auto& [asked, target] : {std::pair("to_nchw", "[-1, -1, -1, -1]"), {"not_back", "[1, 2, 4, 3]"}})
            VERIFY_CONTAINS(
                textOf(conceal(ModelSnapshot(analysis), true, findNode(analysis->source, asked)).snapshot.graph()),
                target);
    }

    void everyExperimentRuns()
    {
        // What PyTorch gives for these on 1×3×7×7, with a kernel of 3, a stride of 2 and a padding of 1.
        const std::vector<Dims> shapes{{1, 4, 4, 4}, {1, 4, 13, 13}, {1, 3, 4, 4}, {1, 3, 4, 4}, {1, 27, 16},
                                       {1, 3, 9, 9}, {1, 3, 1, 1},   {1, 7, 7, 3}, {1, 147}};
        QCOMPARE(Experiment::kinds().size(), shapes.size());
        for (size_t kind = 0; kind < shapes.size(); ++kind) {
            QCOMPARE(runGraph(graphOf(Experiment{kind}.text())).front().dims(), shapes[kind]);
            QCOMPARE(runGraph(graphOf(Experiment{kind, true}.text())).front().count(), elementCount(shapes[kind]));
        }
    }

    void faultsHaveTheirPlaces()
    {
        const auto faults = [](const std::string& text) {
            return join(
                checkText("input x: f32[N=min(a,b), 4]\nconst c: f32[3] = [1, 2, 3]\n" + text, toolbox().dialects)
                    .faults,
                " ", [](const TextFault& fault) { return fmt::format("{}:{}", fault.line, fault.column); });
        };
        COMPARE_TEXT(faults("output y = softmax(x, axis=1)"), "");
        COMPARE_TEXT(faults("output y = relu(z)"), "3:17");
        COMPARE_TEXT(faults("y = softmax(x, axis=1)\noutput z = add(y, c)"), "4:12");
        COMPARE_TEXT(faults("y = relu(x)\n"), "4:1");
    }

    void everyOperatorHasAReference()
    {
        std::vector<std::string> missing;
        for (const Operator& op : composites::catalogue()) {
            if (helpFor("", op.name()).text.empty())
                missing.emplace_back(op.name());
        }
        for (const Dialect& dialect : toolbox().dialects) {
            for (const auto& entry : dialect.lowerings) {
                if (!entry.first.ends_with(':') && helpFor(dialect.name, entry.first).text.empty())
                    missing.push_back(dialect.name + ":" + entry.first);
            }
        }
        COMPARE_TEXT(join(missing, " "), "");
        COMPARE_TEXT(helpFor("onnx", "Max").title, "Larger value");
        COMPARE_TEXT(helpFor("tensorflow", "Max").title, "Maximum along axes");
        COMPARE_TEXT(helpFor("chainer", "Space2Depth").title, "Space to depth");
        VERIFY_CONTAINS(helpFor("chainer", "MaxPooling2D").remark, "cover_all");
    }

    void lessonOnOutputSize()
    {
        for (size_t note = 1; note <= 5; ++note) {
            const Page page(samples_, 1, note);
            VERIFY_CONTAINS(page.note.answer, page.size());
        }
        QCOMPARE(Page(samples_, 1, 4).rows("slide").span(), 5);
        QCOMPARE(Page(samples_, 1, 5).rows("slide").position(1, 2), 5);
        for (const auto& [padding, size] :
             {std::pair("0:0,0:0", "**3×3"), {"1:2,2:1", "**4×4"}, {"2:2,0:4", "**5×5"}, {"2:3,5:0", "**5×5"}}) {
            const auto pad = [value = padding](WorkState& state) {
                state.edits.push_back({"slide", parseNodeAction("padding", value)});
            };
            COMPARE_TEXT(Page(samples_, 1, 6, pad).size(), size);
        }
    }

    void lessonOnSame()
    {
        QCOMPARE(Page(samples_, 2, 1).values("difference"), Reals(36, 0));
        const Page strided(samples_, 2, 2);
        VERIFY_CONTAINS(strided.note.answer, strided.size());
        const ResolvedAxis same = Page(samples_, 2, 3).rows("same");
        QVERIFY(same.before == 0 && same.after == 1 && same.output == 3);
        const Page numbers(samples_, 2, 4);
        COMPARE_TEXT(numbers.start("same", 3) + "; " + numbers.start("half", 3), "8, 10, 12; 1, 3, 5");
        QCOMPARE(numbers.values("difference"), Reals(9, 7));
        QCOMPARE(Page(samples_, 2, 5).values("difference"), Reals(9, 0));
        const ResolvedAxis odd = numbers.snapshot.windowOf(numbers.node("same"))->window.resolve(0, 7);
        QVERIFY(odd.before == 1 && odd.after == 1);
    }

    void lessonOnRounding()
    {
        for (size_t note = 1; note <= 4; ++note) {
            const Page page(samples_, 3, note);
            VERIFY_CONTAINS(page.note.answer, page.size());
        }
        QCOMPARE(Page(samples_, 3, 1).values("maxima").back(), 19);
        QCOMPARE(Page(samples_, 3, 2).values("maxima").back(), 25);
        QCOMPARE(std::ranges::count(Page(samples_, 3, 4).values("maxima"), -HUGE_VAL), 7);
    }

    void lessonOnMaxPooling()
    {
        const Page wrong(samples_, 4, 2);
        QCOMPARE(std::ranges::count_if(wrong.values("image"), [](double value) { return value >= 0; }), 1);
        COMPARE_TEXT(join(wrong.values("difference"), "", [](double value) { return value == 0 ? "." : "x"; }),
                     "...x...x...xxxxx");
        QCOMPARE(Page(samples_, 4, 4).values("difference"), Reals(16, 0));
        const auto merge = [](WorkState& state) {
            state.passes = {{{"merge-pads"}}};
            state.step.pass = "merge-pads";
        };
        QCOMPARE(Page(samples_, 4, 4, merge).snapshot.graph().nodeCount(), size_t{3});
        QCOMPARE(Page(samples_, 4, 3, merge).snapshot.graph().nodeCount(), size_t{4});
    }

    void lessonOnOrders()
    {
        const Page page(samples_, 5, 1);
        VERIFY_CONTAINS(page.note.text, page.start("image", 6));
        QCOMPARE(page.values("image")[(1 * 4 + 3) * 3 + 1], 213);
        VERIFY_CONTAINS(page.note.answer, shapeOf(page.snapshot.graph(), "planes"));
        VERIFY_CONTAINS(Page(samples_, 5, 2).note.text, page.start("planes", 6));
        VERIFY_CONTAINS(Page(samples_, 5, 3).note.answer, page.start("scrambled", 3));
        QCOMPARE(page.tensor("scrambled").dims(), page.tensor("image").dims());
        COMPARE_TEXT(page.start("features", 2), "100, 101");
        COMPARE_TEXT(shapeLabelOf(page.snapshot, page.node("flatten").output()).toString(), "N 1, CHW 24");
    }

    void lessonOnColumns()
    {
        const Page trained(samples_, 6, 1);
        QVERIFY(trained.values("classes").at(2) > 0.99);
        const Reals edges = trained.values("edges_relu");
        const auto brightest = [&](size_t channel) {
            const auto plane = std::span(edges).subspan(channel * 196, 196);
            return std::div(static_cast<int>(std::ranges::max_element(plane) - plane.begin()), 14);
        };
        // The triangle's tip is at column 6.5 of the output, and its base at row 12.
        QVERIFY(brightest(0).rem > 7 && brightest(0).quot < 11);
        QVERIFY(brightest(3).quot >= 11);
        const Reals filters = trained.snapshot.weight(trained.node("edges").input(1))->reals();
        for (size_t column = 0; column < 3; ++column)
            QVERIFY(filters[27 + column] > 0 && filters[33 + column] < 0);

        const Page columns(samples_, 6, 4);
        QCOMPARE(columns.trace.valueOf(columns.node("edges/im2col").output()).dims(), (Dims{1, 9, 196}));
        QCOMPARE(columns.snapshot.weight(columns.node("edges").input(1))->dims(), (Dims{4, 9}));
        for (const Page* page : {&trained, &columns})
            QVERIFY(page->snapshot.costOf(page->node("edges")).multiplyAdds == Extent(7056));
        const Page code(samples_, 6, 6);
        QVERIFY(textOf(code.snapshot.graph()).find("conv(") == std::string::npos);
        COMPARE_TEXT(differences(runInNode(code.snapshot.graph(), {{"image", code.tensor("image")}}).front(),
                                 trained.tensor("classes")),
                     "");
    }
};

QTEST_GUILESS_MAIN(WorkspaceTest)
#include "workspace_test.moc"
