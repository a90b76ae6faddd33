#pragma once

#include "core/ir/element_type.h"
#include "core/ir/shape.h"

#include <algorithm>
#include <cassert>
#include <functional>
#include <numeric>

namespace axiscope {

template <class T>
constexpr ElementType elementTypeOf = ElementType::Unknown;
template <>
inline constexpr ElementType elementTypeOf<float> = ElementType::Float32;
template <>
inline constexpr ElementType elementTypeOf<double> = ElementType::Float64;
template <>
inline constexpr ElementType elementTypeOf<int32_t> = ElementType::Int32;
template <>
inline constexpr ElementType elementTypeOf<int64_t> = ElementType::Int64;
template <>
inline constexpr ElementType elementTypeOf<uint64_t> = ElementType::UInt64;
template <>
inline constexpr ElementType elementTypeOf<bool> = ElementType::Bool;

/// Values in row-major sequence. Copies share them, so only the code that made a tensor may write to it.
class Tensor {
public:
    using Loader = std::function<void(std::span<std::byte>)>;

    /// Stands for an operand that was left out.
    Tensor() = default;
    /// Filled with zeros.
    Tensor(ElementType type, Dims dims);
    static Tensor uninitialized(ElementType type, Dims dims);
    /// `load` runs when the values are first needed, and may throw.
    static Tensor deferred(ElementType type, Dims dims, Loader load);
    /// For what is derived from weights: small results are computed at once, large ones when first needed.
    static Tensor derived(ElementType type, Dims dims, std::function<Tensor()> compute);

    template <class T>
    static Tensor of(Dims dims, const std::vector<T>& values)
    {
        static_assert(elementTypeOf<T> != ElementType::Unknown, "Give the values in a wider type, and cast them.");
        Tensor tensor = uninitialized(elementTypeOf<T>, std::move(dims));
        assert(tensor.count() == std::ssize(values));
        std::ranges::copy(values, tensor.write<T>().begin());
        return tensor;
    }
    /// The value of a sequence or an optional. It has one axis, along its items, and no bytes.
    static Tensor ofItems(ElementType type, std::vector<Tensor> items);
    static Tensor list(const Dims& integers) { return of<int64_t>({std::ssize(integers)}, integers); }
    static Tensor scalar(ElementType type, double value) { return of<double>({}, {value}).cast(type); }

    bool isPresent() const { return storage_ != nullptr; }
    ElementType type() const { return type_; }
    const Dims& dims() const { return dims_; }
    size_t rank() const { return dims_.size(); }
    int64_t count() const { return count_; }
    int64_t byteCount() const { return (count_ * bitsOf(type_) + 7) / 8; }

    const std::vector<Tensor>& items() const;
    std::span<const std::byte> bytes() const;
    std::span<std::byte> writeBytes();
    /// A tensor of the same values. If those are still in their file, reading them through the result doesn't keep them
    /// in memory in this tensor.
    Tensor transient() const;

    template <class T>
    std::span<const T> read() const
    {
        assert(type_ == elementTypeOf<T>);
        return {reinterpret_cast<const T*>(bytes().data()), static_cast<size_t>(count_)};
    }
    template <class T>
    std::span<T> write()
    {
        assert(type_ == elementTypeOf<T>);
        return {reinterpret_cast<T*>(writeBytes().data()), static_cast<size_t>(count_)};
    }

    Tensor reshaped(Dims dims) const;
    /// Integers wrap; floats become integers by truncation, saturating at 64 bits.
    Tensor cast(ElementType type) const;
    template <class T>
    Tensor as() const
    {
        return cast(elementTypeOf<T>);
    }
    Dims integers() const;
    std::vector<double> reals() const;

    /// Type, shape and bits are the same.
    bool operator==(const Tensor& other) const;

private:
    struct Storage;
    Tensor(ElementType type, Dims dims, std::shared_ptr<Storage> storage);

    ElementType type_ = ElementType::Unknown;
    Dims dims_;
    int64_t count_ = 0;
    std::shared_ptr<Storage> storage_;
};

/// Throws for the types that are only drawn and saved.
void requireComputable(ElementType type);

} // namespace axiscope
