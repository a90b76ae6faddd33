#include "core/builder/mask_terms.h"
#include "core/composites/cumulative_product.h"
#include "core/composites/decompositions.h"
#include "core/formats/torch/lower/call.h"

#include <cmath>

namespace axiscope::torch_format {
namespace {

using Reduction = ops::Reduce::Function;

/// No axes stand for all of them.
Dims reducedAxes(AtenCall& call, const Term& x)
{
    const Dims axes = call.integers("dim", Dims());
    return axes.empty() || x.rank() == 0 ? sequence(0, x.rank()) : axes;
}

Term reducedBy(AtenCall& call, const Term& x, Reduction function)
{
    return x.reduced(function, reducedAxes(call, x), call.flag("keepdim"));
}

/// Kernels compare numbers, and not booleans.
Term comparable(const Term& x)
{
    return x.type() == ElementType::Bool ? x.cast(ElementType::Int32) : x;
}

/// An operator along one axis, for which a scalar is a list of one item.
Terms alongDim(AtenCall& call, const Term& x, std::optional<int64_t> usual,
               const std::function<Terms(const Term&, int64_t)>& build)
{
    Terms results = build(x.withRank(1), call.axis("dim", x.rank(), usual));
    for (Term& result : results)
        result = result && x.rank() == 0 ? result.reshaped({}) : result;
    return results;
}

Term placeOfExtreme(AtenCall& call, const Term& x, bool largest)
{
    const bool keeps = call.flag("keepdim");
    if (!call.has("dim"))
        return flattened(comparable(x)).then(ops::ArgExtreme{largest, 0, false}).withRank(keeps ? x.rank() : 0);
    return alongDim(call, comparable(x), {}, [&](const Term& values, int64_t axis) {
        return Terms{values.then(ops::ArgExtreme{largest, axis, keeps})};
    })[0];
}

Term normOf(const Term& x, double order, const Dims& axes, bool keepAxes)
{
    using enum ops::Binary::Function;
    if (!axes.empty() && (order == 1 || order == 2))
        return x.reduced(order == 1 ? Reduction::L1 : Reduction::L2, axes, keepAxes);
    if (order == 0)
        return unequal(x, x.like(0)).cast(x.type()).reduced(Reduction::Sum, axes, keepAxes);
    const Term sizes = x.unary(ops::Unary::Function::Abs);
    if (std::isinf(order))
        return sizes.reduced(order > 0 ? Reduction::Max : Reduction::Min, axes, keepAxes);
    return sizes.binary(Pow, order).reduced(Reduction::Sum, axes, keepAxes).binary(Pow, 1 / order);
}

/// The variance or the standard deviation, and the mean.
Terms spreadOf(AtenCall& call, const Term& given, bool takesRoot)
{
    const Term x = given.widened();
    const Dims axes = reducedAxes(call, x);
    const bool keeps = call.flag("keepdim");
    const double correction = call.real("correction", call.flag("unbiased", true) ? 1 : 0);
    const Term mean = x.reduced(Reduction::Mean, axes);
    Term variance = squared(x - mean).reduced(correction == 0 ? Reduction::Mean : Reduction::Sum, axes, keeps);
    if (correction != 0) {
        Term count = x.list({1});
        for (const int64_t axis : axes)
            count = count * x.extent(axis);
        variance = variance / (count.squeezed({0}).cast(x.type()) - correction).binary(ops::Binary::Function::Max, 0);
    }
    return {takesRoot ? variance.unary(ops::Unary::Function::Sqrt) : variance,
            call.wants(1) && !keeps ? mean.squeezed(axes) : mean};
}

Terms sortedBy(AtenCall& call, const Term& given)
{
    call.ignore({"stable"});
    return alongDim(call, comparable(given), -1, [&](const Term& x, int64_t axis) {
        return outputsOf(call.node, ops::TopK{axis, call.flag("descending")}, {x, x.extent(axis)}, 2);
    });
}

/// Of each row of `a` from each row of `b`.
Term distancesOf(AtenCall& call, const Term& a, const Term& b)
{
    call.ignore({"compute_mode"});
    return normOf(a.unsqueezed({-2}) - b.unsqueezed({-3}), call.real("p", 2), {-1}, false);
}

Term lowerPairDistances(AtenCall& call, const Term& x)
{
    const Term rows = positionsAlong(x, 0);
    const Term isAbove = flattened(rows.withRank(2).binary(ops::Binary::Function::Less, rows));
    return flattened(distancesOf(call, x, x)).gathered(0, coordinatesOf(isAbove).squeezed({0}));
}

Term lowerHistogram(AtenCall& call, const Term& given)
{
    using enum ops::Binary::Function;
    const double lowest = call.real("min", 0);
    const double highest = call.real("max", 0);
    const int64_t bins = call.integer("bins", 100);
    if (!(lowest < highest))
        call.node.decline("a range that follows the data");
    const Term x = composites::asWideReals(flattened(given));
    const auto count = static_cast<double>(bins);
    const Term places = ((x - lowest) * count / (highest - lowest)).unary(ops::Unary::Function::Floor);
    // The last bin includes its end.
    const Term chosen = x.binary(LessEqual, highest).choose(places.binary(Min, count - 1), -1);
    return countingUpTo(x.list({bins}).squeezed({0}))
        .cast(x.type())
        .withRank(2)
        .binary(Equal, chosen)
        .cast(x.type())
        .reduced(Reduction::Sum, {1}, false);
}

Term lowerCosineSimilarity(AtenCall& call)
{
    const int64_t axis = call.integer("dim", 1);
    Terms both = broadcastTogether({call.tensor("x1").cast(call.wideType()), call.tensor("x2").cast(call.wideType())});
    for (Term& x : both)
        x = x / x.reduced(Reduction::L2, {axis}).binary(ops::Binary::Function::Max, call.real("eps", 1e-8));
    return (both[0] * both[1]).reduced(Reduction::Sum, {axis}, false);
}

} // namespace

Terms extremes(AtenCall& call, bool largest)
{
    const Term x = call.self();
    return {reducedBy(call, comparable(x), largest ? Reduction::Max : Reduction::Min),
            call.wants(1) ? placeOfExtreme(call, x, largest) : Term()};
}

void addReductionRules(Rules& rules)
{
    for (const auto& [types, function] : {std::pair("sum", Reduction::Sum),
                                          {"mean", Reduction::Mean},
                                          {"prod", Reduction::Product},
                                          {"amax", Reduction::Max},
                                          {"amin", Reduction::Min},
                                          {"logsumexp", Reduction::LogSumExp}}) {
        rules.add(types, [function](AtenCall& call, const Term& x) {
            return reducedBy(call, comparable(x.cast(call.type())), function);
        });
    }
    for (const bool isAny : {true, false}) {
        rules.add(isAny ? "any" : "all", [isAny](AtenCall& call, const Term& x) {
            // Here an empty list does mean no axes.
            const Dims axes = call.integers("dim", sequence(0, x.rank()));
            return (isAny ? anyAlong : allAlong)(x.cast(ElementType::Bool), x.rank() == 0 ? Dims() : axes,
                                                 call.flag("keepdim"));
        });
    }
    rules.add("aminmax", [](AtenCall& call, const Term& x) {
        return Terms{reducedBy(call, comparable(x), Reduction::Min), reducedBy(call, comparable(x), Reduction::Max)};
    });
    rules.add("count_nonzero", [](AtenCall& call, const Term& x) {
        return reducedBy(call, x.cast(ElementType::Bool).cast(ElementType::Int64), Reduction::Sum);
    });
    rules.add("argmax", [](AtenCall& call, const Term& x) { return placeOfExtreme(call, x, true); });
    rules.add("argmin", [](AtenCall& call, const Term& x) { return placeOfExtreme(call, x, false); });
    rules.add("var var_mean", [](AtenCall& call, const Term& x) { return spreadOf(call, x, false); });
    rules.add("std std_mean", [](AtenCall& call, const Term& x) { return spreadOf(call, x, true); });
    rules.add("linalg_vector_norm norm", [](AtenCall& call, const Term& x) {
        return normOf(x.cast(call.wideType()), call.real("ord", call.real("p", 2)), reducedAxes(call, x),
                      call.flag("keepdim"));
    });
    rules.add("linalg_norm", [](AtenCall& call, const Term& x) {
        const Dims axes = reducedAxes(call, x);
        // Of the norms of a matrix, only Frobenius' is that of its elements.
        const AttributeValue* stated = call.node.attribute("ord");
        if (axes.size() > 1 && stated != nullptr && *stated != AttributeValue("fro"))
            call.node.decline("this norm of a matrix");
        const double order = axes.size() > 1 ? 2 : call.real("ord", 2);
        return normOf(x.cast(call.wideType()), order, axes, call.flag("keepdim"));
    });
    for (const auto& [types, op] : {std::pair<const char*, Operator>("cumsum!", ops::CumulativeSum()),
                                    {"cumprod!", composites::CumulativeProduct()}}) {
        rules.add(types, [op](AtenCall& call, const Term& given) {
            return alongDim(call, given.cast(call.type()), {}, [&](const Term& x, int64_t axis) {
                return Terms{x.then(op, {Tensor::of<int64_t>({}, {axis})})};
            });
        });
    }
    rules.add("topk", [](AtenCall& call, const Term& given) {
        call.ignore({"sorted"});
        return alongDim(call, comparable(given), -1, [&](const Term& x, int64_t axis) {
            return outputsOf(call.node, ops::TopK{axis, call.flag("largest", true)}, {x, call.size("k")}, 2);
        });
    });
    rules.add("histc", lowerHistogram);
    rules.add("sort", sortedBy);
    rules.add("argsort", [](AtenCall& call, const Term& x) { return sortedBy(call, x)[1]; });
    rules.add("cdist _cdist_forward",
              [](AtenCall& call, const Term& x) { return distancesOf(call, x, call.tensor("x2")); });
    rules.add("pdist _pdist_forward", lowerPairDistances);
    rules.add("cosine_similarity", lowerCosineSimilarity);
}

} // namespace axiscope::torch_format
