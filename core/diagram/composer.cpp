#include "core/diagram/composer.h"
#include "core/diagram/cards.h"
#include "core/diagram/summary_cards.h"
#include "core/support/text.h"

namespace axiscope {

Composer::Composer(const ModelSnapshot& snapshot, Diagram& diagram, const Progress& progress)
    : snapshot_(snapshot),
      graph_(snapshot.graph()),
      outline_(*diagram.outline),
      options_(diagram.options),
      body_(graph_.body(diagram.body())),
      diagram_(diagram),
      progress_(progress),
      isBrief_(options_.folding.level() == Level::Blocks && options_.only.empty())
{
    diagram.cardAt.resize(outline_.nodes().size());
    const size_t captures = snapshot.capturesOf(body_.id);
    for (size_t i = 0; i < body_.inputs.size(); ++i)
        inputs_.emplace(body_.inputs[i], i + captures >= body_.inputs.size());
    for (const Body::Output& output : body_.outputs)
        outputs_.emplace(output.variable, &output);
}

void Composer::compose()
{
    if (!options_.only.empty()) {
        addChosen();
    } else {
        for (const Aside aside : allAsides)
            addAside(aside);
        if (inputs_.size() <= mostEndsTogether && !isBrief_)
            addInputs(body_.inputs);
        addParts(0);
        addInputs(body_.inputs);
        VariableIds rest;
        for (const Body::Output& output : body_.outputs)
            rest.push_back(output.variable);
        addOutputs(rest);
    }
    addLinks();
    addProblems();
    addChips();
}

size_t Composer::positionOfProducer(VariableId variable) const
{
    return outline_.positionOf(graph_.variable(variable).producer).value_or(SIZE_MAX);
}

bool Composer::isFolded(size_t position) const
{
    const Aside aside = outline_.asideAt(position);
    return aside != Aside::None && options_.folding.gathers(aside) && (options_.only.empty() || aside == Aside::Shapes);
}

bool Composer::isInside(VariableId variable) const
{
    if (variable == VariableId::None)
        return false;
    const size_t position = options_.folding.gathers(Aside::Shapes) ? positionOfProducer(variable) : SIZE_MAX;
    return snapshot_.weight(variable) != nullptr ||
           (position != SIZE_MAX && outline_.asideAt(position) == Aside::Shapes);
}

/// One card for all nodes of the kind, and for the inputs and outputs that only they need.
void Composer::addAside(Aside aside)
{
    if (!options_.folding.gathers(aside))
        return;
    std::vector<NodeId> nodes;
    for (size_t position = 0; position < outline_.nodes().size(); ++position) {
        if (outline_.asideAt(position) == aside) {
            nodes.push_back(outline_.nodes()[position]);
            diagram_.cardAt[position] = static_cast<uint32_t>(diagram_.cards.size());
        }
    }
    const auto readsAs = [&](NodeId reader) { return outline_.asideAt(outline_.positionOf(reader).value_or(0)); };
    const auto isOwn = [&](VariableId input) {
        const std::vector<NodeId>& readers = graph_.readers(input);
        return aside == Aside::Cache
                   ? outline_.scopes()->isCache(input)
                   : std::ranges::count(readers, aside, readsAs) > 0 && !graph_.isOutput(input) &&
                         std::ranges::all_of(readers, [&](NodeId id) { return options_.folding.gathers(readsAs(id)); });
    };
    VariableIds ends;
    for (const VariableId input : body_.inputs) {
        if (isOwn(input) && !options_.folding.showsEnd(input) && inputs_.erase(input) > 0) {
            ends.push_back(input);
            sources_[input] = {diagram_.cards.size(), 0};
        }
    }
    for (const Body::Output& output : body_.outputs) {
        if (aside == Aside::Cache && isOwn(output.variable) && !options_.folding.showsEnd(output.variable) &&
            outputs_.erase(output.variable) > 0)
            ends.push_back(output.variable);
    }
    if (!nodes.empty() || !ends.empty())
        diagram_.cards.push_back(cardOfAside(snapshot_, aside, std::move(nodes), ends));
}

void Composer::addEnd(Kind kind, VariableId variable, const std::string& name, NodeId beyond)
{
    diagram_.cards.push_back({.kind = kind,
                              .variable = variable,
                              .beyond = beyond,
                              .title = name.empty() ? "(no name)" : printable(name),
                              .isBrief = isBrief_});
    if (variable != VariableId::None && kind == Kind::Output)
        reads_.push_back({variable, last()});
    else if (variable != VariableId::None)
        give(variable);
}

void Composer::give(VariableId variable)
{
    std::vector<ShapeLabel>& outputs = diagram_.cards.back().outputs;
    sources_[variable] = {last(), outputs.size()};
    outputs.push_back(shapeLabelOf(snapshot_, variable));
}

/// Those among the variables that are inputs without a card.
void Composer::addInputs(const VariableIds& variables)
{
    std::vector<std::pair<VariableId, bool>> found;
    for (const VariableId variable : variables) {
        if (const auto input = inputs_.extract(variable))
            found.emplace_back(variable, input.mapped());
    }
    const bool areOne = isBrief_ && found.size() > (body_.inputs.size() > 2 * mostEndsTogether ? 1 : mostEndsTogether);
    if (areOne) {
        addEnd(Kind::Input, VariableId::None, counted(found.size(), "input"));
        diagram_.cards.back().outputs.resize(1);
    }
    const size_t shared = last();
    for (const auto& [variable, isCaptured] : found) {
        if (areOne && !options_.folding.showsEnd(variable))
            sources_[variable] = {shared, 0};
        else
            addEnd(Kind::Input, variable, graph_.variable(variable).name + (isCaptured ? " (captured)" : ""));
    }
}

void Composer::addOutputs(const VariableIds& variables)
{
    std::vector<const Body::Output*> found;
    for (const VariableId variable : variables) {
        while (const auto output = outputs_.extract(variable))
            found.push_back(output.mapped());
    }
    const bool areOne = isBrief_ && found.size() > (body_.outputs.size() > mostEndsTogether ? 1 : mostEndsTogether);
    if (areOne)
        addEnd(Kind::Output, VariableId::None, counted(found.size(), "output"));
    const size_t shared = last();
    for (const Body::Output* output : found) {
        const VariableId variable = output->variable;
        if (areOne && !options_.folding.showsEnd(variable)) {
            reads_.push_back({variable, shared});
            continue;
        }
        if (!sources_.contains(variable) && graph_.producer(variable) == nullptr)
            addEnd(Kind::Input, variable, graph_.constant(variable) != nullptr ? "constant" : "missing");
        addEnd(Kind::Output, variable, output->name);
    }
}

void Composer::addInputsOf(size_t begin, size_t end)
{
    VariableIds read;
    for (size_t position = begin; position < end && !inputs_.empty(); ++position) {
        if (!isFolded(position))
            std::ranges::copy_if(nodeAt(position).inputs, std::back_inserter(read),
                                 [&](VariableId id) { return inputs_.contains(id); });
    }
    addInputs(read);
}

/// Among blocks, outputs wait for the end of the frame that they come from.
void Composer::addOutputsOf(size_t begin, size_t end)
{
    if (isBrief_ ? depth_ > 0 : body_.outputs.size() <= mostEndsTogether && options_.only.empty())
        return;
    VariableIds given;
    for (size_t position = begin; position < end && !outputs_.empty(); ++position)
        std::ranges::copy_if(nodeAt(position).outputs, std::back_inserter(given),
                             [&](VariableId id) { return outputs_.contains(id); });
    addOutputs(given);
}

/// The card stands for these positions, and reads what they read from before `outside`.
void Composer::assign(size_t begin, size_t end, size_t card, size_t outside)
{
    for (size_t position = begin; position < end; ++position) {
        if (isFolded(position))
            continue;
        diagram_.cardAt[position] = static_cast<uint32_t>(card);
        const Node& node = nodeAt(position);
        const Scopes::Seat& seat = outline_.scopes()->seatOf(node);
        // Inside a layer, a node that only moves values takes just a type or a shape from other nodes.
        const bool moves = diagram_.cards[card].isClosedGroup() && seat.kind == LayerKind::Quiet && seat.word.empty() &&
                           !node.inputs.empty() && !isInside(node.input(0)) && position != begin;
        for (const VariableId input : node.inputs) {
            if (input == VariableId::None || graph_.variable(input).isConstant ||
                (moves && input != node.input(0) && graph_.producer(input) != nullptr))
                continue;
            const size_t from = positionOfProducer(input);
            const bool isOwn = from != SIZE_MAX && from >= outside && !isFolded(from);
            if (!isOwn && !isInside(input))
                reads_.push_back({input, card});
        }
    }
}

/// One card for a node or a closed group, with the graph's inputs and outputs that belong to it.
void Composer::addCard(size_t begin, size_t end, Card card)
{
    addInputsOf(begin, end);
    measure(card, std::span(outline_.nodes()).subspan(begin, end - begin));
    card.halvings = halvings_;
    diagram_.cards.push_back(std::move(card));
    assign(begin, end, last(), begin);
    for (const VariableId output : diagram_.cards.back().kind == Kind::Node ? nodeAt(begin).outputs : VariableIds()) {
        if (output != VariableId::None)
            give(output);
    }
    addOutputsOf(begin, end);
}

void Composer::addNode(size_t position)
{
    progress_.report(position, outline_.nodes().size());
    if (isFolded(position))
        return;
    Card card = cardOfNode(snapshot_, nodeAt(position), [&](VariableId id) { return isInside(id); });
    card.isShapeArithmetic = outline_.asideAt(position) == Aside::Shapes;
    addCard(position, position + 1, std::move(card));
}

void Composer::addParts(size_t index)
{
    const Outline::Group& group = outline_.groups()[index];
    size_t position = group.begin;
    for (const size_t child : group.children) {
        for (; position < outline_.groups()[child].begin; ++position)
            addNode(position);
        const std::optional<int> outer = halvings_;
        halvings_ = outer ? outer : outline_.scopeOf(child).halvings;
        addGroup(child);
        halvings_ = outer;
        position = outline_.groups()[child].end;
    }
    for (; position < group.end; ++position)
        addNode(position);
}

void Composer::addGroup(size_t index)
{
    const Outline::Group& group = outline_.groups()[index];
    const GroupState state = options_.folding[group.scope];
    progress_.report(group.begin, outline_.nodes().size());
    if (state == GroupState::Dissolved || isFolded(group.main))
        return addParts(index);
    if (state == GroupState::Closed)
        return addCard(group.begin, group.end, cardOfGroup(snapshot_, outline_, index, isBrief_));
    if (isBrief_)
        addInputsOf(group.begin, group.end);
    const bool isOnce = state == GroupState::Once && group.repeats > 1;
    const size_t band = diagram_.bands.size();
    diagram_.bands.push_back({index, diagram_.cards.size(), 0, isOnce});
    ++depth_;
    addParts(isOnce ? group.children.front() : index);
    --depth_;
    diagram_.bands[band].end = diagram_.cards.size();
    for (size_t i = 1; isOnce && i < group.children.size(); ++i)
        mirror(group.children[i], group.children.front(), group.begin);
    addOutputsOf(group.begin, group.end);
}

/// Each part of a block that is not drawn goes to the card of the same part of the block that is.
void Composer::mirror(size_t hidden, size_t drawn, size_t outside)
{
    const Outline::Group& copy = outline_.groups()[hidden];
    const Outline::Group& original = outline_.groups()[drawn];
    const size_t card = diagram_.cardAt[original.main].value_or(last());
    if (original.children.empty() || copy.children.size() != original.children.size() ||
        (diagram_.cards[card].isClosedGroup() && diagram_.cards[card].group == drawn))
        return assign(copy.begin, copy.end, card, outside);
    for (size_t i = 0; i < copy.children.size(); ++i)
        mirror(copy.children[i], original.children[i], outside);
}

void Composer::addChosen()
{
    std::set<size_t> positions;
    for (const NodeId id : options_.only) {
        if (const auto position = outline_.positionOf(id); position && !isFolded(*position))
            positions.insert(*position);
    }
    const auto isElsewhere = [&](NodeId id) {
        const auto position = outline_.positionOf(id);
        return position && !isFolded(*position) && !positions.contains(*position);
    };
    for (const size_t position : positions) {
        const Node& node = graph_.node(outline_.nodes()[position]);
        for (const VariableId input : node.inputs) {
            const Node* producer = graph_.producer(input);
            if (producer != nullptr && isElsewhere(producer->id) && !sources_.contains(input))
                addEnd(Kind::Input, input, "from " + labelOf(*producer), producer->id);
        }
        addNode(position);
        for (const VariableId output : node.outputs) {
            std::set<NodeId> others;
            std::ranges::copy_if(graph_.readers(output), std::inserter(others, others.end()), isElsewhere);
            if (output != VariableId::None && !others.empty())
                addEnd(Kind::Output, output,
                       "to " +
                           (others.size() > 1 ? counted(others.size(), "node") : labelOf(graph_.node(*others.begin()))),
                       *others.begin());
        }
    }
}

Diagram diagramOf(const ModelSnapshot& snapshot, std::shared_ptr<const Outline> outline, DiagramOptions options,
                  const Progress& progress)
{
    Diagram diagram{std::move(outline), std::move(options)};
    Composer(snapshot, diagram, progress).compose();
    return diagram;
}

} // namespace axiscope
