#pragma once

#include "core/diagram/outline.h"

namespace axiscope {

/// How closely a picture looks at a model.
enum class Level : uint8_t { Blocks, Layers, Nodes };
constexpr auto levelNames = std::to_array<std::string_view>({"blocks", "layers", "nodes"});

enum class GroupState : uint8_t {
    Open,
    /// Open, and without a frame.
    Dissolved,
    /// For a repetition: its first block is open, and stands for all.
    Once,
    /// One card.
    Closed,
};

/// Which groups are open. A level is only where it starts from. It lasts across steps.
class Folding {
public:
    /// Every node, with a frame around each group.
    Folding() = default;

    /// Gives the groups of the outline the states that the level starts with. For blocks, all are closed.
    void reset(const Outline& outline, Level level);
    Level level() const { return level_; }

    GroupState operator[](ScopeId scope) const
    {
        return static_cast<size_t>(scope) < states_.size() ? states_[static_cast<size_t>(scope)] : GroupState::Open;
    }
    void set(ScopeId scope, GroupState state);
    /// Whether the nodes of this kind are gathered in one box.
    bool gathers(Aside aside) const { return gathered_.contains(aside); }
    void setGathered(Aside aside, bool isGathered);

    /// Whether an input or output has a card of its own, even where its like share one.
    bool showsEnd(VariableId variable) const { return ends_.contains(variable); }
    void showEnd(VariableId variable) { ends_.insert(variable); }

    /// Opens a closed group: a repetition of blocks once, if the level is that of blocks.
    void open(const Outline& outline, size_t group);
    /// Opens as little as gives the node at a position a card, or as gives the group `wanted` one. The card of a layer
    /// will do for its main node, unless the node is to be `alone`.
    void uncover(const Outline& outline, size_t position, ScopeId wanted, bool alone);
    /// The same states for the scopes of the model after an edit or another reading. `fresh` has the level's states for
    /// those. Empty if the model has become another.
    std::optional<Folding> carriedOver(const Scopes& from, const Scopes& to, Folding fresh) const;

private:
    Level level_ = Level::Nodes;
    std::vector<GroupState> states_;
    std::set<Aside> gathered_;
    std::set<VariableId> ends_;
};

/// Opens the most telling groups, one after another, and keeps each open if the picture still `fits`.
void openWhatFits(const Outline& outline, Folding& folding, const std::function<bool(const Folding&)>& fits);

} // namespace axiscope
