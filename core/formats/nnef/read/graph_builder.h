#pragma once

#include "core/formats/nnef/read/value.h"
#include "core/formats/nnef/read/variables.h"

namespace axiscope::nnef_format {

/// Turns invocations of operations that have no body into source nodes, inputs and constants.
class GraphBuilder {
public:
    struct Argument {
        std::string name;
        /// Empty for one that takes its default.
        std::optional<Value> value;
    };
    struct Invocation {
        std::string operation;
        std::string generic;
        /// In the sequence of the parameters.
        std::vector<Argument> arguments;
        /// For the node and its results.
        std::string name;
        /// The length of the array of names that the result is assigned to, if it is.
        size_t assignedCount = 0;
        /// Arguments that a later tract has added. They are shown, and keep the node from being run.
        std::vector<Argument> extras;
    };

    GraphBuilder(Variables& variables, Dialect dialect) : variables_(variables), dialect_(std::move(dialect)) {}

    Graph& graph() { return graph_; }
    /// Adds an invocation of an operation that Axiscope knows, and gives its results.
    Value addKnown(const Invocation& invocation);
    /// Adds an invocation of any other operation, which is drawn but not run.
    Value::Items addUnknown(const Invocation& invocation, size_t outputCount);
    /// A literal becomes a constant, and so do nested arrays of literals. An array with tensors in it becomes a list.
    VariableId tensorOf(const Value& value);
    /// A symbol's value, as a scalar that is read from the shape of an input. Empty if no input so far has it as an
    /// extent, unless it `isDeclared`.
    std::optional<Value> symbol(const std::string& name, bool isDeclared);
    /// The tensor that the graph has just assigned to `name`, rounded as graph.quant says.
    VariableId rounded(VariableId id, const std::string& name);
    /// For a name that is read but not assigned, so that its reader can be drawn and blamed.
    VariableId addUnproduced(const std::string& name);
    void rename(VariableId id, const std::string& name);
    /// The type and shape of a tensor, for `shape_of` and the other syntax that depends on them.
    const TensorInfo& infer(VariableId id);
    /// Throws if the shape is unknown.
    Dims dimsOf(VariableId id);

private:
    Value addSource(const Invocation& invocation);
    Value addExternal(const Invocation& invocation);
    VariableId addQuantization(const std::string& name, SourceOperator op, VariableId x, const LinearQuantization& how);
    VariableId realBias(const std::string& name, const VariableIds& operands);
    VariableId addList(const Value& items);
    VariableId addVariable(const std::string& name, TensorInfo info, NodeId producer = NodeId::None);
    Value::Items addNode(const std::string& name, SourceOperator op, VariableIds inputs, size_t outputCount);
    std::optional<size_t> arrayLength(const SourceOperator& op, const VariableIds& inputs, size_t assigned);

    Variables& variables_;
    Dialect dialect_;
    Graph graph_;
    /// The nodes below this id have been inferred.
    size_t inferred_ = 1;
    std::map<VariableId, TensorInfo> infos_;
    /// For each symbol, the first input that has it in an extent such as `2 * S + 1`, with that axis and those numbers.
    std::map<std::string, std::pair<VariableId, Attributes>> symbolAxes_;
    std::map<std::string, Value> symbols_;
};

bool isExternal(std::string_view operation);

} // namespace axiscope::nnef_format
