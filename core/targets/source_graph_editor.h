#pragma once

#include "core/builder/term.h"
#include "core/lowering/edit_support.h"
#include "core/targets/window_plan.h"

namespace axiscope {

/// The window that a node of a source graph lowers to.
struct LoweredWindow : PlacedWindow {
    /// Which input of the node the window slides over, if nodes around this one can stand in for a part of the window.
    std::optional<size_t> data;

    WindowChoice choice() const { return WindowChoice::of(*this); }
    /// Where `other` would lie over the same data.
    PlacedWindow place(const WindowChoice& other) const { return with(other.window, other.extra); }
};

/// Changes a source graph that has its shapes, for an edit or for saving. Every change is a `Patch`. What it adds
/// belongs to one node of the file and is named after it, and that node's inputs and results keep their ids.
class SourceGraphEditor {
public:
    /// Adds nodes to the patch of the term that it is given, and returns their result.
    using Build = std::function<Term(const Term&)>;

    SourceGraphEditor(Graph graph, const Dialects& dialects) : graph_(std::move(graph)), dialects_(&dialects) {}
    /// For work on canonical nodes alone.
    explicit SourceGraphEditor(Graph graph) : graph_(std::move(graph)) {}

    /// A copy to try something out on, which uses up no names and records nothing.
    SourceGraphEditor trial() const;
    /// Runs `work`, and returns what the patches that it applied have changed.
    Change record(const std::function<void()>& work);
    /// Goes on with the same graph, whose shapes were inferred again.
    void adoptShapes(Graph inferred) { graph_ = std::move(inferred); }

    const Graph& graph() const { return graph_; }
    const Node& node(NodeId id) const { return graph_.node(id); }
    /// Null for a canonical node.
    const Dialect* dialectOf(const Node& node) const;

    /// What the node would become. Throws as lowering does.
    Patch lower(const Node& node) const;
    std::optional<LoweredWindow> windowOf(const Node& node) const;
    /// Tells which windows a source node can be given in place of its present one.
    WindowPredicate acceptedWindows(const Node& node, const LoweredWindow& present) const;
    /// Empty unless the node only pads, by known amounts and with a known value.
    std::optional<Padding> paddingOf(const Node& node) const;

    /// An empty patch for this body. It removes only what it is told to.
    Patch newPatch(BodyId body = BodyId::Main) const;
    /// What the patch adds is named after the node `beside`, such as "conv_pad".
    void apply(Patch patch, NodeId beside = NodeId::None);

    // Each of the following applies a patch.
    template <class Item>
    void change(Item item)
    {
        Patch patch = newPatch();
        patch.change(std::move(item));
        apply(std::move(patch));
    }
    void setOperator(NodeId id, const Operator& op);
    /// A constant that only this node reads keeps its id and its name.
    void setConstant(NodeId id, size_t input, const Tensor& values);
    /// Adds nodes between one of the node's inputs and the node.
    void precede(NodeId id, size_t input, const Build& build);
    /// Adds nodes between the node's first result and its readers.
    void follow(NodeId id, const Build& build);
    /// The node keeps its name and its first result, and computes what `build` makes of `input`. If that adds no node,
    /// the node becomes an identity.
    void become(NodeId id, VariableId input, const Build& build = std::identity());
    /// Removes the node, and lets all that read its result read its first input.
    void dissolve(NodeId id);
    /// Infers the node's results again.
    void infer(NodeId id);

    /// Gives the node this window, as far as its format accepts it, and returns the window that the node then has.
    LoweredWindow setWindow(NodeId id, const LoweredWindow& present, const WindowChoice& wanted);
    /// Changes a convolution's filter. `change` is also told where the filter's spatial axes are. False if the node has
    /// no filter.
    bool changeFilter(NodeId id, const LoweredWindow& present, const Dims& size,
                      const std::function<Tensor(const Tensor&, const Dims& axes)>& change);

private:
    std::string nameBeside(NodeId id, std::string_view word);

    Graph graph_;
    const Dialects* dialects_ = nullptr;
    Change* recording_ = nullptr;
    /// The names in use, collected when the first is needed. Copies share them, so that copying stays cheap.
    std::shared_ptr<std::set<std::string>> givenNames_;
};

} // namespace axiscope
