// A sparse tensor is a tree with a level for each axis, and one more for each axis that is divided into blocks. A dense
// level has every position. A compressed one lists those that it has, as a matrix in CSR form lists its columns.
#include "core/formats/tflite/read/sparse.h"

#include "core/formats/tflite/read/tensors.h"

namespace axiscope::tflite_format {
namespace {

enum SparsityField : uint8_t { TraversalOrder, BlockMap, LevelTables };
enum LevelField : uint8_t { LevelFormat, DenseSize, LevelSegments = 3, LevelIndices = 5 };

struct Level {
    int64_t size = 0;
    /// How far apart its positions are in the dense tensor.
    int64_t stride = 0;
    /// Absent in a dense level. The children of the level above's item i are those from `segments[i]` on.
    Tensor segments;
    Tensor indices;
};

void requireSoundLevels(bool holds)
{
    if (!holds)
        failAsDamaged("the indices of a sparse tensor don't fit its shape");
}

Tensor indexList(const FlatTable& level, int field, const std::shared_ptr<const InputFile>& file)
{
    constexpr std::array types{ElementType::Int32, ElementType::UInt16, ElementType::UInt8};
    const size_t kind = level.scalar<uint8_t>(field - 1);
    requireSoundLevels(kind >= 1 && kind <= types.size());
    const auto width = static_cast<size_t>(bitsOf(types[kind - 1]) / 8);
    const Place items = level.table(field).place(0, width);
    return tensorAt(file, {items.offset, items.count * width}, types[kind - 1], {static_cast<int64_t>(items.count)});
}

std::vector<Level> levelsOf(const FlatTable& sparsity, const std::shared_ptr<const InputFile>& file, const Dims& dims)
{
    const Dims order = integersAt(sparsity, TraversalOrder);
    const Dims blocked = integersAt(sparsity, BlockMap);
    const std::vector<FlatTable> tables = sparsity.tables(LevelTables);
    const size_t count = dims.size() + blocked.size();
    requireSoundLevels(elementCount(dims) > 0 && blocked.size() <= dims.size() && tables.size() == count &&
                       std::ranges::is_permutation(order, sequence(0, count)));
    Dims sizes = dims;
    Dims strides = rowMajorStrides(dims);
    for (const int64_t axis : blocked) {
        const auto position = std::ranges::find(order, std::ssize(sizes)) - order.begin();
        const int64_t block = tables[position].scalar<int32_t>(DenseSize);
        requireSoundLevels(axis >= 0 && axis < std::ssize(dims) && std::ranges::count(blocked, axis) == 1 &&
                           block > 0 && dims[axis] % block == 0);
        sizes.push_back(block);
        strides.push_back(int64_t{strides[axis]});
        sizes[axis] /= block;
        strides[axis] *= block;
    }
    std::vector<Level> levels;
    for (size_t i = 0; i < count; ++i) {
        Level& level = levels.emplace_back(Level{sizes[order[i]], strides[order[i]]});
        if (tables[i].scalar<uint8_t>(LevelFormat) == 0) {
            requireSoundLevels(tables[i].scalar<int32_t>(DenseSize) == level.size);
        } else {
            level.segments = indexList(tables[i], LevelSegments, file);
            level.indices = indexList(tables[i], LevelIndices, file);
        }
    }
    return levels;
}

/// Copies the values below one item of the level before `levels` to their cells, the first of which is `cell`.
void scatter(std::span<const Level> levels, int64_t item, int64_t cell, const Tensor& stored, std::span<std::byte> into)
{
    if (levels.empty()) {
        const int64_t width = bitsOf(stored.type()) / 8;
        requireSoundLevels(item < stored.count());
        std::copy_n(stored.bytes().begin() + item * width, width, into.begin() + cell * width);
        return;
    }
    const Level& level = levels.front();
    if (!level.segments.isPresent()) {
        for (int64_t i = 0; i < level.size; ++i)
            scatter(levels.subspan(1), item * level.size + i, cell + i * level.stride, stored, into);
        return;
    }
    const std::span<const int32_t> segments = level.segments.read<int32_t>();
    const std::span<const int32_t> indices = level.indices.read<int32_t>();
    requireSoundLevels(item + 1 < std::ssize(segments) && segments[item] >= 0 && segments[item] <= segments[item + 1] &&
                       segments[item + 1] <= std::ssize(indices) && segments[item + 1] - segments[item] <= level.size);
    for (int64_t i = segments[item]; i < segments[item + 1]; ++i) {
        requireSoundLevels(indices[i] >= 0 && indices[i] < level.size);
        scatter(levels.subspan(1), i, cell + indices[i] * level.stride, stored, into);
    }
}

} // namespace

Tensor densified(const FlatTable& sparsity, const std::shared_ptr<const InputFile>& file, Place bytes, ElementType type,
                 const Dims& dims)
{
    if (!isComputable(type))
        throw Diagnostic(fmt::format("Axiscope reads no sparse tensor of {}.", nameOf(type)),
                         "Convert the model without sparsity.");
    const Tensor stored = tensorAt(file, bytes, type, {static_cast<int64_t>(bytes.count) / (bitsOf(type) / 8)});
    return Tensor::deferred(type, dims, [stored, levels = levelsOf(sparsity, file, dims)](std::span<std::byte> into) {
        std::vector<Level> loaded = levels;
        for (Level& level : loaded) {
            for (Tensor* list : {&level.segments, &level.indices})
                *list = list->isPresent() ? list->transient().as<int32_t>() : Tensor();
        }
        std::ranges::fill(into, std::byte{});
        scatter(loaded, 0, 0, stored.transient(), into);
    });
}

} // namespace axiscope::tflite_format
