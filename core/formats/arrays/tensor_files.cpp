#include "core/formats/arrays/tensor_files.h"

#include "core/formats/onnx/onnx.h"
#include "core/ops/kernels/strided.h"
#include "core/support/archive.h"
#include "core/support/text.h"

#include <cstring>

namespace axiscope {
namespace {

using enum ElementType;
constexpr std::string_view npyMagic = "\x93NUMPY";
constexpr auto npyTypes = std::to_array<std::pair<std::string_view, ElementType>>({{"f2", Float16},
                                                                                   {"f4", Float32},
                                                                                   {"f8", Float64},
                                                                                   {"i1", Int8},
                                                                                   {"i2", Int16},
                                                                                   {"i4", Int32},
                                                                                   {"i8", Int64},
                                                                                   {"u1", UInt8},
                                                                                   {"u2", UInt16},
                                                                                   {"u4", UInt32},
                                                                                   {"u8", UInt64},
                                                                                   {"b1", Bool}});

[[noreturn]] void refuseNpy(std::string_view cause)
{
    throw Diagnostic(fmt::format("The NumPy array can't be read: {}.", cause), "Save a numeric array with numpy.save.");
}

/// The header is a Python dictionary. This gives what follows a key's colon.
std::string_view entryOf(std::string_view header, std::string_view key)
{
    const size_t colon = header.find(':', header.find(key));
    if (colon == std::string_view::npos)
        refuseNpy(fmt::format("its header has no \"{}\"", key));
    return trimmed(header.substr(colon + 1));
}

Dims parseNpyShape(std::string_view entry)
{
    if (!entry.starts_with('(') || entry.find(')') == std::string_view::npos)
        refuseNpy("its shape is damaged");
    Dims dims;
    for (std::string item : split(entry.substr(1, entry.find(')') - 1), ',')) {
        std::erase(item, 'L'); // Python 2 marked long integers.
        if (!trimmed(item).empty())
            dims.push_back(parseInteger(item).value_or(-1));
    }
    return dims;
}

Tensor parseNpy(std::string_view bytes)
{
    const size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
    uint32_t length = 0;
    if (bytes.starts_with(npyMagic) && bytes.size() >= start)
        std::memcpy(&length, bytes.data() + 8, start - 8);
    if (length == 0 || length > bytes.size() - start)
        refuseNpy("it is truncated");
    const std::string_view header = bytes.substr(start, length);
    const std::string_view descr = entryOf(header, "descr");
    const auto* known = std::ranges::find_if(npyTypes, [&](const auto& entry) {
        return descr.size() > 4 && descr.substr(2, 2) == entry.first && descr[4] == descr[0];
    });
    if (known == npyTypes.end())
        return {};
    Dims dims = parseNpyShape(entryOf(header, "shape"));
    const bool columnMajor = entryOf(header, "fortran_order").starts_with("True");
    Dims from = sequence(0, dims.size());
    if (columnMajor)
        std::ranges::reverse(from);
    const int64_t size = bitsOf(known->second) / 8;
    const std::string_view data = bytes.substr(start + length);
    if (std::ssize(data) < elementCount(dims) * size)
        refuseNpy("it is truncated");
    Tensor tensor = Tensor::uninitialized(known->second, permuted(dims, from));
    const std::span<std::byte> target = tensor.writeBytes();
    std::memcpy(target.data(), data.data(), target.size());
    for (int64_t i = 0; descr[1] == '>' && i < tensor.count(); ++i)
        std::ranges::reverse(target.subspan(i * size, size));
    return kernels::permute(tensor, from);
}

NamedTensors readNpz(const InputFile& file)
{
    constexpr std::string_view suffix = ".npy";
    NamedTensors tensors;
    Archive(file).readEach([&](const ArchiveEntry& entry) { return entry.name.ends_with(suffix); },
                           [&](const ArchiveEntry& entry, const std::string& bytes) {
                               tensors[entry.name.substr(0, entry.name.size() - suffix.size())] = parseNpy(bytes);
                           });
    if (tensors.empty())
        throw Diagnostic("The archive holds no NumPy arrays.", "Save the arrays with numpy.savez.");
    return tensors;
}

/// What a `.npy` has before its values, and those.
std::pair<std::string, Tensor> asNpy(const Tensor& tensor)
{
    requireComputable(tensor.type());
    const Tensor values = tensor.type() == BFloat16 ? tensor.as<float>() : tensor.transient();
    const auto* known = std::ranges::find(npyTypes, values.type(), [](const auto& entry) { return entry.second; });
    std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                     bitsOf(values.type()) == 8 ? '|' : '<', known->first, join(values.dims(), ", "),
                                     values.rank() == 1 ? "," : "");
    // The values start at a multiple of 64 bytes.
    header.append(63 - (10 + header.size()) % 64, ' ').push_back('\n');
    return {std::string(npyMagic) + '\x01' + '\0' + static_cast<char>(header.size() % 256) +
                static_cast<char>(header.size() / 256) + header,
            values};
}

} // namespace

NamedTensors readArrays(const Path& path)
{
    return inFile(utf8(path), [&]() -> NamedTensors {
        const InputFile file(path);
        const std::string start = file.read(0, npyMagic.size());
        if (start == npyMagic)
            return {{"", parseNpy(file.readAll())}};
        if (Archive::isZip(file))
            return readNpz(file);
        return {{"", onnx_format::readTensorFile(path)}};
    });
}

const Tensor& numbersIn(const NamedTensors& arrays, const std::string& name)
{
    const Tensor& array = arrays.at(name);
    if (!array.isPresent())
        refuseNpy(
            fmt::format("{} are not plain numbers", name.empty() ? "its elements" : "the elements of " + quote(name)));
    return array;
}

NamedTensors readTensors(const Path& path)
{
    NamedTensors arrays = readArrays(path);
    std::erase_if(arrays, [](const auto& entry) { return !entry.second.isPresent(); });
    return arrays;
}

Tensor readTensor(const Path& path, const std::string& name)
{
    return inFile(utf8(path), [&] {
        const NamedTensors arrays = readArrays(path);
        if (arrays.contains(name) || arrays.size() == 1)
            return numbersIn(arrays, arrays.contains(name) ? name : arrays.begin()->first);
        const auto holdsNumbers = [](const auto& entry) { return entry.second.isPresent(); };
        if (std::ranges::count_if(arrays, holdsNumbers) != 1)
            throw Diagnostic(
                fmt::format("The archive has no array {}.", quote(name)),
                fmt::format("It has: {}.", join(arrays, ", ", [](const auto& entry) { return quote(entry.first); })));
        return std::ranges::find_if(arrays, holdsNumbers)->second;
    });
}

bool isNpy(const InputFile& file)
{
    return file.read(0, npyMagic.size()) == npyMagic;
}

void writeNpy(const Path& path, const Tensor& tensor)
{
    AtomicFile file(path);
    writeNpy(file, tensor);
    file.commit();
}

void writeNpy(AtomicFile& file, const Tensor& tensor)
{
    const auto [header, values] = asNpy(tensor);
    file.write(header);
    file.write(values.bytes());
}

void writeNpz(const Path& path, const NamedTensors& arrays)
{
    ArchiveWriter archive(path, ArchiveWriter::Kind::StoredZip);
    for (const auto& [name, tensor] : arrays) {
        auto [bytes, values] = asNpy(tensor);
        archive.add(name + ".npy",
                    bytes.append(reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size()));
    }
    archive.commit();
}

} // namespace axiscope
