#pragma once

#include "core/ops/unary.h"

namespace axiscope::ops {

/// A recurrent layer. With D directions, G gates and H hidden units, `weights` is D×GH×C, `recurrence` D×GH×H and
/// `bias` D×2GH. An LSTM's gates are in the sequence input, output, forget, cell; a GRU's update, reset, hidden.
/// `x` is T×N×C, the outputs T×D×N×H and the states D×N×H; with `batchFirst`, N comes first in each.
struct Recurrent {
    enum class Cell : uint8_t { Plain, Gru, Lstm };
    enum class Direction : uint8_t { Forward, Reverse, Both };
    static constexpr auto directionNames = std::to_array<std::string_view>({"forward", "reverse", "bidirectional"});

    Cell cell = Cell::Lstm;
    Direction direction = Direction::Forward;
    bool batchFirst = false;
    /// The names of unary operators for the gates, the candidate and the output (as far as the cell has them), for each
    /// direction, with an alpha and a beta each. Empty for sigmoid and tanh.
    std::vector<std::string> activations;
    std::vector<double> alphas;
    std::vector<double> betas;
    /// Bounds the gates' inputs, unless 0.
    double clip = 0;
    /// An LSTM forgets as much as it takes in.
    bool coupled = false;
    /// A GRU applies its reset gate after the recurrent product.
    bool resetAfter = false;
    /// Bounds an LSTM's memory after each step, unless 0.
    double memoryClip = 0;

    int64_t directions() const { return direction == Direction::Both ? 2 : 1; }
    int64_t gates() const { return cell == Cell::Lstm ? 4 : (cell == Cell::Gru ? 3 : 1); }
    /// The function of the gates (role 0), the candidate (1) or the output (2), in the direction `side`.
    Unary activation(int64_t side, size_t role) const;

    Signature signature() const;
    void attributes(AttributeFields& fields);
    std::vector<Shape> outputShapes(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    static Extent multiplyAdds(const Operands& in, const Shape& output);
    std::vector<Tensor> evaluate(const Evaluation& call) const;
};

} // namespace axiscope::ops
