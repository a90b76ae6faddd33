#include "views/compare/layer_agreement.h"

#include "core/compare/precision/defects.h"
#include "core/compare/report/noise_table.h"
#include "core/compare/report/report.h"
#include "core/compare/twins/twins.h"
#include "views/qt_text.h"

#include <cmath>

namespace axiscope {
namespace {

using LayerCell = std::function<TableContent::Cell(const LayerAgreement&)>;

TableContent::Tone toneOf(LayerAgreement::State state)
{
    using enum TableContent::Tone;
    return std::array{Bad, Doubtful, Good, Muted}[static_cast<size_t>(state)];
}

TableContent::Cell stateCell(const LayerAgreement& layer, bool isBrief)
{
    const auto index = static_cast<size_t>(layer.state);
    const std::array words{
        isBrief || layer.difference == nullptr ? QObject::tr("At fault") : qt(headingOf(*layer.difference)),
        isBrief ? QObject::tr("Echoes") : QObject::tr("Echoes an earlier fault"), QObject::tr("Agrees"), QString()};
    return {words[index], static_cast<double>(index), toneOf(layer.state)};
}

/// The bar is logarithmic, from float32's rounding to an error as large as the values.
TableContent::Cell errorCell(double error, TableContent::Tone tone)
{
    constexpr double decades = 7;
    return {std::isfinite(error) ? QString::number(error, 'g', 2) : QObject::tr("no match"), error, tone,
            1 + std::log10(error) / decades};
}

TableContent::Cell ownErrorCell(const LayerAgreement& layer)
{
    // A faulty node was matched with its repair, and only the first node with a fault has its error.
    if (layer.difference != nullptr)
        return layer.difference->nodeB == layer.inB ? errorCell(layer.difference->error, TableContent::Tone::Bad)
                                                    : TableContent::Cell();
    return layer.match != nullptr ? errorCell(layer.match->ownError, TableContent::Tone::Good) : TableContent::Cell();
}

TableContent::Cell noiseCell(const compare::NoiseColumn& column, const compare::LayerNoise& noise, bool hasBar)
{
    using enum TableContent::Tone;
    TableContent::Cell cell{qt(column.text(noise))};
    if (!column.unit.empty() && !cell.text.isEmpty())
        cell.number = column.isWorseIfLarge ? -column.key(noise) : column.key(noise);
    if (hasBar) {
        // It is red below what ordinary calibration leaves, and amber within one bit of that.
        constexpr double bit = 6;
        const double usual = compare::usualNoiseOf(noise.stored).whole;
        cell.bar = noise.ownSnr / (3 * usual);
        cell.tone = noise.ownSnr >= usual + bit ? Good : (noise.ownSnr >= usual ? Doubtful : Bad);
    }
    return cell;
}

} // namespace

std::vector<LayerAgreement> layerAgreementsOf(const compare::Comparison& comparison)
{
    using enum LayerAgreement::State;
    std::map<NodeId, LayerAgreement> results;
    for (const compare::VariableMatch& match : comparison.matches) {
        // Of a node's several results, the last speaks for it, unless an earlier one is wrong.
        if (LayerAgreement& layer = results[match.nodeB]; layer.state != Echoes || !match.agreesAsGiven())
            layer = {match.nodeA, match.nodeB, match.agreesAsGiven() ? Agrees : Echoes, &match};
    }
    for (const compare::Difference& difference : comparison.differences) {
        // A faulty reshape is matched with the node before it in A, which is not its twin.
        results[difference.nodeB].inA = difference.nodeA;
        std::vector<NodeId> nodes = difference.repeats;
        nodes.push_back(difference.nodeB);
        for (const NodeId id : nodes)
            results[id] = {results[id].inA, id, Faulty, results[id].match, &difference};
    }
    results.erase(NodeId::None);
    std::vector<LayerAgreement> layers;
    for (const compare::LayerNoise& noise :
         comparison.noise ? std::span(comparison.noise->layers) : std::span<const compare::LayerNoise>()) {
        // A rounding may be a node of its own, after the layer whose result it rounds.
        const Node* node = comparison.b->source.find(noise.nodeB);
        const Node* before = node == nullptr || node->input(0) == VariableId::None
                                 ? nullptr
                                 : comparison.b->source.producer(node->input(0));
        const bool isOwnNode = !results.contains(noise.nodeB) && before != nullptr &&
                               compare::workingPartsOf(*comparison.b, {noise.nodeB}).empty();
        const auto result = results.find(isOwnNode ? before->id : noise.nodeB);
        if (result != results.end() && !noise.isWeights && result->second.noise == nullptr)
            result->second.noise = &noise;
        else
            layers.push_back({.inA = noise.nodeA, .inB = noise.nodeB, .noise = &noise});
    }
    for (const auto& [id, layer] : results)
        layers.push_back(layer);
    // A fault of rounding may lie in a node's weights rather than in its result.
    for (const compare::Difference& difference : comparison.differences) {
        using compare::Cause;
        const auto harmOf = [&](const LayerAgreement& layer) {
            return layer.inB == difference.nodeB && layer.noise != nullptr ? layer.noise->errorShare : 0;
        };
        const auto worst = std::ranges::max_element(layers, {}, harmOf);
        if (std::ranges::count(std::array{Cause::Quantization, Cause::Precision, Cause::Overflow}, difference.cause) >
                0 &&
            worst != layers.end() && harmOf(*worst) > 0) {
            worst->state = Faulty;
            worst->difference = &difference;
        }
    }
    std::ranges::stable_sort(layers, {}, &LayerAgreement::inB);
    return layers;
}

std::map<NodeId, LayerAgreement> agreementsOfSide(const std::vector<LayerAgreement>& layers, size_t side)
{
    std::map<NodeId, LayerAgreement> agreements;
    for (const LayerAgreement& layer : layers) {
        const NodeId node = side == 0 ? layer.inA : layer.inB;
        if (node != NodeId::None && layer.state != LayerAgreement::State::Unjudged &&
            layer.state <= agreements[node].state)
            agreements[node] = layer;
    }
    return agreements;
}

std::unordered_map<NodeId, QColor> tintsOf(const std::map<NodeId, LayerAgreement>& agreements, const Theme& theme)
{
    const std::array colours{theme.error, theme.warning, theme.success};
    std::unordered_map<NodeId, QColor> tints;
    for (const auto& [node, layer] : agreements)
        tints[node] = colours[static_cast<size_t>(layer.state)];
    return tints;
}

QString describeState(const LayerAgreement& layer)
{
    return stateCell(layer, false).text;
}

TableContent agreementTable(const std::shared_ptr<const compare::Comparison>& comparison,
                            std::vector<LayerAgreement> layers)
{
    TableContent table{.rowCount = layers.size()};
    std::vector<LayerCell> cells;
    const auto add = [&](const TableContent::Column& column, const LayerCell& cell) {
        table.columns.push_back(column);
        cells.push_back(cell);
    };
    add({QObject::tr("Layer of B"), QObject::tr("Sorts in B's sequence")}, [comparison](const LayerAgreement& layer) {
        const std::string name = layer.noise != nullptr ? layer.noise->label : comparison->nameInB(layer.inB);
        return TableContent::Cell{qt(printable(name)), static_cast<double>(layer.inB)};
    });
    const auto twinCell = [comparison](const LayerAgreement& layer) {
        const bool isDumped = comparison->a == nullptr && layer.match != nullptr;
        return TableContent::Cell{qt(printable(isDumped ? layer.match->variableA : comparison->nameInA(layer.inA))),
                                  std::nullopt, TableContent::Tone::Muted};
    };
    // The columns on noise need the room.
    const bool hasNoise = comparison->noise && !comparison->noise->layers.empty();
    if (!hasNoise)
        add({comparison->a ? QObject::tr("Layer of A") : QObject::tr("Dumped tensor")}, twinCell);
    add({QObject::tr("Agreement"),
         hasNoise ? QObject::tr("With A, apart from the noise of ordinary rounding") : QString()},
        [hasNoise](const LayerAgreement& layer) { return stateCell(layer, hasNoise); });
    const auto errorColumn = [](const QString& title, const QString& meaning) {
        return TableContent::Column{title, meaning, true, {}, true, Qt::DescendingOrder};
    };
    if (!hasNoise) {
        add(errorColumn(QObject::tr("Own error"),
                        QObject::tr("The relative error that the layer adds, given A's values")),
            ownErrorCell);
        add(errorColumn(QObject::tr("Total error"),
                        QObject::tr("The relative error of its result, with all before it")),
            [](const LayerAgreement& layer) {
                return layer.match != nullptr ? errorCell(layer.match->totalError, toneOf(layer.state))
                                              : TableContent::Cell();
            });
    }
    for (size_t i = 0; hasNoise && i < compare::noiseColumns().size(); ++i) {
        const compare::NoiseColumn& column = compare::noiseColumns()[i];
        const bool hasBars = column.title == "Own SNR";
        add({qt(column.title), qt(column.meaning), !column.unit.empty(), qt(column.unit), hasBars,
             column.isWorseIfLarge ? Qt::DescendingOrder : Qt::AscendingOrder},
            [&column, hasBars](const LayerAgreement& layer) {
                return layer.noise != nullptr ? noiseCell(column, *layer.noise, hasBars) : TableContent::Cell();
            });
    }
    table.cellAt = [cells, rows = std::make_shared<const std::vector<LayerAgreement>>(std::move(layers))](
                       size_t row, size_t column) { return cells[column]((*rows)[row]); };
    return table;
}

TableContent structureTable(const std::shared_ptr<const compare::Comparison>& comparison)
{
    const auto cellAt = [comparison](size_t row, size_t column) {
        const compare::StructuralChange& change = (*comparison->structure)[row];
        const std::array kinds{QObject::tr("Added"), QObject::tr("Removed"), QObject::tr("Changed")};
        if (column == 0)
            return TableContent::Cell{kinds[static_cast<size_t>(change.kind)]};
        return TableContent::Cell{qt(printable(change.description)), static_cast<double>(row)};
    };
    return {{{QObject::tr("In B")}, {QObject::tr("What differs")}},
            comparison->structure ? comparison->structure->size() : 0,
            cellAt};
}

} // namespace axiscope
