#include "core/backends/fallback/formulas.h"

namespace axiscope::fallback {
namespace {

/// Imports the helpers that `formula` mentions.
std::string withHelpers(Script& script, const std::string& module, std::initializer_list<const char*> helpers,
                        std::string formula)
{
    for (const char* helper : helpers) {
        if (formula.find(std::string(helper) + "(") != std::string::npos)
            script.use(module, helper);
    }
    return formula;
}

} // namespace

std::string formulaOf(Script& script, const ops::Unary& op)
{
    static const std::map<std::string_view, std::string_view> formulas{
        {"neg", "-x"},
        {"relu", "Math.max(x, 0)"},
        {"bit_not", "~x"},
        {"not", "!x"},
        {"round", "roundToEven(x)"},
        {"is_nan", "Number.isNaN(x)"},
        {"is_inf", "Math.abs(x) === Infinity"},
        {"reciprocal", "1 / x"},
        {"erf", "erf(x)"},
        {"sigmoid", "1 / (1 + Math.exp(-x))"},
        {"softplus", "softplus(x)"},
        {"softsign", "x / (1 + Math.abs(x))"},
        {"hard_swish", "x * Math.min(Math.max(x / 6 + 0.5, 0), 1)"},
        {"mish", "x * Math.tanh(softplus(x))"},
        {"gelu", "(x / 2) * (1 + erf(x / Math.SQRT2))"},
        {"gelu_tanh", "(x / 2) * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)))"},
        {"leaky_relu", "(x < 0 ? {0} * x : x)"},
        {"thresholded_relu", "(x > {0} ? x : 0)"},
        {"elu", "(x < 0 ? {0} * Math.expm1(x) : x)"},
        {"celu", "(x < 0 ? {0} * Math.expm1(x / {0}) : x)"},
        {"swish", "x / (1 + Math.exp(-{0} * x))"},
        {"selu", "{1} * (x < 0 ? {0} * Math.expm1(x) : x)"},
        {"hard_sigmoid", "Math.min(Math.max({0} * x + {1}, 0), 1)"},
    };
    const std::string_view name = op.signature().name;
    const auto found = formulas.find(name);
    // The others have the same name in Math.
    if (found == formulas.end())
        return fmt::format("(x) => Math.{}(x)", name);
    return withHelpers(script, "elementwise", {"roundToEven", "erf", "softplus"},
                       "(x) => " +
                           fmt::format(fmt::runtime(found->second), numberLiteral(op.alpha), numberLiteral(op.beta)));
}

std::string formulaOf(const ops::Binary& op, ElementType operands)
{
    static const std::map<std::string_view, std::string_view> formulas{
        {"add", "a + b"},
        {"sub", "a - b"},
        {"mul", "a * b"},
        {"div", "a / b"},
        {"pow", "a ** b"},
        {"min", "Math.min(a, b)"},
        {"max", "Math.max(a, b)"},
        {"prelu", "(a < 0 ? a * b : a)"},
        {"mod", "((a % b) + b) % b"},
        {"remainder", "a % b"},
        {"bit_and", "a & b"},
        {"bit_or", "a | b"},
        {"bit_xor", "a ^ b"},
        {"and", "a && b"},
        {"or", "a || b"},
        {"xor", "a !== b"},
        {"equal", "a === b"},
        {"less", "a < b"},
        {"less_equal", "a <= b"},
        {"greater", "a > b"},
        {"greater_equal", "a >= b"},
    };
    const auto found = formulas.find(op.signature().name);
    if (found == formulas.end())
        fail("JavaScript shifts only signed 32-bit integers.");
    // A product of two int32 can exceed what a JavaScript number holds exactly.
    const bool wraps = op.function == ops::Binary::Function::Mul && isInteger(operands);
    return fmt::format("(a, b) => {}", wraps ? "Math.imul(a, b)" : found->second);
}

std::string formulaOf(Script& script, ops::Reduce::Function function)
{
    // In the sequence of the functions.
    static constexpr auto formulas = std::to_array<std::string_view>(
        {"sum(line)", "mean(line)", "product(line)", "largest(line, -1)", "largest(line)", "sum(line, Math.abs)",
         "Math.sqrt(sum(line, (x) => x * x))", "sum(line, (x) => x * x)", "Math.log(sum(line))", "logSumExp(line)"});
    return withHelpers(script, "lines", {"sum", "mean", "product", "largest", "logSumExp"},
                       fmt::format("(line) => {}", formulas[static_cast<size_t>(function)]));
}

} // namespace axiscope::fallback
