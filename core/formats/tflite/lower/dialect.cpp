#include "core/formats/tensorflow/lower/lowering.h"
#include "core/formats/tflite/lower/lowering.h"
#include "core/formats/tflite/tflite.h"
#include "core/lowering/edit_support.h"
#include "core/ops/control.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

void requireSubgraphs(const NodeLowering& node, size_t count)
{
    if (node.node().bodies.size() != count)
        fail("It needs {}.", counted(count, "subgraph"));
}

void addControlLowerings(LoweringTable& table)
{
    table.add("WHILE", anyCount, [](NodeLowering& node) {
        requireSubgraphs(node, 2);
        tensorflow_format::becomeLoop(node, node.inputs());
    });
    table.add("IF", anyCount, [](NodeLowering& node) {
        requireSubgraphs(node, 2);
        node.become(ops::If(), node.inputs(), node.node().bodies);
    });
    table.add("STABLEHLO_COMPOSITE", [](NodeLowering& node) {
        requireSubgraphs(node, 1);
        node.become(ops::Call{node.attribute("name", std::string())}, node.inputs(), node.node().bodies);
    });
    // Where the reader could follow a variable, it has named it, and made its value the only input.
    table.add("READ_VARIABLE ASSIGN_VARIABLE", [](NodeLowering& node) {
        if (node.attribute("variable") == nullptr)
            node.decline("a variable that has no first value, or that a loop, a branch or another operator uses");
        node.explain("only the first run is shown");
        node.term(0).give();
    });
}

void declineCustom(NodeLowering& node)
{
    const std::string name = node.source().type.substr(node.source().type.find(':') + 1);
    throw Declined(Problem::Kind::Unsupported,
                   name.starts_with("Flex")
                       ? fmt::format("{} is an operator of TensorFlow, which needs the Flex delegate.", printable(name))
                       : fmt::format("Axiscope doesn't know the custom operator {}.", printable(name)));
}

} // namespace

Dialect dialect()
{
    Dialect tflite{"tflite", "TensorFlow Lite", {}, {}, std::make_shared<const EditSupport>(editSupport())};
    LoweringTable table(tflite, {"TensorFlow Lite", {}});
    addControlLowerings(table);
    addLayerLowerings(table);
    addRecurrentLowerings(table);
    addTensorFlowLowerings(table);
    addWindowLowerings(table);
    table.add("CUSTOM:", declineCustom);
    return tflite;
}

} // namespace axiscope::tflite_format
