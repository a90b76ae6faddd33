#pragma once

#include "core/formats/format.h"

namespace axiscope::nnef_format {

/// A sliding-window operation's arguments, with every default turned into numbers.
struct WindowArguments {
    /// Over a convolution's spatial axes, or over all axes of any other operation. Automatic padding keeps its rule
    /// where the numbers depend on a symbol.
    Window window;
    int64_t groups = 1;
    /// A reverse operation's whole output.
    Dims output;
    /// What gave the padding its numbers.
    PaddingRule rule = PaddingRule::Explicit;
};

/// Declines the node if the extent is a symbol or unknown.
int64_t numberOf(const Extent& extent);

bool slides(const SourceOperator& op);
/// Throws for arguments that don't fit the inputs, and declines where their shapes are unknown.
WindowArguments windowArgumentsOf(const SourceOperator& op, const Operands& in);

/// The value of the attribute "padding".
Dims pairsOf(const Window& window);
/// The axes of a pooling that its canonical window lies over. The others are its batch and its channels.
Dims windowedAxes(const SourceOperator& op);
Border borderNamed(const std::string& name);

/// The given value of a standard operation's argument, or its default.
AttributeValue argumentOf(const SourceOperator& op, std::string_view name);
template <class T>
T argument(const SourceOperator& op, std::string_view name)
{
    T value{};
    convertAttribute(name, argumentOf(op, name), value);
    return value;
}

} // namespace axiscope::nnef_format
