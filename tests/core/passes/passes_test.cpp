#include "core/formats/axir/axir.h"
#include "core/ir/verifier.h"
#include "core/lowering/lowering.h"
#include "core/ops/reshape.h"
#include "core/ops/unary.h"
#include "core/run/step_check.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

Pass replacingRelu(const Operator& replacement)
{
    return {"wrong", "", "", [replacement](const Graph& graph, const Node& node) -> std::optional<Patch> {
                if (node.op.name() != "relu")
                    return std::nullopt;
                Patch patch(graph, node, "It is wrong on purpose.");
                patch.replace(node.output(), patch.add(replacement, {node.input(0)}));
                return patch;
            }};
}

} // namespace

class PassesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void rewrites_data()
    {
        QTest::addColumn<QString>("pass");
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("after");
        const auto row = [](const char* name, const char* pass, const QString& before, const QString& after = {}) {
            QTest::newRow(name) << pass << before << (after.isEmpty() ? before : after);
        };
        const QString x = "input x: f32[1, 2, 3, 3]\n";
        row("constants", "fold-constants", x + "const c: f32[] = [4]\nr = sqrt(c)\ny = add(x, r)\noutput y\n",
            x + "const r: f32[] = [2]\ny = add(x, r)\noutput y\n");
        row("a known shape", "fold-constants", x + "y = shape(x)\noutput y\n",
            x + "const y: i64[4] = [1, 2, 3, 3]\noutput y\n");
        row("not a symbolic shape", "fold-constants", "input x: f32[n]\ny = shape(x)\noutput y\n");
        row("not a large expansion", "fold-constants",
            "const c: f32[] = [4]\nconst s: i64[1] = [1000000]\ny = expand(c, s)\noutput y\n");
        row("not infinity times zero", "fold-constants",
            "input x: f32[1]\nconst z: f32[] = [0]\ny = mul(x, z)\noutput y\n");
        row("an output keeps its name", "remove-identities", x + "r = relu(x)\ny = identity(r)\noutput y\n",
            x + "r = relu(x)\noutput r as y\n");
        row("inside a body", "remove-identities",
            x + "y = call(x) body {\n    input v\n    c = cast(v, to=f32)\n    output c\n}\noutput y\n",
            x + "y = call(x) body {\n    input v\n    output v as c\n}\noutput y\n");
        row("not a transpose of equal extents", "remove-identities",
            x + "y = transpose(x, from=[0, 1, 3, 2])\noutput y\n");
        row("not a pad that shifts", "remove-identities",
            "input x: f32[3]\nconst p: i64[2] = [1, -1]\ny = pad(x, p)\noutput y\n");
        row("an unused chain", "remove-unused", x + "a = relu(x)\nb = neg(a)\ny = abs(x)\noutput y\n",
            x + "y = abs(x)\noutput y\n");
        row("not a partly used node", "remove-unused", x + "a, y = split(x, axis=1)\noutput y\n");

        const QString conv = x + "const w: f32[2, 1, 1, 1] = [1, 2]\nc = conv(x, w, size=[1, 1], groups=2) @ layer\n";
        const QString norm = "const s: f32[2] = [6, 1]\nconst b: f32[2] = [1, 0]\nconst m: f32[2] = [1, 8]\nconst v: "
                             "f32[2] = [4, 16]\ny = batch_norm(c, s, b, m, v, epsilon=0.0)\n";
        const QString folded = "const b: f32[2] = [-2, -2]\n";
        row("into a convolution", "fold-batch-norm", conv + norm + "output y\n",
            x + "const w: f32[2, 1, 1, 1] = [3, 0.5]\n" + folded +
                "y = conv(x, w, b, size=[1, 1], groups=2) @ layer\noutput y\n");
        row("into a grouped deconvolution", "fold-batch-norm",
            QString(conv).replace("conv(", "deconv(") + norm + "output y\n",
            x + "const w: f32[2, 1, 1, 1] = [3, 0.5]\n" + folded +
                "y = deconv(x, w, b, size=[1, 1], groups=2) @ layer\noutput y\n");
        row("into a matrix product", "fold-batch-norm",
            "input x: f32[3, 1]\nconst w: f32[1, 2] = [1, 2]\nc = matmul(x, w)\n" + norm + "output y\n",
            "input x: f32[3, 1]\nconst w: f32[1, 2] = [3, 0.5]\n" + folded + "y = matmul(x, w, b)\noutput y\n");
        row("not where the convolution has another reader", "fold-batch-norm", conv + norm + "output y\noutput c\n");
        row("not along another axis", "fold-batch-norm",
            "input x: f32[1, 2, 2]\nconst w: f32[2, 2] = [1, 2, 3, 4]\nc = matmul(x, w)\n" + norm + "output y\n");
    }

    void rewrites()
    {
        QFETCH(QString, pass);
        QFETCH(QString, before);
        QFETCH(QString, after);
        const Graph original = graphOf(before.toStdString());
        const Graph rewritten = runPasses(original, toolbox().choosePasses(pass.toStdString()));
        COMPARE_TEXT(textOf(rewritten), after.toStdString());
        COMPARE_TEXT(differences(runGraph(rewritten), runGraph(original)), "");
        COMPARE_TEXT(textOf(original), before.toStdString());
    }

    void everyStepCanBeUndoneAndRedone()
    {
        const auto analysis = openFile(sourcePath("resources/samples/sample.onnx"));
        std::vector<Pass> passes = toolbox().passes;
        passes.insert(passes.begin(), loweringPass(toolbox().dialects));
        const History history = recordPasses(analysis->source, passes);
        std::vector<std::string> texts;
        Graph graph = history.start();
        for (const Step& step : history.steps()) {
            texts.push_back(textOf(graph));
            graph.redo(step.change);
            QVERIFY(verify(graph).empty());
            QVERIFY(step.reason.ends_with('.') && !step.origin.empty());
        }
        COMPARE_TEXT(textOf(history.passes().front().result), textOf(analysis->canonical));
        COMPARE_TEXT(textOf(graph), textOf(runPasses(analysis->canonical, toolbox().passes)));
        for (size_t position = texts.size(); position-- > 0;) {
            history.move(graph, position + 1, position);
            COMPARE_TEXT(textOf(graph), texts[position]);
            COMPARE_TEXT(textOf(history.at(position)), texts[position]);
        }
    }

    void aFusedNodeRemembersBothOrigins()
    {
        const auto analysis = openFile(sourcePath("resources/samples/sample.onnx"));
        const Graph graph = runPasses(analysis->canonical, toolbox().passes);
        const Node& fused = *graph.producer(variableNamed(graph, "stem_norm").id);
        QCOMPARE(fused.origin,
                 std::vector({findNode(analysis->source, "stem"), findNode(analysis->source, "stem_norm")}));
        QCOMPARE(ModelSnapshot(analysis, graph).windowOrigins(fused), std::vector({fused.origin.front()}));
    }

    void aStepTouchesOnlyItsPatch()
    {
        std::string text = "input v0: f32[4]\n";
        for (int i = 0; i < 3000; ++i)
            text += fmt::format("v{} = {}(v{})\n", i + 1, i == 1500 ? "identity" : "tanh", i);
        const History history = recordPasses(graphOf(text + "output v3000"), toolbox().passes);
        QCOMPARE(history.steps().size(), 1U);
        QCOMPARE(history.steps()[0].change.nodes.size(), 2U);
        QCOMPARE(&history.result().node(NodeId{7}), &history.start().node(NodeId{7}));
    }

    void aRuleThatChangesValuesIsCaught()
    {
        const Graph graph = graphOf("input x: f32[2] i = identity(x) output y = relu(i)");
        const History history = recordPasses(graph, {toolbox().choosePasses("remove-identities")[0],
                                                     replacingRelu(ops::Unary{ops::Unary::Function::Abs})});
        const std::vector<StepCheck> checks =
            checkSteps(history, completeInputs(graph, {{"x", Tensor::of<float>({2}, {-3, 1})}}));
        QCOMPARE(checks.at(0).largestDifference, 0.0);
        QVERIFY(!checks[0].changesResults);
        QCOMPARE(checks.at(1).largestDifference, 3.0);
        QVERIFY(checks[1].changesResults);
    }

    void aStepMayDropTheRoundingOfA16BitLayer()
    {
        const Graph graph = graphOf("input q: f16[9, 64] input k: f16[9, 64] input v: f32[9, 3] "
                                    "a = matmul(q, k, transpose_b=true) b = cast(a, to=f32) w = softmax(b) "
                                    "output y = matmul(w, v)");
        const std::vector<StepCheck> checks =
            checkSteps(recordPasses(graph, toolbox().choosePasses("recognise-attention")), completeInputs(graph, {}));
        QVERIFY(checks.at(0).largestDifference > 1e-4 && !checks[0].changesResults);
    }

    void aStepThatCannotRunIsNotCalledChecked()
    {
        const Graph graph = graphOf("input x: f32[2] u = onnx::Wobble/1(x) i = identity(u) output y = relu(i)");
        const std::vector<StepCheck> checks =
            checkSteps(recordPasses(graph, toolbox().passes), completeInputs(graph, {}));
        QVERIFY(!checks.at(0).largestDifference);
        VERIFY_CONTAINS(checks[0].obstacle, "Wobble");
    }

    void theVerifierStopsARuleThatChangesAShapeOrNeverEnds()
    {
        const Graph graph = graphOf("input x: f32[2, 3, 4] output y = relu(x)");
        VERIFY_CONTAINS(messageOf([&] { runPasses(graph, {replacingRelu(ops::Flatten())}); }),
                        "changed its type or shape");
        VERIFY_CONTAINS(messageOf([&] { runPasses(graph, {replacingRelu(ops::Unary{ops::Unary::Function::Relu})}); }),
                        "never stops");
    }

    void steppingLeavesAMiswiredNodeAlone()
    {
        const Lowered lowered =
            lowerGraph(axir::parse("missing z  a, y = onnx::Relu/14(z)  output y"), toolbox().dialects);
        const History history = recordPasses(lowered.source, {loweringPass(toolbox().dialects)});
        QVERIFY(history.steps().empty());
        VERIFY_CONTAINS(history.result().node(NodeId{1}).problem->cause, "nothing produces");
    }

    void aCallerCanReplaceOneLowering()
    {
        Dialects dialects = toolbox().dialects;
        dialects[0].lowerings["Relu"] = dialects[0].lowerings["Abs"];
        const Graph source = axir::parse("input x: f32[2] output y = onnx::Relu/14(x)");
        VERIFY_CONTAINS(textOf(lowerGraph(source, dialects).canonical), "y = abs(x)");
        VERIFY_CONTAINS(textOf(lowerGraph(source, toolbox().dialects).canonical), "y = relu(x)");
    }
};

QTEST_GUILESS_MAIN(PassesTest)
#include "passes_test.moc"
