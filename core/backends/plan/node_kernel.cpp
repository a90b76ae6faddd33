#include "core/backends/plan/node_kernel.h"

#include "core/backends/kernels/formulas.h"
#include "core/backends/kernels/kernel_builder.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/plan/fused.h"
#include "core/composites/recurrent.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/convolution.h"
#include "core/ops/elementwise.h"
#include "core/ops/random.h"
#include "core/ops/recurrent.h"
#include "core/ops/reshape.h"
#include "core/ops/resize.h"
#include "core/ops/sequence.h"
#include "core/passes/rules/rules.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::code {
namespace {

using Source = Fused::Source;
using Reader = std::function<Expression(size_t input)>;

void requireExportable(const Graph& graph, const Node& node)
{
    if (node.problem)
        throw Diagnostic(node.problem->cause);
    if (!node.bodies.empty())
        fail("Exported code has no loops or branches. {}",
             (node.bodies.size() > 1 ? passes::inlineBody : passes::unrollLoop)(graph, node).miss.reason);
    if (node.op.is<ops::Random>())
        fail("Exported code draws no random numbers. Make them an input of the model.");
    if (node.op.signature().takesSequences && !node.op.is<ops::Identity>())
        fail("{}", trimmed("Exported code has no sequences. " + passes::resolveSequence(graph, node).miss.reason));
    for (const VariableIds* variables : {&node.inputs, &node.outputs}) {
        for (const VariableId id : *variables) {
            if (id == VariableId::None)
                continue;
            if (!knownShape(graph, id))
                fail("{}", hasOpenSizes(graph) ? "A shape depends on the values, or has no formula of the open sizes."
                                               : "A shape depends on the values, but exported code needs fixed ones.");
            if (const auto dims = graph.info(id).dims(); dims && elementCount(*dims) > INT32_MAX / elementBytes)
                fail("A variable of the shape {} takes more than 2 GB.", toString(*dims));
            storageOf(graph.info(id).type);
        }
    }
}

Expression headElement(KernelBuilder& builder, const Operator& op)
{
    if (op.is<Copy>())
        return builder.at(0, builder.index);
    for (const auto write : {windowElement, movedElement, resizedElement, indexedElement, reducedElement}) {
        if (const auto element = write(builder, op))
            return *element;
    }
    if (op.is<ops::Recurrent>())
        fail("Exported code has a step for each position in a sequence, and takes 1 to {}, or an open number.",
             composites::mostUnrolledSteps);
    fail("Exported code has no kernel for this operator.");
}

/// Whether the part casts what the one before it, `clipped`, has brought into the type's range, as in a quantization.
bool castsWithinRange(const Fused& fused, size_t part, const Expression& clipped)
{
    const auto* cast = fused.parts()[part].op.as<ops::Cast>();
    const Source& source = fused.parts()[part].sources[0];
    if (cast == nullptr || !isInteger(cast->to) || bitsOf(cast->to) > 16 || source.kind != Source::Kind::Part ||
        source.index + 1 != part || clipped.type() != Type::Real)
        return false;
    const auto isBounded = [range = limitsOf(cast->to)](const Expression& x, std::string_view function) {
        return x->kind == Expression::Kind::Call && x->name == function &&
               x->operands[1]->kind == Expression::Kind::Literal && x->operands[1]->number >= range.first &&
               x->operands[1]->number <= range.second;
    };
    return isBounded(clipped, "min") && isBounded(clipped->operands[0], "max");
}

/// Applies the parts that follow `values`, which are the results so far.
Expression applyParts(Writer& code, const Fused& fused, const TensorInfos& results, Indices values, const Reader& read)
{
    const std::vector<Fused::Part>& parts = fused.parts();
    // JavaScript computes in double precision, which must not decide a rounding or a comparison, here or in a later
    // kernel. Behind a sum, whose last digits depend on its sequence anyway, only this kernel's own count.
    const bool isExact = fused.head().signature().category < Category::Reduction ||
                         std::ranges::any_of(parts, magnifiesRounding, &Fused::Part::op);
    for (size_t i = values.size(); i < parts.size(); ++i) {
        const bool needsNoWrapping = i > 0 && castsWithinRange(fused, i, values.back());
        if (!values.empty())
            values.back() = code.let("value", values.back());
        std::vector<std::optional<Expression>> operands;
        for (const Source& source : parts[i].sources) {
            std::optional<Expression>& operand = operands.emplace_back();
            if (source.kind == Source::Kind::Absent)
                continue;
            operand = source.kind == Source::Kind::Part ? values[source.index] : read(source.index);
            const Expression& x = *operand;
            const bool isWhole = x->kind == Expression::Kind::Literal && x->number * 256 == std::round(x->number * 256);
            if (isExact && x.type() == Type::Real && x->kind != Expression::Kind::Load && !isWhole)
                operand = call("single", {x});
        }
        values.push_back(needsNoWrapping ? call("small_integer", {operands[0].value()})
                                         : formulaOf(code, parts[i].op, operands, results[i].type));
    }
    return values.back();
}

void addEpilogue(KernelBuilder& builder, const Fused& fused, const TensorInfos& results)
{
    const Expression position = Expression::named("position");
    const Expression column = Expression::named("column");
    const Reader read = [&](size_t input) {
        const Shape dims = builder.dimsOf(input);
        const Extent count = product(dims);
        if (count == 1)
            return builder.stretched(input, {});
        if (count == dims.back() && count == builder.dims.back())
            return builder.load(input, column);
        if (count == product(builder.dims))
            return builder.load(input, position);
        // In this form, a backend can see that neighbours in a row read neighbours, or one and the same value.
        Indices indices = unravelled(position - column, builder.dims);
        indices.back() = column;
        return builder.stretched(input, indices);
    };
    Writer code;
    Expression value = Expression::named(code.claim("value"), Type::Real);
    Layer& layer = *builder.layer;
    if (layer.kind == Layer::Kind::Product && builder.in.has(2) && !layer.bias)
        value = value + read(2);
    const Expression result = applyParts(code, fused, results, {castTo(code, value, results[0].type)}, read);
    layer.epilogue = {code.take(), result};
}

std::string kernelName(const Fused& fused)
{
    constexpr size_t mostNamed = 4;
    const std::span parts = std::span(fused.parts()).first(std::min(fused.parts().size(), mostNamed));
    return join(parts, "_", [](const Fused::Part& part) { return std::string(part.op.name()); });
}

/// Lists values that follow from the open sizes, whatever the nodes that the model computes them with.
Kernel kernelOfSizes(const Shape& sizes, Type type)
{
    const Expression index = Expression::named("i");
    Expression picked = 0;
    for (size_t i = sizes.size(); i-- > 0;) {
        if (sizes[i].isNumber() && (sizes[i].number() < INT32_MIN || sizes[i].number() > INT32_MAX))
            fail("It has an integer that needs more than 32 bits.");
        picked = i + 1 == sizes.size() ? sizes[i] : select(equal(index, static_cast<int64_t>(i)), sizes[i], picked);
    }
    return {
        .name = "sizes", .type = type, .loops = {{"i", std::ssize(sizes)}}, .element = {{}, converted(picked, type)}};
}

} // namespace

NodeKernel kernelOf(const Graph& graph, const Node& node, size_t output, bool canScatter)
{
    if (const MaybeShape sizes = sizesIn(graph, node.output(output)))
        return {kernelOfSizes(*sizes, storageOf(graph.info(node.output(output)).type))};
    requireExportable(graph, node);
    const Fused fused = Fused::of(node);
    const Operands in = graph.operands(node);
    TensorInfos results = fused.partResults(in);
    results.back() = graph.info(node.output(output));

    KernelBuilder builder(graph, node, fused.headOperands(in), output, results[0].type, canScatter);
    Indices values;
    if (!fused.isElementwise()) {
        builder.requireEqual(results[0].shape.value_or(Shape()), builder.dims);
        const Expression element = headElement(builder, fused.head());
        const bool onlyMoves = fused.head().signature().category == Category::Data && !fused.head().is<ops::Resize>() &&
                               !fused.head().is<ops::ColumnsToImage>();
        values.push_back(onlyMoves ? converted(element, builder.type) : castTo(builder, element, results[0].type));
    }
    const Expression result = applyParts(builder, fused, results, values,
                                         [&](size_t input) { return builder.stretched(input, builder.index); });
    Kernel& kernel = builder.kernel;
    kernel.name = kernelName(fused) + (output > 0 && fused.head().name() != "split" ? "_indices" : "");
    kernel.type = result.type();
    kernel.element = {builder.take(), result};
    if (noteOf(node, mergedLoopsNote) != nullptr)
        mergeLoops(kernel);

    const auto isEmpty = [](const Layer::View& view) { return product(view.dims) == 0; };
    if (builder.layer && builder.type == Type::Real && !isEmpty(builder.layer->data))
        addEpilogue(builder, fused, results);
    else
        builder.layer.reset();
    return {std::move(kernel), std::move(builder.layer)};
}

} // namespace axiscope::code
