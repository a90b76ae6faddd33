#include "core/backends/webassembly/webassembly.h"

#include "core/backends/plan/code_passes.h"
#include "core/backends/webassembly/kernel_writer.h"
#include "core/backends/webassembly/toolchain.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <set>

namespace axiscope::code {
namespace {

using namespace webassembly;

constexpr size_t mostOperands = 16;
constexpr std::array copiedFiles{"model.h",
                                 "network.mjs",
                                 "library/products.h",
                                 "library/windows.h",
                                 "library/channelwise.h",
                                 "library/deconvolution.h",
                                 "library/blocks.h",
                                 "library/guards.h",
                                 "library/simd.h",
                                 "library/functions.h",
                                 "library/rare_functions.h"};

class ModuleWriter {
public:
    explicit ModuleWriter(Plan& plan) : plan_(plan), layers_(plan) {}

    void add(const Plan::Step& step)
    {
        std::vector<Binding> arrays = step.operands;
        std::string definition;
        if (const std::optional<LibraryCall> call = layers_.callFor(step)) {
            arrays = call->operands;
            headers_.insert(call->header);
            longestSum_ = std::max(longestSum_, call->longestSum);
            const Dims dims = plan_.graph.info(step.variable).dims().value();
            definition = kernels_.fast(step, *call, dims.empty() ? 1 : dims.back());
        } else {
            definition = kernels_.plain(step.kernel);
        }
        arrays.push_back(step.output);
        const std::string name = definitions_.add(step.kernel.name, definition, step.node);
        const std::string arguments = join(arrays, ", ", [&](Binding array) { return pointerTo(array); });
        calls_.emplace_back(fmt::format("    // {}\n    {}({});\n", plan_.describe(step), name, arguments), step.node);
    }

    GeneratedFile finish()
    {
        // First, since an output may be a weight that nothing else has asked for.
        const std::string ports = portTable("inputs", plan_.inputs) + portTable("outputs", plan_.outputs);
        GeneratedFile file(sourceName, preamble() + kernels_.takeRoutines());
        definitions_.appendTo(file);
        file.add("\nvoid runKernels()\n{\n");
        for (const auto& [call, node] : calls_)
            file.add(call, {node});
        file.add("}\n" + ports + interface());
        return file;
    }

private:
    std::string pointerTo(Binding array)
    {
        const std::string floats =
            fmt::format("{} + {}", array.isWeight ? "weights" : "arena", plan_.offsetOf(array) / elementBytes);
        return plan_.typeOf(array) == Type::Real ? floats : "integers(" + floats + ")";
    }

    std::string portTable(std::string_view name, const std::vector<Plan::Port>& ports)
    {
        std::string text = fmt::format("\nconst ModelArray {}[] = {{\n", name);
        for (const Plan::Port& port : ports) {
            text += fmt::format("    {{{}, {}, {}}}, // \"{}\" {}\n", pointerTo(port.binding), elementCount(port.dims),
                                port.type != Type::Real, commentText(port.name), arrayLiteral(port.dims));
        }
        return text + "    {},\n};\n";
    }

    std::string preamble() const
    {
        const auto length = [](int64_t bytes) { return std::max<int64_t>(bytes / elementBytes, 1); };
        return fmt::format(
            R"(// A kernel for each distinct step of the model, and then the sequence of their calls. {} compiles this file to
// WebAssembly, and model.h says how to use it natively.
#define AXISCOPE_LONGEST_SUM {}

#include "model.h"

{}
namespace axiscope {{
namespace {{

alignas(64) float weights[{}];
// All variables lie here. One that is no longer needed leaves its place to others.
alignas(64) float arena[{}];
)",
            scriptName, longestSum_,
            join(headers_, "", [](const std::string& header) { return "#include \"library/" + header + "\"\n"; }),
            length(plan_.weightBytes), length(plan_.arenaBytes));
    }

    /// The guards of the inputs or of the outputs, with this choice of their ranges.
    std::string conditionOn(bool inputs, size_t choice) const
    {
        std::vector<std::string> conditions;
        for (const Plan::Guard& guard : plan_.guards) {
            if ((guard.port < plan_.inputs.size()) != inputs)
                continue;
            const std::string array = inputs ? fmt::format("inputs[{}]", guard.port)
                                             : fmt::format("outputs[{}]", guard.port - plan_.inputs.size());
            if (guard.isDivisor)
                conditions.push_back(fmt::format("hasNoZero({})", array));
            else if (guard.ranges.empty())
                conditions.push_back(fmt::format("indexes({}, {{{}}})", array, join(guard.tableSizes, ", ")));
            else
                conditions.push_back(fmt::format("liesWithin({}, {}, {})", array, guard.ranges[choice].lowest,
                                                 guard.ranges[choice].highest));
        }
        return conditions.empty() ? "true" : join(conditions, " && ");
    }

    /// The inputs are checked first, since the run may overwrite them.
    std::string guardedRun() const
    {
        size_t count = 1;
        for (const Plan::Guard& guard : plan_.guards)
            count = std::max(count, guard.ranges.size());
        const Dims choices = sequence(0, count);
        return fmt::format("    const bool inputsFit[] = {{{}}};\n    runKernels();\n    return {};\n",
                           join(choices, ", ", [&](size_t i) { return conditionOn(true, i); }),
                           join(choices, " || ", [&](size_t i) {
                               return fmt::format("(inputsFit[{}] && {})", i, conditionOn(false, i));
                           }));
    }

    std::string interface() const
    {
        return fmt::format(R"(
const ModelArray allWeights{{weights, {}, false}};

}} // namespace
}} // namespace axiscope

const ModelArray* model_weights()
{{
    return &axiscope::allWeights;
}}

const ModelArray* model_input(int index)
{{
    return index >= 0 && index < {} ? &axiscope::inputs[index] : nullptr;
}}

const ModelArray* model_output(int index)
{{
    return index >= 0 && index < {} ? &axiscope::outputs[index] : nullptr;
}}

int model_run()
{{
    using namespace axiscope;
{}}}
)",
                           plan_.weightBytes / elementBytes, plan_.inputs.size(), plan_.outputs.size(), guardedRun());
    }

    Plan& plan_;
    FastLayers layers_;
    KernelWriter kernels_;
    Definitions definitions_;
    std::vector<std::pair<std::string, NodeId>> calls_;
    std::set<std::string> headers_{"functions.h", "guards.h", "rare_functions.h"};
    int64_t longestSum_ = 1;
};

Code emit(Plan& plan, const ExportOptions& /*options*/, const Progress& progress)
{
    ModuleWriter writer(plan);
    for (size_t i = 0; i < plan.steps.size(); ++i) {
        progress.report(i, plan.steps.size());
        writer.add(plan.steps[i]);
    }
    Code code;
    code.files.push_back(writer.finish());
    for (const std::string path : copiedFiles)
        code.files.emplace_back(path, resource("webassembly/" + path));
    code.files.emplace_back(scriptName, buildScript());
    return code;
}

} // namespace

Backend webassemblyBackend()
{
    const Machine machine;
    return {.name = "webassembly",
            .title = "WebAssembly",
            .machine = machine,
            .passes = [machine](const ExportOptions& /*options*/) { return usualPasses(machine, mostOperands); },
            .emit = emit,
            .build = compile};
}

} // namespace axiscope::code
