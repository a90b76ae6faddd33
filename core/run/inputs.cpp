#include "core/run/inputs.h"

#include "core/ir/input_defaults.h"
#include "core/run/input_space.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

Tensor conformed(const Variable& input, const Tensor& tensor)
{
    const TensorInfo& info = input.info;
    bool fits = !info.shape || info.shape->size() == tensor.rank();
    for (size_t i = 0; fits && info.shape && i < tensor.rank(); ++i) {
        const Extent& extent = (*info.shape)[i];
        fits = !extent.isNumber() || extent == tensor.dims()[i];
    }
    if (!fits)
        throw Diagnostic(
            fmt::format("The input {} has the shape {}, but the given tensor has {}.", quote(input.name),
                        toString(*info.shape), toString(tensor.dims())),
            "Give a tensor of that shape, or change the input's shape (with --shape on the command line).");
    if (info.type == ElementType::Unknown)
        return tensor;
    Tensor converted = tensor.cast(info.type);
    // NumPy makes float64 by default, so rounding reals is expected; changing an integer's value is not.
    if (!isFloat(info.type) && converted.reals() != tensor.reals())
        throw Diagnostic(fmt::format("The input {} has the type {}, which can't hold the given {} values.",
                                     quote(input.name), nameOf(info.type), nameOf(tensor.type())),
                         "Give a tensor of the input's type.");
    return converted;
}

} // namespace

std::string lettersAndDigits(std::string name)
{
    std::erase_if(name,
                  [](char letter) { return std::ispunct(static_cast<unsigned char>(letter)) != 0 || letter == ' '; });
    return name;
}

const Variable* findInput(const Graph& graph, const std::string& name)
{
    const VariableIds& inputs = graph.body().inputs;
    const auto nameOfInput = [&](VariableId id) { return graph.variable(id).name; };
    auto found = std::ranges::find(inputs, name, nameOfInput);
    const auto isRespelled = [&](VariableId id) { return lettersAndDigits(nameOfInput(id)) == lettersAndDigits(name); };
    if (found == inputs.end() && std::ranges::count_if(inputs, isRespelled) == 1)
        found = std::ranges::find_if(inputs, isRespelled);
    return found == inputs.end() ? nullptr : &graph.variable(*found);
}

const Variable& inputNamed(const Graph& graph, const std::string& name)
{
    const VariableIds& inputs = graph.body().inputs;
    const Variable* found = findInput(graph, name);
    if (found == nullptr)
        throw Diagnostic(fmt::format("The model has no input {}.", quote(name)),
                         inputs.empty() ? "It has no inputs at all."
                                        : fmt::format("Its inputs are: {}.", join(inputs, ", ", [&](VariableId id) {
                                                          return quote(graph.variable(id).name);
                                                      })));
    return *found;
}

Values givenInputs(const Graph& graph, const NamedTensors& given)
{
    Values values;
    for (const auto& [name, tensor] : given) {
        const Variable& input = inputNamed(graph, name);
        values[input.id] = conformed(input, tensor);
    }
    return values;
}

namespace {

constexpr InputSpace::Sizes usualSizes{1, 64, 8, 8};

/// The inputs without a default. `values` gets the defaults that it lacks.
std::vector<InputSpace::Input> requiredInputs(const Graph& graph, Values& values)
{
    std::vector<InputSpace::Input> required;
    for (const VariableId id : graph.body().inputs) {
        const Variable& input = graph.variable(id);
        if (const Tensor* usual = defaultOf(input))
            values.try_emplace(id, *usual);
        else if (values.contains(id) || (input.info.shape && input.info.type != ElementType::Unknown))
            required.push_back(
                {id, input.info.shape ? *input.info.shape : toShape(values[id].dims()), roleOf(graph, id)});
        else
            throw Diagnostic(fmt::format("The input {} has no type or rank, so no random values can be made for it.",
                                         quote(input.name)),
                             "Give a tensor for it.");
    }
    return required;
}

} // namespace

Values completeInputs(const Graph& graph, const NamedTensors& given, uint64_t seed)
{
    Values values = givenInputs(graph, given);
    std::vector<InputSpace::Input> required = requiredInputs(graph, values);
    if (values.size() == graph.body().inputs.size())
        return values;
    const InputSpace space(graph, std::move(required));
    return space.completed(values, space.extentsNear(usualSizes, values), {seed});
}

double workOnInventedInputs(const Graph& graph)
{
    Values defaults;
    const InputSpace space(graph, requiredInputs(graph, defaults));
    return space.fitOf(space.extentsNear(usualSizes, defaults), defaults).work;
}

} // namespace axiscope
