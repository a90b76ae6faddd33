#include "core/compare/hypotheses/transplant.h"

#include "core/compare/hypotheses/hypothesis.h"
#include "core/ir/traversal.h"
#include "core/ops/elementwise.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"

namespace axiscope::compare {
namespace {

using Steps = std::vector<TrialChange::Step>;

/// More than a block of a transformer is no longer a place that a report could point to.
constexpr size_t mostTransplantedNodes = 400;
constexpr ptrdiff_t mostTransplantedLayers = 10;

/// Turns a value with the extents `given` into one like `wanted`, whose open extents stay open.
void addArrangement(Steps& steps, Dims given, ElementType type, const Alignment& alignment, const TensorInfo& wanted)
{
    if (!std::ranges::is_sorted(alignment.from)) {
        steps.push_back({ops::Transpose{alignment.from}});
        given = permuted(given, alignment.from);
    }
    if (given != alignment.dims) {
        Dims target = alignment.dims;
        for (size_t i = 0; wanted.rank() == target.size() && i < target.size(); ++i) {
            if ((*wanted.shape)[i].isNumber())
                continue;
            if (i < given.size() && given[i] == target[i])
                target[i] = 0;
            else if (std::ranges::count(target, -1) == 0)
                target[i] = -1;
        }
        steps.push_back({ops::Reshape(), {Tensor::list(target)}});
    }
    if (isComputable(wanted.type) && wanted.type != type)
        steps.push_back({ops::Cast{wanted.type}});
}

class Transplanter {
public:
    Transplanter(ValueMatcher& matcher, const Departure& departure, const TrialChanges& changes)
        : matcher_(matcher),
          a_(matcher.a()),
          b_(matcher.b()),
          at_(departure),
          changes_(changes),
          places_(placesInSchedule(b_.graph()))
    {
    }

    std::optional<Transplant> run() &&
    {
        const bool isFixed = a_.compared.isFixed(at_.partner.variable);
        const Node* producer = b_.graph().producer(at_.inB);
        const bool forAll = concernsAllReaders(matcher_, at_) && !(isFixed && at_.reader != NodeId::None);
        if (!forAll && at_.reader == NodeId::None)
            return std::nullopt;
        findTwins(forAll ? producer->id : at_.reader, forAll);
        result_.partA = nodesNeededFor(a_.graph(), {at_.partner.variable}, [&](VariableId id) { return isStart(id); });
        const bool readsItself = std::ranges::count(result_.starts, at_.inB, &Start::second) > 0;
        findPartOfB(readsItself);
        if (!isBounded(a_, result_.partA) || !isBounded(b_, result_.partB))
            return std::nullopt;
        TrialChange::Operand operand = isFixed ? fixedOperand() : computedOperand();
        // The other readers of a variable that A has too go on needing it.
        const bool isRight = matcher_.stateOf(at_.inB).isReplaced && !readsItself && at_.reader != NodeId::None;
        result_.node = forAll && !isRight ? producer->id : at_.reader;
        TrialChange& change = result_.change;
        change = changes_.contains(result_.node) ? changes_.at(result_.node) : b_.execution.changeOf(result_.node);
        if (result_.node == at_.reader)
            change.operands[at_.operand] = std::move(operand);
        else if (readsItself || producer->outputs.size() > 1 || !producer->bodies.empty())
            return followBy(*producer, std::move(operand));
        else
            change = {ops::Identity(), {std::move(operand)}};
        return std::move(result_);
    }

private:
    using Start = std::pair<VariableId, VariableId>;

    static bool isBounded(const Side& side, const std::vector<NodeId>& part)
    {
        const auto countsAsLayer = [&](NodeId id) { return isLayer(side.graph().node(id).op); };
        return part.size() <= mostTransplantedNodes &&
               std::ranges::count_if(part, countsAsLayer) <= mostTransplantedLayers;
    }

    /// Only variables that come before the changed node, so that no cycle can arise.
    void findTwins(NodeId changed, bool includesItself)
    {
        VariableIds candidates = b_.graph().body().inputs;
        for (const NodeId id : b_.compared.steps()) {
            if (places_.at(id) < places_.at(changed))
                std::ranges::copy(b_.compared.liveOutputs(b_.graph().node(id)), std::back_inserter(candidates));
        }
        // The nearest is best: it lies in the same trip of a loop, and behind the quantization of those values.
        std::ranges::reverse(candidates);
        if (includesItself)
            candidates.push_back(at_.inB);
        for (const VariableId id : candidates) {
            const ValueMatcher::State& state = matcher_.stateOf(id);
            if (state.kind == ValueMatcher::State::Matched && state.partner.variable != VariableId::None)
                twins_[a_.compared.rootOf(state.partner.variable)].push_back(id);
        }
    }

    /// Whether B has the values of A's variable, in an arrangement that holds for any size.
    bool isStart(VariableId inA)
    {
        if (operands_.contains(inA))
            return true;
        const auto twins = twins_.find(a_.compared.rootOf(inA));
        const Tensor wanted = twins == twins_.end() ? Tensor() : a_.execution.tryValueOf(inA);
        if (!wanted.isPresent() || !refused_.insert(inA).second)
            return false;
        for (const bool mayMove : {false, true}) {
            for (const VariableId inB : twins->second) {
                const Tensor given = b_.execution.tryValueOf(inB);
                for (const Alignment& alignment : arrangementsOf(given, wanted, mayMove, inA)) {
                    if (relativeError(wanted, alignment.apply(given)) > 1e-2)
                        continue;
                    TrialChange::Operand& operand = operands_[inA] = {inB};
                    addArrangement(operand.steps, given.dims(), given.type(), alignment, a_.graph().info(inA));
                    result_.starts.emplace_back(inA, inB);
                    return true;
                }
            }
        }
        return false;
    }

    std::vector<Alignment> arrangementsOf(const Tensor& given, const Tensor& wanted, bool mayMove, VariableId inA) const
    {
        std::vector<Alignment> all;
        if (!given.isPresent() || (!mayMove && given.dims() != wanted.dims()))
            return all;
        if (!mayMove)
            return {Alignment::reshaping(wanted.dims())};
        for (const auto& list : {usualPermutations(given.rank()), permutationsOf(given.dims())}) {
            for (const Dims& from : list) {
                if (permuted(given.dims(), from) == wanted.dims())
                    all.push_back(Alignment::permuting(given.dims(), from));
            }
        }
        // A's own reshape knows better which extents are open.
        if (a_.compared.rootOf(inA) == inA && withoutUnitAxes(given.dims()) == withoutUnitAxes(wanted.dims()))
            all.push_back(Alignment::reshaping(wanted.dims()));
        return all;
    }

    void findPartOfB(bool readsItself)
    {
        const auto isGiven = [&](VariableId id) {
            return std::ranges::count(result_.starts, id, &Start::second) > 0 || matcher_.stateOf(id).isReplaced ||
                   b_.compared.isLive(id) != b_.compared.isLive(at_.inB);
        };
        if (!readsItself)
            result_.partB = nodesNeededFor(b_.graph(), {at_.inB}, isGiven);
        std::ranges::sort(result_.partB, {}, [&](NodeId id) { return places_.at(id); });
    }

    TrialChange::Operand fixedOperand()
    {
        return {.constant = inTypeOf(matcher_.reference().valueOf(at_.partner), b_.graph().info(at_.inB).type)};
    }

    TrialChange::Operand computedOperand()
    {
        const VariableId inA = at_.partner.variable;
        if (result_.starts.empty())
            fail("B has none of the values that A computes this from.");
        // The value that a step after a node gets first is that node's result.
        std::ranges::stable_partition(result_.starts, [&](const Start& start) { return start.second == at_.inB; });
        TrialChange::Operand operand = operands_.at(result_.starts.front().first);
        if (!result_.partA.empty()) {
            Excerpt excerpt{a_.graph(), {}, inA};
            TrialChange::Step step{ops::Identity()};
            for (const Start& start : result_.starts) {
                if (!excerpt.inputs.empty())
                    step.operands.push_back(operands_.at(start.first));
                excerpt.inputs.push_back(start.first);
            }
            excerpt.source = sourceOf(excerpt);
            step.excerpt = std::make_shared<const Excerpt>(std::move(excerpt));
            operand.steps.push_back(std::move(step));
        }
        const Tensor value = a_.execution.valueOf(inA);
        addArrangement(operand.steps, value.dims(), value.type(), at_.partner.alignment, b_.graph().info(at_.inB));
        return operand;
    }

    std::optional<Graph> sourceOf(const Excerpt& excerpt) const
    {
        const Graph& source = a_.compared.analysis().source;
        const auto isThere = [&](VariableId id) { return source.find(id) != nullptr; };
        return isThere(excerpt.result) && std::ranges::all_of(excerpt.inputs, isThere) ? std::optional(source)
                                                                                       : std::nullopt;
    }

    std::optional<Transplant> followBy(const Node& producer, TrialChange::Operand operand)
    {
        const auto readsResult = [&](const Start& start) { return start.second == at_.inB; };
        if (std::ranges::count_if(result_.starts, readsResult) > 1)
            return std::nullopt;
        Steps steps = operand.steps;
        if (operand.variable != at_.inB) {
            // An excerpt without nodes, which passes on its second input.
            const VariableId passed = at_.partner.variable;
            steps = {{ops::Identity(),
                      {},
                      {std::move(operand)},
                      std::make_shared<const Excerpt>(Excerpt{a_.graph(), {VariableId::None, passed}, passed})}};
        }
        for (TrialChange::Step& step : steps) {
            step.result = static_cast<size_t>(std::ranges::find(producer.outputs, at_.inB) - producer.outputs.begin());
            result_.change.steps.push_back(std::move(step));
        }
        return std::move(result_);
    }

    ValueMatcher& matcher_;
    Side& a_;
    Side& b_;
    const Departure& at_;
    const TrialChanges& changes_;
    std::unordered_map<NodeId, size_t> places_;
    /// By the root in A.
    std::unordered_map<VariableId, VariableIds> twins_;
    std::unordered_map<VariableId, TrialChange::Operand> operands_;
    std::unordered_set<VariableId> refused_;
    Transplant result_{at_};
};

} // namespace

std::optional<Transplant> transplantAt(ValueMatcher& matcher, const Departure& departure, const TrialChanges& changes)
{
    try {
        return Transplanter(matcher, departure, changes).run();
    } catch (const Diagnostic&) {
        return std::nullopt;
    }
}

} // namespace axiscope::compare
