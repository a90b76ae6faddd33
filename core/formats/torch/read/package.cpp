#include "core/formats/torch/read/package.h"

#include "core/formats/torch/read/pickle.h"
#include "core/formats/torch/read/sizes.h"
#include "core/ops/kernels/strided.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

constexpr uint64_t largestDocument = uint64_t{256} << 20U;
constexpr uint64_t largestPickle = uint64_t{64} << 20U;
/// Before PyTorch 2.8, an archive has one program, and no folders.
const std::string oldProgram = "serialized_exported_program.json";

/// The folder of the entry that has this name, at the top or one level down.
std::optional<std::string> folderOf(const Archive& archive, std::string_view name)
{
    for (const ArchiveEntry& entry : archive.entries()) {
        if (const size_t start = entry.name.find('/') + 1; entry.name.substr(start) == name)
            return entry.name.substr(0, start);
    }
    return std::nullopt;
}

/// How many elements lie from the tensor's first to its last. Empty if it reaches outside `available`.
std::optional<int64_t> spanOf(const StorageLayout& placement, int64_t available)
{
    if (elementCount(placement.dims) == 0)
        return 0;
    if (placement.offset < 0 || placement.offset >= available)
        return std::nullopt;
    int64_t span = 1;
    for (size_t i = 0; i < placement.dims.size(); ++i) {
        const int64_t steps = placement.dims[i] - 1;
        const int64_t stride = placement.strides[i];
        if (stride < 0 || (steps > 0 && stride > (available - placement.offset - span) / steps))
            return std::nullopt;
        span += steps * stride;
    }
    return span;
}

} // namespace

Package::Entries::Entries(std::shared_ptr<const Archive> whole, const std::string& folder) : archive(std::move(whole))
{
    for (const ArchiveEntry& entry : archive->entries()) {
        if (entry.name.starts_with(folder))
            byName.emplace(entry.name.substr(folder.size()), &entry);
    }
    requireLittleEndian();
}

void Package::Entries::requireLittleEndian() const
{
    if (byName.contains("byteorder") && read("byteorder", largestPickle) == "big")
        throw Diagnostic("The weights were saved on a big-endian machine.", "Save the model on a little-endian one.");
}

const ArchiveEntry& Package::Entries::at(const std::string& name) const
{
    if (!byName.contains(name))
        refuse(fmt::format("its archive has no entry {}.", quote(name)));
    return *byName.at(name);
}

std::string Package::Entries::read(const std::string& name, uint64_t limit) const
{
    if (at(name).size > limit)
        throw Diagnostic(fmt::format("The entry {} is larger than the limit of {} MB.", quote(name), limit >> 20U),
                         "Export a part of the model.");
    return archive->read(at(name).name);
}

Tensor Package::Entries::tensor(const std::string& name, ElementType type, const StorageLayout& placement) const
{
    if (partType(type) != type) {
        // Complex numbers are read as reals, with a last axis for their parts.
        const auto doubled = [](int64_t steps) { return std::clamp<int64_t>(steps, -1, INT64_MAX / 2) * 2; };
        StorageLayout parts{placement.dims, {}, doubled(placement.offset)};
        std::ranges::transform(placement.strides, std::back_inserter(parts.strides), doubled);
        parts.dims.push_back(2);
        parts.strides.push_back(1);
        return tensor(name, partType(type), parts);
    }
    const ArchiveEntry& entry = at(name);
    const int64_t width = bitsOf(type) / 8;
    if (width == 0)
        throw Diagnostic(fmt::format("The weight in {} has a type that Axiscope doesn't know.", quote(name)),
                         "Convert it to float32, and export the model again.");
    const std::optional<int64_t> span = placement.strides.size() == placement.dims.size()
                                            ? spanOf(placement, static_cast<int64_t>(entry.size / width))
                                            : std::nullopt;
    if (!span && entry.size == 0)
        throw Diagnostic(fmt::format("The weight in {} has no values, as on the meta device.", quote(name)),
                         "Load the model's weights, and export it again.");
    if (!span)
        refuse(
            fmt::format("the entry {} doesn't hold a weight of the shape {}.", quote(name), toString(placement.dims)));
    const uint64_t start = *span == 0 ? 0 : static_cast<uint64_t>(placement.offset * width);
    const auto load = [archive = archive, &entry, start, type](std::span<std::byte> into) {
        archive->checksum().verifyBeforeReading(into.size());
        if (entry.offset) {
            archive->file()->read(*entry.offset + start, into);
        } else {
            const std::string whole = archive->read(entry.name);
            std::ranges::copy(std::as_bytes(std::span(whole)).subspan(start, into.size()), into.begin());
        }
        // A C++ bool may hold only 0 or 1.
        if (type == ElementType::Bool)
            std::ranges::replace_if(into, [](std::byte flag) { return flag != std::byte{0}; }, std::byte{1});
    };
    if (placement.isContiguous())
        return Tensor::deferred(type, placement.dims, load);
    return Tensor::deferred(type, placement.dims, [=](std::span<std::byte> into) {
        const Tensor picked =
            kernels::extract(Tensor::deferred(type, {*span}, load), {0, placement.strides}, placement.dims);
        std::ranges::copy(picked.bytes(), into.begin());
    });
}

std::optional<std::string> Package::rootOf(const Archive& archive)
{
    const std::optional<std::string> root = folderOf(archive, "archive_format");
    return root ? root : folderOf(archive, oldProgram);
}

Package::Package(const std::shared_ptr<const InputFile>& file, const std::string& wanted)
    : entries_([&] {
          const auto archive = std::make_shared<const Archive>(file);
          return Entries(archive, rootOf(*archive).value_or(""));
      }())
{
    if (entries_.byName.contains(oldProgram))
        return;
    for (const auto& [name, entry] : entries_.byName) {
        if (const Path path = name; path.parent_path() == "models" && path.extension() == ".json")
            programs_.push_back(utf8(path.stem()));
    }
    if (programs_.empty())
        throw Diagnostic(
            "The archive holds no exported program: saving it failed, or it has only code that AOTInductor compiled.",
            "Save the program itself with torch.export.save, and open that.");
    // The option may be meant for the other model of a comparison.
    name_ = wanted.empty() || programs_.size() == 1 ? programs_.front() : wanted;
    if (std::ranges::count(programs_, name_) == 0)
        throw Diagnostic(fmt::format("The archive has no program {}.", quote(wanted)),
                         fmt::format("Its programs are: {}.", join(programs_, ", ", quote)));
}

ProgramJson Package::documentAt(const std::string& name) const
{
    return ProgramJson::parse(entries_.read(name, largestDocument));
}

ProgramJson Package::program() const
{
    return documentAt(programs_.empty() ? oldProgram : "models/" + name_ + ".json");
}

std::map<std::string, Tensor> Package::pickledAt(const std::string& name) const
{
    std::map<std::string, Tensor> tensors;
    if (entries_.at(name).size == 0)
        return tensors;
    const auto archive = std::make_shared<const Archive>(*entries_.archive, entries_.at(name));
    const Entries inner(archive, folderOf(*archive, "data.pkl").value_or(""));
    for (const auto& [key, pickled] : tensorsInPickle(inner.read("data.pkl", largestPickle)))
        tensors[key] = inner.tensor("data/" + pickled.storage, pickled.type, pickled.placement);
    return tensors;
}

std::map<std::string, Tensor> Package::weightsOfKind(const std::string& kind) const
{
    if (programs_.empty())
        return pickledAt(kind == "weights" ? "serialized_state_dict.pt" : "serialized_constants.pt");
    const std::string folder = "data/" + kind + "/";
    if (entries_.byName.contains(folder + name_ + ".pt"))
        return pickledAt(folder + name_ + ".pt");
    std::map<std::string, Tensor> tensors;
    const ProgramJson list = documentAt(fmt::format("{}{}_{}_config.json", folder, name_, kind));
    for (const auto& [key, weight] : list.at("config").get_ref<const ProgramJson::object_t&>()) {
        const std::string entry = folder + textOf(weight.at("path_name"));
        const ProgramJson& meta = weight.at("tensor_meta");
        if (meta.is_null()) // An object of a custom class.
            continue;
        if (!weight.at("use_pickle").get<bool>())
            tensors[key] = entries_.tensor(entry, typeOf(meta.at("dtype")), placementOf(meta));
        else if (const auto pickled = pickledAt(entry); pickled.contains(""))
            tensors[key] = pickled.at("");
    }
    return tensors;
}

std::map<std::string, Tensor> Package::weights() const
{
    std::map<std::string, Tensor> tensors = weightsOfKind("weights");
    tensors.merge(weightsOfKind("constants"));
    return tensors;
}

} // namespace axiscope::torch_format
