#include "core/edits/shape_bindings.h"

#include "core/ir/axis_names.h"
#include "core/ir/input_defaults.h"
#include "core/ir/traversal.h"
#include "core/ops/kernels/strided.h"
#include "core/run/inputs.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope {
namespace {

/// Notes the symbols that `dims` fixes. False if it overrules a number, or another input's value for a symbol.
bool fitsDeclaration(const Variable& input, const Dims& dims, SymbolValues& symbols)
{
    const MaybeShape& shape = input.info.shape;
    bool fits = true;
    for (size_t i = 0; shape && i < dims.size(); ++i) {
        if (const auto name = (*shape)[i].symbolName())
            symbols.try_emplace(*name, dims[i]);
        fits = fits && !(*shape)[i].substituted(symbols).differsFrom(dims[i]);
    }
    return fits;
}

/// One typed item, as a scalar of the input's type.
Tensor scalarFor(const Variable& input, const std::string& text)
{
    const ElementType type = input.info.type;
    const std::string word = lowercase(trimmed(text));
    if (const auto real = parseReal(word); real && isFloat(type)) {
        if (Tensor value = Tensor::scalar(type, *real); std::isfinite(value.reals()[0]) == std::isfinite(*real))
            return value;
    } else if (type == ElementType::Bool && (word == "true" || word == "false")) {
        return Tensor::scalar(type, word == "true" ? 1 : 0);
    } else if (const auto whole = parseInteger(word)) {
        Tensor value = Tensor::of<int64_t>({}, {*whole}).cast(type);
        if (value.reals()[0] == static_cast<double>(*whole))
            return value;
    }
    throw Diagnostic(
        fmt::format("The input {} has the type {}, which can't hold {}.", quote(input.name), nameOf(type), quote(text)),
        type == ElementType::Bool ? "Write true or false."
                                  : "Write a number of that type, or several with commas between them.");
}

/// One item fills the input. If its rank or its only extent is open, the items decide that.
Tensor parseValues(const Variable& input, const std::string& text)
{
    const ElementType type = input.info.type;
    if (!isComputable(type))
        throw Diagnostic(fmt::format("The input {} has the type {}, so it can't be fixed to numbers.",
                                     quote(input.name), nameOf(type)),
                         "Leave it an input.");
    const std::vector<std::string> items = text.empty() ? std::vector{text} : split(text, ',');
    Tensor list(type, {std::ssize(items)});
    std::byte* end = list.writeBytes().data();
    for (const std::string& item : items)
        end = std::ranges::copy(scalarFor(input, item).bytes(), end).out;
    const std::optional<Dims> dims = !input.info.shape && items.size() == 1 ? Dims() : input.info.dims();
    if (!dims && input.info.rank().value_or(1) == 1)
        return list;
    if (!dims)
        throw Diagnostic(fmt::format("The input {} has the open shape {}, so the number of its values is unknown.",
                                     quote(input.name), toString(*input.info.shape)),
                         "Give it a shape too (with --shape on the command line).");
    if (list.count() == elementCount(*dims))
        return list.reshaped(*dims);
    if (list.count() != 1)
        throw Diagnostic(fmt::format("The input {} has the shape {}, which {} values don't fill.", quote(input.name),
                                     toString(*dims), list.count()),
                         "Give one value for all its elements, or one for each.");
    return Tensor::derived(type, *dims, [list, dims] { return kernels::broadcastTo(list.reshaped({}), *dims); });
}

void checkExtents(const Graph& graph, const ShapeBindings& bindings)
{
    for (const auto& [name, dims] : bindings.inputs) {
        elementCount(dims);
        const MaybeShape& shape = inputNamed(graph, name).info.shape;
        if (shape && shape->size() != dims.size())
            throw Diagnostic(fmt::format("The input {} has the shape {}, so it can't be {}.", quote(name),
                                         toString(*shape), toString(dims)),
                             fmt::format("Give {}.", counted(shape->size(), "extent")));
    }
    const std::set<std::string> known = inputSymbols(graph);
    for (const auto& [name, value] : bindings.symbols) {
        if (!known.contains(name) || value < 0)
            throw Diagnostic(value < 0 ? fmt::format("The symbol {} can't be negative.", quote(name))
                                       : fmt::format("No input's shape has the symbol {}.", quote(name)),
                             known.empty() ? "The inputs have no symbols."
                                           : fmt::format("The symbols are: {}.", join(known, ", ", quote)));
    }
}

} // namespace

std::set<std::string> inputSymbols(const Graph& graph)
{
    std::set<std::string> names;
    for (const VariableId input : graph.body().inputs) {
        for (const Extent& extent : graph.info(input).shape.value_or(Shape()))
            extent.collectSymbols(names);
    }
    return names;
}

Dims parseDims(std::string_view text)
{
    std::string commas(text);
    for (const std::string_view times : {"x", "×"}) {
        for (size_t at = commas.find(times); at != std::string::npos; at = commas.find(times))
            commas.replace(at, times.size(), ",");
    }
    Dims dims;
    for (const std::string& item : split(commas, ','))
        dims.push_back(parseInteger(item).value_or(-1));
    if (dims.size() > largestRank || std::ranges::any_of(dims, [](int64_t extent) { return extent < 0; }))
        throw Diagnostic(fmt::format("{} is not a shape.", quote(text)),
                         "Write its extents with commas, such as 1,3,224,224.");
    return dims;
}

void checkBindings(const Graph& graph, const ShapeBindings& bindings)
{
    checkExtents(graph, bindings);
    // Values are checked against the bound shapes.
    if (!bindings.values.empty())
        bindShapes(graph, bindings);
}

Graph bindShapes(Graph graph, const ShapeBindings& bindings)
{
    checkExtents(graph, bindings);
    SymbolValues symbols = bindings.symbols;
    VariableIds overruled;
    for (const auto& [name, dims] : bindings.inputs) {
        if (const Variable& input = inputNamed(graph, name); !fitsDeclaration(input, dims, symbols))
            overruled.push_back(input.id);
    }
    Patch substitution(graph, BodyId::Main);
    graph.forEachVariable([&](const Variable& variable) {
        if (symbols.empty() || !variable.declared || !variable.declared->shape)
            return;
        Shape shape = *variable.declared->shape;
        std::ranges::transform(shape, shape.begin(), [&](const Extent& extent) { return extent.substituted(symbols); });
        if (shape != variable.declared->shape)
            substitution.change(withDeclaredShape(variable, shape));
    });
    std::move(substitution).applyTo(graph);
    Patch patch = forgetDeclaredExtents(graph, overruled);
    for (const auto& [name, dims] : bindings.inputs) {
        if (const Variable& input = inputNamed(graph, name); input.info.dims() != dims)
            patch.change(withDeclaredShape(input, toShape(dims)));
    }
    std::move(patch).applyTo(graph);
    std::set<VariableId> fixed;
    for (const auto& [name, text] : bindings.values) {
        Variable input = inputNamed(graph, name);
        setDefault(input, parseValues(input, text));
        fixed.insert(input.id);
        graph.put(std::move(input));
    }
    makeDefaultsConstant(graph, [&](const Variable& input) { return !fixed.contains(input.id); });
    return graph;
}

ShapeBindings valuesFor(const Graph& graph, const ShapeBindings& bindings)
{
    ShapeBindings kept{.values = bindings.values};
    std::erase_if(kept.values, [&](const auto& entry) { return findInput(graph, entry.first) == nullptr; });
    return kept;
}

Variable withDeclaredShape(Variable variable, const MaybeShape& shape)
{
    if (variable.producer == NodeId::None && variable.hintedOrder.size() == 0)
        variable.hintedOrder = rolesOfSymbols(variable.info.shape.value_or(Shape()));
    variable.info = {variable.info.type, shape};
    // An input keeps its default for as long as that fits.
    const Tensor* values = defaultOf(variable);
    const bool fits = values != nullptr && (!shape || std::ranges::equal(*shape, toShape(values->dims()),
                                                                         std::not_fn(&Extent::differsFrom)));
    setDefault(variable, fits ? *values : Tensor());
    return variable;
}

Patch forgetDeclaredExtents(const Graph& graph, const VariableIds& changed)
{
    Patch patch(graph, BodyId::Main);
    for (const VariableId id : downstreamOf(graph, changed)) {
        const Variable& variable = graph.variable(id);
        const bool isInput = variable.body == BodyId::Main && variable.producer == NodeId::None;
        if (!isInput && variable.declared && variable.declared->shape)
            patch.change(withDeclaredShape(variable, Shape(variable.declared->shape->size())));
    }
    return patch;
}

} // namespace axiscope
