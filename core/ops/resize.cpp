#include "core/ops/resize.h"

#include "core/ir/tensor_memory.h"
#include "core/ops/kernels/strided.h"

#include <cmath>
#include <map>
#include <numeric>

namespace axiscope::ops {
namespace {

using Arithmetic = Resize::Arithmetic;
using Coordinates = Resize::Coordinates;

struct AxisPlan {
    size_t axis = 0;
    Extent output;
    /// The scale as a fraction, so that positions which fall on a tie are computed exactly.
    double grown = 1;
    double original = 1;
    double start = 0;
    double end = 1;
    /// False where the scale or the region is computed while the model runs.
    bool isKnown = true;
};

bool isGiven(const Operands& in, size_t index)
{
    return in.has(index) && in[index].count() != 0;
}

Extent scaledExtent(const Extent& extent, double scale)
{
    if (!(scale > 0 && scale < 0x1p30))
        fail("A scale must be a positive number, but one is {}.", scale);
    if (extent.isNumber() && scale != std::floor(scale)) // In float32, as runtimes do: 10 times 0.7f is then 7.
        return static_cast<int64_t>(std::min(static_cast<float>(extent.number()) * static_cast<float>(scale), 0x1p62F));
    constexpr int64_t denominator = 1024;
    const double numerator = scale * denominator;
    return numerator == std::floor(numerator) ? floorDiv(extent * static_cast<int64_t>(numerator), denominator)
                                              : Extent();
}

void keepAspectRatio(const Resize& op, const Shape& input, std::vector<AxisPlan>& plans)
{
    const bool known = std::ranges::all_of(plans, [&](const AxisPlan& plan) {
        return plan.output.isNumber() && input[plan.axis].isAtLeast(1) && input[plan.axis].isNumber();
    });
    const auto scaleOf = [](const AxisPlan& plan) { return plan.grown / plan.original; };
    const AxisPlan chosen =
        op.fit == Resize::Fit::NotLarger ? std::ranges::min(plans, {}, scaleOf) : std::ranges::max(plans, {}, scaleOf);
    const float scale = static_cast<float>(chosen.grown) / static_cast<float>(chosen.original); // As runtimes round it.
    for (AxisPlan& plan : plans) {
        plan.output = known ? Extent(std::llround(static_cast<float>(plan.original) * scale)) : Extent::unknown();
        plan.grown = chosen.grown;
        plan.original = chosen.original;
    }
}

std::vector<AxisPlan> planAxes(const Resize& op, const Operands& in)
{
    const Shape& input = in.shape(0);
    const std::vector<size_t> positions =
        axisPositions(op.resized.empty() ? sequence(0, input.size()) : op.resized, input.size());
    const bool bySize = isGiven(in, 3);
    if (!bySize && !isGiven(in, 2))
        fail("A resize needs scales or sizes.");
    unify(in[bySize ? 3 : 2].count(), std::ssize(positions), "The numbers of scales or sizes and of axes");
    const bool crops = op.coordinates == Coordinates::Crop && isGiven(in, 1);
    if (crops)
        unify(in[1].count(), 2 * std::ssize(positions), "The region's length and twice the number of axes");
    std::vector<AxisPlan> plans;
    for (size_t i = 0; i < positions.size(); ++i) {
        AxisPlan& plan = plans.emplace_back();
        plan.axis = positions[i];
        if (bySize) {
            plan.output = in[3].extents().value_or(Shape(positions.size()))[i];
            plan.grown = static_cast<double>(plan.output.number());
            plan.original = static_cast<double>(input[plan.axis].number());
        } else if (in[2].value.isPresent()) {
            plan.grown = in[2].value.reals()[i];
            plan.output = scaledExtent(input[plan.axis], plan.grown);
        }
        if (crops && in[1].value.isPresent()) {
            plan.start = in[1].value.reals()[i];
            plan.end = in[1].value.reals()[positions.size() + i];
        }
        plan.isKnown =
            (bySize ? plan.output.isKnown() : in[2].value.isPresent()) && (!crops || in[1].value.isPresent());
    }
    if (bySize && op.fit != Resize::Fit::Stretch && !plans.empty())
        keepAspectRatio(op, input, plans);
    return plans;
}

std::vector<AxisPlan> planChangingAxes(const Resize& op, const Operands& in)
{
    std::vector<AxisPlan> plans = planAxes(op, in);
    const auto keepsExtent = [&](const AxisPlan& plan) {
        return plan.isKnown && plan.start == 0 && plan.end == 1 && plan.output.isSameAs(in.shape(0)[plan.axis]);
    };
    // Even at a scale a little above 1, onnxruntime copies an input whose shape stays, and antialiases no such axis.
    const bool copies =
        op.arithmetic == Arithmetic::Onnxruntime && (op.antialias || std::ranges::all_of(plans, keepsExtent));
    std::erase_if(plans,
                  [&](const AxisPlan& plan) { return keepsExtent(plan) && (copies || plan.grown == plan.original); });
    return plans;
}

/// The position in the input that an output cell stands for. Each step is rounded to `T`, in its framework's sequence.
template <class T>
T sourcePosition(const Resize& op, const AxisPlan& plan, T cell, T input)
{
    constexpr T half = 0.5;
    const auto output = static_cast<T>(plan.output.number());
    const auto grown = static_cast<T>(plan.grown);
    const auto original = static_cast<T>(plan.original);
    const bool multiplies = op.arithmetic >= Arithmetic::TensorFlow;
    const auto unscaled = [&](T position) {
        if (op.arithmetic == Arithmetic::Exact)
            return position * original / grown;
        return multiplies ? position * (original / grown) : position / (grown / original);
    };
    switch (op.coordinates) {
    case Coordinates::Symmetric:
        if (op.arithmetic == Arithmetic::Exact)
            return unscaled(cell + half) - half + (input - unscaled(output)) / 2;
        return static_cast<T>(input / 2 * (1 - output / (grown / original * input)) +
                              (cell + 0.5) / (grown / original) - 0.5);
    case Coordinates::PyTorch:
        return output > 1 ? unscaled(cell + half) - half : 0;
    case Coordinates::AlignCorners:
        if (output == 1)
            return 0;
        return multiplies ? cell * ((input - 1) / (output - 1)) : cell * (input - 1) / (output - 1);
    case Coordinates::Asymmetric:
        return unscaled(cell);
    case Coordinates::HalfPixelShifted:
        return unscaled(cell + half);
    case Coordinates::Crop: {
        const auto start = static_cast<T>(plan.start);
        const auto end = static_cast<T>(plan.end);
        return output > 1 ? start * (input - 1) + cell * (end - start) * (input - 1) / (output - 1)
                          : (start + end) / 2 * (input - 1);
    }
    default:
        return unscaled(cell + half) - half;
    }
}

double roundedPosition(const Resize& op, const AxisPlan& plan, int64_t cell, int64_t input)
{
    if (op.arithmetic == Arithmetic::Exact || op.arithmetic == Arithmetic::Chainer)
        return sourcePosition(op, plan, static_cast<double>(cell), static_cast<double>(input));
    const double position = sourcePosition(op, plan, static_cast<float>(cell), static_cast<float>(input));
    const bool looksUp = op.arithmetic == Arithmetic::TensorFlow && op.method == Resize::Method::Cubic && !op.antialias;
    return looksUp ? std::nearbyint(position * Resize::cubicSteps) / Resize::cubicSteps : position;
}

double nearestCell(Resize::Nearest rule, double position)
{
    switch (rule) {
    case Resize::Nearest::TiesDown:
        return std::ceil(position - 0.5);
    case Resize::Nearest::TiesUp:
        return std::floor(position + 0.5);
    case Resize::Nearest::Floor:
        return std::floor(position);
    default:
        return std::ceil(position);
    }
}

double filterWeight(const Resize& op, double distance)
{
    if (op.method == Resize::Method::Linear)
        return std::max(1 - distance, 0.0);
    const double a = op.cubicCoefficient;
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

Resize::AxisTable tabulate(const Resize& op, const AxisPlan& plan, int64_t input)
{
    if (input == 0)
        fail("An empty axis can't be resized.");
    // Antialiasing widens the filter by as much as the axis shrinks.
    const double squeeze = op.antialias ? std::min(plan.grown / plan.original, 1.0) : 1;
    const double radius = std::min(std::ceil((op.method == Resize::Method::Cubic ? 2 : 1) / squeeze), 0x1p60);
    const auto reach = static_cast<int64_t>(radius);
    const auto last = static_cast<double>(input - 1);
    Resize::AxisTable table{plan.axis, op.method == Resize::Method::Nearest ? 1 : 2 * reach, {}, {}, {}};
    const double entries = static_cast<double>(plan.output.number()) * static_cast<double>(table.taps);
    TensorMemory::requireRoom(static_cast<int64_t>(std::min(entries * (sizeof(int64_t) + sizeof(double)), 0x1p62)),
                              {plan.output.number(), table.taps});
    table.indices.reserve(static_cast<size_t>(entries));
    table.weights.reserve(static_cast<size_t>(entries));
    for (int64_t cell = 0; cell < plan.output.number(); ++cell) {
        double position = roundedPosition(op, plan, cell, input);
        if (op.coordinates == Coordinates::Crop && !(position >= 0 && position <= last)) {
            table.outside.push_back(cell);
            position = 0;
        }
        const double first =
            table.taps == 1 ? nearestCell(op.nearest, position) : std::floor(position) - static_cast<double>(reach) + 1;
        for (int64_t tap = 0; tap < table.taps; ++tap) {
            const double at = first + static_cast<double>(tap);
            const bool excluded = op.excludeOutside && (at < 0 || at > last);
            table.indices.push_back(static_cast<int64_t>(std::clamp(at, 0.0, last)));
            table.weights.push_back(
                table.taps == 1 ? 1 : (excluded ? 0 : filterWeight(op, std::abs(at - position) * squeeze)));
        }
        const auto weights = std::span(table.weights).last(static_cast<size_t>(table.taps));
        const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
        for (double& weight : weights)
            weight /= total;
    }
    return table;
}

template <class T>
Tensor resample(const Tensor& input, const Resize::AxisTable& table)
{
    Dims dims = input.dims();
    const kernels::AxisSplit split(dims, table.axis);
    const int64_t cells = dims[table.axis] = std::ssize(table.indices) / table.taps;
    Tensor result(input.type(), dims);
    const T* values = input.read<T>().data();
    T* target = result.write<T>().data();
    for (int64_t line = 0; line < split.outer * cells; ++line, target += split.inner) {
        for (int64_t entry = line % cells * table.taps; entry < (line % cells + 1) * table.taps; ++entry) {
            const T* source = values + (line / cells * split.length + table.indices[entry]) * split.inner;
            const auto weight = static_cast<T>(table.weights[entry]);
            for (int64_t i = 0; i < split.inner && weight != 0; ++i)
                target[i] += weight * source[i];
        }
    }
    return result;
}

bool tablesAgree(const Resize::AxisTable& a, const Resize::AxisTable& b)
{
    const int64_t cells = std::ssize(a.indices) / a.taps;
    if (a.axis != b.axis || a.outside != b.outside || cells != std::ssize(b.indices) / b.taps)
        return false;
    for (int64_t cell = 0; cell < cells; ++cell) {
        std::map<int64_t, double> differences;
        for (const auto& [table, sign] : {std::pair(&a, 1), {&b, -1}}) {
            for (int64_t entry = cell * table->taps; entry < (cell + 1) * table->taps; ++entry)
                differences[table->indices[entry]] += sign * table->weights[entry];
        }
        for (const auto& [index, difference] : differences) {
            if (std::abs(difference) > std::min(static_cast<double>(index + 2) * 0x1p-21, 0.5))
                return false;
        }
    }
    return true;
}

} // namespace

bool resampleAlike(const std::vector<Resize::AxisTable>& a, const std::vector<Resize::AxisTable>& b)
{
    return std::ranges::equal(a, b, tablesAgree);
}

Resize Resize::ofTensorFlow(Method method, Coordinates coordinates)
{
    Resize op{.method = method, .coordinates = coordinates, .arithmetic = Arithmetic::TensorFlow};
    if (method == Method::Nearest)
        op.nearest = coordinates == Coordinates::Asymmetric ? Nearest::Floor : Nearest::TiesUp;
    if (method == Method::Cubic && coordinates == Coordinates::HalfPixel) {
        op.cubicCoefficient = -0.5;
        op.excludeOutside = true;
    }
    return op;
}

std::vector<size_t> Resize::changingAxes(const Operands& in) const
{
    std::vector<size_t> positions;
    std::ranges::transform(planChangingAxes(*this, in), std::back_inserter(positions), &AxisPlan::axis);
    return positions;
}

bool Resize::cropsAtSameExtent(const Operands& in) const
{
    const auto hasRank = [](const TensorInfo* input) { return input == nullptr || input->shape; };
    return coordinates == Coordinates::Crop && isGiven(in, 1) && std::ranges::all_of(in.inputs, hasRank) &&
           std::ranges::any_of(planAxes(*this, in), [&](const AxisPlan& plan) {
               return plan.output.isSameAs(in.shape(0)[plan.axis]) && (plan.start != 0 || plan.end != 1);
           });
}

bool Resize::hasTables(const Operands& in) const
{
    return std::ranges::all_of(planChangingAxes(*this, in), [&](const AxisPlan& plan) {
        return plan.isKnown && plan.output.isNumber() && in.shape(0)[plan.axis].isNumber();
    });
}

std::vector<Resize::AxisTable> Resize::tables(const Operands& in) const
{
    std::vector<AxisTable> result;
    for (const AxisPlan& plan : planChangingAxes(*this, in))
        result.push_back(tabulate(*this, plan, in.shape(0)[plan.axis].number()));
    return result;
}

void Resize::attributes(AttributeFields& fields)
{
    fields("method", method, methodNames);
    fields("coordinates", coordinates, coordinateNames);
    fields("nearest", nearest, nearestNames);
    fields("fit", fit, fitNames);
    fields("axes", resized);
    fields("cubic_coefficient", cubicCoefficient);
    fields("exclude_outside", excludeOutside);
    fields("antialias", antialias);
    fields("outside_value", outsideValue);
    fields("arithmetic", arithmetic, arithmeticNames);
}

Shape Resize::outputShape(const Operands& in) const
{
    Shape shape = in.shape(0);
    for (const AxisPlan& plan : planAxes(*this, in))
        shape[plan.axis] = plan.output;
    return shape;
}

Tensor Resize::evaluate(const Evaluation& call) const
{
    Tensor::uninitialized(call.type(), call.dims()); // Refuses a size that no table should be built for.
    const std::vector<AxisTable> all = tables(call.operands);
    Tensor result = call[0];
    for (const AxisTable& table : all) {
        result =
            table.taps == 1
                ? kernels::take(result, table.axis, table.indices)
                : kernels::withRealType(call.type(), [&]<class T>(T) { return resample<T>(result.as<T>(), table); });
    }
    for (const AxisTable& table : all) {
        Dims slab = result.dims();
        slab[table.axis] = 1;
        const Dims strides = rowMajorStrides(result.dims());
        for (const int64_t cell : table.outside)
            kernels::copyBlock(slab, Tensor::scalar(result.type(), outsideValue), {0, Dims(slab.size(), 0)}, result,
                               {cell * strides[table.axis], strides});
    }
    return result;
}

} // namespace axiscope::ops
