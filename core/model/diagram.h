#pragma once

#include "core/model/stage.h"

namespace axiscope {

/// A variable in words: its axes' names and extents, and what else is worth saying. All text is printable.
struct ShapeLabel {
    struct Axis {
        std::string name;
        std::string extent;
    };
    VariableId variable = VariableId::None;
    std::vector<Axis> axes;
    /// The type unless it is float32, the values of a small tensor, or that the shape is unknown.
    std::string note;

    std::string toString() const;
};
ShapeLabel shapeLabelOf(const Stage& stage, VariableId variable);

/// A number with thousands, a formula, or "unknown".
std::string spellAmount(const Extent& amount);
/// Two lines: "3×3  stride 2" and "pad  H (0, 1)  W (0, 1)".
std::vector<std::string> describeWindow(const PlacedWindow& placed);

/// What the picture of one graph says, without any geometry.
struct Diagram {
    struct Weight {
        std::string role;
        ShapeLabel label;
    };
    struct Card {
        enum class Kind : uint8_t { Input, Output, Node };
        Kind kind = Kind::Node;
        NodeId node = NodeId::None;
        /// Of an input or an output.
        VariableId variable = VariableId::None;
        std::string title;
        std::string name;
        Category category = Category::Other;
        std::vector<std::string> lines;
        std::vector<Weight> weights;
        std::shared_ptr<const Problem> problem;
        bool hasBodies = false;
        std::vector<ShapeLabel> outputs;
    };
    /// From one of a card's outputs.
    struct Link {
        size_t from;
        size_t output;
        size_t to;
    };

    BodyId body = BodyId::Main;
    /// Producers come before their readers, unless the graph has a cycle.
    std::vector<Card> cards;
    std::vector<Link> links;
};

Diagram diagramOf(const Stage& stage, BodyId body = BodyId::Main, const Progress& progress = {});
/// The main graph first, then every body.
std::vector<BodyId> allBodies(const Graph& graph);
/// "loop1 › body".
std::string titleOf(const Graph& graph, BodyId body);
/// All of the stage's graphs in Graphviz's language.
std::string toDot(const Stage& stage, const Progress& progress = {});

} // namespace axiscope
