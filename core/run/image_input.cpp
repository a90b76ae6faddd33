#include "core/run/image_input.h"

#include "core/ops/kernels/strided.h"
#include "core/support/diagnostic.h"
#include "core/support/text.h"

namespace axiscope {

ImageInput::ImageInput(const std::string& name, const TensorInfo& input, Order order)
    : input_(input.withoutValues()), order_(std::move(order))
{
    if (!order_.find("H") || !order_.find("W") || input_.rank() != order_.size())
        throw Diagnostic(fmt::format("The input {} has no known axes H and W to put an image on.", quote(name)),
                         "Give a tensor file instead.");
    if (const int64_t channels = extentOf("C").value_or(3); channels != 1 && channels != 3)
        throw Diagnostic(fmt::format("The input {} has {} channels, but an image gives 1 or 3.", quote(name), channels),
                         "Give a tensor file instead.");
}

std::optional<int64_t> ImageInput::extentOf(std::string_view axis) const
{
    const auto position = order_.find(axis);
    const Extent extent = position ? input_.shape.value()[*position] : Extent(1);
    return extent.isNumber() ? std::optional(extent.number()) : std::nullopt;
}

Tensor ImageInput::tensorOf(const Tensor& pixels, const ImageScaling& scaling) const
{
    const ImageScaling& applied = isFloat(input_.type) ? scaling : imageScalings.back();
    const int64_t channels = extentOf("C").value_or(3);
    const std::vector<double> colours = pixels.reals();
    std::vector<double> values;
    for (size_t pixel = 0; pixel < colours.size(); pixel += 3) {
        const double grey = 0.299 * colours[pixel] + 0.587 * colours[pixel + 1] + 0.114 * colours[pixel + 2];
        for (int64_t c = 0; c < channels; ++c)
            values.push_back(
                ((channels == 1 ? grey : colours[pixel + (scaling.blueFirst ? 2 - c : c)]) - applied.mean[c]) /
                applied.deviation[c]);
    }
    const Order imageOrder = Order::parse("HWC");
    const Dims imageDims{pixels.dims()[0], pixels.dims()[1], channels};
    Dims dims;
    kernels::View view;
    for (size_t i = 0; i < order_.size(); ++i) {
        const auto axis = imageOrder.find(order_[i]);
        const Extent& extent = input_.shape.value()[i];
        dims.push_back(axis ? imageDims[*axis] : (extent.isNumber() ? extent.number() : 1));
        view.strides.push_back(axis ? rowMajorStrides(imageDims)[*axis] : 0);
    }
    return kernels::extract(Tensor::of(imageDims, values), view, dims).cast(input_.type);
}

} // namespace axiscope
