#include "core/composites/decompose.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/ir/verifier.h"
#include "core/model/export.h"
#include "core/support/text.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

const std::string symbolicAttention = "input q: f32[batch, 4, seq, 8] input k: f32[batch, 2, past, 8] "
                                      "input v: f32[batch, 2, past, 6] "
                                      "y, w = attention(q, k, v, causal=true, groups=2) output y output w";

Graph whollyDecomposed(const Graph& graph)
{
    return decomposed(graph, isOneOf<>);
}

std::set<std::string_view> operatorsIn(const Graph& graph)
{
    std::set<std::string_view> names;
    graph.forEachNode([&](const Node& node) { names.insert(node.op.name()); });
    return names;
}

/// Uneven values for inputs whose symbols are bound.
NamedTensors inputsFor(const Graph& graph, const SymbolValues& symbols)
{
    NamedTensors inputs;
    for (const VariableId id : graph.body().inputs) {
        Dims dims;
        for (const Extent& extent : graph.info(id).shape.value())
            dims.push_back(extent.substituted(symbols).number());
        std::vector<double> values(static_cast<size_t>(elementCount(dims)));
        for (size_t i = 0; i < values.size(); ++i)
            values[i] = 3 * std::sin(static_cast<double>(i * i + inputs.size()));
        inputs[graph.variable(id).name] = Tensor::of(dims, values).cast(graph.info(id).type);
    }
    return inputs;
}

} // namespace

class CompositesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void attentionAgreesWithTheFrameworks_data()
    {
        QTest::addColumn<QString>("target");
        for (const char* target : {"interpreter", "axir", "onnx", "nnef", "keras", "fallback"})
            QTest::newRow(target) << target;
    }

    void attentionAgreesWithTheFrameworks()
    {
        QFETCH(QString, target);
        const Path folder = sourcePath("tests/data/attention");
        Graph graph = openFile(folder / "model.axir")->canonical;
        const NamedTensors inputs = readTensors(folder / "inputs.npz");
        std::vector<Tensor> expected;
        for (const Body::Output& output : graph.body().outputs)
            expected.push_back(readTensor(folder / "outputs.npz", output.name));
        const Scratch scratch;
        const auto format = std::ranges::find(toolbox().targets, target.toStdString(), &Target::name);
        if (format != toolbox().targets.end() && !format->isCode) {
            writeLowered(graph, *format, {}, scratch / ("written" + format->extension));
            graph = openFile(scratch / ("written" + format->extension))->canonical;
            QCOMPARE(operatorsIn(graph).contains("attention"), target == "axir");
        }
        COMPARE_TEXT(differences(target == "fallback" ? runInNode(graph, inputs) : runGraph(graph, inputs), expected),
                     "");
    }

    void aCompositeHasShapesAxesAndACost()
    {
        const Graph graph = graphOf(symbolicAttention);
        COMPARE_TEXT(shapeOf(graph, "y"), "batch×4×seq×6");
        COMPARE_TEXT(shapeOf(graph, "w"), "batch×4×seq×past");
        const Variable& y = variableNamed(graph, "y");
        const Order order = AxisNames(graph).of(y.id);
        COMPARE_TEXT(order.toString(), "N,heads,Tq,size");
        const Node& node = graph.node(y.producer);
        const Extent cost = node.op.multiplyAdds(graph.operands(node), y.info.shape.value());
        QCOMPARE(cost.substituted({{"batch", 2}, {"seq", 3}, {"past", 5}}).number(), 2 * 4 * 3 * 5 * (8 + 6));
    }

    void aCompositeSaysWhatDoesNotFit()
    {
        const auto problemOf = [](const std::string& key, const std::string& attributes) {
            const Graph graph = graphOf("input q: f32[1, 4, 3, 8] input k: " + key + " output y = attention(q, k, k" +
                                        attributes + ")");
            const auto& problem = graph.producer(variableNamed(graph, "y").id)->problem;
            return problem ? problem->cause : shapeOf(graph, "y");
        };
        VERIFY_CONTAINS(problemOf("f32[1, 4, 3, 7]", ""), "expects 7 features");
        VERIFY_CONTAINS(problemOf("f32[1, 3, 3, 8]", ", groups=2"), "has 4 heads");
        VERIFY_CONTAINS(problemOf("f32[8]", ""), "at least two axes");
        COMPARE_TEXT(problemOf("f32", ""), "unknown");
    }

    void agreesWithTheKernel_data()
    {
        QTest::addColumn<QString>("text");
        const QString operands = "input x: f32[n, 4, h, 6] input v: f32[4] input pair: f32[2] input row: f32[6] ";
        for (const char* call :
             {"y = group_norm(x, v, v)", "y = group_norm(x, v, v, groups=2)", "y = group_norm(x, pair, pair, groups=2)",
              "y = layer_norm(x, row, row)", "_, y, _ = rms_norm(x, row)", "_, _, y = layer_norm(x, row)",
              "s = abs(v) y = batch_norm(x, v, v, v, s)", "y = log_softmax(x, axis=1)",
              "y = local_response_norm(x, size=2, alpha=0.5)", "y = depth_to_space(x, size=2)",
              "y = depth_to_space(x, size=2, channel_major=true)", "y = space_to_depth(x, size=2)",
              "y = space_to_depth(x, size=2, channel_major=true)", "y = triangle(x, upper=false)",
              "y = quantize(x, v, to=i8)", "y = prelu(x, row)", "y = gelu(x)",
              "const a: i64[1] = [1] y = reduce_log_sum_exp(x, a, keep_axes=false)",
              "y = tensordot(x, v, axes_a=[1], axes_b=[0])"})
            QTest::newRow(call) << operands + call + " output y";
        QTest::newRow("pool") << "input x: f32[n, 4, 2, 6] output y = global_lp_pool(x, power=3)";
        QTest::newRow("attention") << "input q: f32[n, 4, h, 2] input k: f32[n, 2, h, 2] "
                                      "output y = attention(q, k, k, causal=true, groups=2)";
        QTest::newRow("lstm") << "input x: f32[n, 3, 4] input w: f32[2, 8, 4] input r: f32[2, 8, 2] "
                                 "input b: f32[2, 16] y, h, c = lstm(x, w, r, b, direction=bidirectional, "
                                 "batch_first=true) output y output h output c";
    }

    /// With symbols, and where those are 0.
    void agreesWithTheKernel()
    {
        QFETCH(QString, text);
        const Graph graph = graphOf(text.toStdString());
        const Graph parts = whollyDecomposed(graph);
        QVERIFY(!operatorsIn(parts).contains(graph.producer(variableNamed(graph, "y").id)->op.name()));
        COMPARE_TEXT(join(verify(parts), "; "), "");
        for (const SymbolValues& symbols :
             {SymbolValues{{"n", 2}, {"h", 4}}, {{"n", 0}, {"h", 4}}, {{"n", 2}, {"h", 0}}}) {
            const NamedTensors inputs = inputsFor(graph, symbols);
            COMPARE_TEXT(differences(runGraph(parts, inputs), runGraph(graph, inputs)), "");
        }
    }

    void aNodeThatCannotBeDecomposedSaysWhy()
    {
        const Graph graph = whollyDecomposed(
            graphOf("input x: f32[T, 1, 4] input w: f32[1, 2, 4] input r: f32[1, 2, 2] output y = rnn(x, w, r)"));
        VERIFY_CONTAINS(messageOf([&] { runGraph(graph); }), "1 to 4096 steps, not T");
    }
};

QTEST_GUILESS_MAIN(CompositesTest)
#include "composites_test.moc"
