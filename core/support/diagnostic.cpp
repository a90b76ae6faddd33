#include "core/support/diagnostic.h"

namespace axiscope {

Diagnostic::Diagnostic(std::string cause, std::string remedy) : cause_(std::move(cause)), remedy_(std::move(remedy))
{
    compose();
}

Diagnostic& Diagnostic::inFile(const std::string& file)
{
    if (file_.empty())
        file_ = file;
    compose();
    return *this;
}

Diagnostic& Diagnostic::at(const std::string& place)
{
    if (place_.empty())
        place_ = place;
    compose();
    return *this;
}

void Diagnostic::compose()
{
    message_ = file_;
    if (!place_.empty())
        message_ += (message_.empty() ? "" : ", ") + place_;
    message_ += (message_.empty() ? "" : ": ") + cause_;
    if (!remedy_.empty())
        message_ += "\n" + remedy_;
}

} // namespace axiscope
