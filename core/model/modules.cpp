#include "core/model/modules.h"

#include "core/support/text.h"

namespace axiscope {
namespace {

/// The TorchScript exporter writes the module "layer1.0.conv1" as "/layer1/layer1.0/conv1/Conv".
std::string moduleInName(const std::string& name)
{
    std::vector<std::string> parts = split(name, '/');
    if (!name.starts_with('/') || parts.size() < 3)
        return {};
    std::vector<std::string> path;
    for (const std::string& part : std::span(parts).subspan(1, parts.size() - 2)) {
        if (!path.empty() && part.starts_with(path.back() + "."))
            path.pop_back();
        path.push_back(part);
    }
    return join(path, ".");
}

} // namespace

std::string modulePathOf(const Model& model, const Node& node)
{
    const std::string name = moduleInName(node.name);
    const auto recorded = model.modules.find(node.id);
    return name.empty() && recorded != model.modules.end()
               ? moduleInName("/" + join(recorded->second, "/", std::mem_fn(&ModuleName::name)) + "/")
               : name;
}

} // namespace axiscope
