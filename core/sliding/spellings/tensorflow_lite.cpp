// The builtin operators, written as calls with their inputs first and then their options.
#include "core/formats/tflite/lower/lowering.h"
#include "core/sliding/spellings/framework.h"
#include "core/support/text.h"

namespace axiscope::spelling {
namespace {

/// Empty if there is no such builtin.
std::string builtinFor(const CallRequest& asked)
{
    const bool isGrouped = asked.placed.groups > 1;
    const bool isDilated = asked.window.isDilated();
    if (asked.kind == WindowKind::Convolution && asked.rank() == 3)
        return isGrouped ? "" : "CONV_3D";
    if (asked.kind == WindowKind::Convolution)
        return isGrouped && asked.node.inputChannels == asked.placed.groups ? "DEPTHWISE_CONV_2D" : "CONV_2D";
    if (asked.kind == WindowKind::Deconvolution && !isGrouped && !isDilated)
        return asked.rank() == 3 ? "CONV_3D_TRANSPOSE" : "TRANSPOSE_CONV";
    if ((asked.kind == WindowKind::MaxPool || asked.kind == WindowKind::AveragePool) && asked.rank() < 3 && !isDilated)
        return asked.kind == WindowKind::MaxPool ? "MAX_POOL_2D" : "AVERAGE_POOL_2D";
    return "";
}

std::optional<OperatorCall> builtinCall(const CallRequest& asked)
{
    const std::string type = builtinFor(asked);
    Window window = asked.window;
    window.rule = asked.placed.transposed ? forwardRuleOf(asked.placed).value_or(PaddingRule::Explicit)
                                          : (window.isUnpadded() ? PaddingRule::Valid : window.rule);
    if (type.empty() || (window.rule != PaddingRule::Valid && window.rule != PaddingRule::SameUpper) ||
        !asked.floors() || !asked.hasUsualBorder())
        return std::nullopt;
    // A sequence is an image of one row.
    const bool isSequence = asked.rank() == 1;
    if (isSequence)
        window.axes.insert(window.axes.begin(), WindowAxis());
    const std::string x = isSequence ? fmt::format("EXPAND_DIMS({}, 1)", asked.x) : asked.x;
    std::vector<std::string> pieces{x, asked.placed.hasWeights() ? "w" : ""};
    if (asked.placed.transposed)
        pieces = {fmt::format("[N, {}{}, {}]", isSequence ? "1, " : "", join(*asked.output(), ", "),
                              asked.node.outputChannels.isNumber() ? asked.node.outputChannels.toString() : "C"),
                  "w", x};
    const Attributes options = tflite_format::optionsOf(window, asked.placed.isPool());
    for (const auto& [name, value] : options) {
        if (!name.starts_with("dilation") || value != AttributeValue(int64_t{1}))
            pieces.push_back(name + "=" + spellAttribute(value));
    }
    const std::string call = fmt::format("{}({})", type, arguments(pieces));
    return OperatorCall{isSequence ? fmt::format("SQUEEZE({}, squeeze_dims=[1])", call) : call,
                        "padding=" + spellAttribute(options.front().value)};
}

/// For the borders that MIRROR_PAD lacks. This needs the extents.
bool padByGathering(Statements& code, const Padding& padding, const Shape& shape)
{
    constexpr int64_t longestList = 64;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (padding.before[axis] == 0 && padding.after[axis] == 0)
            continue;
        const int64_t extent = shape[axis].isNumber() ? shape[axis].number() : 0;
        if (extent < 1 || std::max(padding.before[axis], padding.after[axis]) > longestList)
            return false;
        const auto cells = [&](int64_t first, int64_t count) {
            Dims indices;
            for (int64_t position = first; position < first + count; ++position)
                indices.push_back(borderSource(position, extent, padding.border).value());
            return count == 0 ? "" : fmt::format("GATHER({}, {}, axis={})", code.last(), listOf(indices), axis);
        };
        code.then("padded", fmt::format("CONCATENATION({}, axis={})",
                                        arguments({cells(-padding.before[axis], padding.before[axis]), code.last(),
                                                   cells(extent, padding.after[axis])}),
                                        axis));
    }
    return true;
}

bool builtinPad(Statements& code, const Padding& padding, const Shape& shape)
{
    const std::string operands = arguments({code.last(), pairsOf(padding.before, padding.after)});
    if (padding.border == Border::Edge || padding.border == Border::Wrap || !staysWithinInput(padding, shape))
        return padByGathering(code, padding, shape);
    if (padding.border == Border::Reflect || padding.border == Border::Symmetric)
        code.then("padded", fmt::format("MIRROR_PAD({}, mode={})", operands,
                                        padding.border == Border::Reflect ? "REFLECT" : "SYMMETRIC"));
    else if (padding.value == 0)
        code.then("padded", fmt::format("PAD({})", operands));
    else
        code.then("padded", fmt::format("PADV2({}, {})", operands, realOf(padding.value)));
    return true;
}

void builtinSlice(Statements& code, const Padding& padding, const Dims& steps)
{
    Dims starts;
    uint64_t openEnds = 0;
    for (size_t axis = 0; axis < steps.size(); ++axis) {
        starts.push_back(-padding.before[axis]);
        openEnds |= padding.after[axis] == 0 ? uint64_t{1} << axis : 0;
    }
    code.then("cropped", fmt::format("STRIDED_SLICE({}, {}, {}, {}, end_mask={})", code.last(), listOf(starts),
                                     listOf(padding.after), listOf(steps), openEnds));
}

} // namespace

FrameworkSyntax tensorFlowLiteSyntax()
{
    return {"TensorFlow Lite", true,          "",         builtinCall, builtinPad, builtinSlice, "FILL({}, 1.0)",
            nullptr,           "DIV({}, {})", "SHAPE({})"};
}

} // namespace axiscope::spelling
