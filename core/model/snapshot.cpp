#include "core/model/snapshot.h"

#include "core/composites/quantization.h"
#include "core/model/parameters.h"

namespace axiscope {

ModelSnapshot::ModelSnapshot(const std::shared_ptr<const Analysis>& analysis)
    : analysis_(analysis), graph_(analysis->source), lowered_(analysis->canonical), axes_(analysis, &analysis->axes)
{
}

ModelSnapshot::ModelSnapshot(std::shared_ptr<const Analysis> analysis, const Graph& graph)
    : analysis_(std::move(analysis)), graph_(graph), lowered_(graph), axes_(std::make_shared<const AxisNames>(graph))
{
}

ModelSnapshot::ModelSnapshot(std::shared_ptr<const Analysis> analysis, const History& history, size_t position)
    : analysis_(std::move(analysis)), graph_(history.at(position))
{
    // Source operators say nothing about axes, so while any are left, the names are those at the end of lowering.
    lowered_ = position < history.loweredAt() ? history.at(history.loweredAt()) : graph_;
    axes_ = std::make_shared<const AxisNames>(lowered_);
}

ModelSnapshot::Meaning ModelSnapshot::meaningOf(const Node& node) const
{
    if (!node.op.is<SourceOperator>())
        return {&graph_, {&node}};
    Meaning meaning{&analysis_->canonical, {}};
    if (const auto parts = analysis_->parts.find(node.origin.front()); parts != analysis_->parts.end())
        std::ranges::transform(parts->second, std::back_inserter(meaning.nodes),
                               [&](NodeId id) { return &meaning.graph->node(id); });
    return meaning;
}

Category ModelSnapshot::categoryOf(const Node& node) const
{
    Category category = node.bodies.empty() ? Category::Other : Category::Control;
    for (const Node* part : meaningOf(node).nodes)
        category = std::max(category, part->op.signature().category);
    return category;
}

std::optional<PlacedWindow> ModelSnapshot::windowOf(const Node& node) const
{
    const Meaning meaning = meaningOf(node);
    for (const Node* part : meaning.nodes) {
        if (auto window = axiscope::windowOf(*meaning.graph, *part))
            return window;
    }
    return std::nullopt;
}

std::string ModelSnapshot::roleOfInput(const Node& node, size_t index) const
{
    if (!node.bodies.empty() && index + capturesOf(node.bodies.front()) >= node.inputs.size())
        return "captured";
    if (!node.op.is<SourceOperator>())
        return node.op.inputRole(index);
    // An operand that is only reshaped or dequantized on its way, as NNEF's bias is, has the role that it ends in.
    std::string role;
    VariableId operand = node.input(index);
    for (const Node* part : meaningOf(node).nodes) {
        const auto found = std::ranges::find(part->inputs, operand);
        if (found == part->inputs.end())
            continue;
        role = part->op.inputRole(part->input(index) == operand ? index
                                                                : static_cast<size_t>(found - part->inputs.begin()));
        if (found != part->inputs.begin() || (part->op.signature().category != Category::Shape && !dequantizes(part)))
            break;
        operand = part->output();
    }
    // A dense layer's kernel is more than a product's "b".
    if (role.size() == 1 && graph_.constant(node.input(index)) != nullptr &&
        std::ranges::any_of(meaningOf(node).nodes, [](const Node* part) { return part->op.name() == "matmul"; }))
        return "weights";
    if (!role.empty())
        return role;
    // Lowering left it out, as it does NNEF's bias of 0.
    const auto lacksBias = [](const Node* part) {
        return part->op.inputRole(2) == "bias" && part->input(2) == VariableId::None;
    };
    if (index >= 2 && node.input(index) != VariableId::None && graph_.info(node.input(index)).dims() == Dims() &&
        std::ranges::any_of(meaningOf(node).nodes, lacksBias))
        return "bias";
    // Lowering replaced it. TensorFlow names such a constant by its role, as in "Pad/paddings".
    const std::string name =
        graph_.constant(node.input(index)) != nullptr ? graph_.variable(node.input(index)).name : "";
    return name.starts_with(node.name + "/") ? name.substr(name.rfind('/') + 1) : std::string();
}

size_t ModelSnapshot::capturesOf(BodyId body) const
{
    const Node* owner = analysis_->source.find(analysis_->source.body(body).owner);
    const auto* source = owner == nullptr ? nullptr : owner->op.as<SourceOperator>();
    return source == nullptr ? 0 : source->captures;
}

const Tensor* ModelSnapshot::weight(VariableId variable) const
{
    const Variable* found = graph_.find(variable);
    if (found == nullptr || !found->info.value.isPresent())
        return nullptr;
    const Node* producer = graph_.find(found->producer);
    return found->isConstant || (producer != nullptr && producer->inputs.empty() && producer->bodies.empty())
               ? &found->info.value
               : nullptr;
}

std::vector<NodeId> ModelSnapshot::windowOrigins(const Node& node) const
{
    std::vector<NodeId> origins;
    const ModelSnapshot source(analysis_);
    std::ranges::copy_if(node.origin, std::back_inserter(origins),
                         [&](NodeId id) { return source.windowOf(source.graph().node(id)).has_value(); });
    return origins;
}

void ModelSnapshot::addCost(const Node& node, Cost& cost, std::set<VariableId>& counted) const
{
    for (const VariableId input : node.inputs) {
        const Tensor* values = weight(input);
        if (holdsParameters(values) && counted.insert(input).second) {
            cost.parameters += values->count();
            cost.parameterBytes += values->byteCount();
        }
    }
    for (const VariableId output : node.outputs) {
        if (output == VariableId::None || weight(output) != nullptr)
            continue;
        const TensorInfo& info = graph_.info(output);
        cost.outputBytes = cost.outputBytes +
                           (bitsOf(info.type) == 0 ? Extent::unknown() : ceilDiv(info.count() * bitsOf(info.type), 8));
    }
    const Meaning meaning = meaningOf(node);
    for (const Node* part : meaning.nodes) {
        const Operands in = meaning.graph->operands(*part);
        const auto hasRank = [](const TensorInfo* input) { return input == nullptr || input->shape; };
        if (part->problem ||
            (part->op.signature().category == Category::Layer && !std::ranges::all_of(in.inputs, hasRank))) {
            cost.multiplyAdds = Extent::unknown();
        } else if (part->op.signature().category == Category::Layer) {
            const Variable* output = meaning.graph->find(part->output());
            cost.multiplyAdds =
                cost.multiplyAdds +
                part->op.multiplyAdds(in, output != nullptr ? output->info.shape.value_or(Shape(1)) : Shape(1));
        }
    }
    for (const BodyId body : node.bodies) {
        for (const NodeId inner : graph_.nodesOf(body))
            addCost(graph_.node(inner), cost, counted);
    }
}

Cost ModelSnapshot::costOf(const Node& node) const
{
    Cost cost;
    std::set<VariableId> counted;
    addCost(node, cost, counted);
    return cost;
}

Cost ModelSnapshot::costOf(std::span<const NodeId> nodes) const
{
    Cost cost;
    std::set<VariableId> counted;
    for (const NodeId id : nodes)
        addCost(graph_.node(id), cost, counted);
    return cost;
}

Cost ModelSnapshot::totalCost() const
{
    return costOf(graph_.nodesOf());
}

} // namespace axiscope
