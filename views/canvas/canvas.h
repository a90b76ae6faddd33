#pragma once

#include "core/run/trace.h"
#include "views/canvas/graph_view.h"
#include "views/canvas/viewing.h"

namespace axiscope {

class CanvasBar;
class Job;

/// A node, a layer, a closed group, or an input or output of a graph, or nothing.
struct Selection {
    /// For a layer: its main node, such as the convolution.
    NodeId node = NodeId::None;
    VariableId variable = VariableId::None;
    /// For a layer or a group: its outline, and which of the groups there.
    std::shared_ptr<const Outline> outline;
    size_t group = 0;
    /// All that the card holds, in sequence.
    std::vector<NodeId> nodes;
    /// For a card of several nodes: what they compute, what the model calls them, and a few lines more.
    std::string title;
    std::string name;
    std::vector<std::string> description;
};

/// The graph of a snapshot: lays it out in the background, opens groups and bodies, remembers where the user has been,
/// and marks what happened to its nodes.
class Canvas : public QWidget {
    Q_OBJECT

public:
    explicit Canvas(QWidget* parent = nullptr);

    /// The level that canvases made from now on start with. Without one, each chooses by the size of its model.
    static void setFirstLevel(std::optional<Level> level);

    /// `effect` is what the steps that led here did. With `follow`, the view moves to it.
    void showSnapshot(const ModelSnapshot& snapshot, const StepEffect& effect, bool follow);
    void setTrace(std::shared_ptr<const Trace> trace);
    /// Colours nodes, by their ids in the file. A closed group shows each colour of its nodes.
    void setTints(std::unordered_map<NodeId, QColor> tints);
    /// Puts a few words at the corner of nodes, by their ids in the file.
    void setTags(std::map<NodeId, QString> tags);
    /// Marks the edited nodes, by their ids in the file, and shows each extent that `unedited` has otherwise as "18 →
    /// 17". An empty snapshot stands for no edits.
    void setEdits(const ModelSnapshot& unedited, std::vector<NodeId> origins);
    /// Marks the results of a search, which are nodes of the snapshot.
    void setMatches(std::vector<NodeId> nodes);

    /// Each `goTo` selects something, and enters its body and opens its groups if need be.
    void goToOrigin(NodeId origin) { goTo({origin, origin}); }
    void goTo(const NodePlace& place, ScopeId group = ScopeId::None);
    void goToEnd(VariableId variable);
    void goToCard(size_t card);
    void showBody(BodyId body);
    void goBack() { retrace(behind_, ahead_); }
    void goForward() { retrace(ahead_, behind_); }
    bool canGoBack() const { return !behind_.empty(); }
    bool canGoForward() const { return !ahead_.empty(); }

    const Viewing& viewing() const { return viewing_; }
    void changeViewing(const std::function<void(Viewing&)>& change);
    /// The one on the screen. Setting it starts it afresh, whatever had been opened.
    Level level() const { return viewing_.level.value_or(viewing_.folding.level()); }
    void setLevel(Level level);
    /// Opens or closes a group of the scene's outline. Opening a repetition that is drawn once lists its blocks.
    void setOpen(size_t group, bool isOpen);
    void openAll();
    void closeAll();
    /// Opens a group or enters a body; `leave` closes the group around the selection, or else leaves the body.
    void enter(size_t card);
    void leave();
    /// Shows only the nodes within `radius` wires of the selected node. 0 shows the whole graph again.
    void showNeighbourhood(size_t radius);

    bool isLayingOut() const;
    const Job& layoutJob() const { return *layout_; }
    GraphView* view() const { return view_; }
    CanvasBar* bar() const { return bar_; }
    /// The snapshot that is on the screen, which may lag behind the last one asked for. The selection refers to it.
    ModelSnapshot shownSnapshot() const { return view_->scene() ? view_->scene()->snapshot : ModelSnapshot(); }
    Selection selection() const;
    /// The nodes of all chosen cards, in sequence.
    std::vector<NodeId> chosenNodes() const;
    /// The node of the file in the middle of the view, by which two canvases are kept together. Centring on one opens
    /// no group.
    NodeId middleNode() const;
    void centreOnNode(NodeId origin);

Q_SIGNALS:
    void sceneChanged();
    void levelChanged();
    void selectionChanged();
    void viewMoved();

private:
    /// Where the user has been.
    struct Visit {
        Viewing viewing;
        NodePlace place;
        VariableId end = VariableId::None;
        bool isSelected = false;
        double zoom = 1;
        QPointF onScreen;
    };

    NodePlace placeOf(std::optional<size_t> card) const;
    std::optional<size_t> cardOf(const NodePlace& place) const;
    std::optional<size_t> cardOfEnd(VariableId variable) const;
    void showCard(std::optional<size_t> card);
    Visit here() const;
    void remember();
    void retrace(std::vector<Visit>& from, std::vector<Visit>& to);
    void lay(Focus focus = {}, std::function<void()> afterwards = {});
    void arrive(const std::shared_ptr<const Scene>& scene);
    void updateHighlights();
    void zoomThrough(const QPointF& widgetPoint, bool isCloser);

    GraphView* view_;
    Job* layout_;
    ModelSnapshot snapshot_;
    Viewing viewing_;
    /// What the layout under way is for, and what to do once it is there.
    Focus focus_;
    std::function<void()> afterwards_;
    StepEffect effect_;
    std::shared_ptr<const Trace> trace_;
    std::unordered_map<NodeId, QColor> tints_;
    std::map<NodeId, QString> tags_;
    std::vector<NodeId> matches_;
    std::vector<NodeId> edited_;
    /// The groups that zooming in has opened, which zooming out closes again.
    std::vector<ScopeId> zoomedInto_;
    std::vector<Visit> behind_;
    std::vector<Visit> ahead_;
    CanvasBar* bar_;
};

} // namespace axiscope
