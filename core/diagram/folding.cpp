#include "core/diagram/folding.h"

namespace axiscope {
namespace {

/// Chooses what a picture of blocks shows open.
class GroupOpener {
public:
    GroupOpener(const Outline& outline, Folding& folding, const std::function<bool(const Folding&)>& fits)
        : outline_(outline), groups_(outline.groups()), folding_(folding), fits_(fits)
    {
        for (const size_t child : groups_.front().children)
            hasWeights_ = hasWeights_ || outline.scopeOf(child).weight > 0;
    }

    void open()
    {
        constexpr size_t mostTries = 48;
        // Sections mean nothing, so it is best if none is left.
        Folding whole = folding_;
        std::vector<size_t> inner;
        dissolveSections(0, whole, inner);
        const bool fits = inner == groups_.front().children || (inner.size() <= mostParts && fits_(whole));
        folding_ = fits ? whole : folding_;
        waiting_ = fits ? inner : groups_.front().children;
        isPyramid_ = fits && std::ranges::any_of(
                                 inner, [&](size_t group) { return outline_.scopeOf(group).halvings.has_value(); });
        for (size_t tries = 0; tries < mostTries && !waiting_.empty(); ++tries) {
            const auto best = std::ranges::max_element(waiting_, {}, [&](size_t group) { return worthOf(group); });
            const size_t group = *best;
            if (worthOf(group) <= 0)
                return;
            waiting_.erase(best);
            tryToOpen(group);
        }
    }

private:
    static constexpr size_t mostParts = 36;

    void dissolveSections(size_t group, Folding& folding, std::vector<size_t>& inner) const
    {
        for (const size_t child : groups_[group].children) {
            const Scope& scope = outline_.scopeOf(child);
            if (scope.kind == ScopeKind::Section && (scope.weight > 0 || !hasWeights_)) {
                folding.set(groups_[child].scope, GroupState::Dissolved);
                dissolveSections(child, folding, inner);
            } else {
                inner.push_back(child);
            }
        }
    }

    /// The group whose parts opening this one shows.
    size_t shownFor(size_t group) const { return groups_[group].repeats > 1 ? groups_[group].children.front() : group; }

    /// Repeated blocks are worth opening, the first of each kind most. A lone one is, if no other shows. 0 is never.
    double worthOf(size_t group) const
    {
        constexpr size_t mostPartsWithoutWeights = 3;
        const Scope& scope = outline_.scopeOf(group);
        const Scope& shown = outline_.scopeOf(shownFor(group));
        const size_t parts = groups_[shownFor(group)].children.size();
        const auto weight = static_cast<double>(scope.weight);
        if (shown.kind <= ScopeKind::Unit || parts > mostParts || (isPyramid_ && scope.halvings) ||
            (hasWeights_ && scope.weight == 0 && parts > mostPartsWithoutWeights))
            return 0;
        if (scope.kind >= ScopeKind::Module)
            return weight + 1;
        if (isPyramid_)
            return 0;
        const bool isNew = !opened_.contains(signatureOf(group));
        if (scope.kind == ScopeKind::Repetition)
            return isNew ? 2 * weight + 1 : 0.01 * (weight + 1);
        if (scope.main == LayerKind::Attention)
            return isNew ? 2 * weight : 0;
        return showsBlock_ ? 0 : 0.001 * weight;
    }

    /// A decoder's block has more attention than an encoder's.
    std::string signatureOf(size_t group) const
    {
        const size_t shown = shownFor(group);
        const auto attends = [&](size_t part) { return outline_.scopeOf(part).main == LayerKind::Attention; };
        return outline_.scopeOf(shown).title + std::to_string(std::ranges::count_if(groups_[shown].children, attends));
    }

    void tryToOpen(size_t group)
    {
        Folding tried = folding_;
        if (outline_.scopeOf(group).kind >= ScopeKind::Module)
            tried.set(groups_[group].scope, GroupState::Dissolved);
        else
            tried.open(outline_, group);
        if (!fits_(tried))
            return;
        folding_ = std::move(tried);
        if (outline_.scopeOf(group).kind < ScopeKind::Module)
            opened_.insert(signatureOf(group));
        showsBlock_ = showsBlock_ || outline_.scopeOf(shownFor(group)).kind == ScopeKind::Block;
        std::ranges::copy(groups_[shownFor(group)].children, std::back_inserter(waiting_));
    }

    const Outline& outline_;
    const std::vector<Outline::Group>& groups_;
    Folding& folding_;
    const std::function<bool(const Folding&)>& fits_;
    std::vector<size_t> waiting_;
    std::set<std::string> opened_;
    bool hasWeights_ = false;
    bool isPyramid_ = false;
    bool showsBlock_ = false;
};

} // namespace

void Folding::reset(const Outline& outline, Level level)
{
    level_ = level;
    ends_.clear();
    for (const Aside aside : allAsides)
        setGathered(aside, level != Level::Nodes);
    for (size_t group = 1; group < outline.groups().size(); ++group) {
        const ScopeKind kind = outline.scopeOf(group).kind;
        const bool isClosed = level == Level::Blocks || (level == Level::Layers && kind == ScopeKind::Layer);
        const bool hasFrame = kind != ScopeKind::Layer && kind != ScopeKind::Section;
        set(outline.groups()[group].scope,
            isClosed ? GroupState::Closed : (hasFrame ? GroupState::Open : GroupState::Dissolved));
    }
}

void Folding::set(ScopeId scope, GroupState state)
{
    states_.resize(std::max(states_.size(), static_cast<size_t>(scope) + 1));
    states_[static_cast<size_t>(scope)] = state;
}

void Folding::setGathered(Aside aside, bool isGathered)
{
    if (isGathered && aside != Aside::None)
        gathered_.insert(aside);
    else
        gathered_.erase(aside);
}

void Folding::open(const Outline& outline, size_t group)
{
    const Outline::Group& opened = outline.groups()[group];
    const bool isOnce = level_ == Level::Blocks && (*this)[opened.scope] == GroupState::Closed && opened.repeats > 1 &&
                        !outline.groups()[opened.children.front()].children.empty();
    set(opened.scope, isOnce ? GroupState::Once : GroupState::Open);
}

void Folding::uncover(const Outline& outline, size_t position, ScopeId wanted, bool alone)
{
    if (wanted == ScopeId::None)
        setGathered(outline.asideAt(position), false);
    bool standsForAll = false;
    for (const size_t index : outline.groupsAround(position)) {
        const Outline::Group& group = outline.groups()[index];
        const ScopeKind kind = outline.scopeOf(index).kind;
        if (group.scope == wanted && standsForAll)
            set(outline.groups()[group.parent].scope, GroupState::Open);
        if (group.scope == wanted || (kind == ScopeKind::Layer && !alone && group.main == position))
            return;
        if (!std::exchange(standsForAll, false) && (*this)[group.scope] == GroupState::Closed)
            set(group.scope, kind == ScopeKind::Section ? GroupState::Dissolved : GroupState::Open);
        if ((*this)[group.scope] == GroupState::Once) {
            standsForAll = !group.children.empty() && position < outline.groups()[group.children.front()].end;
            set(group.scope, standsForAll ? GroupState::Once : GroupState::Open);
        }
    }
}

std::optional<Folding> Folding::carriedOver(const Scopes& from, const Scopes& to, Folding fresh) const
{
    std::unordered_map<std::string_view, ScopeId> byKey;
    for (size_t i = 1; i < from.size(); ++i)
        byKey.emplace(from.keyOf(static_cast<ScopeId>(i)), static_cast<ScopeId>(i));
    size_t known = 0;
    for (size_t i = 1; i < to.size(); ++i) {
        const auto id = static_cast<ScopeId>(i);
        known += byKey.count(to.keyOf(id));
        if (const auto old = byKey.find(to.keyOf(id)); old != byKey.end() && from[old->second].kind == to[id].kind)
            fresh.set(id, (*this)[old->second]);
        else if (to[id].kind != ScopeKind::Layer && fresh[id] == GroupState::Closed)
            // A new group must not swallow what was in sight, such as the layer that has just been edited.
            fresh.set(id, to[id].kind >= ScopeKind::Module ? GroupState::Dissolved : GroupState::Open);
    }
    fresh.gathered_ = gathered_;
    fresh.ends_ = ends_;
    return 2 * known + 2 >= to.size() ? std::optional(std::move(fresh)) : std::nullopt;
}

void openWhatFits(const Outline& outline, Folding& folding, const std::function<bool(const Folding&)>& fits)
{
    GroupOpener(outline, folding, fits).open();
}

} // namespace axiscope
