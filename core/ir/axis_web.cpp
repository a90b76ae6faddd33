#include "core/ir/axis_web.h"

#include <numeric>

namespace axiscope {

AxisWeb::AxisWeb(const Graph& graph) : firstAxis(graph.variableIdLimit() + 1), isFixed(graph.variableIdLimit())
{
    isFixed[static_cast<size_t>(VariableId::None)] = true;
    // Variables come by rising id.
    graph.forEachVariable([&](const Variable& variable) {
        const size_t rank = variable.info.rank().value_or(0);
        firstAxis[static_cast<size_t>(variable.id) + 1] = static_cast<Axis>(rank);
        isFixed[static_cast<size_t>(variable.id)] = variable.info.value.isPresent();
        variables_.insert(variables_.end(), rank, &variable);
    });
    std::partial_sum(firstAxis.begin(), firstAxis.end(), firstAxis.begin());
    labels.assign(axisCount(), 0);
}

const Extent& AxisWeb::extentOf(Axis axis) const
{
    const Variable& variable = variableOf(axis);
    return variable.info.shape.value()[axis - axesOf(variable.id).front()];
}

void AxisWeb::indexLinks()
{
    firstNeighbour_.assign(axisCount() + 2, 0);
    for (const Link& link : links) {
        ++firstNeighbour_[link.a + 2];
        ++firstNeighbour_[link.b + 2];
    }
    std::partial_sum(firstNeighbour_.begin(), firstNeighbour_.end(), firstNeighbour_.begin());
    neighbours_.resize(2 * links.size());
    constexpr std::array opposite{Flow::Downstream, Flow::Beside, Flow::Upstream};
    for (const Link& link : links) {
        neighbours_[firstNeighbour_[link.a + 1]++] = {link.b, link.flow, link.isRestored};
        neighbours_[firstNeighbour_[link.b + 1]++] = {link.a, opposite[static_cast<size_t>(link.flow)],
                                                      link.isRestored};
    }
}

std::span<const AxisWeb::Neighbour> AxisWeb::neighboursOf(Axis axis) const
{
    return std::span(neighbours_).subspan(firstNeighbour_[axis], firstNeighbour_[axis + 1] - firstNeighbour_[axis]);
}

AxisWeb::Label AxisWeb::intern(const std::string& name)
{
    const auto [entry, isNew] = labelOfName_.try_emplace(name, static_cast<Label>(names.size()));
    if (isNew)
        names.push_back(name);
    return entry->second;
}

bool AxisWeb::label(Axis axis, Label name)
{
    if (labels[axis] != 0 || name == 0)
        return false;
    labels[axis] = name;
    frontier_.push_back(axis);
    return true;
}

void AxisWeb::spread(const std::function<bool(const Neighbour&)>& admits)
{
    for (size_t next = 0; next < frontier_.size(); ++next) { // NOLINT(modernize-loop-convert): the list grows
        const Axis axis = frontier_[next];
        for (const Neighbour& neighbour : neighboursOf(axis)) {
            if (labels[neighbour.axis] == 0 && (!admits || admits(neighbour)))
                label(neighbour.axis, labels[axis]);
        }
    }
    frontier_.clear();
}

void AxisWeb::name(Axis axis, const std::string& name)
{
    if (labels[axis] == 0 && label(axis, intern(name)))
        spread();
}

} // namespace axiscope
