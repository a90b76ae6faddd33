#include "core/compare/evidence/probing.h"

#include "core/compare/evidence/bounds.h"
#include "core/compare/evidence/paired_trial.h"
#include "core/compare/evidence/sameness.h"
#include "core/composites/quantization.h"
#include "core/ops/all.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::compare {
namespace {

constexpr int64_t probeBudgetBytes = 192'000'000;
/// No model overflows up to this magnitude, and no score comes near a mask.
constexpr double moderate = 8;

/// What a part's nodes call for, in either model.
struct PartTraits {
    bool isLinear = true;
    bool hasSoftmax = false;
    /// A result jumps where a value passes a threshold or another value.
    bool decides = false;
    double coarseness = 0;
    std::set<double> thresholds;

    void add(Side& side, const Node& node)
    {
        const bool hasOneOperand = side.compared.liveInputs(node).size() == 1;
        const Category category = node.op.signature().category;
        isLinear = isLinear &&
                   (category == Category::Shape || category == Category::Data ||
                    isOneOf(node.op.name(),
                            {"add", "sub", "neg", "batch_norm", "average_pool", "global_average_pool", "reduce_mean",
                             "reduce_sum", "conv", "deconv", "matmul", "einsum", "tensordot", "mul", "dequantize"}) ||
                    (node.op.name() == "div" && hasOneOperand && side.compared.isLive(node.input(0))));
        coarseness = std::max(coarseness, side.compared.coarsenessOf(node));
        hasSoftmax = hasSoftmax || node.op.is<ops::Softmax>();
        const bool compares = isOneOf(node.op.name(), {"less", "less_equal", "greater", "greater_equal"});
        if ((compares && isFloat(side.graph().info(node.input(0)).type)) ||
            isOneOf(node.op.name(), {"arg_max", "arg_min", "top_k", "non_max_suppression", "thresholded_relu", "sign"}))
            decides = true;
        for (const VariableId input : node.inputs) {
            if (input != VariableId::None && side.compared.isFixed(input) && side.graph().info(input).count() == 1 &&
                (compares || isOneOf(node.op.name(), {"clip", "min", "max"})))
                thresholds.insert(std::abs(side.execution.valueOf(input).reals().front()));
        }
    }
};

/// The range, moved and narrowed to lie within the bounds.
Interval within(const Interval& range, const Interval& bounds)
{
    const double width = range.highest - range.lowest;
    if (range.highest <= bounds.lowest)
        return {bounds.lowest, std::min(bounds.lowest + width, bounds.highest)};
    if (range.lowest >= bounds.highest)
        return {std::max(bounds.highest - width, bounds.lowest), bounds.highest};
    return {std::max(range.lowest, bounds.lowest), std::min(range.highest, bounds.highest)};
}

/// The probes of one part.
class PartProbe {
public:
    PartProbe(const ModelPair& pair, const Feed& feed, ValueMatcher& matcher, const Partition& partition, Part part,
              double rounding, bool keepsMagnitudes)
        : pair_(pair), feed_(feed), a_(matcher.a()), b_(matcher.b()), part_(std::move(part))
    {
        for (const NodeId id : part_.nodesA)
            traits_.add(a_, a_.graph().node(id));
        for (const NodeId id : part_.nodesB)
            traits_.add(b_, b_.graph().node(id));
        // A linear part is the same at any magnitude, and values of one sign would hide the order of its weights.
        keepsMagnitudes_ = keepsMagnitudes && !traits_.isLinear;
        trial_.observe = [this](Values values) { return observe(std::move(values)); };
        trial_.rounding = rounding;
        trial_.tolerance = std::max({10 * rounding, 2 * traits_.coarseness, 4 * part_.end.partner.error,
                                     4 * pair.options.tolerance.value_or(0)});
        for (const VariableId start : part_.starts) {
            const Tensor value = usual_[start] = a_.execution.valueOf(start);
            if (!partition.isContinuous(start))
                continue;
            trial_.reals.push_back(start);
            bounds_[start] = keepsMagnitudes_ ? finiteRangeOf(value) : boundsOf(a_, start);
            count_ += value.count();
        }
    }
    PartProbe(const PartProbe&) = delete;
    PartProbe& operator=(const PartProbe&) = delete;

    std::optional<Doubt> run()
    {
        note(a_.execution.valueOf(part_.end.partner.variable));
        noteBranches(a_, part_.nodesA, a_.execution);
        noteBranches(b_, part_.nodesB, b_.execution);
        if (std::optional<Doubt> doubt = tryMagnitudes(); doubt || (doubt = tryPages()))
            return doubt;
        if (!hasVaried_)
            return doubtThat("gave only zeros, NaN or a saturated result on all values that were tried");
        for (const auto& [node, taken] : branches_) {
            if (taken.size() < 2)
                return doubtThat(fmt::format("has a branch that no value took, at {} in {}",
                                             quote(node.first->nameOf(node.second)),
                                             node.first == &pair_.a ? "A" : "B"));
        }
        return std::nullopt;
    }

private:
    /// Runs the `nodes` on the `starts`. All else, such as weights, is as in the matcher's run.
    Execution executionOf(Side& side, const std::vector<NodeId>& nodes, Values starts) const
    {
        const auto supply = [&side, &nodes, starts = std::move(starts)](VariableId id) {
            if (const auto start = starts.find(id); start != starts.end())
                return start->second;
            const bool isComputed = side.compared.isLive(id)
                                        ? starts.contains(side.compared.rootOf(id)) ||
                                              std::ranges::count(nodes, side.graph().variable(id).producer) > 0
                                        : !side.compared.isFixed(id);
            return isComputed ? Tensor() : side.execution.valueOf(id);
        };
        return {side.graph(), supply, pair_.progress, {}, probeBudgetBytes};
    }

    void noteBranches(const Side& side, const std::vector<NodeId>& nodes, Execution& execution)
    {
        for (const NodeId id : nodes) {
            const Node& node = side.graph().node(id);
            if (!node.op.is<ops::If>() || !side.compared.isLive(node.input(0)))
                continue;
            if (const Tensor condition = execution.tryValueOf(node.input(0)); condition.count() == 1)
                branches_[{&side.compared, id}].insert(condition.integers().front() != 0);
        }
    }

    Observation observe(Values values)
    {
        Execution first = executionOf(a_, part_.nodesA, values);
        Values startsOfB;
        for (const Joint& start : part_.startsInB) {
            const Tensor value = start.partner.alignment.apply(first.valueOf(start.partner.variable));
            startsOfB[start.inB] = inTypeOf(value, b_.graph().info(start.inB).type);
        }
        Execution second = executionOf(b_, part_.nodesB, std::move(startsOfB));
        Tensor expected = first.tryValueOf(part_.end.partner.variable);
        note(expected);
        if (expected.isPresent() && expected.count() == elementCount(part_.end.partner.alignment.dims))
            expected = part_.end.partner.alignment.apply(expected);
        Observation seen{std::move(values), {expected}, {second.tryValueOf(part_.end.inB)}};
        noteBranches(a_, part_.nodesA, first);
        noteBranches(b_, part_.nodesB, second);
        return seen;
    }

    void note(const Tensor& result)
    {
        if (hasVaried_ || !result.isPresent())
            return;
        // A part that reads nothing but sizes has only one result.
        hasVaried_ = part_.starts.empty() || (firstResult_.isPresent() && (contrastOf(firstResult_, result) > 0 ||
                                                                           (isFlat(firstResult_) && !isFlat(result))));
        if (!firstResult_.isPresent())
            firstResult_ = result;
    }

    std::vector<Interval> ranges() const
    {
        constexpr int64_t manyValues = 20'000;
        const auto around = [](double size) { return Interval{-size, size}; };
        const bool isCoarse = trial_.tolerance > 0.01;
        if (keepsMagnitudes_) {
            Interval all = bounds_.begin()->second;
            for (const auto& entry : bounds_)
                all = hull(all, entry.second);
            return {all};
        }
        if (traits_.isLinear) {
            const double size = fingerprintOf(usual_.at(trial_.reals.front())).scale;
            return {around(size > 0 ? 2 * size : 1)};
        }
        if (isCoarse)
            return {around(moderate), around(1)};
        std::vector<Interval> all{around(moderate), around(0.003)};
        if (count_ < manyValues || traits_.decides || !hasVaried_)
            all.insert(all.end(), {around(1), {0, moderate}, {-moderate, 0}, around(0.05)});
        // Large scores would pass the -10000 by which some models mask, and others don't.
        const bool hasMask = traits_.hasSoftmax && part_.starts.size() > 1;
        if (!hasMask && count_ < manyValues)
            all.insert(all.end(), {around(50), around(1000)});
        else if (!hasMask)
            all.push_back(around(300));
        for (const double threshold : traits_.thresholds) {
            if ((threshold > 1e-8 && threshold < 1e-3) || (threshold > 100 && threshold < 3e4 && !hasMask))
                all.push_back(around(4 * threshold));
        }
        return all;
    }

    std::optional<Doubt> tryMagnitudes()
    {
        constexpr int64_t enoughValues = 256;
        if (trial_.reals.empty())
            return std::nullopt;
        const int64_t repeats =
            std::clamp<int64_t>(enoughValues / std::max<int64_t>(count_, 1), traits_.decides ? 2 : 1, 8);
        uint64_t seed = feed_.draw.seed + 1000;
        for (const Interval& range : ranges()) {
            std::optional<Observation> before;
            for (int64_t i = 0; i < repeats; ++i) {
                Values values = usual_;
                for (const auto& [id, bounds] : bounds_)
                    values[id] = randomReals(values[id].dims(), within(range, bounds), ++seed).cast(values[id].type());
                const Observation seen = observe(std::move(values));
                if (trial_.differs(seen, range.highest <= moderate))
                    return differenceOn(seen, range);
                if (traits_.decides && before && range.highest <= moderate) {
                    if (const auto between = trial_.differenceBetween(*before, seen))
                        return differenceOn(*between, range);
                }
                before = seen;
            }
        }
        return std::nullopt;
    }

    /// Goes through the tables that the model's indices point into, and through several masks.
    std::optional<Doubt> tryPages()
    {
        constexpr int64_t fewPages = 4;
        int64_t pages = 0;
        for (const InputSpace::Input& input : feed_.space->inputs()) {
            if (!usual_.contains(input.id) || input.role.isContinuous() || feed_.settings().contains(input.id))
                continue;
            const Tensor& value = usual_.at(input.id);
            const bool isByRow = input.role.kind == InputRole::Kind::Positions;
            const int64_t perPage = std::max<int64_t>(isByRow ? value.dims().back() : value.count(), 1);
            pages = std::max({pages, fewPages, (input.role.rows + perPage - 1) / perPage});
        }
        const auto layers =
            std::ranges::count_if(part_.nodesB, [&](NodeId id) { return isLayer(b_.graph().node(id).op); });
        const int64_t mostPages = layers == 0 ? 300'000 : 4096 / layers + fewPages;
        Values reals = usual_;
        std::erase_if(reals, [&](const auto& entry) { return !bounds_.contains(entry.first); });
        Values others = feed_.a;
        std::erase_if(others, [&](const auto& entry) { return usual_.contains(entry.first); });
        others.merge(reals);
        others.merge(feed_.settings());
        for (int64_t page = 0; page < std::min(pages, mostPages); ++page) {
            Values values =
                feed_.space->completed(others, feed_.extents, {.seed = static_cast<uint64_t>(page) * 16, .page = page});
            std::erase_if(values, [&](const auto& entry) { return !usual_.contains(entry.first); });
            for (auto& [id, value] : values)
                value = value.dims() == usual_.at(id).dims() ? value : usual_.at(id);
            const Observation seen = observe(std::move(values));
            if (trial_.differs(seen))
                return differenceOn(seen, {});
        }
        return pages > mostPages ? std::optional(doubtThat("has a table with more rows than could be tried"))
                                 : std::nullopt;
    }

    Doubt differenceOn(const Observation& seen, const Interval& range) const
    {
        const std::string values =
            range == Interval() ? "some indices" : fmt::format("values from {:g} to {:g}", range.lowest, range.highest);
        Doubt doubt = doubtThat(fmt::format(
            "differs from A's when it is run alone on {}, but no input was found that shows this at an output",
            values));
        doubt.values = seen.values;
        doubt.range = range;
        return doubt;
    }

    Doubt doubtThat(const std::string& predicate) const
    {
        const bool isInB = !part_.nodesB.empty();
        const ComparedModel& model = isInB ? pair_.b : pair_.a;
        const std::vector<NodeId>& nodes = isInB ? part_.nodesB : part_.nodesA;
        const std::string first = quote(model.nameOf(nodes.front()));
        const std::string last = quote(model.nameOf(nodes.back()));
        const std::string place = first == last ? "at " + first : fmt::format("from {} to {}", first, last);
        return {part_, {}, {}, fmt::format("The part of B {}{} {}.", place, isInB ? "" : " in A", predicate)};
    }

    const ModelPair& pair_;
    const Feed& feed_;
    Side& a_;
    Side& b_;
    Part part_;
    bool keepsMagnitudes_ = false;
    PartTraits traits_;
    PairedTrial trial_;
    /// The starts' values in the matcher's run, and the bounds of those that are reals.
    Values usual_;
    std::map<VariableId, Interval> bounds_;
    int64_t count_ = 0;
    Tensor firstResult_;
    bool hasVaried_ = false;
    std::map<std::pair<const ComparedModel*, NodeId>, std::set<bool>> branches_;
};

class PartTester {
public:
    PartTester(const ModelPair& pair, const Feed& feed, ValueMatcher& matcher)
        : pair_(pair),
          feed_(feed),
          matcher_(matcher),
          partition_(matcher, pair.pairing.inputs, feed.reals()),
          parts_(partition_.parts()),
          rounding_(roundingIn(pair)),
          keepsMagnitudes_(areMagnitudesFixed(pair, feed))
    {
    }

    PartTests run()
    {
        constexpr size_t mostDoubts = 6;
        PartTests tests{.keepsMagnitudes = keepsMagnitudes_};
        for (const Part& part : parts_) {
            pair_.progress.report(static_cast<size_t>(&part - parts_.data()), parts_.size());
            if (isSameInBoth(part, matcher_)) {
                ++tests.same;
                continue;
            }
            std::optional<Doubt> doubt = probe(part);
            if (!doubt || agreesWithMore(part, {}, 2))
                ++tests.probed;
            else
                tests.doubts.push_back(std::move(*doubt));
            if (tests.doubts.size() == mostDoubts)
                break;
        }
        return tests;
    }

private:
    std::optional<Doubt> probe(const Part& part) const
    {
        return PartProbe(pair_, feed_, matcher_, partition_, part, rounding_, keepsMagnitudes_).run();
    }

    /// Adds those of the part's starts that are computed from values which the part has too. False if there are none.
    bool passDependentStarts(const Part& part, std::set<VariableId>& passed) const
    {
        std::set<VariableId> held(part.starts.begin(), part.starts.end());
        for (const NodeId id : part.nodesB) {
            if (const VariableId inA = matcher_.stateOf(pair_.b.graph().node(id).output()).partner.variable;
                inA != VariableId::None)
                held.insert(pair_.a.rootOf(inA));
        }
        const auto has = [&](const Part& one, const auto& counts) {
            return std::ranges::any_of(one.nodesB, [&](NodeId id) { return counts(pair_.b.graph().node(id).op); });
        };
        const auto isSoftmax = [](const Operator& op) { return op.name() == "softmax"; };
        // A softmax's scores and weights hold its mask, which a later step may read again.
        const auto holdsMask = [&](const Part& earlier) {
            return !has(earlier, isLayer) && (has(earlier, isSoftmax) || has(part, isSoftmax));
        };
        const size_t count = passed.size();
        for (const Part& earlier : parts_) {
            const VariableId start = pair_.a.rootOf(earlier.end.partner.variable);
            if (std::ranges::count(part.starts, start) > 0 &&
                (std::ranges::any_of(earlier.starts, [&](VariableId id) { return held.contains(id); }) ||
                 holdsMask(earlier)))
                passed.insert(start);
        }
        return passed.size() > count;
    }

    /// A part may differ alone, and yet be right. Its starts may depend on each other, as a tensor and its mean do. Or
    /// its end matched by chance, and the parts after it make up for the difference.
    bool agreesWithMore(const Part& part, std::set<VariableId> passed, int partsAhead) const
    {
        constexpr int mostRounds = 3;
        Part wider = part;
        for (int round = 0; round < mostRounds && passDependentStarts(wider, passed); ++round) {
            if (wider = partition_.partTo(part.end, passed); !probe(wider))
                return true;
        }
        if (partsAhead == 0 || matcher_.goalAt(part.end.inB) != nullptr)
            return false;
        const VariableId end = pair_.a.rootOf(part.end.partner.variable);
        passed.insert(end);
        return std::ranges::all_of(parts_, [&](const Part& next) {
            if (std::ranges::count(next.starts, end) == 0)
                return true;
            const Part both = partition_.partTo(next.end, passed);
            return !probe(both) || agreesWithMore(both, passed, partsAhead - 1);
        });
    }

    const ModelPair& pair_;
    const Feed& feed_;
    ValueMatcher& matcher_;
    Partition partition_;
    std::vector<Part> parts_;
    double rounding_;
    bool keepsMagnitudes_;
};

} // namespace

bool areMagnitudesFixed(const ModelPair& pair, const Feed& feed)
{
    const auto isCalibrated = [](const ComparedModel& model) {
        return std::ranges::any_of(model.steps(), [&](NodeId id) {
            const Node& node = model.graph().node(id);
            return node.op.is<ops::Quantize>() && !dequantizes(&node) && model.isFixed(node.input(1));
        });
    };
    return feed.hasGivenReals() || isCalibrated(pair.a.asGiven()) || isCalibrated(pair.b.asGiven());
}

double roundingIn(const ModelPair& pair)
{
    double rounding = roundingOf(ElementType::Float32);
    for (const ComparedModel* model : {&pair.a, &pair.b}) {
        for (const NodeId id : model->steps()) {
            for (const VariableId output : model->liveOutputs(model->graph().node(id)))
                rounding = std::max(rounding, roundingOf(model->graph().info(output).type));
        }
    }
    return rounding;
}

PartTests testParts(const ModelPair& pair, const Feed& feed, ValueMatcher& matcher)
{
    return PartTester(pair, feed, matcher).run();
}

} // namespace axiscope::compare
