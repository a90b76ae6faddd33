#include "core/formats/onnx/lower/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/resize.h"
#include "core/ops/slice.h"

namespace axiscope::onnx_format {
namespace {

struct ConstantValue {
    Tensor operator()(const Tensor& tensor) const { return tensor; }
    Tensor operator()(int64_t value) const { return Tensor::of<int64_t>({}, {value}); }
    Tensor operator()(double value) const { return Tensor::scalar(ElementType::Float32, value); }
    Tensor operator()(const Dims& values) const { return Tensor::list(values); }
    Tensor operator()(const std::vector<double>& values) const
    {
        return Tensor::of({std::ssize(values)}, values).as<float>();
    }
    Tensor operator()(const std::string& /*value*/) const { return strings({}); }
    Tensor operator()(const std::vector<std::string>& values) const { return strings({std::ssize(values)}); }

    static Tensor strings(Dims dims)
    {
        return Tensor::deferred(ElementType::String, std::move(dims),
                                [](auto) { requireComputable(ElementType::String); });
    }
};

void lowerConstant(NodeLowering& node)
{
    if (node.source().values.size() != 1)
        fail("A constant must have exactly one attribute.");
    node.setOutput(0, node.constant(std::visit(ConstantValue(), *node.attribute(node.source().values[0].name))));
}

void lowerConstantOfShape(NodeLowering& node)
{
    const auto* value = std::get_if<Tensor>(node.attribute("value"));
    const Tensor fill = value != nullptr ? value->reshaped({}) : Tensor::scalar(ElementType::Float32, 0);
    node.become(ops::Expand(), {node.constant(fill), node.input(0)});
}

void lowerTranspose(NodeLowering& node)
{
    if (node.attribute("perm") != nullptr)
        return node.become(ops::Transpose{node.attribute("perm", Dims())});
    Dims reversal = sequence(0, node.rank(0));
    std::ranges::reverse(reversal);
    node.become(ops::Transpose{reversal});
}

void lowerSqueeze(NodeLowering& node)
{
    const VariableId axes = node.inputOrList(1, "axes");
    const bool none = axes == VariableId::None || node.info(axes).count() == 0;
    node.become(ops::Squeeze(), {node.input(0), none ? VariableId::None : axes});
}

void lowerSplit(NodeLowering& node)
{
    const auto parts = std::ssize(node.node().outputs);
    if (node.integer("num_outputs", parts) != parts)
        fail("The attribute \"num_outputs\" must be the number of outputs, {}.", parts);
    node.become(ops::Split{node.integer("axis", 0)}, {node.input(0), node.inputOrList(1, "split")});
}

void lowerTile(NodeLowering& node)
{
    if (node.opset() >= 6 || !node.hasInput(2))
        return node.become(ops::Tile());
    const auto count = node.info(node.input(1)).integers();
    const auto axis = node.info(node.input(2)).integers();
    if (!count || !axis || count->size() != 1 || axis->size() != 1)
        node.decline("a computed axis");
    Dims repeats(node.rank(0), 1);
    repeats[axisPosition(axis->front(), repeats.size())] = count->front();
    node.become(ops::Tile(), {node.input(0), node.list(repeats)});
}

void lowerPad(NodeLowering& node)
{
    static constexpr auto modes = std::to_array<std::string_view>({"constant", "reflect", "edge", "wrap"});
    static constexpr std::array borders{Border::Constant, Border::Reflect, Border::Edge, Border::Wrap};
    const ops::Pad op{borders[node.choice("mode", size_t{0}, modes)]};
    if (node.opset() >= 11)
        return node.become(op);
    const double value = node.real("value", 0);
    node.become(op, {node.input(0), node.inputOrList(1, node.attribute("paddings") != nullptr ? "paddings" : "pads"),
                     value == 0 ? VariableId::None : node.term(0).like(value).id()});
}

void lowerResize(NodeLowering& node)
{
    using ops::Resize;
    node.become(Resize{
        .method = node.choice("mode", Resize::Method::Nearest, Resize::methodNames),
        .coordinates =
            node.choice("coordinate_transformation_mode", Resize::Coordinates::HalfPixel, Resize::coordinateNames),
        .nearest = node.choice("nearest_mode", Resize::Nearest::TiesDown, Resize::nearestNames),
        .fit = node.choice("keep_aspect_ratio_policy", Resize::Fit::Stretch, Resize::fitNames),
        .resized = node.attribute("axes", Dims()),
        .cubicCoefficient = node.real("cubic_coeff_a", -0.75),
        .excludeOutside = node.flag("exclude_outside"),
        .antialias = node.flag("antialias"),
        .outsideValue = node.real("extrapolation_value", 0),
        .arithmetic = Resize::Arithmetic::Onnxruntime,
    });
}

/// The nearest cells of a Resize in opset 10, which leaves their choice open. onnxruntime and ONNX's test data round
/// down on an axis that grows, as `op` does, but up on one that shrinks.
Term resizedInTwoSteps(const Term& x, const ops::Resize& op, const Term& scales)
{
    using enum ops::Binary::Function;
    ops::Resize upwards = op;
    upwards.nearest = ops::Resize::Nearest::Ceil;
    const Term shrunk = x.then(upwards, {Term(), scales.binary(Min, 1)});
    const Term growth = scales.binary(Max, 1);
    if (const Tensor& known = growth.info().value; known.isPresent()) {
        if (std::ranges::max(known.reals()) == 1)
            return shrunk;
        const auto grown = Operator(op).infer({{&shrunk.info(), nullptr, &growth.info()}}).front().dims();
        if (std::ranges::max(known.reals()) >= 2 || (grown && grown != shrunk.info().dims()))
            return shrunk.then(op, {Term(), growth});
    }
    // A resize that changes no extent only copies, so it would skip an axis that grows by less than a cell. A spare
    // axis that doubles prevents that, in the cases where the first step has changed the shape.
    const Term spare = scales.reduced(ops::Reduce::Function::Min, {0}).binary(Less, 1).choose(2, scales.like(1));
    return shrunk.unsqueezed({0})
        .then(op, {Term(), concatenated({spare, growth}, 0)})
        .then(ops::Gather{0}, {Tensor::scalar(ElementType::Int64, 0)});
}

/// Also Resize in opset 10.
Term lowerUpsample(NodeLowering& node, const Term& x)
{
    using ops::Resize;
    static constexpr auto modes = std::to_array<std::string_view>({"nearest", "linear", "bilinear"});
    const Resize op{.method = node.choice("mode", 0, modes) == 0 ? Resize::Method::Nearest : Resize::Method::Linear,
                    .coordinates = Resize::Coordinates::Asymmetric,
                    .nearest = Resize::Nearest::Floor,
                    .arithmetic = Resize::Arithmetic::Onnxruntime};
    Term scales = node.term(1);
    if (!scales) {
        const auto values =
            node.attribute("height_scale") == nullptr
                ? node.required<std::vector<double>>("scales")
                : std::vector{1.0, 1.0, node.real("height_scale", 1), node.required<double>("width_scale")};
        scales = Term::value(node, ConstantValue()(values));
    }
    const Tensor& known = scales.info().value;
    const bool mayShrink = known.isPresent()
                               ? std::ranges::any_of(known.reals(), [](double scale) { return scale < 1; })
                               : node.source().type == "Resize";
    if (op.method == Resize::Method::Nearest && mayShrink)
        return resizedInTwoSteps(x, op, scales.folded());
    node.explain("it always maps coordinates asymmetrically and rounds down");
    return x.then(op, {Term(), scales});
}

void lowerScatter(NodeLowering& node, bool blocks)
{
    node.become(
        ops::Scatter{blocks, blocks ? 0 : node.integer("axis", 0),
                     node.choice("reduction", ops::Scatter::Combination::Replace, ops::Scatter::combinationNames)});
}

void addShapeLowerings(LoweringTable& table)
{
    table.rename("Identity", ops::Identity());
    table.add("Shape", [](NodeLowering& node) {
        node.become(ops::ShapeOf{node.integer("start", 0), node.integer("end", largestRank)});
    });
    table.add("Size", elementCountOf);
    table.add("Reshape", [](NodeLowering& node) {
        node.become(ops::Reshape{{}, node.flag("allowzero")}, {node.input(0), node.inputOrList(1, "shape")});
    });
    table.add("Flatten", [](NodeLowering& node) { node.become(ops::Flatten{{}, node.integer("axis", 1)}); });
    table.add("Squeeze", lowerSqueeze);
    table.add("Unsqueeze",
              [](NodeLowering& node) { node.become(ops::Unsqueeze(), {node.input(0), node.inputOrList(1, "axes")}); });
}

} // namespace

void addDataLowerings(LoweringTable& table)
{
    addShapeLowerings(table);
    table.add("Constant", lowerConstant);
    table.add("ConstantOfShape", lowerConstantOfShape);
    table.rename("Range", ops::Range());
    table.rename("NonZero", ops::NonZero());
    table.add("OneHot", [](NodeLowering& node) { node.become(ops::OneHot{node.integer("axis", -1)}); });
    table.add("Trilu", [](NodeLowering& node) { node.become(ops::Triangle{node.flag("upper", true)}); });

    table.add("Transpose", lowerTranspose);
    table.add("Concat", [](NodeLowering& node) {
        node.become(ops::Concat{node.opset() < 4 ? node.integer("axis", 1) : node.required<int64_t>("axis")});
    });
    table.add("Split", lowerSplit);
    table.add("Slice", [](NodeLowering& node) {
        node.become(ops::Slice(), {node.input(0), node.inputOrList(1, "starts"), node.inputOrList(2, "ends"),
                                   node.inputOrList(3, "axes"), node.input(4)});
    });
    table.add("Tile", lowerTile);
    table.rename("Expand", ops::Expand());
    table.add("Pad", lowerPad);
    for (const bool toSpace : {true, false}) {
        table.add(toSpace ? "DepthToSpace" : "SpaceToDepth", [toSpace](NodeLowering& node) {
            static constexpr auto modes = std::to_array<std::string_view>({"DCR", "CRD"});
            node.become(
                ops::BlockShuffle{toSpace, node.required<int64_t>("blocksize"), node.choice("mode", false, modes)});
        });
    }
    table.add("Resize", [](NodeLowering& node) {
        node.opset() < 11 ? lowerUpsample(node, node.term(0)).give() : lowerResize(node);
    });
    table.add("Upsample", lowerUpsample);

    table.add("Gather", [](NodeLowering& node) { node.become(ops::Gather{node.integer("axis", 0)}); });
    table.add("GatherElements", [](NodeLowering& node) { node.become(ops::GatherElements{node.integer("axis", 0)}); });
    table.add("GatherND", [](NodeLowering& node) { node.become(ops::GatherBlocks{node.integer("batch_dims", 0)}); });
    table.add("Scatter ScatterElements", [](NodeLowering& node) { lowerScatter(node, false); });
    table.add("ScatterND", [](NodeLowering& node) { lowerScatter(node, true); });
}

} // namespace axiscope::onnx_format
