#include "core/backends/webgpu/webgpu.h"

#include "core/backends/gpu/program.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/webgpu/compute_shader.h"
#include "core/support/refusals.h"
#include "core/support/text.h"

#include <set>

namespace axiscope::code {
namespace {

/// By the default limits. Each operand and the output may lie in a bank of its own.
constexpr size_t mostBanksInShader = 8;

constexpr auto opening =
    R"(// The network as WebGPU compute shaders. A run dispatches the steps in sequence, and their shaders follow below.
// A tensor is flat, in row-major sequence, and lies at an offset in one of a few large buffers: the banks.
)";

class WebGpuEmitter {
public:
    explicit WebGpuEmitter(Plan& plan) : plan_(plan) {}

    Code emit(const Progress& progress)
    {
        addPorts("inputs", plan_.inputs);
        for (size_t i = 0; i < plan_.steps.size(); ++i) {
            progress.report(i, plan_.steps.size());
            addStep(plan_.steps[i]);
        }
        addPorts("outputs", plan_.outputs);
        refusals_.throwIfAny("WebGPU", "Bind smaller shapes, or choose another target.");
        std::vector<std::string> rows;
        for (const Bank& bank : banks_)
            rows.push_back(fmt::format(
                "bytes: {}{}", plan_.sizes.isOpen() && !bank.holdsWeights ? "4 * length" : std::to_string(bank.bytes),
                bank.holdsWeights ? fmt::format(", weights: {}", bank.start) : ""));
        program_.addTable("banks", rows);
        return program_.finish(plan_.sizes.isOpen());
    }

private:
    /// A stretch of the arena or of the weights.
    struct Bank {
        bool holdsWeights = false;
        int64_t start = 0;
        int64_t bytes = 0;
    };
    struct Place {
        int64_t bank = 0;
        /// In elements, and in JavaScript.
        std::string offset;
    };

    Place locate(Binding binding)
    {
        // With open sizes, one bank holds all values, so that a shader's bindings are the same at any size.
        const std::optional<std::string> later = plan_.laterOffsetOf(binding);
        const int64_t offset = later ? 0 : plan_.offsetOf(binding);
        const int64_t start = offset - offset % plan_.machine.bankBytes;
        auto bank = std::ranges::find_if(
            banks_, [&](const Bank& known) { return known.holdsWeights == binding.isWeight && known.start == start; });
        if (bank == banks_.end())
            bank = banks_.insert(bank, {binding.isWeight, start});
        bank->bytes = std::max(bank->bytes, offset - start + plan_.countOf(binding) * elementBytes);
        return {bank - banks_.begin(), later.value_or(std::to_string((offset - start) / elementBytes))};
    }

    void requireFit(Binding binding, const std::string& place)
    {
        const int64_t bytes = plan_.countOf(binding) * elementBytes;
        // With open sizes, the runtime asks the device for its largest bindings.
        if (!plan_.sizes.isOpen() && bytes > plan_.machine.bankBytes && tooLarge_.insert(binding).second)
            refusals_.add(place, fmt::format("A variable of {} bytes can't be split, but a binding has at most {}.",
                                             withThousands(bytes), withThousands(plan_.machine.bankBytes)));
    }

    void addPorts(std::string_view table, const std::vector<Plan::Port>& ports)
    {
        std::vector<std::string> rows;
        for (const Plan::Port& port : ports) {
            requireFit(port.binding, "the variable " + quote(port.name));
            const Place place = locate(port.binding);
            rows.push_back(fmt::format(R"(bank: {}, offset: {}, count: {}, type: "{}")", place.bank, place.offset,
                                       plan_.sizes.spell(product(port.dims)), port.typeName()));
        }
        program_.addTable(table, rows);
    }

    void addStep(const Plan::Step& step)
    {
        const std::string node = placeOf(plan_.graph.node(step.node));
        Dims banks;
        std::vector<size_t> bankOf;
        std::vector<std::string> offsets;
        const auto bind = [&](const std::string& name, Binding binding) {
            requireFit(binding, node);
            const Place place = locate(binding);
            bankOf.push_back(static_cast<size_t>(std::ranges::find(banks, place.bank) - banks.begin()));
            if (bankOf.back() == banks.size())
                banks.push_back(place.bank);
            const std::string start = step.startIn(offsets.size());
            offsets.push_back(fmt::format("{}: {}{}", name, place.offset, start.empty() ? "" : " + " + start));
        };
        for (size_t i = 0; i < step.operands.size(); ++i)
            bind(step.kernel.operands[i].name, step.operands[i]);
        bind(Kernel::output, step.output);
        if (banks.size() > mostBanksInShader)
            refusals_.add(node, fmt::format("It needs {} buffers, but a shader has at most {}.", banks.size(),
                                            mostBanksInShader));
        for (const ComputeShader& shader : computeShadersFor(plan_, step, bankOf)) {
            if (shader.isTiled && !std::exchange(hasTiling_, true))
                program_.addShared("tiling", tilingSource());
            std::string fields = join(offsets, ", ");
            for (size_t i = 0; i < shader.sizes.size(); ++i)
                fields += fmt::format(", size{}: {}", i, plan_.sizes.spell(shader.sizes[i]));
            program_.addStep(plan_, step, shader.source,
                             fmt::format("banks: {}, offsets: {{ {} }}, workgroups: {}", arrayLiteral(banks), fields,
                                         shader.workgroups));
        }
    }

    Plan& plan_;
    gpu::ShaderProgram program_{"webgpu", opening};
    std::vector<Bank> banks_;
    bool hasTiling_ = false;
    std::set<Binding> tooLarge_;
    Refusals refusals_;
};

} // namespace

Backend webgpuBackend(int64_t bindingBytes)
{
    const Machine machine{.canScatter = false, .bankBytes = bindingBytes};
    const gpu::Capacity capacity{bindingBytes / elementBytes,
                                 fmt::format("a binding of {} bytes", withThousands(bindingBytes)),
                                 mostBanksInShader - 1};
    return {
        "webgpu", "WebGPU", machine,
        [=](const ExportOptions&) {
            std::vector<Pass> passes = gpu::passesUpToFusion(capacity);
            passes.insert(passes.end(), {mergingPass(machine), placingPass(machine)});
            return passes;
        },
        [](Plan& plan, const ExportOptions&, const Progress& progress) { return WebGpuEmitter(plan).emit(progress); }};
}

} // namespace axiscope::code
