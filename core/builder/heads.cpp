#include "core/builder/heads.h"

#include "core/builder/formulas.h"

namespace axiscope {

Term splitHeads(const Term& x, int64_t heads, bool stepsFirst)
{
    const Extent& channels = x.shape()[axisPosition(-1, x.rank())];
    if (heads < 1 || (channels.isNumber() && channels.number() % heads != 0))
        fail("{} channels can't be divided among {} heads.", channels.toString(), heads);
    Term split;
    if (channels.isNumber() && channels.number() > 0) {
        Dims target(x.rank() - 1, 0);
        target.insert(target.end(), {heads, channels.number() / heads});
        split = x.reshaped(target);
    } else {
        split = x.withShape({x.extents(0, -1), x.list({heads}), x.extent(-1) / x.list({heads})});
    }
    return stepsFirst ? split : swappedHeadsAndSteps(split);
}

Term joinHeads(const Term& x, bool stepsFirst)
{
    const int64_t rank = std::ssize(x.shape());
    return (stepsFirst ? x : swappedHeadsAndSteps(x)).merged(rank - 2, rank);
}

Term swappedHeadsAndSteps(const Term& x)
{
    Dims from = sequence(0, x.rank());
    std::swap(from[axisPosition(-3, x.rank())], from[axisPosition(-2, x.rank())]);
    return x.transposed(from);
}

Term causalMask(const Term& queries, const Term& keys, const Term& offset, int64_t window)
{
    using enum ops::Binary::Function;
    const Term key = countingUpTo(keys.squeezed({0}));
    Term latest = countingUpTo(queries.squeezed({0})).withRank(2);
    if (offset)
        latest = latest + offset.cast(latest.type());
    const Term isPast = key.binary(LessEqual, latest);
    return window > 0 ? isPast.binary(And, key.binary(Greater, latest - key.list({window}))) : isPast;
}

Term paddingMask(const Term& keys, const Term& lengths)
{
    const Term key = countingUpTo(keys.squeezed({0}));
    return key.binary(ops::Binary::Function::Less, lengths.cast(key.type()).withRank(4));
}

Term combinedMasks(const Term& a, const Term& b, double hidden)
{
    if (!a || !b)
        return a ? a : b;
    if (a.type() != ElementType::Bool)
        return b.type() == ElementType::Bool ? b.choose(a, hidden) : a + b.cast(a.type());
    return b.type() == ElementType::Bool ? a.binary(ops::Binary::Function::And, b) : a.choose(b, hidden);
}

} // namespace axiscope
