#include "core/formats/tensorflow/read/values.h"

#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

using enum ElementType;

constexpr int referenceOffset = 100;

// Quantized types are their integers; the first entry of a type is the one that is written.
constexpr auto typeCodes = std::to_array<std::pair<proto::DataType, ElementType>>({
    {proto::DT_FLOAT, Float32},
    {proto::DT_DOUBLE, Float64},
    {proto::DT_HALF, Float16},
    {proto::DT_BFLOAT16, BFloat16},
    {proto::DT_INT8, Int8},
    {proto::DT_INT16, Int16},
    {proto::DT_INT32, Int32},
    {proto::DT_INT64, Int64},
    {proto::DT_UINT8, UInt8},
    {proto::DT_UINT16, UInt16},
    {proto::DT_UINT32, UInt32},
    {proto::DT_UINT64, UInt64},
    {proto::DT_BOOL, Bool},
    {proto::DT_STRING, String},
    {proto::DT_COMPLEX64, Complex64},
    {proto::DT_COMPLEX128, Complex128},
    {proto::DT_FLOAT8_E5M2, Float8E5M2},
    {proto::DT_FLOAT8_E4M3FN, Float8E4M3FN},
    {proto::DT_INT4, Int4},
    {proto::DT_UINT4, UInt4},
    {proto::DT_QINT8, Int8},
    {proto::DT_QINT16, Int16},
    {proto::DT_QINT32, Int32},
    {proto::DT_QUINT8, UInt8},
    {proto::DT_QUINT16, UInt16},
});

} // namespace

ElementType typeOf(proto::DataType type)
{
    const auto plain = static_cast<proto::DataType>(type % referenceOffset);
    const auto* found = std::ranges::find(typeCodes, plain, &decltype(typeCodes)::value_type::first);
    return found == typeCodes.end() ? Unknown : found->second;
}

proto::DataType codeOf(ElementType type)
{
    const auto* found = std::ranges::find(typeCodes, type, &decltype(typeCodes)::value_type::second);
    if (found == typeCodes.end())
        fail("TensorFlow has no type {}.", nameOf(type));
    return found->first;
}

MaybeShape shapeFrom(const proto::TensorShape& shape)
{
    if (shape.unknown_rank())
        return std::nullopt;
    if (static_cast<size_t>(shape.dim_size()) > largestRank)
        fail("The model has a tensor of {} axes, and Axiscope takes at most {}.", shape.dim_size(), largestRank);
    Shape extents;
    for (const proto::Dim& dim : shape.dim())
        extents.push_back(dim.size() < 0 ? Extent::unknown() : dim.size());
    return extents;
}

Dims dimsFrom(const proto::TensorShape& shape)
{
    const auto dims = TensorInfo{Unknown, shapeFrom(shape)}.dims();
    if (!dims)
        throw Diagnostic(fmt::format("Stored values need a fixed shape, but theirs is {}.",
                                     shape.unknown_rank() ? "unknown" : toString(shapeFrom(shape).value())),
                         "Export the model again.");
    elementCount(*dims);
    return *dims;
}

void writeShape(const MaybeShape& shape, proto::TensorShape& into)
{
    into.Clear();
    if (!shape)
        into.set_unknown_rank(true);
    for (const Extent& extent : shape.value_or(Shape()))
        into.add_dim()->set_size(extent.isNumber() ? extent.number() : -1);
}

const proto::AttrValue& attributeOf(const proto::NodeDef& node, std::string_view name)
{
    const auto found = std::ranges::find(node.attr(), name, &proto::AttrEntry::key);
    return found == node.attr().end() ? proto::AttrValue::default_instance() : found->value();
}

proto::AttrValue& attributeIn(proto::NodeDef& node, std::string_view name)
{
    const auto found = std::ranges::find(*node.mutable_attr(), name, &proto::AttrEntry::key);
    proto::AttrEntry& entry = found == node.mutable_attr()->end() ? *node.add_attr() : *found;
    entry.set_key(std::string(name));
    return *entry.mutable_value();
}

void eraseAttributes(AttrEntries& attributes, const std::function<bool(std::string_view)>& isUnwanted)
{
    for (int i = attributes.size() - 1; i >= 0; --i) {
        if (isUnwanted(attributes[i].key()))
            attributes.DeleteSubrange(i, 1);
    }
}

void writeAttribute(const Attribute& attribute, proto::NodeDef& node)
{
    static const std::set<std::string, std::less<>> flags{"Truncate",
                                                          "adj_x",
                                                          "adj_y",
                                                          "align_corners",
                                                          "exclusive",
                                                          "half_pixel_centers",
                                                          "include_batch_in_index",
                                                          "is_training",
                                                          "keep_dims",
                                                          "narrow_range",
                                                          "reverse",
                                                          "sorted",
                                                          "transpose_a",
                                                          "transpose_b",
                                                          "use_cudnn_on_gpu",
                                                          "validate_indices"};
    static const std::set<std::string, std::less<>> types{"Targmax", "index_type", "out_type", "output_type"};
    proto::AttrValue& into = attributeIn(node, attribute.name);
    const bool isFlag = into.has_b() || flags.contains(attribute.name);
    const bool isType = into.has_type() || types.contains(attribute.name);
    const bool isOtherKind = into.has_shape() || into.has_func() ||
                             into.list().type_size() + into.list().shape_size() + into.list().b_size() > 0;
    if (isOtherKind || std::holds_alternative<Tensor>(attribute.value))
        fail("The attribute {} is of a kind that can't be typed in.", quote(attribute.name));
    into.Clear();
    if (const auto* integer = std::get_if<int64_t>(&attribute.value))
        isFlag ? into.set_b(*integer != 0) : into.set_i(*integer);
    else if (const auto* real = std::get_if<double>(&attribute.value))
        into.set_f(static_cast<float>(*real));
    else if (const auto* word = std::get_if<std::string>(&attribute.value))
        isType ? into.set_type(codeOf(parseElementType(*word).value_or(Unknown))) : into.set_s(*word);
    else if (const auto* integers = std::get_if<Dims>(&attribute.value))
        into.mutable_list()->mutable_i()->Add(integers->begin(), integers->end());
    else if (const auto* reals = std::get_if<std::vector<double>>(&attribute.value))
        into.mutable_list()->mutable_f()->Add(reals->begin(), reals->end());
    else if (const auto* words = std::get_if<std::vector<std::string>>(&attribute.value))
        into.mutable_list()->mutable_s()->Add(words->begin(), words->end());
}

proto::TensorProto messageOf(const Tensor& tensor)
{
    proto::TensorProto into;
    into.set_dtype(codeOf(tensor.type()));
    writeShape(toShape(tensor.dims()), *into.mutable_tensor_shape());
    const Tensor loaded = tensor.transient();
    into.set_tensor_content(loaded.bytes().data(), loaded.bytes().size());
    return into;
}

} // namespace axiscope::tensorflow_format
