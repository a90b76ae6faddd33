#include "core/support/archive.h"

#include "core/support/gzip.h"
#include "core/support/text.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <exception>

namespace axiscope {
namespace {

constexpr size_t chunkSize = size_t{1} << 16U;
constexpr size_t mostEntries = 1'000'000;

/// libarchive converts names to the thread's locale, and drops those that it can't spell there.
class Utf8Names {
public:
    Utf8Names()
    {
        static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        before_ = ::uselocale(utf8);
    }
    ~Utf8Names() { ::uselocale(before_); }
    Utf8Names(const Utf8Names&) = delete;
    Utf8Names& operator=(const Utf8Names&) = delete;

private:
    locale_t before_;
};

std::string errorOf(archive* handle)
{
    const char* message = archive_error_string(handle);
    return message != nullptr ? printable(trimmed(message)) : "it ends too early";
}

/// One pass over an archive's regular files.
class ArchiveCursor {
public:
    explicit ArchiveCursor(const InputFile& file) : ArchiveCursor(file, {{}, file.size(), 0}) {}
    ArchiveCursor(const InputFile& file, const ArchiveEntry& part)
        : file_(file), start_(part.offset.value()), size_(part.size), handle_(archive_read_new(), archive_read_free)
    {
        if (Archive::isZip(file)) {
            archive_read_support_format_zip_seekable(handle());
        } else {
            archive_read_support_format_tar(handle());
        }
        if (GzipReader::isGzip(file))
            gzip_.emplace(file);
        else
            archive_read_set_seek_callback(handle(), seek);
        archive_read_set_read_callback(handle(), readChunk);
        archive_read_set_callback_data(handle(), this);
        check(archive_read_open1(handle()) >= ARCHIVE_WARN);
    }

    /// Gives every header, so that the caller can bound what is skipped too. Other kinds of entry have no name.
    std::optional<ArchiveEntry> next()
    {
        const Utf8Names names;
        archive_entry* header = nullptr;
        const int status = archive_read_next_header(handle(), &header);
        if (status == ARCHIVE_EOF)
            return std::nullopt;
        check(status == ARCHIVE_OK || status == ARCHIVE_WARN);
        ArchiveEntry entry;
        entry.size = static_cast<uint64_t>(std::max<la_int64_t>(archive_entry_size(header), 0));
        const char* name = archive_entry_pathname(header);
        if (name != nullptr && archive_entry_filetype(header) == AE_IFREG && archive_entry_hardlink(header) == nullptr)
            entry.name = name;
        while (entry.name.starts_with("./"))
            entry.name.erase(0, 2);
        if (isStored(header)) {
            const auto offset = static_cast<uint64_t>(archive_filter_bytes(handle(), 0));
            if (entry.size > size_ || offset > size_ - entry.size)
                throw cutOffArchive(file_);
            entry.offset = start_ + offset;
        }
        return entry;
    }

    /// For the entry that `next` gave. libarchive verifies a zip entry's checksum at its end.
    void readContents(const ArchiveEntry& entry, const std::function<void(std::string_view)>& use)
    {
        std::string chunk(chunkSize, '\0');
        uint64_t size = 0;
        la_ssize_t count = 0;
        while (size <= entry.size && (count = archive_read_data(handle(), chunk.data(), chunk.size())) > 0) {
            use({chunk.data(), static_cast<size_t>(count)});
            size += static_cast<uint64_t>(count);
        }
        if (count < 0 && errorOf(handle()).find("bad CRC") != std::string::npos)
            throw failedChecksum("The entry " + quote(entry.name), file_.path(), "CRC-32");
        check(count == 0 && size == entry.size, "The archive's entry " + quote(entry.name));
    }

    /// The checksum of a gzipped archive follows its last entry and some padding.
    void verifyGzip()
    {
        if (gzip_)
            gzip_->verifyRest();
    }

private:
    archive* handle() const { return handle_.get(); }

    bool isStored(archive_entry* header) const
    {
        if (gzip_ || archive_entry_is_encrypted(header) != 0)
            return false;
        if (archive_format(handle()) == ARCHIVE_FORMAT_ZIP)
            return std::string_view(archive_format_name(handle())).ends_with("(uncompressed)");
        return archive_entry_sparse_count(header) == 0;
    }

    bool isCutOff() const
    {
        if (!Archive::isZip(file_))
            return archive_error_string(handle()) == nullptr ||
                   lowercase(errorOf(handle())).find("truncated") != std::string::npos;
        // A zip archive ends with a record of at most this length.
        const uint64_t longestEnd = std::min<uint64_t>(22 + 65'535, file_.size());
        return file_.read(file_.size() - longestEnd, longestEnd).find("PK\x05\x06") == std::string::npos;
    }

    void check(bool succeeded, const std::string& subject = "The archive")
    {
        if (failure_)
            std::rethrow_exception(failure_);
        if (succeeded)
            return;
        verifyGzip(); // Its failure would be the cause.
        if (isCutOff())
            throw cutOffArchive(file_);
        throw Diagnostic(fmt::format("{} is damaged: {}.", subject, errorOf(handle())), "Download or copy it again.")
            .inFile(utf8(file_.path()));
    }

    std::string plainChunk() const
    {
        return position_ < size_ ? file_.read(start_ + position_, std::min<uint64_t>(chunkSize, size_ - position_))
                                 : "";
    }

    static la_ssize_t readChunk(archive* /*handle*/, void* self, const void** bytes)
    {
        auto& cursor = *static_cast<ArchiveCursor*>(self);
        try {
            cursor.chunk_ = cursor.gzip_ ? cursor.gzip_->read() : cursor.plainChunk();
        } catch (...) { // An exception can't pass through C.
            cursor.failure_ = std::current_exception();
            return ARCHIVE_FATAL;
        }
        cursor.position_ += cursor.chunk_.size();
        *bytes = cursor.chunk_.data();
        return static_cast<la_ssize_t>(cursor.chunk_.size());
    }

    static la_int64_t seek(archive* /*handle*/, void* self, la_int64_t offset, int whence)
    {
        auto& cursor = *static_cast<ArchiveCursor*>(self);
        const uint64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? cursor.position_ : cursor.size_;
        cursor.position_ = base + static_cast<uint64_t>(offset);
        return static_cast<la_int64_t>(cursor.position_);
    }

    const InputFile& file_;
    uint64_t start_;
    uint64_t size_;
    std::optional<GzipReader> gzip_;
    uint64_t position_ = 0;
    std::string chunk_;
    std::exception_ptr failure_;
    std::unique_ptr<archive, decltype(&archive_read_free)> handle_;
};

void verifyStored(const InputFile& file, const Progress& progress)
{
    ArchiveCursor cursor(file);
    while (const std::optional<ArchiveEntry> entry = cursor.next()) {
        if (entry->offset && !entry->name.empty())
            cursor.readContents(*entry, [&](std::string_view) { progress.check(); });
    }
}

} // namespace

Archive::Archive(std::shared_ptr<const InputFile> file, uint64_t limit)
    : file_(std::move(file)), whole_{{}, file_->size(), 0}
{
    list(limit);
    if (isZip(*file_))
        checksum_ =
            Checksum(file_->size(), [file = file_](const Progress& progress) { verifyStored(*file, progress); });
}

Archive::Archive(const Archive& outer, const ArchiveEntry& entry)
    : file_(outer.file_), whole_(entry), checksum_(outer.checksum_)
{
    if (!entry.offset)
        throw Diagnostic(fmt::format("The entry {} is an archive that is compressed again.", quote(entry.name)),
                         "Pack the outer archive without compression.")
            .inFile(utf8(file_->path()));
    list(defaultLimit);
}

void Archive::list(uint64_t limit)
{
    ArchiveCursor cursor(*file_, whole_);
    uint64_t unpacked = 0;
    size_t headers = 0;
    while (std::optional<ArchiveEntry> entry = cursor.next()) {
        if (!entry->offset && entry->size > limit - unpacked)
            throw Diagnostic(fmt::format("The archive unpacks to more than the limit of {} bytes.",
                                         withThousands(static_cast<int64_t>(limit))),
                             "Unpack it, or pack it without compression.")
                .inFile(utf8(file_->path()));
        if (++headers > mostEntries)
            throw Diagnostic(fmt::format("The archive has more than {} entries.", withThousands(mostEntries)),
                             "Pack only the model.")
                .inFile(utf8(file_->path()));
        unpacked += entry->offset ? 0 : entry->size;
        if (!entry->name.empty())
            entries_.push_back(std::move(*entry));
    }
    cursor.verifyGzip();
}

Archive::Archive(const InputFile& file, uint64_t limit)
    : Archive(std::shared_ptr<const InputFile>(std::shared_ptr<void>(), &file), limit)
{
}

bool Archive::isZip(const InputFile& file)
{
    const std::string start = file.read(0, 4);
    return start == "PK\x03\x04" || start == "PK\x05\x06";
}

bool Archive::isTar(const InputFile& file)
{
    if (!GzipReader::isGzip(file))
        return file.read(257, 5) == "ustar";
    try {
        return ArchiveCursor(file).next().has_value();
    } catch (const Diagnostic&) {
        return false;
    }
}

const ArchiveEntry* Archive::find(std::string_view name) const
{
    const auto found = std::ranges::find(entries_, name, &ArchiveEntry::name);
    return found == entries_.end() ? nullptr : &*found;
}

std::string Archive::read(std::string_view name) const
{
    const ArchiveEntry* entry = find(name);
    if (entry == nullptr)
        throw Diagnostic(fmt::format("The archive has no entry {}.", quote(name)), "Save the model again.")
            .inFile(utf8(file_->path()));
    std::string bytes;
    readEach([&](const ArchiveEntry& candidate) { return &candidate == entry; },
             [&](const ArchiveEntry&, std::string contents) { bytes = std::move(contents); });
    return bytes;
}

void Archive::readEach(const std::function<bool(const ArchiveEntry&)>& wanted,
                       const std::function<void(const ArchiveEntry&, std::string)>& use) const
{
    ArchiveCursor cursor(*file_, whole_);
    size_t passed = 0;
    for (size_t i = 0; i < entries_.size(); ++i) {
        if (!wanted(entries_[i]))
            continue;
        while (passed <= i)
            passed += cursor.next().value().name.empty() ? 0 : 1;
        // The stated size is not trusted with an allocation.
        std::string bytes;
        cursor.readContents(entries_[i], [&](std::string_view chunk) { bytes += chunk; });
        use(entries_[i], std::move(bytes));
    }
}

struct ArchiveWriter::State {
    explicit State(const Path& target) : path(target), file(target) {}

    static la_ssize_t writeChunk(archive* /*handle*/, void* self, const void* bytes, size_t count)
    {
        auto& state = *static_cast<State*>(self);
        try {
            state.file.write(std::span(static_cast<const std::byte*>(bytes), count));
        } catch (...) {
            state.failure = std::current_exception();
            return ARCHIVE_FATAL;
        }
        return static_cast<la_ssize_t>(count);
    }

    void check(bool succeeded) const
    {
        if (failure)
            std::rethrow_exception(failure);
        if (!succeeded)
            throw Diagnostic(fmt::format("The archive can't be written: {}.", errorOf(handle.get())))
                .inFile(utf8(path));
    }

    Path path;
    AtomicFile file;
    std::exception_ptr failure;
    std::unique_ptr<archive, decltype(&archive_write_free)> handle{archive_write_new(), archive_write_free};
};

ArchiveWriter::ArchiveWriter(const Path& path, Kind kind) : state_(std::make_unique<State>(path))
{
    archive* handle = state_->handle.get();
    if (kind == Kind::GzippedTar) {
        archive_write_set_format_pax_restricted(handle);
        archive_write_add_filter_gzip(handle);
        archive_write_set_filter_option(handle, "gzip", "timestamp", nullptr);
    } else {
        archive_write_set_format_zip(handle);
        archive_write_set_format_option(handle, "zip", "compression", kind == Kind::StoredZip ? "store" : "deflate");
    }
    archive_write_set_bytes_in_last_block(handle, 1);
    state_->check(archive_write_open(handle, state_.get(), nullptr, State::writeChunk, nullptr) == ARCHIVE_OK);
}

ArchiveWriter::~ArchiveWriter() = default;

void ArchiveWriter::add(const std::string& name, std::span<const std::byte> bytes)
{
    const Utf8Names names;
    archive* handle = state_->handle.get();
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> header(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(header.get(), name.c_str());
    archive_entry_set_filetype(header.get(), AE_IFREG);
    archive_entry_set_perm(header.get(), 0644);
    archive_entry_set_size(header.get(), std::ssize(bytes));
    state_->check(archive_write_header(handle, header.get()) >= ARCHIVE_WARN);
    while (!bytes.empty()) {
        const la_ssize_t count = archive_write_data(handle, bytes.data(), std::min(bytes.size(), 256 * chunkSize));
        state_->check(count > 0);
        bytes = bytes.subspan(static_cast<size_t>(count));
    }
}

void ArchiveWriter::commit()
{
    state_->check(archive_write_close(state_->handle.get()) == ARCHIVE_OK);
    state_->file.commit();
}

} // namespace axiscope
