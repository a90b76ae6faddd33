#include "core/diagram/structure/layers.h"

#include "core/diagram/structure/titles.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

class LayerFinder {
public:
    LayerFinder(const Graph& graph, BodyId body, const NodeSequence& sequence, const FileGists& gists)
        : graph_(graph), sequence_(sequence), gists_(gists), inputs_(graph.body(body).inputs)
    {
        for (const VariableId input : inputs_) {
            itemOfInput_.emplace(input, static_cast<Id>(items_.size()));
            items_.push_back({.kind = LayerKind::Control});
        }
        itemOfNode_.reserve(sequence.nodes.size());
        for (size_t position = 0; position < sequence.nodes.size(); ++position) {
            const Node& node = *sequence.nodes[position];
            const NodeGist& gist = gists[node.id];
            if (gist.aside != Aside::None)
                continue;
            itemOfNode_.emplace(node.id, static_cast<Id>(items_.size()));
            items_.push_back({&node, position, gist.kind, gist.kind == LayerKind::Norm, !gist.activation.empty()});
        }
        clusters_ = Clusters(items_.size());
    }

    std::vector<FoundLayer> find(const Progress& progress) &&
    {
        constexpr size_t longestFormula = 24;
        for (Id id = 0; id < items_.size(); ++id)
            addLinks(id);
        for (Id id = 0; id < items_.size(); ++id) {
            const auto leader =
                items_[id].node == nullptr ? itemOfNode_.end() : itemOfNode_.find(gists_[items_[id].node->id].leader);
            if (leader != itemOfNode_.end())
                merge(clusters_.holderOf(id), clusters_.holderOf(leader->second));
        }
        for (Id id = static_cast<Id>(items_.size()); id-- > 0;) {
            if (items_[id].node != nullptr && clusters_.holderOf(id) == id)
                tidy(id);
        }
        progress.check();
        clusters_.forEachRegion(longestFormula, [&](const Clusters::Region& region) { mergeFormula(region); });
        progress.check();
        for (const Id id : clusters_.all())
            attach(id);
        for (const Id id : clusters_.all()) {
            const auto source = items_[id].kind == LayerKind::Quiet ? clusters_.onlySourceOf(id) : std::nullopt;
            if (source && items_[*source].kind != LayerKind::Control)
                merge(id, *source);
        }
        progress.check();
        return collect();
    }

private:
    using Id = Clusters::Id;

    /// The kind and the flags are those of the cluster that goes by the item.
    struct LayerSeed {
        const Node* node = nullptr;
        size_t position = 0;
        LayerKind kind = LayerKind::Quiet;
        bool hasNorm = false;
        bool hasActivation = false;
    };

    void addLinks(Id id)
    {
        const Node* node = items_[id].node;
        if (node == nullptr)
            return;
        const VariableIds cache = cacheOf(*node);
        // Of its other operands, a node that only moves values takes just the type or the shape.
        const bool moves = gists_[node->id].kind == LayerKind::Quiet && gists_[node->id].word.empty();
        for (size_t i = 0; i < node->inputs.size() && (i == 0 || !moves); ++i) {
            const VariableId input = node->inputs[i];
            if (!gists_.isData(input) || std::ranges::count(cache, input) > 0)
                continue;
            if (const auto end = itemOfInput_.find(input); end != itemOfInput_.end())
                clusters_.link(end->second, id);
            else if (const auto producer = itemOfNode_.find(graph_.variable(input).producer);
                     producer != itemOfNode_.end())
                clusters_.link(producer->second, id);
        }
    }

    VariableIds cacheOf(const Node& node) const
    {
        if (gists_[node.id].kind == LayerKind::Attention && node.inputs.size() > 3 && node.outputs.size() > 1) {
            // An operator for all of attention does the appending itself.
            VariableIds ends;
            std::copy_if(node.inputs.begin() + 3, node.inputs.end(), std::back_inserter(ends), [&](VariableId id) {
                return itemOfInput_.contains(id) && gists_.isData(id) && graph_.info(id).rank() > 3;
            });
            const bool hasPast = !ends.empty();
            std::copy_if(node.outputs.begin() + 1, node.outputs.end(), std::back_inserter(ends),
                         [&](VariableId id) { return hasPast && id != VariableId::None && graph_.isOutput(id); });
            return ends;
        }
        if (gists_[node.id].kind != LayerKind::Concat || !itemOfInput_.contains(node.input(0)) ||
            !gists_.flow().isLearned(node.input(1)) || node.output() == VariableId::None)
            return {};
        for (const NodeId reader : graph_.readers(node.output())) {
            const VariableId copy = graph_.node(reader).output();
            if (gists_[reader].kind == LayerKind::Quiet && copy != VariableId::None && graph_.isOutput(copy))
                return {node.input(0), copy};
        }
        return graph_.isOutput(node.output()) ? VariableIds{node.input(0), node.output()} : VariableIds();
    }

    void merge(Id member, Id into)
    {
        clusters_.merge({member}, into);
        LayerSeed& whole = items_[into];
        whole.kind = std::max(whole.kind, items_[member].kind);
        whole.hasNorm = whole.hasNorm || items_[member].hasNorm;
        whole.hasActivation = whole.hasActivation || items_[member].hasActivation;
    }

    /// Nodes that do nothing may stand between those of a motif. And one whose result nobody needs would hide the block
    /// around it, since that is found by where all ways join.
    void tidy(Id id)
    {
        const Node& node = *items_[id].node;
        const auto isUsed = [&](VariableId output) { return output != VariableId::None && graph_.isUsed(output); };
        if (gists_[node.id].motif != nullptr) {
            for (const Id enclosed : clusters_.enclosedBy(id))
                merge(enclosed, id);
        } else if (items_[id].kind <= LayerKind::Activation && !node.problem &&
                   std::ranges::none_of(node.outputs, isUsed)) {
            const auto source = clusters_.onlySourceOf(id);
            if (source && items_[*source].kind != LayerKind::Control && !clusters_.onlyReaderOf(*source))
                clusters_.merge({id}, *source);
        }
    }

    /// Simple nodes that fork and join again compute one formula of one operand.
    void mergeFormula(const Clusters::Region& region)
    {
        const auto isAtMost = [&](LayerKind kind) {
            return std::ranges::all_of(region.members, [&](Id id) { return items_[id].kind <= kind; });
        };
        if (!region.entered.empty() || !isAtMost(LayerKind::Concat))
            return;
        const bool onlyMoves = std::ranges::all_of(region.members, [&](Id id) {
            const LayerKind kind = items_[id].kind;
            return kind == LayerKind::Quiet || kind == LayerKind::Pick || kind == LayerKind::Concat;
        });
        const Id last = region.members.back();
        const Node* fork = items_[region.fork].node;
        for (const Id member : region.members)
            merge(member, last);
        // Slices that are joined to the same shape are a roll.
        const bool rolls = onlyMoves && fork != nullptr && keepsShape(fork->output(), items_[last].node->output());
        items_[last].kind = rolls ? LayerKind::Quiet : LayerKind::Formula;
    }

    bool keepsShape(VariableId before, VariableId after) const
    {
        return before != VariableId::None && after != VariableId::None &&
               graph_.info(before).shape == graph_.info(after).shape;
    }

    bool continues(const LayerSeed& layer, const LayerSeed& next) const
    {
        if (layer.kind == LayerKind::Control)
            return false;
        switch (next.kind) {
        case LayerKind::Affine:
            return true;
        case LayerKind::Pick:
        case LayerKind::Formula:
        case LayerKind::Reduction:
            return layer.kind <= LayerKind::Reduction;
        case LayerKind::Activation:
            return !layer.hasActivation && layer.kind != LayerKind::Attention;
        case LayerKind::Norm:
            return !layer.hasNorm && (layer.kind == LayerKind::Convolution || layer.kind == LayerKind::Affine ||
                                      (layer.kind == LayerKind::Linear && gists_[next.node->id].word == titles::norm));
        default:
            return false;
        }
    }

    /// Roundings stay with what they round. Pads and reshapes prepare for their reader, and so go with that.
    void attach(Id id)
    {
        if (items_[id].node == nullptr)
            return;
        bool isPrepared = false;
        for (const Id source : clusters_.sourcesOf(id)) {
            if (items_[source].kind == LayerKind::Quiet && clusters_.onlyReaderOf(source) &&
                items_[id].kind != LayerKind::Control) {
                merge(source, id);
                isPrepared = true;
            }
        }
        const auto source = clusters_.onlySourceOf(id);
        if (!source || !clusters_.onlyReaderOf(*source))
            return;
        const Node& node = *items_[id].node;
        const bool rounds = items_[id].kind == LayerKind::Quiet && !isPrepared &&
                            items_[*source].kind != LayerKind::Control && keepsShape(node.input(0), node.output());
        if (rounds || continues(items_[*source], items_[id]))
            merge(id, *source);
    }

    std::vector<FoundLayer> collect()
    {
        const Clusters::Ids sequence = clusters_.all();
        std::vector<FoundLayer> layers(sequence.size());
        Clusters::Ids layerOf(items_.size());
        for (Id index = 0; index < sequence.size(); ++index)
            layerOf[sequence[index]] = index;
        for (Id id = 0; id < items_.size(); ++id) {
            const Node* node = items_[id].node;
            if (node == nullptr)
                continue;
            FoundLayer& layer = layers[layerOf[clusters_.holderOf(id)]];
            const NodeGist& gist = gists_[node->id];
            layer.nodes.push_back(node);
            layer.hasWeights = layer.hasWeights || gist.hasWeights;
            layer.activation = gist.activation.empty() ? layer.activation : gist.activation;
            if (layer.main == nullptr || gist.kind > layer.gist->kind) {
                layer.main = node;
                layer.gist = &gist;
                layer.modules = &sequence_.modules[items_[id].position];
            }
        }
        for (Id index = 0; index < sequence.size(); ++index) {
            FoundLayer& layer = layers[index];
            if (layer.main == nullptr)
                continue;
            layer.kind = items_[sequence[index]].kind;
            for (const Id source : clusters_.sourcesOf(sequence[index])) {
                if (layerOf[source] < index)
                    layer.sources.push_back(layerOf[source]);
            }
            describe(layer, layers);
        }
        return layers;
    }

    void addContents(const Node& node, std::string& contents) const
    {
        if (const Motif* motif = gists_[node.id].motif) {
            for (size_t i = 1; i < motif->details.size(); ++i)
                contents += motif->details[i];
        }
        for (const BodyId body : node.bodies) {
            contents += '{';
            for (const NodeId id : graph_.nodesOf(body)) {
                contents += fmt::format("{} {};", graph_.node(id).op.name(), gists_[id].word);
                addContents(graph_.node(id), contents);
            }
            contents += '}';
        }
    }

    void describe(FoundLayer& layer, std::vector<FoundLayer>& layers) const
    {
        std::vector<std::string_view> words;
        for (const Node* node : layer.nodes) {
            words.emplace_back(gists_[node->id].word);
            addContents(*node, layer.contents);
        }
        layer.title = titleOfLayer(words, *layer.main);
        layer.cache = cacheOf(*layer.main);
        if (layer.gist->canonical != nullptr && layer.kind >= LayerKind::Resize && layer.kind != LayerKind::GlobalPool)
            layer.sizes = sizesOf(gists_.flow(), *layer.gist->canonical);
        // A resizing by an unknown factor is taken to double, until it is joined with something that is known.
        std::set<int> known;
        for (const Id source : layer.sources) {
            if (layers[source].sizes.halvings)
                known.insert(layers[source].halvings);
        }
        int before = known.empty() ? 0 : *known.begin();
        for (const Id source : layer.sources) {
            if (known.empty())
                before = layers[source].halvings;
            else if (!layers[source].sizes.halvings)
                layers[source].halvings = before;
        }
        layer.mixesResolutions = known.size() > 1 && layer.kind != LayerKind::Attention;
        layer.halvings = std::max(before + layer.sizes.halvings.value_or(-1), layer.sizes.halvings ? INT_MIN : 0);
    }

    const Graph& graph_;
    const NodeSequence& sequence_;
    const FileGists& gists_;
    const VariableIds& inputs_;
    std::vector<LayerSeed> items_;
    std::unordered_map<VariableId, Id> itemOfInput_;
    std::unordered_map<NodeId, Id> itemOfNode_;
    Clusters clusters_{0};
};

} // namespace

std::vector<FoundLayer> findLayers(const Graph& source, BodyId body, const NodeSequence& sequence,
                                   const FileGists& gists, const Progress& progress)
{
    return LayerFinder(source, body, sequence, gists).find(progress);
}

std::string titleOfLayer(const std::vector<std::string_view>& words, const Node& main)
{
    constexpr size_t mostWords = 4;
    std::vector<std::string> said;
    for (const std::string_view word : words) {
        if (!word.empty() && said.size() <= mostWords && std::ranges::count(said, word) == 0)
            said.emplace_back(word);
    }
    if (said.size() > mostWords) {
        said.resize(mostWords);
        said.back() = "…";
    }
    return said.empty() ? shortTypeOf(main) : join(said, " · ");
}

} // namespace axiscope
