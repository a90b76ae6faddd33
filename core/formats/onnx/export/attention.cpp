#include "core/composites/attention.h"

#include "core/builder/heads.h"
#include "core/composites/decompose.h"
#include "core/composites/replacement.h"
#include "core/composites/rotary_embedding.h"
#include "core/formats/onnx/export/writer.h"
#include "core/ops/all.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"

// ONNX's Attention and RotaryEmbedding broadcast less than the composites do, and onnxruntime 1.24 less than ONNX.
namespace axiscope::onnx_format {
namespace {

using passes::agreeWhereKnown;

constexpr int64_t firstOpsetWithAttention = 23;
/// A key with this score or less has the weight 0.
constexpr double negligibleScore = -1e9;

/// The operands are B×H×T×D, or B×T×(H·D) if the heads are counted here. It exists only during export.
struct WrittenAttention {
    static constexpr Signature signature{"written_attention", Category::Layer, "query key value mask?", 1, 0, false};
    double scale = 0;
    double softcap = 0;
    bool causal = false;
    int64_t queryHeads = 0;
    int64_t keyHeads = 0;

    void attributes(AttributeFields& fields)
    {
        fields("scale", scale);
        fields("softcap", softcap);
        fields("causal", causal);
        fields("query_heads", queryHeads);
        fields("key_heads", keyHeads);
    }
    MaybeShape outputShape(const Operands& in) const
    {
        Shape shape = in.shape(0);
        shape.back() = in.shape(2).back() * (keyHeads == 0 ? 1 : queryHeads / keyHeads);
        return shape;
    }
    static Tensor evaluate(const Evaluation& /*call*/) { fail("It has no kernel."); }
};

/// `x` is as the query above, and the angles are B×T×P. It exists only during export.
struct WrittenRotation {
    static constexpr Signature signature{"written_rotation", Category::Layer, "x cos sin", 1, 0, false};
    bool interleaved = false;
    int64_t heads = 0;

    void attributes(AttributeFields& fields)
    {
        fields("interleaved", interleaved);
        fields("heads", heads);
    }
    static MaybeShape outputShape(const Operands& in) { return in[0].shape; }
    static Tensor evaluate(const Evaluation& /*call*/) { fail("It has no kernel."); }
};

bool isPositiveNumber(const Extent& extent)
{
    return extent.isNumber() && extent.number() > 0;
}

/// The variable that `x` was reshaped from, if that has the `wanted` shape.
Term sourceShaped(const Term& x, const Shape& wanted)
{
    const Graph& graph = x.patch().graph();
    const Node* node = passes::plainProducer(graph, x.id());
    const bool fits = passes::onlyRelabels(node) &&
                      std::ranges::equal(passes::shapeOf(graph, node->input(0)), wanted, agreeWhereKnown);
    return fits ? Term(x.patch(), node->input(0)) : Term();
}

/// B×T×H×D as B×T×(H·D).
Term withJoinedHeads(const Term& x)
{
    const Shape& shape = x.shape();
    const Term source = sourceShaped(x, {shape[0], shape[1], shape[2] * shape[3]});
    return source ? source : joinHeads(x, true);
}

Term withLeadingOnes(const Term& x, size_t rank)
{
    return x.unsqueezed(sequence(0, rank - std::min(rank, x.rank())));
}

/// All masks as one, or an absent term if that would give other weights.
Term singleMask(const composites::Attention& op, const Terms& masks, ElementType type)
{
    // A hidden key's score is replaced, but ONNX adds to it. That is the same if the sum absorbs the score. onnxruntime
    // does so with a mask of booleans, which also serves where the score only has to give the weight 0.
    constexpr double absorbing = -1e30;
    Term all;
    for (const Term& mask : masks) {
        if (mask.type() == ElementType::Bool && op.maskedScore > negligibleScore)
            return {};
        if (all && all.type() == ElementType::Bool && mask.type() != ElementType::Bool)
            all = all.choose(all.like(0).cast(type), op.maskedScore);
        if (all && (mask.type() == ElementType::Bool) != (masks[0].type() == ElementType::Bool) &&
            op.maskedScore > absorbing)
            return {};
        all = combinedMasks(all, mask.type() == ElementType::Bool ? mask : mask.cast(type), op.maskedScore);
    }
    // Only -∞ gives NaN for a query that sees no key.
    const bool keepsNaN = std::isinf(op.maskedScore) && op.guard == composites::Attention::Guard::None;
    return keepsNaN && all.type() == ElementType::Bool ? all.choose(all.like(0).cast(type), op.maskedScore) : all;
}

/// Booleans that are false for the queries whose weights the guard sets to 0. Absent if it does so for none.
Term queriesWithKeys(const composites::Attention& op, const Term& mask)
{
    using enum composites::Attention::Guard;
    if (op.guard == None || (op.guard != Hidden && !std::isinf(op.maskedScore) &&
                             (op.guard == Infinite || mask.type() == ElementType::Bool)))
        return {};
    if (mask.type() == ElementType::Bool)
        return anyAlong(mask, {-1}, true);
    return mask.reduced(ops::Reduce::Function::Max, {-1}).binary(ops::Binary::Function::Greater, -HUGE_VAL);
}

/// `steps` is the axis of the queries or the keys.
Extent headCount(const Term& x, int64_t steps)
{
    return x.rank() == 3 ? Extent(1) : x.shape()[3 - steps];
}

/// The mask with a row for each query and a column for each key, or an absent term if its other axes don't fit.
Term stretchedMask(const Term& given, const Terms& in, int64_t steps)
{
    const Term mask = in[0].rank() == 3 && given.rank() == 3 ? given.unsqueezed({1}) : given;
    Shape shape = mask.shape();
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    if ((shape[0] != 1 && !agreeWhereKnown(shape[0], in[0].shape()[0])) ||
        (shape[1] != 1 && (shape[1] != headCount(in[0], steps) || shape[1] != headCount(in[1], steps))))
        return {};
    return agreeWhereKnown(shape[2], in[0].shape()[steps]) && agreeWhereKnown(shape[3], in[1].shape()[steps])
               ? mask
               : mask.then(ops::Expand(), {joined(mask.patch(), {in[0].extent(steps), in[1].extent(steps)})});
}

/// An absent term where ONNX's operator would compute something else, or onnxruntime would refuse it.
Term nativeAttention(const composites::Attention& op, const Terms& in)
{
    const ElementType type = in[0].type();
    const size_t rank = in[0].rank();
    if ((type != ElementType::Float32 && type != ElementType::Float16) || op.scale < 0 || op.softcap < 0 ||
        (rank != 4 && (rank != 3 || op.stepsFirst || op.groups != 1)) || in[1].rank() != rank || in[2].rank() != rank)
        return {};
    const int64_t steps = op.stepsFirst ? 1 : std::ssize(in[0].shape()) - 2;
    const auto fits = [&](const Term& x) {
        return agreeWhereKnown(x.shape()[0], in[0].shape()[0]) && headCount(x, steps) == headCount(in[1], steps) &&
               isPositiveNumber(x.shape().back());
    };
    const Extent heads = headCount(in[0], steps);
    const Extent keyHeads = headCount(in[1], steps);
    if (!fits(in[1]) || !fits(in[2]) || !isPositiveNumber(heads) || !isPositiveNumber(keyHeads) ||
        (heads != keyHeads * op.groups && keyHeads != 1))
        return {};

    // onnxruntime lets a lone query see all keys in spite of is_causal.
    const Extent& queries = in[0].shape()[steps];
    const Extent& keys = in[1].shape()[steps];
    WrittenAttention written{op.scale, op.softcap};
    written.causal = op.causal && !in[3] && !in[4] && op.maskedScore <= negligibleScore &&
                     (queries.isAtLeast(2) || agreeWhereKnown(queries, keys));
    const Terms masks = written.causal ? Terms() : op.masks(in);
    // Releases disagree on whether the cap or the mask comes first.
    if (op.softcap != 0 && (op.causal || !masks.empty()))
        return {};
    Term mask;
    Term hasKeys;
    if (!masks.empty()) {
        mask = singleMask(op, masks, type);
        if (!mask || mask.rank() > rank ||
            (op.guard == composites::Attention::Guard::Hidden && mask.type() != ElementType::Bool))
            return {};
        mask = withLeadingOnes(mask, 2);
        hasKeys = in[3] || in[4] ? queriesWithKeys(op, mask) : Term();
        mask = stretchedMask(mask, in, steps);
        if (!mask)
            return {};
    }

    if (steps == 1) {
        written.queryHeads = heads.number();
        written.keyHeads = keyHeads.number();
    }
    const auto operand = [&](size_t i) { return op.stepsFirst ? withJoinedHeads(in[i]) : in[i]; };
    Term result = operand(0).then(written, {operand(1), operand(2), mask});
    if (op.stepsFirst) {
        result = splitHeads(result, heads.number(), true);
        hasKeys = hasKeys ? swappedHeadsAndSteps(withLeadingOnes(hasKeys, 3)) : hasKeys;
    }
    return hasKeys ? hasKeys.choose(result, 0) : result;
}

/// Whether the values, in row-major order, provably come in runs of `length` that are each stated twice.
bool repeatsRuns(const Graph& graph, VariableId variable, int64_t length)
{
    while (passes::valueOf(graph, variable) == nullptr) {
        const Node* node = passes::plainProducer(graph, variable);
        if (node == nullptr || node->inputs.empty())
            return false;
        const Operator& op = node->op;
        const Shape& shape = passes::shapeOf(graph, variable);
        const Shape& given = passes::shapeOf(graph, node->input(0));
        const auto countFrom = [&](size_t axis) { return product(std::span(given).subspan(axis)); };
        if (const auto* concat = op.as<ops::Concat>())
            return node->inputs == VariableIds(2, node->input(0)) &&
                   countFrom(axisPosition(concat->axis, given.size())) == length;
        if (const auto* transpose = op.as<ops::Transpose>()) {
            const Node* concat = passes::producerOf<ops::Concat>(graph, node->input(0));
            return concat != nullptr && concat->inputs == VariableIds(2, concat->input(0)) &&
                   shape.back() == 2 * length &&
                   axisPosition(concat->op.as<ops::Concat>()->axis, given.size()) ==
                       static_cast<size_t>(transpose->from.back());
        }
        if (given.empty() || shape.empty())
            return false;
        if (length == 1 && (op.is<ops::Expand>() || op.is<ops::Tile>()) && given.back() == 1 && shape.back() == 2)
            return true;
        const auto* gather = op.as<ops::Gather>();
        const bool picksChannels = gather != nullptr && axisPosition(gather->axis, given.size()) + 1 == given.size();
        const bool keepsRows = op.is<ops::Expand>() || (gather != nullptr && !picksChannels) || op.is<ops::Slice>();
        const bool hasWholeRuns = shape.back().isNumber() && shape.back().number() % (2 * length) == 0;
        if (picksChannels && hasWholeRuns && passes::shapeOf(graph, node->input(1)).size() == 1)
            variable = node->input(1);
        else if (op.is<ops::Unary>() || op.is<ops::Cast>() || passes::onlyRelabels(node) ||
                 (op.is<ops::Binary>() && passes::scalarOf(graph, node->input(1))) ||
                 (keepsRows && hasWholeRuns && given.back() == shape.back()))
            variable = node->input(0);
        else
            return false;
    }
    const std::vector<double> values = passes::valueOf(graph, variable)->reals();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
        if (i / length % 2 == 1 && values[i] != values[i - length])
            return false;
    }
    return true;
}

Term nativeRotation(const composites::RotaryEmbedding& op, const Terms& in)
{
    const Term& x = in[0];
    if (bitsOf(x.type()) > 32 || x.rank() != 4 || in[1].rank() > 4 || !passes::areSame(in[1].shape(), in[2].shape()))
        return {};
    Shape angles = in[1].shape();
    angles.insert(angles.begin(), 4 - angles.size(), 1);
    const int64_t heads = angles[1] == 1 ? 1 : 2;
    const int64_t steps = 3 - heads;
    const auto fits = [&](int64_t axis) { return angles[axis] == 1 || agreeWhereKnown(angles[axis], x.shape()[axis]); };
    const auto isDoubled = [&](const Term& y) {
        return repeatsRuns(x.patch().graph(), y.id(), op.interleaved ? 1 : angles[3].number() / 2);
    };
    if (angles[heads] != 1 || !fits(0) || !fits(steps) || !isPositiveNumber(angles[3]) ||
        !isPositiveNumber(x.shape()[heads]) || !isPositiveNumber(x.shape()[3]) || x.shape()[3].number() % 2 != 0 ||
        (op.perChannel && !(isDoubled(in[1]) && isDoubled(in[2]))))
        return {};

    const auto operand = [&](const Term& given) {
        Term y = given;
        if (given.rank() >= static_cast<size_t>(4 - heads)) {
            Shape wanted = given.shape();
            wanted.erase(wanted.end() + heads - 4);
            const Term source = sourceShaped(given, wanted);
            y = source ? source : given.squeezed({heads - 4});
        }
        if (op.perChannel)
            y = op.interleaved ? y.sliced(-1, 0, openEnd, 2) : y.sliced(-1, 0, angles[3].number() / 2);
        if (agreeWhereKnown(angles[0], x.shape()[0]) && agreeWhereKnown(angles[steps], x.shape()[steps]))
            return withLeadingOnes(y, 3);
        return y.then(ops::Expand(), {joined(x.patch(), {x.extent(0), x.extent(steps), x.list({1})})});
    };
    const WrittenRotation written{op.interleaved, x.shape()[heads].number()};
    const Term result = (heads == 1 ? x : withJoinedHeads(x)).then(written, {operand(in[1]), operand(in[2])});
    return heads == 1 ? result : splitHeads(result, written.heads, true);
}

std::optional<Patch> writableAttention(const Graph& graph, const Node& node, int64_t opset)
{
    const auto* attention = node.op.as<composites::Attention>();
    const auto* rotation = node.op.as<composites::RotaryEmbedding>();
    if (node.problem || (attention == nullptr && rotation == nullptr))
        return std::nullopt;
    std::optional<Patch> patch;
    if (opset >= firstOpsetWithAttention && passes::isPlain(graph, node) && node.outputs.size() == 1)
        patch = composites::replacement(graph, node, "ONNX has an operator for it.", [&](const Terms& in) {
            return Terms{attention != nullptr ? nativeAttention(*attention, in) : nativeRotation(*rotation, in)};
        });
    return patch ? patch : decomposition(graph, node);
}

void writeScaledDotProduct(NodeWriter& w, const WrittenAttention& op)
{
    Attributes attributes;
    if (op.scale != 0)
        attributes.push_back({"scale", op.scale});
    if (op.softcap != 0)
        attributes.push_back({"softcap", op.softcap});
    if (op.causal)
        attributes.push_back({"is_causal", flag(true)});
    if (op.queryHeads != 0)
        attributes.insert(attributes.end(), {{"q_num_heads", op.queryHeads}, {"kv_num_heads", op.keyHeads}});
    w.finish("Attention", w.inputs(), attributes);
}

void writeRotation(NodeWriter& w, const WrittenRotation& op)
{
    w.finish("RotaryEmbedding", w.inputs(),
             {{"interleaved", flag(op.interleaved)},
              {"num_heads", op.heads},
              {"rotary_embedding_dim", 2 * w.info(1).shape.value().back().number()}});
}

} // namespace

Graph withWritableAttention(const Graph& graph, int64_t opset)
{
    Graph result = rewritten(
        graph, [&](const Graph& current, const Node& node) { return writableAttention(current, node, opset); });
    if (result.nodeIdLimit() == graph.nodeIdLimit())
        return result;
    // Each layer has prepared the same masks and angles for itself, and the heads that it splits are often joined
    // again.
    const auto isAdded = [&](const Node* node) {
        return node != nullptr && static_cast<size_t>(node->id) >= graph.nodeIdLimit();
    };
    const auto tidying = [&](const Graph& surveyed) -> Rule {
        return [&, duplicates = passes::findDuplicates(surveyed)](const Graph& current, const Node& node) -> Proposal {
            const Node* split = passes::onlyRelabels(&node) ? current.producer(node.input(0)) : nullptr;
            if (isAdded(split) && passes::onlyRelabels(split) && passes::isPlain(current, node) &&
                passes::isPlain(current, *split) && !current.isOutput(node.output()) &&
                passes::areSame(passes::shapeOf(current, split->input(0)), passes::shapeOf(current, node.output())))
                return passes::bypass(current, node, split->input(0), "It undoes the reshape before it.");
            return isAdded(&node) ? duplicates(current, node) : Proposal();
        };
    };
    runPass(result, {.name = "tidy-attention", .survey = tidying});
    return result;
}

bool writeAttention(NodeWriter& writer)
{
    return tryWriting(writer, writeScaledDotProduct, writeRotation);
}

} // namespace axiscope::onnx_format
