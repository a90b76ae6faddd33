#include "core/formats/wire.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace axiscope {
namespace {

constexpr uint64_t lengthDelimited = 2;
constexpr uint64_t smallestLiftedPayload = 512;
constexpr int deepestNesting = 96;

struct WireField {
    uint64_t number = 0;
    uint64_t type = 0;
    /// Where its tag starts, where its content starts, and where it ends.
    uint64_t start = 0;
    uint64_t content = 0;
    uint64_t end = 0;
};

/// Bytes in memory, or in a file behind a buffer.
class Source {
public:
    Source(const InputFile& file, std::string_view what) : file_(&file), size_(file.size()), what_(what) {}
    explicit Source(std::string_view bytes) : window_(bytes), size_(bytes.size()) {}

    uint64_t size() const { return size_; }

    /// Valid until the next call.
    std::string_view bytes(uint64_t offset, uint64_t length)
    {
        constexpr uint64_t bufferSize = 1U << 16U;
        if (offset < start_ || offset + length > start_ + window_.size()) {
            buffer_ = file_->read(offset, std::max(length, bufferSize));
            window_ = buffer_;
            start_ = offset;
        }
        return window_.substr(offset - start_, length);
    }

    WireField fieldAt(uint64_t start, uint64_t end)
    {
        uint64_t position = start;
        const uint64_t tag = varint(position, end);
        WireField field{tag >> 3U, tag & 7U, start, position, 0};
        uint64_t length = field.type == 1 ? 8 : 4;
        if (field.type == 0 || field.type == lengthDelimited) {
            const uint64_t value = varint(position, end);
            length = field.type == 0 ? 0 : value;
            field.content = position;
        }
        if (field.number == 0 || (field.type > lengthDelimited && field.type != 5))
            refuse(start, false);
        if (length > end - position)
            refuse(start, end == size_ && position + length > size_);
        field.end = position + length;
        return field;
    }

private:
    uint64_t varint(uint64_t& position, uint64_t end)
    {
        constexpr uint64_t longest = 10;
        const uint64_t length = std::min(longest, end - position);
        std::string_view rest = bytes(position, length);
        const auto value = takeVarint(rest);
        position += length - rest.size();
        if (!value)
            refuse(position, position == size_);
        return *value;
    }

    [[noreturn]] void refuse(uint64_t position, bool truncated) const
    {
        const std::string cause =
            truncated ? fmt::format("The file is truncated: it ends after {}, in the middle of the model.",
                                    counted(size_, "byte"))
                      : fmt::format("The file starts like {}, but is damaged at byte {}.", what_, position);
        throw Diagnostic(cause, "Download or export the model again.");
    }

    const InputFile* file_ = nullptr;
    std::string buffer_;
    std::string_view window_;
    uint64_t start_ = 0;
    uint64_t size_;
    std::string_view what_;
};

std::string header(uint64_t field, uint64_t length)
{
    std::string bytes;
    for (uint64_t value : {field << 3U | lengthDelimited, length}) {
        for (; value >= 0x80; value >>= 7U)
            bytes += static_cast<char>(value | 0x80U);
        bytes += static_cast<char>(value);
    }
    return bytes;
}

/// A message being written: bytes, with payloads of the original file to be spliced in at some positions.
struct Spliced {
    std::string bytes;
    std::vector<std::pair<size_t, PayloadNote>> payloads;

    void appendMessage(uint64_t field, const Spliced& inner)
    {
        uint64_t length = inner.bytes.size();
        for (const auto& entry : inner.payloads)
            length += entry.second.length;
        bytes += header(field, length);
        for (const auto& [position, note] : inner.payloads)
            payloads.emplace_back(bytes.size() + position, note);
        bytes += inner.bytes;
    }
};

class Rewriter {
public:
    Rewriter(Source source, const WireSchema& schema, bool lifting, Progress progress)
        : source_(std::move(source)), schema_(schema), lifting_(lifting), progress_(std::move(progress))
    {
    }

    Spliced model() { return message(schema_.root, 0, source_.size(), 0); }

private:
    std::optional<int> contentOf(int parent, const WireField& field) const
    {
        for (const WireSchema::Nesting& nesting : schema_.pathsToTensors) {
            if (nesting.parent == parent && nesting.field == field.number && field.type == lengthDelimited)
                return nesting.child;
        }
        return std::nullopt;
    }

    Spliced message(int kind, uint64_t start, uint64_t end, int depth)
    {
        if (depth > deepestNesting)
            throw Diagnostic("The model's graphs are nested too deeply.", "Axiscope reads about 30 levels.");
        if (kind == schema_.tensor)
            return tensor(start, end);
        Spliced result;
        for (uint64_t position = start; position < end;) {
            progress_.report(position, source_.size());
            const WireField field = source_.fieldAt(position, end);
            const std::optional<int> inner = contentOf(kind, field);
            if (!inner || (lifting_ && field.end - field.content < smallestLiftedPayload))
                copy(field, result);
            else
                result.appendMessage(field.number, message(*inner, field.content, field.end, depth + 1));
            position = field.end;
        }
        return result;
    }

    Spliced tensor(uint64_t start, uint64_t end)
    {
        std::vector<WireField> fields;
        for (uint64_t position = start; position < end; position = fields.back().end)
            fields.push_back(source_.fieldAt(position, end));
        return lifting_ ? lifted(fields) : restored(fields);
    }

    Spliced lifted(const std::vector<WireField>& fields)
    {
        const auto isData = [&](const WireField& field) {
            return std::ranges::count(schema_.payloadFields, field.number) > 0;
        };
        const bool single = std::ranges::count_if(fields, isData) == 1;
        Spliced result;
        for (const WireField& field : fields) {
            if (single && isData(field) && field.end - field.content >= smallestLiftedPayload) {
                const PayloadNote note{field.number, field.content, field.end - field.content};
                result.appendMessage(PayloadNote::fieldNumber,
                                     {std::string(reinterpret_cast<const char*>(&note), sizeof note), {}});
            } else if (field.number != PayloadNote::fieldNumber) {
                copy(field, result);
            }
        }
        return result;
    }

    Spliced restored(std::vector<WireField> fields)
    {
        std::optional<PayloadNote> note;
        if (const auto found = std::ranges::find(fields, PayloadNote::fieldNumber, &WireField::number);
            found != fields.end()) {
            note = PayloadNote::decode(source_.bytes(found->content, found->end - found->content));
            fields.erase(found);
        }
        Spliced result;
        for (size_t i = 0; i <= fields.size(); ++i) {
            if (note && (i == fields.size() || fields[i].number > note->field)) {
                result.appendMessage(note->field, {{}, {{0, *note}}});
                note.reset();
            }
            if (i < fields.size())
                copy(fields[i], result);
        }
        return result;
    }

    void copy(const WireField& field, Spliced& result)
    {
        result.bytes += source_.bytes(field.start, field.end - field.start);
    }

    Source source_;
    const WireSchema& schema_;
    bool lifting_;
    Progress progress_;
};

} // namespace

std::optional<PayloadNote> PayloadNote::decode(std::string_view bytes)
{
    PayloadNote note;
    if (bytes.size() != sizeof note)
        return std::nullopt;
    std::memcpy(&note, bytes.data(), sizeof note);
    return note;
}

std::optional<uint64_t> takeVarint(std::string_view& bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        value |= static_cast<uint64_t>(byte & 0x7fU) << shift;
        if (byte < 0x80)
            return value;
    }
    return std::nullopt;
}

bool isMessageWith(const InputFile& file, uint64_t messageField)
{
    constexpr int mostFields = 10'000;
    try {
        Source source(file, {});
        bool found = false;
        uint64_t position = 0;
        for (int count = 0; position < file.size() && count < mostFields; ++count) {
            const WireField field = source.fieldAt(position, file.size());
            found = found || (field.type == lengthDelimited && field.number == messageField);
            position = field.end;
        }
        return found && position == file.size();
    } catch (const Diagnostic&) {
        return false;
    }
}

std::string readWithoutPayloads(const InputFile& file, const WireSchema& schema, const Progress& progress)
{
    return Rewriter(Source(file, schema.what), schema, true, progress).model().bytes;
}

void writeWithPayloads(std::string_view model, const WireSchema& schema, const InputFile& original, AtomicFile& target,
                       const Progress& progress)
{
    const Spliced whole = Rewriter(Source(model), schema, false, progress).model();
    size_t written = 0;
    for (const auto& [position, note] : whole.payloads) {
        target.write(std::string_view(whole.bytes).substr(written, position - written));
        copyRange(original, note.offset, note.length, target, progress);
        written = position;
    }
    target.write(std::string_view(whole.bytes).substr(written));
}

void copyRange(const InputFile& source, uint64_t offset, uint64_t length, AtomicFile& target, const Progress& progress)
{
    constexpr uint64_t chunkSize = 1U << 22U;
    std::vector<std::byte> chunk;
    for (uint64_t done = 0; done < length; done += chunk.size()) {
        progress.report(offset + done, source.size());
        chunk.resize(std::min(chunkSize, length - done));
        source.read(offset + done, chunk);
        target.write(chunk);
    }
}

} // namespace axiscope
