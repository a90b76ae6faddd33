#include "core/backends/gpu/program.h"

#include "core/backends/plan/code_passes.h"
#include "core/backends/plan/scans.h"
#include "core/support/resources.h"

namespace axiscope::gpu {

std::vector<Pass> passesUpToFusion(const Capacity& capacity)
{
    std::vector<Pass> passes = code::expandingPasses(capacity.mostOperands);
    std::ranges::copy(code::orderingPasses(), std::back_inserter(passes));
    passes.push_back(splitLargeVariables(capacity));
    passes.push_back(code::fusingPass(capacity.mostOperands));
    return passes;
}

void ShaderProgram::addStep(const code::Plan& plan, const code::Plan::Step& step, const std::string& shader,
                            const std::string& fields)
{
    const std::string definition = fmt::format("const {} = `{}`;\n", code::Definitions::self, shader);
    const std::string lines = fmt::format("    // {}\n    {{ shader: {}, {} }},\n", plan.describe(step),
                                          shaders_.add(step.kernel.name, definition, step.node), fields);
    steps_.emplace_back(code::inRepetition(step, lines, "  ", "    ...Array.from({{ length: {} }}, (_, trip) => [\n",
                                           "    ]).flat(),\n"),
                        step.node);
}

void ShaderProgram::addTable(std::string_view name, const std::vector<std::string>& rows)
{
    tables_ += fmt::format("  {}: [\n", name);
    for (const std::string& row : rows)
        tables_ += fmt::format("    {{ {} }},\n", row);
    tables_ += "  ],\n";
}

void ShaderProgram::addShared(std::string_view name, std::string_view source)
{
    shared_ += fmt::format("\nconst {} = `{}`;\n", name, source);
}

code::Code ShaderProgram::finish(bool hasOpenSizes) const
{
    code::GeneratedFile network("network.mjs", opening_);
    network.add(fmt::format("import {{ startProgram }} from \"./{}.mjs\";\n\n", backend_));
    network.add(
        hasOpenSizes
            ? "export const start = (loadWeights, layout) => startProgram(program(layout), loadWeights, program);\n\n"
              "const program = ({ sizes, offsets, length }) => ({\n  steps: [\n"
            : "export const start = (loadWeights) => startProgram(program(), loadWeights);\n\n"
              "const program = () => ({\n  steps: [\n");
    for (const auto& [lines, node] : steps_)
        network.add(lines, {node});
    network.add(fmt::format("  ],\n{}}});\n{}", tables_, shared_));
    shaders_.appendTo(network);
    return {.files = {std::move(network),
                      code::GeneratedFile(backend_ + ".mjs", resource(fmt::format("{0}/{0}.mjs", backend_)))}};
}

} // namespace axiscope::gpu
