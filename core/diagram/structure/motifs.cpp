#include "core/diagram/structure/motifs.h"

#include "core/composites/attention.h"
#include "core/diagram/structure/titles.h"
#include "core/ops/all.h"
#include "core/passes/rules/arrangement.h"
#include "core/passes/rules/attention_path.h"
#include "core/passes/rules/deviation.h"
#include "core/passes/rules/rules.h"

namespace axiscope {
namespace {

using passes::computes;
using passes::shapeOf;
using UnaryFunction = ops::Unary::Function;
using BinaryFunction = ops::Binary::Function;

/// Also what ends a walk around a cycle.
constexpr size_t longestWalk = 64;

class MotifFinder {
public:
    MotifFinder(DataFlow& flow, Progress progress) : flow_(flow), graph_(flow.graph()), progress_(std::move(progress))
    {
    }

    std::vector<Motif> find() &&
    {
        tryOnData([&](const Node& node) { findAttention(node); });
        hasAttention_ = !motifs_.empty();
        if (hasAttention_)
            flow_.setAside(masks_);
        for (size_t i = 0; i < motifs_.size(); ++i)
            motifs_[i].hasOtherKeys = areUnrelated(scorers_[i]->input(0), scorers_[i]->input(1));
        tryOnData([&](const Node& node) {
            if (computes(&node, UnaryFunction::Sqrt) || computes(&node, BinaryFunction::Pow))
                findNormalization(node);
            else if (computes(&node, UnaryFunction::Sigmoid))
                findSwish(node);
            else if (computes(&node, UnaryFunction::Erf) || computes(&node, UnaryFunction::Tanh) ||
                     computes(&node, UnaryFunction::HardSigmoid) || node.op.is<ops::Clip>())
                findActivation(node);
            else if (node.op.is<ops::Transpose>())
                findShuffle(node);
            else if (hasAttention_ && (computes(&node, BinaryFunction::Add) || node.op.is<ops::Concat>()))
                findPositions(node);
        });
        return std::move(motifs_);
    }

private:
    void tryOnData(const std::function<void(const Node&)>& attempt) const
    {
        for (const Node* node : flow_.nodes()) {
            progress_.check();
            try {
                if (flow_.isData(node->output()) && !node->problem)
                    attempt(*node);
            } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
                // A recogniser throws to say why the nodes are not what it looks for.
            }
        }
    }

    /// Not counting those that only measure it.
    const Node* onlyReaderOf(const Node& node) const
    {
        const Node* found = nullptr;
        for (const NodeId id : graph_.readers(node.output())) {
            const Node& reader = graph_.node(id);
            if (!reader.op.is<ops::ShapeOf>() && std::exchange(found, &reader) != nullptr)
                return nullptr;
        }
        return found;
    }

    void add(Gist gist, const Node& anchor, const Patch& patch)
    {
        Motif& motif = motifs_.emplace_back(std::move(gist), std::vector{&anchor});
        for (const NodeId id : patch.absorbed())
            motif.nodes.push_back(&graph_.node(id));
    }

    static std::string headsOf(const Extent& heads, const Extent& size, int64_t groups)
    {
        if (!heads.shown().isNumber())
            return size.shown().isNumber() ? "head size " + size.toString() : "";
        const int64_t count = heads.shown().number();
        return fmt::format("{} head{}", count, count == 1 ? "" : "s") +
               (size.shown().isNumber() ? " of " + size.toString() : "") +
               (groups > 1 ? fmt::format(", {} for keys and values", count / groups) : "");
    }

    /// How often each head is repeated. Along another axis, repeats are something else, such as beams.
    int64_t repeatsOf(VariableId operand, std::ptrdiff_t axisOfHeads) const
    {
        const auto arrangement = passes::Arrangement::of(graph_, operand, {.scaling = true, .repeating = true});
        return std::cmp_equal(arrangement.repeatedAxis, axisOfHeads) ? arrangement.repeats : 1;
    }

    /// The nearest data that an operand of attention is computed from, through at most one layer with weights.
    std::set<VariableId> ancestorsOf(VariableId operand) const
    {
        std::set<VariableId> reached{operand};
        std::vector<std::pair<VariableId, bool>> rim{{operand, false}};
        for (size_t next = 0; next < rim.size() && next < longestWalk; ++next) {
            const auto [variable, isProjected] = rim[next];
            const Node* node = graph_.producer(variable);
            const bool projects = node != nullptr && flow_.isWeighted(*node);
            if (node == nullptr || (projects && isProjected))
                continue;
            for (const VariableId input : node->inputs) {
                if (flow_.isData(input) && reached.insert(input).second)
                    rim.emplace_back(input, projects || isProjected);
            }
        }
        return reached;
    }

    bool areUnrelated(VariableId query, VariableId key) const
    {
        const std::set<VariableId> ofQuery = ancestorsOf(query);
        return std::ranges::none_of(ancestorsOf(key), [&](VariableId id) { return ofQuery.contains(id); });
    }

    /// Adds the nodes by which a variable follows from the motif's, as a test for NaN does. False if it doesn't.
    bool takeHelpers(VariableId variable, int depth, Motif& motif) const
    {
        const Node* node = graph_.producer(variable);
        if (node == nullptr || depth == 0 || !flow_.varies(variable))
            return false;
        if (std::ranges::count(motif.nodes, node) > 0)
            return true;
        bool follows = false;
        for (const VariableId input : node->inputs)
            follows = takeHelpers(input, depth - 1, motif) || follows;
        if (follows)
            motif.nodes.push_back(node);
        return follows;
    }

    void findAttention(const Node& node)
    {
        const auto* whole = node.op.as<composites::Attention>();
        if (whole == nullptr && (!(node.op.is<ops::MatMul>() || node.op.is<ops::Einsum>()) || flow_.isWeighted(node) ||
                                 !passes::isPlain(graph_, node)))
            return;
        Motif motif{{LayerKind::Attention, "Attention"}, {&node}, {""}};
        const Node* scorer = &node;
        const size_t masksBefore = masks_.size();
        if (whole != nullptr) {
            std::copy_if(node.inputs.begin() + 3, node.inputs.end(), std::back_inserter(masks_),
                         [](VariableId id) { return id != VariableId::None; });
            if (passes::isPlain(graph_, node)) {
                const Shape& query = shapeOf(graph_, node.input(0));
                const int heads = whole->stepsFirst ? -2 : -3;
                const int64_t repeats = repeatsOf(node.input(1), std::ssize(shapeOf(graph_, node.input(1))) + heads);
                motif.details = {
                    headsOf(query.size() > 3 ? query.end()[heads] : Extent(), query.back(), whole->groups * repeats)};
            }
        } else if (const auto path = passes::AttentionPath::to(graph_, node)) {
            describe(*path, motif);
            scorer = path->first.node;
        } else {
            return;
        }
        if (whole != nullptr && whole->causal)
            motif.details.emplace_back("causal");
        else if (masks_.size() > masksBefore)
            motif.details.emplace_back("mask or bias");
        scorers_.push_back(scorer);
        motifs_.push_back(std::move(motif));
    }

    void describe(const passes::AttentionPath& path, Motif& motif)
    {
        constexpr int longestHelper = 8;
        const auto roles = passes::AxisRoles::of(graph_, path);
        const Node& first = *path.first.node;
        const Shape& scores = shapeOf(graph_, first.output());
        const Shape& weights = shapeOf(graph_, path.weights());
        const auto depth = std::ranges::find(roles.query, passes::AxisRoles::depth) - roles.query.begin();
        const bool isMoved = !std::ranges::all_of(
            path.steps, [](const auto& step) { return !step.node->op.template is<ops::Transpose>(); });
        // Where the products join the batch with the heads, the softmax may still have them apart.
        const Shape& normalized = shapeOf(graph_, path.softmax().output());
        const Extent heads = weights.size() == 4              ? weights[roles.weights[1]]
                             : scores.size() == 4 && !isMoved ? scores[roles.scores[1]]
                             : normalized.size() == 4         ? normalized[1]
                                                              : Extent();
        const int64_t repeats = roles.weights.size() < 3
                                    ? 1
                                    : repeatsOf(path.value(), std::ranges::find(roles.value, roles.weights.end()[-3]) -
                                                                  roles.value.begin());
        motif.details = {headsOf(heads, shapeOf(graph_, first.input(roles.querySide))[depth], repeats)};
        motif.nodes.push_back(&first);
        if (first.input(2) != VariableId::None)
            masks_.push_back(first.input(2));
        for (const auto& [step, side] : path.steps) {
            const bool combines = step->op.is<ops::Binary>() || step->op.is<ops::Select>();
            for (size_t i = 0; combines && i < step->inputs.size(); ++i) {
                const Shape& shape = shapeOf(graph_, step->input(i));
                if (i != side && !takeHelpers(step->input(i), longestHelper, motif) && !shape.empty() &&
                    shape.back() != Extent(1))
                    masks_.push_back(step->input(i));
            }
            motif.nodes.push_back(step);
        }
    }

    /// Whether the arithmetic after a deviation takes the mean off.
    bool centres(const passes::Deviation& deviation, std::span<const Node* const> after) const
    {
        const auto holdsMean = [&](VariableId id) {
            const Node* producer = graph_.producer(id);
            return id == deviation.mean ||
                   (producer != nullptr && std::ranges::count(producer->inputs, deviation.mean) > 0);
        };
        return std::ranges::any_of(after,
                                   [&](const Node* node) { return std::ranges::any_of(node->inputs, holdsMean); });
    }

    /// A layer norm has weights along the axes that it normalizes, and an instance or group norm along others. Without
    /// weights, only a single axis that no reshape has made tells.
    bool isOverFeatures(const passes::Deviation& deviation, std::span<const Node* const> after) const
    {
        const size_t normalized = shapeOf(graph_, deviation.x).size() - deviation.axis;
        const auto isLong = [](const Extent& extent) { return extent != Extent(1); };
        bool hasWeights = false;
        for (const Node* node : after) {
            for (const VariableId input : node->inputs) {
                if (input == VariableId::None || flow_.varies(input) || !graph_.info(input).shape)
                    continue;
                const Shape& shape = shapeOf(graph_, input);
                const auto axes = static_cast<size_t>(shape.end() - std::ranges::find_if(shape, isLong));
                if (axes > normalized)
                    return false;
                hasWeights = hasWeights || axes > 0;
            }
        }
        const Node* reader = onlyReaderOf(*after.back());
        const bool isRegrouped = passes::producerOf<ops::Reshape>(graph_, deviation.x) != nullptr &&
                                 reader != nullptr && reader->op.is<ops::Reshape>();
        return hasWeights || (normalized == 1 && !isRegrouped);
    }

    /// The deviation, and the arithmetic that divides by it. The rule for the whole would decline at a cast.
    void findNormalization(const Node& root)
    {
        constexpr size_t mostNodes = 24;
        const auto deviation = passes::deviationOf(graph_, root.output());
        if (!deviation)
            return;
        Motif motif{{LayerKind::Norm, "Normalization"}, deviation->nodes};
        std::vector<const Node*>& nodes = motif.nodes;
        bool divides = false;
        for (size_t next = 0; next < nodes.size() && nodes.size() < mostNodes; ++next) {
            for (const NodeId id : graph_.readers(nodes[next]->output())) {
                const Node& reader = graph_.node(id);
                const auto isOwn = [&](VariableId input) {
                    return !flow_.isData(input) || std::ranges::count(nodes, graph_.producer(input)) > 0 ||
                           (input == deviation->x && !computes(&reader, BinaryFunction::Add));
                };
                const bool isShared = divides && graph_.readers(nodes[next]->output()).size() > 1 &&
                                      !passes::computes(&reader, BinaryFunction::Mul);
                if (!passes::isArithmetic(reader) || isShared || std::ranges::count(nodes, &reader) > 0 ||
                    !std::ranges::all_of(reader.inputs, isOwn))
                    continue;
                divides =
                    divides || (flow_.isData(reader.input(0)) && flow_.isData(reader.input(1)) &&
                                (computes(&reader, BinaryFunction::Mul) || computes(&reader, BinaryFunction::Div)));
                nodes.push_back(&reader);
            }
        }
        if (!divides)
            return;
        const auto after = std::span(nodes).subspan(deviation->nodes.size());
        const bool hasMean = deviation->mean != VariableId::None;
        if (isOverFeatures(*deviation, after) && (!hasMean || centres(*deviation, after)))
            motif.gist.word = hasMean ? titles::layerNorm : "RMS norm";
        motifs_.push_back(std::move(motif));
    }

    void findActivation(const Node& gate)
    {
        constexpr int longestTail = 4;
        const Node* node = &gate;
        bool isGated = false;
        for (int step = 0; step < longestTail; ++step) {
            node = onlyReaderOf(*node);
            if (node == nullptr || !passes::isArithmetic(*node) || !passes::isPlain(graph_, *node))
                return;
            isGated = isGated || (computes(node, BinaryFunction::Mul) && flow_.isData(node->input(0)) &&
                                  flow_.isData(node->input(1)));
            if (const auto patch = isGated ? passes::recogniseActivation(graph_, *node).patch : std::nullopt)
                return add(gistOf(flow_, patch->addedNodes().back()), *node, *patch);
        }
    }

    /// The optimizer leaves x · sigmoid(a x) as it is. Roundings may stand between its nodes.
    void findSwish(const Node& gate)
    {
        Motif motif{{LayerKind::Activation, "SiLU"}, {&gate}, {}};
        const auto rounds = [](const Node* node) { return node != nullptr && node->op.is<ops::Quantize>(); };
        const auto unrounded = [&](VariableId id) {
            for (size_t step = 0; step < longestWalk && rounds(graph_.producer(id)); ++step)
                id = graph_.producer(id)->input(0);
            return id;
        };
        const Node* product = onlyReaderOf(gate);
        for (; rounds(product) && motif.nodes.size() < longestWalk; product = onlyReaderOf(*product))
            motif.nodes.push_back(product);
        if (!computes(product, BinaryFunction::Mul))
            return;
        const VariableId x = unrounded(product->input(product->input(0) == motif.nodes.back()->output() ? 1 : 0));
        VariableId argument = unrounded(gate.input(0));
        const Node* scaling = argument == x ? nullptr : passes::plainProducer(graph_, argument);
        if (const auto scaled = scaling != nullptr ? passes::scalingOf(graph_, *scaling) : std::nullopt) {
            argument = unrounded(scaled->first);
            motif.gist.word = "Swish";
            motif.nodes.push_back(scaling);
        }
        motif.nodes.push_back(product);
        if (argument == x)
            motifs_.push_back(std::move(motif));
    }

    void findShuffle(const Node& transpose)
    {
        const Dims& from = transpose.op.as<ops::Transpose>()->from;
        const Node* before = passes::producerOf<ops::Reshape>(graph_, transpose.input(0));
        const Node* after = before != nullptr && from.size() == 5 ? onlyReaderOf(transpose) : nullptr;
        if (after == nullptr || !after->op.is<ops::Reshape>() || !passes::isPlain(graph_, *after))
            return;
        const Shape& whole = shapeOf(graph_, before->input(0));
        const Shape& parted = shapeOf(graph_, before->output());
        const size_t channels = from == Dims{0, 2, 1, 3, 4} ? 1 : 3;
        if ((channels == 1 || from == Dims{0, 1, 2, 4, 3}) && whole.size() == 4 &&
            shapeOf(graph_, after->output()).size() == 4 &&
            whole[channels] == parted[channels] * parted[channels + 1] &&
            shapeOf(graph_, after->output())[channels] == whole[channels])
            motifs_.push_back({{LayerKind::Other, titles::channelShuffle}, {&transpose, before, after}, {}});
    }

    /// Rotary positions, or a table with a row for each position that is added to the tokens.
    void findPositions(const Node& node)
    {
        if (!passes::isPlain(graph_, node))
            return;
        const Node* first = graph_.producer(node.input(0));
        if (flow_.isData(node.input(0)) && flow_.isData(node.input(1))) {
            const bool mayTurn = first != nullptr && (node.op.is<ops::Concat>() ? !first->op.is<ops::Slice>()
                                                                                : computes(first, BinaryFunction::Mul));
            if (const auto patch = mayTurn ? passes::recogniseRotaryEmbedding(graph_, node).patch : std::nullopt)
                add({LayerKind::Formula, titles::rotaryPositions}, node, *patch);
            return;
        }
        if (node.op.is<ops::Concat>())
            return;
        VariableId table = node.input(flow_.isData(node.input(0)) ? 1 : 0);
        const Shape& shape = shapeOf(graph_, table);
        if (shapeOf(graph_, node.output()).size() != 3 || shape.size() < 2 || shape.back() == Extent(1) ||
            shape.end()[-2] == Extent(1) || flow_.useOf(table) == Aside::Mask)
            return;
        // Token types come from a table too, but all from one row.
        const Node* source = graph_.producer(table);
        for (size_t step = 0; source != nullptr && !source->inputs.empty() && !source->op.is<ops::Range>();
             source = graph_.producer(table)) {
            const bool looksUp = source->op.is<ops::Gather>() && isFloat(graph_.info(table).type);
            table = source->input(looksUp ? 1 : 0);
            if (table == VariableId::None || ++step == longestWalk)
                return;
        }
        if ((source != nullptr && source->op.is<ops::Range>()) ||
            (graph_.info(table).value.isPresent() && graph_.info(table).value.count() > 1 &&
             !passes::isFilledWith(graph_, table, 0)))
            motifs_.push_back({{LayerKind::Other, "Add positions"}, {&node}, {}});
    }

    DataFlow& flow_;
    const Graph& graph_;
    Progress progress_;
    std::vector<Motif> motifs_;
    VariableIds masks_;
    /// For each attention, the node that reads its queries and keys.
    std::vector<const Node*> scorers_;
    bool hasAttention_ = false;
};

} // namespace

std::vector<Motif> findMotifs(DataFlow& flow, const Progress& progress)
{
    return MotifFinder(flow, progress).find();
}

} // namespace axiscope
