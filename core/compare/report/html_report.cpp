#include "core/compare/report/noise_table.h"
#include "core/compare/report/pictures.h"
#include "core/compare/report/report.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
)";
constexpr std::string_view styles = R"(<title>Axiscope comparison</title><style>
:root { color-scheme: light dark; --text: #1f2430; --muted: #667085; --line: #d5d9e2; --surface: #fff; --a: #2563eb; --b: #ea580c; --good: #15803d; --bad: #c81e1e; --unsure: #b45309 }
@media screen and (prefers-color-scheme: dark) { :root { --text: #e4e7ee; --muted: #98a2b3; --line: #363c49; --surface: #181b22; --a: #6ea0ff; --b: #fb923c; --good: #4ade80; --bad: #f87171; --unsure: #fbbf24 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--text); background: var(--surface); max-width: 860px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.35em } h2 { font-size: 1.1em; margin-top: 1.8em } h3 { font-size: 1em; margin: 0 }
section { border: 1px solid var(--line); border-left: 4px solid var(--bad); border-radius: 6px; padding: .8em 1em; margin: 1em 0 }
p, td, h3 { overflow-wrap: anywhere } p { margin: .5em 0 } svg { max-width: 100%; height: auto }
table { border-collapse: collapse; font-size: .9em } td, th { text-align: left; padding: .2em 1.2em .2em 0; border-bottom: 1px solid var(--line) }
.pictures { display: flex; flex-wrap: wrap; gap: 2em; align-items: flex-start; margin-top: 1em } .muted { color: var(--muted) }
.equivalent { color: var(--good) } .different { color: var(--bad) } .incomplete { color: var(--unsure) }
#noise, #noise tbody { display: flex; flex-direction: column } #noise { max-height: 32em; overflow-y: auto }
#noise tr { display: grid; grid-template-columns: 1fr 5em repeat(5, 7.5em) } #noise thead { position: sticky; top: 0; background: var(--surface) }
#noise td + td, #noise th + th { text-align: right; padding-right: .5em; font-variant-numeric: tabular-nums }
#noise label { cursor: pointer } #noise input { position: absolute; opacity: 0 } #noise label:has(:checked) { color: var(--a) }
#noise label:has(:focus-visible) { outline: 2px solid var(--a) }
</style></head><body>
)";

std::string element(std::string_view tag, std::string_view text)
{
    return text.empty() ? "" : fmt::format("<{0}>{1}</{0}>\n", tag, escaped(text));
}

std::string row(const std::vector<std::string>& cells, std::string_view tag = "td", const std::string& attributes = {})
{
    return "<tr" + attributes + ">" +
           join(cells, "", [&](const std::string& cell) { return fmt::format("<{0}>{1}</{0}>", tag, escaped(cell)); }) +
           "</tr>\n";
}

std::string describe(const ComparedFile& file, const Analysis* analysis)
{
    return fmt::format("{} ({})", printable(utf8((file.path / "").parent_path().filename())),
                       analysis == nullptr
                           ? "dumped tensors"
                           : analysis->model->format.name + ", " + counted(analysis->source.nodeCount(), "node"));
}

std::string sectionOf(const Comparison& comparison, const Difference& difference, bool withPictures)
{
    const std::string inA = comparison.nameInA(difference.nodeA);
    std::string html = "<section class=\"fault\">" +
                       element("h3", headingOf(difference) + " at " + comparison.nameInB(difference.nodeB));
    if (!inA.empty())
        html += "<p class=\"muted\">In A: " + escaped(inA) + "</p>\n";
    for (const std::string& line : describeCode(comparison, difference))
        html += "<p class=\"muted\">" + escaped(line) + "</p>\n";
    html += element("p", difference.explanation) + "<p>" + element("b", difference.proposal) + "</p>" +
            element("p", difference.advice);
    if (withPictures)
        html += "<div class=\"pictures\">" + windowOverlay(difference, {}, 460).toSvg() +
                channelPlot(difference.channels, {}, 340).toSvg() +
                heatMapPicture(difference.heat, {}, 300, 230).toSvg() + "</div>";
    return html + "</section>\n";
}

/// It sorts without a script: each row knows its rank in every column, and a title's radio button picks the one to use.
std::string noiseTable(const Comparison& comparison)
{
    const std::vector<LayerNoise>& layers = comparison.noise->layers;
    std::string titles = R"(<th><label title="Sorts in B's sequence"><input type="radio" name="by">Layer</label></th>)";
    std::string rules;
    std::vector<std::string> ranks(layers.size());
    for (size_t place = 0; const NoiseColumn& column : noiseColumns()) {
        ++place;
        titles +=
            fmt::format(R"(<th><label title="{}"><input type="radio" name="by" id="by{}"{}>{}</label></th>)",
                        escaped(column.meaning), place, place == noiseColumns().size() ? " checked" : "", column.title);
        rules += fmt::format("#noise:has(#by{0}:checked) tr {{ order: var(--{0}) }}\n", place);
        for (size_t rank = 0; const size_t index : worstFirst(*comparison.noise, column))
            ranks[index] += fmt::format("--{}:{};", place, rank++);
    }
    std::string html =
        fmt::format("<style>{}</style><table id=\"noise\"><thead><tr>{}</tr></thead><tbody>\n", rules, titles);
    for (size_t i = 0; i < layers.size(); ++i)
        html += row(cellsOf(layers[i]), "td", " style=\"" + ranks[i] + "\"");
    return html + "</tbody></table>\n";
}

} // namespace

std::string htmlReport(const Comparison& comparison, const ReportedGraphs& graphs)
{
    constexpr size_t mostPictured = 12;
    std::string html = fmt::format(R"({}<meta http-equiv="Content-Security-Policy" )"
                                   R"(content="default-src 'none'; style-src 'unsafe-inline'; script-src {}">{})",
                                   head, graphs.scriptSource, styles);
    html += fmt::format("<h1 class=\"{}\">{}</h1>\n",
                        Comparison::verdictNames[static_cast<size_t>(comparison.verdictOnDisk())],
                        escaped(comparison.summary()));
    for (const std::string& proviso : comparison.provisos())
        html += element("p", proviso);
    html += "<table>" + row({"A", describe(comparison.fileA, comparison.a.get())}) +
            row({"B", describe(comparison.fileB, comparison.b.get())});
    for (const NamePair& input : comparison.inputs)
        html += row({"Input", describePair(input)});
    for (const OutputCheck& output : comparison.outputs)
        html += row({comparison.a ? "Output" : "Tensor", describePair(output.names) + ": " + describeError(output)});
    html += "</table>\n";
    for (const std::string& remark : comparison.remarks())
        html += element("p", remark);
    for (const std::string& limit : comparison.limits)
        html += element("p", "Not compared: " + limit);
    html += graphs.html;
    for (size_t i = 0; i < comparison.differences.size(); ++i)
        html += sectionOf(comparison, comparison.differences[i], i < mostPictured);
    if (comparison.noise && !comparison.noise->layers.empty())
        html +=
            element("h2", "Noise by layer") + noisePlot(*comparison.noise, {}, 860, 200).toSvg() +
            "<p class=\"muted\">SNR is the signal-to-noise ratio: own, given exact inputs, and total, with the noise "
            "of all before it. Click a title to sort.</p>\n" +
            noiseTable(comparison);
    if (comparison.structure) {
        html +=
            element("h2", "Structure") + element("p", comparison.structure->empty() ? "It is the same." : "") + "<ul>";
        for (const StructuralChange& change : *comparison.structure)
            html += element("li", change.description);
        html += "</ul>\n";
    }
    if (!comparison.matches.empty()) {
        html += element("h2", "Error against depth") + errorPlot(comparison, {}, 860, 240).toSvg();
        html += "<details><summary>Matched variables</summary><table>" +
                row({"A", "B", "With the faults taken out", "B as it is"}, "th");
        for (const VariableMatch& match : comparison.matches)
            html +=
                row({comparison.a ? comparison.nameInA(match.nodeA) : match.variableA, comparison.nameInB(match.nodeB),
                     fmt::format("{:.2g}", match.ownError), fmt::format("{:.2g}", match.totalError)});
        html += "</table></details>\n";
    }
    return html + "<p class=\"muted\">Axiscope " AXISCOPE_VERSION "</p></body></html>\n";
}

} // namespace axiscope::compare
