#include "core/compare/advice.h"

#include "core/compare/sliding.h"
#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// What a framework calls things. An empty word means that it has no such setting.
struct Words {
    std::string_view title;
    std::string_view part;
    std::string_view stride;
    std::string_view dilation;
    std::string_view size;
    std::string_view roundsUp;
    std::string_view countsPadding;
    std::string_view epsilon;
    std::string_view slope;
    /// With a place for the permutation.
    std::string_view transposition;
};

constexpr Words pyTorch{"PyTorch",           "module", "stride",         "dilation",     "kernel_size", "ceil_mode",
                        "count_include_pad", "eps",    "negative_slope", "x.permute({})"};
constexpr Words keras{"Keras", "layer", "strides", "dilation_rate",  "pool_size",
                      "",      "",      "epsilon", "negative_slope", "keras.ops.transpose(x, ({}))"};
constexpr Words tensorFlow{"TensorFlow", "node", "strides",          "dilations", "ksize",
                           "",           "",     "variance_epsilon", "alpha",     "tf.transpose(x, [{}])"};
constexpr Words chainer{"Chainer",   "function", "stride", "dilate", "ksize",
                        "cover_all", "",         "eps",    "slope",  "F.transpose(x, ({}))"};

const Words* frameworkOf(const Model& model)
{
    std::string maker = model.format;
    for (const auto& [key, value] : model.properties)
        maker += key == "Producer" && model.format == "onnx" ? " " + lowercase(value) : "";
    for (const auto& [word, words] : {std::pair("torch", &pyTorch),
                                      {"keras", &keras},
                                      {"tf2onnx", &tensorFlow},
                                      {"tensorflow", &tensorFlow},
                                      {"chainer", &chainer}}) {
        if (maker.find(word) != std::string::npos)
            return words;
    }
    return nullptr;
}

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

std::string moduleOf(const Model& model, const Node& node, const Words& words)
{
    if (&words != &pyTorch)
        return fmt::format("the {} {}", words.part, quote(labelOf(node)));
    std::string name = moduleInName(node.name);
    std::string type;
    if (const auto found = model.modules.find(node.id); found != model.modules.end() && !found->second.empty()) {
        type = found->second.back().type;
        if (name.empty())
            name = moduleInName("/" + join(found->second, "/", std::mem_fn(&ModuleName::name)) + "/");
    }
    if (name.empty())
        return "the code behind " + quote(labelOf(node));
    return "the module " + printable(name) + (type.empty() ? "" : " (" + printable(type) + ")");
}

std::string paddingInPyTorch(const PlacedWindow& placed, const Padding& padding, bool isMaximum)
{
    if (placed.transposed) {
        Dims extra;
        std::ranges::transform(padding.before, padding.after, std::back_inserter(extra), std::minus());
        if (std::ranges::min(extra) >= 0)
            return fmt::format("use padding={} and output_padding={}", tupleOf(padding.before), tupleOf(extra));
        return fmt::format("use padding=0 and output_padding=0, and crop the result by {}",
                           padding.describeAmounts(placed.names));
    }
    const bool isOwn = isMaximum ? padding.border == Border::Ignore : padding.border <= Border::Ignore;
    if (padding.before == padding.after && (isOwn || padding.isNone()))
        return fmt::format("use padding={}, and no F.pad before it", tupleOf(padding.before));
    Dims amounts;
    for (size_t axis = padding.before.size(); axis-- > 0;)
        amounts.insert(amounts.end(), {padding.before[axis], padding.after[axis]});
    constexpr auto modes = std::to_array<std::string_view>(
        {"", ", value=-math.inf", ", mode=\"replicate\"", ", mode=\"reflect\"", "", ", mode=\"circular\""});
    if (padding.border == Border::Symmetric || (padding.border == Border::Ignore && !isMaximum))
        return fmt::format("pad by {} with {}, which needs code of your own", padding.describeAmounts(placed.names),
                           padding.describeBorder());
    return fmt::format("use padding=0, on F.pad(x, ({}){})", join(amounts, ", "),
                       modes[static_cast<size_t>(padding.border)]);
}

std::string paddingAdvice(const PlacedWindow& placed, const Words& words, bool isMaximum)
{
    Padding padding{{}, {}, placed.window.border};
    for (const auto& axis : placed.resolved) {
        if (!axis)
            return {};
        padding.before.push_back(axis->before);
        padding.after.push_back(axis->after + (words.roundsUp.empty() ? axis->overhang : 0));
    }
    const bool dependsOnSize = isSame(placed.window.rule) && !placed.transposed &&
                               std::ranges::max(placed.window.each(&WindowAxis::stride)) > 1;
    const std::string caveat =
        dependsOnSize
            ? fmt::format(" (SAME comes to that for {}; other sizes may need other amounts)", toString(placed.input))
            : "";
    if (&words == &pyTorch)
        return paddingInPyTorch(placed, padding, isMaximum) + caveat;
    if (&words != &chainer && (placed.window.rule == PaddingRule::SameUpper || padding.isNone())) {
        const std::string rule = padding.isNone() ? "VALID" : "SAME";
        return fmt::format("use padding=\"{}\", and no padding before it", &words == &keras ? lowercase(rule) : rule);
    }
    if (&words == &chainer && padding.before == padding.after)
        return fmt::format("use pad={}", tupleOf(padding.before));
    return fmt::format("use no padding of its own, and pad its input by {} with {}",
                       padding.describeAmounts(placed.names),
                       padding.border == Border::Ignore && isMaximum ? "minus infinity" : padding.describeBorder());
}

std::string settingAdvice(const Recipe& before, const Recipe& after, const Words& words)
{
    const std::map<std::string, std::string_view> names{
        {"stride", words.stride},
        {"dilation", words.dilation},
        {"size", words.size},
        {"epsilon", words.epsilon},
        {"alpha", after.op.name() == "leaky_relu" ? words.slope : "alpha"},
        {"axis", &words == &pyTorch ? "dim" : "axis"}};
    const Attributes present = before.op.attributes();
    std::vector<std::string> settings;
    for (const Attribute& attribute : after.op.attributes()) {
        if (std::ranges::count(present, attribute) > 0)
            continue;
        const auto* list = std::get_if<Dims>(&attribute.value);
        const std::string shown = list == nullptr ? displayAttribute(attribute.value)
                                  : list->empty() ? "1"
                                                  : tupleOf(*list);
        const auto isOn = [&](std::string_view off) {
            return attribute.value == AttributeValue(std::string(off)) ? "False" : "True";
        };
        if (const auto name = names.find(attribute.name); name != names.end())
            settings.push_back(fmt::format("{}={}", name->second, shown));
        else if (attribute.name == "rounding" && !words.roundsUp.empty())
            settings.push_back(fmt::format("{}={}", words.roundsUp, isOn("floor")));
        else if (attribute.name == "border" && after.op.is<ops::Pool>() && !words.countsPadding.empty())
            settings.push_back(fmt::format("{}={}", words.countsPadding, isOn("ignore")));
        else if (attribute.name == "coordinates" && &words == &pyTorch &&
                 attribute.value != AttributeValue(std::string("asymmetric")))
            settings.push_back(
                fmt::format("align_corners={}",
                            attribute.value == AttributeValue(std::string("align_corners")) ? "True" : "False"));
        else if (attribute.name == "before" || attribute.name == "after")
            return {};
    }
    return settings.empty() ? "" : "use " + join(settings, " and ");
}

std::string transpositionAdvice(const Recipe& recipe, const Words& words)
{
    const auto spell = [&](const Operator& op) {
        return fmt::format(fmt::runtime(words.transposition), join(op.as<ops::Transpose>()->from, ", "));
    };
    if (recipe.op.is<ops::Transpose>())
        return "use " + spell(recipe.op);
    for (const Recipe::Operand& operand : recipe.operands) {
        if (!operand.steps.empty() && operand.steps.back().op.is<ops::Transpose>())
            return "give it " + spell(operand.steps.back().op) + " in place of x";
    }
    return {};
}

/// `node` is a window, or a Pad before one.
bool padsMaximum(const Subject& b, NodeId id)
{
    const Node* node = &b.graph().node(id);
    while ((node->op.is<ops::Pad>() || isLayout(node->op)) && !b.graph().readers(node->output()).empty())
        node = &b.graph().node(b.graph().readers(node->output()).front());
    return isMaxPool(node->op);
}

} // namespace

std::string adviceFor(const Fault& fault, const Subject& b)
{
    const Model& model = *b.analysis().model;
    const Words* words = frameworkOf(model);
    const Difference& difference = fault.difference;
    if (words == nullptr || fault.after.empty())
        return {};
    const auto changed = fault.after.contains(fault.node) ? fault.after.find(fault.node) : fault.after.begin();
    std::string action;
    if (difference.cause == Cause::AxisOrder)
        action = transpositionAdvice(changed->second, *words);
    else if (difference.cause > Cause::PaddingValue &&
             changed->second.op.name() == fault.before.at(changed->first).op.name())
        action = settingAdvice(fault.before.at(changed->first), changed->second, *words);
    if (action.empty() && difference.windowA)
        action = paddingAdvice(*difference.windowA, *words, padsMaximum(b, fault.node));
    if (action.empty() && difference.cause == Cause::Weights)
        action = &pyTorch == words ? "load the weights again: a Keras or TensorFlow kernel needs kernel.transpose(3, "
                                     "2, 0, 1), and a dense layer's kernel.T"
                                   : "load the weights again: a PyTorch kernel needs weight.permute(2, 3, 1, 0), and a "
                                     "dense layer's weight.T";
    if (action.empty())
        action =
            lowercase(difference.proposal.substr(0, 1)) + difference.proposal.substr(1, difference.proposal.size() - 2);
    return fmt::format("In {}, at {}: {}.", words->title,
                       moduleOf(model, b.analysis().source.node(difference.nodeB), *words), action);
}

} // namespace axiscope::compare
