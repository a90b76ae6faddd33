#pragma once

#include "core/ir/operator.h"
#include "core/ir/window_change.h"

namespace axiscope {

/// What a file says about one input of a node, in a framework that passes arguments by name.
struct SourceInput {
    /// Such as "kernel" or "mask".
    std::string role;
    /// For a call of a nested model, the type and shape of the model's own input, to which the argument is fitted.
    std::shared_ptr<const TensorInfo> parameter;
};

/// An operator as a framework's file spells it. It has no meaning of its own: its dialect lowers it.
struct SourceOperator {
    std::string dialect;
    /// Qualified by its domain, where that is not the dialect's usual one.
    std::string type;
    int64_t version = 0;
    Attributes values;
    /// The last inputs of a node that owns bodies are what those capture, and also the last inputs of each body.
    size_t captures = 0;
    /// What the file calls each body.
    std::vector<std::string> bodyNames;
    /// Some attribute is of a kind that `values` only describes, so the node can be saved only through its own file.
    bool isAbridged = false;
    /// Edits of its window that the format's attributes can't state. Lowering applies them, and saving turns them into
    /// nodes that the format has.
    WindowChanges windowOverride;
    /// Empty in a framework that knows inputs by their positions.
    std::vector<SourceInput> inputs;
    /// Which output is the mask of the first; 0 if none is.
    size_t maskOutput = 0;
    /// Empty for the latest release of `version`.
    std::optional<int64_t> minorVersion;
    /// The model's author has defined an operator of this name, so the dialect's lowering doesn't apply.
    bool isCustom = false;

    Signature signature() const { return {type, Category::Other, "...", anyCount, anyCount}; }
    static ElementType outputType(const Operands& /*in*/, size_t /*index*/) { return ElementType::Unknown; }
    static MaybeShape outputShape(const Operands& /*in*/) { return std::nullopt; }
    [[noreturn]] Tensor evaluate(const Evaluation& /*call*/) const { fail("{} has not been lowered.", type); }
};

/// The attributes of a canonical or a source operator.
inline Attributes attributesOf(const Operator& op)
{
    const auto* source = op.as<SourceOperator>();
    return source != nullptr ? source->values : op.attributes();
}

inline bool hasWindowOverride(const Operator& op)
{
    const auto* source = op.as<SourceOperator>();
    return source != nullptr && !source->windowOverride.empty();
}

} // namespace axiscope
