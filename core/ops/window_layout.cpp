#include "core/ops/window_layout.h"

#include "core/ops/kernels/strided.h"
#include "core/support/text.h"

namespace axiscope::ops {
namespace {

/// Calls `settle(placed, axis)` for every axis; one that it refuses stays unresolved.
template <class Settle>
PlacedWindow place(const Window& window, const Order& order, const MaybeShape& data, const Settle& settle)
{
    const WindowLayout layout(order, window);
    PlacedWindow placed{window, layout.spatialNames(), Shape(window.rank()), Shape(window.rank()), false, {}, {}};
    placed.resolved.resize(window.rank());
    if (data && data->size() == order.size()) {
        const Shape standard = layout.standard(*data, "input");
        placed.input.assign(standard.begin() + 2, standard.end());
    }
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        try {
            settle(placed, axis);
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // The shape rule reports it. The window is still shown, so that it can be mended.
        }
    }
    return placed;
}

} // namespace

WindowLayout::WindowLayout(const Order& order, const Window& window, const std::string& first,
                           const std::string& second)
    : order_(order), spatial_(order.spatialNames(first, second))
{
    window.validate();
    if (window.rank() == 0 || order.size() != window.rank() + 2)
        fail("A window of {} doesn't fit the order {}.", counted(window.rank(), "dimension"), order.toString());
    std::vector<std::string> names = spatial_;
    names.insert(names.begin(), {first, second});
    const Order standard(std::move(names));
    forth_ = order.permutationTo(standard);
    back_ = standard.permutationTo(order);
}

Shape WindowLayout::standard(const Shape& shape, std::string_view role) const
{
    if (shape.size() != order_.size())
        fail("The {} must have the axes {}, but the shape is {}.", role, order_.toString(), toString(shape));
    return permuted(shape, forth_);
}

Tensor WindowLayout::standard(const Tensor& tensor) const
{
    return kernels::permute(tensor, forth_);
}

Tensor WindowLayout::restored(const Tensor& standard) const
{
    return kernels::permute(standard, back_);
}

Shape slidShape(const Window& window, const Shape& input, const Extent& channels)
{
    Shape shape{input[0], channels};
    for (size_t axis = 0; axis < window.rank(); ++axis)
        shape.push_back(window.outputExtent(axis, input[axis + 2]));
    return shape;
}

PlacedWindow placeWindow(const Window& window, const Order& order, const MaybeShape& data)
{
    return place(window, order, data, [&](PlacedWindow& placed, size_t axis) {
        placed.output[axis] = window.outputExtent(axis, placed.input[axis]);
        if (placed.input[axis].isNumber())
            placed.resolved[axis] = window.resolve(axis, placed.input[axis].number());
    });
}

Extent TransposedTarget::extent(const Window& window, size_t axis, const Extent& input) const
{
    if ((!extra.empty() && extra.size() != window.rank()) || (wanted && wanted->size() != window.rank()))
        fail("The output's padding or shape must have {}, like the window.", counted(window.rank(), "number"));
    return wanted ? (*wanted)[axis] : window.transposedExtent(axis, input, extra.empty() ? 0 : extra[axis]);
}

Shape transposedShape(const Window& window, const Shape& input, const Extent& channels, const TransposedTarget& target)
{
    Shape shape{input[0], channels};
    for (size_t axis = 0; axis < window.rank(); ++axis)
        shape.push_back(target.extent(window, axis, input[axis + 2]));
    return shape;
}

PlacedWindow placeTransposed(const Window& window, const Order& order, const MaybeShape& data,
                             const TransposedTarget& target)
{
    Dims extra = target.extra;
    extra.resize(window.rank(), 0);
    PlacedWindow result = place(window, order, data, [&](PlacedWindow& placed, size_t axis) {
        const Extent output = placed.output[axis] = target.extent(window, axis, placed.input[axis]);
        if (placed.input[axis].isNumber() && output.isNumber())
            placed.resolved[axis] =
                window.resolveTransposed(axis, placed.input[axis].number(), extra[axis],
                                         target.wanted ? std::optional(output.number()) : std::nullopt);
    });
    result.transposed = true;
    result.extra = std::move(extra);
    return result;
}

} // namespace axiscope::ops
