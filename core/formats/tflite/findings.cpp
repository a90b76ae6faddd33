#include "core/formats/tflite/findings.h"

#include "core/formats/tflite/quantization.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::tflite_format {
namespace {

/// A large model may have the same fault in thousands of nodes.
constexpr size_t mostFindings = 200;

std::string describe(const StatedQuantization& stated)
{
    return fmt::format("the scale {:.4g} and the zero point {}", stated.scale.reals().front(),
                       stated.zero.reals().front());
}

std::string faultOfCopy(const SourceOperator& op, size_t inputs)
{
    constexpr size_t mostInspected = 16;
    const auto result = StatedQuantization::in(op.values, TensorRole::Output, 0);
    if (!result || result->scale.count() != 1)
        return {};
    if (isOneOf(op.type, {"MATRIX_DIAG", "SCATTER_ND", "ZEROS_LIKE"}) && !result->isCentred())
        return fmt::format("It fills its result with the stored number 0, which with {} is not 0.", describe(*result));
    if (const auto hidden = StatedQuantization::in(op.values, TensorRole::Intermediate, hiddenIntermediate);
        hidden && hidden != result)
        return fmt::format("It rounds its hidden state with {}, and copies those stored numbers to a result with {}.",
                           describe(*hidden), describe(*result));
    // clang-format off
    if (!poolsStoredNumbers(op.type) &&
        !isOneOf(op.type, {"BATCH_TO_SPACE_ND", "BROADCAST_TO", "DEPTH_TO_SPACE", "EXPAND_DIMS", "FILL", "GATHER",
                           "GATHER_ND", "MAXIMUM", "MINIMUM", "MIRROR_PAD", "ONE_HOT", "PACK", "PAD", "PADV2",
                           "RESHAPE", "RESIZE_NEAREST_NEIGHBOR", "REVERSE_V2", "SCATTER_ND", "SELECT", "SELECT_V2",
                           "SLICE", "SPACE_TO_DEPTH", "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE",
                           "TRANSPOSE", "UNPACK"}))
        // clang-format on
        return {};
    for (size_t i = 0; i < std::min(inputs, mostInspected); ++i) {
        if (const auto input = StatedQuantization::in(op.values, TensorRole::Input, i);
            input && input->scale.count() == 1 && input != result)
            return fmt::format("It copies stored numbers from an input with {} to a result with {}, which changes the "
                               "values that they stand for.",
                               describe(*input), describe(*result));
    }
    return {};
}

std::string faultOfBias(const Graph& graph, const Node& node, const SourceOperator& op)
{
    constexpr double tolerance = 0.02;
    constexpr int64_t mostBiases = 1 << 20;
    const bool isTransposed = op.type == "TRANSPOSE_CONV";
    if (!isTransposed && !isOneOf(op.type, {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}))
        return {};
    const auto data = StatedQuantization::in(op.values, TensorRole::Input, isTransposed ? 2 : 0);
    const auto weights = StatedQuantization::in(op.values, TensorRole::Input, 1);
    const size_t biasInput = isTransposed ? 3 : 2;
    const auto bias = StatedQuantization::in(op.values, TensorRole::Input, biasInput);
    if (!data || !weights || !bias || data->block + weights->block + bias->block != 0 ||
        bias->scale.count() != weights->scale.count())
        return {};
    // The converter lets layers share a bias of zeros, whatever their scales.
    const auto isZero = [&] {
        const Tensor* values = graph.constant(node.input(biasInput));
        return values == nullptr || !isInteger(values->type()) || values->count() > mostBiases ||
               std::ranges::count(values->bytes(), std::byte{}) == values->byteCount();
    };
    const std::span<const float> stated = bias->scale.read<float>();
    for (size_t i = 0; i < stated.size(); ++i) {
        const double step = double{data->scale.read<float>()[0]} * weights->scale.read<float>()[i];
        if (std::abs(stated[i] - step) > tolerance * step + std::numeric_limits<float>::min())
            return isZero() ? ""
                            : fmt::format(
                                  "Its bias has the scale {:.4g}, but is added in steps of {:.4g}, the product of the "
                                  "input's scale and the weights'.",
                                  stated[i], step);
    }
    return {};
}

} // namespace

void inspectKernels(const Graph& source, std::vector<Finding>& findings)
{
    source.forEachNode([&](const Node& node) {
        const SourceOperator& op = *node.op.as<SourceOperator>();
        const auto input =
            isOneOf(op.type, {"LOG", "RSQRT"}) ? StatedQuantization::in(op.values, TensorRole::Input, 0) : std::nullopt;
        if (input && input->zero.type() == ElementType::Int16 && findings.size() < mostFindings)
            findings.push_back({Finding::Rank::Warning, "approximate-kernel", node.id,
                                "In 16 bits, TensorFlow Lite takes this function from a table, which is far off for "
                                "inputs near 0. Axiscope computes it exactly, and so shows too small an error. Leave "
                                "this operator out of the quantization."});
        const std::string fault =
            findings.size() < mostFindings ? faultOfCopy(op, node.inputs.size()) + faultOfBias(source, node, op) : "";
        if (!fault.empty())
            findings.push_back(
                {Finding::Rank::Warning, "ignored-scale", node.id,
                 fault + " Convert the model again, and if that stays, leave this operator out of the quantization."});
    });
}

} // namespace axiscope::tflite_format
