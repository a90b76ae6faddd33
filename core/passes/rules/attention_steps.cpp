#include "core/passes/rules/attention_steps.h"

#include "core/ops/elementwise.h"
#include "core/ops/quantize.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/passes/rules/arrangement.h"

namespace axiscope::passes {
namespace {

class StepReader {
public:
    StepReader(Patch& patch, const AttentionPath& path) : patch_(patch), graph_(patch.graph())
    {
        const Node& product = *path.first.node;
        type_ = graph_.info(product.output()).type;
        steps_.type = graph_.info(path.weights()).type;
        if (product.input(2) != VariableId::None)
            addMask(product, Term(patch, product.input(2)));
    }

    AttentionSteps read(const AttentionPath& path) &&
    {
        bool isWeights = false;
        for (const auto& [node, side] : path.steps) {
            steps_.nodes.push_back(node);
            if (node->op.is<ops::Quantize>())
                fail("The {} are quantized, which attention's own operator would skip.",
                     isWeights ? "weights" : "scores");
            if (node->op.is<ops::Softmax>())
                isWeights = true;
            else if (!keepsValues(*node) && !(isWeights ? readGuard(*node, side) : readScoring(*node, side)))
                fail("Attention has no step like {} {} its softmax.", mention(*node), isWeights ? "after" : "before");
        }
        if (isCapped_) {
            if (!(op().scale > 0))
                fail("The cap on the scores is not above 0.");
            op().softcap = op().scale;
            op().scale *= scaleInsideCap_;
        }
        return std::move(steps_);
    }

private:
    using Guard = composites::Attention::Guard;
    using enum ops::Binary::Function;

    composites::Attention& op() { return steps_.op; }
    static bool isBoolean(const AttentionSteps::Mask& mask) { return mask.values.type() == ElementType::Bool; }

    /// A reshape of the leading axes, a cast that loses none of the products' digits, or the path's one transpose.
    bool keepsValues(const Node& node)
    {
        if (node.op.is<ops::Transpose>())
            return true;
        if (const auto* cast = node.op.as<ops::Cast>())
            return cast->to == type_ || (isFloat(cast->to) && bitsOf(cast->to) > bitsOf(type_));
        const Shape& from = shapeOf(graph_, node.input(0));
        const Shape& to = shapeOf(graph_, node.output());
        if (!onlyRelabels(&node) || std::min(from.size(), to.size()) < 2)
            return false;
        steps_.reshapes = true;
        const Shape target = node.op.is<ops::Reshape>() ? graph_.info(node.input(1)).extents().value_or(to) : to;
        if (const auto open = std::ranges::find(target, -1); open != target.end())
            steps_.besideOpen =
                steps_.besideOpen * product(ops::withoutPositions(to, {static_cast<size_t>(open - target.begin())}));
        return steps_.agree({from.end() - 2, from.end()}, {to.end() - 2, to.end()});
    }

    /// The number that fills a variable.
    std::optional<double> fillOf(VariableId variable) const
    {
        if (const Node* expand = producerOf<ops::Expand>(graph_, variable))
            return scalarOf(graph_, expand->input(0));
        const Tensor* values = valueOf(graph_, variable);
        if (values == nullptr || values->count() == 0)
            return std::nullopt;
        const double first = values->reals().front();
        return isFilledWith(graph_, variable, first) ? std::optional(first) : std::nullopt;
    }

    /// Keras 3 starts from a mask of ones in the shape of the scores, which hides nothing.
    Term withoutOnes(const Term& mask, VariableId scores) const
    {
        const Node* both = plainProducer(graph_, mask.id());
        return computes(both, And) && fillOf(both->input(0)) == 1 &&
                       areSame(shapeOf(graph_, both->input(0)), shapeOf(graph_, scores))
                   ? Term(patch_, both->input(1)).cast(ElementType::Bool)
                   : mask;
    }

    /// The booleans that are true where a select keeps the input `side`.
    Term keptBy(const Node& select, size_t side) const
    {
        const Term condition(patch_, select.input(0));
        if (side == 1)
            return withoutOnes(condition, select.input(side));
        const Node* negation = plainProducer(graph_, select.input(0));
        return computes(negation, ops::Unary::Function::Not) ? Term(patch_, negation->input(0))
                                                             : condition.unary(ops::Unary::Function::Not);
    }

    Term negated(VariableId variable) const
    {
        const Node* node = plainProducer(graph_, variable);
        const auto scaling = node != nullptr ? scalingOf(graph_, *node) : std::nullopt;
        return scaling ? Term(patch_, scaling->first) * -scaling->second
                       : Term(patch_, variable).unary(ops::Unary::Function::Neg);
    }

    void addMask(const Node& node, const Term& values)
    {
        if (const ElementType type = graph_.info(node.output()).type; bitsOf(type) > bitsOf(steps_.type))
            steps_.type = type;
        if (steps_.masks.size() == 2)
            fail("Attention takes at most two masks.");
        steps_.masks.push_back({values, shapeOf(graph_, node.output())});
    }

    bool readScoring(const Node& node, size_t side)
    {
        if (const auto scaling = scalingOf(graph_, node)) {
            // In the products' type, the larger scores might overflow.
            const bool isWider = graph_.info(node.output()).type != type_;
            return !(isWider && std::abs(scaling->second) > 1) && readScale(scaling->second);
        }
        if (computes(&node, ops::Unary::Function::Tanh) && !isCapped_ && steps_.masks.empty()) {
            isCapped_ = true;
            scaleInsideCap_ = std::exchange(op().scale, 1);
            return true;
        }
        if (node.op.is<ops::Select>()) {
            if (const auto shift = shiftOf(graph_, node.input(3 - side), node.input(side))) {
                const Term zero = Term(patch_, node.input(side)).like(0);
                const Term condition(patch_, node.input(0));
                addMask(node, side == 1 ? condition.choose(zero, *shift) : condition.choose(*shift, zero));
                steps_.nodes.push_back(graph_.producer(node.input(3 - side)));
                return true;
            }
            const auto hidden = fillOf(node.input(3 - side));
            if (!hidden || std::isnan(*hidden) ||
                (std::ranges::any_of(steps_.masks, isBoolean) && *hidden != op().maskedScore))
                return false;
            op().maskedScore = *hidden;
            addMask(node, keptBy(node, side));
            condition_ = {node.input(0), side};
            return true;
        }
        if (!node.op.is<ops::Binary>() || (side == 1 && !computes(&node, Add) && !computes(&node, Mul)))
            return false;
        const Term other(patch_, node.input(1 - side));
        if (computes(&node, Add) || computes(&node, Sub)) {
            addMask(node, computes(&node, Add) ? other : negated(other.id()));
            return true;
        }
        // Such a factor may as well multiply the query.
        if ((!computes(&node, Mul) && !computes(&node, Div)) || (other.rank() > 0 && other.shape().back() != 1) ||
            steps_.factor || isCapped_ || !steps_.masks.empty() || steps_.reshapes || other.type() != type_ ||
            bitsOf(type_) < 32)
            return false;
        steps_.factor = other;
        steps_.divides = computes(&node, Div);
        return true;
    }

    bool readScale(double factor)
    {
        op().scale *= factor;
        for (AttentionSteps::Mask& mask : steps_.masks) {
            if (!isBoolean(mask))
                mask.values = mask.values * factor;
        }
        if (std::ranges::any_of(steps_.masks, isBoolean))
            op().maskedScore *= factor;
        return true;
    }

    bool readGuard(const Node& node, size_t side)
    {
        if (op().guard != Guard::None)
            return false;
        std::pair<VariableId, size_t> condition{node.input(0), side};
        if (computes(&node, Mul)) {
            const Node* cast = producerOf<ops::Cast>(graph_, node.input(1 - side));
            // Multiplying by 0 leaves the NaN of a row that is all -∞.
            if (cast == nullptr || std::isinf(op().maskedScore) || steps_.masks.size() != 1)
                return false;
            condition = {cast->input(0), 1};
        } else if (!node.op.is<ops::Select>() || fillOf(node.input(3 - side)) != 0) {
            return false;
        }
        const Node* test = plainProducer(graph_, condition.first);
        if (computes(test, ops::Unary::Function::IsNaN) && side == 2 && test->input(0) == node.input(2)) {
            steps_.nodes.push_back(test);
            op().guard = Guard::NaN;
        } else if (condition == condition_ && !steps_.reshapes && std::ranges::count_if(steps_.masks, isBoolean) == 1) {
            op().guard = Guard::Hidden;
        }
        return op().guard != Guard::None;
    }

    Patch& patch_;
    const Graph& graph_;
    ElementType type_;
    AttentionSteps steps_;
    bool isCapped_ = false;
    double scaleInsideCap_ = 1;
    /// That of the last select, and the side that had the scores.
    std::pair<VariableId, size_t> condition_{VariableId::None, 0};
};

} // namespace

AttentionSteps AttentionSteps::of(Patch& patch, const AttentionPath& path)
{
    return StepReader(patch, path).read(path);
}

bool AttentionSteps::agree(const Shape& a, const Shape& b) const
{
    const auto whereTheyRun = [&](const Extent& extent) {
        return Extent::byCases({extent, besideOpen},
                               [](auto both) { return both[1] == 0 ? ExtentFormula() : both[0]; });
    };
    return std::ranges::equal(a, b, agreeWhereKnown, whereTheyRun, whereTheyRun);
}

} // namespace axiscope::passes
