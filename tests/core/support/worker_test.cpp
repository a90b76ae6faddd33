#include "core/support/platform/process.h"
#include "core/support/platform/worker.h"
#include "tests/support/fixtures.h"

#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

using namespace axiscope;
using namespace axiscope::platform;

namespace {

/// Its constructor runs in the test's process, but must not in a worker.
const bool areGlobalsMade = ::getpid() > 0;
int jobsSeen = 0;

void serve(const Channel& parent)
{
    const std::string request = parent.receive();
    if (request == "crash")
        std::raise(SIGSEGV);
    if (request == "sleep")
        ::pause();
    if (request == "spin") {
        limitProcessorTime(1);
        for (volatile bool spins = true; spins;) {
        }
    }
    parent.send(request == "state"    ? fmt::format("{} {}", jobsSeen++, areGlobalsMade)
                : request == "worker" ? std::to_string(::getppid())
                                      : request);
}

AXISCOPE_BEFORE_OTHER_GLOBALS Worker worker("test", [] { jobsSeen = 10; }, serve);

std::string ask(const std::string& request, const Progress& progress = {})
{
    std::string answer;
    const auto job = [&](const Channel& child) {
        child.send(request, progress);
        answer = child.receive(progress);
    };
    worker.run(job, progress);
    return answer;
}

} // namespace

class WorkerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// It comes first, while this process has no threads. A forked copy has the globals that a fresh start lacks.
    void aProcessThatWasStartedEarlyServesUntilItCrashes()
    {
        worker.startEarly();
        COMPARE_TEXT(ask("state"), "10 true");
        COMPARE_TEXT(ask("state"), "10 true");
        QVERIFY_THROWS_EXCEPTION(Disconnected, ask("crash"));
        COMPARE_TEXT(ask("state"), "10 false");
    }

    void eachJobStartsFromThePreparedState()
    {
        const std::string process = ask("worker");
        COMPARE_TEXT(ask("state"), "10 false");
        COMPARE_TEXT(ask("state"), "10 false");
        COMPARE_TEXT(ask("worker"), process);
    }

    void aCrashOrAnEndlessLoopEndsOnlyItsJob()
    {
        for (const char* request : {"crash", "spin"}) {
            QVERIFY_THROWS_EXCEPTION(Disconnected, ask(request));
            COMPARE_TEXT(ask("next"), "next");
        }
    }

    void cancellingEndsTheProcess()
    {
        const int process = std::stoi(ask("worker"));
        const Progress progress;
        const auto job = [&](const Channel& child) {
            child.send("sleep");
            const std::jthread cancelling([&] {
                QTest::qSleep(100);
                progress.cancel();
            });
            child.receive(progress);
        };
        QVERIFY_THROWS_EXCEPTION(Cancelled, worker.run(job, progress));
        QVERIFY(!processExists(process));
    }

    void anIdleProcessThatWasKilledIsReplaced()
    {
        ::kill(std::stoi(ask("worker")), SIGKILL);
        COMPARE_TEXT(ask("next"), "next");
    }

    void threadsGetTheirOwnLongAnswers()
    {
        std::vector<std::future<bool>> answers;
        for (const char letter : {'a', 'b', 'c'})
            answers.push_back(std::async(std::launch::async, [text = std::string(3'000'000, letter)] {
                return ask(text) == text && ask("").empty();
            }));
        for (std::future<bool>& isRight : answers)
            QVERIFY(isRight.get());
    }
};

QTEST_GUILESS_MAIN(WorkerTest)
#include "worker_test.moc"
