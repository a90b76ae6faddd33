#pragma once

#include "core/ir/attribute.h"
#include "core/ir/axis_map.h"
#include "core/support/diagnostic.h"

#include <typeinfo>

namespace axiscope {

/// The kind of work an operator does, from the least to the most telling about a layer that lowers to several.
enum class Category : uint8_t {
    Other,
    Shape,
    Data,
    Arithmetic,
    Activation,
    Reduction,
    Normalization,
    Pooling,
    Layer,
    Control,
};

constexpr size_t anyCount = SIZE_MAX;

struct Signature {
    std::string_view name;
    Category category = Category::Other;
    /// The inputs' roles, separated by spaces. "bias?" is optional; "values..." repeats.
    std::string_view inputs;
    size_t mostOutputs = 1;
    size_t bodies = 0;
    /// Whether a result that follows from constants may be taken for a constant, by inference and by passes.
    bool isFoldable = true;
    /// Whether an operand or a result may be a sequence, as those of any node with a body may. The kernel then checks
    /// its operands itself, since the shape rule is not applied before it.
    bool takesSequences = false;
};

/// An immutable operator with its attributes. Any struct with these members converts to it:
///
///     signature                     a `Signature`, or a function that gives one
///     outputShape(in) or outputShapes(in) or outputs(in)   the shape rule
///     evaluate(call)                the reference kernel; its result is cast to the inferred type
///
/// and optionally:
///
///     attributes(fields)            lists the attributes
///     outputType(in, index)         by default the first input's type
///     axes(map, in)                 how axes correspond
///     multiplyAdds(in, output)      the cost
///     place(in)                     its window
///     elements(in, output)          the values of a small output, as extents
///     moves(input)                  the output only rearranges such inputs, so that symbolic values follow for free
///     bodyInputs(in, body)          what a body's inputs are, given what its outputs were so far
///     acceptsUnknownRank            else an input of unknown rank gives outputs of unknown rank
class Operator {
public:
    Operator() = default;
    template <class Op>
        requires requires { &Op::signature; } && (!std::is_same_v<Op, Operator>)
    Operator(Op op) // NOLINT(google-explicit-constructor)
        : self_(std::make_shared<const Holder<Op>>(std::move(op)))
    {
    }

    template <class Op>
    const Op* as() const
    {
        const Interface& held = *self_;
        return typeid(held) == typeid(Holder<Op>) ? &static_cast<const Holder<Op>&>(held).op : nullptr;
    }
    template <class Op>
    bool is() const
    {
        return as<Op>() != nullptr;
    }
    /// Whether both are copies of one instance.
    bool isIdenticalTo(const Operator& other) const { return self_ == other.self_; }

    Signature signature() const { return self_->signature(); }
    std::string_view name() const { return signature().name; }
    /// The role of an input, such as "bias".
    std::string inputRole(size_t index) const;
    Attributes attributes() const { return self_->attributes(); }
    /// A copy with these attributes changed. Throws for one that the operator doesn't have.
    Operator with(const Attributes& changes) const;

    /// Types, shapes and, for small tensors, values. Throws where the operands don't fit.
    TensorInfos infer(const Operands& in) const;
    /// What can still be said when `infer` throws.
    TensorInfos typesOnly(const Operands& in) const;
    /// Applies the shape rule to the actual inputs and runs the kernel.
    std::vector<Tensor> evaluate(const std::vector<Tensor>& inputs, size_t outputCount, const Progress& progress = {},
                                 const Evaluation::BodyRunner& runBody = {}) const;

    void mapAxes(AxisMap& map, const Operands& in) const { self_->axes(map, in); }
    Extent multiplyAdds(const Operands& in, const Shape& output) const { return self_->multiplyAdds(in, output); }
    std::optional<PlacedWindow> place(const Operands& in) const { return self_->place(in); }
    TensorInfos bodyInputs(const Operands& in, size_t body) const { return self_->bodyInputs(in, body); }

private:
    using Elements = std::optional<std::vector<Extent>>;

    struct Interface {
        virtual ~Interface() = default;
        virtual Signature signature() const = 0;
        virtual Attributes attributes() const = 0;
        virtual Operator with(AttributeFields& fields) const = 0;
        virtual bool acceptsUnknownRank() const = 0;
        virtual ElementType outputType(const Operands& in, size_t index) const = 0;
        virtual void inferShapes(const Operands& in, TensorInfos& outputs) const = 0;
        virtual std::vector<Tensor> evaluate(const Evaluation& call) const = 0;
        virtual void axes(AxisMap& map, const Operands& in) const = 0;
        virtual Extent multiplyAdds(const Operands& in, const Shape& output) const = 0;
        virtual std::optional<PlacedWindow> place(const Operands& in) const = 0;
        virtual Elements elements(const Operands& in, const Dims& output) const = 0;
        virtual bool moves(size_t input) const = 0;
        virtual TensorInfos bodyInputs(const Operands& in, size_t body) const = 0;
    };

    template <class Op>
    struct Holder;

    void checkArity(const Operands& in) const;
    TensorInfos inferShapes(const Operands& in) const;
    void inferValues(const Operands& in, TensorInfos& outputs) const;
    void moveElements(const Operands& in, TensorInfos& outputs) const;

    std::shared_ptr<const Interface> self_;
};

template <class Op>
struct Operator::Holder final : Interface {
    Op op;

    explicit Holder(Op held) : op(std::move(held)) {}

    Signature signature() const override
    {
        if constexpr (requires { op.signature(); })
            return op.signature();
        else
            return Op::signature;
    }
    Attributes attributes() const override
    {
        AttributeFields fields;
        with(fields);
        return fields.collected();
    }
    Operator with(AttributeFields& fields) const override
    {
        Op copy = op;
        if constexpr (requires { copy.attributes(fields); })
            copy.attributes(fields);
        return copy;
    }
    bool acceptsUnknownRank() const override
    {
        return requires { Op::acceptsUnknownRank; };
    }
    ElementType outputType(const Operands& in, size_t index) const override
    {
        if constexpr (requires { op.outputType(in, index); })
            return op.outputType(in, index);
        else
            return in.has(0) ? in[0].type : ElementType::Unknown;
    }
    void inferShapes(const Operands& in, TensorInfos& outputs) const override
    {
        if constexpr (requires { op.outputs(in); }) {
            outputs = op.outputs(in);
        } else if constexpr (requires { op.outputShapes(in); }) {
            const auto shapes = op.outputShapes(in);
            for (size_t i = 0; i < std::min(shapes.size(), outputs.size()); ++i)
                outputs[i].shape = shapes[i];
        } else {
            const MaybeShape shape = op.outputShape(in);
            for (TensorInfo& output : outputs)
                output.shape = shape;
        }
    }
    std::vector<Tensor> evaluate(const Evaluation& call) const override { return {op.evaluate(call)}; }
    void axes(AxisMap& map, const Operands& in) const override
    {
        if constexpr (requires { op.axes(map, in); })
            op.axes(map, in);
    }
    Extent multiplyAdds(const Operands& in, const Shape& output) const override
    {
        if constexpr (requires { op.multiplyAdds(in, output); })
            return op.multiplyAdds(in, output);
        else
            return 0;
    }
    std::optional<PlacedWindow> place(const Operands& in) const override
    {
        if constexpr (requires { op.place(in); })
            return op.place(in);
        else
            return std::nullopt;
    }
    Elements elements(const Operands& in, const Dims& output) const override
    {
        if constexpr (requires { op.elements(in, output); })
            return op.elements(in, output);
        else
            return std::nullopt;
    }
    bool moves(size_t input) const override
    {
        if constexpr (requires { op.moves(input); })
            return op.moves(input);
        else
            return false;
    }
    TensorInfos bodyInputs(const Operands& in, size_t body) const override
    {
        if constexpr (requires { op.bodyInputs(in, body); })
            return op.bodyInputs(in, body);
        else
            return {};
    }
};

} // namespace axiscope
