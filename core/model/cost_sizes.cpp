#include "core/model/cost_sizes.h"

#include "core/run/input_space.h"
#include "core/support/text.h"

namespace axiscope {

namespace {

SymbolValues sizesNear(const Graph& graph, const InputSpace::Sizes& sizes)
{
    std::vector<InputSpace::Input> inputs;
    for (const VariableId input : graph.body().inputs)
        inputs.push_back({input, graph.info(input).shape.value_or(Shape()), roleOf(graph, input)});
    return InputSpace(graph, std::move(inputs)).extentsNear(sizes);
}

} // namespace

CostSizes::CostSizes(const Graph& graph)
{
    const auto isOpen = [&](VariableId id) {
        return !std::ranges::all_of(graph.info(id).shape.value_or(Shape()), &Extent::isNumber);
    };
    if (std::ranges::any_of(graph.body().inputs, isOpen))
        values_ = sizesNear(graph, typicalSizes);
}

std::optional<double> CostSizes::numberOf(const Extent& amount) const
{
    try {
        const Extent number = amount.substituted(values_);
        return number.isNumber() ? std::optional(static_cast<double>(number.number())) : std::nullopt;
    } catch (const Diagnostic&) {
        return std::nullopt; // It overflows.
    }
}

std::string CostSizes::usedBy(std::initializer_list<Extent> amounts) const
{
    std::set<std::string> symbols;
    for (const Extent& amount : amounts)
        amount.collectSymbols(symbols);
    CostSizes used = *this;
    std::erase_if(used.values_, [&](const auto& value) { return !symbols.contains(value.first); });
    return used.toString();
}

std::string CostSizes::toString() const
{
    const std::map<std::string, int64_t> sorted(values_.begin(), values_.end());
    return join(sorted, ", ",
                [](const auto& value) { return printable(value.first) + " = " + withThousands(value.second); });
}

} // namespace axiscope
