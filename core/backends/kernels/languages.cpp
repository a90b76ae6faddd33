#include "core/backends/kernels/languages.h"

namespace axiscope::code {
namespace {

/// Adds the functions that are exact in every language.
Language withCommonFunctions(Language language, const std::string& prefix = {})
{
    for (const char* name : {"abs", "floor", "ceil", "trunc"})
        language.spellings.try_emplace(name, prefix + name + "({0})");
    language.spellings.try_emplace("wrapping_product", "{0} * {1}");
    language.spellings.try_emplace("single", "{0}");
    return language;
}

/// A processor's library is accurate, and keeps NaN.
Language forProcessor(Language language, const std::string& prefix = {})
{
    for (const char* name :
         {"sqrt", "exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "tan", "asin", "acos", "atan"})
        language.spellings[name] = prefix + name + "({0})";
    for (const char* name : {"min", "max", "pow"})
        language.spellings[name] = prefix + name + "({0}, {1})";
    language.spellings["divide"] = "{0} / {1}";
    return withCommonFunctions(std::move(language), prefix);
}

/// A GPU's is neither, so its functions of reals are left to the routines.
Language forShader(Language language)
{
    for (const std::string name : {"exp", "sqrt"})
        language.spellings["native_" + name] = name + "({0})";
    for (const std::string name : {"min", "max"})
        language.spellings["native_" + name] = language.spellings[name + ".integer"] = name + "({0}, {1})";
    return withCommonFunctions(std::move(language));
}

} // namespace

Language javaScript()
{
    return forProcessor(
        {.constant = "const {1} = {2};",
         .variable = "let {1} = {2};",
         .parameter = "{1}",
         .function = "function {1}({2})",
         .marksReals = false,
         .infinity = "Infinity",
         .notANumber = "NaN",
         .spellings = {{"/.integer", "({0} / {1} | 0)"},
                       {"wrapping_product", "Math.imul({0}, {1})"},
                       {"to_real", "{0}"},
                       {"to_integer", "({0} | 0)"},
                       {"wrapping_integer", "({0} | 0)"},
                       {"small_integer", "({0} | 0)"},
                       {"single", "Math.fround({0})"},
                       {"single.integer", "({0} | 0)"},
                       {"to_bits", "float32.toBits({0})"},
                       {"from_bits", "float32.fromBits({0})"},
                       {"is_nan", "Number.isNaN({0})"},
                       {"is_inf", "Math.abs({0}) === Infinity"},
                       {"fmod", "{0} % {1}"}},
         .helpers = {{"float32.", "const oneReal = new Float32Array(1), itsBits = new Int32Array(oneReal.buffer);\n"
                                  "const float32 = {\n  toBits: (x) => (oneReal[0] = x, itsBits[0]),\n"
                                  "  fromBits: (x) => (itsBits[0] = x, oneReal[0]),\n};\n"}}},
        "Math.");
}

Language cpp()
{
    return forProcessor({.types = {"float", "int", "bool"},
                         .constant = "const {0} {1} = {2};",
                         .variable = "{0} {1} = {2};",
                         .parameter = "{0} {1}",
                         .function = "inline {0} {1}({2})",
                         .real = "{0}f",
                         .infinity = "__builtin_inff()",
                         .notANumber = "__builtin_nanf(\"\")",
                         .spellings = {{"to_real", "float({0})"},
                                       {"to_integer", "int({0})"},
                                       {"is_nan", "__builtin_isnan({0})"},
                                       {"is_inf", "__builtin_isinf({0})"}},
                         .indent = "    "});
}

// A shader's compiler may assume that no real is NaN or infinite, so the tests for those look at the bits.

Language wgsl()
{
    // A constant expression may not be infinite, so the bits go through a function.
    return forShader(
        {.types = {"f32", "i32", "bool"},
         .constant = "let {1} = {2};",
         .variable = "var {1} = {2};",
         .parameter = "{1}: {0}",
         .function = "fn {1}({2}) -> {0}",
         .size = "at.size{0}",
         .infinity = "from_bits(0x7f800000)",
         .notANumber = "from_bits(0x7fc00000)",
         .spellings = {{"?", "select({2}, {1}, {0})"},
                       {"<<", "{0} << u32({1})"},
                       {">>", "{0} >> u32({1})"},
                       {"to_real", "f32({0})"},
                       {"to_integer", "i32({0})"},
                       {"to_bits", "bitcast<i32>({0})"},
                       {"from_bits", "from_bits({0})"},
                       {"round", "round({0})"},
                       {"is_nan", "(bitcast<i32>(f32({0})) & 0x7fffffff) > 0x7f800000"},
                       {"is_inf", "(bitcast<i32>(f32({0})) & 0x7fffffff) == 0x7f800000"}},
         .helpers = {{"from_bits(", "fn from_bits(bits: i32) -> f32 {\n  return bitcast<f32>(bits);\n}\n"}}});
}

Language glsl()
{
    // GLSL doesn't say how a negative quotient is rounded.
    constexpr auto quotient = "int quotient(int x, int y) {\n"
                              "  int size = int(uint(abs(x)) / max(uint(abs(y)), 1u));\n"
                              "  return (x ^ y) < 0 ? -size : size;\n}\n";
    return forShader({.types = {"float", "int", "bool"},
                      .constant = "{0} {1} = {2};",
                      .variable = "{0} {1} = {2};",
                      .parameter = "{0} {1}",
                      .function = "{0} {1}({2})",
                      .infinity = "uintBitsToFloat(0x7f800000u)",
                      .notANumber = "uintBitsToFloat(0x7fc00000u)",
                      .spellings = {{"to_real", "float({0})"},
                                    {"to_integer", "int({0})"},
                                    {"to_bits", "floatBitsToInt({0})"},
                                    {"from_bits", "intBitsToFloat({0})"},
                                    {"round", "roundEven({0})"},
                                    {"quotient", "quotient({0}, {1})"},
                                    {"is_nan", "(floatBitsToInt({0}) & 0x7fffffff) > 0x7f800000"},
                                    {"is_inf", "(floatBitsToInt({0}) & 0x7fffffff) == 0x7f800000"}},
                      .helpers = {{"quotient(", quotient}}});
}

} // namespace axiscope::code
