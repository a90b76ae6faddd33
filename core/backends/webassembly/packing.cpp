#include "core/backends/webassembly/packing.h"

#include "core/composites/quantization.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/elementwise.h"
#include "core/ops/rearrange.h"
#include "core/ops/resize.h"
#include "core/passes/matching.h"

#include <cmath>
#include <numeric>

namespace axiscope::code::webassembly {
namespace {

constexpr int64_t termsInWords = 16;
constexpr int64_t bytesInWord = 4;

/// Writes a column into its place in a panel, and returns the span of its values. Empty if they don't fit in bytes,
/// or if their product with bytes may not fit in 32 bits.
std::optional<float> packColumn(std::span<const float> terms, int32_t* column)
{
    constexpr float widestSpan = 255;
    const auto [lowest, highest] = std::ranges::minmax(terms);
    const auto isSmallInteger = [](float value) { return value == std::trunc(value) && std::abs(value) <= widestSpan; };
    if (!std::ranges::all_of(terms, isSmallInteger) || highest - lowest > widestSpan)
        return std::nullopt;
    const double largestSum = widestSpan * std::transform_reduce(terms.begin(), terms.end(), 0.0, std::plus(),
                                                                 [](float term) { return std::abs(term); });
    if (largestSum > INT32_MAX)
        return std::nullopt;
    const int32_t offset = static_cast<int32_t>(lowest) - INT8_MIN;
    column[panelWidth] = offset;
    for (int64_t term = 0; term < std::ssize(terms); ++term) {
        const int32_t byte = static_cast<int32_t>(terms[term]) - offset;
        const int64_t word = term / termsInWords * (termsInWords / bytesInWord) + term % bytesInWord;
        column[0] += byte;
        column[(2 + word) * panelWidth] |= (byte & UINT8_MAX) << (term % termsInWords / bytesInWord * 8);
    }
    return highest - lowest;
}

std::optional<Tensor> bytesOf(std::span<const float> values, const Matrices& matrices)
{
    constexpr float spanOfFourBits = 15;
    const int64_t depth = matrices.depth();
    const int64_t panels = (std::ssize(matrices.columns) + panelWidth - 1) / panelWidth;
    const int64_t panelSize = (2 + (depth + termsInWords - 1) / termsInWords * bytesInWord) * panelWidth;
    std::vector<int32_t> words(static_cast<size_t>(matrices.count * panels * panelSize));
    std::vector<float> terms(static_cast<size_t>(depth));
    float widest = 0;
    for (int64_t matrix = 0; matrix < matrices.count; ++matrix) {
        for (int64_t column = 0; column < std::ssize(matrices.columns); ++column) {
            for (int64_t term = 0; term < depth; ++term)
                terms[term] = values[matrices.rows[matrix * depth + term] + matrices.columns[column]];
            const auto span =
                packColumn(terms, &words[(matrix * panels + column / panelWidth) * panelSize + column % panelWidth]);
            if (!span)
                return std::nullopt;
            widest = std::max(widest, *span);
        }
    }
    return widest > spanOfFourBits ? std::optional(Tensor::of({std::ssize(words)}, words)) : std::nullopt;
}

/// Goes back across the nodes that keep a byte's value, or add zeros.
VariableId originOf(const Graph& graph, VariableId variable)
{
    const auto keepsBytes = [&](const Node& node) {
        const ElementType type = graph.info(node.output()).type;
        if (node.op.is<ops::Cast>())
            return type == ElementType::Float32 || type == ElementType::Int32;
        if (const auto* resize = node.op.as<ops::Resize>(); resize != nullptr && resize->outsideValue != 0)
            return false;
        return passesOnValues(node, 0) && !node.op.is<ops::Concat>() &&
               (!node.op.is<ops::Pad>() || node.input(2) == VariableId::None);
    };
    for (const Node* node = graph.producer(variable); node != nullptr && keepsBytes(*node);
         node = graph.producer(variable))
        variable = node->input(0);
    return variable;
}

} // namespace

Binding Packer::inPanels(Binding weight, const Matrices& matrices, int64_t width)
{
    const auto [entry, isNew] = panels_.try_emplace({weight, matrices, width});
    if (!isNew)
        return entry->second;
    const int64_t depth = matrices.depth();
    const int64_t columns = std::ssize(matrices.columns);
    const int64_t panels = (columns + width - 1) / width;
    const auto source = [=](int64_t offset) {
        const int64_t line = offset / width;
        const int64_t panel = line / depth;
        const int64_t row = matrices.rows[panel / panels * depth + line % depth];
        const int64_t column = panel % panels * width + offset % width;
        return row < 0 || column >= columns ? -1 : row + matrices.columns[column];
    };
    return entry->second = plan_.rearranged(weight, {matrices.count * panels, depth, width}, source);
}

std::optional<Binding> Packer::inBytes(Binding weight, const Matrices& matrices)
{
    const auto [entry, isNew] = bytes_.try_emplace({weight, matrices});
    if (!isNew)
        return entry->second;
    const Tensor values = plan_.weights[weight.index].source.transient().as<float>();
    if (const std::optional<Tensor> words = bytesOf(values.read<float>(), matrices)) {
        entry->second = {true, plan_.weights.size()};
        plan_.weights.push_back({VariableId::None, Type::Integer, *words, words->dims()});
    }
    return entry->second;
}

bool holdsBytes(const Graph& graph, VariableId variable)
{
    const auto storedTypeOf = [&](VariableId id) { return graph.info(originOf(graph, id)).type; };
    const Node* centring = graph.producer(originOf(graph, variable));
    if (isByte(storedTypeOf(variable)))
        return true;
    if (!passes::computes(centring, ops::Binary::Function::Sub) || graph.info(centring->input(1)).count() != 1)
        return false;
    const ElementType stored = storedTypeOf(centring->input(0));
    if (!isByte(stored))
        return false;
    const auto [lowest, highest] = limitsOf(stored);
    const std::optional<double> zero = passes::scalarOf(graph, centring->input(1));
    return zero ? *zero == std::trunc(*zero) && *zero >= lowest && *zero <= highest
                : storedTypeOf(centring->input(1)) == stored;
}

} // namespace axiscope::code::webassembly
