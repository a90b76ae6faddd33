#include "core/formats/keras/save/regrouping.h"

#include "core/formats/keras/read/weight_slots.h"
#include "core/formats/keras/read/weights.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

/// Works out which groups of an HDF5 file must be renamed, removed or listed in another sequence.
class Regrouping {
public:
    Regrouping(const Hdf5Contents& file, const Network& before, const Network& after, const LayerEdits& edits)
        : file_(file), edits_(edits)
    {
        if (const auto listing = listingGroup(file))
            relist(*listing, before, after);
        else
            rename("", before, after);
        // The optimizer's state goes by the weights' places too, in a way of its own, so Keras must start it afresh.
        const bool isReordered =
            weightPaths(before) != weightPaths(after) ||
            std::ranges::any_of(edits, [](const auto& entry) { return !entry.second.weights.empty(); });
        for (const std::string group : {"optimizer", "optimizer_weights"}) {
            if (isReordered && file.groups.contains(group) && !file.groups.contains("former_" + group))
                changes_.moves.emplace_back(group, "former_" + group);
        }
    }

    const Hdf5Changes& changes() const { return changes_; }

private:
    /// What the layer is called after the edits; empty if it is gone.
    std::string nameNow(const KerasLayer& layer) const
    {
        const auto found = edits_.find(&layer);
        if (found != edits_.end() && found->second.removesLayer())
            return {};
        return found == edits_.end() || found->second.newName.empty() ? layer.name : found->second.newName;
    }

    std::optional<size_t> find(const Network& network, const KerasLayer& layer) const
    {
        const auto found = std::ranges::find(network.layers, nameNow(layer), &KerasLayer::name);
        return found == network.layers.end() ? std::nullopt
                                             : std::optional(static_cast<size_t>(found - network.layers.begin()));
    }

    void rename(const std::string& model, const Network& before, const Network& after)
    {
        const std::string parent = layersGroup(file_, model);
        const auto newNames = groupNames(after, fileOrder(after));
        std::vector<std::pair<std::string, std::string>> moves;
        for (const auto& [index, name] : groupNames(before, fileOrder(before))) {
            const KerasLayer* layer = &before.layers[index];
            std::string group = joinPath(parent, name);
            const std::optional<size_t> place = find(after, *layer);
            if (!place) {
                if (file_.groups.contains(group))
                    changes_.moves.emplace_back(group, "");
                continue;
            }
            const KerasLayer* now = &after.layers[*place];
            if (newNames.at(*place) != name && file_.groups.contains(group))
                moves.emplace_back(group, joinPath(parent, newNames.at(*place)));
            for (; layer->inner && layer->type == "TimeDistributed"; group += "/layer") {
                layer = &layer->inner->layers.back();
                now = &now->inner->layers.back();
            }
            if (layer->inner)
                rename(group, *layer->inner, *now->inner);
        }
        // Two groups may swap their names.
        for (const auto& [from, to] : moves)
            changes_.moves.emplace_back(from, to + ".moved");
        for (const auto& [from, to] : moves)
            changes_.moves.emplace_back(to + ".moved", to);
    }

    /// Each weight's layers and role: first those that are trained, then the others.
    std::vector<std::string> weightPaths(const Network& network) const
    {
        std::vector<std::string> paths;
        for (const bool trained : {true, false})
            collectPaths(network.layers, "", trained, paths);
        return paths;
    }

    void collectPaths(const std::vector<KerasLayer>& layers, const std::string& prefix, bool trained,
                      std::vector<std::string>& paths) const
    {
        for (const KerasLayer& layer : layers) {
            if (layer.inner)
                collectPaths(layer.inner->layers, prefix + nameNow(layer) + "/", trained, paths);
            for (const WeightSlot& slot : weightSlots(layer)) {
                if ((slot.isTrainable && layer.isTrainable) == trained)
                    paths.push_back(prefix + nameNow(layer) + "/" + slot.role);
            }
        }
    }

    void relist(const std::string& listing, const Network& before, const Network& after)
    {
        // A separate file may know the layers by other names, and fits by sequence alone.
        const Hdf5Contents::Texts listed = file_.texts(listing, "layer_names");
        Hdf5Contents::Texts groups = listed;
        std::erase_if(groups, [&](const std::string& name) {
            return file_.texts(joinPath(listing, name), "weight_names").empty();
        });
        const bool bySequence = std::ranges::count_if(before.layers, needsWeights) == std::ssize(groups);
        std::map<std::string, size_t> places;
        std::map<std::string, std::string> newNames;
        size_t next = 0;
        for (const KerasLayer& layer : before.layers) {
            const std::string name = bySequence && needsWeights(layer) ? groups[next++] : layer.name;
            const size_t place = find(after, layer).value_or(0);
            places[name] = place;
            if (nameNow(layer) != layer.name)
                newNames[name] = nameNow(layer);
            if (layer.inner)
                reorderWeights(joinPath(listing, name),
                               joinPath(listing, newNames.contains(name) ? newNames[name] : name), layer,
                               after.layers[place]);
        }
        std::ranges::stable_sort(groups, {}, [&](const std::string& name) { return places[name]; });
        Hdf5Contents::Texts sorted = listed;
        next = 0;
        for (std::string& name : sorted)
            name = file_.texts(joinPath(listing, name), "weight_names").empty() ? name : groups[next++];
        for (std::string& name : sorted) {
            const auto found = newNames.find(name);
            if (found == newNames.end())
                continue;
            if (file_.groups.contains(joinPath(listing, name)))
                changes_.moves.emplace_back(joinPath(listing, name),
                                            found->second.empty() ? "" : joinPath(listing, found->second));
            name = found->second;
        }
        std::erase(sorted, "");
        if (sorted != listed)
            changes_.texts.push_back({listing, "layer_names", sorted});
    }

    void reorderWeights(const std::string& group, const std::string& newGroup, const KerasLayer& before,
                        const KerasLayer& after)
    {
        const std::vector<std::string> old = weightPaths(*before.inner);
        const std::vector<std::string> wanted = weightPaths(*after.inner);
        const Hdf5Contents::Texts names = file_.texts(group, "weight_names");
        if (old == wanted)
            return;
        const auto isKnown = [&](const std::string& path) { return std::ranges::count(old, path) == 1; };
        if (names.size() != old.size() || !std::ranges::all_of(wanted, isKnown))
            throw Diagnostic(fmt::format("The edit would change the sequence of the weights in {}, not all of "
                                         "which Axiscope knows.",
                                         quote(before.name)),
                             "Save the model as .keras in Keras, and edit that.");
        Hdf5Contents::Texts sorted;
        for (const std::string& path : wanted)
            sorted.push_back(names[static_cast<size_t>(std::ranges::find(old, path) - old.begin())]);
        changes_.texts.push_back({newGroup, "weight_names", sorted});
    }

    const Hdf5Contents& file_;
    const LayerEdits& edits_;
    Hdf5Changes changes_;
};

} // namespace

Hdf5Changes regrouped(const Hdf5Contents& file, const Network& before, const Network& after, const LayerEdits& edits)
{
    return Regrouping(file, before, after, edits).changes();
}

} // namespace axiscope::keras_format
