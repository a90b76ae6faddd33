#include "core/composites/dynamic_quantize.h"
#include "core/formats/tflite/lower/lowering.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

Term withFusedActivation(NodeLowering& node, const Term& x)
{
    const std::string name = node.attribute("fused_activation_function", std::string("NONE"));
    if (name == "RELU")
        return x.unary(ops::Unary::Function::Relu);
    if (name == "RELU6" || name == "RELU_N1_TO_1")
        return name == "RELU6" ? x.clipped(0, 6) : x.clipped(-1, 1);
    // The kernels only clamp, and pass over any other function.
    if (name != "NONE")
        node.decline("the fused activation " + printable(name));
    return x;
}

Term dequantizedAs(const Term& stored, const StatedQuantization& stated)
{
    const bool needsZero = !stated.isCentred() || !stored.info().value.isPresent();
    return stored.then(ops::Quantize{true, ElementType::Float32, stated.axis, stated.block},
                       {stated.scale, needsZero ? Operand(stated.zero) : Operand(Term())});
}

} // namespace

std::optional<StatedQuantization> OnReals::quantization(TensorRole role, size_t index) const
{
    return StatedQuantization::in(node.source().values, role, index);
}

Term OnReals::real(size_t input) const
{
    const Term stored = node.term(input);
    const auto stated = quantization(TensorRole::Input, input);
    if (!stored || !stated)
        return stored;
    const auto ofResult = poolsStoredNumbers(node.source().type) ? quantization(TensorRole::Output, 0) : std::nullopt;
    return dequantizedAs(stored, ofResult.value_or(*stated));
}

Term OnReals::operator[](size_t input) const
{
    if (!node.hasInput(input))
        fail("Its input {} is missing.", input);
    return real(input);
}

Term OnReals::weights(size_t input) const
{
    auto stated = quantization(TensorRole::Input, input);
    if (!stated || !node.hasInput(input) || node.type(input) != ElementType::UInt8 || !isFloat(typeOfOutput()))
        return (*this)[input];
    if (!stated->isCentred())
        node.decline("real data, and weights that have a zero point");
    stated->zero = stated->zero.cast(ElementType::Int8);
    return dequantizedAs(node.term(input).cast(ElementType::Int8), *stated);
}

Term OnReals::multiplied(const Term& x, size_t input, size_t rowAxes, bool symmetric) const
{
    const auto ofWeights = quantization(TensorRole::Input, 1);
    if (!ofWeights || quantization(TensorRole::Input, input))
        return x;
    if (!ofWeights->isCentred())
        node.decline("real data, and weights that have a zero point");
    // The kernel for blocks always gives a row a zero point.
    const composites::DynamicQuantize rounding{{}, rowAxes > 0, symmetric && ofWeights->block == 0};
    if (rowAxes <= 1)
        return rounding.applied(x);
    return rounding.applied(x.merged(0, static_cast<int64_t>(rowAxes))).withShape({x.extents()});
}

Term OnReals::bias(size_t input, size_t dataInput) const
{
    const auto ofData = quantization(TensorRole::Input, dataInput);
    const auto ofWeights = quantization(TensorRole::Input, 1);
    // The kernels go by its number of values, and the converter may leave it the axes of the result.
    const auto asList = [](const Term& values) {
        return values && values.rank() != 1 ? values.reshaped({-1}) : values;
    };
    if (!node.hasInput(input) || !ofData || !ofWeights || !isInteger(node.type(input)))
        return asList(real(input));
    if (ofData->block != 0 || ofWeights->block != 0)
        node.decline("quantized data, and scales for blocks");
    std::vector<double> steps = ofWeights->scale.reals();
    std::ranges::transform(steps, steps.begin(), std::bind_front(std::multiplies(), ofData->scale.reals().at(0)));
    return asList(node.term(input))
        .then(ops::Quantize{true, ElementType::Float32, 0}, {Tensor::of(ofWeights->scale.dims(), steps).as<float>()});
}

ElementType OnReals::typeOfOutput(size_t index) const
{
    const Variable* output = node.graph().find(node.node().output(index));
    return output == nullptr ? ElementType::Unknown : (output->declared ? *output->declared : output->info).type;
}

void OnReals::give(const Term& real, size_t index) const
{
    giveActivated(withFusedActivation(node, real), index);
}

void OnReals::giveActivated(Term result, size_t index) const
{
    if (const auto stated = quantization(TensorRole::Output, index))
        result = result.then(ops::Quantize{false, stated->zero.type(), stated->axis}, {stated->scale, stated->zero});
    const ElementType wanted = typeOfOutput(index);
    const ElementType computed = result.info().type;
    if (computed != wanted && computed != ElementType::Unknown && wanted != ElementType::Unknown && !node.problem())
        node.decline(fmt::format("a result of {} where its inputs give {}", nameOf(wanted), nameOf(computed)));
    result.give(index);
}

} // namespace axiscope::tflite_format
