#include "core/compare/hypotheses/tracing.h"

#include "core/ops/binary.h"
#include "core/ops/elementwise.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"

namespace axiscope::compare {
namespace {

using Departures = std::vector<Departure>;

bool areWithin(const Tensor& expected, const Tensor& actual, double tolerance)
{
    return expected.isPresent() && actual.isPresent() && expected.dims() == actual.dims() &&
           relativeError(expected, actual) <= (isFloat(actual.type()) ? tolerance : 0);
}

/// It changes the type, or axes of extent 1, in which exporters differ all the time.
bool onlyRelabels(const NodeSite& site, const Dims& result)
{
    return (site.op().is<ops::Cast>() || isLayout(site.op())) && !site.op().is<ops::Transpose>() &&
           withoutUnitAxes(site.value(0).dims()) == withoutUnitAxes(result);
}

std::optional<NodeSite> siteBefore(Side& side, VariableId variable)
{
    const Node* node = side.graph().producer(variable);
    if (node == nullptr || !node->bodies.empty() || side.execution.changes().contains(node->id))
        return std::nullopt;
    return side.siteOf(node->id);
}

class Tracer {
public:
    Tracer(ValueMatcher& matcher, double tolerance) : matcher_(matcher), tolerance_(tolerance) {}

    Departures before(const Departure& at)
    {
        if (--room_ < 0 || (at.reader != NodeId::None && !concernsAllReaders(matcher_, at)) ||
            matcher_.stateOf(at.inB).isReplaced)
            return {};
        const auto b = siteBefore(matcher_.b(), at.inB);
        const auto a = siteBefore(matcher_.a(), at.partner.variable);
        if (a && b && a->op().name() == b->op().name()) {
            if (const Departures operands = wrongOperands(at, *a, *b); !operands.empty())
                return beforeEach(operands);
        }
        const Tensor wanted = matcher_.reference().valueOf(at.partner);
        if (b && onlyRelabels(*b, wanted.dims())) {
            Departure earlier{b->node->input(0), at.partner, b->node->id};
            earlier.partner.alignment.dims = b->value(0).dims();
            if (cure(at, *b, {earlier}))
                return before(earlier);
        }
        if (a && onlyRelabels(*a, wanted.dims()) && std::ranges::is_sorted(at.partner.alignment.from)) {
            Departure earlier = at;
            earlier.partner = {a->node->input(0), Alignment::reshaping(wanted.dims())};
            if (areWithin(wanted, matcher_.reference().valueOf(earlier.partner), tolerance_))
                return before(earlier);
        }
        return {};
    }

private:
    /// Where many operands differ, the two models have different formulas, and are better shown whole.
    Departures beforeEach(const Departures& operands)
    {
        constexpr size_t most = 3;
        Departures all;
        for (const Departure& operand : operands) {
            const Departures earlier = before(operand);
            for (const Departure& one : earlier.empty() ? Departures{operand} : earlier) {
                const auto isSame = [&](const Departure& known) {
                    return known.inB == one.inB && known.partner.variable == one.partner.variable &&
                           (known.reader == one.reader || concernsAllReaders(matcher_, one));
                };
                if (std::ranges::none_of(all, isSame))
                    all.push_back(one);
            }
        }
        return all.size() > most ? Departures() : all;
    }

    bool cure(const Departure& at, const NodeSite& b, const Departures& operands)
    {
        std::vector<Tensor> values = b.values;
        const auto result = static_cast<size_t>(std::ranges::find(b.node->outputs, at.inB) - b.node->outputs.begin());
        try {
            for (const Departure& one : operands)
                values[one.operand] = matcher_.reference().valueOf(one.partner).cast(values[one.operand].type());
            return areWithin(matcher_.reference().valueOf(at.partner),
                             b.op().evaluate(values, b.node->outputs.size(), matcher_.progress())[result], tolerance_);
        } catch (const Diagnostic&) {
            return false;
        }
    }

    Departures differingOperands(const NodeSite& a, const NodeSite& b, bool swaps, bool aligns)
    {
        Departures operands;
        for (size_t i = 0; i < b.values.size(); ++i) {
            const size_t other = swaps ? 1 - i : i;
            const Tensor& given = a.value(other);
            if (!given.isPresent() || !b.values[i].isPresent())
                continue;
            const VariableLink link{a.node->input(other), b.node->input(i), {}};
            const Partner asItIs{link.inA, Alignment::reshaping(given.dims())};
            const Partner partner = aligns ? matcher_.partnerFor(link, b.values[i].dims()).value_or(asItIs) : asItIs;
            if (!areWithin(matcher_.reference().valueOf(partner), b.values[i], 1e-6))
                operands.push_back({link.inB, partner, b.node->id, i});
        }
        return operands;
    }

    /// The fewest of A's operands with which B's node gives A's result. Of two ways, the one that needs fewer.
    Departures wrongOperands(const Departure& at, const NodeSite& a, const NodeSite& b)
    {
        Departures best;
        for (const auto& [swaps, aligns] : {std::pair(false, true), {false, false}, {true, true}}) {
            if (best.size() == 1 || (swaps && !b.op().is<ops::Binary>()))
                break;
            Departures operands = differingOperands(a, b, swaps, aligns);
            // In another format, the weights and the axes are right in a layout of their own.
            if (!cure(at, b, operands))
                std::erase_if(operands, [&](const Departure& one) { return !matcher_.b().compared.isLive(one.inB); });
            if (operands.empty() || !cure(at, b, operands))
                continue;
            for (size_t i = operands.size(); i-- > 0;) {
                Departures fewer = operands;
                fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
                if (cure(at, b, fewer))
                    operands = std::move(fewer);
            }
            if (best.empty() || operands.size() < best.size())
                best = std::move(operands);
        }
        return best;
    }

    ValueMatcher& matcher_;
    double tolerance_;
    int room_ = 300;
};

size_t readersOfValues(const Graph& graph, VariableId variable)
{
    std::set<NodeId> readers(graph.readers(variable).begin(), graph.readers(variable).end());
    std::erase_if(readers, [&](NodeId id) { return graph.node(id).op.is<ops::ShapeOf>(); });
    return readers.size() + (graph.isOutput(variable) ? 1 : 0);
}

} // namespace

std::vector<Departure> traced(ValueMatcher& matcher, const Departure& start)
{
    return Tracer(matcher, std::max(matcher.toleranceAt(start.inB), roundingOf(ElementType::Float32))).before(start);
}

bool concernsAllReaders(ValueMatcher& matcher, const Departure& departure)
{
    const Side& b = matcher.b();
    if (b.graph().producer(departure.inB) == nullptr)
        return false;
    return departure.reader == NodeId::None ||
           (b.compared.isLive(departure.inB) && !matcher.isMatched(departure.inB)) ||
           readersOfValues(b.graph(), departure.inB) <=
               std::max<size_t>(readersOfValues(matcher.a().graph(), departure.partner.variable), 1);
}

} // namespace axiscope::compare
