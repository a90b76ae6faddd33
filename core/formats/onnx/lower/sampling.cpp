#include "core/composites/sampling.h"
#include "core/composites/regions.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/lower/windows.h"

namespace axiscope::onnx_format {
namespace {

void lowerGridSample(NodeLowering& node)
{
    using composites::GridSample;
    // Before opset 20, the modes are "bilinear" and "bicubic".
    const auto mode = node.attribute("mode", std::string("linear"));
    const size_t method = choiceIndex("mode", mode.substr(mode.starts_with("bi") ? 2 : 0), GridSample::methodNames);
    node.become(GridSample{.method = static_cast<GridSample::Method>(method),
                           .outside = node.choice("padding_mode", GridSample::Outside::Zeros, GridSample::outsideNames),
                           .alignCorners = node.flag("align_corners")});
}

void lowerDeformableConvolution(NodeLowering& node)
{
    const ops::Convolution plain = convolutionOf(node, node.term(0), node.term(1));
    node.become(composites::DeformableConvolution{
        .window = plain.window, .groups = plain.groups, .offsetGroups = node.integer("offset_group", 1)});
}

void lowerRoiAlign(NodeLowering& node)
{
    static constexpr auto modes = std::to_array<std::string_view>({"avg", "max"});
    static constexpr auto coordinates = std::to_array<std::string_view>({"output_half_pixel", "half_pixel"});
    node.become(composites::RoiAlign{
        .bins = {node.integer("output_height", 1), node.integer("output_width", 1), node.real("spatial_scale", 1)},
        .samples = node.integer("sampling_ratio", 0),
        .halfPixel = node.choice("coordinate_transformation_mode", node.opset() >= 16, coordinates),
        .largest = node.choice("mode", false, modes)});
}

/// A region's row starts with the number of its image.
Term lowerRoiPool(NodeLowering& node, const Term& x, const Term& regions)
{
    const auto size = node.required<Dims>("pooled_shape");
    if (size.size() != 2)
        fail("The attribute \"pooled_shape\" must hold a height and a width.");
    return x.then(
        composites::RoiPool{.bins = {size[0], size[1], node.real("spatial_scale", 1)}},
        {regions.sliced(1, 1, openEnd), regions.gathered(1, x.list({0}).squeezed({0})).cast(ElementType::Int64)});
}

} // namespace

void addSamplingLowerings(LoweringTable& table)
{
    table.add("GridSample", lowerGridSample);
    table.add("AffineGrid", [](NodeLowering& node) {
        node.become(composites::AffineGrid{.alignCorners = node.flag("align_corners")});
    });
    table.add("DeformConv", lowerDeformableConvolution);
    table.add("RoiAlign", lowerRoiAlign);
    table.add("MaxRoiPool", 2, lowerRoiPool);
}

} // namespace axiscope::onnx_format
