#include "core/formats/tflite/read/operators.h"

#include "core/formats/tflite/read/tensors.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

enum CodeField : uint8_t { OldBuiltinCode, CustomCode, CodeVersion, BuiltinCode };
enum OperatorField : uint8_t {
    CodeIndex,
    OperatorInputs,
    OperatorOutputs,
    OptionsKind,
    BuiltinOptions,
    CustomOptions,
    Intermediates = 8,
    SecondOptions = 12
};

/// Each node has a copy of its operator's name.
constexpr size_t longestCustomName = 200;

/// By their numbers.
constexpr std::string_view builtinNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
    "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
    "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH "
    "SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE "
    "BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM "
    "ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE "
    "TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK "
    "LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL "
    "FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL "
    "REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND "
    "HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE "
    "ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU "
    "DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE "
    "STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE "
    "STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE "
    "STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG "
    "STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT "
    "STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL "
    "STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE "
    "STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE";

/// The table of options that some operators have.
struct OptionTable {
    std::string_view operators;
    /// The table's number in the union of all options.
    uint8_t kind;
    /// In their sequence. Each is a name, then a colon and a letter of `readOption` unless it is an int32 that is left
    /// out where it is 0. A field that starts with a dash changes no result.
    std::string_view fields;
};

constexpr auto optionTables = std::to_array<OptionTable>({
    {"CONV_2D", 1, "padding:p stride_w:n stride_h:n :a dilation_w_factor:1 dilation_h_factor:1 -"},
    {"DEPTHWISE_CONV_2D", 2,
     "padding:p stride_w:n stride_h:n depth_multiplier :a dilation_w_factor:1 dilation_h_factor:1"},
    {"AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D", 5, "padding:p stride_w:n stride_h:n filter_width:n filter_height:n :a"},
    {"FULLY_CONNECTED", 8, ":a weights_format:b keep_num_dims:b asymmetric_quantize_inputs:b -"},
    {"SOFTMAX", 9, "beta:f"},
    {"CONCATENATION", 10, "axis:n :a"},
    {"ADD", 11, ":a -"},
    {"L2_NORMALIZATION", 12, ":a"},
    {"LOCAL_RESPONSE_NORMALIZATION", 13, "radius:n bias:f alpha:f beta:f"},
    {"RESIZE_BILINEAR", 15, "- - align_corners:b half_pixel_centers:b"},
    {"RESHAPE", 17, "new_shape:l"},
    {"SPACE_TO_DEPTH", 19, "block_size:n"},
    {"MUL", 21, ":a"},
    {"GATHER", 23, "axis:n batch_dims"},
    {"MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL", 27, "keep_dims:b"},
    {"SUB", 28, ":a -"},
    {"DIV", 29, ":a"},
    {"SQUEEZE", 30, "squeeze_dims:l"},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", 31, "time_major:b :a asymmetric_quantize_inputs:b"},
    {"STRIDED_SLICE", 32, "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset:b"},
    {"SPLIT", 35, "num_splits"},
    {"CAST", 37, "- -"},
    {"ARG_MAX", 40, "output_type:t"},
    {"TRANSPOSE_CONV", 49, "padding:p stride_w:n stride_h:n :a -"},
    {"SHAPE", 55, "out_type:t"},
    {"ARG_MIN", 57, "output_type:t"},
    {"FAKE_QUANT", 58, "min:f max:f num_bits:n narrow_range:b"},
    {"PACK", 59, "- axis:n"},
    {"ONE_HOT", 61, "axis:n"},
    {"UNPACK", 64, "num:n axis:n"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", 71,
     ":a cell_clip:f proj_clip:z time_major:b asymmetric_quantize_inputs:b diagonal_recurrent_tensors:b"},
    {"RESIZE_NEAREST_NEIGHBOR", 74, "align_corners:b half_pixel_centers:b"},
    {"LEAKY_RELU", 75, "alpha:f"},
    {"MIRROR_PAD", 77, "mode:m"},
    {"SPLIT_V", 79, "num_splits"},
    {"REVERSE_SEQUENCE", 87, "seq_dim:n batch_dim:n"},
    {"IF", 92, ":g :g"},
    {"WHILE", 93, ":g :g"},
    {"DEPTH_TO_SPACE", 94, "block_size:n"},
    {"BATCH_MATMUL", 101, "adj_x:b adj_y:b asymmetric_quantize_inputs:b"},
    {"CUMSUM", 102, "exclusive:b reverse:b"},
    {"CALL_ONCE", 103, ":g"},
    {"CONV_3D CONV_3D_TRANSPOSE", 106,
     "padding:p stride_d:n stride_w:n stride_h:n :a dilation_d_factor:1 dilation_w_factor:1 dilation_h_factor:1"},
    {"VAR_HANDLE", 111, "container:s shared_name:s"},
    {"BUCKETIZE", 115, "boundaries:r"},
    {"GELU", 116, "approximate:b"},
    // Its table is in the second union.
    {"STABLEHLO_COMPOSITE", 21, "name:s :g - - -"},
});

struct OptionFields {
    uint8_t kind = 0;
    std::vector<std::string> fields;
};

const OptionFields& optionFieldsOf(const std::string& type)
{
    static const auto byType = [] {
        std::map<std::string, OptionFields> all{{"", {}}};
        for (const OptionTable& table : optionTables) {
            for (const std::string& name : split(table.operators, ' '))
                all[name] = {table.kind, split(table.fields, ' ')};
        }
        return all;
    }();
    return byType.at(byType.contains(type) ? type : "");
}

std::string wordAt(std::initializer_list<std::string_view> words, size_t index)
{
    return index < words.size() ? std::string(words.begin()[index]) : std::to_string(index);
}

/// Leaves out what is switched off, so that a card lists only what matters.
void readOption(const FlatTable& table, int field, const std::string& declaration, OperatorEntry& entry)
{
    const size_t colon = declaration.find(':');
    const auto set = [&](AttributeValue value, bool isOff = false) {
        if (!isOff)
            entry.op.values.push_back({declaration.substr(0, colon), std::move(value)});
    };
    const auto byte = [&] { return table.scalar<uint8_t>(field); };
    const auto integer = [&](int32_t usual) { return int64_t{table.scalar(field, usual)}; };
    switch (colon == std::string::npos ? '0' : declaration[colon + 1]) {
    case 'n':
        return set(integer(0));
    case '1':
        return set(integer(1), integer(1) == 1);
    case 'b':
        return set(int64_t{byte()}, byte() == 0);
    case 'f':
        return set(double{table.scalar<float>(field)});
    case 'z':
        return set(double{table.scalar<float>(field)}, table.scalar<float>(field) == 0);
    case 's':
        return set(table.text(field), table.text(field).empty());
    case 'l':
        return set(integersAt(table, field), !table.has(field));
    case 'r':
        return set(listAs<double, float>(table, field));
    case 't':
        return set(std::string(nameOf(typeOfCode(byte()))));
    case 'p':
        return set(wordAt({"SAME", "VALID"}, byte()));
    case 'm':
        return set(wordAt({"REFLECT", "SYMMETRIC"}, byte()));
    case 'a':
        if (byte() != 0)
            entry.op.values.push_back({"fused_activation_function",
                                       wordAt({"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"}, byte())});
        return;
    case 'g':
        return entry.subgraphs.push_back(integer(0));
    default:
        return set(integer(0), integer(0) == 0);
    }
}

/// An option that is not known here gets a name that no lowering asks for, so that its node is not run.
void readBuiltinOptions(const FlatTable& table, OperatorEntry& entry)
{
    const int field = entry.op.type.starts_with("STABLEHLO_") ? SecondOptions : BuiltinOptions;
    const FlatTable options = table.table(field);
    const OptionFields& known = optionFieldsOf(entry.op.type);
    const auto kind = table.scalar<uint8_t>(field - 1);
    const bool isKnown = kind == known.kind;
    for (int i = 0; i < std::ssize(known.fields); ++i) {
        if (!known.fields[i].starts_with('-'))
            readOption(isKnown ? options : FlatTable(), i, known.fields[i], entry);
    }
    for (int i = isKnown ? static_cast<int>(known.fields.size()) : 0; i < options.fieldLimit(); ++i) {
        if (options.has(i))
            return entry.op.values.push_back({"unknown_option", fmt::format("field {} of table {}", i, kind)});
    }
}

void readCustomOptions(const FlatTable& table, SourceOperator& op)
{
    const Place bytes = table.place(CustomOptions, 1);
    std::array<int32_t, 3> numbers{};
    if (op.type == "CUSTOM:Convolution2DTransposeBias" && bytes.count >= sizeof(numbers)) {
        std::memcpy(numbers.data(), table.list<char>(CustomOptions).data(), sizeof(numbers));
        op.values = {{"padding", wordAt({"0", "SAME", "VALID"}, static_cast<uint32_t>(numbers[0]))},
                     {"stride_w", int64_t{numbers[1]}},
                     {"stride_h", int64_t{numbers[2]}}};
    } else if (bytes.count > 0) {
        op.values = {{"custom_options", counted(bytes.count, "byte")}};
    }
}

} // namespace

SourceOperator operatorOfCode(const FlatTable& code)
{
    static const std::vector<std::string> names = split(builtinNames, ' ');
    const int64_t number = std::max<int64_t>(code.scalar<int32_t>(BuiltinCode), code.scalar<uint8_t>(OldBuiltinCode));
    std::string type = number < std::ssize(names) ? names[number] : fmt::format("BUILTIN_{}", number);
    if (type == "CUSTOM")
        type += ":" + code.text(CustomCode).substr(0, longestCustomName);
    return {"tflite", type, code.scalar<int32_t>(CodeVersion, 1)};
}

OperatorEntry readOperator(const FlatTable& table, const std::vector<SourceOperator>& codes)
{
    const auto code = table.scalar<uint32_t>(CodeIndex);
    if (code >= codes.size())
        failAsDamaged(fmt::format("an operator has the code {}, but there are {}", code, codes.size()));
    OperatorEntry entry{codes[code], integersAt(table, OperatorInputs), integersAt(table, OperatorOutputs),
                        integersAt(table, Intermediates)};
    if (entry.op.type.starts_with("CUSTOM:"))
        readCustomOptions(table, entry.op);
    else
        readBuiltinOptions(table, entry);
    return entry;
}

} // namespace axiscope::tflite_format
