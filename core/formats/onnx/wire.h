#pragma once

#include "core/support/files.h"
#include "core/support/progress.h"

#include <optional>

// Parsing a whole ONNX file would copy its weights into memory. These work on protobuf's wire format instead: they
// swap each large tensor's payload for a note of where it lies in the file, and swap it back for saving.
namespace axiscope::onnx_format {

/// Where a payload lies, and which field of the TensorProto it was.
struct PayloadNote {
    uint64_t field = 0;
    uint64_t offset = 0;
    uint64_t length = 0;

    /// The field of TensorProto that holds a note; far beyond those that ONNX assigns.
    static constexpr int fieldNumber = 500'000'001;
    static std::optional<PayloadNote> decode(std::string_view bytes);
};

bool looksLikeModel(const InputFile& file);
/// The file's ModelProto, serialized, with notes for payloads.
std::string readWithoutPayloads(const InputFile& file, const Progress& progress);
/// The reverse.
void writeWithPayloads(std::string_view model, const InputFile& original, AtomicFile& target, const Progress& progress);
void copyRange(const InputFile& source, uint64_t offset, uint64_t length, AtomicFile& target, const Progress& progress);

} // namespace axiscope::onnx_format
