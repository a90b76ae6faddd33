#include "core/formats/keras/lower/layer_lowering.h"

#include "core/formats/keras/read/config_values.h"
#include "core/formats/keras/read/source_graph.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

/// Whether a setting concerns only training or speed, or repeats what the shapes and the weights say.
bool isImmaterial(std::string_view setting)
{
    static const std::set<std::string_view> names{
        "autocast",     "batch_input_shape", "dropout",         "dtype",    "implementation",
        "input_length", "lora_alpha",        "lora_rank",       "momentum", "recurrent_dropout",
        "renorm",       "renorm_clipping",   "renorm_momentum", "seed",     "synchronized",
        "trainable",    "unit_forget_bias",  "unroll"};
    const std::string_view name = setting.substr(setting.rfind('/') + 1);
    return names.contains(name) || concernsTraining(name) || setting.starts_with("quantization_config");
}

/// Whether this is a rate above 0 of any dropout, which may be a recurrent one, or that of a wrapped layer or cell.
bool dropsValues(const Attribute& setting)
{
    double rate = 0;
    if (setting.name.ends_with("dropout"))
        convertAttribute(setting.name, setting.value, rate);
    return rate > 0;
}

} // namespace

LayerLowering::LayerLowering(NodeLowering& node)
    : node_(node),
      version_{node.opset(), node.source().minorVersion.value_or(KerasVersion::latestMinor)},
      asked_(node.inputs().size())
{
    if (node.source().isCustom)
        decline("a custom class of that name");
    for (const Attribute& setting : node.source().values) {
        if (isImmaterial(setting.name))
            node.attribute(setting.name);
    }
    const auto differsInTraining = [&] {
        return type().find("Dropout") != std::string::npos || type().starts_with("Random") ||
               type() == "GaussianNoise" || type() == "BatchNormalization" ||
               std::ranges::any_of(node.source().values, dropsValues) || node.source().bodyNames.size() == 1;
    };
    // At inference Keras 3 overrules what a call says, but Keras 2 doesn't.
    if (flag("training") && isKeras2() && differsInTraining())
        decline("training=True");
    if (const std::string mode = word("quantization_mode", "int8"); mode != "int8" && !mode.starts_with("int4"))
        decline("the quantization " + quote(mode));
    const std::string policy = word("dtype", "float32");
    const auto stated = computeTypeOf(policy);
    if (!stated && !type().starts_with("ops."))
        decline("the policy " + quote(policy));
    policyType_ = stated && isComputable(*stated) ? *stated : policyType_;
}

size_t LayerLowering::spatialRank() const
{
    return static_cast<size_t>(type().at(type().find_first_of("123")) - '0');
}

ElementType LayerLowering::typeOf(const Term& x) const
{
    return x.info().type == ElementType::Unknown ? computeType() : x.type();
}

int64_t LayerLowering::count(const std::string& name, std::optional<int64_t> fallback)
{
    constexpr int64_t limit = int64_t{1} << 31U;
    if (fallback && !has(name))
        return *fallback;
    const int64_t value = integer(name);
    if (value < 1 || value > limit)
        fail("The setting \"{}\" must be between 1 and {}, but is {}.", name, limit, value);
    return value;
}

Dims LayerLowering::perAxis(const std::string& name, size_t rank, const Dims& fallback)
{
    Dims values = fallback.empty() ? node_.required<Dims>(name) : integers(name, fallback);
    if (values.size() == 1)
        values.resize(rank, values.front());
    if (values.size() != rank)
        fail("The setting \"{}\" must have {}, but has {}.", name, counted(rank, "value"), values.size());
    return values;
}

Tensor LayerLowering::array(const std::string& name, ElementType type)
{
    const AttributeValue* value = node_.attribute(name);
    if (value == nullptr)
        return {};
    if (const auto* tensor = std::get_if<Tensor>(value))
        return tensor->cast(type);
    const auto numbers = node_.attribute(name, std::vector<double>());
    const bool isScalar = std::holds_alternative<double>(*value) || std::holds_alternative<int64_t>(*value);
    return Tensor::of(isScalar ? Dims() : Dims{std::ssize(numbers)}, numbers).cast(type);
}

bool LayerLowering::channelsFirst()
{
    constexpr auto formats = std::to_array<std::string_view>({"channels_last", "channels_first"});
    return node_.choice("data_format", 0, formats) == 1;
}

void LayerLowering::ignoreAll()
{
    for (const Attribute& setting : node_.source().values)
        node_.attribute(setting.name);
    asked_.assign(asked_.size(), true);
}

std::string_view LayerLowering::roleOf(size_t input) const
{
    const std::vector<SourceInput>& stated = node_.source().inputs;
    return input < stated.size() && !stated[input].role.empty() ? std::string_view(stated[input].role) : "inputs";
}

Terms LayerLowering::tensors(std::string_view role)
{
    Terms found;
    for (size_t i = 0; i < asked_.size(); ++i) {
        if (roleOf(i) != role)
            continue;
        asked_[i] = true;
        if (!found.emplace_back(node_.term(i)))
            fail("A required input is missing.");
    }
    return found;
}

Term LayerLowering::tensor(std::string_view role)
{
    const Terms found = tensors(role);
    if (found.size() > 1)
        decline("several tensors for " + quote(role));
    return found.empty() ? Term() : found.front();
}

const Terms& LayerLowering::inputs()
{
    if (!inputs_) {
        inputs_ = tensors("inputs");
        const bool casts = flag("autocast", true) && (isFloat(policyType_) || !isKeras2());
        for (Term& x : *inputs_)
            x = casts && isFloat(x.info().type) ? x.cast(policyType_) : x;
    }
    if (inputs_->empty())
        fail("The layer is called without an input.");
    return *inputs_;
}

Term LayerLowering::input(size_t index)
{
    if (index >= inputs().size())
        fail("The layer needs {}, but is given {}.", counted(index + 1, "input"), inputs().size());
    return inputs()[index];
}

Term LayerLowering::uncastInput()
{
    inputs_ = tensors("inputs");
    return input();
}

Term LayerLowering::mask(size_t input, const Dims& addedAxes)
{
    const Term found = tensor(maskRole(input));
    return found ? found.cast(ElementType::Bool).unsqueezed(addedAxes) : found;
}

Term LayerLowering::weight(const std::string& role, const Shape& shape, ElementType type)
{
    Term found = tensor(role);
    if (!found) {
        const auto refuse = [name = node_.node().name + "/" + role](std::span<std::byte> /*into*/) {
            throw Diagnostic(fmt::format("The weights {} are not in the file.", quote(name)),
                             "Name a file that holds the model's weights with --weights.");
        };
        return derivedWeight(role, Tensor::deferred(type, fixedDims(shape), refuse));
    }
    const Tensor values = found.info().value;
    if (!values.isPresent())
        decline("weights that are computed");
    if (!std::ranges::equal(toShape(values.dims()), shape, std::not_fn(&Extent::differsFrom)))
        throw Diagnostic(fmt::format("Its {} has the shape {}, but its settings and its input call for {}.",
                                     printable(role), toString(values.dims()), toString(shape)),
                         "Check the input's shape, and that the weights belong to this model.");
    if (values.type() == type)
        return found;
    return derivedWeight(role, Tensor::derived(type, values.dims(), [values, type] { return values.cast(type); }));
}

Term LayerLowering::bias(const Shape& shape, const std::string& settingPrefix, const std::string& rolePrefix)
{
    if (flag(settingPrefix + "use_bias", true))
        return weight(rolePrefix + "bias", shape);
    if (tensor(rolePrefix + "bias"))
        throw Diagnostic("It is set to use no bias, but its weights include one.", "Leave \"use_bias\" as it was.");
    return {};
}

Term LayerLowering::derivedWeight(const std::string& role, const Tensor& values)
{
    return {node_, node_.constant(values, node_.node().name + "/" + role)};
}

void LayerLowering::outputs(const Terms& values)
{
    for (size_t i = 0; i < values.size() && (i == 0 || i != node_.source().maskOutput); ++i)
        values[i].give(i);
}

void LayerLowering::finish()
{
    for (size_t i = 0; i < asked_.size(); ++i) {
        if (!asked_[i])
            decline("the argument " + quote(roleOf(i)));
    }
}

Extent extentOf(const Term& x, int64_t axis)
{
    return x.info().shape ? x.shape()[axisPosition(axis, x.rank())] : Extent();
}

int64_t fixedExtent(const Extent& extent)
{
    if (!extent.isNumber())
        throw Declined(Problem::Kind::Blocked, "Its meaning depends on an extent that is not fixed. Give the input's "
                                               "shape, with --shape or in the Shapes dialog.");
    return extent.number();
}

Dims fixedDims(const Shape& shape)
{
    Dims dims;
    std::ranges::transform(shape, std::back_inserter(dims), fixedExtent);
    return dims;
}

Term combined(Arithmetic function, const Term& a, const Term& b)
{
    return a && b ? a.binary(function, b) : (a ? a : b);
}

Term masked(const Term& x, const Term& mask, double otherwise)
{
    return mask ? mask.choose(x, otherwise) : x;
}

} // namespace axiscope::keras_format
