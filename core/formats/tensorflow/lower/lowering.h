#pragma once

#include "core/builder/array_terms.h"
#include "core/lowering/node_lowering.h"
#include "core/ops/convolution.h"

namespace axiscope::tensorflow_format {

/// Declines the node where the input's values are not known. `role` names the input in the message.
Dims integersOf(const NodeLowering& node, size_t input, std::string_view role);
int64_t integerOf(const NodeLowering& node, size_t input, std::string_view role);
void requireRank(const NodeLowering& node, size_t input, size_t rank, std::string_view role);

// TensorFlow's shapes are scalars, lists or matrices of 32 or 64 bits. These two give lists of 64 bits.
Term listOf(const Term& integers);
Term itemOf(const Term& integers, size_t index);

/// Reshapes to the extents `before`, one more, and those `after`. That one is -1 unless another may be 0, since a -1
/// would then fail. Only in that case is `extent` called.
Term reshapedAround(const Term& x, Terms before, const std::function<Term()>& extent, const Terms& after);

/// An attribute that names a type. It is required if `usual` is unknown.
ElementType typeAttribute(NodeLowering& node, std::string_view name, ElementType usual);
/// Reads "data_format", which must fit data of this many spatial axes.
Order dataOrder(NodeLowering& node, size_t spatialRank);

/// Puts the padding of the window that was added, in numbers, into the reason of the lowering.
void explainWindow(NodeLowering& node);
/// Makes a deconvolution of input 2 give the spatial extents that input 0 lists from `firstSize` on. That takes either
/// an output padding, or the operand that this returns.
Term fitToOutputShape(NodeLowering& node, ops::Deconvolution& op, size_t firstSize);

/// Makes the node a canonical loop. Its bodies are the condition, and the step with a second copy of that at its end.
void becomeLoop(NodeLowering& node, VariableIds values);

bool isOnComplexNumbers(const NodeLowering& node);
/// A complex input as reals, with a last axis for the real and the imaginary part.
Term pairsOf(NodeLowering& node, size_t input);

void addArithmeticLowerings(LoweringTable& table);
void addBlockLowerings(LoweringTable& table);
void addControlLowerings(LoweringTable& table);
void addDetectionLowerings(LoweringTable& table);
void addGroupLowerings(LoweringTable& table);
void addIndexingLowerings(LoweringTable& table);
void addLayerLowerings(LoweringTable& table);
void addRandomLowerings(LoweringTable& table);
void addResizeLowerings(LoweringTable& table);
void addShapeLowerings(LoweringTable& table);
void addSignalLowerings(LoweringTable& table);
void addWindowLowerings(LoweringTable& table);

/// Whether TensorFlow takes `padding="EXPLICIT"` on this operator.
bool hasExplicitPadding(std::string_view type);

} // namespace axiscope::tensorflow_format
