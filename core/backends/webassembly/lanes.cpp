#include "core/backends/webassembly/lanes.h"

#include <algorithm>
#include <map>
#include <set>

namespace axiscope::code::webassembly {
namespace {

using Kind = Expression::Kind;

class LaneCheck {
public:
    explicit LaneCheck(const std::string& index) : index_(Expression::named(index)), consecutive_{index} {}

    bool allows(const Block& block)
    {
        return std::ranges::all_of(block, [&](const Statement& statement) { return allows(statement); });
    }

    /// A real or an integer that can be a vector, or a condition that can be a mask. A real always is one.
    bool isVector(const Expression& value)
    {
        const Indices& operands = value->operands;
        const bool isReal = value.type() == Type::Real;
        switch (value->kind) {
        case Kind::Literal:
        case Kind::Size:
            return isReal;
        case Kind::Name:
            return isReal || vectors_.contains(value->name);
        case Kind::Sum:
            return areIntegerOperands(operands);
        case Kind::Load:
            if (growthOf(operands[0]) != 1)
                return isReal && isUniform(operands[0]);
            offsets_.push_back(operands[0]);
            return true;
        case Kind::Call:
            break;
        }
        const std::string& name = value->name;
        if (name == "to_real")
            return isUniformOrVector(operands[0]);
        if (name == "?" && !isReal)
            return isVector(operands[0]) && isUniformOrVector(operands[1]) && isUniformOrVector(operands[2]);
        if (operands.back().type() == Type::Integer)
            return (value.type() == Type::Boolean || name == "&" || name == "single") && areIntegerOperands(operands);
        const bool hasOneChoice = name == "?" && isUniform(operands[0]);
        return (value.type() != Type::Integer || name == "small_integer") &&
               std::all_of(operands.begin() + (hasOneChoice ? 1 : 0), operands.end(),
                           [&](const Expression& operand) { return isVector(operand); });
    }

    const Indices& offsets() const { return offsets_; }

private:
    bool isUniformOrVector(const Expression& value) { return isUniform(value) || isVector(value); }

    /// An operator makes a vector of one that is uniform, if another is a vector.
    bool areIntegerOperands(const Indices& operands)
    {
        return std::ranges::all_of(operands, [&](const Expression& x) { return isUniformOrVector(x); }) &&
               !std::ranges::all_of(operands, [&](const Expression& x) { return isUniform(x); });
    }

    /// An integer or a condition that is the same in all lanes.
    bool isUniform(const Expression& value) const
    {
        // As in a concat or a padding, where the parts are whole vectors.
        if ((value->name == "<" || value->name == ">=") && value->operands[0] == index_) {
            const Expression& bound = value->operands[1];
            return bound.extent() && isMultipleOf(*bound.extent(), lanes);
        }
        if (value->kind == Kind::Name && (consecutive_.contains(value->name) || vectors_.contains(value->name)))
            return false;
        if (value->kind == Kind::Sum)
            return growthOf(value) == 0;
        return value.type() != Type::Real &&
               std::ranges::all_of(value->operands, [&](const Expression& operand) { return isUniform(operand); });
    }

    /// By how much an integer grows from lane to lane. Unknown if that varies.
    Extent growthOf(const Expression& value) const
    {
        if (value->kind == Kind::Name && consecutive_.contains(value->name))
            return 1;
        if (value->kind != Kind::Sum)
            return isUniform(value) ? 0 : Extent();
        Extent growth = 0;
        for (size_t i = 0; i < value->operands.size() && growth.isKnown(); ++i)
            growth = growth + growthOf(value->operands[i]) * value->factors[i];
        return growth;
    }

    bool allows(const Statement& statement)
    {
        const Expression& value = statement.value;
        switch (statement.kind) {
        case Statement::Kind::Constant:
            if (growthOf(value) == 1) {
                consecutive_.insert(statement.name);
                return true;
            }
            if (!isUniform(value))
                vectors_.insert(statement.name);
            return isUniformOrVector(value);
        case Statement::Kind::Variable:
        case Statement::Kind::Assign:
            return value.type() == Type::Real ? isVector(value) : isUniform(value);
        case Statement::Kind::Loop:
        case Statement::Kind::If:
            return isUniform(value) && isUniform(statement.second) && allows(statement.body);
        case Statement::Kind::Store:
            break;
        }
        return false;
    }

    Expression index_;
    std::set<std::string> consecutive_;
    std::set<std::string> vectors_;
    Indices offsets_;
};

bool hasPart(const Formula& formula, const std::function<bool(const Expression&)>& matches)
{
    bool isFound = false;
    const auto search = [&](const Expression& expression) {
        expression.forEachPart([&](const Expression& part) {
            isFound = isFound || matches(part);
            return !isFound;
        });
    };
    forEachExpression(formula.statements, search);
    search(formula.result);
    return isFound;
}

} // namespace

std::optional<Indices> vectorOffsets(const Formula& formula, const std::string& index)
{
    LaneCheck check(index);
    if (check.allows(formula.statements) && check.isVector(formula.result))
        return check.offsets();
    return std::nullopt;
}

std::optional<VectorFold> vectorFoldOf(const Statement& loop)
{
    static const std::map<std::string, std::string> kinds{{"+", "Sum"}, {"max", "Largest"}, {"min", "Smallest"}};
    const std::optional<Extent> length = loop.second.extent();
    if (!loop.value.is(0) || !length || Extent(2 * lanes).isAtLeast(*length) || loop.body.empty())
        return std::nullopt;
    const Statement& last = loop.body.back();
    if (last.kind != Statement::Kind::Assign || !kinds.contains(last.value->name) || last.value->kind != Kind::Call ||
        last.value->operands[0] != Expression::named(last.name, Type::Real))
        return std::nullopt;
    const Formula term{{loop.body.begin(), loop.body.end() - 1}, last.value->operands[1]};
    // A real from outside the loop would be a float among the vectors.
    const auto isFromOutside = [&](const Expression& part) {
        return part->kind == Kind::Name && part.type() == Type::Real &&
               std::ranges::count(term.statements, part->name, &Statement::name) == 0;
    };
    const auto isConstant = [](const Statement& statement) { return statement.kind == Statement::Kind::Constant; };
    if (!std::ranges::all_of(term.statements, isConstant) || hasPart(term, isFromOutside))
        return std::nullopt;
    const std::optional<Indices> offsets = vectorOffsets(term, loop.name);
    return offsets ? std::optional(VectorFold{last.name, kinds.at(last.value->name), term, *offsets}) : std::nullopt;
}

bool mentions(const Formula& formula, const std::string& name)
{
    return hasPart(formula, [&](const Expression& part) { return part->kind != Kind::Call && part->name == name; });
}

} // namespace axiscope::code::webassembly
