#include "core/model/size_conditions.h"

#include "core/builder/declined.h"
#include "core/lowering/lowering.h"

namespace axiscope {

std::optional<Diagnostic> unmetCondition(const Analysis& analysis, const Values& inputs, const Dialects& dialects)
{
    Graph graph = analysis.source;
    std::set<NodeId> conditions;
    for (const auto& [id, value] : inputs) {
        if (graph.find(id) == nullptr)
            continue;
        graph.setInfo(id, {value.type(), toShape(value.dims())});
        std::ranges::copy_if(graph.readers(id), std::inserter(conditions, conditions.end()),
                             [&](NodeId reader) { return graph.node(reader).outputs.empty(); });
    }
    for (const NodeId id : conditions) {
        try {
            lowerNode(graph, graph.node(id), dialects);
        } catch (const Declined&) {
            continue; // It says nothing that is understood.
        } catch (const Diagnostic& unmet) {
            return unmet;
        }
    }
    return std::nullopt;
}

} // namespace axiscope
