#pragma once

#include "core/ir/tensor_info.h"

namespace axiscope {

/// A sequence is a list of tensors, its *items*. An optional is one that has one item or none.
constexpr bool holdsItems(ElementType type)
{
    return type == ElementType::Sequence || type == ElementType::Optional;
}

/// What is known about the items of a sequence without running the model.
struct SequenceInfo {
    /// Each item but the last has the extent `size` on `axis`.
    struct Cut {
        size_t axis;
        Extent size;
    };

    Extent length;
    /// What holds for every item. It has no values.
    TensorInfo common;
    /// For each axis, the sum of the items' extents. Empty where that is unknown.
    Shape totals;
    /// All items, if they are few and their number is known.
    std::vector<TensorInfo> each;
    std::optional<Cut> cut;

    /// Knows nothing, unless inference has described the sequence.
    static const SequenceInfo& of(const TensorInfo& sequence);
    TensorInfo asInfo(ElementType type = ElementType::Sequence) const;

    /// `position` may count from the end, or be unknown.
    TensorInfo at(const Extent& position) const;
    void insert(const Extent& position, const TensorInfo& item);
    void erase(const Extent& position);
    /// What holds for a sequence that is sometimes this and sometimes `other`.
    SequenceInfo commonWith(const SequenceInfo& other) const;
};

/// Compares the shapes, or for sequences the length and the items' shapes.
bool haveSameShape(const TensorInfo& a, const TensorInfo& b);
/// Whether each extent has a formula. For a sequence, so has its length.
bool isShapeKnown(const TensorInfo& info);

/// A position among `places` that may count from the end of `length` items. Throws where there is no such place.
size_t itemPosition(int64_t position, int64_t length, int64_t places);

} // namespace axiscope
