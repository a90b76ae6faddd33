#pragma once

#include "core/backends/plan/plan.h"

#include <map>
#include <tuple>

namespace axiscope::code::webassembly {

constexpr int64_t panelWidth = 8;

/// Matrices of one size within a weight. An element's offset is the sum of its row's and its column's.
struct Matrices {
    int64_t count = 1;
    /// The offset of each row, for one matrix after the other. -1 stands for a row of zeros.
    Dims rows;
    Dims columns;

    int64_t depth() const { return std::ssize(rows) / count; }
    auto operator<=>(const Matrices&) const = default;
};

/// Adds weights to a plan in the arrangements that the library reads.
class Packer {
public:
    explicit Packer(Plan& plan) : plan_(plan) {}

    /// As [matrix][panel][row][width].
    Binding inPanels(Binding weight, const Matrices& matrices, int64_t width = panelWidth);
    /// As `Bytes` in library/bytes.h. Empty unless each column has whole numbers that span at most 255, and also where
    /// four bits would do, since the file would grow.
    std::optional<Binding> inBytes(Binding weight, const Matrices& matrices);

private:
    Plan& plan_;
    /// Steps share weights, as those of a recurrent layer do.
    std::map<std::tuple<Binding, Matrices, int64_t>, Binding> panels_;
    std::map<std::pair<Binding, Matrices>, std::optional<Binding>> bytes_;
};

inline bool isByte(ElementType type)
{
    return type == ElementType::Int8 || type == ElementType::UInt8;
}

/// Whether a variable's values are whole numbers which, together with 0, span at most 255, as a quantized variable's do
/// once its zero point is subtracted. The graph has no fused nodes.
bool holdsBytes(const Graph& graph, VariableId variable);

} // namespace axiscope::code::webassembly
