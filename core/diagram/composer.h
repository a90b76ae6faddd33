#pragma once

#include "core/diagram/diagram.h"
#include "core/model/cost_sizes.h"

namespace axiscope {

/// The work of `diagramOf`: first the cards, then their links, and then what depends on those.
class Composer {
public:
    Composer(const ModelSnapshot& snapshot, Diagram& diagram, const Progress& progress);
    void compose();

private:
    using Card = Diagram::Card;
    using Kind = Card::Kind;
    /// More inputs or outputs than this stand beside the nodes that they belong to, and among blocks, are one card.
    static constexpr size_t mostEndsTogether = 4;
    static constexpr size_t mostOutputsOfGroup = 3;

    struct Read {
        VariableId variable;
        size_t card;
    };

    size_t last() const { return diagram_.cards.size() - 1; }
    const Node& nodeAt(size_t position) const { return graph_.node(outline_.nodes()[position]); }
    size_t positionOfProducer(VariableId variable) const;
    bool isFolded(size_t position) const;
    bool isInside(VariableId variable) const;
    void addAside(Aside aside);
    void addEnd(Kind kind, VariableId variable, const std::string& name, NodeId beyond = NodeId::None);
    void give(VariableId variable);
    void addInputs(const VariableIds& variables);
    void addOutputs(const VariableIds& variables);
    void addInputsOf(size_t begin, size_t end);
    void addOutputsOf(size_t begin, size_t end);
    void assign(size_t begin, size_t end, size_t card, size_t outside);
    void addCard(size_t begin, size_t end, Card card);
    void addNode(size_t position);
    void addParts(size_t index);
    void addGroup(size_t index);
    void mirror(size_t hidden, size_t drawn, size_t outside);
    void addChosen();

    // In composer_links.cpp.
    void addOutputsOfGroups();
    void addLinks();

    // In composer_annotations.cpp.
    void addProblems();
    bool isAlike(const ShapeLabel& a, const ShapeLabel& b) const;
    void addChips();
    void measure(Card& card, std::span<const NodeId> nodes);

    const ModelSnapshot& snapshot_;
    const Graph& graph_;
    const Outline& outline_;
    const DiagramOptions& options_;
    const Body& body_;
    Diagram& diagram_;
    Progress progress_;
    bool isBrief_;
    /// Found when the first amount needs them.
    std::optional<CostSizes> sizes_;
    /// Of the place that cards are being added at: how many frames are around it, and its resolution.
    size_t depth_ = 0;
    std::optional<int> halvings_;
    /// Those without a card yet; for an input, whether it is captured.
    std::map<VariableId, bool> inputs_;
    std::multimap<VariableId, const Body::Output*> outputs_;
    /// The card and the output.
    std::unordered_map<VariableId, std::pair<size_t, size_t>> sources_;
    std::vector<Read> reads_;
};

} // namespace axiscope
