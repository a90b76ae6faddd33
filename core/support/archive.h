#pragma once

#include "core/support/checksum.h"

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace axiscope {

/// A regular file in an archive. Folders and links are left out, and nothing is ever unpacked to disk.
struct ArchiveEntry {
    /// With "/" between folders, and without a leading "./".
    std::string name;
    uint64_t size = 0;
    /// Where its bytes lie in the archive's own file, if they are not compressed.
    std::optional<uint64_t> offset;
};

/// A zip file or a tar file, gzipped or not.
class Archive {
public:
    static constexpr uint64_t defaultLimit = uint64_t{8} << 30U;

    /// Lists the entries. Throws if the archive is damaged, or its compressed entries hold over `limit` bytes in all.
    explicit Archive(std::shared_ptr<const InputFile> file, uint64_t limit = defaultLimit);
    /// For a file that outlives the archive.
    explicit Archive(const InputFile& file, uint64_t limit = defaultLimit);
    /// A zip that is an entry of `outer`, whose checksum covers it. Throws if that entry is compressed.
    Archive(const Archive& outer, const ArchiveEntry& entry);

    static bool isZip(const InputFile& file);
    static bool isTar(const InputFile& file);

    const std::shared_ptr<const InputFile>& file() const { return file_; }
    const std::vector<ArchiveEntry>& entries() const { return entries_; }
    const ArchiveEntry* find(std::string_view name) const;

    /// For the entries that are read by their offset. `read` and `readEach` verify what they give.
    const Checksum& checksum() const { return checksum_; }

    /// Throws if there is no such entry.
    std::string read(std::string_view name) const;
    /// Reads the wanted entries in one pass: a gzipped archive can only be unpacked from its start.
    void readEach(const std::function<bool(const ArchiveEntry&)>& wanted,
                  const std::function<void(const ArchiveEntry&, std::string)>& use) const;

private:
    void list(uint64_t limit);

    std::shared_ptr<const InputFile> file_;
    /// The part of the file that is this archive.
    ArchiveEntry whole_;
    std::vector<ArchiveEntry> entries_;
    Checksum checksum_;
};

/// An archive that appears whole on `commit`, or not at all. Equal contents give equal bytes.
class ArchiveWriter {
public:
    enum class Kind { StoredZip, DeflatedZip, GzippedTar };

    ArchiveWriter(const Path& path, Kind kind);
    ~ArchiveWriter();
    ArchiveWriter(const ArchiveWriter&) = delete;
    ArchiveWriter& operator=(const ArchiveWriter&) = delete;

    void add(const std::string& name, std::span<const std::byte> bytes);
    void add(const std::string& name, std::string_view text) { add(name, std::as_bytes(std::span(text))); }
    void commit();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace axiscope
