#include "core/ir/axis_names.h"

#include "core/ir/attention_names.h"
#include "core/ir/traversal.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

std::string roleOfSymbol(const Extent& extent)
{
    const std::string name = lowercase(extent.symbolName().value_or(""));
    if (name == "n" || name.starts_with("batch"))
        return "N";
    if (name.starts_with("seq") || name.starts_with("time"))
        return "T";
    if (name == "height")
        return "H";
    return name == "width" ? "W" : "";
}

bool countsTokens(std::string_view name)
{
    return name == "T" || name == "Tq" || name == "Tk";
}

/// "C.outer" and "C.inner", where a number would be misread beside the extent. Parts of parts have no name.
std::string nameOfPart(const std::string& whole, size_t index, size_t count)
{
    if (whole.empty() || count > 3 || whole.find('.') != std::string::npos || whole.ends_with("heads") ||
        whole == "windows")
        return {};
    return whole + (index == 0 ? ".outer" : index + 1 == count ? ".inner" : ".middle");
}

/// "HW" or "N×heads". Empty where that would be long.
std::string joinedName(const std::vector<std::string>& parts)
{
    constexpr size_t mostLetters = 6;
    // The parts of one axis, joined, are that axis again.
    if (const size_t dot = parts[0].find('.'); dot != std::string::npos) {
        const auto isPart = [&](const std::string& part) { return part.starts_with(parts[0].substr(0, dot + 1)); };
        return std::ranges::all_of(parts, isPart) ? parts[0].substr(0, dot) : "";
    }
    if (std::ranges::count(parts, "") > 0)
        return {};
    if (parts.size() == 2 && parts[1] == "heads" && (parts[0] == "N" || parts[0] == "windows"))
        return parts[0] + "×heads";
    const std::string letters = join(parts, "");
    const auto isWord = [](const std::string& part) { return part.size() > 1 && part == lowercase(part); };
    return letters.size() > mostLetters || std::ranges::any_of(parts, isWord) ? "" : letters;
}

AxisWeb::Flow flowBetween(Port a, Port b)
{
    using enum Port::Side;
    constexpr std::array stages{Input, BodyInput, BodyOutput, Output};
    if (a.side == b.side)
        return AxisWeb::Flow::Beside;
    return std::ranges::find(stages, a.side) < std::ranges::find(stages, b.side) ? AxisWeb::Flow::Downstream
                                                                                 : AxisWeb::Flow::Upstream;
}

} // namespace

Order rolesOfSymbols(const Shape& shape)
{
    std::vector<std::string> roles;
    std::ranges::transform(shape, std::back_inserter(roles), roleOfSymbol);
    return Order(std::move(roles));
}

class AxisNames::Solver final : public AxisMap {
public:
    Solver(const Graph& graph, AxisNames& result)
        : graph_(graph), result_(result), web_(graph), joinedBy_(web_.axisCount())
    {
    }

    void solve()
    {
        graph_.forEachVariable([&](const Variable& variable) { readDeclarations(variable); });
        for (const NodeId id : scheduleAtEveryDepth(graph_))
            readNode(graph_.node(id));
        web_.indexLinks();

        // From the most to the least certain.
        spreadSeeds();
        for (const Seed& hint : symbolHints_)
            web_.label(hint.axis, hint.name);
        web_.spread();
        std::vector<AttentionSite> sites = findAttentionSites(graph_, web_);
        nameAttentionAxes(web_, sites);
        for (const Derivation& derivation : derivations_)
            derive(derivation);
        tellQueriesFromKeys(web_, sites);
        for (const Seed& declared : declaredTokens_)
            web_.labels[declared.axis] = declared.name;
        grantLoans();

        result_.firstAxis_ = std::move(web_.firstAxis);
        result_.labels_ = std::move(web_.labels);
        result_.names_ = std::move(web_.names);
    }

    const Shape* shape(Port port) const override
    {
        const Variable* variable = graph_.find(variableAt(port));
        return variable != nullptr && variable->info.shape ? &*variable->info.shape : nullptr;
    }

    bool isFixed(Port port) const override { return isFixed(variableAt(port)); }

    void measure() override { measured_[node_->output()] = node_->input(0); }

    void shapeLike(size_t input) override
    {
        const auto model = measured_.find(node_->input(input));
        if (model == measured_.end() || graph_.info(model->second).rank() != rank(Port::out()))
            return;
        for (uint32_t i = 0; i < rank(Port::out()); ++i)
            web_.links.push_back({web_.axesOf(model->second)[i], axisAt(Port::out(), i).value(), NodeId::None});
    }

    void link(Port a, size_t positionA, Port b, size_t positionB) override
    {
        const auto first = axisAt(a, positionA);
        const auto second = axisAt(b, positionB);
        if (!first || !second)
            return;
        // Exporters share one constant among unrelated nodes, so a constant must not carry names between them.
        if (isShared(*first))
            return loans_.push_back({*second, *first});
        if (isShared(*second))
            return loans_.push_back({*first, *second});
        const AxisWeb::Flow flow = flowBetween(a, b);
        web_.links.push_back({*first, *second, node_->id, flow});
        const auto [earlier, later] =
            flow == AxisWeb::Flow::Upstream ? std::pair(*second, *first) : std::pair(*first, *second);
        if (flow != AxisWeb::Flow::Beside && joinedBy_[later] == 0)
            joinedBy_[later] = joinedBy_[earlier];
    }

    void lend(Port from, size_t positionFrom, Port to, size_t positionTo) override
    {
        const auto lender = axisAt(from, positionFrom);
        const auto borrower = axisAt(to, positionTo);
        if (lender && borrower)
            loans_.push_back({*lender, *borrower});
    }

    void seed(Port port, size_t position, const std::string& name) override
    {
        if (const auto axis = axisAt(port, position))
            seeds_.push_back({*axis, web_.intern(name), isShared(*axis) ? NodeId::None : node_->id});
    }

    void suggest(Port port, size_t position, const std::string& name) override
    {
        const auto axis = axisAt(port, position);
        if (axis)
            derivations_.emplace_back(Seed{*axis, web_.intern(name)});
        if (axis && name == "C")
            web_.features.push_back(*axis);
    }

    void regroup(const std::vector<size_t>& from, const std::vector<size_t>& to) override
    {
        AxisWeb::Regrouping regrouping;
        for (const size_t position : from)
            regrouping.from.push_back(axisAt(Port::in(0), position).value());
        for (const size_t position : to)
            regrouping.to.push_back(axisAt(Port::out(), position).value());
        if (from.size() == 1)
            restoreParts(regrouping.from[0], regrouping.to);
        else if (to.size() == 1)
            joinedBy_[regrouping.to[0]] = static_cast<uint32_t>(web_.regroupings.size() + 1);
        derivations_.emplace_back(web_.regroupings.size());
        web_.regroupings.push_back(std::move(regrouping));
    }

private:
    using Axis = AxisWeb::Axis;
    using Label = AxisWeb::Label;

    struct Loan {
        Axis lender;
        Axis borrower;
    };
    struct Seed {
        Axis axis;
        Label name;
        NodeId node = NodeId::None;
    };
    /// A suggestion, or the index of a regrouping.
    using Derivation = std::variant<Seed, size_t>;

    void readDeclarations(const Variable& variable)
    {
        const auto axes = web_.axesOf(variable.id);
        for (uint32_t i = 0; i < axes.size(); ++i) {
            if (variable.declaredOrder.size() == axes.size()) {
                const std::string& name = variable.declaredOrder[i];
                seeds_.push_back({axes[i], web_.intern(countsTokens(name) ? "T" : name)});
                if (countsTokens(name) && name != "T")
                    declaredTokens_.push_back({axes[i], web_.intern(name)});
            }
            if (variable.hintedOrder.size() == axes.size())
                symbolHints_.push_back({axes[i], web_.intern(variable.hintedOrder[i])});
            if (variable.producer == NodeId::None && !variable.isConstant)
                symbolHints_.push_back({axes[i], web_.intern(roleOfSymbol(web_.extentOf(axes[i])))});
        }
    }

    void readNode(const Node& node)
    {
        node_ = &node;
        const Operands in = graph_.operands(node);
        if (std::ranges::all_of(node.inputs, [&](VariableId input) { return isFixed(input); })) {
            for (const VariableId output : node.outputs)
                web_.isFixed[static_cast<size_t>(output)] = true;
        }
        const auto hasRank = [](const TensorInfo* input) { return input == nullptr || input->shape; };
        if (!node.problem && (!node.bodies.empty() || std::ranges::all_of(in.inputs, hasRank)))
            node.op.mapAxes(*this, in);
    }

    VariableId variableAt(Port port) const { return axiscope::variableAt(graph_, *node_, port); }

    std::optional<Axis> axisAt(Port port, size_t position) const
    {
        const auto axes = web_.axesOf(variableAt(port));
        return position < axes.size() ? std::optional(axes.front() + static_cast<Axis>(position)) : std::nullopt;
    }

    bool isFixed(VariableId id) const { return web_.isFixed[static_cast<size_t>(id)]; }

    bool isShared(Axis axis) const
    {
        const Variable& variable = web_.variableOf(axis);
        return variable.info.value.isPresent() && variable.declaredOrder.size() == 0;
    }

    /// Where an axis is split just as it was joined, its parts are those that it had.
    void restoreParts(Axis whole, const std::vector<Axis>& parts)
    {
        if (joinedBy_[whole] == 0)
            return;
        const std::vector<Axis>& joined = web_.regroupings[joinedBy_[whole] - 1].from;
        const auto shown = [&](Axis axis) { return web_.extentOf(axis).shown(); };
        if (!std::ranges::equal(joined, parts, {}, shown, shown) || isShared(joined[0]))
            return;
        for (size_t i = 0; i < parts.size(); ++i) {
            web_.links.push_back({joined[i], parts[i], NodeId::None, AxisWeb::Flow::Downstream, true});
            joinedBy_[parts[i]] = joinedBy_[joined[i]];
        }
    }

    /// Only what operators state can clash.
    void spreadSeeds()
    {
        for (const Seed& seed : seeds_) {
            if (!web_.label(seed.axis, seed.name))
                noteClash(seed.node, web_.labels[seed.axis], seed.name);
        }
        web_.spread([](const AxisWeb::Neighbour& next) { return !next.isRestored; });
        for (const AxisWeb::Link& link : web_.links)
            noteClash(link.node, web_.labels[link.a], web_.labels[link.b]);
        for (const AxisWeb::Link& link : web_.links) {
            if (link.isRestored && (web_.label(link.b, web_.labels[link.a]) || web_.label(link.a, web_.labels[link.b])))
                web_.spread();
        }
    }

    void derive(const Derivation& derivation)
    {
        if (const auto* suggestion = std::get_if<Seed>(&derivation)) {
            web_.label(suggestion->axis, suggestion->name);
        } else if (const auto& [from, to] = web_.regroupings[std::get<size_t>(derivation)]; to.size() == 1) {
            std::vector<std::string> parts;
            std::ranges::transform(from, std::back_inserter(parts), [&](Axis axis) { return web_.nameOf(axis); });
            web_.label(to[0], web_.intern(joinedName(parts)));
            if (std::ranges::count(parts, "C") > 0)
                promoteOuterParts(web_.variableOf(to[0]), parts);
        } else if (from.size() == 1) {
            for (size_t i = 0; i < to.size(); ++i)
                web_.label(to[i], web_.intern(nameOfPart(web_.nameOf(from[0]), i, to.size())));
        }
        web_.spread();
    }

    /// Once H.inner has gone into the channels, as in merging patches, H.outer is the height from there on.
    void promoteOuterParts(const Variable& merged, const std::vector<std::string>& absorbed)
    {
        for (const Axis outer : web_.axesOf(merged.id)) {
            const std::string whole = web_.nameOf(outer).substr(0, web_.nameOf(outer).find('.'));
            if (web_.nameOf(outer) != whole + ".outer" || std::ranges::count(absorbed, whole + ".inner") == 0)
                continue;
            const Label part = std::exchange(web_.labels[outer], web_.intern(whole));
            for (std::vector pending{outer}; !pending.empty();) {
                const Axis axis = pending.back();
                pending.pop_back();
                for (const AxisWeb::Neighbour& next : web_.neighboursOf(axis)) {
                    if (next.flow == AxisWeb::Flow::Downstream && web_.labels[next.axis] == part) {
                        web_.labels[next.axis] = web_.labels[outer];
                        pending.push_back(next.axis);
                    }
                }
            }
        }
    }

    void grantLoans()
    {
        const Label tokens = web_.intern("T");
        std::vector<bool> isLent(web_.axisCount());
        for (const auto& [lender, borrower] : loans_) {
            Label& label = web_.labels[borrower];
            if (label == 0) {
                label = web_.labels[lender];
                isLent[borrower] = true;
            } else if (isLent[borrower] && label != web_.labels[lender] && countsTokens(web_.nameOf(borrower)) &&
                       countsTokens(web_.nameOf(lender))) {
                // A table of positions serves both the queries and the keys.
                label = tokens;
            }
        }
    }

    void noteClash(NodeId node, Label first, Label second)
    {
        if (node != NodeId::None && first != second && first != 0 && second != 0 && clashing_.insert(node).second)
            result_.clashes_.push_back({node, web_.names[first], web_.names[second]});
    }

    const Graph& graph_;
    AxisNames& result_;
    AxisWeb web_;
    const Node* node_ = nullptr;
    /// For each axis, 1 more than the index of the regrouping that joined it; else 0.
    std::vector<uint32_t> joinedBy_;
    std::vector<Loan> loans_;
    std::vector<Seed> seeds_;
    std::vector<Seed> symbolHints_;
    /// A declared Tq or Tk spreads as T.
    std::vector<Seed> declaredTokens_;
    std::vector<Derivation> derivations_;
    std::set<NodeId> clashing_;
    std::unordered_map<VariableId, VariableId> measured_;
};

AxisNames::AxisNames(const Graph& graph)
{
    Solver(graph, *this).solve();
}

Order AxisNames::of(VariableId variable) const
{
    const auto index = static_cast<size_t>(variable);
    if (index + 1 >= firstAxis_.size())
        return {};
    std::vector<std::string> names;
    for (uint32_t axis = firstAxis_[index]; axis < firstAxis_[index + 1]; ++axis)
        names.push_back(names_[labels_[axis]]);
    return Order(std::move(names));
}

} // namespace axiscope
