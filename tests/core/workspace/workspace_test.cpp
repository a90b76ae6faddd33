#include "core/composites/catalogue.h"
#include "core/diagram/labels.h"
#include "core/edits/edit_text.h"
#include "core/reference/operator_help.h"
#include "core/run/interpreter.h"
#include "core/support/text.h"
#include "core/workspace/concealment.h"
#include "core/workspace/experiment_text.h"
#include "core/workspace/lessons.h"
#include "core/workspace/prediction.h"
#include "core/workspace/workspace_model.h"
#include "tests/support/work_states.h"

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
        QVERIFY(
            (workspace.state.view ==
             WorkState::View{"pool", "pool", 1.25, false, {"graph", "notes", "reference"}, "", "convert", "nodes"}));
        COMPARE_TEXT(workspace.notes.at(0).text, "Two lines,\n\nand <b>no</b> markup.");
        COMPARE_TEXT(model->graph.node(nodeOf(model->graph, workspace.notes[0].node)).op.name(), "relu");
        QVERIFY(workspace.notes.at(1).hidesShape && workspace.notes[1].state == WorkState{.view = {.mode = "inspect"}});
    }

    /// Workspaces that were saved from them hold these hashes, which are from sha256sum.
    void releasedSamplesStayAsTheyWere()
    {
        std::string hashes;
        for (const char* name : {"sample.onnx", "window.axir", "same.axir", "rounding.axir", "negative.axir",
                                 "orders.axir", "shapes.onnx"})
            hashes += hashOfModel(samples_ / name).substr(0, 8) + " ";
        COMPARE_TEXT(hashes, "9c0cbad9 d2884e78 90ae31fa 7ce554f6 696e0b86 9f7a8919 c7a0c4ef ");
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
        workspace.notes[0].expected = "7\nseven";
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
        QTest::newRow("newer") << "\"axiscope\": 1" << "\"axiscope\": 3, \"x\": 0" << "version 3";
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

    void theFormChangesOnlyItsOwnNumbers()
    {
        for (size_t kind = 0; kind < Experiment::kinds().size(); ++kind) {
            for (const bool isChannelsLast : {false, true}) {
                const Experiment before{kind, isChannelsLast};
                const ExperimentText text(before.text());
                QVERIFY(text.kind() == kind && text.isChannelsLast() == isChannelsLast);
                for (const auto field :
                     {&Experiment::height, &Experiment::width, &Experiment::channels, &Experiment::filters,
                      &Experiment::kernel, &Experiment::stride, &Experiment::dilation, &Experiment::padding}) {
                    Experiment after = before;
                    after.*field = 11;
                    COMPARE_TEXT(text.with(field, 11), after.text());
                    QCOMPARE(text.has(field), after.text() != before.text());
                }
            }
        }
        const auto own = [](const std::string& arguments) {
            return "# größe: size=[9]\ninput x: f32[C=2, H=ceil(n/2), W=8]\ny = relu(x)\noutput z = max_pool(y, " +
                   arguments + ")";
        };
        const ExperimentText text(own(R"(size=[2, 3], padding="same-upper")"));
        QVERIFY(!text.kind() && !text.has(&Experiment::height) && text.valuesOf(&Experiment::padding).empty());
        QCOMPARE(text.valuesOf(&Experiment::kernel), Dims({2, 3}));
        COMPARE_TEXT(text.with(&Experiment::stride, 2), own(R"(size=[2, 3], stride=[2, 2], padding="same-upper")"));
        COMPARE_TEXT(text.with(&Experiment::padding, 1),
                     own("size=[2, 3], before=[1, 1], after=[1, 1], padding=explicit"));
    }

    void aPredictionIsLenientInFormAndStrictInValue()
    {
        const ModelSnapshot snapshot(analyse(
            modelOfText(
                "input x: f32[N=1, H=7, W=9, C=2] y = max_pool(x, size=[3, 3], stride=[2, 2], order=NHWC) @ pool "
                "input t: f32[batch, 6] output z = transpose(t, from=[1, 0]) @ turn output y"),
            {}, toolbox().dialects));
        const auto verdicts = [&](const char* node, const std::string& stated, const std::string& predictions) {
            const auto expected =
                expectedAnswers({.hidesShape = true, .expected = stated}, snapshot, findNode(snapshot.graph(), node));
            return join(split(predictions, '|'), "",
                        [&](const std::string& typed) { return isRightAnswer(typed, expected) ? "+" : "-"; });
        };
        COMPARE_TEXT(
            verdicts("pool", "", "3x4|3×4|3, 4| (3,4) |3 by 4|3X4|3*4|H=3 W=4|1x3x4x2|[3, 4, 2]|N 1, H 3, W 4, C 2"),
            "+++++++++++");
        COMPARE_TEXT(verdicts("pool", "", "4x3|3|34|3.4|12|3x4x1|3x-4|W=3 H=4|1x2x3x4|3x4?|3/4||x"), "-------------");
        COMPARE_TEXT(verdicts("turn", "", "6 x batch|6, Batch|6|6x1"), "++--");
        COMPARE_TEXT(verdicts("pool", "0.12", "0.12|.120|0,12|1.2e-1|0.1|0.121|-0.12|12|3x4"), "++++-----");
        COMPARE_TEXT(verdicts("pool", "1764\nmany", "1,764|1764.|Many|1.764|17,64"), "+++--");
        COMPARE_TEXT(verdicts("pool", "−∞", "-inf|minus infinity|-∞|inf|1e999"), "+++--");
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
        const CheckedText unequal =
            checkText("input a: f32[H=2, W=3] input b: f32[H=2, W=7] output c = add(a, b)", toolbox().dialects);
        VERIFY_CONTAINS(unequal.faults.at(0).message, "W differs: 3 and 7");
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
};

QTEST_GUILESS_MAIN(WorkspaceTest)
#include "workspace_test.moc"
