#include "core/builder/random_terms.h"
#include "core/builder/signal_terms.h"
#include "core/formats/torch/lower/call.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"

namespace axiscope::torch_format {
namespace {

/// The argument "size", or else the shape of the tensor that the new one is to be like.
Term newShape(AtenCall& call)
{
    call.ignore({"self", "stride", "physical_layout"});
    return call.has("size") ? call.shape("size") : call.self().extents();
}

Term filledWith(AtenCall& call, const Term& value)
{
    return value.cast(call.type()).then(ops::Expand(), {newShape(call)});
}

Term lowerArange(AtenCall& call)
{
    const Term zero = Term::value(call.node, Tensor::of<int64_t>({}, {0}));
    Terms bounds{call.has("start") ? call.operand("start") : zero, call.operand("end"),
                 call.has("step") ? call.operand("step") : zero.like(1)};
    // PyTorch counts in 64 bits, whatever the result's type.
    const ElementType type =
        isFloat(promoted(bounds)) && isFloat(call.type()) ? ElementType::Float64 : ElementType::Int64;
    const auto isWhole = [](const Term& bound) {
        return !isFloat(bound.type()) || product(bound.info().extents().value_or(Shape(1))).isKnown();
    };
    if (type == ElementType::Int64 && !std::ranges::all_of(bounds, isWhole))
        call.node.decline("fractions as the bounds of integers");
    for (Term& bound : bounds)
        bound = bound.folded().cast(type);
    return bounds[0].then(ops::Range(), {bounds[1], bounds[2]});
}

Term lowerLinspace(AtenCall& call)
{
    constexpr ElementType real = ElementType::Float64;
    if (!isFloat(call.type()))
        call.node.decline("integers as its result");
    const Term steps = call.size("steps").squeezed({0});
    const Term start = call.operand("start").cast(real);
    const Term shares = countingUpTo(steps).cast(real) / (steps - 1).binary(ops::Binary::Function::Max, 1).cast(real);
    return shares * (call.operand("end").cast(real) - start) + start;
}

} // namespace

void addCreationRules(Rules& rules)
{
    // PyTorch leaves an empty tensor's values open.
    for (const auto& [types, value] :
         {std::pair("zeros zeros_like new_zeros zero! empty empty_like new_empty empty_strided empty_permuted", 0),
          {"ones ones_like new_ones", 1}})
        rules.add(types, [value](AtenCall& call) {
            return filledWith(call, Term::value(call.node, Tensor::scalar(call.type(), value)));
        });
    rules.add("full full_like new_full", [](AtenCall& call) { return filledWith(call, call.operand("fill_value")); });
    rules.add("fill!", [](AtenCall& call) { return filledWith(call, call.operand("value")); });
    rules.add("scalar_tensor", [](AtenCall& call) { return call.operand("s"); });
    rules.add("arange", lowerArange);
    rules.add("linspace", lowerLinspace);
    rules.add("eye", [](AtenCall& call) {
        const Term rows = countingUpTo(call.size("n").squeezed({0})).withRank(2);
        return rows.binary(ops::Binary::Function::Equal,
                           countingUpTo(call.size(call.has("m") ? "m" : "n").squeezed({0})));
    });
    for (const bool isNormal : {false, true}) {
        rules.add(isNormal ? "randn randn_like" : "rand rand_like", [isNormal](AtenCall& call) {
            return randomNumbers(newShape(call), {.isNormal = isNormal, .type = call.type()});
        });
    }
    for (const auto& [type, level] : {std::pair("hann_window", 0.5), {"hamming_window", 0.54}}) {
        rules.add(type, [level](AtenCall& call) {
            const int64_t length = call.integer("window_length");
            const int64_t period = length - (call.flag("periodic", true) ? 0 : 1);
            if (length < 2 || length > longestFourierTransform)
                call.node.decline("a window of this length");
            return Term::value(call.node, Tensor::of({length}, cosineWindow(length, period, level)));
        });
    }
    rules.add("randperm", [](AtenCall& call) {
        const Term count = call.size("n");
        return outputsOf(call.node, ops::TopK(), {randomNumbers(count, {}), count}, 2)[1];
    });
}

} // namespace axiscope::torch_format
