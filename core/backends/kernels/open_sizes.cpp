#include "core/backends/kernels/open_sizes.h"

namespace axiscope::code {
namespace {

MaybeShape ifKnown(const Graph& graph, const MaybeShape& extents)
{
    if (!extents || toDims(*extents))
        return extents;
    // Where the inputs are fixed, a symbol is only the file's name for an extent that depends on values.
    return std::ranges::all_of(*extents, &Extent::isKnown) && hasOpenSizes(graph) ? MaybeShape(shownShape(*extents))
                                                                                  : std::nullopt;
}

} // namespace

bool hasOpenSizes(const Graph& graph)
{
    return std::ranges::any_of(graph.body().inputs,
                               [&](VariableId input) { return graph.info(input).shape && !graph.info(input).dims(); });
}

MaybeShape knownShape(const Graph& graph, VariableId variable)
{
    return ifKnown(graph, graph.info(variable).shape);
}

MaybeShape sizesIn(const Graph& graph, VariableId variable)
{
    if (variable == VariableId::None || graph.info(variable).value.isPresent())
        return std::nullopt;
    return ifKnown(graph, graph.info(variable).elements);
}

bool isMultipleOf(const Extent& extent, int64_t unit)
{
    return (floorDiv(extent, unit) * unit).isSameAs(extent);
}

} // namespace axiscope::code
