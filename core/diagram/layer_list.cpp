#include "core/diagram/layer_list.h"

#include "core/diagram/diagram.h"
#include "core/diagram/structure/layers.h"
#include "core/support/text.h"

namespace axiscope {

ListedLayer layerOf(const ModelSnapshot& snapshot, const Outline& outline, size_t group)
{
    const Outline::Group& own = outline.groups()[group];
    const Node& main = snapshot.graph().node(outline.nodes()[own.main]);
    ListedLayer layer{.name = printable(main.name), .main = main.id};
    // A pass may have fused or removed some of the file's nodes, so the title is made from those that are left.
    std::vector<std::string_view> words;
    for (size_t position = own.begin; position < own.end; ++position) {
        if (outline.asideAt(position) != Aside::None && position != own.main)
            continue;
        layer.nodes.push_back(outline.nodes()[position]);
        words.emplace_back(outline.scopes()->seatOf(snapshot.graph().node(layer.nodes.back())).word);
    }
    layer.title = titleOfLayer(words, main);
    for (size_t outer = own.parent; outer != 0 && layer.block == ScopeId::None;
         outer = outline.groups()[outer].parent) {
        if (const Scope& scope = outline.scopeOf(outer); scope.kind <= ScopeKind::Block) {
            layer.block = outline.groups()[outer].scope;
            layer.blockKind = scope.title;
            layer.blockName = scope.name;
        }
    }
    return layer;
}

void visitLayers(const ModelSnapshot& snapshot, const std::shared_ptr<const Scopes>& scopes, const Progress& progress,
                 const std::function<void(const Outline&, size_t group)>& visit)
{
    for (const BodyId body : allBodies(snapshot.graph())) {
        const Outline outline(snapshot, scopes, body, progress);
        for (size_t group = 1; group < outline.groups().size(); ++group) {
            if (outline.scopeOf(group).kind == ScopeKind::Layer &&
                outline.asideAt(outline.groups()[group].main) == Aside::None)
                visit(outline, group);
        }
    }
}

std::vector<ListedLayer> layersOf(const ModelSnapshot& snapshot, const Progress& progress)
{
    std::vector<ListedLayer> layers;
    visitLayers(snapshot, std::make_shared<const Scopes>(snapshot, progress), progress,
                [&](const Outline& outline, size_t group) { layers.push_back(layerOf(snapshot, outline, group)); });
    return layers;
}

} // namespace axiscope
