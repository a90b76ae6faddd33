#pragma once

#include "core/support/interruption.h"
#include "core/support/platform/channel.h"
#include "core/support/platform/path.h"

#include <optional>
#include <vector>

namespace axiscope::platform {

/// Searches the PATH, and is empty if no program has the name. Relative folders are passed over, since the current one
/// may be a stranger's.
Path findProgram(const std::string& name);

/// A program that this process has started. It is killed, with all that it has started in turn, when this object is
/// destroyed or the process is interrupted.
class ChildProgram {
public:
    struct Launch {
        Path program;
        std::vector<std::string> arguments;
        /// By default, the current one.
        Path folder;
        /// The file for all that it prints. By default that is dropped.
        Path log;
        /// "NAME=VALUE" for each variable that it gets on top of this process's.
        std::vector<std::string> environment;
    };

    /// Throws a diagnostic if the program can't be started.
    explicit ChildProgram(const Launch& launch);
    /// A forked copy of this process, which must have no other threads, runs `main` and prints nothing.
    explicit ChildProgram(const std::function<void()>& main);

    /// Its other end is the program's standard input.
    const Channel& channel() const { return *channel_; }
    /// Closes the channel, waits for the program to end, and tells whether its exit status is 0.
    bool succeeds(const Progress& progress);

private:
    /// `start` gets the other end of the channel, and sets `id_`. Both return 0, or the number of the error.
    int connect(const std::function<int(int input)>& start);
    /// The caller defers interruptions. After the end, `id_` may be another process's.
    bool isRunning();
    void stop();

    int id_ = 0;
    int status_ = 0;
    std::optional<Channel> channel_;
    Cleanup stopping_{[this] { stop(); }};
};

} // namespace axiscope::platform
