#include "core/backends/fallback/fallback.h"

#include "core/backends/fallback/script.h"
#include "core/ir/axis_names.h"
#include "core/ir/traversal.h"
#include "core/ops/control.h"
#include "core/support/refusals.h"
#include "core/support/resources.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

#include <nlohmann/json.hpp>

namespace axiscope::fallback {
namespace {

constexpr std::string_view moduleTemplate =
    R"(// Exported by Axiscope. It runs in node and in browsers, and needs only the files of this folder:
//
//     import {{ load }} from "./model.mjs";
//     const model = await load();
//     const results = await model.run({{ [model.inputs[0].name]: values }});
{imports}
const inputs = [
{inputs}];
const outputs = [
{outputs}];

export async function load() {{
  const weights = await loadWeights(new URL("./weights.bin", import.meta.url), {bytes});
{constants}
  async function run(feeds) {{
{statements}
    // Copies, so that the caller can't change the weights through a result.
    const results = [{results}];
    return Object.fromEntries(outputs.map(({{ name }}, i) => [name, results[i].data.slice()]));
  }}

  return {{ inputs: structuredClone(inputs), outputs: structuredClone(outputs), run }};
}}
)";

class Exporter {
public:
    Exporter(const Graph& graph, Progress progress)
        : graph_(graph), axes_(graph), script_(graph), progress_(std::move(progress))
    {
        script_.use("runtime", "loadWeights");
        UniqueNames inputNames;
        const VariableIds& inputs = graph.body().inputs;
        for (size_t i = 0; i < inputs.size(); ++i) {
            inputs_ += describe("input", graph.variable(inputs[i]).name, inputs[i], inputNames);
            script_.define(inputs[i], script_.call("runtime", "takeInput", {"feeds", fmt::format("inputs[{}]", i)}),
                           "input");
        }
        emitBody(graph.body());
        requireNoRefusals();
        UniqueNames outputNames;
        for (const Body::Output& output : graph.body().outputs) {
            outputs_ += describe("output", output.name, output.variable, outputNames);
            if (graph.producer(output.variable) == nullptr && graph.constant(output.variable) == nullptr &&
                std::ranges::count(inputs, output.variable) == 0)
                fail("Nothing produces the output {}.", quote(output.name));
            results_.push_back(script_.valueOf(output.variable).code);
        }
        requireNoRefusals();
    }

    std::vector<std::string> write(const Path& folder) const
    {
        // Weights that can't be read must stop the export before it has touched the folder.
        for (const Tensor& weight : script_.weights())
            weight.bytes();
        createFolder(folder / "kernels");
        AtomicFile weights(folder / "weights.bin");
        for (const Tensor& weight : script_.weights()) {
            progress_.check();
            weights.write(weight.bytes());
        }
        std::string imports;
        for (const auto& [module, functions] : script_.imports()) {
            imports += fmt::format("import {{ {} }} from \"./kernels/{}.mjs\";\n",
                                   join(functions, ", ", std::identity()), module);
            writeFile(folder / "kernels" / (module + ".mjs"), resource("fallback/" + module + ".mjs"));
        }
        AtomicFile model(folder / "model.mjs");
        model.write(fmt::format(
            moduleTemplate, fmt::arg("imports", imports), fmt::arg("inputs", inputs_), fmt::arg("outputs", outputs_),
            fmt::arg("bytes", script_.weightBytes()), fmt::arg("constants", script_.constants()),
            fmt::arg("statements", script_.statements()), fmt::arg("results", join(results_, ", "))));
        weights.commit();
        model.commit();
        return notices_;
    }

private:
    void requireNoRefusals() const
    {
        refusals_.throwIfAny("plain JavaScript", "Export it as ONNX instead, or change the model.");
    }

    std::string describe(std::string_view role, const std::string& name, VariableId variable, UniqueNames& taken)
    {
        const TensorInfo& info = graph_.info(variable);
        const auto dims = info.dims();
        if (!dims)
            throw Diagnostic(
                fmt::format("Exported code needs fixed shapes, but the {} {} has {}.", role, quote(name),
                            info.shape ? "the shape " + toString(*info.shape) : "an unknown rank"),
                "Fix the inputs' shapes first: with --shape or --bind, or in the window under Run, Input Shapes.");
        const bool isReal = info.type == ElementType::Float32;
        if (!isReal && !isInteger(info.type) && info.type != ElementType::Bool)
            refusals_.add(fmt::format("the {} {}", role, quote(name)),
                          fmt::format("Its type is {}.", nameOf(info.type)));
        const std::string exported = taken.claim(printable(name));
        if (exported != name)
            notices_.push_back(fmt::format("The {} {} is exported as {}.", role, quote(name), quote(exported)));
        nlohmann::json order = nlohmann::json::array();
        const Order names = axes_.of(variable);
        for (const std::string& axis : names.names())
            order.push_back(axis.empty() ? nlohmann::json() : nlohmann::json(printable(axis)));
        return fmt::format("  {{ name: {}, shape: {}, order: {}, type: \"{}\" }},\n", nlohmann::json(exported).dump(),
                           arrayLiteral(*dims), order.dump(), isReal ? "float32" : "int32");
    }

    void emitBody(const Body& body)
    {
        const auto isKnown = [&](VariableId id) { return graph_.info(id).value.isPresent(); };
        for (const NodeId id : nodesNeededFor(graph_, outputVariables(body), isKnown)) {
            progress_.check();
            const Node& node = graph_.node(id);
            try {
                if (node.problem)
                    throw Diagnostic(node.problem->cause);
                if (node.op.is<ops::Call>())
                    emitCall(node);
                else
                    emitNode(script_, node);
            } catch (const Diagnostic& diagnostic) {
                refusals_.add(placeOf(node), diagnostic.cause());
            }
        }
    }

    void emitCall(const Node& node)
    {
        const Body& body = graph_.body(node.bodies[0]);
        for (size_t i = 0; i < body.inputs.size(); ++i) {
            if (node.input(i) != VariableId::None && !graph_.info(body.inputs[i]).value.isPresent())
                script_.alias(body.inputs[i], script_.valueOf(node.input(i)));
        }
        emitBody(body);
        for (size_t i = 0; i < node.outputs.size(); ++i)
            script_.alias(node.outputs[i], script_.valueOf(body.outputs[i].variable));
    }

    const Graph& graph_;
    AxisNames axes_;
    Script script_;
    Progress progress_;
    Refusals refusals_;
    std::string inputs_;
    std::string outputs_;
    std::vector<std::string> results_;
    std::vector<std::string> notices_;
};

} // namespace

std::vector<std::string> write(const Graph& graph, const Path& folder, const Progress& progress)
{
    return Exporter(graph, progress).write(folder);
}

} // namespace axiscope::fallback
