#pragma once

#include "core/composites/composite.h"

namespace axiscope::composites {

/// One direction of an LSTM with a projection, with layer normalization, or with both. With H units and P outputs, `x`
/// is T×N×C, `weights` 4H×C, `recurrence` 4H×P, `hidden` N×P, `memory` N×H and `projection` P×H. `shift` is the
/// projection's bias. `bias` and `gains` have 4H values, and `peepholes` 3H, with the gates as in `ops::Recurrent`. The
/// outputs are T×N×P, and the two last states.
struct LstmVariant : Composite<LstmVariant> {
    static constexpr Signature signature{
        "lstm_variant", Category::Layer,
        "x weights recurrence bias? hidden? memory? peepholes? projection? shift? gains?", 3};
    static constexpr std::string_view reference = R"(== LSTM with a projection or layer normalization: lstm_variant
An LSTM with one or both of two additions. A projection multiplies each step's output by a matrix, so that the hidden state can be smaller than the memory. Layer normalization standardizes each gate's input, and multiplies it by gains before the bias is added.
> hidden = projection · (output gate · tanh(memory)))";

    bool reverse = false;
    /// The function of the candidate and of the output.
    ops::Unary::Function activation = ops::Unary::Function::Tanh;
    /// These bound the memory and the projected output after each step, unless they are 0.
    double memoryClip = 0;
    double projectionClip = 0;

    void attributes(AttributeFields& fields);
    // These hold for any number of steps, whereas the decomposition needs to know it.
    static TensorInfos outputs(const Operands& in);
    static void axes(AxisMap& map, const Operands& in);
    static Extent multiplyAdds(const Operands& in, const Shape& output);

    Terms decompose(const Terms& in) const;
};

} // namespace axiscope::composites
