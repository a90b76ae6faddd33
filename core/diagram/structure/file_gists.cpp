#include "core/diagram/structure/file_gists.h"

#include "core/support/text.h"

namespace axiscope {

FileGists::FileGists(const Analysis& analysis, const Progress& progress)
    : analysis_(analysis),
      flow_(analysis.canonical),
      motifs_(findMotifs(flow_, progress)),
      gists_(analysis.source.nodeIdLimit())
{
    analysis.source.forEachNode([&](const Node& node) {
        progress.check();
        describe(node);
    });
    for (const Motif& motif : motifs_)
        adopt(motif);
}

bool FileGists::isData(VariableId id) const
{
    // Lowering drops a node that only hands on its input. The limit is for a cycle of those.
    constexpr int mostHandedOn = 64;
    for (int step = 0; step < mostHandedOn && id != VariableId::None; ++step) {
        const Node* producer = analysis_.source.producer(id);
        if (analysis_.canonical.find(id) != nullptr || producer == nullptr)
            break;
        id = producer->input(0);
    }
    return flow_.isData(id);
}

void FileGists::describe(const Node& node)
{
    constexpr size_t mostWords = 3;
    NodeGist& gist = gists_[static_cast<size_t>(node.id)];
    const auto isShown = [&](VariableId id) {
        return id != VariableId::None && (isData(id) || analysis_.source.isOutput(id));
    };
    if (!node.problem && node.bodies.empty() && std::ranges::none_of(node.outputs, isShown)) {
        gist.aside = flow_.useOf(node.output());
        return;
    }
    const auto parts = analysis_.parts.find(node.id);
    std::vector<Gist> all;
    for (const NodeId id : parts == analysis_.parts.end() ? std::span<const NodeId>() : parts->second) {
        const Node& part = analysis_.canonical.node(id);
        if (!part.problem && part.bodies.empty() && !flow_.isData(part.output()) && parts->second.size() > 1)
            continue;
        Gist own = gistOf(flow_, part);
        if (gist.canonical == nullptr || own.kind > gist.kind) {
            gist.canonical = &part;
            gist.kind = own.kind;
            gist.word = own.word;
        }
        gist.hasWeights = gist.hasWeights || flow_.isWeighted(part) || !part.bodies.empty();
        if (own.kind > LayerKind::Affine)
            gist.activation = own.kind == LayerKind::Activation ? own.word : "";
        if (!own.word.empty())
            all.push_back(std::move(own));
    }
    // Such as a convolution with an activation built in. Of a longer formula, the file's own name says more.
    const auto isTelling = [](const Gist& each) { return each.kind >= LayerKind::Activation; };
    const std::string_view type = node.op.name();
    if (all.size() > 1 && all.size() <= mostWords && std::ranges::all_of(all, isTelling))
        gist.word = join(all, " · ", std::mem_fn(&Gist::word));
    else if (gist.kind == LayerKind::Control || (all.size() > 1 && gist.kind < LayerKind::Norm))
        gist.word = printable(type.substr(type.rfind(':') + 1));
    if (all.size() > 1 && gist.kind < LayerKind::Activation)
        gist.kind = LayerKind::Formula;
}

void FileGists::adopt(const Motif& motif)
{
    const NodeId leader = motif.nodes.front()->origin.front();
    for (const Node* node : motif.nodes) {
        NodeGist& gist = gists_[static_cast<size_t>(node->origin.front())];
        // A node of the file may do more than its share of the motif.
        const bool doesMore = gist.kind >= LayerKind::Norm && gist.kind > motif.gist.kind;
        if (gist.aside != Aside::None || doesMore)
            continue;
        gist.leader = leader;
        gist.word = motif.gist.word;
        gist.activation = motif.gist.kind == LayerKind::Activation ? motif.gist.word : "";
        gist.kind = node->origin.front() == leader ? motif.gist.kind : LayerKind::Quiet;
        gist.motif = node->origin.front() == leader ? &motif : gist.motif;
    }
}

} // namespace axiscope
