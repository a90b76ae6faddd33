#pragma once

#include "tests/support/fixtures.h"

#include <QFileInfo>

namespace axiscope::testing {

/// Keeps all that the process writes, settings and caches included, inside one temporary folder, and lets it find no
/// other program. That folder is returned, and is the current one. Call it before the application is made.
inline const Scratch& confine()
{
    // Saving waits for the disk, which can take longer than all the rest.
    if (!qEnvironmentVariableIsSet("TMPDIR") && QFileInfo("/dev/shm").isWritable())
        qputenv("TMPDIR", "/dev/shm");
    static const Scratch scratch;
    for (const char* name : {"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME",
                             "XDG_RUNTIME_DIR", "TMPDIR", "PATH"}) {
        createFolder(scratch / "home" / name);
        std::filesystem::permissions(scratch / "home" / name, std::filesystem::perms::owner_all);
        qputenv(name, (scratch / "home" / name).c_str());
    }
    std::filesystem::current_path(scratch / "");
    return scratch;
}

} // namespace axiscope::testing
