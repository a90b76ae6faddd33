#include "core/ir/attention_sites.h"

namespace axiscope {
namespace {

using Axis = AxisWeb::Axis;
using Flow = AxisWeb::Flow;

bool isProduct(const Node& node)
{
    return !node.problem && (node.op.name() == "matmul" || (node.op.name() == "einsum" && node.inputs.size() == 2));
}

class SiteFinder {
public:
    SiteFinder(const Graph& graph, const AxisWeb& web) : graph_(graph), web_(web) {}

    std::optional<AttentionSite> ofOperator(const Node& node) const
    {
        const auto rankOf = [&](VariableId id) { return web_.axesOf(id).size(); };
        const auto fromEnd = [&](VariableId id, Axis back) { return web_.axesOf(id).back() + 1 - back; };
        const Axis steps = attributeOr<std::string>(node.op.attributes(), "steps_first", "") == "true" ? 3 : 2;
        const VariableId query = node.input(0);
        if (std::min({rankOf(query), rankOf(node.input(1)), rankOf(node.input(2))}) < steps)
            return std::nullopt;
        AttentionSite site{.queries = {fromEnd(query, steps)}, .sizes = {fromEnd(query, 1)}};
        site.stacked = otherAxes(query, site.queries[0], site.sizes[0]);
        for (const VariableId operand : {node.input(1), node.input(2)}) {
            site.keys.push_back(fromEnd(operand, steps));
            site.sizes.push_back(fromEnd(operand, 1));
            if (rankOf(operand) > 2)
                site.grouped.push_back(fromEnd(operand, steps == 3 ? 2 : 3));
        }
        for (const VariableId mask : {node.input(3), node.input(4)}) {
            for (const auto& [back, axes] : {std::pair(1U, &site.keys), {2U, &site.queries}}) {
                if (rankOf(mask) >= back && web_.extentOf(fromEnd(mask, back)).shown() != 1)
                    axes->push_back(fromEnd(mask, back));
            }
        }
        if (rankOf(node.output()) >= steps)
            site.resultQueries.push_back(fromEnd(node.output(), steps));
        if (rankOf(node.output(1)) >= 2) {
            site.resultQueries.push_back(fromEnd(node.output(1), 2));
            site.resultKeys.push_back(fromEnd(node.output(1), 1));
        }
        return site;
    }

    std::optional<AttentionSite> ofSoftmax(const Node& node) const
    {
        const auto axes = web_.axesOf(node.output());
        if (axes.size() < 2)
            return std::nullopt;
        const Axis keys = axes[axisPosition(attributeOr<int64_t>(node.op.attributes(), "axis", -1), axes.size())];
        AttentionSite site;
        if (reaches(keys, Flow::Upstream, [&](Axis axis) { return readScores(axis, site); }) &&
            reaches(keys, Flow::Downstream, [&](Axis axis) { return readValues(axis, site); }))
            return site;
        return std::nullopt;
    }

private:
    /// Follows an axis, but through no product, until `accepts` it.
    bool reaches(Axis start, Flow flow, const std::function<bool(Axis)>& accepts) const
    {
        // Scales, masks, casts and roundings lie in between, and the nodes that make a mask beside them.
        constexpr size_t mostVisited = 96;
        std::vector<Axis> visited{start};
        for (size_t next = 0; next < std::min(visited.size(), mostVisited); ++next) {
            const Axis axis = visited[next];
            const Node* producer = graph_.find(web_.variableOf(axis).producer);
            const bool isMultiplied = producer != nullptr && isProduct(*producer);
            if (isMultiplied == (flow == Flow::Upstream) && accepts(axis))
                return true;
            for (const AxisWeb::Neighbour& neighbour : web_.neighboursOf(axis)) {
                if (!isMultiplied && neighbour.flow == flow && visited.size() < mostVisited &&
                    std::ranges::count(visited, neighbour.axis) == 0)
                    visited.push_back(neighbour.axis);
            }
        }
        return false;
    }

    /// Whether `keys` is an axis of a product of queries and keys.
    bool readScores(Axis keys, AttentionSite& site) const
    {
        const Variable& scores = web_.variableOf(keys);
        const Node& product = graph_.node(scores.producer);
        const auto isOwn = [&](Axis axis, size_t side) {
            return sourceIn(product.input(side), axis) && !sourceIn(product.input(1 - side), axis);
        };
        const size_t keySide = isOwn(keys, 1) ? 1 : 0;
        const VariableId query = product.input(1 - keySide);
        const VariableId key = product.input(keySide);
        const auto queries = lastAxis(scores.id, [&](Axis axis) { return isOwn(axis, 1 - keySide); });
        const auto querySize = summedAxis(query, product);
        const auto keySize = summedAxis(key, product);
        // Queries may be learned, but a matrix of weights makes a dense layer.
        if (!isOwn(keys, keySide) || !queries || !querySize || !keySize || isFixed(key) ||
            (isFixed(query) && web_.axesOf(query).size() < 3))
            return false;
        site = {.queries = {sourceIn(query, *queries).value()},
                .keys = {sourceIn(key, keys).value()},
                .resultQueries = {*queries},
                .resultKeys = {keys},
                .sizes = {*querySize, *keySize}};
        site.stacked = otherAxes(query, site.queries[0], *querySize);
        return true;
    }

    /// Whether a product with values sums over `keys`.
    bool readValues(Axis keys, AttentionSite& site) const
    {
        const VariableId weights = web_.variableOf(keys).id;
        for (const NodeId reader : graph_.readers(weights)) {
            const Node& product = graph_.node(reader);
            if (!isProduct(product) || summedAxis(weights, product) != keys)
                continue;
            const VariableId value = product.input(product.input(0) == weights ? 1 : 0);
            const auto steps = summedAxis(value, product);
            const auto size = lastAxis(product.output(),
                                       [&](Axis axis) { return sourceIn(value, axis) && !sourceIn(weights, axis); });
            if (steps && size && !isFixed(value)) {
                site.keys.push_back(*steps);
                site.sizes.push_back(sourceIn(value, *size).value());
                return true;
            }
        }
        return false;
    }

    std::optional<Axis> linkedIn(VariableId variable, Axis axis, Flow flow) const
    {
        for (const AxisWeb::Neighbour& neighbour : web_.neighboursOf(axis)) {
            if (neighbour.flow == flow && web_.variableOf(neighbour.axis).id == variable)
                return neighbour.axis;
        }
        return std::nullopt;
    }

    std::optional<Axis> sourceIn(VariableId operand, Axis ofResult) const
    {
        return linkedIn(operand, ofResult, Flow::Upstream);
    }

    std::optional<Axis> summedAxis(VariableId operand, const Node& product) const
    {
        return lastAxis(operand, [&](Axis axis) { return !linkedIn(product.output(), axis, Flow::Downstream); });
    }

    /// The last, since the leading axes of a product may be stretched, and so linked to only one side.
    std::optional<Axis> lastAxis(VariableId variable, const std::function<bool(Axis)>& fits) const
    {
        std::optional<Axis> last;
        for (const Axis axis : web_.axesOf(variable))
            last = fits(axis) ? axis : last;
        return last;
    }

    AttentionSite::Axes otherAxes(VariableId variable, Axis first, Axis second) const
    {
        AttentionSite::Axes others;
        std::ranges::copy_if(web_.axesOf(variable), std::back_inserter(others),
                             [&](Axis axis) { return axis != first && axis != second; });
        return others;
    }

    bool isFixed(VariableId id) const { return web_.isFixed[static_cast<size_t>(id)]; }

    const Graph& graph_;
    const AxisWeb& web_;
};

} // namespace

std::vector<AttentionSite> findAttentionSites(const Graph& graph, const AxisWeb& web)
{
    const SiteFinder finder(graph, web);
    std::vector<AttentionSite> sites;
    graph.forEachNode([&](const Node& node) {
        const Signature signature = node.op.signature();
        // A source operator has no category, whatever its name.
        if (node.problem || signature.category == Category::Other)
            return;
        if (auto site = signature.name == "attention" ? finder.ofOperator(node)
                        : signature.name == "softmax" ? finder.ofSoftmax(node)
                                                      : std::nullopt)
            sites.push_back(std::move(*site));
    });
    return sites;
}

} // namespace axiscope
