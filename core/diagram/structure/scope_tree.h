#pragma once

#include "core/diagram/structure/layers.h"
#include "core/diagram/structure/scope.h"

namespace axiscope {

/// A scope with its parts, while the scopes are being found.
struct ScopeTree {
    Scope scope;
    /// In a sequence that can be run. A layer has none.
    std::vector<ScopeTree> parts;
    /// The index of its own layer, or of its last.
    Clusters::Id layer = 0;

    static ScopeTree of(Scope scope, std::vector<ScopeTree> parts)
    {
        for (const ScopeTree& part : parts) {
            scope.main = std::max(scope.main, part.scope.main);
            scope.weight += part.scope.weight;
        }
        const Clusters::Id last = parts.back().layer;
        return {std::move(scope), std::move(parts), last};
    }

    template <class Visit>
    void forEachLayer(const Visit& visit) const
    {
        if (parts.empty())
            visit(layer);
        for (const ScopeTree& part : parts)
            part.forEachLayer(visit);
    }
};
using ScopeTrees = std::vector<ScopeTree>;
using FoundLayers = std::vector<FoundLayer>;

/// Gathers layers into units and blocks by their structure, and names those. The caches of attention are added to
/// `caches`.
ScopeTrees findBlocks(const FoundLayers& layers, std::set<VariableId>& caches, const Progress& progress);
/// Where the resolution falls and rises again or feeds heads, gathers the parts of each resolution. False elsewhere.
bool gatherStages(ScopeTrees& parts, const FoundLayers& layers);
/// Gathers consecutive parts by modules, repeats and resolution, and then cuts what is still too long into sections.
void gatherRuns(ScopeTree& whole, const FoundLayers& layers, bool hasStages, const Progress& progress);
/// Gives all scopes the names that the model has for them, and titles to those that have none.
void nameScopes(ScopeTree& whole, const FoundLayers& layers, const Model& model);

/// "Conv 1×1, 3×3, 1×1": the first word of each title, in at most two short lines.
std::vector<std::string> listedInBrief(const std::vector<std::string>& all);

} // namespace axiscope
