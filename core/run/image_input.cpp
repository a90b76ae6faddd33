#include "core/run/image_input.h"

#include "core/ops/kernels/strided.h"
#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope {

size_t findScaling(const std::string& name)
{
    const auto* scaling = std::ranges::find(imageScalings, name, &ImageScaling::name);
    if (scaling == imageScalings.end())
        throw Diagnostic(fmt::format("There is no scaling {}.", quote(name)),
                         fmt::format("Use one of: {}.", join(imageScalings, ", ", std::mem_fn(&ImageScaling::name))));
    return static_cast<size_t>(scaling - imageScalings.begin());
}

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

Tensor ImageInput::scaled(const Tensor& pixels, const ImageScaling& scaling) const
{
    const bool isReal = isFloat(input_.type);
    const ImageScaling& applied = isReal ? scaling : imageScalings.back();
    const double white = pixels.type() == ElementType::UInt16 ? 65'535 : (isFloat(pixels.type()) ? 1 : 255);
    const bool staysAsStored = scaling.isRaw || (!isReal && bitsOf(input_.type) > 8);
    const double unit = staysAsStored ? 1 : white / 255;
    const int64_t channels = extentOf("C").value_or(3);
    const Tensor colours = pixels.as<float>();
    Tensor values = Tensor::uninitialized(ElementType::Float64, {pixels.dims()[0], pixels.dims()[1], channels});
    const float* pixel = colours.read<float>().data();
    const std::span<double> written = values.write<double>();
    for (auto next = written.begin(); next != written.end(); pixel += pixels.dims()[2]) {
        const double green = pixel[1];
        const double grey = green + 0.299 * (pixel[0] - green) + 0.114 * (pixel[2] - green);
        for (int64_t c = 0; c < channels; ++c) {
            const double stored = channels == 1 ? grey : pixel[scaling.blueFirst ? 2 - c : c];
            const double value = (stored / unit - applied.mean[c]) / applied.deviation[c];
            *next++ = isReal ? value : std::round(value);
        }
    }
    Tensor converted = values.cast(input_.type);
    if (!isReal && converted.as<double>() != values)
        throw Diagnostic(fmt::format("The input has the type {}, which can't hold the image's values, up to {}.",
                                     nameOf(input_.type), std::ranges::max(written)),
                         "Give a tensor file instead.");
    return converted;
}

Tensor ImageInput::tensorOf(const Tensor& pixels, const ImageScaling& scaling) const
{
    const Tensor values = scaled(pixels, scaling);
    const Order imageOrder = Order::parse("HWC");
    const Dims& imageDims = values.dims();
    Dims dims;
    kernels::View view;
    for (size_t i = 0; i < order_.size(); ++i) {
        const auto axis = imageOrder.find(order_[i]);
        const Extent& extent = input_.shape.value()[i];
        dims.push_back(axis ? imageDims[*axis] : (extent.isNumber() ? extent.number() : 1));
        view.strides.push_back(axis ? rowMajorStrides(imageDims)[*axis] : 0);
    }
    return kernels::extract(values, view, dims);
}

} // namespace axiscope
