#include "core/backends/webgpu/tiled_product.h"

namespace axiscope::code {
namespace {

struct Names {
    Expression matrix = Expression::named("matrix");
    Expression row = Expression::named("row");
    Expression k = Expression::named("k");
    Expression n = Expression::named("n");
};

Expression loadFrom(const Plan::Step& step, size_t operand, const Expression& offset)
{
    return Expression::load(step.kernel.operands[operand].name, Type::Real, offset);
}

/// The offset of the element whose indices on some axes `number` counts through, in row-major sequence. Axes that
/// follow each other in memory count as one, which saves divisions.
Expression offsetAlong(const Expression& number, const Shape& dims, const Shape& strides)
{
    Shape mergedDims;
    Shape mergedStrides;
    for (size_t i = 0; i < dims.size(); ++i) {
        if (dims[i] == 1)
            continue;
        if (mergedDims.empty() || mergedStrides.back() != dims[i] * strides[i]) {
            mergedDims.push_back(1);
            mergedStrides.emplace_back();
        }
        mergedDims.back() = mergedDims.back() * dims[i];
        mergedStrides.back() = strides[i];
    }
    return offsetOf(unravelled(number, mergedDims), mergedStrides);
}

TiledProduct ofConvolution(const Plan::Step& step, const Layer& layer)
{
    const Names names;
    const Shape& data = layer.data.strides;
    const Extent inputs = layer.weights.dims[1];
    // A row counts through the batch and the window's positions, and `k` through its taps and their channels.
    Shape places{layer.output.dims[0]};
    Shape placesInData{data[0]};
    Shape placesInOutput{layer.output.strides[0]};
    Shape terms;
    Shape termsInData;
    Shape termsInWeights;
    Extent corner = 0;
    for (size_t i = 0; i < layer.axes.size(); ++i) {
        const Layer::Axis& axis = layer.axes[i];
        places.push_back(axis.output);
        placesInData.push_back(axis.stride * data[i + 2]);
        placesInOutput.push_back(layer.output.strides[i + 2]);
        terms.push_back(axis.size);
        termsInData.push_back(axis.dilation * data[i + 2]);
        termsInWeights.push_back(layer.weights.strides[i + 2]);
        corner = corner - axis.before * data[i + 2];
    }
    terms.push_back(inputs);
    termsInData.push_back(data[1]);
    termsInWeights.push_back(layer.weights.strides[1]);
    TiledProduct product{layer.groups, axiscope::product(places), floorDiv(layer.output.dims[1], layer.groups),
                         axiscope::product(terms)};

    Writer code;
    Expression isInside = always();
    for (size_t i = 0; i < layer.axes.size(); ++i) {
        const Layer::Axis& axis = layer.axes[i];
        const bool passesEnd = mayBePositive(axis.reach());
        if (!mayBePositive(axis.before) && !passesEnd)
            continue;
        const Expression cell =
            code.let(fmt::format("cell{}", i), unravelled(names.row, places)[i + 1] * axis.stride +
                                                   unravelled(names.k, terms)[i] * axis.dilation - axis.before);
        isInside = isInside && (mayBePositive(axis.before) ? cell >= 0 : always()) &&
                   (passesEnd ? cell < axis.input : always());
    }
    const Expression group = layer.groups > 1 ? names.matrix : 0;
    const Expression channel = group * product.columns + names.n;
    const Expression seen = loadFrom(step, layer.data.operand,
                                     offsetAlong(names.row, places, placesInData) +
                                         offsetAlong(names.k, terms, termsInData) + group * inputs * data[1] + corner);
    product.left = {code.take(), select(isInside, seen, 0.0)};
    product.right.result = loadFrom(step, layer.weights.operand,
                                    offsetAlong(names.k, terms, termsInWeights) + channel * layer.weights.strides[0]);
    product.position = offsetAlong(names.row, places, placesInOutput) + channel * layer.output.strides[1];
    product.bias = layer.bias ? loadFrom(step, *layer.bias, channel) : 0.0;
    return product;
}

TiledProduct ofProduct(const Plan::Step& step, const Layer& layer)
{
    const Names names;
    // Matrices that meet the same weights are further rows of one.
    const size_t rowAxis = layer.output.dims.size() - 2;
    Shape stacked(rowAxis + 1, 1);
    Shape joined(rowAxis + 1, 1);
    for (size_t axis = 0; axis <= rowAxis; ++axis)
        (axis == rowAxis || layer.weights.strides[axis] == 0 ? joined : stacked)[axis] = layer.output.dims[axis];
    TiledProduct product{axiscope::product(stacked), axiscope::product(joined), layer.output.dims.back(),
                         layer.data.dims.back()};

    const auto startOfRow = [&](const Layer::View& view) {
        return offsetAlong(names.matrix, stacked, view.strides) + offsetAlong(names.row, joined, view.strides);
    };
    const Shape& weights = layer.weights.strides;
    product.left.result =
        loadFrom(step, layer.data.operand, startOfRow(layer.data) + names.k * layer.data.strides.back());
    product.right.result =
        loadFrom(step, layer.weights.operand,
                 offsetAlong(names.matrix, stacked, weights) + names.k * weights[rowAxis] + names.n * weights.back());
    product.position = startOfRow(layer.output) + names.n * layer.output.strides.back();
    product.bias = layer.bias ? loadFrom(step, *layer.bias, names.n) : 0.0;
    return product;
}

} // namespace

std::optional<TiledProduct> TiledProduct::of(const Plan::Step& step)
{
    if (!step.layer || step.kernel.type != Type::Real ||
        (step.layer->kind != Layer::Kind::Convolution && step.layer->kind != Layer::Kind::Product))
        return std::nullopt;
    const TiledProduct product =
        step.layer->kind == Layer::Kind::Product ? ofProduct(step, *step.layer) : ofConvolution(step, *step.layer);
    const auto isShort = [](const Extent& extent) { return Extent(leastExtent - 1).isAtLeast(extent); };
    if (isShort(product.rows) || isShort(product.columns) || isShort(product.depth))
        return std::nullopt;
    return product;
}

} // namespace axiscope::code
