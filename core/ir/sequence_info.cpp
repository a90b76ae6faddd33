#include "core/ir/sequence_info.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

Shape changedTotals(Shape totals, const TensorInfo& item, int64_t sign)
{
    if (item.rank() != totals.size())
        return {};
    for (size_t i = 0; i < totals.size(); ++i)
        totals[i] = totals[i] + sign * (*item.shape)[i];
    return totals;
}

std::optional<size_t> knownPosition(const Extent& position, const Extent& length, int64_t sparePlaces)
{
    if (!position.isNumber() || !length.isNumber())
        return std::nullopt;
    return itemPosition(position.number(), length.number(), length.number() + sparePlaces);
}

} // namespace

size_t itemPosition(int64_t position, int64_t length, int64_t places)
{
    if (position < -length || position >= places)
        fail("A sequence of {} has no position {}.", counted(static_cast<size_t>(length), "item"), position);
    return static_cast<size_t>(position < 0 ? position + length : position);
}

const SequenceInfo& SequenceInfo::of(const TensorInfo& sequence)
{
    static const SequenceInfo unknown;
    return sequence.items ? *sequence.items : unknown;
}

TensorInfo SequenceInfo::asInfo(ElementType type) const
{
    return {.type = type, .items = std::make_shared<const SequenceInfo>(*this)};
}

TensorInfo SequenceInfo::at(const Extent& position) const
{
    if (const auto known = knownPosition(position, length, 0); known && !each.empty())
        return each[*known];
    TensorInfo item = common;
    if (cut && position.isNumber()) {
        const Extent before = (position.number() < 0 ? length + position : position) * cut->size;
        (*item.shape)[cut->axis] = minimum(cut->size, totals[cut->axis] - before);
    }
    return item;
}

void SequenceInfo::insert(const Extent& position, const TensorInfo& item)
{
    const auto known = knownPosition(position, length, 1);
    if (known && length == std::ssize(each) && std::ssize(each) < largestTrackedCount)
        each.insert(each.begin() + static_cast<std::ptrdiff_t>(*known), item);
    else
        each.clear();
    totals = length == 0 ? item.shape.value_or(Shape()) : changedTotals(totals, item, 1);
    common = length == 0 ? item.withoutValues() : common.commonWith(item);
    length = length + 1;
    cut.reset();
}

void SequenceInfo::erase(const Extent& position)
{
    totals = changedTotals(totals, at(position), -1);
    if (const auto known = knownPosition(position, length, 0); known && !each.empty())
        each.erase(each.begin() + static_cast<std::ptrdiff_t>(*known));
    else
        each.clear();
    length = length == 0 ? Extent() : length - 1;
    cut.reset();
}

SequenceInfo SequenceInfo::commonWith(const SequenceInfo& other) const
{
    SequenceInfo both{length == other.length ? length : Extent()};
    // Whatever is said of no items is true.
    both.common = length == 0 ? other.common : other.length == 0 ? common : common.commonWith(other.common);
    return both;
}

bool haveSameShape(const TensorInfo& a, const TensorInfo& b)
{
    if (!a.items || !b.items)
        return a.shape == b.shape && a.items == b.items;
    return a.items->length == b.items->length && haveSameShape(a.items->common, b.items->common);
}

bool isShapeKnown(const TensorInfo& info)
{
    if (!info.items)
        return info.shape && std::ranges::all_of(*info.shape, &Extent::isKnown);
    const SequenceInfo& items = *info.items;
    return items.length.isKnown() &&
           (items.each.empty() ? isShapeKnown(items.common) : std::ranges::all_of(items.each, isShapeKnown));
}

} // namespace axiscope
