#include "core/backends/webassembly/kernel_writer.h"

#include "core/backends/kernels/generated_file.h"
#include "core/backends/kernels/languages.h"
#include "core/backends/webassembly/lanes.h"

#include <fmt/core.h>

#include <set>

namespace axiscope::code::webassembly {
namespace {

/// Those that the library has for floats alone.
constexpr std::array rareFunctions{"sin", "cos", "tan", "asin", "acos", "atan"};
constexpr std::array rarePairFunctions{"pow", "fmod"};

Language scalarLanguage()
{
    Language language = cpp();
    language.infinity = "infinity";
    language.notANumber = "notANumber";
    language.spellings["is_nan"] = "isNan({0})";
    language.spellings["is_inf"] = "abs({0}) == infinity";
    for (const std::string name : {"erf", "erfc"})
        language.spellings[name] = name + "({0})";
    language.spellings["fmod"] = "fmod({0}, {1})";
    language.spellings["to_float16"] = "roundToFloat16({0})";
    language.spellings["to_bfloat16"] = "roundToBfloat16({0})";
    language.spellings["round"] = "roundToEven({0})";
    return language;
}

Language vectorLanguage(std::set<std::string> vectorOffsets)
{
    Language language = scalarLanguage();
    language.types[static_cast<size_t>(Type::Real)] = "Vector";
    // A condition is a mask, or a bool where it holds for all lanes alike.
    language.types[static_cast<size_t>(Type::Boolean)] = "auto";
    language.real = "splat(" + language.real + ")";
    language.infinity = "splat(" + language.infinity + ")";
    language.notANumber = "splat(" + language.notANumber + ")";
    language.spellings["to_real"] = "splat(" + language.spellings.at("to_real") + ")";
    for (const std::string name : rareFunctions)
        language.spellings[name] = "eachLane(" + name + ", {0})";
    for (const std::string name : rarePairFunctions)
        language.spellings[name] = "eachLane(" + name + ", {0}, {1})";
    language.load = [offsets = std::move(vectorOffsets)](const std::string& array, Type type,
                                                         const std::string& offset) {
        if (type != Type::Real)
            return fmt::format("{}[{}]", array, offset);
        return offsets.contains(offset) ? fmt::format("load(&{}[{}])", array, offset)
                                        : fmt::format("splat({}[{}])", array, offset);
    };
    language.store = [](const std::string& array, const std::string& offset, const std::string& value) {
        return fmt::format("store(&{}[{}], {});", array, offset, value);
    };
    return language;
}

} // namespace

KernelWriter::KernelWriter() : printer_(scalarLanguage()) {}

KernelWriter::Function KernelWriter::function(const Kernel& kernel, const std::string& body)
{
    const auto typeName = [](Type type) { return type == Type::Real ? "float" : "int"; };
    std::string parameters;
    for (const Kernel::Operand& operand : kernel.operands)
        parameters += fmt::format("const {}* {}, ", typeName(operand.type), operand.name);
    parameters += fmt::format("{}* {}", typeName(kernel.type), Kernel::output);
    Shape sizes = printer_.takeSizes();
    for (size_t i = 0; i < sizes.size(); ++i)
        parameters += fmt::format(", int size{}", i);
    return {fmt::format("AXISCOPE_KERNEL {}({})\n{{\n{}}}\n", Definitions::self, parameters, body), std::move(sizes)};
}

KernelWriter::Function KernelWriter::plain(const Kernel& kernel)
{
    const Extent last = kernel.loops.empty() ? 1 : kernel.loops.back().extent;
    const bool isWhole = isMultipleOf(last, lanes);
    std::optional<Indices> offsets;
    if ((isWhole || !last.isNumber()) && kernel.afterwards.empty())
        offsets = vectorOffsets(kernel.element, kernel.loops.back().name);
    if (!offsets)
        return function(kernel, printer_.loops(kernel));

    std::string text;
    std::string closing;
    std::string indent = printer_.language().indent;
    const auto opening = [&](const Kernel::Loop& loop, const std::string& first, const std::string& end,
                             const char* step) {
        return fmt::format("{0}for (int {1} = {2}; {1} < {3}; {1}{4}) {{\n", indent, loop.name, first, end, step);
    };
    for (const Kernel::Loop& loop : std::span(kernel.loops).first(kernel.loops.size() - 1)) {
        text += opening(loop, "0", printer_.expression(loop.extent), "++");
        closing.insert(0, indent + "}\n");
        indent += printer_.language().indent;
    }
    const size_t depth = kernel.loops.size() + 1;
    const std::string end = printer_.expression(last);
    const std::string vectorsEnd = isWhole ? end : fmt::format("{0} - {0} % lanes", end);
    text += opening(kernel.loops.back(), "0", vectorsEnd, " += lanes");
    text += storing(kernel.element, kernel.position(), offsets, depth) + indent + "}\n";
    if (!isWhole) {
        text += opening(kernel.loops.back(), vectorsEnd, end, "++");
        text += storing(kernel.element, kernel.position(), std::nullopt, depth) + indent + "}\n";
    }
    return function(kernel, text + closing);
}

KernelWriter::Function KernelWriter::fast(const Plan::Step& step, const LibraryCall& call, const Extent& lastExtent)
{
    const Layer& layer = *step.layer;
    const Expression position = Expression::named("position");
    const Expression channel = Expression::named("channel");
    Expression value = Expression::named("sum", Type::Real);
    if (layer.bias)
        value = value + Expression::load(step.kernel.operands[*layer.bias].name, Type::Real, channel);

    Formula formula = layer.epilogue;
    Block start{{.name = "position", .value = Expression::named("row") * call.columns + channel}};
    // Where other axes have one cell, the channels may be last in effect but not by their place.
    if (mentions(formula, "column"))
        start.push_back({.name = "column", .value = lastExtent == call.columns ? channel : position % lastExtent});
    start.push_back({.name = "value", .value = value});
    formula.statements.insert(formula.statements.begin(), start.begin(), start.end());

    const bool isWhole = isMultipleOf(call.groupColumns, lanes);
    const std::optional<Indices> offsets =
        isWhole || !call.groupColumns.isNumber() ? vectorOffsets(formula, "channel") : std::nullopt;
    const auto lambda = [&](std::string_view name, const std::optional<Indices>& vectors) {
        return fmt::format("    const auto {} = [=]({} sum, int row, int channel) {{\n{}    }};\n", name,
                           vectors ? "Vector" : "float", storing(formula, position, vectors, 2));
    };
    std::string text = lambda("finish", offsets);
    std::string epilogue = fmt::format("Epilogue::of<{}>(finish)", offsets ? "Vector" : "float");
    if (offsets && !isWhole) {
        text += lambda("finishOne", std::nullopt);
        epilogue = fmt::format("{} % lanes == 0 ? {} : Epilogue::of<float>(finishOne)",
                               printer_.expression(call.groupColumns), epilogue);
    }
    return function(step.kernel,
                    fmt::format("{}    const Epilogue epilogue = {};\n{}", text, epilogue, call.statements));
}

std::string KernelWriter::storing(const Formula& formula, const Expression& position,
                                  const std::optional<Indices>& vectorOffsets, size_t depth)
{
    if (vectorOffsets) {
        std::set<std::string> spelt;
        for (const Expression& offset : *vectorOffsets)
            spelt.insert(printer_.expression(offset));
        printer_.language() = vectorLanguage(std::move(spelt));
    }
    Block block = formula.statements;
    block.push_back(
        {.kind = Statement::Kind::Store, .name = Kernel::output, .value = formula.result, .second = position});
    std::string text = printer_.statements(block, depth);
    printer_.language() = scalarLanguage();
    return text;
}

} // namespace axiscope::code::webassembly
