#include "core/backends/webassembly/lanes.h"

#include <algorithm>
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

    /// A real that can be a vector, or a condition that can be a mask.
    bool isVector(const Expression& value)
    {
        const Indices& operands = value->operands;
        switch (value->kind) {
        case Kind::Literal:
            return value.type() == Type::Real;
        case Kind::Name:
            return value.type() == Type::Real || masks_.contains(value->name);
        case Kind::Size:
        case Kind::Sum:
            return false;
        case Kind::Load:
            if (value.type() != Type::Real || !isConsecutive(operands[0]))
                return value.type() == Type::Real && isUniform(operands[0]);
            offsets_.push_back(operands[0]);
            return true;
        case Kind::Call:
            break;
        }
        if (value->name == "to_real")
            return isUniform(operands[0]);
        const bool hasOneChoice = value->name == "?" && isUniform(operands[0]);
        return value.type() != Type::Integer &&
               std::all_of(operands.begin() + (hasOneChoice ? 1 : 0), operands.end(),
                           [&](const Expression& operand) { return isVector(operand); });
    }

    const Indices& offsets() const { return offsets_; }

private:
    /// An integer or a condition that is the same in all lanes.
    bool isUniform(const Expression& value) const
    {
        // As in a concat or a padding, where the parts are whole vectors.
        if ((value->name == "<" || value->name == ">=") && value->operands[0] == index_) {
            const Expression& bound = value->operands[1];
            return bound.extent() && isMultipleOf(*bound.extent(), lanes);
        }
        if (value->kind == Kind::Name && (consecutive_.contains(value->name) || masks_.contains(value->name)))
            return false;
        return value.type() != Type::Real &&
               std::ranges::all_of(value->operands, [&](const Expression& operand) { return isUniform(operand); });
    }

    /// An integer that grows by one from lane to lane.
    bool isConsecutive(const Expression& value) const
    {
        if (value->kind != Kind::Sum)
            return value->kind == Kind::Name && consecutive_.contains(value->name);
        Extent growth = 0;
        for (size_t i = 0; i < value->operands.size(); ++i) {
            if (isConsecutive(value->operands[i]))
                growth = growth + value->factors[i];
            else if (!isUniform(value->operands[i]))
                return false;
        }
        return growth == 1;
    }

    bool allows(const Statement& statement)
    {
        const Expression& value = statement.value;
        switch (statement.kind) {
        case Statement::Kind::Constant:
            if (isConsecutive(value)) {
                consecutive_.insert(statement.name);
                return true;
            }
            if (value.type() == Type::Boolean && !isUniform(value))
                masks_.insert(statement.name);
            return isUniform(value) || isVector(value);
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
    std::set<std::string> masks_;
    Indices offsets_;
};

} // namespace

std::optional<Indices> vectorOffsets(const Formula& formula, const std::string& index)
{
    LaneCheck check(index);
    if (formula.result.type() == Type::Real && check.allows(formula.statements) && check.isVector(formula.result))
        return check.offsets();
    return std::nullopt;
}

bool mentions(const Formula& formula, const std::string& name)
{
    bool isFound = false;
    const auto search = [&](const Expression& expression) {
        expression.forEachPart([&](const Expression& part) {
            isFound = isFound || (part->kind != Kind::Call && part->name == name);
            return !isFound;
        });
    };
    forEachExpression(formula.statements, search);
    search(formula.result);
    return isFound;
}

} // namespace axiscope::code::webassembly
