#include "core/composites/determinant.h"
#include "core/composites/fourier.h"
#include "core/composites/regions.h"
#include "core/composites/sampling.h"
#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/spellings.h"

#include <bit>

// The composites for images and signals that ONNX has as one operator. DeformConv is not among them, since
// onnxruntime 1.24 has no kernel for it.
namespace axiscope::onnx_format {
namespace {

using composites::AffineGrid;
using composites::Determinant;
using composites::FourierTransform;
using composites::GridSample;
using composites::RoiAlign;
using composites::RoiPool;
using composites::ShortTimeFourierTransform;

/// Empty for an input that is left out.
std::string inputAsScalar(NodeWriter& w, size_t index)
{
    if (!w.hasInput(index) || w.info(index).rank() == 0)
        return w.input(index);
    return w.add("Reshape", {w.input(index), w.list({})});
}

/// onnxruntime's transform in float32 keeps only about four digits, unless its length is a power of two.
std::string preciseFor(NodeWriter& w, const std::string& values, const Extent& length)
{
    const bool isPrecise = length.isNumber() && std::has_single_bit(static_cast<uint64_t>(length.number()));
    return isPrecise ? values : w.cast(values, ElementType::Float64);
}

Extent statedLength(const TensorInfo& info)
{
    return info.extents().value_or(Shape(1)).front();
}

void writeGridSample(NodeWriter& w, const GridSample& op)
{
    const char* prefix = w.opset() < 20 && op.method != GridSample::Method::Nearest ? "bi" : "";
    w.finish("GridSample", w.inputs(),
             {{"mode", prefix + spelled(op.method, GridSample::methodNames)},
              {"padding_mode", spelled(op.outside, GridSample::outsideNames)},
              {"align_corners", flag(op.alignCorners)}});
}

void writeRoiAlign(NodeWriter& w, const RoiAlign& op)
{
    Attributes attributes{{"mode", op.largest ? "max" : "avg"},
                          {"output_height", op.bins.height},
                          {"output_width", op.bins.width},
                          {"sampling_ratio", op.samples},
                          {"spatial_scale", op.bins.scale}};
    if (w.opset() >= 16)
        attributes.push_back({"coordinate_transformation_mode", op.halfPixel ? "half_pixel" : "output_half_pixel"});
    w.finish("RoiAlign", w.inputs(), attributes);
}

void writeRoiPool(NodeWriter& w, const RoiPool& op)
{
    const std::string items = w.add("Unsqueeze", {w.cast(w.input(2), ElementType::Float32), w.list({1})});
    const std::string rows = w.add("Concat", {items, w.cast(w.input(1), ElementType::Float32)}, {{"axis", int64_t{1}}});
    w.finish("MaxRoiPool", {w.input(0), rows},
             {{"pooled_shape", Dims{op.bins.height, op.bins.width}}, {"spatial_scale", op.bins.scale}});
}

void writeFourierTransform(NodeWriter& w, const FourierTransform& op)
{
    Attributes attributes{{"inverse", flag(op.inverse)}, {"onesided", flag(op.oneSided)}};
    const auto axis = w.hasInput(2) ? w.info(2).integers() : Dims{-2};
    const MaybeShape& shape = w.info(0).shape;
    const Extent samples = axis && shape ? (*shape)[axisPosition(axis->front(), shape->size())] : Extent::unknown();
    Names operands{preciseFor(w, w.input(0), w.hasInput(1) ? statedLength(w.info(1)) : samples), inputAsScalar(w, 1)};
    if (w.opset() >= 20)
        operands.push_back(inputAsScalar(w, 2));
    else
        attributes.push_back({"axis", w.hasInput(2) ? w.integers(2).front() : -2});
    w.setOutput(0, w.add("DFT", operands, attributes));
}

void writeShortTimeFourierTransform(NodeWriter& w, const ShortTimeFourierTransform& op)
{
    const std::string signals = w.rank(0) == 3 ? w.input(0) : w.add("Unsqueeze", {w.input(0), w.list({2})});
    const Extent length = w.hasInput(3) ? statedLength(w.info(3)) : w.info(2).count();
    const Names operands{preciseFor(w, signals, length), inputAsScalar(w, 1), w.input(2), inputAsScalar(w, 3)};
    w.setOutput(0, w.add("STFT", operands, {{"onesided", flag(op.oneSided)}}));
}

} // namespace

bool isNativeComposite(const Operator& op, const Operands& in, int64_t opset)
{
    const auto has = [&](std::string_view type, int64_t since) {
        return opset >= since && isFloat(in[0].type) && computesExactly(type, opset, in[0].type);
    };
    if (const auto* sample = op.as<GridSample>())
        return has("GridSample", 16) &&
               (in[0].rank() == 4 || (in[0].rank() == 5 && opset >= 20 && sample->method != GridSample::Method::Cubic));
    if (const auto* grid = op.as<AffineGrid>()) {
        // onnxruntime aligns a lone cell with the far corner.
        const Shape size = in[1].extents().value_or(Shape());
        const auto isWide = [](const Extent& extent) { return extent.isAtLeast(2); };
        return has("AffineGrid", 20) && size.size() >= 4 &&
               (!grid->alignCorners || std::all_of(size.begin() + 2, size.end(), isWide));
    }
    // onnxruntime has neither of these from opset 22 on.
    if (const auto* align = op.as<RoiAlign>())
        return has("RoiAlign", align->halfPixel ? 16 : 10) && opset < 22;
    if (op.is<RoiPool>())
        return has("MaxRoiPool", 1) && opset < 22;
    if (const auto* transform = op.as<FourierTransform>())
        return has("DFT", 17) && !(transform->inverse && transform->oneSided);
    // onnxruntime misreads the frames of complex signals.
    if (op.is<ShortTimeFourierTransform>())
        return has("STFT", 17) && (in.has(2) || in.has(3)) &&
               (in[0].rank() == 2 || (in[0].rank() == 3 && in.shape(0)[2] == 1));
    return op.is<Determinant>() && has("Det", 11);
}

bool writeComposite(NodeWriter& writer)
{
    return tryWriting(writer, writeGridSample, writeRoiAlign, writeRoiPool, writeFourierTransform,
                      writeShortTimeFourierTransform);
}

} // namespace axiscope::onnx_format
