#include "core/compare/repair/advice.h"

#include "core/compare/repair/window_advice.h"
#include "core/model/modules.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/resize.h"
#include "core/ops/unary.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

std::optional<AdvisedFramework> frameworkOf(const Model& model)
{
    std::string maker = lowercase(model.format.framework);
    for (const auto& [key, value] : model.properties)
        maker += key == "Producer" && model.format.framework.empty() ? " " + lowercase(value) : "";
    for (const auto& [word, framework] : {std::pair("torch", AdvisedFramework::PyTorch),
                                          {"keras", AdvisedFramework::Keras},
                                          {"tf2onnx", AdvisedFramework::TensorFlow},
                                          {"tensorflow", AdvisedFramework::TensorFlow},
                                          {"chainer", AdvisedFramework::Chainer}}) {
        if (maker.find(word) != std::string::npos)
            return framework;
    }
    return std::nullopt;
}

struct ActivationWords {
    std::string_view op;
    /// With a place for the operator's alpha.
    std::string_view pyTorch;
    /// Empty where Keras' name for it implies an alpha.
    std::string_view keras;
};

constexpr auto activationWords = std::to_array<ActivationWords>({
    {"relu", "nn.ReLU()", "relu"},
    {"sigmoid", "nn.Sigmoid()", "sigmoid"},
    {"tanh", "nn.Tanh()", "tanh"},
    {"gelu", "nn.GELU()", "gelu"},
    {"gelu_tanh", R"(nn.GELU(approximate="tanh"))", ""},
    {"hard_swish", "nn.Hardswish()", ""},
    {"leaky_relu", "nn.LeakyReLU({})", ""},
    {"elu", "nn.ELU({})", ""},
});

class Adviser {
public:
    Adviser(const Fault& fault, const ComparedModel& b, AdvisedFramework framework)
        : fault_(fault),
          b_(b),
          model_(*b.analysis().model),
          framework_(framework),
          node_(b.graph().node(fault.window ? fault.window->node : fault.node)),
          source_(b.analysis().source.node(b.originOf(node_.id)))
    {
    }

    std::string advise() const
    {
        const std::string action = fault_.window ? window() : otherThanWindow();
        return action.empty()
                   ? ""
                   : fmt::format("In {}, at {}: {}.", frameworkNames[static_cast<size_t>(framework_)], place(), action);
    }

private:
    bool isPyTorch() const { return framework_ == AdvisedFramework::PyTorch; }

    std::string moduleOf(NodeId canonical) const
    {
        return modulePathOf(model_, b_.analysis().source.node(b_.originOf(canonical)));
    }

    std::string moduleType() const
    {
        const auto recorded = model_.modules.find(source_.id);
        return recorded == model_.modules.end() || recorded->second.empty() ? "" : recorded->second.back().type;
    }

    /// Whether the node is all that its PyTorch module computes, a window's Pad aside.
    bool isWholeModule() const
    {
        const std::string module = moduleOf(node_.id);
        std::vector<NodeId> neighbours = b_.graph().readers(node_.output());
        for (const VariableId input : node_.inputs) {
            if (b_.isLive(input))
                neighbours.push_back(b_.graph().variable(input).producer);
        }
        return !module.empty() && std::ranges::none_of(neighbours, [&](NodeId id) {
            return id != NodeId::None && !(fault_.window && id == fault_.window->pad) &&
                   b_.originOf(id) != source_.id && (moduleOf(id) + ".").starts_with(module + ".");
        });
    }

    std::string place() const
    {
        constexpr auto parts = std::to_array<std::string_view>({"code behind", "layer", "node", "function"});
        const std::string node =
            fmt::format("the {} {}", parts[static_cast<size_t>(framework_)], quote(labelOf(source_)));
        if (!isPyTorch() || moduleOf(node_.id).empty())
            return node;
        const std::string module = "the module " + printable(moduleOf(node_.id)) +
                                   (moduleType().empty() ? "" : " (" + printable(moduleType()) + ")");
        return isWholeModule() ? module : node + " in " + module;
    }

    std::string window() const
    {
        // The exporter works out an adaptive pooling's window, so the module has no arguments for it.
        if (moduleType().find("Adaptive") != std::string::npos)
            return {};
        const NodeId pad = fault_.window->pad;
        return windowAdvice(fault_, b_, framework_,
                            isPyTorch() && pad != NodeId::None && moduleOf(pad) == moduleOf(node_.id));
    }

    std::string otherThanWindow() const
    {
        // Converters from the other frameworks move axes and rename arguments.
        const bool isOwnFile = model_.format.holdsCodeArguments;
        if (fault_.after.size() != 1 || !fault_.after.contains(node_.id) || !(isPyTorch() || isOwnFile))
            return {};
        if (fault_.difference.cause == Cause::Attribute)
            return isPyTorch() ? settingsInPyTorch() : settingsInFile();
        if (framework_ == AdvisedFramework::Chainer)
            return {};
        return fault_.difference.cause == Cause::AxisOrder  ? transposition()
               : fault_.difference.cause == Cause::Operator ? activation()
                                                            : rearrangedWeights();
    }

    const TrialChange& before() const { return fault_.before.at(node_.id); }
    const TrialChange& after() const { return fault_.after.at(node_.id); }

    /// A Keras file and a Chainer trace hold the code's own arguments, so the repair's edits name them.
    std::string settingsInFile() const
    {
        const Attributes present = attributesOf(source_.op);
        std::vector<std::string> settings;
        for (const Edit& edit : fault_.difference.edits) {
            const auto* attribute = std::get_if<SetAttribute>(&edit.action);
            if (attribute == nullptr || findAttribute(present, attribute->name) == nullptr ||
                !(std::holds_alternative<double>(*attribute->value) ||
                  std::holds_alternative<int64_t>(*attribute->value)))
                return {};
            settings.push_back(attribute->name + "=" + displayAttribute(*attribute->value));
        }
        return settings.empty() ? "" : "use " + join(settings, ", ");
    }

    std::string settingsInPyTorch() const
    {
        if (const auto* resize = after().op.as<ops::Resize>())
            return before().op.attributes() == after().op.attributes() ? "" : interpolation(*resize);
        // Before opset 13, a softmax is exported between transpositions, and its axis is not the module's.
        const bool keepsAxis = after().op.name().ends_with("softmax") && source_.op.as<SourceOperator>()->version >= 13;
        const std::string_view op = after().op.name();
        const std::map<std::string, std::string_view> arguments{{"epsilon", "eps"},
                                                                {"alpha", op == "leaky_relu" ? "negative_slope"
                                                                          : op == "elu" || op == "celu" ? "alpha"
                                                                                                        : ""},
                                                                {"axis", keepsAxis ? "dim" : ""}};
        const Attributes present = before().op.attributes();
        std::vector<std::string> settings;
        for (const Attribute& attribute : after().op.attributes()) {
            if (std::ranges::count(present, attribute) > 0)
                continue;
            const auto argument = arguments.find(attribute.name);
            if (argument == arguments.end() || argument->second.empty())
                return {};
            settings.push_back(fmt::format("{}={}", argument->second, displayAttribute(attribute.value)));
        }
        return settings.empty() ? "" : "use " + join(settings, ", ");
    }

    std::string interpolation(const ops::Resize& resize) const
    {
        using Resize = ops::Resize;
        using enum Resize::Coordinates;
        if (resize.antialias || resize.excludeOutside)
            return {};
        if (resize.method == Resize::Method::Nearest)
            return resize.coordinates == Asymmetric && resize.nearest == Resize::Nearest::Floor
                       ? R"(use mode="nearest", align_corners=None)"
                       : "";
        const bool aligns = resize.coordinates == AlignCorners;
        const bool isCubic = resize.method == Resize::Method::Cubic;
        if (b_.graph().info(node_.input(0)).rank() != 4 || (isCubic && resize.cubicCoefficient != -0.75) ||
            !(aligns || resize.coordinates == HalfPixel || resize.coordinates == PyTorch))
            return {};
        return fmt::format(R"(use mode="{}", align_corners={})", isCubic ? "bicubic" : "bilinear",
                           aligns ? "True" : "False");
    }

    std::string transposition() const
    {
        const auto spell = [&](const Dims& from) {
            // Without a copy, a later `view` would refuse the result.
            return isPyTorch() ? fmt::format("x.permute({}){}", join(from, ", "),
                                             node_.op.is<ops::Flatten>() ? "" : ".contiguous()")
                               : fmt::format("ops.transpose(x, ({}))", join(from, ", "));
        };
        const std::vector<TrialChange::Step>& steps = after().operands[0].steps;
        if (!after().steps.empty() || steps.size() > 1 || node_.input(0) != source_.input(0))
            return {};
        // An exporter merges transpositions, so only one that is a whole layer is known to be the user's.
        if (const auto* changed = after().op.as<ops::Transpose>(); changed != nullptr && steps.empty()) {
            const bool isWhole = isPyTorch() ? isWholeModule() : node_.output() == source_.output();
            return isWhole ? "compute its result y from its input x as: y = " + spell(changed->from) : "";
        }
        const auto* added = steps.empty() ? nullptr : steps.front().op.as<ops::Transpose>();
        if (added == nullptr || b_.liveInputs(node_).size() != 1)
            return {};
        // Any other reshape may take its extents from x, and they would then change too.
        const bool flattens = added->from[0] == 0 && b_.graph().info(node_.output()).rank() == 2;
        const bool reshapes = node_.op.is<ops::Flatten>() || node_.op.is<ops::Reshape>();
        if (isPyTorch() && !(reshapes ? flattens : isWholeModule()))
            return {};
        return fmt::format("give it {} in place of x", spell(added->from));
    }

    /// A Keras layer with one kernel and one activation.
    bool isPlainKerasLayer() const
    {
        const std::string_view type = source_.op.name();
        return type == "Dense" || (type.starts_with("Conv") && !type.starts_with("ConvLSTM"));
    }

    std::string activation() const
    {
        const auto* unary = after().op.as<ops::Unary>();
        const auto* words = std::ranges::find(activationWords, after().op.name(), &ActivationWords::op);
        if (unary == nullptr || words == activationWords.end() ||
            before().op.signature().category != Category::Activation || !after().steps.empty() ||
            !after().operands[0].steps.empty())
            return {};
        if (isPyTorch())
            return isWholeModule()
                       ? "replace it with " + fmt::format(fmt::runtime(words->pyTorch), displayReal(unary->alpha))
                       : "";
        const bool takesName = isPlainKerasLayer() || source_.op.name() == "Activation";
        return takesName && !words->keras.empty() && node_.output() == source_.output()
                   ? "use activation=" + quote(words->keras)
                   : "";
    }

    /// Other weights may come from a wrong file, a wrong order of gates, or a normalization that was folded in.
    std::string rearrangedWeights() const
    {
        if (!fault_.rearrangement || !(isPyTorch() || isPlainKerasLayer()))
            return {};
        const size_t rank = after().operands[1].constant.rank();
        const Dims window = isPyTorch() ? sequence(2, rank) : sequence(0, rank - 2);
        Dims swapped = isPyTorch() ? Dims{0, 1} : sequence(rank - 2, rank);
        if (fault_.rearrangement == Rearrangement::Flip)
            return fmt::format(fmt::runtime(isPyTorch() ? "load weight.flip({}) in place of its weight"
                                                        : "load np.flip(kernel, ({})) in place of its kernel"),
                               join(window, ", "));
        if (fault_.rearrangement == Rearrangement::SwapWindowAxes)
            swapped = {window.front(), window.back()};
        return fmt::format("load {0}.swapaxes({1}) in place of its {0}", isPyTorch() ? "weight" : "kernel",
                           join(swapped, ", "));
    }

    const Fault& fault_;
    const ComparedModel& b_;
    const Model& model_;
    AdvisedFramework framework_;
    const Node& node_;
    const Node& source_;
};

} // namespace

std::string adviceFor(const Fault& fault, const ComparedModel& b)
{
    const Model& model = *b.analysis().model;
    const auto framework = frameworkOf(model);
    if (fault.after.empty())
        return {};
    return framework ? Adviser(fault, b, *framework).advise() : model.format.advice.structure;
}

} // namespace axiscope::compare
