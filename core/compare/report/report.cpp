#include "core/compare/report/report.h"

#include "core/compare/matching/short_name.h"
#include "core/compare/report/noise_table.h"
#include "core/edits/edit_text.h"
#include "core/ir/code_line.h"
#include "core/model/modules.h"
#include "core/support/json.h"
#include "core/support/text.h"

#include <cmath>
#include <fmt/ranges.h>

namespace axiscope::compare {
namespace {

Json orNull(const std::string& text)
{
    return text.empty() ? Json() : Json(text);
}

template <class T>
Json orNull(const std::optional<T>& value)
{
    return value ? Json(*value) : Json();
}

template <class Item, class Convert>
Json listOf(const std::vector<Item>& items, const Convert& convert)
{
    Json list = Json::array();
    for (const Item& item : items)
        list.push_back(convert(item));
    return list;
}

/// The module and the line of code that made a node of the file.
struct Authorship {
    std::string module;
    CodeLine line;

    static std::optional<Authorship> of(const Analysis* analysis, NodeId id)
    {
        const Node* node = analysis == nullptr ? nullptr : analysis->source.find(id);
        const std::optional<CodeLine> line = node == nullptr ? std::nullopt : codeLineOf(*node);
        return line ? std::optional<Authorship>({modulePathOf(*analysis->model, *node), *line}) : std::nullopt;
    }
};

Json codeOf(const Analysis* analysis, NodeId id)
{
    const auto made = Authorship::of(analysis, id);
    return made ? Json{{"module", orNull(made->module)}, {"place", made->line.place()}, {"text", made->line.text}}
                : Json();
}

Json toJson(const Comparison& comparison, const Difference& difference)
{
    const auto editToJson = [&](const Edit& edit) {
        return Json{{"node", comparison.nameInB(edit.node)},
                    {"attribute", attributeOf(edit.action)},
                    {"value", orNull(valueTextOf(edit.action))}};
    };
    return {{"node_a", orNull(comparison.nameInA(difference.nodeA))},
            {"node_b", orNull(comparison.nameInB(difference.nodeB))},
            {"repeats_b", listOf(difference.repeats, [&](NodeId id) { return comparison.nameInB(id); })},
            {"code_a", codeOf(comparison.a.get(), difference.nodeA)},
            {"code_b", codeOf(comparison.b.get(), difference.nodeB)},
            {"cause", nameOf(difference.cause)},
            {"explanation", difference.explanation},
            {"confirmed", difference.isConfirmed},
            {"proposal", orNull(difference.proposal)},
            {"advice", orNull(difference.advice)},
            {"edits", listOf(difference.edits, editToJson)},
            {"shape_a", orNull(difference.shapeA)},
            {"shape_b", orNull(difference.shapeB)},
            {"error", difference.error}};
}

Json toJson(const NamePair& pair)
{
    return {{"a", pair.a}, {"b", pair.b}, {"axes", pair.from}};
}

/// JSON has no infinity, and `null` would make a ratio without noise look like one without signal.
double finiteSnr(double decibels)
{
    constexpr double limit = 999;
    return decibels > -limit ? std::min(decibels, limit) : -limit;
}

Json toJson(const Comparison& comparison, const Noise& noise)
{
    const auto layer = [&](const LayerNoise& one) {
        return Json{{"node_a", orNull(comparison.nameInA(one.nodeA))},
                    {"node_b", orNull(comparison.nameInB(one.nodeB))},
                    {"variable", one.variable},
                    {"type", nameOf(one.stored)},
                    {"weights", one.isWeights},
                    {"own_snr", finiteSnr(one.ownSnr)},
                    {"total_snr", finiteSnr(one.totalSnr)},
                    {"clipped", one.clipped},
                    {"levels_used", one.levels == 0 ? Json() : Json(one.levelsUsed)},
                    {"levels", one.levels == 0 ? Json() : Json(one.levels)},
                    {"error_share", one.errorShare}};
    };
    return {{"output_snr", finiteSnr(noise.outputSnr)},
            {"layers", listOf(noise.layers, layer)},
            {"shares_estimated", noise.areSharesEstimated},
            {"keep_in_float", noise.keepInFloat}};
}

const char* doubtAbout(const Difference& difference)
{
    return difference.isConfirmed || difference.cause == Cause::Unknown ? "" : " (a guess)";
}

std::string noisiestLayers(const Comparison& comparison)
{
    constexpr size_t mostLayers = 10;
    // The name comes last, since it may be long.
    const auto line = [](const std::vector<std::string>& cells) {
        return fmt::format("{:>12}  {}\n", fmt::join(std::span(cells).subspan(1), " "), cells.front());
    };
    std::vector<size_t> worst = worstFirst(*comparison.noise, noiseColumns().back());
    std::string text = worst.size() <= mostLayers
                           ? "\nNoise by layer:\n"
                           : fmt::format("\nNoise by layer, the worst {} of {} (--json and --report have all):\n",
                                         mostLayers, worst.size());
    worst.resize(std::min(worst.size(), mostLayers));
    std::vector<std::string> titles{"Layer"};
    for (const NoiseColumn& column : noiseColumns())
        titles.emplace_back(column.title);
    text += line(titles);
    for (const size_t index : worst)
        text += line(cellsOf(comparison.noise->layers[index]));
    return text;
}

} // namespace

std::string describeCause(const Difference& difference)
{
    return std::string(nameOf(difference.cause)) + doubtAbout(difference);
}

std::string headingOf(const Difference& difference)
{
    constexpr auto headings = std::to_array<std::string_view>(
        {"Padding on the wrong side", "Wrong amount of padding", "Wrong padding value", "Output size rounded otherwise",
         "Wrong stride", "Wrong dilation", "Wrong divisor of an average", "Wrong order of axes", "Different weights",
         "Different setting", "Different operation", "Different preprocessing", "Too little precision",
         "Harmful quantization", "Overflow", "Size fixed by tracing", "Unknown cause"});
    static_assert(headings.size() == static_cast<size_t>(Cause::Unknown) + 1);
    return std::string(headings[static_cast<size_t>(difference.cause)]) + doubtAbout(difference);
}

std::string describeSaving(const Comparison& comparison, const Path& path)
{
    const std::string saved = printable(utf8(path));
    const std::string b = printable(utf8(comparison.fileB.path));
    if (comparison.verdict == Comparison::Verdict::Equivalent)
        return fmt::format("{} needs no repair, and is saved as it is to {}.", b, saved);
    if (comparison.repair.analysis == nullptr)
        return fmt::format("There is no repair for {}, so {} was not written.", b, saved);
    const auto repairs = static_cast<size_t>(std::ranges::count(comparison.differences, true, &Difference::isRepaired));
    return fmt::format("Wrote {}, which has {} and {} {}. The verdict is about {} without {}.", saved,
                       counted(repairs, "repair"),
                       comparison.repair.holds ? "gives the outputs of" : "still differs from",
                       printable(utf8(comparison.fileA.path)), b, repairs == 1 ? "it" : "them");
}

std::vector<std::string> describeCode(const Comparison& comparison, const Difference& difference)
{
    std::vector<std::string> lines;
    for (const auto& [letter, analysis, node] :
         {std::tuple("A", comparison.a.get(), difference.nodeA), {"B", comparison.b.get(), difference.nodeB}}) {
        if (const auto made = Authorship::of(analysis, node))
            lines.push_back(fmt::format("In {}, that is {}{}{}", letter,
                                        made->module.empty() ? "" : "the module " + made->module + ", at ",
                                        made->line.place(), made->line.text.empty() ? "." : ": " + made->line.text));
    }
    return lines;
}

std::string describePair(const NamePair& pair)
{
    return printable(pair.a + " = " + pair.b) +
           (std::ranges::is_sorted(pair.from) ? "" : ", as axes " + join(pair.from, ", "));
}

std::string describeError(const OutputCheck& output)
{
    if (!output.error || std::isinf(*output.error))
        return output.error ? "another shape, or values that are not finite" : "not computed";
    if (output.includesNoise)
        return fmt::format("off by up to {:.2g}, from rounding", *output.error);
    return fmt::format("off by {:.2g} (tolerance {:.2g})", *output.error, output.tolerance);
}

std::string textReport(const Comparison& comparison)
{
    constexpr size_t mostOutputs = 12;
    std::string text = comparison.summary() + "\n";
    for (const std::string& proviso : comparison.provisos())
        text += proviso + "\n";
    size_t number = 0;
    for (const Difference& difference : comparison.differences) {
        const std::string inA =
            comparison.a ? shortName(comparison.a->source, comparison.nameInA(difference.nodeA)) : "";
        text += fmt::format("\n{}. {} at {} in B{}\n", ++number, describeCause(difference),
                            quote(shortName(comparison.b->source, comparison.nameInB(difference.nodeB))),
                            inA.empty() ? "" : ", " + quote(inA) + " in A");
        for (const std::string& line : describeCode(comparison, difference))
            text += "   " + printable(line) + "\n";
        for (const std::string* sentence : {&difference.explanation, &difference.proposal, &difference.advice})
            text += sentence->empty() ? "" : "   " + printable(*sentence) + "\n";
    }
    text += "\n";
    for (const NamePair& input : comparison.inputs)
        text += fmt::format("Input {}\n", describePair(input));
    for (size_t i = 0; i < comparison.outputs.size(); ++i) {
        const OutputCheck& output = comparison.outputs[i];
        if (i < mostOutputs || i + 1 == comparison.outputs.size())
            text += fmt::format("{} {}: {}\n", comparison.a ? "Output" : "Tensor", describePair(output.names),
                                describeError(output));
        else if (i == mostOutputs)
            text += "...\n";
    }
    for (const std::string& remark : comparison.remarks())
        text += remark + "\n";
    for (const std::string& limit : comparison.limits)
        text += "Not compared: " + printable(limit) + "\n";
    if (comparison.noise && !comparison.noise->layers.empty())
        text += noisiestLayers(comparison);
    if (comparison.structure) {
        text += comparison.structure->empty() ? "\nThe structure is the same.\n" : "\nStructure:\n";
        for (const StructuralChange& change : *comparison.structure)
            text += "   " + change.description + "\n";
    }
    return text;
}

std::string jsonReport(const Comparison& comparison, const std::vector<std::string>& notices)
{
    const Json differences =
        listOf(comparison.differences, [&](const Difference& one) { return toJson(comparison, one); });
    const auto output = [](const OutputCheck& check) {
        Json entry = toJson(check.names);
        entry.update({{"agrees", check.agrees()}, {"error", orNull(check.error)}, {"tolerance", check.tolerance}});
        return entry;
    };
    const auto match = [&](const VariableMatch& one) {
        return Json{{"node_a", orNull(comparison.nameInA(one.nodeA))},
                    {"node_b", comparison.nameInB(one.nodeB)},
                    {"variable_a", one.variableA},
                    {"variable_b", one.variableB},
                    {"own_error", one.ownError},
                    {"total_error", one.totalError}};
    };
    const auto size = [](const SizeCheck& one) {
        return Json{{"sizes", one.sizes}, {"agrees", one.agrees}, {"agrees_repaired", orNull(one.agreesRepaired)}};
    };
    const auto sample = [](const SampleCheck& one) {
        return Json{
            {"name", one.name}, {"error", one.error}, {"top_class_a", one.classesA}, {"top_class_b", one.classesB}};
    };
    const auto change = [&](const StructuralChange& one) {
        return Json{{"kind", StructuralChange::kindNames[static_cast<size_t>(one.kind)]},
                    {"node_a", orNull(comparison.nameInA(one.nodeA))},
                    {"node_b", orNull(comparison.nameInB(one.nodeB))},
                    {"description", one.description}};
    };
    const Repair& repair = comparison.repair;
    const Json report{
        {"equivalent", comparison.verdict == Comparison::Verdict::Equivalent},
        {"first_difference", differences.empty() ? Json() : differences.front()},
        {"verdict", Comparison::verdictNames[static_cast<size_t>(comparison.verdict)]},
        {"summary", comparison.summary()},
        {"tested", orNull(comparison.tested)},
        {"unrelated", comparison.areUnrelated},
        {"differences", differences},
        {"limits", comparison.limits},
        {"inputs", listOf(comparison.inputs, [](const NamePair& pair) { return toJson(pair); })},
        {"outputs", listOf(comparison.outputs, output)},
        {"sizes", listOf(comparison.sizes, size)},
        {"samples", listOf(comparison.samples, sample)},
        {"structure", comparison.structure ? listOf(*comparison.structure, change) : Json()},
        {"repair", repair.analysis ? Json{{"holds", repair.holds}, {"in_place", repair.isInPlace}} : Json()},
        {"noise", comparison.noise ? toJson(comparison, *comparison.noise) : Json()},
        {"matches", listOf(comparison.matches, match)},
        {"notices", notices}};
    return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace axiscope::compare
