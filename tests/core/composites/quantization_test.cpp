#include "core/composites/decompose.h"
#include "core/diagram/labels.h"
#include "core/formats/onnx/onnx.h"
#include "core/ir/low_bit_types.h"
#include "core/model/quantized_variable.h"
#include "core/ops/all.h"
#include "core/support/text.h"
#include "tests/support/answers.h"
#include "tests/support/onnx_fixtures.h"

#include <fmt/ranges.h>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

Answers answersFor(const std::string& name)
{
    const Path stem = sourcePath("tests/data/quantized") / name;
    return {Path(stem) += ".onnx", Path(stem) += ".npz"};
}

int64_t weightBytes(const Graph& graph)
{
    int64_t bytes = 0;
    graph.forEachVariable([&](const Variable& variable) {
        bytes += variable.isConstant && graph.isUsed(variable.id) ? variable.info.value.byteCount() : 0;
    });
    return bytes;
}

std::string operatorsOf(const Graph& graph)
{
    std::set<std::string_view> names;
    graph.forEachNode([&](const Node& node) { names.insert(node.op.name()); });
    return fmt::format("{}", fmt::join(names, " "));
}

std::string labelOf(const ModelSnapshot& snapshot, const std::string& name)
{
    return shapeLabelOf(snapshot, variableNamed(snapshot.graph(), name).id).note;
}

// As onnxruntime's quantizers write a dense layer: statically, with a ReLU left to the range, and dynamically.
const std::string statically = R"(g (float[1, 2] x) => (float[2] y)
    <float xs = {0.5}, int8 xz = {0}, int8[2, 2] w = {1, -2, 3, -4}, float[2] ws = {0.25, 0.5}, float ys = {0.125},
     uint8 yz = {0}, int64[1] flat = {2}> {
    xq = QuantizeLinear (x, xs, xz)   xr = DequantizeLinear (xq, xs, xz)
    wr = DequantizeLinear <axis = 1> (w, ws)
    p = MatMul (xr, wr)
    yq = QuantizeLinear (p, ys, yz)   moved = Reshape (yq, flat)   y = DequantizeLinear (moved, ys, yz) })";
const std::string dynamically = R"(g (float[1, 2] x) => (float[1, 2] y)
    <int8[2, 2] w = {1, -2, 3, -4}, float ws = {0.25}, int8 wz = {1}> {
    xq, xs, xz = DynamicQuantizeLinear (x)
    p = MatMulInteger (xq, w, xz, wz)   real = Cast <to = 1> (p)   s = Mul (xs, ws)   y = Mul (real, s) })";

} // namespace

class QuantizationTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    std::shared_ptr<const Analysis> open(const std::string& text) const
    {
        return openFile(writeModel(scratch_, onnxModel(text)));
    }

private Q_SLOTS:
    void operatorsGiveOnnxruntimesAnswers_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"linear_operators", "integer_layers", "packed_weights", "low_bit_types"})
            QTest::newRow(name) << name;
    }

    void operatorsGiveOnnxruntimesAnswers()
    {
        QFETCH(QString, name);
        const Answers answers = answersFor(name.toStdString());
        const Graph& graph = answers.analysis().canonical;
        COMPARE_TEXT(answers.wrongIn(graph), "");
        COMPARE_TEXT(answers.wrongIn(runPasses(graph, toolbox().passes)), "");
        COMPARE_TEXT(answers.wrongAfterExport("onnx", toolbox().passes), "");
        COMPARE_TEXT(answers.wrongAfterExport("axir"), "");
    }

    void exportedCodeComputesTheSame()
    {
        for (const std::string& text : {statically, dynamically}) {
            const Graph graph = open(text)->canonical;
            COMPARE_TEXT(differences(runInNode(graph), runGraph(graph)), "");
        }
        const Graph packed = answersFor("packed_weights").analysis().canonical;
        const NamedTensors ids{{"x1", Tensor::of<int64_t>({2, 2}, {4, 0, 2, 2})}};
        COMPARE_TEXT(differences(runInNode(packed, ids), runGraph(packed, ids)), "");
    }

    /// The scales' factor is exactly a half, so each odd sum is a tie, which goes to the even level.
    void exportedCodeSumsStoredNumbersExactly()
    {
        const Graph graph = open(R"(g (uint8[64, 3] x) => (uint8[64, 1] y)
            <float s = {0.1}, uint8 z = {0}, uint8[3, 1] w = {1, 3, 5}, float ys = {0.020000001415610313}> {
            y = QLinearMatMul (x, s, z, w, s, z, ys, z) })")
                                ->canonical;
        Dims rows;
        Dims levels;
        for (int row = 0; row < 64; ++row) {
            rows.insert(rows.end(), {row, 7, 4});
            levels.push_back(std::lrint((row + 41) / 2.0));
        }
        const Tensor x = Tensor::of({64, 3}, rows).cast(ElementType::UInt8);
        COMPARE_TEXT(differences(runInNode(graph, {{"x", x}}), {Tensor::of({64, 1}, levels).cast(ElementType::UInt8)}),
                     "");
    }

    void anUnsignedNumberBelowItsZeroPointIsNegative()
    {
        for (const char* type : {"u8", "u32", "u64"}) {
            const Graph graph =
                graphOf(fmt::format("const x: {0}[2] = [1, 7] const z: {0}[] = [3] const s: f32[] = [0.5] "
                                    "output y = dequantize(x, s, z, to=f32)",
                                    type));
            QCOMPARE(runGraph(decomposed(graph, isOneOf<ops::Binary, ops::Cast>), {}).front().reals(),
                     std::vector<double>({-1, 2}));
        }
    }

    /// The types that onnxruntime can't cast, with the values of ONNX's specification.
    void lowBitTypesRoundAndSaturate()
    {
        const auto through = [](ElementType type, const std::vector<double>& values) {
            return fmt::format("{}", fmt::join(Tensor::of({std::ssize(values)}, values).cast(type).reals(), " "));
        };
        COMPARE_TEXT(through(ElementType::Float4E2M1, {0.25, 0.3, 0.75, 1.25, 2.5, 3.5, 5, 5.1, -100}),
                     "0 0.5 1 1 2 4 4 6 -6");
        COMPARE_TEXT(through(ElementType::Float8E8M0, {1, 1.1, 0.25, 3, NAN}), "1 2 0.25 4 nan");
        COMPARE_TEXT(through(ElementType::Int2, {-2, -1, 0, 1, 2}), "-2 -1 0 1 -2");
        QCOMPARE(limitsOf(ElementType::Float8E4M3FNUZ), std::pair(-240.0, 240.0));
    }

    void passesKeepWeightsQuantized()
    {
        for (const std::string& text : {statically, dynamically}) {
            const Graph graph = open(text)->canonical;
            const Graph optimized = runPasses(graph, toolbox().passes);
            QCOMPARE(variableNamed(optimized, "w").info.type, ElementType::Int8);
            QVERIFY(weightBytes(optimized) <= weightBytes(graph));
        }
        const Graph cast = graphOf("const w: i8[100] = base64 \"" + std::string(134, 'A') +
                                   "==\" input x: f32[100] r = cast(w, to=f32) output y = mul(x, r)");
        QCOMPARE(weightBytes(runPasses(cast, toolbox().passes)), 100);
    }

    void integerLayersAreWrittenAsSuch()
    {
        onnx_format::writeCanonical(runPasses(open(dynamically)->canonical, toolbox().passes), scratch_ / "out.onnx");
        COMPARE_TEXT(operatorsOf(openFile(scratch_ / "out.onnx")->source),
                     "Cast DynamicQuantizeLinear MatMulInteger Mul");
    }

    void quantizationCanBeRemoved()
    {
        const auto removed = [&](const std::string& text) {
            return runPasses(open(text)->canonical, toolbox().choosePasses("remove-quantization"));
        };
        const NamedTensors x{{"x", Tensor::of<float>({1, 2}, {0.3F, 0.1F})}};
        // The weights are [[0.25, -1], [0.75, -2]], and the output's range starts at 0.
        COMPARE_TEXT(operatorsOf(removed(statically)), "clip matmul reshape");
        COMPARE_TEXT(differences(runGraph(removed(statically), x)[0], Tensor::of<float>({2}, {0.15F, 0})), "");
        // The weights are [[0, -0.75], [0.5, -1.25]].
        COMPARE_TEXT(operatorsOf(removed(dynamically)), "matmul");
        COMPARE_TEXT(differences(runGraph(removed(dynamically), x)[0], Tensor::of<float>({1, 2}, {0.05F, -0.35F})), "");
    }

    void edgesShowTheirQuantization()
    {
        const ModelSnapshot fixed(open(statically));
        COMPARE_TEXT(labelOf(fixed, "xq"), "int8  scale 0.5  zero 0  [-64 to 63.5]");
        COMPARE_TEXT(labelOf(fixed, "moved"), "uint8  scale 0.125  zero 0  [0 to 31.88]");
        VERIFY_CONTAINS(labelOf(fixed, "w"), "int8  scale ");
        const auto details = QuantizedVariable::find(fixed, variableNamed(fixed.graph(), "w").id)->details();
        VERIFY_CONTAINS(details[1].second, "0.25 to 0.5");
        COMPARE_TEXT(details[3].second, "-64 to 63.5");
        COMPARE_TEXT(labelOf(fixed, "p"), "");

        const ModelSnapshot dynamic(open(dynamically));
        COMPARE_TEXT(labelOf(dynamic, "xq"), "uint8  scale computed");
        COMPARE_TEXT(labelOf(dynamic, "w"), "int8  scale 0.25  zero 1  [-32.25 to 31.5]");

        const ModelSnapshot packed(openFile(sourcePath("tests/data/quantized/packed_weights.onnx")));
        VERIFY_CONTAINS(labelOf(packed, "w0"), "packed uint2  scale per 16 along ");
    }

    void aQuantizedLayersWeightsHaveTheirRoles()
    {
        const ModelSnapshot snapshot(openFile(sourcePath("tests/data/quantized/linear_operators.onnx")));
        const Node& layer = *snapshot.graph().producer(variableNamed(snapshot.graph(), "QLinearConv_0").id);
        COMPARE_TEXT(snapshot.roleOfInput(layer, 3), "weights");
        COMPARE_TEXT(snapshot.roleOfInput(layer, 8), "bias");
    }

    void aConversionThatDoesNotSaturateIsNotGuessed()
    {
        const auto analysis = openFile(writeModel(
            scratch_,
            onnxModel("g (float[2] x) => (float[2] y) { n = Cast <to = 17, saturate = 0> (x) y = Cast <to = 1> (n) }",
                      19)));
        VERIFY_CONTAINS(messageOf([&] { runGraph(analysis->canonical); }), "doesn't saturate");
    }
};

QTEST_GUILESS_MAIN(QuantizationTest)
#include "quantization_test.moc"
