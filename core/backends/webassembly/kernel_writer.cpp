#include "core/backends/webassembly/kernel_writer.h"

#include "core/backends/kernels/languages.h"
#include "core/backends/webassembly/lanes.h"

#include <fmt/core.h>

#include <ranges>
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
    for (const std::string name : {"erf", "erfc", "sigmoid"})
        language.spellings[name] = name + "({0})";
    language.spellings["normal_cdf"] = "normalCdf({0})";
    language.spellings["fmod"] = "fmod({0}, {1})";
    language.spellings["to_float16"] = "roundToFloat16({0})";
    language.spellings["to_bfloat16"] = "roundToBfloat16({0})";
    language.spellings["round"] = "roundToEven({0})";
    language.spellings["small_integer"] = "smallInteger({0})";
    return language;
}

Language vectorLanguage(std::set<std::string> vectorOffsets)
{
    Language language = scalarLanguage();
    language.types[static_cast<size_t>(Type::Real)] = "Vector";
    // These are vectors too, unless they are the same in all lanes.
    language.types[static_cast<size_t>(Type::Integer)] = "auto";
    language.types[static_cast<size_t>(Type::Boolean)] = "auto";
    language.real = "constant<" + language.real + ">";
    language.infinity = "splat(" + language.infinity + ")";
    language.notANumber = "splat(" + language.notANumber + ")";
    language.spellings["to_real"] = "toReals({0})";
    language.spellings["max.number"] = "atLeast({0}, {1})";
    language.spellings["min.number"] = "atMost({0}, {1})";
    for (const std::string name : rareFunctions)
        language.spellings[name] = "eachLane(" + name + ", {0})";
    for (const std::string name : rarePairFunctions)
        language.spellings[name] = "eachLane(" + name + ", {0}, {1})";
    language.load = [offsets = std::move(vectorOffsets)](const std::string& array, Type type,
                                                         const std::string& offset) {
        if (offsets.contains(offset))
            return fmt::format("load(&{}[{}])", array, offset);
        return type == Type::Real ? fmt::format("splat({}[{}])", array, offset) : fmt::format("{}[{}]", array, offset);
    };
    language.store = [](const std::string& array, const std::string& offset, const std::string& value) {
        return fmt::format("store(&{}[{}], {});", array, offset, value);
    };
    return language;
}

std::string margin(size_t depth)
{
    return fmt::format("{:{}}", "", 4 * depth);
}

std::string loopText(const std::string& name, const std::string& first, const std::string& end, std::string_view step,
                     const std::string& body, size_t depth)
{
    return fmt::format("{0}for (int {1} = {2}; {1} < {3}; {1}{4}) {{\n{5}{0}}}\n", margin(depth), name, first, end,
                       step, body);
}

/// The formula's statements, and the store of its result.
Block storing(const Formula& formula, const Expression& position)
{
    Block block = formula.statements;
    block.push_back(
        {.kind = Statement::Kind::Store, .name = Kernel::output, .value = formula.result, .second = position});
    return block;
}

/// Roughly how often the innermost statements run.
double roundsIn(const Block& block)
{
    constexpr double usualLength = 64;
    double most = 1;
    for (const Statement& statement : block) {
        double own = 1;
        if (statement.kind == Statement::Kind::Loop)
            own = statement.second->kind == Expression::Kind::Literal ? statement.second->number : usualLength;
        most = std::max(most, own * roundsIn(statement.body));
    }
    return most;
}

/// The loop to cut into the threads' ranges; null where the kernel is too small for that to pay.
const Kernel::Loop* sharedLoopOf(const Kernel& kernel)
{
    constexpr double fewestOperations = 16'384;
    constexpr int64_t manyRounds = 16;
    const Extent count = kernel.count();
    if (kernel.loops.empty() || !kernel.afterwards.empty() ||
        (count.isNumber() &&
         static_cast<double>(count.number()) * roundsIn(kernel.element.statements) < fewestOperations))
        return nullptr;
    // The outermost that is long. Of open ones the innermost, since the first is often a batch of 1.
    const std::span outer = std::span(kernel.loops).first(kernel.loops.size() - 1);
    const Kernel::Loop* open = nullptr;
    for (const Kernel::Loop& loop : outer) {
        if (loop.extent.isAtLeast(manyRounds))
            return &loop;
        open = loop.extent.isNumber() ? open : &loop;
    }
    return open != nullptr ? open : &kernel.loops.back();
}

} // namespace

KernelWriter::KernelWriter() : printer_(scalarLanguage()) {}

std::string KernelWriter::plain(const Kernel& kernel)
{
    const Kernel::Loop* shared = sharedLoopOf(kernel);
    if (shared == nullptr)
        return loops(kernel, nullptr, 1) + printer_.statements(kernel.afterwards, 1);
    const std::string extent = printer_.expression(shared->extent);
    const std::string operations =
        printer_.expression(Expression(kernel.count()) * roundsIn(kernel.element.statements));
    return fmt::format("    forEachRange({}, {}, {}, [=](int rangeFirst, int rangeEnd, Workspace&) {{\n{}    }});\n",
                       extent, shared == &kernel.loops.back() ? "lanes" : "1", operations, loops(kernel, shared, 2));
}

std::string KernelWriter::loops(const Kernel& kernel, const Kernel::Loop* shared, size_t depth)
{
    const Block element = storing(kernel.element, kernel.position());
    if (kernel.loops.empty())
        return folding(element, depth);
    const auto boundsOf = [&](const Kernel::Loop& loop) {
        return &loop == shared ? std::pair<std::string, std::string>("rangeFirst", "rangeEnd")
                               : std::pair<std::string, std::string>("0", printer_.expression(loop.extent));
    };
    const Kernel::Loop& last = kernel.loops.back();
    const bool isWhole = isMultipleOf(last.extent, lanes);
    const bool isShort = !isWhole && Extent(2 * lanes).isAtLeast(last.extent);
    const std::optional<Indices> offsets = isShort ? std::nullopt : vectorOffsets(kernel.element, last.name);

    depth += kernel.loops.size() - 1;
    auto [first, end] = boundsOf(last);
    std::string text;
    if (offsets) {
        const std::string vectorsEnd = isWhole ? end : fmt::format("{0} - {0} % lanes", end);
        text = loopText(last.name, std::exchange(first, vectorsEnd), vectorsEnd, " += lanes",
                        statements(element, offsets, depth + 1), depth);
    }
    if (!offsets || !isWhole)
        text += loopText(last.name, first, end, "++", folding(element, depth + 1), depth);
    for (const Kernel::Loop& loop : kernel.loops | std::views::reverse | std::views::drop(1)) {
        std::tie(first, end) = boundsOf(loop);
        text = loopText(loop.name, first, end, "++", text, --depth);
    }
    return text;
}

std::string KernelWriter::folding(const Block& block, size_t depth)
{
    std::string text;
    for (const Statement& statement : block) {
        if (statement.kind != Statement::Kind::Loop) {
            text += printer_.statements({statement}, depth);
            continue;
        }
        const std::string end = printer_.expression(statement.second);
        if (const std::optional<VectorFold> fold = vectorFoldOf(statement)) {
            const auto lambda = [&](const std::optional<Indices>& offsets) {
                return fmt::format("[=](int {}) {{\n{}{}}}", statement.name, returning(fold->term, offsets, depth + 1),
                                   margin(depth));
            };
            const std::string four = lambda(fold->offsets);
            text += fmt::format("{0}{1} = fold<Fold::{2}>({1}, {3}, {4}, {5});\n", margin(depth), fold->total,
                                fold->kind, end, four, lambda(std::nullopt));
        } else {
            const std::string first = printer_.expression(statement.value);
            text += loopText(statement.name, first, end, "++", folding(statement.body, depth + 1), depth);
        }
    }
    return text;
}

std::string KernelWriter::fast(const Plan::Step& step, const LibraryCall& call, const Extent& lastExtent)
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

    std::string text;
    const auto define = [&](std::string name, const std::optional<Indices>& offsets) {
        text += fmt::format("    const auto {} = [=]({} sum, int row, int channel) {{\n{}    }};\n", name,
                            offsets ? "Vector" : "float", statements(storing(formula, position), offsets, 2));
        return name;
    };
    const std::optional<Indices> offsets =
        Extent(lanes - 1).isAtLeast(call.groupColumns) ? std::nullopt : vectorOffsets(formula, "channel");
    const std::string four = offsets ? define("finishFour", offsets) : "without";
    const std::string one =
        offsets && isMultipleOf(call.groupColumns, lanes) ? "without" : define("finishOne", std::nullopt);
    return fmt::format("{}    const auto epilogue = finishing({}, {});\n{}", text, four, one, call.statements);
}

std::string KernelWriter::statements(const Block& block, const std::optional<Indices>& vectorOffsets, size_t depth)
{
    useVectors(vectorOffsets);
    std::string text = printer_.statements(block, depth);
    useVectors(std::nullopt);
    return text;
}

std::string KernelWriter::returning(const Formula& formula, const std::optional<Indices>& vectorOffsets, size_t depth)
{
    useVectors(vectorOffsets);
    std::string text = printer_.returning(formula, depth);
    useVectors(std::nullopt);
    return text;
}

void KernelWriter::useVectors(const std::optional<Indices>& vectorOffsets)
{
    std::set<std::string> spelt;
    for (const Expression& offset : vectorOffsets.value_or(Indices()))
        spelt.insert(printer_.expression(offset));
    printer_.language() = vectorOffsets ? vectorLanguage(std::move(spelt)) : scalarLanguage();
}

} // namespace axiscope::code::webassembly
