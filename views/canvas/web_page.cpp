#include "views/canvas/web_page.h"

#include "core/support/resources.h"
#include "views/canvas/sheet.h"
#include "views/canvas/viewing.h"
#include "views/canvas/web_subjects.h"
#include "views/qt_text.h"

#include <QCryptographicHash>
#include <QJsonDocument>

namespace axiscope {
namespace {

using Scenes = std::vector<std::shared_ptr<const Scene>>;

/// Draws one model at each level, and lists what the script must know of the pictures.
class ViewerPane {
public:
    ViewerPane(const ViewedModel& model, Progress progress)
        : model_(model),
          progress_(std::move(progress)),
          subjects_(model, progress_),
          viewing_{.flow = model.flow, .room = model.room},
          ownLevel_(sceneFor(model.snapshot, viewing_, {}, progress_)->diagram.options.folding.level())
    {
    }

    /// The level that the window opens on.
    Level ownLevel() const { return ownLevel_; }

    void draw(const std::vector<Theme>& themes, WebViewer& viewer)
    {
        const size_t bodies = allBodies(model_.snapshot.graph()).size();
        for (const auto& [level, title] :
             {std::pair(Level::Blocks, "Blocks"), {Level::Layers, "Layers"}, {Level::Nodes, "Every node"}}) {
            const Scenes scenes = scenesAt(level);
            if (scenes.size() < bodies)
                viewer.notices.push_back(fmt::format(
                    "The level {} of {} {}, since a page shows at most {} cards.", title, printable(model_.title),
                    scenes.empty()
                        ? "is left out"
                        : fmt::format("lacks {} of the loops, branches and functions", bodies - scenes.size()),
                    withThousands(mostCardsOnWebPage)));
            viewer.html += "<template>";
            std::vector<QPointF> corners;
            for (size_t i = 0; i < themes.size() && !scenes.empty(); ++i)
                corners = paint(scenes, themes[i], viewer.html);
            viewer.html += "</template>\n";
            pictures_.append(scenes.empty() ? QJsonValue() : describe(scenes, corners));
        }
    }

    QJsonObject toJson(const ViewerPane* other) const
    {
        QJsonObject json = subjects_.toJson(other != nullptr ? &other->subjects_ : nullptr);
        json["pictures"] = pictures_;
        return json;
    }

private:
    /// Counting costs far less than a layout.
    size_t cardsIn(BodyId body, Level level) const
    {
        const auto outline = std::make_shared<const Outline>(model_.snapshot, viewing_.scopes, body, progress_);
        Folding folding;
        folding.reset(*outline, level);
        return diagramOf(model_.snapshot, outline, {folding}, progress_).cards.size();
    }

    /// The main graph and its bodies, as far as the limit allows. The main graph's blocks are always drawn.
    Scenes scenesAt(Level level)
    {
        Scenes scenes;
        size_t cards = 0;
        viewing_.level = level;
        viewing_.bodiesSeen.clear();
        for (const BodyId body : allBodies(model_.snapshot.graph())) {
            if ((level != Level::Blocks || body != BodyId::Main) && cards + cardsIn(body, level) > mostCardsOnWebPage)
                break;
            viewing_.body = body;
            scenes.push_back(
                sceneFor(model_.snapshot, viewing_, {.mayDraft = false, .others = model_.faults}, progress_));
            cards += scenes.back()->frames.size();
        }
        return scenes;
    }

    /// Returns the origin of each scene.
    std::vector<QPointF> paint(const Scenes& scenes, const Theme& theme, std::string& html) const
    {
        Sheet sheet(theme);
        std::vector<QPointF> corners;
        for (const auto& scene : scenes) {
            const BodyId body = scene->diagram.body();
            corners.push_back(sheet.add(scene, body == BodyId::Main ? "" : titleOf(model_.snapshot.graph(), body),
                                        model_.highlight ? model_.highlight(*scene, theme) : Highlights()));
        }
        // HTML has no place for XML's declaration.
        sheet.writeSvg(
            [&](std::string_view text) { html += text.substr(text.starts_with("<?") ? text.find("<svg") : 0); },
            progress_);
        return corners;
    }

    QJsonObject describeCard(const Scene& scene, size_t card, const QPointF& corner)
    {
        constexpr qsizetype mostListedNodes = 100;
        const QRect frame = scene.frames[card].translated(corner).toRect();
        QJsonObject json{{"box", QJsonArray{frame.x(), frame.y(), frame.width(), frame.height()}},
                         {"subject", subjects_.subjectOf(scene.diagram, card)}};
        QJsonArray held;
        for (const NodeId node : scene.diagram.nodesOf(card)) {
            if (held.size() < mostListedNodes && subjects_.indexOf(node) >= 0)
                held.append(subjects_.indexOf(node));
        }
        if (held.size() > 1)
            json["holds"] = held;
        return json;
    }

    QJsonObject describe(const Scenes& scenes, const std::vector<QPointF>& corners)
    {
        QJsonArray cards;
        std::vector<int> cardOfNode;
        for (size_t i = 0; i < scenes.size(); ++i) {
            const Diagram& diagram = scenes[i]->diagram;
            for (size_t position = 0; position < diagram.cardAt.size(); ++position) {
                const int node = subjects_.indexOf(diagram.outline->nodes()[position]);
                if (node < 0 || !diagram.cardAt[position])
                    continue;
                cardOfNode.resize(std::max<size_t>(cardOfNode.size(), node + 1), -1);
                cardOfNode[node] = static_cast<int>(cards.size() + *diagram.cardAt[position]);
            }
            for (size_t card = 0; card < diagram.cards.size(); ++card)
                cards.append(describeCard(*scenes[i], card, corners[i]));
        }
        QJsonArray holders;
        for (const int card : cardOfNode)
            holders.append(card);
        const Scene& main = *scenes.front();
        return {{"cards", cards},
                {"cardOfNode", holders},
                {"mainSize", QJsonArray{main.size.width(), main.size.height()}},
                {"firstCard", main.mainPath.empty() ? 0 : static_cast<int>(main.mainPath.front())}};
    }

    const ViewedModel& model_;
    Progress progress_;
    WebSubjects subjects_;
    Viewing viewing_;
    Level ownLevel_;
    QJsonArray pictures_;
};

std::string coloursOf(const Theme& theme)
{
    std::string rule = fmt::format(".viewer {{ color-scheme: {}", theme.dark ? "dark" : "light");
    for (const auto& [name, colour] : {std::pair("canvas", theme.canvas),
                                       {"surface", theme.surface},
                                       {"raised", theme.raised},
                                       {"border", theme.border},
                                       {"text", theme.text},
                                       {"muted", theme.muted},
                                       {"accent", theme.accent},
                                       {"warning", theme.warning},
                                       {"match", theme.match}})
        rule += fmt::format("; --{}: {}", name, colour.name().toStdString());
    return rule + " }\n";
}

} // namespace

WebViewer webViewerOf(const std::vector<ViewedModel>& models, const std::vector<Theme>& themes,
                      std::optional<Level> level, const Progress& progress)
{
    WebViewer viewer;
    viewer.html = "<style>\n" + std::string(resource("page/viewer.css")) + coloursOf(themes.front());
    if (themes.size() > 1)
        viewer.html += "@media screen and (prefers-color-scheme: dark) { " + coloursOf(themes.back()) + "}\n";
    viewer.html += "</style>\n" + std::string(resource("page/viewer.html")) + "<div id=\"pictures\" hidden>\n";

    std::vector<ViewerPane> panes;
    panes.reserve(models.size());
    for (const ViewedModel& model : models)
        panes.emplace_back(model, progress).draw(themes, viewer);
    QJsonArray described;
    for (size_t i = 0; i < panes.size(); ++i)
        described.append(panes[i].toJson(panes.size() == 2 ? &panes[1 - i] : nullptr));
    const Level first = level.value_or(std::ranges::min_element(panes, {}, &ViewerPane::ownLevel)->ownLevel());
    const QJsonObject data{
        {"models", described}, {"level", static_cast<int>(first)}, {"notice", qt(join(viewer.notices, " "))}};
    // Without angle brackets, no name can end the element that holds the data.
    const QByteArray json =
        QJsonDocument(data).toJson(QJsonDocument::Compact).replace('<', "\\u003c").replace('>', "\\u003e");
    const std::string_view script = resource("page/viewer.mjs");
    viewer.html += fmt::format("</div>\n<script type=\"application/json\" id=\"models\">{}</script>\n"
                               "<script type=\"module\">{}</script>\n",
                               json.toStdString(), script);
    const QByteArray hash = QCryptographicHash::hash(QByteArrayView(script), QCryptographicHash::Sha256);
    viewer.scriptSource = "'sha256-" + hash.toBase64().toStdString() + "'";
    return viewer;
}

std::vector<std::string> writeWebPage(const ModelSnapshot& snapshot, const Theme& theme, const Path& path,
                                      const Progress& progress, Flow flow, std::optional<Level> level)
{
    AtomicFile file(path);
    const std::string name = printable(utf8((snapshot.analysis().model->path / "").parent_path().filename()));
    const WebViewer viewer = webViewerOf({{snapshot, name, flow}}, {theme}, level, progress);
    file.write(fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src {}">
<title>{} – Axiscope</title></head><body class="only-viewer">
)",
                           viewer.scriptSource, qt(name).toHtmlEscaped().toStdString()));
    file.write(viewer.html);
    file.write("</body></html>\n");
    file.commit();
    return viewer.notices;
}

} // namespace axiscope
