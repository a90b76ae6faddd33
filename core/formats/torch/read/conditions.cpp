#include "core/formats/torch/read/conditions.h"

#include "core/formats/torch/read/sizes.h"
#include "core/formats/torch/torch.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

/// A guard's `L['inputs'][0].size()[2]` becomes `inputs_0.shape[2]`, with the name that the graph has for that input.
std::string withInputsNamed(std::string_view guard)
{
    constexpr std::string_view call = ".size()";
    std::string text;
    for (size_t start = 0, end = 0; (end = guard.find(call, start = guard.find("L["))) != std::string_view::npos;) {
        std::string name = lowercase(guard.substr(start + 2, end - start - 2));
        std::erase_if(name, [](char c) { return c == '\'' || c == ']'; });
        std::ranges::replace_if(name, [](char c) { return c == '[' || c == '.'; }, '_');
        text += fmt::format("{}{}.shape", guard.substr(0, start), name);
        guard.remove_prefix(end + call.size());
    }
    return text += guard;
}

} // namespace

void addConditions(const ProgramJson& program, int64_t opset, Model& model)
{
    Graph& graph = model.graph;
    SourceOperator op{std::string(dialectName), "_guards", opset};
    Node node{NodeId::None, BodyId::Main, "guards"};
    std::map<std::string, Extent, std::less<>> extents;
    std::map<std::string, std::string> firstPlaces;
    for (const VariableId id : graph.body().inputs) {
        const Variable& input = graph.variable(id);
        for (size_t axis = 0; axis < input.info.rank().value_or(0); ++axis) {
            const std::string place = fmt::format("{}.shape[{}]", input.name, axis);
            firstPlaces.try_emplace((extents[place] = (*input.info.shape)[axis]).toString(), place);
        }
        if (input.info.shape && !input.info.dims()) {
            node.inputs.push_back(id);
            op.inputs.push_back({input.name});
        }
    }

    std::vector<std::string> conditions;
    for (const auto& [formula, range] : program.at("range_constraints").get_ref<const ProgramJson::object_t&>()) {
        const Extent size = evaluated(formula, [](std::string_view word) { return Extent::symbol(std::string(word)); });
        if (!size.isKnown() || !firstPlaces.contains(size.toString()))
            continue;
        const std::string& place = firstPlaces.at(size.toString());
        // PyTorch traces with sizes from 2 on, but lets a program run on 0 and 1 too.
        const int64_t least = range.at("min_val").is_null() ? 0 : integerOf(range.at("min_val"));
        std::string shown = fmt::format("{}, from {}", place, least);
        if (least > 2)
            conditions.push_back(fmt::format("{} >= {}", place, least));
        if (!range.at("max_val").is_null()) {
            conditions.push_back(fmt::format("{} <= {}", place, integerOf(range.at("max_val"))));
            shown += fmt::format(" to {}", integerOf(range.at("max_val")));
        }
        model.properties.emplace_back(size.toString(), shown);
    }
    const auto lookUp = [&](std::string_view word) {
        return extents.contains(word) ? extents.find(word)->second : Extent();
    };
    for (size_t i = 0; program.contains("guards_code") && i < itemsOf(program.at("guards_code")).size(); ++i) {
        const std::string guard = withInputsNamed(textOf(program.at("guards_code").at(i)));
        // Many guards only say that PyTorch may count elements in 32 bits.
        if (!guard.ends_with(" 2147483647") && evaluated(guard, lookUp) != 1)
            conditions.push_back(guard);
    }
    if (conditions.empty() || node.inputs.empty())
        return;

    constexpr size_t mostListed = 4;
    const size_t listed = std::min(conditions.size(), mostListed);
    node.id = graph.newNodeId();
    model.findings.push_back(
        {Finding::Rank::Note, "size-conditions", node.id,
         fmt::format("The program holds only for inputs with {}{}. At other sizes PyTorch refuses it, and its results "
                     "may not be the model's.",
                     join(std::span(conditions).first(listed), ", ", printable),
                     listed < conditions.size() ? " and " + counted(conditions.size() - listed, "more condition")
                                                : "")});
    op.values = {{"conditions", std::move(conditions)}};
    node.origin = {node.id};
    node.op = std::move(op);
    graph.put(std::move(node));
}

} // namespace axiscope::torch_format
