#include "core/formats/tensorflow/read/checkpoint.h"

#include "core/formats/foreign_files.h"
#include "core/formats/model_folder.h"
#include "core/formats/tensorflow/read/slices.h"
#include "core/formats/wire.h"
#include "core/support/text.h"

#include <bit>
#include <cstring>

namespace axiscope::tensorflow_format {
namespace {

constexpr int deepestRestoreCall = 8;
constexpr uint64_t largestIndex = 1U << 28U;

[[noreturn]] void refuseIndex()
{
    throw Diagnostic("The checkpoint's .index file is damaged.", "Download or export the model again.");
}

uint64_t number(std::string_view& bytes)
{
    const auto value = takeVarint(bytes);
    if (!value)
        refuseIndex();
    return *value;
}

std::string_view take(std::string_view& bytes, uint64_t length)
{
    if (length > bytes.size())
        refuseIndex();
    const std::string_view taken = bytes.substr(0, length);
    bytes.remove_prefix(length);
    return taken;
}

/// TensorFlow stores a CRC-32C rotated, and with a constant added.
uint32_t maskedCrc(uint32_t crc)
{
    return std::rotr(crc, 15) + 0xa282ead8U;
}

/// A sorted table in LevelDB's format: blocks of entries, a block that lists those, and a footer.
class SortedTable {
public:
    using Visitor = std::function<void(const std::string& key, std::string_view value)>;

    explicit SortedTable(const InputFile& file) : path_(file.path()), bytes_(file.read(0, largestIndex)) {}

    void forEach(const Visitor& visit)
    {
        constexpr size_t footerSize = 48;
        if (bytes_.size() < footerSize || !bytes_.ends_with(indexEnding))
            refuseIndex();
        std::string_view footer = std::string_view(bytes_).substr(bytes_.size() - footerSize);
        // The first place in the footer is that of a block which checkpoints leave empty.
        number(footer);
        number(footer);
        visitBlock(footer, [&](const std::string& /*key*/, std::string_view place) { visitBlock(place, visit); });
    }

private:
    /// Each key shares a prefix with the one before. The block ends with a list of offsets that only searching needs.
    void visitBlock(std::string_view place, const Visitor& visit)
    {
        std::string_view rest = bytes_;
        take(rest, number(place));
        std::string_view block = take(rest, number(place));
        const std::string_view compression = take(rest, 1);
        uint32_t stated = 0;
        std::memcpy(&stated, take(rest, sizeof stated).data(), sizeof stated);
        if (maskedCrc(crc32cOf(compression, crc32cOf(block))) != stated)
            throw failedChecksum("A block", path_, "CRC-32C");
        if (compression.front() != 0)
            throw Diagnostic("The checkpoint's index is compressed.",
                             "Load the model in TensorFlow, and save it again.");
        uint32_t offsets = 0;
        if (block.size() < sizeof offsets)
            refuseIndex();
        std::memcpy(&offsets, block.data() + block.size() - sizeof offsets, sizeof offsets);
        block = take(block, block.size() - (uint64_t{offsets} + 1) * sizeof offsets);
        for (std::string key; !block.empty();) {
            const uint64_t shared = number(block);
            const uint64_t own = number(block);
            const uint64_t length = number(block);
            if (shared > key.size())
                refuseIndex();
            key.resize(shared);
            key += take(block, own);
            // Shared prefixes and blocks that are listed twice could make a small file unpack without end.
            unpacked_ += key.size() + length + 1;
            if (unpacked_ > largestIndex)
                refuseIndex();
            visit(key, take(block, length));
        }
    }

    Path path_;
    std::string bytes_;
    uint64_t unpacked_ = 0;
};

/// What an assignment reads from the checkpoint. The key is empty if it reads something else.
Checkpoint::Source restoredBy(const NodeTable& table, int assignment)
{
    const TensorRef value = table.origin(table.input(assignment, 1));
    if (table.typeAt(value) != "RestoreV2")
        return {};
    const auto wordIn = [&](size_t input) {
        const TensorRef list = table.origin(table.input(value.node, input));
        if (table.typeAt(list) != "Const")
            return std::string();
        const auto& words = attributeOf(table.node(list.node), "value").tensor().string_val();
        return value.output < words.size() ? words[value.output] : std::string();
    };
    return {wordIn(1), wordIn(2)};
}

} // namespace

Checkpoint::Checkpoint(Place place, NodeTables& tables, const std::string& restoringNode)
    : place_(std::move(place)), tables_(tables)
{
    // Names don't identify keys, but the nodes that restore the variables do, in every version of TensorFlow.
    const TensorRef restoring = tables.main().resolve(restoringNode);
    traceRestoring(tables.main(), {}, restoring.node < 0 ? std::vector<int>() : std::vector{restoring.node}, 0);
    try {
        SortedTable(*open(".index")).forEach([&](const std::string& key, std::string_view value) {
            entries_[key] = value;
        });
    } catch (const Diagnostic& diagnostic) {
        failure_ = diagnostic;
    }
}

/// `variables` holds, for each argument of a function, the main graph's node that it stands for.
void Checkpoint::traceRestoring(const NodeTable& table, const std::vector<int>& variables, std::vector<int> pending,
                                int depth)
{
    const auto variableAt = [&](TensorRef tensor) {
        tensor = table.origin(tensor);
        if (table.function() == nullptr)
            return tensor.node;
        return tensor.node == TensorRef::argument && tensor.output < std::ssize(variables) ? variables[tensor.output]
                                                                                           : -1;
    };
    std::set<int> seen;
    while (!pending.empty()) {
        const int index = pending.back();
        pending.pop_back();
        if (!seen.insert(index).second)
            continue;
        const proto::NodeDef& node = table.node(index);
        std::ranges::copy(table.entry(index).controls, std::back_inserter(pending));
        if (node.op() == "Assign" || node.op() == "AssignVariableOp") {
            if (const Source source = restoredBy(table, index); !source.key.empty())
                sources_[variableAt(table.input(index, 0))] = source;
        } else if (const NodeTable* callee = tables_.callee(node);
                   callee != nullptr && depth < deepestRestoreCall && traced_.insert(callee).second) {
            std::vector<int> arguments;
            std::ranges::transform(table.entry(index).inputs, std::back_inserter(arguments), variableAt);
            std::vector<int> all(static_cast<size_t>(callee->size()));
            std::iota(all.begin(), all.end(), 0);
            traceRestoring(*callee, arguments, all, depth + 1);
        }
    }
}

std::shared_ptr<const InputFile> Checkpoint::open(const std::string& ending)
{
    const std::string location = place_.prefix + ending;
    if (const auto known = files_.find(ending); known != files_.end())
        return known->second;
    if (!staysWithModel(location, place_.beside))
        throw Diagnostic(
            fmt::format("The checkpoint's file {} leads out of the model's folder, so it is not read.", location),
            "Put the file itself there.");
    std::shared_ptr<const InputFile> file;
    try {
        file = std::make_shared<const InputFile>(std::filesystem::absolute(place_.beside).parent_path() / location);
    } catch (const Diagnostic& diagnostic) {
        throw Diagnostic(fmt::format("The weights in {} can't be read. {}", location, diagnostic.cause()),
                         place_.remedy);
    }
    if (const auto pointer = explainPointer(*file, location))
        throw Diagnostic(*pointer);
    return files_[ending] = file;
}

Tensor Checkpoint::valuesOf(int variable)
{
    if (failure_)
        throw Diagnostic(*failure_);
    const std::string& name = tables_.main().node(variable).name();
    const Source source = sources_.contains(variable) ? sources_[variable] : Source{name};
    if (source.key.empty() || !entries_.contains(source.key))
        throw Diagnostic(fmt::format("The checkpoint has no values for the variable {}.", quote(name)),
                         "Export the model again.");
    const proto::BundleEntry entry = entryAt(source.key);
    const ElementType type = typeOf(entry.dtype());
    if (!isComputable(type) || (entry.slices().empty() && source.block.empty()))
        return valuesAt(entry, source.key);
    const Dims dims = dimsFrom(entry.shape());
    std::vector<std::pair<TensorBlock, Tensor>> stored;
    for (const proto::TensorSlice& slice : entry.slices()) {
        TensorBlock block;
        for (const auto& range : slice.extent()) {
            block.starts.push_back(range.start());
            block.lengths.push_back(range.has_length() ? range.length() : TensorBlock::all);
        }
        stored.emplace_back(block.within(dims), valuesAt(entryAt(block.key(source.key)), source.key));
    }
    if (stored.empty())
        stored.emplace_back(TensorBlock::whole(dims.size()).within(dims), valuesAt(entry, source.key));
    return assembled(type, TensorBlock::parse(source.block, dims.size()).within(dims), std::move(stored));
}

proto::BundleEntry Checkpoint::entryAt(const std::string& key) const
{
    proto::BundleEntry entry;
    if (!entries_.contains(key) || !entry.ParseFromString(entries_.at(key)))
        refuseIndex();
    return entry;
}

Tensor Checkpoint::valuesAt(const proto::BundleEntry& entry, const std::string& name)
{
    proto::BundleHeader header;
    if (!entries_.contains("") || !header.ParseFromString(entries_[""]))
        refuseIndex();
    if (header.endianness() != 0)
        throw Diagnostic("The checkpoint is big-endian.", "Freeze the model in TensorFlow, and open that.");
    const ElementType type = typeOf(entry.dtype());
    if (!isComputable(type))
        return Tensor::deferred(type, dimsFrom(entry.shape()), [type](auto) { requireComputable(type); });
    const auto file = open(fmt::format(".data-{:05}-of-{:05}", entry.shard_id(), header.num_shards()));
    const auto offset = static_cast<uint64_t>(entry.offset());
    const auto size = static_cast<uint64_t>(entry.size());
    const Checksum checksum(size, [=, stated = entry.crc32c()](const Progress& progress) {
        if (maskedCrc(crc32cOf(*file, offset, size, progress)) != stated)
            throw failedChecksum("The tensor " + quote(name), file->path(), "CRC-32C");
    });
    Tensor values = Tensor::deferred(type, dimsFrom(entry.shape()), [=](std::span<std::byte> into) {
        checksum.verify();
        file->read(offset, into);
    });
    if (entry.size() != values.byteCount())
        refuseIndex();
    if (offset > file->size() || size > file->size() - offset)
        throw Diagnostic(fmt::format("The weights in {} are truncated.", utf8(file->path().filename())),
                         "Download or export the model again.");
    checksums_.push_back(checksum);
    return values;
}

} // namespace axiscope::tensorflow_format
