#pragma once

#include "core/ir/graph.h"

namespace axiscope {

/// What a node is for, if it is not on the way of the data. A picture may gather all nodes of a kind in one box.
enum class Aside : uint8_t { None, Shapes, Mask, Positions, Cache };
inline constexpr auto allAsides = std::to_array<Aside>({Aside::Positions, Aside::Mask, Aside::Cache, Aside::Shapes});

/// Tells the variables of a canonical graph that carry the data from those that only serve it.
class DataFlow {
public:
    explicit DataFlow(const Graph& graph);

    const Graph& graph() const { return graph_; }
    /// At every depth, in a sequence that can be run.
    const std::vector<const Node*>& nodes() const { return nodes_; }

    /// Whether it depends on the values of an input or on chance, and not only on shapes and constants.
    bool varies(VariableId id) const { return has(id, Varies); }
    /// Whether it has come through a layer with weights.
    bool isLearned(VariableId id) const { return has(id, Learned); }
    bool isData(VariableId id) const { return varies(id) && !has(id, Mask | Positions); }
    /// Whether the node is a convolution, a recurrent layer, or a product with or a look-up in a matrix of weights.
    bool isWeighted(const Node& node) const;
    Aside useOf(VariableId id) const;

    /// Sets aside the masks of attention, the sines and cosines of positions, and all that is computed only for them.
    void setAside(const VariableIds& masks);

private:
    enum Flag : uint8_t { Varies = 1, Learned = 2, Wave = 4, Needed = 8, Mask = 16, Positions = 32 };

    bool has(VariableId id, unsigned flags) const
    {
        return static_cast<size_t>(id) < flags_.size() && (flags_[static_cast<size_t>(id)] & flags) != 0;
    }
    void set(VariableId id, unsigned flags);
    unsigned flagsOf(const VariableIds& variables) const;

    const Graph& graph_;
    std::vector<const Node*> nodes_;
    std::vector<uint8_t> flags_;
};

} // namespace axiscope
