#pragma once

#include "core/support/files.h"

namespace axiscope::onnx_format {

/// How a file spells its ModelProto. The last two are protobuf's own text forms.
enum class Encoding : uint8_t { Binary, Text, Json };

/// Judges by content. Whatever is no ONNX model in text counts as binary.
Encoding encodingOf(const InputFile& file);
/// Judges by the extension, as `onnx.load` does. With an extension that ONNX doesn't know, it is `usual`.
Encoding encodingFor(const Path& path, Encoding usual);

// These convert between a text and the binary message.
std::string readTextModel(const InputFile& file, Encoding encoding);
std::string printTextModel(const std::string& message, Encoding encoding);

} // namespace axiscope::onnx_format
