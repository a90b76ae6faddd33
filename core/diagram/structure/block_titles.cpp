#include "core/diagram/structure/block_finder.h"
#include "core/diagram/structure/titles.h"
#include "core/support/text.h"

namespace axiscope {

BlockFinder::Ids BlockFinder::weightedAmong(Ids some) const
{
    std::erase_if(some, [&](Id id) { return trees_[id].scope.weight == 0; });
    return some;
}

/// It widens with a 1×1 convolution, filters each channel alone, and narrows without an activation.
bool BlockFinder::isInverted(Ids weighted)
{
    std::erase_if(weighted, [&](Id id) { return isTitled(id, titles::excitation); });
    return weighted.size() == 3 && isPointwise(weighted[0]) && isDepthwise(weighted[1]) && isPointwise(weighted[2]) &&
           !isActivated(weighted[2]) && layers_[weighted[0]].sizes.outputs > layers_[weighted[0]].sizes.inputs;
}

bool BlockFinder::routes(const Ids& members)
{
    const auto chooses = [&](Id id) { return isLayer(id) && layers_[id].title.starts_with(titles::topK); };
    const auto multiplies = [&](Id id) { return trees_[id].scope.main >= LayerKind::Product; };
    const auto weighs = [&](Id id) {
        return holdsLayer(id, [](const FoundLayer& layer) {
            return mentions(layer, titles::softmax) || mentions(layer, titles::sigmoid);
        });
    };
    return std::ranges::any_of(members, chooses) && std::ranges::any_of(members, weighs) &&
           std::ranges::count_if(members, multiplies) > 2 &&
           std::ranges::none_of(members, [&](Id id) { return attends(id) || isFilter(id); });
}

bool BlockFinder::holdsMlp(const ScopeTree& tree)
{
    return tree.scope.title.ends_with(titles::mlp) ||
           (tree.scope.title.empty() && std::ranges::any_of(tree.parts, holdsMlp));
}

std::string BlockFinder::titleOfResidual(const Ids& branch, const Ids& members)
{
    const Ids weighted = weightedAmong(branch);
    const auto isMlp = [&](Id id) { return isTitled(id, titles::mlp) || isTitled(id, titles::gatedMlp); };
    const auto isStack = [&](Id id) { return attends(id) && isTitled(id, titles::residualBlock); };
    if (std::ranges::count_if(branch, [&](Id id) { return attends(id); }) > 1 || std::ranges::any_of(branch, isStack))
        return titles::residualBlock;
    if (std::ranges::any_of(members, [&](Id id) { return attends(id); }))
        return std::ranges::any_of(members, [&](Id id) { return holdsMlp(trees_[id]); }) ? "Transformer block"
                                                                                         : titles::residualAttention;
    if (isInverted(weighted))
        return "Inverted residual";
    if (weighted.size() == 1 && isMlp(weighted[0]))
        return "Residual MLP";
    Ids filters = weighted;
    std::erase_if(filters, [&](Id id) { return isTitled(id, titles::excitation); });
    if (filters.size() == 3 && isPointwise(filters[0]) && isFilter(filters[1]) && !isPointwise(filters[1]) &&
        isPointwise(filters[2]) && layers_[filters[1]].sizes.outputs < layers_[filters[2]].sizes.outputs)
        return "Bottleneck residual";
    if (weighted.size() > 1 && isDepthwise(weighted[0]) && !isActivated(weighted[0]) &&
        layers_[weighted[0]].title.ends_with(titles::layerNorm) && (isMlp(weighted[1]) || projects(weighted[1])))
        return "ConvNeXt block";
    return titles::residualBlock;
}

/// Empty unless the branches that are concatenated have a name.
std::string BlockFinder::titleOfBranches(const Clusters::Region& region)
{
    const Ids ends = clusters_.sourcesOf(region.members.back());
    const auto count = [&](const auto& test) { return std::ranges::count_if(region.members, test); };
    const auto joins = count([&](Id id) { return is(id, LayerKind::Concat); });
    if (weightedAmong(region.members).empty())
        return count([&](Id id) { return is(id, LayerKind::Pool); }) > 1 ? "Spatial pyramid pooling" : "";
    if (std::ranges::count(ends, region.fork) > 0)
        return joins > 1 && std::ssize(ends) <= joins + 1 ? titles::denseBlock
                                                          : (ends.size() == 2 ? titles::denseLayer : "");
    if (ends.size() > 2 && count([&](Id id) { return isFilter(id) && layers_[id].sizes.dilation > 1; }) > 1)
        return "Atrous pyramid";
    if (ends.size() > 2 && count([&](Id id) { return is(id, LayerKind::Pool); }) == 1)
        return "Inception block";
    return region.members.size() == 3 && isPointwise(region.fork) && isPointwise(ends[0]) != isPointwise(ends[1]) &&
                   isFilter(ends[0]) && isFilter(ends[1]) && clusters_.onlySourceOf(region.fork)
               ? titles::fireModule
               : "Parallel branches";
}

std::string BlockFinder::titleOfProduct(const Clusters::Region& region, const Ids& branch)
{
    const Ids weighted = weightedAmong(branch);
    const bool isGated = !branch.empty() && mentions(layers_[trees_[branch.back()].layer], titles::sigmoid);
    const bool narrows = (weighted.size() == 2 && projects(weighted[0]) && projects(weighted[1])) ||
                         (weighted.size() == 1 && isTitled(weighted[0], titles::mlp));
    if (narrows && is(branch.front(), LayerKind::GlobalPool) && branch.size() + 1 == region.members.size())
        return titles::excitation;
    const Ids both = weightedAmong(region.members);
    const auto gates = [&](Id id) { return isFilter(id) && layers_[id].activation == titles::sigmoid; };
    return both.size() == 2 && weighted.size() == 1 && (isGated || std::ranges::any_of(both, gates)) &&
                   isFilter(both[0]) && isFilter(both[1])
               ? "Gated convolution"
               : "";
}

} // namespace axiscope
