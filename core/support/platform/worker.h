#pragma once

#include "core/support/platform/child_program.h"

#include <map>

/// For a global `Worker`, so that a worker process runs the constructor of no other global.
#define AXISCOPE_BEFORE_OTHER_GLOBALS [[gnu::init_priority(101)]]

namespace axiscope::platform {

/// Does jobs in other processes, so that a crash or an endless loop in one does no harm.
///
/// A worker process is the running program, started again. Define the `Worker` as a global: in that process its
/// constructor serves jobs and never returns, so `main` doesn't run. Thus any program that links the library can be its
/// own worker. Starting takes some 20 ms, so the process stays for later jobs, and does each in a fresh copy of itself.
class Worker {
public:
    using Job = std::function<void(const Channel&)>;

    /// In a worker process, `prepare` runs once, and `serve` for each job. Neither may use another global object.
    Worker(std::string name, void (*prepare)(), void (*serve)(const Channel&));

    /// Has a process ready for the first job, without loading the program again. It is a forked copy of this one, so
    /// call this only before the program starts a thread.
    void startEarly();

    /// Calls `job` here and `serve` in a worker process, each with an end of one channel. Any thread may call this.
    /// Throws `Disconnected` if that process crashes or runs out of time.
    void run(const Job& job, const Progress& progress);

private:
    [[noreturn]] void becomeWorker() const noexcept;
    void keepIdle(std::unique_ptr<ChildProgram> process);
    std::unique_ptr<ChildProgram> takeIdle();
    std::unique_ptr<ChildProgram> beginJob(const Progress& progress);

    std::string name_;
    void (*prepare_)();
    void (*serve_)(const Channel&);
    std::mutex mutex_;
    /// By the process that has started them, since a forked copy of it must not use them too.
    std::multimap<int, std::unique_ptr<ChildProgram>> idle_;
};

/// For `serve`: the job is stopped after this much more time on the processor. 0 lifts the limit.
void limitProcessorTime(int64_t seconds);

} // namespace axiscope::platform
