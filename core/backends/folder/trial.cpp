#include "core/backends/folder/trial.h"

#include "core/backends/plan/size_inference.h"
#include "core/run/input_space.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::code {
namespace {

/// The demo makes the same numbers, so they need not be stored: reals from -1 to 1, and integers of 0 or 1.
Tensor madeUp(const TensorInfo& info, const SymbolValues& sizes, uint32_t& state)
{
    Tensor values(ElementType::Float32, InputSpace::dimsOf({.shape = info.shape.value()}, sizes));
    for (float& value : values.write<float>()) {
        state = state * 1664525 + 1013904223;
        value = isFloat(info.type) ? static_cast<float>(state >> 8) / (1 << 23) - 1 : static_cast<float>(state >> 31);
    }
    return values.cast(info.type);
}

double largestFinite(const std::vector<double>& values)
{
    double largest = 0;
    for (const double value : values)
        largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    return largest;
}

std::string jsonOf(double value)
{
    if (std::isfinite(value))
        return fmt::format("{:.9g}", value);
    return std::isnan(value) ? "\"NaN\"" : (value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
}

} // namespace

Trial::Trial(const Graph& graph, const Progress& progress)
    : sizes_(hasOpenSizes(graph) ? exampleSizes(graph) : SymbolValues())
{
    uint32_t state = 1;
    for (const VariableId input : graph.body().inputs)
        inputs_[input] = madeUp(graph.info(input), sizes_, state);
    try {
        outputs_ = Interpreter(graph, progress).run(inputs_);
    } catch (const Diagnostic& diagnostic) {
        failure_ = diagnostic.cause();
    }
}

Trial Trial::with(const Graph& graph, Values changed, const Progress& progress) const
{
    Trial other = *this;
    // A run can't be given the constants within a body.
    Graph whole = graph;
    for (const auto& [id, values] : changed) {
        if (Variable constant = graph.variable(id); constant.body != BodyId::Main) {
            constant.info.value = values;
            whole.put(std::move(constant));
        }
    }
    changed.insert(inputs_.begin(), inputs_.end());
    if (failure_.empty())
        other.outputs_ = Interpreter(whole, progress).run(std::move(changed));
    return other;
}

double Trial::errorFrom(const Trial& exact) const
{
    double error = 0;
    for (size_t i = 0; i < outputs_.size(); ++i) {
        const std::vector<double> wanted = exact.outputs_[i].reals();
        std::vector<double> differences = outputs_[i].reals();
        std::ranges::transform(differences, wanted, differences.begin(), std::minus());
        const double scale = largestFinite(wanted);
        error = std::max(error, largestFinite(differences) / (scale > 0 ? scale : 1));
    }
    return error;
}

std::string Trial::expectations(const Trial& exact) const
{
    // Room for sums in another sequence, and for a GPU's functions, which need only be right to about 4 digits.
    constexpr double arithmeticError = 1e-3;
    constexpr size_t mostStored = 1000;
    double tolerance = arithmeticError;
    const std::string outputs = join(outputs_, ",\n", [&](const Tensor& output) {
        // A sum in another sequence may round to the next value of 16 bits, which later operators magnify.
        if (isFloat(output.type()) && bitsOf(output.type()) < 32)
            tolerance = 20 * arithmeticError;
        const std::vector<double> values = output.reals();
        // Odd, so that it meets every channel in turn.
        const size_t stride = values.size() <= mostStored ? 1 : (values.size() / mostStored + 1) | 1;
        std::vector<double> some;
        for (size_t i = 0; i < values.size(); i += stride)
            some.push_back(values[i]);
        return fmt::format(R"(  {{ "scale": {}, "stride": {}, "values": [{}] }})", jsonOf(largestFinite(values)),
                           stride, join(some, ",", jsonOf));
    });
    const std::string sizes = join(sizes_, ", ", [](const auto& size) {
        return fmt::format("{}: {}", quote(printable(size.first)), size.second);
    });
    return fmt::format("{{ {}\"tolerance\": {:.3g}, \"weightError\": {:.3g}, \"outputs\": [\n{}\n] }}",
                       sizes.empty() ? "" : "\"sizes\": { " + sizes + " }, ", tolerance, errorFrom(exact), outputs);
}

} // namespace axiscope::code
