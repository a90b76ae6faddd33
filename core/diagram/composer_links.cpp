#include "core/diagram/composer.h"
#include "core/support/text.h"

namespace axiscope {

/// A group's outputs are what others read from it. The last get labels of their own.
void Composer::addOutputsOfGroups()
{
    std::map<size_t, std::set<VariableId>> leaving;
    for (const Read& read : reads_) {
        const Node* producer = sources_.contains(read.variable) ? nullptr : graph_.producer(read.variable);
        if (const auto card = producer == nullptr ? std::nullopt : diagram_.cardOf(producer->id);
            card && card != read.card)
            leaving[*card].insert(read.variable);
    }
    for (const auto& [index, unsorted] : leaving) {
        Card& card = diagram_.cards[index];
        VariableIds variables(unsorted.begin(), unsorted.end());
        std::ranges::sort(variables, std::greater(), [&](VariableId id) {
            const size_t position = positionOfProducer(id);
            return std::tuple(outline_.asideAt(position) == Aside::None, !graph_.readers(id).empty(), position, id);
        });
        const size_t known = card.kind == Kind::Aside ? 0 : card.outputs.size();
        const size_t labelled = card.isBrief || variables.size() > mostOutputsOfGroup ? 1 : variables.size();
        for (size_t i = 0; i < variables.size(); ++i) {
            sources_[variables[i]] = {index, card.isBrief ? 0 : known + std::min(i, labelled)};
            if (i < labelled && card.kind != Kind::Aside)
                card.outputs.push_back(shapeLabelOf(snapshot_, variables[i]));
        }
        if (labelled < variables.size() && !card.isBrief)
            card.outputs.push_back({VariableId::None, {}, counted(variables.size() - labelled, "more variable")});
    }
}

void Composer::addLinks()
{
    addOutputsOfGroups();
    std::set<Diagram::Link> ofGroups;
    for (const Read& read : reads_) {
        const auto source = sources_.find(read.variable);
        if (source == sources_.end() || source->second.first == read.card ||
            diagram_.cards[source->second.first].outputs.empty())
            continue;
        const Diagram::Link link{source->second.first, source->second.second, read.card};
        // A node that reads a variable twice has two wires.
        const bool isOfNodes =
            diagram_.cards[link.from].kind <= Kind::Node && diagram_.cards[link.to].kind == Kind::Node && !isBrief_;
        if (isOfNodes || ofGroups.insert(link).second)
            diagram_.links.push_back(link);
    }
}

} // namespace axiscope
