#include "views/compare/report_page.h"

#include "core/compare/report/report.h"
#include "views/canvas/marks.h"
#include "views/canvas/web_page.h"
#include "views/compare/layer_agreement.h"
#include "views/qt_text.h"

namespace axiscope {
namespace {

/// Side 0 is A.
ViewedModel viewedSide(const compare::Comparison& comparison, const std::vector<LayerAgreement>& layers, size_t side)
{
    constexpr QSizeF halfOfPage(640, 480);
    const bool isA = side == 0;
    const Path& path = (isA ? comparison.fileA : comparison.fileB).path;
    ViewedModel model{.snapshot = ModelSnapshot(isA ? comparison.a : comparison.b),
                      .title = fmt::format("{} ({})", utf8((path / "").parent_path().filename()), isA ? "A" : "B"),
                      .room = halfOfPage};
    for (const compare::Difference& difference : comparison.differences)
        model.faults.push_back(isA ? difference.nodeA : difference.nodeB);
    const std::map<NodeId, LayerAgreement> agreements = agreementsOfSide(layers, side);
    for (const auto& [node, layer] : agreements)
        model.remarks[node] = {describeState(layer), isA ? layer.inB : layer.inA};
    model.highlight = [agreements, faults = model.faults, isA](const Scene& scene, const Theme& theme) {
        Highlights highlights;
        tintCards(tintsOf(agreements, theme), scene, highlights);
        for (size_t i = 0; i < faults.size() && !isA; ++i) {
            if (const auto card = scene.diagram.cardOfOrigin(faults[i])) {
                Highlights::Mark& mark = highlights.marks[*card];
                mark = {(mark.text.isEmpty() ? "fault " : mark.text + ", ") + QString::number(i + 1),
                        Highlights::Tone::Alarm};
            }
        }
        return highlights;
    };
    return model;
}

} // namespace

std::string reportPageOf(const compare::Comparison& comparison, const Progress& progress)
{
    const std::vector<LayerAgreement> layers = layerAgreementsOf(comparison);
    std::vector<ViewedModel> models;
    // A dump has no graph.
    for (size_t side = comparison.a ? 0 : 1; side < 2; ++side)
        models.push_back(viewedSide(comparison, layers, side));
    const WebViewer viewer = webViewerOf(models, {Theme::make(false), Theme::make(true)}, {}, progress);
    constexpr const char* legend =
        R"(<p class="muted">A <span class="equivalent">green</span> card agrees, a <span class="different">red</span> )"
        R"(one is at fault, and an <span class="incomplete">amber</span> one only echoes an earlier fault. Click a )"
        R"(graph, and then the wheel zooms it.</p>)";
    return htmlReport(comparison, {viewer.html + legend, viewer.scriptSource});
}

} // namespace axiscope
