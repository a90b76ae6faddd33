#pragma once

#include "core/formats/onnx/export/native_graph.h"
#include "core/formats/onnx/export/operand_types.h"
#include "core/formats/onnx/onnx.h"
#include "core/ops/convolution.h"
#include "core/ops/window_layout.h"

namespace axiscope::onnx_format {

constexpr int64_t firstOpsetWithBitCast = 26;

using Names = std::vector<std::string>;

/// What the spelling of one canonical node in ONNX may use. Values are known by their names in the file.
/// Nodes may be added with any element types: where ONNX lacks them, the writer casts around the node.
class NodeWriter {
public:
    virtual ~NodeWriter() = default;

    virtual const Graph& graph() const = 0;
    virtual const Node& node() const = 0;
    virtual int64_t opset() const = 0;
    /// Empty for an input that is left out.
    virtual std::string input(size_t index) = 0;
    virtual std::string constant(const Tensor& value) = 0;
    /// Adds no node if the value has that type.
    virtual std::string cast(const std::string& value, ElementType to) = 0;
    /// Adds a node whose outputs are temporaries.
    virtual Names addWithOutputs(std::string_view type, const Names& inputs, const Attributes& attributes,
                                 size_t outputs) = 0;
    /// Adds the node that gives the canonical node's outputs.
    virtual void finish(std::string_view type, const Names& inputs, const Attributes& attributes = {}) = 0;
    /// The same, for an output that has been computed already. It is cast to the output's type.
    virtual void setOutput(size_t index, const std::string& value) = 0;

    std::string add(std::string_view type, const Names& inputs, const Attributes& attributes = {})
    {
        return addWithOutputs(type, inputs, attributes, 1).front();
    }
    Names inputs();
    const TensorInfo& info(size_t index) const { return graph().info(node().input(index)); }
    bool hasInput(size_t index) const { return node().input(index) != VariableId::None; }
    std::string list(const Dims& values) { return constant(Tensor::list(values)); }
    std::string transposed(const std::string& value, const Dims& from);
    /// An input as a list of int64, which ONNX wants where canonical operators take any integers.
    std::string inputAsList(size_t index);
    /// These throw where the operand is computed, or its rank unknown.
    Dims integers(size_t index) const;
    size_t rank(size_t index) const;
    /// Throws if the chosen opset is older.
    void require(int64_t since, std::string_view feature) const;
};

/// These return false for an operator that is not theirs, and throw for one that ONNX can't express.
bool writeWindowOperator(NodeWriter& writer);
bool writePlainOperator(NodeWriter& writer);
bool writeLayer(NodeWriter& writer);
bool writeComposite(NodeWriter& writer);
bool writeAttention(NodeWriter& writer);
bool writePadding(NodeWriter& writer);
bool writeResizing(NodeWriter& writer);
bool writeArithmetic(NodeWriter& writer);
bool writeSequenceOperator(NodeWriter& writer);
bool writeQuantization(NodeWriter& writer);

void writeIntegerConvolution(NodeWriter& writer, const ops::Convolution& op);

/// As `NodeWriter::finish`, for a node that works channels-first whatever the canonical node's `layout`.
void finishIn(NodeWriter& writer, const ops::WindowLayout& layout, std::string_view type, const Names& operands,
              const Attributes& attributes);

/// Calls the one of `writes` that takes the node's operator, if any does.
template <class... Ops>
bool tryWriting(NodeWriter& writer, void (*... writes)(NodeWriter&, const Ops&))
{
    const Operator& op = writer.node().op;
    return ((op.is<Ops>() && (writes(writer, *op.as<Ops>()), true)) || ...);
}

inline int64_t flag(bool value)
{
    return value ? 1 : 0;
}

} // namespace axiscope::onnx_format
