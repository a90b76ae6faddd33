#pragma once

#include "core/builder/formulas.h"
#include "core/formats/tflite/quantization.h"
#include "core/lowering/node_lowering.h"

namespace axiscope::tflite_format {

/// A node as an operator on reals: it dequantizes the inputs, and gives a result the fused activation and quantizes it.
class OnReals {
public:
    explicit OnReals(NodeLowering& lowering) : node(lowering) {}

    std::optional<StatedQuantization> quantization(TensorRole role, size_t index) const;
    /// Absent if the node lacks that input.
    Term real(size_t input) const;
    /// As `real`, but throws if the node lacks it.
    Term operator[](size_t input) const;
    /// The weights of a layer or a table. Beside real data, the kernels take bytes as signed, even in a file that an
    /// old converter gave the type uint8.
    Term weights(size_t input) const;

    /// What a layer multiplies by its weights, which are input 1, given the data `x` from `input`. If only the weights
    /// are quantized, which is *dynamic range*, the kernel rounds each row of the data to 8 bits as it runs. A row is
    /// what lies behind the first `rowAxes` axes.
    Term multiplied(const Term& x, size_t input, size_t rowAxes, bool symmetric) const;
    /// The bias of such a layer. Its kernel takes it in steps of the product of the two scales, whatever the file says.
    Term bias(size_t input, size_t dataInput) const;

    /// The type that the file gives an output.
    ElementType typeOfOutput(size_t index = 0) const;
    void give(const Term& real, size_t index = 0) const;
    /// For a result that has been through the activation already.
    void giveActivated(Term result, size_t index = 0) const;

    NodeLowering& node;
};

/// The results of TensorFlow's operator `type`, as its dialect lowers it.
Terms asInTensorFlow(NodeLowering& node, const std::string& type, const Terms& inputs, Attributes attributes = {},
                     size_t outputs = 1);

/// The options that state a window which is SAME or VALID.
Attributes optionsOf(const Window& window, bool isPool);

void addLayerLowerings(LoweringTable& table);
void addRecurrentLowerings(LoweringTable& table);
void addTensorFlowLowerings(LoweringTable& table);
void addWindowLowerings(LoweringTable& table);

} // namespace axiscope::tflite_format
