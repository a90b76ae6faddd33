#include "core/builder/open_reshape.h"

#include "core/builder/formulas.h"
#include "core/ops/gather.h"
#include "core/ops/reshape.h"

namespace axiscope {
namespace {

using enum ops::Binary::Function;

Term productOf(const Term& list)
{
    return list.info().count() == 1 ? list : list.reduced(ops::Reduce::Function::Product, {0});
}

/// What -1 stands for: the product of the input's extents on `axes`, over `divisor`.
struct OpenExtent {
    Dims axes;
    int64_t divisor = 1;

    /// Empty unless each of the `others` in the target is a positive number, or cancels against an extent of the input
    /// and leaves no empty axis over.
    static std::optional<OpenExtent> of(const Shape& input, const Shape& others)
    {
        OpenExtent rest{sequence(0, input.size())};
        Dims numbers;
        for (const Extent& extent : others) {
            const auto same = std::ranges::find_if(rest.axes, [&](int64_t i) { return input[i].isSameAs(extent); });
            if (same != rest.axes.end())
                rest.axes.erase(same);
            else if (extent.isNumber() && extent.number() > 0)
                numbers.push_back(extent.number());
            else
                return std::nullopt;
        }
        rest.divisor = elementCount(numbers);
        return rest.extent(input) == 0 ? std::nullopt : std::optional(rest);
    }

    Extent extent(const Shape& input) const { return floorDiv(product(permuted(input, axes)), divisor); }
    bool mayBeEmpty(const Shape& input) const { return !product(permuted(input, axes)).isAtLeast(1); }
    Term computed(const Term& x, const Term& target) const
    {
        if (const Extent known = extent(x.shape()); known.isNumber())
            return x.list({known.number()});
        const bool inOneRun = axes.back() - axes.front() + 1 == std::ssize(axes);
        Term factors = inOneRun ? x.extents(axes.front(), axes.back() + 1) : x.extents().gathered(0, x.list(axes));
        // The target's product is 0 if it has a 0, and otherwise negative, from its -1. So the maximum counts an empty
        // axis as 1 only in the first case.
        if (mayBeEmpty(x.shape()))
            factors = factors.binary(Max, productOf(target) + 1);
        return productOf(factors) / static_cast<double>(divisor);
    }
};

/// TensorFlow's own rule, for any target. It leaves the -1 in place unless the target has a 0.
Term openExtentAtRunTime(const Term& x, const Term& target)
{
    const Term filled = productOf(x.extents().binary(Max, 1));
    const Term rest = filled / productOf(target.binary(Max, 1));
    return productOf(target).binary(Equal, 0).choose(rest, -1);
}

} // namespace

Term reshapedAsInTensorFlow(const Term& x, const Term& target)
{
    Shape wanted = target.info().extents().value_or(Shape());
    const auto open = static_cast<size_t>(std::ranges::find(wanted, -1) - wanted.begin());
    const Shape others = ops::withoutPositions(wanted, {open});
    if (std::ranges::count(wanted, -1) != 1 || product(others).isAtLeast(1))
        return x.withShape({target});

    const auto rest = x.info().shape ? OpenExtent::of(x.shape(), others) : std::nullopt;
    if (rest && !rest->mayBeEmpty(x.shape())) {
        wanted[open] = rest->extent(x.shape());
        if (const auto constant = constantTarget(x.shape(), wanted))
            return x.then(ops::Reshape(), {*constant});
        if (wanted.size() == 2 && open == 1 && x.rank() > 0 && wanted[0].isSameAs(x.shape()[0]))
            return x.then(ops::Flatten());
    }
    Tensor isOpen(ElementType::Bool, {std::ssize(wanted)});
    isOpen.write<bool>()[open] = true;
    const Term resolved = rest ? rest->computed(x, target) : openExtentAtRunTime(x, target);
    return x.withShape({Term::value(x.patch(), isOpen).choose(resolved, target)});
}

} // namespace axiscope
