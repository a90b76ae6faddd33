#include "core/compare/matching/short_name.h"

namespace axiscope::compare {

std::string shortName(const Graph& graph, const std::string& name)
{
    if (name.find(';') == std::string::npos)
        return name;
    std::ptrdiff_t shared = 0;
    graph.forEachNode([&](const Node& node) {
        if (node.name != name)
            shared = std::max(shared, std::ranges::mismatch(name, node.name).in1 - name.begin());
    });
    const size_t end = name.find(';', static_cast<size_t>(shared));
    return end == std::string::npos || end + 1 == name.size() ? name : name.substr(0, end + 1) + "…";
}

} // namespace axiscope::compare
