#pragma once

#include "core/run/input_roles.h"
#include "core/run/interpreter.h"

namespace axiscope {

/// The sizes and the values that some inputs of a model may take together.
class InputSpace {
public:
    struct Input {
        VariableId id = VariableId::None;
        Shape shape;
        InputRole role;
        size_t batchAxis = 0;
    };
    /// An extent that the model leaves to its user.
    struct OpenExtent {
        enum Kind : uint8_t { Batch, Image, Signal, Tokens };
        std::string symbol;
        Kind kind = Batch;
        VariableId input = VariableId::None;
    };
    /// A size for each kind of open extent.
    using Sizes = std::array<int64_t, 4>;
    /// What the shape rules say about one choice of sizes.
    struct Fit {
        /// No shapes clash. Otherwise `nodes` come before the first clash.
        bool isWhole = true;
        size_t nodes = 0;
        /// The fewest steps that a layer has left of an open extent.
        int64_t fewestSteps = INT64_MAX;
        /// Roughly the arithmetic operations of one run.
        double work = 0;
        int64_t largestCount = 0;
    };

    InputSpace(Graph graph, std::vector<Input> inputs);

    const std::vector<Input>& inputs() const { return inputs_; }
    const std::vector<OpenExtent>& openExtents() const { return open_; }
    /// The open extents that these values fix.
    SymbolValues extentsOf(const Values& values) const;
    /// These sizes as far as they fit the model and the `given` values. A signal is made long enough for a few frames.
    SymbolValues extentsNear(const Sizes& sizes, const Values& given = {}) const;
    /// The `wanted` extents, with as few changed as it takes for the shapes to fit. If none are found, they are kept.
    SymbolValues fitted(SymbolValues wanted, const Values& given = {}) const;
    Fit fitOf(const SymbolValues& extents, const Values& given = {}) const;
    static Dims dimsOf(const Input& input, const SymbolValues& extents);
    /// Adds values for the inputs that have none.
    Values completed(Values given, const SymbolValues& extents, Draw draw) const;

private:
    std::vector<SymbolValues> alternativesTo(const SymbolValues& extents, const SymbolValues& pinned) const;
    void spanCaches(SymbolValues& extents, const SymbolValues& pinned) const;
    int64_t stepsFor(const Input& input, const SymbolValues& extents) const;
    const Input* firstWith(InputRole::Kind role) const;

    Graph graph_;
    std::vector<Input> inputs_;
    std::vector<OpenExtent> open_;
};

} // namespace axiscope
