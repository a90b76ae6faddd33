#include "core/formats/keras/keras.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/lowering/edit_support.h"
#include "core/ops/control.h"

namespace axiscope::keras_format {
namespace {

/// Keras casts a nested model's argument to the type of the model's own input, and adds or removes a last axis of
/// extent 1 where their ranks differ.
Term fittedArgument(LayerLowering& layer, size_t index)
{
    Term x = layer.node().term(index);
    const std::vector<SourceInput>& stated = layer.node().source().inputs;
    if (index >= stated.size() || !stated[index].parameter)
        return x;
    const ElementType type = stated[index].parameter->type;
    const Shape wanted = stated[index].parameter->shape.value_or(Shape());
    const TensorInfo given = x.info();
    if (given.rank() == wanted.size() + 1 && given.shape->back() == 1)
        x = x.squeezed({-1});
    else if (!wanted.empty() && given.rank() == wanted.size() - 1 && wanted.back() == 1)
        x = x.unsqueezed({-1});
    return isComputable(type) && isComputable(given.type) ? x.cast(type) : x;
}

void lowerNested(LayerLowering& layer)
{
    layer.ignoreAll();
    VariableIds arguments;
    for (size_t i = 0; i < layer.node().inputs().size(); ++i)
        arguments.push_back(fittedArgument(layer, i).id());
    layer.node().become(ops::Call{layer.type()}, arguments, layer.node().node().bodies);
}

} // namespace

Dialect dialect()
{
    Dialect keras{"keras", "Keras", {}, {}, std::make_shared<const EditSupport>(editSupport())};
    LoweringTable table(keras, {"Keras", {}});
    keras.lowerCall = table.wrap(lowerNested);
    addActivationLowerings(table);
    addArrayLowerings(table);
    addAttentionLowerings(table);
    addCategoryLowerings(table);
    addCoreLowerings(table);
    addMergingLowerings(table);
    addNormalizationLowerings(table);
    addOperationLowerings(table);
    addRecurrentLowerings(table);
    addReductionLowerings(table);
    addReshapingLowerings(table);
    addSpectrogramLowerings(table);
    addWindowLowerings(table);
    return keras;
}

bool isKnownType(std::string_view type)
{
    static const Dialect known = dialect();
    return known.lowerings.contains(type);
}

} // namespace axiscope::keras_format
