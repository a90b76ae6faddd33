#include "core/formats/torch/lower/call.h"
#include "core/formats/torch/torch.h"
#include "core/lowering/edit_support.h"
#include "core/ops/control.h"

namespace axiscope::torch_format {
namespace {

/// These say where and how a tensor is stored, or which kernel computes it.
constexpr auto immaterial =
    std::to_array<std::string_view>({"device", "pin_memory", "memory_format", "non_blocking", "copy", "cudnn_enable",
                                     "cudnn_enabled", "requires_grad", "sparse_grad", "implicit"});

} // namespace

const Rules& rules()
{
    static const Rules all = [] {
        Rules made;
        for (const auto add : {addArithmeticRules, addActivationRules, addReductionRules, addViewRules, addArrayRules,
                               addIndexingRules, addCreationRules, addLayerRules, addNormalizationRules,
                               addRecurrentRules, addWindowRules, addResizingRules, addSizeRules})
            add(made);
        return made;
    }();
    return all;
}

Dialect dialect()
{
    Dialect torch{.name = std::string(dialectName),
                  .title = "PyTorch",
                  .editSupport = std::make_shared<const EditSupport>(editSupport())};
    LoweringTable table(torch, {"PyTorch", immaterial});
    for (const auto& [type, rule] : rules().all()) {
        table.add(type, [&rule](NodeLowering& node) {
            Call call(node);
            for (const VariableIds& ids : {node.inputs(), node.node().outputs}) {
                for (const VariableId id : ids) {
                    const ElementType held = id == VariableId::None ? ElementType::Unknown : node.info(id).type;
                    if (held == ElementType::Complex64 || held == ElementType::Complex128)
                        node.decline("complex numbers");
                }
            }
            call.finish(rule(call));
        });
    }
    table.add("higher_order.cond", anyCount, [](NodeLowering& node) {
        if (node.node().bodies.size() != 2)
            fail("It must have two branches.");
        VariableIds operands = node.inputs();
        operands[0] = node.term(0).cast(ElementType::Bool).id();
        node.become(ops::If(), operands, node.node().bodies);
    });
    return torch;
}

} // namespace axiscope::torch_format
