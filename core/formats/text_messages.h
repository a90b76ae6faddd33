#pragma once

#include "core/support/files.h"

namespace google::protobuf {
class Message;
}

// Protobuf's text form, as people save it: perhaps with a byte-order mark, comments, and any kind of line end.
namespace axiscope {

/// The most bytes that protobuf reads or writes as one message.
constexpr uint64_t largestMessage = 0x7fff'ffff;

/// The start of a file from its first token on, for telling its format. UTF-16 is narrowed, so that reading the file
/// can say what is wrong with it.
std::string startOfText(const InputFile& file);
/// The name of the field that such a start begins with, or nothing.
std::string_view firstField(std::string_view start);

/// The whole text, with line feeds and without a byte-order mark.
std::string messageText(const InputFile& file);
/// Throws with the line and the column.
void parseTextMessage(const InputFile& file, google::protobuf::Message& message, bool skipsUnknownFields = false);
/// Leaves out unknown fields. They could only be printed by number, which no reader takes.
std::string printTextMessage(const google::protobuf::Message& message);

} // namespace axiscope
