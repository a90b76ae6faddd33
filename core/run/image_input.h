#pragma once

#include "core/ir/order.h"
#include "core/ir/tensor_info.h"

#include <array>

namespace axiscope {

/// Turns a channel's value from 0 to 255 into `(value - mean) / deviation`. Both are in the sequence of the result.
/// The values of an image with more bits are first brought into that range, without rounding.
struct ImageScaling {
    std::string_view name;
    std::string_view title;
    std::array<double, 3> mean;
    std::array<double, 3> deviation;
    bool blueFirst = false;
    /// Values stay as the file has them.
    bool isRaw = false;
};

constexpr auto imageScalings = std::to_array<ImageScaling>({
    {"unit", "0 to 1", {0, 0, 0}, {255, 255, 255}},
    {"signed", "−1 to 1 (TensorFlow, MobileNet)", {127.5, 127.5, 127.5}, {127.5, 127.5, 127.5}},
    {"imagenet",
     "ImageNet mean and deviation (PyTorch)",
     {0.485 * 255, 0.456 * 255, 0.406 * 255},
     {0.229 * 255, 0.224 * 255, 0.225 * 255}},
    {"caffe", "BGR less the ImageNet mean (Caffe, Keras VGG)", {103.939, 116.779, 123.68}, {1, 1, 1}, true},
    {"raw", "As stored: 0 to 255, or to 65,535 at 16 bits", {0, 0, 0}, {1, 1, 1}, false, true},
});
/// Its position among `imageScalings`. Throws for an unknown name.
size_t findScaling(const std::string& name);

/// How an image fits a model's input.
class ImageInput {
public:
    /// Throws unless the input's axes H and W are known, and it has 1 or 3 channels.
    ImageInput(const std::string& name, const TensorInfo& input, Order order);

    /// What the image must be resized to; empty where any size will do.
    std::optional<int64_t> height() const { return extentOf("H"); }
    std::optional<int64_t> width() const { return extentOf("W"); }
    /// `pixels` is H×W×C, and starts with red, green and blue. White is 65,535 in uint16, 1 in reals, and else 255.
    /// Every sample of a batch gets the same image. An input of integers gets the stored values, but one of 8 bits gets
    /// 0 to 255 unless the scaling is raw. Throws if it can't hold them.
    Tensor tensorOf(const Tensor& pixels, const ImageScaling& scaling) const;

private:
    std::optional<int64_t> extentOf(std::string_view axis) const;

    /// H×W×C, in the input's type.
    Tensor scaled(const Tensor& pixels, const ImageScaling& scaling) const;

    TensorInfo input_;
    Order order_;
};

} // namespace axiscope
