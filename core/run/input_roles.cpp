#include "core/run/input_roles.h"

#include "core/composites/quantization.h"
#include "core/ops/all.h"
#include "core/run/masks.h"
#include "core/support/text.h"

#include <cmath>
#include <random>

namespace axiscope {
namespace {

/// How many different indices the node's operand may hold. 0 if it holds none, or that is not known.
int64_t rowsIndexedBy(const Graph& graph, const Node& node, size_t input)
{
    if (node.op.is<ops::OneHot>()) {
        const auto depth = graph.info(node.input(1)).integers();
        return input == 0 && depth && depth->size() == 1 ? depth->front() : 0;
    }
    std::optional<int64_t> axis;
    if (const auto* gather = node.op.as<ops::Gather>())
        axis = gather->axis;
    else if (const auto* elements = node.op.as<ops::GatherElements>())
        axis = elements->axis;
    else if (const auto* blocks = node.op.as<ops::GatherBlocks>())
        axis = blocks->batchAxes;
    if (!axis || input != 1 || !graph.info(node.input(0)).shape)
        return 0;
    const Shape& table = *graph.info(node.input(0)).shape;
    const Extent& rows = table[axisPosition(*axis, table.size())];
    return rows.isNumber() ? rows.number() : 0;
}

struct InputUses {
    int64_t rows = 0;
    bool areLengths = false;
    bool becomeReals = false;
    std::optional<Interval> calibrated;
};

InputUses usesOf(const Graph& graph, VariableId input)
{
    InputUses uses;
    // Some models add a constant to their positions before they look them up.
    std::map<VariableId, int64_t> offsets;
    followValues(graph, input, [&](const Node& node, size_t index) {
        if (node.problem || node.output() == VariableId::None)
            return false;
        const int64_t offset = offsets[node.input(index)];
        if (const int64_t rows = rowsIndexedBy(graph, node, index) - offset; rows > 0)
            uses.rows = uses.rows == 0 ? rows : std::min(uses.rows, rows);
        uses.areLengths = uses.areLengths || node.op.inputRole(index) == "lengths";
        const ElementType result = graph.info(node.output()).type;
        uses.becomeReals = uses.becomeReals || (index == 0 && isFloat(result));
        offsets[node.output()] = offset;
        if (index == 0 && node.op.is<ops::Quantize>() && !dequantizes(&node)) {
            const auto quantization = quantizationOf(graph, node.output());
            const auto reals = quantization ? quantization->realRange(graph) : std::nullopt;
            if (reals && std::isfinite(static_cast<float>(reals->second - reals->first)))
                uses.calibrated = {reals->first, reals->second};
        }
        if (node.op.name() == "add" && isInteger(result)) {
            const auto added = graph.info(node.input(1 - index)).integers();
            if (!added || added->size() != 1)
                return false;
            offsets[node.output()] += std::clamp<int64_t>(added->front(), 0, INT32_MAX);
            return true;
        }
        return passesOnValues(node, index) || node.op.is<ops::Cast>() ||
               (isInteger(result) && (node.op.is<ops::Clip>() || node.op.is<ops::Select>()));
    });
    return uses;
}

/// The first and the last row are always among them, since special tokens lie there.
Dims inventedIndices(int64_t count, int64_t rows, const Draw& draw)
{
    std::mt19937_64 engine(draw.seed);
    Dims indices;
    for (int64_t i = 0; i < count; ++i)
        indices.push_back(draw.page ? (*draw.page * count + i) % rows : static_cast<int64_t>(engine() % rows));
    if (!draw.page && count >= 4) {
        indices[1] = rows - 1;
        indices.back() = 0;
    }
    return indices;
}

/// Of `steps` in all, those that are no padding in this sequence of a batch.
int64_t realSteps(int64_t steps, int64_t sequence, const Draw& draw)
{
    const auto turn = static_cast<int64_t>((static_cast<uint64_t>(sequence) + draw.seed) % 2);
    return steps - (draw.page ? *draw.page % 3 : 1 + turn) * steps / 6;
}

} // namespace

InputRole roleOf(const Graph& graph, VariableId input)
{
    using enum InputRole::Kind;
    const TensorInfo& info = graph.info(input);
    const std::string name = lowercase(graph.variable(input).name);
    const auto mentions = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    // So that "composition" and "silence" mean nothing.
    const auto hasWord = [&](std::string_view start) {
        const size_t at = name.find(start);
        return at != std::string::npos &&
               (at == 0 || name[at - 1] < 'a' || name[at - 1] > 'z' || graph.variable(input).name[at] != name[at]);
    };
    const bool isLength = hasWord("len") || mentions("length") || name.ends_with("len") || name.ends_with("lens");
    const size_t rank = info.rank().value_or(0);
    const InputUses uses = usesOf(graph, input);
    if (isInteger(info.type) && (hasWord("position") || mentions("pos_id")) && rank > 0)
        return {Positions, uses.rows};
    if (uses.rows > 0 && !mentions("mask"))
        return {Indices, uses.rows};
    if (uses.areLengths || (isInteger(info.type) && isLength && rank == 1))
        return {Lengths};
    if (isFloat(info.type) || info.type == ElementType::Unknown)
        return {mentions("mask") && rank == 2 ? Mask : Reals, 0, uses.calibrated};
    if (rank >= 2 && (mentions("mask") || (rank == 2 && isMask(graph, input, false))))
        return {Mask};
    return {isInteger(info.type) && uses.becomeReals && (bitsOf(info.type) <= 16 || rank >= 4) ? Levels : Other};
}

Tensor randomTensor(ElementType type, const Dims& dims, uint64_t seed)
{
    // The standard fixes this engine's numbers, but not those of its distributions.
    std::mt19937_64 engine(seed);
    Tensor tensor = Tensor::uninitialized(ElementType::Float32, dims);
    for (float& value : tensor.write<float>())
        value =
            isFloat(type) ? static_cast<float>(engine() >> 40U) * 0x1p-23F - 1 : static_cast<float>(engine() >> 63U);
    return tensor.cast(type);
}

Tensor randomReals(const Dims& dims, const Interval& range, uint64_t seed)
{
    Tensor tensor = randomTensor(ElementType::Float32, dims, seed);
    const auto middle = static_cast<float>((range.lowest + range.highest) / 2);
    const auto reach = static_cast<float>((range.highest - range.lowest) / 2);
    for (float& value : tensor.write<float>())
        value = middle + reach * value;
    return tensor;
}

Tensor inventedTensor(const InputRole& role, ElementType type, const Dims& dims, const Draw& draw, int64_t steps)
{
    using enum InputRole::Kind;
    const int64_t count = elementCount(dims);
    const int64_t length = dims.empty() ? 1 : dims.back();
    const auto each = [&](const std::function<int64_t(int64_t)>& valueAt) {
        Dims values = sequence(0, static_cast<size_t>(count));
        std::ranges::transform(values, values.begin(), valueAt);
        return Tensor::of(dims, values).cast(type);
    };
    switch (role.kind) {
    case Reals: {
        const Interval range = draw.reals.value_or(role.calibrated.value_or(Interval{-1, 1}));
        return randomReals(dims, {draw.scale * range.lowest, draw.scale * range.highest}, draw.seed).cast(type);
    }
    case Levels:
        return randomReals(dims, bitsOf(type) <= 16 ? storedRange(type) : Interval{0, 255}, draw.seed).cast(type);
    case Indices: {
        const auto held = static_cast<int64_t>(isInteger(type) ? storedRange(type).highest + 1 : wholeReals.highest);
        return Tensor::of(dims, inventedIndices(count, std::min(role.rows, held), draw)).cast(type);
    }
    case Positions:
        return each([&](int64_t i) {
            const int64_t position = (draw.page ? *draw.page * length : steps) + i % length;
            return role.rows > 0 ? position % role.rows : position;
        });
    case Mask:
        return each([&](int64_t i) { return i % length < realSteps(length, i / length, draw) ? 1 : 0; });
    case Lengths:
        return each([&](int64_t i) { return i == 0 ? steps : realSteps(steps, i, draw); });
    case Other:
        break;
    }
    return randomTensor(type, dims, draw.seed);
}

} // namespace axiscope
