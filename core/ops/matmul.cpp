#include "core/ops/matmul.h"

#include "core/ops/binary.h"
#include "core/ops/kernels/matrix_product.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::ops {
namespace {

/// An operand as a stack of matrices. A vector has no free axis.
struct Stack {
    Shape batch;
    std::optional<size_t> free;
    size_t summed = 0;

    Stack(const Shape& shape, bool sumsLast)
    {
        if (shape.empty())
            fail("A scalar can't be multiplied as a matrix.");
        if (shape.size() == 1)
            return;
        batch.assign(shape.begin(), shape.end() - 2);
        summed = batch.size() + (sumsLast ? 1 : 0);
        free = batch.size() + (sumsLast ? 0 : 1);
    }
};

} // namespace

Shape MatMul::outputShape(const Operands& in) const
{
    in.requireSameType(0, 3);
    const Stack a(in.shape(0), !transposeA);
    const Stack b(in.shape(1), transposeB);
    const Extent& given = in.shape(0)[a.summed];
    const Extent& expected = in.shape(1)[b.summed];
    if (given.differsFrom(expected))
        fail("The second operand ({}) expects {} features, but the first ({}) has {}.", toString(in.shape(1)),
             expected.toString(), toString(in.shape(0)), given.toString());
    Shape shape = broadcast(a.batch, b.batch);
    if (a.free)
        shape.push_back(in.shape(0)[*a.free]);
    if (b.free)
        shape.push_back(in.shape(1)[*b.free]);
    if (in.has(2) && (in.rank(2) > shape.size() || product(broadcast(shape, in.shape(2))).differsFrom(product(shape))))
        fail("The bias ({}) doesn't fit the product ({}).", toString(in.shape(2)), toString(shape));
    return shape;
}

void MatMul::axes(AxisMap& map, const Operands& in) const
{
    const Stack a(in.shape(0), !transposeA);
    const Stack b(in.shape(1), transposeB);
    const size_t tail = (a.free ? 1 : 0) + (b.free ? 1 : 0);
    const size_t rank = map.rank(Port::out());
    map.linkBroadcast(0, 2, tail);
    map.linkBroadcast(1, 2, tail);
    map.linkBroadcast(2);
    if (a.free)
        map.link(Port::in(0), *a.free, Port::out(), rank - tail);
    const bool isDenseLayer = in.rank(1) == 2 && map.isFixed(Port::in(1));
    if (isDenseLayer) {
        map.seedOrder(Port::in(1), Order::parse(transposeB ? "OI" : "IO"));
        map.suggest(Port::in(0), a.summed, "C");
        map.suggest(Port::out(), rank - 1, "C");
        return;
    }
    // Attention sums one role against another on purpose, so this is no link.
    map.lend(Port::in(0), a.summed, Port::in(1), b.summed);
    map.lend(Port::in(1), b.summed, Port::in(0), a.summed);
    if (b.free)
        map.link(Port::in(1), *b.free, Port::out(), rank - 1);
}

Extent MatMul::multiplyAdds(const Operands& in, const Shape& output) const
{
    return product(output) * in.shape(0)[Stack(in.shape(0), !transposeA).summed];
}

Tensor MatMul::evaluate(const Evaluation& call) const
{
    const Stack a(call.operands.shape(0), !transposeA);
    const Stack b(call.operands.shape(1), transposeB);
    const Dims batch = toDims(broadcast(a.batch, b.batch)).value();
    const int64_t depth = call[0].dims()[a.summed];
    const int64_t rows = a.free ? call[0].dims()[*a.free] : 1;
    const int64_t columns = b.free ? call[1].dims()[*b.free] : 1;
    const bool flipA = transposeA && a.free;
    const bool flipB = transposeB && b.free;
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        const Tensor left = call[0].as<T>();
        const Tensor right = call[1].as<T>();
        Tensor result(left.type(), call.dims());
        T* target = result.write<T>().data();
        const std::vector strides{kernels::broadcastStrides(toDims(a.batch).value(), batch.size()),
                                  kernels::broadcastStrides(toDims(b.batch).value(), batch.size())};
        kernels::forEachRow(batch, strides, [&](const kernels::Row& run) {
            for (int64_t i = 0; i < run.length; ++i, target += rows * columns) {
                call.progress.check();
                const T* x = left.read<T>().data() + (run.start[0] + i * run.step[0]) * rows * depth;
                const T* y = right.read<T>().data() + (run.start[1] + i * run.step[1]) * depth * columns;
                kernels::addProduct<T>({x, flipA ? rows : depth, flipA}, {y, flipB ? depth : columns, flipB},
                                       {target, columns}, rows, columns, depth);
            }
        });
        return call.has(2) ? Binary{Binary::Function::Add}.apply(result, call[2]) : result;
    });
}

} // namespace axiscope::ops
