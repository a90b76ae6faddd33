#pragma once

#include "core/ir/tensor.h"

namespace axiscope {

/// Tensors up to this size carry their values through inference, so that computed shapes resolve.
constexpr int64_t largestTrackedCount = 64;

struct SequenceInfo;

/// What is known about a variable without running the model.
struct TensorInfo {
    ElementType type = ElementType::Unknown;
    MaybeShape shape;
    /// Present if all values are known.
    Tensor value;
    /// The values as extents, for a small tensor such as the shape [batch, 3], some of whose values are symbolic.
    std::optional<std::vector<Extent>> elements;
    /// For a sequence or an optional, which has no shape of its own.
    std::shared_ptr<const SequenceInfo> items = nullptr;

    static TensorInfo of(const Tensor& tensor) { return {tensor.type(), toShape(tensor.dims()), tensor, {}}; }

    std::optional<size_t> rank() const { return shape ? std::optional(shape->size()) : std::nullopt; }
    std::optional<Dims> dims() const { return shape ? toDims(*shape) : std::nullopt; }
    Extent count() const { return shape ? product(*shape) : Extent(); }

    /// The values of a small tensor, each as far as it is known. Empty if the tensor is large or of unknown size.
    std::optional<std::vector<Extent>> extents() const;
    std::optional<Dims> integers() const;

    TensorInfo withoutValues() const;
    /// Takes from `fallback` the type and the extents that are unknown here.
    TensorInfo completedBy(const TensorInfo& fallback) const;
    /// What holds for a variable that is sometimes this and sometimes `other`.
    TensorInfo commonWith(const TensorInfo& other) const;
};

} // namespace axiscope
