#include "views/panels/cost_table.h"

#include "views/qt_text.h"
#include "views/report_table.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>

namespace axiscope {
namespace {

using ReportPointer = std::shared_ptr<const CostReport>;

QString spellCount(double count)
{
    return qt(withThousands(static_cast<int64_t>(count)));
}

TableContent::Cell amountCell(std::optional<double> amount, QString (*spell)(double))
{
    using Tone = TableContent::Tone;
    if (!amount)
        return {CostTable::tr("unknown"), {}, Tone::Doubtful};
    return {spell(*amount), amount, *amount == 0 ? Tone::Muted : Tone::Plain};
}

TableContent::Column amountColumn(const QString& title, const QString& meaning, const QString& unit = {})
{
    return {title, meaning, true, unit, false, Qt::DescendingOrder};
}

/// Adds the columns that both tables end in. `parts` lie in the report that `content` owns.
template <class Part>
TableContent withCosts(TableContent content, const std::vector<Part>* parts)
{
    const size_t first = content.columns.size();
    content.columns.insert(
        content.columns.end(),
        {amountColumn(CostTable::tr("Parameters"),
                      CostTable::tr("The values in its weights. A shared weight counts for its first reader.")),
         amountColumn(CostTable::tr("Work"),
                      CostTable::tr("Multiply-adds of convolutions and products. A loop's body counts once."),
                      "multiply-adds"),
         amountColumn(CostTable::tr("Memory"), CostTable::tr("The size of all its nodes' results, or activations."),
                      "bytes"),
         amountColumn(CostTable::tr("Share"), CostTable::tr("Of all the work that is known."), "%")});
    content.columns.back().hasBars = true;
    if (parts == nullptr)
        return content;
    double most = 0;
    for (const Part& part : *parts)
        most = std::max(most, part.cost.multiplyAdds.value_or(0));
    content.rowCount = parts->size();
    content.cellAt = [own = content.cellAt, parts, first, most, whole = knownCostOf(*parts)](size_t row,
                                                                                             size_t column) {
        const CostNumbers& cost = (*parts)[row].cost;
        if (column < first)
            return own(row, column);
        if (column == first)
            return amountCell(cost.parameters, spellCount);
        if (column == first + 1)
            return amountCell(cost.multiplyAdds, approximately);
        if (column == first + 2)
            return amountCell(cost.outputBytes, spellBytes);
        const std::optional<double> share = fractionOf(cost.multiplyAdds, whole.multiplyAdds);
        TableContent::Cell cell = amountCell(share ? std::optional(*share * 100) : std::nullopt, [](double percent) {
            return percent == 0 ? QString() : (percent < 0.05 ? "< 0.1" : QString::number(percent, 'f', 1)) + " %";
        });
        cell.bar = share > 0 ? fractionOf(cost.multiplyAdds, most) : std::nullopt;
        return cell;
    };
    return content;
}

TableContent layerTableOf(const ReportPointer& report)
{
    TableContent content{{{"#", CostTable::tr("The sequence in which the layers run"), true},
                          {.title = CostTable::tr("Layer"), .elision = Qt::ElideRight},
                          {CostTable::tr("Name"), CostTable::tr("That of its main node")},
                          {.title = CostTable::tr("Output"),
                           .meaning = CostTable::tr("A batch of 1 is left out."),
                           .elision = Qt::ElideRight}}};
    content.cellAt = [report](size_t row, size_t column) -> TableContent::Cell {
        const CostReport::Layer& layer = report->layers[row];
        if (column == 0)
            return {QString::number(row + 1), static_cast<double>(row + 1), TableContent::Tone::Muted};
        if (column <= 2)
            return {qt(column == 1 ? layer.title : layer.name)};
        return {qt(layer.output.text), layer.output.count};
    };
    return withCosts(std::move(content), report ? &report->layers : nullptr);
}

TableContent operatorTableOf(const ReportPointer& report)
{
    TableContent content{{{CostTable::tr("Operator")},
                          amountColumn(CostTable::tr("Nodes"), CostTable::tr("With those in loops and functions"))}};
    content.cellAt = [report](size_t row, size_t column) {
        const CostPart& part = report->operators[row];
        return column == 0 ? TableContent::Cell{qt(part.title)}
                           : amountCell(static_cast<double>(part.count), spellCount);
    };
    return withCosts(std::move(content), report ? &report->operators : nullptr);
}

QString totalsOf(const CostReport& report, CostTable::Subject subject)
{
    const bool hasRest = !report.layers.empty() && report.layers.back().main == NodeId::None;
    CostNumbers whole;
    for (const CostPart& part : report.operators)
        whole += part.cost;
    QStringList parts{qt(subject == CostTable::Subject::Layers
                             ? counted(report.layers.size() - (hasRest ? 1 : 0), "layer")
                             : counted(report.operators.size(), "operator")),
                      CostTable::tr("%1 parameters").arg(spellCount(whole.parameters)),
                      whole.multiplyAdds ? CostTable::tr("%1 multiply-adds").arg(approximately(*whole.multiplyAdds))
                                         : CostTable::tr("some of the work is unknown")};
    if (const std::string sizes = report.sizes.toString(); !sizes.empty())
        parts << CostTable::tr("counted at %1").arg(qt(sizes));
    return parts.join("  ·  ");
}

} // namespace

CostTable::CostTable(Subject subject)
    : subject_(subject),
      totals_(plainLabel({}, "muted")),
      table_(new ReportTable(subject == Subject::Layers ? tr("Layers") : tr("Operators")))
{
    setObjectName(subject == Subject::Layers ? "layerTable" : "operatorTable");
    totals_->setObjectName("costTotals");
    totals_->setContentsMargins(12, 5, 12, 3);
    setFocusProxy(table_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(totals_);
    column->addWidget(table_, 1);
    connect(table_, &ReportTable::rowChosen, this, [this](size_t row) {
        if (subject_ == Subject::Layers && report_->layers[row].main != NodeId::None)
            Q_EMIT layerChosen(NodePlace::of(report_->snapshot.graph().node(report_->layers[row].main)));
    });
}

void CostTable::showReport(const std::shared_ptr<const CostReport>& report, bool isCounting)
{
    constexpr int longestTotals = 400;
    const QString reason =
        isCounting ? tr("Counting…") : tr("Not counted. Close this panel and open it again to count.");
    totals_->setText(report ? totalsOf(*report, subject_).left(longestTotals) : reason);
    if (std::exchange(report_, report) != report)
        table_->setContent(subject_ == Subject::Layers ? layerTableOf(report) : operatorTableOf(report));
}

void CostTable::showLayerWith(std::span<const NodeId> nodes)
{
    const std::vector<size_t> rows = report_ ? report_->layersWith(nodes) : std::vector<size_t>();
    table_->setCurrentRow(rows.empty() ? std::nullopt : std::optional(rows.front()));
}

} // namespace axiscope
