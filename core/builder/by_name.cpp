#include "core/builder/by_name.h"

#include "core/ops/kernels/strided.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/slice.h"

namespace axiscope {
namespace {

const Shape& shapeOf(const Patch& patch, const Named& value)
{
    const MaybeShape& shape = patch.info(value.id).shape;
    if (!shape || shape->size() != value.order.size())
        fail("The order {} doesn't fit the variable's rank.", value.order.toString());
    return *shape;
}

VariableId withAxes(Patch& patch, const Operator& op, VariableId value, const Dims& axes)
{
    return axes.empty() ? value : patch.add(op, {value, patch.constant(Tensor::list(axes))});
}

/// The names of `order` that `other` has too, and the positions of the rest.
std::pair<Order, Dims> sharedWith(const Order& order, const Order& other)
{
    std::vector<std::string> shared;
    Dims rest;
    for (size_t i = 0; i < order.size(); ++i) {
        if (other.find(order[i]))
            shared.push_back(order[i]);
        else
            rest.push_back(static_cast<int64_t>(i));
    }
    return {Order(shared), rest};
}

} // namespace

Named changeOrder(Patch& patch, const Named& value, const Order& order)
{
    const Shape shape = shapeOf(patch, value);
    const auto [kept, dropped] = sharedWith(value.order, order);
    const auto [target, added] = sharedWith(order, value.order);
    for (const int64_t position : dropped) {
        if (shape[position] != 1)
            fail("The axis {} can't be dropped: its extent is {}.", value.order[position], shape[position].toString());
    }
    const Dims from = kept.permutationTo(target);
    if (order == value.order)
        return value;
    if (const Variable& variable = patch.variable(value.id); variable.isConstant) {
        const auto dimsIn = [&](const Order& wanted) {
            Dims dims;
            for (const std::string& name : wanted.names())
                dims.push_back(value.order.find(name) ? shape[value.order.position(name)].number() : 1);
            return dims;
        };
        return {
            patch.constant(kernels::permute(variable.info.value.reshaped(dimsIn(kept)), from).reshaped(dimsIn(order)),
                           variable.name),
            order};
    }
    VariableId result = withAxes(patch, ops::Squeeze(), value.id, dropped);
    if (!std::ranges::is_sorted(from))
        result = patch.add(ops::Transpose{from}, {result});
    return {withAxes(patch, ops::Unsqueeze(), result, added), order};
}

Named combineAxes(Patch& patch, const Named& value, const std::vector<std::string>& axes, const std::string& name)
{
    std::vector<std::string> adjacent;
    std::vector<std::string> joined;
    for (const std::string& axis : value.order.names()) {
        if (!axes.empty() && axis == axes.front()) {
            std::ranges::copy(axes, std::back_inserter(adjacent));
            joined.push_back(name);
        } else if (std::ranges::count(axes, axis) == 0) {
            adjacent.push_back(axis);
            joined.push_back(axis);
        }
    }
    value.order.permutationTo(Order(adjacent));
    const auto first = static_cast<int64_t>(Order(joined).position(name));
    const VariableId moved = changeOrder(patch, value, Order(adjacent)).id;
    // 0 keeps a leading extent, whatever it is. The trailing ones are read from the shape if they are symbolic.
    Dims leading(static_cast<size_t>(first), 0);
    leading.push_back(-1);
    const Shape shape = shapeOf(patch, {moved, Order(adjacent)});
    const int64_t end = first + std::ssize(axes);
    const auto trailing = toDims(Shape(shape.begin() + end, shape.end()));
    if (trailing)
        std::ranges::copy(*trailing, std::back_inserter(leading));
    VariableId target = patch.constant(Tensor::list(leading));
    if (!trailing)
        target = patch.add(ops::Concat{0}, {target, patch.add(ops::ShapeOf{end}, {moved})});
    return {patch.add(ops::Reshape(), {moved, target}), Order(joined)};
}

Named addAxis(Patch& patch, const Named& value, const std::string& name, size_t position)
{
    std::vector<std::string> names = value.order.names();
    names.insert(names.begin() +
                     static_cast<std::ptrdiff_t>(axisPosition(static_cast<int64_t>(position), names.size() + 1)),
                 name);
    return changeOrder(patch, value, Order(names));
}

Named combine(Patch& patch, ops::Binary::Function function, const Named& a, const Named& b)
{
    const bool bHoldsA = sharedWith(a.order, b.order).second.empty() && b.order.size() > a.order.size();
    std::vector<std::string> names = bHoldsA ? b.order.names() : a.order.names();
    for (const int64_t position : sharedWith(b.order, Order(names)).second)
        names.push_back(b.order[position]);
    const auto aligned = [&](const Named& operand) {
        // Positional broadcasting supplies the leading axes by itself.
        const auto first =
            std::ranges::find_if(names, [&](const std::string& axis) { return operand.order.find(axis).has_value(); });
        return changeOrder(patch, operand, Order({first, names.end()})).id;
    };
    return {patch.add(ops::Binary{function}, {aligned(a), aligned(b)}), Order(names)};
}

VariableId subscript(Patch& patch, VariableId value, const std::vector<Subscript>& items)
{
    using Kind = Subscript::Kind;
    constexpr int64_t beyond = std::numeric_limits<int64_t>::max();
    const MaybeShape shape = patch.info(value).shape;
    const auto consuming = std::ranges::count_if(items, [](const Subscript& item) { return item.kind <= Kind::Index; });
    if (!shape || consuming > std::ssize(*shape) || std::ranges::count(items, Kind::Ellipsis, &Subscript::kind) > 1)
        fail("A subscript has at most one ellipsis, and no more items than the variable has axes.");
    std::array<Dims, 4> bounds; // Starts, ends, axes and steps.
    Dims dropped;
    Dims added;
    int64_t axis = 0;
    for (const Subscript& item : items) {
        if (item.kind == Kind::Ellipsis) {
            axis += std::ssize(*shape) - consuming;
        } else if (item.kind == Kind::NewAxis) {
            added.push_back(axis - std::ssize(dropped) + std::ssize(added));
        } else {
            const int64_t start = item.start.value_or(item.step > 0 ? 0 : -1);
            int64_t end = item.end.value_or(item.step > 0 ? beyond : -beyond);
            if (item.kind == Kind::Index) {
                end = start == -1 ? beyond : start + 1;
                dropped.push_back(axis);
                if (Extent(start < 0 ? -start - 1 : start).isAtLeast((*shape)[axis]))
                    fail("The index {} is outside an axis of extent {}.", start, (*shape)[axis].toString());
            }
            const std::array entry{start, end, axis++, item.step};
            for (size_t i = 0; i < entry.size() && (start != 0 || end != beyond || item.step != 1); ++i)
                bounds[i].push_back(entry[i]);
        }
    }
    VariableIds operands{value};
    for (size_t i = 0; i < bounds.size() && !bounds[0].empty(); ++i)
        operands.push_back(patch.constant(Tensor::list(bounds[i])));
    const VariableId sliced = bounds[0].empty() ? value : patch.add(ops::Slice(), operands);
    return withAxes(patch, ops::Unsqueeze(), withAxes(patch, ops::Squeeze(), sliced, dropped), added);
}

Named slice(Patch& patch, const Named& value, const std::map<std::string, Subscript>& items)
{
    std::vector<Subscript> positional(shapeOf(patch, value).size());
    std::vector<std::string> names = value.order.names();
    for (const auto& [name, item] : items) {
        if (item.kind == Subscript::Kind::NewAxis && !value.order.find(name)) {
            positional.push_back(item);
            names.push_back(name);
            continue;
        }
        if (item.kind > Subscript::Kind::Index)
            fail("The axis {} takes a range or an index.", name);
        positional[value.order.position(name)] = item;
        if (item.kind == Subscript::Kind::Index)
            std::erase(names, name);
    }
    return {subscript(patch, value.id, positional), Order(names)};
}

} // namespace axiscope
