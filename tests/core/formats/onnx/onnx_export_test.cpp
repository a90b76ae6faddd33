#include "core/edits/edit_text.h"
#include "core/formats/onnx/onnx.h"
#include "core/model/saving.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include <cmath>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// The newest that the ONNX library of Debian 12 can check.
constexpr int64_t newestCheckedOpset = 17;

std::string typesOfNodes(const onnx::ModelProto& model)
{
    return join(model.graph().node(), " ", [](const onnx::NodeProto& node) { return node.op_type(); });
}

/// What ONNX's checker and its strict inference object to.
std::string objectionTo(onnx::ModelProto model)
{
    try {
        onnx::checker::check_model(model);
        onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), {true, 1});
    } catch (const std::exception& error) {
        return error.what();
    }
    return {};
}

} // namespace

class OnnxExportTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    onnx::ModelProto exported(const Graph& graph, int64_t opset = 0) const
    {
        onnx_format::writeCanonical(graph, scratch_ / "written.onnx", {opset});
        return readModel(scratch_ / "written.onnx");
    }
    std::vector<Tensor> resultsOfExport(const NamedTensors& given = {}) const
    {
        return runGraph(openFile(scratch_ / "written.onnx")->canonical, given);
    }

private Q_SLOTS:
    void passesKeepTheInputsAndOutputs()
    {
        const onnx::ModelProto model = onnxModel(R"(g (float[b, t] x, int32[u] unused, float[b, t] w) => (
                int64[2, first] y1, int64[2, second] y2, float[b, t] w, float[rows, columns] same) {
            y1 = NonZero (x)
            y2 = NonZero (x)
            same = Identity (x) })");
        const auto endsOf = [](const onnx::ModelProto& each) {
            const auto spell = [](const onnx::ValueInfoProto& end) { return end.ShortDebugString(); };
            return join(each.graph().input(), "\n", spell) + "\n" + join(each.graph().output(), "\n", spell);
        };
        const Graph optimized = runPasses(openFile(writeModel(scratch_, model))->canonical, toolbox().passes);
        QCOMPARE(optimized.nodeCount(), 1U);
        COMPARE_TEXT(endsOf(exported(optimized)), endsOf(model));
    }

    void aComputedExtentOfZeroStaysZero()
    {
        exported(graphOf(
            "input x: f32[n, t]  input z: f32[t, n]  s = shape(z)  output y = reshape(x, s, literal_zero=true)"));
        const NamedTensors empty{{"x", Tensor(ElementType::Float32, {3, 0})},
                                 {"z", Tensor(ElementType::Float32, {0, 3})}};
        QCOMPARE(resultsOfExport(empty)[0].dims(), Dims({0, 3}));
    }

    void columnsOfAnEmptyBatchKeepTheirShape()
    {
        for (const std::string channels : {"2", "c"}) {
            const Graph graph =
                graphOf("input x: f32[n, " + channels + ", 4, 5] output y = im2col(x, size=[2, 3], after=[1, 0])");
            COMPARE_TEXT(objectionTo(exported(graph, 13)), "");
            QCOMPARE(resultsOfExport({{"x", Tensor(ElementType::Float32, {0, 2, 4, 5})}})[0].dims(), Dims({0, 12, 12}));
            const NamedTensors given{{"x", randomTensor(ElementType::Float32, {3, 2, 4, 5}, 1)}};
            COMPARE_TEXT(differences(resultsOfExport(given), runGraph(graph, given)), "");
        }
    }

    /// onnxruntime's optimizer moves the transposes, and then refuses sizes for only some axes.
    void aResizeBetweenTransposesStatesAllSizes()
    {
        const Graph graph = graphOf("input x: f32[1, 3, 4, 2] const s: i64[2] = [5, 7] "
                                    "output y = resize(x, _, _, s, axes=[1, 2], method=cubic, arithmetic=onnxruntime)");
        const onnx::ModelProto model = exported(graph);
        COMPARE_TEXT(typesOfNodes(model), "Transpose Resize Transpose");
        QVERIFY(model.ShortDebugString().find("axes") == std::string::npos);
        COMPARE_TEXT(differences(resultsOfExport(), runGraph(graph)), "");
    }

    /// ONNX's GroupNormalization reshapes with -1.
    void groupsOfAnEmptyBatchAreNormalized()
    {
        const Graph graph = graphOf("input x: f32[n, 4, h] input v: f32[4] output y = group_norm(x, v, v, groups=2)");
        for (const int64_t opset : {13, 21}) {
            QVERIFY(typesOfNodes(exported(graph, opset)).find("GroupNormalization") == std::string::npos);
            for (const Dims& dims : {Dims{0, 4, 3}, Dims{2, 4, 0}})
                QCOMPARE(resultsOfExport({{"x", Tensor(ElementType::Float32, dims)}}).front().dims(), dims);
        }
    }

    /// onnxruntime's LayerNormalization and ONNX's GroupNormalization subtract the squared mean from the mean square.
    void aLargeMeanDoesNotCancel()
    {
        const std::string inputs = "input x: f32[2, 4] input v: f32[4] input w: f32[4, 4] m = matmul(x, w) ";
        const Graph graph = graphOf(inputs + "s = add(x, m) y, mean = layer_norm(s, v) output y output mean");
        COMPARE_TEXT(typesOfNodes(exported(graph)), "MatMul Add ReduceMean Sub LayerNormalization Add");
        COMPARE_TEXT(differences(resultsOfExport(), runGraph(graph)), "");
        const onnx::ModelProto groups = exported(graphOf(inputs + "output y = group_norm(m, v, v, groups=2)"));
        VERIFY_CONTAINS(groups.ShortDebugString(), R"(name: "stash_type" i: 11)");
    }

    void attentionIsNativeWhereOnnxruntimeIsRight_data()
    {
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("types");
        const auto row = [](const char* name, const char* call, const char* types) {
            QTest::newRow(name) << call << types;
        };
        row("groups", "attention(q, k2, k2, groups=2)", "Attention");
        row("causal", "attention(q, k, k, causal=true, scale=0.3)", "Attention");
        row("a lone causal query", "attention(one, k, k, causal=true)", "Attention");
        row("zeros without a key", "attention(q, k, k, seen)", "Attention Where");
        row("the mean without a key", "attention(q, k, k, seen, masked_score=-1e9)", "Attention");
        row("a mask for all queries", "attention(q, k, k, bias, guard=none)", "Expand Attention");
        row("steps first", "attention(k, k2, k2, steps_first=true)", "Reshape Reshape Attention Reshape");
        row("a mild mask", "attention(q, k, k, seen, masked_score=-2)", "");
        row("a cap and a mask", "attention(q, k, k, bias, softcap=2)", "");
        row("a negative scale", "attention(q, k, k, scale=-1)", "");
        row("rotation", "rotary_embedding(q, half, half)", "Expand RotaryEmbedding");
        row("each angle twice", "rotary_embedding(q, twice, twice, per_channel=true)",
            "Concat Slice Expand RotaryEmbedding");
        row("twice, but not in pairs", "rotary_embedding(q, twice, twice, per_channel=true, interleaved=true)", "");
    }

    /// No types stand for a node that is written out.
    void attentionIsNativeWhereOnnxruntimeIsRight()
    {
        QFETCH(QString, call);
        QFETCH(QString, types);
        const Graph graph = graphOf(R"(
            input q: f32[2, 4, 2, 4] input one: f32[2, 4, 1, 4] input k: f32[2, 4, 3, 4] input k2: f32[2, 2, 3, 4]
            input bias: f32[2, 1, 1, 3] const seen: bool[2, 3] = [0, 0, 0, 1, 0, 1] input half: f32[2, 2] )" +
                                    std::string(call.contains("twice") ? "twice = concat(half, half, axis=1) " : "") +
                                    "output y = " + call.toStdString());
        for (const int64_t opset : {22, 23}) {
            const QString written = QString::fromStdString(typesOfNodes(exported(graph, opset)));
            if (opset == 23 && !types.isEmpty())
                QCOMPARE(written, types);
            else
                QVERIFY(!written.contains("Attention") && !written.contains("Rotary"));
            COMPARE_TEXT(differences(resultsOfExport(), runGraph(graph)), "");
        }
    }

    /// tests/peers/large_means.py runs such exports in onnxruntime.
    void onlyWeightsThatCanGiveALargeMeanCostNodes()
    {
        const auto isCentred = [&](const std::string& source) {
            const Graph graph = graphOf(
                "input x: f32[3, 3] input ids: i64[3] const v: f32[3] = [1, 1, 1] const small: f32[3] = [0.1, -0.2, 0] "
                "const large: f32[3] = [900, 901, 899] const one: f32[] = [1] const zero: u8[] = [128] "
                "const mixed: f32[3, 3] = [1, -2, 0, 3, 1, -1, -2, 0, 2] "
                "const shares: f32[3, 3] = [0.8, 0.1, 0.1, 0.1, 0.7, 0.2, 0.1, 0.2, 0.7] "
                "const bytes: u8[3, 3] = [129, 126, 128, 131, 129, 127, 126, 128, 130] m = matmul(x, mixed, small) " +
                source + " output y = layer_norm(h, v)");
            return typesOfNodes(exported(graph)).find("ReduceMean") != std::string::npos;
        };
        for (const char* source :
             {"h = relu(m)", "r = gather(bytes, ids) h = dequantize(r, one, zero, to=f32)", "h = mul(m, large)",
              "h = gather(mixed, ids)", "n = layer_norm(m, v, small) h = add(n, m)",
              "w = dequantize(bytes, one, zero, to=f32) h = matmul(x, w)", "h = batch_norm(m, v, small, small, v)"})
            QVERIFY2(!isCentred(source), source);
        for (const char* source :
             {"h = matmul(x, shares)", "h = matmul(x, mixed, large)", "h = add(m, large)", "h = add(m, one)",
              "h = sigmoid(m)", "h = transpose(m, from=[1, 0])", "h = layer_norm(m, v, large)",
              "t = add(mixed, large) h = gather(t, ids)", "w = dequantize(bytes, one, to=f32) h = matmul(x, w)",
              "h = batch_norm(m, v, large, small, v)", "h = cast(ids, to=f32)"})
            QVERIFY2(isCentred(source), source);
    }

    void whatOnnxLacksIsValidAndExact_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<std::vector<double>>("expected");
        const auto row = [](const char* name, const char* text, const std::vector<double>& expected) {
            QTest::newRow(name) << text << expected;
        };
        row("argmax of bool", "const x: bool[3] = [0, 1, 1] output y = arg_max(x)", {1});
        row("select of bool", "const c: bool[2] = [0, 1] n = not(c) output y = select(c, c, n)", {1, 1});
        row("logic of numbers", "const x: f32[2] = [0, 0.5] n = not(x) output y = or(n, n)", {1, 0});
        row("int8 wraps", "const x: i8[2] = [100, -3] s = add(x, x) output y = relu(s)", {0, 0});
        row("sum of uint8", "const x: u8[2] = [200, 100] output y = reduce_sum(x)", {44});
        row("bfloat16", "const x: bf16[2] = [-1.5, 3] output y = leaky_relu(x, alpha=0.5)", {-0.75, 3});
        row("float64", "const x: f64[2] = [-1e-12, 2] output y = elu(x, alpha=1)", {std::expm1(-1e-12), 2});
        row("narrow indices", "const x: f32[2] = [5, 7] const i: u8[1] = [1] output y = gather(x, i)", {7});
        row("real modulo", "const a: f32[3] = [1e9, -7, 7] const b: f32[3] = [7, 3, -3] output y = mod(a, b)",
            {6, 2, -2});
        row("signed shift", "const a: i32[3] = [-7, 7, -1] const b: i32[3] = [1, 1, 31] output y = shift_right(a, b)",
            {-4, 3, -1});
        row("shift into the sign", "const a: i8[2] = [-3, 1] const b: i8[2] = [2, 7] output y = shift_left(a, b)",
            {-12, -128});
        row("bits", "const a: i16[2] = [-2, 12] const b: i16[2] = [5, 10] x = bit_xor(a, b) output y = bit_not(x)",
            {4, -7});
        row("triangle", "const x: i32[2, 2] = [1, 2, 3, 4] output y = triangle(x)", {1, 2, 0, 4});
        row("quantize to 16 bits",
            "const x: f32[2] = [1.25, 1e6] const s: f32[] = [0.5] output y = quantize(x, s, to=i16)", {2, 32767});
        row("normalize in 16 bits", "const x: f16[2] = [-300, 300] const s: f16[2] = [1, 2] output y = rms_norm(x, s)",
            {-1, 2});
    }

    void whatOnnxLacksIsValidAndExact()
    {
        QFETCH(QString, text);
        QFETCH(std::vector<double>, expected);
        for (const int64_t opset : {onnx_format::oldestWrittenOpset, newestCheckedOpset}) {
            COMPARE_TEXT(objectionTo(exported(graphOf(text.toStdString()), opset)), "");
            const Tensor result = resultsOfExport().front().as<double>();
            COMPARE_TEXT(differences(result, Tensor::of(result.dims(), expected), 1e-14, 0), "");
        }
    }

    void formulasKeepTheirRelativeAccuracy()
    {
        const std::vector<double> points{-0.9, -1e-5, -1e-20, 0, 1e-10, 1e-3, 0.5, 3, 9};
        using Function = double (*)(double);
        for (const auto& [name, function] :
             std::map<std::string, Function>{{"expm1", std::expm1}, {"log1p", std::log1p}, {"erfc", std::erfc}}) {
            for (const auto& [type, tolerance] : {std::pair("f32", 1e-5), {"f64", 1e-11}}) {
                COMPARE_TEXT(
                    objectionTo(exported(graphOf(fmt::format("input x: {}[9] output y = {}(x)", type, name)), 13)), "");
                std::vector<double> expected;
                std::ranges::transform(points, std::back_inserter(expected), function);
                const Tensor result = resultsOfExport({{"x", Tensor::of({9}, points)}}).front().as<double>();
                COMPARE_TEXT(differences(result, Tensor::of({9}, expected), tolerance, 0), "");
            }
        }
    }

    void aRecurrentLayerWithOtherActivationsIsScanned()
    {
        const Graph graph = graphOf(R"(
            input x: f32[batch, steps, 3] input w: f32[2, 8, 3] input r: f32[2, 8, 2] input b: f32[2, 16]
            input lengths: i32[batch] input p: f32[2, 6]
            y, h, c = lstm(x, w, r, b, lengths, _, _, p, direction=bidirectional, batch_first=true,
                           activations=[sigmoid, selu, selu, sigmoid, gelu, tanh], alphas=[0, 1.5, 1.5], betas=[0, 1.1, 1.1])
            output y output h output c)");
        const onnx::ModelProto model = exported(graph, 13);
        COMPARE_TEXT(objectionTo(model), "");
        QVERIFY(typesOfNodes(model).find("LSTM") == std::string::npos);
        const NamedTensors given{{"x", randomTensor(ElementType::Float32, {3, 4, 3}, 1)},
                                 {"lengths", Tensor::list({4, 0, 2})}};
        COMPARE_TEXT(differences(resultsOfExport(given), runGraph(graph, given)), "");
    }

    void anUnknownOperatorKeepsItsQuantizedNeighboursInTheirOpset()
    {
        const auto analysis = openFile(writeModel(
            scratch_, onnxModel(R"(g (float[2, 2] x, float s, uint8 z, string[2] w) => (float[2, 2] y, string[2] v) {
            q = QuantizeLinear (x, s, z)
            y = DequantizeLinear (q, s, z)
            v = StringNormalizer (w) })")));
        const onnx::ModelProto model = exported(analysis->canonical);
        COMPARE_TEXT(objectionTo(model), "");
        COMPARE_TEXT(typesOfNodes(model), "QuantizeLinear DequantizeLinear StringNormalizer");
    }

    void whatCannotBeValidAndExactIsRefused()
    {
        const auto refusal = [&](const std::string& text) { return messageOf([&] { exported(graphOf(text)); }); };
        VERIFY_CONTAINS(refusal("input x: f64[2] output y = atan(x)"), "no Atan for float64");
        VERIFY_CONTAINS(refusal("input x: f32 output y = relu(x)"), "must state its rank");
    }

    void windowsThatRuntimesGetWrongAreAvoided_data()
    {
        QTest::addColumn<int>("opset");
        QTest::addColumn<QString>("node");
        QTest::addColumn<QString>("edit");
        QTest::addColumn<QString>("avoided");
        const QString average = "AveragePool <kernel_shape = [3, 3], strides = [2, 2], count_include_pad = 1";
        QTest::newRow("uneven padding") << 19 << average + ">" << "padding=0:2,0:2" << "pads";
        QTest::newRow("uneven pads") << 19 << average + ">" << "pads=0,0,2,2" << "pads";
        QTest::newRow("uneven SAME") << 19 << average + ">" << "padding=same-upper" << "auto_pad";
        QTest::newRow("ceil mode") << 17 << average + ", pads = [1, 1, 1, 1]>" << "ceil_mode=1" << "count_include_pad";
        QTest::newRow("ceil mode without padding") << 17 << average + ">" << "ceil_mode=1" << "count_include_pad";
        const QString same = "MaxPool <kernel_shape = [2, 2], auto_pad = \"SAME_UPPER\">";
        QTest::newRow("dilated SAME") << 17 << same << "dilations=2,2" << "auto_pad";
        QTest::newRow("SAME that skips cells") << 17 << same << "stride=4,4" << "auto_pad";
        QTest::newRow("wide padding") << 17 << "MaxPool <kernel_shape = [2, 2]>" << "pads=2,0,0,0" << "pads";
    }

    void windowsThatRuntimesGetWrongAreAvoided()
    {
        QFETCH(int, opset);
        QFETCH(QString, node);
        QFETCH(QString, edit);
        QFETCH(QString, avoided);
        const auto unedited = openFile(writeModel(
            scratch_,
            onnxModel("g (float[1, 1, 7, 8] x) => (float[n, c, h, w] p) { p = " + node.toStdString() + " (x) }",
                      opset)));
        const auto edited =
            withEdits(unedited, parseEdits(unedited->source, "p." + edit.toStdString()), toolbox().dialects);
        for (const bool saves : {true, false}) {
            if (saves)
                saveModel(*edited, scratch_ / "written.onnx");
            else
                exported(edited->canonical, opset);
            COMPARE_TEXT(differences(resultsOfExport(), runGraph(edited->canonical)), "");
            const Graph written = openFile(scratch_ / "written.onnx")->source;
            const AttributeValue* value = nullptr;
            written.forEachNode([&](const Node& each) {
                if (each.op.name().ends_with("Pool"))
                    value = findAttribute(each.op.as<SourceOperator>()->values, avoided.toStdString());
                if (each.op.name() == "Pad")
                    QVERIFY(std::signbit(written.constant(each.input(2))->reals()[0]));
            });
            const std::vector<AttributeValue> harmless{int64_t{0}, Dims(4, 0), std::string("VALID")};
            QVERIFY(value == nullptr || std::ranges::count(harmless, *value) > 0);
        }
    }
};

QTEST_GUILESS_MAIN(OnnxExportTest)
#include "onnx_export_test.moc"
