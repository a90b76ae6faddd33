#include "core/composites/regions.h"
#include "core/composites/sampling.h"
#include "core/formats/torch/lower/call.h"
#include "core/ops/resize.h"
#include "core/ops/suppression.h"

#include <cmath>

// The operators that read an image between its cells.
namespace axiscope::torch_format {
namespace {

using ops::Resize;

constexpr double largestFactor = 1 << 20;
/// Opening a model compares the cells of an axis only up to this length.
constexpr int64_t longestListedAxis = 1 << 16;

/// The output's extent, as PyTorch finds it for an input of fixed size.
int64_t scaledCells(const Extent& extent, double factor)
{
    return static_cast<int64_t>(std::min(static_cast<double>(extent.number()) * factor, 0x1p62));
}

/// A canonical resize has its factors in float32, where PyTorch finds the output's extent in float64.
float factorFor(const Extent& extent, double factor)
{
    auto rounded = static_cast<float>(factor);
    if (rounded != factor && !extent.isNumber())
        throw Declined(Problem::Kind::Blocked, fmt::format("Resizing by {} needs an input of fixed size.", factor));
    const auto cells = static_cast<float>(extent.number());
    const auto wanted = static_cast<double>(scaledCells(extent, factor));
    for (int tries = 0; tries < 4 && extent.isNumber() && std::floor(cells * rounded) != wanted; ++tries)
        rounded = std::nextafter(rounded, std::floor(cells * rounded) < wanted ? HUGE_VALF : 0);
    return rounded;
}

/// PyTorch's kernels pass over a factor in some cases: linear and antialiased ones where the extent stays, and that for
/// the nearest cells of a small image also where it doubles.
void applyShortcuts(const Resize& op, const Term& x, std::vector<double>& factors)
{
    constexpr double largestSmallImage = 128;
    std::vector<double> cells;
    for (size_t i = 0; i < factors.size(); ++i)
        cells.push_back(x.shape()[i + 2].isNumber() ? static_cast<double>(scaledCells(x.shape()[i + 2], factors[i]))
                                                    : NAN);
    const bool isSmall = op.coordinates == Resize::Coordinates::Asymmetric && cells.size() == 2 &&
                         cells[0] + cells[1] <= largestSmallImage;
    for (size_t i = 0; i < factors.size(); ++i) {
        const double ratio = cells[i] / static_cast<double>(std::max<int64_t>(x.shape()[i + 2].number(), 1));
        if ((ratio == 1 && (isSmall || op.method == Resize::Method::Linear || op.antialias)) || (ratio == 2 && isSmall))
            factors[i] = ratio;
    }
}

/// The cells that PyTorch's nearest neighbours are. It multiplies by the inverse of the factor, rounded to float32.
Tensor nearestCells(int64_t extent, int64_t cells, double factor, bool isCentred)
{
    return Tensor::derived(ElementType::Int64, {cells}, [=] {
        const auto step = static_cast<float>(1 / factor);
        Tensor picked = Tensor::uninitialized(ElementType::Int64, {cells});
        for (int64_t i = 0; int64_t& cell : picked.write<int64_t>())
            cell =
                std::min(static_cast<int64_t>((static_cast<float>(i++) + (isCentred ? 0.5F : 0)) * step), extent - 1);
        return picked;
    });
}

/// Gathers PyTorch's nearest cells. Absent if `op` is known to find the same ones with the rounded `scales`.
Term gatheredIfOther(const Term& x, const Resize& op, const Tensor& scales, const std::vector<double>& factors)
{
    const TensorInfo given = TensorInfo::of(scales);
    const Operands in{{&x.info(), nullptr, &given}};
    if (!op.hasTables(in))
        throw Declined(Problem::Kind::Blocked, "Resizing by these factors needs an input of fixed size.");
    std::map<size_t, Tensor> picks;
    for (const size_t axis : op.changingAxes(in))
        picks[axis] = nearestCells(x.shape()[axis].number(), scaledCells(x.shape()[axis], factors[axis - 2]),
                                   factors[axis - 2], op.coordinates != Resize::Coordinates::Asymmetric);
    const auto isShort = [](const auto& pick) { return pick.second.count() <= longestListedAxis; };
    const auto isSame = [&](const Resize::AxisTable& table) {
        return table.indices == picks.at(table.axis).integers();
    };
    if (std::ranges::all_of(picks, isShort) && std::ranges::all_of(op.tables(in), isSame))
        return {};
    Term result = x;
    for (const auto& [axis, cells] : picks)
        result = result.gathered(static_cast<int64_t>(axis), Term::constant(x.patch(), cells));
    return result;
}

Term resized(AtenCall& call, const Term& x, Resize op)
{
    if (op.method != Resize::Method::Nearest && !isFloat(x.type()))
        call.node.decline("integers");
    if (call.flag("align_corners"))
        op.coordinates = Resize::Coordinates::AlignCorners;
    if (op.antialias && call.flag("align_corners"))
        call.node.decline("align_corners=True");
    if (x.rank() < 3)
        fail("An image needs at least three axes, but the shape is {}.", toString(x.shape()));
    op.resized = sequence(2, x.rank());
    std::vector<double> factors = call.node.attribute("scale_factors", std::vector<double>());
    for (const char* name : {"scales", "scales_d", "scales_h", "scales_w"}) {
        if (call.has(name))
            factors.push_back(call.real(name, 1));
    }
    if (factors.empty())
        return x.then(op, {Term(), Term(), call.shape("output_size")});
    if (factors.size() != op.resized.size())
        call.node.decline("factors for only some axes");
    if (!std::ranges::all_of(factors, [](double factor) { return factor > 0 && factor < largestFactor; }))
        fail("Its factors must be positive, and below {}.", largestFactor);
    applyShortcuts(op, x, factors);
    std::vector<float> rounded;
    for (size_t i = 0; i < factors.size(); ++i)
        rounded.push_back(factorFor(x.shape()[i + 2], factors[i]));
    const Tensor scales = Tensor::of<float>({std::ssize(rounded)}, rounded);
    const bool isRounded = op.method == Resize::Method::Nearest && !std::ranges::equal(rounded, factors);
    const Term gathered = isRounded ? gatheredIfOther(x, op, scales, factors) : Term();
    const Term result = gathered ? gathered : x.then(op, {Term(), scales});
    for (size_t i = 0; i < factors.size(); ++i) {
        if (const Extent& extent = x.shape()[i + 2];
            extent.isNumber() && result.shape()[i + 2] != scaledCells(extent, factors[i]))
            call.node.decline("a factor on an axis that is too long for float32");
    }
    if (call.has("output_size")) {
        const Shape stated = call.shape("output_size").info().extents().value_or(Shape());
        if (!std::ranges::equal(stated, std::span(result.shape()).subspan(2), std::not_fn(&Extent::differsFrom)))
            call.node.decline("a size that its factors don't give");
    }
    return result;
}

Term lowerGridSample(AtenCall& call, const Term& x)
{
    using composites::GridSample;
    const int64_t method = call.integer("interpolation_mode");
    const int64_t outside = call.integer("padding_mode");
    if (std::min(method, outside) < 0 || std::max(method, outside) > 2)
        call.node.decline("these modes");
    GridSample op;
    op.method = std::array{GridSample::Method::Linear, GridSample::Method::Nearest, GridSample::Method::Cubic}[method];
    op.outside = static_cast<GridSample::Outside>(outside);
    op.alignCorners = call.flag("align_corners");
    return x.cast(call.type()).then(op, {call.tensor("grid").cast(call.type())});
}

/// Each of the "rois" is the index of an image, and then a box.
template <class Op>
Term pooledRegions(AtenCall& call, const Term& x, Op op)
{
    op.bins = {call.integer("pooled_height"), call.integer("pooled_width"), call.real("spatial_scale", 1)};
    const Term regions = call.tensor("rois");
    return x.then(op, {regions.sliced(1, 1, 5), regions.sliced(1, 0, 1).squeezed({1}).cast(ElementType::Int64)});
}

Term lowerSuppression(AtenCall& call, const Term& boxes)
{
    const Term picks =
        boxes.unsqueezed({0}).then(ops::Suppression(), {call.tensor("scores").unsqueezed({0, 1}), boxes.extent(0),
                                                        call.operand("iou_threshold").cast(boxes.type())});
    return picks.sliced(1, 2, 3).squeezed({1});
}

Term lowerDeformableConvolution(AtenCall& call, const Term& x)
{
    const Term weights = call.tensor("weight");
    composites::DeformableConvolution op;
    for (const std::string side : {"h", "w"}) {
        const int64_t padding = call.integer("pad_" + side);
        op.window.axes.push_back({weights.dims().at(axisPosition(side == "h" ? 2 : 3, weights.rank())),
                                  call.integer("stride_" + side), call.integer("dilation_" + side), padding, padding});
    }
    op.window.validate();
    op.groups = call.integer("groups");
    op.offsetGroups = call.integer("offset_groups");
    const Term mask = call.tensor("mask");
    return x.then(op, {weights, call.tensor("offset"), call.tensor("bias"), call.flag("use_mask") ? mask : Term()});
}

} // namespace

void addResizingRules(Rules& rules)
{
    using enum Resize::Method;
    // PyTorch finds the nearest cell as TensorFlow does, by a product in float32.
    const auto nearest = [](Resize::Coordinates coordinates) {
        return Resize{.coordinates = coordinates,
                      .nearest = Resize::Nearest::Floor,
                      .arithmetic = Resize::Arithmetic::TensorFlow};
    };
    for (const auto& [types, op] : std::initializer_list<std::pair<const char*, Resize>>{
             {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", nearest(Resize::Coordinates::Asymmetric)},
             {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
              nearest(Resize::Coordinates::HalfPixelShifted)},
             {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d", {Linear}},
             {"upsample_bicubic2d", {Cubic}},
             {"_upsample_bilinear2d_aa", {.method = Linear, .excludeOutside = true, .antialias = true}},
             {"_upsample_bicubic2d_aa",
              {.method = Cubic, .cubicCoefficient = -0.5, .excludeOutside = true, .antialias = true}}})
        rules.add(types, [op](AtenCall& call, const Term& x) { return resized(call, x, op); });
    rules.add("grid_sampler grid_sampler_2d grid_sampler_3d", lowerGridSample);
    rules.add("affine_grid_generator", [](AtenCall& call, const Term& matrices) {
        composites::AffineGrid op;
        op.alignCorners = call.flag("align_corners");
        return matrices.then(op, {call.shape("size")});
    });
    rules.add("torchvision.roi_align", [](AtenCall& call, const Term& x) {
        composites::RoiAlign op;
        op.samples = std::max<int64_t>(call.integer("sampling_ratio"), 0);
        op.halfPixel = call.flag("aligned");
        return pooledRegions(call, x, op);
    });
    rules.add("torchvision.roi_pool",
              [](AtenCall& call, const Term& x) { return pooledRegions(call, x, composites::RoiPool()); });
    rules.add("torchvision.nms", lowerSuppression);
    rules.add("torchvision.deform_conv2d", lowerDeformableConvolution);
}

} // namespace axiscope::torch_format
