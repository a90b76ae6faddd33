#include "core/ir/operands.h"

#include "core/support/diagnostic.h"

namespace axiscope {

const TensorInfo& Operands::operator[](size_t index) const
{
    if (!has(index))
        fail("Input {} is required, but missing.", index);
    return *inputs[index];
}

const Shape& Operands::shape(size_t index) const
{
    const MaybeShape& known = (*this)[index].shape;
    if (!known)
        fail("The rank of input {} is unknown.", index);
    return *known;
}

const Shape& Operands::shapeOfRank(size_t index, size_t rank, std::string_view role) const
{
    const Shape& actual = shape(index);
    if (actual.size() != rank)
        fail("The {} must have rank {}, but the shape is {}.", role, rank, toString(actual));
    return actual;
}

void Operands::requireSameType(size_t first, size_t end) const
{
    ElementType common = ElementType::Unknown;
    for (size_t i = first; i < end; ++i) {
        if (!has(i) || inputs[i]->type == ElementType::Unknown)
            continue;
        if (common != ElementType::Unknown && common != inputs[i]->type)
            throw Diagnostic(fmt::format("The inputs must have one type, but are {} and {}.", nameOf(common),
                                         nameOf(inputs[i]->type)),
                             "Cast one of them.");
        common = inputs[i]->type;
    }
}

Dims Evaluation::dims(size_t output) const
{
    std::optional<Dims> known = outputs[output].dims();
    if (!known)
        fail("The inputs give output {} no definite shape.", output);
    return std::move(*known);
}

} // namespace axiscope
