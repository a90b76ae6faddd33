// A TensorList or TensorArray stands as the tensor that stacking it would give. Until something is written to a new
// list, the extents of its items that are not known are 1, and writing broadcasts them.
#include "core/ops/control.h"
#include "core/formats/tensorflow/lower/lowering.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/lowering/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/rearrange.h"

namespace axiscope::tensorflow_format {
namespace {

using enum ops::Binary::Function;

void requireBodies(const NodeLowering& node)
{
    if (node.node().bodies.size() != 2)
        throw Diagnostic("The file lacks its functions, or they don't fit its inputs.", "Export the model again.");
}

/// This extent as a list, from whichever input has it; else 1.
Term findExtent(NodeLowering& node, const Extent& extent)
{
    if (extent.isNumber())
        return node.term(0).list({extent.number()});
    for (const Term& input : node.terms()) {
        const Shape shape = input.info().shape.value_or(Shape());
        for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
            if (shape[axis].isSameAs(extent))
                return input.extent(axis);
        }
    }
    return node.term(0).list({1});
}

/// A list that nothing was written to may lack the axes of its items.
Term withItemAxes(const Term& list, size_t rank)
{
    return list.rank() == 1 ? list.withRank(rank) : list;
}

/// Gives each new list the shape that the first trip would give it, so that the loop's shapes are stable.
VariableIds withListsShaped(NodeLowering& node)
{
    VariableIds values = node.inputs();
    const Dims lists = node.attribute("new_lists", Dims());
    if (lists.empty())
        return values;
    TensorInfos entering{{ElementType::Int64, Shape()}, {ElementType::Bool, Shape()}};
    for (size_t i = 0; i < values.size(); ++i)
        entering.push_back(i < node.node().outputs.size() ? node.info(values[i]).withoutValues()
                                                          : node.info(values[i]));
    static const Dialects own{dialect()};
    const TensorInfos leaving = outputsOfBody(node.graph(), node.node().bodies[1], entering, own);
    for (const int64_t index : lists) {
        const size_t list = axisPosition(index, std::min(values.size(), std::max<size_t>(leaving.size(), 1) - 1));
        const MaybeShape& shape = leaving[list + 1].shape;
        if (!shape || shape == node.info(values[list]).shape)
            continue;
        const Term entered = node.term(list);
        Terms extents{entered.list({1})};
        for (size_t axis = 1; axis < shape->size(); ++axis)
            extents.push_back(findExtent(node, (*shape)[axis]));
        values[list] = withItemAxes(entered, shape->size()).then(ops::Expand(), {joined(node, extents)}).id();
    }
    return values;
}

void lowerIf(NodeLowering& node)
{
    requireBodies(node);
    if (node.info(node.input(0)).rank().value_or(0) != 0)
        node.decline("a condition that is not a scalar");
    VariableIds operands = node.inputs();
    operands[0] = node.term(0).cast(ElementType::Bool).id();
    node.become(ops::If(), operands, node.node().bodies);
}

/// The reader has sorted its inputs into the value if false, the value if true, and the condition.
Term lowerMerge(NodeLowering& node)
{
    if (node.inputs().size() != 3 || node.type(2) != ElementType::Bool)
        node.decline("inputs that are not the two branches of one condition");
    if (const auto truth = node.info(node.input(2)).integers(); truth && truth->size() == 1) {
        node.explain(truth->front() != 0 ? "its condition is always true" : "its condition is always false");
        return node.term(truth->front() != 0 ? 1 : 0);
    }
    if (!std::ranges::equal(node.term(0).shape(), node.term(1).shape(), &Extent::isSameAs))
        node.decline("branches that may differ in shape");
    node.explain("both branches are computed");
    // A condition is a scalar, but its Placeholder often doesn't say so.
    const Term condition = node.term(2).info().shape ? node.term(2) : node.term(2).reshaped({});
    return condition.choose(node.term(1), node.term(0));
}

/// A node that works on a list, whose attributes only repeat what the list's tensor says.
struct ListAccess {
    NodeLowering& node;

    explicit ListAccess(NodeLowering& lowering) : node(lowering)
    {
        node.ignore({"element_dtype", "dtype", "element_shape", "num_elements"});
        if (node.flag("resize_if_index_out_of_bounds") || node.flag("dynamic_size"))
            node.decline("a list that grows");
    }
    Term operator[](size_t input) const { return node.term(input); }
};

Term newList(NodeLowering& node, std::string_view typeName, const Term& length, const Term& itemShape)
{
    node.explain("a list stands as the stack of its items");
    const Term shape = joined(node, {listOf(length).folded(), itemShape.folded().unary(ops::Unary::Function::Abs)});
    return Term::constant(node, Tensor::scalar(typeAttribute(node, typeName, ElementType::Unknown), 0))
        .then(ops::Expand(), {shape});
}

Term withItem(const Term& list, const Term& index, const Term& item)
{
    const size_t rank = item.rank() + 1;
    const Term place = listOf(index);
    return positionsAlong(list, 0).binary(Equal, place).withRank(rank).choose(item, withItemAxes(list, rank));
}

Term lengthOf(const Term& list)
{
    return list.extent(0).squeezed({0}).cast(ElementType::Int32);
}

void addListLowerings(LoweringTable& table)
{
    table.add("TensorListReserve", 2, [](const ListAccess& in) {
        return newList(in.node, "element_dtype", in[1], in[0].rank() == 0 ? in[0].list({}) : listOf(in[0]));
    });
    table.add("TensorListFromTensor TensorListStack", 2, [](const ListAccess& in) { return in[0]; });
    table.add("TensorListGetItem TensorListGather", 3, [](const ListAccess& in) { return in[0].gathered(0, in[1]); });
    table.add("TensorListSetItem", 3, [](const ListAccess& in) { return withItem(in[0], in[1], in[2]); });
    table.add("TensorListLength", 1, [](const ListAccess& in) { return lengthOf(in[0]); });
}

/// An array's "flow", which only orders its readers and writers in TensorFlow, holds its items here.
void addArrayLowerings(LoweringTable& table)
{
    table.add("TensorArrayV3", 1, [](const ListAccess& in) {
        in.node.ignore({"clear_after_read", "identical_element_shapes", "tensor_array_name"});
        Term::value(in.node, Tensor::scalar(ElementType::Int32, 0)).give();
        newList(in.node, "dtype", in[0], in[0].list({})).give(1);
    });
    table.add("TensorArrayReadV3 TensorArrayGatherV3", 3,
              [](const ListAccess& in) { return in[2].gathered(0, in[1]); });
    table.add("TensorArrayWriteV3", 4, [](const ListAccess& in) { return withItem(in[3], in[1], in[2]); });
    table.add("TensorArraySizeV3", 2, [](const ListAccess& in) { return lengthOf(in[1]); });
    table.add("TensorArrayScatterV3", 4, [](const ListAccess& in) {
        const Term shape = joined(in.node, {in[2].list({1}), in[2].extents(1)});
        const Term coordinates = listOf(in[1]).unsqueezed({1});
        return withItemAxes(in[3], in[2].rank())
            .then(ops::Expand(), {shape})
            .then(ops::Scatter{true}, {coordinates, in[2]});
    });
}

} // namespace

void becomeLoop(NodeLowering& node, VariableIds values)
{
    const VariableId holds = node.add(ops::Call{"cond"}, values, 1, {node.node().bodies[0]}).front();
    values.insert(values.begin(), {VariableId::None, holds});
    node.become(ops::Loop{std::ssize(node.node().outputs)}, values, {node.node().bodies[1]});
}

void addControlLowerings(LoweringTable& table)
{
    table.add("While StatelessWhile", anyCount, [](NodeLowering& node) {
        requireBodies(node);
        becomeLoop(node, withListsShaped(node));
    });
    table.add("If StatelessIf", anyCount, lowerIf);
    table.add("Merge", anyCount, lowerMerge);
    table.add("Switch", 2, [](const Term& x) {
        x.give(0);
        x.give(1);
    });
    table.add("Assert", anyCount, [](NodeLowering& node) {
        node.attribute("summarize");
        node.explain("it is not checked");
    });
    addListLowerings(table);
    addArrayLowerings(table);
}

} // namespace axiscope::tensorflow_format
