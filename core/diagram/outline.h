#pragma once

#include "core/diagram/scopes.h"

#include <span>

namespace axiscope {

/// The nodes of one graph at one step, with their groups. The nodes are in a sequence that can be run, and those of a
/// group are consecutive in it. So whichever groups are drawn as one box, the picture has no cycle.
class Outline {
public:
    struct Group {
        ScopeId scope = ScopeId::None;
        size_t parent = 0;
        /// Positions in the sequence.
        size_t begin = 0;
        size_t end = 0;
        /// How many equal blocks it consists of, if it does.
        size_t repeats = 0;
        std::vector<size_t> children;
        /// The position of its most telling node.
        size_t main = 0;

        size_t size() const { return end - begin; }
    };

    Outline(const ModelSnapshot& snapshot, std::shared_ptr<const Scopes> scopes, BodyId body,
            const Progress& progress = {});

    BodyId body() const { return body_; }
    const std::shared_ptr<const Scopes>& scopes() const { return scopes_; }
    const std::vector<NodeId>& nodes() const { return nodes_; }
    /// Each comes before those that it holds. The first is the whole graph.
    const std::vector<Group>& groups() const { return groups_; }
    const Scope& scopeOf(size_t group) const { return (*scopes_)[groups_[group].scope]; }
    std::span<const NodeId> nodesOf(size_t group) const;
    /// "Transformer block  × 31  layers.1 … 31".
    std::string titleOf(size_t group) const;

    std::optional<size_t> positionOf(NodeId node) const;
    /// The position of the main node among those that came from a node of the file, such as the convolution of a layer.
    std::optional<size_t> positionOfOrigin(NodeId origin) const;
    /// The groups around a position, the outermost first, without the whole graph.
    std::vector<size_t> groupsAround(size_t position) const;
    /// Besides what its seat says, a node that only computes small results from shapes and constants stands aside.
    Aside asideAt(size_t position) const { return asides_[position]; }

private:
    void enter(ScopeId scope, std::vector<size_t>& open);
    void findAsides(const ModelSnapshot& snapshot);
    void findMainNodes(const ModelSnapshot& snapshot);

    BodyId body_;
    std::shared_ptr<const Scopes> scopes_;
    std::vector<NodeId> nodes_;
    std::vector<Group> groups_{Group()};
    std::vector<size_t> innermost_;
    std::vector<Aside> asides_;
    std::unordered_map<NodeId, uint32_t> positions_;
    std::unordered_map<NodeId, uint32_t> heirs_;
};

} // namespace axiscope
