#include "app/cli/reports.h"

#include "core/diagram/diagram.h"
#include "core/ir/sequence_info.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace axiscope::cli {
namespace {

void print(const Json& value)
{
    fmt::print("{}\n", value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

Json toJson(const Extent& extent)
{
    if (extent.shown().isNumber())
        return extent.number();
    return extent.isKnown() ? Json(extent.symbolName().value_or(extent.toString())) : Json();
}

Json toJson(const MaybeShape& shape)
{
    Json extents = shape ? Json::array() : Json();
    for (const Extent& extent : shape.value_or(Shape()))
        extents.push_back(toJson(extent));
    return extents;
}

Json toJson(const ModelSnapshot& snapshot, VariableId id, const std::string& name)
{
    const TensorInfo& info = snapshot.graph().info(id);
    Json order = info.shape ? Json::array() : Json();
    const Order names = snapshot.axes().of(id);
    for (size_t i = 0; i < info.rank().value_or(0); ++i)
        order.push_back(i < names.size() && !names[i].empty() ? Json(names[i]) : Json());
    Json variable{{"name", name}, {"type", nameOf(info.type)}, {"shape", toJson(info.shape)}, {"order", order}};
    if (info.items)
        variable["items"] = {{"count", toJson(info.items->length)},
                             {"type", nameOf(info.items->common.type)},
                             {"shape", toJson(info.items->common.shape)}};
    return variable;
}

Json findingsToJson(const Analysis& analysis)
{
    Json list = Json::array();
    for (const Finding& finding : analysis.findings) {
        const Node* node = analysis.source.find(finding.node);
        list.push_back({{"rank", Finding::rankNames[static_cast<size_t>(finding.rank)]},
                        {"kind", finding.kind},
                        {"node", node == nullptr ? Json() : Json(node->name.empty() ? labelOf(*node) : node->name)},
                        {"message", finding.message}});
    }
    return list;
}

void printInfoAsJson(const ModelSnapshot& snapshot, const Cost& cost)
{
    const Graph& graph = snapshot.graph();
    Json inputs = Json::array();
    Json outputs = Json::array();
    Json variables = Json::array();
    for (const VariableId input : graph.body().inputs)
        inputs.push_back(toJson(snapshot, input, graph.variable(input).name));
    for (const Body::Output& output : graph.body().outputs)
        outputs.push_back(toJson(snapshot, output.variable, output.name));
    graph.forEachVariable([&](const Variable& variable) {
        if (variable.body != BodyId::Main || (variable.isConstant && !graph.isUsed(variable.id)))
            return;
        variables.push_back(toJson(snapshot, variable.id, variable.name));
        variables.back()["constant"] = snapshot.weight(variable.id) != nullptr;
    });
    print({{"format", snapshot.analysis().model->format.name},
           {"nodes", graph.nodesOf().size()},
           {"unsupported", unsupportedOperators(snapshot.analysis())},
           {"inputs", std::move(inputs)},
           {"outputs", std::move(outputs)},
           {"variables", std::move(variables)},
           {"parameters", cost.parameters},
           {"parameter_bytes", cost.parameterBytes},
           {"multiply_adds", toJson(cost.multiplyAdds)},
           {"findings", findingsToJson(snapshot.analysis())}});
}

} // namespace

void printInfo(const ModelSnapshot& snapshot, bool json)
{
    const Cost cost = snapshot.totalCost();
    if (json)
        return printInfoAsJson(snapshot, cost);
    const Graph& graph = snapshot.graph();
    const auto row = [](std::string_view key, const std::string& value) {
        fmt::print("{:<15}{}\n", printable(key) + " ", printable(value));
    };
    for (const auto& [key, value] : snapshot.analysis().model->properties)
        row(key, value.substr(0, value.find('\n')));
    row("Nodes", withThousands(std::ssize(graph.nodesOf())));
    row("Parameters", withThousands(cost.parameters));
    row("Multiply-adds", spellAmount(cost.multiplyAdds));
    for (const VariableId input : graph.body().inputs)
        row("Input", graph.variable(input).name + ": " + shapeLabelOf(snapshot, input).toString());
    for (const Body::Output& output : graph.body().outputs)
        row("Output", output.name + ": " + shapeLabelOf(snapshot, output.variable).toString());
    if (!snapshot.analysis().findings.empty())
        printFindings(snapshot.analysis(), false);
}

void printFindings(const Analysis& analysis, bool json)
{
    if (json)
        return print({{"findings", findingsToJson(analysis)}});
    for (const Finding& finding : analysis.findings) {
        const Node* node = analysis.source.find(finding.node);
        fmt::print("{}: {}{}\n", Finding::rankNames[static_cast<size_t>(finding.rank)],
                   node == nullptr ? "" : placeOf(*node) + ": ", printable(finding.message));
    }
    if (analysis.findings.empty())
        fmt::print("Nothing to report.\n");
}

void printPasses(const Toolbox& toolbox, bool json)
{
    Json list = Json::array();
    const auto section = [&](const std::string& heading, const std::vector<Pass>& passes, bool isDefault) {
        if (!json)
            fmt::print("{}{}\n", list.empty() ? "" : "\n", heading);
        for (const Pass& pass : passes) {
            list.push_back({{"name", pass.name}, {"description", pass.description}, {"default", isDefault}});
            if (!json)
                fmt::print("  {:<22}{}\n", pass.name, pass.description);
        }
    };
    std::vector<Pass> lowering = toolbox.loweringPasses(std::string_view());
    for (const auto& [format, passes] : toolbox.preparations)
        lowering.insert(lowering.end() - 1, passes.begin(), passes.end());
    section("Always first, and listed step by step when named:", lowering, true);
    section("By default, in this sequence:", toolbox.passes, true);
    section("Only when named, as in --passes default,channels-first:", toolbox.optionalPasses, false);
    if (json)
        print({{"passes", std::move(list)}});
}

void printSteps(const History& history, const std::vector<StepCheck>& checks, bool json)
{
    Json steps = Json::array();
    for (size_t i = 0; i < history.steps().size(); ++i) {
        const Step& step = history.steps()[i];
        const StepCheck check = i < checks.size() ? checks[i] : StepCheck();
        const std::string& pass = history.passes()[step.pass].name;
        if (!json) {
            const std::string verdict = check.largestDifference
                                            ? fmt::format(" Largest difference {:.2g}{}.", *check.largestDifference,
                                                          check.changesResults ? ": RESULTS CHANGE" : "")
                                            : (check.obstacle.empty() ? "" : " Not checked: " + check.obstacle);
            fmt::print("{}: {}: {}{}\n", pass, join(step.subjects, " + "), step.reason, verdict);
            continue;
        }
        // JSON has no infinity.
        const Json difference = check.largestDifference
                                    ? Json(std::min(*check.largestDifference, std::numeric_limits<double>::max()))
                                    : Json();
        steps.push_back({{"pass", pass},
                         {"reason", step.reason},
                         {"nodes", step.subjects},
                         {"largest_difference", difference},
                         {"nodes_after", step.nodeCount}});
        if (!check.obstacle.empty())
            steps.back()["not_checked"] = check.obstacle;
    }
    if (json)
        print({{"steps", std::move(steps)}});
    else
        fmt::print("{}; {} before, {} after.\n", counted(history.steps().size(), "rewrite"),
                   counted(history.start().nodeCount(), "node"), history.result().nodeCount());
}

void printTensors(const std::vector<WrittenTensor>& outputs, const std::vector<WrittenTensor>& variables, bool json)
{
    Json report;
    for (const auto& [key, tensors] : {std::pair("outputs", &outputs), {"variables", &variables}}) {
        report[key] = Json::array();
        for (const WrittenTensor& tensor : *tensors) {
            report[key].push_back({{"name", tensor.name},
                                   {"file", utf8(tensor.path)},
                                   {"type", nameOf(tensor.values.type())},
                                   {"shape", tensor.values.dims()}});
            if (!json)
                fmt::print("{}: {}, {} {}\n", utf8(tensor.path), printable(tensor.name), nameOf(tensor.values.type()),
                           toString(tensor.values.dims()));
        }
    }
    if (json)
        print(report);
}

void printWritten(const Path& path, const std::vector<std::string>& notices, bool json)
{
    for (const std::string& notice : notices)
        fmt::print(stderr, "{}\n", notice);
    if (json)
        print({{"written", utf8(path)}, {"notices", notices}});
}

void printEdited(const Path& path, const std::vector<std::string>& notices, const EditEffect& effect,
                 const Analysis& edited, bool json)
{
    printWritten(path, notices, false);
    if (!json)
        return fmt::print("{}\n", join(describe(effect, edited), "\n"));
    const auto extentsOf = [](const MaybeShape& shape) {
        Json extents = shape ? Json::array() : Json();
        for (const Extent& extent : shape.value_or(Shape()))
            extents.push_back(toJson(extent));
        return extents;
    };
    Json outputs = Json::array();
    for (const OutputEffect& output : effect.outputs)
        outputs.push_back(
            {{"name", output.name},
             {"shape_before", extentsOf(output.before)},
             {"shape", extentsOf(output.after)},
             {"largest_difference", output.largestDifference ? Json(*output.largestDifference) : Json()}});
    Json broken = Json::array();
    for (const NodeId id : effect.broken)
        broken.push_back(labelOf(edited.source.node(id)));
    print({{"written", utf8(path)}, {"notices", notices}, {"outputs", outputs}, {"broken", broken}});
}

} // namespace axiscope::cli
