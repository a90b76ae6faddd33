#include "core/composites/terms.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/matmul.h"
#include "core/ops/quantize.h"

// onnxruntime's operators on weights that are quantized in blocks, and packed into bytes.
namespace axiscope::onnx_format {
namespace {

/// Input `index`, whose bytes hold unsigned numbers of `bits` bits, as a constant of the shape `dims`. Each row along
/// the last axis starts a new byte, and may have numbers to spare at its end.
Term unpackedInput(NodeLowering& node, size_t index, int64_t bits, const Dims& dims)
{
    using enum ElementType;
    if (bits != 2 && bits != 4 && bits != 8)
        node.decline(fmt::format("numbers of {} bits", bits));
    const Variable& variable = node.variable(node.input(index));
    const Tensor bytes = variable.info.value;
    if (!bytes.isPresent())
        node.decline("packed weights that are not constants");
    const int64_t rows = elementCount(std::span(dims).first(dims.size() - 1));
    const int64_t rowBytes = bytes.count() / std::max<int64_t>(rows, 1);
    if (bytes.type() != UInt8 || rows * rowBytes != bytes.count() || rowBytes * 8 / bits < dims.back())
        fail("Input {} has the shape {}, which doesn't hold {} numbers of {} bits.", index, toString(bytes.dims()),
             toString(dims), bits);
    const ElementType type = bits == 8 ? UInt8 : (bits == 4 ? UInt4 : UInt2);
    const Tensor whole = Tensor::deferred(type, {rows, rowBytes * 8 / bits}, [bytes](std::span<std::byte> into) {
        std::ranges::copy(bytes.transient().bytes(), into.begin());
    });
    const Tensor values = whole.dims()[1] == dims.back() ? whole.reshaped(dims) : Tensor::derived(type, dims, [=] {
        return kernels::extract(whole.transient().cast(UInt8), {0, {whole.dims()[1], 1}}, {rows, dims.back()});
    });
    return {node, node.constant(values, variable.name)};
}

/// Without zero points, packed numbers are centred on the middle of their range.
Term packedZeros(NodeLowering& node, size_t index, int64_t bits, const Term& stored, const Dims& dims)
{
    if (node.hasInput(index))
        return unpackedInput(node, index, bits, dims);
    return Term::constant(node, Tensor::derived(stored.type(), dims, [=] {
                              return kernels::broadcastTo(Tensor::scalar(ElementType::UInt8, 1 << (bits - 1)), dims);
                          }));
}

/// The weights are N×K: each row belongs to one column of the result.
Term lowerMatMulNBits(NodeLowering& node, const Term& x)
{
    // This only allows a runtime to compute more coarsely.
    node.ignore({"accuracy_level"});
    const int64_t bits = node.integer("bits", 4);
    const int64_t block = positiveCount(node, "block_size");
    const Dims dims{positiveCount(node, "N"), positiveCount(node, "K")};
    const Dims blocks{dims[0], (dims[1] - 1) / block + 1};
    const Term stored = unpackedInput(node, 1, bits, dims);
    Term scales = node.term(2).reshaped(blocks);
    Term zeros = node.hasInput(3) && isFloat(node.type(3)) ? node.term(3).reshaped(blocks)
                                                           : packedZeros(node, 3, bits, stored, blocks);
    // Input 4 may say which block each position belongs to.
    if (node.hasInput(4)) {
        scales = scales.gathered(1, node.term(4).sliced(0, 0, dims[1]));
        zeros = zeros.gathered(1, node.term(4).sliced(0, 0, dims[1]));
    }
    const Term weights = stored.then(ops::Quantize{true, x.type(), 1, node.hasInput(4) ? 1 : block}, {scales, zeros});
    return x.then(ops::MatMul{false, true}, {weights, node.term(5)});
}

Term lowerGatherBlockQuantized(NodeLowering& node, const Term& table, const Term& indices, const Term& scales)
{
    const size_t gathered = axisPosition(node.integer("gather_axis", 0), table.rank());
    const size_t quantized = axisPosition(node.integer("quantize_axis", 1), table.rank());
    const int64_t block = positiveCount(node, "block_size", 128);
    const int64_t bits = positiveCount(node, "bits", 4);
    Terms parts{table, scales, node.term(3)};
    if (table.type() == ElementType::UInt8) {
        Dims dims = table.dims();
        dims.back() = dims.back() * 8 / bits;
        unify(std::ssize(scales.shape()), std::ssize(dims), "The ranks of the scales and of the table");
        parts[0] = unpackedInput(node, 0, bits, dims);
        parts[2] = packedZeros(node, 3, bits, parts[0], scales.dims());
    }
    const ops::Quantize op{true, scales.type(), static_cast<int64_t>(quantized), block};
    return parts[0].then(op, {parts[1], parts[2]}).gathered(static_cast<int64_t>(gathered), indices);
}

/// bitsandbytes' types: each number of 4 bits picks one of 16 reals, which is multiplied by its block's largest
/// magnitude. Here the first number of a byte is in its high bits, and blocks run on across the rows.
Term lowerMatMulBnb4(NodeLowering& node, const Term& x, const Term& bytes, const Term& magnitudes)
{
    static const std::array<std::vector<float>, 2> levels{{
        {0, 1.F / 192, 2.F / 3, 1, 1.F / 3, 0.5F, 1.F / 6, 0.25F, //
         -0.F, -1.F / 192, -2.F / 3, -1, -1.F / 3, -0.5F, -1.F / 6, -0.25F},
        {-1, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0, //
         0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1},
    }};
    node.ignore({"training_mode"});
    const auto kind = node.required<int64_t>("quant_type");
    if (kind != 0 && kind != 1)
        node.decline("this type of quantization");
    std::vector<float> pairs;
    for (size_t byte = 0; byte < 256; ++byte)
        pairs.insert(pairs.end(), {levels[kind][byte / 16], levels[kind][byte % 16]});
    const Dims dims{positiveCount(node, "N"), positiveCount(node, "K")};
    const Term picks =
        bytes.reshaped({-1}).then(ops::Quantize{true, ElementType::Int32}, {Tensor::scalar(ElementType::Float32, 1)});
    const Term fractions = Term::constant(node, Tensor::of<float>({256, 2}, pairs)).gathered(0, picks).reshaped({-1});
    const Term factors = magnitudes.widened().reshaped({-1}).repeated(0, positiveCount(node, "block_size"));
    const auto matrix = [&](const Term& flat) { return flat.sliced(0, 0, elementCount(dims)).reshaped(dims); };
    const Term weights = (matrix(fractions) * matrix(factors)).cast(x.type());
    return x.then(ops::MatMul{false, node.flag("transB", true)}, {weights});
}

} // namespace

void addQuantizedBlockLowerings(LoweringTable& table)
{
    table.add("com.microsoft:MatMulNBits", lowerMatMulNBits);
    table.add("com.microsoft:GatherBlockQuantized", lowerGatherBlockQuantized);
    table.add("com.microsoft:MatMulBnb4", 3, lowerMatMulBnb4);
}

} // namespace axiscope::onnx_format
