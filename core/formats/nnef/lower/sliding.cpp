#include "core/formats/nnef/lower/sliding.h"

#include "core/formats/nnef/read/signatures.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

[[noreturn]] void declineShape()
{
    throw Declined(Problem::Kind::Blocked, "Its meaning depends on the shape of an input, which is unknown.");
}

Dims dimsOf(const Operands& in, size_t index)
{
    if (auto dims = in[index].dims())
        return std::move(*dims);
    declineShape();
}

Dims perAxis(const SourceOperator& op, std::string_view name, size_t count, int64_t usual)
{
    const Dims values = argument<Dims>(op, name);
    const size_t each = name == "padding" ? 2 : 1;
    if (!values.empty() && values.size() != count * each)
        fail("The argument \"{}\" must have {} or none, but has {}.", name, counted(count, each == 2 ? "pair" : "item"),
             values.size() / each);
    return values.empty() ? Dims(count * each, usual) : values;
}

/// Its rule says what the padding is to be, and its sides hold the given numbers.
Window statedWindow(const SourceOperator& op, const Dims& size)
{
    const Dims strides = perAxis(op, "stride", size.size(), 1);
    const Dims dilations = perAxis(op, "dilation", size.size(), 1);
    const Dims pairs = perAxis(op, "padding", size.size(), 0);
    Window window;
    for (size_t i = 0; i < size.size(); ++i)
        window.axes.push_back({size[i], strides[i], dilations[i], pairs[2 * i], pairs[2 * i + 1]});
    if (argument<Dims>(op, "padding").empty())
        window.rule = PaddingRule::SameUpper;
    window.border = borderNamed(argument<std::string>(op, "border"));
    window.validate();
    return window;
}

/// Gives the channels of a convolution's output.
int64_t settleGroups(const SourceOperator& op, const Operands& in, const Dims& wanted, WindowArguments& arguments)
{
    const int64_t channels = numberOf(in.shape(0)[1]);
    const Dims filter = dimsOf(in, 1);
    arguments.groups = argument<int64_t>(op, "groups");
    if (arguments.groups < 0 || arguments.groups > INT32_MAX)
        fail("{} is not a number of groups.", arguments.groups);
    if (op.type == "separable_deconv" || op.type == "separable_conv") {
        if (arguments.groups == 0)
            arguments.groups = op.type == "separable_conv" ? filter[0] : channels;
        return filter[0] * filter[1];
    }
    if (arguments.groups == 0)
        arguments.groups = wanted.empty() ? channels : wanted[1] / std::max<int64_t>(filter[1], 1);
    return filter[1] * arguments.groups;
}

} // namespace

int64_t numberOf(const Extent& extent)
{
    if (!extent.isNumber())
        declineShape();
    return extent.number();
}

bool slides(const SourceOperator& op)
{
    const Operation* operation = findOperation(op.type);
    return operation != nullptr && operation->find("dilation") != nullptr;
}

WindowArguments windowArgumentsOf(const SourceOperator& op, const Operands& in)
{
    const Operation& operation = *findOperation(op.type);
    const bool convolves = operation.find("groups") != nullptr;
    const bool reverses = operation.find("output_shape") != nullptr;
    // Positions within a window, and a reverse operation's output, can't be stated with symbols.
    const bool needsNumbers =
        reverses || op.type == "argmax_pool" || op.type == "max_pool_with_index" || op.type == "sample";
    if (!in[0].shape)
        declineShape();
    const Shape input = needsNumbers ? toShape(dimsOf(in, 0)) : in.shape(0);
    const Dims size = convolves ? dimsOf(in, 1) : argument<Dims>(op, "size");
    const size_t first = convolves ? 2 : 0;
    if (size.size() != input.size() || input.size() <= first)
        fail("The {} has {}, but the input has the shape {}.", convolves ? "filter" : "size",
             counted(size.size(), "dimension"), toString(input));
    const Window stated = statedWindow(op, {size.begin() + static_cast<std::ptrdiff_t>(first), size.end()});
    const Dims wanted =
        reverses && !argument<Dims>(op, "output_shape").empty() ? perAxis(op, "output_shape", input.size(), 0) : Dims();
    elementCount(wanted);
    WindowArguments arguments{{stated.axes, PaddingRule::Explicit, Rounding::Floor, stated.border},
                              1,
                              reverses ? dimsOf(in, 0) : Dims(),
                              stated.rule};
    if (const int64_t channels = convolves ? settleGroups(op, in, wanted, arguments) : 0; convolves && reverses)
        arguments.output[1] = channels;
    for (size_t i = 0; i < stated.rank(); ++i) {
        Extent larger = input[first + i];
        if (reverses) {
            larger = wanted.empty() ? stated.transposedExtent(i, larger, 0) : wanted[first + i];
            arguments.output[first + i] = larger.number();
            if (stated.outputExtent(i, larger) != input[first + i])
                fail("The window doesn't turn an output of {} into the input's {} on axis {}.", larger.number(),
                     input[first + i].number(), first + i);
        }
        if (isSame(stated.rule) && !larger.isNumber() && stated.axes[i].stride > 1)
            return {stated, arguments.groups, {}, stated.rule};
        if (isSame(stated.rule))
            arguments.window.axes[i] = stated.resolve(i, larger.isNumber() ? larger.number() : 1);
    }
    if (!wanted.empty() && wanted != arguments.output)
        fail("The output's shape is given as {}, but must be {}.", toString(wanted), toString(arguments.output));
    return arguments;
}

Dims pairsOf(const Window& window)
{
    Dims pairs;
    for (const WindowAxis& axis : window.axes)
        pairs.insert(pairs.end(), {axis.before, axis.after});
    return pairs;
}

Dims windowedAxes(const SourceOperator& op)
{
    const Dims size = argument<Dims>(op, "size");
    const Window window = statedWindow(op, size);
    const auto isIdle = [](const WindowAxis& axis) {
        return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
    };
    const size_t rank = size.size();
    // Tensors that came from TensorFlow may have kept their channels last.
    if (rank >= 3 && isIdle(window.axes.front()) && isIdle(window.axes.back()) &&
        std::none_of(window.axes.begin() + 1, window.axes.end() - 1, isIdle) && op.type.ends_with("pool") &&
        op.type != "argmax_pool")
        return sequence(1, rank - 1);
    size_t first = 0;
    while (first < 2 && first + 1 < rank && isIdle(window.axes[first]))
        ++first;
    return sequence(first, rank);
}

Border borderNamed(const std::string& name)
{
    // tract misspells one.
    return static_cast<Border>(choiceIndex("border", name == "replicated" ? "replicate" : name, borderSpellings));
}

AttributeValue argumentOf(const SourceOperator& op, std::string_view name)
{
    if (const AttributeValue* given = findAttribute(op.values, name))
        return *given;
    const Parameter& parameter = *findOperation(op.type)->find(name);
    if (!parameter.fallback)
        fail("The argument \"{}\" is missing.", name);
    return parameter.fromText(*parameter.fallback);
}

} // namespace axiscope::nnef_format
