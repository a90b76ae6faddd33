#include "core/formats/text_messages.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

namespace axiscope {
namespace {

constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";

bool isUtf16(std::string_view text)
{
    return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
}

std::string_view withoutBlanks(std::string_view text)
{
    for (text = trimmed(text); text.starts_with('#');)
        text = trimmed(text.substr(std::min(text.find_first_of("\r\n"), text.size())));
    return text;
}

class FirstError : public google::protobuf::io::ErrorCollector {
public:
    explicit FirstError(const google::protobuf::Message& message)
        : package_(std::string(message.GetDescriptor()->file()->package()) + ".")
    {
    }

#if GOOGLE_PROTOBUF_VERSION < 4022000
    void AddError(int line, int column, const std::string& message) override
#else
    void RecordError(int line, int column, absl::string_view message) override
#endif
    {
        if (error)
            return;
        std::string cause(message);
        if (const size_t at = cause.find(package_); at != std::string::npos)
            cause.erase(at, package_.size());
        error = Diagnostic(printable(cause), "Mend the text there, or export the model again.");
        error->at(fmt::format("line {}, column {}", line + 1, column + 1));
    }

    std::optional<Diagnostic> error;

private:
    std::string package_;
};

} // namespace

std::string startOfText(const InputFile& file)
{
    constexpr uint64_t examined = 1U << 16U;
    std::string start = file.read(0, examined);
    if (isUtf16(start))
        std::erase(start.erase(0, 2), '\0');
    return std::string(withoutBlanks(std::string_view(start).substr(start.starts_with(byteOrderMark) ? 3 : 0)));
}

std::string_view firstField(std::string_view start)
{
    const std::string_view name = start.substr(0, start.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    return withoutBlanks(start.substr(name.size())).find_first_of(":{<") == 0 ? name : std::string_view();
}

std::string messageText(const InputFile& file)
{
    if (file.size() > largestMessage)
        throw Diagnostic("The text is longer than the 2 GB that protobuf reads.", "Export the model as a binary file.");
    std::string text = file.readAll();
    if (isUtf16(text))
        throw Diagnostic("The file is saved as UTF-16.", "Save it as UTF-8.");
    if (text.starts_with(byteOrderMark))
        text.erase(0, byteOrderMark.size());
    // Only a line feed ends a comment.
    for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
        text[at] = text[at + 1] == '\n' ? ' ' : '\n';
    return text;
}

void parseTextMessage(const InputFile& file, google::protobuf::Message& message, bool skipsUnknownFields)
{
    constexpr int deepestNesting = 100;
    FirstError errors(message);
    google::protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&errors);
    parser.SetRecursionLimit(deepestNesting);
    parser.AllowUnknownField(skipsUnknownFields);
    if (!parser.ParseFromString(messageText(file), &message) || errors.error)
        throw errors.error.value_or(Diagnostic("The text can't be read.", "Export the model again."));
}

std::string printTextMessage(const google::protobuf::Message& message)
{
    google::protobuf::TextFormat::Printer printer;
    printer.SetHideUnknownFields(true);
    std::string text;
    if (!printer.PrintToString(message, &text))
        fail("The model can't be written as text.");
    return text;
}

} // namespace axiscope
