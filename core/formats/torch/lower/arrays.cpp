#include "core/builder/subscript.h"
#include "core/formats/torch/lower/call.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"

// The operators that copy values to other places.
namespace axiscope::torch_format {
namespace {

Terms partsOf(AtenCall& call)
{
    Terms parts = call.tensors("tensors");
    if (parts.empty())
        fail("It needs a list of tensors.");
    for (Term& part : parts)
        part = part.cast(call.type());
    return parts;
}

Term lowerCat(AtenCall& call)
{
    Terms parts = partsOf(call);
    const Term first = parts.front();
    const int64_t axis = call.integer("dim", 0);
    // An empty list may be joined to a tensor of any shape.
    std::erase_if(parts, [](const Term& part) { return part.info().dims() == Dims{0}; });
    return parts.empty() ? first : concatenated(parts, axis);
}

Term lowerRepeat(AtenCall& call, const Term& x)
{
    Terms counts = call.sizes(call.has("dims") ? "dims" : "repeats");
    if (counts.size() < x.rank())
        counts.insert(counts.begin(), x.rank() - counts.size(), x.list({1}));
    return x.unsqueezed(sequence(0, counts.size() - x.rank())).then(ops::Tile(), {joined(call.node, counts)});
}

/// Each position along the list `counts`, as often as its count says.
Term repeatedPositions(AtenCall& call, const Term& counts)
{
    const Term ends = counts.cast(ElementType::Int64).then(ops::CumulativeSum(), {Tensor::of<int64_t>({}, {0})});
    const Term total =
        call.has("output_size") ? call.size("output_size").squeezed({0}) : subscript(ends, 0, Subscript::index(-1));
    return ends.binary(ops::Binary::Function::LessEqual, countingUpTo(total).withRank(2))
        .cast(ElementType::Int64)
        .reduced(ops::Reduce::Function::Sum, {1}, false);
}

Term lowerRepeatInterleave(AtenCall& call, const Term& given)
{
    if (!call.has("self"))
        return repeatedPositions(call, given);
    const Term x = call.has("dim") ? given : flattened(given);
    const int64_t axis = call.axis("dim", x.rank(), 0);
    const Term counts = call.operand("repeats");
    if (counts.info().count() != 1)
        return x.gathered(axis, repeatedPositions(call, counts));
    call.ignore({"output_size"});
    if (const std::optional<Dims> times = counts.info().integers())
        return x.repeated(axis, times->at(0));
    const Term times = counts.reshaped({1}).cast(ElementType::Int64);
    return x.gathered(axis, countingUpTo((x.extent(axis) * times).squeezed({0})) / times);
}

Term lowerRoll(AtenCall& call, const Term& given)
{
    const Terms shifts = call.sizes("shifts");
    const Dims stated = call.integers("dims", Dims());
    const Dims axes = stated.empty() ? Dims{0} : stated;
    unify(std::ssize(shifts), std::ssize(axes), "The numbers of shifts and of dims");
    Term x = stated.empty() ? flattened(given) : given;
    for (size_t i = 0; i < axes.size(); ++i)
        x = rolled(x, axes[i], shifts[i]);
    return stated.empty() ? shapedLike(x, given) : x;
}

/// The amounts come in pairs, from the last axis backwards.
Term paddedWith(AtenCall& call, const Term& x, Border border)
{
    const Terms pairs = call.sizes(call.has("pad") ? "pad" : "padding");
    if (pairs.size() % 2 != 0 || pairs.size() > 2 * x.rank())
        fail("The padding has {} numbers, which don't fit the shape {}.", pairs.size(), toString(x.shape()));
    Terms amounts(2 * x.rank(), x.list({0}));
    for (size_t i = 0; i < pairs.size(); ++i)
        amounts[i % 2 * x.rank() + x.rank() - 1 - i / 2] = pairs[i];
    Term value = call.operand("value", x.type());
    if (value && (border != Border::Constant || value.info().value == x.like(0).info().value))
        value = {};
    const Term all = joined(call.node, amounts);
    const Dims numbers = all.info().integers().value_or(Dims());
    if (border == Border::Constant || border == Border::Wrap || numbers.empty() || std::ranges::min(numbers) >= 0)
        return x.then(ops::Pad{border}, {all, value});
    // PyTorch mirrors the whole input, where a canonical Pad would crop it first.
    const Term grown = all.binary(ops::Binary::Function::Max, 0);
    return x.then(ops::Pad{border}, {grown}).then(ops::Pad(), {all - grown});
}

Term shuffled(AtenCall& call, const Term& x, bool toSpace)
{
    const ops::BlockShuffle op{toSpace, call.integer(toSpace ? "upscale_factor" : "downscale_factor"), true};
    if (x.rank() == 4)
        return x.then(op);
    const int64_t leading = std::ssize(x.shape()) - 3;
    const Term result = x.merged(0, leading).then(op);
    return result.withShape({x.extents(0, leading), result.extents(1)});
}

Term lowerDiff(AtenCall& call, const Term& given)
{
    const int64_t axis = call.integer("dim", -1);
    Terms parts{call.typed("prepend"), given.cast(call.type()), call.typed("append")};
    std::erase_if(parts, [](const Term& part) { return !part; });
    const int64_t times = call.integer("n", 1);
    Term x = times == 0 ? given : concatenated(parts, axis);
    if (times > 64)
        call.node.decline("more than 64 differences");
    for (int64_t i = 0; i < times; ++i) {
        const Term later = x.sliced(axis, 1, openEnd);
        x = later.binary(x.type() == ElementType::Bool ? ops::Binary::Function::Xor : ops::Binary::Function::Sub,
                         x.sliced(axis, 0, -1));
    }
    return x;
}

Terms lowerMeshgrid(AtenCall& call)
{
    Terms lists = partsOf(call);
    const bool swaps = call.choice("indexing", {"ij", "xy"}) == 1 && lists.size() > 1;
    for (size_t i = 0; i < lists.size(); ++i)
        lists[i] = lists[i].withRank(lists.size() - (swaps && i < 2 ? 1 - i : i));
    return broadcastTogether(lists);
}

Term lowerDiagEmbed(AtenCall& call, const Term& x)
{
    const int64_t offset = call.integer("offset", 0);
    if (offset != 0 || call.axis("dim1", x.rank() + 1, -2) + 2 != std::ssize(x.shape()) + 1 ||
        call.axis("dim2", x.rank() + 1, -1) != std::ssize(x.shape()))
        call.node.decline("another diagonal than the main one of the last axes");
    return diagonalMatrices(x, x.like(0));
}

} // namespace

void addArrayRules(Rules& rules)
{
    rules.add("to _to_copy type_as", [](AtenCall& call, const Term& x) {
        call.ignore({"other"});
        return x;
    });
    rules.add("copy!",
              [](AtenCall& call, const Term& x) { return expandedLike(call.operand("src").cast(x.type()), x); });
    rules.add("cat concat concatenate", lowerCat);
    rules.add("stack", [](AtenCall& call) { return stacked(partsOf(call), call.integer("dim", 0)); });
    rules.add("hstack", [](AtenCall& call) {
        Terms parts = partsOf(call);
        std::ranges::transform(parts, parts.begin(), [](const Term& part) { return part.withRank(1); });
        return concatenated(parts, parts[0].rank() == 1 ? 0 : 1);
    });
    rules.add("vstack", [](AtenCall& call) {
        Terms parts = partsOf(call);
        for (Term& part : parts)
            part = part.unsqueezed(sequence(0, 2 - std::min<size_t>(part.rank(), 2)));
        return concatenated(parts, 0);
    });
    rules.add("repeat tile", lowerRepeat);
    rules.add("repeat_interleave", lowerRepeatInterleave);
    rules.add("roll", lowerRoll);
    rules.add("flip", [](AtenCall& call, const Term& given) {
        Term x = given;
        for (const int64_t axis : call.integers("dims"))
            x = x.rank() == 0 ? x : x.flipped(axis);
        return x;
    });
    rules.add("pad constant_pad_nd", [](AtenCall& call, const Term& x) {
        constexpr std::array borders{Border::Constant, Border::Reflect, Border::Edge, Border::Wrap};
        return paddedWith(call, x, borders[call.choice("mode", {"constant", "reflect", "replicate", "circular"})]);
    });
    rules.add("reflection_pad1d reflection_pad2d reflection_pad3d",
              [](AtenCall& call, const Term& x) { return paddedWith(call, x, Border::Reflect); });
    rules.add("replication_pad1d replication_pad2d replication_pad3d",
              [](AtenCall& call, const Term& x) { return paddedWith(call, x, Border::Edge); });
    rules.add("pixel_shuffle", [](AtenCall& call, const Term& x) { return shuffled(call, x, true); });
    rules.add("pixel_unshuffle", [](AtenCall& call, const Term& x) { return shuffled(call, x, false); });
    rules.add("channel_shuffle", [](AtenCall& call, const Term& x) {
        const Term groups = call.size("groups");
        return withAxisMoved(x.withShape({x.extent(0), groups, x.extent(1) / groups, x.extents(2)}), 1, 2).merged(1, 3);
    });
    for (const bool upper : {true, false}) {
        rules.add(upper ? "triu!" : "tril!", [upper](AtenCall& call, const Term& x) {
            return x.then(ops::Triangle{upper}, {call.operand("diagonal", ElementType::Int64)});
        });
    }
    rules.add("diag_embed", lowerDiagEmbed);
    rules.add("diff", lowerDiff);
    rules.add("meshgrid", lowerMeshgrid);
    rules.add("broadcast_tensors", [](AtenCall& call) {
        const Terms parts = call.tensors("tensors");
        return parts.empty() ? parts : broadcastTogether(parts);
    });
}

} // namespace axiscope::torch_format
