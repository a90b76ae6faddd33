#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

namespace axiscope {

/// Counts the nodes that expanding a function would make, without making them: forty functions that each call the next
/// twice fit in a small file, and in no computer's memory.
template <class Function>
class CallTree {
public:
    struct Contents {
        size_t nodes = 0;
        std::vector<const Function*> callees;
    };

    /// Like the readers, it expands no recursive call, and none deeper than `deepest`.
    CallTree(std::function<Contents(const Function&)> contentsOf, size_t deepest)
        : contentsOf_(std::move(contentsOf)), deepest_(deepest)
    {
    }

    /// Stops counting soon after `most`.
    size_t count(const Function& function, size_t most)
    {
        if (calling_.size() == deepest_ || std::ranges::find(calling_, &function) != calling_.end())
            return 0;
        const auto [entry, isNew] = known_.try_emplace(&function);
        if (isNew)
            entry->second = contentsOf_(function);
        size_t nodes = entry->second.nodes;
        calling_.push_back(&function);
        for (const Function* callee : entry->second.callees)
            nodes += nodes <= most ? count(*callee, most - nodes) : 0;
        calling_.pop_back();
        return nodes;
    }

private:
    std::function<Contents(const Function&)> contentsOf_;
    size_t deepest_;
    std::map<const Function*, Contents> known_;
    std::vector<const Function*> calling_;
};

} // namespace axiscope
