#include "core/backends/webgl/fragment_shader.h"

#include "core/backends/kernels/languages.h"

#include <bit>

namespace axiscope::code {
namespace {

constexpr std::string_view openingTemplate = R"(#version 300 es
precision highp float;
precision highp int;

ivec2 locate(int texel) {{ return ivec2({}); }}
ivec2 locate_weight(int texel) {{ return ivec2({}); }}
)";

constexpr std::string_view layersTemplate =
    "ivec3 locate_in_layers(int texel) {{ return ivec3(texel % {0}, texel / {0} % {0}, texel / {1}); }}\n";

constexpr std::string_view shaderTemplate = R"(${{{opening}}}
{uniforms}uniform int y_start;
out {texelType} y;

{readers}{routines}
{type} element(int position) {{
{element}}}

void main() {{
  int texel = int(gl_FragCoord.y) * {width} + int(gl_FragCoord.x) - y_start;
  if (texel < 0 || texel >= {texels}) discard;
  {assignment};
}}
)";

std::string columnAndRow(uint64_t width)
{
    return std::has_single_bit(width) ? fmt::format("texel & {}, texel >> {}", width - 1, std::countr_zero(width))
                                      : fmt::format("texel % {0}, texel / {0}", width);
}

/// Defines a function by the name of an array, which loads one value from the operand's texture, or four.
std::string readerOf(const Kernel::Operand& operand, bool loadsFour, const Texture& texture, bool isWeight,
                     bool hasStart)
{
    const bool isReal = operand.type == Type::Real;
    const bool isRgba = texture.format.channels == lanes;
    const std::string_view locate = texture.layers > 1 ? "locate_in_layers" : (isWeight ? "locate_weight" : "locate");
    const std::string index =
        hasStart ? operand.name + "_start + " + (isRgba ? "(i >> 2)" : "i") : (isRgba ? "i >> 2" : "i");
    std::string texel = fmt::format("texelFetch({}_texture, {}({}), 0)", operand.name, locate, index);
    if (isReal && texture.format.isInteger)
        texel = "intBitsToFloat(" + texel + ")";
    if (!loadsFour)
        return fmt::format("{} {}(int i) {{ return {}{}; }}\n", isReal ? "float" : "int", operand.name, texel,
                           isRgba ? "[i & 3]" : ".r");
    return fmt::format("vec4 {}{}(int i) {{ return {}; }}\n", operand.name, FourWide::texelSuffix,
                       isRgba ? texel : fmt::format("vec4({0}(i), {0}(i + 1), {0}(i + 2), {0}(i + 3))", operand.name));
}

std::string_view texelTypeOf(TexelFormat format)
{
    if (format.channels == lanes)
        return format.isInteger ? "ivec4" : "vec4";
    return format.isInteger ? "int" : "float";
}

/// What fills a texel, but for the last semicolon.
std::string assignmentOf(const Kernel& kernel, bool isWide, TexelFormat format)
{
    const auto stored = [&](const std::string& position) {
        const std::string value = "element(" + position + ")";
        return kernel.type == Type::Real && format.isInteger ? "floatBitsToInt(" + value + ")" : value;
    };
    if (isWide || format.channels == 1)
        return "y = " + stored(isWide ? "4 * texel" : "texel");
    // The output itself may have only constant indices.
    return fmt::format("{} four;\n  for (int i = 0; i < 4; i++) four[i] = {};\n  y = four", texelTypeOf(format),
                       stored(fmt::format("min(4 * texel + i, {})", kernel.count().number() - 1)));
}

} // namespace

std::string shaderOpening(const Textures& textures)
{
    std::string text =
        fmt::format(openingTemplate, columnAndRow(textures.bufferWidth()), columnAndRow(textures.weightWidth()));
    const auto layered = std::ranges::find_if(textures.all(), [](const Texture& each) { return each.layers > 1; });
    if (layered != textures.all().end())
        text += fmt::format(layersTemplate, layered->width, layered->width * layered->height);
    return text;
}

std::string fragmentShaderFor(const Plan::Step& step, const std::optional<FourWide>& wide, const Textures& textures,
                              const std::set<std::string>& shifted)
{
    const Kernel& kernel = wide ? wide->kernel : step.kernel;
    std::set<std::string> loaded;
    Printer printer(wide ? FourWide::language() : glsl());
    printer.language().load = [&](const std::string& array, Type /*type*/, const std::string& offset) {
        loaded.insert(array);
        return fmt::format("{}({})", array, offset);
    };
    const std::string element = printer.element(kernel);

    std::string uniforms;
    std::string readers;
    for (size_t i = 0; i < kernel.operands.size(); ++i) {
        const Kernel::Operand& operand = kernel.operands[i];
        const bool isWeight = step.operands[i].isWeight;
        const Texture& texture = textures.of(step.operands[i]);
        uniforms += fmt::format("uniform highp {}sampler2D{} {}_texture;\n", texture.format.isInteger ? "i" : "",
                                texture.layers > 1 ? "Array" : "", operand.name);
        const bool hasStart = shifted.contains(operand.name);
        if (hasStart)
            uniforms += fmt::format("uniform int {}_start;\n", operand.name);
        if (loaded.contains(operand.name) || texture.format.channels == 1)
            readers += readerOf(operand, false, texture, isWeight, hasStart);
        if (wide && wide->wideOperands.contains(operand.name))
            readers += readerOf(operand, true, texture, isWeight, hasStart);
    }
    const Texture& target = textures.of(step.output);
    return fmt::format(shaderTemplate, fmt::arg("opening", shaderOpeningName), fmt::arg("uniforms", uniforms),
                       fmt::arg("texelType", texelTypeOf(target.format)), fmt::arg("readers", readers),
                       fmt::arg("routines", printer.takeRoutines()),
                       fmt::arg("type", printer.language().types[static_cast<size_t>(kernel.type)]),
                       fmt::arg("element", element),
                       fmt::arg("width", target.layers > 1 ? target.width : textures.bufferWidth()),
                       fmt::arg("texels", target.format.texelsFor(kernel.count().number())),
                       fmt::arg("assignment", assignmentOf(kernel, wide.has_value(), target.format)));
}

} // namespace axiscope::code
