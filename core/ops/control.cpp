#include "core/ops/control.h"

#include "core/ir/sequence_info.h"
#include "core/ops/elementwise.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::ops {
namespace {

constexpr int64_t mostTrips = 10'000'000;

TensorInfos inputsFrom(const Operands& in, size_t first)
{
    TensorInfos infos;
    for (size_t i = first; i < in.size(); ++i)
        infos.push_back(in.has(i) ? in[i] : TensorInfo());
    return infos;
}

const TensorInfos& outputsOf(const Operands& in, size_t body, size_t fewest)
{
    if (body >= in.bodyOutputs.size() || in.bodyOutputs[body].size() < fewest)
        fail("The node needs a body with {}.", counted(fewest, "output"));
    return in.bodyOutputs[body];
}

/// For a condition that changes only where a tensor is empty. The rank is that of the branch which runs otherwise.
TensorInfo chosenInfo(const Extent& condition, const TensorInfo& whenTrue, const TensorInfo& whenFalse)
{
    TensorInfo result = (condition.shown() == 0 ? whenFalse : whenTrue).withoutValues();
    for (size_t i = 0; i < result.rank().value_or(0); ++i) {
        const auto extentIn = [&](const TensorInfo& branch) {
            return branch.rank() == result.rank() ? (*branch.shape)[i] : Extent::unknown();
        };
        (*result.shape)[i] = chosenExtent(condition, extentIn(whenTrue), extentIn(whenFalse));
    }
    return result;
}

/// Widens what goes into a body by what came out of it, so that it holds on every trip.
void widenCarried(const Operands& in, std::span<TensorInfo> carried, size_t firstOutput)
{
    for (size_t i = 0; i < carried.size(); ++i) {
        carried[i] = carried[i].withoutValues();
        if (!in.bodyOutputs.empty())
            carried[i] = carried[i].commonWith(outputsOf(in, 0, firstOutput + carried.size())[firstOutput + i]);
    }
}

TensorInfo stacked(const TensorInfo& slice, int64_t axis, const Extent& count)
{
    if (holdsItems(slice.type))
        fail("Only tensors can be stacked, and no sequences.");
    TensorInfo result = slice.withoutValues();
    if (result.shape)
        result.shape->insert(
            result.shape->begin() + static_cast<std::ptrdiff_t>(axisPosition(axis, result.shape->size() + 1)), count);
    return result;
}

/// Absent if there are no slices, since then only inference knows their shape.
Tensor stack(std::vector<Tensor> slices, int64_t axis)
{
    if (slices.empty())
        return {};
    const TensorInfo first = TensorInfo::of(slices.front());
    const Dims dims = stacked(first, axis, 1).dims().value();
    for (Tensor& slice : slices) {
        if (slice.dims() != first.value.dims() || slice.type() != first.type)
            fail("Values of the shapes {} and {} can't be stacked.", toString(first.value.dims()),
                 toString(slice.dims()));
        slice = slice.reshaped(dims);
    }
    return kernels::concatenate(slices, axisPosition(axis, dims.size()));
}

bool holds(const Tensor& condition)
{
    if (condition.count() != 1)
        fail("A condition must be a single value, but has the shape {}.", toString(condition.dims()));
    return condition.integers()[0] != 0;
}

std::optional<bool> knownTruth(const TensorInfo& condition)
{
    return condition.value.isPresent() ? std::optional(holds(condition.value)) : std::nullopt;
}

void linkThrough(AxisMap& map, const Operands& in, size_t body, size_t firstInput)
{
    for (size_t i = firstInput; i < in.size(); ++i)
        map.linkAll(Port::in(i), Port::bodyIn(body, i - firstInput));
    for (size_t i = 0; i < in.outputCount; ++i)
        map.linkAll(Port::bodyOut(body, i), Port::out(i));
}

Extent scanLength(const Scan& op, const Operands& in)
{
    const size_t first = checkedCount(op.carried, in.size());
    if (op.inputAxes.empty())
        fail("A scan needs a sequence.");
    Extent length;
    for (size_t i = 0; i < op.inputAxes.size(); ++i) {
        if (holdsItems(in[first + i].type))
            fail("A scan slices only tensors.");
        if (const MaybeShape& shape = in[first + i].shape)
            length = unify(length, (*shape)[axisPosition(op.inputAxes[i], shape->size())], "The sequences' lengths");
    }
    return length;
}

} // namespace

size_t checkedCount(int64_t count, size_t available)
{
    if (count < 0 || static_cast<size_t>(count) > available)
        fail("The node carries {} values, but has only {}.", count, available);
    return static_cast<size_t>(count);
}

int64_t itemOr0(const Dims& list, size_t index)
{
    return index < list.size() ? list[index] : 0;
}

TensorInfos Call::bodyInputs(const Operands& in, size_t /*body*/)
{
    return inputsFrom(in, 0);
}

TensorInfos Call::outputs(const Operands& in)
{
    return outputsOf(in, 0, in.outputCount);
}

void Call::axes(AxisMap& map, const Operands& in)
{
    linkThrough(map, in, 0, 0);
}

std::vector<Tensor> Call::evaluate(const Evaluation& call)
{
    return call.runBody(0, call.inputs);
}

TensorInfos If::bodyInputs(const Operands& in, size_t /*body*/)
{
    return inputsFrom(in, 1);
}

TensorInfos If::outputs(const Operands& in)
{
    requireScalar(in, 0, "condition");
    TensorInfos infos = outputsOf(in, 0, in.outputCount);
    const TensorInfos& otherwise = outputsOf(in, 1, in.outputCount);
    if (const auto truth = knownTruth(in[0]))
        return *truth ? infos : otherwise;
    const Extent condition = in[0].elements ? in[0].elements->front() : Extent::unknown();
    for (size_t i = 0; i < in.outputCount; ++i)
        infos[i] = condition.shown().isNumber() && !holdsItems(infos[i].type)
                       ? chosenInfo(condition, infos[i], otherwise[i])
                       : infos[i].commonWith(otherwise[i]);
    return infos;
}

void If::axes(AxisMap& map, const Operands& in)
{
    linkThrough(map, in, 0, 1);
    linkThrough(map, in, 1, 1);
}

std::vector<Tensor> If::evaluate(const Evaluation& call)
{
    return call.runBody(holds(call[0]) ? 0 : 1, {call.inputs.begin() + 1, call.inputs.end()});
}

bool isInBranch(const Graph& graph, BodyId body)
{
    const Node* owner = graph.find(graph.body(body).owner);
    return owner != nullptr && (owner->op.is<If>() || isInBranch(graph, owner->body));
}

Extent Loop::tripCount(const Operands& in)
{
    const bool runsToTheEnd = !in.has(1) || (knownTruth(in[1]) == true && knownTruth(outputsOf(in, 0, 1)[0]) == true);
    const MaybeShape trips = in.has(0) && runsToTheEnd ? in[0].extents() : std::nullopt;
    return trips && trips->size() == 1 ? maximum(trips->front(), 0) : Extent();
}

TensorInfos Loop::bodyInputs(const Operands& in, size_t /*body*/) const
{
    TensorInfos infos = inputsFrom(in, 2);
    widenCarried(in, std::span(infos).first(checkedCount(carried, infos.size())), 1);
    infos.insert(infos.begin(), {{ElementType::Int64, Shape(), {}, {}}, {ElementType::Bool, Shape(), {}, {}}});
    // The body runs only while the condition holds, so one that it passes on unchanged is known to hold.
    if (in.has(1))
        infos[1] = TensorInfo::of(Tensor::scalar(ElementType::Bool, 1));
    return infos;
}

TensorInfos Loop::outputs(const Operands& in) const
{
    const TensorInfos& results = outputsOf(in, 0, 1 + std::max(in.outputCount, checkedCount(carried, in.size())));
    const TensorInfos entering = bodyInputs(in, 0);
    TensorInfos infos(entering.begin() + 2, entering.begin() + 2 + carried);
    for (size_t i = 1 + infos.size(); i < results.size(); ++i)
        infos.push_back(stacked(results[i], 0, tripCount(in)));
    return infos;
}

void Loop::axes(AxisMap& map, const Operands& in) const
{
    for (size_t i = 2; i < in.size(); ++i)
        map.linkAll(Port::in(i), Port::bodyIn(0, i));
    for (size_t i = 0; i < in.outputCount; ++i) {
        const bool isCarried = static_cast<int64_t>(i) < carried;
        linkRemaining(map, Port::out(i), Port::bodyOut(0, i + 1),
                      isCarried ? std::vector<size_t>() : std::vector<size_t>{0});
    }
}

std::vector<Tensor> Loop::evaluate(const Evaluation& call) const
{
    requireScalar(call.operands, 0, "number of trips");
    const int64_t trips = call.has(0) ? call[0].integers()[0] : std::numeric_limits<int64_t>::max();
    std::vector<Tensor> state = call.inputs;
    state.resize(std::max<size_t>(state.size(), 2));
    const size_t count = checkedCount(carried, state.size() - 2);
    state[1] = Tensor::scalar(ElementType::Bool, !call.has(1) || holds(call[1]) ? 1 : 0);
    std::vector<std::vector<Tensor>> slices(std::max(call.outputs.size(), count) - count);
    for (int64_t trip = 0; trip < trips && (!call.has(1) || holds(state[1])); ++trip) {
        // Without a condition, nothing can end it sooner.
        if ((call.has(1) ? trip : trips - 1) >= mostTrips)
            throw Diagnostic(fmt::format("The loop makes more than {} trips.", withThousands(mostTrips)),
                             "Check its number of trips, its condition and its inputs.");
        call.progress.check();
        state[0] = Tensor::of<int64_t>({}, {trip});
        const std::vector<Tensor> results = call.runBody(0, state);
        std::copy_n(results.begin(), 1 + count, state.begin() + 1);
        // The body may give its condition as a list of one, but is promised a scalar.
        if (state[1].count() == 1)
            state[1] = state[1].reshaped({});
        for (size_t i = 0; i < slices.size(); ++i)
            slices[i].push_back(results[1 + count + i]);
    }
    std::vector<Tensor> results(state.begin() + 2, state.begin() + 2 + carried);
    for (std::vector<Tensor>& list : slices)
        results.push_back(stack(std::move(list), 0));
    return results;
}

void Scan::attributes(AttributeFields& fields)
{
    fields("carried", carried);
    fields("input_axes", inputAxes);
    fields("inputs_reversed", inputsReversed);
    fields("output_axes", outputAxes);
    fields("outputs_reversed", outputsReversed);
}

TensorInfos Scan::bodyInputs(const Operands& in, size_t /*body*/) const
{
    scanLength(*this, in);
    TensorInfos infos = inputsFrom(in, 0);
    const auto count = static_cast<size_t>(carried);
    widenCarried(in, std::span(infos).first(count), 0);
    for (size_t i = 0; i < inputAxes.size(); ++i) {
        TensorInfo& slice = infos[count + i] = infos[count + i].withoutValues();
        if (slice.shape)
            slice.shape = withoutPositions(*slice.shape, {axisPosition(inputAxes[i], slice.shape->size())});
    }
    return infos;
}

TensorInfos Scan::outputs(const Operands& in) const
{
    TensorInfos infos = bodyInputs(in, 0);
    const auto count = static_cast<size_t>(carried);
    const TensorInfos& results = outputsOf(in, 0, std::max(in.outputCount, count));
    infos.resize(count);
    for (size_t i = count; i < results.size(); ++i)
        infos.push_back(stacked(results[i], itemOr0(outputAxes, i - count), scanLength(*this, in)));
    return infos;
}

void Scan::axes(AxisMap& map, const Operands& in) const
{
    const auto count = static_cast<size_t>(carried);
    const auto tie = [&](Port whole, Port slice, std::optional<int64_t> axis) {
        if (axis && map.rank(whole) > 0)
            linkRemaining(map, whole, slice, {axisPosition(*axis, map.rank(whole))});
        else
            map.linkAll(whole, slice);
    };
    for (size_t i = 0; i < in.size(); ++i)
        tie(Port::in(i), Port::bodyIn(0, i),
            i >= count && i - count < inputAxes.size() ? std::optional(inputAxes[i - count]) : std::nullopt);
    for (size_t i = 0; i < in.outputCount; ++i)
        tie(Port::out(i), Port::bodyOut(0, i),
            i >= count ? std::optional(itemOr0(outputAxes, i - count)) : std::nullopt);
}

std::vector<Tensor> Scan::evaluate(const Evaluation& call) const
{
    const int64_t length = scanLength(*this, call.operands).number();
    const TensorInfos sliceInfos = bodyInputs(call.operands, 0);
    const auto count = static_cast<size_t>(carried);
    std::vector<Tensor> state = call.inputs;
    std::vector<std::vector<Tensor>> slices(std::max(call.outputs.size(), count) - count);
    for (int64_t trip = 0; trip < length; ++trip) {
        call.progress.check();
        for (size_t i = 0; i < inputAxes.size(); ++i) {
            const Tensor& whole = call[count + i];
            const int64_t index = itemOr0(inputsReversed, i) != 0 ? length - 1 - trip : trip;
            state[count + i] = kernels::take(whole, axisPosition(inputAxes[i], whole.rank()), {index})
                                   .reshaped(sliceInfos[count + i].dims().value());
        }
        const std::vector<Tensor> results = call.runBody(0, state);
        std::copy_n(results.begin(), count, state.begin());
        for (size_t i = 0; i < slices.size(); ++i)
            slices[i].push_back(results[count + i]);
    }
    state.resize(count);
    for (size_t i = 0; i < slices.size(); ++i) {
        if (itemOr0(outputsReversed, i) != 0)
            std::ranges::reverse(slices[i]);
        state.push_back(stack(std::move(slices[i]), itemOr0(outputAxes, i)));
    }
    return state;
}

} // namespace axiscope::ops
