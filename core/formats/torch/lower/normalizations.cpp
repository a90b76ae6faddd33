#include "core/formats/torch/lower/call.h"
#include "core/ops/normalization.h"
#include "core/ops/rearrange.h"

#include <cfloat>

namespace axiscope::torch_format {
namespace {

constexpr double usualEpsilon = 1e-5;

/// The argument, or else `value` for each element of `shape`.
Term parameterOr(AtenCall& call, std::string_view name, const Term& x, double value, const std::function<Term()>& shape)
{
    return call.has(name) ? call.tensor(name).cast(x.type()) : x.like(value).then(ops::Expand(), {shape()});
}

Term perChannel(AtenCall& call, std::string_view name, const Term& x, double value)
{
    return parameterOr(call, name, x, value, [&] { return x.extent(1); });
}

/// The input, in 32 bits if its weights are.
Term normalizedInput(AtenCall& call)
{
    const Term x = call.self();
    const Term other = call.optional(call.has("weight") ? "weight" : "running_mean");
    return x.cast(other && other.type() != x.type() ? call.wideType() : call.type());
}

Terms batchNormalized(AtenCall& call, bool usesBatch)
{
    call.ignore({"momentum", "running_mean", "running_var"});
    const Term x = usesBatch ? normalizedInput(call).widened() : normalizedInput(call);
    if (usesBatch)
        call.node.explain("in training, it uses the statistics of the batch");
    const Terms moments =
        usesBatch ? momentsOf(x, axesBut(x, 1))
                  : Terms{call.tensor("running_mean").cast(x.type()), call.tensor("running_var").cast(x.type())};
    const double epsilon = call.real("eps", usualEpsilon);
    const Term result = x.then(ops::BatchNorm{1, epsilon}, {perChannel(call, "weight", x, 1),
                                                            perChannel(call, "bias", x, 0), moments[0], moments[1]});
    // The further results are the batch's mean and inverse deviation, and the new running statistics.
    if (const Term none = Term::value(call.node, Tensor(x.type(), {0})); !usesBatch)
        return {result, none, none, moments[0], moments[1]};
    Terms results{result, moments[0], call.wants(2) ? reciprocalRoot(moments[1] + epsilon) : Term()};
    if (call.wants(3) || call.wants(4)) {
        const Term count = (elementCountOf(x) / x.extent(1)).cast(x.type());
        for (const auto& [name, seen] :
             {std::pair("running_mean", moments[0]), {"running_var", moments[1] * count / (count - 1)}}) {
            const Term old = call.tensor(name).cast(x.type());
            results.push_back(old + (seen - old) * call.real("momentum", 0));
        }
    }
    return results;
}

Terms groupNormalized(AtenCall& call, int64_t groups)
{
    call.ignore({"N", "C", "HxW"});
    const Term x = normalizedInput(call);
    const double epsilon = call.real("eps", usualEpsilon);
    const Term result =
        x.then(ops::GroupNorm{groups, epsilon}, {perChannel(call, "weight", x, 1), perChannel(call, "bias", x, 0)});
    if (!call.wants(1) && !call.wants(2))
        return {result};
    const Terms moments = momentsOf(x.widened().reshaped({0, groups, -1}), {2});
    return {result, moments[0], reciprocalRoot(moments[1] + epsilon)};
}

Terms layerNormalized(AtenCall& call, bool centred)
{
    const Term x = normalizedInput(call);
    const int64_t axis = -std::ssize(call.sizes("normalized_shape"));
    const double usual = centred ? usualEpsilon : x.type() == ElementType::Float64 ? DBL_EPSILON : FLT_EPSILON;
    const Term scale = parameterOr(call, "weight", x, 1, [&] { return x.extents(axis); });
    return outputsOf(call.node, ops::LayerNorm{centred, axis, call.real("eps", usual)},
                     {x, scale, call.operand("bias", x.type())}, call.wants(1) || call.wants(2) ? 3 : 1);
}

Terms lowerWeightNorm(AtenCall& call, const Term& direction)
{
    // Here -1 stands for no axis.
    const int64_t axis = call.integer("dim", 0) == -1 ? -1 : call.axis("dim", direction.rank(), 0);
    const Term norms = direction.reduced(ops::Reduce::Function::L2, axesBut(direction, axis));
    return {direction * (call.tensor("g") / norms), norms};
}

} // namespace

void addNormalizationRules(Rules& rules)
{
    rules.add("batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_functional "
              "_native_batch_norm_legit_no_training _batch_norm_no_update",
              [](AtenCall& call, const Term& x) {
                  // An instance normalization is decomposed into this, on a batch of one.
                  if (!call.flag("training") || call.has("running_mean") || x.rank() < 3 || x.shape()[0] != 1 ||
                      call.wants(1) || call.wants(2))
                      return batchNormalized(call, call.flag("training"));
                  call.ignore({"momentum"});
                  return groupNormalized(call, 0);
              });
    rules.add("instance_norm", [](AtenCall& call) {
        if (!call.flag("use_input_stats"))
            return batchNormalized(call, false);
        call.ignore({"momentum", "running_mean", "running_var"});
        return groupNormalized(call, 0);
    });
    rules.add("group_norm", [](AtenCall& call) { return groupNormalized(call, call.integer("num_groups")); });
    rules.add("native_group_norm", [](AtenCall& call) { return groupNormalized(call, call.integer("group")); });
    rules.add("layer_norm native_layer_norm", [](AtenCall& call) { return layerNormalized(call, true); });
    rules.add("rms_norm", [](AtenCall& call) { return layerNormalized(call, false); });
    rules.add("_weight_norm _weight_norm_interface", lowerWeightNorm);
}

} // namespace axiscope::torch_format
