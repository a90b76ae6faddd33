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

const Rules& complexRules()
{
    static const Rules all = [] {
        Rules made;
        addComplexRules(made, rules());
        return made;
    }();
    return all;
}

void lowerByRule(NodeLowering& node)
{
    const std::string& type = node.source().type;
    // A short-time transform may also give its parts as reals.
    const bool isComplex = node.attribute("complex") != nullptr || type == "stft";
    const std::map<std::string, Rules::Rule>& known = (isComplex ? complexRules() : rules()).all();
    if (!known.contains(type))
        node.decline(isComplex ? "complex numbers" : "real numbers");
    AtenCall call(node);
    call.finish(known.at(type)(call));
}

} // namespace

const Rules& rules()
{
    static const Rules all = [] {
        Rules made;
        for (const auto add : {addArithmeticRules, addActivationRules, addReductionRules, addViewRules, addArrayRules,
                               addIndexingRules, addCreationRules, addLayerRules, addNormalizationRules,
                               addRecurrentRules, addWindowRules, addResizingRules, addSizeRules, addGradientRules})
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
    for (const Rules* some : {&rules(), &complexRules()}) {
        for (const auto& entry : some->all())
            table.add(entry.first, lowerByRule);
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
