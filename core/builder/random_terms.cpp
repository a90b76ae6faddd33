#include "core/builder/random_terms.h"

namespace axiscope {

Term randomNumbers(const Term& shape, ops::Random op)
{
    op.stream = static_cast<int64_t>(shape.patch().anchor().id);
    return shape.then(op);
}

Term sampledClasses(const Term& logits, const Term& samples, const std::vector<double>& seed)
{
    if (logits.rank() != 2)
        fail("The logits must be a matrix, but have the shape {}.", toString(logits.shape()));
    const Term shares = logits.widened().then(ops::Softmax{false, 1});
    // A class is drawn if a uniform number falls between the sums before and after its share.
    const Term sums = shares.then(ops::CumulativeSum(), {Tensor::of<int64_t>({}, {1})}).unsqueezed({1});
    const Term shape = joined(logits.patch(), {logits.extent(0), samples, logits.list({1})});
    const Term drawn = randomNumbers(shape, {.type = shares.type(), .seed = seed}) * sums.sliced(2, -1, openEnd);
    return sums.binary(ops::Binary::Function::LessEqual, drawn)
        .cast(ElementType::Int64)
        .reduced(ops::Reduce::Function::Sum, {2}, false);
}

} // namespace axiscope
