#include "core/model/export_sizes.h"

#include "core/model/cost_sizes.h"
#include "core/run/input_space.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

bool leavesSizesOpen(const TensorInfo& input)
{
    return !input.items && !input.dims();
}

} // namespace

bool hasOpenInputs(const Analysis& analysis)
{
    const Graph& graph = analysis.canonical;
    return std::ranges::any_of(graph.body().inputs, [&](VariableId id) { return leavesSizesOpen(graph.info(id)); });
}

ExportSizes openSizesOf(const Analysis& analysis)
{
    const Graph& graph = analysis.canonical;
    // Bindings come before edits, so they go by the file's names.
    const Graph& file = analysis.model->graph;
    std::vector<InputSpace::Input> inputs;
    for (const VariableId id : graph.body().inputs) {
        if (leavesSizesOpen(graph.info(id)) && graph.info(id).shape)
            inputs.push_back({id, graph.info(id).shape.value_or(Shape()), roleOf(graph, id)});
    }
    const InputSpace space(graph, inputs);
    const SymbolValues values = inputs.empty() ? SymbolValues() : space.extentsNear(typicalSizes);
    std::set<std::string> unlisted = inputSymbols(file);
    ExportSizes sizes;
    for (const VariableId id : graph.body().inputs) {
        const MaybeShape& shape = graph.info(id).shape;
        if (!leavesSizesOpen(graph.info(id)) || file.find(id) == nullptr)
            continue;
        if (!shape) {
            sizes.push_back({file.variable(id).name, true, "of unknown rank"});
        } else if (!std::ranges::all_of(*shape, &Extent::isKnown)) {
            const auto input = std::ranges::find(space.inputs(), id, &InputSpace::Input::id);
            sizes.push_back({file.variable(id).name, true, toString(*shape), InputSpace::dimsOf(*input, values)});
        } else {
            for (const Extent& extent : *shape) {
                std::set<std::string> symbols;
                extent.collectSymbols(symbols);
                for (const std::string& symbol : symbols) {
                    if (unlisted.erase(symbol) > 0)
                        sizes.push_back({.name = symbol, .value = Dims{values.at(symbol)}});
                }
            }
        }
    }
    return sizes;
}

ExportSizes allFixed(ExportSizes sizes)
{
    for (ExportSize& size : sizes)
        size.isFixed = size.value.has_value();
    return sizes;
}

ShapeBindings withFixedSizes(ShapeBindings bindings, const ExportSizes& sizes)
{
    for (const ExportSize& size : sizes) {
        if (size.isFixed && size.value && size.isInput)
            bindings.inputs[size.name] = *size.value;
        else if (size.isFixed && size.value)
            bindings.symbols[size.name] = size.value->at(0);
    }
    return bindings;
}

std::string describeFixed(const ExportSizes& sizes)
{
    std::vector<std::string> parts;
    for (const ExportSize& size : sizes) {
        if (size.isFixed && size.value)
            parts.push_back(printable(size.name) + " = " + join(*size.value, "×"));
    }
    return join(parts, ", ");
}

SizeProposal fixNeededSizes(const ExportSizes& open, const std::function<std::string(const ExportSizes&)>& obstacleAt)
{
    constexpr size_t mostTriedSingly = 8;
    const std::string obstacle = obstacleAt(open);
    if (obstacle.empty() || open.empty())
        return {open, obstacle};
    ExportSizes sizes = allFixed(open);
    if (!std::ranges::all_of(sizes, &ExportSize::isFixed)) {
        // Nothing more can be tried until the user has given the missing shapes.
        for (ExportSize& size : sizes) {
            size.isFixed = true;
            size.canStayOpen = size.value.has_value();
        }
        return {sizes};
    }
    if (const std::string other = obstacleAt(sizes); !other.empty())
        return {other == obstacle ? open : sizes, other};
    for (ExportSize& size : sizes) {
        size.isFixed = false;
        size.canStayOpen = sizes.size() <= mostTriedSingly && sizes != open && obstacleAt(sizes).empty();
        size.isFixed = !size.canStayOpen;
    }
    return {sizes};
}

} // namespace axiscope
