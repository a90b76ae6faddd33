#include "core/ir/source_operator.h"
#include "core/ir/traversal.h"
#include "core/ops/random.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope::passes {
namespace {

/// Larger weights stay unread in their file.
constexpr int64_t largestComparedBytes = 1 << 20;
/// A step's cost should stay that of a small patch.
constexpr size_t mostMergedAtOnce = 256;

size_t mix(size_t seed, size_t value)
{
    return (seed ^ value) * 0x100000001b3 + (seed >> 29);
}

size_t hashOfKind(const Variable& variable)
{
    size_t hash = mix(static_cast<size_t>(variable.body) + 1, static_cast<size_t>(variable.info.type));
    for (const int64_t extent : variable.info.value.dims())
        hash = mix(hash, static_cast<size_t>(extent));
    return hash;
}

/// Finds the variables that hold the same values, and names the first of each kind as its original.
class Numbering {
public:
    explicit Numbering(const Graph& graph)
    {
        const std::vector<NodeId> order = scheduleAtEveryDepth(graph);
        numberConstants(graph);
        std::unordered_multimap<size_t, const Node*> computations;
        std::unordered_map<std::string, VariableId> measurements;
        for (const NodeId id : order) {
            const Node& node = graph.node(id);
            // An operator that we don't know may be random, and bodies are not compared.
            if (node.problem || !node.bodies.empty() || node.op.is<SourceOperator>() || node.op.is<ops::Random>())
                continue;
            if (!matchMeasurement(graph, node, measurements))
                matchComputation(node, computations);
        }
    }

    VariableId originalOf(VariableId variable) const
    {
        const auto found = originals_.find(variable);
        return found == originals_.end() ? variable : found->second;
    }

    /// The constants that repeat this one.
    std::span<const VariableId> copiesOf(VariableId constant) const
    {
        const auto found = copies_.find(constant);
        return found == copies_.end() ? std::span<const VariableId>() : found->second;
    }

private:
    void numberConstants(const Graph& graph)
    {
        std::unordered_map<size_t, std::vector<const Variable*>> kinds;
        graph.forEachVariable([&](const Variable& variable) {
            if (variable.isConstant && isComputable(variable.info.type) && !graph.readers(variable.id).empty() &&
                variable.info.value.byteCount() <= largestComparedBytes)
                kinds[hashOfKind(variable)].push_back(&variable);
        });
        for (const auto& [kind, constants] : kinds) {
            std::unordered_multimap<size_t, const Variable*> seen;
            for (size_t i = 0; constants.size() > 1 && i < constants.size(); ++i)
                matchConstant(*constants[i], seen);
        }
    }

    void matchConstant(const Variable& constant, std::unordered_multimap<size_t, const Variable*>& seen)
    {
        try {
            const Tensor values = constant.info.value.transient();
            const std::span<const std::byte> bytes = values.bytes();
            const size_t hash =
                std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
            for (auto [other, end] = seen.equal_range(hash); other != end; ++other) {
                if (other->second->body == constant.body && other->second->info.value.transient() == values) {
                    originals_[constant.id] = other->second->id;
                    copies_[other->second->id].push_back(constant.id);
                    return;
                }
            }
            seen.emplace(hash, &constant);
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // The weights' file is missing, which has a finding of its own.
        }
    }

    /// Shape arithmetic gives the same as other shape arithmetic if the formulas for its values are the same.
    bool matchMeasurement(const Graph& graph, const Node& node, std::unordered_map<std::string, VariableId>& seen)
    {
        const Variable* output = node.outputs.size() == 1 ? graph.find(node.output()) : nullptr;
        if (output == nullptr || !output->info.elements || !output->info.shape || isFloat(output->info.type) ||
            !std::ranges::all_of(*output->info.elements, &Extent::isKnown))
            return false;
        const auto spell = [](const Extent& extent) { return quote(extent.toString()); };
        const std::string key = fmt::format("{} {} {} {}", static_cast<uint32_t>(node.body), nameOf(output->info.type),
                                            toString(*output->info.shape), join(*output->info.elements, ",", spell));
        const auto [first, isNew] = seen.try_emplace(key, output->id);
        if (isNew || !areSame(*graph.info(first->second).elements, *output->info.elements))
            return false;
        originals_[output->id] = first->second;
        return true;
    }

    void matchComputation(const Node& node, std::unordered_multimap<size_t, const Node*>& seen)
    {
        size_t hash = std::hash<std::string_view>()(node.op.name());
        for (const VariableId input : node.inputs)
            hash = mix(hash, static_cast<size_t>(originalOf(input)));
        const auto original = [&](VariableId id) { return originalOf(id); };
        const auto covers = [](VariableId theirs, VariableId ours) {
            return ours == VariableId::None || theirs != VariableId::None;
        };
        for (auto [entry, end] = seen.equal_range(hash); entry != end; ++entry) {
            const Node& twin = *entry->second;
            if (twin.body != node.body || twin.op.name() != node.op.name() ||
                twin.op.signature().inputs != node.op.signature().inputs ||
                !std::ranges::equal(twin.inputs, node.inputs, {}, original, original) ||
                !std::ranges::equal(twin.outputs, node.outputs, covers) || twin.op.attributes() != node.op.attributes())
                continue;
            for (size_t i = 0; i < node.outputs.size(); ++i) {
                if (node.outputs[i] != VariableId::None)
                    originals_[node.outputs[i]] = twin.outputs[i];
            }
            return;
        }
        seen.emplace(hash, &node);
    }

    std::unordered_map<VariableId, VariableId> originals_;
    std::unordered_map<VariableId, VariableIds> copies_;
};

std::optional<Patch> mergeComputation(const Graph& graph, const Node& node, const Numbering& numbering)
{
    const auto first = std::ranges::find_if(node.outputs, [](VariableId id) { return id != VariableId::None; });
    const Node* twin = first == node.outputs.end() ? nullptr : graph.producer(numbering.originalOf(*first));
    if (twin == nullptr || twin->id == node.id)
        return std::nullopt;
    Patch patch(graph, node,
                graph.info(*first).elements
                    ? fmt::format("It gives the same extents as {}.", mention(*twin))
                    : fmt::format("It does the same to the same values as {}.", mention(*twin)));
    for (const VariableId output : node.outputs)
        patch.replace(output, numbering.originalOf(output));
    patch.credit(*twin);
    return patch;
}

std::optional<Patch> mergeConstants(const Graph& graph, const Node& node, const Numbering& numbering)
{
    std::set<VariableId> merged;
    for (const VariableId input : node.inputs) {
        const VariableId original = numbering.originalOf(input);
        if (original == input || graph.constant(input) == nullptr || graph.constant(original) == nullptr)
            continue;
        merged.insert(input);
        const std::span<const VariableId> copies = numbering.copiesOf(original);
        for (auto copy = std::ranges::upper_bound(copies, input);
             copy != copies.end() && merged.size() < mostMergedAtOnce; ++copy) {
            if (graph.constant(*copy) != nullptr)
                merged.insert(*copy);
        }
    }
    if (merged.empty())
        return std::nullopt;
    Patch patch(graph, node,
                merged.size() == 1
                    ? "A constant holds the same values as another, which can serve for both."
                    : fmt::format("{} constants repeat the values of others, which can serve instead.", merged.size()));
    for (const VariableId copy : merged)
        patch.replace(copy, numbering.originalOf(copy));
    return patch;
}

} // namespace

Rule findDuplicates(const Graph& surveyed)
{
    return [numbering = std::make_shared<const Numbering>(surveyed)](const Graph& graph, const Node& node) -> Proposal {
        if (auto patch = mergeComputation(graph, node, *numbering))
            return patch;
        return mergeConstants(graph, node, *numbering);
    };
}

} // namespace axiscope::passes
