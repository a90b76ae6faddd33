// Prints the median time of a run in milliseconds, after the given passes. usage: time_interpreter MODEL PASSES RUNS
#include "core/formats/open.h"
#include "core/model/analysis.h"
#include "core/model/toolbox.h"
#include "core/run/inputs.h"

#include <chrono>

int main(int argc, char** argv)
try {
    using namespace axiscope;
    if (argc != 4)
        fail("usage: time_interpreter MODEL PASSES RUNS");
    const Toolbox toolbox = Toolbox::standard();
    const Graph graph = runPasses(analyse(openModel(argv[1], toolbox.formats), {}, toolbox.dialects)->canonical,
                                  toolbox.choosePasses(argv[2]));
    const Values inputs = completeInputs(graph, {});
    std::vector<double> times(std::stoul(argv[3]));
    for (double& time : times) {
        const auto start = std::chrono::steady_clock::now();
        Interpreter(graph).run(inputs);
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    }
    std::ranges::sort(times);
    fmt::print("{}\n", times.at(times.size() / 2));
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
}
