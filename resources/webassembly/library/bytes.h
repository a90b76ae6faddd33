// The products of a quantized layer, whose operands are whole numbers that span at most 255. Each is taken as a byte
// and an offset. The bytes are multiplied as integers, and what the offsets add to the sums is added afterwards.
//
// Sixteen terms make four *words* of four bytes: word i has the terms i, 4 + i, 8 + i and 12 + i.
#pragma once

#include "products.h"

namespace axiscope {

constexpr int termsInWords = 4 * lanes;

/// A right matrix in panels. Each has the sums of its eight columns' bytes, then their offsets, and then [word][8].
/// The bytes have a sign, and are 0 after the last term.
struct Bytes {
    const int* values;

    static constexpr int wordsOf(int depth) { return partsOf(depth, termsInWords) * lanes; }
    static constexpr int sizeOf(int depth, int columns) { return Packed::sizeOf(2 + wordsOf(depth), columns); }
};

/// In each lane, the two products of its halves.
inline Integers dotHalves(Integers a, Integers b)
{
    using Halves [[maybe_unused]] = short __attribute__((vector_size(16)));
#if defined(__wasm__)
    return __builtin_wasm_dot_s_i32x4_i16x8(bitsAs<Halves>(a), bitsAs<Halves>(b));
#elif defined(__SSE2__)
    return __builtin_ia32_pmaddwd128(bitsAs<Halves>(a), bitsAs<Halves>(b));
#else
    return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

inline Vector addHalves(Vector sum, Vector left, Vector right)
{
    return bitsAs<Vector>(bitsAs<Integers>(sum) + dotHalves(bitsAs<Integers>(left), bitsAs<Integers>(right)));
}

#ifdef __wasm__
inline Vector addBytes(Vector sum, Vector left, Vector right)
{
    return bitsAs<Vector>(dotBytes(bitsAs<Integers>(right), bitsAs<Integers>(left), bitsAs<Integers>(sum)));
}
#endif

/// Without an instruction for bytes, four words become eight: their even bytes as halves, and then their odd ones.
inline int widening()
{
    return byteSign == ByteSign::Unusable ? 2 : 1;
}

AXISCOPE_SHARED void widenPanel(const int* from, int words, int* to)
{
    using Halves = short __attribute__((vector_size(16)));
    constexpr int length = lanes * panelWidth;
    for (; words > 0; words -= lanes, from += length, to += 2 * length) {
#pragma GCC unroll 8
        for (int i = 0; i < length; i += lanes) {
            const auto bytes = bitsAs<Halves>(load(from + i));
            store(to + i, bitsAs<Integers>(bytes << 8 >> 8));
            store(to + length + i, bitsAs<Integers>(bytes >> 8));
        }
    }
}

/// The rows of a left matrix as words.
struct ByteRows {
    /// A value is its byte plus this.
    int offset;
    /// Of each row's values.
    int sums[blockRows];
};

/// It reads up to 15 values past the last row, and ignores them.
AXISCOPE_SHARED void packRows(const float* left, int rows, int depth, int* to, ByteRows& packed)
{
    const auto least = [=](int i) { return left[i]; };
    const int lowest =
        static_cast<int>(fold<Fold::Smallest>(0, rows * depth, [=](int i) { return load(left + i); }, least));
    const bool isSigned = byteSign == ByteSign::Signed, widens = widening() == 2;
    packed.offset = isSigned ? lowest + 128 : lowest;
    // From 2^23 on, a float's low bits are an integer.
    const Vector shift = splat(0x1p23f - static_cast<float>(lowest));
    const Integers flip = Integers{} + (isSigned ? static_cast<int>(0x80808080) : 0);
    Integers inLastWords{};
    for (int term = 0; term <= (depth - 1) % termsInWords; ++term)
        inLastWords[term % lanes] |= 255 << (term / lanes * 8);
    const Integers lowByte = bitsAs<Integers>(constant<0xff>);
    const Integers evenBytes = bitsAs<Integers>(constant<0xff00ff>);
    const Integers ones = bitsAs<Integers>(constant<0x10001>);
    for (int row = 0; row < rows; ++row, left += depth) {
        Integers sums{};
        for (int term = 0; term < depth; term += termsInWords) {
            const float* from = left + term;
            pin(from);
            const auto bytesAt = [&](int i) { return bitsAs<Integers>(load(from + i * lanes) + shift); };
            Integers words = (bytesAt(0) & lowByte) | bytesAt(1) << 8 | bytesAt(2) << 16 | bytesAt(3) << 24;
            if (term + termsInWords > depth)
                words &= inLastWords;
            const Integers even = words & evenBytes, odd = words >> 8 & evenBytes;
            sums += dotHalves(even + odd, ones);
            store(to, widens ? even : words ^ flip);
            if (widens)
                store(to += lanes, odd);
            to += lanes;
        }
        packed.sums[row] = sums[0] + sums[1] + sums[2] + sums[3] + lowest * depth;
    }
}

/// Adds what the offsets contribute to one panel's sums, and makes floats of them.
AXISCOPE_SHARED void addOffsets(const ByteRows& left, int rows, const int* panel, float* sums)
{
    const Integers low = left.offset * load(panel), high = left.offset * load(panel + lanes);
    const Integers lowOffsets = load(panel + panelWidth), highOffsets = load(panel + panelWidth + lanes);
    for (int row = 0; row < rows; ++row, sums += blockColumns) {
        const int sum = left.sums[row];
        store(sums, toReals(load(integers(sums)) + low + sum * lowOffsets));
        store(sums + lanes, toReals(load(integers(sums) + lanes) + high + sum * highOffsets));
    }
}

AXISCOPE_SHARED void multiplyWords(PanelProduct product, Workspace& workspace)
{
#ifdef __wasm__
    if (byteSign != ByteSign::Unusable)
        return multiplyInTiles<addBytes, 6>(product);
#endif
    widenPanel(reinterpret_cast<const int*>(product.panel), product.depth, integers(workspace.panel));
    product.panel = workspace.panel;
    product.depth *= 2;
    multiplyInTiles<addHalves, 4>(product);
}

AXISCOPE_SHARED void multiplyPart(const Product& product, const Part& part, const float* left, const Bytes& right,
                                  Workspace& workspace, const Destination& to)
{
    ByteRows rows;
    packRows(left, part.rows, product.depth, integers(workspace.spare), rows);
    const int words = Bytes::wordsOf(product.depth), mostWords = panelDepth / widening();
    for (int column = part.firstColumn, end = column + part.columns; column < end; column += blockColumns) {
        const int columns = min(blockColumns, end - column);
        for (int at = 0; at < columns; at += panelWidth) {
            const int* panel = right.values + Bytes::sizeOf(product.depth, column + at);
            for (int first = 0; first < words; first += mostWords) {
                multiplyWords({workspace.spare + first * widening(), words * widening(), part.rows,
                               reinterpret_cast<const float*>(panel + (2 + first) * panelWidth),
                               min(mostWords, words - first), workspace.block + at, blockColumns, first > 0},
                              workspace);
            }
            addOffsets(rows, part.rows, panel, workspace.block + at);
        }
        to.epilogue({to.row + part.firstRow, part.rows, to.column + column, columns, blockColumns, workspace.block});
    }
}

} // namespace axiscope
