#pragma once

#include "core/backends/kernels/layer.h"
#include "core/backends/plan/size_table.h"
#include "core/ops/integer_ranges.h"

namespace axiscope::code {

/// Reals and integers alike.
constexpr int64_t elementBytes = 4;

/// What a backend's machine allows.
struct Machine {
    /// A kernel can store anywhere in its output, in sequence. Otherwise each element has to search for its value.
    bool canScatter = true;
    /// Whether a kernel's output may take the place of an operand that it reads only at the same position.
    enum class InPlace : uint8_t { Never, ExceptLayers, Always } inPlace = InPlace::Always;
    /// Of every buffer and weight, in bytes.
    int64_t alignment = 16;
    /// No buffer or weight lies across a multiple of this, unless it is larger. 0 for no such limit.
    int64_t bankBytes = 0;
    /// Whether its runtime can take a model's sizes when that is loaded.
    bool takesOpenSizes = true;

    /// The first offset from `offset` on at which this many bytes may lie.
    int64_t fit(int64_t offset, int64_t bytes) const;
};

/// Where a variable's values are. A reshaped variable is where its input is.
struct Binding {
    bool isWeight = false;
    /// Into the plan's weights or buffers.
    size_t index = 0;

    auto operator<=>(const Binding&) const = default;
};

struct Buffer {
    VariableId variable = VariableId::None;
    Type type = Type::Real;
    Extent length = 0;
    /// The length at the plan's example sizes.
    int64_t count = 0;
    /// The first and the last time at which it is needed. Inputs are written at time 0, step `i` runs at time `i + 1`,
    /// and outputs are read after the last step.
    size_t from = 0;
    size_t until = 0;
    /// The buffer whose place it takes during its step.
    std::optional<size_t> overwrites;
    /// Into the plan's places.
    size_t place = 0;
    /// In bytes, from the start of the arena.
    int64_t offset = 0;

    int64_t bytes() const { return count * elementBytes; }
};

struct Weight {
    /// None for a kernel's table.
    VariableId variable = VariableId::None;
    Type type = Type::Real;
    /// In the variable's own element type.
    Tensor source;
    /// As it is stored.
    Dims dims;
    /// For each stored element, its offset in `source`, or -1 for a zero. Null where nothing moves.
    std::function<int64_t(int64_t)> arrangement;
    /// In bytes, from the start of the loaded weights. One that `Plan::offsetOf` was never asked for is left out.
    std::optional<int64_t> offset;

    int64_t count() const { return elementCount(dims); }
};

struct Plan {
    /// For a step of a scan, which the exported code repeats. Its texts are C++ and JavaScript alike.
    struct Repetition {
        std::string trips;
        bool isFirst = false;
        bool isLast = false;
        /// For a step that copies one slice of a sequence: where that begins in its operand or its output, as a formula
        /// of "trip". Otherwise empty.
        std::string operandStart;
        std::string outputStart;
    };
    struct Step {
        NodeId node = NodeId::None;
        VariableId variable = VariableId::None;
        Kernel kernel;
        std::optional<Layer> layer;
        /// One for each of the kernel's operands.
        std::vector<Binding> operands;
        Binding output;
        std::optional<Repetition> repetition;

        /// Where it begins in an array, if not at the start. The output comes after the operands.
        std::string startIn(size_t array) const
        {
            return !repetition ? "" : (array == operands.size() ? repetition->outputStart : repetition->operandStart);
        }
    };
    /// An input or an output of the model. It may have no elements, and an output may be an input or a weight.
    struct Port {
        std::string name;
        VariableId variable = VariableId::None;
        Shape dims;
        Type type = Type::Real;
        Binding binding;

        /// As the exported interface has it.
        std::string_view typeName() const { return type == Type::Real ? "float32" : "int32"; }
    };
    /// What a run checks about the integers of one port. It has one of the three conditions.
    struct Guard {
        /// Counting the inputs, and then the outputs.
        size_t port = 0;
        /// All guards that have ranges have equally many. A run is exact if it keeps to the first of each, or to the
        /// second of each, and so on.
        std::vector<Interval> ranges;
        /// The values index tables of these lengths, in turn.
        Shape tableSizes;
        bool isDivisor = false;

        bool operator==(const Guard&) const = default;
    };

    /// With open sizes, the runtime lays out the memory. Buffers that take each other's place have one of these.
    struct Place {
        /// The entry of `sizes` that is its length.
        size_t length = 0;
        size_t from = 0;
        size_t until = 0;
    };

    Graph graph;
    Machine machine;
    SizeTable sizes;
    /// With open sizes, the buffers' offsets and the arena are only an illustration, for these sizes.
    SymbolValues example;
    std::vector<Place> places;
    std::vector<Port> inputs;
    /// The model's, and then the inner variables that only a guard reads.
    std::vector<Port> outputs;
    std::vector<Guard> guards;
    std::vector<Step> steps;
    std::vector<Buffer> buffers;
    std::vector<Weight> weights;
    /// The one block of memory that holds all buffers.
    int64_t arenaBytes = 0;
    /// The most that is alive at one time, below which no arena can go.
    int64_t peakBytes = 0;
    /// Of the weights that have an offset so far.
    int64_t weightBytes = 0;

    std::span<const Port> modelOutputs() const { return std::span(outputs).first(graph.body().outputs.size()); }
    Type typeOf(Binding binding) const;
    int64_t countOf(Binding binding) const;
    Extent lengthOf(Binding binding) const;
    /// Where the runtime decides its place: the code for its offset, counted in values, such as "offsets[3]".
    std::optional<std::string> laterOffsetOf(Binding binding) const;
    /// In bytes, within the arena or the weights. Asking is what puts a weight into the file.
    int64_t offsetOf(Binding binding);
    /// A new weight with the values of `weight`, which is not itself rearranged, packed for a kernel. Give `dims` the
    /// real axes, such as panels, depth and lanes: 8-bit weights choose their scales by them.
    Binding rearranged(Binding weight, Dims dims, std::function<int64_t(int64_t)> arrangement);
    /// For a comment: the node's name and operator, and the shape that it gives. Safe in a `//` comment anywhere.
    std::string describe(const Step& step) const;
};

/// For a graph that has been through a backend's passes. Throws, naming each node that has no kernel. `title` names the
/// backend in that message.
Plan makePlan(const Graph& graph, const Machine& machine, std::string_view title, const Progress& progress = {});

/// Whether the node's output is its first input's values as they lie in memory, so that it needs no step.
bool isView(const Graph& graph, const Node& node);

} // namespace axiscope::code
