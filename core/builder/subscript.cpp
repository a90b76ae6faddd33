#include "core/builder/subscript.h"

#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

Extent boundOf(const Term& list)
{
    const Shape items = list.info().extents().value_or(Shape());
    return items.size() == 1 ? items.front() : Extent::unknown();
}

/// Collects the ranges of several axes, so that one node takes them all.
class AxisRanges {
public:
    explicit AxisRanges(Term x) : x_(std::move(x)) {}

    void addRange(int64_t axis, Term start, Term end, int64_t step)
    {
        if (step == 1 && !end && (!start || boundOf(start) == 0))
            return;
        start = start ? start : x_.list({step > 0 ? 0 : -1});
        end = end ? end : x_.list({step > 0 ? openEnd : -openEnd});
        // Going backwards from before the first cell takes nothing, where a canonical slice would take that cell.
        if (step < 0 && !boundOf(start).isAtLeast(-1) && !(x_.shape()[axis] + boundOf(start)).isAtLeast(0))
            end = (start + x_.extent(axis)).binary(ops::Binary::Function::Less, 0).choose(0, end);
        starts_.push_back(start);
        ends_.push_back(end);
        axes_.push_back(axis);
        steps_.push_back(step);
    }

    void addIndex(int64_t axis, int64_t index)
    {
        if (Extent(index < 0 ? -(index + 1) : index).isAtLeast(x_.shape()[axis]))
            fail("The index {} is outside an axis of extent {}.", index, x_.shape()[axis].toString());
        addRange(axis, x_.list({index}), x_.list({index == -1 || index == openEnd ? openEnd : index + 1}), 1);
    }

    Term taken() const
    {
        if (axes_.empty())
            return x_;
        return x_.then(ops::Slice(), {joined(x_.patch(), starts_), joined(x_.patch(), ends_), axes_,
                                      steps_ == Dims(steps_.size(), 1) ? Term() : x_.list(steps_)});
    }

private:
    Term x_;
    Terms starts_;
    Terms ends_;
    Dims axes_;
    Dims steps_;
};

} // namespace

std::optional<Subscript> Subscript::parse(std::string_view text)
{
    if (text == "None" || text == "...")
        return text == "None" ? newAxis() : ellipsis();
    if (const auto position = parseInteger(text))
        return index(*position);
    std::vector<std::string> bounds = split(text, ':');
    const auto isBound = [](const std::string& bound) { return bound.empty() || parseInteger(bound); };
    if (text.find(':') == std::string_view::npos || bounds.size() > 3 || !std::ranges::all_of(bounds, isBound))
        return std::nullopt;
    bounds.resize(3);
    return range(parseInteger(bounds[0]), parseInteger(bounds[1]), parseInteger(bounds[2]).value_or(1));
}

Subscript Subscript::range(std::optional<int64_t> start, std::optional<int64_t> end, int64_t step)
{
    return {Kind::Range, start ? Tensor::list({*start}) : Tensor(), end ? Tensor::list({*end}) : Tensor(), step};
}

Term subscript(const Term& x, const std::vector<Subscript>& items)
{
    using Kind = Subscript::Kind;
    const int64_t rank = std::ssize(x.shape());
    const auto consuming = std::ranges::count_if(items, [](const Subscript& item) { return item.kind <= Kind::Index; });
    if (std::ranges::count(items, Kind::Ellipsis, &Subscript::kind) > 1)
        fail("It has more than one ellipsis.");
    if (consuming > rank)
        fail("It has {}, but its input has the shape {}.", counted(static_cast<size_t>(consuming), "subscript"),
             toString(x.shape()));
    AxisRanges ranges(x);
    std::map<int64_t, Term> computedIndices;
    Dims dropped;
    Dims added;
    int64_t axis = 0;
    for (const Subscript& item : items) {
        const Term start = item.start.in(x.patch());
        if (item.kind == Kind::Ellipsis) {
            axis += rank - consuming;
        } else if (item.kind == Kind::NewAxis) {
            added.push_back(axis - std::ssize(dropped) + std::ssize(added));
        } else if (item.kind == Kind::Range) {
            ranges.addRange(axis++, start, item.end.in(x.patch()), item.step);
        } else {
            if (boundOf(start).isNumber())
                ranges.addIndex(axis, boundOf(start).number());
            else
                computedIndices[axis] = start;
            dropped.push_back(axis++);
        }
    }
    Term result = ranges.taken();
    for (const auto& [position, index] : computedIndices)
        result = result.gathered(position, index);
    return result.squeezed(dropped).unsqueezed(added);
}

Term subscript(const Term& x, int64_t axis, const Subscript& item)
{
    std::vector<Subscript> items(axisPosition(axis, x.rank()));
    items.push_back(item);
    return subscript(x, items);
}

} // namespace axiscope
