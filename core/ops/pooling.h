#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

enum class PoolFunction : uint8_t { Max, Average, Lp };

/// A max pooling may have a second output: where each maximum is, as an offset into the whole unpadded input laid out
/// as N, C and the spatial axes. With `columnMajor`, the spatial axes are reversed for that.
struct Pool {
    PoolFunction function = PoolFunction::Max;
    Window window{.axes = {}, .border = Border::Ignore};
    Order order = Order::channelsFirst(2);
    double power = 2;
    bool columnMajor = false;

    Signature signature() const;
    void attributes(AttributeFields& fields);
    static ElementType outputType(const Operands& in, size_t index);
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    PlacedWindow place(const Operands& in) const;
    std::vector<Tensor> evaluate(const Evaluation& call) const;
};

/// Pools each channel whole. The spatial axes stay, with the extent 1.
struct GlobalPool {
    PoolFunction function = PoolFunction::Average;
    Order order = Order::channelsFirst(2);
    double power = 2;

    /// The same, for an input of this shape.
    Pool asPool(const Dims& input) const;

    Signature signature() const;
    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// Puts values back where a max pooling's indices say they came from. `shape`, if given, is the whole output's.
struct Unpool {
    static constexpr Signature signature{"unpool", Category::Pooling, "x indices shape?"};
    Window window;
    Order order = Order::channelsFirst(2);

    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    PlacedWindow place(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

} // namespace axiscope::ops
