#include "core/lowering/window_choice.h"
#include "core/model/findings/nodes.h"
#include "core/ops/pooling.h"
#include "core/passes/matching.h"
#include "core/sliding/pad_before.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

using enum Finding::Rank;

/// One window, with the padding that a Pad before it adds.
class WindowInspection {
public:
    WindowInspection(const Analysis& analysis, const Node& node, const PlacedWindow& placed,
                     std::vector<Finding>& findings)
        : analysis_(analysis),
          graph_(analysis.canonical),
          node_(node),
          placed_(placed),
          pool_(node.op.as<ops::Pool>()),
          findings_(findings)
    {
        const auto pad = padBefore(graph_, node, placed);
        if (pad && !pad->node->problem) {
            pad_ = pad->node;
            added_ = amountsOf(pad_->op, graph_.operands(*pad_), pad->positions);
        }
    }

    void run()
    {
        findDisputedSame();
        if (placed_.transposed)
            return;
        findZerosBeforeMaximum();
        findUnevenSame();
        findUnreadCells();
        findWindowInPadding();
        findDisputedDivisor();
    }

private:
    void report(Finding::Rank rank, const char* kind, std::string message, const Node* at = nullptr)
    {
        findings_.push_back({rank, kind, (at != nullptr ? *at : node_).origin.front(), std::move(message)});
    }

    /// What `describe` says of each resolved axis, where it says anything.
    std::vector<std::string> onAxes(const std::function<std::string(const ResolvedAxis&, size_t)>& describe) const
    {
        std::vector<std::string> parts;
        for (size_t i = 0; i < placed_.resolved.size(); ++i) {
            if (const std::string part = placed_.resolved[i] ? describe(*placed_.resolved[i], i) : ""; !part.empty())
                parts.push_back(part + " " + placed_.names[i]);
        }
        return parts;
    }

    bool padsItself() const
    {
        const auto pads = [](const auto& axis) { return axis && (axis->before > 0 || axis->after > 0); };
        return std::ranges::any_of(placed_.resolved, pads);
    }

    /// An edit has given it a window that saving will spell in a way that runtimes accept.
    bool isRespelled() const
    {
        const Node& source = analysis_.source.node(node_.origin.front());
        const Node* read = analysis_.bound.find(source.id);
        return hasWindowOverride(source.op) ||
               (analysis_.model->format.respellsEditedWindows && read != nullptr && !read->op.isIdenticalTo(source.op));
    }

    /// What makes runtimes refuse SAME, or resolve it otherwise than ONNX specifies.
    void findDisputedSame()
    {
        // Where a format has one runtime, that defines what SAME means.
        if (!analysis_.model->format.hasSeveralRuntimes || isRespelled())
            return;
        const std::vector<WindowAxis>& axes = placed_.window.axes;
        const char* trouble = nullptr;
        if (!placed_.transposed && placed_.window.isDilated())
            trouble = "a dilation";
        else if (placed_.transposed && placed_.addsCells())
            trouble = "output padding";
        else if (placed_.transposed &&
                 std::ranges::any_of(axes, [](const WindowAxis& axis) { return axis.span() < axis.stride; }))
            trouble = "a kernel below its stride";
        if (trouble != nullptr && isSame(placed_.window.rule))
            report(Warning, "disputed-padding",
                   fmt::format(
                       "Runtimes disagree on SAME padding with {}, and some refuse it. Numbers for each side are safe.",
                       trouble));
    }

    void findZerosBeforeMaximum()
    {
        if (pool_ == nullptr || pool_->function != ops::PoolFunction::Max)
            return;
        const bool isByPad = added_ && added_->border == Border::Constant && added_->value == 0 &&
                             std::max(std::ranges::max(added_->before), std::ranges::max(added_->after)) > 0;
        const bool isOwn = placed_.window.border == Border::Constant && padsItself();
        if ((isByPad || isOwn) && !passes::isNeverNegative(graph_, (isByPad ? *pad_ : node_).input(0)))
            report(
                Warning, "zero-padding-before-max",
                "A max pooling's input is padded with zeros here, so a zero wins wherever a window at the border sees "
                "only negative values. The pooling's own padding is usually ignored instead: pad with minus infinity "
                "to match that. onnxruntime's optimizer merges a zero Pad into MaxPool, so there the difference shows "
                "only with its optimizations off.",
                isByPad ? pad_ : nullptr);
    }

    void findUnevenSame()
    {
        if (!isSame(placed_.window.rule))
            return;
        const auto uneven = onAxes([](const ResolvedAxis& axis, size_t) {
            return axis.before == axis.after ? "" : fmt::format("({}, {}) on", axis.before, axis.after);
        });
        bool dependsOnSize = false;
        for (size_t i = 0; i < placed_.resolved.size(); ++i) {
            const WindowAxis& axis = placed_.window.axes[i];
            dependsOnSize =
                dependsOnSize || (!placed_.resolved[i] && axis.span() > 1 && (axis.stride > 1 || axis.span() % 2 == 0));
        }
        if (!uneven.empty() || dependsOnSize)
            report(Note, "uneven-padding",
                   fmt::format(
                       "SAME pads {}. A target that pads both sides alike, as PyTorch and Caffe do, would shift or "
                       "drop windows: pad explicitly there.",
                       uneven.empty() ? "unevenly for some sizes of the input" : join(uneven, " and ")));
    }

    void findUnreadCells()
    {
        const auto unread = onAxes([&](const ResolvedAxis& axis, size_t i) {
            const int64_t cells = -axis.reach() - (added_ ? std::max<int64_t>(added_->after[i], 0) : 0);
            // A window below its stride skips cells on purpose.
            return cells <= 0 || axis.span() < axis.stride ? ""
                   : cells == 1                            ? "cell of"
                                                           : fmt::format("{} cells of", cells);
        });
        if (!unread.empty())
            report(
                Note, "unread-input",
                fmt::format(
                    "No window reads the last {}. A target that rounds the output's size up would add a window there.",
                    join(unread, " or the last ")));
    }

    void findWindowInPadding()
    {
        if (pool_ != nullptr && pool_->window.hasPaddingAsWideAsItself() && !isRespelled())
            return report(
                Warning, "padding-beyond-window",
                "Its padding is as wide as its window, so a window may see no input at all. onnxruntime refuses that.");
        const bool addsConstants = added_ && added_->border == Border::Constant;
        const auto blind = onAxes([&](const ResolvedAxis& axis, size_t i) {
            const bool first = axis.position(0, axis.size - 1) < (addsConstants ? added_->before[i] : 0);
            const bool last = axis.position(axis.output - 1, 0) >= axis.input - (addsConstants ? added_->after[i] : 0);
            return placed_.window.border > Border::Ignore || !(first || last) ? ""
                   : first                                                    ? "first window on"
                                                                              : "last window on";
        });
        if (!blind.empty())
            report(Warning, "window-in-padding",
                   fmt::format("The {} lies wholly in the padding, so its result doesn't depend on the input.",
                               blind.front()));
    }

    void findDisputedDivisor()
    {
        if (pool_ == nullptr || pool_->function != ops::PoolFunction::Average)
            return;
        const bool counts = placed_.window.border != Border::Ignore;
        if (counts &&
            std::ranges::any_of(placed_.resolved, [](const auto& axis) { return axis && axis->overhang > 0; }))
            report(Warning, "average-divisor",
                   "It counts its padding, and rounding up lets its last window reach past that. PyTorch and ONNX's "
                   "specification leave those cells out of the divisor, but some runtimes, onnxruntime before opset 19 "
                   "among them, count them.");
        else if (padsItself())
            report(Note, "average-divisor",
                   counts ? "Its averages at the border count the padding, as PyTorch's do by default. TensorFlow and "
                            "Keras never count it."
                          : "Its averages at the border leave the padding out, as TensorFlow's do. PyTorch counts it "
                            "unless count_include_pad is False.");
    }

    const Analysis& analysis_;
    const Graph& graph_;
    const Node& node_;
    const PlacedWindow& placed_;
    const ops::Pool* pool_;
    std::vector<Finding>& findings_;
    const Node* pad_ = nullptr;
    std::optional<Padding> added_;
};

} // namespace

void inspectWindow(const Analysis& analysis, const Node& node, const PlacedWindow& placed,
                   std::vector<Finding>& findings)
{
    WindowInspection(analysis, node, placed, findings).run();
}

} // namespace axiscope
