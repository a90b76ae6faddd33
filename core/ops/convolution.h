#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// The filter's O has all output channels, and its I those of one group.
struct Convolution {
    static constexpr Signature signature{"conv", Category::Layer, "x weights bias?"};
    Window window;
    Order order = Order::channelsFirst(2);
    Order filterOrder = Order::filter("O", "I", 2);
    int64_t groups = 1;

    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Extent multiplyAdds(const Operands& in, const Shape& output) const;
    PlacedWindow place(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// The transpose of a convolution. The filter's I has all input channels, and its O those of one group. `size`, if
/// given, holds the output's spatial extents, and the padding follows from it.
struct Deconvolution {
    static constexpr Signature signature{"deconv", Category::Layer, "x weights bias? size?"};
    Window window;
    Order order = Order::channelsFirst(2);
    Order filterOrder = Order::filter("I", "O", 2);
    int64_t groups = 1;
    /// Cells added at the end of each axis; empty for none.
    Dims outputPadding;

    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Extent multiplyAdds(const Operands& in, const Shape& output) const;
    PlacedWindow place(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// Lists what each position of the window sees. The output's axes are N, the channels' taps, and the positions.
struct ImageToColumns {
    static constexpr Signature signature{"im2col", Category::Data, "x"};
    Window window;
    Order order = Order::channelsFirst(2);

    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    PlacedWindow place(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// The transpose of `ImageToColumns`: sums the columns into an image whose spatial extents are `size`. If `block` is
/// given, it overrides the window's size.
struct ColumnsToImage {
    static constexpr Signature signature{"col2im", Category::Data, "columns size block?"};
    Window window;
    Order order = Order::channelsFirst(2);

    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

} // namespace axiscope::ops
