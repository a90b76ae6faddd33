#include "core/formats/tflite/lower/lowering.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"

namespace axiscope::tflite_format {
namespace {

using Unary = ops::Unary::Function;
using enum ops::Binary::Function;

/// Unless it keeps the axes, it cuts its input into rows as long as those of its weights.
void lowerFullyConnected(const OnReals& op)
{
    NodeLowering& node = op.node;
    if (node.rank(1) != 2)
        fail("Its weights must be a matrix, but have the shape {}.", toString(node.term(1).shape()));
    Term x = op[0];
    if (!node.flag("keep_num_dims")) {
        const bool hasRows = x.rank() > 1 && x.shape().back().isSameAs(node.term(1).shape()[1]);
        x = !hasRows ? x.withShape({x.list({-1}), node.term(1).extent(1)})
                     : (x.rank() > 2 ? x.merged(0, std::ssize(x.shape()) - 1) : x);
    }
    x = op.multiplied(x, 0, axisPosition(-1, x.rank()), !node.flag("asymmetric_quantize_inputs"));
    const Term weights = op.weights(1);
    op.give(x.then(ops::MatMul{false, true}, {weights, op.bias(2, 0)}));
}

void lowerBatchMatMul(const OnReals& op)
{
    NodeLowering& node = op.node;
    const ops::MatMul product{node.flag("adj_x"), node.flag("adj_y")};
    if (node.rank(0) < 2 || node.rank(1) < 2)
        fail("Its inputs must have at least two axes.");
    if (product.transposeA && op.quantization(TensorRole::Input, 1) && !op.quantization(TensorRole::Input, 0))
        node.decline("dynamic range and adj_x");
    const Term x = op.multiplied(op[0], 0, node.rank(0) - 1, !node.flag("asymmetric_quantize_inputs"));
    op.give(x.then(product, {op.weights(1)}));
}

void lowerEmbeddingLookup(const OnReals& op, const Term& ids, const Term& table)
{
    if (op.quantization(TensorRole::Output, 0))
        table.gathered(0, ids).give();
    else
        op.give(op.weights(1).gathered(0, ids));
}

/// Each start is moved as far as the update needs to fit.
Term lowerUpdateSlice(const Term& x, const Term& update, const Term& starts)
{
    unify(std::ssize(update.shape()), std::ssize(x.shape()), "The ranks of the input and the update");
    Term spread = update;
    Term isInside;
    for (int64_t axis = 0; axis < std::ssize(x.shape()); ++axis) {
        if (update.shape()[axis].isSameAs(x.shape()[axis]))
            continue;
        const Term length = update.extent(axis);
        const Term start = starts.folded().sliced(0, axis, axis + 1).cast(ElementType::Int64);
        const Term offsets = positionsAlong(x, axis) - start.binary(Min, x.extent(axis) - length).binary(Max, 0);
        const Term nearest = offsets.binary(Min, length - 1).binary(Max, 0);
        const Term isAlong = nearest.binary(Equal, offsets).withRank(x.rank() - static_cast<size_t>(axis));
        spread = length.info().integers() == Dims{1} ? spread : spread.gathered(axis, nearest);
        isInside = isInside ? isInside.binary(And, isAlong) : isAlong;
    }
    return isInside ? isInside.choose(spread, x) : update;
}

void addConversions(LoweringTable& table)
{
    table.add("QUANTIZE", 1, [](const OnReals& op) { op.give(op[0]); });
    table.add("DEQUANTIZE", 1, [](const OnReals& op) { op.give(op[0].widened()); });
    table.add("DENSIFY", 1, [](NodeLowering& node, const Term& x) {
        node.explain("sparse weights are made dense as they are read");
        return x;
    });
    table.add("CAST", 1, [](const OnReals& op) {
        if (!isComputable(op.typeOfOutput()))
            op.node.decline("a result of this type");
        op.node.become(ops::Cast{op.typeOfOutput()});
    });
}

} // namespace

void addLayerLowerings(LoweringTable& table)
{
    addConversions(table);
    table.add("FULLY_CONNECTED", lowerFullyConnected);
    table.add("BATCH_MATMUL", 2, lowerBatchMatMul);
    table.add("EMBEDDING_LOOKUP", 2, lowerEmbeddingLookup);
    table.add("DYNAMIC_UPDATE_SLICE", 3, lowerUpdateSlice);
    table.add("SOFTMAX", 1,
              [](const OnReals& op) { op.give((op[0] * op.node.real("beta", 1)).then(ops::Softmax{false})); });
    table.add("L2_NORMALIZATION", 1, [](const OnReals& op) {
        const Term x = op[0];
        op.give(x / x.reduced(ops::Reduce::Function::L2, {-1}).binary(Max, 1e-6));
    });
    table.add("PRELU", 2, [](const OnReals& op) {
        const Term x = op[0];
        op.give(x.binary(PRelu, op[1]));
    });
    table.add("GELU", 1, [](const OnReals& op) {
        op.give(op[0].unary(op.node.flag("approximate") ? Unary::GeluTanh : Unary::Gelu));
    });
    table.add("HARD_SWISH", 1, [](const OnReals& op) { op.give(op[0].unary(Unary::HardSwish)); });
    table.add("RELU_0_TO_1", 1, [](const OnReals& op) { op.give(op[0].clipped(0, 1)); });
    table.add("RELU_N1_TO_1", 1, [](const OnReals& op) { op.give(op[0].clipped(-1, 1)); });
}

} // namespace axiscope::tflite_format
