#include "core/formats/chainer/windows.h"
#include "core/formats/keras/windows.h"
#include "core/formats/tensorflow/windows.h"
#include "core/sliding/spellings/framework.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::spelling {
namespace {

using enum WindowKind;

/// One number where all are the same.
std::string tupleOf(const Dims& numbers)
{
    return numbers == Dims(numbers.size(), numbers.front()) ? std::to_string(numbers.front())
                                                            : "(" + join(numbers, ", ") + ")";
}

/// Nothing where it is the default.
std::string keyword(const char* name, const Dims& numbers, int64_t usual)
{
    return numbers == Dims(numbers.size(), usual) ? "" : fmt::format("{}={}", name, tupleOf(numbers));
}

std::string floatOf(double number)
{
    return std::isfinite(number) ? realOf(number) : fmt::format("float(\"{}\")", realOf(number));
}

std::string channelsOf(const Extent& extent)
{
    return extent.isNumber() ? extent.toString() : "channels";
}

/// NumPy's modes have the names of our borders.
std::string modeOf(Border border)
{
    return quote(borderNames[static_cast<size_t>(border)]);
}

std::string subscript(const std::string& name, std::vector<std::string> items)
{
    while (items.back() == ":")
        items.pop_back();
    return fmt::format("{}[{}]", name, join(items, ", "));
}

void slice(Statements& code, const Padding& padding, const Dims& steps)
{
    const auto unless = [](int64_t number, int64_t usual) { return number == usual ? "" : std::to_string(number); };
    std::vector<std::string> items;
    for (size_t axis = 0; axis < steps.size(); ++axis)
        items.push_back(fmt::format("{}:{}{}{}", unless(-padding.before[axis], 0), unless(padding.after[axis], 0),
                                    steps[axis] == 1 ? "" : ":", unless(steps[axis], 1)));
    code.then("cropped", subscript(code.last(), items));
}

/// For a border that the library doesn't have: NumPy pads the indices. `pattern` takes the tensor, them and the axis.
bool padByIndex(Statements& code, const Padding& padding, const char* pattern)
{
    for (size_t axis = 0; axis < padding.before.size(); ++axis) {
        if (padding.before[axis] == 0 && padding.after[axis] == 0)
            continue;
        const std::string indices = fmt::format("np.pad(np.arange({}.shape[{}]), ({}, {}), {})", code.last(), axis,
                                                padding.before[axis], padding.after[axis], modeOf(padding.border));
        code.then("padded", fmt::format(fmt::runtime(pattern), code.last(), indices, axis));
    }
    return true;
}

/// TensorFlow and Keras have these three.
bool isConstantOrMirrored(const Padding& padding, const Shape& shape)
{
    return tensorflow_format::padsWith(padding.border) && staysWithinInput(padding, shape);
}

std::optional<OperatorCall> scattered(const CallRequest& asked, const char* pattern)
{
    if (!asked.output())
        return std::nullopt;
    const std::string cell = fmt::format("{}, {}", join(*asked.output(), ", "), channelsOf(asked.node.outputChannels));
    const std::string count =
        fmt::format("len({}) * {} * {}", asked.x, join(*asked.output(), " * "), channelsOf(asked.node.outputChannels));
    return OperatorCall{fmt::format(fmt::runtime(pattern), asked.x, count, cell), ""};
}

/// Asks the format about the operator that the function in `tf.nn` makes of the window, when it is told this rule.
bool tensorFlowAccepts(PlacedWindow placed, PaddingRule rule)
{
    Window& window = placed.window;
    const bool isPlanar = placed.rank() == 2;
    const std::string_view type =
        isPlanar && placed.kind == Convolution ? "Conv2D" : (isPlanar && placed.kind == MaxPool ? "MaxPool" : "");
    if (placed.kind == LpPool || (placed.groups > 1 && (placed.transposed || placed.rank() > 2)) ||
        (placed.transposed && rule == PaddingRule::Explicit))
        return false;
    window.rule = rule;
    std::ranges::fill(placed.extra, 0);
    // The function dilates by itself, by moving cells into the batch.
    if (!window.isStrided() && (placed.hasWeights() || rule == PaddingRule::Valid)) {
        for (WindowAxis& axis : window.axes)
            axis.dilation = 1;
    }
    return tensorflow_format::acceptsWindow(placed, type);
}

std::optional<OperatorCall> tensorFlowCall(const CallRequest& asked)
{
    const SlidingNode& node = asked.node;
    const Window& window = asked.window;
    if (asked.kind == Unpool)
        return scattered(
            asked, "tf.reshape(tf.scatter_nd(tf.reshape(indices, [-1, 1]), tf.reshape({}, [-1]), [{}]), [-1, {}])");
    const PaddingRule rule = asked.placed.transposed ? forwardRuleOf(asked.placed).value_or(PaddingRule::Explicit)
                             : window.isUnpadded()   ? PaddingRule::Valid
                                                     : window.rule;
    if (!tensorFlowAccepts(asked.placed, rule))
        return std::nullopt;
    const std::string words =
        "padding=" + (rule == PaddingRule::Explicit
                          ? pairsOf(withLeading(asked.before(), 0, true), withLeading(asked.after(), 0, true))
                          : quote(rule == PaddingRule::Valid ? "VALID" : "SAME"));
    const std::string strides = "strides=" + tupleOf(asked.strides());
    const std::string dilations = keyword("dilations", asked.dilations(), 1);
    if (asked.kind == Convolution)
        return OperatorCall{fmt::format("tf.nn.{}({})", asked.rank() == 2 ? "conv2d" : "convolution",
                                        arguments({asked.x, "w", strides, words, dilations})),
                            words};
    if (asked.kind == Deconvolution) {
        const std::string shape =
            fmt::format("[len({}), {}, {}]", asked.x, join(*asked.output(), ", "), channelsOf(node.outputChannels));
        return OperatorCall{fmt::format("tf.nn.conv{}d_transpose({})", asked.rank(),
                                        arguments({asked.x, "w", shape, strides, words, dilations})),
                            words};
    }
    if (asked.window.isDilated())
        return OperatorCall{fmt::format("tf.nn.pool({}, {}, \"{}\", {}, dilations={})", asked.x, listOf(asked.sizes()),
                                        asked.kind == MaxPool ? "MAX" : "AVG", words, listOf(asked.dilations())),
                            words};
    return OperatorCall{fmt::format("tf.nn.{}_pool{}d({})", asked.kind == MaxPool ? "max" : "avg", asked.rank(),
                                    arguments({asked.x, "ksize=" + tupleOf(asked.sizes()), strides, words})),
                        words};
}

const char* tensorFlowCaveat(const PlacedWindow& placed)
{
    return keras_format::needsXla(placed) ? "On a CPU, only XLA computes this with a dilation." : nullptr;
}

bool tensorFlowPad(Statements& code, const Padding& padding, const Shape& shape)
{
    if (!isConstantOrMirrored(padding, shape))
        return padByIndex(code, padding, "tf.gather({}, {}, axis={})");
    const std::string mode = padding.border == Border::Reflect     ? R"("REFLECT")"
                             : padding.border == Border::Symmetric ? R"("SYMMETRIC")"
                             : padding.value == 0                  ? ""
                                                                   : "constant_values=" + floatOf(padding.value);
    code.then("padded",
              fmt::format("tf.pad({})", arguments({code.last(), pairsOf(padding.before, padding.after), mode})));
    return true;
}

std::optional<OperatorCall> kerasCall(const CallRequest& asked)
{
    const SlidingNode& node = asked.node;
    if (asked.kind == Unpool)
        return scattered(asked,
                         "ops.reshape(ops.scatter(ops.reshape(indices, (-1, 1)), ops.ravel({}), [{}]), (-1, {}))");
    if (!keras_format::acceptsWindow(asked.placed) || (asked.placed.groups > 1 && asked.kind == Deconvolution))
        return std::nullopt;
    const bool statesExtra =
        asked.placed.transposed && asked.window.isUnpadded() &&
        (asked.placed.addsCells() || asked.placed.extra != keras_format::usualOutputPadding(asked.window));
    const std::string words = arguments({"padding=" + quote(keras_format::paddingKeyword(asked.window)),
                                         statesExtra ? "output_padding=" + tupleOf(asked.placed.extra) : ""});
    if (asked.placed.isPool())
        return OperatorCall{fmt::format("layers.{}Pooling{}D({}, strides={}, {})({})",
                                        asked.kind == MaxPool ? "Max" : "Average", asked.rank(), tupleOf(asked.sizes()),
                                        tupleOf(asked.strides()), words, asked.x),
                            words};
    return OperatorCall{
        fmt::format("layers.Conv{}D{}({})({})", asked.rank(), asked.kind == Deconvolution ? "Transpose" : "",
                    arguments({channelsOf(node.outputChannels), tupleOf(asked.sizes()),
                               keyword("strides", asked.strides(), 1), keyword("dilation_rate", asked.dilations(), 1),
                               keyword("groups", {asked.placed.groups}, 1), words}),
                    asked.x),
        words};
}

bool kerasPad(Statements& code, const Padding& padding, const Shape& shape)
{
    if (!isConstantOrMirrored(padding, shape))
        return padByIndex(code, padding, "ops.take({}, {}, axis={})");
    const auto inner = [](const Dims& all) { return Dims(all.begin() + 1, all.end() - 1); };
    const auto isSpatial = [&](const Dims& all) {
        return all.size() >= 3 && all.size() <= 5 && all.front() == 0 && all.back() == 0;
    };
    const bool isConstant = padding.border == Border::Constant;
    if (isConstant && padding.value == 0 && isSpatial(padding.before) && isSpatial(padding.after)) {
        const std::string pairs = pairsOf(inner(padding.before), inner(padding.after));
        const size_t rank = padding.before.size() - 2;
        code.then("padded", fmt::format("layers.ZeroPadding{}D({})({})", rank,
                                        rank == 1 ? pairs.substr(1, pairs.size() - 2) : pairs, code.last()));
    } else {
        code.then("padded",
                  fmt::format("ops.pad({}, {}, {})", code.last(), pairsOf(padding.before, padding.after),
                              isConstant ? "constant_values=" + floatOf(padding.value) : modeOf(padding.border)));
    }
    return true;
}

/// By `Border`; empty where PyTorch has none.
constexpr auto pyTorchModes = std::to_array<std::string_view>({"", "", "replicate", "reflect", "", "circular"});

bool isSameInPyTorch(const CallRequest& asked)
{
    return asked.window.rule == PaddingRule::SameUpper && !asked.window.isStrided() && asked.kind == Convolution &&
           asked.window.border == Border::Constant;
}

/// PyTorch is no format, so its predicate is here.
bool pyTorchAccepts(const CallRequest& asked)
{
    const Window& window = asked.window;
    if (!(asked.isSymmetric() || isSameInPyTorch(asked)) || !asked.placed.addsLessThanStride())
        return false;
    if (asked.placed.hasWeights())
        return asked.floors() &&
               (asked.hasUsualBorder() || !pyTorchModes[static_cast<size_t>(window.border)].empty()) &&
               staysWithinInput({asked.before(), asked.after(), window.border}, asked.placed.input);
    // LPPool takes no absolute values, so only an even power is a norm.
    if (asked.kind == LpPool && (!window.isUnpadded() || !asked.floors() || std::fmod(asked.node.power, 2) != 0))
        return false;
    return std::ranges::all_of(window.axes, [](const WindowAxis& axis) { return axis.before <= axis.size / 2; }) &&
           (asked.hasUsualBorder() || (asked.kind == AveragePool && window.border == Border::Constant)) &&
           window.rounding != Rounding::CoverAll && (!window.isDilated() || asked.kind == MaxPool) &&
           (!asked.placed.addsCells() || asked.output());
}

OperatorCall pyTorchConvolution(const CallRequest& asked)
{
    const SlidingNode& node = asked.node;
    const std::string_view mode = pyTorchModes[static_cast<size_t>(asked.window.border)];
    const std::string words =
        arguments({"padding=" + (isSameInPyTorch(asked) ? quote("same") : tupleOf(asked.before())),
                   mode.empty() ? "" : "padding_mode=" + quote(mode),
                   asked.placed.addsCells() ? "output_padding=" + tupleOf(asked.placed.extra) : ""});
    return OperatorCall{
        fmt::format("nn.Conv{}{}d({})({})", asked.kind == Deconvolution ? "Transpose" : "", asked.rank(),
                    arguments({channelsOf(node.inputChannels), channelsOf(node.outputChannels), tupleOf(asked.sizes()),
                               keyword("stride", asked.strides(), 1), keyword("dilation", asked.dilations(), 1),
                               keyword("groups", {asked.placed.groups}, 1), words}),
                    asked.x),
        words};
}

std::optional<OperatorCall> pyTorchCall(const CallRequest& asked)
{
    const SlidingNode& node = asked.node;
    if (!pyTorchAccepts(asked))
        return std::nullopt;
    if (asked.placed.hasWeights())
        return pyTorchConvolution(asked);
    const bool counts = asked.kind == AveragePool && asked.window.border == Border::Constant;
    const std::string window = fmt::format("{}, stride={}", tupleOf(asked.sizes()), tupleOf(asked.strides()));
    if (asked.kind == LpPool)
        return OperatorCall{fmt::format("nn.LPPool{}d({}, {})({})", asked.rank(), node.power, window, asked.x)};
    const std::string words = arguments({"padding=" + tupleOf(asked.before()), asked.floors() ? "" : "ceil_mode=True",
                                         asked.kind != AveragePool ? ""
                                         : counts                  ? "count_include_pad=True"
                                                                   : "count_include_pad=False"});
    if (asked.kind == Unpool)
        return OperatorCall{fmt::format("nn.MaxUnpool{}d({}, {})({}, indices{})", asked.rank(), window, words, asked.x,
                                        asked.placed.addsCells() ? ", output_size=" + listOf(*asked.output()) : ""),
                            words};
    return OperatorCall{fmt::format("nn.{}Pool{}d({})({})", asked.kind == MaxPool ? "Max" : "Avg", asked.rank(),
                                    arguments({window, keyword("dilation", asked.dilations(), 1), words}), asked.x),
                        words};
}

bool pyTorchPad(Statements& code, const Padding& padding, const Shape& shape)
{
    // The last axis comes first. A mode pads all axes but the first one or two.
    const size_t rank = padding.before.size();
    const bool isConstant = padding.border == Border::Constant;
    size_t first = 0;
    while (first + 1 < rank && (isConstant || first < 2) && padding.before[first] == 0 && padding.after[first] == 0)
        ++first;
    const std::string_view mode = pyTorchModes[static_cast<size_t>(padding.border)];
    if (!isConstant && (mode.empty() || first == 0 || rank - first > 3 || !staysWithinInput(padding, shape)))
        return padByIndex(code, padding, "{0}.index_select({2}, torch.tensor({1}))");
    Dims amounts;
    for (size_t axis = rank; axis-- > first;)
        amounts.insert(amounts.end(), {padding.before[axis], padding.after[axis]});
    const std::string border = !isConstant          ? "mode=" + quote(mode)
                               : padding.value == 0 ? ""
                                                    : "value=" + floatOf(padding.value);
    code.then("padded", fmt::format("F.pad({})", arguments({code.last(), "(" + join(amounts, ", ") + ")", border})));
    return true;
}

std::optional<OperatorCall> chainerCall(const CallRequest& asked)
{
    const Border border = asked.window.border;
    const bool isAverage = asked.kind == AveragePool;
    const bool coversAll = asked.window.rounding == Rounding::CoverAll;
    const bool namesOutput = asked.placed.addsCells() || asked.kind == Unpool;
    if (!chainer_format::acceptsWindow(asked.placed) || !asked.isSymmetric() || (namesOutput && !asked.output()) ||
        (asked.kind == Unpool && asked.rank() != 2))
        return std::nullopt;
    const bool ignores = isAverage && border == Border::Ignore && std::ranges::max(asked.before()) > 0;
    // Max pooling and upsampling cover all unless they are told not to.
    const std::string words = arguments({"pad=" + tupleOf(asked.before()), ignores ? "pad_value=None" : "",
                                         namesOutput ? "outsize=" + listOf(*asked.output()) : "",
                                         coversAll                                       ? "cover_all=True"
                                         : asked.kind == MaxPool || asked.kind == Unpool ? "cover_all=False"
                                                                                         : ""});
    static constexpr auto functions = std::to_array<std::string_view>(
        {"convolution", "deconvolution", "max_pooling", "average_pooling", "", "upsampling"});
    return OperatorCall{
        fmt::format(
            "F.{}_{}({})", functions[static_cast<size_t>(asked.kind)], asked.rank() == 2 && !ignores ? "2d" : "nd",
            arguments({asked.x, asked.kind == Unpool ? "indices" : "",
                       asked.placed.hasWeights() ? "w" : tupleOf(asked.sizes()), "stride=" + tupleOf(asked.strides()),
                       keyword("dilate", asked.dilations(), 1), keyword("groups", {asked.placed.groups}, 1), words})),
        words};
}

bool chainerPad(Statements& code, const Padding& padding, const Shape& /*shape*/)
{
    const bool isFilled = padding.border == Border::Constant && padding.value != 0;
    code.then(
        "padded",
        fmt::format("F.pad({})", arguments({code.last(), pairsOf(padding.before, padding.after), modeOf(padding.border),
                                            isFilled ? "constant_values=" + floatOf(padding.value) : ""})));
    return true;
}

} // namespace

FrameworkSyntax tensorFlowSyntax()
{
    return {"TensorFlow", true, "", tensorFlowCall, tensorFlowPad, slice, "tf.ones_like({})", tensorFlowCaveat};
}

FrameworkSyntax kerasSyntax()
{
    return {"Keras", true, "", kerasCall, kerasPad, slice, "ops.ones_like({})", tensorFlowCaveat};
}

FrameworkSyntax pyTorchSyntax()
{
    return {"PyTorch", false, "", pyTorchCall, pyTorchPad, slice, "torch.ones_like({})"};
}

FrameworkSyntax chainerSyntax()
{
    return {"Chainer", false, "", chainerCall, chainerPad, slice, "np.ones({}.shape, np.float32)"};
}

} // namespace axiscope::spelling
