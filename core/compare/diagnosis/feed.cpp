#include "core/compare/diagnosis/feed.h"

#include "core/compare/matching/agreement.h"
#include "core/model/size_conditions.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// Why no values can be made for an input; empty if they can.
std::string obstacleTo(const Variable& input, bool hasRank, std::string_view model)
{
    const bool isNumeric = isComputable(input.info.type) || input.info.type == ElementType::Unknown;
    if (isNumeric && hasRank)
        return {};
    return fmt::format(
        "The input {} of {} {}. Nothing that depends on it was run.", quote(input.name), model,
        isNumeric ? "has no known rank: give a tensor for it, or its shape"
                  : fmt::format("has the type {}, which Axiscope doesn't compute with", nameOf(input.info.type)));
}

/// Cropped or repeated along each axis. A repeated sample is shifted and weaker, since equal samples would hide a
/// model that mixes them.
Tensor stretched(const Tensor& tensor, const Dims& dims, const InputSpace::Input& input)
{
    const std::vector<double> values = tensor.reals();
    const Interval range = rangeOf(tensor);
    const Dims strides = rowMajorStrides(tensor.dims());
    std::vector<double> result(static_cast<size_t>(elementCount(dims)));
    Dims place(dims.size());
    for (int64_t i = 0; i < std::ssize(result); ++i) {
        int64_t rest = i;
        for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis])
            place[axis] = rest % dims[axis];
        const int64_t copy = input.role.isContinuous() ? place[input.batchAxis] / tensor.dims()[input.batchAxis] : 0;
        place.back() += copy;
        int64_t offset = 0;
        for (size_t axis = 0; axis < dims.size(); ++axis)
            offset += place[axis] % tensor.dims()[axis] * strides[axis];
        result[i] = copy == 0 ? values[offset] : std::min(std::max(values[offset] * 0.75, range.lowest), range.highest);
    }
    return Tensor::of(dims, result).cast(tensor.type());
}

} // namespace

VariableIds Feed::reals() const
{
    VariableIds ids;
    for (const InputSpace::Input& input : space->inputs()) {
        if (input.role.kind == InputRole::Kind::Reals)
            ids.push_back(input.id);
    }
    return ids;
}

bool Feed::hasGivenReals() const
{
    return std::ranges::any_of(reals(), [&](VariableId id) { return given.contains(id); });
}

Values Feed::settings() const
{
    Values kept;
    for (const InputSpace::Input& input : space->inputs()) {
        if (input.role.kind == InputRole::Kind::Other && given.contains(input.id))
            kept[input.id] = given.at(input.id);
    }
    return kept;
}

/// A's shape, with the extents that only B fixes.
MaybeShape Feeder::jointShape(VariableId input) const
{
    MaybeShape shape = a_.graph().info(input).shape;
    const auto link = std::ranges::find(pairing_.inputs, input, &VariableLink::inA);
    const MaybeShape other = link == pairing_.inputs.end() ? std::nullopt : b_.graph().info(link->inB).shape;
    if (!shape)
        return other;
    for (size_t i = 0; other && other->size() == shape->size() && i < link->from.size(); ++i) {
        if (!(*shape)[link->from[i]].isNumber() && (*other)[i].isNumber())
            (*shape)[link->from[i]] = (*other)[i];
    }
    return shape;
}

/// A's role, with the range that B was made for.
InputRole Feeder::jointRole(VariableId input) const
{
    InputRole role = roleOf(a_.graph(), input);
    const auto link = std::ranges::find(pairing_.inputs, input, &VariableLink::inA);
    if (link != pairing_.inputs.end())
        role.calibrated = roleOf(b_.asGiven().graph(), link->inB).calibrated;
    if (!role.calibrated)
        role.calibrated = roleOf(a_.asGiven().graph(), input).calibrated;
    return role;
}

void Feeder::feedB(Feed& feed) const
{
    uint64_t seed = feed.draw.seed + feed.a.size();
    for (const VariableId input : b_.graph().body().inputs) {
        const TensorInfo& info = b_.graph().info(input);
        const auto link = std::ranges::find(pairing_.inputs, input, &VariableLink::inB);
        const bool isPaired = link != pairing_.inputs.end();
        if (isPaired && !feed.a.contains(link->inA))
            continue;
        if (std::string why = obstacleTo(b_.graph().variable(input), isPaired || info.shape, "B"); !why.empty()) {
            if (std::ranges::count(feed.limits, why) == 0)
                feed.limits.push_back(std::move(why));
            continue;
        }
        Dims dims;
        for (const Extent& extent : info.shape.value_or(Shape()))
            dims.push_back(extent.isNumber() ? extent.number() : 1);
        Tensor value = isPaired ? feed.a.at(link->inA) : randomTensor(ElementType::Float32, dims, ++seed);
        if (isPaired && link->from.size() == value.rank())
            value = Alignment::permuting(value.dims(), link->from).apply(value);
        else if (info.shape && elementCount(dims) == value.count())
            value = value.reshaped(dims);
        feed.b[input] = inTypeOf(value, info.type);
    }
}

Feed Feeder::feed(const NamedTensors& given, uint64_t seed) const
{
    Feed feed{.given = givenInputs(a_.graph(), given)};
    std::vector<InputSpace::Input> inputs;
    SymbolValues fixedByB;
    for (const VariableId id : a_.graph().body().inputs) {
        const Variable& input = a_.graph().variable(id);
        MaybeShape shape = jointShape(id);
        if (const auto found = feed.given.find(id); found != feed.given.end()) {
            if (!shape || shape->size() != found->second.rank())
                shape = toShape(found->second.dims());
        } else if (std::string why = obstacleTo(input, shape.has_value(), "A"); !why.empty()) {
            feed.limits.push_back(std::move(why));
            continue;
        }
        for (size_t i = 0; input.info.shape && i < shape->size(); ++i) {
            if (const auto name = (*input.info.shape)[i].symbolName(); name && (*shape)[i].isNumber())
                fixedByB.try_emplace(*name, (*shape)[i].number());
        }
        const size_t batchAxis = a_.orderOf(id).find("N").value_or(0);
        inputs.push_back({id, *shape, jointRole(id), batchAxis < shape->size() ? batchAxis : 0});
    }
    for (InputSpace::Input& input : inputs) {
        for (Extent& extent : input.shape)
            extent = extent.substituted(fixedByB);
    }
    feed.space = std::make_shared<const InputSpace>(a_.graph(), std::move(inputs));
    // An image stays even through six halvings. Sequences of tokens are kept short, since their positions are limited.
    // The others are for a file that doesn't hold for those sizes.
    std::optional<Diagnostic> first;
    for (const auto& [side, tokens] : {std::pair(64, 8), {65, 9}, {32, 4}, {33, 5}, {224, 32}, {16, 16}, {8, 64}}) {
        for (const int64_t batch : {1, 2, 4}) {
            feed.extents = feed.space->extentsNear({batch, side, side, tokens}, feed.given);
            Feed drawn = redrawn(feed, {seed});
            const std::optional<Diagnostic> objection = objectionTo(drawn);
            if (!objection)
                return drawn;
            first = first ? first : objection;
        }
    }
    throw Diagnostic(first.value());
}

std::optional<Diagnostic> Feeder::objectionTo(const Feed& feed) const
{
    for (const auto& [model, inputs] : {std::pair(&a_, &feed.a), {&b_, &feed.b}}) {
        if (auto unmet = unmetCondition(model->analysis(), *inputs, model->dialects()))
            return unmet->inFile(utf8(model->analysis().model->path));
    }
    return std::nullopt;
}

Feed Feeder::resized(Feed feed, const SymbolValues& extents) const
{
    for (const InputSpace::Input& input : feed.space->inputs()) {
        const auto given = feed.given.find(input.id);
        const Dims dims = InputSpace::dimsOf(input, extents);
        const bool isKept = dims == InputSpace::dimsOf(input, feed.extents);
        if (given == feed.given.end() || (isKept && input.role.kind != InputRole::Kind::Lengths))
            continue;
        if (given->second.count() > 0 && (input.role.isContinuous() || input.role.kind == InputRole::Kind::Other))
            given->second = stretched(given->second, dims, input);
        else
            feed.given.erase(given);
    }
    feed.extents = extents;
    return redrawn(feed, feed.draw);
}

Feed Feeder::redrawn(Feed feed, const Draw& draw) const
{
    feed.draw = draw;
    return with(feed, feed.space->completed(feed.given, feed.extents, draw));
}

Feed Feeder::with(Feed feed, const Values& values) const
{
    for (const auto& [id, value] : values)
        feed.a[id] = value;
    feed.sizes = join(feed.space->inputs(), ", ", [&](const InputSpace::Input& input) {
        return printable(a_.graph().variable(input.id).name) + " " + toString(feed.a.at(input.id).dims());
    });
    feedB(feed);
    return feed;
}

} // namespace axiscope::compare
