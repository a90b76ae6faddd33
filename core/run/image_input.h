#pragma once

#include "core/ir/order.h"
#include "core/ir/tensor_info.h"

#include <array>

namespace axiscope {

/// Turns a channel's value from 0 to 255 into `(value - mean) / deviation`. Both are in the sequence of the result.
struct ImageScaling {
    std::string_view name;
    std::string_view title;
    std::array<double, 3> mean;
    std::array<double, 3> deviation;
    bool blueFirst = false;
};

constexpr auto imageScalings = std::to_array<ImageScaling>({
    {"unit", "0 to 1", {0, 0, 0}, {255, 255, 255}},
    {"signed", "−1 to 1 (TensorFlow, MobileNet)", {127.5, 127.5, 127.5}, {127.5, 127.5, 127.5}},
    {"imagenet",
     "ImageNet mean and deviation (PyTorch)",
     {0.485 * 255, 0.456 * 255, 0.406 * 255},
     {0.229 * 255, 0.224 * 255, 0.225 * 255}},
    {"caffe", "BGR less the ImageNet mean (Caffe, Keras VGG)", {103.939, 116.779, 123.68}, {1, 1, 1}, true},
    {"raw", "0 to 255", {0, 0, 0}, {1, 1, 1}},
});

/// How an image fits a model's input.
class ImageInput {
public:
    /// Throws unless the input's axes H and W are known, and it has 1 or 3 channels.
    ImageInput(const std::string& name, const TensorInfo& input, Order order);

    /// What the image must be resized to; empty where any size will do.
    std::optional<int64_t> height() const { return extentOf("H"); }
    std::optional<int64_t> width() const { return extentOf("W"); }
    /// `pixels` is H×W×3 in red, green, blue. Every sample of a batch gets the same image. Integers are not scaled.
    Tensor tensorOf(const Tensor& pixels, const ImageScaling& scaling) const;

private:
    std::optional<int64_t> extentOf(std::string_view axis) const;

    TensorInfo input_;
    Order order_;
};

} // namespace axiscope
