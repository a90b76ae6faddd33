#include "core/builder/index_terms.h"
#include "core/builder/mask_terms.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"

// Operators that pick, mark or count elements.
namespace axiscope::onnx_format {
namespace {

using enum ops::Binary::Function;

/// The first input and the node's axis. Without an axis, the input is flattened.
std::pair<Term, int64_t> inputAlongAxis(NodeLowering& node)
{
    if (node.attribute("axis") == nullptr)
        return {node.term(0).reshaped({-1}), 0};
    return {node.term(0), static_cast<int64_t>(axisPosition(node.integer("axis", 0), node.rank(0)))};
}

void lowerUnique(NodeLowering& node)
{
    const auto [x, axis] = inputAlongAxis(node);
    const UniqueSlices slices = uniqueSlices(x, static_cast<size_t>(axis), node.flag("sorted", true));
    size_t index = 0;
    for (const Term& output : {x.gathered(axis, slices.firsts), slices.firsts, slices.inverse, slices.counts})
        output.give(index++);
}

Term lowerCompress(NodeLowering& node)
{
    if (node.rank(1) != 1)
        fail("The condition must have one axis, but has {}.", node.rank(1));
    const auto [x, axis] = inputAlongAxis(node);
    return x.gathered(axis, coordinatesOf(node.term(1)).squeezed({0}));
}

Term lowerEyeLike(NodeLowering& node, const Term& x)
{
    if (x.rank() != 2)
        fail("The input must be a matrix, but its shape is {}.", toString(x.shape()));
    const ElementType type = node.attribute("dtype") != nullptr ? typeOfCode(node.integer("dtype", 0)) : x.type();
    if (type == ElementType::Unknown)
        node.decline("this output type");
    const Term diagonals = positionsAlong(x, 1) - positionsAlong(x, 0).withRank(2);
    return diagonals.binary(Equal, x.list({node.integer("k", 0)})).cast(type);
}

Term lowerHardmax(NodeLowering& node, const Term& x)
{
    return alongAxisIn(node.opset(), node, x, [](const Term& values, int64_t axis) {
        const Term places = positionsAlong(values, axis).withRank(values.rank() - axisPosition(axis, values.rank()));
        return places.binary(Equal, values.then(ops::ArgExtreme{true, axis})).cast(values.type());
    });
}

/// An odd cell is added or cut at the end.
Term lowerCenterCropPad(NodeLowering& node, const Term& x, const Term& size)
{
    const std::vector<size_t> positions = axisPositions(node.attribute("axes", sequence(0, x.rank())), x.rank());
    unify(size.info().count(), std::ssize(positions), "The numbers of extents and of axes");
    const Term extents = x.extents();
    const Term wanted = size.folded().cast(ElementType::Int64);
    // An axis that is not listed takes its own extent, from behind the wanted ones.
    Dims sources = sequence(positions.size(), positions.size() + x.rank());
    for (size_t i = 0; i < positions.size(); ++i)
        sources[positions[i]] = static_cast<int64_t>(i);
    const Term added = concatenated({wanted, extents}, 0).gathered(0, x.list(sources)) - extents;
    // Inference can follow a division only where it knows the sign.
    const Term before = added.binary(Max, 0) / 2 - (0 - added).binary(Max, 0) / 2;
    return x.then(ops::Pad(), {concatenated({before, added - before}, 0)});
}

/// How often each row of `grams` occurs in each line of `tokens`, which has the steps on its first axis.
Term gramCounts(const Term& tokens, const Tensor& grams, int64_t mostSkipped)
{
    const int64_t length = grams.dims()[1];
    const Term steps = tokens.extent(0).squeezed({0});
    const double skips = length == 1 ? 1 : static_cast<double>(std::min<int64_t>(mostSkipped, INT32_MAX - 1) + 1);
    const Term distances = (countingUpTo(steps.binary(Min, skips)) + 1).withRank(2);
    // The axes are the grams, the distances between their tokens, their first steps, and those of a line.
    const Term pool = Term::constant(tokens.patch(), grams).withRank(tokens.rank() + 2);
    const auto placesOf = [&](int64_t item) { return countingUpTo(steps) + distances * static_cast<double>(item); };
    Term matches = placesOf(length - 1).binary(Less, steps).withRank(tokens.rank() + 1);
    for (int64_t item = 0; item < length; ++item) {
        const Term found = tokens.gathered(0, placesOf(item).binary(Min, steps - 1));
        matches = matches.binary(And, found.binary(Equal, pool.sliced(1, item, item + 1)));
    }
    return matches.cast(ElementType::Float32).reduced(ops::Reduce::Function::Sum, {1, 2}, false);
}

Term lowerTfIdf(NodeLowering& node, const Term& x)
{
    static constexpr auto modes = std::to_array<std::string_view>({"TF", "IDF", "TFIDF"});
    if (node.attribute("pool_strings") != nullptr)
        node.decline("strings");
    const std::string_view mode = modes[choiceIndex("mode", node.required<std::string>("mode"), modes)];
    const auto pool = node.required<Dims>("pool_int64s");
    const auto columns = node.required<Dims>("ngram_indexes");
    const auto weights = node.attribute("weights", std::vector<double>());
    const auto shortest = node.required<int64_t>("min_gram_length");
    const auto longest = node.required<int64_t>("max_gram_length");
    const auto skipped = node.required<int64_t>("max_skip_count");
    auto starts = node.required<Dims>("ngram_counts");
    starts.push_back(std::ssize(pool));
    if (x.rank() > 2 || skipped < 0 || columns.empty() || std::ranges::min(columns) < 0 ||
        std::ranges::max(columns) >= INT32_MAX || starts[0] < 0 || !std::ranges::is_sorted(starts))
        fail("It needs tokens in at most two axes, and counts and indices that fit its pool.");
    const Dims from = x.rank() == 2 ? Dims{1, 0} : Dims{0};
    const Term tokens = x.cast(ElementType::Int64).withRank(1).transposed(from);
    const Term shape = joined(node, {x.list({std::ranges::max(columns) + 1}), tokens.extents(1)});
    Term counts = Term::constant(node, Tensor::scalar(ElementType::Float32, 0)).then(ops::Expand(), {shape});
    auto column = columns.begin();
    for (int64_t length = 1; length < std::ssize(starts); ++length) {
        const Dims items(pool.begin() + starts[length - 1], pool.begin() + starts[length]);
        const int64_t grams = std::ssize(items) / length;
        if (grams * length != std::ssize(items) || grams > columns.end() - column)
            fail("Its pool doesn't hold whole {}-grams with an index for each.", length);
        if (grams > 0 && length >= shortest && length <= longest)
            counts = counts.then(ops::Scatter{true, 0, ops::Scatter::Combination::Add},
                                 {Tensor::of({grams, 1}, Dims(column, column + grams)),
                                  gramCounts(tokens, Tensor::of({grams, length}, items), skipped)});
        column += grams;
    }
    counts = (mode == "IDF" ? counts.binary(Min, 1) : counts).transposed(from);
    if (mode == "TF" || weights.empty())
        return counts;
    return counts * Term::constant(node, Tensor::of({std::ssize(weights)}, weights).as<float>());
}

} // namespace

void addSelectionLowerings(LoweringTable& table)
{
    table.add("Unique", 1, lowerUnique);
    table.add("Compress", 2, lowerCompress);
    table.add("EyeLike", 1, lowerEyeLike);
    table.add("Hardmax", 1, lowerHardmax);
    table.add("CenterCropPad", 2, lowerCenterCropPad);
    table.add("ReverseSequence", 2, [](NodeLowering& node, const Term& x, const Term& lengths) {
        return reversedSequences(x, lengths, node.integer("batch_axis", 1), node.integer("time_axis", 0));
    });
    table.add("TfIdfVectorizer", 1, lowerTfIdf);
}

} // namespace axiscope::onnx_format
