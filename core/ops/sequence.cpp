#include "core/ops/sequence.h"

#include "core/ops/elementwise.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::ops {
namespace {

constexpr int64_t mostSplitItems = 1'000'000;
/// A list of sizes up to this long gives each item its own shape.
constexpr int64_t mostDescribedItems = 4096;

const SequenceInfo& sequenceIn(const Operands& in)
{
    if (in[0].type != ElementType::Unknown && !holdsItems(in[0].type))
        fail("The first input must be a sequence, but is a tensor of {}.", nameOf(in[0].type));
    return SequenceInfo::of(in[0]);
}

const std::vector<Tensor>& itemsIn(const Evaluation& call)
{
    sequenceIn(call.operands);
    return call[0].items();
}

void requireItemType(ElementType item, ElementType others)
{
    if (item != others && item != ElementType::Unknown && others != ElementType::Unknown)
        fail("A sequence of {} can't hold an item of {}.", nameOf(others), nameOf(item));
}

void requireTensor(ElementType type)
{
    if (holdsItems(type))
        fail("The items of a sequence must be tensors.");
}

std::ptrdiff_t placeIn(const Evaluation& call, size_t index, int64_t fallback, int64_t sparePlaces)
{
    const int64_t length = std::ssize(itemsIn(call));
    requireScalar(call.operands, index, "position");
    const int64_t position = call.has(index) ? call[index].integers()[0] : fallback;
    return static_cast<std::ptrdiff_t>(itemPosition(position, length, length + sparePlaces));
}

TensorInfo onAxis(const Operator& op, const TensorInfo& x, int64_t axis)
{
    const TensorInfo axes = TensorInfo::of(Tensor::list({axis}));
    return op.infer({{&x, &axes}}).front();
}

/// Without the items one by one.
SequenceInfo splitOutline(const SplitToSequence& op, const Operands& in)
{
    requireTensor(in[0].type);
    SequenceInfo result{.common = {in[0].type}};
    if (!in[0].shape)
        return result;
    Shape item = in.shape(0);
    const size_t axis = axisPosition(op.axis, item.size());
    const Extent whole = std::exchange(item[axis], Extent());
    if (in.has(1) && in[1].rank() > 1U)
        fail("The sizes must be a scalar or a list, but have the shape {}.", toString(in.shape(1)));
    if (in.has(1) && in[1].rank() == 1U) {
        result.length = in[1].count();
    } else if (!in.has(1) || in[1].shape) {
        const Extent size = positionIn(in, 1, 1);
        if (size.isNumber() && size.number() < 1)
            fail("The size of the parts must be positive, but is {}.", size.number());
        result.length = ceilDiv(whole, size);
        if (whole.isSameAs(result.length * size))
            item[axis] = size;
        else
            result.cut = {axis, size};
    }
    for (size_t i = 0; i < item.size(); ++i)
        result.totals.push_back(i == axis ? whole : item[i] * result.length);
    if (!in.has(1) && !op.keepAxis) {
        item = withoutPositions(item, {axis});
        result.totals = withoutPositions(result.totals, {axis});
    }
    result.common.shape = std::move(item);
    return result;
}

/// The input "sizes" of a `Split` into the same items, whose number must be known.
TensorInfo splitSizes(const SequenceInfo& outline, const Operands& in)
{
    if (in.has(1) && in[1].rank() == 1U)
        return in[1];
    Shape sizes(static_cast<size_t>(outline.length.number()), positionIn(in, 1, 1));
    if (outline.cut)
        sizes.back() = (*outline.at(-1).shape)[outline.cut->axis];
    if (const auto numbers = toDims(sizes))
        return TensorInfo::of(Tensor::list(*numbers));
    return {ElementType::Int64, Shape{outline.length}, {}, sizes};
}

} // namespace

Extent positionIn(const Operands& in, size_t index, const Extent& fallback)
{
    if (!in.has(index))
        return fallback;
    requireScalar(in, index, "position");
    const auto values = in[index].extents();
    return values && values->size() == 1 ? values->front() : Extent::unknown();
}

TensorInfos MakeSequence::outputs(const Operands& in) const
{
    SequenceInfo result{0, {itemType}};
    for (size_t i = 0; i < in.size(); ++i) {
        requireItemType(in[i].type, result.common.type);
        if (!isOptional || in[i].type == ElementType::Optional)
            requireTensor(in[i].type);
        result.insert(result.length, in[i]);
    }
    return {result.asInfo(isOptional ? ElementType::Optional : ElementType::Sequence)};
}

Tensor MakeSequence::evaluate(const Evaluation& call) const
{
    return Tensor::ofItems(outputs(call.operands).front().type, call.inputs);
}

TensorInfos SplitToSequence::outputs(const Operands& in) const
{
    SequenceInfo result = splitOutline(*this, in);
    const int64_t count = result.length.isNumber() ? result.length.number() : 0;
    const bool isListed = in.has(1) && in[1].rank() == 1U;
    if (count < 1 || count > (isListed ? mostDescribedItems : largestTrackedCount))
        return {result.asInfo()};
    const TensorInfo sizes = splitSizes(result, in);
    result.each = Operator(Split{axis}).infer({{&in[0], &sizes}, static_cast<size_t>(count)});
    for (TensorInfo& item : result.each) {
        item = in.has(1) || keepAxis ? item : onAxis(Squeeze(), item, axis);
        result.common = &item == result.each.data() ? item.withoutValues() : result.common.commonWith(item);
    }
    return {result.asInfo()};
}

Tensor SplitToSequence::evaluate(const Evaluation& call) const
{
    if (call.has(1))
        requireComputable(call[1].type());
    const SequenceInfo outline = splitOutline(*this, call.operands);
    if (!outline.length.isNumber() || outline.length.number() > mostSplitItems)
        fail("The sizes must be whole numbers that give at most {} items.", withThousands(mostSplitItems));
    const auto count = static_cast<size_t>(outline.length.number());
    if (count == 0)
        return Tensor::ofItems(ElementType::Sequence, {});
    std::vector<Tensor> items =
        Operator(Split{axis}).evaluate({call[0], splitSizes(outline, call.operands).value}, count, call.progress);
    for (Tensor& item : items)
        item = call.has(1) || keepAxis ? item : item.reshaped(outline.common.dims().value());
    return Tensor::ofItems(ElementType::Sequence, std::move(items));
}

TensorInfos SequenceInsert::outputs(const Operands& in)
{
    SequenceInfo result = sequenceIn(in);
    requireTensor(in[1].type);
    requireItemType(in[1].type, result.common.type);
    result.insert(positionIn(in, 2, result.length), in[1]);
    return {result.asInfo()};
}

Tensor SequenceInsert::evaluate(const Evaluation& call)
{
    requireTensor(call[1].type());
    std::vector<Tensor> items = itemsIn(call);
    items.insert(items.begin() + placeIn(call, 2, std::ssize(items), 1), call[1]);
    return Tensor::ofItems(ElementType::Sequence, std::move(items));
}

TensorInfos SequenceErase::outputs(const Operands& in)
{
    SequenceInfo result = sequenceIn(in);
    result.erase(positionIn(in, 1, -1));
    return {result.asInfo()};
}

Tensor SequenceErase::evaluate(const Evaluation& call)
{
    std::vector<Tensor> items = itemsIn(call);
    items.erase(items.begin() + placeIn(call, 1, -1, 0));
    return Tensor::ofItems(ElementType::Sequence, std::move(items));
}

TensorInfos SequenceAt::outputs(const Operands& in)
{
    return {sequenceIn(in).at(positionIn(in, 1))};
}

Tensor SequenceAt::evaluate(const Evaluation& call)
{
    return *(itemsIn(call).begin() + placeIn(call, 1, 0, 0));
}

Shape SequenceLength::outputShape(const Operands& in)
{
    sequenceIn(in);
    return {};
}

std::optional<Shape> SequenceLength::elements(const Operands& in, const Dims& /*output*/)
{
    return Shape{sequenceIn(in).length};
}

Tensor SequenceLength::evaluate(const Evaluation& call)
{
    return Tensor::of<int64_t>({}, {std::ssize(itemsIn(call))});
}

TensorInfos ConcatSequence::outputs(const Operands& in) const
{
    const SequenceInfo& sequence = sequenceIn(in);
    if (sequence.length == 0)
        fail("The sequence is empty, so there is nothing to join.");
    TensorInfos parts = sequence.each.empty() ? TensorInfos{sequence.common} : sequence.each;
    Operands operands;
    for (TensorInfo& part : parts) {
        part = newAxis ? onAxis(Unsqueeze(), part, axis) : part;
        operands.inputs.push_back(&part);
    }
    TensorInfo result = Operator(Concat{axis}).infer(operands).front();
    if (result.shape && sequence.each.empty()) {
        const size_t position = axisPosition(axis, result.shape->size());
        Extent& extent = (*result.shape)[position];
        const bool hasTotal = !newAxis && position < sequence.totals.size() && sequence.totals[position].isKnown();
        extent = hasTotal ? sequence.totals[position] : extent * sequence.length;
        result = result.withoutValues();
    }
    return {result};
}

Tensor ConcatSequence::evaluate(const Evaluation& call) const
{
    std::vector<Tensor> parts = itemsIn(call);
    if (parts.empty())
        fail("The sequence is empty, so there is nothing to join.");
    for (Tensor& part : parts)
        part = newAxis ? Operator(Unsqueeze()).evaluate({part, Tensor::list({axis})}, 1).front() : part;
    return Operator(Concat{axis}).evaluate(parts, 1, call.progress).front();
}

TensorInfos SequenceMap::bodyInputs(const Operands& in, size_t /*body*/) const
{
    sequenceIn(in);
    TensorInfos infos;
    for (size_t i = 0; i < in.size(); ++i)
        infos.push_back(takesItemOf(i, in[i].type) ? SequenceInfo::of(in[i]).common : in[i]);
    return infos;
}

TensorInfos SequenceMap::outputs(const Operands& in) const
{
    if (in.bodyOutputs.empty() || in.bodyOutputs[0].size() < in.outputCount)
        fail("The node needs a body with {}.", counted(in.outputCount, "output"));
    Extent length = sequenceIn(in).length;
    for (size_t i = 1; i < in.size(); ++i) {
        if (takesItemOf(i, in[i].type))
            length = unify(length, SequenceInfo::of(in[i]).length, "The sequences' lengths");
    }
    TensorInfos infos;
    for (const TensorInfo& item : in.bodyOutputs[0]) {
        requireTensor(item.type);
        infos.push_back(SequenceInfo{length, item.withoutValues()}.asInfo());
    }
    return infos;
}

std::vector<Tensor> SequenceMap::evaluate(const Evaluation& call) const
{
    const size_t length = itemsIn(call).size();
    std::vector<std::vector<Tensor>> lists(call.outputs.size());
    for (size_t trip = 0; trip < length; ++trip) {
        call.progress.check();
        std::vector<Tensor> arguments = call.inputs;
        for (size_t i = 0; i < arguments.size(); ++i) {
            if (!takesItemOf(i, arguments[i].type()))
                continue;
            unify(std::ssize(call[i].items()), static_cast<int64_t>(length), "The sequences' lengths");
            arguments[i] = call[i].items()[trip];
        }
        const std::vector<Tensor> results = call.runBody(0, std::move(arguments));
        for (size_t i = 0; i < lists.size(); ++i)
            lists[i].push_back(results.at(i));
    }
    std::vector<Tensor> sequences;
    for (std::vector<Tensor>& list : lists)
        sequences.push_back(Tensor::ofItems(ElementType::Sequence, std::move(list)));
    return sequences;
}

} // namespace axiscope::ops
