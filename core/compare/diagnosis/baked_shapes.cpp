#include "core/compare/diagnosis/baked_shapes.h"

#include "core/ir/traversal.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

size_t openExtentsOfInputs(const Graph& graph)
{
    size_t count = 0;
    for (const VariableId input : graph.body().inputs)
        count += openExtentCount(graph.info(input));
    return count;
}

class BakedShapeSearch {
public:
    BakedShapeSearch(ValueMatcher& matcher, Confirmer& confirmer, VariableId inB, const Partner& partner)
        : matcher_(matcher), a_(matcher.a()), b_(matcher.b()), confirmer_(confirmer), inB_(inB), partner_(partner)
    {
        part_ = nodesNeededFor(b_.graph(), {inB}, [&](VariableId id) {
            const bool isStart = b_.compared.isLive(id) && id != inB &&
                                 (matcher.stateOf(id).isReplaced || b_.graph().producer(id) == nullptr);
            if (isStart)
                addOpenExtentsOf(id);
            // A sum no longer has the extent that it is to be divided by.
            if (const Node* sum = isStart ? b_.graph().producer(id) : nullptr; sum && sum->op.name() == "reduce_sum")
                addOpenExtentsOf(sum->input(0));
            return isStart;
        });
        addEarlierReshapes();
    }

    std::optional<BakedShape> find()
    {
        constexpr size_t mostNodes = 200;
        if (extents_.empty() || part_.size() > mostNodes)
            return std::nullopt;
        const auto isStep = [&](NodeId id) { return b_.compared.isStep(id); };
        for (auto id = part_.begin(); id != part_.end(); ++id) {
            if (const std::string words = constantForExtent(b_.graph().node(*id)); !words.empty())
                return BakedShape{*std::find_if(id, part_.end() - 1, isStep), words};
        }
        if (openExtentCount(b_.graph().info(inB_)) >= openExtentCount(a_.graph().info(partner_.variable)) ||
            openExtentsOfInputs(b_.graph()) < openExtentsOfInputs(a_.graph()))
            return std::nullopt;
        for (const NodeId id : part_) {
            if (const Node& node = b_.graph().node(id); isStep(id) && closesExtent(node))
                return BakedShape{id, fmt::format("its result is {} whatever the size of the input",
                                                  toString(b_.graph().info(node.output()).shape.value()))};
        }
        return std::nullopt;
    }

private:
    /// Values match in any shape, so a reshape to a fixed batch may lie far before the place that it spoils.
    void addEarlierReshapes()
    {
        const std::vector<NodeId>& steps = b_.compared.steps();
        for (const NodeId id : std::span(steps).first(b_.compared.depthOf(inB_))) {
            const Node& node = b_.graph().node(id);
            const auto batchOf = [&](VariableId variable) {
                const Shape shape = b_.graph().info(variable).shape.value_or(Shape());
                return shape.empty() ? Extent() : shape.front();
            };
            if (node.op.name() == "reshape" && batchOf(node.input(0)).symbolName() &&
                batchOf(node.output()).isNumber() && !b_.execution.changes().contains(id) &&
                std::ranges::count(part_, id) == 0) {
                part_.insert(part_.begin(), id);
                return addOpenExtentsOf(node.input(0));
            }
        }
    }

    /// Each alone, and the products that a mean or a flattening would have.
    void addOpenExtentsOf(VariableId variable)
    {
        const Shape shape = b_.graph().info(variable).shape.value_or(Shape());
        const Tensor value = b_.execution.tryValueOf(variable);
        int64_t product = 1;
        for (size_t i = shape.size(); value.isPresent() && value.rank() == shape.size() && i-- > 0;) {
            if (!shape[i].isNumber())
                extents_.insert({value.dims()[i], product *= value.dims()[i]});
        }
    }

    bool closesExtent(const Node& node) const
    {
        const VariableIds live = b_.compared.liveInputs(node);
        return node.op.signature().category <= Category::Arithmetic && live.size() == 1 && node.inputs.size() > 1 &&
               node.output() != VariableId::None &&
               openExtentCount(b_.graph().info(node.output())) < openExtentCount(b_.graph().info(live.front()));
    }

    /// Otherwise a wrong factor might equal an extent by chance.
    bool countsInA() const
    {
        const auto isKnown = [&](VariableId id) { return id != partner_.variable && !matcher_.isOpen(id); };
        return std::ranges::any_of(nodesNeededFor(a_.graph(), {partner_.variable}, isKnown), [&](NodeId id) {
            const Node& node = a_.graph().node(id);
            const std::string_view op = node.op.name();
            return op == "reduce_mean" || op == "global_average_pool" ||
                   ((op == "div" || op == "mul") && a_.compared.readsSize(node));
        });
    }

    /// Empty unless an extent of these inputs cures the place when it stands for one number of a constant.
    std::string constantForExtent(const Node& node)
    {
        const std::string_view op = node.op.name();
        const bool scales = (op == "div" || op == "mul") && countsInA();
        if (!scales && op != "reshape" && op != "expand" && (op != "concat" || b_.compared.isStep(node.id)))
            return {};
        for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
            const Tensor present =
                b_.compared.isFixed(node.inputs[operand]) ? b_.execution.tryValueOf(node.inputs[operand]) : Tensor();
            for (size_t i = 0; present.count() <= (scales ? 1 : 8) && std::cmp_less(i, present.count()); ++i) {
                for (const int64_t extent : extents_) {
                    std::vector<double> values = present.reals();
                    const double own = values[i];
                    const bool isReciprocal = scales && own < 1;
                    const auto curesWith = [&](int64_t number) {
                        values[i] = isReciprocal ? 1 / static_cast<double>(number) : static_cast<double>(number);
                        return own != values[i] &&
                               cures(node, operand, Tensor::of(present.dims(), values).cast(present.type()));
                    };
                    // Before a normalization, any large factor hides a wrong epsilon.
                    if (own > 0 && curesWith(extent) && !(scales && curesWith(2 * extent)))
                        return fmt::format("it has the constant {:g} for an extent that is {} on these inputs",
                                           isReciprocal ? 1 / own : own, extent);
                }
            }
        }
        return {};
    }

    bool cures(const Node& node, size_t operand, const Tensor& constant)
    {
        TrialChange change = b_.execution.changeOf(node.id);
        change.setConstant(operand, constant);
        const Tensor value = confirmer_.valueWith({{node.id, change}}, inB_);
        return value.isPresent() && matcher_.reference().errorOf(partner_, value) <=
                                        std::max(matcher_.toleranceAt(inB_), roundingOf(ElementType::Float32));
    }

    ValueMatcher& matcher_;
    Side& a_;
    Side& b_;
    Confirmer& confirmer_;
    VariableId inB_;
    const Partner& partner_;
    /// The values that the open extents before the part have on these inputs.
    std::set<int64_t> extents_;
    std::vector<NodeId> part_;
};

} // namespace

std::optional<BakedShape> findBakedShape(ValueMatcher& matcher, Confirmer& confirmer, VariableId inB,
                                         const Partner& partner)
{
    return BakedShapeSearch(matcher, confirmer, inB, partner).find();
}

void BakedShape::explain(const ComparedModel& b, Difference& difference) const
{
    difference.cause = Cause::BakedShape;
    difference.nodeB = b.originOf(node);
    difference.explanation = fmt::format("A size is baked into {}, as tracing does with len(x) or int(x.shape[0]): {}.",
                                         quote(b.nameOf(node)), words);
}

} // namespace axiscope::compare
