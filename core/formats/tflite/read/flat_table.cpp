#include "core/formats/tflite/read/flat_table.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstdlib>

namespace axiscope::tflite_format {

using flatbuffers::ReadScalar;
using flatbuffers::soffset_t;
using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

/// The first 2 GiB of a file, which is as far as FlatBuffers' offsets reach. A page takes memory once it is fetched.
class FlatImage {
public:
    explicit FlatImage(const InputFile& file)
        : file_(file),
          size_(std::min<uint64_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
          bytes_(static_cast<uint8_t*>(std::calloc(size_, 1)), std::free),
          isFetched_(size_ / pageSize + 1),
          verifier_(bytes_.get(), size_, 1, UINT32_MAX),
          budget_(std::min<uint64_t>(mostBytes, 64 * uint64_t{size_} + pageSize))
    {
        if (!bytes_)
            throw std::bad_alloc();
    }

    const flatbuffers::Table& tableAt(size_t start) const
    {
        return *reinterpret_cast<const flatbuffers::Table*>(bytes_.get() + start);
    }

    void requireWithin(size_t position, size_t size) const { require(verifier_.Verify(position, size)); }

    const uint8_t* fetch(size_t position, size_t size)
    {
        requireWithin(position, size);
        spend(size);
        for (size_t page = position / pageSize; page * pageSize < position + size; ++page) {
            const size_t first = page * pageSize;
            if (!isFetched_[page])
                file_.read(first,
                           std::as_writable_bytes(std::span(bytes_.get() + first, std::min(pageSize, size_ - first))));
            isFetched_[page] = true;
        }
        return bytes_.get() + position;
    }

    template <class T>
    T number(size_t position)
    {
        require(verifier_.Verify<T>(position));
        return ReadScalar<T>(fetch(position, sizeof(T)));
    }

    /// Where the offset at `reference` leads.
    size_t follow(size_t reference)
    {
        const size_t distance = number<uoffset_t>(reference);
        require(verifier_.VerifyOffset(reference) != 0);
        return reference + distance;
    }

    void verifyTable(size_t start)
    {
        constexpr size_t costOfTable = 128;
        spend(costOfTable);
        const size_t vtable = start - static_cast<size_t>(number<soffset_t>(start));
        fetch(vtable, number<voffset_t>(vtable));
        require(verifier_.VerifyTableStart(bytes_.get() + start) && verifier_.EndTable());
    }

private:
    static constexpr size_t pageSize = 16384;
    static constexpr uint64_t mostBytes = uint64_t{1} << 29;

    static void require(bool holds)
    {
        if (!holds)
            failAsDamaged("one of its tables points outside it");
    }

    /// Tables may share their parts, so a small file could describe a model of any size.
    void spend(size_t bytes)
    {
        if (bytes > budget_)
            throw Diagnostic("Apart from its weights, the model takes more than 512 MiB, or 64 times its file's size.",
                             "Axiscope reads no larger graph. If the file is damaged, download or convert it again.");
        budget_ -= bytes;
    }

    const InputFile& file_;
    size_t size_;
    std::unique_ptr<uint8_t, void (*)(void*)> bytes_;
    std::vector<bool> isFetched_;
    flatbuffers::Verifier verifier_;
    uint64_t budget_;
};

void failAsDamaged(std::string_view what)
{
    throw Diagnostic(fmt::format("The TensorFlow Lite file is truncated or damaged: {}.", what),
                     "Download or convert the model again.");
}

FlatTable::FlatTable(std::shared_ptr<FlatImage> image, size_t reference)
    : image_(std::move(image)), start_(image_->follow(reference))
{
    image_->verifyTable(start_);
}

FlatTable FlatTable::rootOf(const InputFile& file)
{
    return {std::make_shared<FlatImage>(file), 0};
}

int FlatTable::fieldLimit() const
{
    // A vtable starts with its own size and the table's.
    return image_ ? ReadScalar<voffset_t>(image_->tableAt(start_).GetVTable()) / 2 - 2 : 0;
}

size_t FlatTable::positionOf(int field) const
{
    const size_t offset = field < fieldLimit() ? image_->tableAt(start_).GetOptionalFieldOffset(
                                                     flatbuffers::FieldIndexToOffset(static_cast<voffset_t>(field)))
                                               : 0;
    return offset == 0 ? 0 : start_ + offset;
}

const uint8_t* FlatTable::fetch(size_t position, size_t size) const
{
    return image_->fetch(position, size);
}

Place FlatTable::place(int field, size_t itemSize) const
{
    if (!has(field))
        return {};
    const size_t start = image_->follow(positionOf(field));
    const Place items{start + sizeof(uoffset_t), image_->number<uoffset_t>(start)};
    image_->requireWithin(items.offset, items.count * itemSize);
    return items;
}

std::string FlatTable::text(int field) const
{
    const std::vector<char> letters = list<char>(field);
    return {letters.begin(), letters.end()};
}

FlatTable FlatTable::table(int field) const
{
    return has(field) ? FlatTable(image_, positionOf(field)) : FlatTable();
}

std::vector<FlatTable> FlatTable::tables(int field) const
{
    const Place references = place(field, sizeof(uoffset_t));
    std::vector<FlatTable> all;
    for (size_t i = 0; i < references.count; ++i)
        all.push_back({image_, references.offset + i * sizeof(uoffset_t)});
    return all;
}

} // namespace axiscope::tflite_format
