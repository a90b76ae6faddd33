#include "core/diagram/structure/file_gists.h"

#include "core/diagram/structure/titles.h"
#include "core/ops/all.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

using Aliases = std::unordered_map<VariableId, VariableId>;

/// Follows aliases to their end, and shortens the way for the next time.
VariableId originalOf(VariableId id, Aliases& aliases)
{
    VariableId original = id;
    for (auto alias = aliases.find(id); alias != aliases.end(); alias = aliases.find(original))
        original = alias->second;
    while (id != original)
        id = std::exchange(aliases.at(id), original);
    return original;
}

Graph withoutIdentities(const Graph& canonical, Aliases& aliases)
{
    std::vector<const Node*> identities;
    canonical.forEachNode([&](const Node& node) {
        const VariableId output = node.output();
        if (!(node.op.is<ops::Identity>() || node.op.is<ops::Expand>() || node.op.is<ops::Cast>()) || node.problem ||
            output == VariableId::None || canonical.isOutput(output))
            return;
        const VariableId input = originalOf(node.input(0), aliases);
        if (input == VariableId::None || input == output || canonical.info(input).type != canonical.info(output).type ||
            !canonical.info(input).shape || canonical.info(input).shape != canonical.info(output).shape)
            return;
        aliases.emplace(output, input);
        identities.push_back(&node);
    });
    Graph graph = canonical;
    std::set<NodeId> readers;
    for (const Node* identity : identities) {
        originalOf(identity->output(), aliases);
        readers.insert(canonical.readers(identity->output()).begin(), canonical.readers(identity->output()).end());
    }
    for (const NodeId id : readers) {
        Node reader = canonical.node(id);
        for (VariableId& input : reader.inputs)
            input = originalOf(input, aliases);
        graph.put(std::move(reader));
    }
    for (const Node* identity : identities) {
        graph.erase(identity->id);
        graph.erase(identity->output());
    }
    return graph;
}

} // namespace

FileGists::FileGists(const Analysis& analysis, const Progress& progress)
    : analysis_(analysis),
      graph_(withoutIdentities(analysis.canonical, aliases_)),
      flow_(graph_),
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
    // Lowering too may drop a node that only hands on its input. The limit is for a cycle of those.
    constexpr int mostHandedOn = 64;
    for (int step = 0; step < mostHandedOn && id != VariableId::None; ++step) {
        if (graph_.find(id) != nullptr)
            break;
        const auto alias = aliases_.find(id);
        const Node* producer = analysis_.source.producer(id);
        id = alias != aliases_.end() ? alias->second : (producer != nullptr ? producer->input(0) : VariableId::None);
    }
    return flow_.isData(id);
}

bool FileGists::holds(const Node& node, const std::function<bool(const Node&)>& test) const
{
    return std::ranges::any_of(node.bodies, [&](BodyId body) {
        return std::ranges::any_of(graph_.nodesOf(body),
                                   [&](NodeId id) { return test(graph_.node(id)) || holds(graph_.node(id), test); });
    });
}

void FileGists::describe(const Node& node)
{
    constexpr size_t mostWords = 3;
    NodeGist& gist = gists_[static_cast<size_t>(node.id)];
    const auto isShown = [&](VariableId id) {
        return id != VariableId::None && (isData(id) || analysis_.source.isOutput(id));
    };
    if (!node.problem && std::ranges::none_of(node.outputs, isShown)) {
        const auto alias = aliases_.find(node.output());
        gist.aside = flow_.useOf(alias != aliases_.end() ? alias->second : node.output());
        return;
    }
    const auto parts = analysis_.parts.find(node.id);
    std::vector<Gist> all;
    for (const NodeId id : parts == analysis_.parts.end() ? std::span<const NodeId>() : parts->second) {
        if (graph_.find(id) == nullptr)
            continue;
        const Node& part = graph_.node(id);
        if (!part.problem && part.bodies.empty() && !flow_.isData(part.output()) && parts->second.size() > 1)
            continue;
        Gist own = gistOf(flow_, part);
        if (gist.canonical == nullptr || own.kind > gist.kind) {
            gist.canonical = &part;
            gist.kind = own.kind;
            gist.word = own.word;
        }
        gist.hasWeights = gist.hasWeights || flow_.isWeighted(part) || holds(part, [](const Node& inner) {
                              return inner.op.signature().category == Category::Layer;
                          });
        if (own.kind > LayerKind::Affine)
            gist.activation = own.kind == LayerKind::Activation ? own.word : "";
        if (!own.word.empty())
            all.push_back(std::move(own));
    }
    // Such as a convolution with an activation built in. Of a longer formula, the file's own name says more.
    const auto isTelling = [](const Gist& each) { return each.kind >= LayerKind::Activation; };
    const auto alike = std::ranges::count(all, gist.kind, &Gist::kind);
    if (gist.kind == LayerKind::Recurrent && alike > 1)
        gist.word += fmt::format(" ×{}", alike);
    else if (gist.kind < LayerKind::Recurrent && all.size() > 1 && all.size() <= mostWords &&
             std::ranges::all_of(all, isTelling))
        gist.word = join(all, " · ", std::mem_fn(&Gist::word));
    else if (gist.kind == LayerKind::Control ||
             (all.size() > 1 && gist.kind < LayerKind::Norm && gist.word != titles::rotaryPositions))
        gist.word = shortTypeOf(node);
    // Exporters put it into a branch for the case of no boxes, but it is what tells a detector.
    if (gist.kind == LayerKind::Control &&
        holds(*gist.canonical, [](const Node& inner) { return inner.op.name() == "non_max_suppression"; }))
        gist.word += " with non-max suppression";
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
