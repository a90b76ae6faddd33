#include "core/formats/tensorflow/read/forward_pass.h"

#include "core/formats/tensorflow/read/frames.h"
#include "core/formats/tensorflow/read/node_facts.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

using Readers = std::vector<std::vector<int>>;

bool givesData(const proto::NodeDef& node)
{
    return isPlaceholder(node.op()) || node.op().starts_with("IteratorGetNext") ||
           node.op().starts_with("QueueDequeue");
}

/// `tf.gradients` puts its nodes into a scope of its own.
bool isGradient(const proto::NodeDef& node)
{
    std::vector<std::string> scopes = split(node.name(), '/');
    scopes.resize(std::max<size_t>(scopes.size(), 1) - 1);
    return std::ranges::any_of(scopes, [](const std::string& scope) {
        return scope.substr(0, scope.find_last_not_of("_0123456789") + 1) == "gradients";
    });
}

/// Libraries leave many such nodes unread, and their inputs are results all the same.
bool onlyObserves(const proto::NodeDef& node)
{
    return isOneOf(node.op(), {"Assert", "Rank", "Shape", "ShapeN", "Size"}) ||
           node.op().find("Summary") != std::string::npos;
}

/// The nodes for which `starts` holds and all that follow from them, through nodes that are not `barred`.
std::vector<bool> reached(const NodeTable& table, const Readers& readers, bool (*starts)(const proto::NodeDef&),
                          const std::vector<bool>& barred)
{
    std::vector<bool> found(readers.size());
    std::vector<int> pending;
    for (int i = 0; i < table.size(); ++i) {
        if (starts(table.node(i)))
            pending.push_back(i);
    }
    while (!pending.empty()) {
        const int index = pending.back();
        pending.pop_back();
        if (!found[index] && !barred[index])
            pending.insert(pending.end(), readers[index].begin(), readers[index].end());
        found[index] = !barred[index];
    }
    return found;
}

} // namespace

std::vector<std::string> endsOfForwardPass(const NodeTable& table)
{
    const Readers readers = table.followers(false);
    std::vector<bool> barred = reached(table, readers, isGradient, std::vector<bool>(readers.size()));
    for (int i = 0; i < table.size(); ++i)
        barred[i] = barred[i] || onlyObserves(table.node(i));
    const std::vector<bool> isForward = reached(table, readers, givesData, barred);

    // An assignment counts as a reader, so that a moving average's new value is no result.
    std::vector<std::string> ends;
    const LoopFrames frames(table);
    for (int i = 0; i < table.size(); ++i) {
        const proto::NodeDef& node = table.node(i);
        // A condition leaves copies of its predicate that only control edges use.
        const int origin = std::max(table.origin({i, 0}).node, 0);
        const bool isResult = !givesData(table.node(origin)) && table.node(origin).op() != "Switch" &&
                              !changesVariable(node.op()) && statedOutputs(node) > 0 && node.op() != "Exit" &&
                              !frames.isInLoop(i);
        if (isForward[i] && isResult && std::ranges::none_of(readers[i], [&](int reader) { return isForward[reader]; }))
            ends.push_back(node.name());
    }
    return ends;
}

} // namespace axiscope::tensorflow_format
