#pragma once

#include <QMap>
#include <QStringList>

#include <array>

namespace axiscope {

/// The user's job, which decides how the window is arranged.
enum class WorkMode : uint8_t { Inspect, Convert, Compare, Learn };
/// As workspaces and settings have them.
constexpr auto workModeNames = std::to_array({"inspect", "convert", "compare", "learn"});

/// The parts of a tab that hold panels. `BelowRight` comes and goes with `Right`.
enum class PanelPlace : uint8_t { Left, Centre, Below, Right, BelowRight };

/// The widths of the left and the right place, and the height of the one below the centre, in pixels.
using PanelSizes = std::array<int, 3>;

/// The panels that a mode offers, by their ids. Any other appears only when the user asks for it.
struct PanelArrangement {
    QStringList offered;
    /// At first, only the places of these are open.
    QStringList front;
    /// Those that are not in their usual places.
    QMap<QString, PanelPlace> moved;
    PanelSizes sizes;
};

/// The panels that describe the selection.
const QStringList& inspectorIds();
const PanelArrangement& arrangementOf(WorkMode mode);

} // namespace axiscope
