#include "core/backends/fallback/formulas.h"
#include "core/ops/all.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/window_layout.h"
#include "core/support/text.h"

namespace axiscope::fallback {
namespace {

using namespace ops;

/// Spells one node as calls of the kernels.
class Emitter {
public:
    Emitter(Script& script, const Node& node) : script_(script), node_(node), in_(script.graph().operands(node)) {}

    template <class... Ops>
    bool emitAnyOf()
    {
        const auto attempt = [&](const auto* op) {
            if (op != nullptr)
                emit(*op);
            return op != nullptr;
        };
        return (attempt(node_.op.as<Ops>()) || ...);
    }

private:
    Expression input(size_t index) { return script_.valueOf(node_.input(index)); }
    std::string inputOrNull(size_t index) { return in_.has(index) ? input(index).code : "null"; }
    const TensorInfo& output(size_t index = 0) const { return script_.graph().info(node_.output(index)); }
    Dims dims() const { return output().dims().value(); }
    void give(const Expression& value, size_t index = 0)
    {
        script_.define(node_.output(index), reshaped(value, output(index).dims().value()).code, node_.op.name());
    }

    void requireConstants(size_t first) const
    {
        for (size_t i = first; i < in_.size(); ++i) {
            if (in_.has(i) && !in_[i].value.isPresent())
                fail("Its input \"{}\" is computed, but exported code needs it to be a constant.",
                     node_.op.inputRole(i));
        }
    }

    Expression reshaped(const Expression& x, const Dims& shape)
    {
        return x.dims == shape ? x
                               : Expression{script_.call("movement", "reshape", {x.code, arrayLiteral(shape)}), shape};
    }
    Expression extracted(const Expression& x, const Dims& shape, const Dims& strides, int64_t start = 0)
    {
        return {script_.call("movement", "extract",
                             {x.code, fmt::format("{{ shape: {}, strides: {}, start: {} }}", arrayLiteral(shape),
                                                  arrayLiteral(strides), start)}),
                shape};
    }
    Expression transposed(const Expression& x, const Dims& from)
    {
        return std::ranges::is_sorted(from)
                   ? x
                   : extracted(x, permuted(x.dims, from), permuted(rowMajorStrides(x.dims), from));
    }
    /// Weights are transposed here, once, rather than in every run.
    Expression transposedInput(size_t index, const Dims& from)
    {
        const Tensor& known = in_[index].value;
        return known.isPresent() && !std::ranges::is_sorted(from) ? script_.constant(kernels::permute(known, from))
                                                                  : transposed(input(index), from);
    }
    Expression stretched(const Expression& x, const Dims& shape)
    {
        return elementCount(shape) == elementCount(x.dims)
                   ? reshaped(x, shape)
                   : extracted(x, shape, kernels::broadcastStrides(x.dims, shape.size()));
    }
    Expression mapped(const std::vector<Expression>& operands, const std::string& formula)
    {
        const std::string list = "[" + join(operands, ", ", std::mem_fn(&Expression::code)) + "]";
        return {script_.call("elementwise", "map", {arrayTypeOf(output().type), arrayLiteral(dims()), list, formula}),
                dims()};
    }
    Expression taken(Expression x, size_t axis, const std::vector<std::optional<int64_t>>& indices,
                     const std::string& fill = "0")
    {
        const std::string list =
            join(indices, ", ", [](const auto& index) { return index ? std::to_string(*index) : "null"; });
        x.dims[axis] = std::ssize(indices);
        return {script_.call("movement", "take", {x.code, std::to_string(axis), "[" + list + "]", fill}), x.dims};
    }
    Expression padded(Expression x, size_t axis, int64_t before, int64_t after, Border border,
                      const std::string& fill = "0")
    {
        if (before == 0 && after == 0)
            return x;
        const int64_t cropped = std::max<int64_t>(-before, 0);
        const int64_t kept = x.dims[axis] - cropped + std::min<int64_t>(after, 0);
        std::vector<std::optional<int64_t>> indices;
        for (int64_t i = 0; i < before + x.dims[axis] + after; ++i) {
            const auto source = borderSource(i - std::max<int64_t>(before, 0), std::max<int64_t>(kept, 0), border);
            indices.push_back(source ? std::optional(*source + cropped) : std::nullopt);
        }
        return taken(std::move(x), axis, indices, fill);
    }
    /// The permutation that moves these axes to the end.
    Dims withLast(const std::vector<size_t>& axes) const
    {
        Dims from = sequence(0, in_.rank(0));
        std::ranges::stable_partition(from, [&](int64_t axis) { return std::ranges::count(axes, axis) == 0; });
        return from;
    }
    Expression reducedBy(const Expression& lines, const std::string& formula)
    {
        return {
            script_.call("lines", "reduce", {arrayTypeOf(output().type), arrayLiteral(dims()), lines.code, formula}),
            dims()};
    }
    Expression alongLines(const Expression& x, int64_t length, const std::string& choice)
    {
        return {script_.call("lines", "mapLines", {x.code, std::to_string(length), "(line) => " + choice}), x.dims};
    }
    /// A value for each channel, shaped to broadcast along `axis`.
    Expression perChannel(const Expression& values, size_t axis)
    {
        Dims column(in_.rank(0) - axis, 1);
        column[0] = elementCount(values.dims);
        return reshaped(values, column);
    }

    /// The window as the kernels take it. A border that they don't know is added to `x` instead.
    std::string windowOver(Expression& x, const PlacedWindow& placed)
    {
        std::vector<ResolvedAxis> axes;
        for (const auto& resolved : placed.resolved) {
            ResolvedAxis& axis = axes.emplace_back(resolved.value());
            if (placed.window.border > Border::Ignore) {
                x = padded(x, axes.size() + 1, axis.before, axis.after, placed.window.border);
                axis.input += std::exchange(axis.before, 0) + std::exchange(axis.after, 0);
            }
        }
        const auto each = [&](int64_t ResolvedAxis::* field) {
            return "[" + join(axes, ", ", [&](const ResolvedAxis& axis) { return std::to_string(axis.*field); }) + "]";
        };
        return fmt::format(
            "{{\n      size: {}, stride: {}, dilation: {}, before: {}, after: {}, input: {}, output: {},\n    }}",
            each(&ResolvedAxis::size), each(&ResolvedAxis::stride), each(&ResolvedAxis::dilation),
            each(&ResolvedAxis::before), each(&ResolvedAxis::after), each(&ResolvedAxis::input),
            each(&ResolvedAxis::output));
    }
    void giveFromStandard(const WindowLayout& layout, const std::string& code, size_t index = 0)
    {
        give(transposed({code, permuted(output(index).dims().value(), layout.toStandard())}, layout.fromStandard()),
             index);
    }

    void emit(const Convolution& op)
    {
        const WindowLayout layout(op.order, op.window);
        Expression x = transposedInput(0, layout.toStandard());
        const std::string window = windowOver(x, op.place(in_));
        const Expression weights = transposedInput(1, WindowLayout(op.filterOrder, op.window, "O", "I").toStandard());
        giveFromStandard(layout, script_.call("windows", "convolve", {x.code, weights.code, inputOrNull(2), window}));
    }
    void emit(const Deconvolution& op)
    {
        requireConstants(3);
        const WindowLayout layout(op.order, op.window);
        Expression x = transposedInput(0, layout.toStandard());
        const std::string window = windowOver(x, op.place(in_));
        const Expression weights = transposedInput(1, WindowLayout(op.filterOrder, op.window, "I", "O").toStandard());
        giveFromStandard(layout,
                         script_.call("windows", "deconvolve",
                                      {x.code, weights.code, inputOrNull(2), window, std::to_string(op.groups)}));
    }
    std::string summaryOf(PoolFunction function, double power)
    {
        if (function == PoolFunction::Lp)
            return fmt::format("(line) => {0}(line, (x) => Math.abs(x) ** {1}) ** (1 / {1})",
                               script_.use("lines", "sum"), numberLiteral(power));
        return script_.use("lines", function == PoolFunction::Max ? "largest" : "mean");
    }
    void emit(const Pool& op)
    {
        const WindowLayout layout(op.order, op.window);
        Expression x = transposedInput(0, layout.toStandard());
        const std::string window = windowOver(x, op.place(in_));
        giveFromStandard(layout, script_.call("windows", "pool",
                                              {x.code, window, op.window.border == Border::Ignore ? "false" : "true",
                                               summaryOf(op.function, op.power)}));
        if (node_.output(1) == VariableId::None)
            return;
        if (op.window.border > Border::Ignore)
            fail("Indices into a repeated border are not exported.");
        const Expression maxima = transposed(script_.valueOf(node_.output()), layout.toStandard());
        giveFromStandard(
            layout,
            script_.call("windows", "locateMaxima", {x.code, maxima.code, window, op.columnMajor ? "true" : "false"}),
            1);
    }
    void emit(const GlobalPool& op)
    {
        std::vector<size_t> spatial;
        for (const std::string& name : op.order.spatialNames())
            spatial.push_back(op.order.position(name));
        give(reducedBy(transposedInput(0, withLast(spatial)), summaryOf(op.function, op.power)));
    }
    void emit(const Unpool& op)
    {
        const WindowLayout layout(op.order, op.window);
        giveFromStandard(layout, script_.call("windows", "unpool",
                                              {transposedInput(0, layout.toStandard()).code,
                                               transposedInput(1, layout.toStandard()).code,
                                               arrayLiteral(permuted(dims(), layout.toStandard()))}));
    }
    void emit(const Resize& op)
    {
        requireConstants(1);
        Expression x = input(0);
        const std::vector<Resize::AxisTable> tables = op.tables(in_);
        for (const Resize::AxisTable& table : tables) {
            if (table.taps == 1) {
                x = taken(x, table.axis, {table.indices.begin(), table.indices.end()});
                continue;
            }
            const std::string entries =
                fmt::format("{{ taps: {}, indices: {}, weights: {} }}", table.taps,
                            script_.constant(Tensor::list(table.indices)).code,
                            script_.constant(Tensor::of({std::ssize(table.weights)}, table.weights).as<float>()).code);
            x.code = script_.call("movement", "resample", {x.code, std::to_string(table.axis), entries});
            x.dims[table.axis] = std::ssize(table.indices) / table.taps;
        }
        for (const Resize::AxisTable& table : tables) {
            const Dims cells = sequence(0, static_cast<size_t>(x.dims[table.axis]));
            std::vector<std::optional<int64_t>> inside(cells.begin(), cells.end());
            for (const int64_t cell : table.outside)
                inside[cell].reset();
            x = table.outside.empty() ? x : taken(x, table.axis, inside, numberLiteral(op.outsideValue));
        }
        give(x);
    }
    void emit(const Pad& op)
    {
        if (!toDims(Pad::amounts(in_).before) || !toDims(Pad::amounts(in_).after))
            requireConstants(1);
        const Pad::Amounts amounts = Pad::amounts(in_);
        const std::string fill = in_.has(2) ? input(2).code + ".data[0]" : "0";
        Expression x = input(0);
        for (size_t axis = 0; axis < x.dims.size(); ++axis)
            x = padded(x, axis, amounts.before[axis].number(), amounts.after[axis].number(), op.border, fill);
        give(x);
    }

    void emit(const Unary& op) { give(mapped({input(0)}, formulaOf(script_, op))); }
    void emit(const Binary& op) { give(mapped({input(0), input(1)}, formulaOf(op, in_[0].type))); }
    void emit(const Select& /*op*/)
    {
        give(mapped({input(0), input(1), input(2)}, "(condition, a, b) => (condition ? a : b)"));
    }
    void emit(const Cast& op) { give(mapped({input(0)}, op.to == ElementType::Bool ? "(x) => x !== 0" : "(x) => x")); }
    void emit(const Clip& /*op*/)
    {
        const auto bound = [&](size_t index, const char* open) -> std::string {
            if (!in_.has(index))
                return open;
            return in_[index].value.isPresent() ? numberLiteral(in_[index].value.reals()[0])
                                                : input(index).code + ".data[0]";
        };
        give(mapped({input(0)},
                    fmt::format("(x) => Math.min(Math.max(x, {}), {})", bound(1, "-Infinity"), bound(2, "Infinity"))));
    }

    void emit(const Identity& /*op*/) { give(input(0)); }
    void emit(const Relabelling& /*op*/) { give(input(0)); }
    void emit(const Transpose& op) { give(transposed(input(0), op.from)); }
    void emit(const Expand& /*op*/) { give(stretched(input(0), dims())); }
    void emit(const Concat& op)
    {
        const std::string parts = join(sequence(0, in_.size()), ", ", [&](size_t i) { return input(i).code; });
        give({script_.call("movement", "concat",
                           {"[" + parts + "]", std::to_string(axisPosition(op.axis, in_.rank(0)))}),
              dims()});
    }
    void emit(const Split& op)
    {
        const size_t axis = axisPosition(op.axis, in_.rank(0));
        const Dims strides = rowMajorStrides(input(0).dims);
        requireConstants(1);
        const std::vector<Shape> parts = op.outputShapes(in_);
        for (int64_t i = 0, start = 0; i < std::ssize(parts); start += parts[i++][axis].number() * strides[axis]) {
            if (node_.outputs[i] != VariableId::None)
                give(extracted(input(0), toDims(parts[i]).value(), strides, start), i);
        }
    }
    void emit(const Slice& /*op*/)
    {
        requireConstants(1);
        Dims strides = rowMajorStrides(input(0).dims);
        int64_t start = 0;
        const std::vector<Slice::Range> ranges = Slice::ranges(in_);
        for (size_t i = 0; i < ranges.size(); ++i) {
            start += ranges[i].first.number() * strides[i];
            strides[i] *= ranges[i].step;
        }
        give(extracted(input(0), dims(), strides, start));
    }
    void emit(const Tile& /*op*/)
    {
        Expression x = input(0);
        for (size_t axis = 0; axis < x.dims.size(); ++axis)
            x = padded(x, axis, 0, dims()[axis] - x.dims[axis], Border::Wrap);
        give(x);
    }
    void emit(const BlockShuffle& op)
    {
        const auto [blocks, from] = op.asTransposition(input(0).dims);
        give(transposed({input(0).code, blocks}, from));
    }
    void emit(const Gather& op)
    {
        Dims flat = input(0).dims;
        const size_t axis = axisPosition(op.axis, flat.size());
        flat[axis] = in_[1].count().number();
        give({script_.call("movement", "take", {input(0).code, std::to_string(axis), input(1).code + ".data"}), flat});
    }

    void emit(const MatMul& op)
    {
        // The kernel sums along the rows of both operands.
        const auto summedLast = [&](size_t index, bool already) {
            Dims from = sequence(0, in_.rank(index));
            if (from.size() == 1)
                return reshaped(input(index), {1, input(index).dims[0]});
            if (!already)
                std::swap(from.back(), from[from.size() - 2]);
            return transposedInput(index, from);
        };
        Expression a = summedLast(0, !op.transposeA);
        Expression b = summedLast(1, op.transposeB);
        const auto batchOf = [](const Expression& x) { return Shape(x.dims.begin(), x.dims.end() - 2); };
        const auto withBatch = [batch = toDims(broadcast(batchOf(a), batchOf(b))).value()](int64_t rows,
                                                                                           int64_t columns) {
            Dims shape = batch;
            shape.insert(shape.end(), {rows, columns});
            return shape;
        };
        const int64_t rows = a.dims[a.dims.size() - 2];
        const int64_t columns = b.dims[b.dims.size() - 2];
        a = stretched(a, withBatch(rows, a.dims.back()));
        b = b.dims.size() == 2 ? b : stretched(b, withBatch(columns, b.dims.back()));
        const Expression result =
            reshaped({script_.call("lines", "multiplyMatrices", {a.code, b.code}), withBatch(rows, columns)}, dims());
        give(in_.has(2) ? mapped({result, input(2)}, "(product, bias) => product + bias") : result);
    }
    void emit(const Reduce& op)
    {
        requireConstants(1);
        give(reducedBy(transposedInput(0, withLast(op.positions(in_).value())), formulaOf(script_, op.function)));
    }
    void emit(const ArgExtreme& op)
    {
        const std::string formula =
            fmt::format("(line) => line.{}({}(line, {}))", op.lastOfEqual ? "lastIndexOf" : "indexOf",
                        script_.use("lines", "largest"), op.largest ? 1 : -1);
        give(reducedBy(transposedInput(0, withLast({axisPosition(op.axis, in_.rank(0))})), formula));
    }
    void emit(const Softmax& op)
    {
        Dims swapped = sequence(0, in_.rank(0));
        std::swap(swapped.back(), swapped[axisPosition(op.axis, swapped.size())]);
        const Expression lines = transposedInput(0, swapped);
        give(transposed(alongLines(lines, lines.dims.back(),
                                   script_.call("lines", "softmax", {"line", op.logarithm ? "true" : "false"})),
                        swapped));
    }
    void emit(const BatchNorm& op)
    {
        requireConstants(1);
        const BatchNorm::Affine affine = op.affine(in_);
        const auto column = [&](const std::vector<double>& values) {
            return perChannel(script_.constant(Tensor::of({std::ssize(values)}, values).as<float>()),
                              axisPosition(op.axis, in_.rank(0)));
        };
        give(mapped({input(0), column(affine.factor), column(affine.offset)},
                    "(x, factor, offset) => x * factor + offset"));
    }
    Expression normalized(int64_t length, bool centred, double epsilon)
    {
        return alongLines(
            input(0), length,
            script_.call("lines", "normalize", {"line", centred ? "true" : "false", numberLiteral(epsilon)}));
    }
    void emit(const LayerNorm& op)
    {
        if (node_.outputs.size() > 1)
            fail("Its statistics are not exported.");
        const Expression x = normalized(
            kernels::AxisSplit(dims(), axisPosition(op.axis, in_.rank(0)), in_.rank(0)).length, op.centred, op.epsilon);
        give(in_.has(2) ? mapped({x, input(1), input(2)}, "(x, scale, shift) => x * scale + shift")
                        : mapped({x, input(1)}, "(x, scale) => x * scale"));
    }
    void emit(const GroupNorm& op)
    {
        const kernels::AxisSplit channels(dims(), 1);
        const auto column = [&](size_t index) {
            const int64_t count = in_[index].count().number();
            return perChannel(stretched(reshaped(input(index), {count, 1}), {count, channels.length / count}), 1);
        };
        const int64_t length = channels.inner * (op.groups == 0 ? 1 : channels.length / op.groups);
        give(mapped({normalized(length, true, op.epsilon), column(1), column(2)},
                    "(x, scale, shift) => x * scale + shift"));
    }

    Script& script_;
    const Node& node_;
    Operands in_;
};

void requireExportable(const Graph& graph, const Node& node)
{
    if (!node.bodies.empty())
        fail("Exported code has no loops or branches.");
    if (node.output() == VariableId::None && !node.op.is<Split>())
        fail("Exported code needs its first output.");
    for (const VariableIds* variables : {&node.inputs, &node.outputs}) {
        for (const VariableId id : *variables) {
            if (id != VariableId::None && !graph.info(id).dims())
                fail("A shape depends on the values, but exported code needs fixed ones.");
        }
    }
    // Narrow and unsigned integers can be passed along, but would not wrap as they should in arithmetic.
    const Variable* output = graph.find(node.output());
    const ElementType type = output == nullptr ? ElementType::Float32 : output->info.type;
    const Category category = node.op.signature().category;
    const bool computes = (category != Category::Shape && category != Category::Data) || node.op.is<Cast>();
    arrayTypeOf(type);
    if (computes && isInteger(type) && type != ElementType::Int32 && type != ElementType::Int64)
        fail("Exported code computes in float32 and int32, not in {}.", nameOf(type));
}

} // namespace

void emitNode(Script& script, const Node& node)
{
    requireExportable(script.graph(), node);
    if (!node.name.empty())
        script.comment(node.name);
    const bool emitted = Emitter(script, node)
                             .emitAnyOf<Convolution, Deconvolution, Pool, GlobalPool, Unpool, Resize, Pad, Unary,
                                        Binary, Select, Cast, Clip, Identity, Reshape, Flatten, Squeeze, Unsqueeze,
                                        Transpose, Expand, Concat, Split, Slice, Tile, BlockShuffle, Gather, MatMul,
                                        Reduce, ArgExtreme, Softmax, BatchNorm, LayerNorm, GroupNorm>();
    if (!emitted)
        fail("The plain JavaScript backend has no kernel for this operator.");
}

} // namespace axiscope::fallback
