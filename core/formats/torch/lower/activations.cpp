#include "core/formats/torch/lower/call.h"
#include "core/ops/rearrange.h"

#include <cmath>

namespace axiscope::torch_format {
namespace {

using enum ops::Binary::Function;
using enum ops::Unary::Function;

Term lowerElu(AtenCall& call, const Term& x)
{
    const double alpha = call.real("alpha", 1);
    const double scale = call.real("scale", 1);
    if (const double inner = call.real("input_scale", 1); inner != 1)
        return x.binary(Greater, 0).choose(x, (x * inner).unary(Expm1) * alpha) * scale;
    return scale == 1 ? x.unary(Elu, alpha) : x.unary(Selu, alpha, scale);
}

Term lowerSoftplus(AtenCall& call, const Term& x)
{
    const double beta = call.real("beta", 1);
    const double threshold = call.real("threshold", 20);
    const Term scaled = x * beta;
    const Term smooth = scaled.unary(Softplus) / beta;
    // From 20 on, the curve is the line in float32.
    return threshold >= 20 && x.type() != ElementType::Float64 ? smooth
                                                               : scaled.binary(Greater, threshold).choose(x, smooth);
}

Term softmaxOf(AtenCall& call, const Term& given, bool logarithm)
{
    call.ignore({"half_to_float"});
    const Term x = given.cast(call.type());
    const ops::Softmax op{logarithm, call.integer("dim")};
    return x.rank() == 0 ? x.unsqueezed({0}).then(op).squeezed({0}) : x.then(op);
}

/// In training, each run would draw another mask.
void requireInference(AtenCall& call, bool usual)
{
    if (const double share = call.real("p", 0.5); call.flag("train", usual) && share != 0)
        call.node.decline("train=True, as a model has it that was exported without eval()");
}

} // namespace

void addActivationRules(Rules& rules)
{
    rules.add("silu!", [](AtenCall&, const Term& x) { return x.unary(Swish, 1); });
    rules.add("hardsigmoid!", [](AtenCall&, const Term& x) { return x.unary(HardSigmoid, 1.0 / 6, 0.5); });
    rules.add("relu6!", [](AtenCall&, const Term& x) { return x.clipped(0, 6); });
    rules.add("hardtanh!", [](AtenCall& call, const Term& x) {
        return x.clipped(call.real("min_val", -1), call.real("max_val", 1));
    });
    rules.add("leaky_relu!",
              [](AtenCall& call, const Term& x) { return x.unary(LeakyRelu, call.real("negative_slope", 0.01)); });
    rules.add("gelu!", [](AtenCall& call, const Term& x) {
        return x.unary(call.choice("approximate", {"none", "tanh"}) == 0 ? Gelu : GeluTanh);
    });
    rules.add("elu!", lowerElu);
    rules.add("selu!", [](AtenCall&, const Term& x) { return x.unary(Selu, 1.6732632423543772, 1.0507009873554805); });
    rules.add("celu!", [](AtenCall& call, const Term& x) { return x.unary(Celu, call.real("alpha", 1)); });
    rules.add("softplus", lowerSoftplus);
    rules.add("log_sigmoid", [](AtenCall&, const Term& x) { return x.unary(Neg).unary(Softplus).unary(Neg); });
    rules.add("logit! special_logit", [](AtenCall& call, const Term& given) {
        const double margin = call.real("eps", -1);
        const Term wide = given.cast(call.wideType());
        Term x = margin < 0 ? wide : wide.clipped(std::min(margin, 1 - margin), 1 - margin);
        // Where the bounds cross, the lower one is tried first.
        if (margin > 0.5)
            x = wide.binary(Less, margin).choose(margin, x);
        return (x / (1 - x)).unary(Log);
    });
    rules.add("threshold!", [](AtenCall& call, const Term& x) {
        return x.binary(LessEqual, call.real("threshold", 0)).choose(call.real("value", 0), x);
    });
    rules.add("hardshrink", [](AtenCall& call, const Term& x) {
        return x.unary(Abs).binary(LessEqual, call.real("lambd", 0.5)).choose(0, x);
    });
    rules.add("softshrink", [](AtenCall& call, const Term& x) {
        return x - x.clipped(-call.real("lambd", 0.5), call.real("lambd", 0.5));
    });
    rules.add("prelu", [](AtenCall& call, const Term& x) {
        const Term slopes = call.typed("weight");
        return x.cast(call.type()).binary(PRelu, x.rank() == 0 ? slopes.reshaped({}) : slopes.withRank(x.rank() - 1));
    });
    rules.add("glu", [](AtenCall& call, const Term& x) {
        const Terms halves = outputsOf(call.node, ops::Split{call.integer("dim", -1)}, {x}, 2);
        return halves[0] * halves[1].unary(Sigmoid);
    });
    rules.add("softmax _softmax special_softmax",
              [](AtenCall& call, const Term& x) { return softmaxOf(call, x, false); });
    rules.add("log_softmax _log_softmax", [](AtenCall& call, const Term& x) { return softmaxOf(call, x, true); });
    rules.add("_safe_softmax", [](AtenCall& call, const Term& x) {
        return allAlong(x.binary(Equal, -HUGE_VAL), {call.integer("dim")}, true).choose(0, softmaxOf(call, x, false));
    });
    rules.add("dropout! feature_dropout! alpha_dropout! feature_alpha_dropout!", [](AtenCall& call, const Term& x) {
        requireInference(call, false);
        return x;
    });
    rules.add("native_dropout", [](AtenCall& call, const Term& x) {
        requireInference(call, true);
        return Terms{x, call.wants(1) ? filledLike(x, 1) : Term()};
    });
}

} // namespace axiscope::torch_format
