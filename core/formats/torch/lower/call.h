#pragma once

#include "core/builder/array_terms.h"
#include "core/lowering/node_lowering.h"

namespace axiscope::torch_format {

/// A node as a call of an ATen operator, whose arguments are known by name. Each is an input of the node or one of its
/// attributes. A call with an argument that its rule never asks for, or of another kind, is unsupported.
class AtenCall {
public:
    explicit AtenCall(NodeLowering& lowering);

    NodeLowering& node;

    /// Whether the argument is given, and not None.
    bool has(std::string_view name) const;
    /// The first input, whatever its name.
    Term self();
    Term tensor(std::string_view name);
    /// Absent if it is not given.
    Term optional(std::string_view name);
    Terms tensors(std::string_view name);
    /// A tensor or a number, in its own type.
    Term operand(std::string_view name);
    /// The same in another type. It is absent if it is not given.
    Term operand(std::string_view name, ElementType type);

    /// Integers that may be computed, each as a list of one item.
    Terms sizes(std::string_view name);
    Term size(std::string_view name, std::optional<int64_t> usual = std::nullopt);
    Term shape(std::string_view name) { return joined(node, sizes(name)); }

    /// These block the node where a computed number is not known.
    Dims integers(std::string_view name, const std::optional<Dims>& usual = std::nullopt);
    int64_t integer(std::string_view name, std::optional<int64_t> usual = std::nullopt);
    double real(std::string_view name, double usual);
    bool flag(std::string_view name, bool usual = false) { return integer(name, usual ? 1 : 0) != 0; }
    /// The position of the word among `words`. The first is the usual one.
    size_t choice(std::string_view name, std::initializer_list<std::string_view> words);
    /// A position among `rank` axes. As in PyTorch, a scalar counts as having one.
    int64_t axis(std::string_view name, size_t rank, std::optional<int64_t> usual = std::nullopt);
    void ignore(std::initializer_list<std::string_view> names);

    /// The result's type: the argument `dtype`, or else what the file declares, which is what PyTorch promoted to.
    ElementType type();
    /// The same, but at least 32 bits for reals.
    ElementType wideType() { return isHalf(type()) ? ElementType::Float32 : type(); }
    /// A tensor in the result's type, as under autocast. It is absent if it is not given.
    Term typed(std::string_view name) { return operand(name, type()); }

    size_t resultCount() const { return resultCount_; }
    /// Whether anything reads this result.
    bool wants(size_t result) const { return node.node().output(result) != VariableId::None; }
    /// Makes this the call of a view that is taken of `first`, with so many results.
    void redirect(const Term& first, size_t results);

    /// Gives the results in the types that the file declares.
    void finish(const Terms& results);

private:
    NodeLowering& requireGiven(std::string_view name);

    std::vector<bool> asked_;
    Term first_;
    size_t resultCount_;
};

/// The lowerings, by operator. A rule takes the `AtenCall`, and may take `self()` too. It returns a `Term` or `Terms`.
class Rules {
public:
    using Rule = std::function<Terms(AtenCall&)>;

    /// `types` are separated by spaces. A "!" after one also adds its in-place form, such as `relu_`.
    template <class Function>
    void add(std::string_view types, Function rule)
    {
        insert(types, [rule = std::move(rule)](AtenCall& call) -> Terms {
            if constexpr (std::is_invocable_v<Function, AtenCall&>)
                return {rule(call)};
            else
                return {rule(call, call.self())};
        });
    }
    const std::map<std::string, Rule>& all() const { return rules_; }

private:
    void insert(std::string_view types, const Rule& rule);

    std::map<std::string, Rule> rules_;
};

const Rules& rules();
void addArithmeticRules(Rules& rules);
void addActivationRules(Rules& rules);
void addReductionRules(Rules& rules);
void addViewRules(Rules& rules);
void addArrayRules(Rules& rules);
void addIndexingRules(Rules& rules);
void addCreationRules(Rules& rules);
void addLayerRules(Rules& rules);
void addNormalizationRules(Rules& rules);
void addRecurrentRules(Rules& rules);
void addWindowRules(Rules& rules);
void addResizingRules(Rules& rules);
void addSizeRules(Rules& rules);
void addGradientRules(Rules& rules);
/// For nodes with the attribute "complex", which lists the arguments that are, and "result".
void addComplexRules(Rules& complex, const Rules& real);

/// The type in which PyTorch combines these. A number counts for less than a tensor, unless it is of a higher kind.
ElementType promoted(const Terms& operands);
Term shapedLike(const Term& x, const Term& like);
Term flattened(const Term& x);
/// For each element of `x`, its position among all of them.
Term positionsIn(const Term& x);
/// A matrix of `count` rows, each the sum of one group of `rows`. `groups` is a column with the group of each row.
Term sumsByGroup(const Term& rows, const Term& groups, const Term& count);
Window poolingWindow(AtenCall& call, size_t rank);
Window filterWindow(AtenCall& call, const Term& weights);
/// `max` or `min` of one tensor: over all of it, or along an axis and with the positions.
Terms extremes(AtenCall& call, bool largest);

} // namespace axiscope::torch_format
