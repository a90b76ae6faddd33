// libFuzzer's entry points. tools/fuzz names the target, a folder to write in, and a file of words in the environment.
#include "core/support/diagnostic.h"
#include "core/support/text.h"
#include "tests/fuzz/mutator.h"

#include <cstdlib>
#include <mutex>
#include <thread>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t mostBytes);

namespace axiscope::fuzz {
namespace {

std::string setting(const char* name)
{
    const char* value = std::getenv(name); // NOLINT(concurrency-mt-unsafe)
    if (value == nullptr)
        fail("{} is not set. Run ./dev fuzz.", name);
    return value;
}

const Target& chosenTarget()
{
    static const Target& target = targetNamed(setting("FUZZ_TARGET"));
    return target;
}

void mutateBytes(std::string& bytes)
{
    const size_t size = bytes.size();
    bytes.resize(size + 64);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

void mutateFile(std::string& bytes, Syntax syntax, Dice& dice)
{
    if (syntax == Syntax::Bytes || dice.oneIn(10))
        mutateBytes(bytes);
    else if (syntax == Syntax::Text)
        mutateText(bytes, dice);
    else if (syntax == Syntax::Json)
        mutateJson(bytes, dice);
    else
        mutateMessage(bytes, syntax, dice);
}

/// Cancels an input that takes a second. Long work is no fault if it can be cancelled; else libFuzzer reports a
/// timeout.
class Impatience {
public:
    Progress begin()
    {
        const std::scoped_lock lock(mutex_);
        ticks_ = 0;
        return progress_ = {};
    }

private:
    std::mutex mutex_;
    Progress progress_;
    int ticks_ = 0;
    std::jthread clock_{[this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            if (const std::scoped_lock lock(mutex_); ++ticks_ > 10)
                progress_.cancel();
        }
    }};
};

} // namespace

int64_t Dice::integer(int64_t old)
{
    static constexpr auto edges = std::to_array({5, 8, 16, 20, 30, 31, 32, 40, 62, 63});
    if (oneIn(4))
        return old + (oneIn(2) ? 1 : -1);
    if (!oneIn(3))
        return static_cast<int64_t>(below(9)) - 3;
    const auto edge = static_cast<int64_t>((uint64_t{1} << static_cast<unsigned>(among(edges))) - below(2));
    return oneIn(4) ? -edge : edge;
}

double Dice::real()
{
    using Limits = std::numeric_limits<double>;
    static constexpr auto reals =
        std::to_array({0.0, 0.5, 1.0, 1.5, 3.0, 1e-30, 1e10, 1e30, Limits::infinity(), Limits::quiet_NaN()});
    return oneIn(4) ? -among(reals) : among(reals);
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t mostBytes, unsigned seed)
{
    static Dice dice(split(InputFile(setting("FUZZ_WORDS")).readAll(), '\n'));
    dice.seed(seed);
    const Target& target = chosenTarget();
    std::vector<std::string> files = filesIn({reinterpret_cast<const char*>(data), size}, target);
    for (bool isDone = false; !isDone && files.size() > (target.files[0].syntax == Syntax::Unchanged ? 1 : 0);) {
        const size_t file = dice.oneIn(2) ? 0 : dice.below(files.size());
        isDone = target.files[file].syntax != Syntax::Unchanged;
        if (isDone)
            mutateFile(files[file], target.files[file].syntax, dice);
    }
    const std::string input = join(files, fileSeparator);
    return input.copy(reinterpret_cast<char*>(data), mostBytes);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    static Impatience impatience;
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const Effort effort{impatience.begin(), std::hash<std::string_view>()(input) % 4 == 0};
    try {
        tryInput(chosenTarget(), input, setting("FUZZ_FOLDER"), effort);
        return 0;
    } catch (const Cancelled&) {
        return -1; // Too slow to be worth keeping.
    }
}

} // namespace axiscope::fuzz
// NOLINTEND(readability-identifier-naming)
