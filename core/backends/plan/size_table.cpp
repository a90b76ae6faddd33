#include "core/backends/plan/size_table.h"

namespace axiscope::code {
namespace {

constexpr auto unknownFormula = "A size has no formula of the open sizes that is short enough.";

} // namespace

size_t SizeTable::indexOf(const Extent& extent)
{
    const Extent shown = withoutCases(extent, "the exported code");
    if (!shown.isKnown())
        throw Diagnostic(unknownFormula, "Bind some of the symbols.");
    const auto [entry, isNew] = indices_.try_emplace(shown.toString(), entries_.size());
    if (isNew)
        entries_.push_back(shown);
    return entry->second;
}

std::string SizeTable::spell(const Extent& extent)
{
    return extent.isNumber() ? extent.toString() : fmt::format("sizes[{}]", indexOf(extent));
}

void SizeTable::require(const Requirement& requirement, const std::string& place)
{
    const Extent a = withoutCases(requirement.a, place);
    const Extent b = withoutCases(requirement.b, place);
    if (!a.isKnown() || !b.isKnown())
        throw Diagnostic(unknownFormula, "Bind some of the symbols.").at(place);
    if (requirement.relation == Requirement::Relation::IsAtLeast ? a.isAtLeast(b) : a == b)
        return;
    Condition condition{.a = a.toString(), .relation = requirement.relation, .b = b.toString(), .place = place};
    a.collectSymbols(condition.symbols);
    b.collectSymbols(condition.symbols);
    add(std::move(condition));
}

Extent SizeTable::withoutCases(const Extent& extent, const std::string& place)
{
    if (extent.isAlwaysAsShown())
        return extent;
    std::set<std::string> involved;
    extent.collectSymbols(involved);
    for (const std::string& symbol : symbols_) {
        if (extent.substituted({{symbol, 0}}) != extent.substituted({{symbol, 1}}))
            involved.insert(symbol);
    }
    Shape operands{extent, extent.shown()};
    std::ranges::transform(involved, std::back_inserter(operands), Extent::symbol);
    bool isEverRight = true;
    // Only `byCases` sees the cases. It finds the shown formula first, so the rule has nothing to compare then.
    const Extent visited = Extent::byCases(operands, [&](std::span<const ExtentFormula> formulas) {
        Condition condition{
            .a = formulas[0].toString(), .b = formulas[1].toString(), .symbols = involved, .place = place};
        for (size_t i = 2; const std::string& symbol : involved) {
            if (formulas[i++] == 0)
                condition.zeros.insert(symbol);
        }
        if (!formulas[0].isKnown() || !formulas[1].isKnown()) {
            isEverRight = isEverRight && !condition.zeros.empty();
            add({.a = "0", .b = "1", .zeros = condition.zeros, .symbols = involved, .place = place});
        } else if (formulas[0] != formulas[1]) {
            formulas[0].collectSymbols(condition.symbols);
            add(std::move(condition));
        }
        return ExtentFormula(0);
    });
    return isEverRight && visited.isNumber() ? extent.shown() : Extent();
}

void SizeTable::add(Condition condition)
{
    if (known_.emplace(condition.a, condition.relation, condition.b, condition.zeros).second)
        conditions_.push_back(std::move(condition));
}

} // namespace axiscope::code
