#pragma once

#include "core/ir/patch.h"

namespace axiscope {

/// Fixed extents and values for a model's inputs. Unlike an edit, they change only what is shown, and are never saved.
struct ShapeBindings {
    SymbolValues symbols;
    /// By input name. A symbol that such a shape fixes is fixed everywhere.
    std::map<std::string, Dims> inputs;
    /// By input name, as the user typed them: "16000", "true" or "1,2,3". Such an input becomes a constant.
    std::map<std::string, std::string> values;

    bool empty() const { return symbols.empty() && inputs.empty() && values.empty(); }
    bool operator==(const ShapeBindings&) const = default;
};

/// The symbols in the shapes of the main graph's inputs.
std::set<std::string> inputSymbols(const Graph& graph);
/// Reads "1,3,224,224" or "1x3x224x224".
Dims parseDims(std::string_view text);
/// Throws for a name that the model doesn't have, a shape of the wrong rank, or values that don't fit their input.
void checkBindings(const Graph& graph, const ShapeBindings& bindings);
/// Puts the bound extents into the declared shapes of `graph`, which must be as it was read, and the values in place of
/// their inputs.
Graph bindShapes(Graph graph, const ShapeBindings& bindings);
/// Those of the bindings' values for which the graph has an input, for the other model of a comparison.
ShapeBindings valuesFor(const Graph& graph, const ShapeBindings& bindings);

/// The variable as if the file gave it this shape.
Variable withDeclaredShape(Variable variable, const MaybeShape& shape);
/// Once shapes have changed, the extents that the file declares for those variables and all later ones no longer hold.
/// This patch makes them unknown, except for the model's inputs.
Patch forgetDeclaredExtents(const Graph& graph, const VariableIds& changed);

} // namespace axiscope
