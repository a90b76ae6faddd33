#include "core/formats/onnx/export/operand_types.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <algorithm>
#include <array>
#include <map>

namespace axiscope::onnx_format {
namespace {

struct TypeRule {
    std::string_view operators;
    /// A letter for each operand, of which the last repeats: T for the type that the operator computes in, b for bool,
    /// i for int32, l for int64, x for either of those two, f for float32, and ? for any.
    std::string_view inputs = "T";
    std::string_view outputs = "T";
    /// What T may be, or empty for anything. "(u64)" marks an operator whose results have the same bits in int64.
    std::string_view types;
    /// From this opset on, the row replaces the operator's earlier one.
    int64_t since = 1;
};

// As of onnxruntime 1.24, which runs float16 wherever the schema allows it and a float32 kernel exists.
// tests/peers/onnx_exports.py checks the table. Operators that only move values of any type are left out.
// clang-format off
constexpr auto typeRules = std::to_array<TypeRule>({
    {"Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sinh Tan Erf Elu Selu Gelu Mish HardSigmoid HardSwish LeakyRelu PRelu "
     "ThresholdedRelu Softplus Softsign Conv ConvTranspose AveragePool LpPool GlobalAveragePool GlobalMaxPool "
     "GlobalLpPool LRN InstanceNormalization GroupNormalization", "T", "T", "f16 f32"},
    {"Ceil Floor Round Exp Log Sqrt Reciprocal Sin Tanh Relu Softmax LogSoftmax Gemm BatchNormalization "
     "RMSNormalization", "T", "T", "f16 f32 f64"},
    {"Relu", "T", "T", "f16 f32 f64 i8 i32", 14},
    // The optimizer would turn x·Sigmoid(x) into an operator that has no float64 kernel.
    {"Sigmoid", "T", "T", "f16 f32"},
    {"Celu", "T", "T", "f32"},
    {"IsNaN", "T", "b", "f16 f32 f64"},
    {"IsInf", "T", "b", "f32 f64"},
    {"Abs Sign Mod", "T", "T", "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"},
    {"Neg", "T", "T", "f16 f32 f64 i8 i16 i32 i64 (u64)"},
    {"Add Sub Mul Div MatMul", "T", "T", "f16 f32 f64 i32 i64 u32 u64"},
    {"Add Sub Mul Div", "T", "T", "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64", 14},
    {"Pow Einsum", "T", "T", "f16 f32 f64 i32 i64 (u64)"},
    {"Min Max Clip", "T", "T", "f16 f32 f64 i8 i32 i64 u8 u32 u64"},
    {"Equal", "T", "b", "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool"},
    {"Less LessOrEqual Greater GreaterOrEqual", "T", "b", "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"},
    {"Not And Or Xor", "b", "b"},
    {"BitwiseNot BitwiseAnd BitwiseOr BitwiseXor", "T", "T", "i8 i16 i32 i64 u8 u16 u32 u64"},
    {"BitShift", "T", "T", "u8 u32 u64"},
    {"Where", "bT", "T", "f16 f32 f64 i32 i64 u8 (u64)"},
    {"ReduceSum ReduceProd ReduceSumSquare", "Tl", "T", "f16 f32 f64 i32 i64 (u64)"},
    {"ReduceMean ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp", "Tl", "T", "f16 f32 f64 i32 i64"},
    {"ReduceMin ReduceMax", "Tl", "T", "f16 f32 f64 i8 i32 i64 u8"},
    {"ArgMin ArgMax", "T", "l", "f16 f32 f64 i8 i32 i64 u8"},
    {"TopK", "Tl", "Tl", "f16 f32 f64 i32 i64"},
    {"CumSum", "Tx", "T", "f32 f64 i32 i64 (u64)"},
    {"LayerNormalization", "T", "Tf", "f16 f32 f64"},
    {"Attention", "TTT?", "T", "f16 f32"},
    {"RotaryEmbedding", "T", "T", "f16 f32"},
    {"RNN GRU LSTM", "TTTTiT", "T", "f16 f32"},
    {"MaxPool", "T", "Tl", "f16 f32 f64 i8 u8"},
    {"MaxUnpool Col2Im", "Tl", "T", "f16 f32"},
    {"Resize", "T?fl", "T", "f16 f32 i8 i32 u8"},
    {"GridSample Det MaxRoiPool", "T", "T", "f32"},
    {"GridSample", "T", "T", "f32 f64", 20},
    {"AffineGrid DFT", "Tl", "T", "f32 f64"},
    {"STFT", "TlTl", "T", "f32 f64"},
    {"RoiAlign", "TTl", "T", "f32 f64"},
    {"DepthToSpace", "T", "T", "f16 f32 f64 u8"},
    {"SpaceToDepth", "T", "T", "f16 f32 f64"},
    {"Expand Tile", "Tl", "T", "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool"},
    {"Pad", "TlTx", "T", "f16 f32 f64 i8 i32 i64 u8 u32 u64 bool"},
    {"Trilu", "Tl", "T", "f16 f32 f64 i64 bool (u64)"},
    {"Range", "T", "T", "f32 f64 i16 i32 i64 (u64)"},
    {"OneHot", "llT", "T", "f32 i64 (u64)"},
    {"Reshape Squeeze Unsqueeze Split Slice GatherND", "Tl"},
    {"Gather GatherElements", "Tx"},
    {"ScatterElements", "TxT", "T", "f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"},
    {"ScatterND", "TlT", "T", "f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"},
    {"NonZero", "b", "l"},
    {"Shape Size", "?", "l"},
    {"NonMaxSuppression", "fflf", "l"},
    {"SequenceConstruct SplitToSequence SequenceInsert SequenceErase SequenceAt ConcatFromSequence", "?", "?"},
    {"SequenceLength", "?", "l"},
    {"RandomUniformLike RandomNormalLike", "?", "?"},
    {"Cast BitCast ConstantOfShape QuantizeLinear DequantizeLinear DynamicQuantizeLinear", "?", "?"},
    {"ConvInteger MatMulInteger", "?", "i"},
});
// clang-format on

const TypeRule& typeRuleOf(std::string_view op, int64_t opset)
{
    static const TypeRule anyType;
    static const auto byOperator = [] {
        std::multimap<std::string, const TypeRule*, std::less<>> rules;
        for (const TypeRule& rule : typeRules) {
            for (const std::string& name : split(rule.operators, ' '))
                rules.emplace(name, &rule);
        }
        return rules;
    }();
    const TypeRule* found = &anyType;
    for (auto [entry, end] = byOperator.equal_range(op); entry != end; ++entry)
        found = entry->second->since <= opset ? entry->second : found;
    return *found;
}

/// Whether every value of `narrow` is also one of `wide`.
bool holdsAllOf(ElementType wide, ElementType narrow)
{
    if (wide == narrow || narrow == ElementType::Bool)
        return true;
    const bool keepsSign = wide < ElementType::UInt8 || narrow >= ElementType::UInt8;
    return bitsOf(wide) > bitsOf(narrow) && keepsSign && (isFloat(wide) || !isFloat(narrow));
}

std::optional<ElementType> workingTypeOf(const TypeRule& rule, ElementType type)
{
    using enum ElementType;
    if (rule.types.empty() || !isComputable(type))
        return type;
    const std::vector<std::string> allowed = split(rule.types, ' ');
    for (const ElementType candidate : {type, Int32, Int64, UInt32, Float32, Float64}) {
        if (holdsAllOf(candidate, type) && std::ranges::count(allowed, shortNameOf(candidate)) > 0)
            return candidate;
    }
    return type == UInt64 && allowed.back() == "(u64)" ? std::optional(Int64) : std::nullopt;
}

char roleAt(std::string_view roles, size_t index)
{
    return roles[std::min(index, roles.size() - 1)];
}

ElementType typeInRole(char role, ElementType computed, ElementType given)
{
    using enum ElementType;
    // clang-format off
    switch (role) {
    case 'T': return computed == Unknown ? given : computed;
    case 'b': return Bool;
    case 'i': return Int32;
    case 'l': return Int64;
    case 'x': return given == Int32 ? Int32 : Int64;
    case 'f': return Float32;
    default: return given;
    }
    // clang-format on
}

} // namespace

bool computesExactly(std::string_view op, int64_t opset, ElementType type)
{
    return workingTypeOf(typeRuleOf(op, opset), type).has_value();
}

OperandTypes chooseOperandTypes(std::string_view op, int64_t opset, const ElementTypes& given, size_t outputCount)
{
    using enum ElementType;
    const TypeRule& rule = typeRuleOf(op, opset);
    ElementType result = Unknown;
    ElementType widest = Unknown;
    for (size_t i = 0; i < given.size(); ++i) {
        if (roleAt(rule.inputs, i) != 'T')
            continue;
        // Real operands may be finer than the first, as float32 statistics are than float16 data.
        if (result == Unknown)
            result = widest = given[i];
        else if (isFloat(given[i]) && !holdsAllOf(widest, given[i]))
            widest = isFloat(widest) && widest != Float64 && given[i] != Float64 ? Float32 : Float64;
    }
    const auto working = workingTypeOf(rule, widest);
    if (!working)
        fail("onnxruntime has no {} for {}, nor for a type that holds all its values. Cast to a narrower type first.",
             op, nameOf(widest));
    OperandTypes types;
    for (size_t i = 0; i < given.size(); ++i) {
        // A type is unknown only behind an operator of the source file, where it was valid as it is.
        const bool stays = given[i] == Unknown && (*working == result || roleAt(rule.inputs, i) != 'T');
        types.inputs.push_back(stays ? Unknown : typeInRole(roleAt(rule.inputs, i), *working, given[i]));
    }
    for (size_t i = 0; i < outputCount; ++i) {
        types.outputs.push_back(typeInRole(roleAt(rule.outputs, i), *working, Unknown));
        types.results.push_back(typeInRole(roleAt(rule.outputs, i), result, Unknown));
    }
    return types;
}

int64_t firstOpsetWith(ElementType type)
{
    using enum ElementType;
    // clang-format off
    switch (type) {
    case Float8E4M3FN: case Float8E4M3FNUZ: case Float8E5M2: case Float8E5M2FNUZ: return 19;
    case Int4: case UInt4: return 21;
    case Float4E2M1: return 23;
    case Float8E8M0: return 24;
    case Int2: case UInt2: return 25;
    default: return 1;
    }
    // clang-format on
}

} // namespace axiscope::onnx_format
