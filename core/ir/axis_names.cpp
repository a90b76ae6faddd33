#include "core/ir/axis_names.h"

#include "core/ir/traversal.h"
#include "core/support/text.h"

#include <numeric>
#include <unordered_map>
#include <unordered_set>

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

} // namespace

Order rolesOfSymbols(const Shape& shape)
{
    std::vector<std::string> roles;
    std::ranges::transform(shape, std::back_inserter(roles), roleOfSymbol);
    return Order(std::move(roles));
}

class AxisNames::Solver final : public AxisMap {
public:
    Solver(const Graph& graph, AxisNames& result) : graph_(graph), result_(result), labels_(result.labels_) {}

    void solve()
    {
        numberAxes();
        for (const NodeId id : scheduleAtEveryDepth(graph_)) {
            node_ = &graph_.node(id);
            const Operands in = graph_.operands(*node_);
            if (std::ranges::all_of(node_->inputs, [&](VariableId input) { return isFixed(input); }))
                fixed_.insert(node_->outputs.begin(), node_->outputs.end());
            const auto hasRank = [](const TensorInfo* input) { return input == nullptr || input->shape; };
            if (!node_->problem && (!node_->bodies.empty() || std::ranges::all_of(in.inputs, hasRank)))
                node_->op.mapAxes(*this, in);
        }
        indexLinks();

        // From the most to the least certain.
        for (const Seed& seed : seeds_) {
            if (!label(seed.axis, seed.name))
                noteClash(seed.node, labels_[seed.axis], seed.name);
        }
        spread();
        for (const Link& link : links_)
            noteClash(link.node, labels_[link.a], labels_[link.b]);
        for (const Seed& hint : symbolHints_)
            label(hint.axis, hint.name);
        spread();
        for (const Derivation& derivation : derivations_) {
            derive(derivation);
            spread();
        }
        for (const Link& loan : loans_) {
            if (labels_[loan.b] == 0)
                labels_[loan.b] = labels_[loan.a];
        }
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
        const uint32_t first = result_.firstAxis_[static_cast<size_t>(model->second)];
        for (uint32_t i = 0; i < rank(Port::out()); ++i)
            links_.push_back({first + i, axisAt(Port::out(), i).value(), NodeId::None});
    }

    void link(Port a, size_t positionA, Port b, size_t positionB) override
    {
        const auto first = axisAt(a, positionA);
        const auto second = axisAt(b, positionB);
        if (!first || !second)
            return;
        // Exporters share one constant among unrelated nodes, so a constant must not carry names between them.
        if (isShared(a))
            loans_.push_back({*second, *first, node_->id});
        else if (isShared(b))
            loans_.push_back({*first, *second, node_->id});
        else
            links_.push_back({*first, *second, node_->id});
    }

    void lend(Port from, size_t positionFrom, Port to, size_t positionTo) override
    {
        const auto lender = axisAt(from, positionFrom);
        const auto borrower = axisAt(to, positionTo);
        if (lender && borrower)
            loans_.push_back({*lender, *borrower, node_->id});
    }

    void seed(Port port, size_t position, const std::string& name) override
    {
        if (const auto axis = axisAt(port, position))
            seeds_.push_back({*axis, intern(name), isShared(port) ? NodeId::None : node_->id});
    }

    void suggest(Port port, size_t position, const std::string& name) override
    {
        if (const auto axis = axisAt(port, position))
            derivations_.push_back({{}, {*axis}, name});
    }

    void regroup(const std::vector<size_t>& from, const std::vector<size_t>& to) override
    {
        Derivation derivation;
        for (const size_t position : from)
            derivation.from.push_back(axisAt(Port::in(0), position).value());
        for (const size_t position : to)
            derivation.to.push_back(axisAt(Port::out(), position).value());
        derivations_.push_back(std::move(derivation));
    }

private:
    struct Link {
        uint32_t a;
        uint32_t b;
        NodeId node;
    };
    struct Seed {
        uint32_t axis;
        uint32_t name;
        NodeId node;
    };
    struct Derivation {
        std::vector<uint32_t> from;
        std::vector<uint32_t> to;
        std::string suggestion;
    };

    void numberAxes()
    {
        std::vector<uint32_t>& first = result_.firstAxis_;
        first.assign(graph_.variableIdLimit() + 1, 0);
        graph_.forEachVariable([&](const Variable& variable) {
            first[static_cast<size_t>(variable.id) + 1] = static_cast<uint32_t>(variable.info.rank().value_or(0));
        });
        std::partial_sum(first.begin(), first.end(), first.begin());
        labels_.assign(first.back(), 0);
        graph_.forEachVariable([&](const Variable& variable) {
            const uint32_t start = first[static_cast<size_t>(variable.id)];
            for (uint32_t i = 0; variable.info.shape && i < variable.info.shape->size(); ++i) {
                if (variable.declaredOrder.size() == variable.info.shape->size())
                    seeds_.push_back({start + i, intern(variable.declaredOrder[i]), NodeId::None});
                if (variable.hintedOrder.size() == variable.info.shape->size())
                    symbolHints_.push_back({start + i, intern(variable.hintedOrder[i]), NodeId::None});
                if (variable.producer == NodeId::None && !variable.isConstant)
                    symbolHints_.push_back({start + i, intern(roleOfSymbol((*variable.info.shape)[i])), NodeId::None});
            }
        });
    }

    VariableId variableAt(Port port) const { return axiscope::variableAt(graph_, *node_, port); }

    std::optional<uint32_t> axisAt(Port port, size_t position) const
    {
        if (position >= rank(port))
            return std::nullopt;
        return result_.firstAxis_[static_cast<size_t>(variableAt(port))] + static_cast<uint32_t>(position);
    }

    bool isFixed(VariableId id) const
    {
        return id == VariableId::None || graph_.info(id).value.isPresent() || fixed_.contains(id);
    }

    bool isShared(Port port) const
    {
        const Variable& variable = graph_.variable(variableAt(port));
        return variable.info.value.isPresent() && variable.declaredOrder.size() == 0;
    }

    uint32_t intern(const std::string& name)
    {
        const auto [entry, isNew] = indexOfName_.try_emplace(name, static_cast<uint32_t>(result_.names_.size()));
        if (isNew)
            result_.names_.push_back(name);
        return entry->second;
    }

    void indexLinks()
    {
        firstNeighbour_.assign(labels_.size() + 2, 0);
        for (const Link& link : links_) {
            ++firstNeighbour_[link.a + 2];
            ++firstNeighbour_[link.b + 2];
        }
        std::partial_sum(firstNeighbour_.begin(), firstNeighbour_.end(), firstNeighbour_.begin());
        neighbours_.resize(2 * links_.size());
        for (const Link& link : links_) {
            neighbours_[firstNeighbour_[link.a + 1]++] = link.b;
            neighbours_[firstNeighbour_[link.b + 1]++] = link.a;
        }
    }

    bool label(uint32_t axis, uint32_t name)
    {
        if (labels_[axis] != 0 || name == 0)
            return false;
        labels_[axis] = name;
        frontier_.push_back(axis);
        return true;
    }

    void spread()
    {
        for (size_t next = 0; next < frontier_.size(); ++next) { // NOLINT(modernize-loop-convert): the list grows
            const uint32_t axis = frontier_[next];
            for (uint32_t i = firstNeighbour_[axis]; i < firstNeighbour_[axis + 1]; ++i)
                label(neighbours_[i], labels_[axis]);
        }
        frontier_.clear();
    }

    void derive(const Derivation& derivation)
    {
        constexpr size_t longestDerivedName = 6;
        std::string name = derivation.suggestion;
        for (const uint32_t axis : derivation.from) {
            if (labels_[axis] == 0)
                return;
            name += result_.names_[labels_[axis]];
        }
        // The parts of one axis, joined in sequence, are that axis again.
        if (derivation.from.size() > 1) {
            const std::string& part = result_.names_[labels_[derivation.from[0]]];
            const std::string whole = part.substr(0, part.size() - 1);
            const auto isPart = [&](uint32_t axis) {
                const std::string& other = result_.names_[labels_[axis]];
                return other.size() == part.size() && other.starts_with(whole) && other.back() >= '1' &&
                       other.back() <= '9';
            };
            if (std::ranges::all_of(derivation.from, isPart))
                name = whole;
        }
        if (name.size() > longestDerivedName)
            return;
        for (size_t i = 0; i < derivation.to.size(); ++i)
            label(derivation.to[i], intern(derivation.to.size() == 1 ? name : name + std::to_string(i + 1)));
    }

    void noteClash(NodeId node, uint32_t first, uint32_t second)
    {
        if (node != NodeId::None && first != second && first != 0 && second != 0 && clashing_.insert(node).second)
            result_.clashes_.push_back({node, result_.names_[first], result_.names_[second]});
    }

    const Graph& graph_;
    AxisNames& result_;
    std::vector<uint32_t>& labels_;
    const Node* node_ = nullptr;
    std::unordered_map<std::string, uint32_t> indexOfName_{{std::string(), 0}};
    std::vector<Link> links_;
    std::vector<Link> loans_;
    std::vector<Seed> seeds_;
    std::vector<Seed> symbolHints_;
    std::vector<Derivation> derivations_;
    std::vector<uint32_t> firstNeighbour_;
    std::vector<uint32_t> neighbours_;
    std::vector<uint32_t> frontier_;
    std::set<NodeId> clashing_;
    std::unordered_set<VariableId> fixed_;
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
