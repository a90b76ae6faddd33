#include "core/builder/open_reshape.h"
#include "core/builder/subscript.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/formats/keras/lower/operation_lowering.h"
#include "core/formats/keras/lower/promotion.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

constexpr PythonParameter axisParameter{1, "axis"};

/// A list of extents, some of which may be tensors.
Term shapeArgument(OperationLowering& call, const PythonParameter& parameter)
{
    Terms parts = call.tensors(call.argumentName(parameter));
    if (parts.empty())
        return Term::value(call.node(), Tensor::list(call.constantIntegers(parameter)));
    for (Term& part : parts)
        part = part.cast(ElementType::Int64).reshaped({-1});
    return concatenated(parts, 0);
}

/// The tensors that are concatenated or stacked, in one type.
Terms partsOf(OperationLowering& call)
{
    Terms parts = call.tensors(call.argumentName({0, "xs x values"}));
    if (parts.empty())
        fail("The operation is given no tensors.");
    // A constant may have been a list of Python numbers, so it takes the type of the computed parts.
    std::set<ElementType> types;
    for (const Term& part : parts) {
        if (call.node().graph().constant(part.id()) == nullptr)
            types.insert(call.typeOf(part));
    }
    const ElementType common = std::accumulate(types.begin(), types.end(), ElementType::Unknown, promoted);
    for (Term& part : parts)
        part = types.empty() ? part : part.cast(types.size() > 1 ? narrowed(call.version(), common) : common);
    return parts;
}

Term lowerSubscript(OperationLowering& call)
{
    const std::string name = call.argumentName({1, "key slice_spec"});
    const AttributeValue* key = call.node().attribute(name);
    if (!name.empty() && (key == nullptr || std::holds_alternative<Tensor>(*key)))
        call.decline("a subscript that is a tensor");
    std::vector<Subscript> items;
    if (key == nullptr) {
        items = {Subscript::newAxis()};
    } else if (const auto* text = std::get_if<std::string>(key)) {
        for (const std::string& item : split(*text, ',')) {
            const auto parsed = Subscript::parse(trimmed(item));
            if (!parsed)
                call.decline("the subscript " + quote(trimmed(item)));
            items.push_back(*parsed);
        }
    } else {
        std::ranges::transform(call.integers(name, {}), std::back_inserter(items), Subscript::index);
    }
    return subscript(call.operand(), items);
}

Term lowerPad(OperationLowering& call)
{
    const Term x = call.operand();
    const Dims sides = call.constantIntegers({SIZE_MAX, "pad_width paddings"});
    if (sides.size() != 2 * x.rank())
        call.decline("a padding that doesn't name every axis");
    Dims pads(sides.size());
    for (size_t i = 0; i < sides.size(); ++i)
        pads[i / 2 + i % 2 * x.rank()] = sides[i];
    const auto border = static_cast<Border>(choiceIndex("mode", lowercase(call.word("mode", "constant")), borderNames));
    const Term value = call.argument({1, "constant_values"});
    return x.then(ops::Pad{border}, {pads, value && border == Border::Constant ? value.cast(call.typeOf(x)) : Term()});
}

void lowerSplit(OperationLowering& call)
{
    constexpr int64_t mostParts = 65'536;
    const Term x = call.operand();
    const int64_t axis = call.constantInteger({2, "axis"}, 0);
    const PythonParameter cuts{1, "indices_or_sections num_or_size_splits"};
    Dims values = call.constantIntegers(cuts);
    if (std::get_if<int64_t>(call.node().attribute(call.argumentName(cuts))) != nullptr) {
        if (values.front() < 1 || values.front() > mostParts)
            fail("A tensor can't be split into {} parts.", values.front());
        return call.outputs(outputsOf(call.node(), ops::Split{axis}, {x}, static_cast<size_t>(values.front())));
    }
    // TensorFlow gives the parts' sizes, one of which may be -1, and Keras where they begin.
    if (call.isKeras2()) {
        if (const auto open = std::ranges::find(values, -1); open != values.end())
            *open = fixedExtent(extentOf(x, axis)) - std::accumulate(values.begin(), values.end(), int64_t{1});
        return call.outputs(outputsOf(call.node(), ops::Split{axis}, {x, values}, values.size()));
    }
    Terms pieces;
    for (size_t i = 0; i <= values.size(); ++i) {
        const auto end = i < values.size() ? std::optional(values[i]) : std::nullopt;
        pieces.push_back(subscript(x, axis, Subscript::range(i == 0 ? 0 : values[i - 1], end)));
    }
    call.outputs(pieces);
}

/// The node lacks the last outputs if no layer reads them, so their number needn't be the axis' extent.
void lowerUnstack(OperationLowering& call)
{
    const Term x = call.operand();
    call.ignore({"num"});
    for (size_t i = 0; i < call.node().outputCount(); ++i)
        subscript(x, call.integer("axis", 0), Subscript::index(static_cast<int64_t>(i))).give(i);
}

Term lowerTranspose(OperationLowering& call)
{
    const Term x = call.operand();
    Dims from = sequence(0, x.rank());
    if (call.type() == "ops.Swapaxes") {
        std::swap(from[axisPosition(call.integer("axis1"), x.rank())],
                  from[axisPosition(call.integer("axis2"), x.rank())]);
    } else {
        call.ignore({"conjugate"});
        from = call.constantIntegers({1, "axes perm"}, Dims(from.rbegin(), from.rend()));
        for (int64_t& axis : from)
            axis = static_cast<int64_t>(axisPosition(axis, x.rank()));
    }
    return x.then(ops::Transpose{from});
}

Term lowerTile(OperationLowering& call)
{
    const Term x = call.operand();
    const PythonParameter repeats{1, "repeats multiples"};
    if (call.isKeras2())
        return x.then(ops::Tile(), {shapeArgument(call, repeats)});
    Dims counts = call.constantIntegers(repeats);
    const size_t rank = std::max(x.rank(), counts.size());
    counts.insert(counts.begin(), rank - counts.size(), 1);
    return x.unsqueezed(sequence(0, rank - x.rank())).then(ops::Tile(), {counts});
}

Term lowerTake(OperationLowering& call)
{
    const Term x = call.operand();
    const Term indices = call.requiredArgument({1, "indices"});
    if (call.flag("batch_dims") || (!call.isKeras2() && !call.has("axis")))
        call.decline("batch_dims, or axis=None");
    const int64_t axis = call.integer("axis", 0);
    if (call.type() != "ops.TakeAlongAxis")
        return x.gathered(axis, indices);
    // The indices are broadcast against the other axes.
    const auto position = static_cast<int64_t>(axisPosition(axis, x.rank()));
    const Term shape = joined(call.node(), {x.extents(0, position), x.list({1}), x.extents(position + 1)});
    return x.then(ops::GatherElements{axis}, {indices.then(ops::Expand(), {shape})});
}

void lowerTopK(OperationLowering& call)
{
    call.ignore({"sorted"});
    const Terms found =
        outputsOf(call.node(), ops::TopK(), {call.operand(), call.constantIntegers({1, "k"}, Dims{1})}, 2);
    call.outputs({found[0], found[1].cast(ElementType::Int32)});
}

Term lowerBlockShuffle(OperationLowering& call, bool toSpace)
{
    const std::string format = call.word("data_format", "NHWC");
    if (format != "NHWC" && format != "channels_last")
        call.decline("channels first");
    const ops::BlockShuffle op{toSpace, call.constantInteger({1, "block_size"})};
    return call.operand().transposed({0, 3, 1, 2}).then(op).transposed({0, 2, 3, 1});
}

Term lowerFilledLike(OperationLowering& call, double value)
{
    const Term x = call.operand();
    return Term::value(call.node(), Tensor::scalar(call.statedType(x), value)).then(ops::Expand(), {x.extents()});
}

Term lowerBroadcast(OperationLowering& call)
{
    Dims target = call.integers("shape", {});
    std::ranges::replace(target, -1, 1); // None keeps an extent.
    const Term x = call.operand();
    return x.then(ops::Expand(), {target.empty() ? shapeArgument(call, {1, "shape"}) : x.list(target)});
}

Term lowerFlip(OperationLowering& call)
{
    Term x = call.operand();
    for (const size_t axis : axisPositions(call.constantIntegers(axisParameter, sequence(0, x.rank())), x.rank()))
        x = x.flipped(static_cast<int64_t>(axis));
    return x;
}

} // namespace

void addArrayLowerings(LoweringTable& table)
{
    table.add("ops.Cast ops.ConvertToTensor ops.Copy ops.StopGradient tf.cast tf.convert_to_tensor tf.identity "
              "tf.stop_gradient",
              [](OperationLowering& call) {
                  const Term x = call.operand();
                  return call.has("dtype") ? x.cast(call.statedType(x)) : x;
              });
    table.add("ops.Reshape tf.reshape", [](OperationLowering& call) {
        return reshapedAsInTensorFlow(call.operand(), shapeArgument(call, {1, "newshape shape"}));
    });
    table.add("ops.ExpandDims tf.expand_dims",
              [](OperationLowering& call) { return call.operand().unsqueezed(call.constantIntegers(axisParameter)); });
    table.add("ops.Squeeze tf.squeeze tf.compat.v1.squeeze", [](OperationLowering& call) {
        const Dims axes = call.constantIntegers(axisParameter, Dims());
        return axes.empty() ? call.operand().then(ops::Squeeze()) : call.operand().squeezed(axes);
    });
    table.add("ops.Repeat tf.repeat", [](OperationLowering& call) {
        const int64_t axis = call.constantInteger({2, "axis"});
        return call.operand().repeated(axis, call.constantInteger({1, "repeats"}));
    });
    table.add("tf.shape tf.compat.v1.shape", [](OperationLowering& call) {
        const auto type = parseElementType(call.word("out_type", "int32"));
        return call.operand().then(ops::ShapeOf()).cast(type.value_or(ElementType::Int32));
    });
    table.add("ops.Tril ops.Triu", [](OperationLowering& call) {
        return call.operand().then(ops::Triangle{call.type() == "ops.Triu"},
                                   {Tensor::of<int64_t>({}, {call.integer("k")})});
    });
    table.add("ops.Concatenate tf.concat", [](OperationLowering& call) {
        const int64_t axis = call.constantInteger(axisParameter);
        return concatenated(partsOf(call), axis);
    });
    table.add("ops.Stack tf.stack", [](OperationLowering& call) {
        const int64_t axis = call.constantInteger(axisParameter, 0);
        return stacked(partsOf(call), axis);
    });
    table.add("ops.Resize tf.image.resize", [](OperationLowering& call) {
        const Term x = call.operand();
        return resizedImage(call, x, call.constantIntegers({1, "size"}));
    });
    table.add("ops.DepthToSpace tf.nn.depth_to_space",
              [](OperationLowering& call) { return lowerBlockShuffle(call, true); });
    table.add("ops.SpaceToDepth tf.nn.space_to_depth",
              [](OperationLowering& call) { return lowerBlockShuffle(call, false); });
    table.add("ops.OnesLike tf.ones_like", [](OperationLowering& call) { return lowerFilledLike(call, 1); });
    table.add("ops.ZerosLike tf.zeros_like", [](OperationLowering& call) { return lowerFilledLike(call, 0); });
    table.add("ops.BroadcastTo tf.broadcast_to", lowerBroadcast);
    table.add("ops.Flip tf.reverse", lowerFlip);
    table.add("ops.GetItem tf.__operators__.getitem", lowerSubscript);
    table.add("ops.Pad tf.pad tf.compat.v1.pad", lowerPad);
    table.add("ops.Split tf.split", lowerSplit);
    table.add("ops.Unstack tf.unstack", lowerUnstack);
    table.add("ops.Transpose ops.Swapaxes tf.transpose tf.compat.v1.transpose", lowerTranspose);
    table.add("ops.Tile tf.tile", lowerTile);
    table.add("ops.Take ops.TakeAlongAxis tf.gather tf.compat.v1.gather", lowerTake);
    table.add("ops.TopK tf.math.top_k", lowerTopK);
}

} // namespace axiscope::keras_format
