// For each model and backend, prints the planned memory and its ratio to the largest set of values alive at once.
// usage: planned_memory MODEL...      (a symbol is bound to 1 on the first axis and to 32 elsewhere)
#include "core/backends/folder/folder.h"
#include "core/formats/open.h"
#include "core/model/analysis.h"
#include "core/model/toolbox.h"

using namespace axiscope;

namespace {

ShapeBindings usualShapes(const Graph& graph)
{
    ShapeBindings bindings;
    for (const VariableId input : graph.body().inputs) {
        Dims& dims = bindings.inputs[graph.variable(input).name];
        for (const Extent& extent : graph.info(input).shape.value_or(Shape()))
            dims.push_back(extent.isNumber() ? extent.number() : (dims.empty() ? 1 : 32));
    }
    return bindings;
}

void report(const Toolbox& toolbox, const char* path)
{
    const auto model = openModel(path, toolbox.formats);
    const Graph graph =
        runPasses(analyse(model, usualShapes(model->graph), toolbox.dialects)->canonical, toolbox.passes);
    for (const Target& target : toolbox.targets) {
        if (!target.backend)
            continue;
        const code::Plan plan =
            code::generate(*target.backend, runPasses(graph, target.backend->passes({})), {}, {}).plan;
        fmt::print("{:.3f} {} {} {}\n", static_cast<double>(plan.arenaBytes) / static_cast<double>(plan.peakBytes),
                   plan.arenaBytes, target.name, path);
    }
}

} // namespace

int main(int count, char** arguments)
{
    const Toolbox toolbox = Toolbox::standard();
    for (const char* path : std::span(arguments, count).subspan(1)) {
        try {
            report(toolbox, path);
        } catch (const Diagnostic& diagnostic) {
            fmt::print(stderr, "{}: {}\n", path, diagnostic.cause());
        }
    }
}
