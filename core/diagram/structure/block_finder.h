#pragma once

#include "core/diagram/structure/scope_tree.h"
#include "core/diagram/structure/titles.h"

namespace axiscope {

/// The work of `findBlocks`. Each layer starts as a cluster, and clusters are merged from the inside out.
class BlockFinder {
public:
    BlockFinder(const FoundLayers& layers, std::set<VariableId>& caches);
    ScopeTrees find(const Progress& progress) &&;

private:
    using Id = Clusters::Id;
    using Ids = Clusters::Ids;

    static std::vector<std::string> linesOf(const FoundLayer& layer);
    static bool mentions(const FoundLayer& layer, const char* word);
    bool isLayer(Id id);
    bool is(Id id, LayerKind kind) { return isLayer(id) && layers_[id].kind == kind; }
    bool isFilter(Id id) { return is(id, LayerKind::Convolution); }
    bool isPointwise(Id id) { return isFilter(id) && layers_[id].sizes.kernel == 1 && !isDepthwise(id); }
    bool isDepthwise(Id id) { return isFilter(id) && layers_[id].sizes.isDepthwise; }
    bool projects(Id id) { return is(id, LayerKind::Linear) || isPointwise(id); }
    bool isActivated(Id id) const { return !layers_[id].activation.empty(); }
    bool activates(Id id) const { return isActivated(id) && layers_[id].activation != titles::softmax; }
    bool isTitled(Id id, std::string_view title) const { return trees_[id].scope.title == title; }
    bool attends(Id id) const { return trees_[id].scope.main == LayerKind::Attention; }

    template <class Test>
    bool holdsLayer(Id id, const Test& test) const
    {
        bool holds = false;
        trees_[id].forEachLayer([&](Id layer) { holds = holds || test(layers_[layer]); });
        return holds;
    }

    std::optional<Id> nextOf(Id id);
    std::optional<Id> previousOf(Id id);
    Id gather(const Ids& members, Scope scope, bool splices = false);
    std::vector<std::string> listed(const Ids& members) const;

    // In attention_and_mlps.cpp.
    bool areApart(const Ids& some);
    void gatherAttention(Id core);
    std::vector<std::string> widthsOf(const Ids& linears, const Ids& activated) const;
    void gatherMlp(Id id);

    // In blocks.cpp.
    Ids mainBranchOf(const Clusters::Region& region);

    // In block_titles.cpp.
    Ids weightedAmong(Ids some) const;
    bool isInverted(Ids weighted);
    bool routes(const Ids& members);
    static bool holdsMlp(const ScopeTree& tree);
    std::string titleOfResidual(const Ids& branch, const Ids& members);
    std::string titleOfBranches(const Clusters::Region& region);
    std::string titleOfProduct(const Clusters::Region& region, const Ids& branch);

    // In blocks.cpp.
    std::optional<Clusters::Region> residualTo(Id join);
    bool spansResolutions(const Clusters::Region& region);
    void gatherRegion(const Clusters::Region& region);
    Ids transformerFrom(Id first);
    void gatherSeparable(Id depthwise, const std::set<Id>& allowed);
    Ids gatherChains(const Ids& some);

    const FoundLayers& layers_;
    std::set<VariableId>& caches_;
    Clusters clusters_;
    /// For each cluster.
    ScopeTrees trees_;
};

} // namespace axiscope
