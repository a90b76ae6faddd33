#include "core/formats/nnef/read/signatures.h"

#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

using Type = Parameter::Type;

struct Group {
    std::string_view names;
    /// Each is "name:type=default", with a letter of `typeLetters`; a tensor needs none. "*" stands for `sliding`.
    std::string_view parameters;
};

constexpr std::string_view typeLetters = "tTiIEpsbw?";
constexpr std::string_view sliding = "border:w=constant padding:p= stride:I= dilation:I=";

constexpr auto groups = std::to_array<Group>({
    {"external", "shape:I"},
    {"variable", "shape:I label:w"},
    {"constant", "shape:I value:?"},
    {"update", "variable value"},
    {"abs acos acosh asin asinh atan atanh ceil copy cos cosh exp floor gelu log log2 neg not rcp relu round rsqr "
     "rsqrt sigmoid sign silu sin sinh softplus sqr sqrt tan tanh",
     "x"},
    {"add and div eq ge gt le lt max min mul ne or pow sub", "x y"},
    {"select", "condition true_value false_value"},
    {"clamp", "x a b"},
    {"prelu", "x alpha"},
    {"leaky_relu", "x alpha:s"},
    {"elu", "x alpha:s=1"},
    {"selu", "x alpha:s=1.67326319 lambda:s=1.05070102"},
    {"softabs", "x epsilon:s"},
    {"softmax", "x axes:I=1"},
    {"add_n", "x:T"},
    {"copy_n", "x times:i"},
    {"cast", "input"},
    {"matmul", "A B transposeA:b=false transposeB:b=false"},
    {"linear", "input filter bias=0"},
    {"conv", "input filter bias=0 * groups:i=1"},
    {"deconv", "input filter bias=0 * output_shape:I= groups:i=1"},
    {"separable_conv", "input plane_filter point_filter bias=0 * groups:i=1"},
    {"separable_deconv", "input plane_filter point_filter bias=0 * output_shape:I= groups:i=1"},
    {"box", "input size:I * normalize:b=false"},
    {"debox", "input size:I * output_shape:I= normalize:b=false"},
    {"argmax_pool avg_pool max_pool max_pool_with_index rms_pool", "input size:I *"},
    {"sample", "input index size:I *"},
    {"desample", "input index size:I * output_shape:I="},
    {"area_downsample nearest_downsample nearest_upsample", "input factor:I"},
    {"multilinear_upsample", "input factor:I method:w=symmetric border:w=replicate"},
    {"sum_reduce", "input axes:I normalize:b=false"},
    {"all_reduce any_reduce argmax_reduce argmin_reduce max_reduce mean_reduce min_reduce moments squeeze transpose "
     "unsqueeze",
     "input axes:I"},
    {"reshape", "input shape:E axis_start:i=0 axis_count:i=-1"},
    {"concat stack", "values:T axis:i"},
    {"split", "value axis:i ratios:I"},
    {"unstack", "value axis:i"},
    {"slice", "input axes:I begin:E end:E stride:I="},
    {"tile", "input repeats:E"},
    {"pad", "input padding:p border:w=constant value:s=0"},
    {"gather", "input indices axis:i=0"},
    {"batch_normalization", "input mean variance offset scale epsilon:s"},
    {"local_response_normalization", "input size:I alpha:s=1 beta:s=0.5 bias:s=1"},
    {"local_mean_normalization", "input size:I"},
    {"local_contrast_normalization local_variance_normalization", "input size:I bias:s=0 epsilon:s=0"},
    {"l1_normalization l2_normalization", "input axes:I bias:s=0 epsilon:s=0"},
    {"avg_roi_pool max_roi_pool", "input rois batch_index output_size:I"},
    {"roi_resample", "input rois batch_index output_size:I method:w=symmetric"},
    {"avg_roi_align max_roi_align", "input rois batch_index output_size:I sampling_rate:I resize_method:w=symmetric"},
    {"linear_quantize", "x min max bits:i"},
    {"min_max_linear_quantize", "x min max bits:i signed:b symmetric:b"},
    {"zero_point_linear_quantize", "x zero_point scale bits:i signed:b symmetric:b"},
    {"logarithmic_quantize", "x max bits:i"},

    {"tract_core_external", "shape:I datum_type:w"},
    {"recip square tract_core_bitnot tract_core_erf tract_core_hard_swish tract_core_is_nan tract_core_round_even "
     "tract_core_shape_of",
     "input"},
    {"tract_core_bitand tract_core_bitor tract_core_bitxor tract_core_xor", "x y"},
    {"tract_core_argmax_reduce_last tract_core_argmin_reduce_last tract_core_product_reduce", "input axes:I"},
    {"tract_core_broadcast", "input shape:E"},
    {"tract_core_cast", "input to:w="},
    {"tract_core_downsample", "input axis:i stride:i modulo:i=0"},
    {"tract_core_dyn_slice", "input start end len axis:i"},
    {"tract_core_einsum", "inputs:T expr:w acc:w output:w="},
    {"tract_core_gather tract_core_gather_elements", "input indices axis:i"},
    {"tract_core_gather_nd", "input indices batch_dims:i"},
    {"tract_core_log_softmax tract_core_softmax", "x axes:I exp:w="},
    {"tract_core_range", "start end step"},
    {"tract_core_scatter_elements", "input indices updates axis:i reduction:w=none"},
    {"tract_core_scatter_nd", "input indices updates reduction:w=none"},
    {"tract_core_trilu", "input k upper:b"},
});

void readParameters(std::string_view text, std::vector<Parameter>& into)
{
    for (const std::string& item : split(text, ' ')) {
        if (item == "*") {
            readParameters(sliding, into);
            continue;
        }
        Parameter& parameter = into.emplace_back(Parameter{item.substr(0, item.find_first_of(":="))});
        if (const size_t colon = item.find(':'); colon != std::string::npos)
            parameter.type = static_cast<Type>(typeLetters.find(item[colon + 1]));
        if (const size_t sign = item.find('='); sign != std::string::npos)
            parameter.fallback = item.substr(sign + 1);
    }
}

template <class T>
T converted(std::string_view name, const AttributeValue& value)
{
    T result{};
    convertAttribute(name, value, result);
    return result;
}

} // namespace

AttributeValue Parameter::fromValue(const Value& value) const
{
    if (type == Type::Integer)
        return value.get<int64_t>();
    if (type == Type::Scalar)
        return value.as<int64_t>() != nullptr ? static_cast<double>(value.get<int64_t>()) : value.get<double>();
    if (type == Type::Logical)
        return value.get<bool>() ? "true" : "false";
    if (type == Type::String)
        return value.get<std::string>();
    Dims integers;
    for (const Value& item : value.items()) {
        if (type == Type::Pairs && ((!item.isTuple() && !item.isArray()) || item.items().size() != 2))
            fail("Expected pairs, such as [(0, 1), (0, 1)].");
        for (const Value& number : type == Type::Pairs ? item.items() : Value::Items{item})
            integers.push_back(number.get<int64_t>());
    }
    return integers;
}

AttributeValue Parameter::fromText(const std::string& text) const
{
    if (type == Type::Logical)
        return choiceIndex(name, text, std::to_array<std::string_view>({"false", "true", "0", "1"})) % 2 == 1 ? "true"
                                                                                                              : "false";
    if (type == Type::String)
        return text;
    if (type == Type::Integer)
        return converted<int64_t>(name, parseAttribute(text));
    if (type == Type::Scalar)
        return converted<double>(name, parseAttribute(text));
    return text.empty() || text == "[]" ? Dims() : converted<Dims>(name, parseAttribute(text));
}

Value Parameter::toValue(const AttributeValue& attribute) const
{
    if (type == Type::Integer)
        return Value(converted<int64_t>(name, attribute));
    if (type == Type::Scalar)
        return Value(converted<double>(name, attribute));
    if (type == Type::Logical)
        return Value(converted<std::string>(name, attribute) == "true");
    if (type == Type::String)
        return Value(converted<std::string>(name, attribute));
    const Dims integers = converted<Dims>(name, attribute);
    if (type != Type::Pairs)
        return Value::integers(integers);
    Value::Items pairs;
    for (size_t i = 0; i + 1 < integers.size(); i += 2)
        pairs.push_back(Value::tuple({Value(integers[i]), Value(integers[i + 1])}));
    return Value::array(std::move(pairs));
}

const Parameter* Operation::find(std::string_view name) const
{
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    return found == parameters.end() ? nullptr : &*found;
}

const Operation* findOperation(std::string_view name)
{
    static const auto operations = [] {
        std::map<std::string, Operation, std::less<>> all;
        for (const Group& group : groups) {
            for (const std::string& member : split(group.names, ' '))
                readParameters(group.parameters, all[member].parameters);
        }
        return all;
    }();
    const auto found = operations.find(name);
    return found == operations.end() ? nullptr : &found->second;
}

ElementType elementTypeNamed(std::string_view name)
{
    constexpr auto types = std::to_array({ElementType::Float32, ElementType::Int64, ElementType::Bool});
    return types[choiceIndex("type", name, std::to_array<std::string_view>({"scalar", "integer", "logical"}))];
}

ElementType datumTypeNamed(std::string_view name)
{
    const std::string word = lowercase(name);
    return word == "tdim" ? ElementType::Int64 : parseElementType(word).value_or(ElementType::Unknown);
}

} // namespace axiscope::nnef_format
