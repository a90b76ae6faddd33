#pragma once

#include "core/passes/matching.h"

namespace axiscope::passes {

/// A matmul or an einsum of two operands, with a letter for each axis of each operand and of the result.
struct LetteredProduct {
    const Node* node = nullptr;
    std::array<std::string, 3> terms;

    static std::optional<LetteredProduct> of(const Graph& graph, const Node* node);
};

/// The nodes from a product of two activations, through a softmax, to a second product with an activation. What the
/// nodes between them do is not yet judged.
struct AttentionPath {
    struct Step {
        const Node* node;
        /// The input through which the scores or the weights arrive.
        size_t side;
    };

    LetteredProduct first;
    LetteredProduct second;
    /// The operand of `second` that holds the weights.
    size_t weightsSide = 0;
    /// In the sequence in which they run.
    std::vector<Step> steps;

    /// The path that ends in `node`.
    static std::optional<AttentionPath> to(const Graph& graph, const Node& node);
    const Node& softmax() const;
    VariableId weights() const { return second.node->input(weightsSide); }
    VariableId value() const { return second.node->input(1 - weightsSide); }
};

/// The part that each axis of an operand plays: its position among the axes of the scores, or `depth`.
struct AxisRoles {
    static constexpr int64_t depth = -1;

    /// The operand of the first product that is the query.
    size_t querySide = 0;
    Dims query;
    Dims key;
    Dims value;
    Dims result;
    /// The positions of the scores' axes, with the queries and then the keys moved to the end. A reshape between the
    /// products may change the rank, so each product has its own.
    Dims scores;
    Dims weights;

    /// Throws where the products are not those of attention.
    static AxisRoles of(const Graph& graph, const AttentionPath& path);
};

} // namespace axiscope::passes
