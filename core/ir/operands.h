#pragma once

#include "core/ir/tensor_info.h"
#include "core/support/progress.h"

namespace axiscope {

using TensorInfos = std::vector<TensorInfo>;

/// What a shape rule sees of a node.
struct Operands {
    /// Null for an optional input that was left out.
    std::vector<const TensorInfo*> inputs;
    size_t outputCount = 1;
    /// For each body that the node owns, its outputs.
    std::vector<TensorInfos> bodyOutputs;

    size_t size() const { return inputs.size(); }
    bool has(size_t index) const { return index < inputs.size() && inputs[index] != nullptr; }
    /// Throws for an input that was left out.
    const TensorInfo& operator[](size_t index) const;
    /// Throws for an unknown rank. Rules only meet one if they declare `acceptsUnknownRank`.
    const Shape& shape(size_t index) const;
    size_t rank(size_t index) const { return shape(index).size(); }
    /// The shape, which must have this rank. `role` names the input in the message.
    const Shape& shapeOfRank(size_t index, size_t rank, std::string_view role) const;
    /// Throws unless the inputs from `first` up to `end` have one element type.
    void requireSameType(size_t first, size_t end) const;
};

/// What a kernel sees of a node.
struct Evaluation {
    using BodyRunner = std::function<std::vector<Tensor>(size_t body, std::vector<Tensor> inputs)>;

    const std::vector<Tensor>& inputs;
    const Operands& operands;
    /// The shape rule's answer for the actual inputs.
    const TensorInfos& outputs;
    const Progress& progress;
    const BodyRunner& runBody;

    bool has(size_t index) const { return operands.has(index); }
    const Tensor& operator[](size_t index) const { return operands[index].value; }
    Dims dims(size_t output = 0) const;
    ElementType type(size_t output = 0) const { return outputs[output].type; }
};

} // namespace axiscope
