#include "core/formats/onnx/lower/runtime/parts.h"

#include "core/ops/gather.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope::onnx_format {

void requireAxes(const Term& x, size_t rank, std::string_view role)
{
    if (!x)
        fail("The input \"{}\" is missing.", role);
    if (x.rank() != rank)
        fail("The input \"{}\" must have the rank {}, but its shape is {}.", role, rank, toString(x.shape()));
}

int64_t fixedExtent(const Term& x, int64_t axis, std::string_view role)
{
    const Extent& extent = x.shape()[axisPosition(axis, x.rank())];
    if (!extent.isNumber())
        throw Declined(Problem::Kind::Blocked,
                       fmt::format("Its meaning depends on the size of the input \"{}\", which is unknown.", role));
    return extent.number();
}

Term plusOptional(const Term& x, const Term& addend)
{
    return addend ? x + addend.cast(x.type()) : x;
}

Term slicedBetween(const Term& x, int64_t axis, const Term& begin, const Term& end)
{
    return x.then(ops::Slice(), {begin, end, Dims{axis}});
}

Term asLength(const Term& x)
{
    return x.folded().cast(ElementType::Int64).reshaped({1});
}

Term pickedSteps(const Term& past, const Term& fresh, const Term& steps)
{
    const Term all = (past ? concatenated({past, fresh}, 2) : fresh).padded({0, 0, 0, 0}, {0, 0, 1, 0});
    const Term eachHead = steps.then(ops::Expand(), {joined(all.patch(), {all.extents(0, 2), all.list({1, 1})})});
    return all.then(ops::GatherBlocks{2}, {eachHead});
}

} // namespace axiscope::onnx_format
