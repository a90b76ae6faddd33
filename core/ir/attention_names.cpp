#include "core/ir/attention_names.h"

namespace axiscope {
namespace {

class AttentionNamer {
public:
    using Axis = AxisWeb::Axis;
    using Axes = AttentionSite::Axes;

    AttentionNamer(AxisWeb& web, std::vector<AttentionSite>& sites) : web_(web), sites_(sites) {}

    void run()
    {
        findStrands();
        describeStrands();
        std::erase_if(sites_, [&](const AttentionSite& site) {
            return countsChannels(site.queries[0]) || countsChannels(site.keys[0]);
        });
        for (const AttentionSite& site : sites_) {
            for (const Axes* tokens : {&site.queries, &site.keys})
                std::ranges::for_each(*tokens, [&](Axis axis) { name(axis, "T"); });
            std::ranges::for_each(site.sizes, [&](Axis axis) { strandOf(axis).isSize = true; });
            std::ranges::for_each(site.stacked, [&](Axis axis) { strandOf(axis).isStacked = true; });
        }
        findStackedParts();
        nameHeads();
        std::ranges::for_each(sites_, [&](const AttentionSite& site) { nameSizes(site); });
        std::ranges::for_each(joins_, [&](const Join& join) { nameBesideHeads(join); });
        forEachVariable([&](auto axes) { nameBatch(axes); });
        nameFoldedHeads();
    }

private:
    /// What is known of a set of linked axes.
    struct Strand {
        bool reachesInput = false;
        bool isAlwaysOne = true;
        bool isChannels = false;
        bool isBesideChannels = false;
        bool isSplitOff = false;
        bool isSplitOffChannels = false;
        /// It joins the parts of several axes, as the rows and the columns of a window.
        bool isTiled = false;
        bool isSize = false;
        bool isStacked = false;
        bool holdsHeads = false;
    };
    /// An axis and its parts, whichever comes first.
    struct Join {
        Axis whole;
        std::span<const Axis> parts;
        bool isSplit;
    };

    Strand& strandOf(Axis axis) { return strands_[strandIndex_[axis]]; }
    bool is(Axis axis, std::string_view name) const { return web_.nameOf(axis) == name; }
    bool isChannels(Axis axis) { return is(axis, "C") || (is(axis, "") && strandOf(axis).isChannels); }
    bool countsChannels(Axis axis) { return isChannels(axis) || (is(axis, "") && strandOf(axis).isSplitOffChannels); }
    /// A constant may be shared, and takes its names from its readers.
    bool isOpen(Axis axis) const { return is(axis, "") && !web_.variableOf(axis).info.value.isPresent(); }

    void name(Axis axis, const std::string& text)
    {
        if (isOpen(axis))
            web_.name(axis, text);
    }

    template <class Range>
    size_t count(const Range& axes, bool Strand::* fact)
    {
        return std::ranges::count_if(axes, [&](Axis axis) { return strandOf(axis).*fact; });
    }

    template <class Range>
    bool has(const Range& axes, std::string_view name) const
    {
        return std::ranges::any_of(axes, [&](Axis axis) { return is(axis, name); });
    }

    template <class Visit>
    void forEachVariable(const Visit& visit)
    {
        for (size_t id = 0; id + 1 < web_.firstAxis.size(); ++id)
            visit(web_.axesOf(static_cast<VariableId>(id)));
    }

    void findStrands()
    {
        strandIndex_.assign(web_.axisCount(), 0);
        strands_.resize(1);
        Axes pending;
        for (Axis first = 0; first < web_.axisCount(); ++first) {
            if (strandIndex_[first] != 0)
                continue;
            strandIndex_[first] = static_cast<uint32_t>(strands_.size());
            Strand& strand = strands_.emplace_back();
            for (pending = {first}; !pending.empty();) {
                const Axis axis = pending.back();
                pending.pop_back();
                const Variable& variable = web_.variableOf(axis);
                strand.reachesInput |=
                    variable.producer == NodeId::None && !variable.isConstant && variable.body == BodyId::Main;
                strand.isAlwaysOne = strand.isAlwaysOne && web_.extentOf(axis) == 1;
                for (const AxisWeb::Neighbour& neighbour : web_.neighboursOf(axis)) {
                    if (std::exchange(strandIndex_[neighbour.axis], strandIndex_[first]) == 0)
                        pending.push_back(neighbour.axis);
                }
            }
        }
    }

    void describeStrands()
    {
        for (const Axis axis : web_.features)
            strandOf(axis).isChannels = true;
        forEachVariable([&](auto axes) {
            if (std::ranges::any_of(axes, [&](Axis axis) { return isChannels(axis); }))
                std::ranges::for_each(axes, [&](Axis axis) { strandOf(axis).isBesideChannels = true; });
        });
        for (const auto& [from, to] : web_.regroupings) {
            if (from.size() == 1) {
                joins_.push_back({from[0], to, true});
                for (const Axis part : to) {
                    strandOf(part).isSplitOff = true;
                    strandOf(part).isSplitOffChannels |= isChannels(from[0]);
                }
            } else if (to.size() == 1) {
                joins_.push_back({to[0], from, false});
                strandOf(to[0]).isTiled |=
                    std::ranges::count_if(from, [&](Axis part) {
                        const Strand& strand = strandOf(part);
                        return strand.isSplitOff && !strand.isSplitOffChannels && !strand.reachesInput && is(part, "");
                    }) >= 2;
            }
        }
    }

    /// The heads may be joined with the batch for the products, or be split into groups.
    void findStackedParts()
    {
        // From the queries to the scores, to the weights, to the values.
        constexpr int mostRounds = 3;
        for (int round = 0; round < mostRounds; ++round) {
            for (const Join& join : joins_) {
                if (count(join.parts, &Strand::isStacked) == join.parts.size())
                    strandOf(join.whole).isStacked = true;
                if (strandOf(join.whole).isStacked)
                    std::ranges::for_each(join.parts, [&](Axis part) { strandOf(part).isStacked = true; });
            }
        }
    }

    /// Whether the reshape turns N, C into N×heads, size.
    bool foldsHeads(const AxisWeb::Regrouping& fold)
    {
        return fold.from.size() == 2 && fold.to.size() == 2 && countsChannels(fold.from[1]) &&
               strandOf(fold.to[0]).isStacked && strandOf(fold.to[1]).isSize &&
               web_.extentOf(fold.from[1]).isAtLeast(web_.extentOf(fold.to[1]));
    }

    /// The heads are the stacked axis that makes up the channels together with a head's size.
    void nameHeads()
    {
        for (const Join& join : joins_) {
            if (count(join.parts, &Strand::isSize) == 0 || has(join.parts, "T"))
                continue;
            for (const Axis part : join.parts) {
                if (strandOf(part).isStacked)
                    name(part, has(join.parts, "heads") ? "group" : "heads");
            }
        }
        for (const Join& join : joins_) {
            strandOf(join.whole).holdsHeads |= has(join.parts, "heads") && strandOf(join.whole).isStacked;
        }
        for (const AxisWeb::Regrouping& fold : web_.regroupings)
            strandOf(fold.to[0]).holdsHeads |= foldsHeads(fold);
        for (const AttentionSite& site : sites_) {
            if (site.stacked.empty())
                continue;
            // Where no reshape makes them, the heads follow the batch, and only a single one passes through dense
            // layers.
            const Axis last = site.stacked.back();
            if (site.stacked.size() == 2 && !has(site.stacked, "heads") && !strandOf(last).isTiled &&
                (!strandOf(last).isBesideChannels || strandOf(last).isAlwaysOne))
                name(last, "heads");
            if (is(last, "heads"))
                std::ranges::for_each(site.grouped, [&](Axis axis) { name(axis, "heads"); });
        }
    }

    void nameSizes(const AttentionSite& site)
    {
        // A single head has all the channels, which keep their name.
        const auto isSeveral = [&](Axis axis) {
            return (is(axis, "heads") && !strandOf(axis).isAlwaysOne) || strandOf(axis).holdsHeads;
        };
        if (std::ranges::any_of(site.stacked, isSeveral))
            std::ranges::for_each(site.sizes, [&](Axis axis) { nameSize(axis); });
    }

    void nameSize(Axis axis)
    {
        if (!isOpen(axis))
            return;
        web_.label(axis, web_.intern("size"));
        // It may be a slice of a longer axis, which holds a query, a key and a value.
        web_.spread([&](const AxisWeb::Neighbour& next) {
            return !web_.extentOf(next.axis).isAtLeast(web_.extentOf(axis) + 1);
        });
    }

    void nameBesideHeads(const Join& join)
    {
        const Axis last = join.parts.back();
        const Axis before = join.parts[join.parts.size() - 2];
        if (join.parts.size() == 2 && is(join.whole, "heads")) {
            name(before, is(last, "heads") ? "group" : "heads");
            name(last, is(before, "heads") ? "group" : "heads");
        } else if (join.isSplit && is(before, "heads") && isChannels(join.whole) && !strandOf(last).isSize) {
            nameSize(last);
        } else if (join.parts.size() == 2 && is(before, "heads") && is(last, "size")) {
            name(join.whole, "C");
        }
    }

    void nameFoldedHeads()
    {
        for (const AxisWeb::Regrouping& fold : web_.regroupings) {
            if (foldsHeads(fold) && is(fold.from[0], "N")) {
                name(fold.from[1], "C");
                name(fold.to[0], "N×heads");
            }
        }
        for (const Join& join : joins_) {
            if (join.parts.size() == 2 && is(join.parts[0], "N") && strandOf(join.whole).holdsHeads)
                name(join.parts[1], "heads");
        }
    }

    /// The batch is the one axis that is left beside the tokens and their channels or heads.
    template <class Range>
    void nameBatch(const Range& axes)
    {
        std::optional<Axis> left;
        std::optional<Axis> tokens;
        bool hasFeatures = false;
        for (const Axis axis : axes) {
            if (is(axis, "T"))
                tokens = axis;
            else if (isChannels(axis) || is(axis, "heads"))
                hasFeatures = true;
            else if (!is(axis, "size") && !is(axis, "N") && std::exchange(left, axis))
                return;
        }
        if (!left || !tokens || !hasFeatures || strandOf(*left).isSize)
            return;
        const Strand& strand = strandOf(*left);
        if (!has(axes, "N") && (strand.reachesInput || (strand.isAlwaysOne && *left == axes.front())))
            name(*left, "N");
        else if (strand.isStacked && strand.isTiled && strandOf(*tokens).isTiled)
            name(*left, "windows");
    }

    AxisWeb& web_;
    std::vector<AttentionSite>& sites_;
    /// For each axis an index into `strands_`.
    std::vector<uint32_t> strandIndex_;
    std::vector<Strand> strands_;
    std::vector<Join> joins_;
};

/// Marks the axes named T that count queries or keys.
class TokenRoles {
public:
    using Axis = AxisWeb::Axis;
    using Flow = AxisWeb::Flow;
    static constexpr uint8_t query = 1;
    static constexpr uint8_t key = 2;

    explicit TokenRoles(AxisWeb& web)
        : web_(web), tokens_(web.intern("T")), channels_(web.intern("C")), roles_(web.axisCount())
    {
    }

    void mark(Axis axis, uint8_t role)
    {
        if ((roles_[axis] & role) != 0 || web_.labels[axis] != tokens_ || !isInside(web_.variableOf(axis)))
            return;
        roles_[axis] |= role;
        marked_.emplace_back(axis, role);
    }

    /// Passes every mark on. Downstream, an axis with both roles passes on none, and one with a role takes no other.
    void follow(Flow flow)
    {
        for (size_t next = 0; next < marked_.size(); ++next) { // NOLINT(modernize-loop-convert): the list grows
            const auto [axis, role] = marked_[next];
            for (const AxisWeb::Neighbour& neighbour : web_.neighboursOf(axis)) {
                if (neighbour.flow == flow &&
                    (flow == Flow::Upstream || (roles_[axis] == role && roles_[neighbour.axis] == 0)))
                    mark(neighbour.axis, role);
            }
        }
    }

    /// An input with heads that has no role yet is a cache, from which an operator picks the keys by their indices.
    void markCaches()
    {
        const AxisWeb::Label heads = web_.intern("heads");
        for (Axis axis = 0; axis < web_.axisCount(); ++axis) {
            if (web_.labels[axis] == tokens_ && roles_[axis] == 0 && web_.variableOf(axis).producer == NodeId::None &&
                count(web_.variableOf(axis), heads) == 1)
                mark(axis, key);
        }
    }

    void rename()
    {
        const std::array labels{tokens_, web_.intern("Tq"), web_.intern("Tk"), tokens_};
        for (const auto& [axis, role] : marked_)
            web_.labels[axis] = labels[roles_[axis]];
    }

private:
    std::ptrdiff_t count(const Variable& variable, AxisWeb::Label label) const
    {
        return std::ranges::count_if(web_.axesOf(variable.id), [&](Axis axis) { return web_.labels[axis] == label; });
    }

    /// Attention ends where tokens have channels again, or are a plain list such as their ids.
    bool isInside(const Variable& variable) const
    {
        return count(variable, channels_) == 0 && (variable.info.rank() > 2U || count(variable, tokens_) == 2);
    }

    AxisWeb& web_;
    AxisWeb::Label tokens_;
    AxisWeb::Label channels_;
    std::vector<uint8_t> roles_;
    std::vector<std::pair<Axis, uint8_t>> marked_;
};

} // namespace

void nameAttentionAxes(AxisWeb& web, std::vector<AttentionSite>& sites)
{
    if (!sites.empty())
        AttentionNamer(web, sites).run();
}

void tellQueriesFromKeys(AxisWeb& web, const std::vector<AttentionSite>& sites)
{
    if (sites.empty())
        return;
    TokenRoles roles(web);
    const auto mark = [&](AttentionSite::Axes AttentionSite::* axes, uint8_t role) {
        for (const AttentionSite& site : sites)
            std::ranges::for_each(site.*axes, [&](AxisWeb::Axis axis) { roles.mark(axis, role); });
    };
    // From the scores to the result; back to the operands and the masks; and on to what else those give, as a cache.
    mark(&AttentionSite::resultQueries, TokenRoles::query);
    mark(&AttentionSite::resultKeys, TokenRoles::key);
    roles.follow(AxisWeb::Flow::Downstream);
    mark(&AttentionSite::queries, TokenRoles::query);
    mark(&AttentionSite::keys, TokenRoles::key);
    roles.follow(AxisWeb::Flow::Upstream);
    roles.follow(AxisWeb::Flow::Downstream);
    roles.markCaches();
    roles.rename();
}

} // namespace axiscope
