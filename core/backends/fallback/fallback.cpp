#include "core/backends/fallback/fallback.h"

#include "core/backends/kernels/languages.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/plan/scans.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

constexpr size_t mostOperands = 16;

constexpr std::string_view opening =
    R"(// The network in plain JavaScript. `run` calls one kernel for each step, and the kernels follow below.
// A tensor is a flat array in row-major sequence: of the shape [H, W, C], element (h, w, c) is at (h * W + w) * C + c.

export async function start(loadWeights) {{
  const {{ buffer: weights }} = await loadWeights();
  // The results share this memory: where one has been read for the last time, another takes its place.
  {} memory = new ArrayBuffer({});
)";

constexpr std::string_view openRun = R"(
  // The model's open sizes decide the numbers in `sizes`, which model.mjs lists, and where each result lies.
  function run(inputs, { sizes, offsets, length }) {
    if (memory.byteLength < 4 * length) memory = new ArrayBuffer(4 * length);
)";

class JavaScriptEmitter {
public:
    explicit JavaScriptEmitter(Plan& plan) : plan_(plan) {}

    Code emit(const Progress& progress)
    {
        std::string copies;
        for (size_t i = 0; i < plan_.inputs.size(); ++i)
            copies += fmt::format("    {}.set(inputs[{}]);\n", arrayOf(plan_.inputs[i].binding), i);
        std::vector<std::string> calls;
        for (const Plan::Step& step : plan_.steps) {
            progress.report(calls.size(), plan_.steps.size());
            calls.push_back(callOf(step));
        }
        const std::string results =
            join(plan_.outputs, ", ", [&](const Plan::Port& output) { return arrayOf(output.binding) + ".slice()"; });

        const bool isOpen = plan_.sizes.isOpen();
        GeneratedFile file("network.mjs",
                           fmt::format(opening, isOpen ? "let" : "const", isOpen ? 0 : plan_.arenaBytes));
        file.add(isOpen ? std::string(openRun) + std::exchange(buffers_, {}) + "\n" : "\n  function run(inputs) {\n");
        file.add(copies);
        for (size_t i = 0; i < calls.size(); ++i)
            file.add(calls[i], {plan_.steps[i].node});
        file.add(fmt::format("    return [{}];\n  }}\n\n{}{}\n  return {{ run }};\n}}\n", results, buffers_, weights_));
        kernels_.appendTo(file);
        file.add(printer_.takeRoutines());
        return {.files = {std::move(file)}};
    }

private:
    std::string arrayOf(Binding binding)
    {
        const auto [entry, isNew] = arrays_.try_emplace(binding);
        if (!isNew)
            return entry->second;
        entry->second = binding.isWeight ? fmt::format("w{}", ++weightCount_) : fmt::format("t{}", binding.index);
        const VariableId variable =
            binding.isWeight ? plan_.weights[binding.index].variable : plan_.buffers[binding.index].variable;
        const Variable* named = plan_.graph.find(variable);
        const std::optional<std::string> later = plan_.laterOffsetOf(binding);
        const std::string offset = later ? "4 * " + *later : std::to_string(plan_.offsetOf(binding));
        (binding.isWeight ? weights_ : buffers_) +=
            fmt::format("{}const {} = new {}({}, {}, {});{}\n", later ? "    " : "  ", entry->second,
                        plan_.typeOf(binding) == Type::Real ? "Float32Array" : "Int32Array",
                        binding.isWeight ? "weights" : "memory", offset, plan_.sizes.spell(plan_.lengthOf(binding)),
                        named == nullptr || named->name.empty() ? "" : " // " + commentText(named->name));
        return entry->second;
    }

    std::string callOf(const Plan::Step& step)
    {
        const auto argument = [&](size_t array, Binding binding) {
            const std::string start = step.startIn(array);
            return arrayOf(binding) + (start.empty() ? "" : ".subarray(" + start + ")");
        };
        std::string parameters = Kernel::output;
        std::string arguments = argument(step.operands.size(), step.output);
        for (size_t i = 0; i < step.operands.size(); ++i) {
            parameters += ", " + step.kernel.operands[i].name;
            arguments += ", " + argument(i, step.operands[i]);
        }
        const std::string body = printer_.loops(step.kernel);
        for (size_t i = 0; const Extent& size : printer_.takeSizes()) {
            parameters += fmt::format(", size{}", i++);
            arguments += ", " + plan_.sizes.spell(size);
        }
        const std::string definition = fmt::format("function {}({}) {{\n{}}}\n", Definitions::self, parameters, body);
        const std::string line =
            fmt::format("    {}({}); // {}\n", kernels_.add(step.kernel.name, definition, step.node), arguments,
                        plan_.describe(step));
        return inRepetition(step, line, "  ", "    for (let trip = 0; trip < {}; trip++) {{\n", "    }\n");
    }

    Plan& plan_;
    Printer printer_{javaScript()};
    Definitions kernels_;
    std::map<Binding, std::string> arrays_;
    size_t weightCount_ = 0;
    std::string buffers_;
    std::string weights_;
};

} // namespace

Backend fallbackBackend()
{
    const Machine machine{.alignment = elementBytes};
    return {"fallback", "plain JavaScript", machine,
            [machine](const ExportOptions&) { return usualPasses(machine, mostOperands, true); },
            [](Plan& plan, const ExportOptions&, const Progress& progress) {
                return JavaScriptEmitter(plan).emit(progress);
            }};
}

} // namespace axiscope::code
