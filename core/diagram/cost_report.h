#pragma once

#include "core/diagram/layer_list.h"
#include "core/model/cost_sizes.h"

namespace axiscope {

/// A `Cost` in numbers, at some sizes. What is empty is unknown, and so is any sum with it.
struct CostNumbers {
    double parameters = 0;
    std::optional<double> multiplyAdds = 0;
    std::optional<double> outputBytes = 0;

    void operator+=(const CostNumbers& other);
};

/// A layer, or all layers of a kind, or all nodes of an operator. Its text is printable.
struct CostPart {
    std::string title;
    size_t count = 0;
    CostNumbers cost;
};

/// Where a model's parameters, work and memory are. Every node counts once, in a body too, and a weight counts for
/// its first reader. So the layers add up to the whole model, and so do the operators.
struct CostReport {
    /// A shape at the report's sizes, without a batch of 1: "C 64, H 56, W 56".
    struct SizedShape {
        std::string text;
        std::optional<double> count;
    };
    struct Layer : ListedLayer {
        /// What its block computes, or else its main node: "Attention" or "Conv 3×3".
        std::string kind;
        SizedShape output;
        CostNumbers cost;
    };

    /// `scopes` are those of the snapshot. Slow for large graphs.
    CostReport(const ModelSnapshot& model, const std::shared_ptr<const Scopes>& scopes, const CostSizes& at,
               const Progress& progress = {});

    /// The places among `layers` of those that hold these nodes, in sequence, without that of the remaining nodes.
    std::vector<size_t> layersWith(std::span<const NodeId> nodes) const;
    /// The largest comes first, by its share of the parameters or of the work. Beyond `most`, they are "Others".
    std::vector<CostPart> kindsAmong(const std::vector<size_t>& some, size_t most) const;

    ModelSnapshot snapshot;
    CostSizes sizes;
    /// If any nodes that belong to no layer cost something, a last one without a main node holds them.
    std::vector<Layer> layers;
    /// The most frequent first.
    std::vector<CostPart> operators;

private:
    void findKinds();

    std::unordered_map<NodeId, size_t> layerOfNode_;
};

/// The sum of those amounts that are known, which shares are taken of.
template <class Part>
CostNumbers knownCostOf(const std::vector<Part>& parts)
{
    CostNumbers sum;
    for (const Part& part : parts)
        sum += {part.cost.parameters, part.cost.multiplyAdds.value_or(0), part.cost.outputBytes.value_or(0)};
    return sum;
}

/// From 0 to 1, or empty if the amount is unknown.
std::optional<double> fractionOf(std::optional<double> amount, std::optional<double> whole);

} // namespace axiscope
