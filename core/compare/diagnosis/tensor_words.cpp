#include "core/compare/diagnosis/tensor_words.h"

#include "core/compare/matching/agreement.h"
#include "core/ops/convolution.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/recurrent.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::compare {
namespace {

constexpr double sameSlice = 1e-4;

/// What the queries of an attention see, as far as the weights that are exactly 0 tell.
struct Visibility {
    std::vector<bool> isSeen;
    /// For each key of each head, whether any query sees it.
    std::vector<bool> isEverSeen;
    /// The most keys from the first to the last that one query sees.
    int64_t span = 0;
    bool seesLaterKeys = false;

    explicit Visibility(const Tensor& weights)
    {
        const int64_t keys = weights.dims().back();
        const int64_t queries = weights.dims()[weights.rank() - 2];
        const std::vector<double> values = weights.reals();
        for (const double weight : values)
            isSeen.push_back(weight != 0);
        isEverSeen.resize(static_cast<size_t>(weights.count() / queries));
        for (int64_t row = 0, seenBefore = 0; row * keys < weights.count(); ++row) {
            Dims seen = sequence(0, static_cast<size_t>(keys));
            std::erase_if(seen, [&](int64_t key) { return !isSeen[row * keys + key]; });
            const auto isLikeFirst = [&](int64_t key) {
                return values[row * keys + key] == values[row * keys + seen[0]];
            };
            // A query from which every key is hidden sees some of them alike, or is suddenly let see all.
            const bool isUnmasked = std::ssize(seen) == keys && row % queries > 0 && seenBefore < keys - 1;
            if (seen.empty() || isUnmasked || (seen.size() > 1 && std::ranges::all_of(seen, isLikeFirst)))
                continue;
            seenBefore = std::ssize(seen);
            for (const int64_t key : seen)
                isEverSeen[row / queries * keys + key] = true;
            span = std::max(span, seen.back() - seen.front() + 1);
            seesLaterKeys = seesLaterKeys || seen.back() > row % queries + keys - queries;
        }
    }
};

std::string describeGates(const ops::Recurrent& op, const Dims& from)
{
    const std::vector<std::string> names = op.cell == ops::Recurrent::Cell::Lstm
                                               ? std::vector<std::string>{"input", "output", "forget", "cell"}
                                               : std::vector<std::string>{"update", "reset", "hidden"};
    return fmt::format("The gates are in another order: where B reads {}, it has {}.", join(names, ", "),
                       join(permuted(names, from), ", "));
}

/// Three or four blocks along one axis that have changed places.
std::string describeBlocks(const Operator& op, const Tensor& inA, const Tensor& inB)
{
    const auto* recurrent = op.as<ops::Recurrent>();
    for (size_t axis = 0; axis < inA.rank(); ++axis) {
        for (const int64_t blocks : {4, 3}) {
            if (inA.dims()[axis] % blocks != 0 || inA.dims()[axis] == blocks)
                continue;
            const kernels::AxisSplit split(inA.dims(), axis);
            const Dims view{split.outer, blocks, inA.count() / split.outer / blocks};
            const Dims from = sourcesOfSlices(inA.reshaped(view), inB.reshaped(view), 1);
            if (!std::ranges::is_permutation(from, sequence(0, static_cast<size_t>(blocks))))
                continue;
            return recurrent != nullptr && recurrent->gates() == blocks
                       ? describeGates(*recurrent, from)
                       : fmt::format("B has A's {} blocks of weights in the order {}, as when the gates of a recurrent "
                                     "layer, or a query, key and value, are in another order.",
                                     blocks, join(from, ", "));
        }
    }
    return {};
}

std::string describeRows(const Tensor& inA, const Tensor& inB)
{
    const double scale = fingerprintOf(inA).scale;
    Dims rows = sequence(0, static_cast<size_t>(inA.dims().front()));
    std::erase_if(rows, [&](int64_t row) {
        return relativeError(kernels::take(inA, 0, {row}), kernels::take(inB, 0, {row}), scale) <= sameSlice;
    });
    if (rows.empty() || std::ssize(rows) == inA.dims().front())
        return {};
    return rows.size() == 1
               ? fmt::format("Of {} rows of weights, only row {} differs.", inA.dims().front(), rows.front())
               : fmt::format("Of {} rows of weights, {} differ, from row {} to row {}.", inA.dims().front(),
                             rows.size(), rows.front(), rows.back());
}

} // namespace

Dims sourcesOfSlices(const Tensor& inA, const Tensor& inB, size_t axis)
{
    std::vector<Tensor> slices;
    for (int64_t i = 0; i < inA.dims()[axis]; ++i)
        slices.push_back(kernels::take(inA, axis, {i}));
    const double scale = fingerprintOf(inA).scale;
    Dims from;
    for (size_t i = 0; i < slices.size(); ++i) {
        const Tensor slice = kernels::take(inB, axis, {static_cast<int64_t>(i)});
        const auto found = std::ranges::find_if(
            slices, [&](const Tensor& one) { return relativeError(one, slice, scale) <= sameSlice; });
        if (found == slices.end())
            return {};
        from.push_back(found - slices.begin());
    }
    return from;
}

bool differInRounding(const Tensor& inA, const Tensor& inB, bool remainders)
{
    return inA.reals() != inB.reals() && std::ranges::equal(inA.reals(), inB.reals(), [&](double a, double b) {
               return remainders
                          ? a == b || a * b < 0
                          : a == std::round(a) && b == std::round(b) && (a == b || (std::abs(a - b) == 1 && a + b < 0));
           });
}

std::string describeMasks(const Tensor& inA, const Tensor& inB)
{
    const Visibility a(inA);
    const Visibility b(inB);
    if (a.isSeen == b.isSeen)
        return {};
    if (a.seesLaterKeys != b.seesLaterKeys)
        return fmt::format("The attention's mask is causal only in {}: in {}, a query also sees later keys.",
                           a.seesLaterKeys ? "B" : "A", a.seesLaterKeys ? "A" : "B");
    // Padding hides a key from all queries, and a window only from those that are far from it.
    if (a.span != b.span && a.isEverSeen == b.isEverSeen)
        return fmt::format(
            "The attention window differs: on these inputs, a query sees up to {} keys in A, and {} in B.", a.span,
            b.span);
    const auto hidden = [](const Visibility& one) { return std::ranges::count(one.isSeen, false); };
    return hidden(b) == 0 ? "The attention's mask is lost: B hides no key."
                          : "The attention's mask differs: B hides other keys than A.";
}

std::string describeWeights(const Operator& op, const Tensor& inA, const Tensor& inB)
{
    if (std::string rows = op.name() == "gather" ? describeRows(inA, inB) : ""; !rows.empty())
        return rows;
    // Sorting is costly, and most weights that differ do so in their magnitude too.
    const Fingerprint first = fingerprintOf(inA);
    if (std::abs(first.magnitude - fingerprintOf(inB).magnitude) > first.slack(sameSlice))
        return {};
    const auto sorted = [](const Tensor& tensor) {
        std::vector<double> values = tensor.reals();
        std::erase_if(values, [](double value) { return std::isnan(value); });
        std::ranges::sort(values);
        return Tensor::of({std::ssize(values)}, values);
    };
    if (relativeError(sorted(inA), sorted(inB)) > sameSlice || relativeError(inA, inB) <= sameSlice)
        return {};
    if (const auto* convolution = op.as<ops::Convolution>(); convolution != nullptr && convolution->groups > 1)
        return "The depthwise or grouped filter has A's values in another layout.";
    const std::string blocks = describeBlocks(op, inA, inB);
    return blocks.empty() ? "B has A's weights in another layout." : blocks;
}

} // namespace axiscope::compare
