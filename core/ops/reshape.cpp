#include "core/ops/reshape.h"

#include "core/ops/binary.h"
#include "core/ops/elementwise.h"

namespace axiscope::ops {
namespace {

/// Ties a run of input axes to the run of output axes that holds the same elements.
void tieRuns(AxisMap& map, const std::vector<size_t>& from, const std::vector<size_t>& to)
{
    if (from.size() == 1 && to.size() == 1)
        map.link(Port::in(0), from[0], Port::out(), to[0]);
    else if (!from.empty() && !to.empty())
        map.regroup(from, to);
}

/// The axes from `position` on that have the extent 1; moves past them.
std::vector<size_t> takeOnes(const Shape& shape, size_t& position)
{
    std::vector<size_t> ones;
    while (position < shape.size() && shape[position] == 1)
        ones.push_back(position++);
    return ones;
}

/// The shortest runs from `i` and `j` with equal products, as their ends.
std::optional<std::pair<size_t, size_t>> matchingRuns(const Shape& from, size_t i, const Shape& to, size_t j)
{
    Extent taken(1);
    for (size_t endFrom = i; endFrom < from.size(); ++endFrom) {
        taken = taken * from[endFrom];
        Extent given(1);
        for (size_t endTo = j; endTo < to.size(); ++endTo) {
            given = given * to[endTo];
            if (taken.isSameAs(given))
                return std::pair(endFrom + 1, endTo + 1);
        }
    }
    return std::nullopt;
}

std::vector<size_t> longerThanOne(const Shape& shape, size_t first, size_t end)
{
    std::vector<size_t> positions;
    for (size_t i = first; i < end; ++i) {
        if (shape[i] != 1)
            positions.push_back(i);
    }
    return positions;
}

void tieReshaped(AxisMap& map, const Shape& from, const Shape& to, size_t i, size_t j)
{
    while (true) {
        const bool atStart = i == 0 && j == 0;
        const std::vector<size_t> onesFrom = takeOnes(from, i);
        const std::vector<size_t> onesTo = takeOnes(to, j);
        // Which of several extents of 1 is which can't be seen, but models keep their leading axis in place.
        const size_t sure = onesFrom.size() == onesTo.size() ? onesFrom.size() : (atStart ? 1 : 0);
        for (size_t k = 0; k < std::min({sure, onesFrom.size(), onesTo.size()}); ++k)
            map.link(Port::in(0), onesFrom[k], Port::out(), onesTo[k]);
        const auto ends = matchingRuns(from, i, to, j);
        if (!ends)
            return;
        tieRuns(map, longerThanOne(from, i, ends->first), longerThanOne(to, j, ends->second));
        std::tie(i, j) = *ends;
    }
}

/// What a computed extent of a reshape's target comes to, since 0 there means `copied`, and -1 what is left. `rest` is
/// the product of the target's other extents, and `count` that of the input's.
Extent computedExtent(const Extent& stated, const Extent& copied, const Extent& rest, const Extent& count)
{
    if (stated.isAtLeast(copied == 0 ? 0 : 1))
        return stated;
    const auto inCase = [](std::span<const ExtentFormula> all) {
        const ExtentFormula& own = all[0];
        if (ExtentFormula(-1).isAtLeast(own))
            return all[2].isAtLeast(1) ? floorDiv(all[3], all[2]) : ExtentFormula::unknown();
        // Copying would give elements to an input that has none, and so fail.
        const bool cannotCopy = all[2].isAtLeast(1) && all[3].isSameAs(own * all[2]);
        return own == all[1] || cannotCopy ? own : own + (1 - minimum(own, 1)) * all[1];
    };
    return Extent::byCases({stated, copied, rest, count}, inCase).shownAs(stated.shown() == 0 ? copied : stated);
}

size_t flattenPosition(int64_t axis, size_t rank)
{
    return axis == static_cast<int64_t>(rank) ? rank : axisPosition(axis, rank);
}

/// Empty where it depends on values that are not known.
std::optional<std::vector<size_t>> squeezedPositions(const Operands& in)
{
    const Shape& input = in.shape(0);
    if (in.has(1)) {
        const auto axes = in[1].integers();
        return axes ? std::optional(axisPositions(*axes, input.size())) : std::nullopt;
    }
    std::vector<size_t> positions;
    for (size_t i = 0; i < input.size(); ++i) {
        if (input[i].shown() == 1)
            positions.push_back(i);
        else if (!input[i].differsFrom(1))
            return std::nullopt;
    }
    return positions;
}

/// A shape of unknown extents, with as many axes more or fewer as input 1 has values.
MaybeShape withRankChanged(const Operands& in, int64_t sign)
{
    const auto axes = in.has(1) ? in[1].extents() : std::nullopt;
    if (!axes)
        return std::nullopt;
    const int64_t rank = std::ssize(in.shape(0)) + sign * std::ssize(*axes);
    if (rank < 0)
        fail("There are more axes to drop than the input has.");
    return Shape(static_cast<size_t>(rank));
}

Shape selectedExtents(const ShapeOf& op, const Shape& shape)
{
    const int64_t rank = std::ssize(shape);
    const auto clamped = [&](int64_t position) {
        return std::clamp<int64_t>(position < 0 ? position + rank : position, 0, rank);
    };
    return {shape.begin() + clamped(op.start), shape.begin() + std::max(clamped(op.start), clamped(op.end))};
}

} // namespace

void linkRemaining(AxisMap& map, Port longer, Port shorter, const std::vector<size_t>& removed)
{
    size_t next = 0;
    for (size_t i = 0; i < map.rank(longer); ++i) {
        if (std::ranges::find(removed, i) == removed.end())
            map.link(longer, i, shorter, next++);
    }
}

Shape withoutPositions(const Shape& shape, const std::vector<size_t>& removed)
{
    Shape rest;
    for (size_t i = 0; i < shape.size(); ++i) {
        if (std::ranges::find(removed, i) == removed.end())
            rest.push_back(shape[i]);
    }
    return rest;
}

MaybeShape Reshape::outputShape(const Operands& in) const
{
    MaybeShape target = in[1].extents();
    if (!target)
        return std::nullopt;
    const std::string asked = toString(*target);
    const MaybeShape& input = in[0].shape;
    if (std::ranges::count(*target, -1) > 1)
        fail("Only one extent of the target shape {} may be -1.", asked);
    const Shape stated = *target;
    const auto inputExtent = [&](size_t i) { return input ? (*input)[i] : Extent::unknown(); };
    std::vector<size_t> open;
    for (size_t i = 0; i < target->size(); ++i) {
        Extent& extent = (*target)[i];
        if (extent == 0 && !literalZero) {
            if (input && i >= input->size())
                fail("The target shape {} copies axis {}, which the input doesn't have.", asked, i);
            extent = inputExtent(i);
        }
        if (extent.shown() == -1 || !extent.isKnown()) {
            extent = Extent::unknown();
            open.push_back(i);
        }
    }
    const Extent count = in[0].count();
    const Shape uncopied = *target;
    for (size_t i = 0; i < stated.size(); ++i) {
        const bool inInput = !input || i < input->size();
        if (uncopied[i].isKnown() && !stated[i].isNumber() && !(inInput && stated[i] == inputExtent(i)))
            (*target)[i] = computedExtent(stated[i], inInput && !literalZero ? inputExtent(i) : 0,
                                          product(withoutPositions(uncopied, {i})), count);
    }
    if (open.size() == 1) {
        const Extent rest = product(withoutPositions(*target, open));
        Extent& left = (*target)[open[0]];
        left = floorDiv(count, rest);
        // Beside an empty axis, -1 fails, while an extent that we merely don't know may be anything.
        if (stated[open[0]] != -1)
            left = Extent::byCases({left, rest}, [](auto both) { return both[1] == 0 ? ExtentFormula() : both[0]; });
    }
    if (count.differsFrom(product(shownShape(*target))))
        throw Diagnostic(fmt::format("The input ({}) has {} elements, which don't fill the target shape {}.",
                                     toString(*input), count.toString(), asked),
                         "The target shape was fixed for another input size: change one of them.");
    return target;
}

void Reshape::axes(AxisMap& map, const Operands& in)
{
    map.shapeLike(1);
    if (const Shape* output = map.shape(Port::out()))
        tieReshaped(map, shownShape(in.shape(0)), shownShape(*output), 0, 0);
}

Shape Flatten::outputShape(const Operands& in) const
{
    if (!in[0].shape)
        return Shape(2);
    const std::span<const Extent> input = in.shape(0);
    const size_t position = flattenPosition(axis, input.size());
    return {product(input.first(position)), product(input.subspan(position))};
}

void Flatten::axes(AxisMap& map, const Operands& in) const
{
    const Shape input = shownShape(in.shape(0));
    const size_t position = flattenPosition(axis, input.size());
    for (const auto& [first, end, target] : {std::tuple(size_t{0}, position, size_t{0}), {position, input.size(), 1}})
        tieRuns(map, end == first + 1 ? std::vector{first} : longerThanOne(input, first, end), {target});
}

MaybeShape Squeeze::outputShape(const Operands& in)
{
    const auto positions = squeezedPositions(in);
    if (!positions)
        return withRankChanged(in, -1);
    for (const size_t position : *positions) {
        if (in.shape(0)[position].differsFrom(1))
            fail("Axis {} of {} can't be dropped: its extent is not 1.", position, toString(in.shape(0)));
    }
    Shape rest = withoutPositions(in.shape(0), *positions);
    if (in.has(1))
        return rest;
    // Where an empty tensor changes which extents are 1, other axes go, and nothing is known of those that stay.
    for (const Extent& extent : in.shape(0)) {
        const Extent isOne = Binary{Binary::Function::Equal}.combine(extent, 1);
        const Extent isAsShown = Binary{Binary::Function::Equal}.combine(isOne, isOne.shown());
        for (Extent& kept : rest)
            kept = chosenExtent(isAsShown, kept, Extent::unknown());
    }
    return rest;
}

void Squeeze::axes(AxisMap& map, const Operands& in)
{
    if (const auto positions = squeezedPositions(in))
        linkRemaining(map, Port::in(0), Port::out(), *positions);
}

MaybeShape Unsqueeze::outputShape(const Operands& in)
{
    const auto axes = in[1].integers();
    if (!axes)
        return withRankChanged(in, 1);
    Shape shape = in.shape(0);
    std::vector<size_t> positions = axisPositions(*axes, shape.size() + axes->size());
    std::ranges::sort(positions);
    for (const size_t position : positions)
        shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(position), 1);
    return shape;
}

void Unsqueeze::axes(AxisMap& map, const Operands& in)
{
    if (const auto axes = in[1].integers())
        linkRemaining(map, Port::out(), Port::in(0), axisPositions(*axes, in.rank(0) + axes->size()));
}

Shape ShapeOf::outputShape(const Operands& in) const
{
    return {in[0].shape ? Extent(std::ssize(selectedExtents(*this, in.shape(0)))) : Extent::unknown()};
}

void ShapeOf::axes(AxisMap& map, const Operands& in) const
{
    if (selectedExtents(*this, in.shape(0)).size() == in.rank(0))
        map.measure();
}

std::optional<Shape> ShapeOf::elements(const Operands& in, const Dims& /*output*/) const
{
    return selectedExtents(*this, in.shape(0));
}

Tensor ShapeOf::evaluate(const Evaluation& call) const
{
    return Tensor::list(toDims(selectedExtents(*this, call.operands.shape(0))).value());
}

} // namespace axiscope::ops
