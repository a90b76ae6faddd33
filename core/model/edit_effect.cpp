#include "core/model/edit_effect.h"

#include "core/model/named_problems.h"
#include "core/run/statistics.h"
#include "core/run/step_check.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope {
namespace {

bool isBroken(const Node* node)
{
    return node != nullptr && node->problem && node->problem->kind == Problem::Kind::Invalid;
}

void compare(const Tensor& before, const Tensor& after, OutputEffect& effect)
{
    if (before.dims() != after.dims())
        return;
    // An edit may change the output's type.
    const Tensor old = before.as<double>();
    const Statistics range = statisticsOf(old);
    effect.scale = std::max(std::abs(range.minimum), std::abs(range.maximum));
    effect.largestDifference = largestDifference(old, after.as<double>());
}

std::string describe(const OutputEffect& output)
{
    const auto spell = [](const MaybeShape& shape) { return shape ? toString(*shape) : "unknown"; };
    const std::string name = "The output " + quote(output.name);
    if (output.before != output.after)
        return fmt::format("{} was {}, and is now {}.", name, spell(output.before), spell(output.after));
    if (!output.largestDifference)
        return fmt::format("{} keeps its shape, {}.", name, spell(output.after));
    if (*output.largestDifference == 0)
        return name + " is unchanged.";
    return fmt::format("{} changes by up to {:.3g}, where its values reached {:.3g}.", name, *output.largestDifference,
                       output.scale);
}

} // namespace

EditEffect effectOnShapes(const Analysis& unedited, const Analysis& edited)
{
    EditEffect effect;
    edited.source.forEachNode([&](const Node& node) {
        if (isBroken(&node) && !isBroken(unedited.source.find(node.id)))
            effect.broken.push_back(node.id);
    });
    const std::vector<Body::Output>& outputs = edited.source.body().outputs;
    for (size_t i = 0; i < outputs.size(); ++i)
        effect.outputs.push_back({outputs[i].name,
                                  unedited.source.info(unedited.source.body().outputs[i].variable).shape,
                                  edited.source.info(outputs[i].variable).shape});
    return effect;
}

EditEffect effectOnValues(const Analysis& unedited, const Analysis& edited, const Values& inputs,
                          const Progress& progress)
{
    EditEffect effect = effectOnShapes(unedited, edited);
    if (!effect.broken.empty())
        return effect;
    try {
        for (const auto& [id, value] : inputs) {
            const MaybeShape& shape = unedited.source.info(id).shape;
            if (shape && !std::ranges::equal(*shape, value.dims(), [](const Extent& extent, int64_t number) {
                    return !extent.differsFrom(number);
                }))
                fail("An input has another shape now.");
        }
        const std::vector<Tensor> before = Interpreter(unedited.canonical, progress).run(inputs);
        const std::vector<Tensor> after = Interpreter(edited.canonical, progress).run(inputs);
        for (size_t i = 0; i < effect.outputs.size(); ++i)
            compare(before[i], after[i], effect.outputs[i]);
    } catch (const Diagnostic& diagnostic) {
        effect.obstacle = diagnostic.cause();
    }
    return effect;
}

std::vector<std::string> describe(const EditEffect& effect, const Analysis& edited)
{
    constexpr size_t mostListed = 3;
    std::vector<std::string> lines;
    for (const NodeId id : std::span(effect.broken).first(std::min(effect.broken.size(), mostListed))) {
        const Node& node = edited.source.node(id);
        lines.push_back(fmt::format("This breaks {}: {}", placeOf(node), causeOf(edited, node)));
    }
    if (effect.broken.size() > mostListed)
        lines.push_back(fmt::format("It breaks {}.", counted(effect.broken.size() - mostListed, "more node")));
    std::vector<OutputEffect> outputs = effect.outputs;
    std::ranges::stable_sort(outputs, std::greater(), [](const OutputEffect& output) {
        return std::pair(output.before != output.after, output.largestDifference.value_or(0));
    });
    const auto changed = static_cast<size_t>(std::ranges::count_if(outputs, [](const OutputEffect& output) {
        return output.before != output.after || output.largestDifference.value_or(0) > 0;
    }));
    const size_t listed = outputs.size() == 1 ? 1 : std::min(changed, mostListed);
    for (const OutputEffect& output : std::span(outputs).first(listed))
        lines.push_back(describe(output));
    const bool areCompared = std::ranges::all_of(std::span(outputs).subspan(changed), [](const OutputEffect& output) {
        return output.largestDifference.has_value();
    });
    if (changed > listed)
        lines.push_back(fmt::format("The edits change {}.", counted(changed - listed, "more output")));
    else if (outputs.size() > listed)
        lines.push_back(fmt::format("Every {}output {}.", changed > 0 ? "other " : "",
                                    areCompared ? "is unchanged" : "keeps its shape"));
    if (!effect.obstacle.empty())
        lines.push_back("The values were not compared. " + effect.obstacle);
    return lines;
}

} // namespace axiscope
