#include "core/compare/matching/local_scales.h"

#include "core/compare/matching/agreement.h"
#include "core/composites/quantization.h"
#include "core/ops/all.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::compare {
namespace {

using enum ops::Binary::Function;

Tensor magnitudesOf(const Tensor& values)
{
    return Operator(ops::Unary{ops::Unary::Function::Abs}).evaluate({values.as<float>()}, 1).front();
}

class ScaleTracer {
public:
    ScaleTracer(const ComparedModel& model, Execution& execution) : model_(model), execution_(execution) {}

    Tensor scalesOf(VariableId variable, int steps)
    {
        const Tensor value = execution_.valueOf(variable);
        const Node* node = model_.graph().producer(variable);
        if (!model_.isLive(variable))
            return magnitudesOf(value);
        const Tensor traced =
            node != nullptr && steps > 0 && isFloat(value.type()) ? through(*node, variable, steps) : Tensor();
        return traced.isPresent() ? traced : evenScale(value);
    }

private:
    static Tensor evenScale(const Tensor& value)
    {
        return kernels::broadcastTo(Tensor::scalar(ElementType::Float32, fingerprintOf(value).scale), value.dims());
    }

    Tensor through(const Node& node, VariableId result, int steps)
    {
        const auto* binary = node.op.as<ops::Binary>();
        const auto* unary = node.op.as<ops::Unary>();
        const bool hasOneFactor = model_.liveInputs(node).size() == 1;
        if (node.op.is<ops::Cast>() || (unary != nullptr && unary->function == ops::Unary::Function::Relu))
            return scalesOf(node.input(0), steps - 1);
        if (binary != nullptr && hasOneFactor &&
            (binary->function < Div || (binary->function == Div && model_.isLive(node.input(0)))))
            return ops::Binary{binary->function == Sub ? Add : binary->function}.apply(
                scalesOf(node.input(0), steps - 1), scalesOf(node.input(1), steps - 1));
        if ((node.op.is<ops::MatMul>() || node.op.is<ops::Convolution>()) && hasOneFactor)
            return throughLayer(node);
        if (!passesOnValues(node, 0) || node.op.is<ops::Pool>())
            return {};
        std::vector<Tensor> operands;
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            const VariableId input = node.inputs[i];
            operands.push_back(input == VariableId::None ? Tensor()
                               : passesOnValues(node, i) ? scalesOf(input, isLayout(node.op) ? steps : steps - 1)
                                                         : execution_.valueOf(input));
        }
        return node.op.evaluate(operands,
                                node.outputs.size())[std::ranges::find(node.outputs, result) - node.outputs.begin()];
    }

    /// The root of the sum of the squares of each element's terms.
    Tensor throughLayer(const Node& node)
    {
        constexpr int64_t mostWeights = 1 << 18;
        std::vector<Tensor> squares;
        for (const VariableId input : node.inputs) {
            const Tensor value = input == VariableId::None ? Tensor() : execution_.valueOf(input);
            if (value.count() > mostWeights)
                return {};
            const Tensor term = model_.isLive(input) ? evenScale(value) : value.as<float>();
            squares.push_back(value.isPresent() ? ops::Binary{Mul}.apply(term, term) : value);
        }
        return Operator(ops::Unary{ops::Unary::Function::Sqrt}).evaluate(node.op.evaluate(squares, 1), 1).front();
    }

    const ComparedModel& model_;
    Execution& execution_;
};

} // namespace

Tensor localScalesOf(const ComparedModel& model, Execution& execution, VariableId variable)
{
    constexpr int mostSteps = 4;
    // Sizes count as different from the first ratio on. Below the second, rounding elsewhere may show.
    constexpr double leastRatio = 16;
    constexpr double mostRatio = 1000;
    try {
        const Tensor value = execution.valueOf(variable);
        if (!isFloat(value.type()) || value.count() < 2 || !model.isLive(variable))
            return {};
        const Tensor traced = ScaleTracer(model, execution).scalesOf(variable, mostSteps).as<float>();
        const double whole = fingerprintOf(value).scale;
        const auto isSmall = [&](float scale) { return scale > 0 && scale * leastRatio < whole; };
        if (traced.dims() != value.dims() || std::ranges::none_of(traced.read<float>(), isSmall))
            return {};
        Tensor scales = Tensor::uninitialized(ElementType::Float32, value.dims());
        std::ranges::transform(traced.read<float>(), scales.write<float>().begin(), [&](float scale) {
            return static_cast<float>(isSmall(scale) ? std::max<double>(scale, whole / mostRatio) : whole);
        });
        return scales;
    } catch (const Diagnostic&) {
        return {};
    }
}

} // namespace axiscope::compare
