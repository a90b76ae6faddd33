#pragma once

#include "core/ir/graph.h"

#include <ranges>
#include <unordered_map>

namespace axiscope {

/// Every axis of a graph, with what its operators state about them and the names given so far. `AxisNames` works on it.
class AxisWeb {
public:
    using Axis = uint32_t;
    /// An index into `names`, where 0 is anonymous.
    using Label = uint32_t;

    /// Where one axis lies from another, in the direction in which values flow.
    enum class Flow : uint8_t { Upstream, Beside, Downstream };
    /// Two axes that are the same one. `flow` is where `b` lies from `a`.
    struct Link {
        Axis a;
        Axis b;
        NodeId node;
        Flow flow = Flow::Beside;
        /// No operator states it: one reshape takes apart what an earlier one joined.
        bool isRestored = false;
    };
    struct Neighbour {
        Axis axis;
        Flow flow;
        bool isRestored;
    };
    /// Two runs of axes that a reshape turns into each other.
    struct Regrouping {
        std::vector<Axis> from;
        std::vector<Axis> to;
    };

    explicit AxisWeb(const Graph& graph);

    Axis axisCount() const { return firstAxis.back(); }
    auto axesOf(VariableId id) const
    {
        return std::views::iota(firstAxis[static_cast<size_t>(id)], firstAxis[static_cast<size_t>(id) + 1]);
    }
    const Variable& variableOf(Axis axis) const { return *variables_[axis]; }
    const Extent& extentOf(Axis axis) const;

    /// Makes `links` known to `neighboursOf` and `spread`.
    void indexLinks();
    std::span<const Neighbour> neighboursOf(Axis axis) const;

    Label intern(const std::string& name);
    const std::string& nameOf(Axis axis) const { return names[labels[axis]]; }
    /// Names an axis that has no name yet, and says whether it had none.
    bool label(Axis axis, Label name);
    /// Passes the names given since the last call on through the links, nearest first, to each axis that `admits` them.
    void spread(const std::function<bool(const Neighbour&)>& admits = {});
    void name(Axis axis, const std::string& name);

    /// By variable id, where its axes begin; they end where the next one's begin.
    std::vector<Axis> firstAxis;
    /// By variable id, whether it is computed from constants alone.
    std::vector<bool> isFixed;
    std::vector<Link> links;
    std::vector<Regrouping> regroupings;
    /// The axes for which an operator suggests the name C.
    std::vector<Axis> features;
    std::vector<Label> labels;
    std::vector<std::string> names{std::string()};

private:
    std::vector<const Variable*> variables_;
    std::vector<uint32_t> firstNeighbour_;
    std::vector<Neighbour> neighbours_;
    std::vector<Axis> frontier_;
    std::unordered_map<std::string, Label> labelOfName_{{std::string(), 0}};
};

} // namespace axiscope
