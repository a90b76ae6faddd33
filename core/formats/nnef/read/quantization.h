#pragma once

#include "core/formats/nnef/read/syntax.h"
#include "core/ir/tensor.h"

namespace axiscope::nnef_format {

/// The source operators that the reader makes of graph.quant. No text can invoke them, since they are no identifiers.
/// One decodes a variable's stored integers, and the other rounds a tensor of reals. Their inputs are that tensor, the
/// scale, the zero and perhaps the offset.
constexpr const char* decodingType = "quant.decode";
constexpr const char* roundingType = "quant.round";

/// An entry of graph.quant: real = (stored - zero) * scale + offset.
struct LinearQuantization {
    /// Both are single values, or have one for each position or `block` along `axis`. Without an axis, they differ
    /// along several. The zero may be absent.
    Tensor scale;
    Tensor zero;
    std::optional<int64_t> axis;
    int64_t block = 0;
    /// Absent for 0.
    Tensor offset;
    /// The range of the stored integers.
    double lowest = 0;
    double highest = 0;

    /// Throws for an entry that isn't linear. The zero gets the type `stored`, or else the narrowest that has the
    /// range. tract writes `symmetric = true` for any zero point of 0, and means no narrower range by it.
    static LinearQuantization of(const SyntaxNode& entry, bool isFromTract, std::optional<ElementType> stored = {});
};

/// Throws for an impossible number of bits.
double levelsOf(double bits);

} // namespace axiscope::nnef_format
