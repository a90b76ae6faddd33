#include "core/formats/tflite/read/tensors.h"

#include "core/formats/tflite/read/sparse.h"
#include "core/ir/low_bit_types.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

enum TensorField : uint8_t {
    TensorShape,
    TensorType,
    TensorBuffer,
    TensorName,
    TensorQuantization,
    IsVariable,
    Sparsity,
    ShapeSignature,
    HasRank
};
enum QuantizationField : uint8_t { Scales = 2, ZeroPoints, DetailsKind, Details, QuantizedDimension };
enum BlockwiseField : uint8_t { BlockScales, BlockZeroPoints, BlockSize, BlockShape };

constexpr uint8_t resourceCode = 13;
constexpr uint8_t blockwiseKind = 2;

std::optional<StatedQuantization> readQuantization(const FlatTable& table, ElementType type, const Dims& dims)
{
    const std::vector<float> scales = table.list<float>(Scales);
    // Old converters write a scale of 0 for integers that stand for themselves.
    if (!isInteger(widenedType(type)) || scales.empty() || scales == std::vector{0.0F})
        return std::nullopt;
    Dims zeros = table.list<int64_t>(ZeroPoints);
    if (zeros.size() <= 1)
        zeros = Dims(scales.size(), zeros.empty() ? 0 : zeros.front());
    // They also give a depthwise layer's bias the axis of its filter.
    const int64_t axis = dims.size() == 1 ? 0 : table.scalar<int32_t>(QuantizedDimension);
    if (zeros.size() != scales.size() ||
        (scales.size() > 1 && (axis < 0 || axis >= std::ssize(dims) || dims[axis] != std::ssize(scales))))
        failAsDamaged(fmt::format("{} and {} don't fit axis {} of the shape {}", counted(scales.size(), "scale"),
                                  counted(zeros.size(), "zero point"), axis, toString(dims)));
    const auto [lowest, highest] = limitsOf(type);
    for (const int64_t zero : zeros) {
        if (static_cast<double>(zero) < lowest || static_cast<double>(zero) > highest)
            failAsDamaged(fmt::format("{} can't hold the zero point {}", nameOf(type), zero));
    }
    const Dims shape = scales.size() == 1 ? Dims() : Dims{std::ssize(scales)};
    return StatedQuantization{Tensor::of(shape, scales), Tensor::of(shape, zeros).cast(widenedType(type)).cast(type),
                              scales.size() == 1 ? 0 : axis};
}

/// Until it is first changed, a state stands for 0.
Tensor firstState(ElementType type, const Dims& dims, const std::optional<StatedQuantization>& quantization)
{
    const Tensor zero = quantization ? quantization->zero : Tensor(ElementType::UInt8, {});
    return Tensor::deferred(type, dims, [zero](std::span<std::byte> into) {
        const std::span<const std::byte> pattern = zero.bytes();
        for (size_t i = 0; i < into.size(); ++i)
            into[i] = pattern[i % pattern.size()];
    });
}

void readContents(const FlatTable& table, Place bytes, const std::shared_ptr<const InputFile>& file, TensorEntry& entry)
{
    const ElementType type = entry.info.type;
    const Dims dims = integersAt(table, TensorShape);
    const Dims signature = integersAt(table, ShapeSignature);
    if (std::max(dims.size(), signature.size()) > largestRank)
        throw Diagnostic(fmt::format("It has more than {} axes.", largestRank), "Axiscope reads no such tensor.");
    const FlatTable quantization = table.table(TensorQuantization);
    entry.quantization = readQuantization(quantization, type, dims);
    entry.hasOtherQuantization = quantization.scalar<uint8_t>(DetailsKind) != 0;
    entry.isShapeReliable = table.has(HasRank) || !signature.empty();
    // Without a rank, the shape is as empty as a scalar's.
    if (!dims.empty() || table.scalar<uint8_t>(HasRank) != 0)
        entry.info.shape = withOpenExtents(signature.size() == dims.size() ? signature : dims);
    if (entry.isState)
        entry.info = TensorInfo::of(firstState(type, dims, entry.quantization));
    else if (bytes.count > 0 && table.has(Sparsity))
        entry.info = TensorInfo::of(densified(table.table(Sparsity), file, bytes, type, dims));
    else if (bytes.count > 0)
        entry.info = TensorInfo::of(tensorAt(file, bytes, type, dims));
}

} // namespace

ElementType typeOfCode(uint8_t code)
{
    using enum ElementType;
    static constexpr std::array types{Float32, Float16,   Int32,  UInt8,   Int64,      String, Bool,
                                      Int16,   Complex64, Int8,   Float64, Complex128, UInt64, Unknown,
                                      Unknown, UInt32,    UInt16, Int4,    BFloat16};
    return code < types.size() ? types[code] : Unknown;
}

Tensor tensorAt(const std::shared_ptr<const InputFile>& file, Place bytes, ElementType type, const Dims& dims)
{
    Tensor tensor = Tensor::deferred(type, dims, [file, bytes, type](std::span<std::byte> into) {
        if (bitsOf(type) == 0)
            requireComputable(type);
        file->read(bytes.offset, into);
        if (type == ElementType::Bool)
            std::ranges::transform(into, into.begin(), [](std::byte one) { return std::min(one, std::byte{1}); });
    });
    if (static_cast<uint64_t>(tensor.byteCount()) > bytes.count)
        failAsDamaged(fmt::format("there are {} for {} of the shape {}", counted(bytes.count, "byte"), nameOf(type),
                                  toString(dims)));
    return tensor;
}

void readBlockScales(const FlatTable& table, const std::vector<TensorEntry>& tensors, TensorEntry& entry)
{
    const FlatTable quantization = table.table(TensorQuantization);
    if (quantization.scalar<uint8_t>(DetailsKind) != blockwiseKind)
        return;
    const FlatTable details = quantization.table(Details);
    const auto constantAt = [&](int field) {
        const auto position = details.scalar<uint32_t>(field);
        return position < tensors.size() ? tensors[position].info.value : Tensor();
    };
    const Tensor& values = entry.info.value;
    const Tensor scales = constantAt(BlockScales);
    const int64_t block = details.scalar<int32_t>(BlockSize);
    // The interpreter's kernels take nothing else, so any other tensor keeps its unknown quantization.
    if (!values.isPresent() || values.rank() != 2 || !isInteger(widenedType(values.type())) || block < 1 ||
        values.dims()[1] % block != 0 || !scales.isPresent() || !isFloat(scales.type()) ||
        scales.count() != values.count() / block || constantAt(BlockZeroPoints).isPresent() || details.has(BlockShape))
        return;
    const Dims dims{values.dims()[0], values.dims()[1] / block};
    entry.quantization = {Tensor::derived(ElementType::Float32, dims, [scales] { return scales.transient(); }),
                          Tensor(values.type(), {}), 1, block};
    entry.hasOtherQuantization = false;
}

TensorEntry readTensor(const FlatTable& table, const std::vector<Place>& buffers,
                       const std::shared_ptr<const InputFile>& file)
{
    const auto code = table.scalar<uint8_t>(TensorType);
    TensorEntry entry{.name = table.text(TensorName),
                      .info = {typeOfCode(code)},
                      .isState = table.scalar<uint8_t>(IsVariable) != 0,
                      .isResource = code == resourceCode};
    try {
        // Buffer 0 stands for none.
        const auto buffer = table.scalar<uint32_t>(TensorBuffer);
        if (buffer != 0 && buffer >= buffers.size())
            failAsDamaged(fmt::format("it has no buffer {}", buffer));
        readContents(table, buffer == 0 ? Place() : buffers[buffer], file, entry);
    } catch (Diagnostic& diagnostic) {
        diagnostic.at("tensor " + quote(entry.name));
        throw;
    }
    return entry;
}

} // namespace axiscope::tflite_format
