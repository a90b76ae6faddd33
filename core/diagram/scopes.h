#pragma once

#include "core/diagram/node_sequence.h"
#include "core/diagram/structure/scope.h"

namespace axiscope {

/// How the nodes of a file fall into layers, blocks, repetitions and modules. It depends on edits, but not on steps.
class Scopes {
public:
    /// A node's place in the sequence in which the nodes of every scope are consecutive.
    struct Seat {
        /// A layer, unless the graph has none.
        ScopeId scope = ScopeId::None;
        uint32_t position = UINT32_MAX;
        LayerKind kind = LayerKind::Quiet;
        Aside aside = Aside::None;
        /// What it adds to the title of its layer.
        std::string word;
    };

    /// No groups at all.
    Scopes() = default;
    explicit Scopes(const ModelSnapshot& snapshot, const Progress& progress = {});

    const Scope& operator[](ScopeId id) const { return scopes_[static_cast<size_t>(id)]; }
    size_t size() const { return scopes_.size(); }
    /// The seat of a node at any step, which is that of the main node among those that it came from.
    const Seat& seatOf(const Node& node) const;
    /// It identifies the scope after an edit, or after the file is read again.
    const std::string& keyOf(ScopeId id) const { return keys_[static_cast<size_t>(id)]; }
    /// Whether the variable is an input or an output that holds attention's earlier keys or values.
    bool isCache(VariableId variable) const { return caches_.contains(variable); }

private:
    class Finder;

    std::vector<Scope> scopes_{Scope()};
    std::vector<std::string> keys_{""};
    std::vector<Seat> seats_{Seat()};
    std::set<VariableId> caches_;
};

} // namespace axiscope
