#pragma once

#include "core/ir/operator.h"
#include "core/ir/sequence_info.h"

namespace axiscope::ops {

// The operators on sequences. A negative position counts from the end.

constexpr Signature onSequences(std::string_view name, std::string_view inputs)
{
    return {.name = name, .category = Category::Data, .inputs = inputs, .takesSequences = true};
}

struct GivesSequence {
    static constexpr bool acceptsUnknownRank = true;
    static ElementType outputType(const Operands& /*in*/, size_t /*index*/) { return ElementType::Sequence; }
};

struct GivesItems {
    static constexpr bool acceptsUnknownRank = true;
    static ElementType outputType(const Operands& in, size_t /*index*/)
    {
        return in.has(0) ? SequenceInfo::of(in[0]).common.type : ElementType::Unknown;
    }
};

struct MakeSequence : GivesSequence {
    static constexpr Signature signature = onSequences("sequence", "item...");
    /// Needed only if there are no items.
    ElementType itemType = ElementType::Unknown;
    bool isOptional = false;

    void attributes(AttributeFields& fields)
    {
        fields("item_type", itemType);
        fields("optional", isOptional);
    }
    TensorInfos outputs(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// `sizes` lists the items' extents, or is a scalar: the extent of all but the last. Without it, each has the extent 1,
/// and loses that axis unless `keepAxis`.
struct SplitToSequence : GivesSequence {
    static constexpr Signature signature = onSequences("split_to_sequence", "x sizes?");
    int64_t axis = 0;
    bool keepAxis = true;

    void attributes(AttributeFields& fields)
    {
        fields("axis", axis);
        fields("keep_axis", keepAxis);
    }
    TensorInfos outputs(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// Without a position, it appends.
struct SequenceInsert : GivesSequence {
    static constexpr Signature signature = onSequences("sequence_insert", "sequence item position?");

    static TensorInfos outputs(const Operands& in);
    static Tensor evaluate(const Evaluation& call);
};

/// Without a position, it drops the last item.
struct SequenceErase : GivesSequence {
    static constexpr Signature signature = onSequences("sequence_erase", "sequence position?");

    static TensorInfos outputs(const Operands& in);
    static Tensor evaluate(const Evaluation& call);
};

struct SequenceAt : GivesItems {
    static constexpr Signature signature = onSequences("sequence_at", "sequence position");

    static TensorInfos outputs(const Operands& in);
    static Tensor evaluate(const Evaluation& call);
};

struct SequenceLength {
    static constexpr Signature signature = onSequences("sequence_length", "sequence");
    static constexpr bool acceptsUnknownRank = true;

    static ElementType outputType(const Operands& /*in*/, size_t /*index*/) { return ElementType::Int64; }
    static Shape outputShape(const Operands& in);
    static std::optional<Shape> elements(const Operands& in, const Dims& output);
    static Tensor evaluate(const Evaluation& call);
};

/// Joins the items along `axis`, or with `newAxis` stacks them along it.
struct ConcatSequence : GivesItems {
    static constexpr Signature signature = onSequences("concat_sequence", "sequence");
    int64_t axis = 0;
    bool newAxis = false;

    void attributes(AttributeFields& fields)
    {
        fields("axis", axis);
        fields("new_axis", newAxis);
    }
    TensorInfos outputs(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// Runs its body for each item of the first input, and gives a sequence for each of the body's outputs. Of the first
/// `mapped` inputs, the body gets one item of each that is a sequence. It gets all other inputs whole.
struct SequenceMap : GivesSequence {
    static constexpr Signature signature{"sequence_map", Category::Control, "sequence value...", anyCount, 1};
    int64_t mapped = 1;

    void attributes(AttributeFields& fields) { fields("mapped", mapped); }
    bool takesItemOf(size_t input, ElementType type) const { return std::cmp_less(input, mapped) && holdsItems(type); }
    TensorInfos bodyInputs(const Operands& in, size_t body) const;
    TensorInfos outputs(const Operands& in) const;
    std::vector<Tensor> evaluate(const Evaluation& call) const;
};

/// The value of a scalar input as far as it is known, or `fallback` if that input is left out.
Extent positionIn(const Operands& in, size_t index, const Extent& fallback = {});

} // namespace axiscope::ops
