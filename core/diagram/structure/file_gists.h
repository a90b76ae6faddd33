#pragma once

#include "core/diagram/structure/motifs.h"
#include "core/model/analysis.h"

namespace axiscope {

/// What a node of the file does, as its canonical nodes tell.
struct NodeGist : Gist {
    /// The most telling of its canonical nodes. Null if it has none.
    const Node* canonical = nullptr;
    /// The word of the activation that it is or ends in.
    std::string activation;
    /// `None` for a node that computes data.
    Aside aside = Aside::None;
    bool hasWeights = false;
    /// The motif that it is the main node of.
    const Motif* motif = nullptr;
    /// The main node of a motif that it is part of.
    NodeId leader = NodeId::None;
};

/// The gists of all nodes of a file, at every depth.
class FileGists {
public:
    FileGists(const Analysis& analysis, const Progress& progress);

    const NodeGist& operator[](NodeId id) const { return gists_[static_cast<size_t>(id)]; }
    const DataFlow& flow() const { return flow_; }
    /// For a variable of the file.
    bool isData(VariableId id) const;

private:
    /// Whether the test holds for a node in one of its bodies, at any depth.
    bool holds(const Node& node, const std::function<bool(const Node&)>& test) const;
    void describe(const Node& node);
    void adopt(const Motif& motif);

    const Analysis& analysis_;
    /// For each variable that only hands on another, that one.
    std::unordered_map<VariableId, VariableId> aliases_;
    /// The canonical graph without those, since the recognisers expect them to be gone.
    Graph graph_;
    DataFlow flow_;
    std::vector<Motif> motifs_;
    std::vector<NodeGist> gists_;
};

} // namespace axiscope
