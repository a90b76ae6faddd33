#pragma once

#include "core/ir/graph.h"

namespace axiscope {

/// For a batch, an image, a signal and tokens.
constexpr std::array<int64_t, 4> typicalSizes{1, 224, 128, 128};

/// A size for each open extent of a model's inputs, at which its work and memory are stated as numbers. They are the
/// typical ones, as far as the model takes those.
class CostSizes {
public:
    CostSizes() = default;
    /// `graph` is canonical. If it has open extents, this takes as long as inferring its shapes.
    explicit CostSizes(const Graph& graph);

    /// Empty where the amount is unknown, or depends on the inputs' values.
    std::optional<double> numberOf(const Extent& amount) const;
    /// "batch = 1, length = 128", for the symbols that these amounts have.
    std::string usedBy(std::initializer_list<Extent> amounts) const;
    /// The same for all symbols.
    std::string toString() const;
    bool operator==(const CostSizes&) const = default;

private:
    SymbolValues values_;
};

} // namespace axiscope
