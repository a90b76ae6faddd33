#include "core/workspace/lessons.h"

#include "core/support/protected_files.h"
#include "core/support/resources.h"

namespace axiscope {
namespace {

/// Users' workspaces name these and hold their hashes, so none may ever be changed or removed.
constexpr auto samples = std::to_array<std::string_view>(
    {"sample.onnx",   "original.keras", "port.onnx",   "window.axir",    "same.axir",      "rounding.axir",
     "negative.axir", "orders.axir",    "memory.axir", "attention.axir", "quantized.axir", "shapes.onnx",
     "five.npy",      "six.npy",        "seven.npy",   "negative.npy",   "pixels.npy",     "triangle.npy",
     "queries.npy",   "keys.npy",       "values.npy",  "reals.npy"});

void unpack(const Path& folder, const Path& source)
{
    // Writing it again would make a tab that has it open reload it.
    const Path path = folder / source.filename();
    const std::string_view contents = resource(utf8(source));
    // A sample is restored even while it is open.
    const RewrittenFiles sample({path});
    if (!std::filesystem::exists(path) || InputFile(path).readAll() != contents)
        writeFile(path, contents);
}

} // namespace

void unpackLessons(const Path& folder)
{
    createFolder(folder);
    for (const std::string_view sample : samples)
        unpack(folder, Path("samples") / sample);
    for (const Lesson& lesson : lessons)
        unpack(folder, Path("lessons") / lesson.file);
}

} // namespace axiscope
