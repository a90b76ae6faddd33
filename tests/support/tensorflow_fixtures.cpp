#include "tests/support/tensorflow_fixtures.h"

#include "core/formats/arrays/tensor_files.h"
#include "core/formats/open.h"
#include "core/ir/traversal.h"
#include "core/support/text.h"

namespace axiscope::testing::tensorflow {
namespace {

std::string shapeText(const Dims& dims)
{
    return join(dims, " ", [](int64_t extent) { return fmt::format("dim {{ size: {} }}", extent); });
}

} // namespace

Path dataPath(const std::string& name)
{
    return sourcePath("tests/data/tensorflow/" + name);
}

Opened openGraph(const Path& path, const ReadOptions& options)
{
    return analyse(openModel(path, toolbox().formats, options), {}, toolbox().dialects);
}

Opened openText(const std::string& text, const ReadOptions& options)
{
    const Scratch scratch;
    return openGraph(scratch.write("graph.pbtxt", text), options);
}

Opened savedAgain(const Opened& analysis, const Path& path)
{
    analysis->model->save(analysis->source, path, {});
    return openGraph(path);
}

std::string disagreements(const Graph& graph, const std::string& name)
{
    const NamedTensors stored = readTensors(dataPath(name).replace_extension(".npz"));
    NamedTensors inputs;
    SymbolValues symbols;
    for (const VariableId input : graph.body().inputs) {
        const Tensor& given = inputs[graph.variable(input).name] = stored.at(graph.variable(input).name);
        for (size_t axis = 0; axis < graph.info(input).rank().value_or(0); ++axis) {
            if (const auto symbol = (*graph.info(input).shape)[axis].symbolName())
                symbols[*symbol] = given.dims()[axis];
        }
    }
    const auto fits = [&](const Extent& inferred, int64_t actual) {
        const Extent bound = inferred.substituted(symbols);
        return !bound.isAlwaysAsShown() || !bound.differsFrom(actual);
    };
    const std::vector<Tensor> results = runGraph(graph, inputs);
    std::string found = inputs.size() + results.size() == stored.size() ? "" : "the ends differ\n";
    for (size_t i = 0; i < results.size(); ++i) {
        const Body::Output& output = graph.body().outputs[i];
        const Tensor& expected = stored.at(output.name);
        const MaybeShape& shape = graph.info(output.variable).shape;
        std::string fault = differences(results[i], expected);
        if (graph.info(output.variable).type != expected.type())
            fault += " the inferred type";
        if (!shape || !std::ranges::equal(*shape, expected.dims(), fits))
            fault += " the inferred shape";
        found += fault.empty() ? "" : fmt::format("{}: {}\n", output.name, fault);
    }
    return found;
}

std::string findingsOf(const Opened& analysis)
{
    return join(analysis->findings, "\n", [](const Finding& finding) { return finding.kind + ": " + finding.message; });
}

std::string operatorsOf(const Graph& graph)
{
    return join(schedule(graph).nodes, " ", [&](NodeId id) { return graph.node(id).op.name(); });
}

std::string endsOf(const Graph& graph)
{
    return join(graph.body().inputs, ",", [&](VariableId id) { return graph.variable(id).name; }) + " > " +
           join(graph.body().outputs, ",", std::mem_fn(&Body::Output::name));
}

std::string attribute(const std::string& name, const std::string& value)
{
    return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", name, value);
}

std::string list(const std::string& name, const Dims& values)
{
    return attribute(name, fmt::format("list {{ i: [{}] }}", join(values, ", ")));
}

std::string node(const std::string& name, const std::string& type, const std::vector<std::string>& inputs,
                 const std::string& attributes)
{
    return fmt::format("node {{ name: '{}' op: '{}' input: [{}] {}}}\n", name, type, join(inputs, ", ", quote),
                       attributes);
}

std::string placeholder(const std::string& name, const Dims& dims)
{
    return node(name, "Placeholder", {},
                attribute("dtype", "type: DT_FLOAT") + attribute("shape", "shape { " + shapeText(dims) + " }"));
}

std::string constant(const std::string& name, const std::string& type, const Dims& dims, const std::string& values)
{
    return node(name, "Const", {},
                attribute("value", fmt::format("tensor {{ dtype: {} tensor_shape {{ {} }} {} }}", type, shapeText(dims),
                                               values)));
}

std::string window(const std::string& padding, const Dims& strides)
{
    return attribute("T", "type: DT_FLOAT") + attribute("padding", "s: '" + padding + "'") + list("strides", strides);
}

std::string smallNetwork()
{
    return placeholder("x", {1, 6, 6, 1}) + constant("w", "DT_FLOAT", {3, 3, 1, 2}, "float_val: [1, -2, 3, 0.5]") +
           node("w/read", "Identity", {"w"}) + node("conv", "Conv2D", {"x", "w/read"}, window("SAME")) +
           node("max", "MaxPool", {"conv"}, window("SAME", {1, 1, 1, 1}) + list("ksize", {1, 2, 2, 1})) +
           node("mean", "AvgPool", {"max"}, window("VALID", {1, 1, 1, 1}) + list("ksize", {1, 2, 2, 1}));
}

} // namespace axiscope::testing::tensorflow
