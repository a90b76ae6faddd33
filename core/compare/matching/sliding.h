#pragma once

#include "core/compare/matching/side.h"

namespace axiscope::compare {

bool isMaxPool(const Operator& op);
/// Whether its rule pads inputs of different sizes by different amounts.
bool amountsDependOnSize(const Window& window);
/// Without that of a Pad before it. A rule is turned into numbers on the axes whose extents are known.
Padding ownPaddingOf(const PlacedWindow& placed);
/// "2" where all axes agree, else "(2, 3)".
std::string tupleOf(const Dims& values);

/// "(0, 1)", or "(0, 1) on H and (1, 1) on W".
std::string describeAmounts(const Padding& padding, const std::vector<std::string>& axes);
/// "zeros", "its reflection", ...
std::string describeBorder(const Padding& padding);

/// A window operator together with the Pad that feeds it, if one does.
class PaddedWindow {
public:
    /// Empty for a node without a window.
    static std::optional<PaddedWindow> at(Side& side, const NodeSite& site);

    const NodeSite& site() const { return site_; }
    const Window& window() const { return placed_.window; }
    const std::vector<std::string>& axes() const { return placed_.names; }
    /// For a transposed window, `after` is net of the cells that it adds, and may be negative.
    const Padding& padding() const { return padding_; }
    Dims overhang() const;
    bool isTransposed() const { return placed_.transposed; }
    /// An extent that the window slides along is no number in the model.
    bool isSymbolic() const { return isSymbolic_; }
    bool isAverage() const { return placed_.kind == WindowKind::AveragePool; }
    bool isPool() const { return placed_.isPool(); }
    NodeId padNode() const { return pad_ ? pad_->node->id : NodeId::None; }
    /// The window as if it did all the padding itself.
    PlacedWindow merged() const;
    /// The padding that a rule would come to for this window, with the present border.
    Padding resolved(PaddingRule rule) const;

    /// The changes that make the node slide `window` (whose own padding is ignored) over an input padded like this.
    /// Where `rule` comes to the same numbers and suits the node, it is stated in their place.
    TrialChanges changedTo(const Window& window, const Padding& wanted, PaddingRule rule) const;
    /// The changes that make the node slide `window` with its rule and its border. The Pad before it then adds nothing.
    TrialChanges changedToRule(const Window& window) const;

private:
    void findPad(Side& side);
    bool padsItself(const Padding& wanted) const;
    /// `positions` are those of the window's axes in the padded tensor.
    static TrialChange::Step padStep(const Padding& padding, const Dims& positions, const Tensor& input);

    NodeSite site_;
    PlacedWindow placed_;
    Padding own_;
    Padding padding_;
    bool isSymbolic_ = false;
    std::optional<NodeSite> pad_;
    Dims positionsInPad_;
};

} // namespace axiscope::compare
