#pragma once

#include "core/composites/composite.h"
#include "core/composites/dynamic_quantize.h"
#include "core/composites/recurrent.h"

namespace axiscope::composites {

/// An LSTM that dynamically quantizes what it multiplies by its weights: the whole input at once, and the hidden state
/// at each step. Its operands are those of `ops::Recurrent`.
struct DynamicallyQuantizedLstm : Composite<DynamicallyQuantizedLstm> {
    static constexpr Signature signature{"dynamically_quantized_lstm", Category::Layer,
                                         "x weights recurrence bias? lengths? hidden? memory? peepholes?", 3};
    static constexpr std::string_view reference =
        R"(== Dynamically quantized LSTM: dynamically_quantized_lstm DynamicQuantizeLSTM
An LSTM whose weights are quantized. Before each matrix product, it rounds the other factor to 8 bits, over the range that it has on this run.)";

    ops::Recurrent layer;

    void attributes(AttributeFields& fields) { layer.attributes(fields); }
    // These hold for any number of steps, whereas the decomposition needs to know it.
    TensorInfos outputs(const Operands& in) const { return Operator(layer).infer(in); }
    void axes(AxisMap& map, const Operands& in) const { layer.axes(map, in); }
    static Extent multiplyAdds(const Operands& in, const Shape& output)
    {
        return ops::Recurrent::multiplyAdds(in, output);
    }

    Terms decompose(const Terms& in) const { return unrolled(layer, in, DynamicQuantize::rounded); }
};

} // namespace axiscope::composites
