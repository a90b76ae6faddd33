#include "core/diagram/cost_report.h"

#include "core/diagram/group_shapes.h"
#include "core/model/parameters.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

/// What an input of a body stands for outside it, if it is captured or an argument of a call; else the variable itself.
VariableId passedAs(const ModelSnapshot& snapshot, VariableId id)
{
    const Variable* variable = snapshot.graph().find(id);
    if (variable == nullptr || variable->producer != NodeId::None || variable->body == BodyId::Main)
        return id;
    const Body& body = snapshot.graph().body(variable->body);
    const Node& owner = snapshot.graph().node(body.owner);
    const auto fromEnd = static_cast<size_t>(body.inputs.end() - std::ranges::find(body.inputs, id));
    if (fromEnd == 0 || fromEnd > owner.inputs.size() ||
        (fromEnd > snapshot.capturesOf(variable->body) && body.inputs.size() != owner.inputs.size()))
        return id;
    return passedAs(snapshot, owner.inputs[owner.inputs.size() - fromEnd]);
}

/// Those of its weights that are not among the `counted` yet.
double newParametersOf(const ModelSnapshot& snapshot, const Node& node, std::set<VariableId>& counted)
{
    double parameters = 0;
    for (const VariableId input : node.inputs) {
        const VariableId id = snapshot.weight(input) != nullptr ? input : passedAs(snapshot, input);
        if (const Tensor* weight = snapshot.weight(id); holdsParameters(weight) && counted.insert(id).second)
            parameters += static_cast<double>(weight->count());
    }
    return parameters;
}

/// Without its bodies.
Cost ownCostOf(const ModelSnapshot& snapshot, const Node& node)
{
    if (node.bodies.empty())
        return snapshot.costOf(node);
    Node hollow = node;
    hollow.bodies.clear();
    return snapshot.costOf(hollow);
}

CostReport::SizedShape sizedShapeOf(const ModelSnapshot& snapshot, VariableId variable, const CostSizes& sizes)
{
    if (variable == VariableId::None)
        return {};
    const TensorInfo& info = snapshot.graph().info(variable);
    ShapeLabel label = shapeLabelOf(snapshot, variable);
    for (size_t i = 0; i < label.axes.size(); ++i) {
        const std::optional<double> extent = sizes.numberOf(info.shape.value()[i]);
        label.axes[i].extent = extent ? std::to_string(static_cast<int64_t>(*extent)) : "?";
    }
    if (!label.axes.empty())
        label.note.clear();
    if (label.axes.size() > 1 && label.axes.front().name == "N" && label.axes.front().extent == "1")
        label.axes.erase(label.axes.begin());
    return {label.toString(), sizes.numberOf(info.count())};
}

std::vector<CostPart> partsIn(const std::map<std::string_view, CostPart>& byTitle)
{
    std::vector<CostPart> parts;
    parts.reserve(byTitle.size());
    for (const auto& [title, part] : byTitle)
        parts.push_back({printable(title), part.count, part.cost});
    return parts;
}

} // namespace

void CostNumbers::operator+=(const CostNumbers& other)
{
    const auto sum = [](std::optional<double> first, std::optional<double> second) {
        return first && second ? std::optional(*first + *second) : std::nullopt;
    };
    *this = {parameters + other.parameters, sum(multiplyAdds, other.multiplyAdds), sum(outputBytes, other.outputBytes)};
}

std::optional<double> fractionOf(std::optional<double> amount, std::optional<double> whole)
{
    return amount && whole ? std::optional(*whole > 0 ? *amount / *whole : 0) : std::nullopt;
}

CostReport::CostReport(const ModelSnapshot& model, const std::shared_ptr<const Scopes>& scopes, const CostSizes& at,
                       const Progress& progress)
    : snapshot(model), sizes(at)
{
    std::set<VariableId> counted;
    std::map<std::string_view, CostPart> byOperator;
    const auto add = [&](const Node& node, size_t layer) {
        progress.check();
        const Cost own = ownCostOf(snapshot, node);
        const CostNumbers cost{newParametersOf(snapshot, node, counted), sizes.numberOf(own.multiplyAdds),
                               sizes.numberOf(own.outputBytes)};
        CostPart& part = byOperator[node.op.name()];
        ++part.count;
        part.cost += cost;
        layers[layer].cost += cost;
    };
    // These come last, so that the weights that they hand to their bodies count for the layers there.
    std::vector<std::pair<const Node*, size_t>> owners;
    const auto addToLast = [&](const Node& node) {
        if (node.bodies.empty())
            add(node, layers.size() - 1);
        else
            owners.emplace_back(&node, layers.size() - 1);
    };
    visitLayers(snapshot, scopes, progress, [&](const Outline& outline, size_t group) {
        Layer& layer = layers.emplace_back(layerOf(snapshot, outline, group));
        const VariableIds results = endsOf(snapshot, outline, group).outputs;
        layer.output = sizedShapeOf(
            snapshot, results.empty() ? snapshot.graph().node(layer.main).output() : results.front(), sizes);
        for (const NodeId id : layer.nodes) {
            addToLast(snapshot.graph().node(id));
            layerOfNode_.emplace(id, layers.size() - 1);
        }
    });
    layers.push_back({{.title = "Shapes and constants"}});
    snapshot.graph().forEachNode([&](const Node& node) {
        if (!layerOfNode_.contains(node.id))
            addToLast(node);
    });
    for (const auto& [owner, layer] : owners)
        add(*owner, layer);
    if (const CostNumbers& rest = layers.back().cost;
        rest.parameters == 0 && rest.multiplyAdds == 0 && rest.outputBytes == 0)
        layers.pop_back();
    findKinds();
    operators = partsIn(byOperator);
    std::ranges::stable_sort(operators, std::greater(), &CostPart::count);
}

void CostReport::findKinds()
{
    // A transformer block's own layers are only its norms and sums, and must not pass for the whole block.
    std::set<ScopeId> working;
    for (const Layer& layer : layers) {
        if (!layer.blockKind.empty() && layer.cost.multiplyAdds != 0)
            working.insert(layer.block);
    }
    for (Layer& layer : layers) {
        const std::string& title = layer.title;
        layer.kind = working.contains(layer.block)
                         ? layer.blockKind
                         : title.substr(0, std::min({title.find(" · "), title.find(" ↓"), title.find(" ↑")}));
    }
}

std::vector<size_t> CostReport::layersWith(std::span<const NodeId> nodes) const
{
    std::vector<size_t> found;
    for (const NodeId node : nodes) {
        const auto layer = layerOfNode_.find(node);
        if (layer != layerOfNode_.end() && (found.empty() || found.back() != layer->second))
            found.push_back(layer->second);
        // The layers of its bodies are listed apart, and are part of it all the same.
        for (const BodyId body : snapshot.graph().node(node).bodies)
            std::ranges::copy(layersWith(snapshot.graph().nodesOf(body)), std::back_inserter(found));
    }
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
}

std::vector<CostPart> CostReport::kindsAmong(const std::vector<size_t>& some, size_t most) const
{
    std::map<std::string_view, CostPart> byKind;
    for (const size_t layer : some) {
        CostPart& part = byKind[layers[layer].kind];
        ++part.count;
        part.cost += layers[layer].cost;
    }
    std::vector<CostPart> kinds = partsIn(byKind);
    std::erase_if(kinds, [](const CostPart& kind) { return kind.cost.parameters == 0 && kind.cost.multiplyAdds == 0; });
    const CostNumbers whole = knownCostOf(kinds);
    std::ranges::stable_sort(kinds, std::greater(), [&](const CostPart& kind) {
        return std::max(fractionOf(kind.cost.parameters, whole.parameters),
                        fractionOf(kind.cost.multiplyAdds, whole.multiplyAdds));
    });
    for (; kinds.size() > most; kinds.pop_back()) {
        CostPart& others = kinds[most - 1];
        others.title = "Others";
        others.count += kinds.back().count;
        others.cost += kinds.back().cost;
    }
    return kinds;
}

} // namespace axiscope
