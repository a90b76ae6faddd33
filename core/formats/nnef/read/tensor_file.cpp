#include "core/formats/nnef/read/tensor_file.h"

#include "core/ir/low_bit_types.h"
#include "core/ir/tensor_info.h"
#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <cstring>

namespace axiscope::nnef_format {
namespace {

using enum ElementType;

enum class Coding : uint32_t { Real, Unsigned, QuantizedUnsigned, QuantizedSigned, Signed, Logical };

// tract's own codings for GGML's Q4_0. The later one keeps a block's first half in the low bits of its bytes.
constexpr auto earlyBlocks = static_cast<Coding>(0x5452'2040);
constexpr auto laterBlocks = static_cast<Coding>(0x5452'3040);

struct Header {
    std::array<uint8_t, 2> magic{0x4E, 0xEF};
    std::array<uint8_t, 2> version{1, 0};
    uint32_t length = 0;
    uint32_t rank = 0;
    std::array<uint32_t, 8> extents{};
    uint32_t bits = 0;
    Coding coding = Coding::Real;
    /// Early files marked signed integers here.
    uint32_t isSigned = 0;
    std::array<uint32_t, 18> reserved{};
};
static_assert(sizeof(Header) == 128);

ElementType storedType(const Header& header)
{
    const bool isSigned = header.coding == Coding::Signed || header.coding == Coding::QuantizedSigned ||
                          (header.coding == Coding::Unsigned && header.isSigned != 0);
    const auto candidates = header.coding == Coding::Real ? std::vector{Float16, Float32, Float64}
                            : isSigned                    ? std::vector{Int8, Int16, Int32, Int64}
                                                          : std::vector{UInt8, UInt16, UInt32, UInt64};
    const auto found =
        std::ranges::find(candidates, header.bits == 1 && header.coding == Coding::Logical ? 8 : header.bits, bitsOf);
    if (header.coding > Coding::Logical || found == candidates.end())
        fail("Axiscope doesn't know items of type {} with {} bits.", static_cast<uint32_t>(header.coding), header.bits);
    return *found;
}

/// A shape has as many axes of extent 1 after its last as are needed.
Dims significant(Dims dims)
{
    while (!dims.empty() && dims.back() == 1)
        dims.pop_back();
    return dims;
}

Tensor readItems(const Member& file, const Header& header, const Dims& dims)
{
    Tensor items = Tensor::uninitialized(storedType(header), dims);
    if (header.bits != 1) {
        file.read(sizeof header, items.writeBytes());
        return items;
    }
    std::vector<std::byte> packed(static_cast<size_t>(items.count() + 7) / 8);
    file.read(sizeof header, packed);
    const std::span<std::byte> bits = items.writeBytes();
    for (size_t i = 0; i < bits.size(); ++i)
        bits[i] = packed[i / 8] >> (7 - i % 8) & std::byte{1};
    return items;
}

Header headerOf(const Member& file)
{
    Header header;
    if (file.size < sizeof header)
        fail("It is truncated.");
    file.read(0, std::as_writable_bytes(std::span(&header, 1)));
    if (header.magic != Header().magic || header.version[0] != 1 || header.rank > header.extents.size())
        fail("It is not a tensor file of NNEF 1.0.");
    return header;
}

Header checkedHeader(const Member& file, const Dims& dims)
{
    const Header header = headerOf(file);
    const Dims stored(header.extents.begin(), header.extents.begin() + header.rank);
    if (significant(stored) != significant(dims))
        fail("It has the shape {}, but the graph declares {}.", toString(stored), toString(dims));
    storedType(header);
    const auto count = static_cast<uint64_t>(elementCount(dims));
    if ((file.size - sizeof header) * 8 / header.bits < count)
        fail("It is truncated: its {} don't hold {} values.", counted(file.size - sizeof header, "byte"), count);
    return header;
}

} // namespace

StoredItems itemsOf(const Member& file, const Dims& dims)
{
    const Header header = checkedHeader(file, dims);
    return {header.coding == Coding::Logical ? Bool : storedType(header),
            header.coding == Coding::QuantizedSigned || header.coding == Coding::QuantizedUnsigned};
}

std::optional<QuantizedBlocks> readBlocks(const Member& file, const Dims& dims)
{
    const Header header = headerOf(file);
    if (header.coding != earlyBlocks && header.coding != laterBlocks)
        return std::nullopt;
    // Each block is a float16 scale, and then its values plus 8.
    constexpr int64_t length = QuantizedBlocks::length;
    constexpr int64_t size = 2 + length / 2;
    const int64_t count = elementCount(dims);
    const Dims stored(header.extents.begin(), header.extents.begin() + header.rank);
    if (count == 0 || stored.empty() || elementCount(stored) != count || count / stored[0] % length != 0)
        fail("It has blocks in the shape {}, but the graph declares {}.", toString(stored), toString(dims));
    if (file.size - sizeof header < static_cast<uint64_t>(count / length * size))
        fail("It is truncated.");
    const auto part = [=](ElementType type, int64_t begin, int64_t end) {
        const std::string blocks = file.start(sizeof header + static_cast<uint64_t>(count / length * size));
        std::string bytes;
        for (size_t at = sizeof header; at < blocks.size(); at += size)
            bytes.append(blocks, at + begin, end - begin);
        Tensor items = Tensor::uninitialized(type, {std::ssize(bytes) * 8 / bitsOf(type)});
        std::ranges::copy(std::as_bytes(std::span(bytes)), items.writeBytes().begin());
        return items;
    };
    const Dims rows{stored[0], count / stored[0]};
    const Dims blocks{rows[0], rows[1] / length};
    const auto values = [=] {
        const Tensor unpacked = part(UInt4, 2, size).cast(UInt8);
        const std::span<const std::byte> nibbles = unpacked.bytes();
        std::vector<int32_t> items(static_cast<size_t>(count));
        for (int64_t i = 0; i < count; ++i) {
            const int64_t nibble =
                header.coding == earlyBlocks ? i : i - i % length + i % (length / 2) * 2 + i % length / (length / 2);
            items[i] = std::to_integer<int32_t>(nibbles[nibble]) - 8;
        }
        return Tensor::of(rows, items);
    };
    return QuantizedBlocks{Tensor::derived(Int4, rows, values),
                           Tensor::derived(Float32, blocks, [=] { return part(Float16, 0, 2).reshaped(blocks); })};
}

Tensor readTensorFile(const Member& file, ElementType type, const Dims& dims)
{
    const Header header = checkedHeader(file, dims);
    if (isFloat(type) != (header.coding == Coding::Real))
        fail("It holds {}, but the graph declares another type.", nameOf(storedType(header)));
    if (storedType(header) != type || elementCount(dims) <= largestTrackedCount)
        return Tensor::derived(type, dims, [=] { return readItems(file, header, dims); });
    return Tensor::deferred(type, dims, [file](std::span<std::byte> into) { file.read(sizeof(Header), into); });
}

void requireStorable(ElementType type, const Dims& dims)
{
    if (isLowBit(type) || !isComputable(type))
        fail("Axiscope writes no tensor file of {}.", nameOf(type));
    if (dims.size() > Header().extents.size())
        fail("A tensor file has at most {} axes, but a constant needs {}.", Header().extents.size(), dims.size());
    if (elementCount(dims) > int64_t{UINT32_MAX} * 8 / bitsOf(type))
        fail("A tensor file holds at most 4 GiB, but a constant has the shape {}.", toString(dims));
}

std::string tensorFileOf(const Tensor& tensor, bool isQuantized)
{
    const Tensor values = tensor.transient();
    Header header;
    header.rank = static_cast<uint32_t>(values.rank());
    std::ranges::copy(values.dims(), header.extents.begin());
    header.bits = values.type() == Bool ? 1 : static_cast<uint32_t>(bitsOf(values.type()));
    header.coding = values.type() == Bool ? Coding::Logical : (isFloat(values.type()) ? Coding::Real : Coding::Signed);
    if (isQuantized)
        header.coding = limitsOf(values.type()).first < 0 ? Coding::QuantizedSigned : Coding::QuantizedUnsigned;
    header.length = static_cast<uint32_t>((values.count() * header.bits + 7) / 8);
    std::string bytes(sizeof header + header.length, '\0');
    const std::span<std::byte> target = std::as_writable_bytes(std::span(bytes));
    std::memcpy(target.data(), &header, sizeof header);
    const std::span<const std::byte> items = values.bytes();
    if (values.type() != Bool)
        std::ranges::copy(items, target.begin() + sizeof header);
    for (size_t i = 0; values.type() == Bool && i < items.size(); ++i)
        target[sizeof header + i / 8] |= items[i] << (7 - i % 8);
    return bytes;
}

} // namespace axiscope::nnef_format
