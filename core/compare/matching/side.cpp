#include "core/compare/matching/side.h"
#include "core/ops/random.h"

#include <map>

namespace axiscope::compare {

const Tensor& NodeSite::value(size_t index) const
{
    static const Tensor absent;
    return index < values.size() ? values[index] : absent;
}

Operands NodeSite::operands(TensorInfos& storage) const
{
    storage.assign(values.size(), {});
    Operands in{{}, node->outputs.size(), {}};
    for (size_t i = 0; i < values.size(); ++i) {
        if (values[i].isPresent())
            storage[i] = TensorInfo::of(values[i]);
        in.inputs.push_back(values[i].isPresent() ? &storage[i] : nullptr);
    }
    return in;
}

std::optional<NodeSite> Side::siteOf(NodeId node)
{
    NodeSite site{&graph().node(node), execution.changeOf(node)};
    if (site.op().is<SourceOperator>())
        return std::nullopt;
    try {
        for (const TrialChange::Operand& operand : site.change.operands) {
            const Tensor value = execution.valueOf(operand);
            if (value.isPresent()) {
                requireComputable(value.type());
                value.bytes();
                (compared.isLive(operand.variable) ? site.live : site.constant).push_back(site.values.size());
            }
            site.values.push_back(value);
        }
    } catch (const Diagnostic&) {
        return std::nullopt;
    }
    return site;
}

bool Side::isObstacle(const Node& node)
{
    if (node.op.is<SourceOperator>() || node.op.is<ops::Random>() || !node.bodies.empty())
        return true;
    try {
        for (const VariableId input : node.inputs) {
            if (input == VariableId::None || !compared.isFixed(input))
                continue;
            const Tensor value = execution.valueOf(input);
            requireComputable(value.type());
            value.bytes();
        }
    } catch (const Diagnostic&) {
        return true;
    }
    return false;
}

std::vector<NodeId> Side::regionAfter(const VariableIds& starts, int mostLayers,
                                      const std::function<bool(const Node&)>& admits) const
{
    // Enough for a normalization or an activation that is spelled out in elementary operators.
    int room = 24 * mostLayers;
    // By position, the layers on the way to each waiting node.
    std::map<size_t, int> waiting;
    const auto reach = [&](const VariableIds& variables, int layers) {
        for (const VariableId variable : variables) {
            for (const NodeId reader : graph().readers(variable)) {
                if (compared.isStep(reader))
                    waiting[compared.positionOf(reader)] = std::max(waiting[compared.positionOf(reader)], layers);
            }
        }
    };
    std::vector<NodeId> region;
    for (reach(starts, 0); !waiting.empty() && room > 0;) {
        const auto next = waiting.extract(waiting.begin());
        const Node& node = graph().node(compared.steps()[next.key()]);
        const int layers = next.mapped() + (isLayer(node.op) ? 1 : 0);
        if (layers > mostLayers || !admits(node))
            continue;
        region.push_back(node.id);
        room -= isLayout(node.op) ? 0 : 1;
        reach(compared.liveOutputs(node), layers);
    }
    return region;
}

} // namespace axiscope::compare
