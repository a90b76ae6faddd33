#include "core/support/platform/worker.h"

#include "core/support/diagnostic.h"
#include "core/support/platform/process.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace axiscope::platform {
namespace {

constexpr const char* workerVariable = "AXISCOPE_WORKER";

/// A worker lives long, so it lets go of the files and the folder that it has inherited. And it crashes quietly.
void detach(const std::string& name)
{
    ::prctl(PR_SET_NAME, ("axiscope-" + name).c_str());
    for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; ++descriptor)
        ::close(descriptor);
    std::filesystem::current_path("/");
    const rlimit noCoreFile{0, 0};
    ::setrlimit(RLIMIT_CORE, &noCoreFile);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF, SIGCHLD})
        std::signal(signal, SIG_DFL);
}

/// A job begins with an empty message each way. It runs in a forked copy, so that a damaged file can leave nothing
/// behind for the next job. That is safe here, since this process has no threads.
[[noreturn]] void serveJobs(void (*serve)(const Channel&))
{
    const Channel parent(STDIN_FILENO);
    try {
        for (;;) {
            parent.receive();
            const pid_t copy = ::fork();
            if (copy == 0) {
                parent.send({});
                serve(parent);
                ::_exit(0);
            }
            if (int status = 0; copy < 0 || ::waitpid(copy, &status, 0) != copy || status != 0)
                ::_exit(1);
        }
    } catch (...) {
        ::_exit(1);
    }
}

bool acceptsJob(const ChildProgram& process, const Progress& progress)
{
    try {
        process.channel().send({}, progress);
        return process.channel().receive(progress).empty();
    } catch (const Disconnected&) {
        return false;
    }
}

} // namespace

Worker::Worker(std::string name, void (*prepare)(), void (*serve)(const Channel&))
    : name_(std::move(name)), prepare_(prepare), serve_(serve)
{
    if (const char* wanted = std::getenv(workerVariable); wanted != nullptr && wanted == name_)
        becomeWorker();
}

void Worker::startEarly()
{
    try {
        keepIdle(std::make_unique<ChildProgram>([this] { becomeWorker(); }));
    } catch (const Diagnostic&) {
        return; // The first job tries again, and reports it.
    }
}

void Worker::becomeWorker() const noexcept
{
    detach(name_);
    prepare_();
    serveJobs(serve_);
}

void Worker::run(const Job& job, const Progress& progress)
{
    // A job that throws may leave its process in the middle of a message, so that process is not kept.
    std::unique_ptr<ChildProgram> process = beginJob(progress);
    job(process->channel());
    keepIdle(std::move(process));
}

void Worker::keepIdle(std::unique_ptr<ChildProgram> process)
{
    const std::scoped_lock lock(mutex_);
    idle_.emplace(processId(), std::move(process));
}

std::unique_ptr<ChildProgram> Worker::takeIdle()
{
    const std::scoped_lock lock(mutex_);
    const auto entry = idle_.extract(processId());
    return entry ? std::move(entry.mapped()) : nullptr;
}

std::unique_ptr<ChildProgram> Worker::beginJob(const Progress& progress)
{
    // An idle process may have been killed meanwhile.
    if (auto idle = takeIdle(); idle && acceptsJob(*idle, progress))
        return idle;
    // This path still leads to the program after its file was replaced. OpenBLAS would start threads as it is loaded.
    auto started = std::make_unique<ChildProgram>(
        ChildProgram::Launch{.program = "/proc/self/exe",
                             .environment = {fmt::format("{}={}", workerVariable, name_), "OPENBLAS_NUM_THREADS=1"}});
    if (!acceptsJob(*started, progress))
        throw Diagnostic("No process could be started to read the file.", "Close other programs, and try again.");
    return started;
}

void limitProcessorTime(int64_t seconds)
{
    const itimerval timer{{0, 0}, {seconds, 0}};
    ::setitimer(ITIMER_PROF, &timer, nullptr);
}

} // namespace axiscope::platform
