#pragma once

#include "core/builder/term.h"
#include "core/ops/recurrent.h"

// Recurrent layers as matrix products and arithmetic. The sizes T, N, C, G and H are those of `ops::Recurrent`.
namespace axiscope::composites {

/// What a cell hands from one step to the next. Only an LSTM has a memory.
struct CellState {
    Term hidden;
    Term memory;
};

/// What an LSTM's gates get in one step: the sums of what comes from the input and from the hidden state, whether by
/// matrix products or by convolutions.
struct LstmGates {
    Term input;
    Term output;
    /// Absent if the cell forgets as much as it takes in.
    Term forget;
    Term candidate;
    /// For the first three gates, the factors of the memory that they see as well. These may be absent.
    std::array<Term, 3> peepholes;
    /// Layer normalization, if any, of a gate's whole sum. The gates count from 0, in the sequence above.
    std::function<Term(int64_t gate, const Term& sum)> normalize;
};

/// One step of an LSTM. An absent `memory` stands for zeros. `activate` applies the function of the gates (role 0), the
/// candidate (1) or the output (2). `memoryClip` bounds the new memory, unless it is 0.
CellState lstmStep(const LstmGates& gates, const Term& memory,
                   const std::function<Term(size_t role, const Term&)>& activate, double memoryClip = 0);

/// What a quantized layer does to the input and the state before it multiplies them by weights.
using FactorRounding = Term (*)(const Term&);

/// One direction of a recurrent layer, which computes in at least 32 bits. Only H must be a number.
class RecurrentCell {
public:
    /// This direction's part of the layer's inputs, without the axis of the directions. The biases and the peepholes
    /// may be absent.
    struct Weights {
        Term input;
        Term inputBias;
        Term recurrence;
        Term recurrenceBias;
        Term peepholes;
    };
    struct Step {
        CellState state;
        Term output;
    };

    /// `in` has the layer's inputs. This adds no node.
    RecurrentCell(const ops::Recurrent& op, Terms in, int64_t direction, FactorRounding rounded = nullptr);

    /// The layer's input as T×N×C, in the type that the cell computes in.
    static Term sequenceOf(const ops::Recurrent& op, const Terms& in);
    bool isReversed() const { return direction_ == 1 || op_.direction == ops::Recurrent::Direction::Reverse; }
    Weights weights() const;
    CellState initialState() const;
    /// Whether each sample reaches each step, as T×N×1. Absent if all do.
    Term running() const;

    /// `fromInput` is one step's input times `weights.input`, plus that bias, and `isRunning` is one step of `running`.
    /// A sample that has ended keeps its state and gives zeros.
    Step step(const Weights& weights, const Term& fromInput, const Term& isRunning, const CellState& old) const;
    /// This direction's results, given its outputs as T×N×H and its last state.
    Terms results(const Term& outputs, const CellState& last) const;

private:
    /// This direction's part of an input.
    Term own(size_t input) const;
    /// Whether each sample is longer than `time`, as N×1 behind the axes of `time`.
    Term reaches(const Term& time) const;
    /// The part of `all` along `axis` that belongs to `count` gates.
    Term gates(const Term& all, int64_t axis, int64_t first, int64_t count = 1) const;
    Term activate(size_t role, const Term& x) const;
    CellState next(const Weights& weights, const Term& fromInput, const CellState& old) const;

    const ops::Recurrent& op_;
    Terms in_;
    int64_t direction_;
    int64_t units_;
    ElementType type_;
    FactorRounding rounded_;
};

/// The layer's outputs, given `RecurrentCell::results` for each direction.
Terms joinedDirections(const ops::Recurrent& op, const std::vector<Terms>& directions);

constexpr int64_t mostUnrolledSteps = 4096;
/// Throws unless the length is a number from 1 to `mostUnrolledSteps`.
int64_t stepsToUnroll(const Extent& length);

/// Writes out each step.
Terms unrolled(const ops::Recurrent& op, const Terms& in, FactorRounding rounded);
inline Terms decompose(const ops::Recurrent& op, const Terms& in)
{
    return unrolled(op, in, nullptr);
}
/// Replaces a recurrent node by a scan of its cell for each direction, so that T may be a symbol.
void replaceRecurrentByScan(Graph& graph, NodeId id);

} // namespace axiscope::composites
