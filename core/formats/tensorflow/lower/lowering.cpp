#include "core/formats/tensorflow/lower/lowering.h"

#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {

Dims integersOf(const NodeLowering& node, size_t input, std::string_view role)
{
    const TensorInfo& info = node.info(node.input(input));
    if (info.type != ElementType::Unknown && !isInteger(info.type))
        fail("Its {} must be whole numbers, but the type is {}.", role, nameOf(info.type));
    if (const auto items = info.extents(); items && toDims(*items))
        return toDims(*items).value();
    if (!info.shape)
        throw Declined(Problem::Kind::Blocked, fmt::format("Its meaning depends on its {}, which is unknown.", role));
    node.decline(fmt::format("its {} computed while the model runs", role));
}

int64_t integerOf(const NodeLowering& node, size_t input, std::string_view role)
{
    const Dims values = integersOf(node, input, role);
    if (values.size() != 1)
        fail("Its {} must be one number, but there are {}.", role, values.size());
    return values.front();
}

void requireRank(const NodeLowering& node, size_t input, size_t rank, std::string_view role)
{
    if (const MaybeShape& shape = node.info(node.input(input)).shape; shape && shape->size() != rank)
        fail("Its {} must have the rank {}, but the shape is {}.", role, rank, toString(*shape));
}

Term listOf(const Term& integers)
{
    const bool isList = integers.info().rank() == 1;
    if (isList && integers.info().type == ElementType::Int64)
        return integers;
    const Term wide = integers.folded().cast(ElementType::Int64);
    return isList ? wide : wide.reshaped({-1});
}

Term itemOf(const Term& integers, size_t index)
{
    if (const Shape items = integers.info().extents().value_or(Shape());
        index < items.size() && items[index].isNumber())
        return integers.list({items[index].number()});
    const auto start = static_cast<int64_t>(index);
    return listOf(integers).then(ops::Slice(), {Dims{start}, Dims{start + 1}});
}

Term reshapedAround(const Term& x, Terms before, const std::function<Term()>& extent, const Terms& after)
{
    const auto isFilled = [](const Term& list) {
        return product(list.info().extents().value_or(Shape(1))).isAtLeast(1);
    };
    const bool canInfer = std::ranges::all_of(before, isFilled) && std::ranges::all_of(after, isFilled);
    before.push_back(canInfer ? x.list({-1}) : extent());
    before.insert(before.end(), after.begin(), after.end());
    return x.withShape(before);
}

ElementType typeAttribute(NodeLowering& node, std::string_view name, ElementType usual)
{
    const std::string word = usual == ElementType::Unknown ? node.required<std::string>(name)
                                                           : node.attribute(name, std::string(nameOf(usual)));
    const auto type = parseElementType(word);
    if (!type || !isComputable(*type))
        node.decline("the type " + printable(word));
    return *type;
}

Order dataOrder(NodeLowering& node, size_t spatialRank)
{
    const std::string last = Order::channelsLast(spatialRank).toString();
    const std::string first = Order::channelsFirst(spatialRank).toString();
    const std::string format = node.attribute("data_format", last);
    if (format == "NCHW_VECT_C")
        node.decline("the data format NCHW_VECT_C");
    choiceIndex("data_format", format, std::array<std::string_view, 2>{last, first});
    return Order::parse(format);
}

} // namespace axiscope::tensorflow_format
