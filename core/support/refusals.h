#pragma once

#include "core/support/diagnostic.h"

#include <vector>

namespace axiscope {

/// Collects the nodes that an export can't express, so that the user learns of all of them at once.
class Refusals {
public:
    void add(const std::string& place, const std::string& cause) { lines_.push_back("  " + place + ": " + cause); }

    void throwIfAny(std::string_view target, const std::string& remedy) const
    {
        constexpr size_t mostListed = 40;
        if (lines_.empty())
            return;
        std::string cause = fmt::format("The model can't be exported as {}, so nothing was written.", target);
        for (size_t i = 0; i < std::min(lines_.size(), mostListed); ++i)
            cause += "\n" + lines_[i];
        if (lines_.size() > mostListed)
            cause += fmt::format("\n  and {} more.", lines_.size() - mostListed);
        throw Diagnostic(cause, remedy);
    }

private:
    std::vector<std::string> lines_;
};

} // namespace axiscope
