#include "core/support/platform/child_program.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace axiscope::platform {
namespace {

/// Ends with a null pointer.
std::vector<char*> pointersTo(std::vector<std::string>& texts)
{
    std::vector<char*> pointers;
    for (std::string& text : texts)
        pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

/// Returns 0, or the number of the error. The program leads a process group, so that all of that can be killed.
int spawn(ChildProgram::Launch launch, int input, pid_t& child)
{
    launch.arguments.insert(launch.arguments.begin(), launch.program);
    // Of two variables with one name, the first counts.
    for (char** variable = environ; *variable != nullptr; ++variable)
        launch.environment.emplace_back(*variable);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, launch.log.empty() ? "/dev/null" : launch.log.c_str(),
                                       O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (!launch.folder.empty())
        ::posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int error = ::posix_spawn(&child, launch.program.c_str(), &actions, &attributes,
                                    pointersTo(launch.arguments).data(), pointersTo(launch.environment).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    return error;
}

int forkInto(const std::function<void()>& main, int input, pid_t& child)
{
    const pid_t copy = ::fork();
    if (copy < 0)
        return errno;
    // Both do this, so that the group exists whichever runs first.
    ::setpgid(copy, 0);
    if (copy > 0) {
        child = copy;
        return 0;
    }
    const int nowhere = ::open("/dev/null", O_WRONLY);
    ::dup2(input, STDIN_FILENO);
    ::dup2(nowhere, STDOUT_FILENO);
    ::dup2(nowhere, STDERR_FILENO);
    main();
    ::_exit(0);
}

} // namespace

Path findProgram(const std::string& name)
{
    const char* folders = std::getenv("PATH");
    for (const std::string& folder : split(folders == nullptr ? "" : folders, ':')) {
        const Path path = Path(folder) / name;
        std::error_code error;
        if (path.is_absolute() && is_regular_file(path, error) && ::access(path.c_str(), X_OK) == 0)
            return path;
    }
    return {};
}

ChildProgram::ChildProgram(const Launch& launch)
{
    if (const int error = connect([&](int input) { return spawn(launch, input, id_); }); error != 0)
        fail("{} can't be started: {}.", utf8(launch.program), std::generic_category().message(error));
}

ChildProgram::ChildProgram(const std::function<void()>& main)
{
    if (const int error = connect([&](int input) { return forkInto(main, input, id_); }); error != 0)
        fail("No process can be started: {}.", std::generic_category().message(error));
}

int ChildProgram::connect(const std::function<int(int input)>& start)
{
    std::array<int, 2> ends{};
    int error = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
    if (error == 0) {
        channel_.emplace(ends[0]);
        // Waiting on the channel stops this often, to see whether the job is cancelled.
        const timeval patience{0, 50'000};
        for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
            ::setsockopt(ends[0], SOL_SOCKET, direction, &patience, sizeof(patience));
        const auto deferred = deferInterruption();
        error = start(ends[1]);
        ::close(ends[1]);
    }
    return error;
}

bool ChildProgram::succeeds(const Progress& progress)
{
    channel_.reset();
    for (auto deferred = deferInterruption(); isRunning(); deferred.lock()) {
        deferred.unlock();
        progress.check();
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return status_ == 0;
}

bool ChildProgram::isRunning()
{
    if (id_ != 0 && ::waitpid(id_, &status_, WNOHANG) != 0)
        id_ = 0;
    return id_ != 0;
}

void ChildProgram::stop()
{
    if (isRunning() && ::kill(-id_, SIGKILL) == 0)
        ::waitpid(id_, nullptr, 0);
}

} // namespace axiscope::platform
