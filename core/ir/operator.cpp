#include "core/ir/operator.h"

#include "core/ir/low_bit_types.h"
#include "core/ir/sequence_info.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

bool isSmall(const TensorInfo& info)
{
    if (!isComputable(info.type) || !info.shape || !std::ranges::all_of(*info.shape, &Extent::isNumber))
        return false;
    const Extent count = info.count();
    return count.isNumber() && count.number() <= largestTrackedCount;
}

bool isFollowed(const Extent& element)
{
    return element.fraction().numerator.isKnown();
}

void setElements(TensorInfo& info, std::vector<Extent> elements)
{
    if (const auto numbers = toDims(elements))
        info.value = Tensor::of<int64_t>(info.dims().value(), *numbers).cast(info.type);
    else if (std::ranges::any_of(elements, isFollowed))
        info.elements = std::move(elements);
}

} // namespace

std::string Operator::inputRole(size_t index) const
{
    const std::vector<std::string> roles = split(signature().inputs, ' ');
    if (roles.empty() || (index >= roles.size() && !roles.back().ends_with("...")))
        return {};
    const std::string& role = roles[std::min(index, roles.size() - 1)];
    return role.substr(0, role.find_first_of("?."));
}

Operator Operator::with(const Attributes& changes) const
{
    AttributeFields fields(changes);
    Operator changed = self_->with(fields);
    const Attributes& known = fields.collected();
    for (const Attribute& change : changes) {
        if (findAttribute(known, change.name) == nullptr)
            throw Diagnostic(fmt::format("{} has no attribute {}.", name(), quote(change.name)),
                             known.empty()
                                 ? "It has none at all."
                                 : fmt::format("It has: {}.", join(known, ", ", std::mem_fn(&Attribute::name))));
    }
    return changed;
}

void Operator::checkArity(const Operands& in) const
{
    const Signature own = signature();
    size_t index = 0;
    for (std::string_view roles = own.inputs; !roles.empty(); ++index) {
        const std::string_view role = roles.substr(0, roles.find(' '));
        roles.remove_prefix(std::min(role.size() + 1, roles.size()));
        if (!role.ends_with('?') && !role.ends_with("...") && !in.has(index))
            fail("The input \"{}\" is missing.", role);
    }
    if (in.size() > index && !own.inputs.ends_with("..."))
        fail("There are {}, but {} takes at most {}.", counted(in.size(), "input"), own.name, index);
    if (in.outputCount > own.mostOutputs)
        fail("There are {}, but {} gives at most {}.", counted(in.outputCount, "output"), own.name, own.mostOutputs);
}

TensorInfos Operator::typesOnly(const Operands& in) const
{
    TensorInfos outputs(in.outputCount);
    for (size_t i = 0; i < outputs.size(); ++i)
        outputs[i].type = self_->outputType(in, i);
    return outputs;
}

TensorInfos Operator::inferShapes(const Operands& in) const
{
    checkArity(in);
    TensorInfos outputs = typesOnly(in);
    const auto hasRank = [](const TensorInfo* input) { return input == nullptr || input->shape.has_value(); };
    if (outputs.empty() || (!self_->acceptsUnknownRank() && !std::ranges::all_of(in.inputs, hasRank)))
        return outputs;
    self_->inferShapes(in, outputs);
    outputs.resize(in.outputCount);
    for (const TensorInfo& output : outputs) {
        if (!output.shape)
            continue;
        if (output.shape->size() > largestRank)
            fail("The output would have {} axes; Axiscope handles {}.", output.shape->size(), largestRank);
        Dims numbers;
        for (const Extent& extent : *output.shape)
            numbers.push_back(extent.isNumber() ? extent.number() : 1);
        elementCount(numbers);
    }
    return outputs;
}

TensorInfos Operator::infer(const Operands& in) const
{
    TensorInfos outputs = inferShapes(in);
    if (!outputs.empty() && std::ranges::all_of(outputs, isSmall) && signature().bodies == 0 &&
        signature().isFoldable) {
        try {
            inferValues(in, outputs);
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // The values stay unknown. Running the node, if it is ever reached, reports the fault.
        }
    }
    return outputs;
}

void Operator::inferValues(const Operands& in, TensorInfos& outputs) const
{
    const auto isGiven = [](const TensorInfo* input) {
        return input == nullptr || (input->value.isPresent() && isSmall(*input));
    };
    if (std::ranges::all_of(in.inputs, isGiven)) {
        std::vector<Tensor> inputs;
        inputs.reserve(in.size());
        for (const TensorInfo* input : in.inputs)
            inputs.push_back(input == nullptr ? Tensor() : input->value);
        const std::vector<Tensor> values = evaluate(inputs, outputs.size());
        for (size_t i = 0; i < outputs.size(); ++i)
            outputs[i].value = values[i];
    } else if (Elements elements = self_->elements(in, outputs[0].dims().value())) {
        setElements(outputs[0], std::move(*elements));
    } else if (self_->moves(0)) {
        moveElements(in, outputs);
    }
}

/// To slice or concatenate a shape such as `[batch, 3]`, each value is replaced by its index in a list, the ordinary
/// kernel runs, and the values are put back.
void Operator::moveElements(const Operands& in, TensorInfos& outputs) const
{
    std::vector<Extent> listed{0}; // A kernel may fill cells with zeros of its own.
    std::vector<Tensor> inputs(in.size());
    bool anyKnown = false;
    for (size_t i = 0; i < in.size(); ++i) {
        if (!in.has(i))
            continue;
        if (!self_->moves(i)) {
            if (!in[i].value.isPresent())
                return;
            inputs[i] = in[i].value;
            continue;
        }
        const auto values = in[i].extents();
        const auto dims = in[i].dims();
        if (!values || !dims)
            return;
        anyKnown = anyKnown || std::ranges::any_of(*values, isFollowed);
        inputs[i] = Tensor::of<int64_t>(*dims, sequence(listed.size(), listed.size() + values->size()));
        listed.insert(listed.end(), values->begin(), values->end());
    }
    if (!anyKnown)
        return;
    const std::vector<Tensor> moved = evaluate(inputs, outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
        setElements(outputs[i], permuted(listed, moved[i].integers()));
}

std::vector<Tensor> Operator::evaluate(const std::vector<Tensor>& inputs, size_t outputCount, const Progress& progress,
                                       const Evaluation::BodyRunner& runBody) const
{
    const bool checksItself = signature().bodies > 0 || signature().takesSequences;
    TensorInfos infos(inputs.size());
    Operands in{{}, outputCount, {}};
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (checksItself && holdsItems(inputs[i].type())) {
            infos[i] = {.type = inputs[i].type(), .value = inputs[i]};
        } else if (inputs[i].isPresent()) {
            requireComputable(widenedType(inputs[i].type()));
            infos[i] = TensorInfo::of(inputs[i]);
        }
        in.inputs.push_back(inputs[i].isPresent() ? &infos[i] : nullptr);
    }
    if (checksItself) {
        checkArity(in);
        return self_->evaluate({inputs, in, TensorInfos(outputCount), progress, runBody});
    }
    const TensorInfos outputs = inferShapes(in);
    std::vector<Tensor> results;
    // Kernels may then take it that there is something to compute.
    if (std::ranges::all_of(outputs, [](const TensorInfo& output) { return output.dims() && output.count() == 0; })) {
        for (const TensorInfo& output : outputs)
            results.emplace_back(output.type, output.dims().value());
        return results;
    }
    std::vector<Tensor> widened = inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (isLowBit(inputs[i].type()))
            infos[i] = TensorInfo::of(widened[i] = inputs[i].cast(widenedType(inputs[i].type())));
    }
    TensorInfos wanted = outputs;
    for (TensorInfo& output : wanted)
        output.type = widenedType(output.type);
    results = self_->evaluate({widened, in, wanted, progress, runBody});
    results.resize(outputCount);
    for (size_t i = 0; i < outputCount; ++i)
        results[i] = results[i].cast(outputs[i].type);
    return results;
}

} // namespace axiscope
