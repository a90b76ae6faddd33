#include "core/formats/tensorflow/read/frames.h"

#include <deque>

namespace axiscope::tensorflow_format {

LoopFrames::LoopFrames(const NodeTable& table) : table_(table)
{
    std::map<int, std::vector<int>> exits;
    std::map<std::string, std::vector<int>> constants;
    const auto frameName = [&](int enter) { return attributeOf(table.node(enter), "frame_name").s(); };
    for (int i = 0; i < table.size(); ++i) {
        if (table.node(i).op() == "Exit")
            exits[table.input(i, 0).node].push_back(i);
        else if (table.node(i).op() == "Enter" && attributeOf(table.node(i), "is_constant").b())
            constants[frameName(i)].push_back(i);
    }
    for (int i = 0; i < table.size(); ++i) {
        if (table.node(i).op() != "Switch" || table.typeAt(table.input(i, 1)) != "LoopCond" ||
            table.typeAt(table.input(i, 0)) != "Merge")
            continue;
        const int merge = table.input(i, 0).node;
        const bool entersFirst = table.typeAt(table.input(merge, 0)) == "Enter";
        const TensorRef enter = table.input(merge, entersFirst ? 0 : 1);
        const TensorRef next = table.input(merge, entersFirst ? 1 : 0);
        if (table.typeAt(enter) != "Enter" || table.typeAt(next) != "NextIteration")
            continue;
        LoopFrame& frame = frames_[table.input(i, 1).node];
        if (frame.carried.empty())
            frame = {table.input(i, 1).node, {}, constants[frameName(enter.node)]};
        frame.carried.push_back({merge, i, table.input(enter.node, 0), table.input(next.node, 0), exits[i]});
        for (const int exit : exits[i])
            byExit_[exit] = &frame;
    }
    if (!frames_.empty())
        markInsides();
}

/// A node is inside a loop if a path from an Enter reaches it without passing an Exit.
void LoopFrames::markInsides()
{
    const std::vector<std::vector<int>> followers = table_.followers(true);
    std::vector<int> pending;
    for (int i = 0; i < table_.size(); ++i) {
        if (table_.node(i).op() == "Enter")
            pending.push_back(i);
    }
    const auto spread = [&] {
        while (!pending.empty()) {
            const int node = pending.back();
            pending.pop_back();
            if (endedBy(node) == nullptr && inside_.insert(node).second)
                std::ranges::copy(followers[node], std::back_inserter(pending));
        }
    };
    spread();
    // What follows an inner loop is still inside the outer one, and then the inner loop's own Exits are too.
    for (size_t known = 0; std::exchange(known, inside_.size()) < inside_.size();) {
        for (const auto& [condition, frame] : frames_) {
            if (std::ranges::none_of(frame.carried,
                                     [&](const LoopFrame::Carried& value) { return isInLoop(value.initial.node); }))
                continue;
            for (const LoopFrame::Carried& value : frame.carried) {
                for (const int exit : value.exits) {
                    if (inside_.insert(exit).second)
                        std::ranges::copy(followers[exit], std::back_inserter(pending));
                }
            }
        }
        spread();
    }
}

const LoopFrame* LoopFrames::endedBy(int node) const
{
    const auto found = byExit_.find(node);
    return found == byExit_.end() ? nullptr : found->second;
}

/// Everything in a branch comes from a Switch, if only by waiting for one. Inner conditions and loops are stepped over.
std::optional<TensorRef> LoopFrames::gateOf(TensorRef tensor) const
{
    std::set<int> seen;
    for (std::deque<TensorRef> pending{tensor}; !pending.empty(); pending.pop_front()) {
        const TensorRef next = pending.front();
        if (table_.typeAt(next) == "Switch")
            return next;
        if (next.node < 0 || !seen.insert(next.node).second)
            continue;
        if (const LoopFrame* loop = endedBy(next.node)) {
            pending.push_back(loop->carried.front().initial);
        } else if (table_.typeAt(next) != "Merge") {
            std::ranges::copy(table_.entry(next.node).inputs, std::back_inserter(pending));
            for (const int awaited : table_.entry(next.node).controls)
                pending.push_back({awaited, 0});
        } else if (const auto inner = gates_.find(next.node); inner != gates_.end()) {
            pending.push_back(table_.input(inner->second, 1));
        }
    }
    return std::nullopt;
}

std::optional<std::vector<TensorRef>> LoopFrames::branchesOf(int merge)
{
    std::vector<TensorRef> inputs = table_.entry(merge).inputs;
    if (inputs.size() != 2)
        return std::nullopt;
    const auto first = gateOf(inputs[0]);
    const auto second = gateOf(inputs[1]);
    if (!first || !second || first->output + second->output != 1 ||
        table_.origin(table_.input(first->node, 1)) != table_.origin(table_.input(second->node, 1)))
        return std::nullopt;
    gates_[merge] = first->node;
    if (first->output == 1)
        std::swap(inputs[0], inputs[1]);
    inputs.push_back(table_.input(first->node, 1));
    return inputs;
}

} // namespace axiscope::tensorflow_format
