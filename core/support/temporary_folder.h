#pragma once

#include "core/support/diagnostic.h"
#include "core/support/files.h"
#include "core/support/interruption.h"

namespace axiscope {

/// A new folder that is removed with all in it, on Ctrl-C too.
class TemporaryFolder {
public:
    TemporaryFolder()
    {
        const auto deferred = deferInterruption();
        try {
            path_ = platform::createTemporaryFolder("axiscope-");
        } catch (const std::system_error& error) {
            fail("There is no temporary folder to work in: {}.", error.code().message());
        }
    }

    const Path& path() const { return path_; }

private:
    Path path_;
    Cleanup removing_{[this] {
        std::error_code ignored;
        remove_all(path_, ignored);
    }};
};

} // namespace axiscope
