#include "core/formats/torch/read/statement.h"

#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

/// "torch.ops.aten.add.Tensor" is "add", since the arguments tell overloads apart. Other namespaces stay, as in
/// "torchvision.nms", and so do Python's functions on sizes, such as "operator.add".
std::string typeOfTarget(std::string_view target)
{
    std::vector<std::string> parts = split(target.substr(target.starts_with("_operator.") ? 1 : 0), '.');
    if (parts.size() < 4 || parts[0] != "torch" || parts[1] != "ops")
        return join(parts, ".");
    return parts[2] == "aten" ? parts[3] : parts[2] + "." + parts[3];
}

} // namespace

const ProgramJson* declarationIn(const ProgramJson& graph, const std::string& name, const char* table)
{
    const auto all = graph.find(table);
    return all != graph.end() && all->contains(name) ? &all->at(name) : nullptr;
}

bool isComplexIn(const ProgramJson& graph, const std::string& name)
{
    const ProgramJson* meta = declarationIn(graph, name);
    const ElementType type = meta == nullptr ? ElementType::Unknown : typeOf(meta->at("dtype"));
    return partType(type) != type;
}

ProgramStatement::ProgramStatement(const ProgramJson& entry, const ProgramJson& owner)
    : graph(owner), type(typeOfTarget(textOf(entry.at("target"))))
{
    for (const ProgramJson& input : itemsOf(entry.at("inputs")))
        arguments.emplace_back(textOf(input.at("name")), AtenArgument(input.at("arg")));
    for (const ProgramJson& output : itemsOf(entry.at("outputs"))) {
        const std::vector<std::string> names = AtenArgument(output).names;
        results.insert(results.end(), names.begin(), names.end());
        // A None keeps the place of the later results.
        if (output.contains("as_none") && entry.at("outputs").size() > 1)
            results.emplace_back();
    }
}

const AtenArgument* ProgramStatement::find(std::string_view name) const
{
    const auto found = std::ranges::find(arguments, name, &std::pair<std::string, AtenArgument>::first);
    return found == arguments.end() || (found->second.names.empty() && !found->second.value) ? nullptr : &found->second;
}

bool ProgramStatement::holds(std::string_view name) const
{
    return find(name) != nullptr && find(name)->value != AttributeValue(int64_t{0});
}

std::string ProgramStatement::self() const
{
    return !arguments.empty() && arguments[0].second.names.size() == 1 ? arguments[0].second.names[0] : "";
}

} // namespace axiscope::torch_format
