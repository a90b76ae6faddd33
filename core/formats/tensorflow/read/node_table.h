#pragma once

#include "core/formats/tensorflow/read/values.h"

#include <unordered_map>

namespace axiscope::tensorflow_format {

/// An output of a node, by the node's index in its table. With a special `node`, `output` numbers the function's
/// arguments, or the names that nothing defines.
struct TensorRef {
    static constexpr int argument = -1;
    static constexpr int undefined = -2;

    int node = undefined;
    int output = 0;
    auto operator<=>(const TensorRef&) const = default;
};

/// For each operator that has outputs of several names, those names.
using OutputNames = std::map<std::string, std::vector<std::string>, std::less<>>;

/// The nodes of a GraphDef or of a function, with the names in their inputs resolved.
class NodeTable {
public:
    struct Entry {
        std::vector<TensorRef> inputs;
        /// The nodes that it only waits for.
        std::vector<int> controls;
        /// One past the last output that anything reads.
        int outputsRead = 0;
        bool isAwaited = false;
        bool isResult = false;
        /// How a function spells each output that is read: "y:0".
        std::map<int, std::string> spellings;
    };

    NodeTable(const NodeDefs& nodes, const proto::FunctionDef* function, const OutputNames& outputNames);

    int size() const { return nodes_.size(); }
    const proto::NodeDef& node(int index) const { return nodes_[index]; }
    const Entry& entry(int index) const { return entries_[index]; }
    /// Empty for what is not a node's output.
    std::string_view typeAt(TensorRef tensor) const
    {
        return tensor.node < 0 ? std::string_view() : node(tensor.node).op();
    }
    TensorRef input(int index, size_t position) const;
    /// Steps back over Identity nodes.
    TensorRef origin(TensorRef tensor) const;
    /// For each node, those that read it, and with `waiting` also those that only wait for it.
    std::vector<std::vector<int>> followers(bool waiting) const;

    /// Null for a GraphDef's own nodes.
    const proto::FunctionDef* function() const { return function_; }
    const std::vector<TensorRef>& results() const { return results_; }
    std::string undefinedName(TensorRef tensor) const;

    /// Reads "node" or "node:1", or in a function "argument" or "node:y:0", and counts that as a read.
    TensorRef resolve(const std::string& text);

private:
    int outputNumber(int index, const std::string& spelling);

    const NodeDefs& nodes_;
    const proto::FunctionDef* function_;
    const OutputNames& outputNames_;
    std::vector<Entry> entries_;
    std::unordered_map<std::string_view, int> indices_;
    std::unordered_map<std::string_view, int> arguments_;
    std::vector<TensorRef> results_;
    std::vector<std::string> undefined_;
};

/// The node tables of a graph and of its functions.
class NodeTables {
public:
    explicit NodeTables(const proto::MetaGraph& graph);
    NodeTables(const NodeTables&) = delete;
    NodeTables& operator=(const NodeTables&) = delete;

    NodeTable& main() { return main_; }
    /// Null if there is no such function.
    const NodeTable* function(const std::string& name);
    /// The function that the node calls, if it is a call.
    const NodeTable* callee(const proto::NodeDef& node);

private:
    OutputNames outputNames_;
    NodeTable main_;
    std::unordered_map<std::string_view, const proto::FunctionDef*> functions_;
    std::map<const proto::FunctionDef*, NodeTable> tables_;
};

/// "node" for the first output, and "node:1" for the second.
std::string tensorName(const std::string& node, size_t output);
bool isPartitionedCall(const proto::NodeDef& node);

} // namespace axiscope::tensorflow_format
