#include "core/ops/control.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/ops/sequence.h"

namespace axiscope::onnx_format {
namespace {

std::vector<BodyId> bodiesNamed(const NodeLowering& node, const std::vector<std::string>& names)
{
    const std::vector<std::string>& present = node.source().bodyNames;
    std::vector<BodyId> bodies;
    for (const std::string& name : names) {
        const auto found = std::ranges::find(present, name);
        if (found == present.end() || present.size() != names.size())
            fail("The node must have the graph \"{}\", and no unexpected one.", name);
        bodies.push_back(node.node().bodies[static_cast<size_t>(found - present.begin())]);
    }
    return bodies;
}

/// The inputs that the file lists, without the captured ones.
int64_t statedInputs(const NodeLowering& node)
{
    return std::ssize(node.inputs()) - static_cast<int64_t>(node.source().captures);
}

void lowerLoop(NodeLowering& node)
{
    VariableIds operands = node.inputs();
    const int64_t stated = statedInputs(node);
    operands.insert(operands.begin() + stated, static_cast<size_t>(std::max<int64_t>(2 - stated, 0)), VariableId::None);
    node.become(ops::Loop{std::max<int64_t>(stated - 2, 0)}, operands, bodiesNamed(node, {"body"}));
}

/// In opset 8, the first input gives each sample's length, and all others and the outputs have a batch axis.
void lowerBatchedScan(NodeLowering& node, int64_t sequences)
{
    if (node.hasInput(0))
        node.decline("a length for each sample");
    VariableIds operands(node.inputs().begin() + 1, node.inputs().end());
    for (VariableId& operand : std::span(operands).first(static_cast<size_t>(statedInputs(node) - 1))) {
        const Term batch(node, operand);
        if (batch.rank() == 0 || batch.shape()[0] != 1)
            node.decline("a batch of more than one sample, as opset 8 has it");
        operand = batch.squeezed({0}).id();
    }
    const ops::Scan op{statedInputs(node) - 1 - sequences, Dims(static_cast<size_t>(sequences), 0),
                       node.attribute("directions", Dims())};
    const VariableIds results = node.add(op, operands, node.node().outputs.size(), bodiesNamed(node, {"body"}));
    for (size_t i = 0; i < results.size(); ++i)
        Term(node, results[i]).unsqueezed({0}).give(i);
}

void lowerScan(NodeLowering& node)
{
    const auto sequences = node.required<int64_t>("num_scan_inputs");
    if (sequences < 1 || sequences > statedInputs(node))
        fail("The node scans {} inputs, but has {}.", sequences, statedInputs(node));
    if (node.opset() < 9)
        return lowerBatchedScan(node, sequences);
    ops::Scan op{statedInputs(node) - sequences, node.attribute("scan_input_axes", Dims()),
                 node.attribute("scan_input_directions", Dims()), node.attribute("scan_output_axes", Dims()),
                 node.attribute("scan_output_directions", Dims())};
    op.inputAxes.resize(static_cast<size_t>(sequences), 0);
    node.become(op, node.inputs(), bodiesNamed(node, {"body"}));
}

} // namespace

void lowerCall(NodeLowering& node)
{
    // The reader has already put the attributes where the function refers to them.
    for (const Attribute& attribute : node.source().values)
        node.attribute(attribute.name);
    node.become(ops::Call{node.source().type}, node.inputs(), bodiesNamed(node, {""}));
}

void addControlLowerings(LoweringTable& table)
{
    table.add("If", [](NodeLowering& node) {
        node.become(ops::If(), node.inputs(), bodiesNamed(node, {"then_branch", "else_branch"}));
    });
    table.add("Loop", lowerLoop);
    table.add("Scan", lowerScan);
    table.add("SequenceMap", [](NodeLowering& node) {
        node.become(ops::SequenceMap{{}, statedInputs(node)}, node.inputs(), bodiesNamed(node, {"body"}));
    });
}

} // namespace axiscope::onnx_format
