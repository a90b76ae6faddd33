#pragma once

#include "core/model/snapshot.h"

namespace axiscope {

/// A variable in words: its axes' names and extents, and what else is worth saying. All text is printable.
struct ShapeLabel {
    struct Axis {
        std::string name;
        std::string extent;
    };
    VariableId variable = VariableId::None;
    std::vector<Axis> axes;
    /// The type unless it is float32, its quantization, the values of a small tensor, or that the shape is unknown.
    std::string note;

    std::string toString() const;
};
ShapeLabel shapeLabelOf(const ModelSnapshot& snapshot, VariableId variable);
/// The values of a scalar or a short list of integers; else empty.
std::string valuesOf(const TensorInfo& info);

/// A number with thousands, a formula, or "unknown".
std::string spellAmount(const Extent& amount);
/// Two lines: "3×3  stride 2" and "pad  H (0, 1)  W (0, 1)".
std::vector<std::string> describeWindow(const PlacedWindow& placed);
/// The operator, and the end of the node's name unless that says the same: "Conv  conv1", or "Shape_4".
std::string shortLabelOf(const Node& node);
/// "loop1 › body".
std::string titleOf(const Graph& graph, BodyId body);

} // namespace axiscope
