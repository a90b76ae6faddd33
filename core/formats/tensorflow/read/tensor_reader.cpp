#include "core/formats/tensorflow/read/tensor_reader.h"
#include "core/formats/wire.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

using enum ElementType;

std::string spellType(int code)
{
    const auto type = static_cast<proto::DataType>(code);
    return typeOf(type) != Unknown ? std::string(nameOf(typeOf(type)))
                                   : lowercase(proto::DataType_Name(type).substr(3));
}

std::string spellShape(const proto::TensorShape& shape)
{
    const MaybeShape extents = shapeFrom(shape);
    return extents ? toString(*extents) : "unknown";
}

template <class Range, class Spell>
std::vector<std::string> spellEach(const Range& items, const Spell& spell)
{
    std::vector<std::string> words;
    std::ranges::transform(items, std::back_inserter(words), spell);
    return words;
}

/// A type that can't be computed with stays in sight, so that a lowering which doesn't expect it declines.
bool repeatsInputs(const proto::AttrEntry& entry)
{
    static const std::set<std::string, std::less<>> types{
        "SrcT",  "T",      "TI",     "Ta",       "Taxis", "Tb",        "Tblock_shape", "Tcond",     "Tcrops",  "Tdim",
        "Tidx",  "Tin",    "Tindex", "Tindices", "Tk",    "Tlen",      "Tmultiples",   "Tpaddings", "Tparams", "Tperm",
        "Treal", "Tshape", "Tshift", "Index",    "U",     "shape_type"};
    const proto::AttrValue& value = entry.value();
    if (entry.key() == "N" || entry.key() == "Tcomplex")
        return true;
    return types.contains(entry.key()) && (value.has_list() || isComputable(typeOf(value.type())));
}

/// The low bytes of each listed value.
template <class List>
std::string packed(const List& values, size_t size)
{
    std::string bytes;
    for (const auto value : values)
        bytes.append(reinterpret_cast<const char*>(&value), size);
    return bytes;
}

std::string listedValues(const proto::TensorProto& tensor, ElementType type)
{
    const auto size = static_cast<size_t>(bitsOf(type) / 8);
    switch (type) {
    case Float32:
        return packed(tensor.float_val(), size);
    case Float64:
        return packed(tensor.double_val(), size);
    case Complex64:
        return packed(tensor.scomplex_val(), size / 2);
    case Complex128:
        return packed(tensor.dcomplex_val(), size / 2);
    case Float16:
    case BFloat16:
        return packed(tensor.half_val(), size);
    case Int64:
        return packed(tensor.int64_val(), size);
    case UInt32:
        return packed(tensor.uint32_val(), size);
    case UInt64:
        return packed(tensor.uint64_val(), size);
    case Bool:
        return packed(tensor.bool_val(), size);
    default:
        return packed(tensor.int_val(), size);
    }
}

/// A list that is too short goes on with its last value, or with zeros if it is empty.
void repeatLast(std::span<std::byte> bytes, size_t filled, size_t size)
{
    for (size_t i = filled; i < bytes.size(); ++i)
        bytes[i] = filled < size ? std::byte{} : bytes[i - size];
}

} // namespace

Tensor TensorReader::tensorOf(const proto::TensorProto& tensor, const std::string& name)
{
    const ElementType type = typeOf(tensor.dtype());
    const Dims dims = dimsFrom(tensor.tensor_shape());
    if (!isComputable(type) && type != Complex64 && type != Complex128)
        return Tensor::deferred(type, dims, [type](auto) { requireComputable(type); });
    const auto size = static_cast<size_t>(bitsOf(type) / 8);
    const auto needed = static_cast<uint64_t>(Tensor::deferred(type, dims, {}).byteCount());
    const auto note = PayloadNote::decode(tensor.payload_note());
    const bool isListed = note ? note->field == proto::TensorProto::kFloatValFieldNumber && type == Float32
                               : tensor.tensor_content().empty();
    const uint64_t present = note ? note->length : tensor.tensor_content().size();
    if (!isListed && present != needed)
        return unreadable(type, dims, "damaged-weights",
                          Diagnostic(fmt::format("The tensor {} has {}, but its shape needs {}.", quote(name),
                                                 counted(present, "byte"), needed),
                                     "Download or export the model again."));
    return Tensor::deferred(
        type, dims, [&tensor, note, type, size, file = file_, owner = owner_](std::span<std::byte> into) {
            const std::string listed =
                note || !tensor.tensor_content().empty() ? std::string() : listedValues(tensor, type);
            const std::string& held = tensor.tensor_content().empty() ? listed : tensor.tensor_content();
            const size_t filled = std::min<uint64_t>(note ? note->length : held.size(), into.size());
            if (note)
                file->read(note->offset, into.first(filled));
            else
                std::ranges::copy(std::as_bytes(std::span(held)).first(filled), into.begin());
            repeatLast(into, filled, size);
        });
}

Tensor TensorReader::unreadable(ElementType type, const Dims& dims, const std::string& kind, const Diagnostic& reason)
{
    if (reported_.insert(reason.cause()).second)
        findings_.push_back({Finding::Rank::Error, kind, NodeId::None, reason.cause() + " " + reason.remedy()});
    return Tensor::deferred(type, dims, [reason](std::span<std::byte>) { throw Diagnostic(reason); });
}

SourceOperator TensorReader::operatorOf(const proto::NodeDef& node)
{
    SourceOperator op{"tensorflow", node.op()};
    for (const proto::AttrEntry& entry : node.attr()) {
        if (!entry.key().starts_with('_') && !repeatsInputs(entry))
            setAttribute(op.values, entry.key(), valueOf(entry.value(), node.name(), op));
    }
    std::ranges::sort(op.values, {}, &Attribute::name);
    return op;
}

AttributeValue TensorReader::valueOf(const proto::AttrValue& value, const std::string& name, SourceOperator& op)
{
    const proto::AttrList& list = value.list();
    if (value.has_s())
        return value.s();
    if (value.has_i() || value.has_b())
        return value.has_i() ? value.i() : int64_t{value.b() ? 1 : 0};
    if (value.has_f())
        return static_cast<double>(value.f());
    if (value.has_type())
        return spellType(value.type());
    if (value.has_shape())
        return spellShape(value.shape());
    if (value.has_tensor())
        return tensorOf(value.tensor(), name);
    if (list.s_size() > 0)
        return std::vector<std::string>(list.s().begin(), list.s().end());
    if (list.f_size() > 0)
        return std::vector<double>(list.f().begin(), list.f().end());
    if (list.type_size() > 0)
        return spellEach(list.type(), spellType);
    if (list.shape_size() > 0)
        return spellEach(list.shape(), spellShape);
    if (value.has_list() && list.func_size() + list.tensor_size() == 0)
        return list.b_size() > 0 ? Dims(list.b().begin(), list.b().end()) : Dims(list.i().begin(), list.i().end());
    op.isAbridged = true;
    if (value.has_list())
        return list.func_size() > 0 ? join(list.func(), ", ", std::mem_fn(&proto::FunctionName::name))
                                    : counted(static_cast<size_t>(list.tensor_size()), "tensor");
    return value.has_func() ? value.func().name() : "$" + value.placeholder();
}

} // namespace axiscope::tensorflow_format
