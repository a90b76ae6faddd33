#pragma once

#include "core/diagram/structure/gist.h"

namespace axiscope {

enum class ScopeId : uint32_t { None };

enum class ScopeKind : uint8_t {
    Layer,
    /// Layers that its title and lines describe well enough, such as attention with its projections.
    Unit,
    /// Layers and units that compute something with a name, such as an inverted residual.
    Block,
    /// Blocks that have the same layers, wired alike.
    Repetition,
    /// What the exporter recorded as a module, what lies at one resolution, or one turn of a repetition.
    Module,
    /// A stretch that was cut only because there were too many parts.
    Section,
};

/// Nodes of the file that belong together. All text is printable.
struct Scope {
    ScopeKind kind = ScopeKind::Module;
    /// What it computes, or where nothing proves that, its most telling layers.
    std::string title;
    std::vector<std::string> lines;
    /// The title only names its most telling layers, or counts all.
    bool isListing = false;
    /// What the model calls it, and the class that the exporter recorded. Neither is ever invented.
    std::string name;
    std::string type;
    /// That of its most telling layer.
    LayerKind main = LayerKind::Quiet;
    /// How many of its layers have weights or are attention.
    size_t weight = 0;
    /// Its input is added to its result.
    bool isResidual = false;
    /// For a repetition: its blocks differ in their sizes; they don't read each other.
    bool variesInSize = false;
    bool isSideBySide = false;
    /// For a stage of a U or a pyramid: how often the resolution has been halved.
    std::optional<int> halvings;
    ScopeId parent = ScopeId::None;
};

} // namespace axiscope
