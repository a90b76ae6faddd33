#pragma once

#include "core/lowering/dialect.h"

namespace axiscope {

/// All that a user can choose about a window, in the same words for every format.
struct WindowChoice {
    static constexpr auto settings =
        std::to_array({WindowSetting::Kernel, WindowSetting::Stride, WindowSetting::Dilation, WindowSetting::Padding,
                       WindowSetting::OutputPadding, WindowSetting::Rounding, WindowSetting::Border});

    /// Its amounts are zero unless its rule is explicit.
    Window window;
    /// For each axis of a transposed window, the cells added at the end; else empty.
    Dims extra;

    /// A deconvolution that is told the size of its output has that turned into a padding.
    static WindowChoice of(const PlacedWindow& placed);
    /// Gives the canonical operator this window. A deconvolution loses the operand with its output's size.
    void applyTo(Operator& op, VariableIds& inputs) const;

    /// These two take the `settings` listed above. `axes` are the names of the window's axes, for a message.
    WindowChange get(WindowSetting setting) const;
    void set(const WindowChange& change, const std::vector<std::string>& axes = {});
    void setRule(PaddingRule rule) { set({WindowSetting::Padding, PaddingChoice{rule}}); }
    /// The changes that turn this window into `other`.
    WindowChanges changesTo(const WindowChoice& other) const;
    void setAmounts(const Dims& before, const Dims& after);

    bool operator==(const WindowChoice&) const = default;
};

/// Changes the window in `lowering`, the patch that lowers `source`, as the operator's override asks.
void applyWindowOverride(Patch& lowering, const SourceOperator& source);

Operands operandsIn(const Patch& patch, const Node& added);
/// The first node that the patch adds with a window; null if there is none.
const Node* windowNodeIn(const Patch& patch);

} // namespace axiscope
