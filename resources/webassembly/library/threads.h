// Shares a step's work among threads. The thread that runs the model offers tasks, and takes them itself until none is
// left; helpers take what they can. A value is computed in the same way by any task, so the results don't depend on
// the number of threads. Only WebAssembly has helpers, which threads.mjs starts.
#pragma once

#include "../model.h"
#include "simd.h"

namespace axiscope {

/// A reference to a lambda, so that the code which calls it exists only once.
template <class Signature>
class Function;

template <class Result, class... Arguments>
class Function<Result(Arguments...)> {
public:
    template <class Lambda>
    Function(const Lambda& lambda) : lambda_(&lambda), call_(call<Lambda>)
    {
    }

    Result operator()(Arguments... arguments) const { return call_(lambda_, arguments...); }

private:
    template <class Lambda>
    static Result call(const void* lambda, Arguments... arguments)
    {
        // A copy, so that the compiler need not read its captures again after each store.
        const Lambda copy = *static_cast<const Lambda*>(lambda);
        return copy(arguments...);
    }

    const void* lambda_;
    Result (*call_)(const void*, Arguments...);
};

/// The most terms that a fast layer adds up for one value. The model defines it.
constexpr int longestSum = AXISCOPE_LONGEST_SUM;
constexpr int blockRows = 96, blockColumns = 64, blockSize = blockRows * blockColumns;
/// Enough for a whole block of 3×3 patches of 512 channels. Longer sums get fewer rows.
constexpr int scratchSize = max(max(1 << 16, 2 * longestSum), min(longestSum, 9 * 512) * blockRows);

/// The memory that each thread has for itself.
struct alignas(64) Workspace {
    /// Results on their way to an epilogue.
    float block[blockSize];
    /// For operands that have to be rearranged, some of them twice.
    float scratch[scratchSize], spare[scratchSize];
    float panel[4096];
};
inline Workspace firstWorkspace;

using Task = Function<void(int index, Workspace&)>;

inline struct {
    int helpers, sleepers;
    const Task* task;
    int count;
    alignas(64) int unclaimed;
    alignas(64) int unfinished;
} team;

inline int atomically(const int& shared)
{
    return __atomic_load_n(&shared, __ATOMIC_SEQ_CST);
}

inline void addAtomically(int& shared, int amount)
{
    __atomic_fetch_add(&shared, amount, __ATOMIC_SEQ_CST);
}

AXISCOPE_SHARED void takeTasks(Workspace& workspace)
{
    for (int left; (left = atomically(team.unclaimed)) > 0;) {
        if (!__atomic_compare_exchange_n(&team.unclaimed, &left, left - 1, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            continue;
        // The offer can't change before this task is finished.
        (*team.task)(team.count - left, workspace);
        addAtomically(team.unfinished, -1);
    }
}

/// Into how many tasks to cut this many operations on single values. Several for each thread even out their speeds.
inline int tasksFor(float operations)
{
    constexpr float leastOperations = 8192;
    return team.helpers == 0 ? 1 : static_cast<int>(min(1 + operations / leastOperations, 4.0f * (team.helpers + 1)));
}

AXISCOPE_SHARED void runTasks(int count, bool areShared, Task task)
{
    if (!areShared) {
        for (int i = 0; i < count; ++i)
            task(i, firstWorkspace);
        return;
    }
    team.task = &task;
    team.count = team.unfinished = count;
    addAtomically(team.unclaimed, count);
#ifdef __wasm__
    if (atomically(team.sleepers) > 0)
        __builtin_wasm_memory_atomic_notify(&team.unclaimed, count - 1);
#endif
    takeTasks(firstWorkspace);
    // This spins, because browsers forbid atomic waits on a page's main thread.
    while (atomically(team.unfinished) > 0) {
    }
}

/// Where the part `index` begins, if `whole` is cut into `parts` of about one length, at multiples of `unit`.
inline int cutAt(int index, int parts, int whole, int unit)
{
    return min(static_cast<int>(1LL * partsOf(whole, unit) * index / parts) * unit, whole);
}

/// Covers the indices below `count` with ranges that begin at multiples of `unit`.
AXISCOPE_SHARED void forEachRange(int count, int unit, float operations,
                                  Function<void(int first, int end, Workspace&)> work)
{
    const int tasks = min(tasksFor(operations), partsOf(count, unit));
    runTasks(tasks, tasks > 1, [&](int i, Workspace& workspace) {
        work(cutAt(i, tasks, count, unit), cutAt(i + 1, tasks, count, unit), workspace);
    });
}

#ifdef __wasm__
/// Within a run, the next offer comes sooner than a thread could wake up. So it looks out for a while before it sleeps.
AXISCOPE_SHARED void awaitTasks()
{
    for (int look = 0; look < 1 << 19; ++look) {
        if (atomically(team.unclaimed) > 0)
            return;
    }
    addAtomically(team.sleepers, 1);
    __builtin_wasm_memory_atomic_wait32(&team.unclaimed, 0, -1);
    addAtomically(team.sleepers, -1);
}

MODEL_API int model_workspace_bytes()
{
    return sizeof(Workspace);
}

MODEL_API void model_count_helpers(int count)
{
    team.helpers = count;
}

/// What a helper does until it is ended.
MODEL_API void model_help(Workspace* workspace)
{
    for (;; takeTasks(*workspace))
        awaitTasks();
}
#endif

} // namespace axiscope
