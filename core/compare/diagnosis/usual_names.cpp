#include "core/compare/diagnosis/usual_names.h"

#include "core/compare/diagnosis/tensor_words.h"
#include "core/ops/convolution.h"
#include "core/ops/matmul.h"
#include "core/ops/recurrent.h"
#include "core/ops/reduce.h"
#include "core/ops/reshape.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::compare {
namespace {

using Nodes = std::vector<const Node*>;

/// The nodes after or before some variables, the nearest first, up to and with the layers.
Nodes stretchFrom(const Side& side, VariableIds variables, bool forwards)
{
    constexpr size_t most = 96;
    Nodes nodes;
    for (size_t i = 0; i < variables.size() && nodes.size() < most; ++i) {
        if (variables[i] == VariableId::None)
            continue;
        for (const NodeId id : forwards ? side.graph().readers(variables[i])
                                        : std::vector{side.graph().variable(variables[i]).producer}) {
            const Node* node = side.graph().find(id);
            if (node == nullptr || node->op.is<ops::ShapeOf>() || std::ranges::count(nodes, node) > 0)
                continue;
            nodes.push_back(node);
            if (!isLayer(node->op) || !side.compared.isStep(id))
                std::ranges::copy(forwards ? node->outputs : side.compared.liveInputs(*node),
                                  std::back_inserter(variables));
        }
    }
    return nodes;
}

const Node* firstOf(const Nodes& nodes, std::initializer_list<std::string_view> names)
{
    const auto found = std::ranges::find_if(nodes, [&](const Node* node) { return isOneOf(node->op.name(), names); });
    return found == nodes.end() ? nullptr : *found;
}

/// The products in an attention are those of two computed values.
const Node* attentionProductIn(const Side& side, const Nodes& nodes)
{
    const auto found = std::ranges::find_if(nodes, [&](const Node* node) {
        return node->op.is<ops::MatMul>() && side.compared.isLive(node->input(0)) &&
               side.compared.isLive(node->input(1));
    });
    return found == nodes.end() ? nullptr : *found;
}

/// A rotation takes every other channel, or sees the channels as pairs.
bool pairsNeighbours(Side& side, const Nodes& nodes)
{
    return std::ranges::any_of(nodes, [&](const Node* node) {
        const bool hasSteps = node->op.is<ops::Slice>() && node->input(4) != VariableId::None;
        const Tensor value = side.execution.tryValueOf(hasSteps ? node->input(4) : node->output());
        return value.isPresent() && (hasSteps ? std::ranges::count(value.integers(), 2) > 0
                                              : isLayout(node->op) && value.rank() > 4 && value.dims().back() == 2);
    });
}

class Namer {
public:
    Namer(ValueMatcher& matcher, Confirmer& confirmer, const Hypothesis& hypothesis, VariableId cured,
          const Partner& partner)
        : a_(matcher.a()),
          b_(matcher.b()),
          confirmer_(confirmer),
          hypothesis_(hypothesis),
          changed_(b_.graph().node(hypothesis.changes.begin()->first)),
          cured_(cured),
          partner_(partner),
          after_(stretchFrom(b_, changed_.outputs, true))
    {
        after_.insert(after_.begin(), &changed_);
    }

    std::string name()
    {
        for (const auto attempt : {&Namer::emptyRow, &Namer::mask, &Namer::lengths, &Namer::channels, &Namer::heads,
                                   &Namer::rotation, &Namer::epsilon, &Namer::division, &Namer::weights}) {
            if (std::string sentence = (this->*attempt)(); !sentence.empty())
                return sentence;
        }
        return {};
    }

private:
    /// The variable's values without the cure and with it. Both are absent unless they have the same shape.
    std::pair<Tensor, Tensor> valuesOf(VariableId variable)
    {
        const Tensor present = confirmer_.valueWith({}, variable);
        const Tensor wanted = confirmer_.valueWith(hypothesis_.changes, variable);
        const bool areAlike = present.isPresent() && wanted.isPresent() && present.dims() == wanted.dims();
        return areAlike ? std::pair(present, wanted) : std::pair<Tensor, Tensor>();
    }

    std::pair<Tensor, Tensor> valuesOfOperand(const Node& node, size_t index)
    {
        const auto change = hypothesis_.changes.find(node.id);
        if (change == hypothesis_.changes.end() || change->second.op.name() != node.op.name())
            return valuesOf(node.input(index));
        const Tensor present = b_.execution.tryValueOf(node.input(index));
        const Tensor wanted = b_.execution.valueOf(change->second.operands[index]);
        return present.isPresent() && present.dims() == wanted.dims() ? std::pair(present, wanted)
                                                                      : std::pair<Tensor, Tensor>();
    }

    std::string mask()
    {
        const Node* softmax = firstOf(after_, {"softmax"});
        if (softmax == nullptr || attentionProductIn(b_, stretchFrom(b_, softmax->inputs, false)) == nullptr)
            return {};
        const auto [present, wanted] = valuesOf(softmax->output());
        return present.isPresent() && present.rank() >= 2 ? describeMasks(wanted, present) : "";
    }

    std::string emptyRow()
    {
        const auto hasNaN = [](const Tensor& value) {
            return std::ranges::any_of(value.reals(), [](double one) { return std::isnan(one); });
        };
        if (firstOf(stretchFrom(b_, {changed_.output()}, false), {"softmax"}) == nullptr)
            return {};
        const auto [present, wanted] = valuesOf(cured_);
        return present.isPresent() && hasNaN(present) && !hasNaN(wanted)
                   ? "Where a mask hides a whole row, B's softmax gives NaN, and A doesn't."
                   : "";
    }

    std::string lengths()
    {
        constexpr size_t lengthsIndex = 4;
        const Node& blamed = b_.graph().node(hypothesis_.blamed);
        Nodes nodes = stretchFrom(b_, blamed.outputs, true);
        nodes.push_back(&blamed);
        const bool countsMask = std::ranges::any_of(nodes, [&](const Node* node) {
            return node->op.is<ops::Recurrent>() && b_.compared.isLive(node->input(lengthsIndex)) &&
                   firstOf(stretchFrom(b_, {node->input(lengthsIndex)}, false), {"reduce_sum"}) != nullptr;
        });
        return countsMask && hypothesis_.cause == Cause::Operator
                   ? "B turns a mask into the lengths of the sequences, which is right only if all padding comes last."
                   : "";
    }

    bool movesValues() const { return hypothesis_.cause == Cause::AxisOrder || hypothesis_.cause == Cause::Operator; }

    std::string channels()
    {
        const Node* layer = firstOf(after_, {"conv"});
        if (layer == nullptr || !(movesValues() || hypothesis_.cause == Cause::Attribute))
            return {};
        const auto [present, wanted] = valuesOfOperand(*layer, 0);
        const size_t axis = layer->op.as<ops::Convolution>()->order.position("C");
        const Dims from = present.isPresent() ? sourcesOfSlices(wanted, present, axis) : Dims();
        if (from.size() < 4 || std::ranges::is_sorted(from) ||
            !std::ranges::is_permutation(from, sequence(0, from.size())))
            return {};
        return fmt::format("The channels are shuffled otherwise: B's first ones are A's {}.",
                           join(Dims(from.begin(), from.begin() + 4), ", "));
    }

    std::string heads()
    {
        const Node* product = attentionProductIn(b_, after_);
        const auto [present, wanted] = product != nullptr ? valuesOfOperand(*product, 1) : std::pair<Tensor, Tensor>();
        if (!present.isPresent() || present.rank() < 4)
            return {};
        const Dims inA = sourcesOfSlices(wanted, wanted, present.rank() - 3);
        const Dims inB = sourcesOfSlices(wanted, present, present.rank() - 3);
        const std::set<int64_t> shared(inA.begin(), inA.end());
        if (inB.empty() || inA == inB || shared.size() == inA.size())
            return {};
        const auto numbered = [&](const Dims& heads) {
            return join(std::span(heads).first(std::min<size_t>(heads.size(), 8)), ", ",
                        [&](int64_t head) { return std::to_string(std::distance(shared.begin(), shared.find(head))); });
        };
        return fmt::format("The heads are grouped otherwise: the heads of the query use the shared heads {} in A, and "
                           "{} in B.",
                           numbered(inA), numbered(inB));
    }

    std::string rotation()
    {
        const Node* trigonometry = firstOf(after_, {"cos", "sin"});
        const Node* product = attentionProductIn(b_, after_);
        if (trigonometry != nullptr && firstOf(stretchFrom(b_, trigonometry->outputs, true), {"mul"}) != nullptr)
            return "The angles of the rotary embedding differ, as with another base or other positions.";
        if (product == nullptr || !movesValues() || !b_.compared.isStep(changed_.id))
            return {};
        for (const VariableId operand : {product->input(0), product->input(1)}) {
            const Nodes before = stretchFrom(b_, {operand}, false);
            if (std::ranges::count(before, &changed_) == 0 || firstOf(before, {"neg", "sub"}) == nullptr ||
                firstOf(before, {"slice", "split"}) == nullptr || firstOf(before, {"concat"}) == nullptr)
                continue;
            const bool inB = pairsNeighbours(b_, before);
            const auto layout = [](bool neighbours) {
                return neighbours ? "neighbouring channels" : "a channel from each half of a head";
            };
            if (inB == pairsNeighbours(a_, stretchFrom(a_, {partner_.variable}, false)))
                return "The rotary embedding differs.";
            return fmt::format("The rotary layout differs: A turns {} as a pair, and B {}.", layout(!inB), layout(inB));
        }
        return {};
    }

    std::string epsilon()
    {
        const Nodes next(after_.begin(), after_.begin() + std::min<ptrdiff_t>(std::ssize(after_), 3));
        const bool isUnderRoot = hypothesis_.cause == Cause::Weights && changed_.op.name() == "add" &&
                                 firstOf(next, {"sqrt", "rsqrt", "pow"}) != nullptr;
        return isUnderRoot ? "The epsilon of a normalization differs." : "";
    }

    std::string division()
    {
        Nodes near = stretchFrom(b_, {changed_.output()}, false);
        near.resize(std::min<size_t>(near.size(), 4));
        const Node* divides = firstOf(near, {"div", "mod", "remainder"});
        if (divides == nullptr || hypothesis_.cause != Cause::Operator)
            return {};
        for (const VariableId variable : {changed_.output(), cured_}) {
            const auto [present, wanted] = valuesOf(variable);
            if (present.isPresent() && differInRounding(wanted, present, divides->op.name() != "div"))
                return "That is floor against truncating division, which differ for negative numbers.";
        }
        return {};
    }

    std::string weights()
    {
        const TrialChange& change = hypothesis_.changes.begin()->second;
        if (hypothesis_.cause != Cause::Weights || hypothesis_.rearrangement)
            return {};
        for (size_t i = 0; i < change.operands.size(); ++i) {
            const Tensor& wanted = change.operands[i].constant;
            const Tensor present =
                changed_.input(i) == VariableId::None ? Tensor() : b_.execution.tryValueOf(changed_.input(i));
            if (wanted.isPresent() && present.isPresent() && wanted.count() > 8 && wanted.dims() == present.dims() &&
                wanted != present)
                return describeWeights(changed_.op, wanted, present);
        }
        return {};
    }

    Side& a_;
    Side& b_;
    Confirmer& confirmer_;
    const Hypothesis& hypothesis_;
    const Node& changed_;
    VariableId cured_;
    const Partner& partner_;
    Nodes after_;
};

} // namespace

std::string usualNameOf(ValueMatcher& matcher, Confirmer& confirmer, const Hypothesis& hypothesis, VariableId cured,
                        const Partner& partner)
{
    // A window and an attribute of the file have their names already.
    if (hypothesis.window || !hypothesis.edits.empty() || hypothesis.changes.empty())
        return {};
    try {
        return Namer(matcher, confirmer, hypothesis, cured, partner).name();
    } catch (const Diagnostic&) {
        return {};
    }
}

} // namespace axiscope::compare
