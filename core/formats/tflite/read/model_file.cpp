#include "core/formats/tflite/read/model_file.h"

#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

enum ModelField : uint8_t {
    SchemaVersion,
    OperatorCodes,
    Subgraphs,
    Description,
    Buffers,
    MetadataEntries = 6,
    SignatureDefs
};
enum SubgraphField : uint8_t { SubgraphTensors, SubgraphInputs, SubgraphOutputs, SubgraphOperators, SubgraphName };
enum BufferField : uint8_t { BufferData, BufferOffset, BufferSize };
enum SignatureField : uint8_t { SignatureInputs, SignatureOutputs, SignatureKey, SignatureSubgraph = 4 };
/// For a signature's tensors and for metadata.
enum NamedIndexField : uint8_t { ItemName, ItemIndex };

/// Each has a copy of its name, which may be long.
constexpr size_t mostRepeatedEnds = 64;

/// A model of over 2 GB keeps its buffers behind the tables, and says where.
Place placeOfBuffer(const FlatTable& buffer, const InputFile& file)
{
    const Place outside{buffer.scalar<uint64_t>(BufferOffset), buffer.scalar<uint64_t>(BufferSize)};
    if (outside.offset <= 1)
        return buffer.place(BufferData, 1);
    if (outside.offset > file.size() || outside.count > file.size() - outside.offset)
        failAsDamaged("one of its buffers ends beyond it");
    return outside;
}

void requirePositions(const Dims& positions, size_t count, std::string_view noun, int64_t lowest = 0)
{
    for (const int64_t position : positions) {
        if (position < lowest || std::cmp_greater_equal(position, count))
            failAsDamaged(fmt::format("it refers to {} {}, but has {}", noun, position, counted(count, noun)));
    }
}

void requireSoundOperator(const OperatorEntry& entry, const Subgraph& subgraph, size_t subgraphs)
try {
    requirePositions(entry.inputs, subgraph.tensors.size(), "tensor", -1);
    requirePositions(entry.outputs, subgraph.tensors.size(), "tensor", -1);
    requirePositions(entry.intermediates, subgraph.tensors.size(), "tensor", -1);
    requirePositions(entry.subgraphs, subgraphs, "subgraph");
} catch (Diagnostic& diagnostic) {
    diagnostic.at(fmt::format("operator {} ({}) of the subgraph {}", subgraph.operators.size(),
                              printable(entry.op.type), quote(subgraph.name)));
    throw;
}

NamedEnds namedEndsAt(const FlatTable& signature, int field, const Subgraph& subgraph)
{
    NamedEnds ends;
    for (const FlatTable& end : signature.tables(field)) {
        ends.emplace_back(end.text(ItemName), end.scalar<uint32_t>(ItemIndex));
        requirePositions({ends.back().second}, subgraph.tensors.size(), "tensor");
    }
    std::ranges::sort(ends);
    return ends;
}

} // namespace

ModelFile::ModelFile(const std::shared_ptr<const InputFile>& file, const Progress& progress)
{
    const FlatTable root = FlatTable::rootOf(*file);
    if (const auto version = root.scalar<uint32_t>(SchemaVersion); version != 3)
        throw Diagnostic(fmt::format("The file has version {} of TensorFlow Lite's schema, and not 3.", version),
                         "Download or convert the model again.");
    description = root.text(Description);
    std::vector<Place> buffers;
    for (const FlatTable& buffer : root.tables(Buffers))
        buffers.push_back(placeOfBuffer(buffer, *file));
    std::vector<SourceOperator> codes;
    std::ranges::transform(root.tables(OperatorCodes), std::back_inserter(codes), operatorOfCode);

    const std::vector<FlatTable> tables = root.tables(Subgraphs);
    if (tables.empty())
        failAsDamaged("it holds no graph");
    for (const FlatTable& table : tables) {
        Subgraph& subgraph = subgraphs.emplace_back(Subgraph{
            table.text(SubgraphName), {}, integersAt(table, SubgraphInputs), integersAt(table, SubgraphOutputs)});
        const std::vector<FlatTable> tensors = table.tables(SubgraphTensors);
        for (const FlatTable& tensor : tensors) {
            progress.check();
            subgraph.tensors.push_back(readTensor(tensor, buffers, file));
        }
        for (size_t i = 0; i < tensors.size(); ++i) {
            if (subgraph.tensors[i].hasOtherQuantization)
                readBlockScales(tensors[i], subgraph.tensors, subgraph.tensors[i]);
        }
        requirePositions(subgraph.inputs, subgraph.tensors.size(), "tensor");
        requirePositions(subgraph.outputs, subgraph.tensors.size(), "tensor");
        for (const FlatTable& op : table.tables(SubgraphOperators)) {
            progress.check();
            OperatorEntry entry = readOperator(op, codes);
            requireSoundOperator(entry, subgraph, tables.size());
            subgraph.operators.push_back(std::move(entry));
        }
    }

    for (const FlatTable& table : root.tables(SignatureDefs)) {
        const auto index = table.scalar<uint32_t>(SignatureSubgraph);
        requirePositions({index}, subgraphs.size(), "subgraph");
        signatures.push_back({table.text(SignatureKey), index, namedEndsAt(table, SignatureInputs, subgraphs[index]),
                              namedEndsAt(table, SignatureOutputs, subgraphs[index])});
    }
    std::ranges::stable_sort(signatures, {}, &EntryPoint::subgraph);
    for (const FlatTable& table : root.tables(MetadataEntries)) {
        const auto index = table.scalar<uint32_t>(ItemIndex);
        metadata[table.text(ItemName)] = index < buffers.size() ? buffers[index] : Place();
    }
}

EntryPoint ModelFile::firstSubgraph() const
{
    const auto named = [&](const Dims& positions) {
        if (std::set(positions.begin(), positions.end()).size() + mostRepeatedEnds < positions.size())
            failAsDamaged("it lists the same inputs or outputs over and over");
        NamedEnds ends;
        for (const int64_t position : positions)
            ends.emplace_back(subgraphs.front().tensors[position].name, position);
        return ends;
    };
    return {"", 0, named(subgraphs.front().inputs), named(subgraphs.front().outputs)};
}

} // namespace axiscope::tflite_format
