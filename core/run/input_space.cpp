#include "core/run/input_space.h"

#include "core/ir/patch.h"
#include "core/ir/source_operator.h"
#include "core/ir/traversal.h"

#include <fmt/core.h>

namespace axiscope {
namespace {

using OpenExtent = InputSpace::OpenExtent;

OpenExtent::Kind kindOfAxis(const InputSpace::Input& input, size_t axis, bool takesTokens)
{
    const size_t rank = input.shape.size();
    if (axis == input.batchAxis)
        return OpenExtent::Batch;
    if (!input.role.isContinuous())
        return OpenExtent::Tokens;
    const auto open = std::ranges::count_if(
        sequence(0, rank), [&](size_t i) { return i != input.batchAxis && !input.shape[i].isNumber(); });
    // Beside token ids, reals with one open axis are a cache or an encoder's result.
    if (takesTokens && rank > 2 && open == 1)
        return OpenExtent::Tokens;
    return rank >= 4 ? OpenExtent::Image : OpenExtent::Signal;
}

void addCost(const Graph& graph, const Node& node, const TensorInfo& result, InputSpace::Fit& fit)
{
    constexpr double perElement = 10;
    const Shape declared = graph.info(node.output()).shape.value_or(Shape());
    if (!result.count().isNumber())
        return;
    fit.work += perElement * static_cast<double>(result.count().number());
    fit.largestCount = std::max(fit.largestCount, result.count().number());
    if (node.op.signature().category < Category::Pooling)
        return;
    if (const Extent cost = node.op.multiplyAdds(graph.operands(node), *result.shape); cost.isNumber())
        fit.work += static_cast<double>(cost.number());
    for (size_t i = 1; declared.size() == result.rank() && i < declared.size(); ++i) {
        if (!declared[i].isNumber())
            fit.fewestSteps = std::min(fit.fewestSteps, (*result.shape)[i].number());
    }
}

} // namespace

InputSpace::InputSpace(Graph graph, std::vector<Input> inputs) : graph_(std::move(graph)), inputs_(std::move(inputs))
{
    for (Input& input : inputs_) {
        for (size_t i = 0; i < input.shape.size(); ++i) {
            if (!input.shape[i].isKnown())
                input.shape[i] = Extent::symbol(fmt::format("{}[{}]", static_cast<uint32_t>(input.id), i));
        }
    }
    // An image and its mask share their extents, and it is the image that tells their kind.
    std::vector<Input> sorted = inputs_;
    std::ranges::stable_partition(sorted, [](const Input& input) { return input.role.isContinuous(); });
    for (const Input& input : sorted) {
        for (size_t i = 0; i < input.shape.size(); ++i) {
            std::set<std::string> names;
            input.shape[i].collectSymbols(names);
            for (const std::string& name : names) {
                if (std::ranges::count(open_, name, &OpenExtent::symbol) == 0)
                    open_.push_back(
                        {name, kindOfAxis(input, i, firstWith(InputRole::Kind::Indices) != nullptr), input.id});
            }
        }
    }
}

const InputSpace::Input* InputSpace::firstWith(InputRole::Kind role) const
{
    const auto found = std::ranges::find(inputs_, role, [](const Input& input) { return input.role.kind; });
    return found == inputs_.end() ? nullptr : &*found;
}

SymbolValues InputSpace::extentsOf(const Values& values) const
{
    SymbolValues extents;
    for (const Input& input : inputs_) {
        const auto found = values.find(input.id);
        for (size_t i = 0; found != values.end() && i < std::min(input.shape.size(), found->second.rank()); ++i) {
            if (const auto name = input.shape[i].symbolName())
                extents.try_emplace(*name, found->second.dims()[i]);
        }
    }
    return extents;
}

Dims InputSpace::dimsOf(const Input& input, const SymbolValues& extents)
{
    Dims dims;
    for (const Extent& extent : input.shape) {
        const Extent chosen = extent.substituted(extents);
        dims.push_back(chosen.isNumber() ? std::max<int64_t>(chosen.number(), 0) : 1);
    }
    return dims;
}

InputSpace::Fit InputSpace::fitOf(const SymbolValues& extents, const Values& given) const
{
    Graph graph = graph_;
    for (const Input& input : inputs_) {
        const auto found = given.find(input.id);
        graph.setInfo(input.id, {graph.info(input.id).type,
                                 toShape(found != given.end() ? found->second.dims() : dimsOf(input, extents))});
    }
    Fit fit;
    for (const NodeId id : nodesNeededFor(graph, outputVariables(graph.body()))) {
        const Node& node = graph_.node(id);
        if (node.problem || node.op.is<SourceOperator>() || !node.bodies.empty())
            continue;
        std::shared_ptr<const Problem> problem;
        const TensorInfos results = inferOrExplain(node.op, graph.operands(node), problem);
        try {
            if (!problem && node.output() != VariableId::None)
                addCost(graph, node, results.front(), fit);
        } catch (const Diagnostic&) {
            fit.work = HUGE_VAL; // The counts overflow.
        }
        fit.isWhole = (!problem || problem->kind != Problem::Kind::Invalid) && fit.fewestSteps > 0;
        if (!fit.isWhole)
            break;
        ++fit.nodes;
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (node.outputs[i] != VariableId::None)
                graph.setInfo(node.outputs[i], results[i]);
        }
    }
    return fit;
}

/// A mask with a length of its own spans the tokens and the cache before them. Some exporters index such a mask, and
/// then no shape rule tells.
void InputSpace::spanCaches(SymbolValues& extents, const SymbolValues& pinned) const
{
    const auto lengthOf = [&](InputRole::Kind role) {
        const Input* input = firstWith(role);
        return std::ranges::find_if(open_, [&](const OpenExtent& open) {
            return input != nullptr && open.input == input->id && open.kind == OpenExtent::Tokens;
        });
    };
    const auto total = lengthOf(InputRole::Kind::Mask);
    const auto tokens = lengthOf(InputRole::Kind::Indices);
    const auto past = lengthOf(InputRole::Kind::Reals);
    if (total != open_.end() && tokens != open_.end() && past != open_.end() && !pinned.contains(total->symbol))
        extents[total->symbol] = extents[tokens->symbol] + extents[past->symbol];
}

/// The likeliest first: one extent as another or as a sum of two, and then all extents of a kind at another size.
std::vector<SymbolValues> InputSpace::alternativesTo(const SymbolValues& extents, const SymbolValues& pinned) const
{
    std::vector<SymbolValues> alternatives;
    const auto offer = [&](int64_t size, const std::function<bool(const OpenExtent&)>& changes) {
        SymbolValues changed = extents;
        for (const OpenExtent& open : open_) {
            if (changes(open) && !pinned.contains(open.symbol))
                changed[open.symbol] = size;
        }
        if (changed != extents && std::ranges::count(alternatives, changed) == 0)
            alternatives.push_back(std::move(changed));
    };
    for (const OpenExtent& open : open_) {
        std::multiset<int64_t> others;
        for (const OpenExtent& other : open_) {
            if (other.kind == open.kind && &other != &open && others.count(extents.at(other.symbol)) < 2)
                others.insert(extents.at(other.symbol));
        }
        const auto isThis = [&](const OpenExtent& other) { return &other == &open; };
        for (auto first = others.begin(); first != others.end(); ++first) {
            offer(*first, isThis);
            for (auto second = std::next(first); open.kind == OpenExtent::Tokens && second != others.end(); ++second)
                offer(*first + *second, isThis);
        }
    }
    for (const int64_t size : {224, 32, 128, 256, 512, 16, 8, 4, 2, 1024, 4096, 16000}) {
        for (const OpenExtent::Kind kind : {OpenExtent::Image, OpenExtent::Signal, OpenExtent::Tokens}) {
            if (size <= 512 || kind == OpenExtent::Signal)
                offer(size, [&](const OpenExtent& open) { return open.kind == kind; });
        }
    }
    for (const OpenExtent& open : open_) {
        for (const int64_t size : open.kind == OpenExtent::Batch ? Dims{1, 2} : Dims{1, 3})
            offer(size, [&](const OpenExtent& other) { return &other == &open; });
    }
    return alternatives;
}

SymbolValues InputSpace::fitted(SymbolValues wanted, const Values& given) const
{
    const SymbolValues pinned = extentsOf(given);
    for (const auto& [symbol, size] : pinned)
        wanted[symbol] = size;
    if (pinned.size() == open_.size())
        return wanted;
    spanCaches(wanted, pinned);
    SymbolValues best = wanted;
    Fit bestFit = fitOf(best, given);
    int triesLeft = 120;
    for (bool hasGained = true; hasGained && !bestFit.isWhole;) {
        hasGained = false;
        for (const SymbolValues& extents : alternativesTo(best, pinned)) {
            if (bestFit.isWhole || --triesLeft < 0)
                break;
            if (const Fit fit = fitOf(extents, given); fit.isWhole || fit.nodes > bestFit.nodes) {
                best = extents;
                bestFit = fit;
                hasGained = true;
            }
        }
    }
    return bestFit.isWhole ? best : wanted;
}

SymbolValues InputSpace::extentsNear(const Sizes& sizes, const Values& given) const
{
    constexpr int64_t fewFrames = 3;
    const auto extentsFor = [&](int64_t signal) {
        SymbolValues extents = extentsOf(given);
        for (const OpenExtent& open : open_)
            extents.try_emplace(open.symbol, open.kind == OpenExtent::Signal ? signal : sizes[open.kind]);
        return extents;
    };
    const int64_t usual = sizes[OpenExtent::Signal];
    if (std::ranges::count(open_, OpenExtent::Signal, &OpenExtent::kind) == 1 && extentsFor(1) != extentsFor(2)) {
        for (int64_t samples = usual - usual % 2; samples > 0 && samples <= 65536; samples *= 4) {
            if (const Fit fit = fitOf(extentsFor(samples + usual % 2), given);
                fit.isWhole && fit.fewestSteps >= fewFrames)
                return extentsFor(samples + usual % 2);
        }
    }
    return fitted(extentsFor(usual), given);
}

int64_t InputSpace::stepsFor(const Input& input, const SymbolValues& extents) const
{
    if (input.role.kind == InputRole::Kind::Positions) {
        const Input* mask = firstWith(InputRole::Kind::Mask);
        return mask == nullptr ? 0
                               : std::max<int64_t>(dimsOf(*mask, extents).back() - dimsOf(input, extents).back(), 0);
    }
    const auto open = std::ranges::find_if(open_, [](const OpenExtent& one) { return one.kind != OpenExtent::Batch; });
    if (open != open_.end())
        return extents.at(open->symbol);
    const auto sequences = std::ranges::find_if(inputs_, [](const Input& other) { return other.shape.size() >= 2; });
    return sequences == inputs_.end() ? 1 : dimsOf(*sequences, extents)[sequences->batchAxis == 1 ? 0 : 1];
}

Values InputSpace::completed(Values given, const SymbolValues& extents, Draw draw) const
{
    for (const Input& input : inputs_) {
        ++draw.seed;
        const ElementType type = graph_.info(input.id).type;
        if (!given.contains(input.id))
            given[input.id] = inventedTensor(input.role, type == ElementType::Unknown ? ElementType::Float32 : type,
                                             dimsOf(input, extents), draw, stepsFor(input, extents));
    }
    return given;
}

} // namespace axiscope
