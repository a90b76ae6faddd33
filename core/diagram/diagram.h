#pragma once

#include "core/diagram/folding.h"
#include "core/diagram/labels.h"

namespace axiscope {

enum class Colouring : uint8_t { Kind, Parameters, MultiplyAdds, ActivationBytes };

/// What the user has chosen about a diagram.
struct DiagramOptions {
    Folding folding;
    Colouring colouring = Colouring::Kind;
    /// If there are any, only these nodes are drawn, and an end stands for each wire that leads elsewhere.
    std::set<NodeId> only;
    /// Unless it is empty, each extent that it has otherwise is shown as "18 → 17".
    ModelSnapshot unedited;
};

/// What the picture of one graph says, without any geometry.
struct Diagram {
    struct Weight {
        std::string role;
        ShapeLabel label;
    };
    struct Card {
        enum class Kind : uint8_t { Input, Output, Node, Layer, Group, Aside };
        Kind kind = Kind::Node;
        /// For the card of a layer: its main node.
        NodeId node = NodeId::None;
        /// For the card of an input or an output: its variable, unless it stands for several.
        VariableId variable = VariableId::None;
        /// For an end that only stands for the rest of the graph: the first node there.
        NodeId beyond = NodeId::None;
        /// For the card of a layer or a group: its index among the outline's groups.
        size_t group = 0;
        std::string title;
        std::string name;
        Category category = Category::Other;
        std::vector<std::string> lines;
        std::vector<Weight> weights;
        std::shared_ptr<const Problem> problem;
        bool hasBodies = false;
        bool isShapeArithmetic = false;
        size_t repeats = 0;
        /// What the colouring measures, at the model's `CostSizes`. Empty where it is unknown.
        std::optional<double> amount;
        std::vector<ShapeLabel> outputs;
        /// What is drawn for the outputs, where that is other than they are.
        std::vector<ShapeLabel> chips;
        /// It has one port for all its outputs, and unless it is an end, its chips are inside it.
        bool isBrief = false;
        bool isResidual = false;
        /// Whether a brief card has a line for its name.
        bool showsName = false;
        /// In a U or a pyramid: how often the resolution has been halved.
        std::optional<int> halvings;
        /// For a card that stands aside: what it gathers.
        Aside aside = Aside::None;
        std::vector<NodeId> gathered;

        const ShapeLabel& chipsOf(size_t output) const { return (chips.empty() ? outputs : chips)[output]; }
        bool isClosedGroup() const { return kind == Kind::Layer || kind == Kind::Group; }
        bool isEnd() const { return kind == Kind::Input || kind == Kind::Output; }
    };
    /// A wire from one of a card's outputs to another card.
    struct Link {
        size_t from;
        size_t output;
        size_t to;
        auto operator<=>(const Link&) const = default;
    };
    /// The cards of an open group.
    struct Band {
        size_t group;
        size_t begin;
        size_t end;
        /// The cards are those of a repetition's first block, and stand for all its blocks.
        bool isOnce = false;
    };

    std::shared_ptr<const Outline> outline;
    DiagramOptions options;
    /// Producers come before their readers, unless the graph has a cycle.
    std::vector<Card> cards;
    std::vector<Link> links;
    /// Each band comes before those inside it.
    std::vector<Band> bands;
    /// For each position of the outline: the card that holds it or stands for it.
    std::vector<std::optional<uint32_t>> cardAt;
    /// The smallest and largest amounts above zero.
    double leastAmount = 0;
    double mostAmount = 0;
    /// "batch = 1, length = 128", if an amount depends on open extents.
    std::string amountSizes;

    BodyId body() const { return outline->body(); }
    std::optional<size_t> cardOf(NodeId node) const;
    std::optional<size_t> cardOfOrigin(NodeId origin) const;
    /// A card's own node, or those of its group.
    std::span<const NodeId> nodesOf(size_t card) const;
    /// The node by which the card is found again in another diagram. None for an end.
    NodeId anchorOf(size_t card) const;
    /// The open groups that a card lies in, the outermost first.
    std::vector<size_t> groupsAround(size_t card) const;
    /// From 0 to 1 between the least and the most, by logarithm.
    std::optional<double> heatOf(size_t card) const;
};

Diagram diagramOf(const ModelSnapshot& snapshot, std::shared_ptr<const Outline> outline, DiagramOptions options = {},
                  const Progress& progress = {});
/// The nodes at most `radius` wires up or down from a node; of very many, the nearest.
std::set<NodeId> neighbourhoodOf(const ModelSnapshot& snapshot, NodeId node, size_t radius);
/// The main graph first, then every body.
std::vector<BodyId> allBodies(const Graph& graph);
/// All of the snapshot's graphs in Graphviz's language.
std::string toDot(const ModelSnapshot& snapshot, const Progress& progress = {});

} // namespace axiscope
