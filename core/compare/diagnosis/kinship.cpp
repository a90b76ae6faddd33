#include "core/compare/diagnosis/kinship.h"

#include "core/compare/matching/agreement.h"
#include "core/compare/matching/exact_graph.h"
#include "core/ir/source_operator.h"

namespace axiscope::compare {
namespace {

/// Empty if it has a node whose meaning is not known.
std::vector<Tensor> weightsOfLayers(const ComparedModel& model)
{
    constexpr int64_t fewestValues = 64;
    std::vector<Tensor> weights;
    for (const NodeId id : model.steps()) {
        const Node& node = model.graph().node(id);
        if (node.op.is<SourceOperator>())
            return {};
        const Tensor values = isLayer(node.op) ? fixedValueOf(model.graph(), node.input(1)) : Tensor();
        if (values.count() >= fewestValues)
            weights.push_back(values);
    }
    return weights;
}

} // namespace

bool mayShareWeights(const ComparedModel& a, const ComparedModel& b, const Progress& progress)
{
    constexpr size_t fewestLayers = 3;
    try {
        const std::vector<Tensor> inA = weightsOfLayers(a);
        const std::vector<Tensor> inB = weightsOfLayers(b);
        return std::min(inA.size(), inB.size()) < fewestLayers ||
               std::ranges::any_of(
                   inB,
                   [&](const Tensor& own) {
                       progress.check();
                       return std::ranges::any_of(inA, [&](const Tensor& other) {
                           return other.count() == own.count() && alignmentBySigns(other.transient(), own.transient());
                       });
                   });
    } catch (const Diagnostic&) {
        return true; // The run reports the weights that can't be read.
    }
}

} // namespace axiscope::compare
