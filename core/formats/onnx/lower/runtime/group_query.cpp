#include "core/builder/heads.h"
#include "core/composites/attention.h"
#include "core/composites/rotary_embedding.h"
#include "core/formats/onnx/lower/runtime/parts.h"

namespace axiscope::onnx_format {
namespace {

using enum ops::Binary::Function;

/// Each sequence of the batch has a length of its own, and its steps are at the start of the cache. The cache grows to
/// the longest sequence, unless it is longer already.
class GroupQueryLowering {
public:
    explicit GroupQueryLowering(NodeLowering& node) : node_(node)
    {
        splitInputs();
        total_ = asLength(node.term(6));
        last_ = node.term(5).cast(ElementType::Int64).withShape({query_.extent(0), query_.list({1, 1, 1})});
        // A first prompt may be padded at its end. Later steps never are.
        isPrompt_ = total_.binary(Equal, query_.extent(2));
        cached_ = isPrompt_.choose(0, last_ + (1 - query_.extent(2)));
    }

    void lower()
    {
        const bool interleaved = node_.flag("rotary_interleaved");
        if (node_.flag("do_rotary"))
            rotate(interleaved);
        extendCaches();
        composites::Attention op;
        op.scale = node_.real("scale", 0);
        op.softcap = std::max(node_.real("softcap", 0), 0.0);
        op.groups = groups_;
        // It only says what a fourth output would hold.
        node_.ignore({"qk_output"});
        const Term query = query_.widened();
        Term key = key_.widened();
        Term value = value_.widened();
        Term mask = combinedMasks(visibleKeys(), scoreBias(query.type()), -HUGE_VAL);
        if (node_.flag("smooth_softmax") || node_.hasInput(11)) {
            // The sink takes a share of the weights like one more key, whose value is zero.
            key = key.padded({0, 0, 0, 0}, {0, 0, 1, 0});
            value = value.padded({0, 0, 0, 0}, {0, 0, 1, 0});
            mask = withSink(mask.type() == ElementType::Bool ? mask.choose(query.like(0), -HUGE_VAL) : mask);
        }
        joinHeads(query.then(op, {key, value, mask})).cast(query_.type()).give();
    }

private:
    /// Without a key, the query holds the heads of all three.
    void splitInputs()
    {
        const int64_t heads = positiveCount(node_, "num_heads");
        const int64_t shared = positiveCount(node_, "kv_num_heads");
        if (heads % shared != 0)
            fail("{} heads of the query can't share {} heads of the key evenly.", heads, shared);
        groups_ = heads / shared;
        requireAxes(node_.term(0), 3, "query");
        if (node_.hasInput(1) || node_.hasInput(2)) {
            requireAxes(node_.term(1), 3, "key");
            requireAxes(node_.term(2), 3, "value");
            query_ = splitHeads(node_.term(0), heads);
            key_ = splitHeads(node_.term(1), shared);
            value_ = splitHeads(node_.term(2), shared);
            return;
        }
        const Term all = splitHeads(node_.term(0), heads + 2 * shared);
        query_ = all.sliced(1, 0, heads);
        key_ = all.sliced(1, heads, heads + shared);
        value_ = all.sliced(1, heads + shared, heads + 2 * shared);
    }

    void rotate(bool interleaved)
    {
        requireAxes(node_.term(7), 2, "cos_cache");
        requireAxes(node_.term(8), 2, "sin_cache");
        const Term steps = positionsAlong(query_, 2);
        Term positions;
        if (const Term given = node_.term(9)) {
            requireAxes(given, 2, "position_ids");
            // In a first prompt, only the first of them counts.
            const Term counted = given.sliced(0, 0, 1).sliced(1, 0, 1) + steps;
            positions = isPrompt_.choose(counted, given.gathered(1, steps)).unsqueezed({1});
        } else {
            positions = cached_.squeezed({3}) + steps;
        }
        const Term cos = node_.term(7).gathered(0, positions);
        const Term sin = node_.term(8).gathered(0, positions);
        composites::RotaryEmbedding op;
        op.interleaved = interleaved;
        query_ = query_.then(op, {cos, sin});
        key_ = key_.then(op, {cos, sin});
    }

    void extendCaches()
    {
        const bool hasPast = node_.hasInput(3) || node_.hasInput(4);
        if (hasPast) {
            requireAxes(node_.term(3), 4, "past_key");
            requireAxes(node_.term(4), 4, "past_value");
        }
        const Term room = hasPast ? node_.term(3).extent(2) : total_.list({0});
        keys_ = hasPast ? total_.binary(Max, room) : total_;
        const Term step = countingUpTo(keys_.squeezed({0})).withRank(2);
        const Term fresh = (step - cached_).binary(Min, query_.extent(2));
        const Term picked = step.binary(Less, cached_).choose(step, fresh + room);
        key_ = pickedSteps(node_.term(3), key_, picked);
        value_ = pickedSteps(node_.term(4), value_, picked);
        key_.give(1);
        value_.give(2);
    }

    Term visibleKeys() const
    {
        const int64_t window = node_.integer("local_window_size", -1);
        if (window == 0)
            node_.decline("a window of no keys");
        // A query in a prompt's padding stands where the last token does.
        const Term steps = positionsAlong(query_, 2).withRank(2);
        return causalMask(query_.extent(2), keys_, cached_.binary(Min, last_ - steps), window);
    }

    /// The bias may end before the cache does. The keys beyond it are hidden.
    Term scoreBias(ElementType type) const
    {
        const Term bias = node_.term(10);
        if (!bias)
            return {};
        requireAxes(bias, 4, "attention_bias");
        return bias.cast(type).gathered(3, countingUpTo(keys_.squeezed({0})).binary(Min, bias.extent(3) - 1));
    }

    Term withSink(const Term& mask) const
    {
        const Term longer = mask.padded({0, 0, 0, 0}, {0, 0, 0, 1});
        if (!node_.hasInput(11))
            return longer;
        requireAxes(node_.term(11), 1, "head_sink");
        const Term isSink = countingUpTo((keys_ + 1).squeezed({0})).binary(Equal, keys_);
        return isSink.choose(node_.term(11).cast(mask.type()).withRank(3), longer);
    }

    NodeLowering& node_;
    int64_t groups_ = 1;
    Term query_;
    Term key_;
    Term value_;
    /// Lists of one item: the length of the longest sequence, whether that is all new, and the new cache's length.
    Term total_;
    Term isPrompt_;
    Term keys_;
    /// B×1×1×1: the position of each sequence's last token, and how many of its steps are in the old cache.
    Term last_;
    Term cached_;
};

} // namespace

void lowerGroupQueryAttention(NodeLowering& node)
{
    GroupQueryLowering(node).lower();
}

} // namespace axiscope::onnx_format
