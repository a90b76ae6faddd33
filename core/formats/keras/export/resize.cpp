#include "core/ops/resize.h"
#include "core/formats/keras/export/layer_writer.h"
#include "core/passes/matching.h"

namespace axiscope::keras_format {
namespace {

using AxisTables = std::vector<ops::Resize::AxisTable>;

/// How a resize reads its input. A symbolic extent that stays, or grows by a whole factor, is tried at one size.
struct ResizeSamples {
    Dims before;
    Dims after;
    AxisTables tables;

    ResizeSamples(ops::Resize op, Operands operands, const Shape& output)
    {
        constexpr int64_t sample = 5;
        constexpr int64_t largestFactor = 64;
        for (size_t i = 0; i < output.size(); ++i) {
            const Extent& from = operands.shape(0)[i];
            const Extent& to = output[i];
            int64_t factor = 1;
            while (factor < largestFactor && !to.isSameAs(from * factor))
                ++factor;
            const bool isSampled = !from.isNumber() && factor < largestFactor;
            before.push_back(isSampled ? sample : LayerWriter::number(from));
            after.push_back(isSampled ? sample * factor : LayerWriter::number(to));
        }
        const TensorInfo data{operands[0].type, toShape(before)};
        operands.inputs[0] = &data;
        for (const size_t operand : {1U, 2U}) {
            if (operands.has(operand) && !operands[operand].value.isPresent())
                fail("Its scales or its region are computed, but must be constants in Keras.");
        }
        if (operands.has(3) && !operands[3].value.isPresent()) {
            op.resized.clear();
            tables = bySizes(op);
        } else {
            tables = op.tables(operands);
        }
    }

    AxisTables bySizes(const ops::Resize& op) const
    {
        const TensorInfo data{ElementType::Float32, toShape(before)};
        const TensorInfo sizes = TensorInfo::of(Tensor::list(after));
        return op.tables({{&data, nullptr, nullptr, &sizes}});
    }
};

void writeResize(LayerWriter& writer, const ops::Resize& /*op*/)
{
    const auto [type, config] = resizingLayerOf(writer.graph(), writer.node()).value();
    writer.give(writer.apply(type, writer.input(), config));
}

} // namespace

std::optional<SimpleLayer> resizingLayerOf(const Graph& graph, const Node& node)
{
    using ops::Resize;
    if (!node.op.is<Resize>() || !passes::isPlain(graph, node))
        return std::nullopt;
    const Shape& to = passes::shapeOf(graph, node.output());
    const ResizeSamples samples(*node.op.as<Resize>(), graph.operands(node), to);
    const size_t rank = to.size();
    const Dims& before = samples.before;
    const Dims& after = samples.after;
    if (rank < 3 || rank > 5)
        return std::nullopt;
    const bool isChannelsLast = before.back() == after.back();
    if (before[0] != after[0] || (!isChannelsLast && before[1] != after[1]))
        return std::nullopt;
    const size_t first = isChannelsLast ? 1 : 2;
    Dims factors;
    for (size_t i = first; i < first + rank - 2; ++i)
        factors.push_back(before[i] > 0 && after[i] % before[i] == 0 ? after[i] / before[i] : 0);
    const bool isWhole = std::ranges::min(factors) > 0;
    for (const auto& [method, interpolation] : {std::pair(Resize::Method::Nearest, "nearest"),
                                                {Resize::Method::Linear, "bilinear"},
                                                {Resize::Method::Cubic, "bicubic"}}) {
        const bool repeats = isWhole && method == Resize::Method::Nearest;
        if ((!repeats && (rank != 4 || graph.info(node.output()).type != ElementType::Float32)) ||
            !resampleAlike(samples.tables, samples.bySizes(Resize::ofTensorFlow(method))))
            continue;
        if (rank == 3 && !isChannelsLast)
            return SimpleLayer{"numpy.Repeat", {{"repeats", factors.front()}, {"axis", 2}}};
        Json config =
            isWhole ? Json{{"size", rank == 3 ? Json(factors.front()) : Json(factors)}}
                    : Json{{"height", LayerWriter::number(to[first])}, {"width", LayerWriter::number(to[first + 1])}};
        if (rank > 3)
            config["data_format"] = isChannelsLast ? "channels_last" : "channels_first";
        if (!repeats)
            config["interpolation"] = interpolation;
        return SimpleLayer{isWhole ? fmt::format("UpSampling{}D", rank - 2) : "Resizing", config};
    }
    return std::nullopt;
}

bool writeResizeOperator(LayerWriter& writer)
{
    return writeAnyOf(writer, writeResize);
}

} // namespace axiscope::keras_format
