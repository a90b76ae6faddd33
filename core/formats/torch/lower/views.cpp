#include "core/builder/subscript.h"
#include "core/formats/torch/lower/call.h"
#include "core/formats/torch/read/schema.h"
#include "core/ops/gather.h"
#include "core/ops/rearrange.h"
#include "core/support/text.h"

// The operators whose results share memory with their input, and those that write through such views.
namespace axiscope::torch_format {
namespace {

using Function = ops::Binary::Function;

Term swapped(const Term& x, int64_t first, int64_t second)
{
    Dims order = sequence(0, std::max<size_t>(x.rank(), 1));
    std::swap(order[axisPosition(first, order.size())], order[axisPosition(second, order.size())]);
    return x.transposed(order);
}

Term lowerView(AtenCall& call, const Term& x)
{
    if (call.has("dtype"))
        return call.type() == x.type() ? x : Term();
    const Terms sizes = call.sizes(call.has("shape") ? "shape" : "size");
    Shape wanted;
    for (const Term& size : sizes)
        wanted.push_back(size.info().extents().value_or(Shape(1)).at(0));
    const std::optional<Dims> target = x.info().shape ? constantTarget(x.shape(), wanted) : std::nullopt;
    return target && !target->empty() ? x.reshaped(*target) : x.withShape(sizes);
}

Term lowerSqueeze(AtenCall& call, const Term& x)
{
    Dims axes;
    for (const int64_t axis : call.integers("dim", sequence(0, x.rank()))) {
        // PyTorch exports as if no symbolic extent were 1.
        if (x.rank() > 0 && x.shape()[axisPosition(axis, x.rank())].shown() == 1)
            axes.push_back(axis);
    }
    return x.squeezed(axes);
}

Term lowerMoveAxes(AtenCall& call, const Term& x)
{
    const std::vector<size_t> from = axisPositions(call.integers("source"), x.rank());
    const std::vector<size_t> to = axisPositions(call.integers("destination"), x.rank());
    unify(std::ssize(from), std::ssize(to), "The numbers of sources and of destinations");
    Dims order(x.rank(), -1);
    for (size_t i = 0; i < from.size(); ++i)
        order[to[i]] = static_cast<int64_t>(from[i]);
    for (const int64_t axis : sequence(0, x.rank())) {
        if (std::ranges::count(from, static_cast<size_t>(axis)) == 0)
            *std::ranges::find(order, -1) = axis;
    }
    return x.transposed(order);
}

Term lowerExpand(AtenCall& call, const Term& x)
{
    Terms sizes = call.sizes("size");
    Shape wanted;
    for (size_t i = 0; i < sizes.size(); ++i) {
        const int64_t own = std::ssize(x.shape()) - std::ssize(sizes) + static_cast<int64_t>(i);
        const Extent extent = sizes[i].info().extents().value_or(Shape(1)).at(0);
        const bool stays = own >= 0 && (extent == -1 || (!extent.isNumber() && extent.isSameAs(x.shape()[own])));
        sizes[i] = stays ? x.list({1}) : sizes[i];
        wanted.push_back(stays ? x.shape()[own] : extent);
    }
    return std::ranges::equal(wanted, x.shape(), &Extent::isSameAs) ? x
                                                                    : x.then(ops::Expand(), {joined(call.node, sizes)});
}

Term lowerSlice(AtenCall& call, const Term& x)
{
    const auto bound = [&](std::string_view name, int64_t open) {
        const Term given = call.size(name, open);
        return given.info().integers() == Dims{open} ? Term() : given;
    };
    return subscript(x, call.integer("dim", 0),
                     {Subscript::Kind::Range, bound("start", 0), bound("end", openEnd), call.integer("step", 1)});
}

Term lowerNarrow(AtenCall& call, const Term& x)
{
    const int64_t axis = call.integer("dim");
    Term start = call.size("start");
    start = start.binary(Function::Less, 0).choose(start + x.extent(axis), start);
    return subscript(x, axis, {Subscript::Kind::Range, start, start + call.size("length")});
}

/// The last part takes what the others leave.
Terms splitInto(AtenCall& call, const Term& x, const std::function<Term(const Term& extent, size_t part)>& sizeOf)
{
    const int64_t axis = call.axis("dim", x.rank(), 0);
    const Term extent = x.extent(axis);
    Terms sizes;
    Term rest = extent;
    for (size_t part = 0; part + 1 < call.resultCount(); ++part)
        rest = rest - sizes.emplace_back(sizeOf(extent, part));
    sizes.push_back(rest);
    return outputsOf(call.node, ops::Split{axis}, {x, joined(call.node, sizes)}, sizes.size());
}

Terms lowerSplit(AtenCall& call, const Term& x)
{
    const Terms sizes = call.sizes(call.has("split_sizes") ? "split_sizes" : "split_size");
    if (sizes.size() == 1)
        return splitInto(call, x, [&](const Term&, size_t) { return sizes[0]; });
    return outputsOf(call.node, ops::Split{call.integer("dim", 0)}, {x, joined(call.node, sizes)}, call.resultCount());
}

Terms lowerTensorSplit(AtenCall& call, const Term& x)
{
    if (call.has("sections")) {
        const Term count = call.size("sections");
        return splitInto(call, x, [&](const Term& extent, size_t part) {
            return (extent + (count - static_cast<double>(part + 1))) / count;
        });
    }
    Terms bounds = call.sizes("indices");
    bounds.insert(bounds.begin(), Term());
    bounds.emplace_back();
    Terms parts;
    for (size_t i = 0; i + 1 < bounds.size(); ++i)
        parts.push_back(subscript(x, call.integer("dim", 0), {Subscript::Kind::Range, bounds[i], bounds[i + 1]}));
    return parts;
}

Terms lowerUnbind(AtenCall& call, const Term& x)
{
    const int64_t axis = call.axis("dim", x.rank(), 0);
    unify(x.shape().at(axisPosition(axis, x.rank())), static_cast<int64_t>(call.resultCount()),
          "The axis and the number of results");
    Terms parts;
    for (size_t i = 0; i < call.resultCount(); ++i)
        parts.push_back(subscript(x, axis, Subscript::index(static_cast<int64_t>(i))));
    return parts;
}

Term lowerUnfold(AtenCall& call, const Term& x)
{
    const int64_t axis = call.axis("dimension", x.rank());
    const Term size = call.size("size");
    const Term step = call.size("step");
    const Term starts = countingUpTo(((x.extent(axis) - size) / step + 1).squeezed({0})) * step;
    return withAxisMoved(x.gathered(axis, starts.withRank(2) + countingUpTo(size.squeezed({0}))), axis + 1, -1);
}

Term lowerDiagonal(AtenCall& call, const Term& x)
{
    const int64_t rows = call.axis("dim1", x.rank(), 0);
    const int64_t columns = call.axis("dim2", x.rank(), 1);
    const double offset = call.real("offset", 0);
    Dims order = sequence(0, x.rank());
    std::erase_if(order, [&](int64_t axis) { return axis == rows || axis == columns; });
    const int64_t others = std::ssize(order);
    order.insert(order.end(), {rows, columns});
    const Term width = x.extent(columns);
    const Term length = (x.extent(rows) + std::min(offset, 0.0)).binary(Function::Min, width - std::max(offset, 0.0));
    const Term first = offset < 0 ? width * -offset : width.like(offset);
    return x.transposed(order)
        .merged(others, others + 2)
        .gathered(others, countingUpTo(length.squeezed({0})) * (width + 1) + first);
}

/// The elements in the sequence in which they lie in memory.
Term memoryOf(AtenCall& call, const Term& x)
{
    const Dims strides = call.integers("self_stride", Dims());
    const Dims dims = call.integers("self_size", Dims());
    if (strides.empty())
        return flattened(x);
    if (strides.size() != x.rank() || dims.size() != x.rank())
        fail("Its strides don't fit its input.");
    Dims order = sequence(0, x.rank());
    std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return strides[axis]; });
    if (!StorageLayout{permuted(dims, order), permuted(strides, order)}.isContiguous())
        call.node.decline("an input that has gaps in memory");
    return flattened(x.transposed(order));
}

Term lowerStrided(AtenCall& call, const Term& x)
{
    const Terms sizes = call.sizes("size");
    const Terms strides = call.sizes("stride");
    unify(std::ssize(sizes), std::ssize(strides), "The numbers of sizes and of strides");
    const Term memory = memoryOf(call, x);
    Term positions = (call.size("storage_offset", 0) - call.size("self_offset", 0)).squeezed({0});
    if (Extent(-1).isAtLeast(positions.info().extents().value_or(Shape(1)).at(0)))
        call.node.decline("an offset before its input");
    const Term shape = joined(call.node, sizes);
    const std::optional<Dims> dims = shape.info().integers();
    const std::optional<Dims> steps = joined(call.node, strides).info().integers();
    if (dims && steps && StorageLayout{*dims, *steps}.isContiguous() && positions.info().integers() == Dims{0} &&
        memory.info().count() == elementCount(*dims))
        return memory.withShape({shape});
    for (size_t i = 0; i < sizes.size(); ++i)
        positions = positions.unsqueezed({-1}) + countingUpTo(sizes[i].squeezed({0})) * strides[i];
    return memory.gathered(0, positions);
}

/// `x` with the argument "src" in place of one of its views. Taking that view of the positions says where to write.
Term writtenThrough(AtenCall& call, const Term& x, const std::string& view, int64_t part = 0, int64_t parts = 1)
{
    const auto rule = rules().all().find(view);
    if (rule == rules().all().end() || view.ends_with("_scatter") || !call.has("self") || part < 0 || part >= parts ||
        parts > 100'000)
        call.node.decline("a write through " + quote(view));
    call.redirect(positionsIn(x), static_cast<size_t>(parts));
    const Terms views = rule->second(call);
    if (part >= std::ssize(views) || !views[part] || call.has("dtype"))
        call.node.decline("a write through " + quote(view));
    const Term source = flattened(call.tensor("src").cast(x.type()));
    return shapedLike(flattened(x).then(ops::Scatter(), {flattened(views[part]), source}), x);
}

/// `source` between what lies before `start` and from `end` on.
Term spliced(const Term& x, int64_t axis, const Term& start, const Term& source)
{
    const Term head = subscript(x, axis, {Subscript::Kind::Range, Term(), start});
    const Term tail = subscript(x, axis, {Subscript::Kind::Range, head.extent(axis) + source.extent(axis)});
    Terms parts{head, source.cast(x.type()), tail};
    std::erase_if(parts, [&](const Term& part) { return part.shape()[axisPosition(axis, part.rank())] == 0; });
    return parts.empty() ? x : concatenated(parts, axis);
}

Term lowerSliceScatter(AtenCall& call, const Term& x)
{
    if (call.integer("step", 1) != 1 || !x.info().dims())
        return writtenThrough(call, x, "slice");
    call.ignore({"end"});
    return spliced(x, call.integer("dim", 0), call.size("start", 0), call.tensor("src"));
}

Term lowerSelectScatter(AtenCall& call, const Term& x)
{
    if (!x.info().dims())
        return writtenThrough(call, x, "select");
    const int64_t axis = call.axis("dim", x.rank());
    return spliced(x, axis, call.size("index"), call.tensor("src").unsqueezed({axis}));
}

void addReshapingRules(Rules& rules)
{
    rules.add("alias detach! clone contiguous lift_fresh lift_fresh_copy alias_copy positive operator.pos resolve_conj "
              "resolve_neg requires_grad_",
              [](AtenCall&, const Term& x) { return x; });
    rules.add("view reshape _unsafe_view view_copy", lowerView);
    rules.add("view_as reshape_as", [](AtenCall& call, const Term& x) { return shapedLike(x, call.tensor("other")); });
    rules.add("flatten ravel", [](AtenCall& call, const Term& x) {
        const int64_t first = call.axis("start_dim", x.rank(), 0);
        return x.withRank(1).merged(first, call.axis("end_dim", x.rank(), -1) + 1);
    });
    rules.add("unflatten", [](AtenCall& call, const Term& x) {
        const int64_t axis = call.axis("dim", x.rank());
        return x.withShape({x.extents(0, axis), call.shape("sizes"), x.extents(axis + 1)});
    });
    rules.add("squeeze! squeeze_copy", lowerSqueeze);
    rules.add("unsqueeze! unsqueeze_copy",
              [](AtenCall& call, const Term& x) { return x.unsqueezed({call.integer("dim")}); });
    rules.add("resize_", [](AtenCall& call, const Term& x) {
        const Term shape = call.shape("size");
        const Term count = shape.then(ops::Reduce{ops::Reduce::Function::Product});
        return subscript(memoryOf(call, x), 0, {Subscript::Kind::Range, Term(), count}).withShape({shape});
    });
    rules.add("expand expand_copy broadcast_to", lowerExpand);
    rules.add("expand_as", [](AtenCall& call, const Term& x) { return expandedLike(x, call.tensor("other")); });
    rules.add("permute permute_copy", [](AtenCall& call, const Term& x) {
        const std::vector<size_t> order = axisPositions(call.integers("dims"), x.rank());
        unify(std::ssize(order), std::ssize(x.shape()), "The numbers of dims and of axes");
        return x.transposed({order.begin(), order.end()});
    });
    rules.add("transpose! transpose_copy swapdims",
              [](AtenCall& call, const Term& x) { return swapped(x, call.integer("dim0"), call.integer("dim1")); });
    rules.add("swapaxes",
              [](AtenCall& call, const Term& x) { return swapped(x, call.integer("axis0"), call.integer("axis1")); });
    rules.add("t! t_copy", [](AtenCall&, const Term& x) { return swapped(x, 0, -1); });
    rules.add("mT mH adjoint", [](AtenCall&, const Term& x) { return swapped(x, -2, -1); });
    rules.add("numpy_T", [](AtenCall&, const Term& x) {
        const Dims order = sequence(0, x.rank());
        return x.transposed({order.rbegin(), order.rend()});
    });
    rules.add("movedim moveaxis", lowerMoveAxes);
}

} // namespace

void addViewRules(Rules& rules)
{
    addReshapingRules(rules);
    rules.add("slice slice_copy", lowerSlice);
    rules.add("select select_copy", [](AtenCall& call, const Term& x) {
        return subscript(x, call.integer("dim"), {Subscript::Kind::Index, call.size("index")});
    });
    rules.add("narrow narrow_copy", lowerNarrow);
    rules.add("split split_with_sizes split_copy split_with_sizes_copy unsafe_split", lowerSplit);
    rules.add("chunk unsafe_chunk", [](AtenCall& call, const Term& x) {
        const Term count = call.size("chunks");
        return splitInto(call, x, [&](const Term& extent, size_t) { return (extent + (count - 1)) / count; });
    });
    rules.add("tensor_split", lowerTensorSplit);
    rules.add("unbind unbind_copy", lowerUnbind);
    rules.add("unfold unfold_copy", lowerUnfold);
    rules.add("diagonal diagonal_copy", lowerDiagonal);
    rules.add("as_strided as_strided_copy", lowerStrided);
    rules.add("slice_scatter", lowerSliceScatter);
    rules.add("select_scatter", lowerSelectScatter);
    rules.add("diagonal_scatter", [](AtenCall& call, const Term& x) { return writtenThrough(call, x, "diagonal"); });
    rules.add("as_strided_scatter",
              [](AtenCall& call, const Term& x) { return writtenThrough(call, x, "as_strided"); });
    rules.add("view_scatter", [](AtenCall& call, const Term& x) {
        return writtenThrough(call, x, call.node.attribute("view", std::string()), call.integer("part"),
                              call.integer("parts"));
    });
}

} // namespace axiscope::torch_format
