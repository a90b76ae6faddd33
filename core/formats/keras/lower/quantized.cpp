#include "core/formats/keras/lower/quantized.h"

#include "core/formats/keras/lower/lowerings.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/matmul.h"
#include "core/ops/quantize.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

/// A quantized kernel. Its rows are the positions on the summed axes, and its columns those on the others.
struct QuantizedKernel {
    Tensor values;
    Tensor scale;
    Tensor zero;
    Tensor groups;
    Dims dims;
    Dims summed;
    bool isEmbedding = false;
    bool isPacked = false;

    int64_t rows() const { return elementCount(permuted(dims, summed)); }
    int64_t columns() const { return elementCount(dims) / std::max<int64_t>(rows(), 1); }
    /// Four-bit values lie in a matrix, two to a byte along its last axis.
    Dims matrix() const { return isEmbedding ? dims : Dims{rows(), columns()}; }

    bool isConsistent() const
    {
        if (values.type() != ElementType::Int8 ||
            values.dims() != (isPacked ? Dims{matrix()[0], (matrix()[1] + 1) / 2} : dims))
            return false;
        if (!groups.isPresent())
            return scale.count() == columns() && !zero.isPresent();
        return isPacked && groups.count() == rows() && scale.rank() == 2 && zero.dims() == scale.dims() &&
               scale.dims()[isEmbedding ? 0 : 1] == columns();
    }

    /// The values of four bits, each as an element of its own.
    Tensor unpacked() const
    {
        const Dims padded{values.dims()[0], 2 * values.dims()[1]};
        const Tensor whole = Tensor::deferred(ElementType::Int4, padded, [bytes = values](std::span<std::byte> into) {
            std::ranges::copy(bytes.transient().bytes(), into.begin());
        });
        return Tensor::derived(ElementType::Int4, matrix(), [whole, dims = matrix()] {
            return kernels::extract(whole.transient().cast(ElementType::Int8), {0, {whole.dims()[1], 1}}, dims);
        });
    }
};

/// Rows that are quantized in groups have a scale and a zero point for each group.
Term dequantizedInGroups(LayerLowering& layer, const std::string& role, const QuantizedKernel& kernel,
                         const Term& stored)
{
    const int64_t axis = kernel.isEmbedding ? 1 : 0;
    const Dims groupOf = kernel.groups.integers();
    const int64_t block = std::ranges::count(groupOf, 0);
    const auto isInTurn = [&](int64_t row) { return groupOf[row] == row / block; };
    const bool areBlocks = block > 0 && std::ranges::all_of(sequence(0, groupOf.size()), isInTurn);
    const auto parameter = [&](const std::string& name) {
        const Term all = layer.tensor(role + name);
        return areBlocks ? all : all.gathered(axis, all.list(groupOf));
    };
    const Term scale = parameter("_scale");
    return stored.then(ops::Quantize{true, layer.computeType(), axis, areBlocks ? block : 1},
                       {scale, parameter("_zero")});
}

Term dequantizedKernel(LayerLowering& layer, const std::string& role, const QuantizedKernel& kernel)
{
    Term stored = layer.tensor(role);
    if (kernel.isPacked)
        stored = {layer.node(), layer.node().constant(kernel.unpacked(), layer.node().variable(stored.id()).name)};
    if (kernel.groups.isPresent())
        return dequantizedInGroups(layer, role, kernel, stored).reshaped(kernel.dims);
    // Keras divides by its scale.
    const Term scale = layer.derivedWeight(
        role + "_step", Tensor::derived(ElementType::Float32, {kernel.columns()}, [divisor = kernel.scale] {
            return ops::Binary{Arithmetic::Div}.apply(Tensor::scalar(ElementType::Float32, 1), divisor);
        }));
    const auto dequantized = [&](const Term& values, int64_t axis) {
        return values.then(ops::Quantize{true, layer.computeType(), axis}, {scale});
    };
    if (kernel.isPacked)
        return dequantized(stored, kernel.isEmbedding ? 0 : 1).reshaped(kernel.dims);
    Dims from = sequence(0, kernel.dims.size());
    const auto isSummed = [&](int64_t axis) { return std::ranges::count(kernel.summed, axis) > 0; };
    if (std::ranges::stable_partition(from, isSummed).size() == 1)
        return dequantized(stored, from.back());
    return dequantized(stored.transposed(from).reshaped({kernel.rows(), kernel.columns()}), 1)
        .reshaped(permuted(kernel.dims, from))
        .transposed(passes::inverse(from));
}

Tensor storedAs(LayerLowering& layer, const std::string& role)
{
    const Term weight = layer.tensor(role);
    return weight ? weight.info().value : Tensor();
}

/// An .h5 file holds LoRA's two factors beside the kernel, to which their product is added.
Term withLoraFactors(LayerLowering& layer, const std::string& role, const Shape& shape)
{
    const ElementType type = layer.computeType() == ElementType::Float64 ? ElementType::Float64 : ElementType::Float32;
    const Tensor kernel = layer.weight(role, shape, type).info().value;
    const int64_t rank = layer.count("lora_rank");
    const double scale = layer.real("lora_alpha", static_cast<double>(rank)) / static_cast<double>(rank);
    if (kernel.rank() == 0)
        fail("Its {} has no axes.", role);
    Shape narrow = toShape(kernel.dims());
    narrow.back() = rank;
    const Tensor first = layer.weight("lora_" + role + "_a", narrow, type).info().value;
    const Tensor second = layer.weight("lora_" + role + "_b", {rank, kernel.dims().back()}, type).info().value;
    const auto merge = [=] {
        const Tensor scaled =
            ops::Binary{Arithmetic::Mul}.apply(first.as<double>(), Tensor::scalar(ElementType::Float64, scale));
        return Operator(ops::MatMul()).evaluate({scaled, second.as<double>(), kernel.as<double>()}, 1).front();
    };
    layer.node().explain("the product of its LoRA factors is added to its " + role);
    return layer.derivedWeight(role, Tensor::derived(layer.computeType(), kernel.dims(), merge));
}

/// An attention layer states no mode. Its kernels have three axes, but are stored as a matrix if they have four bits.
bool hasFourBits(LayerLowering& layer, const std::string& role)
{
    const std::string mode = layer.word("quantization_mode", "");
    return mode.empty() ? storedAs(layer, role).rank() == 2 : mode.starts_with("int4");
}

} // namespace

Term kernelOf(LayerLowering& layer, const std::string& role, const Shape& shape, const Dims& summed)
{
    if (!layer.tensor(role + "_scale"))
        return layer.tensor("lora_" + role + "_a") ? withLoraFactors(layer, role, shape) : layer.weight(role, shape);
    QuantizedKernel stored{storedAs(layer, role),
                           storedAs(layer, role + "_scale"),
                           storedAs(layer, role + "_zero"),
                           storedAs(layer, role + "_groups"),
                           fixedDims(shape),
                           summed,
                           layer.type() == "Embedding",
                           hasFourBits(layer, role)};
    if (!stored.isConsistent())
        layer.decline(fmt::format("a quantized {} of the shape {}, for one of {}", printable(role),
                                  toString(stored.values.dims()), toString(stored.dims)));
    return dequantizedKernel(layer, role, stored);
}

Term roundedFor(LayerLowering& layer, const std::string& role, const Term& x, const Dims& summed)
{
    const std::string setting = "quantization_config/activation_quantizer";
    if (!layer.tensor(role + "_scale") || layer.tensor(role + "_groups") ||
        (layer.has("quantization_config") ? !layer.has(setting) : hasFourBits(layer, role)))
        return x;
    const Dims range = layer.integers(setting + "/value_range", {-127, 127});
    if (layer.word(setting, "AbsMaxQuantizer") != "AbsMaxQuantizer" || range.size() != 2)
        layer.decline("that quantizer of its input");
    const Term largest = x.unary(Function::Abs).reduced(Reduction::Max, summed);
    const Term scale = static_cast<double>(range[1]) / (largest + layer.real(setting + "/epsilon", kerasEpsilon));
    return (x * scale).unary(Function::Round).binary(Arithmetic::Max, static_cast<double>(range[0])) / scale;
}

} // namespace axiscope::keras_format
