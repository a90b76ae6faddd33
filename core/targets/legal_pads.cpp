#include "core/targets/legal_pads.h"

#include "core/ir/low_bit_types.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"

#include <cmath>

namespace axiscope {
namespace {

Dims negated(Dims amounts)
{
    std::ranges::transform(amounts, amounts.begin(), std::negate());
    return amounts;
}

/// Pads one axis with the input's own cells. They count from the nearer end, so that the extent may be open.
class BorderCells {
public:
    BorderCells(const Term& x, size_t axis, Border border)
        : x_(x), axis_(axis), border_(border), extent_(isFixed() ? x.shape()[axis].number() : anyExtent)
    {
        if (extent_ < 1)
            fail("Axis {} has no cell left that its padding could repeat.", axis);
    }

    Term padded(int64_t before, int64_t after, bool gathers)
    {
        const auto add = gathers ? &BorderCells::addGather : &BorderCells::addSlices;
        if (gathers && isFixed()) {
            addGather(-before, extent_ + after);
            return parts_.front();
        }
        (this->*add)(-before, 0);
        parts_.push_back(x_);
        (this->*add)(extent_, extent_ + after);
        return concatenated(parts_, static_cast<int64_t>(axis_));
    }

private:
    bool isFixed() const { return x_.shape()[axis_].isNumber(); }
    int64_t sourceAt(int64_t position) const { return borderSource(position, extent_, border_).value(); }

    void addGather(int64_t from, int64_t to)
    {
        Dims indices;
        for (; from < to; ++from)
            indices.push_back(sourceAt(from) - (isFixed() || sourceAt(from) < extent_ / 2 ? 0 : extent_));
        if (!indices.empty())
            parts_.push_back(x_.gathered(static_cast<int64_t>(axis_), x_.list(indices)));
    }

    void addSlices(int64_t from, int64_t to)
    {
        constexpr size_t mostSlices = 512;
        while (from < to) {
            const int64_t first = sourceAt(from++);
            int64_t end = first + 1;
            for (; from < to && sourceAt(from) == end; ++from)
                ++end;
            Dims before(x_.rank(), 0);
            Dims after = before;
            const bool isEarly = first < extent_ / 2;
            before[axis_] = isEarly ? first : first - extent_;
            after[axis_] = isEarly ? -end : extent_ - end;
            Term& slice = slices_[{first, end}];
            parts_.push_back(slice ? slice : slice = cropped(x_, before, after));
            if (parts_.size() > mostSlices)
                throw Diagnostic(fmt::format("This border would take more than {} slices.", mostSlices),
                                 "Use less padding.");
        }
    }

    Term x_;
    size_t axis_;
    Border border_;
    int64_t extent_;
    Terms parts_;
    std::map<std::pair<int64_t, int64_t>, Term> slices_;
};

} // namespace

std::pair<Padding, Padding> splitPadding(const Padding& padding)
{
    Padding cut{padding.before, padding.after};
    Padding added = padding;
    for (size_t axis = 0; axis < cut.before.size(); ++axis) {
        added.before[axis] -= cut.before[axis] = std::min<int64_t>(cut.before[axis], 0);
        added.after[axis] -= cut.after[axis] = std::min<int64_t>(cut.after[axis], 0);
    }
    return {cut, added};
}

bool acceptsPadding(const Padding& padding, const Shape& shape, const WindowSupport& support)
{
    return std::ranges::all_of(sequence(0, shape.size()),
                               [&](size_t axis) {
                                   const auto [least, most] = std::minmax(padding.before[axis], padding.after[axis]);
                                   // Frameworks mirror or wrap only once, and disagree on whether they crop first.
                                   const Extent kept = shape[axis] + std::min<int64_t>(least, 0);
                                   const bool isDisputed = (least < 0 && padding.border == Border::Wrap) ||
                                                           (kept.isNumber() && most >= kept.number());
                                   return (least >= 0 || support.crops) &&
                                          (most <= 0 || padding.border < Border::Reflect || !isDisputed);
                               }) &&
           support.padsWith(padding.border);
}

Term legallyPadded(Term x, const Padding& padding, const WindowSupport& support)
{
    if (padding.isNone())
        return x;
    if (acceptsPadding(padding, x.info().shape.value_or(Shape(padding.before.size())), support))
        return addPad(x, padding);
    const auto [cut, added] = splitPadding(padding);
    x = support.crops ? x.padded(cut.before, cut.after) : cropped(x, negated(cut.before), negated(cut.after));
    if (!added.isNone() && acceptsPadding(added, x.shape(), support))
        return addPad(x, added);
    for (size_t axis = 0; axis < x.rank(); ++axis) {
        if (added.before[axis] > 0 || added.after[axis] > 0)
            x = BorderCells(x, axis, added.border).padded(added.before[axis], added.after[axis], support.gathers);
    }
    return x;
}

Term cropped(const Term& x, const Dims& before, const Dims& after, Dims steps)
{
    steps.resize(before.size(), 1);
    if (Padding{before, after}.isNone() && steps == Dims(steps.size(), 1))
        return x;
    Dims ends;
    for (const int64_t cells : after)
        ends.push_back(cells == 0 ? openEnd : -cells);
    const auto list = [&](const Dims& values, const char* role) {
        return x.patch().constant(Tensor::list(values), role);
    };
    return x.then(ops::Slice(), {list(before, "starts"), list(ends, "ends"), list(sequence(0, before.size()), "axes"),
                                 list(steps, "steps")});
}

Term addPad(const Term& x, const Padding& padding)
{
    Patch& patch = x.patch();
    Dims pads = padding.before;
    pads.insert(pads.end(), padding.after.begin(), padding.after.end());
    std::vector<Operand> operands{patch.constant(Tensor::list(pads), "pads")};
    if (padding.border == Border::Constant && padding.value != 0) {
        if (!isComputable(x.info().type))
            fail("The type of its input is unknown, so the padding can't be given a value.");
        operands.emplace_back(patch.constant(Tensor::scalar(x.type(), padding.value), "fill"));
    }
    return x.then(ops::Pad{padding.border}, operands);
}

double lowestOf(ElementType type)
{
    return isInteger(type) ? limitsOf(type).first : -HUGE_VAL;
}

} // namespace axiscope
