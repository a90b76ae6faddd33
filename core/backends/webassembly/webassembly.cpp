#include "core/backends/webassembly/webassembly.h"

#include "core/backends/plan/code_passes.h"
#include "core/backends/plan/scans.h"
#include "core/backends/webassembly/kernel_writer.h"
#include "core/backends/webassembly/toolchain.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <set>

namespace axiscope::code {
namespace {

using namespace webassembly;

constexpr size_t mostOperands = 16;
/// library/bytes.h reads, and ignores, up to this many values after a matrix. network.mjs leaves room for them too.
constexpr int64_t arenaMargin = 16;
constexpr std::array copiedFiles{"model.h",
                                 "network.mjs",
                                 "module.mjs",
                                 "threads.mjs",
                                 "library/threads.h",
                                 "library/relaxed.h",
                                 "library/tiles.h",
                                 "library/bytes.h",
                                 "library/winograd.h",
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
    explicit ModuleWriter(Plan& plan) : plan_(plan), layers_(plan, kernels_.printer()) {}

    void add(const Plan::Step& step)
    {
        std::vector<Binding> arrays = step.operands;
        std::string body;
        if (const std::optional<LibraryCall> call = layers_.callFor(step)) {
            arrays = call->operands;
            headers_.insert(call->headers.begin(), call->headers.end());
            longestSum_ = std::max(longestSum_, call->longestSum);
            const Shape& dims = plan_.graph.info(step.variable).shape.value();
            body = kernels_.fast(step, *call, dims.empty() ? 1 : dims.back());
        } else {
            body = kernels_.plain(step.kernel);
        }
        const Shape sizes = kernels_.printer().takeSizes();
        arrays.push_back(step.output);
        const std::string name = definitions_.add(step.kernel.name,
                                                  fmt::format("AXISCOPE_KERNEL {}({})\n{{\n{}}}\n", Definitions::self,
                                                              parametersOf(step.kernel, arrays, sizes.size()), body),
                                                  step.node);
        std::string arguments = join(sequence(0, arrays.size()), ", ", [&](size_t i) {
            return pointerTo(arrays[i]) + (step.startIn(i).empty() ? "" : " + " + step.startIn(i));
        });
        for (const Extent& size : sizes)
            arguments += ", " + plan_.sizes.spell(size);
        const std::string lines = fmt::format("    // {}\n    {}({});\n", plan_.describe(step), name, arguments);
        calls_.emplace_back(
            inRepetition(step, lines, "    ", "    for (int trip = 0; trip < {}; trip++) {{\n", "    }\n"), step.node);
    }

    GeneratedFile finish()
    {
        // First, since an output may be a weight that nothing else has asked for.
        const std::string ports = portTable("inputs", plan_.inputs) + portTable("outputs", plan_.outputs);
        const std::string ending = interface();
        GeneratedFile file(sourceName, preamble() + kernels_.printer().takeRoutines());
        definitions_.appendTo(file);
        file.add("\nvoid runKernels()\n{\n");
        for (const auto& [call, node] : calls_)
            file.add(call, {node});
        file.add("}\n" + ports + ending);
        return file;
    }

private:
    std::string parametersOf(const Kernel& kernel, const std::vector<Binding>& arrays, size_t sizes) const
    {
        const auto typeOf = [&](Binding array) { return plan_.typeOf(array) == Type::Real ? "float" : "int"; };
        std::string parameters;
        for (size_t i = 0; i < kernel.operands.size(); ++i)
            parameters += fmt::format("const {}* {}, ", typeOf(arrays[i]), kernel.operands[i].name);
        parameters += fmt::format("{}* {}", typeOf(arrays.back()), Kernel::output);
        for (size_t i = 0; i < sizes; ++i)
            parameters += fmt::format(", int size{}", i);
        return parameters;
    }

    std::string pointerTo(Binding array)
    {
        const std::string floats =
            (array.isWeight ? "weights + " : "arena + ") +
            plan_.laterOffsetOf(array).value_or(std::to_string(plan_.offsetOf(array) / elementBytes));
        return plan_.typeOf(array) == Type::Real ? floats : "integers(" + floats + ")";
    }

    std::string portTable(std::string_view name, const std::vector<Plan::Port>& ports)
    {
        const bool isOpen = plan_.sizes.isOpen();
        std::string rows;
        for (size_t i = 0; const Plan::Port& port : ports) {
            const std::string array = fmt::format("{{{}, {}, {}}}", pointerTo(port.binding),
                                                  plan_.sizes.spell(product(port.dims)), port.type != Type::Real);
            rows += fmt::format("    {} // \"{}\" [{}]\n",
                                isOpen ? fmt::format("{}[{}] = {};", name, i++, array) : array + ",",
                                commentText(port.name), commentText(port.dims, ", "));
        }
        if (!isOpen)
            return fmt::format("\nconst ModelArray {}[] = {{\n{}    {{}},\n}};\n", name, rows);
        portPlacing_ += rows;
        return fmt::format("\nModelArray {}[{}];\n", name, ports.size() + 1);
    }

    std::string preamble() const
    {
        const auto length = [](int64_t bytes) { return std::max<int64_t>(bytes / elementBytes, 1); };
        const std::string arena =
            plan_.sizes.isOpen()
                ? fmt::format(
                      "float* arena;\n// These follow from the model's open sizes. model.mjs has their formulas.\n"
                      "int sizes[{}];\nint offsets[{}];",
                      plan_.sizes.entries().size(), plan_.places.size())
                : fmt::format("alignas(64) float arena[{}];", length(plan_.arenaBytes) + arenaMargin);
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
{}
)",
            scriptName, longestSum_,
            join(headers_, "", [](const std::string& header) { return "#include \"library/" + header + "\"\n"; }),
            length(plan_.weightBytes), arena);
    }

    /// The guards of the inputs or of the outputs, with this choice of their ranges.
    std::string conditionOn(bool inputs, size_t choice)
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
                conditions.push_back(fmt::format(
                    "indexes({}, {{{}}})", array,
                    join(guard.tableSizes, ", ", [&](const Extent& size) { return plan_.sizes.spell(size); })));
            else
                conditions.push_back(fmt::format("liesWithin({}, {}, {})", array, guard.ranges[choice].lowest,
                                                 guard.ranges[choice].highest));
        }
        return conditions.empty() ? "true" : join(conditions, " && ");
    }

    /// The inputs are checked first, since the run may overwrite them.
    std::string guardedRun()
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

    /// What network.mjs calls for each choice of sizes.
    std::string resizing() const
    {
        return fmt::format(R"(
MODEL_API int* model_sizes()
{{
    return axiscope::sizes;
}}

MODEL_API int* model_offsets()
{{
    return axiscope::offsets;
}}

/// Once those two are filled in: puts the arena at `memory`.
MODEL_API void model_place(float* memory)
{{
    using namespace axiscope;
    arena = memory;
{}}}
)",
                           portPlacing_);
    }

    std::string interface()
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
{})",
                           plan_.weightBytes / elementBytes, plan_.inputs.size(), plan_.outputs.size(), guardedRun(),
                           plan_.sizes.isOpen() ? resizing() : "");
    }

    Plan& plan_;
    KernelWriter kernels_;
    FastLayers layers_;
    Definitions definitions_;
    std::vector<std::pair<std::string, NodeId>> calls_;
    std::set<std::string> headers_{"functions.h", "guards.h", "rare_functions.h", "threads.h"};
    int64_t longestSum_ = 1;
    std::string portPlacing_;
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
