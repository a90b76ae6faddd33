#include "core/diagram/structure/scope_tree.h"
#include "core/diagram/structure/titles.h"
#include "core/model/modules.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t briefLineLength = 38;
constexpr size_t mostItems = 200;

/// "layers.1 … 31" for "layers.1" and "layers.31".
std::string nameOfRange(const std::string& first, const std::string& last)
{
    constexpr std::string_view digits = "0123456789";
    if (first.empty() || last.empty())
        return {};
    auto stem = static_cast<size_t>(std::ranges::mismatch(first, last).in1 - first.begin());
    while (stem > 0 && digits.find(first[stem - 1]) != std::string_view::npos)
        --stem;
    const size_t end = std::min(first.find_first_not_of(digits, stem), first.size());
    const size_t lastEnd = std::min(last.find_first_not_of(digits, stem), last.size());
    const bool isNumbered = end > stem && lastEnd > stem && first.substr(end) == last.substr(lastEnd);
    return isNumbered ? first.substr(0, end) + " … " + last.substr(stem, lastEnd - stem) : first + " … " + last;
}

std::vector<std::string> wrappedInBrief(const std::vector<std::string>& items)
{
    constexpr size_t mostLines = 2;
    std::vector<std::string> lines;
    for (const std::string& item : items) {
        if (!lines.empty() && lines.back().size() + item.size() <= briefLineLength) {
            lines.back() += ", " + item;
        } else if (lines.size() < mostLines) {
            lines.push_back(item);
        } else {
            lines.back() += ", …";
            break;
        }
    }
    return lines;
}

std::string firstWordOf(const std::string& title)
{
    return title.substr(0, title.find(" · "));
}

class ScopeNamer {
public:
    ScopeNamer(const FoundLayers& layers, const Model& model) : paths_(layers.size())
    {
        // Additions and reshapes often have the name of an outer module, or a number.
        const bool hasWeights = std::ranges::any_of(layers, &FoundLayer::hasWeights);
        for (size_t index = 0; index < layers.size(); ++index) {
            const FoundLayer& layer = layers[index];
            if (layer.main == nullptr || (hasWeights && !layer.hasWeights))
                continue;
            const std::string module = modulePathOf(model, *layer.main);
            paths_[index] = (module.empty() ? layer.main->name : module) + "/";
            sorted_.emplace_back(paths_[index]);
        }
        std::ranges::sort(sorted_);
    }

    /// What the paths of a scope's layers start with, and how many those are.
    struct Stem {
        std::string_view text;
        size_t count = 0;
    };

    Stem name(ScopeTree& tree) const
    {
        if (tree.parts.empty())
            return {paths_[tree.layer], paths_[tree.layer].empty() ? 0U : 1U};
        Stem stem;
        for (ScopeTree& part : tree.parts) {
            const Stem own = name(part);
            if (own.count > 0)
                stem.text = {own.text.begin(),
                             stem.count == 0 ? own.text.end() : std::ranges::mismatch(own.text, stem.text).in1};
            stem.count += own.count;
        }
        Scope& scope = tree.scope;
        if (scope.kind == ScopeKind::Repetition)
            scope.name = nameOfRange(tree.parts.front().scope.name, tree.parts.back().scope.name);
        if (const std::string own = exclusiveName(stem);
            !own.empty() && (scope.kind != ScopeKind::Repetition || scope.name.empty()))
            scope.name = own;
        describe(tree);
        return stem;
    }

private:
    struct TitleTally {
        std::string title;
        size_t count = 0;
        size_t weight = 0;
        LayerKind kind = LayerKind::Quiet;
        bool isBlock = false;
    };

    /// Empty if a layer elsewhere has a name that starts alike.
    std::string exclusiveName(const Stem& stem) const
    {
        const size_t cut = stem.text.find_last_of("./_");
        if (cut == std::string_view::npos || stem.count < 2)
            return {};
        const std::string_view start = stem.text.substr(0, cut + 1);
        // "block_3" is a name, and "conv2d" only a type.
        if (start.back() == '_' && (cut == 0 || std::isdigit(static_cast<unsigned char>(start[cut - 1])) == 0) &&
            start.find_first_of("0123456789") == std::string_view::npos)
            return {};
        const auto alike = std::ranges::equal_range(
            sorted_, start, {}, [&](std::string_view path) { return path.substr(0, start.size()); });
        const size_t begin = std::min(start.find_first_not_of('/'), cut);
        return alike.size() == stem.count && stem.count < sorted_.size() + (start.back() == '_' ? 0 : 1)
                   ? printable(start.substr(begin, cut - begin))
                   : "";
    }

    /// Counts the layers and named blocks of a scope.
    static void count(const ScopeTree& whole, std::vector<TitleTally>& items)
    {
        for (const ScopeTree& part : whole.parts) {
            const Scope& scope = part.scope;
            if (scope.kind >= ScopeKind::Repetition) {
                count(part, items);
                continue;
            }
            auto item = std::ranges::find(items, scope.title, &TitleTally::title);
            if (item == items.end() && items.size() < mostItems)
                item = items.insert(item, {scope.title, 0, 0, scope.main, scope.kind != ScopeKind::Layer});
            if (item != items.end()) {
                ++item->count;
                item->weight += scope.weight;
            }
        }
    }

    static std::string spell(const std::string& title, size_t count)
    {
        return title + (count > 1 ? " ×" + withThousands(static_cast<int64_t>(count)) : "");
    }

    static bool suppresses(const TitleTally& item) { return item.title.find("suppression") != std::string::npos; }

    /// Whether a scope may go by the title of these of its parts: their kind has half its weights, or they are half its
    /// layers.
    static bool dominates(const TitleTally& most, const std::vector<TitleTally>& items, size_t layers)
    {
        constexpr size_t mostAtAGlance = 4;
        size_t alike = 0;
        size_t others = 0;
        for (const TitleTally& item : items)
            (item.kind == most.kind ? alike : others) += item.weight;
        // Such as a pooling among the slices that prepare it.
        const bool standsOut =
            std::ranges::count_if(items, [](const TitleTally& item) { return item.kind >= LayerKind::Norm; }) == 1;
        return layers <= mostAtAGlance || (standsOut && most.kind >= LayerKind::Norm) || most.isBlock ||
               suppresses(most) || (most.weight > 0 ? alike >= others : 2 * most.count >= layers);
    }

    /// Where structure proves no name, the title and the lines say what the layers are.
    static void describe(ScopeTree& tree)
    {
        Scope& scope = tree.scope;
        if (scope.kind == ScopeKind::Repetition) {
            const Scope& block = tree.parts.front().scope;
            scope.title = block.title;
            scope.lines =
                scope.variesInSize && block.kind <= ScopeKind::Unit ? std::vector<std::string>() : block.lines;
            scope.type = block.type;
            scope.isListing = block.isListing;
            scope.isResidual = block.isResidual;
            return;
        }
        if (!scope.title.empty() && !scope.lines.empty())
            return;
        std::vector<TitleTally> items;
        count(tree, items);
        if (scope.title.empty()) {
            const auto most = std::ranges::max_element(items, {}, [](const TitleTally& item) {
                return std::tuple(item.weight, suppresses(item), item.isBlock, item.kind, item.count);
            });
            size_t layers = 0;
            tree.forEachLayer([&](Clusters::Id) { ++layers; });
            scope.isListing = true;
            if (dominates(*most, items, layers)) {
                scope.title = spell(most->title, most->count);
                items.erase(most);
            } else {
                scope.title = counted(layers, "layer");
            }
        } else if (scope.kind == ScopeKind::Unit && scope.title != titles::experts) {
            return;
        }
        // Without their norms and activations, more of them are alike.
        std::vector<TitleTally> others;
        const bool isSaid = scope.kind <= ScopeKind::Block;
        for (const TitleTally& item : items) {
            const std::string word = firstWordOf(item.title);
            if (const auto same = std::ranges::find(others, word, &TitleTally::title); same != others.end())
                same->count += item.count;
            else if (!isSaid || item.weight > 0 || word == titles::topK)
                others.push_back({word, item.count, item.weight, item.kind});
        }
        std::ranges::stable_partition(others, [](const TitleTally& item) { return item.kind >= LayerKind::Concat; });
        std::vector<std::string> words;
        for (const TitleTally& item : others) {
            if (item.kind >= LayerKind::Add || scope.weight == 0)
                words.push_back(spell(item.title, item.count));
        }
        scope.lines = wrappedInBrief(words);
    }

    std::vector<std::string> paths_;
    std::vector<std::string_view> sorted_;
};

} // namespace

void nameScopes(ScopeTree& whole, const FoundLayers& layers, const Model& model)
{
    ScopeNamer(layers, model).name(whole);
}

std::vector<std::string> listedInBrief(const std::vector<std::string>& all)
{
    constexpr std::string_view usual = "Conv ";
    std::vector<std::string> words;
    bool followsAlike = false;
    for (const std::string& title : all) {
        const bool isUsual = title.starts_with(usual);
        words.push_back(firstWordOf(title).substr(std::exchange(followsAlike, isUsual) && isUsual ? usual.size() : 0));
    }
    return wrappedInBrief(words);
}

} // namespace axiscope
