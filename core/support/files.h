#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace axiscope {

using Path = std::filesystem::path;

/// An open file that is read by offset, from any thread. It stays readable when its path is replaced or removed, and
/// refuses to be read once another program has written into it.
class InputFile {
public:
    explicit InputFile(const Path& path);
    ~InputFile();
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    const Path& path() const { return path_; }
    uint64_t size() const { return size_; }
    void read(uint64_t offset, std::span<std::byte> into) const;
    /// At most `length` bytes: fewer at the end of the file.
    std::string read(uint64_t offset, uint64_t length) const;
    std::string readAll() const { return read(0, size_); }

private:
    Path path_;
    int descriptor_ = -1;
    uint64_t size_ = 0;
    int64_t modified_ = 0;
};

/// A file that appears whole on `commit`, or not at all.
class AtomicFile {
public:
    explicit AtomicFile(const Path& path);
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    void write(std::span<const std::byte> bytes);
    void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
    void commit();

private:
    [[noreturn]] void refuse() const;

    Path path_;
    Path temporary_;
    int descriptor_ = -1;
};

void writeFile(const Path& path, std::string_view contents);
void createFolder(const Path& path);

} // namespace axiscope
