#include "core/ir/tensor.h"

#include "core/ir/low_bit_types.h"
#include "core/ir/tensor_memory.h"
#include "core/support/diagnostic.h"

#include <Eigen/Core>

#include <atomic>
#include <cmath>
#include <cstring>
#include <mutex>

namespace axiscope {

struct Tensor::Storage {
    TensorMemory data;
    std::vector<Tensor> items;
    Loader load;
    std::atomic<bool> ready = false;
    std::mutex loading;
};

namespace {

/// Files may hold any byte in a boolean, which a C++ `bool` may not.
struct Flag {
    uint8_t byte;
};

template <class Visitor>
void withStoredType(ElementType type, const Visitor& visit)
{
    switch (type) {
    case ElementType::Float16:
        return visit(Eigen::half());
    case ElementType::BFloat16:
        return visit(Eigen::bfloat16());
    case ElementType::Float32:
        return visit(float{});
    case ElementType::Float64:
        return visit(double{});
    case ElementType::Int8:
        return visit(int8_t{});
    case ElementType::Int16:
        return visit(int16_t{});
    case ElementType::Int32:
        return visit(int32_t{});
    case ElementType::Int64:
        return visit(int64_t{});
    case ElementType::UInt8:
        return visit(uint8_t{});
    case ElementType::UInt16:
        return visit(uint16_t{});
    case ElementType::UInt32:
        return visit(uint32_t{});
    case ElementType::UInt64:
        return visit(uint64_t{});
    case ElementType::Bool:
        return visit(Flag{});
    default:
        requireComputable(type);
    }
}

template <class T>
constexpr bool isNarrowFloat = std::is_same_v<T, Eigen::half> || std::is_same_v<T, Eigen::bfloat16>;

template <class To, class From>
To convert(From value)
{
    if constexpr (std::is_same_v<From, Flag>) {
        return convert<To>(value.byte != 0 ? 1 : 0);
    } else if constexpr (isNarrowFloat<From>) {
        return convert<To>(static_cast<float>(value));
    } else if constexpr (std::is_same_v<To, Flag>) {
        return Flag{static_cast<uint8_t>(value != 0)};
    } else if constexpr (isNarrowFloat<To>) {
        return To(static_cast<float>(value));
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
        constexpr auto limit = static_cast<From>(0x1p63);
        if (std::is_same_v<To, uint64_t> && value >= limit)
            return value >= 2 * limit ? std::numeric_limits<To>::max() : static_cast<To>(value);
        if (std::isnan(value))
            return 0;
        if (std::abs(value) >= limit)
            return value > 0 ? std::numeric_limits<To>::max() : std::numeric_limits<To>::min();
        return static_cast<To>(static_cast<int64_t>(value));
    } else {
        return static_cast<To>(value);
    }
}

} // namespace

void requireComputable(ElementType type)
{
    if (!isComputable(type))
        throw Diagnostic(fmt::format("Axiscope can't compute with values of type {}.", nameOf(type)),
                         "The model can still be drawn, edited and saved.");
}

Tensor::Tensor(ElementType type, Dims dims, std::shared_ptr<Storage> storage)
    : type_(type), dims_(std::move(dims)), count_(elementCount(dims_)), storage_(std::move(storage))
{
}

Tensor::Tensor(ElementType type, Dims dims) : Tensor(uninitialized(type, std::move(dims)))
{
    std::ranges::fill(writeBytes(), std::byte{});
}

Tensor Tensor::uninitialized(ElementType type, Dims dims)
{
    Tensor tensor(type, std::move(dims), std::make_shared<Storage>());
    tensor.storage_->data = TensorMemory(tensor.byteCount(), tensor.dims_);
    tensor.storage_->ready = true;
    return tensor;
}

Tensor Tensor::deferred(ElementType type, Dims dims, Loader load)
{
    Tensor tensor(type, std::move(dims), std::make_shared<Storage>());
    tensor.storage_->load = std::move(load);
    return tensor;
}

Tensor Tensor::derived(ElementType type, Dims dims, std::function<Tensor()> compute)
{
    constexpr int64_t largestEagerCount = 4096;
    if (elementCount(dims) <= largestEagerCount)
        return compute().cast(type).reshaped(std::move(dims));
    return deferred(type, std::move(dims), [type, compute = std::move(compute)](std::span<std::byte> into) {
        const Tensor computed = compute().cast(type);
        assert(computed.bytes().size() == into.size());
        std::ranges::copy(computed.bytes(), into.begin());
    });
}

Tensor Tensor::ofItems(ElementType type, std::vector<Tensor> items)
{
    Tensor tensor = uninitialized(type, {std::ssize(items)});
    tensor.storage_->items = std::move(items);
    return tensor;
}

const std::vector<Tensor>& Tensor::items() const
{
    return storage_->items;
}

std::span<const std::byte> Tensor::bytes() const
{
    const auto size = static_cast<size_t>(byteCount());
    if (!storage_->ready) {
        const std::scoped_lock lock(storage_->loading);
        if (!storage_->ready) {
            TensorMemory data(byteCount(), dims_);
            storage_->load({data.get(), size});
            storage_->data = std::move(data);
            storage_->ready = true;
        }
    }
    return {storage_->data.get(), size};
}

std::span<std::byte> Tensor::writeBytes()
{
    assert(storage_->ready);
    return {storage_->data.get(), static_cast<size_t>(byteCount())};
}

Tensor Tensor::transient() const
{
    return storage_->ready ? *this : deferred(type_, dims_, storage_->load);
}

Tensor Tensor::reshaped(Dims dims) const
{
    Tensor result(type_, std::move(dims), storage_);
    if (result.count_ != count_)
        fail("{} values don't fill the shape {}.", count_, toString(result.dims_));
    return result;
}

Tensor Tensor::cast(ElementType type) const
{
    if (type == type_)
        return *this;
    if (isLowBit(type_))
        return widenLowBits(*this).cast(type);
    if (isLowBit(type))
        return narrowToLowBits(cast(widenedType(type)), type);
    requireComputable(type_);
    Tensor result = uninitialized(type, dims_);
    withStoredType(type_, [&]<class From>(From) {
        withStoredType(type, [&]<class To>(To) {
            const auto* source = reinterpret_cast<const From*>(bytes().data());
            std::transform(source, source + count_, reinterpret_cast<To*>(result.writeBytes().data()),
                           [](From value) { return convert<To>(value); });
        });
    });
    return result;
}

Dims Tensor::integers() const
{
    const Tensor wide = as<int64_t>();
    return {wide.read<int64_t>().begin(), wide.read<int64_t>().end()};
}

std::vector<double> Tensor::reals() const
{
    const Tensor wide = as<double>();
    return {wide.read<double>().begin(), wide.read<double>().end()};
}

bool Tensor::operator==(const Tensor& other) const
{
    if (type_ != other.type_ || dims_ != other.dims_ || isPresent() != other.isPresent())
        return false;
    return storage_ == other.storage_ ||
           (items() == other.items() && std::memcmp(bytes().data(), other.bytes().data(), bytes().size()) == 0);
}

} // namespace axiscope
