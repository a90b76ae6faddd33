#include "core/ops/elementwise.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/normalization.h"
#include "core/ops/reduce.h"
#include "core/passes/rules/deviation.h"
#include "core/passes/rules/precision.h"
#include "core/passes/rules/rules.h"
#include "core/support/text.h"

#include <cmath>
#include <numbers>

namespace axiscope::passes {
namespace {

using Unary = ops::Unary::Function;
using Nodes = std::vector<const Node*>;

/// How far a coefficient may be off. It is a product of two rounded constants, which models spell with six digits.
double toleranceFor(ElementType type)
{
    return type == ElementType::Float64 ? 1e-14 : std::max(2 * FloatRange::of(type).roundoff, 3e-6);
}

Patch replacing(const Graph& graph, const Node& node, const Nodes& parts, std::string reason)
{
    Patch patch(graph, node, std::move(reason));
    std::set<NodeId> seen{node.id};
    for (const Node* part : parts) {
        if (seen.insert(part->id).second)
            patch.absorb(*part);
    }
    return patch;
}

/// An activation that is `x * (gate * slope + offset)`, where the gate's node reads `argument`.
struct GatedForm {
    Unary function;
    const char* name;
    const char* formula;
    Polynomial argument;
    double slope;
    double offset;
};

std::vector<GatedForm> formsWithGate(const Graph& graph, const Node& gate, VariableId unknown)
{
    const Polynomial x(unknown);
    const auto withMirrorImage = [](GatedForm form) {
        GatedForm mirrored = form;
        mirrored.argument = form.argument * -1;
        mirrored.slope = -form.slope;
        return std::vector{std::move(form), std::move(mirrored)};
    };
    if (computes(&gate, Unary::Erf))
        return withMirrorImage(
            {Unary::Gelu, "GELU", "x (1 + erf(x / √2)) / 2", x * (1 / std::numbers::sqrt2), 0.5, 0.5});
    if (computes(&gate, Unary::Tanh))
        return withMirrorImage({Unary::GeluTanh, "GELU's approximation", "x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2",
                                (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi), 0.5, 0.5});
    GatedForm form{Unary::HardSwish, "hard swish", "x clip(x + 3, 0, 6) / 6", x * (1.0 / 6) + Polynomial(0.5), 1, 0};
    if (computes(&gate, Unary::HardSigmoid)) {
        const ops::Unary& op = *gate.op.as<ops::Unary>();
        form.argument = (form.argument + Polynomial(-op.beta)) * (1 / op.alpha);
        return {form};
    }
    const auto top = scalarOf(graph, gate.input(2));
    if (scalarOf(graph, gate.input(1)) != 0 || !top || !(*top > 0))
        return {};
    form.argument = form.argument * *top;
    form.slope = 1 / *top;
    return {form};
}

bool isGate(const Node* node)
{
    return computes(node, Unary::Erf) || computes(node, Unary::Tanh) || computes(node, Unary::HardSigmoid) ||
           (node != nullptr && node->op.is<ops::Clip>());
}

/// A mean over the last axes, which stay as extents of 1.
struct Mean {
    const Node* node;
    /// The first of them.
    size_t axis;
};

std::optional<Mean> meanOf(const Graph& graph, VariableId variable)
{
    const Node* node = producerOf<ops::Reduce>(graph, variable);
    const auto* op = node == nullptr ? nullptr : node->op.as<ops::Reduce>();
    if (op == nullptr || op->function != ops::Reduce::Function::Mean || !op->keepAxes)
        return std::nullopt;
    const auto positions = op->positions(graph.operands(*node));
    if (!positions || positions->empty())
        return std::nullopt;
    const size_t first = std::ranges::min(*positions);
    if (first + positions->size() != shapeOf(graph, variable).size())
        fail("The mean is not over the last axes, as that of a layer normalization is.");
    return Mean{node, first};
}

/// Finds the `x`, and any mean of it, such that `squares` is the square of their difference.
bool findCentre(const Graph& graph, VariableId squares, Deviation& deviation)
{
    const auto isSquareOf = [&](const Polynomial& base, const VariableIds& unknowns) {
        Nodes nodes;
        const bool matches = Polynomial::of(graph, squares, unknowns, nodes).isCloseTo(base * base, 0);
        if (matches)
            std::ranges::copy(nodes, std::back_inserter(deviation.nodes));
        return matches;
    };
    for (const VariableId source : arithmeticSources(graph, squares, 2)) {
        const auto mean = meanOf(graph, source);
        if (!mean || mean->axis != deviation.axis)
            continue;
        deviation.x = mean->node->input(0);
        if (isSquareOf(Polynomial(deviation.x) + Polynomial(source) * -1, {deviation.x, source})) {
            deviation.mean = source;
            deviation.nodes.push_back(mean->node);
            return true;
        }
    }
    const Node* square = plainProducer(graph, squares);
    deviation.x = square == nullptr ? VariableId::None : square->input(0);
    return square != nullptr && isSquareOf(Polynomial(deviation.x), {deviation.x});
}

/// `coefficient` times the constant that is in `monomial`, if any, stretched over the normalized axes.
Tensor parameterOf(const Graph& graph, const Polynomial::Monomial& monomial, double coefficient, const Dims& dims)
{
    Tensor values = Tensor::scalar(ElementType::Float64, coefficient);
    for (const auto& entry : monomial) {
        if (const Tensor* constant = valueOf(graph, entry.first))
            values = ops::Binary{ops::Binary::Function::Mul}.apply(values, constant->as<double>());
    }
    Dims own = values.dims();
    while (own.size() > dims.size() && own.front() == 1)
        own.erase(own.begin());
    if (own.size() > dims.size())
        fail("The scale or the shift varies along an axis that is not normalized.");
    return kernels::broadcastTo(values.reshaped(own), dims);
}

Proposal asLayerNorm(const Graph& graph, const Node& node, VariableId root, Deviation deviation)
{
    const bool centred = deviation.mean != VariableId::None;
    const Polynomial whole = Polynomial::of(graph, node.output(), {deviation.x, deviation.mean, root}, deviation.nodes);
    const auto leading =
        std::ranges::find_if(whole.terms(), [&](const auto& term) { return term.first.contains(deviation.x); });
    if (leading == whole.terms().end() || shapeOf(graph, deviation.x) != shapeOf(graph, node.output()))
        return {};
    const auto constantsIn = [&](const Polynomial::Monomial& monomial, double coefficient) {
        Polynomial constants(coefficient);
        for (const auto& entry : monomial)
            constants = valueOf(graph, entry.first) != nullptr ? constants * Polynomial(entry.first) : constants;
        return constants;
    };
    const auto shift =
        std::ranges::find_if(whole.terms(), [&](const auto& term) { return !term.first.contains(root); });
    const bool shifts = shift != whole.terms().end();
    const Polynomial scale = constantsIn(leading->first, leading->second);
    const Polynomial normalized =
        (Polynomial(deviation.x) + (centred ? Polynomial(deviation.mean) * -1 : Polynomial())) * deviation.inverse;
    if (!whole.isCloseTo(normalized * scale + (shifts ? constantsIn(shift->first, shift->second) : Polynomial()),
                         1e-12))
        return {};
    // Formats without an RMS normalization spell it out with a scale, and without a shift.
    if (!centred && (shifts || scale.terms().begin()->first.empty()))
        return {};
    const ElementType type = graph.info(node.output()).type;
    if (type != ElementType::Float32)
        return NearMiss{fmt::format("In {}, a normalization's own operator rounds differently.", nameOf(type))};
    const Shape& shape = shapeOf(graph, deviation.x);
    const auto dims = toDims(Shape(shape.begin() + static_cast<std::ptrdiff_t>(deviation.axis), shape.end()));
    if (!dims)
        return NearMiss{"The normalized extents are not numbers."};

    Patch patch = replacing(graph, node, deviation.nodes,
                            centred ? "These nodes compute (x − mean) / √(variance + ε) over the last axes, which is a "
                                      "layer normalization."
                                    : "These nodes compute x / √(mean(x²) + ε) over the last axes, which is an RMS "
                                      "normalization.");
    const auto parameter = [&](const auto& term) {
        const Tensor values = parameterOf(graph, term.first, term.second, *dims);
        requireTermInRange(values, type, "scale or shift");
        return patch.constant(values.cast(type));
    };
    const ops::LayerNorm op{centred, -std::ssize(*dims), deviation.epsilon};
    patch.replace(node.output(),
                  patch.add(op, {deviation.x, parameter(*leading), shifts ? parameter(*shift) : VariableId::None}));
    return patch;
}

} // namespace

std::optional<Deviation> deviationOf(const Graph& graph, VariableId variable)
{
    const Node* root = plainProducer(graph, variable);
    const double power = computes(root, ops::Binary::Function::Pow) ? scalarOf(graph, root->input(1)).value_or(0)
                                                                    : (computes(root, Unary::Sqrt) ? 0.5 : 0);
    const Node* sum = std::abs(power) == 0.5 ? plainProducer(graph, root->input(0)) : nullptr;
    if (!computes(sum, ops::Binary::Function::Add))
        return std::nullopt;
    const size_t side = scalarOf(graph, sum->input(1)) ? 1 : 0;
    const auto epsilon = scalarOf(graph, sum->input(side));
    const auto variance = epsilon ? meanOf(graph, sum->input(1 - side)) : std::nullopt;
    if (!variance)
        return std::nullopt;
    Deviation deviation{
        {root, sum, variance->node}, Polynomial(variable, power > 0 ? -1 : 1), *epsilon, variance->axis};
    return findCentre(graph, variance->node->input(0), deviation) ? std::optional(deviation) : std::nullopt;
}

Proposal recogniseActivation(const Graph& graph, const Node& node)
{
    if (!isArithmetic(node) || !isFloat(graph.info(node.output()).type))
        return {};
    const double tolerance = toleranceFor(graph.info(node.output()).type);
    NearMiss miss;
    for (const VariableId gated : arithmeticSources(graph, node.output(), 4)) {
        const Node* gate = plainProducer(graph, gated);
        if (!isGate(gate))
            continue;
        for (const VariableId x : arithmeticSources(graph, gate->input(0), 4)) {
            Nodes nodes{gate};
            const Polynomial argument = Polynomial::of(graph, gate->input(0), {x}, nodes);
            const Polynomial result = Polynomial::of(graph, node.output(), {x, gated}, nodes);
            for (const GatedForm& form : formsWithGate(graph, *gate, x)) {
                if (!result.isCloseTo(Polynomial(x) * (Polynomial(gated) * form.slope + Polynomial(form.offset)),
                                      tolerance) ||
                    graph.info(x).shape != graph.info(node.output()).shape)
                    continue;
                if (!argument.isCloseTo(form.argument, tolerance)) {
                    miss = {fmt::format("It has the form of {}, {}, but other constants.", form.name, form.formula),
                            gate->id};
                    continue;
                }
                Patch patch = replacing(graph, node, nodes,
                                        fmt::format("These nodes compute {}, which is {}.", form.formula, form.name));
                patch.replace(node.output(), patch.add(ops::Unary{form.function}, {x}));
                return patch;
            }
        }
    }
    return miss;
}

Proposal recogniseLayerNorm(const Graph& graph, const Node& node)
{
    if (!isArithmetic(node) || !isFloat(graph.info(node.output()).type))
        return {};
    for (const VariableId root : arithmeticSources(graph, node.output(), 4)) {
        if (const auto deviation = deviationOf(graph, root)) {
            if (Proposal proposal = asLayerNorm(graph, node, root, *deviation);
                proposal.patch || !proposal.miss.reason.empty())
                return proposal;
        }
    }
    return {};
}

} // namespace axiscope::passes
