#pragma once

#include "core/composites/composite.h"
#include "core/composites/terms.h"

namespace axiscope::composites {

/// Of each square matrix in the last two axes.
struct Determinant : Composite<Determinant> {
    static constexpr Signature signature{"determinant", Category::Reduction, "x"};
    static constexpr std::string_view reference = R"(== Determinant: determinant Det
The factor by which a square matrix scales volumes, negative if it mirrors them. It is 0 for a matrix that has no inverse.)";

    /// Each row takes nodes of its own.
    static constexpr int64_t mostRows = 1024;

    static TensorInfos outputs(const Operands& in)
    {
        if (!in[0].shape)
            return {{in[0].type}};
        const Shape& shape = in.shape(0);
        if (shape.size() < 2 || shape.back().differsFrom(shape[shape.size() - 2]) || isInteger(in[0].type))
            fail("The input must be square matrices of reals, but is {} of shape {}.", nameOf(in[0].type),
                 toString(shape));
        if (shape.back().isAtLeast(mostRows + 1))
            fail("The matrices have {} rows, and the limit is {}.", shape.back().toString(), mostRows);
        return {{in[0].type, Shape(shape.begin(), shape.end() - 2)}};
    }
    static void axes(AxisMap& map, const Operands& /*in*/)
    {
        map.linkRun(Port::in(0), 0, Port::out(), 0, map.rank(Port::out()));
    }

    /// Gaussian elimination. Each step takes the row with the largest first value, and leaves a smaller matrix.
    static Terms decompose(const Terms& in)
    {
        Term rest = in[0].widened();
        const Extent rows = rest.shape().back();
        if (!rows.isNumber())
            throw Declined(Problem::Kind::Blocked, "The size of the matrices must be fixed.");
        if (rows == 0)
            return {rest.reduced(ops::Reduce::Function::Product, {-2, -1}, false).cast(in[0].type())};
        Term product = rest.like(1);
        for (int64_t step = 1; step < rows.number(); ++step) {
            const Term best = rest.sliced(-1, 0, 1).unary(ops::Unary::Function::Abs).then(ops::ArgExtreme{true, -2});
            const Term isBest = equal(positionsAlong(rest, -2).withRank(2), best);
            const Term row = isBest.choose(rest, 0).reduced(ops::Reduce::Function::Sum, {-2});
            const Term others = isBest.choose(rest.sliced(-2, 0, 1), rest).sliced(-2, 1, openEnd);
            const Term pivot = row.sliced(-1, 0, 1);
            product = product * equal(best, best.like(0)).choose(pivot, 0 - pivot);
            const Term factors = others.sliced(-1, 0, 1) / equal(pivot, pivot.like(0)).choose(1, pivot);
            rest = (others - factors * row).sliced(-1, 1, openEnd);
        }
        return {(product * rest).squeezed({-2, -1}).cast(in[0].type())};
    }
};

} // namespace axiscope::composites
