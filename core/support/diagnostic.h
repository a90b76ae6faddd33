#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>

namespace axiscope {

/// Why some input can't be used. Code that knows the cause throws it; callers add the node and the file.
class Diagnostic : public std::exception {
public:
    explicit Diagnostic(std::string cause, std::string remedy = {});

    /// These keep a place that is already known, since the innermost is the most precise.
    Diagnostic& inFile(const std::string& file);
    Diagnostic& at(const std::string& place);

    const std::string& file() const { return file_; }
    const std::string& cause() const { return cause_; }
    const std::string& remedy() const { return remedy_; }
    const char* what() const noexcept override { return message_.c_str(); }

private:
    void compose();

    std::string file_;
    std::string place_;
    std::string cause_;
    std::string remedy_;
    std::string message_;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> cause, Args&&... args)
{
    throw Diagnostic(fmt::format(cause, std::forward<Args>(args)...));
}

/// Runs `work`, naming `file` in any diagnostic that it throws.
template <class Work>
decltype(auto) inFile(const std::string& file, Work&& work)
{
    try {
        return std::forward<Work>(work)();
    } catch (Diagnostic& diagnostic) {
        diagnostic.inFile(file);
        throw;
    }
}

} // namespace axiscope
