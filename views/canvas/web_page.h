#pragma once

#include "views/canvas/highlights.h"
#include "views/theme.h"

// Pictures that a browser can pan, zoom and search. The script and the styles are in resources/page.
namespace axiscope {

/// A browser gets slow beyond this, so a level with more cards is left out.
constexpr size_t mostCardsOnWebPage = 5000;

/// One model in a viewer.
struct ViewedModel {
    /// What a comparison says of a node.
    struct Remark {
        QString agreement;
        /// In the other model.
        NodeId twin = NodeId::None;
    };

    ModelSnapshot snapshot;
    std::string title;
    Flow flow = Flow::Vertical;
    QSizeF room = usualRoom;
    /// For each fault of a comparison: its node, or none. Groups are opened until it shows.
    std::vector<NodeId> faults;
    std::map<NodeId, Remark> remarks;
    std::function<Highlights(const Scene&, const Theme&)> highlight;
};

/// A part of a page, with all that it needs.
struct WebViewer {
    std::string html;
    /// What the page's Content-Security-Policy must allow as `script-src`.
    std::string scriptSource;
    /// What was left out. The viewer says so too.
    std::vector<std::string> notices;
};

/// Shows the models side by side. Of two themes, the second is for readers who prefer dark pages. Without a level, it
/// opens as the window would. Slow for large graphs, and safe on any thread.
WebViewer webViewerOf(const std::vector<ViewedModel>& models, const std::vector<Theme>& themes,
                      std::optional<Level> level, const Progress& progress);

/// Writes a page that is one model's viewer, and returns its notices.
std::vector<std::string> writeWebPage(const ModelSnapshot& snapshot, const Theme& theme, const Path& path,
                                      const Progress& progress, Flow flow, std::optional<Level> level);

} // namespace axiscope
