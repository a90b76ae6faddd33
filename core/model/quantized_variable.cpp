#include "core/model/quantized_variable.h"

#include "core/support/text.h"

namespace axiscope {
namespace {

/// Descriptions are made on the window's thread, so they read no more scales than this.
constexpr int64_t mostScalesRead = 1 << 14;

bool isQuickToRead(const Graph& graph, VariableId parameter)
{
    const Variable* found = graph.find(parameter);
    return found == nullptr || (found->info.value.isPresent() && found->info.value.count() <= mostScalesRead);
}

/// A lowering gives the weights that it unpacks the name of the packed ones.
VariableId unpackedFormOf(const ModelSnapshot& snapshot, const Variable& packed)
{
    const Graph& lowered = snapshot.lowered();
    const std::vector<NodeId>& readers = snapshot.graph().readers(packed.id);
    if (!packed.isConstant || packed.name.empty() || bitsOf(packed.info.type) != 8 || readers.empty())
        return VariableId::None;
    const auto parts = snapshot.analysis().parts.find(readers.front());
    for (size_t i = 0; parts != snapshot.analysis().parts.end() && i < parts->second.size(); ++i) {
        const Node* part = lowered.find(parts->second[i]);
        if (dequantizes(part) && lowered.variable(part->input(0)).name == packed.name)
            return part->input(0);
    }
    return VariableId::None;
}

} // namespace

std::string spellSpan(double lowest, double highest)
{
    // Adding 0 turns -0 into 0.
    return lowest == highest ? fmt::format("{:.4g}", lowest + 0.0)
                             : fmt::format("{:.4g} to {:.4g}", lowest + 0.0, highest + 0.0);
}

std::optional<QuantizedVariable> QuantizedVariable::find(const ModelSnapshot& snapshot, VariableId variable)
{
    if (const auto found = quantizationOf(snapshot.lowered(), variable))
        return QuantizedVariable(snapshot, variable, *found);
    const VariableId unpacked = unpackedFormOf(snapshot, snapshot.graph().variable(variable));
    const auto found = quantizationOf(snapshot.lowered(), unpacked);
    return found ? std::optional(QuantizedVariable(snapshot, unpacked, *found)) : std::nullopt;
}

std::string QuantizedVariable::granularity() const
{
    const size_t rank = snapshot_.lowered().info(stored_).rank().value_or(0);
    if (snapshot_.lowered().info(quantization_.scale).count() == 1 || rank == 0)
        return {};
    const size_t position = axisPosition(quantization_.axis, rank);
    const Order order = snapshot_.axes().of(stored_);
    const bool isNamed = position < order.size() && !order[position].empty();
    const std::string axis = isNamed ? printable(order[position]) : fmt::format("axis {}", position);
    if (quantization_.block != 0)
        return fmt::format("per {} along {}", quantization_.block, axis);
    return (isNamed ? "per " : "along ") + axis;
}

std::string QuantizedVariable::spanOf(VariableId parameter) const
try {
    if (parameter == VariableId::None)
        return "0";
    if (!isQuickToRead(snapshot_.lowered(), parameter))
        return {};
    const std::vector<double> values = snapshot_.lowered().info(parameter).value.reals();
    return values.empty() ? "" : spellSpan(std::ranges::min(values), std::ranges::max(values));
} catch (const Diagnostic&) {
    return {};
}

std::string QuantizedVariable::realRange() const
try {
    const Graph& graph = snapshot_.lowered();
    const auto range = isQuickToRead(graph, quantization_.scale) ? quantization_.realRange(graph) : std::nullopt;
    return range ? spellSpan(range->first, range->second) : "";
} catch (const Diagnostic&) {
    return {};
}

std::string QuantizedVariable::summary() const
{
    const std::string type(nameOf(quantization_.stored));
    if (const std::string each = granularity(); !each.empty())
        return fmt::format("{}  scale {}", type, each);
    const std::string range = realRange();
    if (range.empty())
        return type + "  scale computed";
    // A bias never comes near the ends of its range.
    if (bitsOf(quantization_.stored) > 16)
        return fmt::format("{}  scale {}", type, spanOf(quantization_.scale));
    return fmt::format("{}  scale {}  zero {}  [{}]", type, spanOf(quantization_.scale), spanOf(quantization_.zero),
                       range);
}

std::vector<std::pair<std::string, std::string>> QuantizedVariable::details() const
{
    const bool isComputed = !snapshot_.lowered().info(quantization_.scale).value.isPresent();
    const auto orElsewhere = [&](const std::string& text) {
        return !text.empty() ? text : (isComputed ? "computed; see Values after a run" : "see Values");
    };
    const std::string each = granularity();
    return {{"Stored as", std::string(nameOf(quantization_.stored))},
            {"Scale", orElsewhere(spanOf(quantization_.scale)) + (each.empty() ? "" : ", " + each)},
            {"Zero point", orElsewhere(spanOf(quantization_.zero))},
            {"Real range", orElsewhere(realRange())}};
}

} // namespace axiscope
