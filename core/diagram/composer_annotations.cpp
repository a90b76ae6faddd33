#include "core/diagram/composer.h"
#include "core/diagram/summary_cards.h"
#include "core/model/named_problems.h"
#include "core/support/text.h"

namespace axiscope {

/// A card shows the worst problem of the nodes that it stands for.
void Composer::addProblems()
{
    for (size_t position = 0; position < outline_.nodes().size(); ++position) {
        const Node& node = nodeAt(position);
        if (!node.problem || !diagram_.cardAt[position])
            continue;
        Card& card = diagram_.cards[*diagram_.cardAt[position]];
        if (card.problem && node.problem->kind >= card.problem->kind)
            continue;
        card.problem = problemOf(snapshot_, node);
        if (card.node != node.id)
            card.problem = std::make_shared<const Problem>(
                Problem{node.problem->kind, labelOf(node) + ": " + card.problem->cause, node.problem->remedy});
    }
}

/// The same shape, or the same values with some axes joined.
bool Composer::isAlike(const ShapeLabel& a, const ShapeLabel& b) const
{
    if (a.axes.size() == b.axes.size() || a.variable == VariableId::None || b.variable == VariableId::None)
        return briefLabelOf(a, false).toString() == briefLabelOf(b, false).toString();
    const Extent count = graph_.info(a.variable).count().shown();
    return count.isKnown() && count == graph_.info(b.variable).count().shown();
}

/// A brief card shows a shape only where that is another than the one that it reads.
void Composer::addChips()
{
    std::vector<const ShapeLabel*> read(diagram_.cards.size());
    for (const Diagram::Link& link : diagram_.links) {
        if (read[link.to] == nullptr && diagram_.cards[link.from].kind != Kind::Aside)
            read[link.to] = &diagram_.cards[link.from].outputs[link.output];
    }
    for (size_t index = 0; index < diagram_.cards.size(); ++index) {
        Card& card = diagram_.cards[index];
        for (size_t i = 0; i < card.outputs.size() && !options_.unedited.isEmpty(); ++i) {
            if (auto changed = changesIn(card.outputs[i], options_.unedited)) {
                card.chips = card.chips.empty() ? card.outputs : card.chips;
                card.chips[i] = std::move(*changed);
            }
        }
        if (!card.isBrief || card.outputs.empty() || card.kind == Kind::Aside)
            continue;
        const bool isNew = card.halvings || read[index] == nullptr || !isAlike(card.outputs[0], *read[index]);
        card.chips = {isNew || card.isEnd() ? briefLabelOf(card.chipsOf(0), card.isEnd()) : ShapeLabel()};
    }
}

void Composer::measure(Card& card, std::span<const NodeId> nodes)
{
    if (options_.colouring == Colouring::Kind)
        return;
    const Cost cost = snapshot_.costOf(nodes);
    const auto [amount, unit] =
        options_.colouring == Colouring::Parameters     ? std::pair(Extent(cost.parameters), "parameters")
        : options_.colouring == Colouring::MultiplyAdds ? std::pair(cost.multiplyAdds, "multiply-adds")
                                                        : std::pair(cost.outputBytes, "bytes of activations");
    if (!sizes_ && !amount.isNumber())
        diagram_.amountSizes = sizes_.emplace(snapshot_.analysis().canonical).toString();
    card.amount = sizes_.value_or(CostSizes()).numberOf(amount);
    if (card.amount != 0)
        card.lines.push_back((card.amount ? withThousands(static_cast<int64_t>(*card.amount)) : "unknown") + " " +
                             unit);
    if (card.amount > 0) {
        diagram_.leastAmount = diagram_.mostAmount == 0 ? *card.amount : std::min(diagram_.leastAmount, *card.amount);
        diagram_.mostAmount = std::max(diagram_.mostAmount, *card.amount);
    }
}

} // namespace axiscope
