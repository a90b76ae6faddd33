#pragma once

#include "core/support/diagnostic.h"
#include "core/support/files.h"

#include <cstring>
#include <memory>
#include <vector>

namespace axiscope::tflite_format {

/// Where the items of a list lie in the file.
struct Place {
    uint64_t offset = 0;
    uint64_t count = 0;
};

[[noreturn]] void failAsDamaged(std::string_view what);

class FlatImage;

/// A table of a FlatBuffers file, whose fields are known by their numbers. Each part is verified before it is read, and
/// only those pages of the file are fetched that hold such a part, so that weights stay where they are.
class FlatTable {
public:
    /// An absent table, whose fields all have their defaults.
    FlatTable() = default;
    /// The file must outlive its tables.
    static FlatTable rootOf(const InputFile& file);

    /// One past the last field that it may have.
    int fieldLimit() const;
    bool has(int field) const { return positionOf(field) != 0; }

    template <class T>
    T scalar(int field, T usual = {}) const
    {
        if (const size_t position = positionOf(field))
            std::memcpy(&usual, fetch(position, sizeof(T)), sizeof(T));
        return usual;
    }
    template <class T>
    std::vector<T> list(int field) const
    {
        const Place items = place(field, sizeof(T));
        if (items.count == 0)
            return {};
        const uint8_t* bytes = fetch(items.offset, items.count * sizeof(T));
        std::vector<T> values(items.count);
        std::memcpy(values.data(), bytes, items.count * sizeof(T));
        return values;
    }
    std::string text(int field) const;
    FlatTable table(int field) const;
    std::vector<FlatTable> tables(int field) const;
    /// Verifies a list without reading it.
    Place place(int field, size_t itemSize) const;

private:
    FlatTable(std::shared_ptr<FlatImage> image, size_t reference);

    size_t positionOf(int field) const;
    const uint8_t* fetch(size_t position, size_t size) const;

    std::shared_ptr<FlatImage> image_;
    size_t start_ = 0;
};

} // namespace axiscope::tflite_format
