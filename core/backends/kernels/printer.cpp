#include "core/backends/kernels/printer.h"

#include "core/support/text.h"

#include <cmath>
#include <fmt/args.h>
#include <limits>
#include <ranges>

namespace axiscope::code {
namespace {

using Kind = Expression::Kind;

/// From the loosest to the tightest.
enum Precedence : uint8_t { Choice, Logic, Comparison, Bits, Additive, Multiplicative, Prefix, Primary };

std::optional<Precedence> precedenceOf(const std::string& symbol)
{
    static const std::map<std::string, Precedence> table{
        {"||", Logic},         {"&&", Logic},         {"<", Comparison},     {"<=", Comparison}, {">", Comparison},
        {">=", Comparison},    {"==", Comparison},    {"!=", Comparison},    {"&", Bits},        {"|", Bits},
        {"^", Bits},           {"<<", Bits},          {">>", Bits},          {"+", Additive},    {"-", Additive},
        {"*", Multiplicative}, {"/", Multiplicative}, {"%", Multiplicative},
    };
    const auto found = table.find(symbol);
    return found == table.end() ? std::nullopt : std::optional(found->second);
}

template <class... Fields>
std::string filled(const std::string& pattern, const Fields&... fields)
{
    return fmt::format(fmt::runtime(pattern), fields...);
}

std::string repeated(const std::string& text, size_t count)
{
    std::string result;
    while (count-- > 0)
        result += text;
    return result;
}

/// What `value` adds to the variable, if that is all that it does.
std::optional<Expression> incrementOf(const std::string& variable, const Expression& value)
{
    const Expression self = Expression::named(variable, value.type());
    if (value->kind == Kind::Sum) {
        const Expression rest = value - self;
        return rest.with(variable, 0) == rest ? std::optional(rest) : std::nullopt;
    }
    return value->name == "+" && value->operands[0] == self ? std::optional(value->operands[1]) : std::nullopt;
}

} // namespace

std::string Printer::expression(const Expression& expression)
{
    return spell(expression).text;
}

std::string Printer::operand(const Expression& expression, int precedence)
{
    const Spelt spelt = spell(expression);
    return spelt.precedence < precedence ? "(" + spelt.text + ")" : spelt.text;
}

Printer::Spelt Printer::spell(const Expression& expression)
{
    switch (expression->kind) {
    case Kind::Literal:
        return spellLiteral(expression);
    case Kind::Name:
        return {expression->name, Primary};
    case Kind::Size:
        return spellSize(expression->size);
    case Kind::Load: {
        const std::string offset = spell(expression->operands[0]).text;
        return {language_.load ? language_.load(expression->name, expression.type(), offset)
                               : fmt::format("{}[{}]", expression->name, offset),
                Primary};
    }
    case Kind::Sum:
        return spellSum(expression);
    default:
        return spellCall(expression);
    }
}

Printer::Spelt Printer::spellLiteral(const Expression& literal)
{
    const double value = literal->number;
    if (literal.type() == Type::Boolean)
        return {value != 0 ? "true" : "false", Primary};
    if (literal.type() == Type::Integer) {
        // Without its sign, the lowest integer is too large to be written.
        if (value == INT32_MIN)
            return {"-2147483647 - 1", Additive};
        return {std::to_string(static_cast<int64_t>(value)), value < 0 ? Prefix : Primary};
    }
    const std::string sign = value < 0 ? "-" : "";
    std::string text = std::isnan(value) ? language_.notANumber : sign + language_.infinity;
    if (std::isfinite(value)) {
        // The largest real's shortest spelling is a little above it, which shaders refuse or take for infinity.
        const std::string digits = std::abs(value) == std::numeric_limits<float>::max()
                                       ? "3.402823466e+38"
                                       : fmt::format("{}", static_cast<float>(std::abs(value)));
        const bool isWhole = digits.find_first_of(".e") == std::string::npos;
        text = filled(language_.real, sign + digits + (isWhole && language_.marksReals ? ".0" : ""));
    }
    requireHelpersOf(text);
    return {text, value < 0 ? Prefix : Primary};
}

Printer::Spelt Printer::spellSize(const Extent& size)
{
    const auto place = std::ranges::find(sizes_, size) - sizes_.begin();
    if (place == std::ssize(sizes_))
        sizes_.push_back(size);
    return {filled(language_.size, place), Primary};
}

Printer::Spelt Printer::spellSum(const Expression& sum)
{
    const auto constant = static_cast<int64_t>(sum->number);
    const auto isNegative = [](const Extent& factor) { return factor.isNumber() && factor.number() < 0; };
    const bool constantLeads = constant == INT32_MIN || (constant > 0 && isNegative(sum->factors[0]));
    std::string text = constantLeads ? expression(constant) : "";
    for (size_t i = 0; i < sum->operands.size(); ++i) {
        const bool subtracts = isNegative(sum->factors[i]);
        const Extent factor = sum->factors[i] * (subtracts ? -1 : 1);
        const bool isNegated = text.empty() && subtracts;
        text += text.empty() ? (isNegated ? "-" : "") : (subtracts ? " - " : " + ");
        text += operand(sum->operands[i], isNegated ? Primary : (factor == 1 ? Multiplicative : Prefix));
        if (factor != 1)
            text += " * " + (factor.isNumber() ? factor.toString() : spellSize(factor).text);
    }
    if (constant != 0 && !constantLeads)
        text += fmt::format(" {} {}", constant < 0 ? '-' : '+', std::abs(constant));
    return {text, Additive};
}

Printer::Spelt Printer::spellPattern(const std::string& pattern, const Indices& operands)
{
    if (pattern == "{0}")
        return spell(operands[0]);
    fmt::dynamic_format_arg_store<fmt::format_context> fields;
    for (size_t i = 0; i < operands.size(); ++i) {
        // A field that is a whole argument of a call needs no parentheses.
        const std::string field = fmt::format("{{{}}}", i);
        const size_t at = pattern.find(field);
        const std::string_view before = std::string_view(pattern).substr(0, at);
        const bool isArgument = at != std::string::npos && at == pattern.rfind(field) &&
                                (before.ends_with('(') || before.ends_with(", ")) &&
                                (pattern[at + field.size()] == ')' || pattern[at + field.size()] == ',');
        fields.push_back(operand(operands[i], isArgument ? Choice : Prefix));
    }
    requireHelpersOf(pattern);
    const bool isOneCall = pattern.ends_with(')') && pattern.find(' ') >= pattern.find('(');
    return {fmt::vformat(pattern, fields), isOneCall || pattern.find(' ') == std::string::npos ? Primary : Choice};
}

Printer::Spelt Printer::spellCall(const Expression& call)
{
    const Indices& operands = call->operands;
    const std::string& name = call->name;
    const Expression& last = operands.back();
    const bool isNumber = last->kind == Kind::Literal && !std::isnan(last->number);
    auto own =
        language_.spellings.find(name + (last.type() == Type::Integer ? ".integer" : (isNumber ? ".number" : "")));
    if (own == language_.spellings.end())
        own = language_.spellings.find(name);
    if (own != language_.spellings.end())
        return spellPattern(own->second, operands);
    if (name == "?")
        return {fmt::format("{} ? {} : {}", operand(operands[0], Logic), operand(operands[1], Logic),
                            operand(operands[2], Logic)),
                Choice};
    if (name == "negate" || name == "!" || name == "~")
        return {(name == "negate" ? "-" : name) + operand(operands[0], Primary), Prefix};
    const auto precedence = precedenceOf(name);
    if (!precedence) {
        requireRoutine(name);
        const std::string arguments = join(operands, ", ", [&](const Expression& x) { return expression(x); });
        return {fmt::format("{}({})", routineFor(name).name, arguments), Primary};
    }
    // The languages rank bits, comparisons and logic differently, and WGSL not at all, so those get parentheses.
    const int tighter = *precedence == Bits ? Prefix : (*precedence == Comparison ? Additive : *precedence + 1);
    const bool chains = *precedence >= Additive || (*precedence == Logic && operands[0]->name == name);
    return {fmt::format("{} {} {}", operand(operands[0], chains ? *precedence : tighter), name,
                        operand(operands[1], tighter)),
            *precedence};
}

void Printer::requireHelpersOf(const std::string& text)
{
    for (const auto& [name, source] : language_.helpers) {
        if (text.find(name) != std::string::npos && std::ranges::count(routines_, std::pair(name, source)) == 0)
            routines_.emplace_back(name, source);
    }
}

void Printer::requireRoutine(const std::string& function)
{
    const std::string key = language_.scalar ? function + " on vectors" : function;
    if (std::ranges::any_of(routines_, [&](const auto& known) { return known.first == key; }))
        return;
    const Routine routine = routineFor(function);
    if (language_.scalar) {
        // Swapping keeps the spellings in place, which the callers are reading.
        Language other = *language_.scalar;
        std::swap(language_, other);
        requireRoutine(function);
        std::swap(language_, other);
        if (routine.formula.result.type() != Type::Real)
            return;
    }
    const std::string body = language_.scalar ? forEachLane(routine) : returning(routine.formula, 1);
    routines_.emplace_back(key, signatureOf(routine) + " {\n" + body + "}\n");
}

std::string Printer::signatureOf(const Routine& routine) const
{
    const auto typeOf = [&](const Expression& x) { return language_.types[static_cast<size_t>(x.type())]; };
    const std::string parameters = join(
        routine.parameters, ", ", [&](const Expression& x) { return filled(language_.parameter, typeOf(x), x->name); });
    return filled(language_.function, typeOf(routine.formula.result), routine.name, parameters);
}

std::string Printer::forEachLane(const Routine& routine) const
{
    const std::string lanes = join(sequence(0, 4), ", ", [&](int64_t lane) {
        const auto argument = [&](const Expression& x) { return fmt::format("{}[{}]", x->name, lane); };
        return fmt::format("{}({})", routine.name, join(routine.parameters, ", ", argument));
    });
    return fmt::format("{}return {}({});\n", language_.indent, language_.types[static_cast<size_t>(Type::Real)], lanes);
}

std::string Printer::takeRoutines()
{
    return join(std::exchange(routines_, {}), "", [](const auto& routine) { return "\n" + routine.second; });
}

std::string Printer::line(const Statement& statement)
{
    const std::string& type = language_.types[static_cast<size_t>(statement.value.type())];
    const std::string& name = statement.name;
    switch (statement.kind) {
    case Statement::Kind::Constant:
        return filled(language_.constant, type, name, expression(statement.value));
    case Statement::Kind::Variable:
        return filled(language_.variable, type, name, expression(statement.value));
    case Statement::Kind::Assign:
        if (const auto increment = incrementOf(name, statement.value))
            return fmt::format("{} += {};", name, expression(*increment));
        return fmt::format("{} = {};", name, expression(statement.value));
    case Statement::Kind::Loop:
        return fmt::format("for ({} {} < {}; {}++) {{",
                           filled(language_.variable, type, name, expression(statement.value)), name,
                           operand(statement.second, Additive), name);
    case Statement::Kind::If:
        return fmt::format("if ({}) {{", expression(statement.value));
    default:
        const std::string offset = expression(statement.second);
        const std::string value = expression(statement.value);
        return language_.store ? language_.store(name, offset, value)
                               : fmt::format("{}[{}] = {};", name, offset, value);
    }
}

std::string Printer::statements(const Block& block, size_t depth)
{
    const std::string margin = repeated(language_.indent, depth);
    std::string text;
    for (const Statement& statement : block) {
        text += margin + line(statement) + "\n";
        if (statement.kind == Statement::Kind::Loop || statement.kind == Statement::Kind::If)
            text += statements(statement.body, depth + 1) + margin + "}\n";
    }
    return text;
}

std::string Printer::returning(const Formula& formula, size_t depth)
{
    const std::string lead = statements(formula.statements, depth);
    return fmt::format("{}{}return {};\n", lead, repeated(language_.indent, depth), expression(formula.result));
}

std::string Printer::loops(const Kernel& kernel, size_t depth)
{
    Block block = kernel.element.statements;
    block.push_back({Statement::Kind::Store, Kernel::output, kernel.element.result, kernel.position()});
    for (const Kernel::Loop& loop : std::views::reverse(kernel.loops))
        block = {{Statement::Kind::Loop, loop.name, 0, loop.extent, std::move(block)}};
    std::ranges::copy(kernel.afterwards, std::back_inserter(block));
    return statements(block, depth);
}

std::string Printer::element(const Kernel& kernel, size_t depth)
{
    const Indices indices = unravelled(Expression::named("position"), kernel.extents());
    Block decoding;
    for (size_t i = 0; i < indices.size(); ++i)
        decoding.push_back({Statement::Kind::Constant, kernel.loops[i].name, indices[i]});
    return statements(decoding, depth) + returning(kernel.element, depth);
}

} // namespace axiscope::code
