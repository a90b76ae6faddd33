#include "core/backends/fallback/script.h"

#include "core/support/text.h"

#include <cmath>

namespace axiscope::fallback {

Expression Script::valueOf(VariableId variable)
{
    if (const auto found = values_.find(variable); found != values_.end())
        return found->second;
    const TensorInfo& info = graph_.info(variable);
    // Without values, the node that should have defined it was refused, so nothing will be written.
    return values_[variable] =
               info.value.isPresent() ? constant(info.value) : Expression{"undefined", info.dims().value_or(Dims())};
}

Expression Script::constant(const Tensor& values)
{
    const std::string type = arrayTypeOf(values.type());
    weights_.push_back(isFloat(values.type()) ? values : values.as<int32_t>());
    if (!isFloat(values.type()) && weights_.back().integers() != values.integers())
        fail("A constant has an integer that needs more than 32 bits.");
    const std::string name = fmt::format("w{}", weights_.size());
    constants_ += fmt::format("  const {} = {{ shape: {}, data: new {}(weights, {}, {}) }};\n", name,
                              arrayLiteral(values.dims()), type, weightBytes_, values.count());
    weightBytes_ += weights_.back().byteCount();
    return {name, values.dims()};
}

void Script::define(VariableId variable, const std::string& code, std::string_view hint)
{
    if (variable == VariableId::None)
        return;
    // The hint is an operator's name, never one from the model, and the number keeps it apart from every keyword.
    const std::string name = fmt::format("{}_{}", hint, ++counts_[std::string(hint)]);
    statements_ += fmt::format("    const {} = {};\n", name, code);
    values_[variable] = {name, graph_.info(variable).dims().value()};
}

void Script::comment(std::string_view text)
{
    statements_ += fmt::format("    // {}\n", printable(text));
}

std::string Script::use(const std::string& module, const std::string& function)
{
    imports_[module].insert(function);
    return function;
}

std::string Script::call(const std::string& module, const std::string& function,
                         const std::vector<std::string>& arguments)
{
    return use(module, function) + "(" + join(arguments, ", ") + ")";
}

std::string arrayLiteral(const Dims& values)
{
    return "[" + join(values, ", ") + "]";
}

std::string numberLiteral(double value)
{
    if (std::isfinite(value))
        return value < 0 ? "(" + spellReal(value) + ")" : spellReal(value);
    return std::isnan(value) ? "NaN" : (value > 0 ? "Infinity" : "(-Infinity)");
}

std::string arrayTypeOf(ElementType type)
{
    if (type == ElementType::Float32)
        return "Float32Array";
    if (!isInteger(type) && type != ElementType::Bool)
        fail("Exported code computes in float32 and int32, not in {}.", nameOf(type));
    return "Int32Array";
}

} // namespace axiscope::fallback
